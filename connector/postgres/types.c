#include "postgres/types.h"

#include <stdio.h>

#include "core/value.h"

enum {
    BOOL_OID = 16,
    BYTEA_OID = 17,
    INT8_OID = 20,
    INT2_OID = 21,
    INT4_OID = 23,
    OID_OID = 26,
    JSON_OID = 114,
    FLOAT4_OID = 700,
    FLOAT8_OID = 701,
    DATE_OID = 1082,
    TIME_OID = 1083,
    TIMESTAMP_OID = 1114,
    TIMESTAMPTZ_OID = 1184,
    INTERVAL_OID = 1186,
    BIT_OID = 1560,
    NUMERIC_OID = 1700,
    UUID_OID = 2950,
    JSONB_OID = 3802
};

static const struct known_type {
    Oid oid;
    fr_data_kind kind;
    const char *advice;
} known_types[] = {
    {BOOL_OID, FR_DATA_BOOLEAN, "BOOLEAN"},
    {BIT_OID, FR_DATA_BOOLEAN, "BOOLEAN"},
    {BYTEA_OID, FR_DATA_BYTES, "BYTES"},
    {INT2_OID, FR_DATA_INT16, "SMALLINT"},
    {INT4_OID, FR_DATA_INT32, "INT"},
    {INT8_OID, FR_DATA_INT64, "BIGINT"},
    {OID_OID, FR_DATA_INT64, "BIGINT"},
    {FLOAT4_OID, FR_DATA_FLOAT, "FLOAT"},
    {FLOAT8_OID, FR_DATA_DOUBLE, "DOUBLE"},
    {NUMERIC_OID, FR_DATA_DECIMAL, "DECIMAL"},
    {JSON_OID, FR_DATA_JSON, "JSON"},
    {JSONB_OID, FR_DATA_JSON, "JSON"},
    {UUID_OID, FR_DATA_UUID, "UUID"},
    {DATE_OID, FR_DATA_DATE, "DATE"},
    {TIME_OID, FR_DATA_TIME, "TIME(6)"},
    {TIMESTAMP_OID, FR_DATA_TIMESTAMP, "TIMESTAMP(6)"},
    {TIMESTAMPTZ_OID, FR_DATA_TIMESTAMP_TZ, "TIMESTAMP_LTZ(6)"},
    {INTERVAL_OID, FR_DATA_INTERVAL, "INTERVAL"},
};

static const struct known_type *find_type(Oid oid) {
    for (size_t i = 0; i < FR_COUNT(known_types); i++)
        if (known_types[i].oid == oid) return &known_types[i];
    return NULL;
}

static bool is_timestamp(fr_data_kind kind) {
    return kind >= FR_DATA_TIMESTAMP && kind <= FR_DATA_TIMESTAMP_NS;
}

/* A value that is out of the column's range is refused when it comes. */
static bool scalar_fits(Oid oid, fr_data_kind kind) {
    if (kind == FR_DATA_STRING) return true;
    const struct known_type *known = find_type(oid);
    if (!known) return false;
    return known->kind == kind || (fr_data_is_number(known->kind) && fr_data_is_number(kind)) ||
           ((is_timestamp(known->kind) || oid == DATE_OID) && is_timestamp(kind));
}

static bool keeps_apart(Oid oid, int modifier, const fr_data_type *type) {
    switch (type->kind) {
    case FR_DATA_FLOAT: return oid == FLOAT4_OID || oid == INT2_OID;
    case FR_DATA_DOUBLE: return oid != NUMERIC_OID && oid != INT8_OID;
    case FR_DATA_DECIMAL:
        if (oid == NUMERIC_OID) return modifier >= 4 && ((modifier - 4) & 0xFFFF) <= type->scale;
        return oid != FLOAT4_OID && oid != FLOAT8_OID;
    case FR_DATA_TIME:
    case FR_DATA_TIMESTAMP:
    case FR_DATA_TIMESTAMP_TZ:
        return oid == DATE_OID || (modifier < 0 ? 6 : modifier) <= type->precision;
    default: return true;
    }
}

/* Leaves a row of the type's name, and its items' type if it is an array that we can parse. */
static fr_code look_up(fr_pg_link *link, Oid oid, int modifier, fr_error *err) {
    char oid_text[16], modifier_text[16];
    snprintf(oid_text, sizeof oid_text, "%u", oid);
    snprintf(modifier_text, sizeof modifier_text, "%d", modifier);
    return FR_PG_RUN(link, err,
                     "SELECT format_type($1, $2), (SELECT coalesce(nullif(typbasetype, 0), oid) "
                     "FROM pg_type WHERE typarray = $1 AND typdelim = ',')",
                     oid_text, modifier_text);
}

static fr_code check_type(fr_pg_link *link, Oid oid, int modifier, const fr_data_type *type,
                          bool is_key, fr_error *err) {
    bool fits = scalar_fits(oid, type->kind);
    if (fits && (!is_key || keeps_apart(oid, modifier, type))) return FR_OK;
    FR_TRY(look_up(link, oid, modifier, err));
    Oid item_oid = (Oid)fr_pg_integer(link, 0, 1);
    const fr_data_type *item = type;
    while (item->kind == FR_DATA_ARRAY) item = item->children;
    if (item != type && item_oid && scalar_fits(item_oid, item->kind)) return FR_OK;
    if (fits) {
        return fr_fail(err, FR_E_INVALID, "Declare it with all of its digits, or as a STRING.",
                       "key column %s is %s in PostgreSQL, and as %s two keys could become one",
                       type->name, fr_pg_text(link, 0, 0), fr_data_type_name(type).text);
    }
    fr_error_set(err, FR_E_INVALID, -1, NULL, "column %s is %s in PostgreSQL, which is no %s",
                 type->name, fr_pg_text(link, 0, 0), fr_data_type_name(type).text);
    const struct known_type *known = find_type(item_oid ? item_oid : oid);
    return fr_error_hint(err, item_oid ? "Declare it ARRAY<%s>." : "Declare it %s.",
                         known ? known->advice : "STRING");
}

fr_code fr_pg_check_types(fr_pg_link *link, const fr_schema *schema, const bool *is_key,
                          fr_error *err) {
    PGresult *columns = link->result;
    link->result = NULL;
    fr_code rc = FR_OK;
    for (int i = 0; rc == FR_OK && (size_t)i < schema->count; i++) {
        rc = check_type(link, PQftype(columns, i), PQfmod(columns, i), &schema->columns[i],
                        is_key && is_key[i], err);
    }
    PQclear(columns);
    return rc;
}
