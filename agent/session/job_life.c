/* Starting jobs, waiting for them, and the statements that steer them. */
#include <inttypes.h>
#include <stdlib.h>
#include <sys/random.h>

#include "core/text.h"
#include "deliver/cursor.h"
#include "deliver/deliverer.h"
#include "refresh/refresher.h"
#include "session/deployment.h"
#include "session/handlers.h"
#include "session/jobs.h"
#include "session/listing.h"
#include "session/table_definition.h"

fr_code fr_job_take_turn(fr_run *run) {
    fr_conn_set_deadline(run->conn, 0);
    FR_TRY(fr_session_check_cancelled(run->session, run->err));
    if (run->has_turn) return FR_OK;
    FR_TRY(fr_session_take_turn(run->session, run->err));
    run->has_turn = true;
    fr_session_hold_sources(run->session);
    /* Refreshes change the catalog too, but nothing that this statement has checked. */
    const fr_catalog *now = fr_catalog_acquire(run->agent->store);
    bool same = now->objects.count <= run->catalog->objects.count;
    FR_EACH (object, run->catalog->objects) {
        const fr_object *there = fr_catalog_by_id(now, (*object)->id);
        same = same && (there ? fr_text_equal(there->sql, (*object)->sql)
                              : fr_object_has(*object, FR_JOB_ONCE));
    }
    fr_catalog_release(now);
    if (same) return FR_OK;
    return fr_fail(run->err, FR_E_CONFLICT, "Nothing was written: repeat the statement.",
                   "another statement has just changed a definition");
}

const char *fr_job_new_token(fr_arena *arena) {
    uint64_t random[2];
    if (getentropy(random, sizeof random) != 0) abort();
    return fr_arena_printf(arena, "%016" PRIx64 "%016" PRIx64, random[0], random[1]);
}

fr_code fr_job_start_afresh(fr_run *run, fr_object *job) {
    static const fr_field nothing = {FR_HIDDEN_PREFIX "nothing", "BOOLEAN"};
    fr_settings_set(run->arena, &job->properties, FR_JOB_WRITER, fr_job_new_token(run->arena));
    return fr_table_create(run->conn, &(fr_table_spec){{(fr_field *)&nothing, 1}, .forgets = true},
                           &job->delivered, run->err);
}

static bool is_cancelled(void *session) {
    return fr_session_check_cancelled(session, &(fr_error){0}) != FR_OK;
}

fr_code fr_job_catch_up(fr_run *run, const fr_object *job) {
    if (!fr_object_has(job, FR_JOB_ONCE)) {
        FR_TRY(fr_sources_catch_up(run, job, false));
        if (fr_refresher_refresh_job(run->agent->refresher, job->id, run->err) != FR_OK)
            return fr_run_within(run, -1);
    }
    return fr_deliverer_flush(run->agent->deliverer, job->id, is_cancelled, run->session, run->err);
}

fr_code fr_jobs_first_pass(fr_run *run, const fr_objects *jobs) {
    fr_store *store = run->agent->store;
    fr_code rc = fr_refresher_refresh(run->agent->refresher, jobs->items[0]->id, false, run->err);
    const fr_catalog *catalog = fr_catalog_acquire(store);
    fr_catalog_change undo = {0};
    FR_EACH (each, *jobs) {
        const fr_object *job = fr_catalog_by_id(catalog, (*each)->id);
        const fr_object *target = job ? fr_job_target(catalog, job) : NULL;
        if (!target) continue;
        fr_cursor done = fr_delivery_read(store, job).done;
        if (done.point.added > 0) fr_journal_final(run, target);
        bool has_own_table = fr_object_has(job, FR_JOB_OF_TABLE);
        /* A table that it has replaced cannot be brought back. */
        if (done.input || (has_own_table && fr_catalog_by_id(run->catalog, target->id))) continue;
        FR_PUSH(run->arena, undo.drop, job);
        if (has_own_table) FR_PUSH(run->arena, undo.drop, target);
    }
    if (rc != FR_OK) {
        run->err->sql_pos = -1;
        if (undo.drop.count < jobs->count ||
            fr_catalog_apply(run->conn, &undo, &(fr_error){0}) != FR_OK)
            fr_error_hint(run->err, "%s%sThe job is kept, and tried again; SHOW JOBS follows it.",
                          run->err->hint, *run->err->hint ? " " : "");
    }
    fr_catalog_release(catalog);
    if (rc != FR_OK || run->rehearsal || !run->session->settings.waits_for_jobs) return rc;
    fr_run_end_turn(run);
    FR_EACH (job, *jobs) FR_TRY(fr_job_catch_up(run, *job));
    return FR_OK;
}

fr_code fr_jobs_await_silence(fr_run *run, const fr_objects *objects) {
    bool any = false;
    FR_EACH (job, *objects) {
        if ((*job)->kind != FR_OBJECT_JOB) continue;
        any = true;
        /* A delivery that has this turn ends first, and a later one finds the job changed. */
        FR_TRY(fr_conn_begin_write(run->conn, &(*job)->delivered, 1, "JOB", run->err));
        FR_TRY(fr_conn_finish(run->conn, FR_OK, run->err));
    }
    if (any) fr_deliverer_follow(run->agent->deliverer);
    return FR_OK;
}

fr_code fr_create_job(fr_run *run) {
    fr_parser *parser = &run->parser;
    fr_creation creation = fr_creation_start(run);
    fr_write_syntax syntax = {0};
    fr_expect(parser, "AS");
    fr_refuse(parser, "EXECUTE STATEMENT SET|BEGIN STATEMENT SET|STATEMENT SET",
              "naming a statement set", "SET 'pipeline.name' names its jobs.");
    fr_expect(parser, "INSERT");
    fr_parse_insert(parser, &syntax);
    FR_TRY(fr_creation_settle(run, FR_OBJECT_JOB, &creation));
    if (creation.unchanged) return fr_job_keep(run, creation.unchanged);
    return creation.object ? fr_insert_parsed(run, &syntax, &creation) : FR_OK;
}

/* A name, or in quotes a name or an id, as Flink writes it. *out is NULL only after IF EXISTS. */
static fr_code read_job(fr_run *run, const fr_object **out) {
    fr_parser *parser = &run->parser;
    unsigned flags = fr_accept(parser, "IF EXISTS") ? FR_FIND_OR_NULL : 0;
    fr_qualified name = {.pos = parser->at->pos};
    if (!fr_peek(parser, "'")) {
        name = fr_parse_qualified(parser, "a job's name");
        return parser->failed ? run->err->code : fr_run_find(run, FR_OBJECT_JOB, name, flags, out);
    }
    name.name = fr_parse_string(parser, "a job's name");
    FR_EACH (job, run->catalog->objects) {
        *out = *job;
        if ((*job)->kind == FR_OBJECT_JOB &&
            (fr_text_equal(fr_run_number(run, (*job)->id), name.name) ||
             fr_name_equal(fr_run_label(run, *job), name.name)))
            return FR_OK;
    }
    return fr_run_find(run, FR_OBJECT_JOB, name, flags, out);
}

static fr_code set_stopped(fr_run *run, const fr_object *job, bool stopped) {
    FR_TRY(fr_parse_end(&run->parser));
    if (!job) return FR_OK;
    fr_object *changed = fr_object_copy(run->arena, job);
    changed->suspended = stopped;
    FR_TRY(fr_run_put(run, changed)); /* even if it was running: that retries a failed sink */
    return fr_jobs_await_silence(run, &(fr_objects){&job, 1});
}

fr_code fr_stop_job(fr_run *run) {
    const fr_object *job = NULL;
    FR_TRY(read_job(run, &job));
    if (fr_accept(&run->parser, "WITH SAVEPOINT"))
        fr_run_notice(run, "no savepoint is needed: a stopped job keeps its place");
    fr_refuse(&run->parser, "WITH DRAIN", "WITH DRAIN, which closes every window,",
              "Run REFRESH JOB first to deliver all that is complete.");
    return set_stopped(run, job, true);
}

/* Under a new name as a writer, so that whatever the sink remembers of the old does not count. */
static fr_code resync(fr_run *run, const fr_object *job) {
    bool from_now = fr_accept(&run->parser, "FROM NOW");
    FR_TRY(fr_parse_end(&run->parser));
    if (!job) return FR_OK;
    fr_object *changed = fr_object_copy(run->arena, job);
    changed->suspended = false;
    FR_TRY(fr_job_start_afresh(run, changed));
    fr_capture result = {.table = job->table};
    fr_store_capture(run->agent->store, &result, 1, run->arena);
    if (fr_job_has_lost_hold(&result))
        fr_settings_set(run->arena, &changed->properties, FR_JOB_RESYNC,
                        from_now ? FR_RESYNC_FROM_NOW : "all");
    fr_code rc = FR_OK;
    if (from_now) {
        fr_cursor now = {job->table, result.point};
        rc = fr_conn_begin_write(run->conn, &changed->delivered, 1, "JOB", run->err);
        if (rc == FR_OK)
            fr_delivery_write(run->conn, changed, &(fr_delivery){now, now, result.progress});
        rc = fr_conn_finish(run->conn, rc, run->err);
    }
    if (rc == FR_OK) rc = fr_run_put(run, changed);
    fr_table_release(changed->delivered);
    FR_TRY(rc);
    fr_journal_final(run, job);
    fr_run_notice(run,
                  from_now ? "%s skips what it had not delivered"
                           : "%s delivers its whole result again, beside what its target has",
                  fr_run_label(run, job));
    return fr_jobs_await_silence(run, &(fr_objects){&job, 1});
}

fr_code fr_alter_job(fr_run *run) {
    const fr_object *job = NULL;
    FR_TRY(read_job(run, &job));
    if (fr_accept(&run->parser, "RESYNC")) return resync(run, job);
    bool stopped = fr_accept(&run->parser, "SUSPEND");
    if (!stopped) fr_expect(&run->parser, "RESUME");
    return set_stopped(run, job, stopped);
}

fr_code fr_refresh_job(fr_run *run) {
    const fr_object *job = NULL;
    FR_TRY(read_job(run, &job));
    FR_TRY(fr_parse_end(&run->parser));
    if (!job || run->rehearsal) return FR_OK;
    if (!job->suspended) return fr_job_catch_up(run, job);
    return fr_fail(run->err, FR_E_INVALID, "ALTER JOB … RESUME goes on with it.",
                   "the job %s is stopped", fr_run_label(run, job));
}

fr_code fr_show_jobs(fr_run *run) {
    return fr_show_relation(run, FR_SQL_NEW(run->arena, FR_SYSTEM_SCHEMA ".jobs"), "id");
}

fr_code fr_describe_job(fr_run *run) {
    const fr_object *job = NULL;
    run->parser.at--; /* back to the quoted name, which told this from a table called job */
    FR_TRY(read_job(run, &job));
    FR_TRY(fr_parse_end(&run->parser));
    if (!job) return FR_OK;
    return fr_run_select(
        run, FR_SQL_NEW(run->arena, "FROM " FR_SYSTEM_SCHEMA ".jobs WHERE id = %D", job->id));
}
