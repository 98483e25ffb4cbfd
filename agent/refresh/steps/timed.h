/* What the steps that follow time share. */
#ifndef FR_REFRESH_STEPS_TIMED_H
#define FR_REFRESH_STEPS_TIMED_H

#include "binder/print_time.h"
#include "refresh/steps/run.h"

/* timed.c */
/* How a watermark moves in this refresh. */
fr_time_span fr_run_watermark(const fr_run *run, const fr_watermark *watermark);
/* Whether any watermark that `rel` waits for moves. */
bool fr_run_watermark_moves(const fr_run *run, const fr_rel *rel);
/* Adds a stand-in for `gate`, a node that waits, with those of its rows that come out in the span.
 * `as` is the node to render for it. */
void fr_run_release(fr_run *run, const fr_rel *gate, const fr_rel *as, fr_time_span span,
                    fr_stand_ins *stand_ins);
/* The same for every node of `rel` that waits, with all that it has let out by now. */
void fr_run_release_all(fr_run *run, const fr_rel *rel, fr_stand_ins *stand_ins);
/* Counts those of `rows`, which a filter of late rows reads, that it drops. */
void fr_run_count_late(fr_run *run, const fr_rel *filter, const fr_sql *rows);
/* The same for all that the running step reads. */
void fr_run_count_all_late(fr_run *run);

/* time_range.c. Times are as epoch_us() gives them, and FR_NO_TIME or INT64_MAX is no bound. */
/* Appends " AND ..." for each bound of a timestamp, in a form that DuckDB can skip rows by. */
void fr_run_sql_between(fr_sql *sql, const char *value, bool zoned, fr_micros from, fr_micros to);
/* At least the rows of the feed with a time from `from` to `to`, neither staged nor counted. */
const fr_sql *fr_run_view_times(fr_run *run, const fr_feed *feed, fr_micros from, fr_micros to);
/* Gives a range to each part that compares two times with < or >. */
void fr_run_measure_times(fr_run *run, const fr_links *links, fr_keys *keys);
/* Adds to `below` a range of the events' time, if `narrowings` give one for their windows. */
void fr_run_narrow_events(fr_run *run, const fr_rel *windows, const fr_narrowings *narrowings,
                          fr_narrowings *below);
/* If `value` is a time plus or minus a fixed length, returns that time and sets *undo to the SQL
 * that takes the length off again. Otherwise returns `value`. */
const fr_expr *fr_run_unshifted(fr_run *run, const fr_expr *value, const char **undo);

/* The rules. */
void fr_run_closing(fr_run *run);
void fr_run_sessions(fr_run *run, bool from_scratch);
void fr_run_over(fr_run *run, bool from_scratch);

#endif
