/* How each dynamic table is doing: for metrics, `status` and freshet.dynamic_tables. */
#include <string.h>

#include "refresh/pipeline.h"
#include "store/system_view.h"

static const char *state_of(const fr_node *node) {
    if (node->object->suspended) return "SUSPENDED";
    return node->failing ? "FAILING" : "ACTIVE";
}

static const char *mode_reason(fr_arena *arena, const fr_object *object) {
    const char *full = fr_settings_get(&object->properties, FR_PROPERTY_FULL_REASON);
    const char *partial = fr_settings_get(&object->properties, FR_PROPERTY_PARTIAL_REASON);
    if (full) return fr_arena_strdup(arena, full);
    return partial ? fr_arena_printf(arena, "one step is recomputed: %s", partial) : NULL;
}

static fr_dynamic_status status_of(const fr_node *node, const fr_capture *captures, fr_micros now,
                                   fr_arena *arena) {
    const fr_object *object = node->object;
    fr_micros stamp = captures->progress.data_timestamp;
    bool full = fr_settings_get(&object->properties, FR_PROPERTY_FULL_REASON) != NULL;
    fr_dynamic_status status = {
        .id = node->id,
        .is_job = object->kind == FR_OBJECT_JOB,
        .label = fr_object_label(arena, object),
        .state = state_of(node),
        .refresh_mode = fr_refresh_kind_name(full ? FR_REFRESH_FULL : FR_REFRESH_INCREMENTAL),
        .refresh_mode_reason = mode_reason(arena, object),
        .pool = fr_arena_strdup(arena, fr_node_pool(node)),
        .target_lag = node->target_lag,
        .data_timestamp = stamp,
        .lag = now - (stamp == FR_NO_TIME ? object->created_at : stamp),
        .data_version = captures->point.version,
        .row_count = fr_point_rows(captures->point),
        .pending_rows = fr_node_pending(node, captures),
        .refreshing = node->busy,
        .last_error = node->failing ? fr_arena_strdup(arena, node->failure.message) : NULL,
        .last_error_hint = node->failing ? fr_arena_strdup(arena, node->failure.hint) : NULL,
        .waiting_for = node->blocker ? fr_object_label(arena, node->blocker->object) : NULL,
        .last_refresh_at = node->last_refresh_at,
        .last_refresh_duration = node->last_duration,
        .last_refresh_kind = node->last_kind,
        .counters = node->counters,
    };
    FR_EACH (input, node->inputs) FR_PUSH(arena, status.inputs, (*input)->id);
    return status;
}

fr_dynamic_statuses fr_refresher_status(fr_refresher *refresher, fr_arena *arena) {
    fr_dynamic_statuses statuses = {0};
    pthread_mutex_lock(&refresher->lock);
    fr_graph_follow_catalog(refresher);
    fr_micros now = 0;
    const fr_capture *captures = fr_graph_capture(refresher, arena, &now);
    FR_EACH (node, refresher->nodes) {
        fr_node_find_blocker(*node);
        FR_PUSH(arena, statuses, status_of(*node, captures, now, arena));
        captures += 1 + (*node)->inputs.count;
    }
    pthread_mutex_unlock(&refresher->lock);
    return statuses;
}

static const fr_field fields[] = {
    {"name", "VARCHAR"},
    {"state", "VARCHAR"},
    {"refresh_mode", "VARCHAR"},
    {"refresh_mode_reason", "VARCHAR"},
    {"target_lag_seconds", "DOUBLE"},
    {"lag_seconds", "DOUBLE"},
    {"data_timestamp", "TIMESTAMPTZ"},
    {"data_version", "BIGINT"},
    {"row_count", "BIGINT"},
    {"last_error", "VARCHAR"},
    {"waiting_for", "VARCHAR"},
    {"pending_rows", "BIGINT"},
    {"pool", "VARCHAR"},
};

/* To the microsecond, since it is the value that now() had in the table's query. */
static const char *exact_instant(fr_arena *arena, fr_micros instant) {
    fr_time_text text = fr_format_instant(instant);
    int micros = (int)((instant % FR_MILLISECOND + FR_MILLISECOND) % FR_MILLISECOND);
    return fr_arena_printf(arena, "%.*s%03dZ", (int)strcspn(text.text, "Z"), text.text, micros);
}

static void provide(void *refresher, fr_arena *arena, fr_strings *cells) {
    fr_dynamic_statuses statuses = fr_refresher_status(refresher, arena);
    FR_EACH (table, statuses) {
        if (table->is_job) continue;
        bool stamped = table->data_timestamp != FR_NO_TIME;
        const char *row[FR_COUNT(fields)] = {
            table->label,
            table->state,
            table->refresh_mode,
            table->refresh_mode_reason,
            table->target_lag ? fr_arena_printf(arena, "%.3f", fr_seconds(table->target_lag))
                              : NULL,
            fr_arena_printf(arena, "%.3f", fr_seconds(table->lag)),
            stamped ? exact_instant(arena, table->data_timestamp) : NULL,
            fr_arena_printf(arena, "%lld", (long long)table->data_version),
            fr_arena_printf(arena, "%lld", (long long)table->row_count),
            table->last_error,
            table->waiting_for,
            fr_arena_printf(arena, "%lld", (long long)table->pending_rows),
            table->pool,
        };
        for (size_t i = 0; i < FR_COUNT(row); i++) FR_PUSH(arena, *cells, row[i]);
    }
}

fr_code fr_status_open(fr_refresher *refresher, fr_conn *conn, fr_error *err) {
    fr_arena *arena = fr_arena_new();
    fr_sql select = fr_sql_start(arena);
    fr_store_provide_rows(refresher->store, "dynamic_tables", fields, FR_COUNT(fields), provide,
                          refresher, &select);
    fr_code rc = fr_system_view_define(conn, "dynamic_tables", &select, err);
    fr_arena_free(arena);
    return rc;
}

void fr_status_close(fr_refresher *refresher) {
    fr_store_provide_rows(refresher->store, "dynamic_tables", NULL, 0, NULL, NULL, NULL);
}
