/* Pools of threads that take turns. Each thread is made when first needed, and has its own
 * connection. */
#include "core/log.h"
#include "core/text.h"
#include "refresh/refresh.h"
#include "store/marks.h"

#include <stdlib.h>
#include <string.h>

struct fr_worker {
    fr_worker *next;
    fr_refresher *refresher;
    char *pool;
    pthread_t thread;
    pthread_cond_t wake;
    fr_conn *conn;
    fr_turn *turn; /* under the refresher's lock */
};

static void save_failure(const fr_refresh *refresh, const fr_error *failure) {
    const char *text =
        fr_arena_printf(refresh->arena, "%s%c%s", failure->message, 0, failure->hint);
    fr_error err;
    fr_mark_put(refresh->conn, refresh->object->id, FR_MARK_FAILURE, text,
                strlen(failure->message) + 1 + strlen(failure->hint));
    fr_code rc = fr_conn_begin_write(refresh->conn, NULL, 0, "REFRESH", &err);
    if (rc == FR_OK) rc = fr_history_write(refresh, failure, &err);
    if (fr_conn_finish(refresh->conn, rc, &err) != FR_OK) fr_log_error("refresh history", &err);
}

static bool catalog_moved(const fr_refresher *refresher, const fr_node *node, uint64_t key) {
    return refresher->stopping || !node->object || node->plan_key != key;
}

/* Runs without the lock, but for the moment in which it swaps the node's plan. */
static fr_code compile_and_run(fr_refresher *refresher, fr_node *node, uint64_t key,
                               fr_refresh *refresh, fr_error *err) {
    if (!node->plan || node->compiled_key != key) {
        fr_plan *plan = NULL;
        fr_code rc =
            fr_refresh_compile(refresh->conn, refresh->catalog, refresh->object, &plan, err);
        pthread_mutex_lock(&refresher->lock);
        fr_plan_free(node->plan);
        node->plan = plan;
        node->compiled_key = key;
        pthread_mutex_unlock(&refresher->lock);
        FR_TRY(rc);
    }
    refresh->plan = node->plan;
    if (refresh->object->kind == FR_OBJECT_JOB) return fr_job_run(refresher, refresh, err);
    return fr_refresh_run(refresh, err);
}

static void report_failure(fr_refresher *refresher, fr_node *node, const fr_refresh *refresh,
                           fr_error *failure) {
    bool news = !node->failing || strcmp(node->failure.message, failure->message) != 0;
    const char *label = fr_object_label(refresh->arena, refresh->object);
    failure->sql_pos = -1;
    pthread_mutex_unlock(&refresher->lock);
    if (news) fr_log_error(label, failure);
    save_failure(refresh, failure);
    pthread_mutex_lock(&refresher->lock);
    fr_node_end_refresh(node, refresh, failure);
    fr_error_context(failure, "refreshing %s", label);
}

static fr_turn_state take_turn(fr_refresher *refresher, fr_turn *turn, fr_refresh *refresh,
                               fr_error *err) {
    fr_node *node = turn->node;
    uint64_t key = node->plan_key;
    refresh->object = node->object;
    FR_EACH (reached, turn->pass->reached) FR_PUSH(refresh->arena, refresh->reached, *reached);
    fr_node_begin_refresh(node, refresh);
    pthread_mutex_unlock(&refresher->lock);
    fr_code rc = compile_and_run(refresher, node, key, refresh, err);
    pthread_mutex_lock(&refresher->lock);

    fr_graph_follow_catalog(refresher);
    if (refresh->outdated || (rc != FR_OK && catalog_moved(refresher, node, key)))
        return FR_TURN_OUTDATED;
    if (rc != FR_OK) {
        report_failure(refresher, node, refresh, err);
        return FR_TURN_FAILED;
    }
    fr_node_end_refresh(node, refresh, NULL);
    return FR_TURN_DONE;
}

static void serve(fr_worker *worker, fr_arena *arena) {
    fr_refresher *refresher = worker->refresher;
    fr_turn *turn = worker->turn;
    fr_node *node = turn->node;
    fr_graph_follow_catalog(refresher);
    fr_refresh refresh = {.conn = worker->conn,
                          .arena = arena,
                          .catalog = fr_catalog_retain(refresher->catalog),
                          .pass = turn->pass->number,
                          .clock = turn->pass->clock,
                          .manual = turn->pass->manual,
                          .full_reason = turn->full ? "a FULL refresh was asked for" : NULL};
    fr_error err;
    fr_turn_state state =
        node->object ? take_turn(refresher, turn, &refresh, &err) : FR_TURN_OUTDATED;
    node->busy = false;
    node->running_since = 0;
    fr_turn_end(turn, state, &refresh.result, state == FR_TURN_FAILED ? &err : NULL);
    fr_catalog_release(refresh.catalog);
    worker->turn = NULL;
    pthread_cond_broadcast(&refresher->moved);
    fr_passes_advance(refresher);
}

static void *work(void *argument) {
    fr_worker *worker = argument;
    fr_refresher *refresher = worker->refresher;
    fr_arena *arena = fr_arena_new();
    pthread_mutex_lock(&refresher->lock);
    while (worker->turn || !refresher->stopping) {
        if (worker->turn)
            serve(worker, arena);
        else
            pthread_cond_wait(&worker->wake, &refresher->lock);
        fr_arena_reset(arena);
    }
    pthread_mutex_unlock(&refresher->lock);
    fr_arena_free(arena);
    return NULL;
}

static void free_worker(fr_worker *worker) {
    fr_conn_close(worker->conn);
    pthread_cond_destroy(&worker->wake);
    free(worker->pool);
    free(worker);
}

static fr_worker *hire(fr_refresher *refresher, const char *pool) {
    fr_worker *worker = FR_NEW(fr_worker);
    *worker =
        (fr_worker){.next = refresher->workers, .refresher = refresher, .pool = fr_strdup(pool)};
    pthread_cond_init(&worker->wake, NULL);
    fr_error err;
    if (fr_conn_open(refresher->store, &worker->conn, &err) == FR_OK &&
        pthread_create(&worker->thread, NULL, work, worker) == 0)
        return refresher->workers = worker;
    fr_log(FR_LOG_ERROR, pool, "cannot start a refresh worker. Raise the limit on threads.");
    free_worker(worker);
    return NULL;
}

bool fr_workers_take(fr_refresher *refresher, fr_turn *turn) {
    const char *pool = fr_node_pool(turn->node);
    fr_worker *free_one = NULL;
    int members = 0;
    for (fr_worker *worker = refresher->workers; worker; worker = worker->next) {
        if (!fr_name_equal(worker->pool, pool)) continue;
        members++;
        if (!worker->turn) free_one = worker;
    }
    if (!free_one && members < FR_WORKERS_IN_A_POOL) free_one = hire(refresher, pool);
    if (!free_one) return false;
    free_one->turn = turn;
    pthread_cond_signal(&free_one->wake);
    return true;
}

void fr_workers_cancel(fr_refresher *refresher) {
    for (fr_worker *worker = refresher->workers; worker; worker = worker->next) {
        fr_conn_cancel(worker->conn);
        pthread_cond_signal(&worker->wake);
    }
}

void fr_workers_join(fr_refresher *refresher) {
    for (fr_worker *worker = refresher->workers; worker; worker = worker->next)
        pthread_join(worker->thread, NULL);
    while (refresher->workers) {
        fr_worker *worker = refresher->workers;
        refresher->workers = worker->next;
        free_worker(worker);
    }
}
