#include "kafka/java_security.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/pkcs12.h>
#include <string.h>

#include "core/buffer.h"
#include "core/options.h"
#include "core/text.h"

#define MOST_STORE_BYTES ((size_t)16 << 20)
#define JKS_MAGIC 0xFEEDFEEDU
#define SPACE " \t\r\n"

/* A bare word or a quoted string; NULL at anything else. */
static const char *next_word(const char **at, fr_arena *arena) {
    const char *text = *at + strspn(*at, SPACE);
    char quote = *text;
    if (quote != '"' && quote != '\'') {
        size_t size = strcspn(text, SPACE "=;");
        *at = text + size;
        return size ? fr_arena_copy(arena, text, size) : NULL;
    }
    char *word = fr_arena_alloc(arena, strlen(text), 1), *out = word;
    for (text++; *text != quote; text++) {
        if (*text == '\\') text++;
        if (!*text) return NULL;
        *out++ = *text;
    }
    *at = text + 1;
    return word;
}

fr_code fr_jaas_parse(const char *text, fr_arena *arena, const char **user, const char **password,
                      fr_error *err) {
    static const char hint[] =
        "Write it as: org.apache.kafka.common.security.plain.PlainLoginModule required "
        "username=\"name\" password=\"secret\";";
    const char *module = next_word(&text, arena);
    /* Flink's shaded jar has the same classes under a longer name. */
    if (!module || !(fr_option_matches("*.PlainLoginModule", module) ||
                     fr_option_matches("*.ScramLoginModule", module))) {
        return fr_fail(err, FR_E_UNSUPPORTED, hint,
                       "'properties.sasl.jaas.config' names neither PlainLoginModule nor "
                       "ScramLoginModule");
    }
    *user = *password = NULL;
    next_word(&text, arena); /* "required" */
    for (const char *name; (name = next_word(&text, arena));) {
        text += strspn(text, SPACE);
        if (*text != '=') break;
        text++;
        const char *value = next_word(&text, arena);
        if (!value) break;
        if (fr_text_equal(name, "username")) *user = value;
        if (fr_text_equal(name, "password")) *password = value;
    }
    if (*user && *password && !text[strspn(text, SPACE ";")]) return FR_OK;
    return fr_fail(err, FR_E_INVALID, hint,
                   "cannot find a user name and a password in 'properties.sasl.jaas.config'");
}

/* Reads big-endian fields. Once past the end it stays failed, and gives zeros. */
typedef struct jks_reader {
    const unsigned char *at;
    size_t left;
    bool failed;
} jks_reader;

static const unsigned char *take(jks_reader *reader, size_t size) {
    reader->failed |= size > reader->left;
    if (reader->failed) return NULL;
    reader->at += size;
    reader->left -= size;
    return reader->at - size;
}

static uint32_t take_number(jks_reader *reader, size_t size) {
    const unsigned char *bytes = take(reader, size);
    uint32_t number = 0;
    for (size_t i = 0; bytes && i < size; i++) number = number << 8 | bytes[i];
    return number;
}

static jks_reader read_bytes(const fr_buffer *file) {
    return (jks_reader){(const unsigned char *)file->data, file->size, false};
}

static bool is_jks(const fr_buffer *file) {
    jks_reader reader = read_bytes(file);
    return take_number(&reader, 4) == JKS_MAGIC;
}

static void take_certificate(jks_reader *reader, uint32_t version, BIO *pem) {
    if (version == 2) take(reader, take_number(reader, 2)); /* its type: "X.509" */
    uint32_t size = take_number(reader, 4);
    const unsigned char *der = take(reader, size);
    if (der && pem) PEM_write_bio(pem, PEM_STRING_X509, "", der, (long)size);
}

/* Certificates lie in the clear; the password only guards the keys and a checksum. */
static bool read_jks(const fr_buffer *file, BIO *pem) {
    enum { PRIVATE_KEY = 1, TRUSTED_CERTIFICATE = 2 };
    jks_reader reader = read_bytes(file);
    take(&reader, 4);
    uint32_t version = take_number(&reader, 4);
    for (uint32_t entries = take_number(&reader, 4); entries > 0 && !reader.failed; entries--) {
        uint32_t tag = take_number(&reader, 4);
        take(&reader, take_number(&reader, 2)); /* the alias */
        take(&reader, 8);                       /* when it was made */
        if (tag == TRUSTED_CERTIFICATE) {
            take_certificate(&reader, version, pem);
            continue;
        }
        if (tag != PRIVATE_KEY) return false;
        take(&reader, take_number(&reader, 4));
        for (uint32_t chain = take_number(&reader, 4); chain > 0 && !reader.failed; chain--) {
            take_certificate(&reader, version, NULL);
        }
    }
    return !reader.failed;
}

static bool read_pkcs12(const fr_buffer *file, const char *password, BIO *pem) {
    const unsigned char *at = (const unsigned char *)file->data;
    PKCS12 *store = d2i_PKCS12(NULL, &at, (long)file->size);
    EVP_PKEY *key = NULL;
    X509 *own = NULL;
    STACK_OF(X509) *others = NULL;
    bool parsed = store && PKCS12_parse(store, password, &key, &own, &others);
    for (int i = 0; i < sk_X509_num(others); i++) PEM_write_bio_X509(pem, sk_X509_value(others, i));
    sk_X509_pop_free(others, X509_free);
    X509_free(own);
    EVP_PKEY_free(key);
    PKCS12_free(store);
    ERR_clear_error();
    return parsed;
}

static const char *to_pem(const fr_buffer *file, const char *password, fr_arena *arena) {
    if (strstr(fr_buffer_str(file), "-----BEGIN CERTIFICATE-----")) {
        return fr_arena_strdup(arena, file->data);
    }
    BIO *pem = BIO_new(BIO_s_mem());
    char *bytes = NULL;
    bool parsed = pem && (is_jks(file) ? read_jks(file, pem) : read_pkcs12(file, password, pem));
    long size = parsed ? BIO_get_mem_data(pem, &bytes) : 0;
    const char *text = size > 0 ? fr_arena_copy(arena, bytes, (size_t)size) : NULL;
    BIO_free(pem);
    return text;
}

fr_code fr_trust_store_read(const char *path, const char *password, fr_arena *arena,
                            const char **pem, fr_error *err) {
    fr_buffer file = {0};
    fr_code rc = fr_buffer_read_file(&file, path, MOST_STORE_BYTES, err);
    if (rc == FR_OK && !(*pem = to_pem(&file, password, arena))) {
        rc = fr_fail(
            err, FR_E_INVALID,
            "Give a JKS, PKCS #12 or PEM file, and check 'properties.ssl.truststore.password'.",
            "cannot read a certificate from the trust store %s", path);
    }
    fr_buffer_free(&file);
    return rc;
}

fr_code fr_key_store_check(const char *path, fr_error *err) {
    fr_buffer file = {0};
    fr_code rc = fr_buffer_read_file(&file, path, MOST_STORE_BYTES, err);
    if (rc == FR_OK && is_jks(&file)) {
        rc = fr_fail(err, FR_E_UNSUPPORTED,
                     "Convert it: keytool -importkeystore -srckeystore FILE -destkeystore "
                     "client.p12 -deststoretype PKCS12",
                     "the key store %s is a JKS file, and only PKCS #12 and PEM can be read", path);
    }
    fr_buffer_free(&file);
    return rc;
}
