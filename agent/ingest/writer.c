#include "ingest/writer.h"

#include <stdlib.h>
#include <string.h>

#include "core/crash_point.h"
#include "core/log.h"
#include "ingest/commit.h"
#include "store/watermark.h"

#define ROOM_WAIT (100 * FR_MILLISECOND)
#define STOP_PATIENCE (2 * FR_SECOND)
#define BUSY_PAUSE (500 * FR_MILLISECOND)
/* A source that has had no trouble for this long is up, even with nothing to show for it. */
#define CALM_TIME (5 * FR_SECOND)

typedef struct target {
    const fr_source_plan *plan;
    fr_report *report;
    fr_source_record record, next; /* as stored, and as it will be after the load */
    bool has_watermark;
    fr_source_time time, next_time; /* likewise */
    fr_arena *arena, *next_arena;
    fr_micros troubled_at;
    fr_micros quiet_until; /* about dead letters */
} target;

struct fr_writer {
    pthread_t thread;

    /* The thread's own. */
    fr_conn *conn;
    target *targets;
    fr_commit *commits; /* room for one a target */
    size_t count;
    fr_error outcome;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    fr_load *const *loads;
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

static fr_progress progress_after(const fr_load *load, const fr_source_time *time) {
    fr_progress progress = fr_table_progress(load->plan->object->table);
    progress.watermark = load->ended ? INT64_MAX : time->watermark;
    progress.zone_offset = time->zone_offset;
    progress.idle = time->idle;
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
    const target *to = commit->context;
    const fr_object *object = to->plan->object;
    fr_source_record_put(conn, object, &to->next);
    fr_notes_put(conn, commit->load);
    fr_table_set_progress(conn, object->table, progress_after(commit->load, &to->next_time));
    fr_source_time_put(conn, object, &to->next_time);
    return FR_OK;
}

static bool needs_commit(const target *to, const fr_load *load) {
    fr_bytes before = to->record.position, after = to->next.position;
    fr_progress progress = fr_table_progress(to->plan->object->table);
    /* Readers act on a watermark, so it must not go back in a crash. */
    if (to->has_watermark && !progress.ended &&
        (to->next_time.watermark != progress.watermark ||
         fr_source_time_differs(&to->time, &to->next_time)))
        return true;
    return fr_load_count(load) > 0 || load->truncates || load->begins_snapshot ||
           load->notes.count > 0 || load->ended != progress.ended ||
           load->snapshotting != progress.snapshotting || !before.data != !after.data ||
           before.size != after.size ||
           (before.data && after.data && memcmp(before.data, after.data, after.size) != 0);
}

static bool wait_for_room(fr_writer *writer, fr_load *const *loads) {
    /* Tables that share a source cannot wait for each other. */
    if (writer->count == 1 && loads[0]->rows->rows > 0 &&
        fr_source_is_ahead(fr_conn_store(writer->conn), loads[0]->plan)) {
        pause_for(writer, ROOM_WAIT);
        return false;
    }
    for (size_t i = 0; i < writer->count; i++) {
        fr_table *table = loads[i]->plan->object->table;
        if (loads[i]->rows->rows > 0 && !fr_table_wait_for_room(table, ROOM_WAIT)) return false;
    }
    return true;
}

static fr_code commit_when_able(fr_writer *writer, fr_load *const *loads, size_t commits,
                                fr_error *err) {
    for (fr_micros pause = 0; pause_for(writer, pause);) {
        pause = 0;
        if (!wait_for_room(writer, loads)) {
            for (size_t i = 0; i < writer->count; i++) fr_report_alive(writer->targets[i].report);
            continue;
        }
        fr_code rc = fr_commit_loads(writer->conn, writer->commits, commits, err);
        if (rc != FR_E_BUSY) return rc;
        for (size_t i = 0; i < writer->count; i++)
            fr_report_state(writer->targets[i].report, FR_SOURCE_RETRYING, err);
        pause = BUSY_PAUSE;
    }
    return fr_fail(err, FR_E_CANCELLED, NULL, "the source is stopping");
}

static void report_state(target *to, const fr_load *load) {
    if (load->trouble.code != FR_OK) {
        to->troubled_at = fr_monotonic();
        /* One that ends the source is reported by the reader, which knows what comes next. */
        if (!load->is_last) fr_report_state(to->report, FR_SOURCE_RETRYING, &load->trouble);
        return;
    }
    if (load->written) fr_report_alive(to->report);
    if (load->ended) {
        fr_report_state(to->report, FR_SOURCE_FINISHED, NULL);
    } else if (fr_load_count(load) > 0 || load->complete_at != FR_UNKNOWN ||
               fr_monotonic() - to->troubled_at >= CALM_TIME) {
        fr_report_state(to->report, FR_SOURCE_RUNNING, NULL);
    }
}

static void log_dead_letters(target *to, const fr_load *load) {
    if (load->dead->rows == 0 || fr_monotonic() < to->quiet_until) return;
    to->quiet_until = fr_monotonic() + FR_MINUTE;
    fr_log(FR_LOG_WARNING, to->plan->table.name,
           "messages are going to freshet.dead_letters, such as %s: %s",
           fr_letter_text(load->dead, 0, FR_LETTER_POSITION, load->arena),
           fr_letter_text(load->dead, 0, FR_LETTER_REASON, load->arena));
}

static void note_stored(fr_conn *conn, target *to, fr_load *load) {
    if (load->written) {
        log_dead_letters(to, load);
        fr_report_count(to->report, load->rows->rows, load->dead->rows);
    } else if (load->complete_at != FR_UNKNOWN) {
        fr_table_set_progress(conn, to->plan->object->table, progress_after(load, &to->next_time));
    }
    fr_arena *spent = to->arena;
    to->record = to->next;
    to->time = to->next_time;
    to->arena = to->next_arena;
    to->next_arena = spent;
    fr_report_record(to->report, &to->record);
    report_state(to, load);
}

static fr_code store_loads(fr_writer *writer, fr_load *const *loads, fr_error *err) {
    size_t commits = 0;
    for (size_t i = 0; i < writer->count; i++) {
        target *to = &writer->targets[i];
        fr_arena_reset(to->next_arena);
        to->next = fr_source_record_after(&to->record, loads[i], to->next_arena);
        bool has_marks = to->has_watermark && loads[i]->rows->rows > 0;
        if (to->has_watermark && !has_marks)
            to->next_time = fr_source_time_after(&to->time, loads[i], NULL, to->next_arena);
        if (!needs_commit(to, loads[i])) continue;
        writer->commits[commits++] =
            (fr_commit){.load = loads[i],
                        .operation = "INGEST",
                        .stop_at_bad_rows = to->plan->options.on_error == FR_ON_ERROR_FAIL,
                        .also = add_position,
                        .context = to,
                        .time_before = has_marks ? &to->time : NULL,
                        .time_after = &to->next_time,
                        .time_arena = to->next_arena};
    }
    if (commits > 0) FR_TRY(commit_when_able(writer, loads, commits, err));
    if (commits > 0) FR_CRASH_POINT("ingest.committed");
    for (size_t i = 0; i < commits; i++) writer->commits[i].load->written = true;
    for (size_t i = 0; i < writer->count; i++)
        note_stored(writer->conn, &writer->targets[i], loads[i]);
    return FR_OK;
}

static void *write_loads(void *argument) {
    fr_writer *writer = argument;
    pthread_mutex_lock(&writer->lock);
    while (!writer->stopping || writer->loads) {
        fr_load *const *loads = writer->loads;
        if (!loads) {
            pthread_cond_wait(&writer->changed, &writer->lock);
            continue;
        }
        pthread_mutex_unlock(&writer->lock);
        fr_code rc = store_loads(writer, loads, &writer->outcome);
        writer->outcome.code = rc;
        pthread_mutex_lock(&writer->lock);
        writer->loads = NULL;
        pthread_cond_broadcast(&writer->changed);
    }
    pthread_mutex_unlock(&writer->lock);
    return NULL;
}

static void start_time(fr_conn *conn, target *to) {
    const fr_object *object = to->plan->object;
    to->has_watermark = fr_settings_get(&object->properties, FR_PROPERTY_WATERMARK_SQL) != NULL;
    to->time = (fr_source_time){.watermark = FR_NO_TIME};
    if (to->has_watermark) to->time = fr_source_time_get(fr_conn_store(conn), object, to->arena);
    /* Only the metric needs it, and the next rows set it again. */
    fr_error ignored;
    if (fr_conn_use(conn, object->search_schema, object->time_zone, &ignored) != FR_OK ||
        fr_watermark_zone_offset(conn, object, fr_table_progress(object->table).watermark,
                                 &to->time.zone_offset, &ignored) != FR_OK)
        to->time.zone_offset = 0;
    to->next_time = to->time;
}

fr_code fr_writer_start(fr_store *store, const fr_writer_table *tables, size_t count,
                        fr_writer **out, fr_error *err) {
    fr_conn *conn = NULL;
    FR_TRY(fr_conn_open(store, &conn, err));
    fr_writer *writer = FR_NEW(fr_writer);
    *writer = (fr_writer){.conn = conn,
                          .targets = fr_alloc(count, sizeof(target)),
                          .commits = fr_alloc(count, sizeof(fr_commit)),
                          .count = count};
    for (size_t i = 0; i < count; i++) {
        writer->targets[i] = (target){.plan = tables[i].plan,
                                      .report = tables[i].report,
                                      .record = tables[i].record,
                                      .arena = fr_arena_new(),
                                      .next_arena = fr_arena_new(),
                                      .troubled_at = fr_monotonic()};
        start_time(conn, &writer->targets[i]);
    }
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
    for (size_t i = 0; i < writer->count; i++) {
        fr_arena_free(writer->targets[i].arena);
        fr_arena_free(writer->targets[i].next_arena);
    }
    free(writer->targets);
    free(writer->commits);
    pthread_cond_destroy(&writer->changed);
    pthread_mutex_destroy(&writer->lock);
    free(writer);
}

void fr_writer_submit(fr_writer *writer, fr_load *const *loads) {
    pthread_mutex_lock(&writer->lock);
    writer->loads = loads;
    pthread_cond_broadcast(&writer->changed);
    pthread_mutex_unlock(&writer->lock);
}

const fr_error *fr_writer_outcome(const fr_writer *writer) {
    return &writer->outcome;
}

bool fr_writer_wait(fr_writer *writer, fr_micros longest) {
    pthread_mutex_lock(&writer->lock);
    if (writer->loads && longest > 0) fr_cond_wait_for(&writer->changed, &writer->lock, longest);
    bool done = !writer->loads;
    pthread_mutex_unlock(&writer->lock);
    return done;
}
