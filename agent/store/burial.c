/* Deletes that wait. DuckDB takes time in proportion to a table's size to delete rows that are
 * spread all over it, however few they are. A table to which that keeps happening *buries* its rows
 * instead: their ids go to a list, FR_LIVE becomes a view that leaves those out, and they are swept
 * away many at a time. A table starts and stops that only while no transaction is open. */
#include "core/log.h"
#include "store/engine.h"

/* Readers pay for the list, so it stays under this share of the rows. */
enum { BURIED_SHARE = 32 };
enum { SMALLEST_BURYING = 500000, WIDE_DELETES_BEFORE_BURYING = 2 };
#define LONGEST_WITHOUT_BURIAL (5 * FR_MINUTE)

const char *fr_table_stored_name(fr_arena *arena, const fr_table *table) {
    return fr_sql_str(table->buries ? FR_SQL_NEW(arena, FR_STORED, table->id)
                                    : FR_SQL_NEW(arena, FR_LIVE, table->id));
}

fr_code fr_burial_define_view(fr_conn *conn, int64_t id, fr_error *err) {
    const fr_sql *sql = FR_SQL_NEW(conn->arena,
                                   "CREATE OR REPLACE VIEW " FR_LIVE " AS FROM " FR_STORED
                                   " ANTI JOIN " FR_BURIED " ON " FR_ROW_ID " = " FR_BURIED_ID,
                                   id, id, id);
    return fr_conn_control(conn, fr_sql_str(sql), err);
}

fr_code fr_burial_start(fr_conn *conn, int64_t id, fr_error *err) {
    const fr_sql *sql =
        FR_SQL_NEW(conn->arena,
                   "ALTER TABLE " FR_LIVE " RENAME TO t%D_stored; CREATE TABLE " FR_BURIED
                   " (" FR_BURIED_ID " BIGINT USING COMPRESSION bitpacking, " FR_BURIED_VERSION
                   " BIGINT USING COMPRESSION bitpacking)",
                   id, id, id);
    FR_TRY(fr_conn_control(conn, fr_sql_str(sql), err));
    return fr_burial_define_view(conn, id, err);
}

fr_code fr_burial_drop_list(fr_conn *conn, int64_t id, fr_error *err) {
    const fr_sql *sql =
        FR_SQL_NEW(conn->arena, "DROP VIEW " FR_LIVE "; DROP TABLE " FR_BURIED, id, id);
    return fr_conn_control(conn, fr_sql_str(sql), err);
}

static fr_code stop_burying(fr_conn *conn, int64_t id, fr_error *err) {
    FR_TRY(fr_burial_drop_list(conn, id, err));
    const fr_sql *sql = FR_SQL_NEW(conn->arena, "ALTER TABLE " FR_STORED " RENAME TO t%D", id, id);
    return fr_conn_control(conn, fr_sql_str(sql), err);
}

static int64_t buried_rows(const fr_table *table) {
    pthread_mutex_lock(&table->store->lock);
    int64_t buried = table->state.buried;
    pthread_mutex_unlock(&table->store->lock);
    return buried;
}

fr_code fr_burial_rearrange(fr_conn *conn, fr_error *err) {
    fr_tables tables = fr_store_tables(conn->store, conn->arena);
    FR_EACH (each, tables) {
        fr_table *table = *each;
        bool wanted = table->wide_deletes >= WIDE_DELETES_BEFORE_BURYING || buried_rows(table) > 0;
        if (wanted == table->buries || table->holds == 0) continue;
        FR_TRY(fr_conn_control(conn, "BEGIN", err));
        fr_code rc = (wanted ? fr_burial_start : stop_burying)(conn, table->id, err);
        if (rc == FR_OK) rc = fr_conn_control(conn, "COMMIT", err);
        if (rc != FR_OK) {
            (void)!fr_conn_control(conn, "ROLLBACK", &(fr_error){0});
            table->wide_deletes = table->buries ? WIDE_DELETES_BEFORE_BURYING : 0;
            return rc;
        }
        table->buries = wanted;
        table->buried_at = fr_monotonic();
    }
    return FR_OK;
}

void fr_burial_note_delete(const fr_conn *conn, fr_table *table, fr_scan_meter meter,
                           int64_t deleted) {
    int64_t rows = fr_point_rows(fr_table_point(table));
    bool wide = rows >= SMALLEST_BURYING && deleted * 2 * BURIED_SHARE <= rows &&
                fr_scan_was_wide(conn, meter, rows, deleted);
    table->wide_deletes = wide || conn->store->keys_always_spread ? table->wide_deletes + 1 : 0;
    if (table->wide_deletes == WIDE_DELETES_BEFORE_BURYING) conn->store->checkpoint_wanted = true;
}

static fr_code sweep(fr_conn *conn, fr_write *write, fr_error *err) {
    int64_t id = write->table->id, deleted = 0;
    FR_TRY(fr_conn_exec(conn,
                        FR_SQL_NEW(conn->arena,
                                   "DELETE FROM " FR_STORED " WHERE " FR_ROW_ID
                                   " IN (SELECT " FR_BURIED_ID " FROM " FR_BURIED ")",
                                   id, id),
                        &deleted, err));
    if (deleted != write->state.buried)
        return fr_fail(err, FR_E_INTERNAL, "Nothing was changed. Please report this.",
                       "%lld rows were buried, but %lld have their ids",
                       (long long)write->state.buried, (long long)deleted);
    write->state.buried = 0;
    conn->store->unsettled_rows += deleted;
    return fr_conn_exec(conn, FR_SQL_NEW(conn->arena, "DELETE FROM " FR_BURIED, id), NULL, err);
}

fr_code fr_burial_add(fr_conn *conn, fr_write *write, const fr_sql *select, int64_t *count,
                      fr_error *err) {
    /* So that the few rows of a test lie buried for a while. */
    enum { FEW_ROWS = 16 };
    fr_table *table = write->table;
    fr_sql *insert = FR_SQL_NEW(conn->arena, "INSERT INTO " FR_BURIED " ", table->id);
    size_t start = insert->size;
    FR_SQL(insert, "%S", select);
    if (fr_conn_exec(conn, insert, count, err) != FR_OK) return fr_error_within(err, start, select);
    table->wide_deletes = WIDE_DELETES_BEFORE_BURYING;
    table->buried_at = fr_monotonic();
    write->state.buried += *count;
    bool due = write->state.buried > FEW_ROWS + fr_point_rows(write->state.point) / BURIED_SHARE;
    return due ? sweep(conn, write, err) : FR_OK;
}

fr_code fr_burial_end_if_idle(fr_conn *conn, fr_table *table, fr_error *err) {
    if (!table->buries || table->wide_deletes == 0 ||
        fr_monotonic() - table->buried_at < LONGEST_WITHOUT_BURIAL)
        return FR_OK;
    FR_TRY(fr_conn_begin_write(conn, &table, 1, "PURGE", err));
    fr_code rc = sweep(conn, fr_conn_write_of(conn, table), err);
    if (rc == FR_OK) table->wide_deletes = 0;
    conn->store->checkpoint_wanted = true;
    return fr_conn_finish(conn, rc, err);
}

fr_code fr_burial_load(fr_conn *conn, fr_arena *arena, fr_error *err) {
    fr_rows found;
    FR_TRY(fr_conn_query(conn,
                         FR_SQL_NEW(arena, "SELECT table_name[2:-8] FROM duckdb_tables() WHERE "
                                           "schema_name = '" FR_INTERNAL_SCHEMA
                                           "' AND suffix(table_name, '_buried')"),
                         arena, &found, err));
    for (size_t i = 0; i < found.count; i++) {
        fr_table *table = fr_store_table(conn->store, fr_rows_int(&found, i, 0));
        if (!table) continue;
        table->buries = true;
        table->wide_deletes = WIDE_DELETES_BEFORE_BURYING;
        table->buried_at = fr_monotonic();
        FR_TRY(fr_conn_query_int(conn,
                                 FR_SQL_NEW(arena, "SELECT count(*) FROM " FR_BURIED, table->id),
                                 &table->state.buried, err));
    }
    return FR_OK;
}
