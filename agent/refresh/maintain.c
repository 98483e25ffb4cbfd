#include "refresh/maintain.h"

#include <ctype.h>
#include <string.h>

#include "core/text.h"
#include "refresh/freeze.h"
#include "refresh/steps/timed.h"
#include "store/activity.h"

/* From this size on, a change of more than half the input is cheaper to join from scratch. */
enum { LARGE_CHANGE = 100000 };

static bool same_fields(const fr_fields *a, const fr_fields *b) {
    if (a->count != b->count) return false;
    for (size_t i = 0; i < a->count; i++)
        if (strcmp(a->items[i].name, b->items[i].name) != 0 ||
            strcmp(a->items[i].type, b->items[i].type) != 0)
            return false;
    return true;
}

static fr_table_spec result_spec(const fr_plan *plan, bool derived, fr_arena *arena) {
    fr_table_spec spec = {.columns = fr_plan_stored_columns(plan, arena)};
    spec.stamped = spec.stamps_given = plan->facts.stamped;
    if (derived) {
        spec.input = plan->facts.inputs.items[0].table;
        spec.expressions = plan->derivation->expressions;
        spec.filter = plan->derivation->filter;
    }
    return spec;
}

static bool can_hold_result(const fr_plan *plan, const fr_table *table, fr_arena *arena) {
    const fr_table_spec *has = fr_table_get_spec(table);
    fr_fields columns = fr_plan_stored_columns(plan, arena);
    if (!same_fields(&has->columns, &columns) || has->stamped != plan->facts.stamped) return false;
    if (!has->input) return true;
    if (!plan->prefers_derived) return false;
    fr_table_spec wants = result_spec(plan, true, arena);
    for (size_t i = 0; i < wants.expressions.count; i++)
        if (strcmp(has->expressions.items[i], wants.expressions.items[i]) != 0) return false;
    return has->input == wants.input && fr_text_equal(has->filter, wants.filter);
}

fr_code fr_plan_create_state(fr_conn *conn, const fr_plan *plan, fr_table *old_result,
                             fr_arena *arena, fr_plan_state *out, fr_error *err) {
    *out = (fr_plan_state){0};
    fr_code rc = FR_OK;
    for (size_t i = 0; i < plan->hidden.count + plan->facts.freezes && rc == FR_OK; i++) {
        fr_table *table = NULL;
        fr_table_spec spec = result_spec(plan, false, arena);
        if (i < plan->hidden.count) spec = (fr_table_spec){plan->hidden.items[i], .forgets = true};
        rc = fr_table_create(conn, &spec, &table, err);
        if (rc == FR_OK) FR_PUSH(arena, out->steps, table);
    }
    if (rc == FR_OK && old_result && can_hold_result(plan, old_result, arena)) {
        out->result = old_result;
    } else if (rc == FR_OK) {
        fr_table_spec spec = result_spec(plan, plan->prefers_derived, arena);
        rc = fr_table_create(conn, &spec, &out->result, err);
    }
    if (rc == FR_OK) return FR_OK;
    FR_EACH (table, out->steps) fr_table_release(*table);
    *out = (fr_plan_state){0};
    return rc;
}

static void note_join(void *found, fr_rel *rel) {
    if (rel->kind == FR_REL_JOIN) *(bool *)found = true;
}

/* How many rows of the inputs have changed, and how many there are. */
static void count_inputs(const fr_maintain_job *job, int64_t *changed, int64_t *rows) {
    *changed = *rows = 0;
    for (size_t i = 0; i < job->plan->facts.inputs.count; i++) {
        const fr_input_range *range = &job->ranges[i];
        *changed += range->to.added - range->from.added + range->to.removed - range->from.removed;
        *rows += fr_point_rows(range->to);
    }
}

/* Filtering and merging cost what the delta has, however large. Following keys costs several times
 * that, and stages it. */
static bool cheaper_from_scratch(const fr_run *run, int64_t changed, int64_t rows) {
    const fr_maintain_job *job = run->job;
    if (job->plan->time.awaited.count > 0) return false;
    if (fr_run_weigh(run, changed) < LARGE_CHANGE || changed < rows / 2) return false;
    bool follows_keys = false;
    FR_EACH (step, job->plan->steps) {
        if ((*step)->evaluates_once) return false;
        follows_keys |= (*step)->kind == FR_STEP_KEYED || (*step)->kind == FR_STEP_ROWWISE;
        fr_rel_visit((*step)->rel, note_join, &follows_keys);
    }
    return follows_keys;
}

static void run_step(fr_run *run, bool from_scratch) {
    if (fr_table_get_spec(run->output->table)->input) {
        fr_run_derived(run);
        return;
    }
    fr_step_kind kind = run->step->kind;
    if (from_scratch && run->job->last_clock == 0) fr_run_count_all_late(run);
    if (from_scratch && kind != FR_STEP_OVER && kind != FR_STEP_SESSIONS) {
        fr_run_recompute(run);
        return;
    }
    switch (kind) {
    case FR_STEP_CLOSING: fr_run_closing(run); break;
    case FR_STEP_OVER: fr_run_over(run, from_scratch); break;
    case FR_STEP_SESSIONS: fr_run_sessions(run, from_scratch); break;
    case FR_STEP_LINEAR: fr_run_linear(run); break;
    case FR_STEP_ADDITIVE: fr_run_additive(run); break;
    case FR_STEP_KEYED: fr_run_keyed(run); break;
    case FR_STEP_ROWWISE: fr_run_rowwise(run); break;
    case FR_STEP_TOP: fr_run_top(run); break;
    case FR_STEP_CLOSURE: fr_run_closure(run); break;
    case FR_STEP_WHOLE: fr_run_whole(run); break;
    }
}

/* The error is about SQL that the user never saw: its position and column names mean nothing. */
static void hide_generated_sql(fr_error *err) {
    static const char phrase[] = " when casting from source column c";
    err->sql_pos = -1;
    char *start = strstr(err->message, phrase);
    if (!start || !isdigit((unsigned char)start[strlen(phrase)])) return;
    const char *rest = start + strlen(phrase);
    rest += strspn(rest, "0123456789");
    memmove(start, rest, strlen(rest) + 1);
}

static fr_code run_steps(fr_conn *conn, const fr_maintain_job *job, fr_arena *arena,
                         fr_maintain_report *report, fr_error *err) {
    const fr_plan *plan = job->plan;
    size_t inputs = plan->facts.inputs.count;
    *report = (fr_maintain_report){.needed_from = INT64_MAX};
    if (job->state.steps.count != plan->hidden.count ||
        (fr_table_get_spec(job->state.result)->input && !plan->derivation))
        return fr_fail(err, FR_E_INTERNAL, "Make the table again with CREATE OR REPLACE.",
                       "the stored state was not made for this query");
    fr_run run = {
        .conn = conn,
        .arena = arena,
        .algebra = {arena, plan->algebra->columns},
        .plan = plan,
        .job = job,
        .sources = fr_arena_alloc(arena, inputs + plan->steps.count, sizeof(fr_run_source)),
        .report = report,
        .err = err,
    };
    for (size_t i = 0; i < inputs; i++)
        run.sources[i] = (fr_run_source){plan->facts.inputs.items[i].table, job->ranges[i].from,
                                         job->ranges[i].to};
    bool from_scratch = job->rebuild || plan->facts.full_reason;
    int64_t changed = 0, rows = 0;
    count_inputs(job, &changed, &rows);
    if (!from_scratch && cheaper_from_scratch(&run, changed, rows)) {
        report->recomputed = "most of its input changed, so starting again was cheaper";
        from_scratch = true;
    }
    /* With more rows DuckDB's threads are worth its time to plan. */
    if ((from_scratch ? rows : changed) < LARGE_CHANGE) fr_conn_start_holding(conn);

    for (size_t i = 0; i < plan->steps.count && run.rc == FR_OK; i++) {
        fr_micros start = fr_monotonic();
        fr_step_report done = {0};
        fr_activity_at_step(conn, i + 1, plan->steps.count);
        run.step = plan->steps.items[i];
        run.step_report = &done;
        run.output = &run.sources[inputs + i];
        fr_table *table = i + 1 == plan->steps.count ? job->state.result
                                                     : job->state.steps.items[run.step->table];
        fr_point point = fr_table_point_in(conn, table);
        *run.output = (fr_run_source){table, point, point};
        run_step(&run, from_scratch);
        run.step_report = NULL;
        done.duration = fr_monotonic() - start;
        report->rows_read += done.rows_read;
        FR_PUSH(arena, report->steps, done);
    }
    return run.rc;
}

fr_code fr_maintain(fr_conn *conn, const fr_maintain_job *job, fr_arena *arena,
                    fr_maintain_report *report, fr_error *err) {
    fr_maintain_job steps = *job;
    steps.state = fr_state_of_steps(job->plan, job->state);
    int64_t from = fr_table_point_in(conn, steps.state.result).version;
    fr_code rc = run_steps(conn, &steps, arena, report, err);
    if (rc == FR_OK && job->plan->facts.freezes)
        rc = fr_pass_on_unfrozen(conn, job, from, arena, report, err);
    if (rc != FR_OK) hide_generated_sql(err);
    return rc;
}
