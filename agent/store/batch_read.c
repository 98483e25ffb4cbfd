#include "store/batch_read.h"

#include <string.h>

#include "core/value.h"
#include "store/batch_scan.h"
#include "store/batch_types.h"
#include "store/engine.h"

static void add_strings(duckdb_vector from, size_t count, fr_vector *to, size_t first) {
    duckdb_string_t *values = duckdb_vector_get_data(from);
    const uint64_t *valid = duckdb_vector_get_validity(from);
    for (size_t row = 0; row < count; row++)
        if (!valid || (valid[row / 64] >> row % 64 & 1))
            fr_vector_set_string(to, first + row, duckdb_string_t_data(&values[row]),
                                 values[row].value.inlined.length);
}

static void add_fixed(duckdb_vector from, size_t count, fr_vector *to, size_t first) {
    const uint64_t *valid = duckdb_vector_get_validity(from);
    memcpy((char *)to->values + first * to->width, duckdb_vector_get_data(from), count * to->width);
    for (size_t row = 0; row < count; row++)
        to->states[first + row] =
            !valid || (valid[row / 64] >> row % 64 & 1) ? FR_VALUE_SET : FR_VALUE_NULL;
}

static fr_code add_column(duckdb_vector from, size_t count, fr_vector *to, size_t first,
                          fr_error *err) {
    fr_data_kind kind = to->type->kind;
    if (kind == FR_DATA_STRING)
        add_strings(from, count, to, first);
    else if (!to->children && !fr_data_holds_bytes(kind) && !fr_data_is_time(kind))
        add_fixed(from, count, to, first);
    else
        for (size_t row = 0; row < count; row++)
            FR_TRY(fr_vector_take(from, row, false, to, first + row, err));
    return FR_OK;
}

static fr_code add_chunk(duckdb_data_chunk chunk, fr_batch *batch, fr_error *err) {
    size_t first = batch->rows, count = duckdb_data_chunk_get_size(chunk);
    const uint8_t *changes = duckdb_vector_get_data(duckdb_data_chunk_get_vector(chunk, 0));
    for (size_t row = 0; row < count; row++) {
        fr_batch_add_row(batch);
        batch->changes[first + row] = changes[row];
    }
    for (size_t column = 0; column < batch->schema.count; column++)
        FR_TRY(add_column(duckdb_data_chunk_get_vector(chunk, column + 1), count,
                          &batch->columns[column], first, err));
    return FR_OK;
}

/* Of the chunk's last column, which has no NULLs. */
static bool goes_on_rising(duckdb_data_chunk chunk, int64_t *last) {
    const int64_t *places = duckdb_vector_get_data(
        duckdb_data_chunk_get_vector(chunk, duckdb_data_chunk_get_column_count(chunk) - 1));
    for (size_t row = 0, count = duckdb_data_chunk_get_size(chunk); row < count; row++) {
        if (places[row] < *last) return false;
        *last = places[row];
    }
    return true;
}

/* If `rises` is not NULL, stops where the last column does not. */
static fr_code add_result(fr_conn *conn, const fr_sql *select, fr_batch *batch, bool *rises,
                          fr_error *err) {
    duckdb_result result;
    int64_t last = INT64_MIN;
    fr_code rc = fr_conn_run(conn, select, &result, err);
    for (duckdb_data_chunk chunk;
         rc == FR_OK && (!rises || *rises) && (chunk = duckdb_fetch_chunk(result));) {
        if (rises) *rises = goes_on_rising(chunk, &last);
        rc = add_chunk(chunk, batch, err);
        duckdb_destroy_data_chunk(&chunk);
    }
    duckdb_destroy_result(&result);
    if (rc != FR_OK) err->sql_pos = -1;
    return rc;
}

fr_code fr_conn_read_batch(fr_conn *conn, const fr_sql *relation, const char *order,
                           bool likely_sorted, fr_batch *batch, fr_error *err) {
    fr_arena *arena = relation->arena;
    fr_sql *select = FR_SQL_NEW(arena, "SELECT CAST(" FR_BATCH_CHANGE " AS UTINYINT)");
    for (size_t i = 0; i < batch->schema.count; i++) {
        FR_SQL(select, ", CAST(%I AS ", batch->schema.columns[i].name);
        fr_data_type_sql(select, &batch->schema.columns[i]);
        FR_SQL(select, ")");
    }
    size_t before = batch->rows;
    if (likely_sorted)
        FR_TRY(add_result(conn, FR_SQL_NEW(arena, "%S, %V FROM %S", select, order, relation), batch,
                          &likely_sorted, err));
    if (likely_sorted) return FR_OK;
    fr_batch_truncate(batch, before);
    return add_result(conn, FR_SQL_NEW(arena, "%S FROM %S ORDER BY %V", select, relation, order),
                      batch, NULL, err);
}
