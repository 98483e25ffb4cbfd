#include "store/batch_read.h"

#include "store/batch_scan.h"
#include "store/batch_types.h"
#include "store/engine.h"

static fr_code add_chunk(duckdb_data_chunk chunk, fr_batch *batch, fr_error *err) {
    size_t first = batch->rows, count = duckdb_data_chunk_get_size(chunk);
    const uint8_t *changes = duckdb_vector_get_data(duckdb_data_chunk_get_vector(chunk, 0));
    for (size_t row = 0; row < count; row++) {
        fr_batch_add_row(batch);
        batch->changes[first + row] = changes[row];
    }
    for (size_t column = 0; column < batch->schema.count; column++) {
        duckdb_vector vector = duckdb_data_chunk_get_vector(chunk, column + 1);
        for (size_t row = 0; row < count; row++)
            FR_TRY(fr_vector_take(vector, row, false, &batch->columns[column], first + row, err));
    }
    return FR_OK;
}

fr_code fr_conn_read_batch(fr_conn *conn, const fr_sql *relation, const char *order,
                           fr_batch *batch, fr_error *err) {
    fr_sql *select = FR_SQL_NEW(relation->arena, "SELECT CAST(" FR_BATCH_CHANGE " AS UTINYINT)");
    for (size_t i = 0; i < batch->schema.count; i++) {
        FR_SQL(select, ", CAST(%I AS ", batch->schema.columns[i].name);
        fr_data_type_sql(select, &batch->schema.columns[i]);
        FR_SQL(select, ")");
    }
    FR_SQL(select, " FROM %S ORDER BY %V", relation, order);
    duckdb_result result;
    fr_code rc = fr_conn_run(conn, select, &result, err);
    for (duckdb_data_chunk chunk; rc == FR_OK && (chunk = duckdb_fetch_chunk(result));) {
        rc = add_chunk(chunk, batch, err);
        duckdb_destroy_data_chunk(&chunk);
    }
    duckdb_destroy_result(&result);
    if (rc != FR_OK) err->sql_pos = -1;
    return rc;
}
