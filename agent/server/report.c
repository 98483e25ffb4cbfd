#include "server/report.h"

#include "store/image.h"
static void read_source(fr_table_report *table, const fr_source_status *source, fr_micros now) {
    const fr_progress *progress = &source->progress;
    table->source = source;
    table->data_timestamp = progress->ended ? now : progress->data_timestamp;
    /* A source that has never caught up has been stale since it was made. */
    fr_micros since =
        table->data_timestamp == FR_NO_TIME ? table->object->created_at : table->data_timestamp;
    table->lag = FR_MAX(now - since, 0);
}

static void read_dynamic(fr_table_report *table, const fr_dynamic_status *dynamic) {
    table->dynamic = dynamic;
    table->rows = dynamic->row_count;
    table->data_timestamp = dynamic->data_timestamp;
    table->lag = dynamic->lag;
}

fr_report fr_report_take(fr_agent *agent, fr_arena *arena) {
    fr_store *store = fr_agent_store(agent);
    fr_report report = {.arena = arena, .catalog = fr_catalog_acquire(store)};
    fr_source_statuses sources = fr_ingestor_status(fr_agent_ingestor(agent), arena);
    fr_dynamic_statuses dynamics = fr_refresher_status(fr_agent_refresher(agent), arena);
    report.health = fr_store_check_health(store);
    report.last_backup = fr_store_last_backup(store);
    report.now = fr_now();
    FR_EACH (each, report.catalog->objects) {
        const fr_object *object = *each;
        if (!object->table || object->kind == FR_OBJECT_JOB) continue;
        fr_table_report table = {.object = object,
                                 .label = fr_object_label(arena, object),
                                 .rows = fr_point_rows(fr_table_point(object->table)),
                                 .lag = FR_NO_TIME,
                                 .data_timestamp = FR_NO_TIME,
                                 .watermark = FR_NO_TIME};
        FR_EACH (source, sources)
            if (source->id == object->id) read_source(&table, source, report.now);
        FR_EACH (dynamic, dynamics)
            if (dynamic->id == object->id) read_dynamic(&table, dynamic);
        fr_progress progress = fr_table_progress(object->table);
        if (progress.watermark != INT64_MAX)
            table.watermark = fr_time_plus(progress.watermark, -progress.zone_offset);
        bool is_plain = object->kind == FR_OBJECT_TABLE && !fr_object_is_raw(object);
        if (is_plain || table.source || table.dynamic) FR_PUSH(arena, report.tables, table);
    }
    return report;
}

void fr_report_release(fr_report *report) {
    fr_catalog_release(report->catalog);
    report->catalog = NULL;
}
