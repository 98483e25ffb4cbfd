/* The refresh agent's life, and refreshes that a user asks for. */
#include "refresh/refresher.h"

#include "core/log.h"
#include "refresh/freeze.h"
#include "refresh/refresh.h"
#include "store/activity.h"

#include <stdlib.h>

fr_code fr_refresher_open(fr_store *store, fr_job_delivery *deliver, fr_refresher **out,
                          fr_error *err) {
    fr_refresher *refresher = FR_NEW(fr_refresher);
    refresher->store = store;
    refresher->deliver = deliver;
    pthread_mutex_init(&refresher->lock, NULL);
    pthread_cond_init(&refresher->moved, NULL);
    fr_conn *conn = NULL;
    fr_code rc = fr_conn_open(store, &conn, err);
    if (rc == FR_OK) rc = fr_history_open(refresher, conn, err);
    if (rc == FR_OK) rc = fr_status_open(refresher, conn, err);
    if (rc == FR_OK) rc = fr_activity_define_view(conn, "fills", err);
    fr_conn_close(conn);
    if (rc != FR_OK) fr_refresher_close(refresher);
    *out = rc == FR_OK ? refresher : NULL;
    return rc;
}

void fr_refresher_start(fr_refresher *refresher) {
    pthread_mutex_lock(&refresher->lock);
    if (!refresher->started && !refresher->stopping) {
        refresher->started =
            !pthread_create(&refresher->scheduler, NULL, fr_scheduler_run, refresher);
        if (!refresher->started)
            fr_log(FR_LOG_ERROR, NULL, "cannot start the scheduler. Raise the limit on threads.");
    }
    pthread_mutex_unlock(&refresher->lock);
}

void fr_refresher_stop(fr_refresher *refresher) {
    pthread_mutex_lock(&refresher->lock);
    refresher->stopping = true;
    fr_workers_cancel(refresher);
    fr_passes_advance(refresher);
    pthread_cond_broadcast(&refresher->moved);
    pthread_mutex_unlock(&refresher->lock);
}

void fr_refresher_close(fr_refresher *refresher) {
    if (!refresher) return;
    fr_refresher_stop(refresher);
    if (refresher->started) pthread_join(refresher->scheduler, NULL);
    fr_workers_join(refresher);
    fr_status_close(refresher);
    fr_history_close(refresher);
    fr_graph_free(refresher);
    pthread_cond_destroy(&refresher->moved);
    pthread_mutex_destroy(&refresher->lock);
    free(refresher);
}

static fr_code no_such_table(fr_error *err) {
    return fr_fail(err, FR_E_NOT_FOUND, "SHOW DYNAMIC TABLES lists them.",
                   "the dynamic table has been dropped");
}

static fr_code find_roots(fr_refresher *refresher, int64_t id, fr_arena *arena, fr_nodes *roots,
                          fr_error *err) {
    fr_graph_follow_catalog(refresher);
    *roots = (fr_nodes){0};
    FR_EACH (each, refresher->nodes) {
        fr_node *node = *each;
        /* `visited` here means that it, or a table upstream, is suspended. */
        node->visited = node->object->suspended;
        FR_EACH (input, node->upstream) node->visited = node->visited || (*input)->visited;
        if (id ? node->id == id : !node->visited) FR_PUSH(arena, *roots, node);
    }
    if (!id) return FR_OK;
    if (roots->count == 0) return no_such_table(err);
    return fr_graph_check_resumed(refresher, &roots->items[0]->upstream, arena, err);
}

/* *has_mates comes as whether to take a job's statement set along, and says whether there was one.
 */
static fr_code refresh(fr_refresher *refresher, int64_t id, bool full, bool *has_mates,
                       fr_error *err) {
    fr_arena *arena = fr_arena_new();
    fr_code rc = FR_E_CONFLICT;
    pthread_mutex_lock(&refresher->lock);
    for (int tries = 0; rc == FR_E_CONFLICT && tries < FR_MOST_PASS_TRIES; tries++) {
        fr_nodes roots;
        if ((rc = find_roots(refresher, id, arena, &roots, err)) != FR_OK) break;
        if (id && *has_mates) fr_graph_add_set_mates(refresher, arena, &roots, INT64_MAX);
        *has_mates = roots.count > 1;
        fr_pass *pass = fr_pass_start(refresher, &roots, NULL, true, full);
        rc = fr_pass_wait(refresher, pass, err);
        fr_pass_release(pass);
    }
    pthread_mutex_unlock(&refresher->lock);
    fr_arena_free(arena);
    return rc;
}

fr_code fr_refresher_refresh(fr_refresher *refresher, int64_t id, bool full, fr_error *err) {
    return refresh(refresher, id, full, &(bool){true}, err);
}

fr_code fr_refresher_refresh_job(fr_refresher *refresher, int64_t id, fr_error *err) {
    bool has_mates = true;
    fr_code rc = refresh(refresher, id, false, &has_mates, err);
    /* A pass tells only its first failure, which may be another job's. */
    return rc != FR_OK && has_mates ? refresh(refresher, id, false, &(bool){false}, err) : rc;
}

static fr_code explain(fr_refresher *refresher, const fr_catalog *catalog, const fr_object *object,
                       fr_arena *arena, fr_rows *out, fr_error *err) {
    fr_conn *conn = NULL;
    fr_plan *plan = NULL;
    fr_code rc = fr_conn_open(refresher->store, &conn, err);
    if (rc == FR_OK) rc = fr_refresh_compile(conn, catalog, object, &plan, err);
    fr_conn_close(conn);
    if (rc != FR_OK) {
        err->sql_pos = -1;
        return rc;
    }
    /* A table that has yet to be rebuilt holds another plan's state. */
    bool current = fr_refresh_state_fits(refresher->store, plan, object, arena);
    fr_plan_state state = fr_state_of_steps(plan, (fr_plan_state){object->table, object->steps});
    pthread_mutex_lock(&refresher->lock);
    const fr_node *node = fr_graph_find(refresher, object->id);
    const fr_maintain_report *last =
        current && node && node->last_refresh_at ? &node->report : NULL;
    *out = fr_plan_explain(plan, current ? &state : NULL, last, arena);
    /* Cells may point into the plan or the report. */
    FR_EACH (cell, out->cells) cell->text = fr_arena_strdup(arena, cell->text);
    pthread_mutex_unlock(&refresher->lock);
    fr_plan_free(plan);
    return FR_OK;
}

fr_code fr_refresher_explain(fr_refresher *refresher, int64_t id, fr_arena *arena, fr_rows *out,
                             fr_error *err) {
    const fr_catalog *catalog = fr_catalog_acquire(refresher->store);
    const fr_object *object = fr_catalog_by_id(catalog, id);
    fr_code rc = object ? explain(refresher, catalog, object, arena, out, err) : no_such_table(err);
    fr_catalog_release(catalog);
    return rc;
}
