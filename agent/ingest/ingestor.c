/* The ingestor's threads, and its feeds as the catalog changes. */
#include "ingest/feeds.h"

#include <stdlib.h>

#include "core/log.h"
#include "ingest/dead_letters.h"
#include "ingest/origins.h"
#include "ingest/renewal.h"

#define FIRST_POSITION_PATIENCE (5 * FR_SECOND)
#define HOUSEKEEPING_INTERVAL FR_MINUTE

fr_feed *fr_feed_find(const fr_ingestor *ingestor, int64_t id) {
    fr_feed *feed = ingestor->feeds;
    while (feed && feed->id != id) feed = feed->next;
    return feed;
}

static void add_feeds(fr_ingestor *ingestor, const fr_catalog *catalog) {
    FR_EACH (item, catalog->objects) {
        if (!fr_object_is_raw(*item)) continue;
        fr_feed *feed = fr_feed_find(ingestor, (*item)->id);
        if (!feed) {
            feed = FR_NEW(fr_feed);
            *feed = (fr_feed){.next = ingestor->feeds,
                              .id = (*item)->id,
                              .report = fr_report_new(ingestor->store)};
            ingestor->feeds = feed;
        }
        if (feed->table_id != fr_table_id((*item)->table)) feed->is_new = true;
        feed->table_id = fr_table_id((*item)->table);
        if (ingestor->holds == 0) feed->is_new = false;
    }
}

/* By today's catalog, since a hold may have added a feed from a newer one than the supervisor's. */
static bool is_dropped(const fr_ingestor *ingestor, const fr_feed *feed) {
    if (feed->runner || feed->waiters > 0 || feed->is_paused) return false;
    const fr_catalog *catalog = fr_catalog_acquire(ingestor->store);
    bool dropped = !fr_catalog_by_id(catalog, feed->id);
    fr_catalog_release(catalog);
    return dropped;
}

static void free_feed(fr_feed *feed) {
    fr_report_free(feed->report);
    fr_arena_free(feed->plan_arena);
    free(feed);
}

static void remove_dropped(fr_ingestor *ingestor) {
    for (fr_feed **link = &ingestor->feeds, *feed; (feed = *link);) {
        if (!is_dropped(ingestor, feed)) {
            link = &feed->next;
            continue;
        }
        *link = feed->next;
        free_feed(feed);
    }
}

static void *supervise(void *argument) {
    fr_ingestor *ingestor = argument;
    uint64_t generation = 0;
    bool stopping = false;
    for (uint64_t change = 0; !stopping;) {
        change = fr_store_wait_for_change(ingestor->store, change, FR_SECOND);
        pthread_mutex_lock(&ingestor->lock);
        const fr_catalog *catalog = fr_catalog_acquire(ingestor->store);
        uint64_t asked = ingestor->asked;
        stopping = ingestor->stopping;
        if (asked != ingestor->followed || catalog->generation != generation) {
            generation = catalog->generation;
            add_feeds(ingestor, catalog);
            fr_feeds_match_runners(ingestor, catalog);
            remove_dropped(ingestor);
            ingestor->followed = asked;
            pthread_cond_broadcast(&ingestor->changed);
        }
        fr_catalog_release(catalog);
        ingestor->stopped = stopping;
        pthread_mutex_unlock(&ingestor->lock);
    }
    return NULL;
}

void fr_ingestor_follow(fr_ingestor *ingestor) {
    uint64_t asked = ++ingestor->asked;
    fr_store_signal_change(ingestor->store);
    while (ingestor->followed < asked && !ingestor->stopped)
        pthread_cond_wait(&ingestor->changed, &ingestor->lock);
}

/* Returns how soon to do it again. */
static fr_micros tidy(fr_store *store) {
    fr_micros again = HOUSEKEEPING_INTERVAL;
    fr_conn *conn = NULL;
    fr_error err;
    fr_code rc = fr_conn_open(store, &conn, &err);
    if (rc == FR_OK) rc = fr_dead_letters_expire(conn, &again, &err);
    if (rc == FR_OK) rc = fr_origins_purge(conn, &err);
    if (rc == FR_OK) rc = fr_renewal_purge(conn, &err);
    if (rc != FR_OK)
        fr_log(FR_LOG_WARNING, "ingest", "cannot delete old dead letters yet: %s", err.message);
    fr_conn_close(conn);
    return again;
}

/* A script may have shortened a retention, so it looks again soon after each change of catalog. */
static void *keep_house(void *argument) {
    fr_ingestor *ingestor = argument;
    fr_micros due = 0;
    uint64_t generation = 0;
    pthread_mutex_lock(&ingestor->lock);
    while (!ingestor->stopping) {
        if (fr_cond_wait_for(&ingestor->changed, &ingestor->lock, FR_SECOND) &&
            fr_monotonic() < due)
            continue;
        if (!ingestor->started || ingestor->stopping) continue;
        pthread_mutex_unlock(&ingestor->lock);
        const fr_catalog *catalog = fr_catalog_acquire(ingestor->store);
        bool changed = catalog->generation != generation;
        generation = catalog->generation;
        fr_catalog_release(catalog);
        if (changed || fr_monotonic() >= due) due = fr_monotonic() + tidy(ingestor->store);
        pthread_mutex_lock(&ingestor->lock);
    }
    pthread_mutex_unlock(&ingestor->lock);
    return NULL;
}

fr_code fr_ingestor_open(fr_store *store, const fr_ingestor_config *config, fr_ingestor **out,
                         fr_error *err) {
    fr_ingestor *ingestor = FR_NEW(fr_ingestor);
    ingestor->store = store;
    ingestor->config = *config;
    pthread_mutex_init(&ingestor->lock, NULL);
    pthread_cond_init(&ingestor->changed, NULL);
    if (pthread_create(&ingestor->supervisor, NULL, supervise, ingestor) != 0) abort();
    if (pthread_create(&ingestor->housekeeper, NULL, keep_house, ingestor) != 0) abort();

    fr_conn *conn = NULL;
    fr_code rc = fr_conn_open(store, &conn, err);
    if (rc == FR_OK) rc = fr_dead_letters_define(conn, err);
    if (rc == FR_OK) rc = fr_origins_define(conn, err);
    if (rc == FR_OK) rc = fr_renewal_define(conn, err);
    if (rc == FR_OK) rc = fr_sources_view_define(ingestor, conn, err);
    fr_conn_close(conn);
    if (rc != FR_OK) fr_ingestor_close(ingestor);
    *out = rc == FR_OK ? ingestor : NULL;
    return rc;
}

static bool is_finding_its_start(const fr_feed *feed) {
    if (!feed->runner || !feed->is_first_run ||
        fr_monotonic() - feed->started_at > FIRST_POSITION_PATIENCE)
        return false;
    fr_report_summary summary = fr_report_summarize(feed->report);
    return summary.state == FR_SOURCE_STARTING && !summary.has_position;
}

static void follow_and_settle(fr_ingestor *ingestor) {
    fr_ingestor_follow(ingestor);
    for (const fr_feed *feed = ingestor->feeds; feed;) {
        if (!is_finding_its_start(feed)) {
            feed = feed->next;
            continue;
        }
        fr_cond_wait_for(&ingestor->changed, &ingestor->lock, 5 * FR_MILLISECOND);
        feed = ingestor->feeds;
    }
}

void fr_ingestor_start(fr_ingestor *ingestor) {
    pthread_mutex_lock(&ingestor->lock);
    ingestor->started = true;
    follow_and_settle(ingestor);
    pthread_mutex_unlock(&ingestor->lock);
}

void fr_ingestor_hold(fr_ingestor *ingestor) {
    pthread_mutex_lock(&ingestor->lock);
    /* What is in the catalog already is not new, even if the supervisor has not seen it yet. */
    const fr_catalog *catalog = fr_catalog_acquire(ingestor->store);
    add_feeds(ingestor, catalog);
    if (ingestor->holds++ == 0) ingestor->held_generation = catalog->generation;
    fr_catalog_release(catalog);
    pthread_mutex_unlock(&ingestor->lock);
}

void fr_ingestor_release(fr_ingestor *ingestor) {
    pthread_mutex_lock(&ingestor->lock);
    ingestor->holds--;
    const fr_catalog *catalog = fr_catalog_acquire(ingestor->store);
    bool changed = catalog->generation != ingestor->held_generation;
    add_feeds(ingestor, catalog);
    fr_catalog_release(catalog);
    if (changed) follow_and_settle(ingestor);
    pthread_mutex_unlock(&ingestor->lock);
}

void fr_ingestor_stop(fr_ingestor *ingestor) {
    pthread_mutex_lock(&ingestor->lock);
    ingestor->stopping = true;
    fr_ingestor_follow(ingestor);
    pthread_mutex_unlock(&ingestor->lock);
}

void fr_ingestor_close(fr_ingestor *ingestor) {
    if (!ingestor) return;
    fr_ingestor_stop(ingestor);
    pthread_join(ingestor->supervisor, NULL);
    pthread_join(ingestor->housekeeper, NULL);
    fr_sources_view_withdraw(ingestor->store);
    for (fr_feed *feed = ingestor->feeds, *next = NULL; feed; feed = next) {
        next = feed->next;
        free_feed(feed);
    }
    pthread_cond_destroy(&ingestor->changed);
    pthread_mutex_destroy(&ingestor->lock);
    free(ingestor);
}

fr_code fr_ingestor_find_table(fr_ingestor *ingestor, int64_t id, const char *statement,
                               fr_arena *arena, fr_object **out, fr_error *err) {
    const fr_catalog *catalog = fr_catalog_acquire(ingestor->store);
    const fr_object *object = fr_catalog_by_id(catalog, id);
    *out = object && fr_object_is_raw(object) ? fr_object_copy(arena, object) : NULL;
    fr_catalog_release(catalog);
    if (*out) return FR_OK;
    return fr_fail(err, FR_E_INVALID, NULL, "%s needs a table that a connector fills", statement);
}
