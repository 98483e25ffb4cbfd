/* TUMBLE, HOP, CUMULATE and SESSION as SQL that DuckDB can run. The binder knows this SQL again by
 * its aliases, so it survives in a view's definition. */
#ifndef FR_LANGUAGE_WINDOW_SQL_H
#define FR_LANGUAGE_WINDOW_SQL_H

#include "store/window_functions.h"

typedef struct fr_windows {
    enum { FR_WINDOWS_TUMBLE, FR_WINDOWS_HOP, FR_WINDOWS_CUMULATE, FR_WINDOWS_SESSION } kind;
    fr_micros step;   /* from one window's end to the next's */
    fr_micros size;   /* the longest window's; a session's gap */
    fr_micros offset; /* not negative */
} fr_windows;

const char *fr_windows_name(const fr_windows *windows); /* "TUMBLE" */
/* From one window's start to the next's. */
fr_micros fr_windows_period(const fr_windows *windows);

/* The first and the last end of some windows, in microseconds of local time. */
typedef struct fr_window_ends {
    fr_micros first, last;
} fr_window_ends;

/* Columns of the events: their time, and a session's keys, each followed by its number. */
#define FR_WINDOW_AT FR_WINDOW_PREFIX "at"
#define FR_WINDOW_KEY FR_WINDOW_PREFIX "key"
/* The alias of each subquery between the result and the events. */
#define FR_WINDOW_LAYER FR_WINDOW_PREFIX "layer"

/* What the start, the end and the time of a window are called. */
extern const char *const fr_shown_window_names[3];

/* Around a SELECT of events, these make a bracketed SELECT of each event in each of its windows.
 * The three new columns come last, in place of any that have their names. */
void fr_windows_sql_head(fr_sql *sql, const fr_windows *windows, size_t keys);
void fr_windows_sql_tail(fr_sql *sql, const fr_windows *windows);

/* Whether this is the alias of such events, and for which windows. */
bool fr_windows_from_alias(const char *alias, fr_windows *out);

#endif
