#include "store/activity.h"

#include "core/log.h"
#include "store/engine.h"
#include "store/system_view.h"

#include <stdlib.h>

#define LOG_PERIOD (5 * FR_SECOND)

struct fr_activity {
    char *subject, *reason;
    fr_micros began, logged;
    size_t step, steps;
};

static void swap_activity(fr_conn *conn, fr_activity *activity) {
    pthread_mutex_lock(&conn->store->lock);
    conn->activity = activity;
    pthread_mutex_unlock(&conn->store->lock);
}

/* If either setting fails there is no estimate, and the work goes on. */
void fr_activity_begin(fr_conn *conn, const char *subject, const char *reason) {
    (void)!fr_conn_control(conn,
                           "SET enable_progress_bar_print = false; SET enable_progress_bar = true",
                           &(fr_error){0});
    fr_activity *activity = FR_NEW(fr_activity);
    fr_micros now = fr_monotonic();
    *activity = (fr_activity){fr_strdup(subject), fr_strdup(reason), now, now, 1, 1};
    swap_activity(conn, activity);
}

void fr_activity_end(fr_conn *conn) {
    fr_activity *activity = conn->activity;
    if (!activity) return;
    swap_activity(conn, NULL);
    (void)!fr_conn_control(conn, "SET enable_progress_bar = false", &(fr_error){0});
    free(activity->subject);
    free(activity->reason);
    free(activity);
}

void fr_activity_at_step(fr_conn *conn, size_t step, size_t steps) {
    if (!conn->activity) return;
    pthread_mutex_lock(&conn->store->lock);
    conn->activity->step = step;
    conn->activity->steps = steps;
    pthread_mutex_unlock(&conn->store->lock);
}

/* Negative if DuckDB has no estimate. */
static double percent_done(const fr_conn *conn) {
    return conn->running ? duckdb_query_progress(conn->handle).percentage : -1;
}

void fr_store_log_activities(fr_store *store) {
    fr_micros now = fr_monotonic();
    fr_arena *arena = fr_arena_new();
    fr_settings lines = {0};
    pthread_mutex_lock(&store->lock);
    for (const fr_conn *conn = store->conns; conn; conn = conn->next) {
        fr_activity *activity = conn->activity;
        if (!activity || now - activity->logged < LOG_PERIOD) continue;
        activity->logged = now;
        double percent = percent_done(conn);
        const char *line = fr_arena_printf(
            arena, "filling for %s: step %zu of %zu%s",
            fr_format_duration(now - activity->began).text, activity->step, activity->steps,
            percent < 0 ? "" : fr_arena_printf(arena, ", about %.0f%%", percent));
        FR_PUSH(arena, lines, (fr_setting){fr_arena_strdup(arena, activity->subject), line});
    }
    pthread_mutex_unlock(&store->lock);
    /* Outside the lock, since a full pipe on standard error would block everyone. */
    FR_EACH (line, lines) fr_log(FR_LOG_INFO, line->key, "%s", line->value);
    fr_arena_free(arena);
}

static const fr_field fields[] = {{"name", "VARCHAR"},   {"reason", "VARCHAR"},
                                  {"seconds", "DOUBLE"}, {"step", "INTEGER"},
                                  {"steps", "INTEGER"},  {"percent", "DOUBLE"}};

static void provide(void *context, fr_arena *arena, fr_strings *cells) {
    fr_store *store = context;
    pthread_mutex_lock(&store->lock);
    for (const fr_conn *conn = store->conns; conn; conn = conn->next) {
        const fr_activity *activity = conn->activity;
        if (!activity) continue;
        double percent = percent_done(conn);
        const char *row[FR_COUNT(fields)] = {
            fr_arena_strdup(arena, activity->subject),
            fr_arena_strdup(arena, activity->reason),
            fr_arena_printf(arena, "%.1f", fr_seconds(fr_monotonic() - activity->began)),
            fr_arena_printf(arena, "%zu", activity->step),
            fr_arena_printf(arena, "%zu", activity->steps),
            percent < 0 ? NULL : fr_arena_printf(arena, "%.1f", percent)};
        for (size_t i = 0; i < FR_COUNT(row); i++) FR_PUSH(arena, *cells, row[i]);
    }
    pthread_mutex_unlock(&store->lock);
}

fr_code fr_activity_define_view(fr_conn *conn, const char *name, fr_error *err) {
    fr_arena *arena = fr_arena_new();
    fr_sql select = fr_sql_start(arena);
    fr_store_provide_rows(conn->store, name, fields, FR_COUNT(fields), provide, conn->store,
                          &select);
    fr_code rc = fr_system_view_define(conn, name, &select, err);
    fr_arena_free(arena);
    return rc;
}
