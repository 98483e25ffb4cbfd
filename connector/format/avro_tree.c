#include "format/avro_tree.h"

#include <freshet/format.h>

#include "format/avro_container.h"

static fr_code read_items(fr_avro_cursor *cursor, const fr_avro_type *type, json_t *array,
                          fr_error *err) {
    for (size_t count = 1; count > 0;) {
        FR_TRY(fr_avro_read_block(cursor, &count, err));
        for (size_t i = 0; i < count; i++) {
            json_t *item = NULL;
            fr_code rc = fr_avro_tree_read(cursor, type, &item, err);
            json_array_append_new(array, item);
            FR_TRY(rc);
        }
    }
    return FR_OK;
}

static fr_code read_fields(fr_avro_cursor *cursor, const fr_avro_type *type, json_t *object,
                           fr_error *err) {
    FR_TRY(fr_avro_count_values(cursor, type->count, err));
    for (size_t i = 0; i < type->count; i++) {
        json_t *field = NULL;
        fr_code rc = fr_avro_tree_read(cursor, type->members[i].type, &field, err);
        json_object_set_new_nocheck(object, type->members[i].name, field);
        FR_TRY(rc);
    }
    return FR_OK;
}

fr_code fr_avro_tree_read(fr_avro_cursor *cursor, const fr_avro_type *type, json_t **out,
                          fr_error *err) {
    *out = json_null();
    FR_TRY(fr_avro_read_branch(cursor, &type, err));
    if (type->kind == FR_AVRO_MAP) return fr_avro_walk(cursor, type, NULL, err);
    if (type->kind == FR_AVRO_RECORD || type->kind == FR_AVRO_ARRAY) {
        if (++cursor->depth > FR_MOST_DEPTH)
            return fr_fail(err, FR_E_DATA, NULL, "an Avro value is nested too deeply");
        fr_code rc = type->kind == FR_AVRO_RECORD
                         ? read_fields(cursor, type, *out = json_object(), err)
                         : read_items(cursor, type->members->type, *out = json_array(), err);
        cursor->depth--;
        return rc;
    }
    fr_avro_scalar value = {0};
    FR_TRY(fr_avro_read_scalar(cursor, type, &value, err));
    if (type->kind == FR_AVRO_BOOLEAN) *out = json_boolean(value.integer);
    if (type->kind == FR_AVRO_INT || type->kind == FR_AVRO_LONG) *out = json_integer(value.integer);
    if (type->kind >= FR_AVRO_BYTES && type->kind <= FR_AVRO_FIXED)
        *out = json_stringn_nocheck(value.bytes.data ? value.bytes.data : "", value.bytes.size);
    return FR_OK;
}

static bool write_branch(const fr_avro_type *type, const json_t *value, fr_buffer *out) {
    bool is_null = !value || json_is_null(value);
    for (size_t i = 0; i < type->count; i++) {
        if ((type->members[i].type->kind == FR_AVRO_NULL) != is_null) continue;
        fr_avro_add_long(out, (int64_t)i);
        return is_null || fr_avro_tree_write(type->members[i].type, value, out);
    }
    return false;
}

bool fr_avro_tree_write(const fr_avro_type *type, const json_t *value, fr_buffer *out) {
    switch (type->kind) {
    case FR_AVRO_UNION: return write_branch(type, value, out);
    case FR_AVRO_BOOLEAN:
        fr_buffer_char(out, (char)json_is_true(value));
        return json_is_boolean(value);
    case FR_AVRO_INT:
    case FR_AVRO_LONG:
        fr_avro_add_long(out, json_integer_value(value));
        return json_is_integer(value);
    case FR_AVRO_BYTES:
    case FR_AVRO_STRING:
        if (!json_is_string(value)) return false;
        fr_avro_add_bytes(out, (fr_bytes){json_string_value(value), json_string_length(value)});
        return true;
    case FR_AVRO_RECORD:
        for (size_t i = 0; i < type->count; i++) {
            const json_t *field = json_is_array(value)
                                      ? json_array_get(value, i)
                                      : json_object_get(value, type->members[i].name);
            if (!fr_avro_tree_write(type->members[i].type, field, out)) return false;
        }
        return true;
    case FR_AVRO_ARRAY:
        if (json_array_size(value) > 0) fr_avro_add_long(out, (int64_t)json_array_size(value));
        for (size_t i = 0; i < json_array_size(value); i++) {
            if (!fr_avro_tree_write(type->members->type, json_array_get(value, i), out))
                return false;
        }
        fr_avro_add_long(out, 0);
        return json_is_array(value);
    default: return false;
    }
}

fr_code fr_avro_tree_each(fr_bytes file,
                          fr_code (*visit)(void *context, json_t *record, fr_error *err),
                          void *context, fr_error *err) {
    fr_avro_container container = {0};
    fr_bytes message = {0};
    size_t used = 0;
    fr_code rc = FR_OK;
    do {
        rc = fr_avro_container_split(&container, file, &message, &used, err);
        file = (fr_bytes){file.data + used, file.size - used};
        if (rc != FR_OK || !message.data) continue;
        fr_avro_cursor cursor = fr_avro_cursor_of(message);
        json_t *record = NULL;
        rc = fr_avro_tree_read(&cursor, container.writer, &record, err);
        if (rc == FR_OK) rc = visit(context, record, err);
        json_decref(record);
    } while (rc == FR_OK && (used > 0 || message.data));
    if (rc == FR_OK && (file.size > 0 || !container.writer))
        rc = fr_fail(err, FR_E_DATA, NULL, "the Avro file has been cut short");
    fr_avro_container_free(&container);
    return rc;
}
