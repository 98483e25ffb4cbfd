/* Waiting for sources to store all that their origins had at one moment. */
#include "ingest/feeds.h"

#include <inttypes.h>

#define LOOK_INTERVAL (100 * FR_MILLISECOND)

typedef struct wait {
    fr_ingestor *ingestor;
    fr_arena *arena;
    FR_LIST(fr_feed *) feeds;
    fr_micros moment;
    fr_micros began; /* monotonic */
} wait;

static fr_code fail_stalled(const wait *w, const fr_feed *feed, const fr_object *object,
                            fr_error *err) {
    fr_source_status status = {0};
    fr_report_describe(feed->report, true, w->ingestor->store, object, w->arena, &status);
    FR_EACH (partition, status.partitions) {
        if (partition->lag <= 0) continue;
        return fr_fail(err, FR_E_UNAVAILABLE,
                       "In Kafka, a producer's open transaction holds back all that follows it. A "
                       "watched file waits for 'source.settle-time'.",
                       "partition %s has stayed at %" PRId64 " of %" PRId64 " for %s",
                       partition->name, partition->position, partition->position + partition->lag,
                       fr_format_duration(FR_CATCH_UP_PATIENCE).text);
    }
    return fr_fail(err, FR_E_UNAVAILABLE, "See freshet.sources.",
                   "its source has not answered for %s",
                   fr_format_duration(FR_CATCH_UP_PATIENCE).text);
}

static fr_code look_at(const wait *w, const fr_feed *feed, const fr_object *object, bool *done,
                       fr_error *err) {
    /* Between two runners, the report and `ended` are still the old definition's. */
    if (!feed->runner || feed->revision != object->revision) {
        *done = false;
        return FR_OK;
    }
    fr_report_summary summary = fr_report_summarize(feed->report);
    if (summary.state == FR_SOURCE_FINISHED) return FR_OK;
    if (fr_table_progress(object->table).data_timestamp >= w->moment) return FR_OK;
    *done = false;
    fr_runner_want(feed->runner, w->moment);
    bool stalled = fr_monotonic() - FR_MAX(summary.alive_at, w->began) > FR_CATCH_UP_PATIENCE;
    if (summary.state != FR_SOURCE_FAILED && !stalled) return FR_OK;
    if (summary.state == FR_SOURCE_FAILED || summary.state == FR_SOURCE_RETRYING) {
        *err = summary.cause;
    } else {
        fail_stalled(w, feed, object, err);
    }
    return fr_error_context(err, "table %s cannot catch up", fr_object_label(w->arena, object));
}

static fr_code look(const wait *w, bool *done, fr_error *err) {
    const fr_catalog *catalog = fr_catalog_acquire(w->ingestor->store);
    fr_code rc = FR_OK;
    *done = true;
    FR_EACH (feed, w->feeds) {
        const fr_object *object = fr_catalog_by_id(catalog, (*feed)->id);
        if (rc != FR_OK || !object || !fr_object_is_raw(object) || object->suspended) continue;
        rc = look_at(w, *feed, object, done, err);
    }
    fr_catalog_release(catalog);
    return rc;
}

static fr_code wait_for_feeds(const wait *w, bool (*cancelled)(void *context), void *context,
                              fr_error *err) {
    fr_ingestor *ingestor = w->ingestor;
    for (uint64_t change = 0;;) {
        bool done = false;
        FR_TRY(look(w, &done, err));
        if (done) return FR_OK;
        pthread_mutex_unlock(&ingestor->lock);
        change = fr_store_wait_for_change(ingestor->store, change, LOOK_INTERVAL);
        bool gives_up = cancelled && cancelled(context);
        pthread_mutex_lock(&ingestor->lock);
        if (gives_up || ingestor->stopping) {
            return fr_fail(err, FR_E_CANCELLED, NULL,
                           "cancelled while waiting for the sources to catch up");
        }
    }
}

static bool is_among(int64_t id, const int64_t *ids, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (ids[i] == id) return true;
    }
    return false;
}

fr_code fr_ingestor_catch_up(fr_ingestor *ingestor, const int64_t *ids, size_t count,
                             bool (*cancelled)(void *context), void *context, fr_error *err) {
    if (ingestor->config.offline) return FR_OK;
    /* One past now, since a probe that began earlier in this microsecond may miss something. */
    wait w = {.ingestor = ingestor,
              .arena = fr_arena_new(),
              .moment = fr_now() + 1,
              .began = fr_monotonic()};
    pthread_mutex_lock(&ingestor->lock);
    fr_ingestor_follow(ingestor);
    for (fr_feed *feed = ingestor->feeds; feed; feed = feed->next) {
        if (ids && !is_among(feed->id, ids, count)) continue;
        feed->waiters++;
        FR_PUSH(w.arena, w.feeds, feed);
    }
    fr_ingestor_follow(ingestor);
    fr_code rc = wait_for_feeds(&w, cancelled, context, err);
    FR_EACH (feed, w.feeds) (*feed)->waiters--;
    fr_ingestor_follow(ingestor);
    pthread_mutex_unlock(&ingestor->lock);
    fr_arena_free(w.arena);
    return rc;
}
