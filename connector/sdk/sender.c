#include "sdk/outbox.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

/* A request that takes longer is sent again, which is safe. */
#define REQUEST_TIMEOUT (2 * FR_MINUTE)
#define FAREWELL_TIMEOUT (2 * FR_SECOND)

void fr_bundle_free(fr_bundle *bundle) {
    fr_buffer_free(&bundle->lines);
    fr_buffer_free(&bundle->sequences);
    free(bundle);
}

static void tell(fr_stream *stream, fr_stream_event event) {
    if (!stream->options.on_error) return;
    pthread_mutex_lock(&stream->callback_lock);
    stream->options.on_error(stream->options.context, &event);
    pthread_mutex_unlock(&stream->callback_lock);
}

static bool is_stopping(void *stream) {
    return ((fr_stream *)stream)->stopping;
}

static void fail(fr_stream *stream, const fr_error *cause) {
    pthread_mutex_lock(&stream->lock);
    bool first = !stream->stopping;
    if (first) stream->failure = *cause;
    stream->failure.retryable = false;
    stream->stopping = true;
    pthread_cond_broadcast(&stream->changed);
    pthread_mutex_unlock(&stream->lock);
    if (first) tell(stream, (fr_stream_event){FR_STREAM_FAILED, &stream->failure});
}

/* Waits for a bundle that is due. NULL once the stream stops. */
static fr_bundle *take(fr_stream *stream) {
    fr_bundle *bundle = NULL;
    pthread_mutex_lock(&stream->lock);
    while (!stream->stopping) {
        for (bundle = stream->first; bundle && bundle->taken;) bundle = bundle->next;
        fr_micros wait = bundle ? bundle->due - fr_monotonic() : FR_HOUR;
        if (bundle && (bundle->sealed || wait <= 0)) {
            bundle->sealed = bundle->taken = true;
            break;
        }
        bundle = NULL;
        fr_cond_wait_for(&stream->changed, &stream->lock, wait);
    }
    pthread_mutex_unlock(&stream->lock);
    return bundle;
}

/* Returns whether all before the bundle is durable, having waited for that if `wait` is set. */
static bool is_first(fr_stream *stream, const fr_bundle *bundle, bool wait) {
    pthread_mutex_lock(&stream->lock);
    while (wait && stream->first != bundle && !stream->stopping)
        pthread_cond_wait(&stream->changed, &stream->lock);
    bool first = stream->first == bundle;
    pthread_mutex_unlock(&stream->lock);
    return first;
}

static void pause_after(fr_stream *stream, const fr_error *cause, fr_micros until) {
    tell(stream, (fr_stream_event){FR_STREAM_RETRYING, cause});
    pthread_mutex_lock(&stream->lock);
    stream->setback = *cause;
    while (!stream->stopping && fr_monotonic() < until)
        fr_cond_wait_for(&stream->changed, &stream->lock, until - fr_monotonic());
    pthread_mutex_unlock(&stream->lock);
}

static fr_code post(const fr_sender *sender, const fr_bundle *bundle, json_t **reply,
                    fr_micros *retry_after, fr_error *err) {
    static const char *const headers[] = {"Content-Type: application/x-ndjson", "Expect:", NULL};
    fr_buffer url = {0};
    fr_buffer_printf(&url, "%s&previous=%" PRId64 "&sequence=%" PRId64,
                     sender->stream->rows_url.data, bundle->previous, bundle->last);
    fr_http_call call = {.url = url.data,
                         .headers = headers,
                         .body = {bundle->lines.data, bundle->lines.size},
                         .timeout = REQUEST_TIMEOUT,
                         .context = sender->stream,
                         .should_stop = is_stopping};
    fr_code rc = fr_sdk_ask(sender->http, &call, "accepted", reply, retry_after, err);
    fr_buffer_free(&url);
    return rc;
}

static fr_code deliver(const fr_sender *sender, const fr_bundle *bundle, json_t **reply,
                       fr_error *err) {
    fr_stream *stream = sender->stream;
    fr_micros retry_after = 0;
    /* A bundle that is sent ahead of its turn gets one try, and any failure is forgiven: the agent
     * refuses it for as long as the one before is missing. */
    if (!is_first(stream, bundle, false) && post(sender, bundle, reply, &retry_after, err) == FR_OK)
        return FR_OK;
    is_first(stream, bundle, true);
    fr_micros deadline = fr_sdk_deadline(stream->options.retry_ms);
    for (int failures = 0; !stream->stopping; failures++) {
        fr_code rc = post(sender, bundle, reply, &retry_after, err);
        if (rc == FR_OK || !err->retryable) return rc;
        if (fr_monotonic() >= deadline)
            return fr_error_context(err, "gave up after %d tries", failures + 1);
        fr_micros pause = FR_MAX(fr_sdk_back_off(failures), retry_after);
        pause_after(stream, err, FR_MIN(fr_monotonic() + pause, deadline));
    }
    return fr_fail(err, FR_E_CANCELLED, NULL, "the stream was closed");
}

static void reject(fr_stream *stream, int64_t sequence, fr_bytes row, const char *reason) {
    fr_error error;
    fr_error_set(&error, FR_E_DATA, -1, NULL, "%s", reason ? reason : "the agent gave no reason");
    tell(stream, (fr_stream_event){FR_STREAM_REJECTED, &error, sequence, row.data, row.size});
    if (stream->options.on_error) return;
    fr_error_context(&error, "row %" PRId64, sequence);
    pthread_mutex_lock(&stream->lock);
    if (stream->unreported++ == 0) stream->rejection = error;
    pthread_mutex_unlock(&stream->lock);
}

static void report_rejections(fr_stream *stream, const fr_bundle *bundle, const json_t *list) {
    if (json_array_size(list) == 0) return;
    const char **reasons = (const char **)fr_alloc((size_t)bundle->rows, sizeof *reasons);
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *item = json_array_get(list, i);
        int64_t number = json_integer_value(json_object_get(item, "row"));
        const char *reason = json_string_value(json_object_get(item, "reason"));
        if (number >= 1 && number <= bundle->rows)
            reasons[number - 1] = reason;
        else
            reject(stream, 0, (fr_bytes){0}, reason);
    }
    const char *line = bundle->lines.data;
    for (int64_t row = 0; row < bundle->rows; row++) {
        size_t size = strcspn(line, "\n");
        int64_t sequence = 0;
        memcpy(&sequence, bundle->sequences.data + row * sizeof sequence, sizeof sequence);
        if (reasons[row]) reject(stream, sequence, (fr_bytes){line, size}, reasons[row]);
        line += size + 1;
    }
    free((void *)reasons);
}

static void retire(fr_stream *stream, fr_bundle *bundle) {
    pthread_mutex_lock(&stream->lock);
    stream->first = bundle->next;
    if (!stream->first) stream->last = NULL;
    stream->held_bytes -= bundle->lines.size;
    stream->durable = bundle->last;
    stream->setback.code = FR_OK;
    pthread_cond_broadcast(&stream->changed);
    pthread_mutex_unlock(&stream->lock);
    fr_bundle_free(bundle);
}

static void *send_bundles(void *context) {
    const fr_sender *sender = context;
    fr_stream *stream = sender->stream;
    for (fr_bundle *bundle; (bundle = take(stream));) {
        json_t *reply = NULL;
        fr_error err;
        if (deliver(sender, bundle, &reply, &err) != FR_OK) {
            fail(stream, &err);
        } else if (is_first(stream, bundle, true)) {
            report_rejections(stream, bundle, json_object_get(reply, "rejections"));
            retire(stream, bundle);
        }
        json_decref(reply);
    }
    return NULL;
}

static fr_code ask_to_open(fr_stream *stream, const char *url, json_t **reply, fr_error *err) {
    fr_micros deadline = fr_sdk_deadline(stream->options.open_ms);
    for (int failures = 0;; failures++) {
        fr_micros timeout = FR_MIN(FR_MAX(deadline - fr_monotonic(), FR_SECOND), REQUEST_TIMEOUT);
        fr_http_call call = {.url = url, .body = {"", 0}, .timeout = timeout};
        fr_micros unused = 0;
        fr_code rc = fr_sdk_ask(stream->senders[0].http, &call, "epoch", reply, &unused, err);
        fr_micros pause = fr_sdk_back_off(failures);
        if (rc == FR_OK || !err->retryable || fr_monotonic() >= deadline) return rc;
        fr_sleep(FR_MIN(pause, deadline - fr_monotonic()));
    }
}

static fr_code open_channel(fr_stream *stream, const fr_client *client, const char *name,
                            fr_error *err) {
    fr_buffer table = {0};
    fr_buffer channel = {0};
    fr_buffer url = {0};
    fr_buffer_url_part(&table, stream->options.table);
    fr_buffer_url_part(&channel, name);
    fr_buffer_printf(&url, "%s/v1/channels/%s/open?table=%s", client->url, channel.data,
                     table.data);
    json_t *reply = NULL;
    fr_code rc = ask_to_open(stream, url.data, &reply, err);
    if (rc == FR_OK) {
        stream->resumed_after = json_integer_value(json_object_get(reply, "sequence"));
        stream->written = stream->durable = stream->resumed_after;
        fr_buffer_printf(&stream->channel_url, "%s/v1/channels/%s?table=%s", client->url,
                         channel.data, table.data);
        fr_buffer_printf(&stream->rows_url, "%s/v1/tables/%s/rows?channel=%s&epoch=%" PRId64,
                         client->url, table.data, channel.data,
                         (int64_t)json_integer_value(json_object_get(reply, "epoch")));
    }
    json_decref(reply);
    fr_buffer_free(&url);
    fr_buffer_free(&channel);
    fr_buffer_free(&table);
    return rc;
}

static fr_code start_threads(fr_stream *stream, fr_error *err) {
    /* The application's signals are for its own threads. */
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int cause = 0;
    for (size_t i = 0; i < FR_SENDERS && cause == 0; i++) {
        fr_sender *sender = &stream->senders[i];
        cause = pthread_create(&sender->thread, NULL, send_bundles, sender);
        sender->running = cause == 0;
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (cause == 0) return FR_OK;
    return fr_fail(err, FR_E_IO, NULL, "cannot start a thread: %s", strerror(cause));
}

fr_code fr_senders_start(fr_stream *stream, const fr_client *client, fr_error *err) {
    for (size_t i = 0; i < FR_SENDERS; i++)
        stream->senders[i] = (fr_sender){stream, fr_http_client_new(&client->settings)};
    uint64_t random[2];
    char invented[48];
    if (getentropy(random, sizeof random) != 0)
        return fr_fail(err, FR_E_IO, NULL, "cannot get random bytes: %s", strerror(errno));
    snprintf(invented, sizeof invented, "sdk-%016" PRIx64 "%016" PRIx64, random[0], random[1]);
    FR_TRY(open_channel(stream, client,
                        stream->options.channel ? stream->options.channel : invented, err));
    return start_threads(stream, err);
}

/* Nobody could resume an invented channel. If this fails, the agent keeps a few bytes. */
static void forget_channel(fr_stream *stream) {
    fr_http_call call = {
        .method = "DELETE", .url = stream->channel_url.data, .timeout = FAREWELL_TIMEOUT};
    fr_http_answer answer = {0};
    fr_error ignored;
    fr_code rc = fr_sdk_send(stream->senders[0].http, &call, &answer, &ignored);
    (void)rc;
    fr_buffer_free(&answer.body);
}

void fr_senders_stop(fr_stream *stream) {
    pthread_mutex_lock(&stream->lock);
    stream->stopping = true;
    pthread_cond_broadcast(&stream->changed);
    pthread_mutex_unlock(&stream->lock);
    for (size_t i = 0; i < FR_SENDERS; i++)
        if (stream->senders[i].running) pthread_join(stream->senders[i].thread, NULL);
    if (!stream->options.channel && stream->channel_url.data) forget_channel(stream);
    for (size_t i = 0; i < FR_SENDERS; i++) fr_http_client_free(stream->senders[i].http);
}
