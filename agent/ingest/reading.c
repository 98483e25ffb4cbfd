#include "ingest/reading.h"

#include "core/text.h"
#include "ingest/commit.h"
#include "ingest/writer.h"

#define MESSAGES_A_POLL 8192
#define BACKLOG_LINGER (750 * FR_MILLISECOND)
#define LONGEST_UNWAKEABLE_WAIT (250 * FR_MILLISECOND)
#define WRITER_WAIT (50 * FR_MILLISECOND)
/* Commits then grow again, since the memory may have gone to a query that has ended. */
#define MEMORY_CAUTION (10 * FR_SECOND)

typedef struct reading {
    fr_runner *runner;
    size_t count; /* of the tables; each has a lane of the host, and one of the `others` */
    fr_source_host host;
    fr_writer *writer;
    fr_load **others; /* with the writer while `lent`, and otherwise empty */
    bool lent;
    bool has_position; /* stored, or on its way */
    bool has_sent_rows;
    fr_poll poll;      /* the last one's results */
    size_t polled;     /* how many rows and dead letters it gave */
    fr_micros sent_at; /* monotonic */
    fr_micros sent_complete_at;
} reading;

/* Returns whether any is new. */
static bool raise_barriers(fr_runner *runner, fr_member *member, const fr_batch *letters) {
    size_t known = member->barriers.count;
    for (size_t row = 0; row < letters->rows; row++) {
        if (letters->columns[FR_LETTER_OFFSET].states[row] != FR_VALUE_SET) continue;
        fr_barrier found = {fr_letter_text(letters, row, FR_LETTER_PARTITION, runner->arena), NULL,
                            FR_VECTOR_GET(&letters->columns[FR_LETTER_OFFSET], int64_t, row)};
        bool covered = false;
        FR_EACH (barrier, member->barriers) {
            covered |= barrier->offset <= found.offset &&
                       fr_text_equal(barrier->partition, found.partition);
        }
        if (covered) continue;
        found.reason = fr_letter_text(letters, row, FR_LETTER_REASON, runner->arena);
        FR_PUSH(runner->arena, member->barriers, found);
    }
    return member->barriers.count > known;
}

static fr_code explain_write_failure(const reading *r, fr_error *err) {
    fr_runner *runner = r->runner;
    *err = *fr_writer_outcome(r->writer);
    size_t rows = 0;
    for (size_t i = 0; i < r->count; i++) {
        const fr_load *load = r->others[i];
        rows += fr_load_count(load);
        if (err->code != FR_E_DATA || load->dead->rows == 0 ||
            load->plan->options.on_error != FR_ON_ERROR_FAIL)
            continue;
        runner->reads_again = raise_barriers(runner, &runner->members.items[i], load->dead);
        if (runner->reads_again) return fr_fail(err, FR_E_CANCELLED, NULL, "reading again");
        return fr_fail(err, FR_E_DATA,
                       "Mend the table's definition, or set 'on-error' = 'dead-letter'.",
                       "a row from %s is bad: %s",
                       fr_letter_text(load->dead, 0, FR_LETTER_POSITION, load->arena),
                       fr_letter_text(load->dead, 0, FR_LETTER_REASON, load->arena));
    }
    if (err->code == FR_E_LIMIT) {
        runner->most_rows = FR_MAX(rows / 2, 1);
        runner->short_of_memory_at = fr_monotonic();
    }
    err->retryable = err->code != FR_E_FATAL && err->code != FR_E_INVALID;
    return fr_error_context(err, "cannot store the rows");
}

static void confirm_written(const reading *r) {
    for (size_t i = 0; r->host.calls->committed && i < r->count; i++) {
        const fr_load *load = r->others[i];
        if (load->written && load->position.data)
            r->host.calls->committed(r->host.source, load->position);
    }
}

/* Takes the other loads back, if the writer is done with them within `longest`. */
static fr_code reclaim(reading *r, fr_micros longest, fr_error *err) {
    if (!r->lent || !fr_writer_wait(r->writer, longest)) return FR_OK;
    r->lent = false;
    if (fr_writer_outcome(r->writer)->code != FR_OK) return explain_write_failure(r, err);
    confirm_written(r);
    if (fr_monotonic() - r->runner->short_of_memory_at > MEMORY_CAUTION)
        r->runner->most_rows = FR_MIN(2 * r->runner->most_rows, FR_MOST_LOAD_ROWS);
    for (size_t i = 0; i < r->count; i++) fr_load_clear(r->others[i]);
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

static void send_loads(reading *r) {
    fr_source_host_checkpoint(&r->host);
    for (size_t i = 0; i < r->count; i++) {
        fr_lane *lane = &r->host.lanes[i];
        fr_load *load = lane->load;
        fr_batch_truncate(load->rows, lane->settled_rows);
        fr_load_settle_truncations(load);
        r->has_position |= load->position.data != NULL;
        r->has_sent_rows |= load->rows->rows > 0;
        r->sent_complete_at = FR_MAX(r->sent_complete_at, load->complete_at);
        lane->load = r->others[i];
        lane->settled_rows = 0;
        r->others[i] = load;
    }
    r->sent_at = fr_monotonic();
    r->lent = true;
    fr_writer_submit(r->writer, r->others);
}

static fr_code store_rest(reading *r, fr_error *err) {
    FR_TRY(wait_for_writer(r, err));
    send_loads(r);
    return wait_for_writer(r, err);
}

/* How long the load may still wait. A commit follows the probe that it completes, so that the data
 * timestamp is as young as it can be. */
static fr_micros time_left(const reading *r) {
    const fr_load *load = r->host.lanes->load;
    fr_micros wanted_at = r->runner->wanted_at;
    fr_micros linger = r->runner->linger;
    /* The first rows of a backlog do not wait for a full batch, so that results show early. */
    if (r->has_sent_rows && r->polled >= MESSAGES_A_POLL / 2)
        linger = FR_MAX(linger, BACKLOG_LINGER);
    if (load->complete_at != FR_UNKNOWN) {
        bool awaited = wanted_at > r->sent_complete_at && load->complete_at >= wanted_at;
        bool first = r->sent_complete_at == FR_UNKNOWN;
        linger = awaited || first ? 0 : FR_MIN(linger, r->runner->probe_interval / 2);
    }
    return FR_MAX(r->sent_at + linger - fr_monotonic(), 0);
}

static size_t count_unsent(const reading *r) {
    size_t count = 0;
    for (size_t i = 0; i < r->count; i++) count += fr_load_count(r->host.lanes[i].load);
    return count;
}

static size_t room_left(const reading *r) {
    size_t bytes = 0, dead = 0, count = count_unsent(r);
    for (size_t i = 0; i < r->count; i++) {
        bytes += fr_load_bytes(r->host.lanes[i].load);
        dead += r->host.lanes[i].load->dead->rows;
    }
    size_t most = fr_load_most_rows(bytes / FR_MAX(count, 1), r->runner->load_bytes);
    /* A few dead letters must not leave a row group just short. */
    most = FR_MIN(most + FR_MIN(dead, most / 8), r->runner->most_rows);
    return most - FR_MIN(count, most);
}

static fr_code poll_source(reading *r, fr_micros wait, fr_error *err) {
    size_t before = count_unsent(r), room = room_left(r);
    bool was_in_transaction = r->poll.in_transaction;
    if (!r->host.calls->wake) wait = FR_MIN(wait, LONGEST_UNWAKEABLE_WAIT);
    r->poll = (fr_poll){.longest_wait = wait,
                        .most_messages = FR_MAX(FR_MIN(room, MESSAGES_A_POLL), 1),
                        .probe_interval = r->runner->probe_interval,
                        .wanted_at = r->runner->wanted_at,
                        .complete_at = FR_UNKNOWN};
    fr_code rc = r->host.calls->poll(r->host.source, &r->poll, err);
    if (rc != FR_OK) {
        r->poll.in_transaction |= was_in_transaction;
        return rc;
    }
    size_t after = count_unsent(r);
    r->polled = after - FR_MIN(before, after);
    for (size_t i = 0; i < r->count; i++) {
        fr_load *load = r->host.lanes[i].load;
        load->complete_at = FR_MAX(load->complete_at, r->poll.complete_at);
        load->ended = r->poll.ended;
        load->trouble.code = FR_OK;
        if (r->poll.trouble) load->trouble = *r->poll.trouble;
    }
    return FR_OK;
}

/* What came before a failure is stored, so that the position names the message that failed. */
static fr_code fail_after_storing(reading *r, fr_error *err) {
    if (r->poll.in_transaction) return err->code;
    const fr_error cause = *err;
    for (size_t i = 0; i < r->count; i++) {
        r->host.lanes[i].load->trouble = cause;
        r->host.lanes[i].load->is_last = true;
    }
    FR_TRY(store_rest(r, err));
    *err = cause;
    return cause.code;
}

/* Where a new table starts is stored at once, since the script that made it waits for that. */
static bool found_first_position(reading *r) {
    if (r->has_position) return false;
    fr_source_host_checkpoint(&r->host);
    return r->host.lanes->load->position.data != NULL;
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
        wait = r->runner->linger;
        if (r->poll.in_transaction) continue;
        bool full = room_left(r) == 0;
        wait = found_first_position(r) ? 0 : time_left(r);
        bool due = full || wait == 0;
        FR_TRY(full ? wait_for_writer(r, err)
                    : reclaim(r, due && r->polled == 0 ? WRITER_WAIT : 0, err));
        if (!due || r->lent) continue;
        send_loads(r);
        wait = r->runner->linger;
    }
}

static fr_code read_until_answered(reading *r, fr_error *err) {
    do {
        FR_TRY(check_running(r->runner, err));
        err->code = poll_source(r, r->runner->linger, err);
        if (err->code != FR_OK) return err->code;
        if (r->poll.trouble) return (*err = *r->poll.trouble).code;
    } while (r->polled == 0 && r->poll.complete_at == FR_UNKNOWN && !r->poll.ended);
    return FR_OK;
}

static void set_waker(fr_runner *runner, void (*wake)(void *source), void *source) {
    pthread_mutex_lock(&runner->lock);
    runner->wake = wake;
    runner->source = source;
    pthread_mutex_unlock(&runner->lock);
}

static fr_code open_and_read(reading *r, fr_lane *lanes, fr_arena *arena, fr_error *err) {
    fr_runner *runner = r->runner;
    fr_writer_table *tables = fr_arena_alloc(arena, r->count, sizeof *tables);
    r->has_position = true;
    for (size_t i = 0; i < r->count; i++) {
        const fr_member *member = &runner->members.items[i];
        fr_object *object = fr_object_copy(arena, member->object);
        fr_source_plan *plan = FR_ARENA_NEW(arena, fr_source_plan);
        FR_TRY(fr_source_prepare(runner->config, object, arena, plan, err));
        fr_source_record record = fr_source_record_get(runner->store, object, arena);
        tables[i] = (fr_writer_table){plan, record, member->report};
        lanes[i] = (fr_lane){plan, record.position, fr_load_new(plan), member->barriers};
        r->others[i] = fr_load_new(plan);
        r->has_position &= record.position.data != NULL;
    }
    if (runner->config->only_asks && !r->has_position) return FR_OK;
    FR_TRY(fr_writer_start(runner->store, tables, r->count, &r->writer, err));
    r->host = (fr_source_host){runner->store, lanes, r->count, &runner->stopping};
    FR_TRY(fr_source_host_open(&r->host, err));
    set_waker(runner, r->host.calls->wake, r->host.source);
    r->sent_at = fr_monotonic();
    return runner->config->only_asks ? read_until_answered(r, err) : read_until_end(r, err);
}

fr_code fr_read_source(fr_runner *runner, fr_error *err) {
    fr_arena *arena = fr_arena_new();
    size_t count = runner->members.count;
    fr_lane *lanes = fr_arena_alloc(arena, count, sizeof *lanes);
    reading r = {.runner = runner,
                 .count = count,
                 .others = fr_arena_alloc(arena, count, sizeof(fr_load *)),
                 .sent_complete_at = FR_UNKNOWN};
    runner->reads_again = false;
    fr_code rc = open_and_read(&r, lanes, arena, err);
    set_waker(runner, NULL, NULL);
    fr_writer_stop(r.writer);
    if (r.lent) confirm_written(&r);
    fr_source_host_close(&r.host);
    for (size_t i = 0; i < count; i++) {
        runner->members.items[i].fails_alone = lanes[i].fails_alone;
        fr_load_free(lanes[i].load);
        fr_load_free(r.others[i]);
    }
    fr_arena_free(arena);
    return rc;
}
