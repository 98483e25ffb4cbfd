/* DuckDB writes a Parquet file in one statement. Until then the rows lie in the file in a plain
 * form of our own, so that a sink with many open files holds only one of them in memory. */
#include "store/parquet_writer.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core/file_writer.h"
#include "core/number.h"
#include "core/value.h"
#include "store/batch_scan.h"
#include "store/batch_types.h"
#include "store/side_engine.h"

const char *const fr_parquet_compressions[] = {"snappy",  "uncompressed", "gzip", "zstd",
                                               "lz4_raw", "brotli",       NULL};

typedef struct parquet_encoder {
    const fr_parquet_config *config;
    fr_format_setup setup;
    fr_arena *arena;
    fr_schema schema; /* of the file */
    fr_file_writer file;
    fr_buffer row;
} parquet_encoder;

/* DuckDB would round a HUGEINT to a double, and an INTERVAL to milliseconds. */
static bool plan_type(fr_arena *arena, const fr_data_type *type, fr_data_type *out) {
    fr_data_type *children = fr_arena_alloc(arena, type->child_count, sizeof *children);
    *out = *type;
    out->children = children;
    if (type->kind == FR_DATA_INT128)
        *out = (fr_data_type){type->name, FR_DATA_DECIMAL, FR_MOST_DECIMAL_DIGITS};
    for (size_t i = 0; i < type->child_count; i++) {
        if (!plan_type(arena, &type->children[i], &children[i])) return false;
    }
    return type->kind != FR_DATA_INTERVAL;
}

fr_code fr_parquet_open_encoder(const void *config, const fr_format_setup *setup, void **encoder,
                                fr_error *err) {
    fr_arena *arena = fr_arena_new();
    fr_data_type *columns = fr_arena_alloc(arena, setup->column_count, sizeof *columns);
    for (size_t i = 0; i < setup->column_count; i++) {
        const fr_data_type *column = &setup->schema.columns[setup->columns[i].index];
        if (plan_type(arena, column, &columns[i])) continue;
        fr_arena_free(arena);
        return fr_fail(err, FR_E_UNSUPPORTED, "Write it as STRING, or as a number of seconds.",
                       "Parquet cannot hold every INTERVAL of column %s", column->name);
    }
    parquet_encoder *self = FR_NEW(parquet_encoder);
    *self = (parquet_encoder){config, *setup, arena, {columns, setup->column_count}};
    *encoder = self;
    return FR_OK;
}

fr_code fr_parquet_create_file(void *encoder, const char *path, fr_error *err) {
    return fr_file_writer_open(&((parquet_encoder *)encoder)->file, path, err);
}

/* False for an integer of over 38 digits. */
static bool put_aside(const fr_vector *vector, size_t row, fr_buffer *out) {
    const fr_data_type *type = vector->type;
    fr_buffer_char(out, (char)(vector->states[row] == FR_VALUE_SET));
    if (vector->states[row] != FR_VALUE_SET) return true;
    if (fr_data_holds_bytes(type->kind)) {
        fr_bytes bytes = fr_vector_string(vector, row);
        fr_buffer_add(out, &(uint32_t){(uint32_t)bytes.size}, sizeof(uint32_t));
        fr_buffer_add(out, bytes.data, bytes.size);
        return true;
    }
    if (type->child_count == 0) {
        fr_buffer_add(out, (const char *)vector->values + row * vector->width, vector->width);
        return type->kind != FR_DATA_INT128 ||
               fr_vector_integer(vector, row) / fr_power_of_ten(FR_MOST_DECIMAL_DIGITS) == 0;
    }
    fr_span span =
        type->kind == FR_DATA_ROW ? (fr_span){row, 1} : FR_VECTOR_GET(vector, fr_span, row);
    fr_buffer_add(out, &(uint32_t){(uint32_t)span.length}, sizeof(uint32_t));
    for (size_t item = span.offset; item < span.offset + span.length; item++) {
        for (size_t i = 0; i < type->child_count; i++) {
            if (!put_aside(&vector->children[i], item, out)) return false;
        }
    }
    return true;
}

/* Returns where the next value starts. */
static const char *take_back(const char *at, fr_vector *vector, size_t row) {
    const fr_data_type *type = vector->type;
    if (!*at++) return at;
    if (!fr_data_holds_bytes(type->kind) && type->child_count == 0) {
        memcpy((char *)vector->values + row * vector->width, at, vector->width);
        vector->states[row] = FR_VALUE_SET;
        return at + vector->width;
    }
    uint32_t count = 0;
    memcpy(&count, at, sizeof count);
    at += sizeof count;
    if (fr_data_holds_bytes(type->kind)) {
        fr_vector_set_string(vector, row, at, count);
        return at + count;
    }
    fr_vector_begin(vector, row);
    while (count-- > 0) {
        size_t item = type->kind == FR_DATA_ROW ? row : fr_vector_add_item(vector, row);
        for (size_t i = 0; i < type->child_count; i++)
            at = take_back(at, &vector->children[i], item);
    }
    return at;
}

fr_code fr_parquet_write_file(void *encoder, const fr_batch *batch, size_t row, int64_t *size,
                              fr_error *err) {
    parquet_encoder *self = encoder;
    fr_buffer_clear(&self->row);
    for (size_t i = 0; i < self->setup.column_count; i++) {
        const fr_vector *vector = &batch->columns[self->setup.columns[i].index];
        if (put_aside(vector, row, &self->row)) continue;
        return fr_fail(err, FR_E_DATA, "Write it as STRING.",
                       "column %s: Parquet holds no integer of over 38 digits", vector->type->name);
    }
    fr_code rc = fr_file_writer_add(&self->file, (fr_bytes){self->row.data, self->row.size}, err);
    *size = self->file.size;
    return rc;
}

static fr_code load_rows(const parquet_encoder *self, int file, fr_batch *rows, fr_error *err) {
    size_t size = (size_t)self->file.size;
    if (lseek(file, 0, SEEK_END) != self->file.size) {
        fr_error_set(err, FR_E_IO, -1, NULL, "something else has changed %s", self->file.path);
        err->retryable = true;
        return FR_E_IO;
    }
    if (size == 0) return FR_OK;
    char *start = mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0);
    if (start == MAP_FAILED) return fr_fail_file(err, "read", self->file.path);
    for (const char *at = start; at < start + size;) {
        size_t row = fr_batch_add_row(rows);
        for (size_t i = 0; i < rows->schema.count; i++) at = take_back(at, &rows->columns[i], row);
    }
    munmap(start, size);
    return ftruncate(file, 0) == 0 ? FR_OK : fr_fail_file(err, "write", self->file.path);
}

static fr_code copy_rows(const parquet_encoder *self, const fr_batch *rows, int file,
                         fr_error *err) {
    fr_batch_scan *scan = fr_batch_scan_open(&rows, 1);
    fr_sql *sql = FR_SQL_NEW(self->arena, "COPY (SELECT ");
    for (size_t i = 0; i < self->schema.count; i++) {
        const fr_data_type *column = &self->schema.columns[i];
        fr_sql_comma(sql, i);
        FR_SQL(sql, "CAST(%I AS ", column->name);
        fr_data_type_sql(sql, column);
        FR_SQL(sql, ") AS %I", column->name);
    }
    FR_SQL(sql, " FROM ");
    fr_batch_scan_sql(sql, scan);
    /* Given the path, DuckDB might take it for a URL, or look in it for a home folder. */
    FR_SQL(sql, ") TO %L (FORMAT parquet, COMPRESSION %L, USE_TMP_FILE false)",
           fr_arena_printf(self->arena, "/dev/fd/%d", file),
           fr_parquet_compressions[self->config->compression]);
    fr_side_engine engine = {0};
    duckdb_result result = {0};
    fr_code rc = fr_side_engine_open(&engine, err);
    if (rc == FR_OK) rc = fr_batch_scan_register(engine.connection, err);
    if (rc == FR_OK && (rc = fr_side_engine_run(&engine, sql, FR_E_IO, &result, err)) != FR_OK) {
        err->retryable = true;
        fr_error_context(err, "cannot write %s", self->file.path);
    }
    duckdb_destroy_result(&result);
    fr_side_engine_close(&engine);
    fr_batch_scan_close(scan);
    return rc;
}

fr_code fr_parquet_finish_file(void *encoder, fr_error *err) {
    parquet_encoder *self = encoder;
    FR_TRY(fr_file_writer_flush(&self->file, err));
    int file = open(self->file.path, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
    if (file < 0) return fr_fail_file(err, "open", self->file.path);
    fr_batch *rows = fr_batch_new(&self->schema);
    fr_code rc = load_rows(self, file, rows, err);
    if (rc == FR_OK) rc = copy_rows(self, rows, file, err);
    fr_batch_free(rows);
    close(file);
    return rc;
}

void fr_parquet_close_encoder(void *encoder) {
    parquet_encoder *self = encoder;
    fr_file_writer_close(&self->file);
    fr_buffer_free(&self->row);
    fr_arena_free(self->arena);
    free(self);
}
