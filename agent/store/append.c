/* Adds rows to the store's own tables without SQL text: parsing a row of VALUES takes longer than
 * all the rest of a small commit's statements. */
#include "store/engine.h"

#include <string.h>

fr_cell fr_cell_of(const char *text) {
    return (fr_cell){text, text ? strlen(text) : 0};
}

fr_cell fr_cell_of_int(fr_arena *arena, int64_t value) {
    return fr_cell_of(fr_arena_printf(arena, "%lld", (long long)value));
}

static duckdb_state append_cell(duckdb_appender appender, idx_t column, fr_cell cell) {
    if (!cell.text) return duckdb_append_null(appender);
    duckdb_logical_type type = duckdb_appender_column_type(appender, column);
    bool is_blob = duckdb_get_type_id(type) == DUCKDB_TYPE_BLOB;
    duckdb_destroy_logical_type(&type);
    return is_blob ? duckdb_append_blob(appender, cell.text, cell.size)
                   : duckdb_append_varchar_length(appender, cell.text, cell.size);
}

static bool append_all(duckdb_appender appender, const fr_cells *cells) {
    idx_t width = duckdb_appender_column_count(appender);
    for (size_t i = 0; i < cells->count; i++) {
        if (append_cell(appender, i % width, cells->items[i]) != DuckDBSuccess) return false;
        if (i % width == width - 1 && duckdb_appender_end_row(appender) != DuckDBSuccess)
            return false;
    }
    return duckdb_appender_close(appender) == DuckDBSuccess;
}

fr_code fr_conn_append(fr_conn *conn, const char *table, const fr_cells *cells, fr_error *err) {
    if (cells->count == 0) return FR_OK;
    FR_TRY(fr_conn_start_statement(conn, err));
    duckdb_appender appender = NULL;
    fr_code rc = FR_OK;
    if (duckdb_appender_create(conn->handle, FR_INTERNAL_SCHEMA, table, &appender) !=
            DuckDBSuccess ||
        !append_all(appender, cells))
        rc = fr_conn_engine_error(conn, duckdb_appender_error(appender), err);
    duckdb_appender_destroy(&appender);
    fr_conn_end_statement(conn);
    return rc;
}
