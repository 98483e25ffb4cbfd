#include "format/avro_wire.h"

#include "core/base64.h"
#include "core/number.h"
#include "core/text.h"

#include <inttypes.h>
#include <jansson.h>
#include <math.h>
#include <string.h>

#define WRONG_SCHEMA "Was it written with another schema?"
#define DAMAGED(err, ...) fr_fail(err, FR_E_DATA, WRONG_SCHEMA, "not valid Avro: " __VA_ARGS__)

static fr_code run_out(fr_avro_cursor *cursor, fr_error *err) {
    cursor->ran_out = true;
    return DAMAGED(err, "it ends in the middle of a value");
}

fr_code fr_avro_read_long_slowly(fr_avro_cursor *cursor, int64_t *out, fr_error *err) {
    uint64_t bits = 0;
    for (int shift = 0;; shift += 7) {
        if (cursor->at == cursor->end) return run_out(cursor, err);
        uint8_t byte = *cursor->at++;
        if (shift == 63 && byte > 1) return DAMAGED(err, "a number is longer than 64 bits");
        bits |= (uint64_t)(byte & 0x7F) << shift;
        if (byte < 0x80) break;
    }
    *out = (int64_t)(bits >> 1) ^ -(int64_t)(bits & 1);
    return FR_OK;
}

fr_code fr_avro_read_fixed(fr_avro_cursor *cursor, size_t size, fr_bytes *out, fr_error *err) {
    if (size > (size_t)(cursor->end - cursor->at)) return run_out(cursor, err);
    *out = (fr_bytes){(const char *)cursor->at, size};
    cursor->at += size;
    return FR_OK;
}

fr_code fr_avro_read_bytes(fr_avro_cursor *cursor, fr_bytes *out, fr_error *err) {
    int64_t size = 0;
    FR_TRY(fr_avro_read_long(cursor, &size, err));
    if (size < 0) return DAMAGED(err, "a length is negative");
    return fr_avro_read_fixed(cursor, (size_t)size, out, err);
}

fr_code fr_avro_read_string(fr_avro_cursor *cursor, fr_bytes *out, fr_error *err) {
    FR_TRY(fr_avro_read_bytes(cursor, out, err));
    return fr_bytes_are_utf8(*out) ? FR_OK : DAMAGED(err, "a string is not UTF-8");
}

fr_code fr_avro_read_choice(fr_avro_cursor *cursor, const fr_avro_type *type, size_t *out,
                            fr_error *err) {
    int64_t choice = 0;
    FR_TRY(fr_avro_read_long(cursor, &choice, err));
    *out = (size_t)choice;
    if (*out < type->count) return FR_OK;
    return DAMAGED(err, "%s of %zu has no choice %" PRId64,
                   type->kind == FR_AVRO_ENUM ? "an enum" : "a union", type->count, choice);
}

fr_code fr_avro_read_branch(fr_avro_cursor *cursor, const fr_avro_type **type, fr_error *err) {
    if ((*type)->kind != FR_AVRO_UNION) return FR_OK;
    size_t branch = 0;
    FR_TRY(fr_avro_read_choice(cursor, *type, &branch, err));
    *type = (*type)->members[branch].type;
    return FR_OK;
}

fr_code fr_avro_count_values(fr_avro_cursor *cursor, uint64_t count, fr_error *err) {
    if (count > FR_MOST_AVRO_VALUES - cursor->values)
        return fr_fail(err, FR_E_LIMIT, WRONG_SCHEMA, "the record has more than %d values",
                       FR_MOST_AVRO_VALUES);
    cursor->values += count;
    return FR_OK;
}

fr_code fr_avro_read_block(fr_avro_cursor *cursor, size_t *count, fr_error *err) {
    int64_t signed_count = 0;
    int64_t block_bytes = 0;
    FR_TRY(fr_avro_read_long(cursor, &signed_count, err));
    if (signed_count < 0) FR_TRY(fr_avro_read_long(cursor, &block_bytes, err));
    *count = signed_count < 0 ? -(uint64_t)signed_count : (uint64_t)signed_count;
    return fr_avro_count_values(cursor, *count, err);
}

fr_code fr_avro_read_end(const fr_avro_cursor *cursor, fr_error *err) {
    if (cursor->at == cursor->end) return FR_OK;
    return DAMAGED(err, "%td bytes follow the record", cursor->end - cursor->at);
}

static uint64_t little_endian(const char *bytes, size_t size) {
    uint64_t bits = 0;
    while (size-- > 0) bits = bits << 8 | (uint8_t)bytes[size];
    return bits;
}

typedef union float_bits {
    uint32_t bits;
    float value;
} float_bits;
typedef union double_bits {
    uint64_t bits;
    double value;
} double_bits;

fr_code fr_avro_read_scalar(fr_avro_cursor *cursor, const fr_avro_type *type, fr_avro_scalar *out,
                            fr_error *err) {
    size_t symbol = 0;
    switch (type->kind) {
    case FR_AVRO_BOOLEAN:
        FR_TRY(fr_avro_read_fixed(cursor, 1, &out->bytes, err));
        out->integer = (uint8_t)out->bytes.data[0];
        return out->integer <= 1 ? FR_OK : DAMAGED(err, "a boolean is neither 0 nor 1");
    case FR_AVRO_INT:
        FR_TRY(fr_avro_read_long(cursor, &out->integer, err));
        return out->integer == (int32_t)out->integer ? FR_OK
                                                     : DAMAGED(err, "an int is over 32 bits");
    case FR_AVRO_LONG: return fr_avro_read_long(cursor, &out->integer, err);
    case FR_AVRO_FLOAT:
        FR_TRY(fr_avro_read_fixed(cursor, 4, &out->bytes, err));
        out->floating = (float_bits){.bits = (uint32_t)little_endian(out->bytes.data, 4)}.value;
        return FR_OK;
    case FR_AVRO_DOUBLE:
        FR_TRY(fr_avro_read_fixed(cursor, 8, &out->bytes, err));
        out->floating = (double_bits){.bits = little_endian(out->bytes.data, 8)}.value;
        return FR_OK;
    case FR_AVRO_BYTES: return fr_avro_read_bytes(cursor, &out->bytes, err);
    case FR_AVRO_STRING: return fr_avro_read_string(cursor, &out->bytes, err);
    case FR_AVRO_FIXED: return fr_avro_read_fixed(cursor, type->size, &out->bytes, err);
    case FR_AVRO_ENUM:
        FR_TRY(fr_avro_read_choice(cursor, type, &symbol, err));
        out->bytes = (fr_bytes){type->members[symbol].name, strlen(type->members[symbol].name)};
        return FR_OK;
    default: return FR_OK;
    }
}

fr_code fr_avro_duration(fr_bytes fixed, fr_interval *out, fr_error *err) {
    uint64_t months = little_endian(fixed.data, 4);
    uint64_t days = little_endian(fixed.data + 4, 4);
    if (months > INT32_MAX || days > INT32_MAX)
        return fr_fail(err, FR_E_DATA, NULL, "a duration is out of range for INTERVAL");
    *out = (fr_interval){(int32_t)months, (int32_t)days,
                         (int64_t)little_endian(fixed.data + 8, 4) * FR_MILLISECOND};
    return FR_OK;
}

static fr_code write_bytes_json(const fr_logical *logical, fr_bytes bytes, fr_buffer *json,
                                fr_error *err) {
    fr_int128 unscaled = 0;
    fr_interval duration;
    if (logical->kind == FR_LOGICAL_DECIMAL) {
        FR_TRY(fr_decimal_of_bytes(bytes, &unscaled, err));
        fr_buffer_decimal(json, unscaled, logical->scale);
        return FR_OK;
    }
    fr_buffer_char(json, '"');
    if (logical->kind == FR_LOGICAL_DURATION) {
        FR_TRY(fr_avro_duration(bytes, &duration, err));
        fr_buffer_printf(json, "P%dM%dDT", duration.months, duration.days);
        fr_buffer_decimal(json, duration.micros / FR_MILLISECOND, 3);
        fr_buffer_char(json, 'S');
    } else if (logical->kind == FR_LOGICAL_UUID) {
        for (size_t at = 0; at < bytes.size; at++)
            fr_buffer_printf(json, "%s%02x", at >= 4 && at <= 10 && at % 2 == 0 ? "-" : "",
                             (uint8_t)bytes.data[at]);
    } else {
        fr_base64_encode(bytes, json);
    }
    fr_buffer_char(json, '"');
    return FR_OK;
}

static fr_code write_scalar_json(const fr_avro_type *type, const fr_avro_scalar *value,
                                 fr_buffer *json, fr_error *err) {
    fr_civil_time time;
    const char *quote = "\"";
    switch (type->kind) {
    case FR_AVRO_NULL: fr_buffer_text(json, "null"); return FR_OK;
    case FR_AVRO_BOOLEAN: fr_buffer_text(json, value->integer ? "true" : "false"); return FR_OK;
    case FR_AVRO_BYTES:
    case FR_AVRO_FIXED: return write_bytes_json(&type->logical, value->bytes, json, err);
    case FR_AVRO_STRING:
    case FR_AVRO_ENUM:
        fr_buffer_json_string(json, value->bytes.data, value->bytes.size);
        return FR_OK;
    case FR_AVRO_FLOAT:
    case FR_AVRO_DOUBLE:
        if (isfinite(value->floating)) quote = "";
        fr_buffer_text(json, quote);
        fr_buffer_floating(json, value->floating, type->kind == FR_AVRO_FLOAT);
        break;
    default:
        if (type->logical.unit == 0) {
            fr_buffer_decimal(json, value->integer, 0);
            return FR_OK;
        }
        FR_TRY(fr_logical_time(&type->logical, value->integer, &time, err));
        fr_buffer_text(json, quote);
        fr_buffer_civil_time(json, &time);
    }
    fr_buffer_text(json, quote);
    return FR_OK;
}

static fr_code walk_member(fr_avro_cursor *cursor, const fr_avro_type *type, size_t index,
                           fr_buffer *json, fr_error *err) {
    const fr_avro_member *member = &type->members[type->kind == FR_AVRO_RECORD ? index : 0];
    fr_bytes key = {member->name, json && member->name ? strlen(member->name) : 0};
    if (type->kind == FR_AVRO_MAP) FR_TRY(fr_avro_read_string(cursor, &key, err));
    if (json && index > 0) fr_buffer_char(json, ',');
    if (json && type->kind != FR_AVRO_ARRAY) {
        fr_buffer_json_string(json, key.data, key.size);
        fr_buffer_char(json, ':');
    }
    FR_TRY(fr_avro_walk(cursor, member->type, json, err));
    return json ? fr_check_message_size((fr_bytes){json->data, json->size}, err) : FR_OK;
}

static fr_code walk_members(fr_avro_cursor *cursor, const fr_avro_type *type, fr_buffer *json,
                            fr_error *err) {
    size_t index = 0;
    if (type->kind == FR_AVRO_RECORD) {
        FR_TRY(fr_avro_count_values(cursor, type->count, err));
        for (; index < type->count; index++) FR_TRY(walk_member(cursor, type, index, json, err));
        return FR_OK;
    }
    for (size_t count = 0;;) {
        FR_TRY(fr_avro_read_block(cursor, &count, err));
        if (count == 0) return FR_OK;
        for (; count > 0; count--) FR_TRY(walk_member(cursor, type, index++, json, err));
    }
}

fr_code fr_avro_walk(fr_avro_cursor *cursor, const fr_avro_type *type, fr_buffer *json,
                     fr_error *err) {
    FR_TRY(fr_avro_read_branch(cursor, &type, err));
    fr_avro_scalar value = {0};
    /* Bad text in one record must not make the rest of its block unreadable. */
    if (type->kind == FR_AVRO_STRING && !json) return fr_avro_read_bytes(cursor, &value.bytes, err);
    if (type->kind <= FR_AVRO_ENUM) {
        FR_TRY(fr_avro_read_scalar(cursor, type, &value, err));
        return json ? write_scalar_json(type, &value, json, err) : FR_OK;
    }
    if (cursor->depth == FR_MOST_DEPTH)
        return fr_fail(err, FR_E_LIMIT, NULL, "the record is nested more than %d deep",
                       FR_MOST_DEPTH);
    if (json) fr_buffer_char(json, type->kind == FR_AVRO_ARRAY ? '[' : '{');
    cursor->depth++;
    fr_code rc = walk_members(cursor, type, json, err);
    cursor->depth--;
    if (json) fr_buffer_char(json, type->kind == FR_AVRO_ARRAY ? ']' : '}');
    return rc;
}

typedef struct encoder {
    fr_buffer *out;
    int steps; /* defaults may refer to defaults without end */
} encoder;
enum { MOST_DEFAULT_STEPS = 2000 };

void fr_avro_add_long(fr_buffer *out, int64_t value) {
    uint64_t bits = (uint64_t)value << 1 ^ (uint64_t)(value >> 63);
    for (; bits >= 0x80; bits >>= 7) fr_buffer_char(out, (char)(bits | 0x80));
    fr_buffer_char(out, (char)bits);
}

void fr_avro_add_bytes(fr_buffer *out, fr_bytes bytes) {
    fr_avro_add_long(out, (int64_t)bytes.size);
    fr_buffer_add(out, bytes.data, bytes.size);
}

static bool write_long(fr_buffer *out, int64_t value) {
    fr_avro_add_long(out, value);
    return true;
}

static bool write_string(fr_buffer *out, const char *text, size_t size) {
    fr_avro_add_bytes(out, (fr_bytes){text, size});
    return true;
}

static bool write_floating(fr_buffer *out, double value, bool single) {
    uint64_t bits =
        single ? (float_bits){.value = (float)value}.bits : (double_bits){.value = value}.bits;
    for (int i = 0; i < (single ? 4 : 8); i++) fr_buffer_char(out, (char)(bits >> 8 * i));
    return true;
}

/* Each character of a default for bytes, from U+0000 to U+00FF, is one byte. */
static bool write_bytes(fr_buffer *out, const fr_avro_type *type, const json_t *value) {
    const uint8_t *text = (const uint8_t *)json_string_value(value);
    size_t size = json_string_length(value);
    size_t count = 0;
    for (size_t at = 0; at < size; at++) {
        if (text[at] > 0xC3) return false;
        count += (text[at] & 0xC0) != 0x80;
    }
    if (type->kind == FR_AVRO_BYTES) write_long(out, (int64_t)count);
    for (size_t at = 0; at < size; at += text[at] < 0x80 ? 1 : 2)
        fr_buffer_char(out,
                       (char)(text[at] < 0x80 ? text[at] : text[at] << 6 | (text[at + 1] & 63)));
    return type->kind == FR_AVRO_BYTES || count == type->size;
}

static bool encode(encoder *self, const fr_avro_type *type, json_t *value);

static bool encode_choice(encoder *self, const fr_avro_type *type, json_t *value) {
    size_t start = self->out->size;
    for (size_t i = 0; i < type->count; i++) {
        const fr_avro_member *member = &type->members[i];
        self->out->size = start;
        write_long(self->out, (int64_t)i);
        if (member->type ? encode(self, member->type, value)
                         : fr_text_equal(member->name, json_string_value(value)))
            return true;
    }
    return false;
}

static bool encode_items(encoder *self, const fr_avro_type *type, json_t *value) {
    if (type->kind == FR_AVRO_MAP ? !json_is_object(value) : !json_is_array(value)) return false;
    size_t count = json_object_size(value) + json_array_size(value);
    if (count > 0) write_long(self->out, (int64_t)count);
    for (size_t i = 0; i < json_array_size(value); i++)
        if (!encode(self, type->members->type, json_array_get(value, i))) return false;
    const char *key = NULL;
    json_t *item = NULL;
    json_object_foreach (value, key, item) {
        write_string(self->out, key, strlen(key));
        if (!encode(self, type->members->type, item)) return false;
    }
    return write_long(self->out, 0);
}

static bool encode(encoder *self, const fr_avro_type *type, json_t *value) {
    fr_buffer *out = self->out;
    if (!value || ++self->steps > MOST_DEFAULT_STEPS || out->size > FR_MOST_SCHEMA_BYTES)
        return false;
    switch (type->kind) {
    case FR_AVRO_NULL: return json_is_null(value);
    case FR_AVRO_BOOLEAN: fr_buffer_char(out, json_is_true(value)); return json_is_boolean(value);
    case FR_AVRO_INT:
    case FR_AVRO_LONG: return json_is_integer(value) && write_long(out, json_integer_value(value));
    case FR_AVRO_FLOAT:
    case FR_AVRO_DOUBLE:
        return json_is_number(value) &&
               write_floating(out, json_number_value(value), type->kind == FR_AVRO_FLOAT);
    case FR_AVRO_STRING:
        return json_is_string(value) &&
               write_string(out, json_string_value(value), json_string_length(value));
    case FR_AVRO_BYTES:
    case FR_AVRO_FIXED: return json_is_string(value) && write_bytes(out, type, value);
    case FR_AVRO_ENUM:
    case FR_AVRO_UNION: return encode_choice(self, type, value);
    case FR_AVRO_ARRAY:
    case FR_AVRO_MAP: return encode_items(self, type, value);
    default: break;
    }
    if (!json_is_object(value)) return false;
    for (size_t i = 0; i < type->count; i++) {
        json_t *given = json_object_get(value, type->members[i].name);
        if (!encode(self, type->members[i].type, given ? given : type->members[i].default_value))
            return false;
    }
    return true;
}

bool fr_avro_encode_default(const fr_avro_member *field, fr_buffer *out) {
    return encode(&(encoder){.out = out}, field->type, field->default_value);
}
