/* Starting and stopping couriers to match the catalog, and waiting for them. */
#include "deliver/deliverer.h"

#include <stdlib.h>

#include "connect/sink_writer.h"
#include "core/log.h"
#include "deliver/courier.h"
#include "deliver/cursor.h"

/* How long a sink has to complete what it was sent, before it is told to give up. */
#define GRACE (3 * FR_SECOND)
#define LOOK_INTERVAL (100 * FR_MILLISECOND)

static fr_courier *find_courier(const fr_deliverer *deliverer, int64_t id) {
    fr_courier *courier = deliverer->couriers;
    while (courier && courier->id != id) courier = courier->next;
    return courier;
}

static const fr_object *sink_of(const fr_catalog *catalog, const fr_object *job) {
    const fr_object *target = job && !job->suspended ? fr_job_target(catalog, job) : NULL;
    return target && fr_object_has_connector(target) ? target : NULL;
}

static void add_couriers(fr_deliverer *deliverer, const fr_catalog *catalog) {
    FR_EACH (job, catalog->objects) {
        if (!sink_of(catalog, *job) || find_courier(deliverer, (*job)->id)) continue;
        fr_courier *courier = FR_NEW(fr_courier);
        *courier = (fr_courier){deliverer->couriers, deliverer, (*job)->id};
        deliverer->couriers = courier;
    }
}

/* Until its first refresh a job's table only stands in for its result. */
static bool has_result(fr_store *store, const fr_object *job) {
    fr_arena *arena = fr_arena_new();
    fr_capture result = {.table = job->table};
    fr_store_capture(store, &result, 1, arena);
    fr_arena_free(arena);
    return result.clock != 0 || fr_object_has(job, FR_JOB_ONCE);
}

static bool should_run(const fr_deliverer *deliverer, const fr_catalog *catalog,
                       const fr_courier *courier) {
    const fr_object *job = fr_catalog_by_id(catalog, courier->id);
    if (deliverer->stopping || !sink_of(catalog, job) || !has_result(deliverer->store, job))
        return false;
    if (courier->waiters > 0) return true;
    return deliverer->started && (deliverer->holds == 0 || courier->catalog ||
                                  fr_delivery_read(deliverer->store, job).done.input);
}

static bool is_outdated(const fr_deliverer *deliverer, const fr_catalog *catalog,
                        const fr_courier *courier) {
    if (!should_run(deliverer, catalog, courier)) return true;
    const fr_object *job = fr_catalog_by_id(catalog, courier->id);
    return job->revision != courier->job->revision ||
           sink_of(catalog, job)->revision != courier->sink->revision;
}

static void join(fr_deliverer *deliverer, fr_courier *courier, fr_micros until) {
    while (!courier->left && fr_monotonic() < until)
        fr_cond_wait_for(&deliverer->changed, &deliverer->lock, until - fr_monotonic());
    courier->stopping = true;
    fr_conn_cancel(courier->conn);
    pthread_mutex_unlock(&deliverer->lock);
    pthread_join(courier->thread, NULL);
    fr_conn_close(courier->conn);
    pthread_mutex_lock(&deliverer->lock);
    fr_catalog_release(courier->catalog);
    courier->catalog = NULL;
    courier->health.failing = courier->health.stopped = false;
}

/* All are asked first, so that they end side by side. */
static void stop_outdated(fr_deliverer *deliverer, const fr_catalog *catalog) {
    bool any = false;
    for (fr_courier *courier = deliverer->couriers; courier; courier = courier->next) {
        courier->leaving = courier->catalog && is_outdated(deliverer, catalog, courier);
        any = any || courier->leaving;
    }
    if (!any) return;
    pthread_cond_broadcast(&deliverer->changed);
    fr_store_signal_change(deliverer->store);
    fr_micros until = fr_monotonic() + GRACE;
    for (fr_courier *courier = deliverer->couriers; courier; courier = courier->next)
        if (courier->leaving) join(deliverer, courier, until);
}

static void send_off(fr_deliverer *deliverer, const fr_catalog *catalog, fr_courier *courier) {
    fr_sink_health *health = &courier->health;
    courier->job = fr_catalog_by_id(catalog, courier->id);
    courier->sink = sink_of(catalog, courier->job);
    courier->leaving = courier->stopping = courier->left = false;
    health->failing = health->stopped = false;
    fr_code rc = fr_conn_open(deliverer->store, &courier->conn, &health->cause);
    if (rc == FR_OK && pthread_create(&courier->thread, NULL, fr_courier_run, courier) == 0) {
        courier->catalog = fr_catalog_retain(catalog);
        return;
    }
    if (rc == FR_OK)
        fr_error_set(&health->cause, FR_E_LIMIT, -1, "Raise the limit on threads.",
                     "cannot start a thread for its sink");
    fr_conn_close(courier->conn);
    health->failing = health->stopped = true;
}

static void start_wanted(fr_deliverer *deliverer, const fr_catalog *catalog) {
    for (fr_courier **link = &deliverer->couriers, *courier; (courier = *link);) {
        if (!courier->catalog && should_run(deliverer, catalog, courier))
            send_off(deliverer, catalog, courier);
        if (courier->catalog || courier->waiters > 0 || fr_catalog_by_id(catalog, courier->id)) {
            link = &courier->next;
            continue;
        }
        *link = courier->next;
        free(courier);
    }
}

static void *supervise(void *argument) {
    fr_deliverer *deliverer = argument;
    uint64_t generation = 0;
    for (uint64_t change = 0; !deliverer->stopped;) {
        change = fr_store_wait_for_change(deliverer->store, change, FR_MINUTE);
        pthread_mutex_lock(&deliverer->lock);
        const fr_catalog *catalog = fr_catalog_acquire(deliverer->store);
        uint64_t asked = deliverer->asked;
        bool stopping = deliverer->stopping;
        if (asked != deliverer->followed || catalog->generation != generation) {
            generation = catalog->generation;
            add_couriers(deliverer, catalog);
            stop_outdated(deliverer, catalog);
            start_wanted(deliverer, catalog);
            deliverer->followed = asked;
            deliverer->stopped = stopping;
            pthread_cond_broadcast(&deliverer->changed);
        }
        fr_catalog_release(catalog);
        pthread_mutex_unlock(&deliverer->lock);
    }
    return NULL;
}

/* With the lock held. */
static void follow(fr_deliverer *deliverer) {
    if (deliverer->config.offline) return;
    uint64_t asked = ++deliverer->asked;
    fr_store_signal_change(deliverer->store);
    while (deliverer->followed < asked && !deliverer->stopped)
        pthread_cond_wait(&deliverer->changed, &deliverer->lock);
}

static void set_and_follow(fr_deliverer *deliverer, bool *flag) {
    pthread_mutex_lock(&deliverer->lock);
    if (flag) *flag = true;
    follow(deliverer);
    pthread_mutex_unlock(&deliverer->lock);
}

fr_deliverer *fr_deliverer_open(fr_store *store, const fr_deliverer_config *config) {
    fr_deliverer *deliverer = FR_NEW(fr_deliverer);
    deliverer->store = store;
    deliverer->config = *config;
    fr_sink_scratch_clear(fr_store_directory(store));
    pthread_mutex_init(&deliverer->lock, NULL);
    pthread_cond_init(&deliverer->changed, NULL);
    if (!config->offline && pthread_create(&deliverer->supervisor, NULL, supervise, deliverer) != 0)
        abort();
    return deliverer;
}

void fr_deliverer_start(fr_deliverer *deliverer) {
    set_and_follow(deliverer, &deliverer->started);
}

void fr_deliverer_stop(fr_deliverer *deliverer) {
    set_and_follow(deliverer, &deliverer->stopping);
}

void fr_deliverer_follow(fr_deliverer *deliverer) {
    set_and_follow(deliverer, NULL);
}

void fr_deliverer_close(fr_deliverer *deliverer) {
    if (!deliverer) return;
    fr_deliverer_stop(deliverer);
    if (!deliverer->config.offline) pthread_join(deliverer->supervisor, NULL);
    for (fr_courier *courier = deliverer->couriers, *next = NULL; courier; courier = next) {
        next = courier->next;
        free(courier);
    }
    pthread_cond_destroy(&deliverer->changed);
    pthread_mutex_destroy(&deliverer->lock);
    free(deliverer);
}

void fr_deliverer_hold(fr_deliverer *deliverer) {
    pthread_mutex_lock(&deliverer->lock);
    deliverer->holds++;
    pthread_mutex_unlock(&deliverer->lock);
}

void fr_deliverer_release(fr_deliverer *deliverer) {
    pthread_mutex_lock(&deliverer->lock);
    deliverer->holds--;
    follow(deliverer);
    pthread_mutex_unlock(&deliverer->lock);
}

typedef struct wait {
    fr_deliverer *deliverer;
    bool (*cancelled)(void *context);
    void *context;
    fr_micros began;
} wait;

/* Whether the courier has something to deliver, or will once the supervisor has started it. */
static bool is_due(const fr_deliverer *deliverer, const fr_courier *courier) {
    const fr_catalog *catalog = fr_catalog_acquire(deliverer->store);
    bool due = should_run(deliverer, catalog, courier);
    fr_catalog_release(catalog);
    return due;
}

static fr_code wait_for(const wait *w, const fr_courier *courier, uint64_t asked, fr_error *err) {
    fr_deliverer *deliverer = w->deliverer;
    while (courier->flushes_done < asked) {
        if (deliverer->stopping || (w->cancelled && w->cancelled(w->context)))
            return fr_fail(err, FR_E_CANCELLED, NULL, "cancelled while waiting for a sink");
        if (!is_due(deliverer, courier)) break;
        fr_micros failing_for = fr_monotonic() - FR_MAX(courier->failing_since, w->began);
        if (courier->health.stopped ||
            (courier->health.failing && failing_for > FR_SINK_PATIENCE)) {
            *err = courier->health.cause;
            return courier->catalog ? fr_error_context(err, "job %s cannot deliver to %s",
                                                       courier->job->name, courier->sink->name)
                                    : err->code;
        }
        fr_cond_wait_for(&deliverer->changed, &deliverer->lock, LOOK_INTERVAL);
    }
    return FR_OK;
}

fr_code fr_deliverer_flush(fr_deliverer *deliverer, int64_t id, bool (*cancelled)(void *context),
                           void *context, fr_error *err) {
    wait w = {deliverer, cancelled, context, fr_monotonic()};
    fr_arena *arena = fr_arena_new();
    FR_LIST(struct awaited {
        fr_courier *courier;
        uint64_t asked;
    }) all = {0};
    pthread_mutex_lock(&deliverer->lock);
    follow(deliverer);
    for (fr_courier *courier = deliverer->couriers; courier; courier = courier->next) {
        if (id && courier->id != id) continue;
        courier->waiters++;
        FR_PUSH(arena, all, {courier, ++courier->flushes_asked});
    }
    follow(deliverer);
    /* One sink's failure must not cut the others short. */
    fr_code rc = FR_OK;
    FR_EACH (each, all) {
        fr_error later;
        fr_code outcome = wait_for(&w, each->courier, each->asked, rc == FR_OK ? err : &later);
        if (rc == FR_OK) rc = outcome;
    }
    FR_EACH (each, all) each->courier->waiters--;
    follow(deliverer);
    pthread_mutex_unlock(&deliverer->lock);
    fr_arena_free(arena);
    return rc;
}

fr_sink_health fr_deliverer_health(fr_deliverer *deliverer, int64_t job_id) {
    pthread_mutex_lock(&deliverer->lock);
    const fr_courier *courier = find_courier(deliverer, job_id);
    fr_sink_health health = courier ? courier->health : (fr_sink_health){0};
    pthread_mutex_unlock(&deliverer->lock);
    return health;
}
