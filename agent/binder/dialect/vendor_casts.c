/* Casts. In Hive and ClickZetta one that fails gives NULL; in Snowflake it is an error. */
#include "binder/dialect/coercion.h"

#include "core/text.h"
#include "store/java_functions.h"

#include <string.h>

#define HIVE FR_DIALECT_HIVE
#define CLICKZETTA FR_DIALECT_CLICKZETTA
#define SNOWFLAKE FR_DIALECT_SNOWFLAKE
#define CASTS "cast try_cast"

/* Keeps the low bits, as Java does. */
#define WRAPPED(half)                                                                              \
    "CAST(((CAST($1 AS HUGEINT) + " half ") & (2 * " half " - 1)) - " half " AS $2)"
#define WHOLE_PART(fraction)                                                                       \
    "TRY_CAST(regexp_extract(TEXT($1), '^\\s*([+-]?[0-9]+)" fraction "\\s*$$', 1) AS $2)"
#define ANY_FRACTION "(?:\\.[0-9]*)?"
#define HAS_ZONE "regexp_matches(TEXT($1), ':[0-9.]+ ?(Z|[+-][0-9:]+)$$')"

#define AS_BOOLEAN                                                                                 \
    "CAST(CASE lower(TEXT($1)) WHEN 'on' THEN 'true' WHEN 'off' THEN 'false' ELSE TEXT($1) END "   \
    "AS BOOLEAN)"
#define DOUBLE_TEXT "regexp_replace(CAST($1 AS VARCHAR), '\\.0$$', '')"
#define TIMESTAMP_TEXT "strftime($1, '%Y-%m-%d %H:%M:%S.%g')"
#define INSTANT_TEXT                                                                               \
    "(" TIMESTAMP_TEXT " || ' ' || rpad(replace(strftime($1, '%z'), ':', ''), 5, '0'))"
#define TO_TEXT "to_char to_varchar"

/* A row for a cast or a TO_ function also serves its TRY_ form. */
static fr_code prepare_attempt(fr_rule_call *call) {
    if (fr_text_starts(call->name, "try_"))
        call->sql = fr_arena_printf(call->arena, "try(%s)", call->sql);
    return fr_coerce(call);
}

/* A string becomes a VARIANT as it is, whereas a cast to JSON parses it. */
static fr_code prepare_variant(fr_rule_call *call) {
    if (!fr_text_equal(fr_operand_type(call, 2), "VARIANT")) call->sql = NULL;
    return FR_OK;
}

const fr_rule fr_vendor_cast_rules[] = {
    {CASTS, SNOWFLAKE, "any, json", "to_json($1)", prepare_variant},
    {CASTS, FR_VENDORS, "null, any", FR_AS_WRITTEN},
    {CASTS, FR_VENDORS, "json, json", FR_AS_WRITTEN},
    {CASTS, FR_VENDORS, "json|binary, text", "TEXT($1)", fr_coerce},

    {"cast", HIVE, "smallint|integer|bigint, tinyint", WRAPPED("128"), .same_value = true},
    {"cast", HIVE, "integer|bigint, smallint", WRAPPED("32768"), .same_value = true},
    {"cast", HIVE, "bigint, integer", WRAPPED("2147483648"), .same_value = true},
    {"cast", HIVE, "decimal|float, int", "CAST(trunc($1) AS $2)"},
    {CASTS, FR_HIVES, "decimal|float, int", "TRY_CAST(trunc($1) AS $2)"},
    {CASTS, CLICKZETTA, "text, int", WHOLE_PART(""), fr_coerce},
    {CASTS, FR_HIVES, "text|json, int", WHOLE_PART(ANY_FRACTION), fr_coerce},
    {CASTS, HIVE, "text, bool", "(lower($1) NOT IN ('', '0', 'false', 'no', 'off'))"},
    {CASTS, HIVE, "float, text", FR_JAVA_FLOAT_TEXT "(CAST($1 AS VARCHAR))", .same_value = true},
    {CASTS, FR_HIVES, "map|struct, text", NULL, .hint = "Use to_json()."},
    {CASTS, FR_HIVES, "text, binary", "encode($1)"},
    {CASTS, FR_HIVES, "text|json, timestamp",
     "CASE WHEN " HAS_ZONE
     " THEN CAST(TRY_CAST(TEXT($1) AS TIMESTAMPTZ) AS $2) ELSE TRY_CAST(TEXT($1) AS $2) END",
     fr_coerce, .same_value = true},
    {CASTS, FR_HIVES, "timestamp|instant, int",
     "TRY_CAST(floor(epoch(CAST($1 AS TIMESTAMPTZ))) AS $2)"},
    {CASTS, CLICKZETTA, "int, timestamp|instant", "CAST(to_timestamp($1) AS $2)"},
    {CASTS, HIVE, "number, timestamp|instant", NULL,
     .hint = "Hive's versions differ on its unit. Use timestamp_seconds() or timestamp_millis()."},
    {CASTS, FR_HIVES, "instant, text", "CAST(CAST($1 AS TIMESTAMP) AS VARCHAR)",
     .same_value = true},
    {CASTS, FR_HIVES, "json, number|bool|time", "TRY_CAST(TEXT($1) AS $2)", fr_coerce},
    {"cast", FR_HIVES, "text|number|json, any", "TRY_CAST($1 AS $2)", .same_value = true},

    {CASTS, SNOWFLAKE, "text|json, bool", AS_BOOLEAN, prepare_attempt, .same_value = true},
    {CASTS, SNOWFLAKE, "json, number|clock", "CAST(TEXT($1) AS $2)", prepare_attempt,
     .same_value = true},
    {CASTS, SNOWFLAKE, "float, int", "CAST(round($1) AS $2)", prepare_attempt, .same_value = true},
    {CASTS, SNOWFLAKE, "text, binary", "unhex($1)", prepare_attempt},
    {CASTS, SNOWFLAKE, "float, text", DOUBLE_TEXT},
    {CASTS, SNOWFLAKE, "timestamp, text", TIMESTAMP_TEXT},
    {CASTS, SNOWFLAKE, "instant, text", INSTANT_TEXT},
    {TO_TEXT, SNOWFLAKE, "float", DOUBLE_TEXT},
    {TO_TEXT, SNOWFLAKE, "timestamp", TIMESTAMP_TEXT},
    {TO_TEXT, SNOWFLAKE, "instant", INSTANT_TEXT},
    {TO_TEXT, SNOWFLAKE | FR_DIALECT_DEFAULT, "any", "TEXT($1)", fr_coerce},
    {"to_boolean try_to_boolean", FR_EVERY_DIALECT, "number|bool", "CAST($1 AS BOOLEAN)"},
    {"to_boolean try_to_boolean", FR_EVERY_DIALECT, "any", AS_BOOLEAN, prepare_attempt},
    {"to_double try_to_double", FR_EVERY_DIALECT, "any", "CAST(NUMBER($1) AS DOUBLE)",
     prepare_attempt},
#define TO_NUMBER "to_number to_decimal to_numeric try_to_number try_to_decimal try_to_numeric"
    {TO_NUMBER, SNOWFLAKE, "any", "CAST(TEXT($1) AS DECIMAL(38, 0))", prepare_attempt},
    {TO_NUMBER, SNOWFLAKE, "any, whole", "CAST(TEXT($1) AS DECIMAL($2, 0))", prepare_attempt},
    {TO_NUMBER, SNOWFLAKE, "any, whole, whole", "CAST(TEXT($1) AS DECIMAL($2, $3))",
     prepare_attempt},
    {TO_NUMBER, SNOWFLAKE, "...", NULL,
     .hint = "Take the symbols out with replace(), and give no format."},
    {"to_binary", SNOWFLAKE, "any, 'hex'?", "unhex($1)"},
    {"to_binary", SNOWFLAKE, "any, 'base64'", "from_base64($1)"},
    {"to_binary", SNOWFLAKE, "any, 'utf-8'|'utf8'", "encode($1)"},
    {0},
};
