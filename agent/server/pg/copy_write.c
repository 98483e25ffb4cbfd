#include "server/pg/copy_format.h"

#include <string.h>

fr_pg_types fr_pg_types_of(const fr_fields *fields, fr_arena *arena) {
    fr_pg_types types = {0};
    FR_EACH (field, *fields) FR_PUSH(arena, types, fr_pg_type_of(field->type));
    return types;
}

static void add_escaped(const fr_copy_plan *plan, fr_bytes text, fr_buffer *out) {
    static const char controls[] = "\b\f\n\r\t\v", letters[] = "bfnrtv";
    for (size_t i = 0; i < text.size; i++) {
        char byte = text.data[i];
        const char *control = byte ? strchr(controls, byte) : NULL;
        if (control || byte == '\\' || byte == plan->delimiter) fr_buffer_char(out, '\\');
        fr_buffer_char(out, (char)(control ? letters[control - controls] : byte));
    }
}

static void add_quoted(const fr_copy_plan *plan, fr_bytes text, bool always, fr_buffer *out) {
    const char marks[] = {plan->delimiter, plan->quote, '\r', '\n', '\0'};
    bool quotes = always || strcspn(text.data, marks) < text.size ||
                  strcmp(text.data, plan->null_text) == 0 || strcmp(text.data, "\\.") == 0;
    if (quotes) fr_buffer_char(out, plan->quote);
    for (size_t i = 0; i < text.size; i++) {
        if (quotes && (text.data[i] == plan->quote || text.data[i] == plan->escape))
            fr_buffer_char(out, plan->escape);
        fr_buffer_char(out, text.data[i]);
    }
    if (quotes) fr_buffer_char(out, plan->quote);
}

static void add_field(const fr_copy_plan *plan, size_t index, fr_bytes text, bool is_name,
                      fr_buffer *out) {
    if (index > 0) fr_buffer_char(out, plan->delimiter);
    if (!text.data)
        fr_buffer_text(out, plan->null_text);
    else if (plan->format == FR_COPY_CSV)
        add_quoted(plan, text, plan->quotes_all && !is_name, out);
    else
        add_escaped(plan, text, out);
}

void fr_copy_write_head(const fr_copy_plan *plan, const fr_fields *fields, fr_buffer *out) {
    if (plan->format == FR_COPY_BINARY) {
        fr_buffer_add(out, FR_COPY_SIGNATURE, sizeof FR_COPY_SIGNATURE);
        fr_pg_add_int(out, 0, 8); /* no flags, and no extension */
    } else if (plan->has_header) {
        FR_EACH (field, *fields)
            add_field(plan, (size_t)(field - fields->items),
                      (fr_bytes){field->name, strlen(field->name)}, true, out);
        fr_buffer_char(out, '\n');
    }
}

void fr_copy_write_tail(const fr_copy_plan *plan, fr_buffer *out) {
    if (plan->format == FR_COPY_BINARY) fr_pg_add_int(out, -1, 2);
}

fr_code fr_copy_write_row(const fr_copy_plan *plan, const fr_pg_types *types, const fr_cell *cells,
                          fr_buffer *out, fr_error *err) {
    bool binary = plan->format == FR_COPY_BINARY;
    fr_buffer value = {0};
    fr_code rc = FR_OK;
    if (binary) fr_pg_add_int(out, (int64_t)types->count, 2);
    for (size_t i = 0; rc == FR_OK && i < types->count; i++, fr_buffer_clear(&value)) {
        fr_bytes cell = {cells[i].text, cells[i].size};
        if (cell.data) rc = fr_pg_encode(types->items[i], cell, binary, &value, err);
        if (binary) {
            fr_pg_add_int(out, cell.data ? (int64_t)value.size : -1, 4);
            fr_buffer_add(out, fr_buffer_str(&value), value.size);
        } else {
            add_field(plan, i, (fr_bytes){cell.data ? fr_buffer_str(&value) : NULL, value.size},
                      false, out);
        }
    }
    if (!binary) fr_buffer_char(out, '\n');
    fr_buffer_free(&value);
    return rc;
}
