/* Statement sets. Each INSERT is a statement of its own, and makes a job that waits, stopped, until
 * END starts them all in one change of the catalog. */
#include "core/crash_point.h"
#include "core/log.h"
#include "core/text.h"
#include "session/handlers.h"
#include "session/jobs.h"

#define OPENERS "EXECUTE STATEMENT SET BEGIN|BEGIN STATEMENT SET|STATEMENT SET BEGIN"

static const char *const form_hint = "Write EXECUTE STATEMENT SET BEGIN INSERT …; INSERT …; END;";

static bool starts_with(const fr_statement *statement, const char *phrase, fr_arena *arena) {
    fr_tokens tokens = {0};
    fr_error ignored;
    int32_t pos = 0;
    for (int i = 0; i < 4; i++) { /* the longest phrase; an INSERT may be very long */
        fr_token token;
        if (fr_lex_next(statement->text, &pos, arena, &token, &ignored) != FR_OK) break;
        FR_PUSH(arena, tokens, token);
    }
    FR_PUSH(arena, tokens, {FR_TOKEN_END, pos, pos, ""});
    fr_parser parser = fr_parser_start(statement->text, &tokens, arena, &ignored);
    return fr_peek(&parser, phrase);
}

fr_code fr_check_statement_sets(const fr_statement *first, const fr_statement *end, fr_arena *arena,
                                const fr_statement **blamed, fr_error *err) {
    const fr_statement *open = NULL;
    for (const fr_statement *each = first; each < end; each++) {
        *blamed = each;
        if (!open) {
            open = starts_with(each, OPENERS, arena) ? each : NULL;
        } else if (starts_with(each, "END", arena)) {
            open = NULL;
        } else if (!starts_with(each, "INSERT|UPSERT", arena)) {
            return fr_fail(err, FR_E_SYNTAX, form_hint, "a statement set can hold only INSERTs");
        }
    }
    *blamed = open;
    return open ? fr_fail(err, FR_E_SYNTAX, form_hint, "this statement set has no END") : FR_OK;
}

bool fr_ends_in_statement_set(const fr_tokens *tokens) {
    bool open = false;
    FR_EACH (token, *tokens) {
        if (fr_token_is(token, "STATEMENT") && fr_token_is(token + 1, "SET")) open = true;
        if (fr_token_in(token, "; BEGIN") && fr_token_is(token + 1, "END")) open = false;
    }
    return open;
}

static fr_objects pending_jobs(const fr_catalog *catalog, const char *set, fr_arena *arena) {
    fr_objects jobs = {0};
    FR_EACH (job, catalog->objects) {
        const char *its = fr_settings_get(&(*job)->properties, FR_JOB_PENDING);
        if (its && (!set || fr_text_equal(its, set))) FR_PUSH(arena, jobs, *job);
    }
    return jobs;
}

void fr_abandon_statement_set(fr_conn *conn, const char *set) {
    fr_arena *arena = fr_arena_new();
    const fr_catalog *catalog = fr_catalog_acquire(fr_conn_store(conn));
    fr_catalog_change change = {.drop = pending_jobs(catalog, set, arena)};
    fr_error err;
    if (change.drop.count > 0 && fr_catalog_apply(conn, &change, &err) != FR_OK)
        fr_log_error("an unfinished statement set", &err);
    fr_catalog_release(catalog);
    fr_arena_free(arena);
}

fr_code fr_begin_statement_set(fr_run *run) {
    FR_TRY(fr_parse_end(&run->parser));
    fr_text_copy(run->session->statement_set, sizeof run->session->statement_set,
                 fr_job_new_token(run->arena));
    return FR_OK;
}

fr_code fr_end_statement_set(fr_run *run) {
    char *set = run->session->statement_set;
    FR_TRY(fr_parse_end(&run->parser));
    if (!*set) return fr_fail_at(run->err, FR_E_SYNTAX, 0, form_hint, "no statement set is open");
    fr_catalog_change change = {0};
    fr_objects jobs = pending_jobs(run->catalog, set, run->arena);
    FR_EACH (job, jobs) {
        fr_object *started = fr_object_copy(run->arena, *job);
        started->suspended = false;
        fr_settings_set(run->arena, &started->properties, FR_JOB_PENDING, NULL);
        FR_PUSH(run->arena, change.put, started);
    }
    if (!run->rehearsal) FR_CRASH_POINT("statement_set.pending");
    if (jobs.count > 0) FR_TRY(fr_run_change(run, &change));
    *set = '\0';
    return jobs.count > 0 ? fr_jobs_first_pass(run, &change.put) : FR_OK;
}
