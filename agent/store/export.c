#include "store/export.h"

#include "core/buffer.h"
#include "core/text.h"
#include "store/batch_scan.h"
#include "store/engine.h"
#include "store/side_engine.h"

#include <string.h>

#define SOURCE_FUNCTION FR_HIDDEN_PREFIX "result"

/* DuckDB's own JSON turns decimals into doubles, and writes a bare NaN and escaped bytes. */
static const fr_sql *json_of(const fr_sql *value, const fr_data_type *type, int depth);

static const char *json_key(fr_arena *arena, const char *name, size_t index) {
    fr_buffer key = {0};
    if (index > 0) fr_buffer_char(&key, ',');
    fr_buffer_json_string(&key, name, strlen(name));
    const char *text = fr_arena_printf(arena, "%s:", key.data);
    fr_buffer_free(&key);
    return text;
}

static const fr_sql *json_of_row(const fr_sql *value, const fr_data_type *type, int depth) {
    fr_arena *arena = value->arena;
    fr_sql *sql = FR_SQL_NEW(arena, "CASE WHEN %S IS NOT NULL THEN concat('{'", value);
    for (size_t i = 0; i < type->child_count; i++) {
        const fr_data_type *field = &type->children[i];
        FR_SQL(
            sql, ", %L, %S", json_key(arena, field->name, i),
            json_of(FR_SQL_NEW(arena, "struct_extract(%S, %L)", value, field->name), field, depth));
    }
    FR_SQL(sql, ", '}') END");
    return sql;
}

static const fr_sql *json_of_items(const fr_sql *value, const fr_data_type *type, int depth) {
    fr_arena *arena = value->arena;
    const fr_sql *item = FR_SQL_NEW(arena, FR_HIDDEN_PREFIX "item%d", depth);
    if (type->kind == FR_DATA_ARRAY)
        return FR_SQL_NEW(arena,
                          "'[' || array_to_string(list_transform(%S, lambda %S: %S), ',') || ']'",
                          value, item, json_of(item, type->children, depth + 1));
    const fr_sql *key = FR_SQL_NEW(arena, "struct_extract(%S, 'key')", item);
    const fr_sql *inner = FR_SQL_NEW(arena, "struct_extract(%S, 'value')", item);
    if (type->children->kind == FR_DATA_BYTES) key = FR_SQL_NEW(arena, "to_base64(%S)", key);
    return FR_SQL_NEW(arena,
                      "'{' || array_to_string(list_transform(map_entries(%S), lambda %S: "
                      "to_json(%S::VARCHAR)::VARCHAR || ':' || %S), ',') || '}'",
                      value, item, key, json_of(inner, &type->children[1], depth + 1));
}

static const fr_sql *json_or_null(const fr_sql *value, const fr_data_type *type, int depth) {
    fr_arena *arena = value->arena;
    switch (type->kind) {
    case FR_DATA_ROW: return json_of_row(value, type, depth);
    case FR_DATA_ARRAY:
    case FR_DATA_MAP: return json_of_items(value, type, depth);
    case FR_DATA_BYTES: return FR_SQL_NEW(arena, "'\"' || to_base64(%S) || '\"'", value);
    case FR_DATA_JSON: /* a line break in it can only be between tokens */
        return FR_SQL_NEW(arena, "translate(%S::JSON::VARCHAR, chr(10) || chr(13), '  ')", value);
    case FR_DATA_FLOAT:
    case FR_DATA_DOUBLE:
        return FR_SQL_NEW(arena,
                          "CASE WHEN isfinite(%S) THEN %S::VARCHAR WHEN isnan(%S) THEN '\"NaN\"' "
                          "WHEN %S > 0 THEN '\"Infinity\"' WHEN %S < 0 THEN '\"-Infinity\"' END",
                          value, value, value, value, value);
    default: break;
    }
    if (type->kind == FR_DATA_DECIMAL && type->precision == type->scale)
        return FR_SQL_NEW(arena, "regexp_replace(%S::VARCHAR, '^(-?)\\.', '\\10.')", value);
    if (type->kind <= FR_DATA_DECIMAL) return FR_SQL_NEW(arena, "%S::VARCHAR", value);
    return FR_SQL_NEW(arena, "to_json(%S::VARCHAR)::VARCHAR", value);
}

static const fr_sql *json_of(const fr_sql *value, const fr_data_type *type, int depth) {
    return FR_SQL_NEW(value->arena, "coalesce(%S, 'null')", json_or_null(value, type, depth));
}

/* Parquet has no 128-bit integer, and DuckDB would write a sum of BIGINTs as a double. */
static fr_data_type without_hugeint(fr_arena *arena, const fr_data_type *type) {
    if (type->kind == FR_DATA_INT128) return (fr_data_type){type->name, FR_DATA_DECIMAL, 38};
    fr_data_type narrowed = *type;
    fr_data_type *children = fr_arena_alloc(arena, type->child_count, sizeof *children);
    for (size_t i = 0; i < type->child_count; i++)
        children[i] = without_hugeint(arena, &type->children[i]);
    narrowed.children = children;
    return narrowed;
}

static const fr_sql *written_form(fr_arena *arena, const fr_field *field, size_t index,
                                  fr_export_format format) {
    const fr_sql *value = FR_SQL_NEW(arena, "c%z", index);
    fr_data_type type;
    fr_error ignored;
    if (fr_data_type_parse(arena, field->name, field->type, NULL, &type, &ignored) != FR_OK)
        type.kind = fr_type_is_nested(field->type) ? FR_DATA_JSON : FR_DATA_STRING;
    else if (format == FR_EXPORT_PARQUET && strstr(field->type, "HUGEINT")) {
        fr_sql *cast = FR_SQL_NEW(arena, "%S::", value);
        type = without_hugeint(arena, &type);
        fr_data_type_sql(cast, &type);
        return cast;
    }
    if (format == FR_EXPORT_PARQUET) return value;
    if (format == FR_EXPORT_JSON) return json_of(value, &type, 0);
    if (type.kind == FR_DATA_BYTES) return FR_SQL_NEW(arena, "to_base64(%S)", value);
    if (type.kind >= FR_DATA_ROW || type.kind == FR_DATA_JSON) return json_or_null(value, &type, 0);
    return FR_SQL_NEW(arena, "%S::VARCHAR", value); /* here, where the session's time zone is */
}

/* Ends just before the user's query. */
static fr_sql *start_select(fr_arena *arena, const fr_fields *fields, fr_export_format format) {
    bool as_line = format == FR_EXPORT_JSON;
    fr_sql *sql = FR_SQL_NEW(arena, "SELECT %V", as_line ? "concat('{', " : "");
    for (size_t i = 0; i < fields->count; i++) {
        fr_sql_comma(sql, i);
        if (as_line) FR_SQL(sql, "%L, ", json_key(arena, fields->items[i].name, i));
        FR_SQL(sql, "%S", written_form(arena, &fields->items[i], i, format));
    }
    FR_SQL(sql, "%V FROM (", as_line ? ", '}')" : "");
    return sql;
}

static void add_column_aliases(fr_sql *sql, size_t count) {
    FR_SQL(sql, "\n) AS result(");
    for (size_t i = 0; i < count; i++) FR_SQL(sql, "%Vc%z", i ? ", " : "", i);
    FR_SQL(sql, ")");
}

static fr_sql *copy_statement(fr_arena *arena, const fr_fields *fields,
                              const fr_export_target *target) {
    static const char *const manners[] = {
        [FR_EXPORT_PARQUET] = "FORMAT parquet",
        [FR_EXPORT_CSV] = "FORMAT csv, HEADER true",
        [FR_EXPORT_JSON] = "FORMAT csv, HEADER false, QUOTE '', ESCAPE '', DELIMITER '\x01'",
    };
    fr_sql *sql = FR_SQL_NEW(arena, "COPY (SELECT ");
    for (size_t i = 0; i < (target->format == FR_EXPORT_JSON ? 1 : fields->count); i++)
        FR_SQL(sql, "%Vc%z AS %I", i ? ", " : "", i, fields->items[i].name);
    FR_SQL(sql, " FROM " SOURCE_FUNCTION "()) TO %L (%V, USE_TMP_FILE false", target->path,
           manners[target->format]);
    if (target->format != FR_EXPORT_PARQUET)
        FR_SQL(sql, ", COMPRESSION %L", target->gzip ? "gzip" : "none");
    FR_SQL(sql, ")");
    return sql;
}

/* The side engine pulls the chunks of the store's result through a table function. */
typedef struct relay {
    fr_arena *arena;
    duckdb_result result;
    duckdb_data_chunk chunk;
    int64_t rows;
} relay;

static void bind_relay(duckdb_bind_info info) {
    relay *self = duckdb_bind_get_extra_info(info);
    for (size_t i = 0; i < duckdb_column_count(&self->result); i++) {
        duckdb_logical_type type = duckdb_column_logical_type(&self->result, i);
        duckdb_bind_add_result_column(info, fr_arena_printf(self->arena, "c%zu", i), type);
        duckdb_destroy_logical_type(&type);
    }
}

static void start_relay(duckdb_init_info info) {
    duckdb_init_set_max_threads(info, 1);
}

static void continue_relay(duckdb_function_info info, duckdb_data_chunk out) {
    relay *self = duckdb_function_get_extra_info(info);
    duckdb_destroy_data_chunk(&self->chunk);
    self->chunk = duckdb_fetch_chunk(self->result);
    size_t count = self->chunk ? duckdb_data_chunk_get_size(self->chunk) : 0;
    for (size_t i = 0; count > 0 && i < duckdb_column_count(&self->result); i++)
        duckdb_vector_reference_vector(duckdb_data_chunk_get_vector(out, i),
                                       duckdb_data_chunk_get_vector(self->chunk, i));
    duckdb_data_chunk_set_size(out, count);
    self->rows += (int64_t)count;
}

static fr_code write_file(relay *self, const fr_sql *copy, fr_error *err) {
    fr_side_engine engine = {0};
    duckdb_result written = {0};
    duckdb_table_function function = duckdb_create_table_function();
    duckdb_table_function_set_name(function, SOURCE_FUNCTION);
    duckdb_table_function_set_extra_info(function, self, NULL);
    duckdb_table_function_set_bind(function, bind_relay);
    duckdb_table_function_set_init(function, start_relay);
    duckdb_table_function_set_function(function, continue_relay);
    fr_code rc = fr_side_engine_open(&engine, err);
    if (rc == FR_OK && duckdb_register_table_function(engine.connection, function) != DuckDBSuccess)
        rc = fr_fail(err, FR_E_INTERNAL, NULL, "DuckDB did not take " SOURCE_FUNCTION);
    if (rc == FR_OK) rc = fr_side_engine_run(&engine, copy, FR_E_IO, &written, err);
    duckdb_destroy_result(&written);
    duckdb_destroy_table_function(&function);
    fr_side_engine_close(&engine);
    duckdb_destroy_data_chunk(&self->chunk);
    return rc;
}

static fr_code stream(fr_conn *conn, const fr_sql *sql, const fr_sql *copy, int64_t *rows,
                      fr_error *err) {
    duckdb_prepared_statement statement = NULL;
    relay self = {.arena = sql->arena};
    FR_TRY(fr_conn_start_statement(conn, err));
    fr_code rc = FR_OK;
    if (duckdb_prepare(conn->handle, fr_sql_str(sql), &statement) != DuckDBSuccess)
        rc = fr_conn_engine_error(conn, duckdb_prepare_error(statement), err);
    else if (duckdb_execute_prepared_streaming(statement, &self.result) == DuckDBSuccess)
        rc = write_file(&self, copy, err);
    /* A stream that fails half way looks like one that has ended. */
    const char *problem = duckdb_result_error(&self.result);
    if (problem) rc = fr_conn_engine_error(conn, problem, err);
    duckdb_destroy_result(&self.result);
    duckdb_destroy_prepare(&statement);
    fr_conn_end_statement(conn);
    *rows = self.rows;
    return rc;
}

fr_code fr_conn_export(fr_conn *conn, const fr_sql *select, const fr_export_target *target,
                       int64_t *rows, fr_error *err) {
    fr_arena *arena = conn->arena;
    fr_fields fields;
    FR_TRY(fr_conn_describe(conn, select, arena, &fields, err));
    for (size_t i = 0; i < fields.count; i++) {
        for (size_t earlier = 0; earlier < i; earlier++) {
            if (fr_name_equal(fields.items[i].name, fields.items[earlier].name))
                return fr_fail(err, FR_E_INVALID, "Give one of them another name with AS.",
                               "the result has two columns called %s", fields.items[i].name);
        }
    }
    fr_sql *sql = start_select(arena, &fields, target->format);
    size_t start = sql->size;
    FR_SQL(sql, "%S", select);
    add_column_aliases(sql, fields.count);
    if (stream(conn, sql, copy_statement(arena, &fields, target), rows, err) == FR_OK) return FR_OK;
    return fr_error_within(err, start, select);
}
