/* The store's own threads: deadlines, gated checkpoints and purging. Each has a thread, because
 * none may wait for another. */
#include "core/buffer.h"
#include "core/crash_point.h"
#include "core/log.h"
#include "store/engine.h"

#include <stdlib.h>
#include <unistd.h>
#ifdef __GLIBC__
#include <malloc.h>
#endif

#define TICK (100 * FR_MILLISECOND)
#define PURGE_PERIOD (10 * FR_SECOND)
#define WAL_LIMIT (INT64_C(64) << 20)
/* Large writes and deletes leave little in the WAL, yet only a checkpoint frees their space. */
#define UNSETTLED_ROW_LIMIT 8000000
#define KEPT_CACHE (INT64_C(64) << 20)
#define LONGEST_BETWEEN_CHECKPOINTS FR_MINUTE
#define SHORTEST_BETWEEN_CHECKPOINTS FR_SECOND
#define FIRST_PATIENCE (250 * FR_MILLISECOND)
#define MOST_PATIENCE (2 * FR_SECOND)
#define NOTABLE_CLOCK_STEP (5 * FR_SECOND)

struct fr_keeper {
    fr_store *store;
    pthread_t threads[3];
    size_t started;
    pthread_mutex_t lock;
    pthread_cond_t stop;
    bool stopping;
    int64_t engine_bytes; /* the engine's limit; only the checkpointing thread uses this */
};

/* Returns false once the store is closing. */
static bool rest(fr_keeper *keeper, fr_micros duration) {
    pthread_mutex_lock(&keeper->lock);
    if (!keeper->stopping) fr_cond_wait_for(&keeper->stop, &keeper->lock, duration);
    bool going = !keeper->stopping;
    pthread_mutex_unlock(&keeper->lock);
    return going;
}

static const fr_sql *limit_sql(const fr_conn *conn, int64_t bytes) {
    return FR_SQL_NEW(conn->arena, "SET max_memory = '%DB'", bytes);
}

static bool is_backlog(const fr_store *store, int64_t unsettled_rows) {
    return fr_store_weigh(store, unsettled_rows) >= UNSETTLED_ROW_LIMIT;
}

/* A backlog's blocks are read once, yet would fill the engine's cache up to its limit; the system
 * caches them anyway. Lowering the limit evicts them, which only a closed gate makes safe. */
static void empty_cache(fr_keeper *keeper, fr_conn *conn) {
    const char *lower = fr_sql_str(limit_sql(conn, KEPT_CACHE));
    const char *restore = fr_sql_str(limit_sql(conn, keeper->engine_bytes));
    /* If too much is in use this fails, which must not count as running out of memory. */
    duckdb_query(conn->handle, lower, NULL);
    if (fr_conn_control(conn, restore, &(fr_error){0}) != FR_OK)
        keeper->engine_bytes = KEPT_CACHE; /* so that the next tick sets it again */
}

/* `keeper` is NULL unless the checkpoint is a routine one. */
static fr_code checkpoint(fr_store *store, fr_micros patience, fr_keeper *keeper, fr_error *err) {
    fr_conn *conn = NULL;
    FR_TRY(fr_store_check_usable(store, err));
    FR_TRY(fr_conn_open(store, &conn, err));
    fr_code rc = FR_OK;
    if (!fr_gate_close(&store->gate, patience)) {
        rc = fr_fail(err, FR_E_BUSY, "Try again once it has ended.",
                     "a long transaction is in the way of a checkpoint");
    } else if (keeper && store->image.is_held) {
        fr_gate_open(&store->gate);
        rc = fr_fail(err, FR_E_BUSY, NULL, "a backup has just begun");
    } else {
        fr_micros start = fr_monotonic();
        store->checkpoint_wanted = false;
        bool follows_backlog = is_backlog(store, atomic_exchange(&store->unsettled_rows, 0));
        if (fr_burial_rearrange(conn, err) != FR_OK) fr_log_error("checkpoint", err);
        FR_CRASH_POINT("checkpoint.due");
        rc = fr_conn_control(conn, "CHECKPOINT", err);
        if (rc == FR_OK && keeper && follows_backlog) empty_cache(keeper, conn);
        fr_gate_open(&store->gate);
        fr_log(FR_LOG_DEBUG, "store", "%s: CHECKPOINT",
               fr_format_duration(fr_monotonic() - start).text);
    }
    fr_conn_close(conn);
    FR_TRY(rc);
    pthread_mutex_lock(&store->lock);
    store->health.checkpoints++;
    store->health.last_checkpoint = fr_now();
    pthread_mutex_unlock(&store->lock);
    return FR_OK;
}

fr_code fr_store_checkpoint(fr_store *store, fr_error *err) {
    return checkpoint(store, MOST_PATIENCE, NULL, err);
}

static bool checkpoint_is_due(fr_store *store) {
    fr_store_health health = fr_store_check_health(store);
    fr_micros age = fr_now() - health.last_checkpoint;
    if (fr_image_is_held(store) || health.failed || health.wal_bytes == 0) return false;
    if (health.wal_bytes >= WAL_LIMIT) return true;
    if (age < SHORTEST_BETWEEN_CHECKPOINTS) return false;
    return store->checkpoint_wanted || is_backlog(store, store->unsettled_rows) ||
           age >= LONGEST_BETWEEN_CHECKPOINTS || health.disk_low;
}

/* Until a checkpoint, the engine holds 8 bytes for every row near a deleted one, and cannot spill
 * them. So a few deletes spread over a large table can take most of its memory. */
static void give_back_memory(fr_store *store) {
    bool ran_out = atomic_exchange(&store->ran_out_of_memory, false);
    fr_mirrors_tidy(store->mirrors, ran_out);
    if (ran_out) store->checkpoint_wanted = true;
}

/* The engine gets the memory that the mirrors leave. If it is using too much to give any up, that
 * is running out of memory, and the mirrors go instead. */
static void share_with_mirrors(fr_store *store, int64_t *engine_bytes) {
    int64_t step = FR_MAX(store->memory_bytes / 64, 1);
    int64_t left = store->memory_bytes - (int64_t)fr_mirrors_bytes(store->mirrors) / step * step;
    fr_conn *conn = NULL;
    fr_error err;
    if (left == *engine_bytes || fr_conn_open(store, &conn, &err) != FR_OK) return;
    const fr_sql *set = limit_sql(conn, left);
    if (fr_conn_exec(conn, set, NULL, &err) == FR_OK) *engine_bytes = left;
    fr_conn_close(conn);
}

static void *keep_checkpointing(void *argument) {
    fr_keeper *keeper = argument;
    fr_micros patience = FIRST_PATIENCE;
    keeper->engine_bytes = keeper->store->memory_bytes;
    for (fr_micros pause = TICK; rest(keeper, pause);) {
        pause = TICK;
        give_back_memory(keeper->store);
        share_with_mirrors(keeper->store, &keeper->engine_bytes);
        if (!checkpoint_is_due(keeper->store)) continue;
        fr_error err;
        fr_code rc = checkpoint(keeper->store, patience, keeper, &err);
        if (rc != FR_OK && rc != FR_E_BUSY) fr_log_error("checkpoint", &err);
        /* Waiting in vain stalls everyone, so it takes at most a fifth of the time. */
        if (rc != FR_OK) pause = 4 * patience;
        patience = rc == FR_OK ? FIRST_PATIENCE : FR_MIN(2 * patience, MOST_PATIENCE);
    }
    return NULL;
}

static void *keep_purging(void *argument) {
    fr_keeper *keeper = argument;
    while (rest(keeper, PURGE_PERIOD)) {
        fr_error err;
        if (fr_store_purge(keeper->store, &err) != FR_OK && err.code != FR_E_FATAL)
            fr_log_error("purge", &err);
    }
    return NULL;
}

/* glibc keeps what each thread has freed for that thread, so that work which moves between threads
 * grows the process far past what is in use. */
static void return_free_memory(const fr_store *store) {
#ifdef __GLIBC__
    fr_buffer sizes = {0};
    fr_error ignored;
    if (fr_buffer_read_file(&sizes, "/proc/self/statm", 256, &ignored) == FR_OK) {
        char *resident = NULL;
        (void)strtoll(fr_buffer_str(&sizes), &resident, 10);
        if (strtoll(resident, NULL, 10) * sysconf(_SC_PAGESIZE) > store->memory_bytes / 4 * 5)
            malloc_trim(0);
    }
    fr_buffer_free(&sizes);
#else
    (void)store;
#endif
}

static void watch_clock(bool *was_ahead) {
    fr_micros ours = fr_now(), ahead = ours - fr_machine_time();
    if (!*was_ahead && ahead >= NOTABLE_CLOCK_STEP)
        fr_log(FR_LOG_WARNING, "clock",
               "the machine's clock has been set back by %s; freshet's goes on from %s, a tenth "
               "slower until they meet",
               fr_format_duration(ahead).text, fr_format_instant(ours).text);
    *was_ahead = *was_ahead ? ahead > 0 : ahead >= NOTABLE_CLOCK_STEP;
}

static void *keep_deadlines(void *argument) {
    fr_keeper *keeper = argument;
    bool clock_is_ahead = false;
    while (rest(keeper, TICK)) {
        fr_store_interrupt_overdue(keeper->store);
        fr_store_log_activities(keeper->store);
        return_free_memory(keeper->store);
        if (keeper->store->directory) watch_clock(&clock_is_ahead);
    }
    return NULL;
}

fr_code fr_keeper_start(fr_store *store, fr_error *err) {
    static void *(*const duties[])(void *) = {keep_deadlines, keep_checkpointing, keep_purging};
    fr_keeper *keeper = store->keeper = FR_NEW(fr_keeper);
    keeper->store = store;
    pthread_mutex_init(&keeper->lock, NULL);
    pthread_cond_init(&keeper->stop, NULL);
    for (; keeper->started < FR_COUNT(duties); keeper->started++)
        if (pthread_create(&keeper->threads[keeper->started], NULL, duties[keeper->started],
                           keeper))
            return fr_fail(err, FR_E_LIMIT, "Raise the limit on threads (ulimit -u).",
                           "cannot start the store's threads");
    return FR_OK;
}

void fr_keeper_stop(fr_store *store) {
    fr_keeper *keeper = store->keeper;
    if (!keeper) return;
    pthread_mutex_lock(&keeper->lock);
    keeper->stopping = true;
    pthread_cond_broadcast(&keeper->stop);
    pthread_mutex_unlock(&keeper->lock);
    for (size_t i = 0; i < keeper->started; i++) pthread_join(keeper->threads[i], NULL);
    pthread_cond_destroy(&keeper->stop);
    pthread_mutex_destroy(&keeper->lock);
    free(keeper);
    store->keeper = NULL;
}
