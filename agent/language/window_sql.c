/* Dialects rewrite this text too, so it has no operator or cast whose meaning they could change. */
#include "language/window_sql.h"

#include <stdlib.h>
#include <string.h>

#include "core/text.h"

#define EVENTS FR_WINDOW_PREFIX "events"
#define END FR_WINDOW_PREFIX "until"
#define OPENS FR_WINDOW_PREFIX "opens"
#define SESSION FR_WINDOW_PREFIX "session"

const char *const fr_shown_window_names[3] = {"window_start", "window_end", "window_time"};

const char *fr_windows_name(const fr_windows *windows) {
    static const char *const names[] = {"TUMBLE", "HOP", "CUMULATE", "SESSION"};
    return names[windows->kind];
}

fr_micros fr_windows_period(const fr_windows *windows) {
    return windows->kind == FR_WINDOWS_CUMULATE ? windows->size : windows->step;
}

static void add_fixed(fr_sql *sql, const fr_windows *windows) {
    const char *const *names = fr_shown_window_names;
    fr_arena *arena = sql->arena;
    fr_micros period = fr_windows_period(windows);
    const fr_sql *start =
        FR_SQL_NEW(arena, FR_WINDOW_START "(" FR_WINDOW_AT ", %D, %D)", period, windows->offset);
    const fr_sql *end = FR_SQL_NEW(arena, END);
    if (windows->kind == FR_WINDOWS_TUMBLE)
        end = FR_SQL_NEW(arena, FR_WINDOW_LATER "(%S, %D)", start, windows->size);
    if (windows->kind == FR_WINDOWS_HOP)
        start = FR_SQL_NEW(arena, FR_WINDOW_EARLIER "(" END ", %D)", windows->size);
    FR_SQL(sql, "%S AS %V, %S AS %V, " FR_WINDOW_TIME "(%S, " FR_WINDOW_AT ") AS %V FROM (", start,
           names[0], end, names[1], end, names[2]);
    if (windows->kind == FR_WINDOWS_TUMBLE) return;
    FR_SQL(sql,
           "SELECT *, unnest(" FR_WINDOW_ENDS "(" FR_WINDOW_AT ", %D, %D, %D, %D)) AS " END
           " FROM (",
           period, windows->offset, windows->step, windows->size);
}

/* An event opens a session if the one before it is more than the gap away. */
static void add_sessions(fr_sql *sql, fr_micros gap, size_t keys) {
    const char *const *names = fr_shown_window_names;
    fr_sql *by_key = FR_SQL_NEW(sql->arena, "");
    for (size_t i = 0; i < keys; i++)
        FR_SQL(by_key, "%V" FR_WINDOW_KEY "%z", i ? ", " : "PARTITION BY ", i);
    const fr_sql *whole = FR_SQL_NEW(sql->arena, "(" FR_WINDOW_AT ") OVER (%S%V" SESSION ")",
                                     by_key, keys ? ", " : "PARTITION BY ");
    const fr_sql *in_order = FR_SQL_NEW(sql->arena, "OVER (%S ORDER BY " FR_WINDOW_AT ")", by_key);
    FR_SQL(sql, FR_WINDOW_LOCAL "(min%S) AS %V, ", whole, names[0]);
    FR_SQL(sql, FR_WINDOW_LOCAL "(" FR_WINDOW_LATER "(max%S, %D)) AS %V, ", whole, gap, names[1]);
    FR_SQL(sql, FR_WINDOW_LATER "(max%S, %D) AS %V FROM (", whole, gap - FR_MILLISECOND, names[2]);
    FR_SQL(sql, "SELECT *, count(" OPENS ") %S AS " SESSION " FROM (", in_order);
    FR_SQL(sql,
           "SELECT *, " FR_WINDOW_APART "(lag(" FR_WINDOW_AT ") %S, " FR_WINDOW_AT ", %D) AS " OPENS
           " FROM (",
           in_order, gap);
}

void fr_windows_sql_head(fr_sql *sql, const fr_windows *windows, size_t keys) {
    FR_SQL(sql, "(SELECT COLUMNS(lambda c: " FR_WINDOW_KEEPS "(c)), ");
    if (windows->kind == FR_WINDOWS_SESSION)
        add_sessions(sql, windows->size, keys);
    else
        add_fixed(sql, windows);
}

void fr_windows_sql_tail(fr_sql *sql, const fr_windows *windows) {
    static const int layers[] = {0, 1, 1, 2};
    FR_SQL(sql, ") AS " EVENTS "_%d_%D_%D_%D WHERE " FR_WINDOW_HAS_ONE "(" FR_WINDOW_AT "))",
           (int)windows->kind, windows->step, windows->size, windows->offset);
    for (int i = 0; i < layers[windows->kind]; i++) FR_SQL(sql, " AS " FR_WINDOW_LAYER ")");
}

bool fr_windows_from_alias(const char *alias, fr_windows *out) {
    if (!alias || !fr_text_starts(alias, EVENTS)) return false;
    int64_t numbers[4];
    char *at = (char *)alias + strlen(EVENTS);
    for (size_t i = 0; i < FR_COUNT(numbers); i++) {
        if (*at != '_') return false;
        numbers[i] = strtoll(at + 1, &at, 10);
        if (numbers[i] < 0 || numbers[i] > FR_LONGEST_WINDOW) return false;
    }
    if (numbers[0] > FR_WINDOWS_SESSION || numbers[1] == 0 || numbers[2] == 0) return false;
    *out = (fr_windows){(int)numbers[0], numbers[1], numbers[2], numbers[3]};
    return true;
}
