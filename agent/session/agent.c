#include <stdlib.h>

#include "connect/lookup_desk.h"
#include "deliver/deliverer.h"
#include "deliver/to_table.h"
#include "ingest/ingestor.h"
#include "refresh/refresher.h"
#include "session/job_status.h"
#include "session/jobs.h"
#include "session/postgres/catalog.h"
#include "session/state.h"
#include "session/task_runner.h"
#include "session/temporary.h"

#define DEFAULT_QUERY_TIMEOUT (5 * FR_MINUTE)
#define DEFAULT_RESULT_BYTES ((size_t)256 << 20)
enum { DEFAULT_QUERIES = 8 };

static fr_agent *new_agent(const fr_agent_config *config) {
    fr_agent *agent = FR_NEW(fr_agent);
    pthread_mutex_init(&agent->lock, NULL);
    pthread_cond_init(&agent->turn_free, NULL);
    fr_arena *arena = agent->arena = fr_arena_new();
    agent->pg_catalog = fr_pg_catalog_new();
    agent->config.offline = config->offline;
    agent->config.only_asks = config->only_asks;
    agent->config.dialect = fr_arena_strdup(arena, config->dialect);
    agent->config.query_timeout =
        config->query_timeout > 0 ? config->query_timeout : DEFAULT_QUERY_TIMEOUT;
    agent->config.most_result_bytes =
        config->most_result_bytes > 0 ? config->most_result_bytes : DEFAULT_RESULT_BYTES;
    agent->config.most_queries = config->most_queries > 0 ? config->most_queries : DEFAULT_QUERIES;
    FR_EACH (path, config->allow_paths)
        FR_PUSH(arena, agent->config.allow_paths, fr_arena_strdup(arena, *path));
    return agent;
}

static fr_code resolve_secret(void *context, const fr_object *object, const char *key,
                              const char *stored, fr_arena *arena, const char **value,
                              fr_error *err) {
    (void)object;
    const fr_agent *agent = context;
    if (fr_vault_reveal(agent->vault, stored, arena, value, err) == FR_OK) return FR_OK;
    return fr_error_context(err, "the option '%s'", key);
}

static fr_code open_jobs(fr_agent *agent, fr_error *err) {
    fr_conn *conn = NULL;
    FR_TRY(fr_conn_open(agent->store, &conn, err));
    fr_abandon_statement_set(conn, NULL);
    fr_code rc = agent->original ? FR_OK : fr_temporaries_sweep(conn, "", err);
    if (rc == FR_OK) rc = fr_jobs_view_define(agent, conn, err);
    fr_conn_close(conn);
    return rc;
}

static fr_code open_parts(fr_agent *agent, fr_error *err) {
    fr_ingestor_config ingest = {.offline = agent->config.offline,
                                 .only_asks = agent->config.only_asks,
                                 .resolve_secret = resolve_secret,
                                 .context = agent};
    FR_TRY(fr_ingestor_open(agent->store, &ingest, &agent->ingestor, err));
    FR_TRY(fr_refresher_open(agent->store, fr_deliver_to_table, &agent->refresher, err));
    agent->deliverer = fr_deliverer_open(
        agent->store, &(fr_deliverer_config){agent->config.offline, resolve_secret, agent});
    FR_TRY(open_jobs(agent, err));
    return fr_task_runner_open(agent, &agent->tasks, err);
}

static fr_code hand_over(fr_agent *agent, fr_code rc, fr_agent **out) {
    if (rc != FR_OK) fr_agent_close(agent);
    *out = rc == FR_OK ? agent : NULL;
    return rc;
}

fr_code fr_agent_open(const fr_agent_config *config, fr_agent **out, fr_error *err) {
    fr_agent *agent = new_agent(config);
    fr_code rc = fr_store_open(&config->store, &agent->store, err);
    if (rc == FR_OK) rc = fr_vault_open(agent->store, &config->variables, &agent->vault, err);
    if (rc == FR_OK) agent->lookups = fr_lookup_desk_open(agent->store, resolve_secret, agent);
    if (rc == FR_OK) rc = open_parts(agent, err);
    return hand_over(agent, rc, out);
}

fr_code fr_agent_open_trial(fr_agent *original, fr_agent **out, fr_error *err) {
    fr_agent *agent = new_agent(&original->config);
    agent->config.offline = true;
    agent->original = original;
    fr_code rc = fr_store_open_shadow(original->store, &agent->store, err);
    if (rc == FR_OK) agent->vault = fr_vault_copy(original->vault, agent->store);
    if (rc == FR_OK) rc = open_parts(agent, err);
    return hand_over(agent, rc, out);
}

void fr_agent_start(fr_agent *agent) {
    fr_ingestor_start(agent->ingestor);
    fr_refresher_start(agent->refresher);
    fr_deliverer_start(agent->deliverer);
    fr_task_runner_start(agent->tasks);
}

fr_code fr_agent_wait_until_caught_up(fr_agent *agent, fr_error *err) {
    FR_TRY(fr_ingestor_catch_up(agent->ingestor, NULL, 0, NULL, NULL, err));
    fr_code rc = fr_refresher_refresh(agent->refresher, 0, false, err);
    /* A table that fails must not keep other jobs' rows from their sinks. */
    fr_code sinks =
        fr_deliverer_flush(agent->deliverer, 0, NULL, NULL, rc == FR_OK ? err : &(fr_error){0});
    return rc == FR_OK ? sinks : rc;
}

void fr_agent_stop(fr_agent *agent) {
    if (atomic_exchange(&agent->stopping, true)) return;
    pthread_mutex_lock(&agent->lock);
    for (fr_session *session = agent->sessions; session; session = session->next)
        fr_session_cancel(session);
    pthread_mutex_unlock(&agent->lock);
    /* Tasks go last, since one may be waiting for either of the others. */
    if (agent->refresher) fr_refresher_stop(agent->refresher);
    if (agent->ingestor) fr_ingestor_stop(agent->ingestor);
    if (agent->deliverer) fr_deliverer_stop(agent->deliverer);
    if (agent->tasks) fr_task_runner_stop(agent->tasks);
}

void fr_agent_close(fr_agent *agent) {
    if (!agent) return;
    fr_agent_stop(agent);
    fr_task_runner_close(agent->tasks);
    fr_deliverer_close(agent->deliverer);
    fr_refresher_close(agent->refresher);
    fr_ingestor_close(agent->ingestor);
    fr_lookup_desk_close(agent->lookups);
    fr_vault_close(agent->vault);
    fr_pg_catalog_free(agent->pg_catalog);
    fr_store_close(agent->store);
    fr_arena_free(agent->arena);
    pthread_cond_destroy(&agent->turn_free);
    pthread_mutex_destroy(&agent->lock);
    free(agent);
}

fr_store *fr_agent_store(const fr_agent *agent) {
    return agent->store;
}

fr_ingestor *fr_agent_ingestor(const fr_agent *agent) {
    return agent->ingestor;
}

fr_refresher *fr_agent_refresher(const fr_agent *agent) {
    return agent->refresher;
}
