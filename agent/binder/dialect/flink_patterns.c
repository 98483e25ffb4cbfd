/* Flink's LIKE, SIMILAR TO and regular expressions. */
#include "binder/dialect/flink.h"

#include "core/text.h"

#include <ctype.h>
#include <string.h>

static void add_text(fr_sql *out, const char *text, size_t size, bool in_lower_case) {
    char *copy = fr_arena_copy(out->arena, text, size);
    for (char *c = copy; *c && in_lower_case; c++) *c = (char)tolower((unsigned char)*c);
    FR_SQL(out, "%V", copy);
}

/* A mistake in a literal is told now, and not at the first row. */
static fr_code check_pattern(fr_rule_call *call) {
    const char *pattern = fr_operand_string(call, 2);
    const char *problem = pattern ? fr_java_pattern_problem(pattern, call->arena) : NULL;
    if (!problem) return FR_OK;
    return fr_fail(call->err, FR_E_INVALID,
                   "Patterns are Java's. For [a-z&&[^x]] write (?!x)[a-z], and \\[ for a bracket.",
                   "%s", problem);
}

/* A backslash escapes, but not in a literal that has no underscore. */
static fr_code prepare_like(fr_rule_call *call) {
    const char *pattern = fr_operand_string(call, 2);
    if (pattern && !(strchr(pattern, '\\') && strchr(pattern, '_'))) call->sql = FR_AS_WRITTEN;
    return FR_OK;
}

static fr_code prepare_similar(fr_rule_call *call) {
    const char *at = fr_operand_string(call, 2), *escape = fr_operand_string(call, 3);
    fr_sql *out = FR_SQL_NEW(call->arena, "(?s)");
    for (bool in_class = false; *at; at++) {
        const char *name_end = in_class && fr_text_starts(at, "[:") ? strstr(at, ":]") : NULL;
        if (escape && *at == *escape && at[1]) {
            FR_SQL(out, "%V", ispunct((unsigned char)*++at) && *at != '_' ? "\\" : "");
            add_text(out, at, 1, false);
        } else if (name_end) {
            add_text(out, at, (size_t)(name_end - at) + 2, true);
            at = name_end + 1;
        } else if (!in_class && strchr("%_$", *at)) {
            FR_SQL(out, "%V", *at == '%' ? ".*" : *at == '_' ? "." : "\\$");
        } else {
            in_class = *at == '[' || (in_class && *at != ']');
            add_text(out, *at == '\\' ? "\\\\" : at, *at == '\\' ? 2 : 1, false);
        }
    }
    call->values[0] = fr_sql_str(FR_SQL_NEW(call->arena, "%L", fr_sql_str(out)));
    return FR_OK;
}

/* The last of equal keys counts. */
#define MAP_OF(between_pairs, in_a_pair)                                                           \
    "list_reduce(list_transform(list_transform(CASE WHEN $1 = '' THEN [] ELSE " FR_JAVA_SPLIT      \
    "($1, " between_pairs ", 0) END, lambda pair: " FR_JAVA_SPLIT "(pair, " in_a_pair              \
    ", 2)), lambda parts: map([parts[1]], [parts[2]])), "                                          \
    "lambda pairs, pair: map_concat(pairs, pair), CAST(map() AS MAP(VARCHAR, VARCHAR)))"

const fr_rule fr_flink_pattern_rules[] = {
    {"like", FLINK, "any, any", "$1 LIKE $2 ESCAPE '\\'", prepare_like, AT_THE_EDGES},
    {"similar_to", FLINK, "any, literal, literal?", "regexp_full_match($1, $a)", prepare_similar},
    {"similar_to", FLINK, "...", NULL,
     .hint = "Write the pattern in place, or use REGEXP(text, pattern)."},

    {"regexp", PLAIN, "any, any", FR_JAVA_FIND "($*) > 0", check_pattern},
    {"regexp_instr", PLAIN, "any, any", AS_INT(FR_JAVA_FIND "($*)"), check_pattern},
    {"regexp_extract", FLINK, "any, any", FR_JAVA_EXTRACT "($*, 0)", check_pattern},
    {"regexp_extract", FLINK, "any, any, any", FR_JAVA_EXTRACT "($*)", check_pattern},
    {"regexp_substr", FLINK, "any, any", FR_JAVA_EXTRACT "($*, 0)", check_pattern, AT_THE_EDGES},
    {"regexp_extract_all", FLINK, "any, any", FR_JAVA_EXTRACT_ALL "($*, 1)", check_pattern},
    {"regexp_extract_all", FLINK, "any, any, any", FR_JAVA_EXTRACT_ALL "($*)", check_pattern,
     AT_THE_EDGES},
    {"regexp_count", FLINK, "any, any", AS_INT("len(" FR_JAVA_EXTRACT_ALL "($*, 0))"),
     check_pattern, AT_THE_EDGES},
    {"regexp_replace", FLINK, "any, any, any", FR_JAVA_REPLACE "($*)", check_pattern},
    {"str_to_map", PLAIN, "any", MAP_OF("','", "'='")},
    {"str_to_map", PLAIN, "any, any, any", MAP_OF("$2", "$3"), check_pattern},
    {0},
};
