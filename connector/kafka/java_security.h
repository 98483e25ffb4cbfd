/* The forms in which Java's clients keep logins and certificates. */
#ifndef FR_KAFKA_JAVA_SECURITY_H
#define FR_KAFKA_JAVA_SECURITY_H

#include "core/error.h"
#include "core/memory.h"

/* Reads `…PlainLoginModule required username="u" password="p";`. No error quotes the text. */
FR_NODISCARD fr_code fr_jaas_parse(const char *text, fr_arena *arena, const char **user,
                                   const char **password, fr_error *err);

/* The certificates of a JKS, PKCS #12 or PEM file, as PEM text. `password` may be NULL. */
FR_NODISCARD fr_code fr_trust_store_read(const char *path, const char *password, fr_arena *arena,
                                         const char **pem, fr_error *err);
/* Fails, saying how to convert it, on a JKS key store, which librdkafka cannot read. */
FR_NODISCARD fr_code fr_key_store_check(const char *path, fr_error *err);

#endif
