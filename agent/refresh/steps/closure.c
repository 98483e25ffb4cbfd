/* A recursive UNION, by deleting and deriving again: whatever follows from a removed first row is
 * in doubt, and stays only if it also follows from a row that is not. */
#include "refresh/steps/run.h"

static const fr_sql *renamed(fr_arena *arena, const fr_sql *rows, const fr_cols *from,
                             const fr_cols *to) {
    return FR_SQL_NEW(arena, "(FROM (SELECT %S FROM %S) AS renamed(%S))",
                      fr_render_list(arena, from), rows, fr_render_list(arena, to));
}

/* All that follows from `first`, which has the columns of the step's input. */
static fr_staged closure_of(fr_run *run, const fr_sql *first) {
    const fr_step *step = run->step;
    const fr_sql *rows = fr_render_over(run->arena, step->rel, step->input, first, run->job->clock);
    return fr_run_stage(run, FR_SQL_NEW(run->arena, "FROM %S", rows));
}

static const fr_sql *matched(fr_arena *arena, const fr_sql *rows, const char *join,
                             const fr_sql *others, const fr_cols *columns) {
    return FR_SQL_NEW(arena, "(FROM %S AS one %V JOIN %S AS other ON %S)", rows, join, others,
                      fr_render_same_values(arena, columns));
}

/* Those of `doubted` that are still first rows, or come straight from a row that is not in doubt.
 * They have the columns of the step's input. */
static const fr_sql *supported_rows(fr_run *run, const fr_sql *doubted, const fr_cols *given) {
    fr_arena *arena = run->arena;
    const fr_cols *own = &run->step->key;
    const fr_opaque *opaque = run->step->rel->opaque;
    fr_cols made = fr_rel_columns(arena, opaque->term);
    const fr_sql *stored = fr_run_as_columns(run, fr_run_current(run, run->output->table));
    const fr_sql *certain =
        renamed(arena, matched(arena, stored, "ANTI", doubted, own), own, &opaque->self->columns);
    const fr_sql *next = fr_render_over(arena, opaque->term, opaque->self, certain, 0);
    const fr_sql *wanted = renamed(arena, doubted, own, given);
    fr_staged derived = fr_run_stage(
        run, FR_SQL_NEW(arena, "FROM %S",
                        matched(arena, renamed(arena, next, &made, given), "SEMI", wanted, given)));
    run->step_report->rows_read += derived.count;
    fr_staged first =
        fr_run_read_by(run, run->step->input, FR_PHASE_KEPT, fr_run_same_keys(run, given, wanted));
    return fr_render_union(arena, given, derived.count > 0 ? derived.relation : NULL,
                           first.count > 0 ? first.relation : NULL);
}

void fr_run_closure(fr_run *run) {
    fr_arena *arena = run->arena;
    const fr_step *step = run->step;
    fr_run_delta delta = fr_run_net_delta(run, step->input);
    if (fr_run_delta_is_empty(delta)) return;
    run->step_report->rule = delta.minus ? "delete, and derive again" : "derive";
    fr_cols given = fr_rel_columns(arena, step->input);
    const fr_sql *first = delta.plus;
    const fr_sql *doubted = delta.minus ? closure_of(run, delta.minus).relation : NULL;
    if (doubted)
        first = fr_render_union(arena, &given, first, supported_rows(run, doubted, &given));
    const fr_sql *fresh = first ? closure_of(run, first).relation : NULL;

    fr_narrowing touched =
        fr_run_same_keys(run, &step->key, fr_render_union(arena, &step->key, doubted, fresh));
    fr_staged old = fr_run_read_keys(run, run->output->table, touched.keys, &step->key_fields);
    if (old.count >= MANY_ROWS && old.count * 10 >= 9 * fr_point_rows(run->output->from))
        fr_run_announce(run, step->input, "nearly every row follows from the changed ones");
    fr_run_replace(run, old.count > 0 ? old.relation : NULL, fresh);
}
