#include "server/result_json.h"

#include "core/text.h"
#include "server/json.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

fr_json_kind fr_json_kind_of(const char *type) {
    static const char *const numbers[] = {
        "TINYINT",  "SMALLINT", "INTEGER",  "BIGINT", "HUGEINT", "UTINYINT", "USMALLINT",
        "UINTEGER", "UBIGINT",  "UHUGEINT", "FLOAT",  "DOUBLE",  "BIGNUM"};
    if (!type) return FR_JSON_STRING;
    if (fr_type_is_nested(type) || fr_text_equal(type, "JSON")) return FR_JSON_NESTED;
    if (fr_text_equal(type, "BOOLEAN")) return FR_JSON_BOOLEAN;
    for (size_t i = 0; i < FR_COUNT(numbers); i++)
        if (fr_text_equal(type, numbers[i])) return FR_JSON_NUMBER;
    return fr_text_starts(type, "DECIMAL") ? FR_JSON_NUMBER : FR_JSON_STRING;
}

static bool word_is(const char *text, size_t size, const char *word) {
    return size == strlen(word) && strncasecmp(text, word, size) == 0;
}

/* Adds a number or a bare word, mending what DuckDB writes and JSON forbids: `.5`, `nan`, `inf`. */
static void add_scalar(fr_buffer *out, const char *text, size_t size) {
    size_t sign = size > 0 && text[0] == '-';
    const char *rest = text + sign;
    size_t rest_size = size - sign;
    if (rest_size > 0 && (isdigit((unsigned char)*rest) || *rest == '.')) {
        fr_buffer_add(out, text, sign);
        if (*rest == '.') fr_buffer_char(out, '0');
        fr_buffer_add(out, rest, rest_size);
    } else if (word_is(rest, rest_size, "nan")) {
        fr_buffer_text(out, "\"NaN\"");
    } else if (word_is(rest, rest_size, "inf") || word_is(rest, rest_size, "infinity")) {
        fr_buffer_text(out, sign ? "\"-Infinity\"" : "\"Infinity\"");
    } else if (word_is(text, size, "true") || word_is(text, size, "false") ||
               word_is(text, size, "null")) {
        fr_buffer_add(out, text, size);
    } else {
        fr_buffer_json_string(out, text, size);
    }
}

/* A JSON column keeps its text as it was given, line breaks and trailing commas included. */
static void add_nested(fr_buffer *out, fr_cell cell) {
    static const char blanks[] = " \t\r\n";
    const char *end = cell.text + cell.size;
    for (const char *at = cell.text + strspn(cell.text, blanks); at < end;) {
        size_t size = 1;
        if (*at == '"') {
            size = fr_json_string_size(at);
            fr_buffer_add(out, at, size);
        } else if (*at == ',') {
            char next = at[1 + strspn(at + 1, blanks)];
            if (next != ']' && next != '}') fr_buffer_char(out, ',');
        } else if (strchr("[]{}:", *at)) {
            fr_buffer_char(out, *at);
        } else {
            size = strcspn(at, "[]{}:,\" \t\r\n");
            add_scalar(out, at, size);
        }
        at += size;
        at += strspn(at, blanks);
    }
}

void fr_json_add_cell(fr_buffer *out, fr_cell cell, fr_json_kind kind) {
    if (!cell.text)
        fr_buffer_text(out, "null");
    else if (kind == FR_JSON_STRING || cell.size == 0)
        fr_buffer_json_string(out, cell.text, cell.size);
    else if (kind == FR_JSON_NESTED)
        add_nested(out, cell);
    else
        add_scalar(out, cell.text, cell.size);
}

void fr_json_add_text(fr_buffer *out, const char *text) {
    fr_json_add_cell(out, (fr_cell){text, text ? strlen(text) : 0}, FR_JSON_STRING);
}

void fr_json_add_texts(fr_buffer *out, const fr_strings *texts) {
    fr_buffer_char(out, '[');
    for (size_t i = 0; i < texts->count; i++) {
        if (i) fr_buffer_char(out, ',');
        fr_json_add_text(out, texts->items[i]);
    }
    fr_buffer_char(out, ']');
}

void fr_json_add_columns(fr_buffer *out, const fr_field *fields, size_t count) {
    fr_buffer_text(out, "\"columns\":[");
    for (size_t i = 0; i < count; i++) {
        fr_buffer_text(out, i ? ",{\"name\":" : "{\"name\":");
        fr_json_add_text(out, fields[i].name);
        fr_buffer_text(out, ",\"type\":");
        fr_json_add_text(out, fields[i].type ? fields[i].type : "VARCHAR");
        fr_buffer_char(out, '}');
    }
    fr_buffer_char(out, ']');
}

void fr_json_add_rows(fr_buffer *out, const fr_rows *rows, bool as_text) {
    size_t width = rows->fields.count;
    fr_json_kind *kinds = fr_alloc(width + 1, sizeof *kinds);
    for (size_t column = 0; column < width; column++)
        kinds[column] = as_text ? FR_JSON_STRING : fr_json_kind_of(rows->fields.items[column].type);
    fr_json_add_columns(out, rows->fields.items, width);
    fr_buffer_text(out, ",\"rows\":[");
    for (size_t row = 0; row < rows->count; row++) {
        fr_buffer_text(out, row ? ",[" : "[");
        for (size_t column = 0; column < width; column++) {
            if (column) fr_buffer_char(out, ',');
            fr_json_add_cell(out, fr_rows_cell(rows, row, column), kinds[column]);
        }
        fr_buffer_char(out, ']');
    }
    fr_buffer_char(out, ']');
    free(kinds);
}
