/* Reading by a range of time. Events are stored roughly in its order, so DuckDB skips the rest. */
#include <string.h>

#include "binder/functions.h"
#include "core/text.h"
#include "language/interval.h"
#include "refresh/steps/timed.h"

/* The years 1700 and 2250, within which every kind of timestamp can hold a bound. */
#define EARLIEST_BOUND (-98615 * FR_DAY)
#define LATEST_BOUND (102268 * FR_DAY)

static const char *instant(fr_arena *arena, bool zoned, fr_micros time) {
    return fr_sql_str(FR_SQL_NEW(arena, "make_timestamp%V(%D)", zoned ? "tz" : "", time));
}

void fr_run_sql_between(fr_sql *sql, const char *value, bool zoned, fr_micros from, fr_micros to) {
    if (from > EARLIEST_BOUND)
        FR_SQL(sql, " AND %V >= %V", value, instant(sql->arena, zoned, FR_MIN(from, LATEST_BOUND)));
    if (to < LATEST_BOUND)
        FR_SQL(sql, " AND %V <= %V", value, instant(sql->arena, zoned, FR_MAX(to, EARLIEST_BOUND)));
}

static void add_bound(fr_run *run, fr_narrowing *range, fr_col *time, fr_micros at, bool upper) {
    bool zoned = fr_time_is_zoned(time);
    at = FR_MAX(FR_MIN(at, LATEST_BOUND), EARLIEST_BOUND);
    fr_key_part part = {instant(run->arena, zoned, at),
                        upper ? "<=" : ">=", zoned ? time->type : "TIMESTAMP"};
    const char *text =
        fr_arena_strdup(run->arena, fr_format_instant(at + (upper ? FR_SECOND : -FR_SECOND)).text);
    *(upper ? &part.high : &part.low) = text;
    FR_PUSH(run->arena, range->keys->parts, part);
    FR_PUSH(run->arena, range->values, fr_expr_column(&run->algebra, time));
}

static fr_narrowing time_range(fr_run *run, fr_col *time, fr_micros from, fr_micros to) {
    fr_narrowing range = {FR_ARENA_NEW(run->arena, fr_keys)};
    if (from > EARLIEST_BOUND) add_bound(run, &range, time, from, false);
    if (to < LATEST_BOUND) add_bound(run, &range, time, to, true);
    return range;
}

const fr_sql *fr_run_view_times(fr_run *run, const fr_feed *feed, fr_micros from, fr_micros to) {
    fr_narrowing range = time_range(run, feed->time, from, to);
    if (range.values.count > 0) return fr_run_view(run, feed->rel, range);
    int64_t rows_read = run->step_report->rows_read;
    const fr_sql *rows = fr_run_from_scratch(run, feed->rel);
    run->step_report->rows_read = rows_read;
    return rows;
}

static bool orders_times(const fr_link *link) {
    return strpbrk(link->compare, "<>") && link->inner->type && link->outer->type &&
           fr_type_is_instant(link->inner->type) && fr_type_is_instant(link->outer->type);
}

void fr_run_measure_times(fr_run *run, const fr_links *links, fr_keys *keys) {
    fr_sql list = fr_sql_start(run->arena);
    for (size_t i = 0; i < links->count; i++)
        if (orders_times(&links->items[i]))
            FR_SQL(&list, "%V(%V)::VARCHAR, ", *links->items[i].compare == '<' ? "max" : "min",
                   keys->parts.items[i].value);
    if (list.size == 0 || run->rc != FR_OK) return;
    fr_rows found;
    run->rc =
        fr_conn_query(run->conn, FR_SQL_NEW(run->arena, "SELECT %S FROM %S", &list, keys->source),
                      run->arena, &found, run->err);
    size_t column = 0;
    for (size_t i = 0; i < links->count && run->rc == FR_OK; i++) {
        fr_key_part *part = &keys->parts.items[i];
        if (!orders_times(&links->items[i])) continue;
        part->type = links->items[i].outer->type;
        *(*part->compare == '<' ? &part->high : &part->low) = fr_rows_text(&found, 0, column++);
    }
}

static bool is_fixed_length(fr_arena *arena, const fr_expr *expr) {
    static const char units[] =
        "to_microseconds to_milliseconds to_seconds to_minutes to_hours to_days to_weeks ";
    fr_cols columns = {0};
    fr_expr_columns(arena, expr, &columns);
    if (columns.count > 0 || (fr_expr_facts(expr) & (FR_FACT_CLOCK | FR_FACT_VOLATILE)))
        return false;
    if (expr->kind == FR_EXPR_CALL) return fr_function_is_among(expr->text, units);
    if (expr->kind != FR_EXPR_CAST || !fr_name_equal(expr->text, "INTERVAL")) return false;
    const fr_expr *given = expr->args.items[0];
    fr_micros length = 0;
    return given->kind == FR_EXPR_CONSTANT && *given->text == '\'' &&
           fr_interval_from_text(fr_arena_copy(arena, given->text + 1, strlen(given->text) - 2),
                                 &length);
}

const fr_expr *fr_run_unshifted(fr_run *run, const fr_expr *value, const char **undo) {
    bool adds = fr_text_equal(value->text, "+");
    *undo = "";
    if (value->kind != FR_EXPR_CALL || value->args.count != 2 ||
        (!adds && !fr_text_equal(value->text, "-")) ||
        !is_fixed_length(run->arena, value->args.items[1]))
        return value;
    *undo = fr_sql_str(FR_SQL_NEW(run->arena, " %V %V", adds ? "-" : "+",
                                  fr_render_expr(run->arena, value->args.items[1], 0)));
    return value->args.items[0];
}

void fr_run_narrow_events(fr_run *run, const fr_rel *windows, const fr_narrowings *narrowings,
                          fr_narrowings *below) {
    fr_col *time = windows->times[0].time->col;
    FR_EACH (narrowing, *narrowings) {
        for (size_t i = 0; i < narrowing->values.count; i++) {
            const fr_expr *value = narrowing->values.items[i];
            const fr_key_part *part = &narrowing->keys->parts.items[i];
            if (!value || !fr_cols_has(&windows->columns, value->col) ||
                (!part->low && !part->high))
                continue;
            /* By way of the events' own type, which puts a local bound in their zone. */
            const char *type = fr_time_is_zoned(time) ? time->type : "TIMESTAMP";
            int64_t bounds[2];
            fr_run_numbers(run,
                           FR_SQL_NEW(run->arena,
                                      "SELECT coalesce(epoch_us(%L::%V::%V), %D), "
                                      "coalesce(epoch_us(%L::%V::%V), %D)",
                                      part->low, part->type, type, FR_NO_TIME, part->high,
                                      part->type, type, INT64_MAX),
                           bounds, FR_COUNT(bounds));
            fr_micros size = windows->windows->size;
            fr_micros slack = strstr(type, "ZONE") || strstr(part->type, "ZONE")
                                  ? FR_LONGEST_CLOCK_CHANGE * run->plan->has_local_time
                                  : 0;
            bool is_start = value->col == windows->columns.items[0];
            fr_narrowing range =
                time_range(run, time, fr_time_plus(bounds[0], -slack - (is_start ? 0 : size)),
                           fr_time_plus(bounds[1], slack + (is_start ? size : FR_MILLISECOND)));
            if (range.values.count > 0) FR_PUSH(run->arena, *below, range);
        }
    }
}
