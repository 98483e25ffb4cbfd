/* An event is in many windows of HOP or CUMULATE. Where totals can be added up, events are first
 * summed in slices of time that no window cuts, and only the slices are put in each window. */
#include "compiler/cutter.h"
#include "core/text.h"

/* With more windows to an event, summing a slice again for each costs more than storing it. */
enum { MOST_READS_OF_AN_EVENT = 8 };

bool fr_is_average(const fr_expr *call) {
    return fr_text_equal(call->text, "avg") || fr_text_equal(call->text, "mean");
}

static bool is_count(const fr_expr *call) {
    return fr_text_equal(call->text, "count") || fr_text_equal(call->text, "count_star");
}

static bool is_of_events(fr_arena *arena, const fr_expr *expr, const fr_rel *windows) {
    fr_cols used = {0};
    fr_expr_columns(arena, expr, &used);
    FR_EACH (col, used)
        if (fr_cols_has(&windows->columns, *col)) return false;
    return !(fr_expr_facts(expr) & FR_FACTS_SPECIAL);
}

static bool can_slice(fr_arena *arena, const fr_rel *groups, const fr_rel *windows) {
    FR_EACH (key, groups->keys)
        if (!key->expr->col && !is_of_events(arena, key->expr, windows)) return false;
    FR_EACH (def, groups->defs) {
        const fr_expr *call = def->expr;
        bool adds_up = is_count(call) || fr_text_equal(call->text, "sum") ||
                       fr_text_equal(call->text, "min") || fr_text_equal(call->text, "max") ||
                       (fr_is_average(call) && fr_text_equal(def->col->type, "DOUBLE"));
        if (!adds_up || call->distinct || call->order.count > 0 || call->args.count > 1 ||
            !is_of_events(arena, call, windows))
            return false;
    }
    return groups->sets.count == 0 && groups->keys.count > 0;
}

static fr_micros common_divisor(fr_micros a, fr_micros b) {
    return b ? common_divisor(b, a % b) : a;
}

/* Events that are ahead of the watermark need no stamp, and so share a slice. */
static fr_rel *with_coarse_stamps(fr_algebra *algebra, fr_rel *windows) {
    fr_rel *events = windows->inputs.items[0];
    fr_row_time *times = &windows->times[0];
    if (!times->watermark) return events;
    fr_cols columns = fr_rel_columns(algebra->arena, events);
    events = fr_rel_keep(algebra, events, &columns);
    fr_expr *in_time =
        fr_time_is_ahead(algebra, times->time, -FR_MILLISECOND, times->watermark->col);
    fr_expr *stamp =
        fr_make_case(algebra, in_time, fr_time_number(algebra, FR_NO_TIME), times->watermark);
    times->watermark = fr_expr_column(algebra, fr_define(algebra, &events->defs, "arrival", stamp));
    return events;
}

/* Puts a GROUP BY of slices under the windows, with no totals yet. */
static fr_rel *add_slices(fr_algebra *algebra, fr_rel *windows) {
    fr_expr *time = windows->times[0].time;
    fr_micros size = common_divisor(windows->windows->size, windows->windows->step);
    fr_windows tumble = {FR_WINDOWS_TUMBLE, size, size, windows->windows->offset % size};
    fr_rel *slices =
        fr_rel_new(algebra, FR_REL_TIME_WINDOWS, with_coarse_stamps(algebra, windows), NULL);
    slices->windows = fr_arena_copy(algebra->arena, &tumble, sizeof tumble);
    slices->times[0].time = time;
    FR_EACH (col, windows->columns)
        FR_PUSH(algebra->arena, slices->columns, fr_col_new(algebra, (*col)->name, (*col)->type));

    fr_rel *groups = fr_rel_new(algebra, FR_REL_AGGREGATE, slices, NULL);
    groups->label = "slices of windows";
    fr_col *when = slices->columns.items[0];
    fr_pass_through(algebra, &groups->keys, when);
    if (windows->times[0].watermark)
        fr_pass_through(algebra, &groups->keys, windows->times[0].watermark->col);
    if (fr_time_is_zoned(time->col)) /* a local time may be two instants */
        when = fr_define(
            algebra, &groups->defs, time->col->name,
            fr_typed(fr_expr_new(algebra, FR_EXPR_AGGREGATE, "min", time, NULL), time->col->type));
    windows->times[0].time = fr_expr_column(algebra, when);
    return windows->inputs.items[0] = groups;
}

static void add_up(fr_algebra *algebra, const fr_def *def, fr_rel *slices, fr_rel *groups,
                   fr_defs *shown) {
    fr_col *part = fr_define(algebra, &slices->defs, def->col->name, def->expr);
    bool counts = is_count(def->expr);
    fr_expr *whole = fr_expr_new(algebra, FR_EXPR_AGGREGATE, counts ? "sum" : def->expr->text,
                                 fr_expr_column(algebra, part), NULL);
    whole->type = counts ? "HUGEINT" : def->col->type;
    fr_col *total = fr_define(algebra, &groups->defs, def->col->name, whole);
    FR_PUSH(algebra->arena, *shown,
            {def->col, fr_make_cast(algebra, fr_expr_column(algebra, total), def->col->type)});
}

static void slice(void *context, fr_rel *rel) {
    fr_cutter *cutter = context;
    fr_algebra *algebra = cutter->algebra;
    fr_rel *windows = rel->kind == FR_REL_AGGREGATE ? rel->inputs.items[0] : NULL;
    if (!windows || !windows->windows || windows->windows->size <= windows->windows->step) return;
    bool stores = windows->windows->size / windows->windows->step > MOST_READS_OF_AN_EVENT;
    if ((!stores && !windows->timing) || !can_slice(cutter->arena, rel, windows)) return;
    windows->slices_itself = !stores;
    fr_rel *slices = add_slices(algebra, windows);

    fr_rel *groups = fr_arena_copy(cutter->arena, rel, sizeof *rel);
    fr_rel *totals = fr_rel_new(algebra, FR_REL_PROJECT, groups, NULL);
    fr_rel *shown = fr_rel_new(algebra, FR_REL_PROJECT, totals, NULL);
    FR_EACH (key, groups->keys) {
        if (!fr_cols_has(&windows->columns, key->expr->col))
            key->expr = fr_expr_column(algebra, fr_define(algebra, &slices->keys, key->col->name,
                                                          fr_typed(key->expr, key->col->type)));
        fr_pass_through(algebra, &totals->defs, key->col);
        fr_pass_through(algebra, &shown->defs, key->col);
    }
    fr_defs calls = {0};
    FR_EACH (def, rel->defs) {
        if (fr_is_average(def->expr)) {
            FR_PUSH(cutter->arena, shown->defs,
                    {def->col, fr_split_average(cutter, &calls, def->expr)});
        } else {
            FR_PUSH(cutter->arena, calls, *def);
            fr_pass_through(algebra, &shown->defs, def->col);
        }
    }
    groups->defs = (fr_defs){0};
    FR_EACH (def, calls) add_up(algebra, def, slices, groups, &totals->defs);
    *rel = *shown;
}

void fr_slice_windows(fr_cutter *cutter, fr_rel *root) {
    fr_rel_visit(root, slice, cutter);
}
