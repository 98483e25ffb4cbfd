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
/* Where rows are replaced, none is late: dropping the new one would lose the old one too. */
static inline bool fr_time_has_late_rows(const fr_time_attribute *time) {
    return time->may_be_late && !time->updates;
}
/* Whether the times and stamps of its left side pass through it. */
bool fr_join_keeps_time(const fr_rel *join);
bool fr_time_is_zoned(const fr_col *col);

typedef enum fr_stamp {
    FR_STAMP_WATERMARK, /* in force when the row arrived; FR_NO_TIME if it cannot be late */
    FR_STAMP_ORDER,     /* grows in order of arrival, within one table; 0 if there is none */
} fr_stamp;

/* Has *rel, of which `col` is a time attribute, yield one more column, a BIGINT that is never NULL.
 * Whatever reads *rel must take its columns by name, and not by position. */
fr_col *fr_time_carry(fr_algebra *algebra, fr_rel **rel, const fr_col *col, fr_stamp stamp);

/* A node that has `timing` yields only those of its rows that the watermark has passed, so what it
 * yields is a function of its inputs and the watermark. It reads `times`. */
typedef enum fr_timing_kind {
    FR_TIMING_WINDOWS, /* FR_REL_TIME_WINDOWS: a window's rows, by its window_time */
    FR_TIMING_OVER,    /* FR_REL_WINDOW: each row, by its time */
    FR_TIMING_JOIN,    /* FR_REL_JOIN: a pair at once, and a lone row when none can match it */
    /* FR_REL_PROJECT: it holds nothing back itself, but all from here down to FR_TIMING_WINDOWS
     * works on one window at a time. Its `times[0].time` is that window's end. */
    FR_TIMING_REGION,
} fr_timing_kind;

/* The earlier rows of its key that a row's OVER needs. */
typedef enum fr_lookback {
    FR_LOOKBACK_RANGE,  /* those within `range` of it */
    FR_LOOKBACK_ROWS,   /* the last `rows` */
    FR_LOOKBACK_TOTALS, /* the last, whose values stand for all before it */
    FR_LOOKBACK_ALL,
} fr_lookback;

struct fr_timing {
    fr_timing_kind kind;
    fr_watermark watermark;
    bool updates; /* an input does */

    fr_lookback lookback; /* OVER */
    fr_micros range;
    int64_t rows;
    bool keeps_late; /* a late row, and one with no time, comes out at once */

    fr_micros lower, upper; /* JOIN: bounds of the right's time less the left's */
};

/* How long after its own time a row of one side of a timed join can still be matched. */
fr_micros fr_timing_patience(const fr_timing *timing, size_t side);
/* Whether the node holds back some of its rows. */
bool fr_rel_waits(const fr_rel *rel);

/* The rows of `input`, each once `watermark` has passed its time attribute `col`. A late row, and
 * one with no time, comes out at once. */
fr_rel *fr_time_hold(fr_algebra *algebra, fr_rel *input, fr_col *col, fr_watermark watermark);

/* Whether it is a GROUP BY straight over SESSION, with each group inside one session. */
bool fr_groups_sessions(const fr_rel *rel);
/* The key of such a GROUP BY that is this column of its input. It gains one if it has none. */
fr_col *fr_key_for(fr_algebra *algebra, fr_rel *aggregate, fr_col *col);

/* `epoch_us(time) + shift > stamp`: the watermark had not passed that when the row arrived. */
fr_expr *fr_time_is_ahead(fr_algebra *algebra, fr_expr *time, fr_micros shift, fr_col *stamp);
/* One HUGEINT that sorts by a time, and then by a place among the rows of that time. */
fr_expr *fr_time_rank(fr_algebra *algebra, fr_expr *time, fr_expr *place);
fr_expr *fr_time_number(fr_algebra *algebra, int64_t number); /* a BIGINT */

#endif
