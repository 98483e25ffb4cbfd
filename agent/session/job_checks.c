/* Whether a job and its target fit each other. */
#include "connect/sink_plan.h"
#include "core/text.h"
#include "ingest/validate.h"
#include "session/jobs.h"
#include "session/readers.h"
#include "session/table_definition.h"
#include "store/merge_rules.h"

static fr_code find_updates(fr_run *run, const fr_plan_facts *facts, const char **why);

/* For a dynamic table or a job. */
static fr_code find_updates_of(fr_run *run, const fr_object *object, const char **why) {
    fr_conn *conn = NULL;
    fr_plan *plan = NULL;
    fr_code rc = fr_conn_open(run->agent->store, &conn, run->err);
    if (rc == FR_OK) rc = fr_conn_use(conn, object->search_schema, object->time_zone, run->err);
    if (rc == FR_OK) rc = fr_plan_make(conn, run->catalog, object, &plan, run->err);
    if (rc == FR_OK) rc = find_updates(run, fr_plan_get_facts(plan), why);
    fr_plan_free(plan);
    fr_conn_close(conn);
    return rc == FR_OK ? FR_OK : fr_run_within(run, -1);
}

static fr_code find_updates_in(fr_run *run, const fr_object *input, const char **why) {
    const char *label = fr_run_label(run, input);
    if (input->kind == FR_OBJECT_DYNAMIC_TABLE) {
        FR_TRY(find_updates_of(run, input, why));
        if (*why) *why = fr_arena_printf(run->arena, "%s in %s", *why, label);
    } else if (fr_object_is_raw(input) && fr_raw_table_has_changes(input)) {
        *why = fr_arena_printf(run->arena, "the changes that %s reads", label);
    } else if (input->primary_key.count > 0) {
        *why = fr_arena_printf(run->arena, "the PRIMARY KEY of %s", label);
    } else if (!fr_object_has_connector(input)) {
        fr_objects writers = fr_catalog_writers(run->catalog, input, run->arena);
        FR_EACH (job, writers) {
            if (*why) break;
            FR_TRY(find_updates_of(run, *job, why));
            if (*why) *why = fr_arena_printf(run->arena, "%s in the job %s", *why, (*job)->name);
        }
    }
    return FR_OK;
}

/* *why, which starts as NULL, stays so if rows are only ever added. */
static fr_code find_updates(fr_run *run, const fr_plan_facts *facts, const char **why) {
    *why = fr_arena_strdup(run->arena, facts->updates);
    FR_EACH (input, facts->inputs) {
        const fr_object *object = fr_catalog_by_id(run->catalog, input->object_id);
        if (!*why && input->passes_removals) FR_TRY(find_updates_in(run, object, why));
    }
    return FR_OK;
}

static fr_code plan_sink(fr_run *run, const fr_object *job, const fr_object *sink,
                         fr_sink_plan *plan) {
    fr_object *hinted = fr_table_in_clear(run, sink);
    FR_EACH (hint, job->options)
        fr_settings_set(run->arena, &hinted->options, hint->key, hint->value);
    fr_validation validation = {.untrusted = run->session->trust != FR_TRUST_OWNER,
                                .allow_paths = run->agent->config.allow_paths,
                                .previous = &sink->options};
    if (fr_sink_plan_make(hinted, run->arena, plan, &validation, run->err) == FR_OK) return FR_OK;
    return fr_error_context(run->err, "%s cannot be written to", fr_run_label(run, sink));
}

static fr_code refuse_updates(fr_run *run, const fr_sink_plan *sink, const char *why, int32_t pos) {
    return fr_fail_at(run->err, FR_E_UNSUPPORTED, pos, fr_sink_plan_mend(sink),
                      "%s takes only appends, and this query updates its rows, because of %s",
                      fr_run_label(run, sink->object), why);
}

static fr_code check_columns(fr_run *run, const fr_object *job, const fr_object *target) {
    FR_EACH (written, job->columns) {
        const fr_column *column = fr_object_column(target, written->name);
        if (!column || column->computed_sql || column->is_virtual ||
            !fr_text_equal(column->type, written->type))
            return fr_fail(run->err, FR_E_CONFLICT, "Replace or drop the job first.",
                           "the job %s writes %s to the column %s of %s", fr_run_label(run, job),
                           written->type, written->name, fr_run_label(run, target));
    }
    FR_EACH (column, target->columns) {
        bool needed = column->not_null || fr_is_key_column(target, column->name);
        if (needed && !column->computed_sql && !column->is_virtual && !column->default_sql &&
            !fr_object_column(job, column->name))
            return fr_fail(run->err, FR_E_INVALID, "Give it a value in the INSERT, or a DEFAULT.",
                           "the job %s gives no value for the column %s of %s, which cannot be "
                           "NULL",
                           fr_run_label(run, job), column->name, fr_run_label(run, target));
        if (fr_is_key_column(target, column->name) && column->computed_sql &&
            fr_object_has_connector(target))
            return fr_fail(run->err, FR_E_UNSUPPORTED, "Compute it in the query.",
                           "a sink's key cannot have the computed column %s", column->name);
    }
    return FR_OK;
}

static fr_code check_no_cycle(fr_run *run, const fr_object *job, const fr_object *target,
                              const fr_plan_facts *facts, int32_t pos) {
    fr_objects reached = fr_catalog_downstream(run->catalog, target, run->arena);
    FR_EACH (input, facts->inputs) {
        if (input->object_id != target->id && !fr_objects_have(&reached, input->object_id))
            continue;
        const fr_object *read = fr_catalog_by_id(run->catalog, input->object_id);
        return fr_fail_at(run->err, FR_E_INVALID, pos,
                          "Data flows one way. To run it once, first SET "
                          "'execution.runtime-mode' = 'batch'.",
                          "this would make a cycle: %s would read %s, which gets what it writes",
                          fr_run_label(run, job), fr_run_label(run, read));
    }
    return FR_OK;
}

static fr_code check_merging(fr_run *run, const fr_object *target, const fr_plan_facts *facts,
                             int32_t pos) {
    fr_merge_rules rules;
    const char *why = NULL;
    FR_TRY(fr_merge_rules_read(target, run->arena, &rules, NULL, run->err));
    for (size_t i = 0; i < target->columns.count; i++) {
        if (!fr_merge_refuses_retractions(&rules, &rules.columns[i])) continue;
        FR_TRY(find_updates(run, facts, &why));
        if (!why) break;
        const char *name = target->columns.items[i].name;
        return fr_fail_at(
            run->err, FR_E_UNSUPPORTED, pos,
            fr_arena_printf(run->arena,
                            "To keep every value that %s has ever been given, set "
                            "'fields.%s.ignore-retract' = 'true'.",
                            name, name),
            "'%s' cannot take a value of %s back, and this query updates its rows, because of %s",
            rules.columns[i].function->name, name, why);
    }
    return FR_OK;
}

fr_code fr_job_check(fr_run *run, fr_object *job, const fr_object *target, const fr_plan *plan,
                     int32_t query_pos) {
    const fr_plan_facts *facts = fr_plan_get_facts(plan);
    FR_TRY(check_no_cycle(run, job, target, facts, query_pos));
    if (check_columns(run, job, target) != FR_OK) return fr_run_blame(run, query_pos);
    fr_settings_set(run->arena, &job->properties, FR_JOB_UPDATES, facts->updates);
    if (!fr_object_has_connector(target)) return check_merging(run, target, facts, query_pos);
    fr_sink_plan sink;
    const char *why = NULL;
    FR_TRY(plan_sink(run, job, target, &sink));
    if (sink.input != FR_SINK_APPENDS) return FR_OK;
    FR_TRY(find_updates(run, facts, &why));
    if (why)
        return refuse_updates(run, &sink, why,
                              query_pos + (facts->updates ? FR_MAX(facts->updates_pos, 0) : 0));
    fr_settings_set(run->arena, &job->properties, FR_JOB_APPENDS_ONLY, "true");
    return FR_OK;
}

fr_code fr_check_writers(fr_run *run, const fr_object *after, const fr_objects *dropped) {
    const fr_object *before = fr_catalog_by_id(run->catalog, after->id);
    if (!before || after->kind != FR_OBJECT_TABLE) return FR_OK;
    fr_objects jobs = fr_catalog_writers(run->catalog, before, run->arena);
    FR_EACH (job, jobs) {
        if (fr_objects_have(dropped, (*job)->id)) continue;
        if (fr_object_has_connector(before) != fr_object_has_connector(after) ||
            fr_text_equal(fr_settings_get(&after->options, "role"), "source"))
            return fr_fail(run->err, FR_E_CONFLICT, "Drop the job first.",
                           "the job %s writes to %s, whose role this would change",
                           fr_run_label(run, *job), fr_run_label(run, before));
        if (fr_object_has(*job, FR_JOB_ONCE)) continue;
        FR_TRY(check_columns(run, *job, after));
        if (!fr_object_has_connector(after)) continue;
        fr_sink_plan sink;
        const char *why = NULL;
        FR_TRY(plan_sink(run, *job, after, &sink));
        if (sink.input == FR_SINK_APPENDS) FR_TRY(find_updates_of(run, *job, &why));
        if (!why) continue;
        refuse_updates(run, &sink, why, -1);
        return fr_error_context(run->err, "the job %s", fr_run_label(run, *job));
    }
    return FR_OK;
}
