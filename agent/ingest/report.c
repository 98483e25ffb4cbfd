#include "ingest/report.h"

#include <stdlib.h>
#include <string.h>

#include "core/log.h"
#include "core/text.h"

/* An outage can word itself differently at each try. */
#define LEAST_LOG_INTERVAL (30 * FR_SECOND)

struct fr_report {
    fr_store *store;
    pthread_mutex_t lock;
    char *label;
    fr_report_summary summary;
    fr_micros logged_at;
    int64_t rows, dead_letters;
    fr_arena *arena;
    bool has_record;
    fr_source_record record; /* with no position */
};

const char *fr_source_state_name(fr_source_state state) {
    static const char *const names[] = {"IDLE",   "STARTING",  "RUNNING", "RETRYING",
                                        "FAILED", "SUSPENDED", "FINISHED"};
    return names[state];
}

static bool is_down(fr_source_state state) {
    return state == FR_SOURCE_RETRYING || state == FR_SOURCE_FAILED;
}

fr_report *fr_report_new(fr_store *store) {
    fr_report *report = FR_NEW(fr_report);
    report->store = store;
    report->arena = fr_arena_new();
    pthread_mutex_init(&report->lock, NULL);
    return report;
}

void fr_report_free(fr_report *report) {
    if (!report) return;
    pthread_mutex_destroy(&report->lock);
    fr_arena_free(report->arena);
    free(report->label);
    free(report);
}

void fr_report_begin(fr_report *report, const char *label) {
    pthread_mutex_lock(&report->lock);
    free(report->label);
    report->label = fr_strdup(label);
    report->summary = (fr_report_summary){.state = FR_SOURCE_STARTING, .alive_at = fr_monotonic()};
    report->has_record = false;
    pthread_mutex_unlock(&report->lock);
}

void fr_report_state(fr_report *report, fr_source_state state, const fr_error *cause) {
    pthread_mutex_lock(&report->lock);
    fr_report_summary *summary = &report->summary;
    fr_source_state before = summary->state;
    bool reworded = cause && !fr_text_equal(cause->message, summary->cause.message);
    bool logs = cause && (state != before ||
                          (reworded && fr_monotonic() - report->logged_at >= LEAST_LOG_INTERVAL));
    summary->state = state;
    if (cause) summary->cause = *cause;
    if (logs) report->logged_at = fr_monotonic();
    pthread_mutex_unlock(&report->lock);
    /* The label changes only while the source has no threads. */
    if (logs) fr_log_error(report->label, cause);
    if (is_down(before) && !is_down(state))
        fr_log(FR_LOG_INFO, report->label, "the source is reading again");
    if (state != before) fr_store_signal_change(report->store);
}

void fr_report_record(fr_report *report, const fr_source_record *record) {
    pthread_mutex_lock(&report->lock);
    fr_arena_reset(report->arena);
    report->record = (fr_source_record){.has_rows = record->has_rows, .facts = record->facts};
    FR_EACH (name, record->unseen)
        FR_PUSH(report->arena, report->record.unseen, fr_arena_strdup(report->arena, *name));
    FR_EACH (partition, record->partitions) {
        fr_partition copy = *partition;
        copy.name = copy.label = fr_arena_strdup(report->arena, partition->label);
        FR_PUSH(report->arena, report->record.partitions, copy);
    }
    report->has_record = true;
    report->summary.has_position = record->position.data != NULL;
    pthread_mutex_unlock(&report->lock);
}

void fr_report_count(fr_report *report, size_t rows, size_t dead_letters) {
    pthread_mutex_lock(&report->lock);
    report->rows += (int64_t)rows;
    report->dead_letters += (int64_t)dead_letters;
    pthread_mutex_unlock(&report->lock);
}

void fr_report_alive(fr_report *report) {
    pthread_mutex_lock(&report->lock);
    report->summary.alive_at = fr_monotonic();
    pthread_mutex_unlock(&report->lock);
}

fr_report_summary fr_report_summarize(fr_report *report) {
    pthread_mutex_lock(&report->lock);
    fr_report_summary summary = report->summary;
    pthread_mutex_unlock(&report->lock);
    return summary;
}

/* A lag is shown only while someone is asking the origin for its end. */
static void describe_record(const fr_source_record *record, bool knows_ends, fr_arena *arena,
                            fr_source_status *out) {
    FR_EACH (partition, record->partitions) {
        bool has_lag =
            knows_ends && partition->end != FR_UNKNOWN && partition->position != FR_UNKNOWN;
        int64_t lag = has_lag ? FR_MAX(partition->end - partition->position, 0) : FR_UNKNOWN;
        if (has_lag) out->lag = FR_MAX(out->lag, 0) + lag;
        FR_PUSH(arena, out->partitions,
                (fr_partition_status){fr_arena_strdup(arena, partition->label), partition->position,
                                      lag, partition->lost});
    }
    memcpy(out->facts, record->facts.of, sizeof out->facts);
    if (!record->has_rows) return;
    FR_EACH (name, record->unseen)
        FR_PUSH(arena, out->unseen_columns, fr_arena_strdup(arena, *name));
}

void fr_report_describe(fr_report *report, bool running, fr_store *store, const fr_object *object,
                        fr_arena *arena, fr_source_status *out) {
    bool described = false;
    out->up = true;
    out->lag = FR_UNKNOWN;
    out->state = object->suspended     ? FR_SOURCE_SUSPENDED
                 : out->progress.ended ? FR_SOURCE_FINISHED
                                       : FR_SOURCE_IDLE;
    if (report) {
        pthread_mutex_lock(&report->lock);
        out->rows = report->rows;
        out->dead_letters = report->dead_letters;
        if (running) out->state = report->summary.state;
        if (is_down(out->state)) {
            out->up = false;
            out->error = fr_arena_strdup(arena, report->summary.cause.message);
            out->hint = fr_arena_strdup(arena, report->summary.cause.hint);
        }
        described = running && report->has_record;
        if (described) describe_record(&report->record, true, arena, out);
        pthread_mutex_unlock(&report->lock);
    }
    if (described) return;
    fr_source_record stored = fr_source_record_get(store, object, arena);
    describe_record(&stored, out->state == FR_SOURCE_FINISHED, arena, out);
}
