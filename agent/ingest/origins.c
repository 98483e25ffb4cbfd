#include "ingest/origins.h"

#include <string.h>

#include "ingest/dead_letters.h"

#define ORIGINS FR_INTERNAL_SCHEMA ".row_origins"

enum { FIRST_ID, LENGTH, PARTITION, FIRST_OFFSET, RUN_COLUMNS };
static const fr_data_type run_columns[RUN_COLUMNS] = {
    [FIRST_ID] = {"first_id", FR_DATA_INT64},
    [LENGTH] = {"length", FR_DATA_INT64},
    [PARTITION] = {"partition", FR_DATA_STRING},
    [FIRST_OFFSET] = {"first_offset", FR_DATA_INT64},
};
static const fr_schema run_schema = {run_columns, RUN_COLUMNS};

/* Runs a statement whose builder is in an arena of its own, and frees that. */
static fr_code run_once(fr_conn *conn, const fr_sql *sql, fr_error *err) {
    fr_code rc = fr_conn_exec(conn, sql, NULL, err);
    fr_arena_free(sql->arena);
    return rc;
}

fr_code fr_origins_define(fr_conn *conn, fr_error *err) {
    return run_once(conn,
                    FR_SQL_NEW(fr_arena_new(),
                               "CREATE TABLE IF NOT EXISTS " ORIGINS
                               " (table_id BIGINT, first_id BIGINT, "
                               "length BIGINT, \"partition\" VARCHAR, first_offset BIGINT)"),
                    err);
}

static void find_runs(const fr_load *load, int64_t first_id, fr_batch *runs) {
    for (size_t first = 0, length = 0; first < load->rows->rows; first += length) {
        const fr_row_source *source = &load->sources[first];
        for (length = 1; first + length < load->rows->rows; length++) {
            if (source[length].partition != source->partition) break;
            if (source[length].offset != source->offset + (int64_t)length) break;
        }
        const char *name = load->partition_names.items[source->partition];
        size_t run = fr_batch_add_row(runs);
        FR_VECTOR_SET(&runs->columns[FIRST_ID], int64_t, run, first_id + (int64_t)first);
        FR_VECTOR_SET(&runs->columns[LENGTH], int64_t, run, (int64_t)length);
        fr_vector_set_string(&runs->columns[PARTITION], run, name, strlen(name));
        FR_VECTOR_SET(&runs->columns[FIRST_OFFSET], int64_t, run, source->offset);
    }
}

fr_code fr_origins_add(fr_conn *conn, const fr_load *load, int64_t first_id, fr_error *err) {
    fr_batch *runs = fr_batch_new(&run_schema);
    find_runs(load, first_id, runs);
    fr_batch_scan *scan = fr_batch_scan_open(&(const fr_batch *){runs}, 1);
    fr_sql *sql = FR_SQL_NEW(fr_arena_new(),
                             "INSERT INTO " ORIGINS
                             " SELECT %D, first_id, length, \"partition\", first_offset FROM ",
                             fr_table_id(load->plan->object->table));
    fr_batch_scan_sql(sql, scan);
    fr_code rc = run_once(conn, sql, err);
    fr_batch_scan_close(scan);
    fr_batch_free(runs);
    return rc;
}

void fr_origins_sql_moves(fr_sql *sql, const fr_seek_move *moves, size_t count) {
    FR_SQL(sql, "(VALUES ");
    for (size_t i = 0; i < count; i++) {
        fr_sql_comma(sql, i);
        FR_SQL(sql, "(%L, CAST(%D AS BIGINT), %d = 1)", moves[i].partition, moves[i].to,
               (int)moves[i].other_log);
    }
    FR_SQL(sql, ") AS m(\"partition\", target, other_log)");
}

fr_code fr_origins_remove_rows(fr_conn *conn, fr_table *table, const fr_seek_move *moves,
                               size_t count, int64_t *removed, fr_error *err) {
    fr_arena *arena = fr_arena_new();
    fr_sql *condition = FR_SQL_NEW(
        arena,
        "%I.%I IN (SELECT unnest(range(o.first_id + greatest(m.target - o.first_offset, 0), "
        "o.first_id + o.length)) FROM " ORIGINS " AS o JOIN ",
        FR_TARGET, FR_ROW_ID);
    fr_origins_sql_moves(condition, moves, count);
    FR_SQL(condition,
           " USING (\"partition\") WHERE o.table_id = %D AND o.first_offset + o.length > m.target)",
           fr_table_id(table));
    fr_code rc = fr_table_remove(conn, table, condition, FR_CAUSE_CHANGE, removed, err);
    fr_arena_free(arena);
    return rc;
}

fr_code fr_origins_forget_old_logs(fr_conn *conn, const fr_table *table, const fr_seek_move *moves,
                                   size_t count, fr_error *err) {
    fr_sql *sql = FR_SQL_NEW(fr_arena_new(),
                             "DELETE FROM " ORIGINS
                             " WHERE table_id = %D AND \"partition\" IN (SELECT m.partition FROM ",
                             fr_table_id(table));
    fr_origins_sql_moves(sql, moves, count);
    FR_SQL(sql, " WHERE m.other_log)");
    return run_once(conn, sql, err);
}

fr_code fr_origins_purge(fr_conn *conn, fr_error *err) {
    const fr_catalog *catalog = fr_catalog_acquire(fr_conn_store(conn));
    fr_code rc = FR_OK;
    FR_EACH (item, catalog->objects) {
        const fr_table *table = (*item)->table;
        if (rc != FR_OK || !fr_object_is_raw(*item) || fr_table_point(table).removed == 0) continue;
        fr_sql *sql =
            FR_SQL_NEW(fr_arena_new(),
                       "DELETE FROM " ORIGINS " WHERE table_id = %D AND first_id + length <= "
                       "(SELECT coalesce(min(%I), %D) FROM ",
                       fr_table_id(table), FR_ROW_ID, INT64_MAX);
        fr_table_sql_current(sql, table);
        FR_SQL(sql, ")");
        rc = run_once(conn, sql, err);
    }
    fr_catalog_release(catalog);
    return rc == FR_OK ? fr_delete_orphans(conn, ORIGINS, err) : rc;
}
