/* libfreshet-sdk: streams rows into a table exactly once, and runs queries.
 *
 * Each row that a stream takes gets a sequence number, and the agent stores the last number in the
 * same commit as the rows. The stream resends until it has an answer, so a crash of the agent loses
 * and repeats nothing. After a crash of its own, a writer opens the same channel again and resumes
 * after fr_stream_durable_sequence.
 *
 * Start each options struct from its _INIT. `err` may not be NULL. The library ends the process if
 * it cannot get memory. A stream does not survive fork(). */
#ifndef FRESHET_SDK_H
#define FRESHET_SDK_H

#include <freshet/error.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

#define FR_FOREVER INT64_C(-1)

/* A client says where the agent is. Any thread may use it. */
typedef struct fr_client fr_client;

typedef struct fr_client_options {
    size_t struct_size;
    const char *url;     /* NULL for $FRESHET_URL, or else http://127.0.0.1:8470 */
    const char *token;   /* NULL for $FRESHET_TOKEN, if that is set */
    const char *ca_file; /* PEM: the authority to trust for an https URL; may be NULL */
} fr_client_options;
#define FR_CLIENT_OPTIONS_INIT                                                                     \
    { sizeof(fr_client_options), NULL, NULL, NULL }

/* Copies the options, which may be NULL. It does not connect yet. */
FR_EXPORT FR_NODISCARD fr_code fr_client_open(const fr_client_options *options, fr_client **out,
                                              fr_error *err);
FR_EXPORT void fr_client_close(fr_client *client); /* its streams may go on; accepts NULL */

/* Runs SQL once, without retrying. `params` is a JSON array with a value for each `?`, or NULL.
 * *reply is the JSON that POST /v1/sql gives; free it with fr_reply_free. */
FR_EXPORT FR_NODISCARD fr_code fr_client_query(fr_client *client, const char *sql,
                                               const char *params, char **reply, fr_error *err);
FR_EXPORT void fr_reply_free(char *reply);

/* Any number of threads may use a stream at once. Its rows are stored in the order of their
 * sequence numbers. */
typedef struct fr_stream fr_stream;

typedef enum fr_stream_event_kind {
    FR_STREAM_REJECTED, /* the agent refused one row; the stream goes on */
    FR_STREAM_RETRYING, /* a request failed, and will be sent again */
    FR_STREAM_FAILED    /* the stream has stopped, and every call now gives this error */
} fr_stream_event_kind;

/* All of it is borrowed for the call. */
typedef struct fr_stream_event {
    fr_stream_event_kind kind;
    const fr_error *error;
    int64_t sequence; /* of the rejected row, or else 0 */
    const char *row;  /* its JSON, without a NUL at the end; or else NULL */
    size_t row_size;
} fr_stream_event;

/* Runs on one of the stream's threads, one call at a time. It must not write to the stream, flush
 * it or close it. */
typedef void fr_stream_callback(void *context, const fr_stream_event *event);

typedef struct fr_stream_options {
    size_t struct_size;
    const char *table; /* "name" or "schema.name"; one without a connector */
    /* This writer's name. Opening it stops any other stream that has it. With NULL the stream gets
     * a channel of its own, which outlasts a crash of the agent but not one of the writer. */
    const char *channel;

    /* Rows are sent once there are this many, or this many bytes, or the oldest is this old. */
    int64_t flush_rows;  /* at most 250,000 */
    int64_t flush_bytes; /* at most 32 MiB */
    int64_t flush_ms;    /* may be FR_FOREVER */

    int64_t buffer_bytes; /* the most that is held before it is durable */
    /* How long to wait; each may be FR_FOREVER. */
    int64_t open_ms;  /* for the agent to answer, when opening */
    int64_t block_ms; /* for room in the buffer; then a write gives FR_E_BUSY */
    int64_t retry_ms; /* for one request to succeed; then the stream fails */

    /* Without a callback, the next flush or close gives FR_E_DATA if a row was rejected. */
    fr_stream_callback *on_error;
    void *context;
} fr_stream_options;
#define FR_STREAM_OPTIONS_INIT                                                                     \
    {                                                                                              \
        sizeof(fr_stream_options), NULL, NULL, 122880, 24 << 20, 200, 64 << 20, 10000, FR_FOREVER, \
            300000, NULL, NULL                                                                     \
    }

/* Copies the options, and opens the channel. On failure *out is NULL. */
FR_EXPORT FR_NODISCARD fr_code fr_stream_open(const fr_client *client,
                                              const fr_stream_options *options, fr_stream **out,
                                              fr_error *err);
/* Every row up to this one is stored, or was rejected. 0 for a new channel. */
FR_EXPORT int64_t fr_stream_durable_sequence(fr_stream *stream);

typedef enum fr_row_action {
    FR_ROW_APPEND, /* in a table with a primary key, the same as an upsert */
    FR_ROW_UPSERT, /* these two are rejected by a table without one */
    FR_ROW_DELETE  /* only the key's columns are needed */
} fr_row_action;

/* Copies one JSON object, or several with white space between them, and returns before they are
 * sent. It takes all of them or, on failure, none: FR_E_DATA if their brackets and quotes do not
 * match, FR_E_LIMIT for a row over 32 MiB, FR_E_BUSY if the buffer stayed full.
 *
 * They are numbered on from `sequence`; 0 means from the last number used. Numbers must grow, and
 * may skip. Rows that were already durable when the stream opened are passed over, so a writer
 * that numbers its rows may simply send them all again. */
FR_EXPORT FR_NODISCARD fr_code fr_stream_write(fr_stream *stream, fr_row_action action,
                                               const char *json, size_t size, int64_t sequence,
                                               fr_error *err);
/* The same, for text that ends in a NUL, and with the next numbers. */
FR_EXPORT FR_NODISCARD fr_code fr_stream_append(fr_stream *stream, const char *json, fr_error *err);
FR_EXPORT FR_NODISCARD fr_code fr_stream_upsert(fr_stream *stream, const char *json, fr_error *err);
FR_EXPORT FR_NODISCARD fr_code fr_stream_delete(fr_stream *stream, const char *json, fr_error *err);

/* Returns once all that was written before the call is durable. FR_E_BUSY if that takes longer
 * than `wait_ms`; the stream then goes on trying. */
FR_EXPORT FR_NODISCARD fr_code fr_stream_flush(fr_stream *stream, int64_t wait_ms, fr_error *err);
/* Flushes, then frees the stream whatever the outcome. No other thread may still be using it.
 * Accepts NULL. */
FR_EXPORT FR_NODISCARD fr_code fr_stream_close(fr_stream *stream, int64_t wait_ms, fr_error *err);

/* Writes a row's JSON, a column at a time. It belongs to one thread at a time. */
typedef struct fr_row fr_row;
FR_EXPORT fr_row *fr_row_new(void);
FR_EXPORT void fr_row_free(fr_row *row); /* accepts NULL */
FR_EXPORT void fr_row_bool(fr_row *row, const char *column, bool value);
FR_EXPORT void fr_row_int(fr_row *row, const char *column, int64_t value);
FR_EXPORT void fr_row_double(fr_row *row, const char *column, double value);
/* UTF-8; NULL is SQL's NULL. Decimals, dates and UUIDs go as text too. */
FR_EXPORT void fr_row_text(fr_row *row, const char *column, const char *value);
FR_EXPORT void fr_row_timestamp(fr_row *row, const char *column, int64_t unix_microseconds);
/* For a nested or JSON column. `json` goes in as it is. */
FR_EXPORT void fr_row_json(fr_row *row, const char *column, const char *json);
/* The row's JSON, borrowed until the next column is written, which starts a new row. */
FR_EXPORT const char *fr_row_finish(fr_row *row);

#ifdef __cplusplus
}
#endif

#endif
