/* Private to storage: one request to S3, signed, and repeated if need be. */
#ifndef FR_STORAGE_S3_REQUEST_H
#define FR_STORAGE_S3_REQUEST_H

#include <stdio.h>

#include "core/http_client.h"
#include "storage/storage.h"

#define FR_S3_NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._"

typedef struct fr_s3 {
    fr_arena *arena;
    fr_s3_config config; /* with the environment's and the usual values filled in */
    fr_stop_signal stop;
    fr_http_client *client; /* made on first use */
    fr_http_answer answer;  /* to the last request */
} fr_s3;

void fr_s3_init(fr_s3 *s3, const fr_s3_config *given, fr_stop_signal stop);
void fr_s3_free(fr_s3 *s3);

FR_NODISCARD fr_code fr_s3_check_location(const char *location, fr_error *err);
/* What follows the bucket and its slash. */
const char *fr_s3_key(const char *location);
/* Appends "/BUCKET/KEY", escaped. */
void fr_buffer_s3_path(fr_buffer *out, const char *location);

typedef struct fr_s3_request {
    const char *method, *location;
    bool of_bucket;        /* it is sent to the location's bucket, not to its key */
    const char *query;     /* escaped, in order of name, and each name with its '='; or NULL */
    fr_option_pair header; /* one more, named in lower case; or zeros */
    fr_bytes body;
    FILE *download; /* takes a good reply's body, from its start; or NULL */
} fr_s3_request;

/* Any reply but a good one is a failure: FR_E_NOT_FOUND for a missing key, and FR_E_CONFLICT for a
 * condition that does not hold. */
FR_NODISCARD fr_code fr_s3_send(fr_s3 *s3, const fr_s3_request *request, fr_error *err);

/* The text of the first such element from *at on, with its entities undone, or NULL. Moves *at past
 * it. S3's replies need no more of XML than this. */
const char *fr_xml_next(const char **at, const char *element, fr_arena *arena);

#endif
