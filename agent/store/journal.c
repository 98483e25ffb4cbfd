/* The commits table: a row for each table that a transaction touched, holding its whole state. The
 * last row of a table is what a restart loads, and the earlier ones are its history. */
#include "store/engine.h"

#include <stdlib.h>

/* Cursors are a list of numbers. Each has its input and its point, and then a slash and its time.
 */
static const char *cursors_text(fr_arena *arena, const fr_cursors *cursors) {
    fr_sql text = fr_sql_start(arena);
    FR_EACH (cursor, *cursors) {
        const fr_input_time *time = &cursor->time;
        FR_SQL(&text, "%D %D %D %D/%D %D %D %d %D ", cursor->input->id, cursor->point.version,
               cursor->point.added, cursor->point.removed, time->watermark, time->settled,
               time->changed_at, (int)time->use, time->needed_from);
    }
    return fr_sql_str(&text);
}

static fr_cursors parse_cursors(fr_store *store, fr_arena *arena, const char *text) {
    fr_cursors cursors = {0};
    for (char *end = NULL;; text = end) {
        int64_t id = strtoll(text, &end, 10);
        if (end == text) return cursors;
        fr_cursor cursor = {.input = fr_store_table(store, id)};
        cursor.point.version = strtoll(end, &end, 10);
        cursor.point.added = strtoll(end, &end, 10);
        cursor.point.removed = strtoll(end, &end, 10);
        if (*end == '/') {
            cursor.time.watermark = strtoll(end + 1, &end, 10);
            cursor.time.settled = strtoll(end, &end, 10);
            cursor.time.changed_at = strtoll(end, &end, 10);
            cursor.time.use = (int)strtol(end, &end, 10);
            cursor.time.needed_from = strtoll(end, &end, 10);
        }
        if (cursor.input) FR_PUSH(arena, cursors, cursor);
    }
}

fr_code fr_journal_write(fr_conn *conn, fr_error *err) {
#define NUMBER(value) fr_cell_of_int(conn->arena, value)
    fr_micros now = fr_now();
    fr_cells cells = {0};
    FR_EACH (write, conn->writes) {
        if (!write->changed && !write->progress_set && !write->cursors_set) continue;
        const fr_table_state *state = &write->state;
        conn->sequence = ++conn->store->last_sequence;
        const fr_cell row[] = {NUMBER(conn->sequence),
                               NUMBER(write->table->id),
                               NUMBER(now),
                               fr_cell_of(conn->operation),
                               NUMBER(write->changed),
                               NUMBER(state->point.version),
                               NUMBER(state->point.added),
                               NUMBER(state->point.removed),
                               NUMBER(write->table->last_removal),
                               NUMBER(state->progress.data_timestamp),
                               NUMBER(state->progress.watermark),
                               NUMBER(state->progress.ended),
                               NUMBER(state->progress.snapshotting),
                               NUMBER(state->clock),
                               fr_cell_of(cursors_text(conn->arena, &state->cursors))};
        for (size_t i = 0; i < FR_COUNT(row); i++) FR_PUSH(conn->arena, cells, row[i]);
    }
    return fr_conn_append(conn, "commits", &cells, err);
#undef NUMBER
}

enum {
    SEQUENCE,
    TABLE_ID,
    COMMITTED_AT,
    OPERATION,
    CHANGED,
    VERSION,
    ADDED,
    REMOVED,
    LAST_REMOVAL,
    DATA_TIMESTAMP,
    WATERMARK,
    ENDED,
    SNAPSHOTTING,
    CLOCK,
    CURSORS
};

static void load_state(fr_table *table, const fr_rows *rows, size_t row, fr_arena *arena) {
#define NUMBER(column) fr_rows_int(rows, row, column)
    fr_store *store = table->store;
    table->state.point = (fr_point){NUMBER(VERSION), NUMBER(ADDED), NUMBER(REMOVED)};
    table->state.progress = (fr_progress){NUMBER(DATA_TIMESTAMP), NUMBER(WATERMARK),
                                          NUMBER(ENDED) != 0, NUMBER(SNAPSHOTTING) != 0};
    table->state.clock = NUMBER(CLOCK);
    table->last_removal = NUMBER(LAST_REMOVAL);
    fr_cursors cursors = parse_cursors(store, arena, fr_rows_text(rows, row, CURSORS));
    fr_table_store_cursors(table, &cursors);
    store->last_sequence = FR_MAX(store->last_sequence, NUMBER(SEQUENCE));
    fr_clock_not_before(NUMBER(COMMITTED_AT));
#undef NUMBER
}

fr_code fr_journal_load(fr_conn *conn, fr_arena *arena, fr_error *err) {
    fr_rows rows;
    const fr_sql *latest = FR_SQL_NEW(arena, "FROM " FR_INTERNAL_SCHEMA ".commits WHERE sequence IN"
                                             " (SELECT max(sequence) FROM " FR_INTERNAL_SCHEMA
                                             ".commits GROUP BY table_id)");
    FR_TRY(fr_conn_query(conn, latest, arena, &rows, err));
    for (size_t i = 0; i < rows.count; i++) {
        fr_table *table = fr_store_table(conn->store, fr_rows_int(&rows, i, TABLE_ID));
        if (table) load_state(table, &rows, i, arena);
    }
    return FR_OK;
}

fr_code fr_table_version_at(fr_conn *conn, const fr_table *table, fr_micros instant,
                            int64_t *version, fr_error *err) {
    fr_arena *arena = fr_arena_new();
    const fr_sql *sql = FR_SQL_NEW(arena,
                                   "SELECT coalesce(max(version), -1) FROM " FR_INTERNAL_SCHEMA
                                   ".commits WHERE table_id = %D AND committed_at <= %D",
                                   table->id, instant);
    fr_code rc = fr_conn_query_int(conn, sql, version, err);
    fr_arena_free(arena);
    if (rc != FR_OK || *version >= fr_table_oldest_version(table)) return rc;
    return fr_fail(err, FR_E_GAP,
                   "Ask for a later time. The table option 'time-travel' sets how much is kept.",
                   "the table's history does not reach back to %s",
                   fr_format_instant(instant).text);
}

fr_code fr_table_time_at(fr_conn *conn, const fr_table *table, int64_t version, fr_input_time *out,
                         fr_error *err) {
    fr_arena *arena = fr_arena_new();
    const fr_sql *sql = FR_SQL_NEW(arena,
                                   "SELECT watermark, committed_at FROM " FR_INTERNAL_SCHEMA
                                   ".commits WHERE table_id = %D AND version = %D AND changed",
                                   table->id, version);
    fr_rows found = {0};
    fr_code rc = fr_conn_query(conn, sql, arena, &found, err);
    *out = (fr_input_time){FR_NO_TIME, FR_NO_TIME};
    if (rc == FR_OK && found.count > 0)
        *out = (fr_input_time){fr_rows_int(&found, 0, 0), fr_rows_int(&found, 0, 1)};
    fr_arena_free(arena);
    return rc;
}

void fr_table_sql_history(fr_sql *sql, const fr_table *table) {
    FR_SQL(sql,
           "(SELECT version, make_timestamptz(committed_at) AS time, operation,"
           " added - removed AS total_rows,"
           " added - lag(added) OVER earlier AS rows_added,"
           " removed - lag(removed) OVER earlier AS rows_removed"
           " FROM " FR_INTERNAL_SCHEMA ".commits WHERE table_id = %D AND changed"
           " WINDOW earlier AS (ORDER BY sequence) QUALIFY version >= %D)",
           table->id, fr_table_oldest_version(table));
}
