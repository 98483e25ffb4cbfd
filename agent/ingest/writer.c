#include "ingest/writer.h"

#include <stdlib.h>
#include <string.h>

#include "core/log.h"
#include "ingest/commit.h"

#define ROOM_WAIT (100 * FR_MILLISECOND)
#define STOP_PATIENCE (2 * FR_SECOND)
#define BUSY_PAUSE (500 * FR_MILLISECOND)
/* A source that has had no trouble for this long is up, even with nothing to show for it. */
#define CALM_TIME (5 * FR_SECOND)

struct fr_writer {
    const fr_source_plan *plan;
    fr_report *report;
    pthread_t thread;

    /* The thread's own. */
    fr_conn *conn;
    fr_source_record record, next; /* as stored, and as it will be after the load */
    fr_arena *arena, *next_arena;
    fr_micros troubled_at;
    fr_micros quiet_until; /* about dead letters */

    pthread_mutex_t lock;
    pthread_cond_t changed;
    fr_load *load;
    bool stopping;
};

/* Returns false, at once, if the writer is stopping. */
static bool pause_for(fr_writer *writer, fr_micros duration) {
    pthread_mutex_lock(&writer->lock);
    if (!writer->stopping && duration > 0)
        fr_cond_wait_for(&writer->changed, &writer->lock, duration);
    bool goes_on = !writer->stopping;
    pthread_mutex_unlock(&writer->lock);
    return goes_on;
}

static fr_progress progress_after(const fr_load *load, fr_micros watermark) {
    fr_progress progress = fr_table_progress(load->plan->object->table);
    if (progress.ended && !load->ended) progress.watermark = FR_NO_TIME;
    progress.watermark = load->ended ? INT64_MAX : FR_MAX(progress.watermark, watermark);
    fr_micros complete_at = load->ended && !progress.ended ? fr_now() : load->complete_at;
    progress.data_timestamp = FR_MAX(progress.data_timestamp, complete_at);
    progress.ended = load->ended;
    progress.snapshotting = load->snapshotting;
    if (progress.snapshotting) progress.data_timestamp = progress.watermark = FR_NO_TIME;
    return progress;
}

/* The position shares the rows' transaction. Stored apart, a crash between the two would either
 * repeat the load or lose it. */
static fr_code add_position(fr_commit *commit, fr_conn *conn, fr_error *err) {
    (void)err;
    fr_writer *writer = commit->context;
    const fr_object *object = writer->plan->object;
    fr_source_record_put(conn, object, &writer->next);
    fr_notes_put(conn, commit->load);
    fr_table_set_progress(conn, object->table, progress_after(commit->load, commit->watermark));
    return FR_OK;
}

static bool needs_commit(const fr_writer *writer, const fr_load *load) {
    fr_bytes before = writer->record.position, after = writer->next.position;
    fr_progress progress = fr_table_progress(writer->plan->object->table);
    return fr_load_count(load) > 0 || load->truncates || load->notes.count > 0 ||
           load->ended != progress.ended || load->snapshotting != progress.snapshotting ||
           !before.data != !after.data || before.size != after.size ||
           (before.data && after.data && memcmp(before.data, after.data, after.size) != 0);
}

static fr_code commit_when_able(fr_writer *writer, fr_load *load, fr_error *err) {
    fr_commit commit = {.load = load,
                        .operation = "INGEST",
                        .stop_at_bad_rows = writer->plan->options.on_error == FR_ON_ERROR_FAIL,
                        .also = add_position,
                        .context = writer};
    for (fr_micros pause = 0; pause_for(writer, pause);) {
        pause = 0;
        if (load->rows->rows > 0 &&
            !fr_table_wait_for_room(writer->plan->object->table, ROOM_WAIT)) {
            fr_report_alive(writer->report);
            continue;
        }
        fr_code rc = fr_commit_load(writer->conn, &commit, err);
        if (rc != FR_E_BUSY) return rc;
        fr_report_state(writer->report, FR_SOURCE_RETRYING, err);
        pause = BUSY_PAUSE;
    }
    return fr_fail(err, FR_E_CANCELLED, NULL, "the source is stopping");
}

static void report_state(fr_writer *writer, const fr_load *load) {
    if (load->trouble.code != FR_OK) {
        writer->troubled_at = fr_monotonic();
        /* One that ends the source is reported by the reader, which knows what comes next. */
        if (!load->is_last) fr_report_state(writer->report, FR_SOURCE_RETRYING, &load->trouble);
        return;
    }
    if (load->written) fr_report_alive(writer->report);
    if (load->ended) {
        fr_report_state(writer->report, FR_SOURCE_FINISHED, NULL);
    } else if (fr_load_count(load) > 0 || load->complete_at != FR_UNKNOWN ||
               fr_monotonic() - writer->troubled_at >= CALM_TIME) {
        fr_report_state(writer->report, FR_SOURCE_RUNNING, NULL);
    }
}

static void log_dead_letters(fr_writer *writer, const fr_load *load) {
    if (load->dead->rows == 0 || fr_monotonic() < writer->quiet_until) return;
    writer->quiet_until = fr_monotonic() + FR_MINUTE;
    fr_log(FR_LOG_WARNING, writer->plan->table.name,
           "messages are going to freshet.dead_letters, such as %s: %s",
           fr_letter_text(load->dead, 0, FR_LETTER_POSITION, load->arena),
           fr_letter_text(load->dead, 0, FR_LETTER_REASON, load->arena));
}

static fr_code store_load(fr_writer *writer, fr_load *load, fr_error *err) {
    fr_arena_reset(writer->next_arena);
    writer->next = fr_source_record_after(&writer->record, load, writer->next_arena);
    if (needs_commit(writer, load)) {
        FR_TRY(commit_when_able(writer, load, err));
        load->written = true;
        log_dead_letters(writer, load);
        fr_report_count(writer->report, load->rows->rows, load->dead->rows);
    } else if (load->complete_at != FR_UNKNOWN) {
        fr_table_set_progress(writer->conn, writer->plan->object->table,
                              progress_after(load, FR_NO_TIME));
    }
    fr_arena *spent = writer->arena;
    writer->record = writer->next;
    writer->arena = writer->next_arena;
    writer->next_arena = spent;
    fr_report_record(writer->report, &writer->record);
    report_state(writer, load);
    return FR_OK;
}

static void *write_loads(void *argument) {
    fr_writer *writer = argument;
    pthread_mutex_lock(&writer->lock);
    while (!writer->stopping || writer->load) {
        fr_load *load = writer->load;
        if (!load) {
            pthread_cond_wait(&writer->changed, &writer->lock);
            continue;
        }
        pthread_mutex_unlock(&writer->lock);
        fr_code rc = store_load(writer, load, &load->failure);
        load->failure.code = rc;
        pthread_mutex_lock(&writer->lock);
        writer->load = NULL;
        pthread_cond_broadcast(&writer->changed);
    }
    pthread_mutex_unlock(&writer->lock);
    return NULL;
}

fr_code fr_writer_start(fr_store *store, const fr_source_plan *plan, const fr_source_record *record,
                        fr_report *report, fr_writer **out, fr_error *err) {
    fr_conn *conn = NULL;
    FR_TRY(fr_conn_open_for(store, plan->object, &conn, err));
    fr_writer *writer = FR_NEW(fr_writer);
    *writer = (fr_writer){.plan = plan,
                          .report = report,
                          .conn = conn,
                          .record = *record,
                          .arena = fr_arena_new(),
                          .next_arena = fr_arena_new(),
                          .troubled_at = fr_monotonic()};
    pthread_mutex_init(&writer->lock, NULL);
    pthread_cond_init(&writer->changed, NULL);
    if (pthread_create(&writer->thread, NULL, write_loads, writer) != 0) abort();
    *out = writer;
    return FR_OK;
}

void fr_writer_stop(fr_writer *writer) {
    if (!writer) return;
    pthread_mutex_lock(&writer->lock);
    writer->stopping = true;
    pthread_cond_broadcast(&writer->changed);
    pthread_mutex_unlock(&writer->lock);
    /* Sifting many bad rows can take minutes, and a stop must not. */
    if (!fr_writer_wait(writer, STOP_PATIENCE)) fr_conn_cancel(writer->conn);
    pthread_join(writer->thread, NULL);
    fr_conn_close(writer->conn);
    fr_arena_free(writer->arena);
    fr_arena_free(writer->next_arena);
    pthread_cond_destroy(&writer->changed);
    pthread_mutex_destroy(&writer->lock);
    free(writer);
}

void fr_writer_submit(fr_writer *writer, fr_load *load) {
    pthread_mutex_lock(&writer->lock);
    writer->load = load;
    pthread_cond_broadcast(&writer->changed);
    pthread_mutex_unlock(&writer->lock);
}

bool fr_writer_wait(fr_writer *writer, fr_micros longest) {
    pthread_mutex_lock(&writer->lock);
    if (writer->load && longest > 0) fr_cond_wait_for(&writer->changed, &writer->lock, longest);
    bool done = !writer->load;
    pthread_mutex_unlock(&writer->lock);
    return done;
}
