/* Windows of time. What waits for a watermark becomes Flink's own operator. A
 * window that is revised as events come is only arithmetic. */
#include "flink/printer.h"

#include <inttypes.h>

enum { MOST_WINDOWS_OF_A_ROW = 100000 };

static fr_flink_rows closing_windows(fr_flink_printer *p, const fr_rel *rel, fr_flink_rows rows) {
    const fr_windows *windows = rel->windows;
    const fr_timing *timing = rel->timing ? rel->timing : rel->closed_by;
    if (fr_watermark_is_processing_time(&timing->watermark) || timing->updates)
        fr_flink_refuse(p, "Use the event time of a table that only grows.",
                        "a window that closes over %s",
                        timing->updates ? "rows that change" : "processing time");
    fr_cols keys = {0};
    FR_EACH (key, rel->partition) FR_PUSH(p->arena, keys, (*key)->col);
    fr_sql *call = FR_SQL_NEW(p->arena, "TABLE(%V(TABLE %V", fr_windows_name(windows), rows.from);
    if (keys.count > 0) FR_SQL(call, " PARTITION BY (%V)", fr_flink_column_list(p, &keys));
    FR_SQL(call, ", DESCRIPTOR(%V)", fr_flink_column(p, rel->times[0].time->col));
    if (windows->kind == FR_WINDOWS_HOP || windows->kind == FR_WINDOWS_CUMULATE)
        FR_SQL(call, ", %V", fr_flink_interval(p, windows->step));
    FR_SQL(call, ", %V", fr_flink_interval(p, windows->size));
    if (windows->offset) FR_SQL(call, ", %V", fr_flink_interval(p, windows->offset));
    FR_SQL(call, "))");
    fr_flink_items items = fr_flink_pass(p, &rows.columns);
    for (size_t i = 0; i < rel->columns.count; i++)
        FR_PUSH(p->arena, items, {rel->columns.items[i], fr_shown_window_names[i]});
    return fr_flink_project(p, &items, fr_sql_str(call));
}

static const char *moved(fr_flink_printer *p, const char *time, const char *milliseconds) {
    return FR_TEXT(p, "CAST(%s + (%s) * %s AS TIMESTAMP(6))", time, milliseconds,
                   fr_flink_interval(p, FR_MILLISECOND));
}

/* Each window of a row ends a whole number of steps after the start of the row's period. */
static fr_flink_rows open_windows(fr_flink_printer *p, const fr_rel *rel, fr_flink_rows rows) {
    const fr_windows *windows = rel->windows;
    fr_micros period = fr_windows_period(windows);
    if (windows->kind == FR_WINDOWS_SESSION || fr_time_is_zoned(rel->times[0].time->col) ||
        windows->step % FR_MILLISECOND || windows->size % FR_MILLISECOND ||
        windows->offset % FR_MILLISECOND || windows->size / windows->step > MOST_WINDOWS_OF_A_ROW) {
        fr_flink_refuse(p, "Give its table a WATERMARK, and add EMIT ON WINDOW CLOSE.",
                        "this %s, whose windows are revised as events come,",
                        fr_windows_name(windows));
        return rows;
    }
    const char *time = fr_flink_expr_as(p, rel->times[0].time, "TIMESTAMP");
    const char *micros = fr_flink_expr(
        p, fr_expr_new(p->algebra, FR_EXPR_CALL, "epoch_us", rel->times[0].time, NULL));
    fr_flink_items items = fr_flink_pass(p, &rows.columns);
    const char *since = fr_flink_column(p, fr_flink_add(p, &items, "micros", "BIGINT", micros));
    const char *from = fr_flink_project(p, &items, rows.from).from, *place = "1";
    int64_t count = (windows->size + windows->step - 1) / windows->step;
    if (count > 1) {
        from = fr_flink_repeat(p, from, FR_TEXT(p, "%" PRId64, count));
        place = "CAST(place AS BIGINT)";
    }
    const char *start = FR_TEXT(p,
                                "(%s - MOD(MOD(%s - %" PRId64 ", %" PRId64 ") + CAST(%" PRId64
                                " AS BIGINT), %" PRId64 ")) / 1000",
                                since, since, windows->offset, period, period, period);
    int64_t step = windows->step / FR_MILLISECOND, size = windows->size / FR_MILLISECOND;
    const char *end = FR_TEXT(p, "%s + %s * %" PRId64, start, place, step);
    if (windows->kind != FR_WINDOWS_CUMULATE) {
        start = FR_TEXT(p, "%s - (%s - 1) * %" PRId64, start, place, step);
        end = FR_TEXT(p, "%s + %" PRId64, start, size);
    }
    static const char epoch[] = "TIMESTAMP '1970-01-01 00:00:00.000'";
    const char *bounds[] = {start, end, FR_TEXT(p, "%s - 1", end)};
    items = fr_flink_pass(p, &rows.columns);
    for (size_t i = 0; i < FR_COUNT(bounds); i++)
        FR_PUSH(p->arena, items, {rel->columns.items[i], moved(p, epoch, bounds[i])});
    return fr_flink_where(p, fr_flink_project(p, &items, from),
                          FR_TEXT(p, "%s < %s", time, fr_flink_column(p, rel->columns.items[1])));
}

fr_flink_rows fr_flink_time_windows(fr_flink_printer *p, fr_rel *rel, const fr_flink_rows *domain) {
    fr_flink_rows rows = fr_flink_named(p, fr_flink_rel(p, rel->inputs.items[0], domain));
    return rel->timing || rel->closed_by ? closing_windows(p, rel, rows)
                                         : open_windows(p, rel, rows);
}
