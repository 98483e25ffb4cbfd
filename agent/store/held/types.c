/* How DuckDB's types lie in memory, and how their values compare. */
#include "core/text.h"
#include "store/held/columns.h"

#include <stdlib.h>
#include <string.h>

static const fr_held_type flat_types[] = {
    {NULL, DUCKDB_TYPE_BOOLEAN, FR_HELD_UNSIGNED, 1, "BOOLEAN"},
    {NULL, DUCKDB_TYPE_TINYINT, FR_HELD_SIGNED, 1, "TINYINT"},
    {NULL, DUCKDB_TYPE_SMALLINT, FR_HELD_SIGNED, 2, "SMALLINT"},
    {NULL, DUCKDB_TYPE_INTEGER, FR_HELD_SIGNED, 4, "INTEGER"},
    {NULL, DUCKDB_TYPE_BIGINT, FR_HELD_SIGNED, 8, "BIGINT"},
    {NULL, DUCKDB_TYPE_HUGEINT, FR_HELD_SIGNED, 16, "HUGEINT"},
    {NULL, DUCKDB_TYPE_UTINYINT, FR_HELD_UNSIGNED, 1, "UTINYINT"},
    {NULL, DUCKDB_TYPE_USMALLINT, FR_HELD_UNSIGNED, 2, "USMALLINT"},
    {NULL, DUCKDB_TYPE_UINTEGER, FR_HELD_UNSIGNED, 4, "UINTEGER"},
    {NULL, DUCKDB_TYPE_UBIGINT, FR_HELD_UNSIGNED, 8, "UBIGINT"},
    {NULL, DUCKDB_TYPE_UHUGEINT, FR_HELD_BYTES, 16, "UHUGEINT"},
    {NULL, DUCKDB_TYPE_UUID, FR_HELD_BYTES, 16, "UUID"},
    {NULL, DUCKDB_TYPE_DATE, FR_HELD_SIGNED, 4, "DATE"},
    {NULL, DUCKDB_TYPE_TIME, FR_HELD_SIGNED, 8, "TIME"},
    {NULL, DUCKDB_TYPE_TIMESTAMP, FR_HELD_SIGNED, 8, "TIMESTAMP"},
    {NULL, DUCKDB_TYPE_TIMESTAMP_S, FR_HELD_SIGNED, 8, "TIMESTAMP_S"},
    {NULL, DUCKDB_TYPE_TIMESTAMP_MS, FR_HELD_SIGNED, 8, "TIMESTAMP_MS"},
    {NULL, DUCKDB_TYPE_TIMESTAMP_NS, FR_HELD_SIGNED, 8, "TIMESTAMP_NS"},
    {NULL, DUCKDB_TYPE_TIMESTAMP_TZ, FR_HELD_SIGNED, 8, "TIMESTAMP WITH TIME ZONE"},
    {NULL, DUCKDB_TYPE_VARCHAR, FR_HELD_STRING, sizeof(duckdb_string_t), "VARCHAR"},
    {NULL, DUCKDB_TYPE_BLOB, FR_HELD_STRING, sizeof(duckdb_string_t), "BLOB"},
    {NULL, DUCKDB_TYPE_FLOAT, FR_HELD_FLOAT, sizeof(float), "FLOAT"},
    {NULL, DUCKDB_TYPE_DOUBLE, FR_HELD_FLOAT, sizeof(double), "DOUBLE"},
    {NULL, DUCKDB_TYPE_INTERVAL, FR_HELD_INTERVAL, sizeof(duckdb_interval), "INTERVAL"},
};

static fr_held_type layout_of(duckdb_type id) {
    for (size_t i = 0; i < FR_COUNT(flat_types); i++)
        if (flat_types[i].id == id) return flat_types[i];
    return (fr_held_type){NULL, id, FR_HELD_OPAQUE, sizeof(fr_held_place)};
}

const fr_held_type *fr_held_type_new(fr_holding *holding, duckdb_logical_type logical) {
    fr_arena *arena = holding->arena;
    FR_PUSH(arena, holding->types, logical);
    fr_held_type *type = FR_ARENA_NEW(arena, fr_held_type);
    duckdb_type id = duckdb_get_type_id(logical);
    *type = layout_of(id == DUCKDB_TYPE_DECIMAL ? duckdb_decimal_internal_type(logical) : id);
    type->logical = logical;
    type->id = id;
    if (id == DUCKDB_TYPE_DECIMAL)
        type->text = fr_arena_printf(arena, "DECIMAL(%d,%d)", duckdb_decimal_width(logical),
                                     duckdb_decimal_scale(logical));
    char *alias = type->text ? duckdb_logical_type_get_alias(logical) : NULL;
    if (alias) type->text = fr_arena_strdup(arena, alias);
    duckdb_free(alias);
    return type;
}

const fr_held_type *fr_held_type_named(fr_holding *holding, const char *text) {
    for (size_t i = 0; i < FR_COUNT(flat_types); i++)
        if (strcmp(flat_types[i].text, text) == 0)
            return fr_held_type_new(holding, duckdb_create_logical_type(flat_types[i].id));
    static const char decimal[] = "DECIMAL(";
    if (!fr_text_starts(text, decimal)) return NULL;
    char *rest = NULL;
    uint8_t width = (uint8_t)strtol(text + strlen(decimal), &rest, 10);
    uint8_t scale = *rest == ',' ? (uint8_t)strtol(rest + 1, &rest, 10) : 0;
    if (strcmp(rest, ")") != 0) return NULL;
    return fr_held_type_new(holding, duckdb_create_decimal_type(width, scale));
}

bool fr_held_same_type(const fr_held_type *a, const fr_held_type *b) {
    return a->text && fr_text_equal(a->text, b->text);
}

fr_wide fr_held_integer(const fr_held_column *column, size_t row) {
#define AS(c_type) ((fr_wide)((const c_type *)column->values)[row])
    bool is_signed = column->type->kind == FR_HELD_SIGNED;
    switch (column->type->width) {
    case 1: return is_signed ? AS(int8_t) : AS(uint8_t);
    case 2: return is_signed ? AS(int16_t) : AS(uint16_t);
    case 4: return is_signed ? AS(int32_t) : AS(uint32_t);
    case 8: return is_signed ? AS(int64_t) : AS(uint64_t);
    default: break;
    }
#undef AS
    fr_wide value = 0; /* DuckDB's are less strictly aligned than the compiler's */
    memcpy(&value, fr_held_value(column, row), sizeof value);
    return value;
}
