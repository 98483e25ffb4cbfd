#include "binder/dialect/coercion.h"

#include "core/text.h"

#include <string.h>

typedef struct conversion {
    const char *marker;
    const char *kept; /* the types that need none */
    const char *type;
} conversion;

static const conversion conversions[] = {
    {"TEXT($", "text", "VARCHAR"},
    {"NUMBER($", "number|time|interval|bool", "DOUBLE"},
    {"WHOLE($", "tinyint|smallint|integer", "INTEGER"},
    {"DAY_OF($", "date", "DATE"},
    {"TIME_OF($", "time", "TIMESTAMP"},
};

/* As a template names it. Past the ninth, that takes its own SQL. */
static const char *operand_text(fr_rule_call *call, size_t operand) {
    if (operand <= 9) return fr_arena_printf(call->arena, "$%zu", operand);
    fr_sql *text = FR_SQL_NEW(call->arena, "(");
    const char *rest = fr_operand_sql(call, operand);
    for (const char *sign; (sign = strchr(rest, '$')); rest = sign + 1)
        FR_SQL(text, "%V$$", fr_arena_copy(call->arena, rest, (size_t)(sign - rest)));
    FR_SQL(text, "%V)", rest);
    return fr_sql_str(text);
}

static void convert(fr_rule_call *call, const conversion *to, size_t operand, fr_sql *out) {
    const char *value = operand_text(call, operand);
    bool to_text = to == conversions, strict = !(call->dialect & FR_HIVES);
    bool in_hex = call->dialect == FR_DIALECT_SNOWFLAKE;
    if (operand > call->count || fr_operand_is(call, operand, "null"))
        FR_SQL(out, "CAST(NULL AS %V)", to->type);
    else if (fr_operand_is(call, operand, to->kept))
        FR_SQL(out, "%V", value);
    else if (to_text && fr_operand_is(call, operand, "binary"))
        FR_SQL(out, "%V(%V%V)", in_hex ? "hex" : "decode", value, in_hex ? "" : ", 'replace'");
    else if (fr_operand_is(call, operand, "json"))
        FR_SQL(out, "%VCAST(" FR_JSON_TEXT("%V") " AS %V)", strict ? "" : "TRY_", value, to->type);
    else
        FR_SQL(out, "%VCAST(%V AS %V)", strict ? "" : "TRY_", value, to->type);
}

static const conversion *conversion_at(const char *text) {
    for (size_t i = 0; i < FR_COUNT(conversions); i++)
        if (fr_text_starts(text, conversions[i].marker)) return &conversions[i];
    return NULL;
}

fr_code fr_coerce(fr_rule_call *call) {
    fr_sql out = fr_sql_start(call->arena);
    const char *copied = call->sql;
    for (const char *at = copied; at && *at; at++) {
        const conversion *to = conversion_at(at);
        if (!to) continue;
        FR_SQL(&out, "%V", fr_arena_copy(call->arena, copied, (size_t)(at - copied)));
        at += strlen(to->marker);
        size_t first = *at == '*' ? 1 : (size_t)(*at - '0');
        at = strchr(at, ')');
        for (size_t i = first; i <= (at[-1] == '*' ? call->count : first); i++) {
            fr_sql_comma(&out, i - first);
            convert(call, to, i, &out);
        }
        copied = at + 1;
    }
    if (copied) call->sql = fr_arena_printf(call->arena, "%s%s", fr_sql_str(&out), copied);
    return FR_OK;
}

fr_code fr_json_path_key(fr_sql *path, const char *key, fr_error *err) {
    if (!*key || strcmp(key, "*") == 0)
        return fr_fail(err, FR_E_UNSUPPORTED, "Use json_extract(value, '/key').",
                       "a path cannot name the key '%s'", key);
    FR_SQL(path, ".\"");
    for (; *key; key++) FR_SQL(path, "%V%V", strchr("\"\\", *key) ? "\\" : "", (char[]){*key, 0});
    FR_SQL(path, "\"");
    return FR_OK;
}

fr_code fr_prepare_json_subscript(fr_rule_call *call) {
    const char *key = fr_operand_string(call, 2);
    call->type = "JSON";
    if (key) {
        fr_sql *path = FR_SQL_NEW(call->arena, "$");
        FR_TRY(fr_json_path_key(path, key, call->err));
        call->values[0] = fr_sql_str(FR_SQL_NEW(call->arena, "%L", fr_sql_str(path)));
        call->sql = "json_extract($1, $a)";
    } else if (fr_operand_is(call, 2, "number")) {
        call->sql = "CASE WHEN $2 >= 0 THEN json_extract($1, CAST($2 AS BIGINT)) END";
    } else {
        call->sql = "json_extract($1, '/' || replace(replace(TEXT($2), '~', '~0'), '/', '~1'))";
    }
    return fr_coerce(call);
}

fr_code fr_prepare_pairs(fr_rule_call *call) {
    if (call->count % 2 == 0) return FR_OK;
    return fr_fail(call->err, FR_E_INVALID, "Give a value after each key.",
                   "%s has a key without a value", call->name);
}

fr_code fr_prepare_decode(fr_rule_call *call) {
    fr_sql *sql = FR_SQL_NEW(call->arena, "CASE");
    const char *value = fr_operand_is(call, 1, "json") ? "TEXT($1)" : "$1";
    for (size_t i = 2; i < call->count; i += 2)
        FR_SQL(sql, " WHEN %V IS NOT DISTINCT FROM %V THEN %V", value, operand_text(call, i),
               operand_text(call, i + 1));
    if (call->count % 2 == 0) FR_SQL(sql, " ELSE %V", operand_text(call, call->count));
    FR_SQL(sql, " END");
    call->sql = fr_sql_str(sql);
    return fr_coerce(call);
}
