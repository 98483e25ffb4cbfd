#include "server/report.h"

#include "core/text.h"
#include "server/prometheus.h"

#define JOB_LABEL "job_name" /* Prometheus has its own use for "job" */

typedef struct scrape {
    fr_exposition page;
    const fr_report *report;
    const fr_table_report *table;
} scrape;

static void add(scrape *self, double value) {
    fr_prom_sample(&self->page, FR_LABELS("table", self->table->label), value);
}

static void add_with(scrape *self, const char *label, const char *text, int64_t value) {
    fr_prom_sample(&self->page, FR_LABELS("table", self->table->label, label, text), (double)value);
}

static void add_time(scrape *self, fr_micros time) {
    if (time != FR_NO_TIME) add(self, fr_seconds(time));
}

static void freshness(scrape *self) {
    add_time(self, self->table->lag);
}

static void target_lag(scrape *self) {
    if (self->table->dynamic->target_lag > 0) add_time(self, self->table->dynamic->target_lag);
}

static void data_timestamp(scrape *self) {
    add_time(self, self->table->data_timestamp);
}

static void event_time_lag(scrape *self) {
    if (self->table->watermark != FR_NO_TIME)
        add(self, fr_seconds(self->report->now) - fr_seconds(self->table->watermark));
}

static void table_state(scrape *self) {
    static const char *const states[] = {"ACTIVE", "SUSPENDED", "FAILING"};
    for (size_t i = 0; i < FR_COUNT(states); i++)
        add_with(self, "state", states[i], fr_text_equal(self->table->dynamic->state, states[i]));
}

static void table_rows(scrape *self) {
    if (self->table->source || !self->table->is_sink) add(self, (double)self->table->rows);
}

static void late_rows(scrape *self) {
    add(self, (double)self->table->dynamic->counters.late_rows);
}

static void refreshes(scrape *self) {
    const fr_refresh_counters *counters = &self->table->dynamic->counters;
    for (int kind = 0; kind < FR_REFRESH_KINDS; kind++) {
        const char *table = self->table->label;
        const char *mode = fr_refresh_kind_name((fr_refresh_kind)kind);
        fr_prom_sample(&self->page, FR_LABELS("table", table, "mode", mode, "state", "SUCCEED"),
                       (double)counters->succeeded[kind]);
        fr_prom_sample(&self->page, FR_LABELS("table", table, "mode", mode, "state", "FAILED"),
                       (double)counters->failed[kind]);
    }
}

static void refresh_duration(scrape *self) {
    const fr_refresh_counters *counters = &self->table->dynamic->counters;
    fr_prom_histogram(&self->page, FR_LABELS("table", self->table->label), fr_duration_bounds,
                      counters->durations, FR_DURATION_BUCKETS,
                      fr_seconds(counters->total_duration));
}

static void refresh_rows(scrape *self) {
    add_with(self, "change", "inserted", self->table->dynamic->counters.rows_inserted);
    add_with(self, "change", "deleted", self->table->dynamic->counters.rows_deleted);
}

static bool takes_pushes(const fr_table_report *table) {
    return table->object->kind == FR_OBJECT_TABLE && !table->source && !table->is_sink;
}

static void ingested_rows(scrape *self) {
    const fr_table_report *table = self->table;
    if (table->source || takes_pushes(table))
        add(self, (double)(table->source ? table->source->rows : table->pushed.accepted));
}

static void rejected_rows(scrape *self) {
    if (takes_pushes(self->table)) add(self, (double)self->table->pushed.rejected);
}

static void dead_letters(scrape *self) {
    add(self, (double)self->table->source->dead_letters);
}

static void source_up(scrape *self) {
    add(self, self->table->source->up);
}

static void source_lag(scrape *self) {
    FR_EACH (partition, self->table->source->partitions)
        if (partition->lag != FR_UNKNOWN)
            add_with(self, "partition", partition->name, partition->lag);
}

static void lost_messages(scrape *self) {
    FR_EACH (partition, self->table->source->partitions)
        if (partition->lost > 0) add_with(self, "partition", partition->name, partition->lost);
}

static void add_fact(scrape *self, fr_source_fact fact) {
    int64_t value = self->table->source->facts[fact];
    if (value != FR_UNKNOWN) add(self, (double)value);
}

static void snapshotting(scrape *self) {
    add(self, self->table->source->progress.snapshotting);
}

static void snapshot_rows(scrape *self) {
    add_fact(self, FR_FACT_SNAPSHOT_ROWS);
}

static void snapshot_expected_rows(scrape *self) {
    add_fact(self, FR_FACT_SNAPSHOT_EXPECTED_ROWS);
}

static void nulled_values(scrape *self) {
    add_fact(self, FR_FACT_NULLED_VALUES);
}

static void retained_log(scrape *self) {
    add_fact(self, FR_FACT_RETAINED_LOG_BYTES);
}

static void sink_up(scrape *self) {
    bool up = true;
    FR_EACH (job, self->table->jobs) up &= !job->sink_is_down;
    add(self, up);
}

static void sink_failures(scrape *self) {
    int64_t failures = 0;
    FR_EACH (job, self->table->jobs) failures += job->sink_failures;
    add(self, (double)failures);
}

static void job_state(scrape *self) {
    static const char *const states[] = {"RUNNING", "FINISHED", "FAILING", "STOPPED"};
    FR_EACH (job, self->table->jobs)
        for (size_t i = 0; i < FR_COUNT(states); i++)
            fr_prom_sample(
                &self->page,
                FR_LABELS("table", job->target, JOB_LABEL, job->label, "state", states[i]),
                fr_text_equal(job->state, states[i]));
}

static void job_pending_rows(scrape *self) {
    FR_EACH (job, self->table->jobs) add_with(self, JOB_LABEL, job->label, job->pending_rows);
}

static void job_delivered_rows(scrape *self) {
    FR_EACH (job, self->table->jobs) add_with(self, JOB_LABEL, job->label, job->delivered_rows);
}

static void job_unapplied_rows(scrape *self) {
    FR_EACH (job, self->table->jobs) add_with(self, JOB_LABEL, job->label, job->unapplied_rows);
}

static const struct {
    const char *name, *type;
    enum { ANY, DYNAMIC, RAW, SINK } tables;
    void (*add_samples)(scrape *self);
    const char *help;
} families[] = {
    {"freshet_freshness_seconds", "gauge", ANY, freshness,
     "How stale the table is: now minus its data timestamp."},
    {"freshet_target_lag_seconds", "gauge", DYNAMIC, target_lag,
     "How stale the table may be; for DOWNSTREAM, what its readers need."},
    {"freshet_data_timestamp_seconds", "gauge", ANY, data_timestamp,
     "The table reflects all that its sources had at this Unix time."},
    {"freshet_event_time_lag_seconds", "gauge", ANY, event_time_lag,
     "Now minus the table's watermark."},
    {"freshet_table_state", "gauge", DYNAMIC, table_state,
     "1 for the state that the dynamic table, or the target of jobs, is in, and 0 for the others."},
    {"freshet_table_rows", "gauge", ANY, table_rows, "Rows in the table."},
    {"freshet_late_rows_total", "counter", DYNAMIC, late_rows,
     "Input rows that came too late to change the table."},
    {"freshet_refreshes_total", "counter", DYNAMIC, refreshes, "Refreshes, by mode and outcome."},
    {"freshet_refresh_duration_seconds", "histogram", DYNAMIC, refresh_duration,
     "How long the refreshes that had work took."},
    {"freshet_refresh_rows_total", "counter", DYNAMIC, refresh_rows,
     "Rows that refreshes wrote; an update counts as one of each."},
    {"freshet_ingested_rows_total", "counter", ANY, ingested_rows,
     "Rows stored from a source or over HTTP."},
    {"freshet_rejected_rows_total", "counter", ANY, rejected_rows,
     "Rows sent over HTTP that were rejected."},
    {"freshet_dead_letters_total", "counter", RAW, dead_letters,
     "Messages that became dead letters."},
    {"freshet_source_up", "gauge", RAW, source_up, "0 while the source has an error, else 1."},
    {"freshet_source_lag_messages", "gauge", RAW, source_lag,
     "Offsets that the partition has beyond those stored."},
    {"freshet_source_lost_messages", "gauge", RAW, lost_messages,
     "Offsets that expired unread, and that a SEEK passed over."},
    {"freshet_source_snapshotting", "gauge", RAW, snapshotting,
     "1 while the table is not whole, so that nothing downstream reads it."},
    {"freshet_source_snapshot_rows", "gauge", RAW, snapshot_rows,
     "Rows that the snapshot under way has read."},
    {"freshet_source_snapshot_expected_rows", "gauge", RAW, snapshot_expected_rows,
     "The database's estimate of the rows that it will read."},
    {"freshet_source_nulled_values_total", "counter", RAW, nulled_values,
     "Values stored as NULL because no type holds them, such as 0000-00-00."},
    {"freshet_source_retained_log_bytes", "gauge", RAW, retained_log,
     "Log that the database keeps for the source."},
    {"freshet_sink_up", "gauge", SINK, sink_up,
     "0 while a job cannot deliver to the sink, else 1."},
    {"freshet_sink_failures_total", "counter", SINK, sink_failures,
     "Tries to deliver that failed."},
    {"freshet_job_state", "gauge", ANY, job_state,
     "1 for the state that the job is in, and 0 for the others."},
    {"freshet_job_pending_rows", "gauge", ANY, job_pending_rows,
     "Changes that the job has computed, and that its target does not have yet."},
    {"freshet_job_delivered_rows_total", "counter", ANY, job_delivered_rows,
     "Changes of the job's result that its target has been taken past."},
    {"freshet_job_unapplied_rows_total", "counter", ANY, job_unapplied_rows,
     "Rows that the job took back, and that its target could not."},
};

static void add_store(fr_exposition *page, const fr_report *report) {
    const fr_store_health *health = &report->health;
    fr_prom_single(page, "freshet_storage_bytes", "gauge", "The size of the database file.",
                   (double)health->storage_bytes);
    fr_prom_single(page, "freshet_wal_bytes", "gauge", "The size of the write-ahead log.",
                   (double)health->wal_bytes);
    fr_prom_single(page, "freshet_last_backup_timestamp_seconds", "gauge",
                   "The moment that the last finished backup is of, or 0.",
                   (double)report->last_backup / FR_SECOND);
    fr_prom_single(page, "freshet_disk_free_bytes", "gauge",
                   "Free space on the data directory's disk.", (double)health->disk_free_bytes);
    fr_prom_single(page, "freshet_disk_total_bytes", "gauge",
                   "The size of the data directory's disk.", (double)health->disk_total_bytes);
    fr_prom_single(page, "freshet_disk_low", "gauge",
                   "1 while writes wait for room on the disk, else 0.", health->disk_low);
    fr_prom_single(page, "freshet_checkpoints_total", "counter",
                   "Checkpoints that ran with no transaction open.", (double)health->checkpoints);
    fr_prom_single(page, "freshet_checkpoint_age_seconds", "gauge",
                   "Time since the last such checkpoint, or since the start.",
                   fr_seconds(FR_MAX(report->now - health->last_checkpoint, 0)));
}

void fr_report_metrics(const fr_report *report, fr_buffer *out) {
    scrape self = {.page = {.out = out}, .report = report};
    for (size_t i = 0; i < FR_COUNT(families); i++) {
        fr_prom_family(&self.page, families[i].name, families[i].type, families[i].help);
        FR_EACH (table, report->tables) {
            if (families[i].tables == DYNAMIC && !table->dynamic) continue;
            if (families[i].tables == RAW && !table->source) continue;
            if (families[i].tables == SINK && !table->is_sink) continue;
            self.table = table;
            families[i].add_samples(&self);
        }
    }
    add_store(&self.page, report);
    fr_prom_family(&self.page, "freshet_build_info", "gauge", "Always 1; names the version.");
    fr_prom_sample(&self.page, FR_LABELS("version", FRESHET_VERSION), 1);
    fr_prom_process(&self.page);
}
