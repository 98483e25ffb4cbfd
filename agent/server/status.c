#include "server/report.h"

#include "server/json.h"

static json_t *seconds_or_null(fr_micros duration) {
    return duration == FR_NO_TIME ? json_null() : json_real(fr_seconds(duration));
}

static json_t *instant_or_null(fr_micros instant) {
    return instant == FR_NO_TIME ? json_null() : json_string(fr_format_instant(instant).text);
}

static json_t *count_or_null(int64_t count) {
    return count == FR_UNKNOWN ? json_null() : json_integer(count);
}

static json_t *error_or_null(const char *message, const char *hint) {
    if (!message) return json_null();
    return json_pack("{s:o, s:o}", "message", fr_json_of_text(message), "hint",
                     fr_json_of_text(hint ? hint : ""));
}

static json_t *describe_snapshot(const fr_source_status *source) {
    if (!source->progress.snapshotting) return json_null();
    return json_pack("{s:o, s:o}", "rows", count_or_null(source->facts[FR_FACT_SNAPSHOT_ROWS]),
                     "expected_rows", count_or_null(source->facts[FR_FACT_SNAPSHOT_EXPECTED_ROWS]));
}

static json_t *describe_source(const fr_source_status *source) {
    json_t *partitions = json_array();
    FR_EACH (partition, source->partitions)
        json_array_append_new(partitions,
                              json_pack("{s:o, s:o, s:o}", "name", fr_json_of_text(partition->name),
                                        "position", count_or_null(partition->position),
                                        "lag_messages", count_or_null(partition->lag)));
    json_t *out = json_object();
    json_object_set_new(out, "connector", fr_json_of_text(source->connector));
    json_object_set_new(out, "ingested_rows", json_integer(source->rows));
    json_object_set_new(out, "dead_letters", json_integer(source->dead_letters));
    json_object_set_new(out, "lag_messages", count_or_null(source->lag));
    json_object_set_new(out, "unseen_columns", fr_json_of_texts(&source->unseen_columns));
    json_object_set_new(out, "partitions", partitions);
    json_object_set_new(out, "snapshot", describe_snapshot(source));
    json_object_set_new(out, "nulled_values", count_or_null(source->facts[FR_FACT_NULLED_VALUES]));
    json_object_set_new(out, "retained_log_bytes",
                        count_or_null(source->facts[FR_FACT_RETAINED_LOG_BYTES]));
    return out;
}

static json_t *describe_last_refresh(const fr_report *report, const fr_dynamic_status *dynamic) {
    if (dynamic->last_refresh_at == 0) return json_null();
    return json_pack("{s:s, s:o, s:f, s:f}", "mode",
                     fr_refresh_kind_name(dynamic->last_refresh_kind), "at",
                     instant_or_null(dynamic->last_refresh_at), "age_seconds",
                     fr_seconds(FR_MAX(report->now - dynamic->last_refresh_at, 0)),
                     "duration_seconds", fr_seconds(dynamic->last_refresh_duration));
}

static json_t *describe_refresh(const fr_report *report, const fr_dynamic_status *dynamic) {
    json_t *out = json_object();
    json_object_set_new(out, "mode", fr_json_of_text(dynamic->refresh_mode));
    json_object_set_new(out, "mode_reason", fr_json_of_text(dynamic->refresh_mode_reason));
    json_object_set_new(out, "pool", fr_json_of_text(dynamic->pool));
    json_object_set_new(out, "data_version", json_integer(dynamic->data_version));
    json_object_set_new(out, "pending_rows", json_integer(dynamic->pending_rows));
    json_object_set_new(out, "running", json_boolean(dynamic->refreshing));
    json_object_set_new(out, "waiting_for", fr_json_of_text(dynamic->waiting_for));
    json_object_set_new(out, "last", describe_last_refresh(report, dynamic));
    return out;
}

static json_t *describe_inputs(const fr_report *report, const fr_dynamic_status *dynamic) {
    json_t *names = json_array();
    if (!dynamic) return names;
    FR_EACH (id, dynamic->inputs) {
        const fr_object *input = fr_catalog_by_id(report->catalog, *id);
        if (input)
            json_array_append_new(names, fr_json_of_text(fr_object_label(report->arena, input)));
    }
    return names;
}

static json_t *describe_input_ids(const fr_dynamic_status *dynamic) {
    json_t *ids = json_array();
    if (!dynamic) return ids;
    FR_EACH (id, dynamic->inputs) json_array_append_new(ids, json_integer(*id));
    return ids;
}

/* A label cannot go into SQL: "a.b" may be one name or two. */
static json_t *start_object(const fr_report *report, const fr_object *object) {
    return json_pack("{s:o, s:I, s:[o, o]}", "name",
                     fr_json_of_text(fr_object_label(report->arena, object)), "id",
                     (json_int_t)object->id, "path", fr_json_of_text(object->schema),
                     fr_json_of_text(object->name));
}

static json_t *describe_job(const fr_report *report, const fr_object *object,
                            const fr_job_status *job) {
    json_t *out = start_object(report, object);
    json_object_set_new(out, "state", json_string(job->state));
    json_object_set_new(out, "input_ids", describe_input_ids(job->refresh));
    json_object_set_new(out, "lag_seconds", seconds_or_null(job->lag));
    json_object_set_new(out, "target_lag_seconds",
                        seconds_or_null(job->target_lag > 0 ? job->target_lag : FR_NO_TIME));
    json_object_set_new(out, "data_timestamp", instant_or_null(job->data_timestamp));
    json_object_set_new(out, "pending_rows", json_integer(job->pending_rows));
    json_object_set_new(out, "delivered_rows", json_integer(job->delivered_rows));
    json_object_set_new(out, "unapplied_rows", json_integer(job->unapplied_rows));
    json_object_set_new(out, "error",
                        error_or_null(job->failing ? job->last_error : NULL, job->last_error_hint));
    json_object_set_new(out, "refresh",
                        job->refresh ? describe_refresh(report, job->refresh) : json_null());
    return out;
}

static json_t *describe_jobs(const fr_report *report, const fr_table_report *table) {
    json_t *jobs = json_array();
    FR_EACH (job, table->jobs) {
        /* It may be newer than the report's catalog. */
        const fr_object *object = fr_catalog_by_id(report->catalog, job->id);
        if (object) json_array_append_new(jobs, describe_job(report, object, job));
    }
    return jobs;
}

static json_t *describe_sink(const fr_table_report *table) {
    if (!table->is_sink) return json_null();
    return json_pack("{s:o}", "connector",
                     fr_json_of_text(fr_settings_get(&table->object->options, "connector")));
}

static json_t *describe_table(const fr_report *report, const fr_table_report *table) {
    const fr_source_status *source = table->source;
    const fr_dynamic_status *dynamic = table->dynamic;
    const char *role = table->is_sink     ? (source ? "source and sink" : "sink")
                       : source           ? "source"
                       : table->is_lookup ? "lookup"
                                          : fr_object_kind_name(table->object->kind);
    const char *state = table->is_sink ? "IDLE" : "ACTIVE";
    json_t *error = json_null();
    if (source && (source->error || !dynamic || !dynamic->last_error)) {
        state = fr_source_state_name(source->state);
        error = error_or_null(source->error, source->hint);
    } else if (dynamic) {
        state = dynamic->state;
        error = error_or_null(dynamic->last_error, dynamic->last_error_hint);
    }
    fr_micros target = dynamic && dynamic->target_lag > 0 ? dynamic->target_lag : FR_NO_TIME;
    json_t *out = start_object(report, table->object);
    json_object_set_new(out, "role", json_string(role));
    json_object_set_new(out, "state", json_string(state));
    json_object_set_new(out, "inputs", describe_inputs(report, dynamic));
    json_object_set_new(out, "input_ids", describe_input_ids(dynamic));
    json_object_set_new(out, "rows", json_integer(table->rows));
    json_object_set_new(out, "lag_seconds", seconds_or_null(table->lag));
    json_object_set_new(out, "target_lag_seconds", seconds_or_null(target));
    json_object_set_new(out, "data_timestamp", instant_or_null(table->data_timestamp));
    json_object_set_new(out, "watermark", instant_or_null(table->watermark));
    json_object_set_new(out, "error", error);
    json_object_set_new(out, "source", source ? describe_source(source) : json_null());
    json_object_set_new(out, "sink", describe_sink(table));
    json_object_set_new(out, "jobs", describe_jobs(report, table));
    json_object_set_new(out, "refresh", dynamic ? describe_refresh(report, dynamic) : json_null());
    return out;
}

static json_t *describe_tasks(const fr_report *report) {
    json_t *tasks = json_array();
    FR_EACH (each, report->catalog->objects) {
        const fr_object *task = *each;
        if (task->kind != FR_OBJECT_TASK) continue;
        const char *schedule =
            task->schedule.kind == FR_SCHEDULE_CRON
                ? fr_arena_printf(report->arena, "CRON %s", task->schedule.cron)
                : fr_arena_strdup(report->arena, fr_format_duration(task->schedule.period).text);
        json_t *out = start_object(report, task);
        json_object_set_new(out, "state", json_string(task->suspended ? "SUSPENDED" : "ACTIVE"));
        json_object_set_new(out, "schedule", fr_json_of_text(schedule));
        json_array_append_new(tasks, out);
    }
    return tasks;
}

static json_t *describe_storage(const fr_store_health *health) {
    json_t *out = json_object();
    json_object_set_new(out, "bytes", json_integer(health->storage_bytes));
    json_object_set_new(out, "wal_bytes", json_integer(health->wal_bytes));
    json_object_set_new(out, "disk_free_bytes", json_integer(health->disk_free_bytes));
    json_object_set_new(out, "disk_total_bytes", json_integer(health->disk_total_bytes));
    json_object_set_new(out, "disk_low", json_boolean(health->disk_low));
    return out;
}

void fr_report_status(const fr_report *report, const char *state, fr_buffer *out) {
    json_t *tables = json_array();
    FR_EACH (table, report->tables) json_array_append_new(tables, describe_table(report, table));
    fr_json_write(
        out, json_pack("{s:s, s:s, s:b, s:I, s:o, s:o, s:o, s:o}", "version", FRESHET_VERSION,
                       "state", state, "read_only", report->is_for_reader, "generation",
                       (json_int_t)report->catalog->generation, "time",
                       instant_or_null(report->now), "storage", describe_storage(&report->health),
                       "tables", tables, "tasks", describe_tasks(report)));
    fr_buffer_char(out, '\n');
}
