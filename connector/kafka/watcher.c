#include "kafka/watcher.h"

#include <stdlib.h>

/* Stopping waits for a request, so they start short, and lengthen only for a slow cluster. */
#define LEAST_PATIENCE FR_SECOND
#define MOST_PATIENCE (8 * FR_SECOND)
#define PAUSE_AFTER_TROUBLE (250 * FR_MILLISECOND)
#define COMMIT_INTERVAL FR_SECOND
#define LAST_COMMIT_PATIENCE_MS 500

struct fr_kafka_watcher {
    fr_kafka_client *client;
    fr_kafka_surveyor *surveyor;
    rd_kafka_queue_t *waiting;
    pthread_t thread;

    /* The thread's own. */
    fr_micros surveyed_at, searched_at, committed_at, patience;
    int failures; /* in a row */
    bool troubled;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool stopping;
    fr_micros interval, wanted_at;
    fr_kafka_survey *survey;
    rd_kafka_topic_partition_list_t *offsets;
};

/* The rest of these are called with the lock held, and let go of it while they wait. */

static void take_survey(fr_kafka_watcher *watcher) {
    bool thorough = watcher->wanted_at > watcher->searched_at;
    pthread_mutex_unlock(&watcher->lock);
    fr_kafka_survey *survey = fr_kafka_survey_take(watcher->surveyor, watcher->patience, thorough);
    bool slow =
        !survey->ends && !survey->unreachable && fr_source_now() - survey->at >= watcher->patience;
    if (slow) watcher->patience = FR_MIN(watcher->patience * 2, MOST_PATIENCE);
    watcher->failures = survey->ends ? 0 : watcher->failures + 1;
    watcher->troubled = survey->trouble.code != FR_OK;
    watcher->surveyed_at = survey->at;
    if (thorough && survey->ends) watcher->searched_at = survey->at;
    pthread_mutex_lock(&watcher->lock);

    /* One failure is a leader moving or a busy moment. And news of a new log must not be lost. */
    bool keep_older = watcher->survey && watcher->survey->recreated >= 0;
    if (keep_older || (watcher->failures == 1 && !survey->unreachable)) {
        fr_kafka_survey_free(survey);
        return;
    }
    fr_kafka_survey_free(watcher->survey);
    watcher->survey = survey;
    rd_kafka_queue_yield(watcher->waiting);
}

static void send_offsets(fr_kafka_watcher *watcher, int patience_ms) {
    rd_kafka_topic_partition_list_t *offsets = watcher->offsets;
    if (!offsets || watcher->failures > 0) return;
    watcher->offsets = NULL;
    watcher->committed_at = fr_source_now();
    pthread_mutex_unlock(&watcher->lock);
    rd_kafka_t *handle = fr_kafka_client_handle(watcher->client);
    rd_kafka_queue_t *replies = rd_kafka_queue_new(handle);
    if (!rd_kafka_commit_queue(handle, offsets, replies, NULL, NULL)) {
        rd_kafka_event_t *reply = rd_kafka_queue_poll(replies, patience_ms);
        if (reply) rd_kafka_event_destroy(reply);
    }
    rd_kafka_queue_destroy(replies);
    fr_kafka_list_free(offsets);
    pthread_mutex_lock(&watcher->lock);
}

static void *watch(void *argument) {
    fr_kafka_watcher *watcher = argument;
    pthread_mutex_lock(&watcher->lock);
    while (!watcher->stopping) {
        fr_micros now = fr_source_now();
        fr_micros pause = watcher->troubled                           ? PAUSE_AFTER_TROUBLE
                          : watcher->wanted_at > watcher->searched_at ? 0
                                                                      : watcher->interval;
        if (now < watcher->surveyed_at + pause) {
            fr_cond_wait_for(&watcher->changed, &watcher->lock, watcher->surveyed_at + pause - now);
            continue;
        }
        take_survey(watcher);
        if (now - watcher->committed_at >= COMMIT_INTERVAL) send_offsets(watcher, 0);
    }
    send_offsets(watcher, LAST_COMMIT_PATIENCE_MS);
    pthread_mutex_unlock(&watcher->lock);
    return NULL;
}

fr_kafka_watcher *fr_kafka_watcher_start(fr_kafka_client *client, fr_kafka_surveyor *surveyor,
                                         rd_kafka_queue_t *waiting) {
    fr_kafka_watcher *watcher = FR_NEW(fr_kafka_watcher);
    *watcher = (fr_kafka_watcher){.client = client,
                                  .surveyor = surveyor,
                                  .waiting = waiting,
                                  .patience = LEAST_PATIENCE,
                                  .interval = FR_SECOND,
                                  .wanted_at = FR_UNKNOWN};
    pthread_mutex_init(&watcher->lock, NULL);
    pthread_cond_init(&watcher->changed, NULL);
    if (pthread_create(&watcher->thread, NULL, watch, watcher) != 0) abort();
    return watcher;
}

void fr_kafka_watcher_stop(fr_kafka_watcher *watcher) {
    if (!watcher) return;
    pthread_mutex_lock(&watcher->lock);
    watcher->stopping = true;
    pthread_cond_signal(&watcher->changed);
    pthread_mutex_unlock(&watcher->lock);
    pthread_join(watcher->thread, NULL);
    fr_kafka_survey_free(watcher->survey);
    fr_kafka_list_free(watcher->offsets);
    pthread_cond_destroy(&watcher->changed);
    pthread_mutex_destroy(&watcher->lock);
    free(watcher);
}

fr_kafka_survey *fr_kafka_watcher_take(fr_kafka_watcher *watcher, fr_micros interval,
                                       fr_micros wanted_at) {
    pthread_mutex_lock(&watcher->lock);
    if (interval != watcher->interval || wanted_at != watcher->wanted_at) {
        watcher->interval = interval;
        watcher->wanted_at = wanted_at;
        pthread_cond_signal(&watcher->changed);
    }
    fr_kafka_survey *survey = watcher->survey;
    watcher->survey = NULL;
    pthread_mutex_unlock(&watcher->lock);
    return survey;
}

void fr_kafka_watcher_commit(fr_kafka_watcher *watcher, rd_kafka_topic_partition_list_t *offsets) {
    pthread_mutex_lock(&watcher->lock);
    fr_kafka_list_free(watcher->offsets);
    watcher->offsets = offsets;
    pthread_mutex_unlock(&watcher->lock);
}
