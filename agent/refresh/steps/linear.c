/* The steps without keys: one that stores a linear tree, one that only vouches for it, and one that
 * starts again. */
#include "refresh/steps/timed.h"

void fr_run_recompute(fr_run *run) {
    const fr_step *step = run->step;
    if (step->kind == FR_STEP_TOP) {
        fr_run_refill_top(run);
    } else {
        const fr_table *table = run->output->table;
        bool empty = fr_point_rows(run->output->from) == 0;
        fr_run_replace(run, empty ? NULL : fr_run_current(run, table),
                       fr_run_from_scratch(run, step->rel));
    }
    FR_EACH (distinct, step->distincts) {
        fr_run_forget_counts(run, distinct);
        fr_run_consider_counting(run, distinct);
    }
    run->step_report->rule = "recompute";
}

void fr_run_linear(fr_run *run) {
    fr_run_delta delta = fr_run_take_delta(run, run->step->input);
    if (fr_run_delta_is_empty(delta)) return;
    run->step_report->rule = delta.minus ? "apply changes" : "append";
    if (delta.minus) delta = fr_run_hold_delta(run, run->step->input, delta);
    if (fr_run_apply(run, delta.minus, delta.plus)) return;
    /* Say, a row was changed behind our back. */
    run->report->recomputed = "a row to remove was not among the stored rows";
    fr_run_recompute(run);
}

void fr_run_whole(fr_run *run) {
    const fr_step *step = run->step;
    bool changed =
        run->job->clock != run->job->last_clock && (fr_rel_facts(step->rel) & FR_FACT_CLOCK);
    fr_rels scans = fr_rel_scans(run->arena, step->rel);
    FR_EACH (scan, scans) {
        const fr_run_source *source = &run->sources[fr_scan_source(*scan)];
        changed |=
            source->to.added != source->from.added || source->to.removed != source->from.removed;
    }
    if (!changed && !fr_run_watermark_moves(run, step->rel)) return;
    if (step->hint) fr_run_announce(run, step->rel, step->construct);
    fr_run_recompute(run);
}

/* Counts the rows that pass. Computing what can fail makes a bad value fail the refresh, and not
 * whoever reads the table later. */
static int64_t count_derived(fr_run *run, const fr_sql *rows, bool evaluate) {
    const fr_derivation *derivation = run->plan->derivation;
    fr_sql *select = FR_SQL_NEW(run->arena, "SELECT count(*)");
    if (evaluate)
        FR_EACH (expr, derivation->fallible) FR_SQL(select, ", max(hash(%V))", *expr);
    FR_SQL(select, " FROM %S WHERE %V", rows, derivation->filter ? derivation->filter : "true");
    int64_t count = 0;
    fr_run_numbers(run, select, &count, 1);
    return count;
}

void fr_run_derived(fr_run *run) {
    const fr_run_source *input = &run->sources[0];
    fr_point own = run->output->from;
    fr_sql *came = FR_SQL_NEW(run->arena, "");
    int64_t added = 0;
    int64_t removed = 0;
    if (input->to.version == own.version) return;
    if (run->job->rebuild) {
        fr_table_sql_at(came, run->conn, input->table, input->to.version);
        run->step_report->rows_read = fr_point_rows(input->to);
        removed = fr_point_rows(own);
    } else {
        int64_t gone = input->to.removed - input->from.removed;
        run->step_report->rows_read = input->to.added - input->from.added + gone;
        if (input->to.added > input->from.added)
            fr_table_sql_added(came, run->conn, input->table, input->from.version,
                               input->to.version);
        fr_sql *went = FR_SQL_NEW(run->arena, "");
        fr_table_sql_removed(went, run->conn, input->table, input->from.version, input->to.version);
        if (gone > 0) removed = count_derived(run, went, false);
    }
    if (came->size > 0) added = count_derived(run, came, true);
    run->step_report->rule = "check";
    if (run->rc == FR_OK)
        fr_table_advance(run->conn, run->output->table, input->to.version, added, removed);
}
