#include "store/watermark.h"

#include <string.h>

#include "core/text.h"
#include "store/batch_scan.h"
#include "store/engine.h"
#include "store/merge.h"
#include "store/merge_rules.h"
#include "store/replace.h"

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

static fr_progress *progress_of(fr_conn *conn, const fr_object *table) {
    fr_write *write = fr_conn_write_of(conn, table->table);
    write->progress_set = true;
    return &write->state.progress;
}

/* `marks` is a relation with the column VOUCHES. */
static fr_code raise_watermark(fr_conn *conn, const fr_object *table, const fr_sql *marks,
                               fr_error *err) {
    fr_progress *progress = progress_of(conn, table);
    const fr_sql *select = FR_SQL_NEW(conn->arena, "SELECT greatest(%D, max(" VOUCHES ")) FROM %S",
                                      progress->watermark, marks);
    FR_TRY(fr_conn_query_int(conn, select, &progress->watermark, err));
    return fr_watermark_zone_offset(conn, table, progress->watermark, &progress->zone_offset, err);
}

/* Adds to each of the rows the watermark that those before it have made, unless it has one. */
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
    FR_SQL(numbered, "%S\n) AS given(%S%V)", rows->select, names,
           rows->has_watermarks ? ", " FR_ROW_WATERMARK : "");
    const fr_sql *staged = NULL;
    if (fr_conn_stage(conn, numbered, &staged, NULL, err) != FR_OK)
        return fr_error_within(err, start, rows->select);

    rows->select = FR_SQL_NEW(
        arena,
        "SELECT %S, nullif(coalesce(%V, greatest(%D, max(" VOUCHES ") OVER (ORDER BY " PLACE
        " ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING))), %D) FROM %S ORDER BY " PLACE,
        names, rows->has_watermarks ? FR_ROW_WATERMARK : "NULL",
        progress_of(conn, table)->watermark, FR_NO_TIME, staged);
    rows->has_watermarks = true;
    return raise_watermark(conn, table, staged, err);
}

/* Only its source moves the watermark of a raw table. */
static const char *moves_watermark(fr_conn *conn, const fr_object *table) {
    return fr_object_is_raw(table) ? NULL : fr_watermark_sql(conn->arena, table);
}

bool fr_object_keeps_stamps(const fr_object *table) {
    return table->table->spec->stamped && table->primary_key.count == 0;
}

const fr_sql *fr_rows_with_stamps(fr_arena *arena, const fr_sql *rows) {
    return FR_SQL_NEW(arena,
                      "SELECT * EXCLUDE (" FR_ROW_ID ", " FR_ROW_VERSION ", " FR_ROW_WATERMARK
                      "), coalesce(" FR_ROW_WATERMARK ", %D) FROM %S ORDER BY " FR_ROW_ID,
                      FR_NO_TIME, rows);
}

void fr_object_forget_watermark(fr_conn *conn, const fr_object *table) {
    if (moves_watermark(conn, table)) progress_of(conn, table)->watermark = FR_NO_TIME;
}

fr_code fr_object_overwrite(fr_conn *conn, const fr_object *table, const fr_sql *old,
                            const fr_sql *fresh, fr_arena *arena, fr_error *err) {
    const char *vouches = moves_watermark(conn, table);
    fr_micros watermark = vouches ? progress_of(conn, table)->watermark : FR_NO_TIME;
    fr_object_forget_watermark(conn, table);
    FR_TRY(fr_table_replace(conn, table->table, old, fresh, arena, &(fr_written){0}, err));
    if (!vouches) return FR_OK;
    progress_of(conn, table)->watermark = watermark;
    return raise_watermark(
        conn, table, FR_SQL_NEW(arena, "(SELECT %V AS " VOUCHES " FROM %S)", vouches, fresh), err);
}

static fr_code put_rows(fr_conn *conn, const fr_object *table, fr_upsert *rows, fr_error *err) {
    const char *vouches = moves_watermark(conn, table);
    if (!vouches && rows->has_watermarks) vouches = "NULL::BIGINT";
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
