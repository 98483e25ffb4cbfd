/* From an INSERT to the job that it makes. */
#include <inttypes.h>

#include "connect/validation.h"
#include "core/crash_point.h"
#include "core/text.h"
#include "ingest/validate.h"
#include "session/deployment.h"
#include "session/jobs.h"
#include "session/roles.h"
#include "session/table_definition.h"

bool fr_runs_streaming(const fr_run *run) {
    const fr_session_settings *settings = &run->session->settings;
    return *settings->runtime_mode ? fr_text_equal(settings->runtime_mode, "streaming")
                                   : fr_text_equal(settings->dialect, "flink");
}

const fr_object *fr_job_of_table(const fr_run *run, const fr_object *table) {
    fr_objects writers = fr_catalog_writers(run->catalog, table, run->arena);
    FR_EACH (job, writers)
        if (fr_object_has(*job, FR_JOB_OF_TABLE)) return *job;
    return NULL;
}

const char *fr_job_reason(const fr_run *run, const fr_object *target, const fr_objects *tables) {
    const fr_session_settings *settings = &run->session->settings;
    if (run->as_task || tables->count == 0 || fr_text_equal(settings->runtime_mode, "batch"))
        return NULL;
    if (*run->session->statement_set) return "it is in a statement set";
    if (fr_object_has_connector(target)) return "it writes to a sink";
    FR_EACH (table, *tables)
        if (fr_object_is_raw(*table) && !fr_raw_table_is_bounded(*table))
            return fr_arena_printf(run->arena, "%s has a source without an end",
                                   fr_run_label(run, *table));
    return fr_runs_streaming(run) ? "the runtime mode is 'streaming'" : NULL;
}

static fr_schedule schedule_of(const fr_run *run) {
    const fr_session_settings *settings = &run->session->settings;
    return (fr_schedule){FR_SCHEDULE_LAG, fr_job_lag(settings),
                         .pool = fr_unless_empty(settings->pool)};
}

static const char *hash_text(const fr_run *run, uint64_t hash) {
    return fr_arena_printf(run->arena, "%016" PRIx64, hash);
}

static const char *statement_key(const fr_run *run) {
    const fr_session_settings *settings = &run->session->settings;
    fr_sql *text = FR_SQL_NEW(run->arena, "%L %L %L", settings->schema, settings->dialect,
                              settings->time_zone);
    FR_EACH (token, run->tokens) {
        FR_SQL(text, " ");
        fr_token_normalize(token, text);
    }
    return hash_text(run, fr_hash(FR_HASH_START, text->text, text->size));
}

fr_code fr_job_keep(fr_run *run, const fr_object *job) {
    if (job->suspended && !fr_object_has(job, FR_JOB_PENDING))
        fr_run_notice(run, "the job %s has been stopped; ALTER JOB %s RESUME goes on with it",
                      fr_run_label(run, job), fr_run_label(run, job));
    fr_object *changed = fr_object_copy(run->arena, job);
    changed->schedule = schedule_of(run);
    if (changed->schedule.period == job->schedule.period) return FR_OK;
    return fr_run_put(run, changed);
}

fr_code fr_job_find_same(fr_run *run, bool *found) {
    *found = false;
    if (run->as_task || fr_text_equal(run->session->settings.runtime_mode, "batch")) return FR_OK;
    const char *key = NULL;
    FR_EACH (each, run->catalog->objects) {
        const char *its = fr_settings_get(&(*each)->properties, FR_JOB_STATEMENT);
        if (its && !key) key = statement_key(run);
        if (!its || !fr_text_equal(its, key)) continue;
        *found = run->made_job = true;
        run->ledger_key = NULL;
        fr_deployment_report(run, *each, "unchanged", NULL);
        fr_deployment_name(run, *each);
        if (!run->deployment && !(*each)->suspended)
            fr_run_notice(run, "this INSERT is running already, as the job %s",
                          fr_run_label(run, *each));
        return fr_job_keep(run, *each);
    }
    return FR_OK;
}

static bool is_in_scripts(const fr_run *run, const fr_object *job) {
    const char *written = fr_settings_get(&job->properties, FR_JOB_WRITTEN);
    FR_EACH (statement, *run->statements)
        if (statement != run->statement && statement != run->written &&
            fr_text_equal(hash_text(run, statement->hash), written))
            return true;
    return false;
}

static bool share_an_input(const fr_object *a, const fr_object *b) {
    FR_EACH (one, a->reads)
        FR_EACH (other, b->reads)
            if (fr_name_equal(one->schema, other->schema) && fr_name_equal(one->name, other->name))
                return true;
    return false;
}

/* Starting it beside the job that it was before the edit would write every row twice. */
static fr_code refuse_if_edited(fr_run *run, const fr_object *job, const fr_job_insert *insert) {
    fr_objects writers = fr_catalog_writers(run->catalog, insert->target, run->arena);
    FR_EACH (each, writers) {
        const fr_object *old = *each;
        if (old->suspended || !fr_object_has(old, FR_JOB_WRITTEN) || is_in_scripts(run, old) ||
            !(run->deployment || share_an_input(job, old)))
            continue;
        const char *label = fr_run_label(run, old);
        return fr_fail_at(
            run->err, FR_E_EXISTS, insert->syntax->table.pos,
            fr_arena_printf(run->arena,
                            "To change that job, write CREATE OR REPLACE JOB %s AS before this "
                            "INSERT. To start afresh, run STOP JOB %s first. To run both, name "
                            "this one: CREATE JOB name AS INSERT ….",
                            label, label),
            "this looks like an edit of the job %s, which writes to %s already", label,
            fr_run_label(run, insert->target));
    }
    return FR_OK;
}

static const char *free_name(const fr_run *run, const fr_object *target) {
    char stem[FR_LONGEST_NAME - 16];
    const char *given = fr_unless_empty(run->session->settings.job_name);
    fr_text_copy(stem, sizeof stem,
                 given ? given : fr_arena_printf(run->arena, "insert_into_%s", target->name));
    const char *name = fr_arena_strdup(run->arena, stem);
    for (int n = 2; fr_catalog_find(run->catalog, FR_OBJECT_JOB, fr_run_schema(run), name); n++)
        name = fr_arena_printf(run->arena, "%s_%d", stem, n);
    return name;
}

/* creation->object is NULL if a later statement of the scripts has dropped this job. */
static fr_code name_job(fr_run *run, const fr_job_insert *insert, fr_creation *creation) {
    *creation = (fr_creation){.name = {NULL, free_name(run, insert->target), 0},
                              .first = run->tokens.items,
                              .last = run->parser.end};
    run->create = (__typeof__(run->create)){.kind = run->tokens.items};
    FR_TRY(fr_creation_settle(run, FR_OBJECT_JOB, creation));
    if (!creation->object) return FR_OK;
    fr_settings *properties = &creation->object->properties;
    fr_settings_set(run->arena, properties, FR_JOB_WRITTEN, hash_text(run, run->statement->hash));
    fr_settings_set(run->arena, properties, FR_JOB_STATEMENT, statement_key(run));
    return FR_OK;
}

static fr_object *job_for_new_table(fr_run *run, const fr_object *table) {
    const fr_object *old = fr_job_of_table(run, table);
    fr_object *job = FR_ARENA_NEW(run->arena, fr_object);
    *job = (fr_object){.kind = FR_OBJECT_JOB,
                       .schema = old ? old->schema : fr_run_schema(run),
                       .name = old ? old->name : free_name(run, table)};
    fr_object_take_settings(run, job);
    fr_settings_set(run->arena, &job->properties, FR_JOB_OF_TABLE, "true");
    return job;
}

/* A declared type makes the plan cast the query's column to it. */
static void add_column(fr_run *run, fr_object *job, const fr_column *column) {
    FR_PUSH(run->arena, job->columns, {column->name, column->type, column->type});
}

static void take_query(fr_run *run, fr_object *job, const fr_job_insert *insert) {
    const fr_write_syntax *syntax = insert->syntax;
    const fr_object *target = insert->target;
    fr_sql *body = FR_SQL_NEW(run->arena, "SELECT *");
    FR_EACH (column, insert->columns) add_column(run, job, column);
    FR_EACH (fixed, syntax->partition) {
        if (!fixed->value.text) continue;
        add_column(run, job, fr_object_column(target, fixed->column.text));
        FR_SQL(body, ", %V", fixed->value.text);
    }
    FR_SQL(body, " FROM (%V\n)", syntax->query.text);
    job->body = job->columns.count > insert->columns.count ? fr_sql_str(body) : syntax->query.text;

    fr_sql *into = FR_SQL_NEW(run->arena, "INSERT INTO %I.%I ", target->schema, target->name);
    job->options = insert->hint;
    FR_EACH (option, job->options)
        FR_SQL(into, "%V%L = %L", option == job->options.items ? "WITH OPTIONS (" : ", ",
               option->key, option->value);
    FR_SQL(into, "%V(", job->options.count > 0 ? ") " : "");
    FR_EACH (column, job->columns)
        FR_SQL(into, "%V%I", column == job->columns.items ? "" : ", ", column->name);
    FR_SQL(into, ")");
    fr_settings_set(run->arena, &job->properties, FR_JOB_INTO, fr_sql_str(into));
    fr_settings_set(run->arena, &job->properties, FR_JOB_TARGET, fr_run_number(run, target->id));
}

static void notice_plan(fr_run *run, const fr_object *job, const fr_plan_facts *facts) {
    const char *label = fr_run_label(run, job);
    fr_run_notices(run, &facts->notices);
    if (facts->full_reason)
        fr_run_notice(run, "%s will be recomputed whole at each change (FULL), because of %s",
                      label, facts->full_reason);
    fr_objects inputs = fr_base_tables(run, job);
    FR_EACH (input, inputs)
        if (facts->updates && fr_settings_get(&(*input)->options, "retention"))
            fr_run_notice(run,
                          "%s has %s, which will count only the rows of %s that have not "
                          "expired",
                          label, facts->updates, fr_run_label(run, *input));
}

static fr_code compile(fr_run *run, fr_object *job, const fr_job_insert *insert) {
    const fr_fragment *query = &insert->syntax->query;
    fr_plan *plan = NULL;
    if (fr_plan_make(run->conn, run->catalog, job, &plan, run->err) != FR_OK) {
        if (job->body != query->text) run->err->sql_pos = -1;
        return fr_run_within(run, query->pos);
    }
    job->reads = fr_plan_get_facts(plan)->reads;
    *job = *fr_object_copy(run->arena, job); /* its names were the plan's */
    fr_code rc = fr_job_check(run, job, insert->target, plan, query->pos);
    if (rc == FR_OK) notice_plan(run, job, fr_plan_get_facts(plan));
    fr_plan_free(plan);
    return rc;
}

static fr_catalog_change target_change(const fr_job_insert *insert) {
    return insert->makes_target ? *insert->makes_target : (fr_catalog_change){0};
}

/* A job that replaces another keeps its rows and its cursor, so its target is given only the
 * difference. A new one has a table that stands in until its first refresh. */
static fr_code put(fr_run *run, fr_object *job, const fr_object *old, const fr_job_insert *insert) {
    const fr_object *target = insert->target;
    static const fr_field nothing = {FR_HIDDEN_PREFIX "nothing", "BOOLEAN"};
    bool goes_on =
        old && fr_job_target(run->catalog, old) == target && !fr_object_has(old, FR_JOB_ONCE);
    fr_catalog_change change = target_change(insert);
    FR_TRY(fr_role_for_writing(run, target, &change));
    FR_PUSH(run->arena, change.put, job);
    if (goes_on) {
        job->table = old->table;
        job->steps = old->steps;
        job->delivered = old->delivered;
        fr_settings_set(run->arena, &job->properties, FR_JOB_WRITER,
                        fr_settings_get(&old->properties, FR_JOB_WRITER));
        return fr_run_change(run, &change);
    }
    fr_table *stand_in = NULL;
    fr_code rc = fr_job_start_afresh(run, job);
    if (rc == FR_OK && !job->table) {
        rc = fr_table_create(run->conn, &(fr_table_spec){{(fr_field *)&nothing, 1}}, &stand_in,
                             run->err);
        job->table = stand_in;
    }
    if (rc == FR_OK) rc = fr_run_change(run, &change);
    fr_table_release(stand_in);
    fr_table_release(job->delivered);
    return rc;
}

fr_code fr_job_create(fr_run *run, const fr_job_insert *insert, const char *reason) {
    fr_creation unnamed = {0}, *creation = insert->creation;
    run->made_job = true;
    run->ledger_key = NULL;
    FR_TRY(fr_job_take_turn(run));
    if (insert->makes_target)
        (creation = &unnamed)->object = job_for_new_table(run, insert->target);
    else if (!creation)
        FR_TRY(name_job(run, insert, creation = &unnamed));
    fr_object *job = creation->object;
    if (!job) return FR_OK;
    if (!job->id) job->id = fr_store_new_id(run->agent->store);
    job->schedule = schedule_of(run);
    take_query(run, job, insert);
    FR_TRY(compile(run, job, insert));
    if (insert->makes_target) job->sql = fr_object_create_sql(run->arena, job);
    if (fr_object_has(job, FR_JOB_WRITTEN)) FR_TRY(refuse_if_edited(run, job, insert));
    FR_TRY(fr_roles_for_reading(run, job));

    const char *set = fr_unless_empty(run->session->statement_set);
    job->suspended = set != NULL;
    fr_settings_set(run->arena, &job->properties, FR_JOB_SET, set);
    fr_settings_set(run->arena, &job->properties, FR_JOB_PENDING, set);
    FR_TRY(put(run, job, creation->existing, insert));
    if (reason)
        fr_run_notice(run, "this %s is now the job %s, since %s; it lasts until STOP JOB",
                      insert->makes_target ? "query" : "INSERT", fr_run_label(run, job), reason);
    return set ? FR_OK : fr_jobs_first_pass(run, &(fr_objects){(const fr_object **)&job, 1});
}

static fr_code put_once(fr_run *run, fr_object *job, const fr_job_insert *insert,
                        const fr_sql *select) {
    fr_code rc = fr_conn_begin_write(run->conn, &job->table, 1, "INSERT", run->err);
    if (rc == FR_OK)
        rc = fr_run_outcome(
            run, select,
            fr_table_add_in_order(run->conn, job->table, select, &run->result.changed, run->err));
    FR_TRY(fr_conn_finish(run->conn, rc, run->err));
    FR_CRASH_POINT("insert.rows_kept");
    FR_TRY(fr_job_take_turn(run));
    return put(run, job, NULL, insert);
}

fr_code fr_job_send_once(fr_run *run, const fr_job_insert *insert, const fr_sql *select) {
    const fr_object *sink = insert->target;
    if (run->rehearsal) {
        fr_catalog_change change = target_change(insert);
        FR_TRY(fr_run_describe(run, select, &(fr_fields){0}));
        FR_TRY(fr_role_for_writing(run, sink, &change));
        return change.put.count > 0 && run->agent->original ? fr_run_change(run, &change) : FR_OK;
    }
    fr_object job = {
        .id = fr_store_new_id(run->agent->store),
        .kind = FR_OBJECT_JOB,
        .schema = sink->schema,
        .options = insert->hint,
        .sql = fr_sql_str(FR_SQL_NEW(run->arena, "INSERT INTO %I.%I …", sink->schema, sink->name))};
    job.name = fr_arena_printf(run->arena, "insert_%" PRId64, job.id);
    fr_object_take_settings(run, &job);
    fr_settings_set(run->arena, &job.properties, FR_JOB_ONCE, "true");
    fr_settings_set(run->arena, &job.properties, FR_JOB_TARGET, fr_run_number(run, sink->id));
    fr_table_spec spec = fr_table_spec_for(run->arena, sink);
    FR_TRY(fr_table_create(run->conn, &spec, &job.table, run->err));
    fr_code rc = put_once(run, &job, insert, select);
    fr_table_release(job.table);
    FR_TRY(rc);
    fr_journal_final(run, &(fr_object){0});
    fr_run_end_turn(run);
    if (fr_job_catch_up(run, &job) == FR_OK) return FR_OK;
    return fr_error_hint(run->err,
                         "%s%sThe rows are kept, and sent when the sink is back; DROP "
                         "JOB %s abandons them.",
                         run->err->hint, *run->err->hint ? " " : "", fr_run_label(run, &job));
}
