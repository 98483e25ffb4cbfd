/* A webhook, at least once. Requests go one at a time, in order. Each one's Idempotency-Key names
 * its rows within their range, so a repeat has the key and the body that it had before. */
#include "http/http.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/text.h"
#include "http/config.h"

#define FIRST_PAUSE (100 * FR_MILLISECOND)
#define LONGEST_PAUSE (10 * FR_SECOND)
#define LONGEST_ASKED_PAUSE (5 * FR_MINUTE)
#define MOST_REPLY_BYTES ((size_t)1 << 20)

typedef struct webhook {
    const fr_sink_setup *setup;
    const fr_webhook_config *config;
    fr_body_layout layout;
    fr_arena *arena;
    fr_strings headers; /* the key's comes first, and NULL last */
    fr_http_client *client;
    fr_http_answer answer;

    const char *cursor;    /* where the range ends */
    int64_t sent, waiting; /* of the range's rows */
    fr_buffer body, key;
} webhook;

static bool is_stopping(void *context) {
    return fr_sink_is_stopping(((webhook *)context)->setup->host);
}

static bool drop_reply(void *context, fr_bytes piece) {
    (void)context, (void)piece;
    return true;
}

static fr_code pause_for(webhook *self, fr_micros pause, fr_error *err) {
    for (fr_micros end = fr_monotonic() + pause; fr_monotonic() < end; fr_sleep(FIRST_PAUSE / 2)) {
        if (is_stopping(self)) return fr_fail(err, FR_E_CANCELLED, NULL, "the sink was stopped");
    }
    return FR_OK;
}

/* The reply's body is not quoted, since it may repeat a secret. */
static fr_code judge(const webhook *self, int status, fr_error *err) {
    const fr_option_list *ignored = &self->config->ignored_statuses;
    if (status / 100 == 2) return FR_OK;
    for (size_t i = 0; i < ignored->count; i++) {
        if (strtol(ignored->items[i], NULL, 10) == status) return FR_OK;
    }
    bool may_pass = status >= 500 || status == 408 || status == 425 || status == 429;
    const char *hint = "Mend the receiver or the table, and resume the job. 'sink.ignore-status' "
                       "passes over such requests.";
    if (may_pass) hint = "The sink keeps trying.";
    if (status / 100 == 3) hint = "Redirects are not followed: give the final address in 'url'.";
    if (status == 401 || status == 403) hint = "Check the table's 'headers.*', and resume the job.";
    return fr_fail(err, may_pass ? FR_E_UNAVAILABLE : FR_E_INVALID, hint,
                   "the webhook answered HTTP %d", status);
}

static fr_code try_once(webhook *self, fr_error *err) {
    const fr_http_call call = {
        .method = fr_webhook_methods[self->config->method],
        .url = self->config->url,
        .headers = self->headers.items,
        .body = {fr_buffer_str(&self->body), self->body.size},
        .timeout = self->config->timeout,
        .most_bytes = MOST_REPLY_BYTES,
        .context = self,
        .on_data = drop_reply,
        .should_stop = is_stopping,
    };
    fr_code rc = fr_http_send(self->client, &call, &self->answer, err);
    if (rc == FR_OK || rc == FR_E_LIMIT) return judge(self, self->answer.status, err);
    fr_error_hint(err, rc == FR_E_UNAVAILABLE
                           ? "Check that it is up, and 'url'. The sink keeps trying."
                           : "Check 'url' and 'ssl.*', and resume the job.");
    return fr_error_context(err, "cannot reach the webhook");
}

static fr_code send_waiting(webhook *self, fr_error *err) {
    if (self->waiting == 0) return FR_OK;
    fr_buffer_text(&self->body, self->layout.end);
    fr_buffer_clear(&self->key);
    fr_buffer_printf(&self->key, "Idempotency-Key: %s.%s.%" PRId64 "-%" PRId64, self->setup->writer,
                     self->cursor, self->sent + 1, self->sent + self->waiting);
    self->headers.items[0] = self->key.data;
    fr_micros pause = FIRST_PAUSE;
    for (int64_t retries = 0; try_once(self, err) != FR_OK; retries++) {
        err->retryable = err->code == FR_E_UNAVAILABLE;
        if (!err->retryable || retries == self->config->most_retries) return err->code;
        FR_TRY(pause_for(self, FR_MAX(pause, FR_MIN(self->answer.retry_after, LONGEST_ASKED_PAUSE)),
                         err));
        pause = FR_MIN(2 * pause, LONGEST_PAUSE);
    }
    self->sent += self->waiting;
    self->waiting = 0;
    fr_buffer_clear(&self->body);
    return FR_OK;
}

static bool has_room(const webhook *self, fr_bytes message) {
    const fr_body_layout *layout = &self->layout;
    return layout->between && self->waiting < self->config->most_rows &&
           self->body.size + strlen(layout->between) + message.size + strlen(layout->end) <=
               (size_t)self->config->most_bytes;
}

static fr_code webhook_write(void *sink, const fr_batch *batch, fr_error *err) {
    webhook *self = sink;
    for (size_t row = 0; row < batch->rows; row++) {
        fr_bytes key, message;
        FR_TRY(fr_sink_encode(self->setup->host, batch, row, &key, &message, err));
        if (!has_room(self, message)) FR_TRY(send_waiting(self, err));
        fr_buffer_text(&self->body, self->waiting++ ? self->layout.between : self->layout.start);
        if (message.data) fr_buffer_add(&self->body, message.data, message.size);
    }
    return FR_OK;
}

static fr_code webhook_begin(void *sink, const fr_sink_range *range, fr_error *err) {
    (void)err;
    webhook *self = sink;
    self->cursor = range->to;
    self->sent = 0;
    return FR_OK;
}

static fr_code webhook_end(void *sink, const fr_sink_range *range, fr_error *err) {
    webhook *self = sink;
    FR_TRY(send_waiting(self, err));
    fr_sink_completed(self->setup->host, range->to);
    return FR_OK;
}

static void list_headers(webhook *self) {
    fr_arena *arena = self->arena;
    bool has_type = false;
    FR_PUSH(arena, self->headers, NULL);
    FR_PUSH(arena, self->headers,
            "Expect:"); /* or libcurl would wait for leave to send a large body */
    for (size_t i = 0; i < self->config->headers.count; i++) {
        fr_option_pair header = self->config->headers.items[i];
        const char *name = header.key + strlen(FR_HEADER_PREFIX);
        has_type |= fr_name_equal(name, "Content-Type");
        FR_PUSH(arena, self->headers,
                fr_arena_printf(arena, "%s%s%s", name, *header.value ? ": " : ";", header.value));
    }
    if (!has_type)
        FR_PUSH(arena, self->headers,
                fr_arena_printf(arena, "Content-Type: %s", self->layout.content_type));
    FR_PUSH(arena, self->headers, NULL);
}

static fr_code webhook_open(const fr_sink_setup *setup, void **sink, fr_error *err) {
    (void)err;
    webhook *self = FR_NEW(webhook);
    *self = (webhook){setup, setup->table->config, fr_webhook_layout(setup), fr_arena_new()};
    self->client = fr_http_client_new(&self->config->client);
    list_headers(self);
    *sink = self;
    return FR_OK;
}

static void webhook_close(void *sink) {
    webhook *self = sink;
    fr_http_client_free(self->client);
    fr_buffer_free(&self->answer.body);
    fr_buffer_free(&self->body);
    fr_buffer_free(&self->key);
    fr_arena_free(self->arena);
    free(self);
}

static const fr_sink webhook_sink = {
    .struct_size = sizeof(fr_sink),
    .flags = FR_SINK_MESSAGES | FR_SINK_SAME_RANGES,
    .open = webhook_open,
    .write = webhook_write,
    .end = webhook_end,
    .close = webhook_close,
    .begin = webhook_begin,
    .check = fr_webhook_check,
};

const fr_connector fr_http_connector = {
    .abi_version = FR_CONNECTOR_ABI,
    .struct_size = sizeof(fr_connector),
    .name = "http",
    .help = "Sends changes to a webhook, at least once, with an idempotency key.",
    .options = fr_webhook_options,
    .config_size = sizeof(fr_webhook_config),
    .sink = &webhook_sink,
};
