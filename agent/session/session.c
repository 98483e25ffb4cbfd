#include <stdlib.h>

#include "core/log.h"
#include "core/text.h"
#include "deliver/deliverer.h"
#include "ingest/ingestor.h"
#include "session/jobs.h"
#include "session/run.h"
#include "session/temporary.h"
#include "session/transaction.h"

fr_code fr_session_open(fr_agent *agent, const fr_session_config *config, fr_session **out,
                        fr_error *err) {
    *out = NULL;
    fr_conn *conn = NULL;
    FR_TRY(fr_conn_open(agent->store, &conn, err));
    fr_session *session = FR_NEW(fr_session);
    session->agent = agent;
    session->conn = conn;
    session->trust = config->trust;
    session->speaks_postgres = config->speaks_postgres;
    fr_conn_spell_lists(conn, config->speaks_postgres);
    session->most_result_bytes =
        config->most_result_bytes > 0 ? config->most_result_bytes : agent->config.most_result_bytes;
    session->most_rows = config->most_rows > 0 ? config->most_rows : SIZE_MAX;
    pthread_mutex_lock(&agent->lock);
    session->next = agent->sessions;
    agent->sessions = session;
    pthread_mutex_unlock(&agent->lock);

    fr_session_settings *settings = &session->settings;
    fr_micros usual = agent->config.query_timeout;
    settings->query_timeout = config->query_timeout > 0 ? config->query_timeout : usual;
    if (config->trust != FR_TRUST_OWNER)
        settings->query_timeout = FR_MIN(settings->query_timeout, usual);
    if (config->schema && !fr_name_equal(config->schema, FR_DEFAULT_SCHEMA))
        fr_text_copy(settings->schema, sizeof settings->schema, config->schema);
    if (config->pool) fr_text_copy(settings->pool, sizeof settings->pool, config->pool);
    if (config->job_name)
        fr_text_copy(settings->job_name, sizeof settings->job_name, config->job_name);
    if (config->temporaries)
        fr_text_copy(session->temporaries, sizeof session->temporaries, config->temporaries);
    session->is_continued = config->temporaries != NULL;
    settings->job_lag = config->job_lag;
    settings->idle_timeout = config->idle_timeout;
    settings->waits_for_jobs = config->waits_for_jobs;
    if (config->runtime_mode)
        fr_text_copy(settings->runtime_mode, sizeof settings->runtime_mode, config->runtime_mode);
    fr_code rc = fr_session_set_dialect(
        session, config->dialect ? config->dialect : agent->config.dialect, err);
    if (rc == FR_OK) rc = fr_session_set_zone(session, config->time_zone, err);
    if (rc != FR_OK) fr_session_close(session);
    *out = rc == FR_OK ? session : NULL;
    return rc;
}

void fr_session_hand_on(fr_session *session) {
    session->is_continued = true;
}

/* What this leaves goes when the agent next starts. */
static void end_temporaries(fr_session *session) {
    fr_error err;
    session->cancelled = false;
    fr_conn_set_deadline(session->conn, 0);
    if (fr_session_take_turn(session, &err) != FR_OK) return;
    if (fr_temporaries_sweep(session->conn, session->temporaries, &err) != FR_OK)
        fr_log_error("a session's temporary objects", &err);
    fr_session_end_turn(session);
}

void fr_session_keep_settings(fr_session *session) {
    session->first_settings = session->settings;
}

void fr_session_start_afresh(fr_session *session) {
    if (*session->temporaries) end_temporaries(session);
    session->settings = session->first_settings;
}

void fr_session_close(fr_session *session) {
    if (!session) return;
    fr_transaction_roll_back(session);
    if (*session->temporaries && !session->is_continued) end_temporaries(session);
    fr_agent *agent = session->agent;
    pthread_mutex_lock(&agent->lock);
    fr_session **link = &agent->sessions;
    while (*link != session) link = &(*link)->next;
    *link = session->next;
    pthread_mutex_unlock(&agent->lock);
    fr_conn_close(session->conn);
    free(session);
}

fr_session_config fr_session_get_config(const fr_session *session) {
    const fr_session_settings *settings = &session->settings;
    return (fr_session_config){.trust = session->trust,
                               .schema = fr_unless_empty(settings->schema),
                               .dialect = fr_unless_empty(settings->dialect),
                               .time_zone = fr_unless_empty(settings->time_zone),
                               .runtime_mode = fr_unless_empty(settings->runtime_mode),
                               .pool = fr_unless_empty(settings->pool),
                               .job_name = fr_unless_empty(settings->job_name),
                               .job_lag = settings->job_lag,
                               .idle_timeout = settings->idle_timeout,
                               .temporaries = fr_unless_empty(session->temporaries),
                               .waits_for_jobs = settings->waits_for_jobs,
                               .query_timeout = settings->query_timeout,
                               .most_result_bytes = session->most_result_bytes};
}

void fr_session_cancel(fr_session *session) {
    session->cancelled = true;
    fr_conn_cancel(session->conn);
}

fr_code fr_session_check_cancelled(const fr_session *session, fr_error *err) {
    const fr_agent *agent = session->agent;
    if (agent->stopping || (agent->original && agent->original->stopping))
        return fr_fail(err, FR_E_CANCELLED, "Try again once it is back.", "freshet is stopping");
    if (session->cancelled)
        return fr_fail(err, FR_E_CANCELLED, NULL, "the statement was cancelled");
    return FR_OK;
}

fr_code fr_session_take_turn(fr_session *session, fr_error *err) {
    fr_agent *agent = session->agent;
    fr_micros limit = session->settings.query_timeout, start = fr_monotonic();
    fr_code rc = FR_OK;
    pthread_mutex_lock(&agent->lock);
    while (rc == FR_OK && agent->definer && agent->definer != session) {
        fr_cond_wait_for(&agent->turn_free, &agent->lock, 100 * FR_MILLISECOND);
        rc = fr_session_check_cancelled(session, err);
        if (rc == FR_OK && limit > 0 && fr_monotonic() - start > limit)
            rc = fr_fail(err, FR_E_BUSY, "Try again when it has finished.",
                         "another CREATE, ALTER, DROP or deployment is still running after %s",
                         fr_format_duration(limit).text);
    }
    if (rc == FR_OK) {
        agent->definer = session;
        session->turns++;
    }
    pthread_mutex_unlock(&agent->lock);
    return rc;
}

void fr_session_end_turn(fr_session *session) {
    if (--session->turns > 0) return;
    fr_agent *agent = session->agent;
    pthread_mutex_lock(&agent->lock);
    agent->definer = NULL;
    pthread_cond_broadcast(&agent->turn_free);
    pthread_mutex_unlock(&agent->lock);
}

void fr_session_hold_sources(fr_session *session) {
    if (session->holds_sources) return;
    session->holds_sources = true;
    session->agent->scripts_defining++;
    fr_ingestor_hold(session->agent->ingestor);
    fr_deliverer_hold(session->agent->deliverer);
}

void fr_session_release_sources(fr_session *session) {
    if (*session->statement_set) fr_abandon_statement_set(session->conn, session->statement_set);
    *session->statement_set = '\0';
    if (!session->holds_sources) return;
    session->holds_sources = false;
    session->agent->scripts_defining--;
    fr_ingestor_release(session->agent->ingestor);
    fr_deliverer_release(session->agent->deliverer);
}

static fr_code run_script(fr_session *session, const fr_script *script,
                          const fr_parameters *parameters, bool rehearsal, fr_arena *arena,
                          fr_reply *reply) {
    *reply = (fr_reply){0};
    session->cancelled = false;
    fr_statements statements = {0};
    FR_TRY(fr_script_split(script, session->settings.dialect, parameters, arena, &statements,
                           &reply->failure));
    fr_session_settings before = session->settings;
    fr_code rc = FR_OK;
    FR_EACH (statement, statements) {
        fr_run run = {.session = session,
                      .statement = statement,
                      .statements = &statements,
                      .out = arena,
                      .rehearsal = rehearsal};
        rc = fr_run_statement(&run, &reply->failure.error);
        if (rc != FR_OK) {
            fr_statement_locate(statement, arena, &reply->failure);
            break;
        }
        FR_PUSH(arena, reply->results, run.result);
    }
    if (script->name || rehearsal) session->settings = before;
    fr_session_release_sources(session);
    return rc;
}

fr_code fr_session_run(fr_session *session, const fr_script *script,
                       const fr_parameters *parameters, fr_arena *arena, fr_reply *reply) {
    return run_script(session, script, parameters, false, arena, reply);
}

fr_code fr_session_describe(fr_session *session, const fr_script *script,
                            const fr_parameters *parameters, fr_arena *arena, fr_reply *reply) {
    return run_script(session, script, parameters, true, arena, reply);
}

/* Whatever is not a name as SQL writes it is taken for the name itself. */
static void add_table_name(fr_sql *sql, const char *written) {
    fr_tokens tokens;
    fr_error ignored;
    fr_qualified name = {.name = written};
    if (fr_lex(written, sql->arena, &tokens, &ignored) == FR_OK) {
        fr_parser parser = fr_parser_start(written, &tokens, sql->arena, &ignored);
        fr_qualified parsed = fr_parse_qualified(&parser, "a name");
        if (fr_parse_end(&parser) == FR_OK) name = parsed;
    }
    if (name.schema) FR_SQL(sql, "%I.", name.schema);
    FR_SQL(sql, "%I", name.name);
}

fr_code fr_session_verify(fr_session *session, const fr_strings *tables, fr_arena *arena,
                          fr_rows *out, bool *passed, fr_error *err) {
    fr_sql text = fr_sql_start(arena);
    FR_SQL(&text, "VERIFY ");
    for (size_t i = 0; i < tables->count; i++) {
        fr_sql_comma(&text, i);
        add_table_name(&text, tables->items[i]);
    }
    fr_reply reply;
    if (fr_session_run(session, &(fr_script){.text = fr_sql_str(&text), .generated = true}, NULL,
                       arena, &reply) != FR_OK) {
        *err = reply.failure.error;
        return err->code;
    }
    *out = reply.results.items[0].rows;
    *passed = true;
    for (size_t row = 0; row < out->count; row++) {
        const char *result = fr_rows_text(out, row, 1);
        if (fr_text_equal(result, "DIFFERENT") || fr_text_equal(result, "FAILED")) *passed = false;
    }
    return FR_OK;
}
