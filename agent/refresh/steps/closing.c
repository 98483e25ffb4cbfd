/* A step whose rows each come out at a time of their own, and depend only on input rows near that
 * time. When the watermark moves, it runs its SQL on the rows near the times in between. When input
 * rows change that the watermark had passed (they expire, or are corrected), it does the same for
 * the times near those, and writes the difference. */
#include <stdlib.h>

#include "refresh/steps/timed.h"

/* Each is one more run of the step's SQL, so nearer ones are joined. */
enum { MOST_REPAIRS = 6 };
/* Beyond any time that events have, and short of where arithmetic overflows. */
#define FAR_OFF INT64_C(8000000000000000000)

typedef FR_LIST(fr_time_span) spans;

typedef struct range {
    fr_micros from, to;
} range;

static fr_micros round_down(fr_micros time, fr_micros step, fr_micros phase) {
    fr_micros past = (time - phase) % step;
    return time - (past < 0 ? past + step : past);
}

static bool is_local(const fr_run *run, const fr_feed *feed) {
    return feed->gate->windows && run->plan->has_local_time && fr_time_is_zoned(feed->time);
}

/* A time on the wall clock (`way` is 1) or back from it (-1). Where clocks change nearby, it errs
 * in the direction of `lean`. */
static fr_micros rezoned(fr_run *run, const fr_feed *feed, fr_micros time, int way, int lean) {
    if (time <= -FAR_OFF || time >= FAR_OFF) return time < 0 ? -FAR_OFF : FAR_OFF;
    if (!is_local(run, feed)) return time;
    int64_t offsets[2];
    fr_run_numbers(run,
                   FR_SQL_NEW(run->arena,
                              "SELECT min(ahead), max(ahead) FROM (SELECT epoch_us(CAST(%V AS %V)) "
                              "- near AS ahead FROM (VALUES (%D), (%D)) AS times(near))",
                              way > 0 ? "make_timestamptz(near)" : "make_timestamp(near)",
                              way > 0 ? "TIMESTAMP" : "TIMESTAMPTZ", time - FR_LONGEST_CLOCK_CHANGE,
                              time + FR_LONGEST_CLOCK_CHANGE),
                   offsets, FR_COUNT(offsets));
    return time + offsets[lean > 0];
}

/* At least the ends of the windows that close in the span. */
static fr_window_ends ends_in(fr_run *run, const fr_feed *feed, fr_time_span span) {
    const fr_windows *windows = feed->gate->windows;
    fr_micros step = windows->step, phase = (windows->offset + windows->size) % step;
    fr_micros after = rezoned(run, feed, span.after, 1, -1) + FR_MILLISECOND;
    fr_micros upto = rezoned(run, feed, span.upto, 1, 1) + FR_MILLISECOND;
    return (fr_window_ends){round_down(after, step, phase) + step, round_down(upto, step, phase)};
}

static range events_of(fr_run *run, const fr_feed *feed, fr_window_ends ends) {
    const fr_windows *windows = feed->gate->windows;
    fr_micros start = windows->kind == FR_WINDOWS_CUMULATE
                          ? round_down(ends.first - 1, windows->size, windows->offset)
                          : ends.first - windows->size;
    return (range){rezoned(run, feed, start, -1, -1), rezoned(run, feed, ends.last, -1, 1) - 1};
}

static int64_t count_read(fr_run *run, const fr_sql *rows) {
    int64_t count = 0;
    fr_run_numbers(run, FR_SQL_NEW(run->arena, "SELECT count(*) FROM %S", rows), &count, 1);
    run->step_report->rows_read += count;
    return count;
}

static const fr_sql *no_rows(const fr_run *run, const fr_feed *feed) {
    fr_cols columns = fr_rel_columns(run->arena, feed->rel);
    return fr_render_empty(run->arena, &columns);
}

static bool is_empty(fr_time_span span) {
    return span.after >= span.upto;
}

/* `ends` is given for windows. */
static const fr_sql *rows_for(fr_run *run, const fr_feed *feed, fr_time_span span,
                              const fr_window_ends *ends) {
    if (span.timeless && feed->row_by_row)
        return FR_SQL_NEW(run->arena, "(FROM %S WHERE epoch_us(%V) IS NULL)",
                          fr_run_view_times(run, feed, FR_NO_TIME, INT64_MAX),
                          fr_render_col(run->arena, feed->time));
    if (is_empty(span)) return no_rows(run, feed);
    range times =
        ends ? events_of(run, feed, *ends)
             : (range){fr_time_plus(span.after, -feed->back), fr_time_plus(span.upto, feed->ahead)};
    return fr_run_view_times(run, feed, times.from, times.to);
}

/* The step's rows that come out in the span, or NULL for none. With `given`, those that these rows
 * of its first feed make, all of which are due. */
static const fr_sql *rows_in(fr_run *run, fr_time_span span, const fr_sql *given) {
    const fr_step *step = run->step;
    const fr_feed *first = step->feeds.items;
    fr_window_ends ends = {0};
    if (first->gate->windows) ends = ends_in(run, first, span);
    if (ends.first > ends.last) return NULL;
    fr_stand_ins stand_ins = {0};
    bool any = given != NULL;
    FR_EACH (feed, step->feeds) {
        const fr_sql *rows = feed == first ? given : NULL;
        if (!rows) {
            rows = rows_for(run, feed, span, feed->gate->windows ? &ends : NULL);
            any |= count_read(run, rows) > 0;
        }
        FR_PUSH(run->arena, stand_ins, (fr_stand_in){feed->rel, rows});
    }
    if (!any) return NULL;
    if (given) span = fr_all_time_upto(INT64_MAX);
    FR_EACH (feed, step->feeds) {
        if (feed > first && feed->gate == feed[-1].gate) continue;
        fr_rel gate = *feed->gate;
        if (gate.windows) gate.only_ends = &ends;
        fr_run_release(run, feed->gate, &gate, span, &stand_ins);
    }
    return fr_render_rel(run->arena, step->rel, &stand_ins, run->job->clock);
}

/* Those of a feed's `rows` that bear on what had come out by `watermark`. */
static const fr_sql *passed_rows(fr_run *run, const fr_feed *feed, const fr_sql *rows,
                                 fr_micros watermark) {
    if (!rows || (watermark == FR_NO_TIME && !feed->row_by_row)) return NULL;
    fr_micros latest = fr_time_plus(watermark, feed->ahead);
    if (feed->gate->windows) {
        fr_window_ends ends = ends_in(run, feed, (fr_time_span){FR_NO_TIME, watermark});
        latest = events_of(run, feed, ends).to;
    }
    fr_sql *sql = FR_SQL_NEW(run->arena, "(FROM %S WHERE ", rows);
    if (feed->stamp) FR_SQL(sql, "%V < %D AND ", fr_render_col(run->arena, feed->stamp), watermark);
    fr_print_in_span(sql, fr_render_col(run->arena, feed->time), 0,
                     (fr_time_span){FR_NO_TIME, latest, feed->row_by_row});
    FR_SQL(sql, ")");
    return sql;
}

/* Adds the times that such rows bear on. Rows with no time give an empty span that is `timeless`.
 */
static void add_spans(fr_run *run, const fr_feed *feed, const fr_sql *rows, fr_micros watermark,
                      spans *out) {
    if (!rows || run->rc != FR_OK) return;
    fr_rows found;
    run->rc = fr_conn_query(run->conn,
                            FR_SQL_NEW(run->arena,
                                       "SELECT min(micros), max(micros) FROM (SELECT epoch_us(%V) "
                                       "AS micros FROM %S) GROUP BY micros // %D",
                                       fr_render_col(run->arena, feed->time), rows,
                                       FR_MAX(feed->back, FR_MINUTE)),
                            run->arena, &found, run->err);
    fr_micros slack = is_local(run, feed) ? FR_LONGEST_CLOCK_CHANGE : 0;
    for (size_t i = 0; run->rc == FR_OK && i < found.count; i++) {
        fr_time_span span = {FR_NO_TIME, FR_NO_TIME, true};
        if (fr_rows_text(&found, i, 0))
            span = (fr_time_span){
                fr_time_plus(fr_rows_int(&found, i, 0), -feed->ahead - slack - 1),
                FR_MIN(fr_time_plus(fr_rows_int(&found, i, 1), feed->back + slack), watermark)};
        if (span.timeless || !is_empty(span)) FR_PUSH(run->arena, *out, span);
    }
}

static int earliest_first(const void *first, const void *second) {
    const fr_time_span *a = first, *b = second;
    if (a->timeless != b->timeless) return a->timeless ? -1 : 1;
    return (a->after > b->after) - (a->after < b->after);
}

/* Leaves few spans, of which no two overlap. */
static void join_near_spans(spans *all) {
    if (all->count > 1) qsort(all->items, all->count, sizeof *all->items, earliest_first);
    for (fr_micros gap = 0; all->count > (gap ? MOST_REPAIRS : 1);
         gap = gap ? fr_time_plus(gap, gap) : FR_SECOND) {
        size_t kept = 1;
        for (size_t i = 1; i < all->count; i++) {
            fr_time_span *last = &all->items[kept - 1], next = all->items[i];
            if (last->timeless ? next.timeless : next.after <= fr_time_plus(last->upto, gap))
                last->upto = FR_MAX(last->upto, next.upto);
            else
                all->items[kept++] = next;
        }
        all->count = kept;
    }
}

static const fr_sql *stored_rows_in(fr_run *run, fr_time_span span) {
    const fr_feed *feed = run->step->feeds.items;
    const char *field = fr_sql_str(FR_SQL_NEW(run->arena, "%I", run->step->key_fields.items[0]));
    bool is_end = feed->gate->windows != NULL, zoned = fr_time_is_zoned(feed->time);
    fr_micros shift = is_end ? -FR_MILLISECOND : -feed->ahead;
    fr_micros slack = is_local(run, feed) ? FR_DAY : 0;
    fr_sql *sql = FR_SQL_NEW(run->arena, "FROM %S WHERE ", fr_run_current(run, run->output->table));
    if (is_end && zoned)
        fr_print_in_span(
            sql,
            fr_arena_printf(run->arena, "CAST(%s - INTERVAL 1 MILLISECOND AS TIMESTAMPTZ)", field),
            0, span);
    else
        fr_print_in_span(sql, field, shift, span);
    if (!span.timeless)
        fr_run_sql_between(sql, field, zoned && !is_end, fr_time_plus(span.after, -shift - slack),
                           fr_time_plus(span.upto, slack - shift));
    return sql;
}

static void repair(fr_run *run, spans *touched, const fr_sql *fresh) {
    join_near_spans(touched);
    fr_sql old = fr_sql_start(run->arena);
    FR_EACH (span, *touched) {
        FR_SQL(&old, "%V%S", old.size ? " UNION ALL " : "", stored_rows_in(run, *span));
        fresh = fr_render_union(run->arena, &run->step->columns, fresh, rows_in(run, *span, NULL));
    }
    fr_staged stored = fr_run_stage(run, &old);
    run->step_report->rows_read += stored.count;
    run->step_report->rule = "recompute touched times";
    fr_run_replace(run, stored.count > 0 ? stored.relation : NULL, fresh);
}

static fr_time_span hull_of(const spans *all) {
    fr_time_span hull = {INT64_MAX, FR_NO_TIME};
    FR_EACH (span, *all)
        if (!span->timeless)
            hull = (fr_time_span){FR_MIN(hull.after, span->after), FR_MAX(hull.upto, span->upto)};
    return hull;
}

void fr_run_closing(fr_run *run) {
    const fr_step *step = run->step;
    fr_time_span move = fr_run_watermark(run, step->watermark);
    spans touched = {0}, arrivals = {0};
    const fr_sql *overdue = NULL; /* new rows that come out by themselves, and at once */
    FR_EACH (feed, step->feeds) {
        fr_run_delta delta = fr_run_take_delta(run, feed->rel);
        const fr_sql *came = passed_rows(run, feed, delta.plus, move.after);
        add_spans(run, feed, passed_rows(run, feed, delta.minus, move.after), move.after, &touched);
        add_spans(run, feed, came, move.after, feed->row_by_row ? &arrivals : &touched);
        if (feed->row_by_row && arrivals.count > 0) overdue = came;
    }
    if (move.upto < move.after) {
        fr_run_announce(run, step->input, "a watermark went back");
        fr_run_recompute(run);
        return;
    }
    const fr_sql *fresh = is_empty(move) ? NULL : rows_in(run, move, NULL);
    if (touched.count > 0) {
        FR_EACH (span, arrivals) FR_PUSH(run->arena, touched, *span);
        repair(run, &touched, fresh);
        return;
    }
    if (overdue)
        fresh = fr_render_union(run->arena, &step->columns, fresh,
                                rows_in(run, hull_of(&arrivals), overdue));
    if (!fresh) return;
    run->step_report->rule = "append what the watermark passed";
    fr_run_swap(run, NULL, fresh);
}
