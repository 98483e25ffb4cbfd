/* The SQL of windows, and of what a watermark has passed. */
#ifndef FR_BINDER_PRINT_TIME_H
#define FR_BINDER_PRINT_TIME_H

#include "binder/event_time.h"

/* The values that a watermark passes on its way from `after` to `upto`. */
typedef struct fr_time_span {
    fr_micros after, upto;
    bool timeless; /* also the rows that have no time, where they come out at all */
} fr_time_span;

static inline fr_time_span fr_all_time_upto(fr_micros watermark) {
    return (fr_time_span){FR_NO_TIME, watermark, true};
}

/* Appends a condition: the timestamp `value`, plus `shift`, is in the span. */
void fr_print_in_span(fr_sql *sql, const char *value, fr_micros shift, fr_time_span span);
/* Appends a bracketed SELECT of those `rows`, which are all that `rel` would have if it did not
 * wait, that come out in the span. */
void fr_print_released(fr_sql *sql, const fr_rel *rel, const fr_sql *rows, fr_time_span span);

/* Appends what follows SELECT for FR_REL_TIME_WINDOWS. `from` is its FROM clause. */
void fr_print_windows(fr_sql *sql, const fr_rel *rel, const fr_sql *from);

#endif
