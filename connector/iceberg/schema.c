#include "iceberg/schema.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/number.h"
#include "core/value.h"

enum { TIME_DIGITS = 6, UINT64_DIGITS = 20 };

/* A name's first row says how it is read. */
static const struct primitive {
    fr_data_kind kind;
    const char *name;
} primitives[] = {
    {FR_DATA_BOOLEAN, "boolean"},
    {FR_DATA_INT32, "int"},
    {FR_DATA_INT64, "long"},
    {FR_DATA_FLOAT, "float"},
    {FR_DATA_DOUBLE, "double"},
    {FR_DATA_STRING, "string"},
    {FR_DATA_BYTES, "binary"},
    {FR_DATA_UUID, "uuid"},
    {FR_DATA_DATE, "date"},
    {FR_DATA_TIME, "time"},
    {FR_DATA_TIMESTAMP, "timestamp"},
    {FR_DATA_TIMESTAMP_TZ, "timestamptz"},
    {FR_DATA_INT8, "int"},
    {FR_DATA_INT16, "int"},
    {FR_DATA_UINT8, "int"},
    {FR_DATA_UINT16, "int"},
    {FR_DATA_UINT32, "long"},
    {FR_DATA_JSON, "string"},
};

/* The members of a list's or a map's JSON that are about one of its parts. */
static const struct part {
    const char *name, *id, *required;
} element = {"element", "element-id", "element-required"},
  entry[] = {{"key", "key-id", NULL}, {"value", "value-id", "value-required"}};

static const struct part *parts_of(fr_data_kind kind) {
    return kind == FR_DATA_ARRAY ? &element : entry;
}

static const char *nested_name(fr_data_kind kind) {
    return kind == FR_DATA_ROW ? "struct" : kind == FR_DATA_ARRAY ? "list" : "map";
}

/* NULL if Iceberg has none. */
static json_t *primitive_for(const fr_data_type *type) {
    if (type->kind == FR_DATA_DECIMAL)
        return json_sprintf("decimal(%d, %d)", type->precision, type->scale);
    if (type->kind == FR_DATA_INT128 || type->kind == FR_DATA_UINT64)
        return json_sprintf("decimal(%d, 0)",
                            type->kind == FR_DATA_UINT64 ? UINT64_DIGITS : FR_MOST_DECIMAL_DIGITS);
    for (size_t i = 0; i < FR_COUNT(primitives); i++) {
        if (primitives[i].kind == type->kind) return json_string(primitives[i].name);
    }
    return NULL;
}

static bool read_primitive(const char *name, fr_data_type *out) {
    if (name && fr_text_starts(name, "decimal(")) {
        char *end = NULL;
        long precision = strtol(name + strlen("decimal("), &end, 10);
        long scale = *end == ',' ? strtol(end + 1, &end, 10) : -1;
        *out = (fr_data_type){NULL, FR_DATA_DECIMAL, (uint8_t)precision, (uint8_t)scale};
        return precision > 0 && precision <= FR_MOST_DECIMAL_DIGITS && scale >= 0 &&
               scale <= precision;
    }
    for (size_t i = 0; i < FR_COUNT(primitives); i++) {
        if (!fr_text_equal(primitives[i].name, name)) continue;
        fr_data_kind kind = primitives[i].kind;
        *out = (fr_data_type){NULL, kind, fr_data_is_time(kind) ? TIME_DIGITS : 0};
        return true;
    }
    return false;
}

/* Whether Iceberg lets a column go from the one type to the other. */
static bool widens(const fr_data_type *from, const fr_data_type *to) {
    if (from->kind == FR_DATA_DECIMAL)
        return to->kind == from->kind && to->scale == from->scale &&
               to->precision >= from->precision;
    return from->kind == to->kind || (from->kind == FR_DATA_INT32 && to->kind == FR_DATA_INT64) ||
           (from->kind == FR_DATA_FLOAT && to->kind == FR_DATA_DOUBLE);
}

json_t *fr_ice_field_named(const json_t *record, const char *name) {
    FR_ICE_EACH(field, json_object_get(record, "fields"))
    if (fr_name_equal(fr_ice_text(field, "name"), name)) return field;
    return NULL;
}

/* ---- Making and evolving ---- */

static fr_code fail_mismatch(const json_t *found, const fr_data_type *type, fr_error *err) {
    const char *name =
        json_is_string(found) ? json_string_value(found) : fr_ice_text(found, "type");
    return fr_fail(err, FR_E_INVALID,
                   "Declare it as the Iceberg table has it, or give it another name.",
                   "it is %s here, and %s in the Iceberg table", fr_data_type_name(type).text,
                   name ? name : "of no known type");
}

static fr_code evolve_primitive(json_t *holder, const char *key, const fr_data_type *type,
                                fr_error *err) {
    json_t *found = json_object_get(holder, key), *wanted = primitive_for(type);
    if (!wanted)
        return fr_fail(err, FR_E_UNSUPPORTED,
                       type->kind == FR_DATA_TIMESTAMP_NS ? "Declare it as TIMESTAMP(6)."
                                                          : "Write it as STRING, or as a number.",
                       "Iceberg has no type for %s", fr_data_type_name(type).text);
    fr_data_type theirs = {0}, ours = {0};
    bool is_known = read_primitive(json_string_value(found), &theirs);
    read_primitive(json_string_value(wanted), &ours);
    bool holds = is_known && widens(&ours, &theirs);
    bool grows = !holds && (!found || (is_known && widens(&theirs, &ours)));
    if (grows) json_object_set(holder, key, wanted);
    json_decref(wanted);
    return holds || grows ? FR_OK : fail_mismatch(found, type, err);
}

/* Of the type that `holder` has under `key`, or lacks so far. */
static fr_code evolve_type(json_t *holder, const char *key, const fr_data_type *type,
                           int64_t *last_id, fr_error *err) {
    if (type->child_count == 0) return evolve_primitive(holder, key, type, err);
    json_t *found = json_object_get(holder, key);
    if (!found)
        json_object_set_new(holder, key,
                            found = json_pack("{ss}", "type", nested_name(type->kind)));
    if (!fr_text_equal(fr_ice_text(found, "type"), nested_name(type->kind)))
        return fail_mismatch(found, type, err);
    if (type->kind == FR_DATA_ROW)
        return fr_ice_schema_evolve(found, (fr_schema){type->children, type->child_count}, last_id,
                                    err);
    for (size_t i = 0; i < type->child_count; i++) {
        const struct part *part = &parts_of(type->kind)[i];
        if (!json_object_get(found, part->id)) {
            fr_ice_set_number(found, part->id, ++*last_id);
            if (part->required) json_object_set_new(found, part->required, json_false());
        }
        FR_TRY(evolve_type(found, part->name, &type->children[i], last_id, err));
    }
    return FR_OK;
}

static size_t place_of(fr_schema columns, const char *name) {
    for (size_t i = 0; i < columns.count; i++) {
        if (fr_name_equal(columns.columns[i].name, name)) return i;
    }
    return FR_NO_COLUMN;
}

fr_code fr_ice_schema_evolve(json_t *schema, fr_schema columns, int64_t *last_id, fr_error *err) {
    if (!json_object_get(schema, "fields")) json_object_set_new(schema, "fields", json_array());
    json_t *fields = json_object_get(schema, "fields");
    FR_ICE_EACH(field, fields) {
        const char *name = fr_ice_text(field, "name");
        if (json_is_true(json_object_get(field, "required")) &&
            place_of(columns, name) == FR_NO_COLUMN)
            return fr_fail(err, FR_E_INVALID, "Add it to the table here.",
                           "the Iceberg table requires a column %s", name ? name : "");
    }
    for (size_t i = 0; i < columns.count; i++) {
        const fr_data_type *column = &columns.columns[i];
        json_t *field = fr_ice_field_named(schema, column->name);
        if (!field) {
            field = json_pack("{sI ss sb}", "id", (json_int_t)++ * last_id, "name", column->name,
                              "required", false);
            json_array_append_new(fields, field);
        }
        if (evolve_type(field, "type", column, last_id, err) != FR_OK)
            return fr_error_context(err, "column %s", column->name);
    }
    return FR_OK;
}

fr_code fr_ice_schema_new(const fr_connector_table *table, json_t **out, fr_error *err) {
    json_t *keys = json_array();
    *out = json_pack("{ss si so}", "type", "struct", "schema-id", 0, "identifier-field-ids", keys);
    FR_TRY(fr_ice_schema_evolve(*out, table->schema, &(int64_t){0}, err));
    for (size_t i = 0; i < table->schema.count; i++) {
        const fr_data_type *column = &table->schema.columns[i];
        json_object_set_new(fr_ice_field_named(*out, column->name), "required",
                            json_boolean(column->not_null));
    }
    for (size_t i = 0; i < table->primary_key.count; i++) {
        const fr_data_type *column =
            &table->schema.columns[place_of(table->schema, table->primary_key.items[i])];
        if (column->child_count || column->kind == FR_DATA_FLOAT || column->kind == FR_DATA_DOUBLE)
            return fr_fail(err, FR_E_UNSUPPORTED, "Leave the key out: updates do not need one.",
                           "column %s is %s, which Iceberg does not allow in a key", column->name,
                           fr_data_type_name(column).text);
        json_array_append(keys, json_object_get(fr_ice_field_named(*out, column->name), "id"));
    }
    return FR_OK;
}

int64_t fr_ice_schema_last_id(const json_t *schema) {
    static const char *const ids[] = {"id", "element-id", "key-id", "value-id"};
    static const char *const types[] = {"type", "element", "key", "value"};
    int64_t last = 0;
    for (size_t i = 0; json_is_object(schema) && i < FR_COUNT(ids); i++) {
        int64_t inner = fr_ice_schema_last_id(json_object_get(schema, types[i]));
        last = FR_MAX(FR_MAX(last, inner), fr_ice_number(schema, ids[i], 0));
    }
    FR_ICE_EACH(field, json_object_get(schema, "fields")) {
        int64_t inner = fr_ice_schema_last_id(field);
        last = FR_MAX(last, inner);
    }
    return last;
}

/* ---- Reading ---- */

static fr_code read_type(const json_t *json, fr_arena *arena, fr_data_type *type, fr_field_id *id,
                         fr_error *err) {
    if (read_primitive(json_string_value(json), type)) return FR_OK;
    const char *name = fr_ice_text(json, "type");
    const json_t *fields = json_object_get(json, "fields");
    type->kind = fields ? FR_DATA_ROW : fr_text_equal(name, "list") ? FR_DATA_ARRAY : FR_DATA_MAP;
    type->child_count = fields ? json_array_size(fields) : type->kind == FR_DATA_ARRAY ? 1 : 2;
    if (!fr_text_equal(name, nested_name(type->kind)) || type->child_count == 0)
        return fr_fail(err, FR_E_UNSUPPORTED, "Write to a table that freshet makes.",
                       "the Iceberg type %s is not supported",
                       json_is_string(json) ? json_string_value(json) : "with no fields");
    fr_data_type *types = fr_arena_alloc(arena, type->child_count, sizeof *types);
    fr_field_id *ids = fr_arena_alloc(arena, type->child_count, sizeof *ids);
    type->children = types;
    id->children = ids;
    for (size_t i = 0; i < type->child_count; i++) {
        const json_t *holder = fields ? json_array_get(fields, i) : json;
        struct part part =
            fields ? (struct part){"type", "id", "required"} : parts_of(type->kind)[i];
        const char *label = fields ? fr_ice_text(holder, "name") : part.name;
        if (!label) return fr_fail(err, FR_E_DATA, NULL, "an Iceberg field has no name");
        if (read_type(json_object_get(holder, part.name), arena, &types[i], &ids[i], err) != FR_OK)
            return fr_error_context(err, "column %s", label);
        types[i].name = fr_arena_strdup(arena, label);
        types[i].not_null = !part.required || json_is_true(json_object_get(holder, part.required));
        ids[i].id = (int32_t)fr_ice_number(holder, part.id, 0);
    }
    return FR_OK;
}

fr_code fr_ice_schema_read(const json_t *schema, fr_arena *arena, fr_numbered_schema *out,
                           fr_error *err) {
    fr_data_type whole = {0};
    fr_field_id id = {0};
    FR_TRY(read_type(schema, arena, &whole, &id, err));
    *out = (fr_numbered_schema){{whole.children, whole.child_count}, id.children};
    return FR_OK;
}

/* ---- Converting rows ---- */

static const fr_ice_origin *origins_of(fr_schema lake, fr_schema columns, bool by_name,
                                       fr_arena *arena) {
    fr_ice_origin *origins = fr_arena_alloc(arena, lake.count + 1, sizeof *origins);
    for (size_t i = 0; i < lake.count; i++) {
        const fr_data_type *to = &lake.columns[i];
        origins[i].place = by_name ? place_of(columns, to->name) : i;
        if (origins[i].place == FR_NO_COLUMN || to->child_count == 0) continue;
        const fr_data_type *from = &columns.columns[origins[i].place];
        origins[i].children = origins_of((fr_schema){to->children, to->child_count},
                                         (fr_schema){from->children, from->child_count},
                                         to->kind == FR_DATA_ROW, arena);
    }
    return origins;
}

const fr_ice_origin *fr_ice_origins(fr_schema lake, fr_schema columns, fr_arena *arena) {
    return origins_of(lake, columns, true, arena);
}

static fr_code convert_fields(const fr_ice_origin *origins, const fr_vector *from, size_t from_row,
                              fr_vector *to, size_t count, size_t row, fr_error *err);

static fr_code convert_value(const fr_ice_origin *origin, const fr_vector *from, size_t from_row,
                             fr_vector *to, size_t row, fr_error *err) {
    fr_data_kind kind = from->type->kind;
    size_t count = to->type->child_count;
    if (from->states[from_row] != FR_VALUE_SET) {
        if (!to->type->not_null) return FR_OK;
        return fr_fail(err, FR_E_DATA, "Use coalesce, or make the Iceberg column optional.",
                       "it is NULL, and the Iceberg table requires a value");
    }
    if (count > 0) {
        fr_vector_begin(to, row);
        if (kind == FR_DATA_ROW)
            return convert_fields(origin->children, from->children, from_row, to->children, count,
                                  row, err);
        fr_span span = FR_VECTOR_GET(from, fr_span, from_row);
        for (size_t item = span.offset; item < span.offset + span.length; item++)
            FR_TRY(convert_fields(origin->children, from->children, item, to->children, count,
                                  fr_vector_add_item(to, row), err));
    } else if (fr_data_holds_bytes(kind) || (kind == to->type->kind && from->width == to->width)) {
        fr_vector_copy(to, row, from, from_row);
    } else if (kind == FR_DATA_FLOAT) {
        FR_VECTOR_SET(to, double, row, FR_VECTOR_GET(from, float, from_row));
    } else {
        fr_int128 value = fr_vector_integer(from, from_row);
        if (value / fr_power_of_ten(FR_MOST_DECIMAL_DIGITS) != 0)
            return fr_fail(err, FR_E_DATA, "Write it as STRING.",
                           "Iceberg holds no integer of over 38 digits");
        fr_vector_set_integer(to, row, value);
    }
    return FR_OK;
}

static fr_code convert_fields(const fr_ice_origin *origins, const fr_vector *from, size_t from_row,
                              fr_vector *to, size_t count, size_t row, fr_error *err) {
    for (size_t i = 0; i < count; i++) {
        if (origins[i].place != FR_NO_COLUMN && convert_value(&origins[i], &from[origins[i].place],
                                                              from_row, &to[i], row, err) != FR_OK)
            return fr_error_context(err, "column %s", to[i].type->name);
    }
    return FR_OK;
}

fr_code fr_ice_convert_row(const fr_ice_origin *origins, const fr_batch *from, size_t row,
                           fr_batch *to, fr_error *err) {
    size_t added = fr_batch_add_row(to);
    to->changes[added] = from->changes[row];
    return convert_fields(origins, from->columns, row, to->columns, to->schema.count, added, err);
}
