#include "server/report.h"

#include "core/text.h"
#include "store/image.h"
#include "store/job.h"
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

static void add_counters(fr_refresh_counters *sum, const fr_refresh_counters *one) {
    for (int kind = 0; kind < FR_REFRESH_KINDS; kind++) {
        sum->succeeded[kind] += one->succeeded[kind];
        sum->failed[kind] += one->failed[kind];
    }
    for (size_t i = 0; i < FR_COUNT(sum->durations); i++) sum->durations[i] += one->durations[i];
    sum->rows_inserted += one->rows_inserted;
    sum->rows_deleted += one->rows_deleted;
    sum->late_rows += one->late_rows;
    sum->total_duration += one->total_duration;
}

static void add_refreshes(fr_dynamic_status *sum, const fr_dynamic_status *job, fr_arena *arena) {
    add_counters(&sum->counters, &job->counters);
    sum->pool = job->pool;
    sum->pending_rows += job->pending_rows;
    sum->refreshing |= job->refreshing;
    if (job->waiting_for) sum->waiting_for = job->waiting_for;
    if (job->refresh_mode_reason && !fr_text_equal(sum->refresh_mode, "FULL")) {
        sum->refresh_mode = job->refresh_mode;
        sum->refresh_mode_reason = job->refresh_mode_reason;
    }
    if (job->last_refresh_at > sum->last_refresh_at) {
        sum->last_refresh_at = job->last_refresh_at;
        sum->last_refresh_duration = job->last_refresh_duration;
        sum->last_refresh_kind = job->last_refresh_kind;
    }
    FR_EACH (id, job->inputs) {
        bool is_known = false;
        FR_EACH (known, sum->inputs) is_known |= *known == *id;
        if (!is_known) FR_PUSH(arena, sum->inputs, *id);
    }
}

/* A target is as stale as its stalest job, and is late once it has passed the longest lag. */
static void add_staleness(fr_table_report *table, fr_dynamic_status *sum,
                          const fr_job_status *job) {
    if (job->lag > table->lag) {
        table->lag = job->lag;
        table->data_timestamp = job->data_timestamp;
    }
    if (table->is_sink && !table->source && job->watermark != FR_NO_TIME)
        table->watermark = table->watermark == FR_NO_TIME
                               ? job->watermark
                               : FR_MIN(table->watermark, job->watermark);
    if (!job->stopped) sum->target_lag = FR_MAX(sum->target_lag, job->target_lag);
}

static void read_jobs(fr_table_report *table, fr_arena *arena) {
    bool all_stopped = true;
    FR_EACH (job, table->jobs) all_stopped &= job->stopped;
    if (table->jobs.count == 0 || (all_stopped && !table->is_sink)) return;
    fr_dynamic_status *sum = FR_ARENA_NEW(arena, fr_dynamic_status);
    *sum = (fr_dynamic_status){.state = all_stopped ? "SUSPENDED" : "ACTIVE",
                               .refresh_mode = "INCREMENTAL",
                               .pool = "default",
                               .data_version = fr_table_point(table->object->table).version};
    table->dynamic = sum;
    FR_EACH (job, table->jobs) {
        if (job->stopped && !all_stopped) continue;
        if (job->refresh) add_refreshes(sum, job->refresh, arena);
        add_staleness(table, sum, job);
        if (!job->failing) continue;
        sum->state = "FAILING";
        sum->last_error = fr_arena_printf(arena, "job %s: %s", job->label, job->last_error);
        sum->last_error_hint = job->last_error_hint;
    }
}

fr_report fr_report_take(fr_agent *agent, fr_arena *arena) {
    fr_store *store = fr_agent_store(agent);
    fr_report report = {.arena = arena, .catalog = fr_catalog_acquire(store)};
    fr_source_statuses sources = fr_ingestor_status(fr_agent_ingestor(agent), arena);
    fr_dynamic_statuses dynamics = fr_refresher_status(fr_agent_refresher(agent), arena);
    fr_job_statuses jobs = fr_jobs_status(agent, arena);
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
        FR_EACH (job, jobs)
            if (job->target_id == object->id) FR_PUSH(arena, table.jobs, *job);
        const char *role = fr_connector_role(object);
        table.is_lookup = role && fr_name_equal(role, "lookup");
        table.is_sink = role && !fr_name_equal(role, "source") && !table.is_lookup;
        read_jobs(&table, arena);
        bool is_plain = object->kind == FR_OBJECT_TABLE && !fr_object_is_raw(object);
        if (is_plain || table.source || table.dynamic) FR_PUSH(arena, report.tables, table);
    }
    return report;
}

void fr_report_release(fr_report *report) {
    fr_catalog_release(report->catalog);
    report->catalog = NULL;
}
