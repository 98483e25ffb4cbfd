/* The steps that follow a watermark. None keeps a copy of the events that it waits with: they stay
 * in its input, and are read by their time once the watermark has passed them. */
#include "compiler/cutter.h"
#include "core/text.h"

static fr_step *new_timed_step(fr_cutter *cutter, fr_step_kind kind, fr_rel *rel,
                               const fr_timing *timing, const char *construct) {
    fr_step *step = fr_step_new(cutter, kind, rel, construct);
    step->watermark = timing ? &timing->watermark : NULL;
    return step;
}

static fr_feed *add_feed(fr_cutter *cutter, fr_step *step, fr_rel *reader, size_t input,
                         const fr_cols *needed) {
    fr_cols columns = fr_needed_of(cutter, reader, input, needed);
    fr_rel **rows = &reader->inputs.items[input];
    *rows = fr_cut_exactly(cutter, *rows, &columns);
    FR_PUSH(cutter->arena, step->feeds, {*rows, reader, reader->times[input].time->col});
    step->input = step->feeds.items[0].rel;
    return &step->feeds.items[step->feeds.count - 1];
}

static void add_windows_feed(fr_cutter *cutter, fr_step *step, fr_rel *windows,
                             const fr_cols *needed) {
    fr_rel *reader = windows;
    fr_cols columns = *needed;
    for (int depth = windows->slices_itself ? 2 : 0; depth > 0; depth--) {
        columns = fr_needed_of(cutter, reader, 0, &columns);
        reader = reader->inputs.items[0];
        fr_prune(cutter, reader, &columns);
    }
    fr_feed *feed = add_feed(cutter, step, reader, 0, &columns);
    feed->gate = windows;
    feed->back = windows->windows->size;
    feed->ahead = FR_MILLISECOND;
    if (windows->times[0].watermark) feed->stamp = windows->times[0].watermark->col;
}

static void cut_below_windows(fr_cutter *cutter, fr_step *step, fr_rel *rel, const fr_cols *needed);

static void cut_in_subqueries(fr_cutter *cutter, fr_step *step, const fr_expr *expr) {
    fr_expr_slots parts = fr_expr_parts(cutter->arena, expr);
    FR_EACH (part, parts) cut_in_subqueries(cutter, step, **part);
    if (!expr->subquery) return;
    fr_cols columns = {0};
    if (expr->kind != FR_EXPR_EXISTS) columns = fr_rel_columns(cutter->arena, expr->subquery);
    cut_below_windows(cutter, step, expr->subquery, &columns);
}

/* The nodes of a region stay together, to run as one statement on the windows that have closed. */
static void cut_below_windows(fr_cutter *cutter, fr_step *step, fr_rel *rel,
                              const fr_cols *needed) {
    fr_prune(cutter, rel, needed);
    if (rel->timing) {
        add_windows_feed(cutter, step, rel, needed);
        return;
    }
    step->condenses |= rel->kind == FR_REL_AGGREGATE;
    for (size_t i = 0; i < rel->inputs.count; i++) {
        fr_cols columns = fr_needed_of(cutter, rel, i, needed);
        cut_below_windows(cutter, step, rel->inputs.items[i], &columns);
    }
    fr_expr_slots exprs = fr_rel_exprs(cutter->arena, rel);
    FR_EACH (slot, exprs) cut_in_subqueries(cutter, step, **slot);
}

static fr_rel *cut_region(fr_cutter *cutter, fr_rel *top, const fr_cols *needed) {
    fr_cols columns = fr_needed_of(cutter, top, 0, needed);
    fr_rel *rel = top->inputs.items[0];
    fr_step *step = new_timed_step(cutter, FR_STEP_CLOSING, top, top->timing, NULL);
    cut_below_windows(cutter, step, step->rel = rel, &columns);
    step->construct = fr_arena_printf(cutter->arena, "%s windows, as they close",
                                      fr_windows_name(step->feeds.items[0].gate->windows));
    FR_PUSH(cutter->arena, step->key, top->times[0].time->col);
    return fr_add_step(cutter, step, &columns);
}

static fr_rel *cut_by_range(fr_cutter *cutter, fr_rel *rel, const fr_cols *needed) {
    const char *construct = rel->label ? rel->label : "OVER a range of time";
    fr_step *step = new_timed_step(cutter, FR_STEP_CLOSING, rel, rel->timing, construct);
    fr_feed *feed = add_feed(cutter, step, rel, 0, needed);
    feed->row_by_row = rel->defs.count == 0;
    feed->back = feed->row_by_row ? 0 : rel->timing->range;
    FR_PUSH(cutter->arena, step->key, feed->time);
    return fr_add_step(cutter, step, needed);
}

fr_expr *fr_split_average(fr_cutter *cutter, fr_defs *defs, const fr_expr *call) {
    fr_algebra *algebra = cutter->algebra;
    fr_expr *sum = fr_typed(fr_arena_copy(cutter->arena, call, sizeof *call), NULL);
    fr_expr *count = fr_typed(fr_arena_copy(cutter->arena, call, sizeof *call), "BIGINT");
    sum->text = "sum";
    count->text = "count";
    fr_find_types(cutter, &(fr_exprs){.items = &sum, .count = 1});
    fr_expr *total = fr_expr_column(algebra, fr_define(algebra, defs, "sum", sum));
    fr_expr *rows = fr_expr_column(algebra, fr_define(algebra, defs, "count", count));
    return fr_typed(
        fr_expr_new(algebra, FR_EXPR_CALL, "/", fr_make_cast(algebra, total, "DOUBLE"), rows),
        "DOUBLE");
}

/* Returns a projection, without an input yet, that gives each average back from its totals. */
static fr_rel *split_averages(fr_cutter *cutter, fr_rel *rel, const fr_cols *needed,
                              fr_cols *stored) {
    fr_rel *shown = fr_rel_new(cutter->algebra, FR_REL_PROJECT, rel, NULL);
    fr_defs calls = rel->defs;
    rel->defs = (fr_defs){0};
    FR_EACH (def, calls) {
        bool is_average = fr_is_average(def->expr) && rel->timing->lookback == FR_LOOKBACK_TOTALS;
        if (is_average)
            FR_PUSH(cutter->arena, shown->defs,
                    {def->col, fr_split_average(cutter, &rel->defs, def->expr)});
        else
            FR_PUSH(cutter->arena, rel->defs, *def);
    }
    FR_EACH (col, *needed) fr_pass_through(cutter->algebra, &shown->defs, *col);
    FR_EACH (def, shown->defs) fr_expr_columns(cutter->arena, def->expr, stored);
    return shown;
}

static fr_rel *cut_over(fr_cutter *cutter, fr_rel *rel, const fr_cols *needed) {
    const fr_timing *timing = rel->timing;
    if (rel->defs.count == 0 || timing->lookback == FR_LOOKBACK_RANGE)
        return cut_by_range(cutter, rel, needed);
    const char *name = rel->defs.items[0].expr->text;
    const char *construct = fr_arena_printf(cutter->arena, "%s() OVER time",
                                            fr_text_equal(name, "count_star") ? "count" : name);
    fr_cols key = fr_hoist_partitions(cutter, rel), stored = {0};
    if (key.count == 0 && timing->lookback == FR_LOOKBACK_ALL)
        return fr_cut_whole(cutter, rel, needed, construct,
                            "It needs every earlier row. Add PARTITION BY, or bound its frame.");
    fr_rel *shown = split_averages(cutter, rel, needed, &stored);
    fr_step *step = new_timed_step(cutter, FR_STEP_OVER, rel, timing, construct);
    step->key = key;
    add_feed(cutter, step, rel, 0, &stored);
    if (timing->lookback != FR_LOOKBACK_ALL)
        step->remembered = fr_rel_columns(
            cutter->arena, timing->lookback == FR_LOOKBACK_TOTALS ? rel : step->input);
    shown->inputs.items[0] = fr_add_step(cutter, step, &stored);
    FR_EACH (def, shown->defs)
        if (def->expr->col != def->col) return shown;
    return shown->inputs.items[0];
}

/* The rows of the left input that match nothing, each once nothing can any more. */
static fr_rel *cut_lone_rows(fr_cutter *cutter, fr_rel *join, const fr_cols *needed) {
    const fr_timing *timing = join->timing;
    fr_step *step = new_timed_step(cutter, FR_STEP_CLOSING, join, timing,
                                   "the rows of an interval join that match nothing");
    fr_feed *left = add_feed(cutter, step, join, 0, needed);
    left->row_by_row = true;
    left->back = fr_timing_patience(timing, 0);
    left->ahead = -left->back;
    FR_PUSH(cutter->arena, step->key, left->time);
    fr_feed *right = add_feed(cutter, step, join, 1, needed);
    right->back = fr_timing_patience(timing, 0) - timing->lower;
    if (join->times[1].watermark) right->stamp = join->times[1].watermark->col;
    return fr_add_step(cutter, step, needed);
}

static void count_no_late_rows(void *context, fr_rel *rel) {
    (void)context;
    rel->drops_late = false;
}

static void swap_sides(fr_arena *arena, fr_rel *join) {
    fr_rel *left = join->inputs.items[0];
    join->inputs.items[0] = join->inputs.items[1];
    join->inputs.items[1] = left;
    fr_row_time times = join->times[0];
    join->times[0] = join->times[1];
    join->times[1] = times;
    fr_timing *timing = fr_arena_copy(arena, join->timing, sizeof *timing);
    timing->lower = -join->timing->upper;
    timing->upper = -join->timing->lower;
    join->timing = timing;
}

/* One side's lone rows, with the columns of the whole join. */
static fr_rel *padded_lone_rows(fr_algebra *algebra, const fr_rel *join, size_t side) {
    fr_rel *lone = fr_rel_copy(algebra, join, NULL);
    fr_rel_visit(lone, count_no_late_rows, NULL);
    fr_cols all = fr_rel_columns(algebra->arena, lone);
    if (side) swap_sides(algebra->arena, lone);
    lone->join = FR_JOIN_ANTI;
    fr_cols present = fr_rel_columns(algebra->arena, lone);
    fr_rel *padded = fr_rel_new(algebra, FR_REL_PROJECT, lone, NULL);
    FR_EACH (col, all)
        fr_define(algebra, &padded->defs, (*col)->name,
                  fr_cols_has(&present, *col)
                      ? fr_expr_column(algebra, *col)
                      : fr_make_cast(algebra, fr_expr_constant(algebra, "NULL"), (*col)->type));
    return padded;
}

void fr_untime_join(fr_rel *join) {
    join->timing = NULL;
    join->times[0] = join->times[1] = (fr_row_time){0};
}

/* The pairs need no step: the join's condition says which rows came too late to meet. */
static fr_rel *lower_outer_join(fr_cutter *cutter, fr_rel *join, const fr_cols *needed) {
    fr_algebra *algebra = cutter->algebra;
    /* Cut first, so that every part reads the same steps. */
    fr_cut_inputs(cutter, join, needed);
    fr_cols columns = fr_rel_columns(cutter->arena, join);
    fr_rel *all = fr_make_union_all(algebra, &columns);
    fr_rel *pairs = fr_rel_copy(algebra, join, NULL);
    pairs->join = FR_JOIN_INNER;
    fr_untime_join(pairs);
    FR_PUSH(cutter->arena, all->inputs, pairs);
    for (size_t side = 0; side < 2; side++)
        if (join->join != (side ? FR_JOIN_LEFT : FR_JOIN_RIGHT))
            FR_PUSH(cutter->arena, all->inputs, padded_lone_rows(algebra, join, side));
    return all;
}

fr_rel *fr_cut_timed(fr_cutter *cutter, fr_rel *rel, const fr_cols *needed) {
    if (rel->kind == FR_REL_PROJECT) return cut_region(cutter, rel, needed);
    if (rel->kind == FR_REL_WINDOW) return cut_over(cutter, rel, needed);
    if (rel->join == FR_JOIN_ANTI) return cut_lone_rows(cutter, rel, needed);
    return fr_cut(cutter, lower_outer_join(cutter, rel, needed), needed);
}

fr_rel *fr_cut_sessions(fr_cutter *cutter, fr_rel *rel, const fr_cols *needed) {
    fr_algebra *algebra = cutter->algebra;
    bool groups = rel->kind == FR_REL_AGGREGATE;
    fr_rel *sessions = groups ? rel->inputs.items[0] : rel;
    fr_step *step = new_timed_step(cutter, FR_STEP_SESSIONS, rel, sessions->closed_by, "SESSION");
    step->condenses = groups;
    step->first = sessions->times[0].time->col;
    step->last = sessions->columns.items[2];
    if (groups) {
        fr_expr *least =
            fr_expr_new(algebra, FR_EXPR_AGGREGATE, "min", sessions->times[0].time, NULL);
        step->first = fr_define(algebra, &rel->defs, "first", fr_typed(least, step->first->type));
        step->last = fr_key_for(algebra, rel, step->last);
    }
    FR_EACH (key, sessions->partition)
        FR_PUSH(cutter->arena, step->key,
                groups ? fr_key_for(algebra, rel, (*key)->col) : (*key)->col);
    fr_cols stored = {0};
    fr_cols_add(cutter->arena, &stored, step->first);
    fr_cols_add(cutter->arena, &stored, step->last);
    FR_EACH (col, *needed) fr_cols_add(cutter->arena, &stored, *col);
    fr_cols below = groups ? fr_needed_of(cutter, rel, 0, &stored) : stored;
    fr_feed *feed = add_feed(cutter, step, sessions, 0, &below);
    if (sessions->times[0].watermark) feed->stamp = sessions->times[0].watermark->col;
    return fr_add_step(cutter, step, &stored);
}
