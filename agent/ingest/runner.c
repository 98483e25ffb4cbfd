#include "ingest/runner.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "core/text.h"
#include "ingest/commit.h"
#include "ingest/host.h"
#include "ingest/writer.h"

#define MESSAGES_A_POLL 8192
/* How long rows wait for company, when nothing else calls for a commit. */
#define LINGER (250 * FR_MILLISECOND)
#define BACKLOG_LINGER (750 * FR_MILLISECOND)
#define WRITER_WAIT (50 * FR_MILLISECOND)
#define FIRST_PAUSE (100 * FR_MILLISECOND)
#define LONGEST_PAUSE (3 * FR_SECOND)

struct fr_runner {
    fr_store *store;
    const fr_ingestor_config *config;
    fr_report *report;
    pthread_t thread;
    atomic_bool stopping;
    _Atomic fr_micros probe_interval, wanted_at;

    /* The thread's own. */
    fr_arena *arena;
    const fr_object *object;
    fr_barriers barriers;
    size_t most_rows; /* in a load; halved when the engine runs out of memory */

    pthread_mutex_t lock;
    pthread_cond_t changed;
    void (*wake)(void *source); /* set while a source that has one is open */
    void *source;
};

/* The source, from one opening to its close. */
typedef struct reading {
    fr_runner *runner;
    fr_source_plan plan;
    fr_source_host host;
    fr_writer *writer;
    fr_load *other; /* with the writer while `lent`, and otherwise empty */
    bool lent;
    bool has_position; /* stored, or on its way */
    fr_poll poll;      /* the last one's results */
    size_t polled;     /* how many rows and dead letters it gave */
    fr_micros sent_at; /* monotonic */
    fr_micros sent_complete_at;
} reading;

/* Returns whether any is new. */
static bool raise_barriers(fr_runner *runner, const fr_batch *letters) {
    size_t known = runner->barriers.count;
    for (size_t row = 0; row < letters->rows; row++) {
        if (letters->columns[FR_LETTER_OFFSET].states[row] != FR_VALUE_SET) continue;
        fr_barrier found = {fr_letter_text(letters, row, FR_LETTER_PARTITION, runner->arena), NULL,
                            FR_VECTOR_GET(&letters->columns[FR_LETTER_OFFSET], int64_t, row)};
        bool covered = false;
        FR_EACH (barrier, runner->barriers) {
            covered |= barrier->offset <= found.offset &&
                       fr_text_equal(barrier->partition, found.partition);
        }
        if (covered) continue;
        found.reason = fr_letter_text(letters, row, FR_LETTER_REASON, runner->arena);
        FR_PUSH(runner->arena, runner->barriers, found);
    }
    return runner->barriers.count > known;
}

static fr_code explain_write_failure(fr_runner *runner, const fr_load *load, fr_error *err) {
    *err = load->failure;
    bool at_bad_rows = err->code == FR_E_DATA && load->dead->rows > 0 &&
                       load->plan->options.on_error == FR_ON_ERROR_FAIL;
    if (err->code == FR_E_LIMIT) runner->most_rows = FR_MAX(fr_load_count(load) / 2, 1);
    if (!at_bad_rows) {
        err->retryable = err->code != FR_E_FATAL && err->code != FR_E_INVALID;
        return fr_error_context(err, "cannot store the rows");
    }
    if (raise_barriers(runner, load->dead))
        return fr_fail(err, FR_E_CANCELLED, NULL, "reading again");
    return fr_fail(
        err, FR_E_DATA, "Mend the table's definition, or set 'on-error' = 'dead-letter'.",
        "a row from %s is bad: %s", fr_letter_text(load->dead, 0, FR_LETTER_POSITION, load->arena),
        fr_letter_text(load->dead, 0, FR_LETTER_REASON, load->arena));
}

/* Takes the other load back, if the writer is done with it within `longest`. */
static fr_code reclaim(reading *r, fr_micros longest, fr_error *err) {
    if (!r->lent || !fr_writer_wait(r->writer, longest)) return FR_OK;
    r->lent = false;
    fr_load *load = r->other;
    if (load->failure.code != FR_OK) return explain_write_failure(r->runner, load, err);
    if (load->written && load->position.data && r->plan.source->committed) {
        r->plan.source->committed(r->host.source, load->position);
    }
    fr_load_clear(load);
    return FR_OK;
}

static fr_code check_running(const fr_runner *runner, fr_error *err) {
    return runner->stopping ? fr_fail(err, FR_E_CANCELLED, NULL, "the source is stopping") : FR_OK;
}

static fr_code wait_for_writer(reading *r, fr_error *err) {
    while (r->lent) {
        FR_TRY(check_running(r->runner, err));
        FR_TRY(reclaim(r, WRITER_WAIT, err));
    }
    return FR_OK;
}

static void send_load(reading *r) {
    fr_load *load = r->host.load;
    fr_batch_truncate(load->rows, r->host.settled_rows);
    fr_source_host_checkpoint(&r->host);
    r->has_position |= load->position.data != NULL;
    r->sent_at = fr_monotonic();
    r->sent_complete_at = FR_MAX(r->sent_complete_at, load->complete_at);
    r->host.load = r->other;
    r->host.settled_rows = 0;
    r->other = load;
    r->lent = true;
    fr_writer_submit(r->writer, load);
}

static fr_code store_rest(reading *r, fr_error *err) {
    FR_TRY(wait_for_writer(r, err));
    send_load(r);
    return wait_for_writer(r, err);
}

/* How long the load may still wait. A commit follows the probe that it completes, so that the data
 * timestamp is as young as it can be. */
static fr_micros time_left(const reading *r) {
    const fr_load *load = r->host.load;
    fr_micros wanted_at = r->runner->wanted_at;
    fr_micros linger = r->polled >= MESSAGES_A_POLL / 2 ? BACKLOG_LINGER : LINGER;
    if (load->complete_at != FR_UNKNOWN) {
        bool awaited = wanted_at > r->sent_complete_at && load->complete_at >= wanted_at;
        bool first = r->sent_complete_at == FR_UNKNOWN;
        linger = awaited || first ? 0 : FR_MIN(linger, r->runner->probe_interval / 2);
    }
    return FR_MAX(r->sent_at + linger - fr_monotonic(), 0);
}

static fr_code poll_source(reading *r, fr_micros wait, fr_error *err) {
    fr_load *load = r->host.load;
    size_t before = fr_load_count(load);
    bool was_in_transaction = r->poll.in_transaction;
    r->poll = (fr_poll){.longest_wait = wait,
                        .most_messages = FR_MAX(
                            FR_MIN(fr_load_room(load, r->runner->most_rows), MESSAGES_A_POLL), 1),
                        .probe_interval = r->runner->probe_interval,
                        .wanted_at = r->runner->wanted_at,
                        .complete_at = FR_UNKNOWN};
    fr_code rc = r->plan.source->poll(r->host.source, &r->poll, err);
    if (rc != FR_OK) {
        r->poll.in_transaction |= was_in_transaction;
        return rc;
    }
    r->polled = fr_load_count(load) > before ? fr_load_count(load) - before : 0;
    load->complete_at = FR_MAX(load->complete_at, r->poll.complete_at);
    load->ended = r->poll.ended;
    load->snapshotting = r->poll.snapshotting;
    load->trouble.code = FR_OK;
    if (r->poll.trouble) load->trouble = *r->poll.trouble;
    return FR_OK;
}

/* What came before a failure is stored, so that the position names the message that failed. */
static fr_code fail_after_storing(reading *r, fr_error *err) {
    if (r->poll.in_transaction) return err->code;
    fr_load *load = r->host.load;
    const fr_error cause = *err;
    load->trouble = cause;
    load->is_last = true;
    load->snapshotting |=
        r->other->snapshotting || fr_table_progress(r->plan.object->table).snapshotting;
    FR_TRY(store_rest(r, err));
    *err = cause;
    return cause.code;
}

/* Where a new table starts is stored at once, since the script that made it waits for that. */
static bool found_first_position(reading *r) {
    if (r->has_position) return false;
    fr_source_host_checkpoint(&r->host);
    return r->host.load->position.data != NULL;
}

static fr_code read_until_end(reading *r, fr_error *err) {
    for (fr_micros wait = 0;;) {
        FR_TRY(check_running(r->runner, err));
        fr_code rc = poll_source(r, wait, err);
        if (rc != FR_OK) {
            err->code = rc;
            return fail_after_storing(r, err);
        }
        if (r->poll.ended) return store_rest(r, err);
        wait = LINGER;
        if (r->poll.in_transaction) continue;
        bool full = fr_load_room(r->host.load, r->runner->most_rows) == 0;
        wait = found_first_position(r) ? 0 : time_left(r);
        bool due = full || wait == 0;
        FR_TRY(full ? wait_for_writer(r, err)
                    : reclaim(r, due && r->polled == 0 ? WRITER_WAIT : 0, err));
        if (!due || r->lent) continue;
        send_load(r);
        wait = LINGER;
    }
}

static void set_waker(fr_runner *runner, void (*wake)(void *source), void *source) {
    pthread_mutex_lock(&runner->lock);
    runner->wake = wake;
    runner->source = source;
    pthread_mutex_unlock(&runner->lock);
}

static fr_code open_and_read(reading *r, fr_arena *arena, fr_error *err) {
    fr_runner *runner = r->runner;
    fr_object *object = fr_object_copy(arena, runner->object);
    FR_TRY(fr_source_prepare(runner->config, object, arena, &r->plan, err));
    fr_source_record record = fr_source_record_get(runner->store, object, arena);
    FR_TRY(fr_writer_start(runner->store, &r->plan, &record, runner->report, &r->writer, err));
    r->has_position = record.position.data != NULL;
    r->other = fr_load_new(&r->plan);
    r->host = (fr_source_host){.store = runner->store,
                               .plan = &r->plan,
                               .load = fr_load_new(&r->plan),
                               .barriers = runner->barriers};
    FR_TRY(fr_source_host_open(&r->host, record.position, err));
    set_waker(runner, r->plan.source->wake, r->host.source);
    r->sent_at = fr_monotonic();
    return read_until_end(r, err);
}

static fr_code read_once(fr_runner *runner, fr_error *err) {
    fr_arena *arena = fr_arena_new();
    reading r = {.runner = runner, .sent_complete_at = FR_UNKNOWN};
    fr_code rc = open_and_read(&r, arena, err);
    set_waker(runner, NULL, NULL);
    fr_writer_stop(r.writer);
    if (r.lent && r.other->written && r.other->position.data && r.plan.source->committed) {
        r.plan.source->committed(r.host.source, r.other->position);
    }
    fr_load *load = r.host.load;
    fr_source_host_close(&r.host);
    fr_load_free(load);
    fr_load_free(r.other);
    fr_arena_free(arena);
    return rc;
}

static void *run(void *argument) {
    fr_runner *runner = argument;
    for (fr_micros pause = FIRST_PAUSE; !runner->stopping;
         pause = FR_MIN(pause * 2, LONGEST_PAUSE)) {
        fr_error err = {0};
        fr_micros began = fr_monotonic();
        size_t barriers = runner->barriers.count;
        fr_code rc = read_once(runner, &err);
        /* A changed definition gets a runner of its own. */
        if (rc == FR_OK || runner->stopping || !fr_object_is_current(runner->store, runner->object))
            break;
        if (runner->barriers.count == barriers) {
            fr_report_state(runner->report, err.retryable ? FR_SOURCE_RETRYING : FR_SOURCE_FAILED,
                            &err);
            if (!err.retryable) break;
        }
        if (fr_monotonic() - began > 4 * LONGEST_PAUSE) pause = FIRST_PAUSE;
        pthread_mutex_lock(&runner->lock);
        if (!runner->stopping) fr_cond_wait_for(&runner->changed, &runner->lock, pause);
        pthread_mutex_unlock(&runner->lock);
    }
    return NULL;
}

fr_runner *fr_runner_start(fr_store *store, const fr_ingestor_config *config,
                           const fr_object *object, fr_report *report) {
    fr_runner *runner = FR_NEW(fr_runner);
    runner->store = store;
    runner->config = config;
    runner->report = report;
    runner->probe_interval = FR_SECOND;
    runner->wanted_at = FR_UNKNOWN;
    runner->most_rows = FR_MOST_LOAD_ROWS;
    runner->arena = fr_arena_new();
    runner->object = fr_object_copy(runner->arena, object);
    fr_report_begin(report, fr_object_label(runner->arena, object));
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

void fr_runner_set_probe_interval(fr_runner *runner, fr_micros interval) {
    runner->probe_interval = interval;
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
