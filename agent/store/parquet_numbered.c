/* freshet/parquet.h, on a side engine. */
#include <freshet/parquet.h>

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/file_writer.h"
#include "store/batch_scan.h"
#include "store/batch_types.h"
#include "store/side_engine.h"

struct fr_parquet {
    fr_side_engine engine;
    fr_side_engine reader; /* only a connection: any other statement would end its stream */
};

fr_code fr_parquet_open(fr_parquet **out, fr_error *err) {
    fr_parquet *self = FR_NEW(fr_parquet);
    fr_code rc = fr_side_engine_open(&self->engine, err);
    if (rc == FR_OK) rc = fr_batch_scan_register(self->engine.connection, err);
    if (rc == FR_OK) rc = fr_side_engine_connect(&self->engine, &self->reader, err);
    if (rc != FR_OK) fr_parquet_close(self);
    *out = rc == FR_OK ? self : NULL;
    return rc;
}

void fr_parquet_close(fr_parquet *parquet) {
    if (!parquet) return;
    fr_side_engine_close(&parquet->reader);
    fr_side_engine_close(&parquet->engine);
    free(parquet);
}

/* Given a path, DuckDB might take it for a URL or a pattern, and its folders for columns. */
static const char *name_of(int file, fr_arena *arena) {
    return fr_arena_printf(arena, "/dev/fd/%d", file);
}

static void add_ids(fr_sql *sql, const fr_data_type *types, const fr_field_id *ids, size_t count) {
    for (size_t i = 0; i < count; i++) {
        fr_sql_comma(sql, i);
        FR_SQL(sql, "%L: {'__duckdb_field_id': %d%V", types[i].name, ids[i].id,
               types[i].child_count ? ", " : "");
        add_ids(sql, types[i].children, ids[i].children, types[i].child_count);
        FR_SQL(sql, "}");
    }
}

static fr_code copy(fr_parquet *self, const fr_sql *relation, const fr_parquet_target *target,
                    fr_error *err) {
    int file = open(target->path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (file < 0) return fr_fail_file(err, "create", target->path);
    fr_schema types = target->schema->types;
    fr_sql *sql = FR_SQL_NEW(relation->arena, "COPY (SELECT ");
    for (size_t i = 0; i < types.count; i++) {
        fr_sql_comma(sql, i);
        FR_SQL(sql, "%I", types.columns[i].name);
    }
    FR_SQL(sql,
           " FROM %S) TO %L (FORMAT parquet, COMPRESSION %L, ROW_GROUP_SIZE %z, "
           "USE_TMP_FILE false, FIELD_IDS {",
           relation, name_of(file, relation->arena), target->compression, target->group_rows);
    add_ids(sql, types.columns, target->schema->ids, types.count);
    FR_SQL(sql, "})");
    duckdb_result result;
    fr_code rc = fr_side_engine_run(&self->engine, sql, FR_E_IO, &result, err);
    duckdb_destroy_result(&result);
    close(file);
    if (rc == FR_OK) return FR_OK;
    err->retryable = true;
    return fr_error_context(err, "cannot write Parquet");
}

fr_code fr_parquet_write(fr_parquet *parquet, const fr_batch *rows, const fr_parquet_target *target,
                         fr_error *err) {
    fr_sql relation = fr_sql_start(fr_arena_new());
    fr_batch_scan *scan = fr_batch_scan_open(&rows, 1);
    fr_batch_scan_sql(&relation, scan);
    fr_code rc = copy(parquet, &relation, target, err);
    fr_batch_scan_close(scan);
    fr_arena_free(relation.arena);
    return rc;
}

fr_code fr_parquet_join(fr_parquet *parquet, const char *const *paths, size_t count,
                        const fr_parquet_target *target, fr_error *err) {
    fr_arena *arena = fr_arena_new();
    FR_LIST(int) files = {0};
    fr_sql *relation = FR_SQL_NEW(arena, "read_parquet([");
    fr_code rc = FR_OK;
    for (size_t i = 0; rc == FR_OK && i < count; i++) {
        int file = open(paths[i], O_RDONLY | O_CLOEXEC);
        if (file < 0) rc = fr_fail_file(err, "read", paths[i]);
        if (file >= 0) FR_PUSH(arena, files, file);
        fr_sql_comma(relation, i);
        FR_SQL(relation, "%L", name_of(file, arena));
    }
    FR_SQL(relation, "])");
    if (rc == FR_OK) rc = copy(parquet, relation, target, err);
    FR_EACH (file, files) close(*file);
    fr_arena_free(arena);
    return rc;
}

typedef struct reading {
    fr_side_engine *engine;
    fr_arena *arena;
    const char *file;
    FR_LIST(struct named {
        int64_t id;
        const char *name;
    }) names; /* of the file's fields, at any depth */
} reading;

static fr_code read_names(reading *self, fr_error *err) {
    const fr_sql *sql = FR_SQL_NEW(
        self->arena,
        "SELECT field_id::BIGINT, name FROM parquet_schema(%L) WHERE field_id IS NOT NULL",
        self->file);
    duckdb_result result;
    fr_code rc = fr_side_engine_run(self->engine, sql, FR_E_DATA, &result, err);
    for (duckdb_data_chunk chunk; rc == FR_OK && (chunk = duckdb_fetch_chunk(result));) {
        const int64_t *ids = duckdb_vector_get_data(duckdb_data_chunk_get_vector(chunk, 0));
        duckdb_string_t *names = duckdb_vector_get_data(duckdb_data_chunk_get_vector(chunk, 1));
        for (size_t row = 0; row < duckdb_data_chunk_get_size(chunk); row++) {
            FR_PUSH(self->arena, self->names,
                    {ids[row], fr_arena_copy(self->arena, duckdb_string_t_data(&names[row]),
                                             duckdb_string_t_length(names[row]))});
        }
        duckdb_destroy_data_chunk(&chunk);
    }
    duckdb_destroy_result(&result);
    if (rc != FR_OK || self->names.count > 0) return rc;
    return fr_fail(err, FR_E_UNSUPPORTED, "Rewrite it with an engine that numbers them.",
                   "its columns have no field ids");
}

static const char *name_in_file(const reading *self, int32_t id) {
    FR_EACH (field, self->names)
        if (field->id == id) return field->name;
    return NULL;
}

/* A cast matches a ROW's fields by name, and gives NULL for a name that it does not find. */
static fr_data_type as_in_file(const reading *self, const fr_data_type *type,
                               const fr_field_id *id) {
    fr_data_type renamed = *type;
    fr_data_type *children = fr_arena_alloc(self->arena, type->child_count + 1, sizeof *children);
    for (size_t i = 0; i < type->child_count; i++)
        children[i] = as_in_file(self, &type->children[i], &id->children[i]);
    renamed.children = children;
    renamed.name = name_in_file(self, id->id);
    if (!renamed.name) renamed.name = fr_arena_printf(self->arena, "__fr_absent_%d", id->id);
    return renamed;
}

static const char *select_columns(const reading *self, const fr_numbered_schema *schema) {
    fr_sql *sql = FR_SQL_NEW(self->arena, "SELECT ");
    for (size_t i = 0; i < schema->types.count; i++) {
        fr_data_type type = as_in_file(self, &schema->types.columns[i], &schema->ids[i]);
        fr_sql_comma(sql, i);
        if (name_in_file(self, schema->ids[i].id))
            FR_SQL(sql, "CAST(%I AS ", type.name);
        else
            FR_SQL(sql, "CAST(NULL AS ");
        fr_data_type_sql(sql, &type);
        FR_SQL(sql, ")");
    }
    FR_SQL(sql, " FROM read_parquet(%L)", self->file);
    return fr_sql_str(sql);
}

static fr_code take_chunk(duckdb_data_chunk chunk, fr_batch *batch, fr_error *err) {
    fr_batch_clear(batch);
    while (batch->rows < duckdb_data_chunk_get_size(chunk)) fr_batch_add_row(batch);
    for (size_t i = 0; i < batch->schema.count; i++) {
        duckdb_vector vector = duckdb_data_chunk_get_vector(chunk, i);
        for (size_t row = 0; row < batch->rows; row++)
            FR_TRY(fr_vector_take(vector, row, false, &batch->columns[i], row, err));
    }
    return FR_OK;
}

static fr_code stream(const reading *self, const fr_numbered_schema *schema,
                      fr_parquet_visitor visit, void *context, fr_error *err) {
    duckdb_prepared_statement statement = NULL;
    duckdb_result result = {0};
    fr_batch *batch = fr_batch_new(&schema->types);
    fr_code rc = FR_OK;
    if (duckdb_prepare(self->engine->connection, select_columns(self, schema), &statement))
        rc = fr_side_engine_fail(duckdb_prepare_error(statement), FR_E_DATA, err);
    else if (duckdb_execute_prepared_streaming(statement, &result))
        rc = fr_side_engine_fail(duckdb_result_error(&result), FR_E_DATA, err);
    int64_t first = 0;
    for (duckdb_data_chunk chunk; rc == FR_OK && (chunk = duckdb_fetch_chunk(result));) {
        rc = take_chunk(chunk, batch, err);
        duckdb_destroy_data_chunk(&chunk);
        if (rc == FR_OK) rc = visit(context, batch, first, err);
        first += (int64_t)batch->rows;
    }
    /* A stream that fails half way looks like one that has ended. */
    if (rc == FR_OK && duckdb_result_error(&result))
        rc = fr_side_engine_fail(duckdb_result_error(&result), FR_E_DATA, err);
    fr_batch_free(batch);
    duckdb_destroy_result(&result);
    duckdb_destroy_prepare(&statement);
    return rc;
}

fr_code fr_parquet_read(fr_parquet *parquet, const char *path, const fr_numbered_schema *schema,
                        fr_parquet_visitor visit, void *context, fr_error *err) {
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) return fr_fail_file(err, "read", path);
    reading self = {&parquet->reader, fr_arena_new()};
    self.file = name_of(file, self.arena);
    fr_code rc = read_names(&self, err);
    if (rc == FR_OK) rc = stream(&self, schema, visit, context, err);
    fr_arena_free(self.arena);
    close(file);
    return rc;
}
