#include "format/json_writer.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/number.h"
#include "core/value_text.h"

enum { ISO_8601 = 1 }; /* in fr_timestamp_formats */

typedef struct json_encoder {
    const fr_json_config *config;
    const fr_json_envelope *envelopes;
    fr_arena *arena;
    fr_targets targets;
    fr_buffer message;
} json_encoder;

/* Returns how many bytes of `at` it stands for. */
static size_t write_escape(fr_buffer *out, const unsigned char *at) {
    static const char plain[] = "\"\\\b\t\n\f\r", letters[] = "\"\\btnfr";
    const char *known = *at ? strchr(plain, *at) : NULL;
    if (known) {
        fr_buffer_add(out, (char[]){'\\', letters[known - plain]}, 2);
    } else if (*at < ' ') {
        fr_buffer_printf(out, "\\u%04X", *at);
    } else {
        unsigned beyond =
            ((at[0] & 7U) << 18 | (at[1] & 63U) << 12 | (at[2] & 63U) << 6 | (at[3] & 63U)) -
            0x10000;
        fr_buffer_printf(out, "\\u%04X\\u%04X", 0xD800 + (beyond >> 10), 0xDC00 + (beyond & 0x3FF));
        return 4;
    }
    return 1;
}

static void write_string(fr_buffer *out, fr_bytes text) {
    const unsigned char *at = (const unsigned char *)text.data, *end = at + text.size;
    fr_buffer_char(out, '"');
    while (at < end) {
        const unsigned char *start = at;
        while (at < end && *at >= ' ' && *at != '"' && *at != '\\' && (*at < 0xF0 || end - at < 4))
            at++;
        fr_buffer_add(out, start, (size_t)(at - start));
        if (at < end) at += write_escape(out, at);
    }
    fr_buffer_char(out, '"');
}

static bool write_timestamp(fr_buffer *out, const fr_json_config *config, const fr_vector *vector,
                            size_t row) {
    fr_civil_time time = fr_vector_time(vector, row);
    int64_t unit = fr_timestamp_format_unit(config->timestamp_format);
    if (unit) {
        fr_buffer_decimal(out, (fr_int128)time.days * (FR_NANOS_A_DAY / unit) + time.nanos / unit,
                          0);
        return true;
    }
    size_t start = out->size;
    fr_buffer_civil_time(out, &time);
    char *space = memchr(out->data + start, ' ', out->size - start);
    if (space && config->timestamp_format == ISO_8601) *space = 'T';
    return false;
}

static void write_decimal(fr_buffer *out, const fr_json_config *config, fr_int128 unscaled,
                          int scale) {
    if (config->decimals == FR_DECIMALS_SHORTEST)
        fr_buffer_java_decimal(out, unscaled, scale, true);
    else
        fr_buffer_decimal(out, unscaled, scale);
}

bool fr_json_write_scalar(fr_buffer *out, const fr_json_config *config, const fr_vector *vector,
                          size_t row) {
    fr_data_kind kind = vector->type->kind;
    if (kind == FR_DATA_DECIMAL) {
        write_decimal(out, config, fr_vector_integer(vector, row), vector->type->scale);
        return true;
    }
    if (fr_data_is_time(kind) && kind >= FR_DATA_TIMESTAMP && fr_vector_time_is_finite(vector, row))
        return write_timestamp(out, config, vector, row);
    fr_buffer_value(out, vector, row);
    if (kind == FR_DATA_FLOAT) return isfinite(FR_VECTOR_GET(vector, float, row));
    if (kind == FR_DATA_DOUBLE) return isfinite(FR_VECTOR_GET(vector, double, row));
    return kind < FR_DATA_DECIMAL;
}

/* No scalar but a string holds anything that needs an escape. */
static void write_scalar(fr_buffer *out, const fr_json_config *config, const fr_vector *vector,
                         size_t row, bool as_string) {
    fr_data_kind kind = vector->type->kind;
    if (kind == FR_DATA_STRING || kind == FR_DATA_JSON) {
        write_string(out, fr_vector_string(vector, row));
        return;
    }
    size_t start = out->size;
    if (fr_json_write_scalar(out, config, vector, row) && !as_string) return;
    size_t size = out->size - start;
    fr_buffer_text(out, "\"\"");
    memmove(out->data + start + 1, out->data + start, size);
    out->data[start] = '"';
}

/* In JSON a line break can only be white space, and in a file it would end the row. */
static void write_document(fr_buffer *out, fr_bytes json) {
    size_t start = out->size;
    fr_buffer_add(out, json.data, json.size);
    for (size_t at = start; at < out->size; at++) {
        if (out->data[at] == '\n' || out->data[at] == '\r') out->data[at] = ' ';
    }
}

/* Returns whether it wrote the member's name, so that its value must follow. */
static bool start_member(fr_buffer *out, const fr_json_config *config, fr_bytes name,
                         const fr_vector *vector, size_t row) {
    if (config->omit_nulls && vector->states[row] != FR_VALUE_SET) return false;
    if (out->data[out->size - 1] != '{') fr_buffer_char(out, ',');
    write_string(out, name);
    fr_buffer_char(out, ':');
    return true;
}

static void write_items(fr_buffer *out, const fr_json_config *config, const fr_vector *vector,
                        size_t row) {
    bool is_map = vector->type->kind == FR_DATA_MAP;
    fr_span span = FR_VECTOR_GET(vector, fr_span, row);
    fr_buffer_char(out, is_map ? '{' : '[');
    for (size_t item = span.offset; item < span.offset + span.length; item++) {
        if (item > span.offset) fr_buffer_char(out, ',');
        if (is_map) {
            write_scalar(out, config, vector->children, item, true);
            fr_buffer_char(out, ':');
        }
        fr_json_write_value(out, config, &vector->children[is_map], item);
    }
    fr_buffer_char(out, is_map ? '}' : ']');
}

void fr_json_write_value(fr_buffer *out, const fr_json_config *config, const fr_vector *vector,
                         size_t row) {
    const fr_data_type *type = vector->type;
    if (vector->states[row] != FR_VALUE_SET) {
        fr_buffer_text(out, "null");
    } else if (type->kind == FR_DATA_JSON) {
        write_document(out, fr_vector_string(vector, row));
    } else if (type->kind == FR_DATA_ROW) {
        fr_buffer_char(out, '{');
        for (size_t i = 0; i < type->child_count; i++) {
            const char *name = type->children[i].name;
            if (start_member(out, config, (fr_bytes){name, strlen(name)}, &vector->children[i],
                             row))
                fr_json_write_value(out, config, &vector->children[i], row);
        }
        fr_buffer_char(out, '}');
    } else if (type->child_count > 0) {
        write_items(out, config, vector, row);
    } else {
        write_scalar(out, config, vector, row, false);
    }
}

static bool has_plain_keys(const fr_data_type *type) {
    if (type->kind == FR_DATA_MAP && type->children->child_count > 0) return false;
    for (size_t i = 0; i < type->child_count; i++) {
        if (!has_plain_keys(&type->children[i])) return false;
    }
    return true;
}

fr_code fr_json_check_writable(const fr_data_type *column, fr_error *err) {
    if (has_plain_keys(column)) return FR_OK;
    return fr_fail(err, FR_E_UNSUPPORTED, "Declare it as an ARRAY of ROWs.",
                   "column %s has a MAP whose keys are nested, which JSON cannot hold",
                   column->name);
}

fr_code fr_json_encoder_open(const fr_json_config *config, const fr_format_setup *setup,
                             const fr_json_envelope *envelopes, void **encoder, fr_error *err) {
    for (size_t i = 0; i < setup->column_count; i++)
        FR_TRY(fr_json_check_writable(&setup->schema.columns[setup->columns[i].index], err));
    json_encoder *self = FR_NEW(json_encoder);
    *self = (json_encoder){config, envelopes, fr_arena_new()};
    self->targets = fr_targets_of_setup(self->arena, setup);
    *encoder = self;
    return FR_OK;
}

fr_code fr_json_encode(void *encoder, const fr_batch *batch, size_t row, fr_bytes *message,
                       fr_error *err) {
    (void)err;
    json_encoder *self = encoder;
    fr_buffer *out = &self->message;
    const fr_json_envelope *envelope =
        self->envelopes ? &self->envelopes[fr_row_goes(batch, row)] : NULL;
    fr_buffer_clear(out);
    if (envelope) fr_buffer_text(out, envelope->before);
    fr_buffer_char(out, '{');
    for (size_t i = 0; i < self->targets.count; i++) {
        const fr_target *target = &self->targets.items[i];
        const fr_vector *vector = &batch->columns[target->index];
        if (!start_member(out, self->config, target->name, vector, row)) continue;
        /* Debezium and Canal put a JSON column's value inside a string. */
        if (envelope && target->type->kind == FR_DATA_JSON && vector->states[row] == FR_VALUE_SET)
            write_string(out, fr_vector_string(vector, row));
        else
            fr_json_write_value(out, self->config, vector, row);
    }
    fr_buffer_char(out, '}');
    if (envelope) fr_buffer_text(out, envelope->after);
    *message = (fr_bytes){out->data, out->size};
    return FR_OK;
}

void fr_json_encoder_close(void *encoder) {
    json_encoder *self = encoder;
    fr_arena_free(self->arena);
    fr_buffer_free(&self->message);
    free(self);
}
