/* Reads DuckDB's results into rows of text. */
#include "store/rows.h"

#include "core/text.h"
#include "store/engine.h"

#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

fr_cell fr_rows_cell(const fr_rows *rows, size_t row, size_t column) {
    assert(row < rows->count && column < rows->fields.count);
    return rows->cells.items[row * rows->fields.count + column];
}

const char *fr_rows_text(const fr_rows *rows, size_t row, size_t column) {
    return fr_rows_cell(rows, row, column).text;
}

int64_t fr_rows_int(const fr_rows *rows, size_t row, size_t column) {
    const char *text = fr_rows_text(rows, row, column);
    if (!text) return 0;
    return strcmp(text, "true") == 0 ? 1 : strtoll(text, NULL, 10);
}

void fr_conn_spell_lists(fr_conn *conn, bool spells) {
    conn->spells_lists = spells;
}

/* NULL for a type that our own queries should have cast. */
static const char *number_text(fr_arena *arena, duckdb_type type, const void *data, idx_t row) {
#define AS(c_type, format) fr_arena_printf(arena, format, ((const c_type *)data)[row])
    switch (type) {
    case DUCKDB_TYPE_BOOLEAN: return ((const bool *)data)[row] ? "true" : "false";
    case DUCKDB_TYPE_TINYINT: return AS(int8_t, "%d");
    case DUCKDB_TYPE_SMALLINT: return AS(int16_t, "%d");
    case DUCKDB_TYPE_INTEGER: return AS(int32_t, "%d");
    case DUCKDB_TYPE_BIGINT: return AS(int64_t, "%" PRId64);
    case DUCKDB_TYPE_UTINYINT: return AS(uint8_t, "%u");
    case DUCKDB_TYPE_USMALLINT: return AS(uint16_t, "%u");
    case DUCKDB_TYPE_UINTEGER: return AS(uint32_t, "%u");
    case DUCKDB_TYPE_UBIGINT: return AS(uint64_t, "%" PRIu64);
    case DUCKDB_TYPE_DOUBLE: return AS(double, "%.17g");
    default: return NULL;
    }
#undef AS
}

static bool read_cell(fr_arena *arena, duckdb_type type, duckdb_vector vector, idx_t row,
                      fr_cell *cell) {
    if (!duckdb_validity_row_is_valid(duckdb_vector_get_validity(vector), row)) return true;
    void *data = duckdb_vector_get_data(vector);
    if (type == DUCKDB_TYPE_VARCHAR || type == DUCKDB_TYPE_BLOB) {
        duckdb_string_t *string = (duckdb_string_t *)data + row;
        cell->size = duckdb_string_t_length(*string);
        cell->text = fr_arena_copy(arena, duckdb_string_t_data(string), cell->size);
        return true;
    }
    cell->text = number_text(arena, type, data, row);
    cell->size = cell->text ? strlen(cell->text) : 0;
    return cell->text != NULL;
}

typedef struct reading {
    duckdb_result *result;
    fr_arena *arena;
    fr_rows *rows;
    size_t bytes, most_bytes, most_rows;
} reading;

static fr_code read_chunk(reading *into, duckdb_data_chunk chunk, fr_error *err) {
    idx_t count = duckdb_data_chunk_get_size(chunk);
    for (idx_t row = 0; row < count && into->rows->count < into->most_rows; row++) {
        for (idx_t column = 0; column < into->rows->fields.count; column++) {
            fr_cell cell = {0};
            if (!read_cell(into->arena, duckdb_column_type(into->result, column),
                           duckdb_data_chunk_get_vector(chunk, column), row, &cell))
                return fr_fail(err, FR_E_INTERNAL, NULL, "the column %s needs a cast to be read",
                               duckdb_column_name(into->result, column));
            FR_PUSH(into->arena, into->rows->cells, cell);
            into->bytes += cell.size + sizeof cell;
        }
        into->rows->count++;
        if (into->bytes > into->most_bytes)
            return fr_fail(err, FR_E_LIMIT, "Add a LIMIT, or select fewer columns.",
                           "the result is larger than %zu bytes", into->most_bytes);
    }
    return FR_OK;
}

static fr_code read_result(fr_conn *conn, reading *into, fr_error *err) {
    for (duckdb_data_chunk chunk; (chunk = duckdb_fetch_chunk(*into->result));) {
        fr_code rc = read_chunk(into, chunk, err);
        duckdb_destroy_data_chunk(&chunk);
        if (rc != FR_OK || into->rows->count == into->most_rows) return rc;
    }
    /* A stream that fails half way looks like one that has ended. */
    const char *problem = duckdb_result_error(into->result);
    return problem ? fr_conn_engine_error(conn, problem, err) : FR_OK;
}

fr_code fr_conn_query(fr_conn *conn, const fr_sql *sql, fr_arena *arena, fr_rows *out,
                      fr_error *err) {
    duckdb_result result;
    *out = (fr_rows){0};
    fr_code rc = fr_conn_run(conn, sql, &result, err);
    for (idx_t i = 0; rc == FR_OK && i < duckdb_column_count(&result); i++)
        FR_PUSH(arena, out->fields,
                (fr_field){.name = fr_arena_strdup(arena, duckdb_column_name(&result, i))});
    if (rc == FR_OK)
        rc = read_result(conn, &(reading){&result, arena, out, 0, SIZE_MAX, SIZE_MAX}, err);
    duckdb_destroy_result(&result);
    return rc;
}

fr_code fr_conn_query_int(fr_conn *conn, const fr_sql *sql, int64_t *out, fr_error *err) {
    fr_arena *arena = fr_arena_new();
    fr_rows rows;
    fr_code rc = fr_conn_query(conn, sql, arena, &rows, err);
    *out = rc == FR_OK && rows.count > 0 ? fr_rows_int(&rows, 0, 0) : 0;
    fr_arena_free(arena);
    return rc;
}

fr_code fr_conn_describe(fr_conn *conn, const fr_sql *select, fr_arena *arena, fr_fields *out,
                         fr_error *err) {
    fr_rows rows;
    *out = (fr_fields){0};
    if (fr_conn_query(conn, FR_SQL_NEW(arena, "DESCRIBE %S", select), arena, &rows, err) != FR_OK)
        return fr_error_within(err, strlen("DESCRIBE "), select);
    for (size_t i = 0; i < rows.count; i++)
        FR_PUSH(arena, *out, (fr_field){fr_rows_text(&rows, i, 0), fr_rows_text(&rows, i, 1)});
    return FR_OK;
}

/* Streams, so that a huge result is refused before it is made. */
static fr_code stream(fr_conn *conn, const fr_sql *sql, reading *into, fr_error *err) {
    duckdb_prepared_statement statement = NULL;
    FR_TRY(fr_conn_start_statement(conn, err));
    fr_code rc = FR_OK;
    if (duckdb_prepare(conn->handle, fr_sql_str(sql), &statement) != DuckDBSuccess)
        rc = fr_conn_engine_error(conn, duckdb_prepare_error(statement), err);
    else if (duckdb_execute_prepared_streaming(statement, into->result) != DuckDBSuccess)
        rc = fr_conn_engine_error(conn, duckdb_result_error(into->result), err);
    else
        rc = read_result(conn, into, err);
    duckdb_destroy_result(into->result);
    duckdb_destroy_prepare(&statement);
    fr_conn_end_statement(conn);
    return rc;
}

static fr_code select_as_text(fr_conn *conn, const fr_sql *select, reading *into, fr_error *err) {
    fr_fields *fields = &into->rows->fields;
    FR_TRY(fr_conn_describe(conn, select, into->arena, fields, err));
    fr_sql *sql = FR_SQL_NEW(into->arena, "SELECT ");
    for (size_t i = 0; i < fields->count; i++) {
        fr_sql_comma(sql, i);
        if (conn->spells_lists && fr_type_is_flat_list(fields->items[i].type))
            FR_SQL(sql, "CAST(system.main.to_json(CAST(#%z AS VARCHAR[])) AS VARCHAR)", i + 1);
        else if (fr_type_is_nested(fields->items[i].type))
            FR_SQL(sql, "CAST(system.main.to_json(#%z) AS VARCHAR)", i + 1);
        else
            FR_SQL(sql, "CAST(#%z AS VARCHAR)", i + 1);
    }
    FR_SQL(sql, " FROM (");
    size_t start = sql->size;
    FR_SQL(sql, "%S\n)", select);
    return stream(conn, sql, into, err) == FR_OK ? FR_OK : fr_error_within(err, start, select);
}

fr_code fr_conn_select(fr_conn *conn, const fr_sql *select, size_t most_bytes, fr_arena *arena,
                       fr_rows *out, fr_error *err) {
    return fr_conn_select_first(conn, select, SIZE_MAX, most_bytes, arena, out, err);
}

fr_code fr_conn_select_first(fr_conn *conn, const fr_sql *select, size_t most_rows,
                             size_t most_bytes, fr_arena *arena, fr_rows *out, fr_error *err) {
    *out = (fr_rows){0};
    bool alone = conn->txn == FR_TXN_NONE;
    if (alone) FR_TRY(fr_conn_begin_read(conn, err));
    reading into = {&(duckdb_result){0}, arena, out, 0, most_bytes, most_rows};
    fr_code rc = select_as_text(conn, select, &into, err);
    return alone ? fr_conn_finish(conn, rc, err) : rc;
}
