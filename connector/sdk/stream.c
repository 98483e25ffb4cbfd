#include "sdk/outbox.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Of a bundle, or of the one row in it: well within the agent's limit on a body. */
#define MOST_BYTES ((int64_t)32 << 20)
enum { MOST_ROWS = 250000 };

static fr_code check_options(const fr_stream_options *options, fr_error *err) {
    const char *wrong = NULL;
    if (!options->table || !*options->table) wrong = "table must be given";
    if (options->channel && !*options->channel) wrong = "channel must not be empty";
    if (options->flush_rows < 1 || options->flush_rows > MOST_ROWS)
        wrong = "flush_rows must be from 1 to 250,000";
    if (options->flush_bytes < 1 || options->flush_bytes > MOST_BYTES)
        wrong = "flush_bytes must be from 1 to 32 MiB";
    if (options->buffer_bytes < 1) wrong = "buffer_bytes must be above zero";
    return wrong ? fr_fail(err, FR_E_INVALID, NULL, "the stream's %s", wrong) : FR_OK;
}

static void destroy(fr_stream *stream) {
    fr_senders_stop(stream);
    for (fr_bundle *next = NULL; stream->first; stream->first = next) {
        next = stream->first->next;
        fr_bundle_free(stream->first);
    }
    fr_buffer_free(&stream->channel_url);
    fr_buffer_free(&stream->rows_url);
    free((void *)stream->options.table);
    free((void *)stream->options.channel);
    pthread_cond_destroy(&stream->changed);
    pthread_mutex_destroy(&stream->lock);
    pthread_mutex_destroy(&stream->callback_lock);
    free(stream);
}

fr_code fr_stream_open(const fr_client *client, const fr_stream_options *options, fr_stream **out,
                       fr_error *err) {
    fr_stream_options known = FR_STREAM_OPTIONS_INIT;
    *out = NULL;
    FR_TRY(fr_sdk_read_options(options, &known, sizeof known, err));
    FR_TRY(check_options(&known, err));
    fr_stream *stream = FR_NEW(fr_stream);
    stream->options = known;
    stream->options.table = fr_strdup(known.table);
    stream->options.channel = fr_strdup(known.channel);
    pthread_mutex_init(&stream->lock, NULL);
    pthread_mutex_init(&stream->callback_lock, NULL);
    pthread_cond_init(&stream->changed, NULL);
    fr_code rc = fr_senders_start(stream, client, err);
    if (rc == FR_OK)
        *out = stream;
    else
        destroy(stream);
    return rc;
}

int64_t fr_stream_durable_sequence(fr_stream *stream) {
    pthread_mutex_lock(&stream->lock);
    int64_t durable = stream->durable;
    pthread_mutex_unlock(&stream->lock);
    return durable;
}

static const char *skip_blanks(const char *at, const char *end) {
    while (at < end && (*at == ' ' || *at == '\n' || *at == '\r' || *at == '\t')) at++;
    return at;
}

/* The closing quote of the string that opens at `at`, or NULL. */
static const char *string_end(const char *at, const char *end) {
    for (at++; at < end && (unsigned char)*at >= ' '; at++) {
        if (*at == '"') return at;
        if (*at == '\\' && at + 1 < end && (unsigned char)at[1] >= ' ') at++;
    }
    return NULL;
}

/* The end of the object that starts at `at`, or NULL. The agent checks the rest; this keeps one
 * broken row from running into the next. */
static const char *object_end(const char *at, const char *end) {
    if (*at != '{') return NULL;
    for (size_t depth = 0; at < end; at++) {
        switch (*at) {
        case '"':
            if (!(at = string_end(at, end))) return NULL;
            break;
        case '{':
        case '[': depth++; break;
        case '}':
        case ']':
            if (--depth == 0) return *at == '}' ? at + 1 : NULL;
            break;
        case '\0': return NULL;
        default: break;
        }
    }
    return NULL;
}

static fr_code count_rows(const char *json, const char *end, int64_t *count, fr_error *err) {
    *count = 0;
    for (const char *at = json; at < end; at = skip_blanks(at, end)) {
        const char *start = at;
        ++*count;
        if (!(at = object_end(start, end)))
            return fr_fail(err, FR_E_DATA, "Check its brackets and quotes, and escape line breaks.",
                           "row %" PRId64 " of this write is not one whole JSON object", *count);
        if (at - start >= MOST_BYTES)
            return fr_fail(err, FR_E_LIMIT, NULL, "row %" PRId64 " of this write is over 32 MiB",
                           *count);
    }
    return *count ? FR_OK : fr_fail(err, FR_E_DATA, NULL, "the write holds no row");
}

static void seal(fr_stream *stream) {
    if (!stream->last || stream->last->sealed) return;
    stream->last->sealed = true;
    pthread_cond_broadcast(&stream->changed);
}

static fr_bundle *open_bundle(fr_stream *stream) {
    if (stream->last && !stream->last->sealed) return stream->last;
    fr_bundle *bundle = FR_NEW(fr_bundle);
    bundle->previous = stream->written;
    bundle->due = fr_sdk_deadline(stream->options.flush_ms);
    *(stream->last ? &stream->last->next : &stream->first) = bundle;
    stream->last = bundle;
    pthread_cond_broadcast(&stream->changed);
    return bundle;
}

static void add_line(fr_buffer *lines, fr_row_action action, const char *start, const char *end) {
    size_t from = lines->size;
    if (action != FR_ROW_APPEND) {
        fr_buffer_text(lines, action == FR_ROW_DELETE ? "{\"__fr_op\":\"delete\""
                                                      : "{\"__fr_op\":\"upsert\"");
        start = skip_blanks(start + 1, end);
        if (*start != '}') fr_buffer_char(lines, ',');
    }
    fr_buffer_add(lines, start, (size_t)(end - start));
    for (char *at = lines->data + from; (at = strpbrk(at, "\r\n"));) *at = ' ';
    fr_buffer_char(lines, '\n');
}

static void add_row(fr_stream *stream, fr_row_action action, const char *start, const char *end,
                    int64_t sequence) {
    if (stream->last &&
        (int64_t)stream->last->lines.size + (end - start) > stream->options.flush_bytes)
        seal(stream);
    fr_bundle *bundle = open_bundle(stream);
    size_t before = bundle->lines.size;
    add_line(&bundle->lines, action, start, end);
    fr_buffer_add(&bundle->sequences, &sequence, sizeof sequence);
    stream->held_bytes += bundle->lines.size - before;
    stream->written = bundle->last = sequence;
    if (++bundle->rows >= stream->options.flush_rows ||
        (int64_t)bundle->lines.size >= stream->options.flush_bytes)
        seal(stream);
}

/* Waits for a change, with the lock held. `goal` words the error once the deadline has passed. */
static fr_code wait_for_change(fr_stream *stream, fr_micros deadline, const char *goal,
                               fr_error *err) {
    if (stream->failure.code != FR_OK) return (*err = stream->failure).code;
    fr_micros left = deadline - fr_monotonic();
    bool troubled = stream->setback.code != FR_OK;
    if (left <= 0)
        return fr_fail(err, FR_E_BUSY, "The stream goes on trying.", "timed out waiting for %s%s%s",
                       goal, troubled ? ": " : "", troubled ? stream->setback.message : "");
    fr_cond_wait_for(&stream->changed, &stream->lock, left);
    return FR_OK;
}

static fr_code wait_for_room(fr_stream *stream, size_t size, fr_error *err) {
    fr_micros deadline = 0;
    while (stream->held_bytes > 0 &&
           stream->held_bytes + size > (size_t)stream->options.buffer_bytes) {
        if (!deadline) deadline = fr_sdk_deadline(stream->options.block_ms);
        if (stream->first == stream->last) seal(stream); /* nothing else would make room */
        FR_TRY(wait_for_change(stream, deadline, "room in the buffer", err));
    }
    return stream->failure.code == FR_OK ? FR_OK : (*err = stream->failure).code;
}

static fr_code check_sequence(const fr_stream *stream, int64_t sequence, int64_t count,
                              fr_error *err) {
    if (sequence < 0 || sequence > INT64_MAX - count)
        return fr_fail(err, FR_E_INVALID, NULL, "sequence %" PRId64 " is out of range", sequence);
    int64_t first_new = FR_MAX(sequence, stream->resumed_after + 1);
    if (first_new >= sequence + count || first_new > stream->written) return FR_OK;
    return fr_fail(err, FR_E_INVALID, "Sequence numbers must grow.",
                   "sequence %" PRId64 " comes after %" PRId64 " on this stream", first_new,
                   stream->written);
}

fr_code fr_stream_write(fr_stream *stream, fr_row_action action, const char *json, size_t size,
                        int64_t sequence, fr_error *err) {
    const char *end = json + size;
    const char *at = skip_blanks(json, end);
    int64_t count = 0;
    FR_TRY(count_rows(at, end, &count, err));
    pthread_mutex_lock(&stream->lock);
    fr_code rc = wait_for_room(stream, size, err);
    if (sequence == 0) sequence = stream->written + 1;
    if (rc == FR_OK) rc = check_sequence(stream, sequence, count, err);
    for (; rc == FR_OK && count > 0; count--, sequence++) {
        const char *after = count == 1 ? end : object_end(at, end);
        while (after[-1] != '}') after--;
        if (sequence > stream->resumed_after) add_row(stream, action, at, after, sequence);
        at = skip_blanks(after, end);
    }
    pthread_mutex_unlock(&stream->lock);
    return rc;
}

fr_code fr_stream_append(fr_stream *stream, const char *json, fr_error *err) {
    return fr_stream_write(stream, FR_ROW_APPEND, json, strlen(json), 0, err);
}

fr_code fr_stream_upsert(fr_stream *stream, const char *json, fr_error *err) {
    return fr_stream_write(stream, FR_ROW_UPSERT, json, strlen(json), 0, err);
}

fr_code fr_stream_delete(fr_stream *stream, const char *json, fr_error *err) {
    return fr_stream_write(stream, FR_ROW_DELETE, json, strlen(json), 0, err);
}

fr_code fr_stream_flush(fr_stream *stream, int64_t wait_ms, fr_error *err) {
    fr_micros deadline = fr_sdk_deadline(wait_ms);
    fr_code rc = FR_OK;
    pthread_mutex_lock(&stream->lock);
    seal(stream);
    for (int64_t goal = stream->written; rc == FR_OK && stream->durable < goal;)
        rc = wait_for_change(stream, deadline, "the rows to be stored", err);
    if (rc == FR_OK && stream->unreported > 0) {
        rc = fr_fail(err, FR_E_DATA, "The others are stored. An error callback is told of each.",
                     "the agent rejected %" PRId64 " row%s; the first is %s", stream->unreported,
                     stream->unreported == 1 ? "" : "s", stream->rejection.message);
        stream->unreported = 0;
    }
    pthread_mutex_unlock(&stream->lock);
    return rc;
}

fr_code fr_stream_close(fr_stream *stream, int64_t wait_ms, fr_error *err) {
    if (!stream) return FR_OK;
    fr_code rc = fr_stream_flush(stream, wait_ms, err);
    if (rc == FR_E_BUSY)
        fr_error_hint(err, "Open the channel again to learn which rows were stored.");
    destroy(stream);
    return rc;
}
