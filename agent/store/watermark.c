#include "store/watermark.h"

#include <string.h>

#include "core/text.h"
#include "store/batch_scan.h"
#include "store/engine.h"
#include "store/merge.h"
#include "store/merge_rules.h"

#define PLACE FR_HIDDEN_PREFIX "place"
#define VOUCHES FR_HIDDEN_PREFIX "vouches"

bool fr_column_is_arrival_time(const fr_column *column) {
    return fr_text_equal(column->computed_sql, FR_ARRIVAL_TIME_SQL);
}

static bool is_zoned(const fr_object *table) {
    const char *name = fr_settings_get(&table->properties, FR_PROPERTY_WATERMARK_COLUMN);
    return strstr(fr_object_column(table, name)->type, "ZONE") != NULL;
}

const char *fr_watermark_sql(fr_arena *arena, const fr_object *table) {
    const char *value = fr_settings_get(&table->properties, FR_PROPERTY_WATERMARK_SQL);
    if (!value) return NULL;
    return fr_sql_str(FR_SQL_NEW(arena, "TRY(epoch_us(CAST(%V AS %V)))", value,
                                 is_zoned(table) ? "TIMESTAMPTZ" : "TIMESTAMP"));
}

static void take_marks(duckdb_data_chunk chunk, fr_micros *marks, size_t count) {
    const int64_t *rows = duckdb_vector_get_data(duckdb_data_chunk_get_vector(chunk, 0));
    const int64_t *values = duckdb_vector_get_data(duckdb_data_chunk_get_vector(chunk, 1));
    for (idx_t i = 0, size = duckdb_data_chunk_get_size(chunk); i < size; i++)
        if ((size_t)rows[i] < count) marks[rows[i]] = values[i];
}

fr_code fr_watermarks_vouched(fr_conn *conn, const fr_object *table, const fr_sql *rows,
                              fr_micros *marks, size_t count, fr_error *err) {
    fr_arena *arena = fr_arena_new();
    const fr_sql *select =
        FR_SQL_NEW(arena, "SELECT " FR_BATCH_ROW ", coalesce(%V, CAST(%D AS BIGINT)) FROM %S",
                   fr_watermark_sql(arena, table), FR_NO_TIME, rows);
    duckdb_result result;
    fr_code rc = fr_conn_run(conn, select, &result, err);
    for (duckdb_data_chunk chunk; rc == FR_OK && (chunk = duckdb_fetch_chunk(result));) {
        take_marks(chunk, marks, count);
        duckdb_destroy_data_chunk(&chunk);
    }
    duckdb_destroy_result(&result);
    fr_arena_free(arena);
    return rc;
}

fr_code fr_watermark_zone_offset(fr_conn *conn, const fr_object *table, fr_micros watermark,
                                 fr_micros *out, fr_error *err) {
    *out = 0;
    if (!table->time_zone || watermark == FR_NO_TIME || watermark == INT64_MAX ||
        !fr_settings_get(&table->properties, FR_PROPERTY_WATERMARK_SQL) || is_zoned(table))
        return FR_OK;
    fr_sql *select = FR_SQL_NEW(
        fr_arena_new(), "SELECT %D - TRY(epoch_us(CAST(make_timestamp(%D) AS TIMESTAMPTZ)))",
        watermark, watermark);
    fr_code rc = fr_conn_query_int(conn, select, out, err);
    fr_arena_free(select->arena);
    return rc;
}

/* Adds to each of the rows the watermark that those before it have made. */
static fr_code stamp(fr_conn *conn, const fr_object *table, const char *vouches, fr_upsert *rows,
                     fr_error *err) {
    fr_arena *arena = conn->arena;
    fr_sql *names = FR_SQL_NEW(arena, "");
    FR_EACH (column, table->table->spec->columns)
        FR_SQL(names, "%V%I", names->size ? ", " : "", column->name);
    if (rows->has_deletes) FR_SQL(names, ", " FR_HIDDEN_PREFIX "goes");
    fr_sql *numbered = FR_SQL_NEW(
        arena, "SELECT *, %V AS " VOUCHES ", row_number() OVER () AS " PLACE " FROM (", vouches);
    size_t start = numbered->size;
    FR_SQL(numbered, "%S\n) AS given(%S)", rows->select, names);
    const fr_sql *staged = NULL;
    if (fr_conn_stage(conn, numbered, &staged, NULL, err) != FR_OK)
        return fr_error_within(err, start, rows->select);

    fr_progress progress = fr_conn_write_of(conn, table->table)->state.progress;
    rows->has_watermarks = true;
    rows->select =
        FR_SQL_NEW(arena,
                   "SELECT %S, nullif(greatest(%D, max(" VOUCHES ") OVER (ORDER BY " PLACE
                   " ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)), %D) FROM %S"
                   " ORDER BY " PLACE,
                   names, progress.watermark, FR_NO_TIME, staged);
    FR_TRY(fr_conn_query_int(conn,
                             FR_SQL_NEW(arena, "SELECT greatest(%D, max(" VOUCHES ")) FROM %S",
                                        progress.watermark, staged),
                             &progress.watermark, err));
    FR_TRY(fr_watermark_zone_offset(conn, table, progress.watermark, &progress.zone_offset, err));
    fr_table_set_progress(conn, table->table, progress);
    return FR_OK;
}

static fr_code put_rows(fr_conn *conn, const fr_object *table, fr_upsert *rows, fr_error *err) {
    const char *vouches = fr_object_is_raw(table) ? NULL : fr_watermark_sql(conn->arena, table);
    if (vouches) FR_TRY(stamp(conn, table, vouches, rows, err));
    if (rows->key.count > 0) return fr_table_upsert(conn, table->table, rows, err);
    if (vouches) return fr_table_add_stamped(conn, table->table, rows->select, &rows->given, err);
    FR_EACH (column, table->columns)
        if (fr_column_is_arrival_time(column))
            return fr_table_add_in_order(conn, table->table, rows->select, &rows->given, err);
    return fr_table_add(conn, table->table, rows->select, &rows->given, err);
}

fr_code fr_object_put_rows(fr_conn *conn, const fr_object *table, fr_upsert *rows, fr_error *err) {
    if (!fr_object_merges(table)) return put_rows(conn, table, rows, err);
    int64_t given = 0;
    FR_TRY(fr_merge_rows_by_key(conn, table, rows, true, &given, err));
    FR_TRY(put_rows(conn, table, rows, err));
    rows->given = given;
    return FR_OK;
}
