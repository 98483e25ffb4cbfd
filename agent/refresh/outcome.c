/* What a node remembers of its refreshes: counters, timings, and when to retry. */
#include "core/log.h"
#include "refresh/refresh.h"

enum { REFRESHES_BETWEEN_TRIMS = 100, MOST_DOUBLINGS = 8 };
#define FIRST_BACK_OFF (500 * FR_MILLISECOND)

const double fr_duration_bounds[FR_DURATION_BUCKETS] = {0.005, 0.01, 0.025, 0.05, 0.1, 0.25,
                                                        0.5,   1,    2.5,   10,   60,  600};

const char *fr_refresh_kind_name(fr_refresh_kind kind) {
    static const char *const names[FR_REFRESH_KINDS] = {"INCREMENTAL", "FULL", "NO_DATA"};
    return names[kind];
}

void fr_node_begin_refresh(fr_node *node, fr_refresh *refresh) {
    int64_t written = 0;
    for (int kind = 0; kind < FR_REFRESH_NO_DATA; kind++)
        written += node->counters.succeeded[kind] + node->counters.failed[kind];
    refresh->trim_history = written % REFRESHES_BETWEEN_TRIMS == REFRESHES_BETWEEN_TRIMS - 1;
    refresh->idle = node->idle;
    refresh->was_failing = node->failing;
    refresh->start = node->running_since = fr_now();
    node->running_manually = refresh->manual;
}

static void note_failure(fr_node *node, const fr_refresh *refresh, const fr_error *failure) {
    node->failing = true;
    node->failure = *failure;
    node->counters.failed[refresh->kind]++;
    node->idle = (fr_idle_run){0};
    /* Soon enough to heal within the target, yet never spending most of the time on failing. */
    fr_micros longest = FR_MIN(FR_MAX(node->target_lag / 2, 5 * FR_SECOND), FR_MINUTE);
    fr_micros pause = FIRST_BACK_OFF << FR_MIN(node->failures, MOST_DOUBLINGS);
    fr_micros now = fr_now();
    node->retry_at = now + FR_MAX(FR_MIN(pause, longest), now - refresh->start);
    node->failures++;
}

static void note_idle(fr_node *node, const fr_refresh *refresh) {
    if (node->idle.count++ == 0) node->idle.start = refresh->start;
    node->idle.end = fr_now();
    node->idle.pass = refresh->pass;
    node->idle.manual = refresh->manual;
}

static void note_work(fr_node *node, const fr_refresh *refresh) {
    fr_micros duration = fr_now() - refresh->start;
    fr_refresh_counters *counters = &node->counters;
    size_t bucket = 0;
    while (bucket < FR_DURATION_BUCKETS && fr_seconds(duration) > fr_duration_bounds[bucket])
        bucket++;
    counters->durations[bucket]++;
    counters->total_duration += duration;
    counters->rows_inserted += refresh->inserted;
    counters->late_rows += refresh->report.late_rows;
    counters->rows_deleted += refresh->deleted;

    /* A first fill says nothing about the refreshes that follow it. */
    if (!refresh->defining) {
        node->usual_duration = FR_MAX(duration, node->usual_duration * 3 / 4);
        /* Checkpoints and expiry slow one refresh in several, so this forgets them slowly. */
        node->usual_delay = FR_MAX(fr_now() - refresh->clock, node->usual_delay * 31 / 32);
    }
    node->last_refresh_at = refresh->start;
    node->last_duration = duration;
    node->last_kind = refresh->kind;
    node->idle = (fr_idle_run){0};

    fr_arena_reset(node->report_arena);
    node->report = (fr_maintain_report){
        .recomputed = fr_arena_strdup(node->report_arena, refresh->report.recomputed),
        .rows_read = refresh->report.rows_read};
    FR_EACH (step, refresh->report.steps) FR_PUSH(node->report_arena, node->report.steps, *step);
}

void fr_node_end_refresh(fr_node *node, const fr_refresh *refresh, const fr_error *failure) {
    node->last_pass = FR_MAX(node->last_pass, refresh->pass);
    if (failure) {
        note_failure(node, refresh, failure);
        return;
    }
    if (node->failing)
        fr_log(FR_LOG_INFO, fr_object_label(refresh->arena, refresh->object), "refreshing again");
    node->failing = false;
    node->failures = 0;
    node->counters.succeeded[refresh->kind]++;
    if (refresh->kind == FR_REFRESH_NO_DATA)
        note_idle(node, refresh);
    else
        note_work(node, refresh);
}
