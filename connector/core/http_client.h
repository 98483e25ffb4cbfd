/* An HTTP client over libcurl. A client keeps its connections open between requests, and belongs to
 * one thread at a time. It speaks only HTTP and HTTPS, follows no redirect, and never sends a
 * request for the machine's own address through a proxy. */
#ifndef FR_CORE_HTTP_CLIENT_H
#define FR_CORE_HTTP_CLIENT_H

#include <freshet/batch.h>

#include "core/buffer.h"
#include "core/clock.h"

typedef struct fr_http_client fr_http_client;

/* Any may be NULL or 0. The text is copied. */
typedef struct fr_http_settings {
    const char *user_info; /* "user:password", for basic authentication */
    const char *bearer_token;
    const char *ca_file; /* PEM; else the machine's authorities are trusted */
    bool any_name; /* `ca_file` is the server's own certificate, which need not name the URL */
    const char *certificate_file, *key_file, *key_password; /* PEM, or PKCS #12 in *.p12 or *.pfx */
    fr_micros connect_timeout;                              /* 10 s unless set */
} fr_http_settings;

FR_NONNULL fr_http_client *fr_http_client_new(const fr_http_settings *settings);
void fr_http_client_free(fr_http_client *client); /* accepts NULL */
const fr_http_settings *fr_http_client_settings(const fr_http_client *client);

typedef struct fr_http_call {
    const char *method; /* NULL for GET, or for POST if there is a body */
    const char *url;
    const char *const *headers; /* each "Name: value", then NULL; may be NULL */
    fr_bytes body;
    fr_micros timeout;         /* for the whole call, or 0 */
    fr_micros longest_silence; /* for a transfer of any length: how long it may stall, or 0 */
    size_t most_bytes;         /* of the reply's body: FR_E_LIMIT past it. 0 for no limit */

    /* Each may be NULL, and is passed `context`. */
    void *context;
    /* Gives the body piece by piece instead: returns its size, 0 at the end, or SIZE_MAX to fail.
     */
    size_t (*read_body)(void *context, char *buffer, size_t size);
    /* Takes the body of a 2xx reply piece by piece instead; false ends the call. */
    bool (*on_data)(void *context, fr_bytes piece);
    /* Asked at least once a second; true ends the call. */
    bool (*should_stop)(void *context);
} fr_http_call;

typedef struct fr_http_answer {
    int status;
    fr_buffer body;        /* emptied by each call; the caller frees it, whatever happened */
    fr_micros retry_after; /* or 0 */
    char etag[128];        /* or "" */
} fr_http_answer;

/* FR_OK for a reply of any status. FR_E_UNAVAILABLE, which is retryable, if none came;
 * FR_E_CANCELLED if a callback ended the call; FR_E_INVALID for a bad URL or certificate. The
 * message does not quote the URL, which may hold a password. */
FR_NODISCARD fr_code fr_http_send(fr_http_client *client, const fr_http_call *call,
                                  fr_http_answer *answer, fr_error *err);

/* Appends `text` as one segment of a path, or one value in a query. */
void fr_buffer_url_part(fr_buffer *buffer, const char *text);

#endif
