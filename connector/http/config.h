/* An http table's options. */
#ifndef FR_HTTP_CONFIG_H
#define FR_HTTP_CONFIG_H

#include <freshet/sink.h>

#include "core/http_client.h"

#define FR_HEADER_PREFIX "headers."

enum { FR_BODY_BATCH, FR_BODY_LINES, FR_BODY_SINGLE };

typedef struct fr_webhook_config {
    const char *url;
    int method; /* an index in fr_webhook_methods */
    fr_option_pairs headers;
    fr_http_settings client;
    int body; /* FR_BODY_… */
    int64_t most_rows, most_bytes, timeout, most_retries;
    fr_option_list ignored_statuses;
} fr_webhook_config;

extern const char *const fr_webhook_methods[];
extern const fr_option fr_webhook_options[];
fr_code fr_webhook_check(const fr_sink_setup *setup, fr_check_host *host, fr_error *err);

/* How a request's body is made of messages. */
typedef struct fr_body_layout {
    const char *content_type;
    const char *start, *between, *end; /* `between` is NULL if only one message fits */
} fr_body_layout;
fr_body_layout fr_webhook_layout(const fr_sink_setup *setup);

#endif
