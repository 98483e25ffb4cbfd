/* Starting and stopping runners to match the catalog. Tables that share a source run together or
 * not at all, so that none gets ahead of another. */
#include "ingest/feeds.h"

#include "connect/registry.h"
#include "ingest/host.h"
#include "store/job.h"

/* A probe's age is part of every reader's lag, so it gets a small share of the tightest. */
#define PROBES_IN_A_LAG 8
#define LEAST_PROBE_INTERVAL (15 * FR_MILLISECOND)
#define MOST_PROBE_INTERVAL FR_SECOND

static fr_micros probe_interval(const fr_catalog *catalog, const fr_object *table) {
    fr_arena *arena = fr_arena_new();
    fr_micros tightest = MOST_PROBE_INTERVAL * PROBES_IN_A_LAG;
    fr_objects reached = fr_catalog_downstream(catalog, table, arena);
    FR_EACH (each, reached) {
        const fr_object *object = *each;
        if (fr_object_is_refreshed(object) && !object->suspended && object->schedule.period > 0)
            tightest = FR_MIN(tightest, object->schedule.period);
    }
    fr_arena_free(arena);
    return FR_MAX(tightest / PROBES_IN_A_LAG, LEAST_PROBE_INTERVAL);
}

/* The feed's table, unless it has gone or is suspended. */
static const fr_object *live_table(const fr_catalog *catalog, const fr_feed *feed) {
    const fr_object *object = fr_catalog_by_id(catalog, feed->id);
    return object && fr_object_is_raw(object) && !object->suspended ? object : NULL;
}

/* A table that has no plan runs by itself, and its runner reports why. */
static void plan_feed(const fr_ingestor *ingestor, fr_feed *feed, const fr_object *object) {
    if (feed->planned_revision == object->revision) return;
    fr_arena_free(feed->plan_arena);
    feed->planned_revision = object->revision;
    feed->plan_arena = NULL;
    feed->plan = NULL;
    const fr_connector *connector = NULL;
    fr_error ignored;
    if (fr_registry_connector(fr_settings_get(&object->options, "connector"), &connector,
                              &ignored) != FR_OK ||
        !connector->source || !connector->source->can_share)
        return;
    fr_arena *arena = feed->plan_arena = fr_arena_new();
    fr_source_plan *plan = FR_ARENA_NEW(arena, fr_source_plan);
    if (fr_source_prepare(&ingestor->config, fr_object_copy(arena, object), arena, plan,
                          &ignored) == FR_OK)
        feed->plan = plan;
}

static bool can_share(const fr_source_plan *plan, const fr_source_plan *other) {
    return plan && other && plan->source == other->source &&
           plan->source->can_share(&plan->table, &other->table);
}

static void find_leaders(const fr_ingestor *ingestor, const fr_catalog *catalog) {
    for (fr_feed *feed = ingestor->feeds; feed; feed = feed->next) {
        const fr_object *object = live_table(catalog, feed);
        feed->leader = NULL;
        if (!object || ingestor->stopping || ingestor->config.offline) continue;
        plan_feed(ingestor, feed, object);
        for (fr_feed *other = ingestor->feeds; !feed->leader; other = other->next) {
            if (other == feed || (other->leader == other && can_share(feed->plan, other->plan)))
                feed->leader = other;
        }
    }
}

/* Whether the feed's source should be running, and the feed be among its tables. */
static bool is_wanted(const fr_ingestor *ingestor, const fr_feed *feed) {
    bool awaited = false;
    for (const fr_feed *other = feed->leader; other; other = other->next) {
        if (other->leader != feed->leader) continue;
        if (other->is_paused) return false;
        awaited |= other->waiters > 0;
    }
    return feed->leader && (awaited || (ingestor->started && !feed->is_new));
}

static bool runs_as_wanted(const fr_ingestor *ingestor, const fr_catalog *catalog,
                           const fr_feed *feed) {
    if (!is_wanted(ingestor, feed) || live_table(catalog, feed)->revision != feed->revision)
        return false;
    for (const fr_feed *other = feed->leader; other; other = other->next) {
        if (other->leader == feed->leader && other->runner != feed->runner &&
            is_wanted(ingestor, other))
            return false;
    }
    return true;
}

/* All are asked first, so that they end side by side. Returns whether there were any. */
static bool stop_unwanted(fr_ingestor *ingestor, const fr_catalog *catalog, fr_arena *arena) {
    FR_LIST(fr_runner *) ending = {0};
    for (const fr_feed *feed = ingestor->feeds; feed; feed = feed->next) {
        fr_runner *runner = feed->runner;
        if (!runner || runs_as_wanted(ingestor, catalog, feed)) continue;
        fr_runner_ask_to_stop(runner);
        FR_PUSH(arena, ending, runner);
        for (fr_feed *other = ingestor->feeds; other; other = other->next)
            if (other->runner == runner) other->runner = NULL;
    }
    if (ending.count == 0) return false;
    pthread_mutex_unlock(&ingestor->lock);
    FR_EACH (runner, ending) fr_runner_stop(*runner);
    pthread_mutex_lock(&ingestor->lock);
    return true;
}

static void run_together(fr_ingestor *ingestor, const fr_catalog *catalog, fr_feed *leader,
                         size_t sources, fr_arena *arena) {
    FR_LIST(fr_feed *) feeds = {0};
    FR_LIST(fr_runner_table) tables = {0};
    fr_micros interval = MOST_PROBE_INTERVAL;
    for (fr_feed *feed = leader; feed; feed = feed->next) {
        if (feed->leader != leader || !is_wanted(ingestor, feed)) continue;
        const fr_object *object = live_table(catalog, feed);
        FR_PUSH(arena, feeds, feed);
        FR_PUSH(arena, tables, (fr_runner_table){object, feed->report});
        interval = FR_MIN(interval, probe_interval(catalog, object));
    }
    if (feeds.count == 0) return;
    if (!feeds.items[0]->runner) {
        FR_EACH (feed, feeds)
            (*feed)->is_first_run = !fr_source_record_exists(ingestor->store, (*feed)->table_id);
        fr_runner *runner =
            fr_runner_start(ingestor->store, &ingestor->config, tables.items, tables.count);
        FR_EACH (feed, feeds) {
            (*feed)->runner = runner;
            (*feed)->revision = live_table(catalog, *feed)->revision;
            (*feed)->started_at = fr_monotonic();
        }
    }
    fr_runner_set_pace(feeds.items[0]->runner, interval, sources);
}

void fr_feeds_match_runners(fr_ingestor *ingestor, const fr_catalog *catalog) {
    fr_arena *arena = fr_arena_new();
    /* What is wanted may change while the lock is let go. */
    do find_leaders(ingestor, catalog);
    while (stop_unwanted(ingestor, catalog, arena));
    size_t sources = 0;
    for (const fr_feed *feed = ingestor->feeds; feed; feed = feed->next)
        sources += feed->leader == feed;
    for (fr_feed *feed = ingestor->feeds; feed; feed = feed->next)
        if (feed->leader == feed) run_together(ingestor, catalog, feed, sources, arena);
    fr_arena_free(arena);
}
