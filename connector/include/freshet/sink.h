/* The plugin interface of a sink: a connector's role that takes changes to another system.
 *
 * Changes come a range at a time: `begin`, any number of `write`, `end`. A range holds the net
 * changes between two versions of a job's result, and a cursor names each of its ends. A sink
 * says with fr_sink_completed how far the other system durably has them, at `end` or later, and
 * the agent holds what lies beyond. After a failure or a crash the sink is opened again, and the
 * next range starts at the last cursor that was completed. So a sink that stores the cursor in the
 * same commit as the rows delivers exactly once, and any other at least once.
 *
 * Each job opens its own sink, so several may be open on one table, each on its own thread. */
#ifndef FRESHET_SINK_H
#define FRESHET_SINK_H

#include <freshet/connector.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A cursor is text that only the agent reads, and a writer's name is text that only it makes. Both
 * are of ASCII letters, digits, '-', '_' and '.', and fit these sizes with their NUL. */
#define FR_CURSOR_SIZE 128
#define FR_WRITER_SIZE 64

#define FR_NO_COLUMN SIZE_MAX

/* What the rows' `changes` may be. The numbers are part of the ABI. */
typedef enum fr_sink_input {
    FR_SINK_APPENDS, /* only INSERT */
    /* By the table's PRIMARY KEY, and each key at most once in a range: INSERT or UPDATE_AFTER puts
     * a row, and DELETE, which carries the whole old row, removes one. */
    FR_SINK_UPSERTS,
    /* All four kinds. An UPDATE_AFTER follows its UPDATE_BEFORE, though maybe in the next batch. */
    FR_SINK_CHANGES
} fr_sink_input;

/* ---- What a sink calls ----
 * Only on the thread that calls the sink, from inside one of its callbacks. */

typedef struct fr_sink_host fr_sink_host;

/* All changes up to `cursor`, which was the `to` of a range, are durable. Copies it. */
FR_EXPORT void fr_sink_completed(fr_sink_host *host, const char *cursor);
/* Any thread: the agent wants this sink closed. Ask at least once a second while waiting, and then
 * fail with FR_E_CANCELLED. */
FR_EXPORT bool fr_sink_is_stopping(const fr_sink_host *host);

/* A folder for this sink's working files, empty when it is opened and removed when it is closed.
 * *path has no slash at its end, and lasts until then. */
FR_EXPORT FR_NODISCARD fr_code fr_sink_scratch(fr_sink_host *host, const char **path,
                                               fr_error *err);

/* For FR_SINK_MESSAGES: encodes a row by the table's formats. `key` has no data if there is no key
 * format, and `value` none for a delete under FR_SINK_KEYED. Both last until the next call. */
FR_EXPORT FR_NODISCARD fr_code fr_sink_encode(fr_sink_host *host, const fr_batch *batch, size_t row,
                                              fr_bytes *key, fr_bytes *value, fr_error *err);
/* The name of the table's format, or of its values' format; NULL if it has none. */
FR_EXPORT const char *fr_sink_format_name(const fr_sink_host *host);

/* For FR_SINK_FILES: writes a new file in the table's format, without the partition columns. */
typedef struct fr_sink_file fr_sink_file;
FR_EXPORT FR_NODISCARD fr_code fr_sink_create_file(fr_sink_host *host, const char *path,
                                                   fr_sink_file **out, fr_error *err);
/* *size is about how long the file would be if it were finished now. */
FR_EXPORT FR_NODISCARD fr_code fr_sink_write_file(fr_sink_file *file, const fr_batch *batch,
                                                  size_t row, int64_t *size, fr_error *err);
/* Makes the file whole, and flushes it to the disk. */
FR_EXPORT FR_NODISCARD fr_code fr_sink_finish_file(fr_sink_file *file, fr_error *err);
FR_EXPORT void fr_sink_close_file(fr_sink_file *file); /* removes nothing; accepts NULL */

/* ---- What a sink provides ---- */

/* What it points to lasts until the sink is closed. New fields go last. */
typedef struct fr_sink_setup {
    fr_sink_host *host;
    const fr_connector_table *table;
    fr_sink_input input;
    /* Of the batches: the table's `schema`, then the METADATA columns that are not VIRTUAL. */
    fr_schema schema;
    const size_t *metadata_columns; /* for each of the sink's `metadata`; or FR_NO_COLUMN */

    /* The same each time that this job opens the sink, and no other job's, here or in any other
     * data directory. Store the cursor under it. */
    const char *writer;
    /* The last cursor that the agent knows to be completed, or NULL. The sink may know a later. */
    const char *completed;
    /* A statement that runs once: this writer has one range, and then `forget` is called. */
    bool once;
    const char *schema_name, *table_name; /* the two parts of the table's name here */
} fr_sink_setup;

/* Lasts until `end` returns. New fields go last. */
typedef struct fr_sink_range {
    const char *from; /* NULL in a writer's first range, which holds the whole result */
    const char *to;
    int64_t watermark; /* of the job's result at `to`, since 1970; INT64_MAX at its end; or
                          FR_UNKNOWN */
} fr_sink_range;

enum {
    FR_SINK_MESSAGES = 1 << 0, /* calls fr_sink_encode, so a table needs a 'format' */
    FR_SINK_KEYS = 1 << 1,     /* messages have keys, so a table may have a 'key.format' */
    FR_SINK_KEYED = 1 << 2,    /* the key is the PRIMARY KEY, and no value means a delete */
    FR_SINK_FILES = 1 << 3,    /* calls fr_sink_create_file, so a table needs a 'format' */
    /* A range that was begun and not completed must come again just as it was: the same ends, and
     * the same rows in the same order. For a sink that numbers what it sends. */
    FR_SINK_SAME_RANGES = 1 << 4,
    FR_SINK_PARTITIONS = 1 << 5 /* gets the table's `partition_columns`, as a sink of files does */
};

/* An open sink belongs to one thread. After any failure the agent closes it. It opens it again
 * after a while if the error is `retryable`; otherwise the job stays stopped until it is resumed.
 */
typedef struct fr_sink {
    uint32_t struct_size; /* sizeof(fr_sink) */
    uint32_t flags;
    const fr_metadata_key *metadata; /* what can be written; ends with {0}; may be NULL */

    /* May wait for the network. A sink that stores its cursor first shuts out any earlier holder of
     * the writer's name, then reads the cursor and gives it to fr_sink_completed. If there is none
     * though setup->completed is set, it fails with FR_E_GAP: what it had delivered is not known.
     */
    fr_code (*open)(const fr_sink_setup *setup, void **sink, fr_error *err);
    /* The batch is borrowed for the call. NOT NULL has been checked. */
    fr_code (*write)(void *sink, const fr_batch *batch, fr_error *err);
    /* The range is whole, and may have had no rows. */
    fr_code (*end)(void *sink, const fr_sink_range *range, fr_error *err);
    /* Abandons all that is not completed. */
    void (*close)(void *sink);

    /* The rest may be NULL. */

    fr_code (*begin)(void *sink, const fr_sink_range *range, fr_error *err);
    /* Called between ranges, about once a second: for commits on an interval, and for keeping a
     * connection or a marker alive. With `flush` it must complete every range that has ended; that
     * is asked when a job has caught up, when someone waits for it, and before an orderly stop. */
    fr_code (*tick)(void *sink, bool flush, fr_error *err);
    /* Takes the place of the connector's `check` for a table that is a sink. The setup has no
     * `host` and no `writer`. */
    fr_code (*check)(const fr_sink_setup *setup, fr_check_host *host, fr_error *err);
    /* Without this: UPSERTS if FR_SINK_KEYED, CHANGES if its format holds them, else APPENDS. */
    fr_sink_input (*accepts)(const fr_connector_table *table);
    /* The one topic that messages go to, after which a format names their schemas; or NULL. */
    const char *(*destination)(const fr_connector_table *table);
    /* Before `close`: this writer will never be opened again, so its cursor may be removed. */
    void (*forget)(void *sink);
} fr_sink;

#ifdef __cplusplus
}
#endif

#endif
