/* The sources' status, and the view freshet.sources. */
#include "ingest/feeds.h"

#include <inttypes.h>

#include "store/system_view.h"

static const fr_field view_fields[] = {
    {"table_name", "VARCHAR"}, {"connector", "VARCHAR"},   {"partition", "VARCHAR"},
    {"position", "BIGINT"},    {"lag_messages", "BIGINT"}, {"state", "VARCHAR"},
    {"last_error", "VARCHAR"}, {"hint", "VARCHAR"},        {"lost_messages", "BIGINT"},
};

fr_source_statuses fr_ingestor_status(fr_ingestor *ingestor, fr_arena *arena) {
    fr_source_statuses statuses = {0};
    const fr_catalog *catalog = fr_catalog_acquire(ingestor->store);
    pthread_mutex_lock(&ingestor->lock);
    FR_EACH (item, catalog->objects) {
        const fr_object *object = *item;
        if (!fr_object_is_raw(object)) continue;
        const fr_feed *feed = fr_feed_find(ingestor, object->id);
        fr_source_status status = {
            .id = object->id,
            .label = fr_object_label(arena, object),
            .connector = fr_arena_strdup(arena, fr_settings_get(&object->options, "connector")),
            .progress = fr_table_progress(object->table),
        };
        bool running = feed && feed->runner && !object->suspended;
        fr_report_describe(feed ? feed->report : NULL, running, ingestor->store, object, arena,
                           &status);
        FR_PUSH(arena, statuses, status);
    }
    pthread_mutex_unlock(&ingestor->lock);
    fr_catalog_release(catalog);
    return statuses;
}

static const char *number_cell(fr_arena *arena, int64_t number) {
    return number == FR_UNKNOWN ? NULL : fr_arena_printf(arena, "%" PRId64, number);
}

static void provide_rows(void *context, fr_arena *arena, fr_strings *cells) {
    fr_source_statuses statuses = fr_ingestor_status(context, arena);
    FR_EACH (status, statuses) {
        if (status->partitions.count == 0) {
            FR_PUSH(arena, status->partitions,
                    (fr_partition_status){NULL, FR_UNKNOWN, FR_UNKNOWN, FR_UNKNOWN});
        }
        FR_EACH (partition, status->partitions) {
            const char *row[FR_COUNT(view_fields)] = {
                status->label,
                status->connector,
                partition->name,
                number_cell(arena, partition->position),
                number_cell(arena, partition->lag),
                fr_source_state_name(status->state),
                status->error,
                status->hint,
                number_cell(arena, partition->lost),
            };
            for (size_t i = 0; i < FR_COUNT(row); i++) FR_PUSH(arena, *cells, row[i]);
        }
    }
}

fr_code fr_sources_view_define(fr_ingestor *ingestor, fr_conn *conn, fr_error *err) {
    fr_sql select = fr_sql_start(fr_arena_new());
    fr_store_provide_rows(ingestor->store, "sources", view_fields, FR_COUNT(view_fields),
                          provide_rows, ingestor, &select);
    fr_code rc = fr_system_view_define(conn, "sources", &select, err);
    fr_arena_free(select.arena);
    return rc;
}

void fr_sources_view_withdraw(fr_store *store) {
    fr_sql select = fr_sql_start(fr_arena_new());
    fr_store_provide_rows(store, "sources", view_fields, FR_COUNT(view_fields), NULL, NULL,
                          &select);
    fr_arena_free(select.arena);
}
