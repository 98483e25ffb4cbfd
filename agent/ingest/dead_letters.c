#include "ingest/dead_letters.h"

#include <stdatomic.h>

#include "ingest/record.h"
#include "store/system_view.h"

static fr_code define(fr_conn *conn, fr_arena *arena, fr_error *err) {
    fr_sql *sql =
        FR_SQL_NEW(arena, "CREATE TABLE IF NOT EXISTS " FR_DEAD_LETTERS " (table_id BIGINT");
    for (size_t i = 0; i < fr_letter_schema.count; i++) {
        FR_SQL(sql, ", %I ", fr_letter_schema.columns[i].name);
        fr_data_type_sql(sql, &fr_letter_schema.columns[i]);
    }
    FR_SQL(sql, ")");
    FR_TRY(fr_conn_exec(conn, sql, NULL, err));
    sql = FR_SQL_NEW(
        arena, "SELECT o.label AS table_name, d.position, d.received_at, d.reason, d.key, "
               "d.headers, d.payload, d.partition, d.offset FROM " FR_DEAD_LETTERS " AS d JOIN ");
    fr_system_sql_objects(sql);
    FR_SQL(sql, " AS o USING (table_id)");
    return fr_system_view_define(conn, "dead_letters", sql, err);
}

fr_code fr_dead_letters_define(fr_conn *conn, fr_error *err) {
    fr_arena *arena = fr_arena_new();
    fr_code rc = define(conn, arena, err);
    fr_arena_free(arena);
    return rc;
}

/* Numbers follow the clock, so they need not be stored to go on growing after a restart. */
static int64_t reserve_sequence(size_t count) {
    static _Atomic int64_t next;
    int64_t seen = atomic_load(&next), first = 0;
    do {
        int64_t by_clock = fr_now() * 16;
        first = FR_MAX(seen, by_clock);
    } while (!atomic_compare_exchange_weak(&next, &seen, first + (int64_t)count));
    return first;
}

fr_code fr_dead_letters_add(fr_conn *conn, const fr_table *table, const fr_batch *letters,
                            fr_error *err) {
    if (letters->rows == 0) return FR_OK;
    fr_arena *arena = fr_arena_new();
    fr_batch_scan *scan = fr_batch_scan_open(&letters, 1);
    fr_sql *sql =
        FR_SQL_NEW(arena,
                   "INSERT INTO " FR_DEAD_LETTERS
                   " SELECT %D, coalesce(sequence, %D + %I), coalesce(received_at, %T)",
                   fr_table_id(table), reserve_sequence(letters->rows), FR_BATCH_ROW, fr_now());
    for (size_t i = FR_LETTER_RECEIVED_AT + 1; i < FR_LETTER_COLUMNS; i++) {
        FR_SQL(sql, ", %I", fr_letter_schema.columns[i].name);
    }
    FR_SQL(sql, " FROM ");
    fr_batch_scan_sql(sql, scan);
    fr_code rc = fr_conn_exec(conn, sql, NULL, err);
    fr_batch_scan_close(scan);
    fr_arena_free(arena);
    return rc;
}

fr_code fr_delete_orphans(fr_conn *conn, const char *relation, fr_error *err) {
    fr_arena *arena = fr_arena_new();
    fr_sql *sql = FR_SQL_NEW(
        arena, "SELECT DISTINCT table_id FROM %V WHERE table_id NOT IN (SELECT table_id FROM ",
        relation);
    fr_system_sql_objects(sql);
    FR_SQL(sql, " WHERE table_id IS NOT NULL)");
    fr_rows tables = {0};
    fr_code rc = fr_conn_query(conn, sql, arena, &tables, err);
    for (size_t i = 0; rc == FR_OK && i < tables.count; i++) {
        int64_t id = fr_rows_int(&tables, i, 0);
        /* A dropped table keeps its marks for as long as UNDROP could bring it back. */
        if (fr_source_record_exists(fr_conn_store(conn), id)) continue;
        rc = fr_conn_exec(
            conn, FR_SQL_NEW(arena, "DELETE FROM %V WHERE table_id = %D", relation, id), NULL, err);
    }
    fr_arena_free(arena);
    return rc;
}

fr_code fr_dead_letters_expire(fr_conn *conn, fr_micros *again, fr_error *err) {
    fr_arena *arena = fr_arena_new();
    const fr_catalog *catalog = fr_catalog_acquire(fr_conn_store(conn));
    fr_code rc = FR_OK;
    FR_EACH (item, catalog->objects) {
        if (rc != FR_OK || !fr_object_is_raw(*item)) continue;
        fr_micros retention = fr_dead_letter_retention(*item);
        *again = FR_MIN(*again, retention / 2);
        const fr_sql *sql = FR_SQL_NEW(
            arena, "DELETE FROM " FR_DEAD_LETTERS " WHERE table_id = %D AND received_at < %T",
            fr_table_id((*item)->table), fr_now() - retention);
        rc = fr_conn_exec(conn, sql, NULL, err);
    }
    fr_catalog_release(catalog);
    fr_arena_free(arena);
    return rc == FR_OK ? fr_delete_orphans(conn, FR_DEAD_LETTERS, err) : rc;
}
