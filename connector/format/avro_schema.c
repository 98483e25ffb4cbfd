#include "format/avro_schema.h"

#include "core/text.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

struct fr_avro_schema {
    fr_arena *arena;
    json_t *texts;  /* keeps the defaults alive */
    json_t *places; /* full name to place in `named` */
    FR_LIST(const fr_avro_type *) named;
};

static const char *const kind_names[] = {"null",   "boolean", "int",    "long",  "float",
                                         "double", "bytes",   "string", "fixed", "enum",
                                         "record", "array",   "map",    "union"};

const char *fr_avro_kind_name(fr_avro_kind kind) {
    return kind_names[kind];
}

fr_avro_schema *fr_avro_schema_new(void) {
    fr_avro_schema *schema = FR_NEW(fr_avro_schema);
    *schema = (fr_avro_schema){fr_arena_new(), json_array(), json_object()};
    return schema;
}

void fr_avro_schema_free(fr_avro_schema *schema) {
    if (!schema) return;
    json_decref(schema->texts);
    json_decref(schema->places);
    fr_arena_free(schema->arena);
    free(schema);
}

typedef struct parser {
    fr_avro_schema *schema;
    fr_error *err;
    int depth;
} parser;

#define INVALID(self, ...) fr_fail((self)->err, FR_E_DATA, NULL, __VA_ARGS__)

static const char *text_of(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

static const char *full_name(const parser *self, const char *space, const char *name) {
    if (strchr(name, '.') || !*space) return name;
    return fr_arena_printf(self->schema->arena, "%s.%s", space, name);
}

static const fr_avro_type *find_named(const parser *self, const char *name) {
    const json_t *place = json_object_get(self->schema->places, name);
    return place ? self->schema->named.items[json_integer_value(place)] : NULL;
}

static bool suits(const fr_logical *logical, const fr_avro_type *type) {
    switch (logical->kind) {
    case FR_LOGICAL_DECIMAL:
        return (type->kind == FR_AVRO_BYTES || type->kind == FR_AVRO_FIXED) &&
               logical->scale >= 0 && logical->scale <= FR_MOST_LOGICAL_SCALE;
    case FR_LOGICAL_SCALED_DECIMAL:
        return type->kind == FR_AVRO_RECORD && type->count == 2 &&
               type->members[0].type->kind == FR_AVRO_INT &&
               type->members[1].type->kind == FR_AVRO_BYTES;
    case FR_LOGICAL_UUID: return type->kind == FR_AVRO_STRING || type->size == 16;
    case FR_LOGICAL_DURATION: return type->size == 12;
    case FR_LOGICAL_JSON: return type->kind == FR_AVRO_STRING;
    default: return type->kind == FR_AVRO_INT || type->kind == FR_AVRO_LONG;
    }
}

static int small_number(const json_t *number) {
    const char *text = json_string_value(number);
    int64_t value = json_integer_value(number);
    if (text && !fr_parse_int(text, &value)) return -1;
    return value < 0 || value > INT16_MAX ? -1 : (int)value;
}

/* The specification says to ignore a logical type that is unknown or does not suit. */
static void read_logical(const json_t *json, fr_avro_type *type) {
    const char *names[] = {text_of(json, "logicalType"), text_of(json, "connect.name"), type->name};
    const json_t *scale = json_object_get(json, "scale");
    if (!scale) scale = json_object_get(json_object_get(json, "connect.parameters"), "scale");
    for (size_t i = 0; i < FR_COUNT(names) && type->logical.kind == FR_LOGICAL_NONE; i++) {
        if (!names[i]) continue;
        fr_logical logical = fr_logical_named((fr_bytes){names[i], strlen(names[i])});
        logical.precision = small_number(json_object_get(json, "precision"));
        logical.scale = small_number(scale);
        if (suits(&logical, type)) type->logical = logical;
    }
}

static fr_code parse_type(parser *self, json_t *json, const char *space, const fr_avro_type **out);

static void make_members(const parser *self, fr_avro_type *type, size_t count) {
    type->members = fr_arena_alloc(self->schema->arena, count, sizeof *type->members);
    type->count = count;
}

static fr_code parse_fields(parser *self, const json_t *json, const char *space,
                            fr_avro_type *type) {
    const json_t *fields = json_object_get(json, "fields");
    if (!json_is_array(fields)) return INVALID(self, "record %s has no fields", type->name);
    make_members(self, type, json_array_size(fields));
    for (size_t i = 0; i < type->count; i++) {
        const json_t *field = json_array_get(fields, i);
        fr_avro_member *member = &type->members[i];
        member->name = text_of(field, "name");
        if (!member->name || !*member->name)
            return INVALID(self, "field %zu of %s has no name", i + 1, type->name);
        member->default_value = json_object_get(field, "default");
        const json_t *aliases = json_object_get(field, "aliases");
        for (size_t a = 0; a < json_array_size(aliases); a++) {
            const char *alias = json_string_value(json_array_get(aliases, a));
            if (alias) FR_PUSH(self->schema->arena, member->aliases, alias);
        }
        if (parse_type(self, json_object_get(field, "type"), space, &member->type) != FR_OK)
            return self->depth > 3 ? self->err->code
                                   : fr_error_context(self->err, "field %s", member->name);
    }
    return FR_OK;
}

static fr_code parse_symbols(parser *self, const json_t *json, fr_avro_type *type) {
    const json_t *symbols = json_object_get(json, "symbols");
    if (!json_is_array(symbols)) return INVALID(self, "enum %s has no symbols", type->name);
    make_members(self, type, json_array_size(symbols));
    for (size_t i = 0; i < type->count; i++) {
        type->members[i].name = json_string_value(json_array_get(symbols, i));
        if (!type->members[i].name) return INVALID(self, "a symbol of %s is no string", type->name);
    }
    return FR_OK;
}

static fr_code parse_named(parser *self, const json_t *json, const char *space,
                           fr_avro_type *type) {
    fr_avro_schema *schema = self->schema;
    const char *name = text_of(json, "name");
    const char *own_space = text_of(json, "namespace");
    if (!name) return INVALID(self, "a %s has no name", kind_names[type->kind]);
    if (own_space) space = own_space;
    if (strlen(name) + strlen(space) > 1000) return INVALID(self, "a name is too long");
    type->name = full_name(self, space, name);
    json_object_set_new(schema->places, type->name, json_integer((json_int_t)schema->named.count));
    FR_PUSH(schema->arena, schema->named, type);

    if (type->kind == FR_AVRO_ENUM) return parse_symbols(self, json, type);
    if (type->kind == FR_AVRO_FIXED) {
        const json_t *size = json_object_get(json, "size");
        if (!json_is_integer(size) || json_integer_value(size) < 0)
            return INVALID(self, "fixed %s has no size", type->name);
        type->size = (size_t)json_integer_value(size);
        return FR_OK;
    }
    const char *dot = strrchr(type->name, '.');
    space = dot ? fr_arena_copy(schema->arena, type->name, (size_t)(dot - type->name)) : "";
    return parse_fields(self, json, space, type);
}

static fr_code parse_union(parser *self, const json_t *json, const char *space,
                           fr_avro_type *type) {
    type->kind = FR_AVRO_UNION;
    make_members(self, type, json_array_size(json));
    for (size_t i = 0; i < type->count; i++) {
        FR_TRY(parse_type(self, json_array_get(json, i), space, &type->members[i].type));
        if (type->members[i].type->kind == FR_AVRO_UNION)
            return INVALID(self, "a union holds another union");
    }
    return FR_OK;
}

static fr_code parse_definition(parser *self, json_t *json, const char *space,
                                const fr_avro_type **out) {
    json_t *inner = json_object_get(json, "type");
    if (inner && !json_is_string(inner)) return parse_type(self, inner, space, out);
    fr_avro_type *type = FR_ARENA_NEW(self->schema->arena, fr_avro_type);
    *out = type;
    if (json_is_array(json)) return parse_union(self, json, space, type);
    const char *name = json_string_value(inner ? inner : json);
    if (!name) return INVALID(self, "a type is missing");
    fr_avro_kind after_last = inner ? FR_AVRO_UNION : FR_AVRO_FIXED;
    while (type->kind < after_last && strcmp(name, kind_names[type->kind]) != 0) type->kind++;
    if (type->kind == after_last) {
        *out = find_named(self, full_name(self, space, name));
        if (!*out) *out = find_named(self, name);
        return *out ? FR_OK : INVALID(self, "there is no type called %s", name);
    }
    if (type->kind == FR_AVRO_ARRAY || type->kind == FR_AVRO_MAP) {
        make_members(self, type, 1);
        return parse_type(self,
                          json_object_get(json, type->kind == FR_AVRO_MAP ? "values" : "items"),
                          space, &type->members->type);
    }
    if (type->kind >= FR_AVRO_FIXED) FR_TRY(parse_named(self, json, space, type));
    read_logical(json, type);
    return FR_OK;
}

static fr_code parse_type(parser *self, json_t *json, const char *space, const fr_avro_type **out) {
    if (self->depth == FR_MOST_DEPTH)
        return INVALID(self, "it is nested more than %d deep", FR_MOST_DEPTH);
    self->depth++;
    fr_code rc = parse_definition(self, json, space, out);
    self->depth--;
    return rc;
}

fr_code fr_avro_schema_parse(fr_avro_schema *schema, fr_bytes text, const fr_avro_type **out,
                             fr_error *err) {
    if (text.size > FR_MOST_SCHEMA_BYTES)
        return fr_fail(err, FR_E_LIMIT, NULL, "the Avro schema is longer than %zu MB",
                       FR_MOST_SCHEMA_BYTES >> 20);
    json_error_t problem;
    json_t *json = json_loadb(text.data, text.size, JSON_DECODE_ANY | JSON_ALLOW_NUL, &problem);
    if (!json)
        return fr_fail(err, FR_E_DATA, NULL, "the Avro schema is not JSON: line %d: %s",
                       problem.line, problem.text);
    json_array_append_new(schema->texts, json);
    parser self = {.schema = schema, .err = err};
    if (parse_type(&self, json, "", out) == FR_OK) return FR_OK;
    return fr_error_context(err, "the Avro schema is not valid");
}

const fr_avro_type *fr_avro_without_null(const fr_avro_type *type) {
    if (type->kind != FR_AVRO_UNION) return type;
    const fr_avro_type *found = NULL;
    for (size_t i = 0; i < type->count; i++) {
        if (type->members[i].type->kind == FR_AVRO_NULL) continue;
        if (found) return type;
        found = type->members[i].type;
    }
    return found ? found : type;
}

const fr_avro_member *fr_avro_field(const fr_avro_type *record, const char *name) {
    for (size_t i = 0; record && record->kind == FR_AVRO_RECORD && i < record->count; i++)
        if (strcmp(record->members[i].name, name) == 0) return &record->members[i];
    return NULL;
}
