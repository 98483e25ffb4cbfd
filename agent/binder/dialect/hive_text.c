/* Hive's and ClickZetta's functions of strings. */
#include "binder/dialect/coercion.h"

#include "store/java_functions.h"

#include <string.h>

#define URL_PART(pattern) "nullif(regexp_extract($1, '" pattern "', 1), '')"
#define URL_START "^[A-Za-z][A-Za-z0-9+.-]*://"
#define SHA2(bytes) FR_JAVA_SHA2 "(" bytes ", CASE WHOLE($2) WHEN 0 THEN 256 ELSE WHOLE($2) END)"
#define PARTS "string_split(TEXT($1), $2)"

/* Without an ESCAPE, a backslash is one. A pattern that has none keeps the engine's fast paths. */
static fr_code prepare_like(fr_rule_call *call) {
    const char *pattern = fr_operand_string(call, 2);
    bool plain = pattern && !strchr(pattern, '\\');
    call->sql = fr_arena_printf(call->arena, "(TEXT($1) %s TEXT($2)%s)", call->name,
                                plain ? "" : " ESCAPE '\\'");
    return fr_coerce(call);
}

/* Java writes a group as $1 and escapes with a backslash; the engine writes \1. */
static fr_code prepare_replacement(fr_rule_call *call) {
    const char *java = fr_operand_string(call, 3);
    char *ours = fr_arena_alloc(call->arena, 2 * strlen(java) + 1, 1), *end = ours;
    for (; *java; java++) {
        bool group = *java == '$' && java[1] >= '0' && java[1] <= '9';
        if (group || (*java == '\\' && java[1])) java++;
        if (group || *java == '\\') *end++ = '\\';
        *end++ = *java;
    }
    call->values[0] = fr_sql_str(FR_SQL_NEW(call->arena, "%L", ours));
    return fr_coerce(call);
}

static fr_code prepare_concat_ws(fr_rule_call *call) {
    fr_sql *parts = FR_SQL_NEW(call->arena, "CAST([] AS VARCHAR[])");
    for (size_t i = 2; i <= call->count; i++)
        if (fr_operand_is(call, i, "list"))
            FR_SQL(parts, ", CAST(%V AS VARCHAR[])", fr_operand_sql(call, i));
        else
            FR_SQL(parts, ", [CAST(%V AS VARCHAR)]", fr_operand_sql(call, i));
    call->values[0] = fr_sql_str(parts);
    for (size_t i = 2; i <= call->count; i++)
        if (fr_operand_is(call, i, "list") && !fr_operand_is(call, i, "null")) return FR_OK;
    call->sql = "concat_ws(TEXT($*))";
    return fr_coerce(call);
}

static fr_code prepare_concat(fr_rule_call *call) {
    bool has_json = false;
    for (size_t i = 1; i <= call->count; i++) has_json |= fr_operand_is(call, i, "json|binary");
    if (has_json) call->sql = "list_reduce([TEXT($*)], lambda head, tail: head || tail)";
    return fr_coerce(call);
}

const fr_rule fr_hive_text_rules[] = {
    {"like ilike", FR_VENDORS, "any, any, any", FR_AS_WRITTEN},
    {"like ilike", FR_HIVES, "any, any", FR_AS_WRITTEN, prepare_like, .same_value = true},
    {"similar_to rlike regexp regexp_like", FR_HIVES, "any, any",
     "regexp_matches(TEXT($1), TEXT($2))", fr_coerce},
    {"concat", FR_HIVES, "list, list...",
     "CASE WHEN ${1| AND |$_ IS NOT NULL} THEN list_concat($*) END"},
    {"concat", FR_VENDORS, "any...", "(${1| \x7c\x7c |CAST($_ AS VARCHAR)})", prepare_concat},
    {"||", FR_VENDORS, "json, any", "(TEXT($1) || TEXT($2))", fr_coerce},
    {"||", FR_VENDORS, "any, json", "(TEXT($1) || TEXT($2))", fr_coerce},
    {"concat_ws", FR_HIVES, "any, any...",
     "CASE WHEN $1 IS NOT NULL THEN coalesce(array_to_string(list_concat($a), $1), '') END",
     prepare_concat_ws, .same_value = true},

    {"length char_length character_length", FR_VENDORS, "binary", "octet_length($1)"},
    {"length char_length character_length len", FR_VENDORS, "text|number|time|json|bool",
     "length(TEXT($1))", fr_coerce, .same_value = true},
    {"octet_length", FR_VENDORS, "text", "strlen($1)"},
    {"upper ucase", FR_VENDORS, "any", "upper(replace(TEXT($1), 'ß', 'SS'))", fr_coerce,
     .same_value = true},
    {"lower lcase", FR_VENDORS, "any", "lower(TEXT($1))", fr_coerce, .same_value = true},
    {"initcap", FR_HIVES, "any",
     "array_to_string(list_transform(string_split(TEXT($1), ' '), "
     "lambda word: upper(word[:1]) || lower(word[2:])), ' ')",
     fr_coerce},
    {"trim", FR_VENDORS, "text|json|number", "trim(TEXT($1), ' ')", fr_coerce, .same_value = true},
    {"ltrim", FR_VENDORS, "any", "ltrim(TEXT($1), ' ')", fr_coerce, .same_value = true},
    {"rtrim", FR_VENDORS, "any", "rtrim(TEXT($1), ' ')", fr_coerce, .same_value = true},
    {"trim ltrim rtrim", FR_HIVES, "any, any", NULL,
     .hint = "Systems differ in the order of these two. Write trim(BOTH 'x' FROM text), or "
             "LEADING or TRAILING."},

    {"substr substring", FR_VENDORS, "binary, any, any?", FR_AS_WRITTEN},
    {"substr substring", FR_VENDORS, "any, any",
     "CASE WHEN WHOLE($2) < -length(TEXT($1)) THEN '' ELSE substr(TEXT($1), WHOLE($2)) END",
     fr_coerce, .same_value = true},
    {"substr substring mid", FR_VENDORS, "any, any, any",
     "CASE WHEN WHOLE($2) < -length(TEXT($1)) THEN '' ELSE substr(TEXT($1), CASE WHEN WHOLE($2) = "
     "0 THEN 1 ELSE "
     "WHOLE($2) END, CASE WHEN WHOLE($3) < 0 THEN 0 ELSE WHOLE($3) END) END",
     fr_coerce, .same_value = true},
    {"left", FR_VENDORS, "any, any",
     "left(TEXT($1), CASE WHEN WHOLE($2) < 0 THEN 0 ELSE WHOLE($2) END)", fr_coerce,
     .same_value = true},
    {"right", FR_VENDORS, "any, any",
     "right(TEXT($1), CASE WHEN WHOLE($2) < 0 THEN 0 ELSE WHOLE($2) END)", fr_coerce,
     .same_value = true},
    {"substring_index", FR_EVERY_DIALECT, "any, any, any",
     "CASE WHEN $3 = 0 OR $2 = '' THEN left(TEXT($1), 0) WHEN $3 > 0 THEN array_to_string(" PARTS
     "[:$3], $2) ELSE array_to_string(" PARTS "[greatest($3, -len(" PARTS ")) + $3 * 0:], $2) END",
     fr_coerce},
    {"instr", FR_HIVES, "any, any", "instr(TEXT($*))", fr_coerce, .same_value = true},
    {"locate", FR_HIVES, "any, any", "instr(TEXT($2), TEXT($1))", fr_coerce},
    {"locate", FR_HIVES, "any, any, any",
     "CASE WHEN $3 < 1 OR instr(substr(TEXT($2), $3), TEXT($1)) = 0 THEN 0 "
     "ELSE instr(substr(TEXT($2), $3), TEXT($1)) + $3 - 1 END",
     fr_coerce},
    {"find_in_set", FR_EVERY_DIALECT, "any, any",
     "CASE WHEN $1 IS NOT NULL AND $2 IS NOT NULL THEN "
     "coalesce(list_position(string_split(TEXT($2), ','), TEXT($1)), 0) END",
     fr_coerce},
    {"startswith", FR_EVERY_DIALECT, "any, any", "starts_with(TEXT($*))", fr_coerce},
    {"endswith", FR_EVERY_DIALECT, "any, any", "ends_with(TEXT($*))", fr_coerce},

    {"lpad", FR_VENDORS, "any, any", "lpad(TEXT($1), CAST($2 AS INTEGER), ' ')", fr_coerce},
    {"rpad", FR_VENDORS, "any, any", "rpad(TEXT($1), CAST($2 AS INTEGER), ' ')", fr_coerce},
    {"lpad", FR_VENDORS, "any, any, any",
     "CASE WHEN TEXT($3) = '' THEN left(TEXT($1), $2) ELSE lpad(TEXT($1), CAST($2 AS INTEGER), "
     "TEXT($3)) END",
     fr_coerce, .same_value = true},
    {"rpad", FR_VENDORS, "any, any, any",
     "CASE WHEN TEXT($3) = '' THEN left(TEXT($1), $2) ELSE rpad(TEXT($1), CAST($2 AS INTEGER), "
     "TEXT($3)) END",
     fr_coerce, .same_value = true},
    {"space", FR_EVERY_DIALECT, "any", "repeat(' ', WHOLE($1))", fr_coerce},
    {"repeat", FR_VENDORS, "text|json|number, any", "repeat(TEXT($1), WHOLE($2))", fr_coerce,
     .same_value = true},
    {"reverse", FR_HIVES, "list", "list_reverse($1)"},
    {"reverse", FR_VENDORS, "any", "reverse(TEXT($1))", fr_coerce, .same_value = true},
    {"chr char", FR_HIVES, "any",
     "CASE WHEN $1 < 0 THEN '' ELSE chr(CAST($1 % 256 AS INTEGER)) END", .same_value = true},
    {"replace", FR_VENDORS, "any, any", "replace(TEXT($*), '')", fr_coerce},
    {"replace", FR_VENDORS, "any, any, any", "replace(TEXT($*))", fr_coerce, .same_value = true},
    {"elt", FR_HIVES, "any, any...", "CASE WHEN $1 > 0 THEN [TEXT($2*)][$1] END", fr_coerce},
    {"format_string", FR_EVERY_DIALECT, "any...", "printf($*)"},
    {"format_number", FR_EVERY_DIALECT, "any, any",
     "format('{:,.' || $2 || 'f}', CAST($1 AS DOUBLE))"},

    {"split", FR_HIVES, "any, any", "string_split_regex(TEXT($*))", fr_coerce},
    {"split_part", FR_HIVES, "any, any, any", "split_part(TEXT($1), TEXT($2), WHOLE($3))",
     fr_coerce, .same_value = true},
    {"regexp_extract", FR_HIVES, "any, any", "regexp_extract(TEXT($1), $2, 1)", fr_coerce},
    {"regexp_extract", FR_HIVES, "any, any, any", "regexp_extract(TEXT($1), $2, $3)", fr_coerce,
     .same_value = true},
    {"regexp_extract_all", FR_HIVES, "any, any", "regexp_extract_all(TEXT($1), $2, 1)", fr_coerce},
    {"regexp_count", FR_HIVES, "any, any", "len(regexp_extract_all(TEXT($1), $2))", fr_coerce},
    {"regexp_substr", FR_HIVES, "any, any", "regexp_extract_all(TEXT($1), $2)[1]", fr_coerce},
    {"regexp_replace", FR_HIVES, "any, any, literal", "regexp_replace(TEXT($1), $2, $a, 'g')",
     prepare_replacement},
    {"regexp_replace", FR_HIVES, "any, any, any",
     "regexp_replace(TEXT($1), $2, regexp_replace(TEXT($3), '\\$$([0-9])', '\\\\\\1', 'g'), 'g')",
     fr_coerce},
    {"regexp_replace split", FR_HIVES, "any...", NULL, .hint = "Leave the last argument out."},

    {"wm_concat", FR_DIALECT_CLICKZETTA, "any, any", "string_agg@(TEXT($2), $1)", fr_coerce},

    {"md5", FR_VENDORS, "number|json|time", "md5(TEXT($1))", fr_coerce},
    {"sha sha1", FR_VENDORS, "text|number|json|time", "sha1(TEXT($1))", fr_coerce,
     .same_value = true},
    {"sha2 sha2_hex", FR_VENDORS, "binary, any", SHA2("$1"), fr_coerce},
    {"sha2 sha2_hex", FR_VENDORS, "any, any", SHA2("encode(TEXT($1))"), fr_coerce},
    {"base64", FR_HIVES, "text", "base64(encode($1))", .same_value = true},
    {"unbase64", FR_EVERY_DIALECT, "any", "try(from_base64($1))"},
    {"unhex", FR_HIVES, "any", "try(unhex(TEXT($1)))", fr_coerce, .same_value = true},
    {"encode", FR_HIVES, "any, 'utf-8'|'utf8'", "encode($1)"},
    {"decode", FR_HIVES, "any, 'utf-8'|'utf8'", "decode($1, 'replace')"},
    {"encode decode", FR_HIVES, "any, any", NULL, .hint = "Only 'UTF-8' is."},
    {"decode", FR_EVERY_DIALECT, "any, any, any...", FR_AS_WRITTEN, fr_prepare_decode},
    {"hash xxhash64", FR_VENDORS, "any...", NULL,
     .hint = "Its values are that system's own. md5_number_lower(text) is a stable 64-bit hash."},

    {"url_encode", FR_HIVES, "any",
     "replace(replace(replace(url_encode($1), '%20', '+'), '%2A', '*'), '~', '%7E')"},
    {"url_decode", FR_HIVES, "any", "url_decode(replace($1, '+', ' '))"},
    {"parse_url", FR_HIVES, "any, 'protocol'", URL_PART("^([A-Za-z][A-Za-z0-9+.-]*):")},
    {"parse_url", FR_HIVES, "any, 'authority'", URL_PART(URL_START "([^/?#]*)")},
    {"parse_url", FR_HIVES, "any, 'userinfo'", URL_PART(URL_START "([^/?#@]*)@")},
    {"parse_url", FR_HIVES, "any, 'host'",
     URL_PART(URL_START "(?:[^/?#@]*@)?(\\[[^]]*\\]|[^/?#:]*)")},
    {"parse_url", FR_HIVES, "any, 'path'",
     "regexp_extract_all($1, '" URL_START "[^/?#]*([^?#]*)', 1)[1]"},
    {"parse_url", FR_HIVES, "any, 'file'",
     "regexp_extract_all($1, '" URL_START "[^/?#]*([^#]*)', 1)[1]"},
    {"parse_url", FR_HIVES, "any, 'query'", "regexp_extract_all($1, '^[^?#]*\\?([^#]*)', 1)[1]"},
    {"parse_url", FR_HIVES, "any, 'ref'", "regexp_extract_all($1, '#(.*)', 1)[1]"},
    {"parse_url", FR_HIVES, "any, 'query', any",
     "regexp_extract_all(regexp_extract($1, '^[^?#]*\\?([^#]*)', 1), '(?:^|&)' || $3 || "
     "'=([^&]*)', 1)[1]"},
    {0},
};
