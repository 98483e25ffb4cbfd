#include "ingest/runner.h"

#include <stdlib.h>

#include "ingest/reading.h"

#define FIRST_PAUSE (100 * FR_MILLISECOND)
#define LONGEST_PAUSE (3 * FR_SECOND)
/* How long rows wait for company, when nothing else calls for a commit. One costs about 10 ms of
 * CPU however few its rows, so many sources each commit less often. */
#define LEAST_LINGER (250 * FR_MILLISECOND)
#define LINGER_FOR_A_SOURCE (60 * FR_MILLISECOND)

static bool is_current(const fr_runner *runner) {
    FR_EACH (member, runner->members)
        if (!fr_object_is_current(runner->store, member->object)) return false;
    return true;
}

/* Takes out the tables that a failure stops for good. */
static void report_failure(fr_runner *runner, const fr_error *err) {
    bool is_shared = true;
    FR_EACH (member, runner->members) is_shared &= !member->fails_alone || err->retryable;
    size_t kept = 0;
    FR_EACH (member, runner->members) {
        bool concerned = is_shared || member->fails_alone;
        if (concerned)
            fr_report_state(member->report, err->retryable ? FR_SOURCE_RETRYING : FR_SOURCE_FAILED,
                            err);
        if (!concerned || err->retryable) runner->members.items[kept++] = *member;
    }
    runner->members.count = kept;
}

static void *run(void *argument) {
    fr_runner *runner = argument;
    for (fr_micros pause = FIRST_PAUSE; !runner->stopping;
         pause = FR_MIN(pause * 2, LONGEST_PAUSE)) {
        fr_error err = {0};
        fr_micros began = fr_monotonic();
        fr_code rc = fr_read_source(runner, &err);
        if (runner->config->only_asks) {
            err.retryable = false;
            FR_EACH (member, runner->members)
                if (rc == FR_OK) fr_report_state(member->report, FR_SOURCE_FINISHED, NULL);
        }
        /* A changed definition gets a runner of its own. */
        if (rc == FR_OK || runner->stopping || !is_current(runner)) break;
        if (!runner->reads_again) report_failure(runner, &err);
        if (runner->members.count == 0) break;
        if (fr_monotonic() - began > 4 * LONGEST_PAUSE) pause = FIRST_PAUSE;
        pthread_mutex_lock(&runner->lock);
        if (!runner->stopping) fr_cond_wait_for(&runner->changed, &runner->lock, pause);
        pthread_mutex_unlock(&runner->lock);
    }
    return NULL;
}

fr_runner *fr_runner_start(fr_store *store, const fr_ingestor_config *config,
                           const fr_runner_table *tables, size_t count) {
    fr_runner *runner = FR_NEW(fr_runner);
    runner->store = store;
    runner->config = config;
    fr_runner_set_pace(runner, FR_SECOND, 1);
    runner->wanted_at = FR_UNKNOWN;
    runner->most_rows = FR_MOST_LOAD_ROWS;
    runner->arena = fr_arena_new();
    for (const fr_runner_table *table = tables; count > 0; count--, table++) {
        FR_PUSH(runner->arena, runner->members,
                (fr_member){fr_object_copy(runner->arena, table->object), table->report});
        fr_report_begin(table->report, fr_object_label(runner->arena, table->object));
    }
    pthread_mutex_init(&runner->lock, NULL);
    pthread_cond_init(&runner->changed, NULL);
    if (pthread_create(&runner->thread, NULL, run, runner) != 0) abort();
    return runner;
}

static void wake(fr_runner *runner) {
    pthread_mutex_lock(&runner->lock);
    if (runner->wake) runner->wake(runner->source);
    pthread_cond_signal(&runner->changed);
    pthread_mutex_unlock(&runner->lock);
}

/* A commit follows each probe anyway, so lingering a little longer leaves only that one. */
void fr_runner_set_pace(fr_runner *runner, fr_micros probe_interval, size_t sources) {
    fr_micros shared = (fr_micros)sources * LINGER_FOR_A_SOURCE;
    runner->probe_interval = probe_interval;
    runner->linger = FR_MAX(LEAST_LINGER, FR_MIN(shared, probe_interval * 5 / 4));
    runner->load_bytes = (size_t)fr_store_memory_bytes(runner->store) / 8 / FR_MAX(sources, 1);
}

void fr_runner_want(fr_runner *runner, fr_micros moment) {
    if (moment <= runner->wanted_at) return;
    runner->wanted_at = moment;
    wake(runner);
}

void fr_runner_ask_to_stop(fr_runner *runner) {
    runner->stopping = true;
    wake(runner);
}

void fr_runner_stop(fr_runner *runner) {
    fr_runner_ask_to_stop(runner);
    pthread_join(runner->thread, NULL);
    pthread_cond_destroy(&runner->changed);
    pthread_mutex_destroy(&runner->lock);
    fr_arena_free(runner->arena);
    free(runner);
}
