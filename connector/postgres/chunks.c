/* Reading a range of a table's key. A key is written as a JSON array of its values' texts. */
#include "postgres/session.h"

#include <stdlib.h>
#include <string.h>

#include "core/text.h"

enum { MOST_BYTES = 16 << 20 }; /* of one chunk */

typedef struct chunk_reader {
    fr_pg_link link;
    fr_pg_converter converter;
    fr_buffer sql;
    size_t most_rows; /* that fitted in MOST_BYTES of late; 0 until some did not */
} chunk_reader;

static bool is_cancelled(const void *cancelled) {
    return *(const atomic_bool *)cancelled;
}

fr_code fr_pg_open_reader(const fr_cdc_options *options, const atomic_bool *cancelled, void **out,
                          fr_error *err) {
    chunk_reader *reader = *out = FR_NEW(chunk_reader);
    reader->link = (fr_pg_link){is_cancelled, (const void *)cancelled};
    FR_TRY(fr_pg_log_in(&reader->link, (const fr_pg_config *)options, false, err));
    /* With no statistics yet, the planner might sort the rest of the table for each chunk. */
    return fr_pg_run(&reader->link,
                     "SET enable_sort = off; SET max_parallel_workers_per_gather = 0", err);
}

void fr_pg_close_reader(void *opened) {
    chunk_reader *reader = opened;
    if (!reader) return;
    fr_pg_close(&reader->link);
    fr_pg_converter_free(&reader->converter);
    fr_buffer_free(&reader->sql);
    free(reader);
}

static void sql_key(fr_buffer *sql, const fr_cdc_chunk *chunk, const char *after_each) {
    size_t at = 0;
    json_t *name = NULL;
    json_array_foreach (json_object_get(chunk->shape, "key"), at, name) {
        if (at > 0) fr_buffer_text(sql, ", ");
        fr_pg_sql_name(sql, json_string_value(name));
        fr_buffer_text(sql, after_each);
    }
}

static void sql_bound(fr_buffer *sql, const fr_cdc_chunk *chunk, const char *comparison,
                      const char *key) {
    if (!key) return;
    fr_buffer_text(sql, " AND (");
    sql_key(sql, chunk, "");
    fr_buffer_printf(sql, ") %s (", comparison);
    json_t *values = json_loads(key, 0, NULL), *value = NULL;
    size_t at = 0;
    json_array_foreach (values, at, value) {
        if (at > 0) fr_buffer_text(sql, ", ");
        fr_pg_sql_literal(sql, (fr_bytes){json_string_value(value), json_string_length(value)});
    }
    fr_buffer_char(sql, ')');
    json_decref(values);
}

/* USING takes the operators that the bounds use, which for an extension's type may not be those of
 * its default order. */
static void sql_range(fr_buffer *sql, const fr_cdc_chunk *chunk) {
    fr_pg_sql_from(sql, chunk->id, chunk->shape);
    fr_buffer_text(sql, " WHERE true");
    sql_bound(sql, chunk, ">", chunk->after);
    sql_bound(sql, chunk, "<=", chunk->through);
    fr_buffer_text(sql, " ORDER BY ");
    sql_key(sql, chunk, " USING <");
}

static void add_key_value(fr_buffer *key, fr_bytes text) {
    fr_buffer_char(key, key->size == 0 ? '[' : ',');
    fr_buffer_json_string(key, text.data, text.size);
}

static char *finish_key(fr_buffer *key) {
    fr_buffer_char(key, ']');
    return key->data;
}

/* A unique index lets NULLs through, and no comparison would find their rows. */
static fr_code check_no_null_key(chunk_reader *reader, const fr_cdc_chunk *chunk, fr_error *err) {
    fr_buffer *sql = &reader->sql;
    size_t at = 0;
    json_t *name = NULL;
    json_array_foreach (json_object_get(chunk->shape, "key"), at, name) {
        FR_TRY(FR_PG_RUN(&reader->link, err,
                         "SELECT FROM pg_attribute WHERE attrelid = $1 AND attname = $2 "
                         "AND attnotnull",
                         json_string_value(json_object_get(chunk->shape, "oid")),
                         json_string_value(name)));
        if (fr_pg_row_count(&reader->link) > 0) continue;
        fr_buffer_clear(sql);
        fr_buffer_text(sql, "SELECT");
        fr_pg_sql_from(sql, chunk->id, chunk->shape);
        fr_buffer_text(sql, " WHERE ");
        fr_pg_sql_name(sql, json_string_value(name));
        fr_buffer_text(sql, " IS NULL LIMIT 1");
        FR_TRY(fr_pg_run(&reader->link, sql->data, err));
        if (fr_pg_row_count(&reader->link) == 0) continue;
        return fr_fail(err, FR_E_DATA, "Give each row a key, or declare another PRIMARY KEY here.",
                       "key column %s is NULL in some row", json_string_value(name));
    }
    return FR_OK;
}

fr_code fr_pg_split(void *opened, fr_cdc_chunk *chunk, fr_error *err) {
    chunk_reader *reader = opened;
    if (!chunk->after) FR_TRY(check_no_null_key(reader, chunk, err));
    fr_buffer *sql = &reader->sql, key = {0};
    fr_buffer_clear(sql);
    fr_buffer_text(sql, "SELECT ");
    sql_key(sql, chunk, "");
    sql_range(sql, chunk);
    fr_buffer_printf(sql, " OFFSET %zu LIMIT 1", chunk->size - 1);
    FR_TRY(fr_pg_run(&reader->link, sql->data, err));
    if (fr_pg_row_count(&reader->link) == 0) return FR_OK;
    for (int i = 0; i < PQnfields(reader->link.result); i++) {
        const char *text = PQgetvalue(reader->link.result, 0, i);
        add_key_value(&key, (fr_bytes){text, strlen(text)});
    }
    chunk->through = finish_key(&key);
    return FR_OK;
}

static char *key_of_row(const fr_cdc_chunk *chunk, const fr_bytes *fields) {
    const fr_schema *schema = &chunk->definition->schema;
    fr_buffer key = {0};
    size_t at = 0;
    json_t *name = NULL;
    json_array_foreach (json_object_get(chunk->shape, "key"), at, name) {
        for (size_t i = 0; i < schema->count; i++) {
            if (fr_text_equal(fr_pg_column_name(chunk->shape, schema->columns[i].name),
                              json_string_value(name)))
                add_key_value(&key, fields[i]);
        }
    }
    return finish_key(&key);
}

/* Rows beyond the cut are dropped, and come again in the next chunk. */
static fr_code copy_rows(chunk_reader *reader, fr_cdc_chunk *chunk, size_t limit, fr_bytes *fields,
                         fr_error *err) {
    size_t bytes = 0;
    for (;;) {
        char *line = NULL;
        size_t size = 0;
        bool ended = false;
        FR_TRY(fr_pg_copy_in(&reader->link, true, &line, &size, &ended, err));
        if (ended) break;
        fr_code rc = FR_OK;
        if (!chunk->cut_at) {
            rc = fr_pg_add_copied_row(&reader->converter, chunk->rows, line, size, fields,
                                      chunk->rows->schema.count, err);
            bytes += size;
            if (rc == FR_OK && (bytes >= MOST_BYTES || chunk->rows->rows == limit))
                chunk->cut_at = key_of_row(chunk, fields);
        }
        PQfreemem(line);
        FR_TRY(rc);
    }
    if (bytes >= MOST_BYTES) reader->most_rows = chunk->rows->rows;
    if (chunk->cut_at && bytes < MOST_BYTES / 2 && reader->most_rows == limit)
        reader->most_rows *= 2;
    return FR_OK;
}

fr_code fr_pg_read_chunk(void *opened, fr_cdc_chunk *chunk, fr_error *err) {
    chunk_reader *reader = opened;
    const fr_schema *schema = &chunk->definition->schema;
    size_t limit = 2 * chunk->size;
    if (reader->most_rows > 0) limit = FR_MIN(limit, reader->most_rows);
    fr_buffer *sql = &reader->sql;
    fr_buffer_clear(sql);
    fr_buffer_text(sql, "COPY (SELECT ");
    fr_pg_sql_columns(sql, schema, chunk->shape);
    sql_range(sql, chunk);
    fr_buffer_printf(sql, " LIMIT %zu) TO STDOUT", limit);
    FR_TRY(fr_pg_run(&reader->link, sql->data, err));
    fr_bytes *fields = fr_alloc(schema->count, sizeof *fields);
    reader->converter.nulled = 0;
    fr_code rc = copy_rows(reader, chunk, limit, fields, err);
    chunk->nulled = reader->converter.nulled;
    free(fields);
    return rc;
}
