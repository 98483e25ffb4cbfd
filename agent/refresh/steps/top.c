/* ORDER BY with LIMIT. The table holds the first rows of its input, more of them than were asked
 * for: no row outside it sorts before a row in it. */
#include "binder/print.h"
#include "refresh/steps/run.h"

/* `stored` is the table's rows. */
static void hold(fr_run *run, const fr_sql *stored, fr_staged rows, bool complete) {
    complete = complete && rows.count < run->step->capacity;
    const fr_sql *marked = fr_held_with_flag(rows.relation, FR_TOP_COMPLETE, complete);
    if (!marked)
        marked = FR_SQL_NEW(run->arena, "(SELECT *, %V AS " FR_TOP_COMPLETE " FROM %S)",
                            complete ? "true" : "false", rows.relation);
    fr_run_replace(run, fr_point_rows(run->output->from) == 0 ? NULL : stored, marked);
}

void fr_run_refill_top(fr_run *run) {
    const fr_sql *rows = fr_run_from_scratch(run, run->step->rel);
    hold(run, fr_run_current(run, run->output->table),
         fr_run_stage(run, FR_SQL_NEW(run->arena, "SELECT * FROM %S", rows)), true);
}

/* The held rows without those that went, marked as held. */
static const fr_sql *surviving_rows(const fr_run *run, const fr_sql *held, const fr_sql *minus) {
    fr_arena *arena = run->arena;
    const fr_cols *columns = &run->step->columns;
    const fr_sql *leading = fr_render_leading(arena, columns);
    fr_strings names = fr_rendered_names(arena, columns);
    fr_held_comparison change = {held};
    if (!minus || fr_held_compare(held, minus, &names, &change))
        return FR_SQL_NEW(arena, "SELECT %Strue AS held FROM %S", leading, change.only_first);
    return FR_SQL_NEW(arena,
                      "SELECT %Sunnest(range(copies)) >= 0 AS held FROM (SELECT %Ssum(" FR_SIDE
                      ")::BIGINT AS copies FROM %S%S)",
                      leading, leading, fr_run_signed(run, (fr_run_delta){held, minus}, columns),
                      fr_render_group_by(arena, columns, true));
}

void fr_run_top(fr_run *run) {
    fr_arena *arena = run->arena;
    const fr_step *step = run->step;
    fr_run_delta delta = fr_run_net_delta(run, step->input);
    if (fr_run_delta_is_empty(delta)) return;
    run->step_report->rule = "merge";
    const fr_sql *stored =
        fr_run_read_keys(run, run->output->table, &(fr_keys){0}, &(fr_strings){0}).relation;
    bool partial = fr_run_flagged(run, stored, FR_TOP_COMPLETE, false).count > 0;

    fr_sql *rows = FR_SQL_NEW(arena, "(SELECT * FROM (%S",
                              surviving_rows(run, fr_run_as_columns(run, stored), delta.minus));
    if (delta.plus)
        FR_SQL(rows, " UNION ALL SELECT %Sfalse FROM %S", fr_render_leading(arena, &step->columns),
               fr_render_over(arena, step->rel, step->input, delta.plus, run->job->clock));
    FR_SQL(rows, ")");
    if (partial && delta.plus) {
        /* Past the last held row, a row that we never kept may come before a new one. */
        FR_SQL(rows, " QUALIFY bool_or(held) OVER (");
        fr_print_order(rows, &step->rel->order, NULL);
        FR_SQL(rows, " RANGE BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING)");
    }
    FR_SQL(rows, ")");
    fr_staged first = fr_run_stage(
        run, FR_SQL_NEW(arena, "SELECT * FROM %S",
                        fr_render_over(arena, step->rel, step->input, rows, run->job->clock)));
    if (!partial || first.count >= step->wanted) {
        hold(run, stored, first, !partial);
        return;
    }
    run->step_report->rule = "refill";
    fr_run_announce(run, step->input,
                    "so many of the first rows left that LIMIT had to look again");
    fr_run_refill_top(run);
}
