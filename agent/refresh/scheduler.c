/* Decides when each table is due, and starts a pass for those that are. */
#include "refresh/pipeline.h"
#include "refresh/queues.h"
#include "refresh/stagger.h"

#define NEVER INT64_MAX
/* However busy the store is, the graph is walked no more often than this. */
#define SHORTEST_REST (10 * FR_MILLISECOND)
/* A walk over many tables costs more, so the rest grows with them, to a 50th of the least lag. */
#define REST_FOR_A_TABLE (FR_MILLISECOND / 2)
/* Unread changes at which a scheduled table refreshes early, so that no pass grows without bound.
 */
#define LARGE_BACKLOG 1000000
/* What a refresh with changes takes on a busy machine, even of a table that has had none yet. */
#define LEAST_DURATION (20 * FR_MILLISECOND)
/* A pool's queue must last until the next walk, even if its tables prove quicker than usual. */
#define RESTS_IN_A_QUEUE 3

/* Refreshing cannot help while a source is behind or down, so tries are spaced out. */
static fr_micros shortest_gap(const fr_node *node) {
    return FR_MIN(node->target_lag / 5, FR_SECOND);
}

/* Until its sources have first caught up a table follows them closely, to show results early. */
static fr_micros due_while_catching_up(const fr_node *node) {
    bool has_first_changes = node->backlog > 0 && node->usual_duration == 0;
    return node->last_pass_at + shortest_gap(node) / (has_first_changes ? 10 : 1);
}

static fr_micros due_for_lag(const fr_node *node, fr_micros data_timestamp) {
    fr_micros headroom = FR_MAX(node->target_lag / 3, 2 * node->chain_duration);
    /* A refresh may also wait for a worker, or for a checkpoint. */
    headroom = FR_MAX(headroom, FR_MIN(node->usual_delay * 3 / 2, node->target_lag * 2 / 3));
    return FR_MAX(data_timestamp + node->target_lag - headroom,
                  node->last_pass_at + shortest_gap(node));
}

static fr_micros due_for_interval(const fr_node *node, const fr_capture *own) {
    const fr_schedule *schedule = &node->object->schedule;
    fr_micros last = node->last_pass_at;
    if (!last) last = FR_MAX(own->clock, own->progress.data_timestamp);
    if (last < schedule->start_at) return schedule->start_at;
    if (schedule->period == 0) return NEVER;
    if (!schedule->start_at) return last + schedule->period;
    return last + schedule->period - (last - schedule->start_at) % schedule->period;
}

static fr_micros due_at(const fr_node *node, const fr_capture *own, fr_micros now) {
    const fr_schedule *schedule = &node->object->schedule;
    bool by_interval = schedule->kind == FR_SCHEDULE_INTERVAL;
    if (by_interval && (schedule->period == 0 || now < schedule->start_at))
        return due_for_interval(node, own);
    if (!by_interval && schedule->kind != FR_SCHEDULE_LAG) return NEVER;
    /* Due since its last pass, so that it moves up among the tables that wait for room. */
    if (node->failing || node->blocker || node->backlog >= LARGE_BACKLOG)
        return FR_MIN(node->last_pass_at, now);
    if (own->progress.data_timestamp == FR_NO_TIME) return due_while_catching_up(node);
    return by_interval ? due_for_interval(node, own)
                       : due_for_lag(node, own->progress.data_timestamp);
}

/* Its upstream nodes have been through here already. */
static void look_upstream(fr_node *node, const fr_capture *captures) {
    node->backlog = fr_node_pending(node, captures);
    node->chain_duration = 0;
    node->free_at = node->failing ? node->retry_at : 0;
    if (node->object->suspended) node->free_at = NEVER;
    fr_node_find_blocker(node);
    FR_EACH (each, node->upstream) {
        const fr_node *input = *each;
        node->backlog = FR_MAX(node->backlog, input->backlog);
        node->chain_duration = FR_MAX(node->chain_duration, input->chain_duration);
        node->free_at = FR_MAX(node->free_at, input->free_at);
    }
    node->chain_duration += node->usual_duration;
}

/* By how long its refresh holds up the next in its pool. */
static fr_micros work_of(const fr_node *node) {
    return FR_MAX(node->usual_duration, LEAST_DURATION) / FR_WORKERS_IN_A_POOL;
}

/* Only a table with a lag and with changes to read may start early, and by a third of that lag. */
static fr_slot slot_of(const fr_node *node, size_t place, fr_micros at) {
    fr_slot slot = {at, at, .place = place};
    if (node->object->schedule.kind != FR_SCHEDULE_LAG || node->backlog == 0 || at == NEVER)
        return slot;
    slot.work = work_of(node);
    slot.earliest = FR_MAX(at - node->target_lag / 3,
                           FR_MAX(node->free_at, node->last_pass_at + shortest_gap(node)));
    return slot;
}

static fr_micros rest_between_walks(const fr_refresher *refresher) {
    fr_micros rest = FR_MIN((fr_micros)refresher->nodes.count * REST_FOR_A_TABLE, FR_SECOND / 4);
    FR_EACH (node, refresher->nodes)
        if ((*node)->target_lag > 0) rest = FR_MIN(rest, (*node)->target_lag / 50);
    return FR_MAX(rest, SHORTEST_REST);
}

/* Leaves out what users asked for, which could otherwise keep scheduled tables out for good. */
static fr_pool_queues find_queues(const fr_refresher *refresher, fr_arena *arena) {
    fr_pool_queues queues = {0};
    FR_EACH (each, refresher->nodes) {
        const fr_turn *turn = (*each)->turns;
        if (turn && turn->lacks_worker && !turn->pass->manual && (*each)->backlog > 0)
            fr_queues_add(&queues, arena, fr_node_pool(*each), work_of(*each));
    }
    return queues;
}

/* Takes the due tables for which their pools have room, longest overdue first. Returns when to look
 * at the others. */
static fr_micros admit(const fr_refresher *refresher, fr_arena *arena, const fr_slots *slots,
                       fr_micros now, fr_nodes *due) {
    fr_pool_queues queues = find_queues(refresher, arena);
    fr_micros rest = rest_between_walks(refresher), next = now + FR_MINUTE;
    FR_EACH (slot, *slots) {
        fr_node *node = refresher->nodes.items[slot->place];
        const char *pool = fr_node_pool(node);
        bool has_work = node->backlog > 0;
        if (slot->at > now) {
            next = FR_MIN(next, slot->at);
        } else if (has_work && !fr_queues_have_room(&queues, pool, RESTS_IN_A_QUEUE * rest)) {
            next = FR_MIN(next, now + rest);
        } else {
            FR_PUSH(arena, *due, node);
            if (has_work) fr_queues_add(&queues, arena, pool, work_of(node));
        }
    }
    return next;
}

/* Returns how long nothing more will be due, unless something changes. */
static fr_micros start_due_tables(fr_refresher *refresher, fr_arena *arena) {
    fr_graph_follow_catalog(refresher);
    fr_micros now = 0;
    const fr_capture *captures = fr_graph_capture(refresher, arena, &now);
    fr_slots slots = {0};
    FR_EACH (each, refresher->nodes) {
        fr_node *node = *each;
        look_upstream(node, captures);
        fr_micros at = FR_MAX(due_at(node, captures, now), node->free_at);
        captures += 1 + node->inputs.count;
        if (!node->turns && !node->busy)
            FR_PUSH(arena, slots, slot_of(node, (size_t)(each - refresher->nodes.items), at));
    }
    fr_stagger(&slots);
    fr_nodes due = {0};
    fr_micros next = admit(refresher, arena, &slots, now, &due);
    fr_graph_add_set_mates(refresher, arena, &due, now);
    if (due.count > 0) fr_pass_release(fr_pass_start(refresher, &due, NULL, false, false));
    return next - now;
}

void *fr_scheduler_run(void *argument) {
    fr_refresher *refresher = argument;
    fr_arena *arena = fr_arena_new();
    for (uint64_t seen = 0;;) {
        pthread_mutex_lock(&refresher->lock);
        bool stopping = refresher->stopping;
        fr_micros quiet = stopping ? 0 : start_due_tables(refresher, arena);
        fr_micros rest = rest_between_walks(refresher);
        pthread_mutex_unlock(&refresher->lock);
        if (stopping) break;
        fr_arena_reset(arena);
        fr_sleep(FR_MIN(quiet, rest));
        seen = fr_store_wait_for_change(refresher->store, seen, quiet - rest);
    }
    fr_arena_free(arena);
    return NULL;
}
