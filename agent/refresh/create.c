/* Defines or replaces a dynamic table: a pass brings its inputs to one moment, and the caller's
 * own thread fills it, so that a large fill takes no worker from the live tables. */
#include "core/log.h"
#include "core/text.h"
#include "refresh/refresh.h"

#define MEMORY_PAUSE (2 * FR_SECOND)

typedef struct creation {
    fr_refresher *refresher;
    const fr_object *definition;
    int64_t id;
    fr_node *replaced; /* kept busy throughout; NULL for a new table */
    const char *replaced_sql;
    fr_plan *plan;
    fr_pass *pass;
    fr_refresh refresh;
} creation;

/* With the lock held. */
static fr_code start_pass(creation *c, fr_error *err) {
    fr_refresher *refresher = c->refresher;
    fr_arena *arena = c->refresh.arena;
    fr_nodes upstream = {0};
    fr_objects sources = {0};
    fr_graph_follow_catalog(refresher);
    FR_EACH (input, fr_plan_get_facts(c->plan)->inputs) {
        const fr_object *object = fr_catalog_by_id(refresher->catalog, input->object_id);
        fr_node *node = fr_graph_find(refresher, input->object_id);
        if (node) FR_PUSH(arena, upstream, node);
        if (object) FR_PUSH(arena, sources, object);
        FR_EACH (job, refresher->nodes)
            if ((*job)->target == input->table) FR_PUSH(arena, upstream, *job);
    }
    fr_graph_mark_upstream(refresher, &upstream);
    if (c->replaced && c->replaced->visited)
        return fr_fail(err, FR_E_INVALID, "Data flows one way: read from what is upstream of it.",
                       "this would make a cycle: %s would come to read itself",
                       fr_object_label(arena, c->definition));
    FR_TRY(fr_graph_check_resumed(refresher, &upstream, arena, err));
    c->pass = fr_pass_start(refresher, &upstream, &sources, true, false);
    FR_TRY(fr_pass_wait(refresher, c->pass, err));
    c->refresh.reached = c->pass->reached;
    c->refresh.pass = c->pass->number;
    c->refresh.clock = c->pass->clock;
    c->refresh.start = fr_now();
    if (c->replaced) fr_node_begin_refresh(c->replaced, &c->refresh);
    return FR_OK;
}

static fr_code fill(creation *c, fr_error *err) {
    fr_refresh *refresh = &c->refresh;
    fr_object *object = fr_object_copy(refresh->arena, c->definition);
    const fr_object *old = fr_catalog_by_id(refresh->catalog, c->id);
    object->id = c->id;
    object->table = old ? old->table : NULL;
    object->steps = (fr_tables){0};
    /* A rebuild may have changed the revision while we waited; that is no other user's change. */
    if (!old || fr_text_equal(old->sql, c->replaced_sql))
        object->revision = old ? old->revision : 0;
    refresh->object = object;
    FR_TRY(fr_refresh_compile(refresh->conn, refresh->catalog, object, &c->plan, err));
    refresh->plan = c->plan;
    if (object->schedule.initialize_on_schedule && !old)
        return fr_refresh_define_empty(refresh, err);

    pthread_mutex_lock(&c->refresher->lock);
    fr_code rc = start_pass(c, err);
    pthread_mutex_unlock(&c->refresher->lock);
    refresh->outdated = rc == FR_E_CONFLICT;
    return rc == FR_OK ? fr_refresh_run(refresh, err) : rc;
}

static void add_notices(const creation *c, fr_arena *arena, fr_strings *notices) {
    const fr_plan_facts *facts = fr_plan_get_facts(c->plan);
    const fr_schedule *schedule = &c->definition->schedule;
    const char *label = fr_object_label(arena, c->definition);
    FR_EACH (notice, facts->notices) FR_PUSH(arena, *notices, fr_arena_strdup(arena, *notice));
    if (facts->full_reason && schedule->mode == FR_MODE_AUTO)
        FR_PUSH(arena, *notices,
                fr_arena_printf(
                    arena, "%s will be recomputed whole at each change (FULL), because of %s%s%s",
                    label, facts->full_reason, facts->full_hint ? ". " : "",
                    facts->full_hint ? facts->full_hint : ""));
}

/* With the lock held. */
static void hold_replaced(creation *c) {
    fr_refresher *refresher = c->refresher;
    fr_graph_follow_catalog(refresher);
    fr_node *node = fr_graph_find(refresher, c->id);
    if (!node) return;
    c->replaced = node;
    c->replaced_sql = fr_arena_strdup(c->refresh.arena, node->object->sql);
    node->references++;
    node->wanted++;
    while (node->busy) pthread_cond_wait(&refresher->moved, &refresher->lock);
    node->wanted--;
    node->busy = true;
}

/* With the lock held. */
static void let_go(creation *c, bool created) {
    fr_refresher *refresher = c->refresher;
    fr_graph_follow_catalog(refresher);
    fr_node *node = fr_graph_find(refresher, c->id);
    if (created && node && c->pass) {
        fr_node_end_refresh(node, &c->refresh, NULL);
        node->last_pass_at = FR_MAX(node->last_pass_at, c->refresh.clock);
    }
    if (c->replaced) {
        c->replaced->busy = false;
        c->replaced->running_since = 0;
        fr_node_release(c->replaced);
    }
    pthread_cond_broadcast(&refresher->moved);
    fr_passes_advance(refresher);
}

static void end_try(creation *c) {
    pthread_mutex_lock(&c->refresher->lock);
    fr_pass_release(c->pass);
    pthread_mutex_unlock(&c->refresher->lock);
    fr_plan_free(c->plan);
    fr_catalog_release(c->refresh.catalog);
    c->pass = NULL;
    c->plan = NULL;
}

/* The pass may rebuild an input into a new table, and the plan must then be made again. */
static fr_code fill_from_current_inputs(creation *c, fr_conn *conn, fr_error *err) {
    fr_arena *arena = c->refresh.arena;
    for (int tries = 0; tries < FR_MOST_PASS_TRIES; tries++) {
        end_try(c);
        c->refresh = (fr_refresh){conn, arena, fr_catalog_acquire(c->refresher->store),
                                  .manual = true, .defining = true};
        fr_code rc = fill(c, err);
        if (!c->refresh.outdated) return rc;
    }
    return fr_pass_kept_changing(err);
}

fr_code fr_refresher_create(fr_refresher *refresher, fr_conn *conn, const fr_object *definition,
                            fr_arena *arena, fr_strings *notices, fr_error *err) {
    creation c = {refresher, definition, .refresh = {.arena = arena}};
    c.id = definition->id ? definition->id : fr_store_new_id(refresher->store);
    pthread_mutex_lock(&refresher->lock);
    hold_replaced(&c);
    pthread_mutex_unlock(&refresher->lock);

    fr_code rc = fill_from_current_inputs(&c, conn, err);
    /* During the pause the store gives back what mirrors and recent deletes were holding. */
    if (rc == FR_E_LIMIT && err->retryable) {
        fr_log(FR_LOG_INFO, fr_object_label(arena, definition),
               "the first fill ran out of memory; trying once more");
        fr_sleep(MEMORY_PAUSE);
        rc = fill_from_current_inputs(&c, conn, err);
    }
    if (rc == FR_OK && notices) add_notices(&c, arena, notices);

    pthread_mutex_lock(&refresher->lock);
    let_go(&c, rc == FR_OK);
    pthread_mutex_unlock(&refresher->lock);
    end_try(&c);
    return rc;
}
