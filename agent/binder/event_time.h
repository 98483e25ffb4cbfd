/* Time in the algebra: which columns a watermark speaks for, what is known of each row's arrival,
 * and the nodes that wait for a watermark.
 *
 * A watermark is in microseconds, on the scale of its column: epoch_us() of a value compares with
 * it. FR_NO_TIME has passed nothing, and INT64_MAX everything. */
#ifndef FR_BINDER_EVENT_TIME_H
#define FR_BINDER_EVENT_TIME_H

#include "binder/algebra.h"
#include "store/progress.h"

typedef enum fr_time_kind {
    FR_TIME_OF_EVENT,   /* a table's WATERMARK FOR column */
    FR_TIME_OF_ARRIVAL, /* a table's `c AS PROCTIME()`, which is stored with the row */
    FR_TIME_OF_PASS,    /* PROCTIME() in a query: the clock of the pass that first reads the row */
} fr_time_kind;

typedef struct fr_watermark_term {
    fr_time_kind kind;
    fr_table *table;
    const char *column; /* NULL for FR_TIME_OF_PASS */
    fr_micros delay;
} fr_watermark_term;

/* The least of its terms: each is a table's watermark, less a delay. */
typedef FR_LIST(fr_watermark_term) fr_watermark;

/* Its value for a reader that stands at `cursors`, in a pass with this clock. */
fr_micros fr_watermark_at(const fr_watermark *watermark, const fr_cursors *cursors,
                          fr_micros clock);
/* The lesser of two, either of which may be NULL, less `delay`. */
fr_watermark fr_watermark_least(fr_arena *arena, const fr_watermark *a, const fr_watermark *b,
                                fr_micros delay);
bool fr_watermark_is_processing_time(const fr_watermark *watermark);

/* What a scan knows of its table's times. */
struct fr_scan_time {
    const char *event_column; /* or NULL */
    fr_strings arrival_columns;
    bool updates; /* its rows are replaced in the normal course of things */
};
const fr_scan_time *fr_scan_time_of(fr_arena *arena, const fr_object *table);

/* A time attribute is a column whose values a watermark speaks for. It stays one through filters,
 * plain projections, UNNEST, UNION ALL, nodes that have `timing`, the left side of a join that
 * `keeps_time`, and a window's window_time. */
typedef struct fr_time_attribute {
    fr_watermark watermark;
    bool updates;     /* rows may be replaced, and not only added */
    bool may_be_late; /* false for what a timed node has let out */
} fr_time_attribute;

bool fr_time_attribute_of(fr_arena *arena, const fr_rel *rel, const fr_col *col,
                          fr_time_attribute *out);

typedef enum fr_stamp {
    FR_STAMP_WATERMARK, /* in force when the row arrived; FR_NO_TIME if it cannot be late */
    FR_STAMP_ORDER,     /* grows in order of arrival, within one table; 0 if there is none */
} fr_stamp;

/* Has *rel, of which `col` is a time attribute, yield one more column, a BIGINT that is never NULL.
 * Whatever reads *rel must take its columns by name, and not by position. */
fr_col *fr_time_carry(fr_algebra *algebra, fr_rel **rel, const fr_col *col, fr_stamp stamp);

/* A node that has `timing` lets each of its rows out once, and never takes one back. It holds its
 * input's rows for as long as it needs them, and then drops them. It reads `times`. */
typedef enum fr_timing_kind {
    FR_TIMING_WINDOWS, /* FR_REL_TIME_WINDOWS: a window's rows, when the watermark passes it */
    FR_TIMING_OVER,    /* FR_REL_WINDOW: each row, when the watermark passes it */
    FR_TIMING_JOIN,    /* FR_REL_JOIN: a pair at once, and a lone row when none can match it */
    /* FR_REL_PROJECT: all from here down to FR_TIMING_WINDOWS works on one window at a time. */
    FR_TIMING_REGION,
} fr_timing_kind;

struct fr_timing {
    fr_timing_kind kind;
    fr_watermark watermark;
    /* A row's result needs no event that is further back than this; INT64_MAX if there is no such
     * bound. It counts the timed nodes under this one. */
    fr_micros reach;

    /* OVER: what it remembers of the rows that it has let out, for each key. */
    fr_micros range;   /* those this close to the watermark */
    int64_t last_rows; /* the last so many */
    bool totals;       /* one row that stands for all the earlier ones */
    bool first_row;
    bool keeps_late; /* a late row comes out at once, instead of being dropped */

    fr_micros lower, upper; /* JOIN: bounds of the right's time less the left's */
};

/* The rows of `input`, each once `watermark` has passed its time attribute `col`. A late row, and
 * one with no time, comes out at once. Expiry of the input takes nothing back. */
fr_rel *fr_time_hold(fr_algebra *algebra, fr_rel *input, fr_col *col, fr_watermark watermark);
/* Sets `times[input]` of a timed node from the time attribute `col` of that input. */
void fr_time_read_stamps(fr_algebra *algebra, fr_rel *rel, size_t input, fr_col *col,
                         bool with_order);
/* The greatest `reach` under `rel`, and `more`. */
fr_micros fr_time_reach(const fr_rel *rel, fr_micros more);

#endif
