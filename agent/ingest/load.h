/* A load: all that one commit stores in one table. The reading thread fills it, and gives it to the
 * writer. */
#ifndef FR_INGEST_LOAD_H
#define FR_INGEST_LOAD_H

#include "ingest/letter.h"

/* Larger commits are no faster, and two loads are in memory at once. It stops short of two row
 * groups, so that a poll which overshoots does not begin a third. */
#define FR_MOST_LOAD_ROWS (2 * FR_ROW_GROUP_ROWS - 1024)

/* Where one row came from. */
typedef struct fr_row_source {
    uint32_t partition; /* in the load's `partition_names` */
    uint32_t original;  /* its message's row in `originals`, or UINT32_MAX */
    int64_t offset;
} fr_row_source;

typedef struct fr_note {
    const char *name;
    fr_bytes value;
} fr_note;

typedef FR_LIST(fr_partition) fr_partitions;

typedef struct fr_source_facts {
    int64_t of[FR_FACT_COUNT];
} fr_source_facts;
fr_source_facts fr_no_facts(void); /* each is FR_UNKNOWN */

typedef struct fr_load {
    const fr_source_plan *plan;
    fr_arena *arena;
    fr_buffer scratch;

    fr_batch *rows;
    fr_batch *dead; /* letters */
    /* Letters of the messages that became rows, kept only where a computed or an unchanged column
     * could still turn them down. */
    fr_batch *originals;
    /* Letters of the messages that empty the table, and how many rows came before the last. */
    fr_batch *truncations;
    size_t truncated_rows;
    fr_row_source *sources; /* one for each row */
    size_t source_capacity;
    fr_strings partition_names; /* a name may come more than once */
    bool truncates;             /* the stored rows go first */
    bool begins_snapshot;       /* as fr_source_begin_snapshot */

    FR_LIST(fr_note) notes;
    fr_bytes position;
    fr_partitions partitions;
    fr_source_facts facts;
    fr_micros complete_at; /* or FR_UNKNOWN */
    bool ended, snapshotting;
    fr_error trouble; /* the source's, if its code is not FR_OK */
    bool is_last;     /* that trouble has closed the source */

    bool written; /* set by the writer */
} fr_load;

FR_NONNULL fr_load *fr_load_new(const fr_source_plan *plan);
void fr_load_clear(fr_load *load);
void fr_load_free(fr_load *load); /* accepts NULL */

size_t fr_load_count(const fr_load *load); /* rows and dead letters */
size_t fr_load_bytes(const fr_load *load);
/* How many rows of `row_bytes` each one commit should take. It goes past 64 MB only to fill a
 * row group within `spare_bytes`. */
size_t fr_load_most_rows(size_t row_bytes, size_t spare_bytes);

/* Records that the rows from `first` on came from `message`. */
void fr_load_accept(fr_load *load, const fr_message *message, size_t first);
void fr_load_add_truncation(fr_load *load, const fr_message *message, const char *reason);
/* After the checkpoint is set. With one partition the truncations take effect. With more, which
 * rows came before them is not known, so they become dead letters. */
void fr_load_settle_truncations(fr_load *load);
void fr_load_put_note(fr_load *load, const char *name, fr_bytes value);
void fr_load_set_checkpoint(fr_load *load, const fr_checkpoint *checkpoint);

/* `reasons` has an entry for each row. The message of a row that has one becomes a dead letter, and
 * all its rows go. */
void fr_load_turn_down(fr_load *load, const char *const *reasons);

/* Whether a row from `first` on has the column FR_VALUE_UNCHANGED. */
bool fr_batch_leaves_out(const fr_batch *batch, size_t column, size_t first);
/* Appends a row of one batch to another of the same schema, and returns its number there. */
size_t fr_batch_copy_row(fr_batch *to, const fr_batch *from, size_t row);

#endif
