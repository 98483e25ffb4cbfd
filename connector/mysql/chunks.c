/* A key is written as its values with commas between: a number as it is, and any other in hex. It
 * may stop short of the last column, and then stands for all the rows that start so. */
#include "mysql/chunks.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/text.h"
#include "mysql/layout.h"
#include "mysql/query_value.h"
#include "mysql/server.h"

enum { MOST_CHUNK_BYTES = 16 << 20, GUESSES_IN_A_ROW = 15 };

typedef struct chunk_reader {
    fr_mysql_link link;
    fr_buffer sql;

    /* About the shard of the last chunk. */
    fr_cdc_name id;
    fr_mysql_binding binding;
    FR_LIST(const fr_mysql_column *) key;
    size_t fitting_rows; /* in MOST_CHUNK_BYTES; SIZE_MAX until that has been passed */
    unsigned guesses;
} chunk_reader;

static bool is_cancelled(const void *context) {
    return *(const atomic_bool *)context;
}

fr_code fr_mysql_chunks_open(const fr_cdc_options *options, const atomic_bool *cancelled,
                             void **reader, fr_error *err) {
    chunk_reader *r = *reader = FR_NEW(chunk_reader);
    fr_mysql_login login = fr_mysql_login_of((const fr_mysql_config *)options);
    login.is_cancelled = is_cancelled;
    login.context = cancelled;
    return fr_mysql_open_reader(&r->link, &login, err);
}

void fr_mysql_chunks_close(void *reader) {
    chunk_reader *r = reader;
    if (!r) return;
    fr_mysql_close(&r->link);
    fr_mysql_binding_close(&r->binding);
    fr_buffer_free(&r->sql);
    free(r);
}

static fr_code turn_to(chunk_reader *r, const fr_cdc_chunk *chunk, fr_error *err) {
    fr_buffer_clear(&r->sql);
    if (r->id.name == chunk->id.name) return FR_OK; /* each shard has its own copy */
    fr_mysql_binding_close(&r->binding);
    *r = (chunk_reader){r->link, r->sql, chunk->id, .fitting_rows = SIZE_MAX};
    FR_TRY(fr_mysql_binding_open(&r->binding, chunk->shape, chunk->definition, err));
    const fr_mysql_layout *layout = &r->binding.layout;
    FR_EACH (name, layout->key) {
        const fr_mysql_column *column = fr_mysql_layout_column(layout, *name);
        if (column->charset && !fr_mysql_charset_exists(column->charset))
            return fr_fail(err, FR_E_UNSUPPORTED, NULL,
                           "key column %s has an unknown character set", *name);
        FR_PUSH(r->binding.arena, r->key, column);
    }
    return FR_OK;
}

/* These sort by the number that is stored. */
static bool is_coded(const fr_mysql_column *column) {
    return column->kind == FR_MYSQL_ENUM || column->kind == FR_MYSQL_SET ||
           column->kind == FR_MYSQL_BIT;
}

static bool is_number(const fr_mysql_column *column) {
    return column->kind <= FR_MYSQL_YEAR || is_coded(column);
}

static void select_key(chunk_reader *r) {
    FR_EACH (each, r->key) {
        fr_buffer_text(&r->sql, each == r->key.items ? "SELECT " : ", ");
        fr_mysql_sql_name(&r->sql, (*each)->name);
        if (is_coded(*each)) fr_buffer_text(&r->sql, " + 0");
        if ((*each)->kind == FR_MYSQL_FLOAT || (*each)->kind == FR_MYSQL_DOUBLE)
            fr_buffer_text(&r->sql, " * 1e0");
    }
}

static char *key_of(const chunk_reader *r, const fr_mysql_row *row) {
    fr_buffer key = {0};
    for (size_t i = 0; i < r->key.count; i++) {
        if (i > 0) fr_buffer_char(&key, ',');
        char *text = fr_buffer_reserve(&key, 2 * row->sizes[i] + 1);
        const char *value = row->values[i] ? row->values[i] : "";
        if (is_number(r->key.items[i]))
            fr_buffer_add(&key, value, strspn(value, "0123456789+-.e"));
        else
            key.size += mysql_hex_string(text, value, row->sizes[i]);
    }
    return key.data;
}

/* `value` runs to the next comma. */
static void compare_value(chunk_reader *r, const fr_mysql_column *column, const char *sign,
                          const char *value) {
    int size = (int)strspn(value, is_number(column) ? "0123456789+-.e" : "0123456789ABCDEF");
    fr_mysql_sql_name(&r->sql, column->name);
    if (is_number(column)) {
        bool is_floating = column->kind == FR_MYSQL_FLOAT || column->kind == FR_MYSQL_DOUBLE;
        fr_buffer_printf(&r->sql, " %s %.*s%s", sign, size, value,
                         is_floating && !memchr(value, 'e', (size_t)size) ? "e0" : "");
        return;
    }
    const char *charset = column->kind == FR_MYSQL_BYTES ? "binary"
                          : column->charset              ? column->charset
                                                         : "utf8mb4";
    fr_buffer_printf(&r->sql, " %s _%s X'%.*s'", sign, charset, size, value);
}

/* Spelt out, since the server finds no range for (a, b) > (x, y). */
static void add_bound(chunk_reader *r, const char *key, bool is_lower) {
    if (!key) return;
    fr_buffer_text(&r->sql, " AND (");
    size_t depth = 0;
    for (const char *comma; depth + 1 < r->key.count && (comma = strchr(key, ','));
         key = comma + 1) {
        const fr_mysql_column *column = r->key.items[depth++];
        compare_value(r, column, is_lower ? ">" : "<", key);
        fr_buffer_text(&r->sql, " OR ");
        compare_value(r, column, "=", key);
        fr_buffer_text(&r->sql, " AND (");
    }
    compare_value(r, r->key.items[depth], is_lower ? ">" : "<=", key);
    for (depth++; depth > 0; depth--) fr_buffer_char(&r->sql, ')');
}

static void add_range(chunk_reader *r, const char *after, const char *through) {
    fr_buffer_text(&r->sql, " FROM ");
    fr_mysql_sql_table(&r->sql, r->id.schema, r->id.name);
    if (fr_text_equal(r->binding.layout.index, FR_MYSQL_PRIMARY))
        fr_buffer_text(&r->sql, " FORCE INDEX (PRIMARY)");
    fr_buffer_text(&r->sql, " WHERE true");
    add_bound(r, after, true);
    add_bound(r, through, false);
    FR_EACH (each, r->key) {
        fr_buffer_text(&r->sql, each == r->key.items ? " ORDER BY " : ", ");
        /* With its table, or an item of the SELECT could be meant. */
        fr_mysql_sql_table(&r->sql, r->id.name, (*each)->name);
    }
}

static bool read_leading_number(const chunk_reader *r, const char *key, int64_t *out) {
    char *end = NULL;
    if (!key || r->key.items[0]->kind != FR_MYSQL_INTEGER) return false;
    *out = strtoll(key, &end, 10);
    return *out > INT64_MIN / 2 && *out < INT64_MAX / 2;
}

/* Counting rows off makes the server read them twice. So where the key starts with an integer, most
 * chunks just take the width of the last one that was counted. */
fr_code fr_mysql_split(void *reader, fr_cdc_chunk *chunk, fr_error *err) {
    chunk_reader *r = reader;
    FR_TRY(turn_to(r, chunk, err));
    int64_t low = 0, high = 0;
    bool has_number = read_leading_number(r, chunk->after, &low);
    if (has_number && chunk->pace > 0 && r->guesses++ < GUESSES_IN_A_ROW &&
        !__builtin_add_overflow(low, chunk->pace, &high)) {
        fr_buffer_printf(&r->sql, "%" PRId64, high);
        chunk->through = fr_strdup(r->sql.data);
        return FR_OK;
    }
    r->guesses = 0;
    select_key(r);
    add_range(r, chunk->after, NULL);
    fr_buffer_printf(&r->sql, " LIMIT 1 OFFSET %zu", FR_MIN(chunk->size, r->fitting_rows) - 1);
    fr_mysql_row row;
    FR_TRY(fr_mysql_first(&r->link, r->sql.data, (unsigned)r->key.count, &row, err));
    chunk->through = row.values ? key_of(r, &row) : NULL;
    chunk->pace = has_number && read_leading_number(r, chunk->through, &high) ? high - low : 0;
    return FR_OK;
}

/* Adds its size to *bytes. */
static fr_code add_row(chunk_reader *r, const fr_mysql_row *row, fr_batch *batch, size_t *bytes,
                       fr_error *err) {
    size_t at = fr_batch_add_row(batch);
    for (size_t i = 0, item = r->key.count; i < batch->schema.count; i++, item++) {
        if (!row->values[item]) continue;
        const fr_bytes text = {row->values[item], row->sizes[item]};
        *bytes += text.size;
        FR_TRY(fr_mysql_put_queried(&r->binding.converters.items[i], text, &batch->columns[i], at,
                                    err));
    }
    return FR_OK;
}

fr_code fr_mysql_read_chunk(void *reader, fr_cdc_chunk *chunk, fr_error *err) {
    chunk_reader *r = reader;
    FR_TRY(turn_to(r, chunk, err));
    select_key(r);
    FR_EACH (converter, r->binding.converters) {
        fr_buffer_text(&r->sql, ", ");
        fr_mysql_sql_column(&r->sql, converter->column);
    }
    add_range(r, chunk->after, chunk->through);
    size_t most = 2 * FR_MIN(chunk->size, r->fitting_rows), bytes = 0;
    fr_buffer_printf(&r->sql, " LIMIT %zu", most);
    unsigned items = (unsigned)(r->key.count + r->binding.converters.count);
    fr_mysql_row row;
    FR_TRY(fr_mysql_first(&r->link, r->sql.data, items, &row, err));
    while (row.values) {
        if (!chunk->cut_at) {
            FR_TRY(add_row(r, &row, chunk->rows, &bytes, err));
            if (bytes > MOST_CHUNK_BYTES) r->fitting_rows = (chunk->rows->rows + 1) / 2;
            if (bytes > MOST_CHUNK_BYTES || chunk->rows->rows == most)
                chunk->cut_at = key_of(r, &row);
        }
        FR_TRY(fr_mysql_next(&r->link, &row, err));
    }
    if (chunk->rows->rows >= r->fitting_rows && bytes < MOST_CHUNK_BYTES / 4)
        r->fitting_rows = FR_MIN(2 * r->fitting_rows, chunk->size);
    chunk->nulled = fr_mysql_binding_take_nulled(&r->binding);
    return FR_OK;
}
