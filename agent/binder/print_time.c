#include "binder/print_time.h"

#include "binder/print.h"

static const char *name_of(fr_arena *arena, const fr_col *col) {
    fr_sql sql = fr_sql_start(arena);
    fr_print_col(&sql, col);
    return fr_sql_str(&sql);
}

void fr_print_in_span(fr_sql *sql, const char *value, fr_micros shift, fr_time_span span) {
    FR_SQL(sql, "coalesce(epoch_us(%V) <= %D", value, fr_time_plus(span.upto, -shift));
    if (span.after != FR_NO_TIME)
        FR_SQL(sql, " AND epoch_us(%V) > %D", value, fr_time_plus(span.after, -shift));
    FR_SQL(sql, ", %V)", span.timeless ? "true" : "false");
}

static void print_join_released(fr_sql *sql, const fr_rel *join, fr_time_span span) {
    const char *left = name_of(sql->arena, join->times[0].time->col);
    const char *right = name_of(sql->arena, join->times[1].time->col);
    if (join->join != FR_JOIN_ANTI) FR_SQL(sql, "(%V IS NOT NULL OR ", right);
    fr_print_in_span(sql, left, fr_timing_patience(join->timing, 0), span);
    if (join->join == FR_JOIN_ANTI) return;
    FR_SQL(sql, ") AND (%V IS NOT NULL OR ", left);
    fr_print_in_span(sql, right, fr_timing_patience(join->timing, 1), span);
    FR_SQL(sql, ")");
}

void fr_print_released(fr_sql *sql, const fr_rel *rel, const fr_sql *rows, fr_time_span span) {
    FR_SQL(sql, "(SELECT * FROM %S WHERE ", rows);
    if (rel->kind == FR_REL_JOIN) {
        print_join_released(sql, rel, span);
    } else {
        const fr_col *time = rel->windows ? rel->columns.items[2] : rel->times[0].time->col;
        span.timeless &= rel->timing->keeps_late;
        fr_print_in_span(sql, name_of(sql->arena, time), 0, span);
    }
    FR_SQL(sql, ")");
}

typedef struct windows_printer {
    fr_sql *sql;
    const fr_rel *rel;
    const fr_sql *from, *passed; /* `passed` lists the input's columns */
    const char *at, *start, *end, *time;
} windows_printer;

/* The list of an event's windows, by their ends. */
static void print_ends(const windows_printer *p) {
    const fr_windows *windows = p->rel->windows;
    const fr_window_ends *ends = p->rel->only_ends;
    fr_micros period = fr_windows_period(windows);
    if (!ends) {
        FR_SQL(p->sql, FR_WINDOW_ENDS "(%V, %D, %D, %D, %D)", p->at, period, windows->offset,
               windows->step, windows->size);
        return;
    }
    FR_SQL(p->sql,
           "range(least(" FR_WINDOW_LATER "(" FR_WINDOW_START "(%V, %D, %D), %D), "
           "make_timestamp(%D)), greatest(" FR_WINDOW_LOCAL "(%V), make_timestamp(%D)), "
           "to_microseconds(-%D))",
           p->at, period, windows->offset, windows->size, ends->last, p->at, ends->first - 1,
           windows->step);
}

static void print_fixed(const windows_printer *p) {
    fr_sql *sql = p->sql;
    const fr_windows *windows = p->rel->windows;
    const fr_sql *start = FR_SQL_NEW(sql->arena, FR_WINDOW_START "(%V, %D, %D)", p->at,
                                     fr_windows_period(windows), windows->offset);
    if (windows->kind == FR_WINDOWS_TUMBLE) {
        const fr_sql *end =
            FR_SQL_NEW(sql->arena, FR_WINDOW_LATER "(%V, %D)", p->start, windows->size);
        FR_SQL(sql,
               "%S, %V, %S AS %V, " FR_WINDOW_TIME "(%S, %V) AS %V FROM (SELECT %S, %S AS %V%S) "
               "WHERE isfinite(%V)",
               p->passed, p->start, end, p->end, end, p->at, p->time, p->passed, start, p->start,
               p->from, p->start);
        return;
    }
    if (windows->kind == FR_WINDOWS_HOP)
        start = FR_SQL_NEW(sql->arena, FR_WINDOW_EARLIER "(%V, %D)", p->end, windows->size);
    const fr_sql *time = FR_SQL_NEW(sql->arena, FR_WINDOW_TIME "(%V, %V)", p->end, p->at);
    FR_SQL(sql, "%S, %S AS %V, %V, %S AS %V FROM (SELECT %S, unnest(", p->passed, start, p->start,
           p->end, time, p->time, p->passed);
    print_ends(p);
    FR_SQL(sql, ") AS %V FROM (SELECT %S%S) WHERE isfinite(%V))", p->end, p->passed, p->from,
           p->at);
    const fr_expr *stamp = p->rel->times[0].watermark;
    if (stamp) FR_SQL(sql, " WHERE epoch_us(%S) > %V", time, name_of(sql->arena, stamp->col));
}

#define SESSIONS FR_WINDOW_PREFIX "found"
#define TIMES FR_WINDOW_PREFIX "times"

/* A list of each column for each key goes to a function of ours, and is taken apart again. */
static void print_sessions(const windows_printer *p) {
    fr_sql *sql = p->sql;
    fr_arena *arena = sql->arena;
    const fr_row_time *times = &p->rel->times[0];
    fr_micros gap = p->rel->windows->size;
    const char *make = fr_time_is_zoned(times->time->col) ? "make_timestamptz" : "make_timestamp";
    fr_cols columns = fr_rel_columns(arena, p->rel->inputs.items[0]), keys = {0};
    FR_EACH (key, p->rel->partition) fr_cols_add(arena, &keys, (*key)->col);
    fr_sql lists = fr_sql_start(arena), items = fr_sql_start(arena);
    FR_EACH (col, columns) {
        const char *name = name_of(arena, *col);
        bool is_key = fr_cols_has(&keys, *col);
        FR_SQL(&lists, "%V(%V) AS %V%V, ", is_key ? "" : "list", name, is_key ? "" : "all_", name);
        FR_SQL(&items, "%V%V) AS %V, ", is_key ? "(" : "unnest(all_", name, name);
    }
    FR_SQL(sql,
           "%S, " FR_WINDOW_LOCAL "(%V(" SESSIONS ".first)) AS %V, " FR_WINDOW_LOCAL "(%V(" SESSIONS
           ".last + %D)) AS %V, %V(" SESSIONS
           ".last + %D) AS %V FROM (SELECT %Sunnest(" FR_WINDOW_SESSIONS "(" TIMES ", ",
           p->passed, make, p->start, make, gap, p->end, make, gap - FR_MILLISECOND, p->time,
           &items);
    if (times->watermark)
        FR_SQL(sql, "all_%V, all_%V", name_of(arena, times->watermark->col),
               name_of(arena, times->order->col));
    else
        FR_SQL(sql, "[], []");
    FR_SQL(sql,
           ", %D)) AS " SESSIONS " FROM (SELECT %Slist(epoch_us(%V)) AS " TIMES
           " FROM (SELECT %S%S) WHERE isfinite(%V)%V",
           gap, &lists, p->at, p->passed, p->from, p->at, keys.count ? " GROUP BY " : "");
    fr_print_cols(sql, &keys);
    FR_SQL(sql, " HAVING count(*) > 0)) WHERE " SESSIONS ".first IS NOT NULL");
}

void fr_print_windows(fr_sql *sql, const fr_rel *rel, const fr_sql *from) {
    fr_arena *arena = sql->arena;
    fr_cols columns = fr_rel_columns(arena, rel->inputs.items[0]);
    fr_sql passed = fr_sql_start(arena);
    fr_print_cols(&passed, &columns);
    windows_printer p = {sql,
                         rel,
                         from,
                         &passed,
                         name_of(arena, rel->times[0].time->col),
                         name_of(arena, rel->columns.items[0]),
                         name_of(arena, rel->columns.items[1]),
                         name_of(arena, rel->columns.items[2])};
    if (rel->windows->kind == FR_WINDOWS_SESSION)
        print_sessions(&p);
    else
        print_fixed(&p);
}
