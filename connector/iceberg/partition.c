#include "iceberg/partition.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "core/number.h"
#include "core/value_text.h"
#include "iceberg/config.h"

enum { IDENTITY, YEAR, MONTH, DAY, HOUR, VOID, TRANSFORMS };
static const char *const transforms[] = {"identity", "year", "month", "day", "hour", "void"};

#define LOGICAL(base, name) "{\"type\":\"" base "\",\"logicalType\":\"" name
/* The types that a partition's values may have. */
static const struct value_type {
    fr_data_kind kind;
    size_t width;
    const char *avro;
} value_types[] = {
    {FR_DATA_BOOLEAN, 1, "\"boolean\""},
    {FR_DATA_INT32, 4, "\"int\""},
    {FR_DATA_INT64, 8, "\"long\""},
    {FR_DATA_STRING, 0, "\"string\""},
    {FR_DATA_DATE, 4, LOGICAL("int", "date") "\"}"},
    {FR_DATA_TIMESTAMP, 8, LOGICAL("long", "timestamp-micros") "\",\"adjust-to-utc\":false}"},
    {FR_DATA_TIMESTAMP_TZ, 8, LOGICAL("long", "timestamp-micros") "\",\"adjust-to-utc\":true}"},
};

static int transform_named(const char *name) {
    int transform = 0;
    while (transform < TRANSFORMS && !fr_name_equal(transforms[transform], name)) transform++;
    return transform;
}

/* ---- Reading a spec ---- */

static fr_code find_type(const char *name, const fr_data_type *column,
                         const struct value_type **out, fr_error *err) {
    int transform = transform_named(name);
    bool has_time = column->kind == FR_DATA_TIMESTAMP || column->kind == FR_DATA_TIMESTAMP_TZ;
    bool is_of_time = transform >= YEAR && transform <= HOUR;
    if (is_of_time && !has_time && (transform == HOUR || column->kind != FR_DATA_DATE))
        return fr_fail(err, FR_E_INVALID, "Give it a timestamp.",
                       "column %s is %s, which has no %s", column->name,
                       fr_data_type_name(column).text, name);
    fr_data_kind kind = column->kind;
    if (is_of_time || fr_text_starts(name, "bucket"))
        kind = transform == DAY ? FR_DATA_DATE : FR_DATA_INT32;
    for (*out = value_types; *out < value_types + FR_COUNT(value_types); ++*out) {
        if ((*out)->kind == kind) return FR_OK;
    }
    return fr_fail(err, FR_E_UNSUPPORTED, "Partition by text, an integer, a date or a timestamp.",
                   "partitioning by column %s, which is %s, is not supported", column->name,
                   fr_data_type_name(column).text);
}

/* Readers go by the field's id, so any legal name will do for one that Avro does not allow. */
static const char *avro_name(const char *name, int64_t id, fr_arena *arena) {
    const char *at = name;
    while (at && (isalnum((unsigned char)*at) || *at == '_')) at++;
    if (at != name && !*at && !fr_is_digit(*name)) return name;
    return fr_arena_printf(arena, "_field_%" PRId64, id);
}

fr_code fr_ice_spec_read(const json_t *spec, const fr_numbered_schema *schema, fr_arena *arena,
                         fr_ice_spec *out, fr_error *err) {
    const json_t *fields = json_object_get(spec, "fields");
    if (!json_is_array(fields))
        return fr_fail(err, FR_E_DATA, NULL, "the table's metadata lacks a partition spec");
    char *text = json_dumps(fields, JSON_COMPACT);
    *out = (fr_ice_spec){fr_ice_number(spec, "spec-id", 0),
                         .fields_json = fr_arena_strdup(arena, text), .avro_fields = ""};
    free(text);
    FR_ICE_EACH(field, fields) {
        const char *name = fr_ice_text(field, "transform");
        int64_t id = fr_ice_number(field, "field-id", 0);
        size_t column = 0;
        while (column < schema->types.count &&
               schema->ids[column].id != fr_ice_number(field, "source-id", -1))
            column++;
        if (!name || column == schema->types.count)
            return fr_fail(err, FR_E_UNSUPPORTED, "Write to a table that freshet makes.",
                           "partitioning by a nested or dropped column is not supported");
        const struct value_type *type = NULL;
        FR_TRY(find_type(name, &schema->types.columns[column], &type, err));
        if (transform_named(name) == TRANSFORMS) out->unwritable = fr_arena_strdup(arena, name);
        out->avro_fields = fr_arena_printf(
            arena,
            "%s%s{\"name\":\"%s\",\"type\":[\"null\",%s],\"default\":null,\"field-id\":%" PRId64
            "}",
            out->avro_fields, out->fields.count ? "," : "",
            avro_name(fr_ice_text(field, "name"), id, arena), type->avro, id);
        FR_PUSH(arena, out->fields, {transform_named(name), column, type->width});
    }
    return FR_OK;
}

bool fr_ice_specs_agree(const json_t *a, const json_t *b) {
    const json_t *ours = json_object_get(a, "fields"), *theirs = json_object_get(b, "fields");
    size_t matched = 0;
    FR_ICE_EACH(one, ours) {
        FR_ICE_EACH(other, theirs) {
            matched +=
                fr_ice_number(one, "source-id", 0) == fr_ice_number(other, "source-id", 0) &&
                fr_text_equal(fr_ice_text(one, "transform"), fr_ice_text(other, "transform"));
        }
    }
    return matched == json_array_size(ours) && matched == json_array_size(theirs);
}

/* ---- Declaring one ---- */

static fr_code add_field(json_t *fields, const json_t *schema, int transform, const char *name,
                         fr_arena *arena, fr_error *err) {
    const json_t *column = fr_ice_field_named(schema, name);
    if (!column)
        return fr_fail(err, FR_E_INVALID, "Write it as in 'day(ts), region'.",
                       "'partitioning' names \"%s\", which is not a column", name);
    int64_t source = fr_ice_number(column, "id", 0);
    name = fr_ice_text(column, "name");
    if (fr_ice_find(fields, "source-id", source))
        return fr_fail(err, FR_E_INVALID, "Keep the finest of them.",
                       "the table is partitioned by column %s twice", name);
    if (transform != IDENTITY) name = fr_arena_printf(arena, "%s_%s", name, transforms[transform]);
    while (transform != IDENTITY && fr_ice_field_named(schema, name))
        name = fr_arena_printf(arena, "%s_", name);
    json_array_append_new(
        fields, json_pack("{ss ss sI sI}", "name", name, "transform", transforms[transform],
                          "source-id", (json_int_t)source, "field-id",
                          (json_int_t)(FR_ICE_FIRST_PARTITION_ID + json_array_size(fields))));
    return FR_OK;
}

static char *trimmed(char *text) {
    static const char padding[] = " \t\r\n`\"";
    text += strspn(text, padding);
    for (char *end = text + strlen(text); end > text && strchr(padding, end[-1]);) *--end = '\0';
    return text;
}

/* "region", "day(ts)", or Spark's "days(ts)". */
static fr_code add_term(json_t *fields, const json_t *schema, char *term, fr_arena *arena,
                        fr_error *err) {
    char *inside = strchr(term, '(');
    if (!inside) return add_field(fields, schema, IDENTITY, trimmed(term), arena, err);
    *inside++ = '\0';
    char *name = trimmed(term), *last = name + strlen(name) - (*name != '\0');
    if (*last == 's' || *last == 'S') *last = '\0';
    if (transform_named(name) > HOUR)
        return fr_fail(err, FR_E_UNSUPPORTED, "Use year, month, day, hour, or a column itself.",
                       "the partition transform '%s' is not supported", name);
    inside = trimmed(inside);
    if (*inside && inside[strlen(inside) - 1] == ')') inside[strlen(inside) - 1] = '\0';
    return add_field(fields, schema, transform_named(name), trimmed(inside), arena, err);
}

static fr_code declare(const fr_connector_table *table, const json_t *schema, json_t *spec,
                       fr_arena *arena, fr_error *err) {
    json_t *fields = json_object_get(spec, "fields");
    for (size_t i = 0; i < table->partition_columns.count; i++)
        FR_TRY(add_field(fields, schema, IDENTITY, table->partition_columns.items[i], arena, err));
    char *rest = fr_arena_strdup(arena, ((const fr_ice_config *)table->config)->partitioning);
    for (char *term; (term = strsep(&rest, ",;"));)
        FR_TRY(add_term(fields, schema, term, arena, err));
    fr_numbered_schema types;
    FR_TRY(fr_ice_schema_read(schema, arena, &types, err));
    return fr_ice_spec_read(spec, &types, arena, &(fr_ice_spec){0}, err);
}

fr_code fr_ice_spec_new(const fr_connector_table *table, const json_t *schema, json_t **out,
                        fr_error *err) {
    fr_arena *arena = fr_arena_new();
    *out = json_pack("{si s[]}", "spec-id", 0, "fields");
    fr_code rc = declare(table, schema, *out, arena, err);
    fr_arena_free(arena);
    return rc;
}

/* ---- Values ---- */

/* Each counts from 1970, in UTC. */
static int64_t apply(int transform, fr_civil_time time) {
    enum { SECONDS_A_DAY = 86400, SECONDS_AN_HOUR = 3600 };
    if (transform == DAY) return time.days;
    if (transform == HOUR) return time.days * 24 + time.nanos / FR_NANOS_A_SECOND / SECONDS_AN_HOUR;
    struct tm date = {0};
    gmtime_r(&(time_t){time.days * SECONDS_A_DAY}, &date);
    int64_t years = date.tm_year - 70;
    return transform == YEAR ? years : years * 12 + date.tm_mon;
}

static fr_code add_value(int transform, const fr_vector *vector, size_t row, fr_buffer *out,
                         fr_error *err) {
    if (vector->states[row] != FR_VALUE_SET || transform == VOID) {
        fr_buffer_text(out, "null");
    } else if (vector->type->kind == FR_DATA_STRING) {
        fr_bytes text = fr_vector_string(vector, row);
        fr_buffer_json_string(out, text.data, text.size);
    } else if (vector->type->kind == FR_DATA_BOOLEAN) {
        fr_buffer_text(out, FR_VECTOR_GET(vector, bool, row) ? "true" : "false");
    } else if (transform == IDENTITY) {
        fr_buffer_decimal(out, fr_vector_integer(vector, row), 0);
    } else {
        int64_t value = fr_vector_time_is_finite(vector, row)
                            ? apply(transform, fr_vector_time(vector, row))
                            : INT64_MAX;
        if (value != (int32_t)value)
            return fr_fail(err, FR_E_DATA, "Write NULL for such a time.",
                           "column %s: an infinite or very distant time lies in no %s",
                           vector->type->name, transforms[transform]);
        fr_buffer_decimal(out, value, 0);
    }
    return FR_OK;
}

fr_code fr_ice_partition_of(const fr_ice_spec *spec, const fr_batch *batch, size_t row,
                            fr_buffer *out, fr_error *err) {
    fr_buffer_clear(out);
    fr_buffer_char(out, '[');
    FR_EACH (field, spec->fields) {
        if (field != spec->fields.items) fr_buffer_char(out, ',');
        FR_TRY(add_value(field->transform, &batch->columns[field->column], row, out, err));
    }
    fr_buffer_char(out, ']');
    return FR_OK;
}

static int64_t number_of(const json_t *value) {
    return json_is_true(value) ? 1 : json_integer_value(value);
}

static bool is_less(const json_t *a, const json_t *b) {
    if (!json_is_string(a) || !json_is_string(b)) return number_of(a) < number_of(b);
    size_t a_size = json_string_length(a), b_size = json_string_length(b);
    int order = memcmp(json_string_value(a), json_string_value(b), FR_MIN(a_size, b_size));
    return order ? order < 0 : a_size < b_size;
}

static json_t *as_bound(json_t *value, size_t width) {
    if (!value) return json_null();
    if (width == 0) return json_incref(value);
    return json_stringn_nocheck((const char *)&(int64_t){number_of(value)}, width);
}

json_t *fr_ice_partitions_summary(const fr_ice_spec *spec, const json_t *partitions) {
    json_t *summary = json_array();
    for (size_t i = 0; i < spec->fields.count; i++) {
        json_t *lower = NULL, *upper = NULL;
        bool has_null = false;
        FR_ICE_EACH(partition, partitions) {
            json_t *value = json_array_get(partition, i);
            has_null |= json_is_null(value);
            if (json_is_null(value)) continue;
            if (!lower || is_less(value, lower)) lower = value;
            if (!upper || is_less(upper, value)) upper = value;
        }
        size_t width = spec->fields.items[i].width;
        json_array_append_new(summary,
                              json_pack("{sb sb so so}", "contains_null", has_null, "contains_nan",
                                        false, "lower_bound", as_bound(lower, width), "upper_bound",
                                        as_bound(upper, width)));
    }
    return summary;
}
