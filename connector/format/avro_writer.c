#include "format/avro_writer.h"

#include <math.h>
#include <string.h>

#include "core/number.h"
#include "core/value_text.h"
#include "format/avro_steps.h"

/* Until the next call. */
static fr_bytes text_of(fr_avro_writer *writer, const fr_vector *vector, size_t row) {
    if (vector->type->kind == FR_DATA_STRING) return fr_vector_string(vector, row);
    fr_buffer_clear(&writer->text);
    fr_buffer_value(&writer->text, vector, row);
    return (fr_bytes){fr_buffer_str(&writer->text), writer->text.size};
}

/* Each of these returns whether the type can hold the value. */

static bool add_integer(const fr_avro_step *step, const fr_vector *vector, size_t row,
                        fr_buffer *out) {
    fr_int128 value = fr_vector_integer(vector, row);
    if (fr_data_is_time(vector->type->kind)) {
        if (!fr_vector_time_is_finite(vector, row)) return false;
        fr_civil_time time = fr_vector_time(vector, row);
        value = (fr_int128)time.days * (FR_NANOS_A_DAY / step->unit) + time.nanos / step->unit;
    }
    fr_avro_add_long(out, (int64_t)value);
    return step->type->kind == FR_AVRO_INT ? value == (int32_t)value : value == (int64_t)value;
}

static bool add_floating(fr_avro_writer *writer, bool single, const fr_vector *vector, size_t row,
                         fr_buffer *out) {
    double value = 0;
    if (vector->type->kind == FR_DATA_FLOAT)
        value = FR_VECTOR_GET(vector, float, row);
    else if (vector->type->kind == FR_DATA_DOUBLE)
        value = FR_VECTOR_GET(vector, double, row);
    else if (!fr_parse_floating(text_of(writer, vector, row), single, &value))
        return false;
    float narrow = (float)value;
    if (single)
        fr_buffer_add(out, &narrow, sizeof narrow);
    else
        fr_buffer_add(out, &value, sizeof value);
    return !single || isfinite(narrow) || !isfinite(value);
}

static bool add_decimal(const fr_avro_type *type, const fr_vector *vector, size_t row,
                        fr_buffer *out) {
    fr_number number = fr_number_of(fr_vector_integer(vector, row), vector->type->scale);
    int precision = type->logical.precision;
    fr_int128 value = 0;
    bool exact = false;
    if (!fr_number_scaled(&number, type->logical.scale, &value, &exact)) return false;
    if (precision > 0 && precision <= FR_MOST_DECIMAL_DIGITS &&
        (value >= fr_power_of_ten(precision) || value <= -fr_power_of_ten(precision)))
        return false;
    size_t needed = 1;
    for (fr_int128 rest = value < 0 ? ~value : value; rest >= 0x80; rest >>= 8) needed++;
    size_t size = type->kind == FR_AVRO_FIXED ? type->size : needed;
    if (type->kind != FR_AVRO_FIXED) fr_avro_add_long(out, (int64_t)size);
    for (size_t place = size; place-- > 0;)
        fr_buffer_char(out, (char)(value >> (place < sizeof value ? 8 * place : 127)));
    return needed <= size;
}

static bool add_binary(const fr_avro_type *type, const fr_vector *vector, size_t row,
                       fr_buffer *out) {
    if (type->logical.kind == FR_LOGICAL_DECIMAL) return add_decimal(type, vector, row, out);
    uint8_t uuid[16];
    fr_bytes bytes = {(const char *)uuid, sizeof uuid};
    if (vector->type->kind == FR_DATA_UUID)
        fr_vector_uuid(vector, row, uuid);
    else
        bytes = fr_vector_string(vector, row);
    if (type->kind == FR_AVRO_BYTES) fr_avro_add_long(out, (int64_t)bytes.size);
    fr_buffer_add(out, bytes.data, bytes.size);
    return type->kind == FR_AVRO_BYTES || bytes.size == type->size;
}

static bool add_symbol(const fr_avro_type *type, fr_bytes text, fr_buffer *out) {
    for (size_t i = 0; i < type->count; i++) {
        const char *symbol = type->members[i].name;
        if (strlen(symbol) != text.size || memcmp(symbol, text.data, text.size) != 0) continue;
        fr_avro_add_long(out, (int64_t)i);
        return true;
    }
    return false;
}

static bool add_scalar(fr_avro_writer *writer, const fr_avro_step *step, const fr_vector *vector,
                       size_t row, fr_buffer *out) {
    const fr_avro_type *type = step->type;
    switch (type->kind) {
    case FR_AVRO_BOOLEAN: fr_buffer_char(out, (char)FR_VECTOR_GET(vector, bool, row)); return true;
    case FR_AVRO_INT:
    case FR_AVRO_LONG: return add_integer(step, vector, row, out);
    case FR_AVRO_FLOAT:
    case FR_AVRO_DOUBLE: return add_floating(writer, type->kind == FR_AVRO_FLOAT, vector, row, out);
    case FR_AVRO_STRING: fr_avro_add_bytes(out, text_of(writer, vector, row)); return true;
    case FR_AVRO_ENUM: return add_symbol(type, fr_vector_string(vector, row), out);
    default: return add_binary(type, vector, row, out);
    }
}

static fr_code add_value(fr_avro_writer *writer, const fr_avro_step *step, const fr_vector *vector,
                         size_t row, fr_buffer *out, fr_error *err);

static fr_code add_field(fr_avro_writer *writer, const fr_avro_step *field,
                         const fr_vector *vectors, size_t row, fr_buffer *out, fr_error *err) {
    if (field->from == FR_AVRO_CONSTANT) {
        fr_buffer_add(out, field->constant.data, field->constant.size);
        return FR_OK;
    }
    const fr_vector *vector = &vectors[field->column];
    if (add_value(writer, field, vector, row, out, err) == FR_OK) return FR_OK;
    return fr_error_context(err, "column %s", vector->type->name);
}

static fr_code add_record(fr_avro_writer *writer, const fr_avro_step *record,
                          const fr_vector *vectors, size_t row, fr_buffer *out, fr_error *err) {
    for (size_t i = 0; i < record->type->count; i++)
        FR_TRY(add_field(writer, &record->parts[i], vectors, row, out, err));
    return FR_OK;
}

static fr_code add_items(fr_avro_writer *writer, const fr_avro_step *step, const fr_vector *vector,
                         size_t row, fr_buffer *out, fr_error *err) {
    bool is_map = step->type->kind == FR_AVRO_MAP;
    fr_span span = FR_VECTOR_GET(vector, fr_span, row);
    if (span.length > 0) fr_avro_add_long(out, (int64_t)span.length);
    for (size_t item = span.offset; item < span.offset + span.length; item++) {
        if (is_map) fr_avro_add_bytes(out, text_of(writer, vector->children, item));
        FR_TRY(add_value(writer, step->parts, &vector->children[is_map], item, out, err));
    }
    fr_avro_add_long(out, 0);
    return FR_OK;
}

static fr_code add_value(fr_avro_writer *writer, const fr_avro_step *step, const fr_vector *vector,
                         size_t row, fr_buffer *out, fr_error *err) {
    bool is_null = vector->states[row] != FR_VALUE_SET;
    int branch = is_null ? step->null_branch : step->branch;
    if (branch != FR_AVRO_NO_BRANCH) fr_avro_add_long(out, branch);
    if (is_null) {
        if (branch != FR_AVRO_NO_BRANCH) return FR_OK;
        return fr_fail(err, FR_E_DATA, "Use coalesce, or make the field a union with null.",
                       "the schema allows no NULL");
    }
    if (step->type->kind == FR_AVRO_RECORD)
        return add_record(writer, step, vector->children, row, out, err);
    if (vector->children) return add_items(writer, step, vector, row, out, err);
    if (add_scalar(writer, step, vector, row, out)) return FR_OK;
    return fr_fail(err, FR_E_DATA, "Mend the query, or the schema.",
                   "the schema's %s cannot hold %s", fr_avro_kind_name(step->type->kind),
                   fr_excerpt_of(text_of(writer, vector, row)).text);
}

/* As in Flink, an update is a delete and then a create. */
static fr_code add_envelope(fr_avro_writer *writer, const fr_batch *batch, size_t row,
                            fr_buffer *out, fr_error *err) {
    bool goes = fr_row_goes(batch, row);
    for (size_t i = 0; i < writer->record->type->count; i++) {
        const fr_avro_step *field = &writer->record->parts[i];
        if (field->from == FR_AVRO_CONSTANT) {
            FR_TRY(add_field(writer, field, batch->columns, row, out, err));
        } else if (field->from == FR_AVRO_OPERATION) {
            if (field->branch != FR_AVRO_NO_BRANCH) fr_avro_add_long(out, field->branch);
            fr_avro_add_bytes(out, (fr_bytes){goes ? "d" : "c", 1});
        } else if (goes == (field->from == FR_AVRO_BEFORE)) {
            fr_avro_add_long(out, field->branch);
            FR_TRY(add_record(writer, field, batch->columns, row, out, err));
        } else {
            fr_avro_add_long(out, field->null_branch);
        }
    }
    return FR_OK;
}

fr_code fr_avro_write_row(fr_avro_writer *writer, const fr_batch *batch, size_t row, fr_buffer *out,
                          fr_error *err) {
    const fr_avro_step *record = writer->record;
    if (writer->enveloped) return add_envelope(writer, batch, row, out, err);
    if (record->from == FR_AVRO_COLUMN)
        return add_field(writer, record, batch->columns, row, out, err);
    return add_record(writer, record, batch->columns, row, out, err);
}

fr_code fr_avro_writer_init(fr_avro_writer *writer, const fr_avro_config *config,
                            const fr_format_setup *setup, fr_avro_writing how, fr_error *err) {
    *writer = (fr_avro_writer){.enveloped = how.enveloped};
    FR_TRY(fr_avro_rows_init(&writer->rows, config, setup, how.usual_prefix, err));
    return fr_avro_plan_writing(writer, config, how, err);
}

void fr_avro_writer_free(fr_avro_writer *writer) {
    fr_avro_rows_free(&writer->rows);
    fr_buffer_free(&writer->text);
}
