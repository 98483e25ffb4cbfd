#include "store/batch_types.h"

#include "core/text.h"
#include "store/batch_scan.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* The first entry of a kind gives its name and its DuckDB type. */
static const struct scalar {
    const char *name;
    fr_data_kind kind;
    duckdb_type engine;
    uint8_t precision;
} scalars[] = {
    {"BOOLEAN", FR_DATA_BOOLEAN, DUCKDB_TYPE_BOOLEAN},
    {"TINYINT", FR_DATA_INT8, DUCKDB_TYPE_TINYINT},
    {"SMALLINT", FR_DATA_INT16, DUCKDB_TYPE_SMALLINT},
    {"INTEGER", FR_DATA_INT32, DUCKDB_TYPE_INTEGER},
    {"BIGINT", FR_DATA_INT64, DUCKDB_TYPE_BIGINT},
    {"HUGEINT", FR_DATA_INT128, DUCKDB_TYPE_HUGEINT},
    {"UTINYINT", FR_DATA_UINT8, DUCKDB_TYPE_UTINYINT},
    {"USMALLINT", FR_DATA_UINT16, DUCKDB_TYPE_USMALLINT},
    {"UINTEGER", FR_DATA_UINT32, DUCKDB_TYPE_UINTEGER},
    {"UBIGINT", FR_DATA_UINT64, DUCKDB_TYPE_UBIGINT},
    {"FLOAT", FR_DATA_FLOAT, DUCKDB_TYPE_FLOAT},
    {"DOUBLE", FR_DATA_DOUBLE, DUCKDB_TYPE_DOUBLE},
    {"VARCHAR", FR_DATA_STRING, DUCKDB_TYPE_VARCHAR},
    {"BLOB", FR_DATA_BYTES, DUCKDB_TYPE_BLOB},
    {"JSON", FR_DATA_JSON, DUCKDB_TYPE_VARCHAR},
    {"UUID", FR_DATA_UUID, DUCKDB_TYPE_UUID},
    {"DATE", FR_DATA_DATE, DUCKDB_TYPE_DATE},
    {"TIME", FR_DATA_TIME, DUCKDB_TYPE_TIME, 6},
    {"TIMESTAMP", FR_DATA_TIMESTAMP, DUCKDB_TYPE_TIMESTAMP, 6},
    {"TIMESTAMP WITH TIME ZONE", FR_DATA_TIMESTAMP_TZ, DUCKDB_TYPE_TIMESTAMP_TZ, 6},
    {"TIMESTAMP_NS", FR_DATA_TIMESTAMP_NS, DUCKDB_TYPE_TIMESTAMP_NS, 9},
    {"INTERVAL", FR_DATA_INTERVAL, DUCKDB_TYPE_INTERVAL},
    {"TIMESTAMP_S", FR_DATA_TIMESTAMP, DUCKDB_TYPE_TIMESTAMP, 0},
    {"TIMESTAMP_MS", FR_DATA_TIMESTAMP, DUCKDB_TYPE_TIMESTAMP, 3},
    {"TIMESTAMPTZ", FR_DATA_TIMESTAMP_TZ, DUCKDB_TYPE_TIMESTAMP_TZ, 6},
    {"INT", FR_DATA_INT32, DUCKDB_TYPE_INTEGER},
    {"VARIANT", FR_DATA_JSON, DUCKDB_TYPE_VARCHAR},
};

static const struct scalar *scalar_of(fr_data_kind kind) {
    const struct scalar *scalar = scalars;
    while (scalar->kind != kind) scalar++;
    return scalar;
}

typedef struct type_parser {
    fr_arena *arena;
    const char *at;
} type_parser;

static bool take(type_parser *parser, const char *text) {
    parser->at += strspn(parser->at, " ");
    if (!fr_text_starts(parser->at, text)) return false;
    parser->at += strlen(text);
    return true;
}

static uint8_t take_number(type_parser *parser) {
    char *end = NULL;
    long number = strtol(parser->at, &end, 10);
    parser->at = end;
    return (uint8_t)number;
}

static const char *take_name(type_parser *parser) {
    if (!take(parser, "\"")) {
        size_t size = strcspn(parser->at, " ");
        parser->at += size;
        return fr_arena_copy(parser->arena, parser->at - size, size);
    }
    FR_LIST(char) name = {0};
    for (; *parser->at; parser->at++) {
        if (*parser->at == '"' && *++parser->at != '"') break;
        FR_PUSH(parser->arena, name, *parser->at);
    }
    return fr_arena_copy(parser->arena, name.items, name.count);
}

static bool take_scalar(type_parser *parser, fr_data_type *out) {
    size_t size = strcspn(parser->at, ",()[");
    for (size_t i = 0; i < FR_COUNT(scalars); i++) {
        if (strlen(scalars[i].name) != size || !take(parser, scalars[i].name)) continue;
        out->kind = scalars[i].kind;
        out->precision = scalars[i].precision;
        return true;
    }
    return false;
}

static bool take_type(type_parser *parser, const char *name, fr_data_type *out) {
    FR_LIST(fr_data_type) children = {0};
    fr_data_type child;
    *out = (fr_data_type){.name = name};
    if (take(parser, "STRUCT(")) {
        out->kind = FR_DATA_ROW;
        do {
            if (!take_type(parser, take_name(parser), &child)) return false;
            FR_PUSH(parser->arena, children, child);
        } while (take(parser, ","));
        if (!take(parser, ")")) return false;
    } else if (take(parser, "MAP(")) {
        out->kind = FR_DATA_MAP;
        if (!take_type(parser, "key", &child) || !take(parser, ",")) return false;
        FR_PUSH(parser->arena, children, child);
        if (!take_type(parser, "value", &child) || !take(parser, ")")) return false;
        FR_PUSH(parser->arena, children, child);
    } else if (take(parser, "DECIMAL(")) {
        out->kind = FR_DATA_DECIMAL;
        out->precision = take_number(parser);
        if (take(parser, ",")) out->scale = take_number(parser);
        if (!take(parser, ")") || out->precision > 38 || out->scale > out->precision) return false;
    } else if (!take_scalar(parser, out)) {
        return false;
    }
    out->children = children.items;
    out->child_count = children.count;
    while (take(parser, "[]")) {
        fr_data_type *element = FR_ARENA_NEW(parser->arena, fr_data_type);
        *element = *out;
        element->name = "element";
        *out = (fr_data_type){name, FR_DATA_ARRAY, .children = element, .child_count = 1};
    }
    return true;
}

fr_code fr_data_type_parse(fr_arena *arena, const char *name, const char *type,
                           const char *declared_type, fr_data_type *out, fr_error *err) {
    type_parser parser = {arena, type};
    if (!take_type(&parser, fr_arena_strdup(arena, name), out) || *parser.at)
        return fr_fail(err, FR_E_UNSUPPORTED,
                       "Declare it as STRING, JSON or an ARRAY, and cast it in a query.",
                       "column %s has the type %s, which connectors and formats do not carry", name,
                       type);
    bool is_time = out->kind >= FR_DATA_TIME && out->kind <= FR_DATA_TIMESTAMP_NS;
    const char *bracket = is_time && declared_type ? strchr(declared_type, '(') : NULL;
    if (bracket) {
        parser.at = bracket + 1;
        uint8_t declared = take_number(&parser);
        out->precision = FR_MIN(out->precision, declared);
    }
    return FR_OK;
}

fr_code fr_data_type_of_column(fr_arena *arena, const fr_column *column, fr_data_type *out,
                               fr_error *err) {
    FR_TRY(fr_data_type_parse(arena, column->name, column->type, column->declared_type, out, err));
    out->not_null = column->not_null;
    return FR_OK;
}

void fr_data_type_sql(fr_sql *sql, const fr_data_type *type) {
    switch (type->kind) {
    case FR_DATA_DECIMAL: FR_SQL(sql, "DECIMAL(%d,%d)", type->precision, type->scale); break;
    case FR_DATA_ARRAY:
        fr_data_type_sql(sql, type->children);
        FR_SQL(sql, "[]");
        break;
    case FR_DATA_ROW:
    case FR_DATA_MAP:
        FR_SQL(sql, "%V(", type->kind == FR_DATA_ROW ? "STRUCT" : "MAP");
        for (size_t i = 0; i < type->child_count; i++) {
            fr_sql_comma(sql, i);
            if (type->kind == FR_DATA_ROW) FR_SQL(sql, "%I ", type->children[i].name);
            fr_data_type_sql(sql, &type->children[i]);
        }
        FR_SQL(sql, ")");
        break;
    default: FR_SQL(sql, "%V", scalar_of(type->kind)->name);
    }
}

static duckdb_logical_type nested_logical(const fr_data_type *type) {
    duckdb_logical_type *children = fr_alloc(type->child_count, sizeof(duckdb_logical_type));
    const char **names = fr_alloc(type->child_count, sizeof *names);
    for (size_t i = 0; i < type->child_count; i++) {
        children[i] = fr_data_type_logical(&type->children[i]);
        names[i] = type->children[i].name;
    }
    duckdb_logical_type logical = NULL;
    if (type->kind == FR_DATA_ARRAY)
        logical = duckdb_create_list_type(children[0]);
    else if (type->kind == FR_DATA_MAP)
        logical = duckdb_create_map_type(children[0], children[1]);
    else
        logical = duckdb_create_struct_type(children, names, type->child_count);
    for (size_t i = 0; i < type->child_count; i++) duckdb_destroy_logical_type(&children[i]);
    free(children);
    free(names);
    return logical;
}

duckdb_logical_type fr_data_type_logical(const fr_data_type *type) {
    if (type->child_count > 0) return nested_logical(type);
    if (type->kind == FR_DATA_DECIMAL)
        return duckdb_create_decimal_type(type->precision, type->scale);
    duckdb_logical_type logical = duckdb_create_logical_type(scalar_of(type->kind)->engine);
    if (type->kind == FR_DATA_JSON) duckdb_logical_type_set_alias(logical, "JSON");
    return logical;
}
