/* Column types as Avro types, and the other way round. */
#include "format/avro_schema.h"

static fr_avro_type *new_type(fr_arena *arena, fr_avro_kind kind, size_t count) {
    fr_avro_type *type = FR_ARENA_NEW(arena, fr_avro_type);
    *type = (fr_avro_type){.kind = kind, .name = "record", .count = count};
    type->members = fr_arena_alloc(arena, count, sizeof *type->members);
    return type;
}

static bool fill_scalar(const fr_data_type *column, fr_avro_type *type) {
    int64_t unit = column->precision <= 3 ? 1000000 : column->precision <= 6 ? 1000 : 1;
    switch (column->kind) {
    case FR_DATA_BOOLEAN: type->kind = FR_AVRO_BOOLEAN; break;
    case FR_DATA_INT8:
    case FR_DATA_INT16:
    case FR_DATA_INT32:
    case FR_DATA_UINT8:
    case FR_DATA_UINT16: type->kind = FR_AVRO_INT; break;
    case FR_DATA_UINT32:
    case FR_DATA_INT64: type->kind = FR_AVRO_LONG; break;
    case FR_DATA_FLOAT: type->kind = FR_AVRO_FLOAT; break;
    case FR_DATA_DOUBLE: type->kind = FR_AVRO_DOUBLE; break;
    case FR_DATA_STRING:
    case FR_DATA_JSON:
    case FR_DATA_UUID: type->kind = FR_AVRO_STRING; break;
    case FR_DATA_BYTES: type->kind = FR_AVRO_BYTES; break;
    case FR_DATA_DECIMAL:
        *type = (fr_avro_type){FR_AVRO_BYTES, {FR_LOGICAL_DECIMAL, .scale = column->scale}};
        break;
    case FR_DATA_DATE:
        *type = (fr_avro_type){FR_AVRO_INT, {FR_LOGICAL_DATE, FR_NANOS_A_DAY}};
        break;
    case FR_DATA_TIME: *type = (fr_avro_type){FR_AVRO_INT, {FR_LOGICAL_TIME, 1000000}}; break;
    case FR_DATA_TIMESTAMP:
    case FR_DATA_TIMESTAMP_TZ:
    case FR_DATA_TIMESTAMP_NS:
        *type = (fr_avro_type){FR_AVRO_LONG, {FR_LOGICAL_TIMESTAMP, unit}};
        break;
    default: return false;
    }
    return true;
}

static const fr_avro_type *type_of_column(fr_arena *arena, const fr_data_type *column) {
    bool is_map = column->kind == FR_DATA_MAP;
    fr_avro_kind kind = is_map                          ? FR_AVRO_MAP
                        : column->kind == FR_DATA_ARRAY ? FR_AVRO_ARRAY
                                                        : FR_AVRO_RECORD;
    fr_avro_type *type = new_type(arena, kind, column->child_count - is_map);
    if (column->child_count == 0 && !fill_scalar(column, type)) return NULL;
    for (size_t i = 0; i < type->count; i++) {
        const fr_data_type *child = &column->children[i + is_map];
        type->members[i] = (fr_avro_member){child->name, type_of_column(arena, child)};
        if (!type->members[i].type) return NULL;
    }
    if (column->not_null) return type;
    fr_avro_type *nullable = new_type(arena, FR_AVRO_UNION, 2);
    nullable->members[0].type = new_type(arena, FR_AVRO_NULL, 0);
    nullable->members[1].type = type;
    return nullable;
}

fr_code fr_avro_type_of_columns(fr_arena *arena, const fr_targets *targets,
                                const fr_avro_type **out, fr_error *err) {
    fr_avro_type *record = new_type(arena, FR_AVRO_RECORD, targets->count);
    for (size_t i = 0; i < targets->count; i++) {
        const fr_target *target = &targets->items[i];
        record->members[i] =
            (fr_avro_member){target->name.data, type_of_column(arena, target->type)};
        if (!record->members[i].type)
            return fr_fail(err, FR_E_UNSUPPORTED,
                           "Give the writer's schema in the 'schema' option.",
                           "the type of column %s has no usual Avro type", target->type->name);
    }
    *out = record;
    return FR_OK;
}

/* A record that holds itself, or that opens out without end, becomes JSON. */
typedef struct ancestors {
    const fr_avro_type *type;
    const struct ancestors *outer;
    int depth;
} ancestors;
enum { MOST_TYPES = 20000, MOST_TYPE_DEPTH = 20 };

static fr_data_type column_of(fr_arena *arena, const fr_avro_type *type, const ancestors *outer,
                              size_t *made) {
    static const fr_data_kind kinds[] = {
        [FR_AVRO_NULL] = FR_DATA_STRING, [FR_AVRO_BOOLEAN] = FR_DATA_BOOLEAN,
        [FR_AVRO_INT] = FR_DATA_INT32,   [FR_AVRO_LONG] = FR_DATA_INT64,
        [FR_AVRO_FLOAT] = FR_DATA_FLOAT, [FR_AVRO_DOUBLE] = FR_DATA_DOUBLE,
        [FR_AVRO_BYTES] = FR_DATA_BYTES, [FR_AVRO_STRING] = FR_DATA_STRING,
        [FR_AVRO_FIXED] = FR_DATA_BYTES, [FR_AVRO_ENUM] = FR_DATA_STRING,
        [FR_AVRO_RECORD] = FR_DATA_ROW,  [FR_AVRO_ARRAY] = FR_DATA_ARRAY,
        [FR_AVRO_MAP] = FR_DATA_MAP,     [FR_AVRO_UNION] = FR_DATA_JSON,
    };
    type = fr_avro_without_null(type);
    if (type->logical.kind != FR_LOGICAL_NONE) return fr_logical_column(&type->logical);
    fr_data_type column = {.kind = kinds[type->kind]};
    if (column.kind < FR_DATA_ROW) return column;
    ancestors here = {type, outer, outer ? outer->depth + 1 : 0};
    *made += type->count;
    bool endless = here.depth > MOST_TYPE_DEPTH || (outer && *made > MOST_TYPES);
    for (; outer; outer = outer->outer) endless |= outer->type == type;
    if (endless || type->count == 0) return (fr_data_type){.kind = FR_DATA_JSON};

    bool is_map = type->kind == FR_AVRO_MAP;
    column.child_count = type->count + is_map;
    fr_data_type *children = fr_arena_alloc(arena, column.child_count, sizeof *children);
    column.children = children;
    if (is_map) *children++ = (fr_data_type){"key", FR_DATA_STRING};
    for (size_t i = 0; i < type->count; i++) {
        const char *name = type->members[i].name;
        children[i] = column_of(arena, type->members[i].type, &here, made);
        children[i].name = name ? fr_arena_strdup(arena, name) : is_map ? "value" : "element";
    }
    return column;
}

fr_schema fr_avro_columns_of_type(fr_arena *arena, const fr_avro_type *type) {
    size_t made = 0;
    fr_data_type *column = FR_ARENA_NEW(arena, fr_data_type);
    *column = column_of(arena, type, NULL, &made);
    if (column->kind == FR_DATA_ROW) return (fr_schema){column->children, column->child_count};
    column->name = "value";
    return (fr_schema){column, 1};
}
