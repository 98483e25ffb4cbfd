#include "deliver/courier.h"

#include <string.h>

#include "connect/validation.h"
#include "core/crash_point.h"
#include "core/log.h"
#include "deliver/to_sink.h"
#include "store/job.h"

#define FIRST_BACK_OFF (250 * FR_MILLISECOND)
#define LONGEST_BACK_OFF (30 * FR_SECOND)
/* However busy the store is, a courier looks no more often than this. */
#define SHORTEST_REST (5 * FR_MILLISECOND)

static fr_code reveal_secrets(const fr_courier *courier, fr_arena *arena, fr_object **out,
                              fr_error *err) {
    const fr_deliverer_config *config = &courier->deliverer->config;
    fr_object *sink = *out = fr_object_copy(arena, courier->sink);
    FR_EACH (option, sink->options)
        if (fr_option_is_secret(&courier->sink->options, option->key))
            FR_TRY(config->resolve_secret(config->context, courier->sink, option->key,
                                          option->value, arena, &option->value, err));
    FR_EACH (hint, courier->job->options)
        fr_settings_set(arena, &sink->options, hint->key, hint->value);
    return FR_OK;
}

static void note_success(fr_courier *courier, uint64_t flushes, fr_arena *arena) {
    fr_deliverer *deliverer = courier->deliverer;
    pthread_mutex_lock(&deliverer->lock);
    if (courier->health.failing)
        fr_log(FR_LOG_INFO, fr_object_label(arena, courier->job), "delivering again");
    courier->health.failing = false;
    if (courier->flushes_done != flushes) pthread_cond_broadcast(&deliverer->changed);
    courier->flushes_done = flushes;
    pthread_mutex_unlock(&deliverer->lock);
}

static fr_code drop_finished(const fr_courier *courier, fr_outlet *outlet, fr_error *err) {
    const fr_object *job = courier->job;
    FR_CRASH_POINT("insert.delivered");
    FR_TRY(fr_catalog_apply(courier->conn, &(fr_catalog_change){.drop = {&job, 1}}, err));
    FR_CRASH_POINT("insert.job_dropped");
    fr_outlet_forget(outlet);
    return FR_OK;
}

/* Until it is asked to leave, or fails. *delivered says whether it ever got through. */
static fr_code serve(fr_courier *courier, fr_outlet *outlet, fr_arena *arena, bool *delivered,
                     fr_error *err) {
    fr_deliverer *deliverer = courier->deliverer;
    bool once = fr_object_has(courier->job, FR_JOB_ONCE);
    for (uint64_t seen = 0; !courier->leaving;) {
        pthread_mutex_lock(&deliverer->lock);
        uint64_t flushes = courier->flushes_asked;
        bool flush = flushes != courier->flushes_done;
        pthread_mutex_unlock(&deliverer->lock);
        fr_micros began = fr_monotonic();
        FR_TRY(fr_outlet_send(outlet, flush || once, err));
        if (once) FR_TRY(drop_finished(courier, outlet, err));
        note_success(courier, flushes, arena);
        *delivered = true;
        if (once) return FR_OK;
        fr_sleep(FR_MAX(began + SHORTEST_REST - fr_monotonic(), 0));
        seen = fr_store_wait_for_change(deliverer->store, seen, FR_SECOND);
    }
    return fr_outlet_flush(outlet, err);
}

static fr_code open_and_serve(fr_courier *courier, fr_arena *arena, bool *delivered,
                              fr_error *err) {
    fr_object *sink = NULL;
    fr_outlet *outlet = NULL;
    FR_TRY(reveal_secrets(courier, arena, &sink, err));
    FR_TRY(fr_outlet_open(courier->conn, courier->job, sink, &courier->stopping, &outlet, err));
    fr_code rc = serve(courier, outlet, arena, delivered, err);
    fr_outlet_close(outlet);
    return rc;
}

fr_code fr_deliverer_ask(fr_deliverer *deliverer, const fr_object *job, const fr_object *sink,
                         fr_error *err) {
    fr_courier courier = {.deliverer = deliverer, .job = job, .sink = sink};
    fr_arena *arena = fr_arena_new();
    fr_object *revealed = NULL;
    fr_outlet *outlet = NULL;
    fr_code rc = reveal_secrets(&courier, arena, &revealed, err);
    if (rc == FR_OK) rc = fr_conn_open(deliverer->store, &courier.conn, err);
    if (rc == FR_OK)
        rc = fr_outlet_open(courier.conn, job, revealed, &courier.stopping, &outlet, err);
    fr_outlet_close(outlet);
    fr_conn_close(courier.conn);
    fr_arena_free(arena);
    return rc;
}

/* With the lock held. A bad row may be deleted, and a full disk cleared, so those are retried. */
static void note_failure(fr_courier *courier, const fr_error *cause, fr_arena *arena) {
    fr_sink_health *health = &courier->health;
    if (!health->failing || strcmp(health->cause.message, cause->message) != 0)
        fr_log_error(fr_object_label(arena, courier->job), cause);
    if (!health->failing) courier->failing_since = fr_monotonic();
    bool may_heal = cause->retryable || cause->code == FR_E_DATA || cause->code == FR_E_BUSY;
    *health = (fr_sink_health){true, !may_heal, *cause, health->failures + 1};
    health->cause.sql_pos = -1;
    pthread_cond_broadcast(&courier->deliverer->changed);
}

/* With the lock held. Someone who starts to wait for the sink cuts the pause short. */
static void back_off(fr_courier *courier, fr_micros pause) {
    fr_deliverer *deliverer = courier->deliverer;
    uint64_t asked = courier->flushes_asked;
    if (courier->waiters > 0) pause = FR_MIN(pause, FR_SECOND);
    for (fr_micros until = fr_monotonic() + pause;
         !courier->leaving && courier->flushes_asked == asked && fr_monotonic() < until;)
        fr_cond_wait_for(&deliverer->changed, &deliverer->lock, until - fr_monotonic());
}

void *fr_courier_run(void *argument) {
    fr_courier *courier = argument;
    fr_deliverer *deliverer = courier->deliverer;
    fr_arena *arena = fr_arena_new();
    fr_micros pause = FIRST_BACK_OFF;
    for (bool again = true; again; fr_arena_reset(arena)) {
        fr_error err;
        bool delivered = false;
        fr_code rc = open_and_serve(courier, arena, &delivered, &err);
        pause = delivered ? FIRST_BACK_OFF : FR_MIN(2 * pause, LONGEST_BACK_OFF);
        pthread_mutex_lock(&deliverer->lock);
        if (rc != FR_OK && !courier->leaving) note_failure(courier, &err, arena);
        if (rc != FR_OK && !courier->health.stopped) back_off(courier, pause);
        again = rc != FR_OK && !courier->health.stopped && !courier->leaving;
        courier->left = !again;
        if (!again) pthread_cond_broadcast(&deliverer->changed);
        pthread_mutex_unlock(&deliverer->lock);
    }
    fr_arena_free(arena);
    return NULL;
}
