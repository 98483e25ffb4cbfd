/* Change capture, as far as it is the same for every database. A connector supplies a driver, which
 * talks to its server, and takes its fr_source callbacks from here.
 *
 * The log is read all the time, and its rows are upserts. Beside it, threads read each table in
 * chunks of its key, with no lock. A chunk's low mark is a place in the log up to which the chunk
 * sees every transaction. Where the log has given a key since then, the chunk's row is left out;
 * where the chunk is ahead of the log, the log overwrites it in time. So the table is whole once
 * the log is past the high mark: the log's end after the last chunk was read.
 *
 * A mark is a place between two transactions, as a number that grows along the log. */
#ifndef FR_CDC_CDC_H
#define FR_CDC_CDC_H

#include <jansson.h>
#include <stdatomic.h>

#include "cdc/options.h"
#include "core/buffer.h"
#include "core/clock.h"

typedef struct fr_cdc fr_cdc;

typedef struct fr_cdc_name {
    const char *schema, *name; /* MySQL's schema is its database */
} fr_cdc_name;
typedef FR_LIST(fr_cdc_name) fr_cdc_names;

/* One table of the database, as one of our tables reads it. A pattern may give ours several. */
typedef struct fr_cdc_shard {
    struct fr_cdc_table *table;
    const fr_connector_table
        *definition; /* of our table; its `config` starts with fr_cdc_options */
    fr_cdc_name id;
    /* The driver's description of its columns and key at the log's present place, which is stored
     * with the position. Never changed in place: see fr_cdc_reshape. */
    json_t *shape;
    int64_t since; /* the driver passes over transactions that end at or before this mark */

    /* The snapshot's. */
    char *cursor; /* the key that it has been read through, or NULL */
    bool is_read;
} fr_cdc_shard;
typedef FR_LIST(fr_cdc_shard *) fr_cdc_shards;

/* A range of a shard's key. Keys are text in the driver's own notation, which the position stores.
 * The driver allocates those that it sets with malloc. */
typedef struct fr_cdc_chunk {
    const fr_connector_table *definition;
    fr_cdc_name id;
    json_t *shape;
    size_t size;   /* how many rows it should have */
    char *after;   /* NULL for the shard's start */
    char *through; /* set by `split`; NULL for the shard's end */
    int64_t pace;  /* for `split` to leave a number for the shard's next one; at first 0 */

    /* Set by `read_chunk`. */
    fr_batch *rows; /* made for it, with the definition's schema */
    char *cut_at;   /* the last row's key, if it stopped there with more perhaps to come */
    int64_t nulled; /* as FR_FACT_NULLED_VALUES */
} fr_cdc_chunk;

typedef struct fr_cdc_probe {
    int64_t end; /* every transaction that has committed ends at or before this mark */
    /* A query that starts now sees every transaction up to this mark. It may trail the log, since a
     * commit is logged before it shows, but must come to pass any `end`. Or FR_UNKNOWN. */
    int64_t visible;
    int64_t retained_bytes; /* of the log, for our sake; or FR_UNKNOWN */
} fr_cdc_probe;

/* A failure that is `retryable` closes the source, which is opened again at its stored position.
 * Every wait must end soon after fr_cdc_is_stopping, or after a reader's `cancelled` is set. */
typedef struct fr_cdc_driver {
    /* These run on the source's thread. */

    /* Connects, and checks the server's settings. `disconnect` follows even after a failure. */
    fr_code (*connect)(fr_cdc *cdc, const fr_cdc_options *options, void **session, fr_error *err);
    void (*disconnect)(void *session);
    /* All the tables that the user may see, in `arena`. */
    fr_code (*list)(void *session, fr_arena *arena, fr_cdc_names *out, fr_error *err);
    /* Checks that the shard can fill our table. Sets its `shape`, and its `since` to an end of the
     * log at which it had that shape. *rows is an estimate. */
    fr_code (*describe)(void *session, fr_cdc_shard *shard, int64_t *rows, fr_error *err);
    /* `visible` may be left unknown unless it is `needed`. */
    fr_code (*probe)(void *session, bool needed, fr_cdc_probe *out, fr_error *err);
    /* Where a table with FR_CDC_START_IN_LOG starts. May be NULL. */
    fr_code (*find_start)(void *session, const fr_cdc_options *options, int64_t *mark,
                          fr_error *err);
    /* `witness` is what fr_cdc_commit was given with the mark, or NULL. This and `read_log` fail
     * with FR_E_GAP if the log no longer goes on from there. */
    fr_code (*open_log)(void *session, int64_t mark, const char *witness, fr_error *err);
    /* Takes in one message of the log, or sets *idle if none is ready. Does not wait for one. */
    fr_code (*read_log)(void *session, bool *idle, fr_error *err);
    int (*log_descriptor)(void *session); /* becomes readable when it is no longer idle */
    /* All up to the mark is on disk in every table. May be NULL. */
    void (*confirm)(void *session, int64_t mark);
    /* With no session: appends the name of the log's part, and returns the offset in it. */
    int64_t (*show_mark)(int64_t mark, const char *witness, fr_buffer *name);

    /* These run on the snapshot's threads, each of which has a reader of its own. */

    fr_code (*open_reader)(const fr_cdc_options *options, const atomic_bool *cancelled,
                           void **reader, fr_error *err);
    void (*close_reader)(void *reader); /* even after a failure; accepts NULL */
    fr_code (*split)(void *reader, fr_cdc_chunk *chunk, fr_error *err);
    /* Reads the range in the key's order, as it is now, up to a limit of the driver's choice. */
    fr_code (*read_chunk)(void *reader, fr_cdc_chunk *chunk, fr_error *err);
} fr_cdc_driver;

/* ---- What a driver calls, from `read_log` ---- */

bool fr_cdc_is_stopping(const fr_cdc *cdc); /* any thread */
/* Of every table, in `arena`. They last while fr_cdc_generation stays the same. */
fr_cdc_shards fr_cdc_all_shards(const fr_cdc *cdc, fr_arena *arena);
uint64_t fr_cdc_generation(const fr_cdc *cdc);

/* The batch to add a shard's changes to, with `changes` set, until the next call. A row that goes
 * needs only its key. `time` is when the database made them. Nothing shows before the commit. */
fr_batch *fr_cdc_rows(fr_cdc_shard *shard, fr_micros time);
void fr_cdc_count_nulled(fr_cdc_shard *shard, int64_t values);
void fr_cdc_truncate(fr_cdc_shard *shard);
/* Ends a transaction, or just moves on between two. `witness`, which may be NULL, is text by which
 * the driver will know the log again. */
FR_NODISCARD fr_code fr_cdc_commit(fr_cdc *cdc, int64_t mark, const char *witness, fr_error *err);

/* Whether the table holds a row for each key that the log may update, so that a column can be left
 * as FR_VALUE_UNCHANGED. */
bool fr_cdc_has_every_row(const fr_cdc_shard *shard);
/* The open transaction's rows have values from a query. Like a chunk they may be ahead of the log,
 * so the table is not whole until that has passed `end`. */
void fr_cdc_read_ahead(fr_cdc_shard *shard, int64_t end);
/* Rows came or went that the log does not show: takes a new snapshot after the next commit. */
void fr_cdc_read_again(fr_cdc_shard *shard);

/* Takes over `shape`, which holds from `mark` on. */
void fr_cdc_reshape(fr_cdc_shard *shard, json_t *shape, int64_t mark);
/* A table of this name has appeared. Returns whether a pattern matches it: if so, it is read after
 * the commit. */
bool fr_cdc_notice_table(fr_cdc *cdc, fr_cdc_name id);
/* Puts the failure in `err` down to the shard, and returns its code. */
fr_code fr_cdc_blame(const fr_cdc_shard *shard, fr_error *err);
/* Fails for a change that only a new snapshot can take in. `what` follows the shard's name. */
fr_code fr_cdc_cannot_follow(const fr_cdc_shard *shard, fr_error *err, const char *what, ...)
    FR_PRINTF(3, 4);

/* ---- The source ---- */

/* The METADATA keys. A database with no schemas leaves out the last. */
#define FR_CDC_METADATA                                                                            \
    {"table_name", FR_METADATA_TEXT, "The table that the row is in."},                             \
        {"database_name", FR_METADATA_TEXT, "The database that the row is in."},                   \
        {"op_ts", FR_METADATA_INSTANT, "When the row last changed; 1970 if a snapshot read it."},  \
    {                                                                                              \
        "row_kind", FR_METADATA_TEXT, "`+U` if an update wrote the row, else `+I`."                \
    }
#define FR_CDC_SCHEMA_METADATA                                                                     \
    { "schema_name", FR_METADATA_TEXT, "The schema that the row is in." }

fr_code fr_cdc_open(const fr_cdc_driver *driver, const fr_source_setup *setup, void **source);
fr_code fr_cdc_poll(void *source, fr_poll *poll, fr_error *err);
void fr_cdc_checkpoint(void *source, fr_checkpoint *out);
void fr_cdc_close(void *source);
void fr_cdc_wake(void *source);
void fr_cdc_committed(void *source, fr_bytes position);
fr_code fr_cdc_seek(void *source, const fr_seek *seek, const fr_seek_move **moves, size_t *count,
                    fr_error *err);

/* All the fields of an fr_source but `metadata`, `open` and `can_share`. */
#define FR_CDC_SOURCE                                                                              \
    .struct_size = sizeof(fr_source), .flags = FR_SOURCE_CHANGES | FR_SOURCE_SNAPSHOTS,            \
    .poll = fr_cdc_poll, .checkpoint = fr_cdc_checkpoint, .close = fr_cdc_close,                   \
    .wake = fr_cdc_wake, .committed = fr_cdc_committed, .seek = fr_cdc_seek,                       \
    .is_bounded = fr_cdc_is_bounded

#endif
