/* A change-capture source's own state, shared by the files that make it up. */
#ifndef FR_CDC_STATE_H
#define FR_CDC_STATE_H

#include "cdc/cdc.h"
#include "cdc/key_set.h"

typedef struct fr_cdc_place {
    int64_t mark;      /* or FR_UNKNOWN */
    fr_buffer witness; /* empty for none */
} fr_cdc_place;

/* Rows of an open transaction, up to the next run's first. */
typedef struct fr_cdc_run {
    fr_cdc_shard *shard;
    size_t first;
    fr_micros time;
} fr_cdc_run;

typedef enum fr_cdc_step {
    FR_CDC_GO_ON,
    FR_CDC_BEGIN,    /* as 'scan.startup.mode' says */
    FR_CDC_SNAPSHOT, /* take a new one */
    FR_CDC_SKIP      /* to the log's end */
} fr_cdc_step;

typedef struct fr_cdc_table {
    fr_cdc *cdc;
    size_t index;
    const fr_connector_table *definition;
    const fr_cdc_options *options;
    fr_cdc_filter *filter;
    FR_LIST(size_t) key_columns;

    /* Stored in its position. */
    fr_cdc_step step;
    fr_cdc_place
        start; /* where it joined the log; the reader's place is stored once that is later */
    fr_cdc_shards shards;
    bool is_whole;
    int64_t rows_read, rows_expected, nulled;

    int64_t high_mark;   /* at which it will be whole; FR_UNKNOWN until its chunks are read */
    int64_t ahead_until; /* nor is it whole before this: see fr_cdc_read_ahead */
    bool may_have_new_shards;
    fr_buffer position;

    /* The open transaction. */
    fr_batch *changes;
    FR_LIST(fr_cdc_run) runs;
    fr_cdc_shard *truncated;
    int64_t changes_nulled;
} fr_cdc_table;

/* The log ended at `mark` when the agent's clock showed `time`. */
typedef struct fr_cdc_sighting {
    int64_t mark;
    fr_micros time;
} fr_cdc_sighting;
enum { FR_CDC_SIGHTINGS = 64 };

struct fr_cdc {
    const fr_cdc_driver *driver;
    fr_source_host *host;
    fr_arena *arena;
    FR_LIST(fr_cdc_table) tables;
    uint64_t generation;
    int wake_pipe[2];

    void *session;
    bool is_log_open;
    fr_cdc_place place; /* of the log's reader */
    size_t emitted;     /* rows, in this poll */
    bool is_torn;       /* part of a transaction has been emitted */
    fr_cdc_table *blamed;

    struct fr_cdc_snapshot *snapshot; /* NULL while no chunk is left to read */
    fr_key_set touched;               /* keys that the log has given in shards not yet read */
    fr_buffer key, other_key;

    fr_cdc_probe probe; /* the last one */
    fr_micros probed_at, complete_at;
    fr_cdc_sighting sightings[FR_CDC_SIGHTINGS]; /* that the reader has not reached, oldest first */
    size_t sighting_count;

    bool must_store;     /* the positions are out of date in more than their place */
    int64_t stored_mark; /* the place that they have */
    fr_micros stored_at;
    fr_buffer partition_name;
    fr_partition partition;
};

/* position.c */

void fr_cdc_place_set(fr_cdc_place *place, int64_t mark, const char *witness);
const char *fr_cdc_witness(const fr_cdc_place *place); /* or NULL */
const fr_cdc_place *fr_cdc_place_of(const fr_cdc_table *table);
void fr_cdc_position_read(fr_cdc_table *table, fr_bytes position);
void fr_cdc_position_write(fr_cdc_table *table);
int64_t fr_cdc_position_reader(fr_bytes position); /* the mark that the log's reader had */

/* shards.c */

fr_cdc_shard *fr_cdc_shard_new(fr_cdc_table *table, fr_cdc_name id);
void fr_cdc_drop_shards(fr_cdc_table *table);
bool fr_cdc_has_chunks(const fr_cdc_table *table);
/* Takes each table's `step`, and looks for new shards where there may be some. */
FR_NODISCARD fr_code fr_cdc_find_shards(fr_cdc *cdc, fr_error *err);

/* emit.c */

FR_NODISCARD fr_code fr_cdc_emit_chunk(fr_cdc_shard *shard, const fr_cdc_chunk *chunk,
                                       fr_error *err);

/* snapshot.c */

/* Starts the threads if chunks are left, emits those that are ready, and stops them at the end. */
FR_NODISCARD fr_code fr_cdc_snapshot_advance(fr_cdc *cdc, size_t most_rows, fr_error *err);
/* Forgets the chunks in hand, so that the shards may change. */
void fr_cdc_snapshot_stop(fr_cdc *cdc);
/* Whether a chunk cannot be read until a probe shows more to be visible. */
bool fr_cdc_snapshot_is_held(const fr_cdc *cdc);
/* Whether the threads have yet to be told of the last probe. */
bool fr_cdc_snapshot_has_news(const fr_cdc *cdc);

#endif
