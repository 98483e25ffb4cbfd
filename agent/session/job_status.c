#include "session/job_status.h"

#include "deliver/cursor.h"
#include "deliver/deliverer.h"
#include "session/state.h"
#include "store/system_view.h"

static bool inputs_have_ended(const fr_catalog *catalog, const fr_dynamic_status *refresh) {
    FR_EACH (id, refresh->inputs) {
        const fr_object *input = fr_catalog_by_id(catalog, *id);
        if (!input || !fr_object_is_raw(input) || !fr_table_progress(input->table).ended)
            return false;
    }
    return refresh->pending_rows == 0 && !refresh->refreshing;
}

static void read_delivery(fr_store *store, const fr_object *job, fr_job_status *status) {
    fr_delivery delivery = fr_delivery_read(store, job);
    fr_point result = fr_table_point(job->table), done = delivery.done.point;
    status->data_timestamp = delivery.progress.data_timestamp;
    fr_micros watermark = delivery.progress.watermark;
    status->watermark = watermark == INT64_MAX
                            ? FR_NO_TIME
                            : fr_time_plus(watermark, -delivery.progress.zone_offset);
    status->lag = fr_now() -
                  (status->data_timestamp == FR_NO_TIME ? job->created_at : status->data_timestamp);
    status->delivered_rows = done.added + done.removed;
    status->pending_rows = delivery.done.input == job->table
                               ? FR_MAX(result.added + result.removed - status->delivered_rows, 0)
                               : fr_point_rows(result);
    status->unapplied_rows = fr_delivery_unapplied(store, job);
}

static fr_job_status status_of(fr_agent *agent, const fr_catalog *catalog, const fr_object *job,
                               const fr_dynamic_status *refresh, fr_arena *arena) {
    const fr_object *target = fr_job_target(catalog, job);
    fr_sink_health sink = fr_deliverer_health(agent->deliverer, job->id);
    fr_job_status status = {
        .id = job->id,
        .target_id = target->id,
        .label = fr_object_label(arena, job),
        .target = fr_object_label(arena, target),
        .connector = fr_arena_strdup(arena, fr_settings_get(&target->options, "connector")),
        .stopped = job->suspended,
        .created_at = job->created_at,
        .target_lag = job->schedule.period,
        .sink_is_down = sink.failing,
        .sink_failures = sink.failures,
        .refresh = refresh};
    read_delivery(agent->store, job, &status);
    if (sink.failing) {
        status.last_error = fr_arena_strdup(arena, sink.cause.message);
        status.last_error_hint = fr_arena_strdup(arena, sink.cause.hint);
    } else if (refresh) {
        status.last_error = refresh->last_error;
        status.last_error_hint = refresh->last_error_hint;
    }
    status.failing = status.last_error && !status.stopped;
    bool finished = refresh && status.pending_rows == 0 && inputs_have_ended(catalog, refresh);
    status.state = status.stopped   ? "STOPPED"
                   : status.failing ? "FAILING"
                   : finished       ? "FINISHED"
                                    : "RUNNING";
    return status;
}

fr_job_statuses fr_jobs_status(fr_agent *agent, fr_arena *arena) {
    fr_job_statuses statuses = {0};
    const fr_catalog *catalog = fr_catalog_acquire(agent->store);
    fr_dynamic_statuses refreshes = fr_refresher_status(agent->refresher, arena);
    FR_EACH (job, catalog->objects) {
        if (!fr_job_target(catalog, *job)) continue;
        const fr_dynamic_status *refresh = NULL;
        FR_EACH (each, refreshes)
            if (each->id == (*job)->id) refresh = each;
        FR_PUSH(arena, statuses, status_of(agent, catalog, *job, refresh, arena));
    }
    fr_catalog_release(catalog);
    return statuses;
}

static const fr_field fields[] = {
    {"id", "BIGINT"},
    {"name", "VARCHAR"},
    {"state", "VARCHAR"},
    {"target", "VARCHAR"},
    {"connector", "VARCHAR"},
    {"refresh_mode", "VARCHAR"},
    {"target_lag_seconds", "DOUBLE"},
    {"lag_seconds", "DOUBLE"},
    {"data_timestamp", "TIMESTAMPTZ"},
    {"pending_rows", "BIGINT"},
    {"unapplied_rows", "BIGINT"},
    {"last_error", "VARCHAR"},
    {"waiting_for", "VARCHAR"},
    {"created_at", "TIMESTAMPTZ"},
};

static const char *instant(fr_arena *arena, fr_micros time) {
    return time == FR_NO_TIME ? NULL : fr_arena_strdup(arena, fr_format_instant(time).text);
}

static void provide(void *agent, fr_arena *arena, fr_strings *cells) {
    fr_job_statuses statuses = fr_jobs_status(agent, arena);
    FR_EACH (job, statuses) {
        const char *error = job->last_error;
        if (error && *job->last_error_hint)
            error = fr_arena_printf(arena, "%s. %s", error, job->last_error_hint);
        const char *row[FR_COUNT(fields)] = {
            fr_arena_printf(arena, "%lld", (long long)job->id),
            job->label,
            job->state,
            job->target,
            job->connector,
            job->refresh ? job->refresh->refresh_mode : NULL,
            job->target_lag ? fr_arena_printf(arena, "%.3f", fr_seconds(job->target_lag)) : NULL,
            fr_arena_printf(arena, "%.3f", fr_seconds(job->lag)),
            instant(arena, job->data_timestamp),
            fr_arena_printf(arena, "%lld", (long long)job->pending_rows),
            fr_arena_printf(arena, "%lld", (long long)job->unapplied_rows),
            error,
            job->refresh ? job->refresh->waiting_for : NULL,
            instant(arena, job->created_at),
        };
        for (size_t i = 0; i < FR_COUNT(row); i++) FR_PUSH(arena, *cells, row[i]);
    }
}

fr_code fr_jobs_view_define(fr_agent *agent, fr_conn *conn, fr_error *err) {
    fr_arena *arena = fr_arena_new();
    fr_sql select = fr_sql_start(arena);
    fr_store_provide_rows(agent->store, "jobs", fields, FR_COUNT(fields), provide, agent, &select);
    fr_code rc = fr_system_view_define(conn, "jobs", &select, err);
    fr_arena_free(arena);
    return rc;
}
