/* OVER in the order of time, with a frame of rows. The rows that the watermark passes are put
 * after the last few of their key, which the step remembers in a table of its own. A key is read
 * whole only if a row changes that had come out, or if its function needs every earlier row. */
#include "core/text.h"
#include "refresh/steps/timed.h"

#define IS_OLD FR_HIDDEN_PREFIX "old"

static const fr_rel *window_of(const fr_run *run) {
    return run->step->feeds.items[0].gate;
}

static fr_table *memory_of(const fr_run *run) {
    return run->job->state.steps.items[run->step->memory];
}

static const char *memory_field(const fr_run *run, const fr_col *col) {
    size_t i = 0;
    while (run->step->remembered.items[i] != col) i++;
    return run->plan->hidden.items[run->step->memory].items[i].name;
}

static const fr_sql *in_span(fr_run *run, const fr_sql *rows, fr_time_span span) {
    if (!rows) return NULL;
    fr_sql *sql = FR_SQL_NEW(run->arena, "");
    fr_print_released(sql, window_of(run), rows, span);
    return sql;
}

/* Of those keys, or with NULL of all. */
static fr_staged recall(fr_run *run, fr_keys *keys) {
    fr_strings fields = {0};
    if (run->step->remembered.count == 0) return (fr_staged){0};
    if (keys)
        FR_EACH (col, run->step->key) FR_PUSH(run->arena, fields, memory_field(run, *col));
    return fr_run_read_keys(run, memory_of(run), keys ? keys : &(fr_keys){0}, &fields);
}

/* Puts the last of each key's `rows` in the place of `old`. */
static void remember(fr_run *run, const fr_staged *old, const fr_sql *rows) {
    const fr_step *step = run->step;
    const fr_rel *window = window_of(run);
    if (step->remembered.count == 0 || run->rc != FR_OK) return;
    fr_window backwards = {window->defs.items[0].expr->window->partition,
                           .frame.end = FR_BOUND_CURRENT_ROW};
    FR_EACH (key, window->defs.items[0].expr->window->order)
        FR_PUSH(run->arena, backwards.order, {key->expr, !key->descending, !key->nulls_first});
    fr_expr place = {FR_EXPR_WINDOW, .text = "row_number", .window = &backwards};
    fr_sql *last = FR_SQL_NEW(run->arena, "(SELECT ");
    FR_EACH (col, step->remembered)
        FR_SQL(last, "%V AS %I, ", fr_render_col(run->arena, *col), memory_field(run, *col));
    FR_SQL(last, "FROM %S QUALIFY %V <= %D)", rows, fr_render_expr(run->arena, &place, 0),
           window->timing->lookback == FR_LOOKBACK_TOTALS ? 1 : window->timing->rows);
    run->rc =
        fr_table_swap(run->conn, memory_of(run), old, last, run->arena, &(fr_written){0}, run->err);
}

/* A function that goes on from `total`, its value in the one remembered row. */
static const fr_expr *resumed(fr_run *run, const fr_def *def, fr_expr *is_old, fr_expr *total) {
    fr_algebra *algebra = &run->algebra;
    fr_expr *call = fr_arena_copy(run->arena, def->expr, sizeof *call);
    fr_expr *value = call->args.count > 0 ? call->args.items[0] : NULL, *passes = call->filter;
    fr_expr *otherwise = fr_expr_constant(algebra, "NULL");
    if (fr_text_equal(call->text, "row_number")) {
        call->window = fr_arena_copy(run->arena, call->window, sizeof *call->window);
        call->window->frame = (fr_frame){FR_FRAME_ROWS, FR_BOUND_UNBOUNDED, FR_BOUND_CURRENT_ROW};
    }
    if (!value || fr_text_equal(call->text, "count")) {
        if (value)
            passes = fr_expr_and(algebra, passes,
                                 fr_expr_new(algebra, FR_EXPR_IS_NOT_NULL, NULL, value, NULL));
        call->text = "sum";
        value = fr_expr_constant(algebra, "1");
        otherwise = fr_expr_constant(algebra, "0");
    }
    fr_expr *choice = fr_expr_new(algebra, FR_EXPR_CASE, NULL, is_old, total);
    FR_PUSH(run->arena, choice->args, passes ? passes : fr_expr_constant(algebra, "true"));
    FR_PUSH(run->arena, choice->args,
            fr_expr_new(algebra, FR_EXPR_CAST, def->col->type, value, NULL));
    FR_PUSH(run->arena, choice->args, otherwise);
    call->filter = NULL;
    call->args = (fr_exprs){0};
    FR_PUSH(run->arena, call->args, choice);
    return call;
}

/* The window node's rows for the remembered rows and those that are due. */
static const fr_sql *after_memory(fr_run *run, const fr_staged *old, const fr_sql *due) {
    fr_arena *arena = run->arena;
    const fr_rel *window = window_of(run);
    fr_cols columns = fr_rel_columns(arena, run->step->input);
    const fr_sql *leading = fr_render_leading(arena, &columns);
    fr_sql *select = FR_SQL_NEW(arena, "SELECT %S", leading);
    fr_sql *before = FR_SQL_NEW(arena, "SELECT "), *now = FR_SQL_NEW(arena, "SELECT %S", leading);
    FR_EACH (col, columns)
        FR_SQL(before, "%I AS %V, ", memory_field(run, *col), fr_render_col(arena, *col));
    FR_EACH (def, window->defs) {
        const fr_expr *call = def->expr;
        if (window->timing->lookback == FR_LOOKBACK_TOTALS) {
            fr_col *total = fr_col_new(&run->algebra, "total", def->col->type);
            FR_SQL(before, "%I AS %V, ", memory_field(run, def->col), fr_render_col(arena, total));
            FR_SQL(now, "NULL, ");
            call = resumed(run, def, fr_expr_constant(&run->algebra, IS_OLD),
                           fr_expr_column(&run->algebra, total));
        }
        FR_SQL(select, "CAST(%V AS %V) AS %V, ", fr_render_expr(arena, call, 0), def->col->type,
               fr_render_col(arena, def->col));
    }
    FR_SQL(select, "FROM (%Strue AS " IS_OLD " FROM %S UNION ALL %Sfalse FROM %S)", before,
           old->relation, now, due);
    return select;
}

static const fr_sql *shown(const fr_run *run, const fr_sql *computed) {
    return fr_render_over(run->arena, run->step->rel, window_of(run), computed, run->job->clock);
}

static fr_staged compute(fr_run *run, const fr_sql *rows, fr_micros watermark) {
    const fr_sql *passed = in_span(run, rows, fr_all_time_upto(watermark));
    return fr_run_stage(run, FR_SQL_NEW(run->arena, "FROM %S",
                                        fr_render_over(run->arena, window_of(run), run->step->input,
                                                       passed, run->job->clock)));
}

static void start_again(fr_run *run, fr_micros watermark) {
    fr_staged all = compute(run, fr_run_from_scratch(run, run->step->input), watermark);
    bool empty = fr_point_rows(run->output->from) == 0;
    fr_run_replace(run, empty ? NULL : fr_run_current(run, run->output->table),
                   shown(run, all.relation));
    fr_staged old = recall(run, NULL);
    remember(run, &old, all.relation);
    run->step_report->rule = "recompute";
}

static fr_staged keep(fr_run *run, const fr_cols *columns, const fr_sql *rows) {
    fr_staged kept = rows ? fr_run_keep(run, columns, rows) : (fr_staged){0};
    return kept.count > 0 ? kept : (fr_staged){0};
}

void fr_run_over(fr_run *run, bool from_scratch) {
    fr_arena *arena = run->arena;
    const fr_step *step = run->step;
    fr_time_span move = fr_run_watermark(run, step->watermark);
    if (from_scratch || move.upto < move.after) {
        if (!from_scratch) fr_run_announce(run, step->input, "a watermark went back");
        start_again(run, move.upto);
        return;
    }
    fr_cols columns = fr_rel_columns(arena, step->input);
    fr_run_delta delta = fr_run_take_delta(run, step->input);
    fr_staged changed = keep(run, &step->key,
                             in_span(run, fr_render_union(arena, &columns, delta.plus, delta.minus),
                                     fr_all_time_upto(move.after)));
    fr_staged due = {0};
    if (move.upto > move.after)
        due = keep(
            run, &columns,
            in_span(run, fr_run_view_times(run, step->feeds.items, move.after, move.upto), move));
    if (changed.count + due.count == 0) return;
    run->step_report->rows_read += due.count;

    fr_narrowing keys = fr_run_same_keys(
        run, &step->key, fr_render_union(arena, &step->key, changed.relation, due.relation));
    fr_staged old = recall(run, keys.keys), computed;
    if (changed.count > 0 || step->remembered.count == 0) {
        run->step_report->rule = "recompute touched keys";
        computed =
            compute(run, fr_run_read_by(run, step->input, FR_PHASE_NEW, keys).relation, move.upto);
    } else {
        run->step_report->rule = "append what the watermark passed";
        computed = fr_run_stage(run, after_memory(run, &old, due.relation));
    }
    if (changed.count > 0) {
        fr_staged stored = fr_run_read_keys(run, run->output->table, keys.keys, &step->key_fields);
        fr_run_replace(run, stored.count > 0 ? stored.relation : NULL,
                       shown(run, computed.relation));
    } else {
        fr_run_swap(run, NULL, shown(run, in_span(run, computed.relation, move)));
    }
    remember(run, &old, computed.relation);
}
