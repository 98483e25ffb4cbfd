/* The general rule: find the touched keys, run the step's own SQL on just those, and write the
 * difference. */
#include "refresh/steps/run.h"

static fr_staged stored_rows(fr_run *run, fr_keys *keys) {
    if (fr_point_rows(run->output->from) == 0) return (fr_staged){0};
    return fr_run_read_keys(run, run->output->table, keys, &run->step->key_fields);
}

/* For a step that picks each key's first rows: the input rows that may be among them now, or NULL
 * if nothing can have changed. Only a key that lost one of its first rows is read again. */
static const fr_sql *contending_rows(fr_run *run, fr_run_delta delta, const fr_staged *old) {
    fr_arena *arena = run->arena;
    const fr_step *step = run->step;
    const fr_cols *columns = &step->contenders;
    run->step_report->rule = "merge";
    if (old->count == 0) return delta.plus;
    fr_sql *held = FR_SQL_NEW(arena, "(SELECT ");
    for (size_t i = 0; i < columns->count; i++)
        FR_SQL(held, "stored.%I AS %V, ", step->contender_fields.items[i],
               fr_render_col(arena, columns->items[i]));
    FR_SQL(held, "true AS __fr_filler FROM %S AS stored)", old->relation);
    const fr_sql *rows = fr_render_union(arena, columns, held, delta.plus);
    fr_staged lost = {0};
    if (delta.minus)
        lost = fr_run_stage(run,
                            FR_SQL_NEW(arena, "SELECT * FROM %S AS one SEMI JOIN %S AS other ON %S",
                                       held, delta.minus, fr_render_same_values(arena, columns)));
    if (lost.count == 0) return delta.plus ? rows : NULL;
    run->step_report->rule = "merge, and recompute some keys";
    fr_staged again = fr_run_read_by(run, step->input, FR_PHASE_NEW,
                                     fr_run_same_keys(run, &step->key, lost.relation));
    return fr_render_union(arena, columns, again.relation,
                           FR_SQL_NEW(arena,
                                      "(SELECT * FROM %S AS one ANTI JOIN %S AS other ON %S)", rows,
                                      lost.relation, fr_render_same_values(arena, &step->key)));
}

void fr_run_keyed(fr_run *run) {
    fr_arena *arena = run->arena;
    const fr_step *step = run->step;
    fr_run_delta delta = fr_run_net_delta(run, step->input);
    if (fr_run_delta_is_empty(delta)) return;
    run->step_report->rule = "recompute touched keys";
    fr_narrowing touched = fr_run_same_keys(
        run, &step->key, fr_render_union(arena, &step->key, delta.plus, delta.minus));
    fr_staged old = stored_rows(run, touched.keys);
    const fr_sql *rows = step->contenders.count > 0
                             ? contending_rows(run, delta, &old)
                             : fr_run_read_by(run, step->input, FR_PHASE_NEW, touched).relation;
    if (!rows) return;
    fr_run_replace(run, old.count > 0 ? old.relation : NULL,
                   fr_render_over(arena, step->rel, step->input, rows, run->job->clock));
}

/* The kept input rows that the clock or a change in some lookup concerns, each once; or NULL. */
static const fr_sql *concerned_rows(fr_run *run, const fr_cols *columns) {
    fr_arena *arena = run->arena;
    const fr_step *step = run->step;
    FR_LIST(fr_narrowing) changes = {0};
    bool every_row = false;
    FR_EACH (lookup, step->lookups) {
        if (lookup->frozen) continue;
        fr_run_delta delta = fr_run_net_delta(run, lookup->rel);
        fr_cols own = fr_rel_columns(arena, lookup->rel);
        delta.plus = fr_render_union(arena, &own, delta.plus,
                                     fr_run_rows_flipping(run, lookup->rel, lookup->clock_tests));
        if (fr_run_delta_is_empty(delta)) continue;
        every_row |= lookup->links.count == 0;
        fr_links links = {0};
        FR_EACH (link, lookup->links) FR_PUSH(arena, links, fr_link_reversed(*link));
        FR_PUSH(
            arena, changes,
            fr_run_linked_keys(run, &links, fr_render_union(arena, &own, delta.plus, delta.minus)));
    }
    const fr_sql *list = fr_render_list(arena, columns);
    if (every_row) {
        fr_run_announce(
            run, step->input,
            fr_arena_printf(arena, "%s that every row depends on changed", step->construct));
        fr_staged all = fr_run_read(run, step->input, FR_PHASE_KEPT, &(fr_narrowings){0});
        return fr_run_stage(run, FR_SQL_NEW(arena, "SELECT %S FROM %S", list, all.relation))
            .relation;
    }
    const fr_sql *rows = fr_run_rows_flipping(run, step->input, step->clock_tests);
    size_t reads = rows != NULL;
    FR_EACH (change, changes) {
        fr_staged found = fr_run_read_by(run, step->input, FR_PHASE_KEPT, *change);
        if (found.count == 0) continue;
        rows = fr_render_union(arena, columns, rows, found.relation);
        reads++;
    }
    if (reads < 2) return rows;
    return fr_run_stage(run, FR_SQL_NEW(arena, "SELECT DISTINCT ON (%S) %S FROM %S",
                                        fr_render_list(arena, &step->key), list, rows))
        .relation;
}

void fr_run_rowwise(fr_run *run) {
    fr_arena *arena = run->arena;
    const fr_step *step = run->step;
    fr_cols columns = fr_rel_columns(arena, step->input);
    fr_run_delta delta = fr_run_net_delta(run, step->input);
    const fr_sql *concerned = concerned_rows(run, &columns);
    const fr_sql *going = fr_render_union(arena, &columns, delta.minus, concerned);
    const fr_sql *coming = fr_render_union(arena, &columns, delta.plus, concerned);
    if (!going && !coming) return;
    run->step_report->rule = "recompute touched rows";

    fr_staged old = {0};
    if (going) old = stored_rows(run, fr_run_same_keys(run, &step->key, going).keys);
    const fr_sql *fresh = NULL;
    if (coming) {
        fr_stand_ins stand_ins = {0};
        FR_PUSH(arena, stand_ins, (fr_stand_in){step->input, coming});
        FR_EACH (lookup, step->lookups) {
            fr_narrowing narrowing = {0};
            if (!lookup->single_row) narrowing = fr_run_linked_keys(run, &lookup->links, coming);
            fr_staged rows = fr_run_read_by(run, lookup->rel, FR_PHASE_NEW, narrowing);
            FR_PUSH(arena, stand_ins, (fr_stand_in){lookup->rel, rows.relation});
        }
        fresh = fr_render_rel(arena, step->rel, &stand_ins, run->job->clock);
    }
    if (concerned)
        fr_run_replace(run, old.count > 0 ? old.relation : NULL, fresh);
    else /* other input rows, and so other ids */
        fr_run_swap(run, &old, fresh);
}
