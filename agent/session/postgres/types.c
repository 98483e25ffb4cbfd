#include "session/postgres/types.h"

#include "core/text.h"
#include "store/conn.h"

#include <stdlib.h>
#include <string.h>

/* Any other type, nanosecond times among them, is sent as text: the first here. */
const fr_pg_scalar fr_pg_scalars[] = {
    {25, 1009, "text", "text", -1, 'S', FR_PG_TEXT, "VARCHAR "},
    {114, 199, "json", "json", -1, 'U', FR_PG_TEXT, "JSON "},
    {16, 1000, "bool", "boolean", 1, 'B', FR_PG_BOOLEAN, "BOOLEAN "},
    {21, 1005, "int2", "smallint", 2, 'N', FR_PG_INTEGER, "SMALLINT TINYINT UTINYINT "},
    {23, 1007, "int4", "integer", 4, 'N', FR_PG_INTEGER, "INTEGER USMALLINT "},
    {20, 1016, "int8", "bigint", 8, 'N', FR_PG_INTEGER, "BIGINT UINTEGER "},
    {700, 1021, "float4", "real", 4, 'N', FR_PG_FLOAT, "FLOAT "},
    {701, 1022, "float8", "double precision", 8, 'N', FR_PG_FLOAT, "DOUBLE "},
    {1700, 1231, "numeric", "numeric", -1, 'N', FR_PG_NUMERIC,
     "DECIMAL UBIGINT HUGEINT UHUGEINT BIGNUM "},
    {17, 1001, "bytea", "bytea", -1, 'U', FR_PG_BYTES, "BLOB "},
    {1082, 1182, "date", "date", 4, 'D', FR_PG_DATE, "DATE "},
    {1083, 1183, "time", "time without time zone", 8, 'D', FR_PG_TIME, "TIME "},
    {1266, 1270, "timetz", "time with time zone", 12, 'D', FR_PG_TIMETZ, "TIMETZ "},
    {1114, 1115, "timestamp", "timestamp without time zone", 8, 'D', FR_PG_TIMESTAMP,
     "TIMESTAMP TIMESTAMP_S TIMESTAMP_MS "},
    {1184, 1185, "timestamptz", "timestamp with time zone", 8, 'D', FR_PG_TIMESTAMPTZ,
     "TIMESTAMPTZ "},
    {1186, 1187, "interval", "interval", 16, 'T', FR_PG_INTERVAL, "INTERVAL "},
    {2950, 2951, "uuid", "uuid", 16, 'U', FR_PG_UUID, "UUID "},
    /* Only clients send these. */
    {26, 1028, "oid", "oid", 4, 'N', FR_PG_INTEGER, "BIGINT "},
    {19, 1003, "name", "name", 64, 'S', FR_PG_TEXT, "VARCHAR "},
    {1042, 1014, "bpchar", "character", -1, 'S', FR_PG_TEXT, "VARCHAR "},
    {1043, 1015, "varchar", "character varying", -1, 'S', FR_PG_TEXT, "VARCHAR "},
    {3802, 3807, "jsonb", "jsonb", -1, 'U', FR_PG_JSONB, "JSON "},
    {0},
};

static const fr_pg_scalar *scalar_named(const char *name, size_t size) {
    for (const fr_pg_scalar *each = fr_pg_scalars; each->oid; each++)
        for (const char *at = each->engine_types; *at; at = strchr(at, ' ') + 1)
            if (strncmp(at, name, size) == 0 && at[size] == ' ') return each;
    return fr_pg_scalars;
}

static int32_t numeric_modifier(const char *type) {
    if (!fr_text_starts(type, "DECIMAL(")) return -1;
    char *rest = NULL;
    long precision = strtol(type + strlen("DECIMAL("), &rest, 10);
    return (int32_t)(precision << 16 | strtol(rest + 1, NULL, 10)) + 4;
}

fr_pg_type fr_pg_type_of(const char *engine_type) {
    bool is_array = fr_type_is_flat_list(engine_type);
    if (!is_array && fr_type_is_nested(engine_type)) engine_type = "JSON";
    if (fr_text_starts(engine_type, "TIME WITH TIME ZONE")) engine_type = "TIMETZ";
    if (fr_text_starts(engine_type, "TIMESTAMP WITH TIME ZONE")) engine_type = "TIMESTAMPTZ";
    return (fr_pg_type){scalar_named(engine_type, strcspn(engine_type, "([")), is_array,
                        numeric_modifier(engine_type)};
}

fr_pg_type fr_pg_type_with_oid(int32_t oid) {
    for (const fr_pg_scalar *each = fr_pg_scalars; each->oid; each++)
        if (each->oid == oid || each->array_oid == oid)
            return (fr_pg_type){each, each->array_oid == oid, -1};
    return (fr_pg_type){.modifier = -1};
}

void fr_pg_cast_text(fr_sql *sql, const fr_sql *text, const char *engine_type) {
    if (fr_type_is_flat_list(engine_type))
        FR_SQL(sql, "CAST(CAST(CAST(%S AS JSON) AS VARCHAR[]) AS %V)", text, engine_type);
    else if (fr_type_is_nested(engine_type))
        FR_SQL(sql, "CAST(CAST(%S AS JSON) AS %V)", text, engine_type);
    else
        FR_SQL(sql, "CAST(%S AS %V)", text, engine_type);
}
