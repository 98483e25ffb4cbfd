#include "format/csv_writer.h"

#include <stdlib.h>
#include <string.h>

#include "format/json_writer.h"

/* Flink's writer quotes any longer text without looking at it. */
#define LONGEST_UNQUOTED 24

typedef struct csv_encoder {
    fr_csv_style style;
    fr_arena *arena;
    fr_targets targets;
    fr_buffer message, cell;
} csv_encoder;

static bool breaks_cell(const fr_csv_dialect *dialect, char byte) {
    return byte == dialect->delimiter || byte == '\n' || byte == '\r';
}

/* It also quotes for any character up to the delimiter or the quote, and a backslash. Empty text
 * and the NULL literal are quoted here and not there, so that they stay apart from NULL. */
static bool wants_quotes(const fr_csv_style *style, fr_bytes text) {
    const fr_csv_dialect *dialect = &style->dialect;
    int highest = FR_MAX(FR_MAX(dialect->delimiter, dialect->quote), '\r');
    int escape = dialect->escape == FR_CSV_NONE ? '\\' : dialect->escape;
    size_t length = 0; /* as Java counts it */
    for (size_t i = 0; i < text.size; i++) {
        int byte = (unsigned char)text.data[i];
        if (byte <= highest || byte == escape) return true;
        length += ((byte & 0xC0) != 0x80) + (byte >= 0xF0);
    }
    return length == 0 || length > LONGEST_UNQUOTED || (dialect->comments && *text.data == '#') ||
           strcmp(style->null_literal, text.data) == 0;
}

/* `text` ends in a NUL. A number is quoted only if it has to be. */
static fr_code write_cell(csv_encoder *self, fr_bytes text, bool is_number, fr_error *err) {
    const fr_csv_dialect *dialect = &self->style.dialect;
    fr_buffer *out = &self->message;
    bool quoted = dialect->quote != FR_CSV_NONE &&
                  (is_number ? strchr(text.data, dialect->delimiter) != NULL ||
                                   strcmp(self->style.null_literal, text.data) == 0
                             : wants_quotes(&self->style, text));
    if (quoted) fr_buffer_char(out, (char)dialect->quote);
    for (size_t i = 0; i < text.size; i++) {
        int byte = (unsigned char)text.data[i];
        if (byte == dialect->quote || byte == dialect->escape) {
            fr_buffer_char(out, (char)byte);
        } else if (!quoted && breaks_cell(dialect, (char)byte)) {
            if (dialect->escape == FR_CSV_NONE) {
                return fr_fail(err, FR_E_DATA, "Allow quotes, or set an 'escape-character'.",
                               "%s holds the delimiter or a line break", fr_excerpt_of(text).text);
            }
            fr_buffer_char(out, (char)dialect->escape);
        }
        fr_buffer_char(out, (char)byte);
    }
    if (quoted) fr_buffer_char(out, (char)dialect->quote);
    return FR_OK;
}

/* An ARRAY or a ROW as "1;2;3". False if that would not read back as the same items. */
static bool join_items(csv_encoder *self, const fr_vector *vector, size_t row) {
    const fr_csv_style *style = &self->style;
    fr_buffer *cell = &self->cell;
    bool is_row = vector->type->kind == FR_DATA_ROW;
    fr_span span =
        is_row ? (fr_span){0, vector->type->child_count} : FR_VECTOR_GET(vector, fr_span, row);
    for (size_t i = 0; i < vector->type->child_count; i++) {
        const fr_data_type *child = &vector->type->children[i];
        if (child->child_count > 0 || child->kind == FR_DATA_JSON) return false;
    }
    for (size_t i = 0; i < span.length; i++) {
        const fr_vector *child = &vector->children[is_row ? i : 0];
        size_t child_row = is_row ? row : span.offset + i;
        if (i > 0) fr_buffer_text(cell, style->item_delimiter);
        size_t start = cell->size;
        if (child->states[child_row] == FR_VALUE_SET)
            fr_json_write_scalar(cell, &style->values, child, child_row);
        else
            fr_buffer_text(cell, style->null_literal);
        if (memmem(fr_buffer_str(cell) + start, cell->size - start, style->item_delimiter,
                   strlen(style->item_delimiter)))
            return false;
    }
    return *fr_buffer_str(cell) != (is_row ? '{' : '[');
}

static fr_code write_value(csv_encoder *self, const fr_vector *vector, size_t row, fr_error *err) {
    fr_buffer *cell = &self->cell;
    bool is_number = false;
    if (vector->states[row] != FR_VALUE_SET) {
        fr_buffer_text(&self->message, self->style.null_literal);
        return FR_OK;
    }
    fr_buffer_clear(cell);
    if (vector->type->child_count == 0) {
        is_number = fr_json_write_scalar(cell, &self->style.values, vector, row) ||
                    fr_data_is_number(vector->type->kind);
    } else if (vector->type->kind == FR_DATA_MAP || !join_items(self, vector, row)) {
        fr_buffer_clear(cell);
        fr_json_write_value(cell, &self->style.values, vector, row);
    }
    return write_cell(self, (fr_bytes){fr_buffer_str(cell), cell->size}, is_number, err);
}

/* With no batch, the header. */
static fr_code write_record(csv_encoder *self, const fr_batch *batch, size_t row, fr_error *err) {
    for (size_t i = 0; i < self->targets.count; i++) {
        const fr_target *target = &self->targets.items[i];
        if (i > 0) fr_buffer_char(&self->message, self->style.dialect.delimiter);
        fr_code rc = batch ? write_value(self, &batch->columns[target->index], row, err)
                           : write_cell(self, target->name, false, err);
        if (rc != FR_OK) return fr_error_context(err, "column %s", target->type->name);
    }
    return FR_OK;
}

fr_code fr_csv_encoder_open(const fr_csv_style *style, const fr_format_setup *setup, void **encoder,
                            fr_error *err) {
    for (size_t i = 0; i < setup->column_count; i++)
        FR_TRY(fr_json_check_writable(&setup->schema.columns[setup->columns[i].index], err));
    csv_encoder *self = FR_NEW(csv_encoder);
    *self = (csv_encoder){*style, fr_arena_new()};
    if (!style->null_literal) self->style.null_literal = "";
    self->targets = fr_targets_of_setup(self->arena, setup);
    *encoder = self;
    return FR_OK;
}

fr_code fr_csv_encode(void *encoder, const fr_batch *batch, size_t row, fr_bytes *message,
                      fr_error *err) {
    csv_encoder *self = encoder;
    fr_buffer_clear(&self->message);
    if (self->style.header) {
        FR_TRY(write_record(self, NULL, 0, err));
        fr_buffer_char(&self->message, '\n');
        self->style.header = false;
    }
    FR_TRY(write_record(self, batch, row, err));
    *message = (fr_bytes){fr_buffer_str(&self->message), self->message.size};
    return FR_OK;
}

void fr_csv_encoder_close(void *encoder) {
    csv_encoder *self = encoder;
    fr_arena_free(self->arena);
    fr_buffer_free(&self->message);
    fr_buffer_free(&self->cell);
    free(self);
}
