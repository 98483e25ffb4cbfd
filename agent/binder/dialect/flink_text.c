/* Flink's functions of text, but for those that take a pattern. */
#include "binder/dialect/flink.h"

#include <string.h>

/* A start and a length that are literals need no guards. */
static fr_code prepare_substring(fr_rule_call *call) {
    int64_t start, length = 0;
    if (fr_operand_whole(call, 2, &start) && start > 0 &&
        (call->count == 2 || fr_operand_whole(call, 3, &length)) && length >= 0)
        call->sql = FR_AS_WRITTEN;
    return FR_OK;
}

/* The engine's printf gives NULL for any NULL, and wants each argument in the pattern's type. */
static fr_code prepare_printf(fr_rule_call *call) {
    const char *at = fr_operand_string(call, 1);
    fr_sql *sql = FR_SQL_NEW(call->arena, "printf($1");
    for (size_t operand = 2; (at = strchr(at, '%')); at++) {
        at += 1 + strspn(at + 1, "-+ 0123456789.,");
        if (*at == '%') continue;
        if (!*at || !strchr("sdfeExXo", *at) || operand > FR_MIN(call->count, 9))
            return fr_fail(
                call->err, FR_E_UNSUPPORTED,
                "Use %s, %d, %f, %e, %x and %o, with a value for each and eight at most.",
                "this pattern of PRINTF is not supported");
        const char *value = fr_arena_printf(call->arena, "$%zu", operand);
        const char *type = fr_operand_type(call, operand++);
        if (*at == 's')
            FR_SQL(sql, ", coalesce(%V, 'null')",
                   fr_type_is(type, "bool")
                       ? fr_arena_printf(call->arena, "CAST(%s AS VARCHAR)", value)
                       : fr_flink_cast(call->arena, value, type, "VARCHAR", false));
        else
            FR_SQL(sql, ", CAST(%V AS %V)", value, strchr("feE", *at) ? "DOUBLE" : "BIGINT");
    }
    FR_SQL(sql, ")");
    call->sql = fr_sql_str(sql);
    return FR_OK;
}

#define FROM_START "substr($1, CASE WHEN $2 = 0 THEN 1 ELSE $2 END"
#define SUBSTRING_OF_TWO "CASE WHEN $2 < -length($1) THEN '' ELSE " FROM_START ") END"
#define SUBSTRING_OF_THREE                                                                         \
    "CASE WHEN $3 >= 0 THEN CASE WHEN $2 < -length($1) THEN '' ELSE " FROM_START ", $3) END END"
#define NOT_NEGATIVE(n) "CASE WHEN " n " < 0 THEN 0 ELSE " n " END"
#define FOUND_FROM "instr(substr($2, greatest($3, 1)), $1)"
#define LOCATE_FROM                                                                                \
    AS_INT("CASE WHEN " FOUND_FROM " = 0 THEN 0 ELSE " FOUND_FROM                                  \
           " + greatest($3, 1) - 1 END + $3 * 0")
#define OVERLAY(length)                                                                            \
    "CASE WHEN $3 < 1 OR $3 > length($1) THEN $1 ELSE left($1, $3 - 1) || $2 || CASE WHEN " length \
    " > 0 THEN substr($1, $3 + " length ") ELSE '' END END"
#define SHA2(bits) FR_JAVA_SHA2 "(encode($1), " bits ")"
#define UTF_8 "'utf-8'|'utf8'"

#define URL_SCHEME "^(?i:https?|ftp|file):"
#define URL_PART(pattern) "regexp_extract_all($1, '" URL_SCHEME pattern "', 1)[1]"
#define URL_AFTER_HOST "(?://[^/?#]*)?"
#define URL_QUERY URL_PART("[^?#]*\\?([^#]*)")

const fr_rule fr_flink_text_rules[] = {
    {"concat", FLINK, "any...", "${1| \x7c\x7c |CAST($_ AS VARCHAR)}"},
    {"char_length character_length", FLINK, "any", AS_INT("length($1)"), AT_THE_EDGES},
    {"upper", FLINK, "any", "upper(replace($1, 'ß', 'SS'))", AT_THE_EDGES},
    {"initcap", PLAIN, "any", FR_JAVA_INITCAP "($1)"},
    {"reverse", FLINK, "text", FR_JAVA_REVERSE "($1)", AT_THE_EDGES},

    {"position", FLINK, "any IN any", AS_INT("instr($2, $1)"), AT_THE_EDGES},
    {"position", EVERY, "any IN any FROM any", LOCATE_FROM},
    {"locate", PLAIN, "any, any", AS_INT("instr($2, $1)")},
    {"locate", PLAIN, "any, any, any", LOCATE_FROM},
    {"instr", FLINK, "any, any", AS_INT("instr($1, $2)"), AT_THE_EDGES},
    {"instr", FLINK, "...", NULL,
     .hint = "For a search from a place, use LOCATE(part, text, place)."},

    /* The engine also trims the other kinds of space. */
    {"trim", FLINK, "any", "trim($1, ' ')", AT_THE_EDGES},
    {"trim", FLINK, "BOTH FROM any", "trim($1, ' ')", AT_THE_EDGES},
    {"trim", FLINK, "LEADING FROM any", "ltrim($1, ' ')", AT_THE_EDGES},
    {"trim", FLINK, "TRAILING FROM any", "rtrim($1, ' ')", AT_THE_EDGES},
    {"ltrim", FLINK, "any", "ltrim($1, ' ')", AT_THE_EDGES},
    {"rtrim", FLINK, "any", "rtrim($1, ' ')", AT_THE_EDGES},
    {"btrim", EVERY, "any", "trim($1, ' ')"},
    {"btrim", EVERY, "any, any", "trim($1, $2)"},

    {"substring substr", FLINK, "binary, any, any?", FR_AS_WRITTEN},
    {"substring substr", FLINK, "any, any", SUBSTRING_OF_TWO, prepare_substring, AT_THE_EDGES},
    {"substring", FLINK, "any FROM any", SUBSTRING_OF_TWO, prepare_substring, AT_THE_EDGES},
    {"substring substr", FLINK, "any, any, any", SUBSTRING_OF_THREE, prepare_substring},
    {"substring", FLINK, "any FROM any FOR any", SUBSTRING_OF_THREE, prepare_substring},
    {"left", FLINK, "any, any", "left($1, " NOT_NEGATIVE("$2") ")", AT_THE_EDGES},
    {"right", FLINK, "any, any", "right($1, " NOT_NEGATIVE("$2") ")", AT_THE_EDGES},
    {"lpad", FLINK, "any, any, any", "CASE WHEN $2 >= 0 AND $3 <> '' THEN lpad($*) END",
     AT_THE_EDGES},
    {"rpad", FLINK, "any, any, any", "CASE WHEN $2 >= 0 AND $3 <> '' THEN rpad($*) END",
     AT_THE_EDGES},
    {"overlay", FLINK, "any PLACING any FROM any", UNLESS_ANY_NULL(OVERLAY("length($2)")),
     AT_THE_EDGES},
    {"overlay", FLINK, "any PLACING any FROM any FOR any", UNLESS_ANY_NULL(OVERLAY("$4")),
     AT_THE_EDGES},
    {"replace", FLINK, "any, any, any",
     "CASE WHEN $2 = '' THEN regexp_replace($1, '', replace($3, '\\', '\\\\'), 'g') ELSE "
     "replace($*) END",
     AT_THE_EDGES},
    {"translate", FLINK, "any, any, any", "translate($1, coalesce($2, ''), coalesce($3, ''))",
     AT_THE_EDGES},
    {"elt", PLAIN, "any, any...", "CASE WHEN $1 > 0 THEN [$2*][$1] END"},
    {"printf", FLINK, "literal, any?...", FR_AS_WRITTEN, prepare_printf, AT_THE_EDGES},

    /* The first byte of its UTF-8, with a sign. */
    {"ascii", FLINK, "any", "xor(" AS_INT("'0x0' || left(hex($1), 2)") ", 128) - 128",
     AT_THE_EDGES},
    {"chr", FLINK, "any", "CASE WHEN $1 < 0 THEN '' ELSE chr(" AS_INT("$1 % 256") ") END",
     AT_THE_EDGES},
    {"is_alpha", EVERY, "any", "coalesce(regexp_full_match($1, '\\pL+'), false)"},
    {"is_digit", EVERY, "any",
     "coalesce(regexp_full_match(CAST($1 AS VARCHAR), '\\p{Nd}+'), false)"},
    {"is_decimal", PLAIN, "text|number",
     "coalesce(regexp_full_match(CAST($1 AS VARCHAR), "
     "'\\s*[+-]?((\\d+\\.?\\d*|\\.\\d+)([eE][+-]?\\d+)?"
     "[dDfF]?|NaN|Infinity)\\s*'), false)"},

    {"split_index", EVERY, "any, text, any", FR_JAVA_SPLIT_INDEX "($*)"},
    {"split_index", EVERY, "any, int, any",
     "CASE WHEN $2 BETWEEN 1 AND 255 THEN " FR_JAVA_SPLIT_INDEX "($1, chr($2), $3) END"},
    {"split", FLINK, "any, any",
     UNLESS_NULL("$2", "CASE WHEN $1 = '' THEN [] ELSE string_split($1, $2) END"), AT_THE_EDGES},

    {"sha224", EVERY, "any", SHA2("224")},
    {"sha384", EVERY, "any", SHA2("384")},
    {"sha512", EVERY, "any", SHA2("512")},
    {"sha2", PLAIN, "any, any", SHA2("CASE $2 WHEN 0 THEN 256 ELSE $2 END")},
    {"hash_code", EVERY, "text",
     AS_INT("(abs(" FR_JAVA_HASH_CODE "($1)) + 2147483648) % 4294967296 - 2147483648")},
    {"hash_code", EVERY, "tinyint|smallint|integer", AS_INT("$1")},
    {"hash_code", EVERY, "bigint",
     AS_INT("xor(xor($1, $1 >> 32) & 4294967295, 2147483648) - 2147483648")},
    {"uuid", FLINK, "", "CAST(uuid() AS VARCHAR)", AT_THE_EDGES},
    {"to_base64", FLINK, "text", "to_base64(encode($1))", AT_THE_EDGES},
    {"from_base64", FLINK, "any", "decode(from_base64($1), 'replace')"},
    {"encode", PLAIN, "any, " UTF_8, "encode($1)"},
    {"decode", PLAIN, "any, " UTF_8, "decode($1, 'replace')"},
    {"encode decode", FLINK, "any, any", NULL, .hint = "Text is always UTF-8 here: write 'UTF-8'."},

    {"url_encode", FLINK, "any",
     "replace(replace(replace(url_encode($1), '%20', '+'), '%2A', '*'), '~', '%7E')"},
    {"url_decode", FLINK, "any",
     "CASE WHEN regexp_full_match($1, '([^%]|%[0-9A-Fa-f]{2})*') THEN url_decode(replace($1, '+', "
     "' ')) END"},
    {"parse_url", PLAIN, "any, 'protocol'",
     "lower(regexp_extract_all($1, '^(?i)(https?|ftp|file):', 1)[1])"},
    {"parse_url", PLAIN, "any, 'authority'", URL_PART("//([^/?#]*)")},
    {"parse_url", PLAIN, "any, 'userinfo'", URL_PART("//([^/?#@]*)@")},
    {"parse_url", PLAIN, "any, 'host'", URL_PART("//(?:[^/?#@]*@)?(\\[[^]]*\\]|[^/?#:]*)")},
    {"parse_url", PLAIN, "any, 'path'", URL_PART(URL_AFTER_HOST "([^?#]*)")},
    {"parse_url", PLAIN, "any, 'file'", URL_PART(URL_AFTER_HOST "([^#]*)")},
    {"parse_url", PLAIN, "any, 'ref'", URL_PART("[^#]*#(.*)")},
    {"parse_url", PLAIN, "any, 'query'", URL_QUERY},
    {"parse_url", PLAIN, "any, 'query', any",
     "regexp_extract_all(" URL_QUERY ", '(?:&|^)' || regexp_escape($3) || '=([^&]*)', 1)[1]"},
    {0},
};
