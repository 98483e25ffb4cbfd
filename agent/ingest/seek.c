/* ALTER TABLE … SEEK. */
#include "ingest/feeds.h"

#include <inttypes.h>

#include "ingest/commit.h"
#include "ingest/dead_letters.h"
#include "ingest/host.h"
#include "ingest/origins.h"
#include "store/marks.h"

typedef struct seeking {
    fr_ingestor *ingestor;
    const fr_seek *seek;
    fr_seek_rows rows;
    fr_setting done;
    fr_arena *arena;
    fr_source_plan plan;
    fr_lane lane;
    fr_source_host host;
    fr_conn *conn;

    const fr_seek_move *moves;
    size_t count;
    int64_t back, forward, removed; /* offsets, offsets and rows */
    bool other_log;
} seeking;

static void measure(seeking *s) {
    for (size_t i = 0; i < s->count; i++) {
        const fr_seek_move *move = &s->moves[i];
        s->other_log |= move->other_log;
        if (move->from == FR_UNKNOWN) continue;
        if (move->to < move->from) s->back += move->from - move->to;
        if (move->to > move->from) s->forward += move->to - move->from;
    }
}

static fr_code remove_rows(seeking *s, fr_error *err) {
    fr_table *table = s->plan.object->table;
    fr_sql *letters = FR_SQL_NEW(s->arena, "DELETE FROM " FR_DEAD_LETTERS " AS d USING ");
    fr_origins_sql_moves(letters, s->moves, s->count);
    FR_SQL(letters, " WHERE d.table_id = %D AND d.partition = m.partition AND d.offset >= m.target",
           fr_table_id(table));
    FR_TRY(fr_conn_exec(s->conn, letters, NULL, err));
    if (fr_source_plan_tracks_origins(&s->plan)) {
        return fr_origins_remove_rows(s->conn, table, s->moves, s->count, &s->removed, err);
    }
    /* With a primary key, what is read again replaces its row, and only a whole log can tell which
     * keys have gone. */
    if (s->seek->to != FR_SEEK_EARLIEST) return FR_OK;
    return fr_table_remove(s->conn, table, FR_SQL_NEW(s->arena, "true"), FR_CAUSE_CHANGE,
                           &s->removed, err);
}

static fr_code write_position(seeking *s, const fr_source_record *record, fr_error *err) {
    const fr_object *object = s->plan.object;
    FR_TRY(fr_begin_write_to(s->conn, object, "SEEK", err));
    if (s->count > 0 && s->rows == FR_SEEK_REPLACE_ROWS) FR_TRY(remove_rows(s, err));
    if (s->other_log)
        FR_TRY(fr_origins_forget_old_logs(s->conn, object->table, s->moves, s->count, err));
    fr_source_record_put(s->conn, object, record);
    fr_notes_put(s->conn, s->lane.load);
    fr_mark_put_text(s->conn, FR_OWNER_STORE, s->done.key, s->done.value);
    fr_progress progress = fr_table_progress(object->table);
    if (progress.ended || s->removed > 0) {
        progress.watermark = FR_NO_TIME;
        fr_source_time_put(s->conn, object, NULL);
    }
    progress.ended = false;
    fr_table_set_progress(s->conn, object->table, progress);
    return FR_OK;
}

static fr_code move_position(seeking *s, fr_error *err) {
    fr_store *store = s->ingestor->store;
    fr_source_record before = fr_source_record_get(store, s->plan.object, s->arena);
    s->lane.position = before.position;
    FR_TRY(fr_source_host_open(&s->host, err));
    FR_TRY(s->plan.source->seek(s->host.source, s->seek, &s->moves, &s->count, err));
    /* The next call ends the loan of the moves. */
    fr_seek_move *moves = fr_arena_alloc(s->arena, s->count + 1, sizeof *moves);
    for (size_t i = 0; i < s->count; i++) {
        moves[i] = s->moves[i];
        moves[i].partition = fr_arena_strdup(s->arena, moves[i].partition);
    }
    s->moves = moves;
    measure(s);
    if (s->back > 0 && s->rows == FR_SEEK_ROWS_UNSAID) {
        return fr_fail(
            err, FR_E_INVALID,
            "End the statement with REPLACE ROWS to remove the rows that came from there, "
            "or KEEP ROWS to leave them.",
            "this moves table %s back by %" PRId64 " offsets", s->plan.table.name, s->back);
    }
    fr_source_host_checkpoint(&s->host);
    fr_source_record after = fr_source_record_after(&before, s->lane.load, s->arena);
    FR_TRY(fr_conn_open_for(store, s->plan.object, &s->conn, err));
    return fr_conn_finish(s->conn, write_position(s, &after, err), err);
}

static const char *summarize(const seeking *s) {
    if (s->plan.source->flags & FR_SOURCE_SNAPSHOTS) {
        return fr_arena_printf(s->arena, "%s will %s", s->plan.table.name,
                               s->seek->to == FR_SEEK_SNAPSHOT
                                   ? "take a new snapshot, and store what differs"
                                   : "go on from the end of the log, without what it has missed");
    }
    fr_buffer text = {0};
    fr_buffer_printf(&text, "%s moved", s->plan.table.name);
    if (s->other_log) {
        fr_buffer_text(&text, " to a new log");
    } else {
        if (s->back > 0) fr_buffer_printf(&text, " back by %" PRId64, s->back);
        if (s->back > 0 && s->forward > 0) fr_buffer_text(&text, " and");
        if (s->forward > 0) fr_buffer_printf(&text, " forward by %" PRId64, s->forward);
        fr_buffer_text(&text, s->back + s->forward > 0 ? " offsets" : " no further");
    }
    if (s->rows == FR_SEEK_REPLACE_ROWS)
        fr_buffer_printf(&text, "; %" PRId64 " rows removed", s->removed);
    const char *summary = fr_arena_strdup(s->arena, text.data);
    fr_buffer_free(&text);
    return summary;
}

/* Returns the feed, with no runner, or NULL if the table has gone. */
static fr_feed *pause_feed(fr_ingestor *ingestor, int64_t id) {
    pthread_mutex_lock(&ingestor->lock);
    fr_ingestor_follow(ingestor);
    fr_feed *feed = NULL;
    while ((feed = fr_feed_find(ingestor, id)) && feed->is_paused)
        pthread_cond_wait(&ingestor->changed, &ingestor->lock);
    if (feed) {
        feed->is_paused = true;
        fr_ingestor_follow(ingestor);
    }
    pthread_mutex_unlock(&ingestor->lock);
    return feed;
}

static void resume_feed(fr_ingestor *ingestor, fr_feed *feed) {
    pthread_mutex_lock(&ingestor->lock);
    feed->is_paused = false;
    pthread_cond_broadcast(&ingestor->changed);
    fr_ingestor_follow(ingestor);
    pthread_mutex_unlock(&ingestor->lock);
}

fr_code fr_ingestor_seek(fr_ingestor *ingestor, int64_t id, const fr_seek *seek, fr_seek_rows rows,
                         fr_setting done, fr_arena *arena, const char **summary, fr_error *err) {
    seeking s = {.ingestor = ingestor, .seek = seek, .rows = rows, .done = done, .arena = arena};
    fr_object *object = NULL;
    FR_TRY(fr_ingestor_find_table(ingestor, id, "SEEK", arena, &object, err));
    FR_TRY(fr_source_prepare(&ingestor->config, object, arena, &s.plan, err));
    if (!s.plan.source->seek) {
        return fr_fail(err, FR_E_UNSUPPORTED,
                       "To read everything again, use CREATE OR REPLACE TABLE … FORCE.",
                       "connector '%s' cannot SEEK", s.plan.options.connector->name);
    }
    if (seek->to == FR_SEEK_SNAPSHOT && !(s.plan.source->flags & FR_SOURCE_SNAPSHOTS)) {
        return fr_fail(err, FR_E_UNSUPPORTED, "Use SEEK TO EARLIEST REPLACE ROWS.",
                       "connector '%s' takes no snapshots", s.plan.options.connector->name);
    }
    *summary = summarize(&s);
    if (ingestor->config.offline) return FR_OK;
    fr_feed *feed = pause_feed(ingestor, id);
    if (!feed)
        return fr_fail(err, FR_E_CONFLICT, NULL, "table %s has just been dropped",
                       s.plan.table.name);
    s.lane = (fr_lane){.plan = &s.plan, .load = fr_load_new(&s.plan)};
    s.host = (fr_source_host){.store = ingestor->store, .lanes = &s.lane, .lane_count = 1};
    fr_code rc = move_position(&s, err);
    *summary = summarize(&s);
    fr_conn_close(s.conn);
    fr_source_host_close(&s.host);
    fr_load_free(s.lane.load);
    resume_feed(ingestor, feed);
    return rc;
}
