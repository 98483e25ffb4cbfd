#include "store/parquet.h"

#include "core/number.h"
#include "core/text.h"
#include "core/value.h"
#include "store/batch_scan.h"
#include "store/batch_types.h"
#include "store/parquet_writer.h"
#include "store/side_engine.h"

#include <errno.h>
#include <fcntl.h>
#include <freshet/options.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct read_column {
    size_t index; /* in the batch */
    /* The file has another type. Its values come as text, so that they are converted by the rules
     * of every other format, and not by a cast, which would round 1.5 into an INT. */
    bool as_text;
} read_column;

typedef struct parquet_decoder {
    fr_format_setup setup;
    fr_arena *arena;
    int file;
    fr_side_engine engine;
    fr_fields fields; /* the file's */
    FR_LIST(read_column) columns;
    duckdb_prepared_statement statement;
    duckdb_result result;
    duckdb_data_chunk chunk;
    size_t chunk_row;
    int64_t rows, rows_read;
} parquet_decoder;

static fr_code open_decoder(const void *config, const fr_format_setup *setup, void **out,
                            fr_error *err) {
    (void)config, (void)err;
    parquet_decoder *decoder = FR_NEW(parquet_decoder);
    *decoder = (parquet_decoder){.setup = *setup, .arena = fr_arena_new(), .file = -1};
    *out = decoder;
    return FR_OK;
}

static void close_decoder(void *state) {
    parquet_decoder *decoder = state;
    duckdb_destroy_data_chunk(&decoder->chunk);
    duckdb_destroy_result(&decoder->result);
    duckdb_destroy_prepare(&decoder->statement);
    fr_side_engine_close(&decoder->engine);
    if (decoder->file >= 0) close(decoder->file);
    fr_arena_free(decoder->arena);
    free(decoder);
}

static fr_bytes text_at(duckdb_vector vector, size_t row) {
    duckdb_string_t *string = (duckdb_string_t *)duckdb_vector_get_data(vector) + row;
    return (fr_bytes){duckdb_string_t_data(string), duckdb_string_t_length(*string)};
}

/* Runs a query whose first two columns are text. */
static fr_code read_pairs(parquet_decoder *decoder, const fr_sql *sql, fr_fields *out,
                          fr_error *err) {
    duckdb_result result;
    fr_code rc = fr_side_engine_run(&decoder->engine, sql, FR_E_DATA, &result, err);
    for (duckdb_data_chunk chunk; rc == FR_OK && (chunk = duckdb_fetch_chunk(result));) {
        for (size_t row = 0; row < duckdb_data_chunk_get_size(chunk); row++) {
            const char *texts[2];
            for (size_t i = 0; i < 2; i++) {
                fr_bytes text = text_at(duckdb_data_chunk_get_vector(chunk, i), row);
                texts[i] = fr_arena_copy(decoder->arena, text.data, text.size);
            }
            FR_PUSH(decoder->arena, *out, (fr_field){texts[0], texts[1]});
        }
        duckdb_destroy_data_chunk(&chunk);
    }
    duckdb_destroy_result(&result);
    return rc;
}

/* The same shape, with text for each plain value. */
static fr_data_type as_text(fr_arena *arena, const fr_data_type *type) {
    fr_data_type text = *type;
    fr_data_type *children = fr_arena_alloc(arena, type->child_count, sizeof *children);
    for (size_t i = 0; i < type->child_count; i++) children[i] = as_text(arena, &type->children[i]);
    text.children = children;
    if (type->child_count == 0 && !fr_data_holds_bytes(type->kind)) text.kind = FR_DATA_STRING;
    return text;
}

static void select_column(parquet_decoder *decoder, const fr_field *field, size_t index,
                          fr_sql *select) {
    fr_arena *arena = decoder->arena;
    const fr_data_type *wanted = &decoder->setup.schema.columns[index];
    fr_sql wanted_name = fr_sql_start(arena);
    fr_sql found_name = fr_sql_start(arena);
    fr_data_type found;
    fr_error ignored;
    fr_data_type_sql(&wanted_name, wanted);
    if (fr_data_type_parse(arena, field->name, field->type, NULL, &found, &ignored) == FR_OK)
        fr_data_type_sql(&found_name, &found);
    read_column column = {index, !fr_text_equal(fr_sql_str(&wanted_name), fr_sql_str(&found_name))};
    fr_sql_comma(select, decoder->columns.count);
    FR_PUSH(arena, decoder->columns, column);

    const char *through = "";
    if (wanted->kind == FR_DATA_STRING && fr_type_is_nested(field->type)) through = "to_json";
    if (wanted->kind != FR_DATA_BYTES && fr_text_equal(field->type, "BLOB")) through = "decode";
    if (wanted->kind == FR_DATA_BYTES && fr_text_equal(field->type, "VARCHAR")) through = "encode";
    fr_data_type type = column.as_text ? as_text(arena, wanted) : *wanted;
    FR_SQL(select, "CAST(%V(%I) AS ", through, field->name);
    fr_data_type_sql(select, &type);
    FR_SQL(select, ")");
}

static fr_sql *select_columns(parquet_decoder *decoder, const fr_sql *source) {
    const fr_format_setup *setup = &decoder->setup;
    fr_sql *select = FR_SQL_NEW(decoder->arena, "SELECT ");
    FR_EACH (field, decoder->fields) {
        size_t before = decoder->columns.count;
        for (size_t i = 0; i < setup->column_count; i++) {
            const fr_format_column *column = &setup->columns[i];
            const char *name =
                column->name ? column->name : setup->schema.columns[column->index].name;
            if (fr_name_equal(name, field->name))
                select_column(decoder, field, column->index, select);
        }
        if (decoder->columns.count == before && setup->notice && setup->column_count > 0)
            setup->notice(setup->context,
                          fr_arena_printf(decoder->arena,
                                          "its column \"%s\" is not in the table, and is not read",
                                          field->name));
    }
    FR_SQL(select, "%V FROM %S", decoder->columns.count ? "" : "1", source);
    return select;
}

static fr_code open_file(void *state, const char *path, fr_error *err) {
    parquet_decoder *decoder = state;
    fr_arena *arena = decoder->arena;
    decoder->file = open(path, O_RDONLY | O_CLOEXEC);
    if (decoder->file < 0) {
        fr_code code = errno == ENOENT ? FR_E_NOT_FOUND : FR_E_IO;
        return fr_fail(err, code, NULL, "cannot open it: %s", strerror(errno));
    }
    /* Given the path, DuckDB would take it for a pattern or a URL, and its folders for columns. */
    const fr_sql *source =
        FR_SQL_NEW(arena, "read_parquet(%L)", fr_arena_printf(arena, "/dev/fd/%d", decoder->file));
    fr_fields count = {0};
    FR_TRY(fr_side_engine_open(&decoder->engine, err));
    if (read_pairs(decoder, FR_SQL_NEW(arena, "DESCRIBE FROM %S", source), &decoder->fields, err) !=
            FR_OK ||
        read_pairs(decoder, FR_SQL_NEW(arena, "SELECT count(*)::VARCHAR, '' FROM %S", source),
                   &count, err) != FR_OK) {
        fr_error_hint(err, "It may have been cut short, or still be being written.");
        return fr_error_context(err, "not valid Parquet");
    }
    FR_EACH (rows, count) decoder->rows = strtoll(rows->name, NULL, 10);
    if (duckdb_prepare(decoder->engine.connection, fr_sql_str(select_columns(decoder, source)),
                       &decoder->statement) != DuckDBSuccess)
        return fr_side_engine_fail(duckdb_prepare_error(decoder->statement), FR_E_DATA, err);
    if (duckdb_execute_prepared_streaming(decoder->statement, &decoder->result) != DuckDBSuccess)
        return fr_side_engine_fail(duckdb_result_error(&decoder->result), FR_E_DATA, err);
    return FR_OK;
}

static fr_code put_items(duckdb_vector from, size_t from_row, bool is_text, fr_vector *to,
                         size_t row, fr_error *err) {
    duckdb_list_entry span = ((duckdb_list_entry *)duckdb_vector_get_data(from))[from_row];
    duckdb_vector items = duckdb_list_vector_get_child(from);
    bool is_map = to->type->kind == FR_DATA_MAP;
    for (size_t at = span.offset; at < span.offset + span.length; at++) {
        size_t item = fr_vector_add_item(to, row);
        for (size_t i = 0; i < to->type->child_count; i++)
            FR_TRY(fr_vector_take(is_map ? duckdb_struct_vector_get_child(items, i) : items, at,
                                  is_text, &to->children[i], item, err));
    }
    if (is_map) fr_vector_end_map(to, row);
    return FR_OK;
}

static void cut_to_precision(fr_vector *vector, size_t row) {
    int digits = vector->type->kind == FR_DATA_TIMESTAMP_NS ? 9 : 6;
    int64_t value = FR_VECTOR_GET(vector, int64_t, row);
    if (vector->type->precision >= digits || value <= -INT64_MAX || value == INT64_MAX) return;
    int64_t step = (int64_t)fr_power_of_ten(digits - vector->type->precision);
    FR_VECTOR_SET(vector, int64_t, row, value - (value % step + step) % step);
}

fr_code fr_vector_take(duckdb_vector from, size_t from_row, bool is_text, fr_vector *to, size_t row,
                       fr_error *err) {
    if (!duckdb_validity_row_is_valid(duckdb_vector_get_validity(from), from_row)) return FR_OK;
    fr_data_kind kind = to->type->kind;
    if (to->children) {
        fr_vector_begin(to, row);
        if (kind != FR_DATA_ROW) return put_items(from, from_row, is_text, to, row, err);
        for (size_t i = 0; i < to->type->child_count; i++)
            FR_TRY(fr_vector_take(duckdb_struct_vector_get_child(from, i), from_row, is_text,
                                  &to->children[i], row, err));
        return FR_OK;
    }
    if (is_text || fr_data_holds_bytes(kind))
        return fr_value_from_text(to, row, text_at(from, from_row), NULL, err);
    memcpy((char *)to->values + row * to->width,
           (const char *)duckdb_vector_get_data(from) + from_row * to->width, to->width);
    to->states[row] = FR_VALUE_SET;
    if (fr_data_is_time(kind) && kind != FR_DATA_DATE) cut_to_precision(to, row);
    return FR_OK;
}

/* Converts a column at a time, and stops each at the first row that any has failed on. */
static void put_rows(parquet_decoder *decoder, fr_batch *batch) {
    size_t first = batch->rows;
    size_t count = duckdb_data_chunk_get_size(decoder->chunk) - decoder->chunk_row;
    fr_error problem = {0};
    for (size_t row = 0; row < count; row++) fr_batch_add_row(batch);
    FR_EACH (column, decoder->columns) {
        fr_vector *to = &batch->columns[column->index];
        duckdb_vector from =
            duckdb_data_chunk_get_vector(decoder->chunk, (idx_t)(column - decoder->columns.items));
        to->seen = true;
        for (size_t row = 0; row < count; row++) {
            if (fr_vector_take(from, decoder->chunk_row + row, column->as_text, to, first + row,
                               &problem) == FR_OK)
                continue;
            fr_error_context(&problem, "column %s", to->type->name);
            count = row;
        }
    }
    fr_batch_truncate(batch, first + count);
    if (problem.code != FR_OK) fr_batch_reject(batch, &(fr_reject){.reason = problem.message});
    count += problem.code != FR_OK;
    decoder->chunk_row += count;
    decoder->rows_read += (int64_t)count;
}

static fr_code read_file(void *state, fr_batch *batch, double *share, bool *ended, fr_error *err) {
    parquet_decoder *decoder = state;
    if (!decoder->chunk || decoder->chunk_row == duckdb_data_chunk_get_size(decoder->chunk)) {
        duckdb_destroy_data_chunk(&decoder->chunk);
        decoder->chunk = duckdb_fetch_chunk(decoder->result);
        decoder->chunk_row = 0;
    }
    *ended = !decoder->chunk;
    if (decoder->chunk) put_rows(decoder, batch);
    *share = decoder->rows > 0 ? (double)decoder->rows_read / (double)decoder->rows : 1;
    /* A stream that fails half way looks like one that has ended. */
    const char *problem = *ended ? duckdb_result_error(&decoder->result) : NULL;
    return problem ? fr_side_engine_fail(problem, FR_E_DATA, err) : FR_OK;
}

static fr_code describe(void *state, fr_schema *out, fr_error *err) {
    parquet_decoder *decoder = state;
    fr_data_type *columns = fr_arena_alloc(decoder->arena, decoder->fields.count, sizeof *columns);
    for (size_t i = 0; i < decoder->fields.count; i++) {
        const fr_field *field = &decoder->fields.items[i];
        if (fr_data_type_parse(decoder->arena, field->name, field->type, NULL, &columns[i], err) !=
            FR_OK)
            columns[i] = (fr_data_type){field->name, FR_DATA_STRING};
    }
    *out = (fr_schema){columns, decoder->fields.count};
    return FR_OK;
}

static const fr_option options[] = {
    {.name = "utc-timezone", .flags = FR_OPT_IGNORED, .help = "Timestamps are always in UTC."},
    {.name = "compression",
     .type = FR_OPT_CHOICE,
     .choices = fr_parquet_compressions,
     .fallback = "snappy",
     .offset = offsetof(fr_parquet_config, compression),
     .help = "Of the files that are written."},
    {.name = "write.int64.timestamp",
     .flags = FR_OPT_IGNORED,
     .help = "Timestamps are always written as INT64."},
    {.name = "timestamp.time.unit",
     .flags = FR_OPT_IGNORED,
     .help = "The unit follows from the column's type."},
    {.name = "*.size",
     .flags = FR_OPT_IGNORED,
     .help = "The writer chooses the sizes of row groups and pages."},
    {0},
};

const fr_format fr_parquet_format = {
    .abi_version = FR_FORMAT_ABI,
    .struct_size = sizeof(fr_format),
    .name = "parquet",
    .help = "A row of a Parquet file is a row.",
    .options = options,
    .config_size = sizeof(fr_parquet_config),
    .open_decoder = open_decoder,
    .close_decoder = close_decoder,
    .open_file = open_file,
    .read_file = read_file,
    .describe = describe,
    .open_encoder = fr_parquet_open_encoder,
    .close_encoder = fr_parquet_close_encoder,
    .create_file = fr_parquet_create_file,
    .write_file = fr_parquet_write_file,
    .finish_file = fr_parquet_finish_file,
};
