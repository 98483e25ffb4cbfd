/* The plugin interface of a connector. The built-in connectors use nothing else.
 *
 * A plugin exports one symbol, `const fr_connector fr_connector_entry`, and links nothing: the
 * functions declared here are the freshet executable's. Times are in microseconds. */
#ifndef FRESHET_CONNECTOR_H
#define FRESHET_CONNECTOR_H

#include <freshet/batch.h>
#include <freshet/options.h>

#ifdef __cplusplus
extern "C" {
#endif

/* New fields go last, and are found by `struct_size`; any other change raises this. */
#define FR_CONNECTOR_ABI 1

/* An offset, a count or a time that is not known. */
#define FR_UNKNOWN INT64_MIN

/* Fills in an error, and returns `code`. `hint` says what to do, and may be NULL. */
FR_EXPORT fr_code fr_connector_fail(fr_error *err, fr_code code, const char *hint,
                                    const char *format, ...) FR_PRINTF(4, 5);

/* ---- Tables ---- */

/* A table as its connector sees it. All of it lasts until the source or sink is closed. */
typedef struct fr_connector_table {
    const char *name;
    const void *config; /* the struct that the connector's `options` fill, with secrets in clear */
    fr_schema schema;   /* the columns that are neither computed nor METADATA */
    fr_option_list primary_key, partition_columns;
} fr_connector_table;

typedef enum fr_metadata_kind {
    FR_METADATA_TEXT,       /* fr_metadata_value.text */
    FR_METADATA_INTEGER,    /* .number */
    FR_METADATA_INSTANT,    /* .number, since 1970 UTC */
    FR_METADATA_HEADER_MAP, /* the message's headers, as MAP<STRING, BYTES> */
    FR_METADATA_HEADER_LIST /* the same, as ARRAY<ROW<key STRING, value BYTES>> */
} fr_metadata_kind;

/* Something that a message carries beside its row, for a METADATA column. */
typedef struct fr_metadata_key {
    const char *key;
    fr_metadata_kind kind;
    const char *help;
} fr_metadata_key;

/* NULL is a NULL `text`, or a `number` of FR_UNKNOWN. */
typedef union fr_metadata_value {
    const char *text;
    int64_t number;
} fr_metadata_value;

/* ---- What a source calls ----
 * Only on the thread that calls the source, from inside one of its callbacks. `table` is an index
 * into the tables that the source was opened with. Each copies what it keeps. */

typedef struct fr_source_host fr_source_host;

typedef struct fr_message {
    fr_bytes key, value;
    const fr_message_header *headers;
    size_t header_count;
    const fr_metadata_value *metadata; /* one for each of the source's `metadata` */
    const char *partition;             /* as in fr_partition */
    int64_t offset;                    /* grows within a partition */
    /* Values for the table's `partition_columns`, as text; NULL if it has none. */
    const char *const *partition_values;
} fr_message;

/* Turns a message into rows, by the table's formats, or into a dead letter. A failure means that
 * it became neither: leave the position before it, and return the failure from `poll`. */
FR_EXPORT FR_NODISCARD fr_code fr_source_emit(fr_source_host *host, size_t table,
                                              const fr_message *message, fr_error *err);

/* For a source with no format: the batch to add rows to, during this `poll`. It starts with the
 * columns of the table's `schema`. Set `changes` for a row that is not an insert. */
FR_EXPORT fr_batch *fr_source_batch(fr_source_host *host, size_t table);
/* Says that the rows added since the last call came from `message`, whose key and value are only
 * kept for a dead letter. Fills METADATA columns, checks NOT NULL, and fails as fr_source_emit. */
FR_EXPORT FR_NODISCARD fr_code fr_source_emit_rows(fr_source_host *host, size_t table,
                                                   const fr_message *message, fr_error *err);
/* Removes every row that came before. */
FR_EXPORT void fr_source_truncate(fr_source_host *host, size_t table);
/* Starts a snapshot of a table with a primary key. It lasts while `checkpoint` says `snapshotting`;
 * then the rows that came before this call, and whose keys have not come again, are removed. */
FR_EXPORT void fr_source_begin_snapshot(fr_source_host *host, size_t table);
/* Says that the failure about to be returned stops only this table, and that the source can be
 * opened again for the others. */
FR_EXPORT void fr_source_fail_alone(fr_source_host *host, size_t table);
/* Writes a line to the agent's log. */
FR_EXPORT void fr_source_log(fr_source_host *host, size_t table, const char *format, ...)
    FR_PRINTF(3, 4);

/* For a source of files: reads one by the table's format, undoing gzip. `encoding` is as iconv
 * names it, or NULL to tell it from the first bytes. The first `skip` records are passed over. */
typedef struct fr_source_file fr_source_file;
FR_EXPORT FR_NODISCARD fr_code fr_source_open_file(fr_source_host *host, size_t table,
                                                   const char *path, const char *encoding,
                                                   int64_t skip, fr_source_file **out,
                                                   fr_error *err);
/* Emits about `most` records. `about` gives their metadata, partition and partition values.
 * *records is how many of the file's are now behind us, after a failure too. */
FR_EXPORT FR_NODISCARD fr_code fr_source_read_file(fr_source_file *file, const fr_message *about,
                                                   size_t most, int64_t *records, bool *ended,
                                                   fr_error *err);
FR_EXPORT void fr_source_close_file(fr_source_file *file); /* accepts NULL */

/* Notes are named values that commit with the rows emitted so far, for a position too large to
 * write whole each time. A source reads only committed notes, each valid until its next such call;
 * `data` is NULL if there is none. They belong to the first table. */
FR_EXPORT void fr_source_put_note(fr_source_host *host, const char *name, fr_bytes value);
FR_EXPORT fr_bytes fr_source_get_note(fr_source_host *host, const char *name);

/* One ordered part of the origin. Any number may be FR_UNKNOWN. */
typedef struct fr_partition {
    const char *name;  /* never changes, since it is stored with what came from it */
    const char *label; /* a shorter name to show, or NULL */
    int64_t position;  /* the next offset to read */
    int64_t end;       /* the origin's, when it was last asked */
    int64_t lost;      /* offsets that had expired when a SEEK passed over them */
} fr_partition;

/* Numbers for `freshet status` and the metrics. The order is part of the ABI. */
typedef enum fr_source_fact {
    FR_FACT_SNAPSHOT_ROWS,          /* read by the snapshot under way */
    FR_FACT_SNAPSHOT_EXPECTED_ROWS, /* the origin's estimate of all that it will read */
    FR_FACT_NULLED_VALUES,          /* stored as NULL since no type holds them, as 0000-00-00 */
    FR_FACT_RETAINED_LOG_BYTES,     /* that the origin keeps for this source */
    FR_FACT_COUNT
} fr_source_fact;

/* From `checkpoint`, each time. */
FR_EXPORT void fr_source_set_fact(fr_source_host *host, size_t table, fr_source_fact fact,
                                  int64_t value);

/* Any thread: the agent's clock, which never goes back. */
FR_EXPORT int64_t fr_source_now(void);
/* Any thread: whether the source is about to be closed, so that a long wait should be given up. */
FR_EXPORT bool fr_source_is_stopping(const fr_source_host *host);

/* ---- What a source provides ---- */

typedef struct fr_source_setup {
    fr_source_host *host;
    const fr_connector_table *tables; /* they commit together; see `can_share` */
    size_t table_count;
    fr_bytes position; /* the last one committed, during this call; `data` is NULL at first */
    const fr_bytes *positions; /* the same for each table, where there may be several */
} fr_source_setup;

typedef struct fr_poll {
    /* Set by the agent. */
    int64_t longest_wait;   /* if nothing is ready; may be 0 */
    size_t most_messages;   /* a guide, which a message or a transaction may overshoot */
    int64_t probe_interval; /* how often to ask the origin where its end is */
    int64_t wanted_at;      /* someone waits for `complete_at` to reach this; or FR_UNKNOWN */

    /* Set by the source. Each starts as false or FR_UNKNOWN. */
    int64_t complete_at; /* all that the origin had at this fr_source_now() has been emitted */
    bool in_transaction; /* the last rows are part of a transaction: do not commit them yet */
    bool ended;          /* a bounded source has emitted its last */
    /* Why the origin, or a part of it, cannot be read just now, while the source keeps trying by
     * itself. Borrowed until the next call. */
    const fr_error *trouble;
} fr_poll;

typedef struct fr_checkpoint {
    fr_bytes position; /* after all that has been emitted; `data` is NULL while there is none */
    const fr_partition *partitions;
    size_t partition_count;
    bool snapshotting; /* the table is not whole yet: nothing downstream may read it */
    size_t table;      /* set by the agent: the one that it asks about */
} fr_checkpoint;

typedef struct fr_seek {
    enum {
        FR_SEEK_EARLIEST,
        FR_SEEK_LATEST,
        FR_SEEK_TIMESTAMP,
        FR_SEEK_OFFSETS,
        FR_SEEK_SNAPSHOT
    } to;
    int64_t timestamp;   /* since 1970 UTC */
    const char *offsets; /* in the connector's own notation */
} fr_seek;

typedef struct fr_seek_move {
    const char *partition;
    int64_t from, to; /* `from` is FR_UNKNOWN in a partition that had no position */
    bool other_log;   /* the stored rows came from a log that this one has replaced */
} fr_seek_move;

enum {
    FR_SOURCE_MESSAGES = 1 << 0, /* calls fr_source_emit, so a table needs a 'format' */
    FR_SOURCE_KEYS = 1 << 1,     /* messages have keys, so a table may have a 'key.format' */
    FR_SOURCE_UPSERTS = 1 << 2,  /* the key is the PRIMARY KEY, and no value means a delete */
    FR_SOURCE_CHANGES = 1 << 3,  /* its own rows may be updates and deletes */
    FR_SOURCE_FILES = 1 << 4,    /* calls fr_source_read_file, so a table needs a 'format' */
    FR_SOURCE_SNAPSHOTS = 1 << 5 /* its `seek` takes FR_SEEK_SNAPSHOT */
};

/* An open source belongs to one thread. What it hands out is borrowed until its next callback. */
typedef struct fr_source {
    uint32_t struct_size; /* sizeof(fr_source) */
    uint32_t flags;
    const fr_metadata_key *metadata; /* ends with {0}, and new keys go last; may be NULL */

    /* Should not wait for the network; `poll` reports what goes wrong there. */
    fr_code (*open)(const fr_source_setup *setup, void **source, fr_error *err);
    /* Emits what is ready. After a failure the agent commits what was emitted, unless
     * `in_transaction`, and closes the source. It opens it again after a while if the error is
     * `retryable`; otherwise the table stays stopped until it is altered, resumed or sought. */
    fr_code (*poll)(void *source, fr_poll *poll, fr_error *err);
    /* Called between polls, often. Nothing is written while the position's bytes stay the same. */
    void (*checkpoint)(void *source, fr_checkpoint *out);
    void (*close)(void *source);

    /* The rest may be NULL. */

    /* Any thread, until `close`: makes a `poll` that is waiting return. */
    void (*wake)(void *source);
    /* A position, and every row before it, is now on disk. Called for each table's. */
    void (*committed)(void *source, fr_bytes position);
    /* Called straight after `open`, in place of `poll`: moves what `checkpoint` gives. */
    fr_code (*seek)(void *source, const fr_seek *seek, const fr_seek_move **moves, size_t *count,
                    fr_error *err);
    /* Whether the source will end by itself; without this it never does. */
    bool (*is_bounded)(const fr_connector_table *table);
    /* Whether two tables are opened as one source, and so commit together. It is transitive. */
    bool (*can_share)(const fr_connector_table *table, const fr_connector_table *other);
} fr_source;

/* ---- The connector ---- */

/* Where `check` sends what it has to say. */
typedef struct fr_check_host fr_check_host;
FR_EXPORT void fr_check_notice(fr_check_host *host, const char *format, ...) FR_PRINTF(2, 3);
/* Names the option that the failure about to be returned is about. */
FR_EXPORT void fr_check_blame(fr_check_host *host, const char *option);

typedef struct fr_connector {
    uint32_t abi_version; /* FR_CONNECTOR_ABI */
    uint32_t struct_size; /* sizeof(fr_connector) */
    const char *name, *help;
    const fr_option *options; /* not the formats', nor those of every table, such as 'on-error' */
    size_t config_size;

    /* Checks what the option table cannot, with no network and no files. May be NULL. */
    fr_code (*check)(const fr_connector_table *table, fr_check_host *host, fr_error *err);

    /* The roles that it can play; NULL for the others. */
    const fr_source *source;
    const struct fr_sink *sink;            /* freshet/sink.h */
    const struct fr_lookup_source *lookup; /* freshet/lookup.h */
} fr_connector;

#ifdef __cplusplus
}
#endif

#endif
