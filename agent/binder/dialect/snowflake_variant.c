/* Snowflake's VARIANT, OBJECT and ARRAY, which are all JSON here, and the rows behind FLATTEN. An
 * object's keys are kept in order, as there, so that equal values have equal text. */
#include "binder/dialect/coercion.h"

#include "core/text.h"
#include "language/lexer.h"

#include <string.h>

#define SNOWFLAKE FR_DIALECT_SNOWFLAKE
#define SORTED(json) "CAST(json_normalize(" json ") AS JSON)"
#define ITEMS(array) "json_extract(to_json(" array "), '$$[*]')"
#define IF_ARRAY(array, result)                                                                    \
    "CASE WHEN json_type(to_json(" array ")) = 'ARRAY' THEN " result " END"
#define IF_OBJECT(object, result) "CASE WHEN json_type(" object ") = 'OBJECT' THEN " result " END"
#define ITEM(value) "coalesce(to_json(" value "), CAST('null' AS JSON))"
#define OBJECT_OF(entries) SORTED("to_json(map_from_entries(" entries "))")
#define ENTRIES(object) "list_zip(json_keys(" object "), json_extract(" object ", '$$.*'))"
#define PAIRS                                                                                      \
    "list_filter([${1|, |row(CAST($_ AS VARCHAR), to_json($+))}], lambda pair: pair[1] IS NOT "    \
    "NULL"
#define IS_TYPE(types) "(json_type(to_json($1)) IN (" types "))"
#define WHOLE "'BIGINT', 'UBIGINT'"

/* Reads a.b[0]."c d" and ['a'] into the engine's path. */
static fr_code read_path(fr_rule_call *call, const char *written, const char **out) {
    fr_tokens tokens;
    fr_sql *path = FR_SQL_NEW(call->arena, "$");
    bool fits = fr_lex(written, call->arena, &tokens, call->err) == FR_OK;
    for (const fr_token *at = tokens.items; fits && at->kind != FR_TOKEN_END; at++) {
        bool bracket = fr_token_is(at, "[");
        if (bracket || (at > tokens.items && fr_token_in(at, ". :"))) at++;
        fits =
            bracket ? at->kind != FR_TOKEN_END && fr_token_is(at + 1, "]") : fr_token_is_name(at);
        if (fits && at->kind == FR_TOKEN_NUMBER)
            FR_SQL(path, "[%V]", at->text);
        else if (fits)
            FR_TRY(fr_json_path_key(path, at->text, call->err));
        at += fits && bracket;
        if (!fits) break;
    }
    *out = fr_sql_str(FR_SQL_NEW(call->arena, "%L", fr_sql_str(path)));
    return fits ? FR_OK
                : fr_fail(call->err, FR_E_INVALID, "Write one such as 'items[0].name'.",
                          "'%s' is not a path", written);
}

static fr_code prepare_path(fr_rule_call *call) {
    return read_path(call, fr_operand_string(call, 2), &call->values[0]);
}

#define FLAT_ROW(key, path, index, value)                                                          \
    "{key: " key ", path: " path ", index: " index ", value: " value ", this: this}"
#define ARRAY_ROWS                                                                                 \
    "list_transform(json_extract(this, '$$[*]'), lambda item, place: " FLAT_ROW(                   \
        "CAST(NULL AS VARCHAR)", "$2 || '[' || (place - 1) || ']'", "place - 1", "item") ")"
#define KEY_PATH                                                                                   \
    "$2 || CASE WHEN regexp_full_match(entry[1], '[A-Za-z_][A-Za-z0-9_]*') THEN $b || entry[1] "   \
    "ELSE '[''' || entry[1] || ''']' END"
#define OBJECT_ROWS                                                                                \
    "list_transform(" ENTRIES("this") ", lambda entry: " FLAT_ROW(                                 \
        "entry[1]", KEY_PATH, "CAST(NULL AS BIGINT)", "entry[2]") ")"

/* The operands are the input, its path, whether it is OUTER, and the mode. */
static fr_code prepare_flatten(fr_rule_call *call) {
    const char *path = fr_operand_string(call, 2), *mode = fr_operand_string(call, 4);
    bool both = fr_name_equal(mode, "both");
    bool arrays = both || fr_name_equal(mode, "array"),
         objects = both || fr_name_equal(mode, "object");
    if (!arrays && !objects)
        return fr_fail(call->err, FR_E_INVALID, "Give 'OBJECT', 'ARRAY' or 'BOTH'.",
                       "FLATTEN has no mode '%s'", mode);
    if (fr_operand_is(call, 1, "text") && !fr_operand_is(call, 1, "null"))
        return fr_fail(call->err, FR_E_INVALID, "Read it with parse_json() or split() first.",
                       "FLATTEN takes a VARIANT, an OBJECT or an ARRAY, not a string");
    FR_TRY(read_path(call, path, &call->values[0]));
    call->values[1] = *path ? "'.'" : "''";
    bool outer = fr_name_equal(fr_operand_string(call, 3), "true");
    call->sql = fr_arena_printf(
        call->arena,
        "list_transform([json_extract(to_json($1), $a)], lambda this: CASE %s %s %s END)[1]",
        arrays ? "WHEN json_array_length(this) > 0 THEN " ARRAY_ROWS : "",
        objects ? "WHEN len(json_keys(this)) > 0 THEN " OBJECT_ROWS : "",
        outer ? "ELSE [" FLAT_ROW("NULL", "$2", "NULL", "NULL") "]" : "");
    return FR_OK;
}

/* Orders numbers by value, and after them the rest by its text. */
#define IN_ORDER(variant)                                                                          \
    "CASE WHEN " variant " IS NOT NULL THEN row(coalesce(TRY_CAST(CAST(" variant " AS VARCHAR) "   \
    "AS DOUBLE), CAST('inf' AS DOUBLE)), coalesce(" FR_JSON_TEXT(variant) ", '')) END"

static bool is_variant(fr_rule_call *call, size_t operand) {
    return fr_operand_is(call, operand, "json") && !fr_operand_is(call, operand, "null");
}

/* An operand as it is compared with `other`: a VARIANT takes the type of what it meets. */
static const char *compared(fr_rule_call *call, size_t operand, size_t other) {
    const char *value = fr_arena_printf(call->arena, "$%zu", operand);
    if (!is_variant(call, operand) || fr_operand_is(call, other, "null")) return value;
    const char *type = fr_operand_is(call, other, "decimal|float") ? "DOUBLE"
                       : fr_operand_is(call, other, "int")         ? "DECIMAL(38, 15)"
                                                                   : fr_operand_type(call, other);
    return fr_arena_printf(call->arena, "%sCAST(" FR_JSON_TEXT("%s") " AS %s)",
                           call->dialect == SNOWFLAKE ? "" : "TRY_", value, type);
}

static const char *comparison(fr_rule_call *call, size_t left, const char *sign, size_t right) {
    if (is_variant(call, left) && is_variant(call, right))
        return fr_arena_printf(call->arena, IN_ORDER("$%zu") " %s " IN_ORDER("$%zu"), left, left,
                               left, sign, right, right, right);
    return fr_arena_printf(call->arena, "%s %s %s", compared(call, left, right), sign,
                           compared(call, right, left));
}

static fr_code prepare_comparison(fr_rule_call *call) {
    call->sql = comparison(call, 1, call->name, 2);
    return FR_OK;
}

static fr_code prepare_nullif(fr_rule_call *call) {
    call->sql = fr_arena_printf(call->arena, "CASE WHEN %s THEN NULL ELSE $1 END",
                                comparison(call, 1, "=", 2));
    return FR_OK;
}

static fr_code refuse_variants(fr_rule_call *call) {
    call->sql = NULL;
    if (!is_variant(call, 1) || !is_variant(call, 2)) return FR_OK;
    return fr_fail(call->err, FR_E_UNSUPPORTED,
                   "Cast each to its type, as in v:price::number(10, 2).",
                   "%s of VARIANTs is not supported", call->name);
}

static fr_code prepare_between(fr_rule_call *call) {
    call->sql = is_variant(call, 1) || is_variant(call, 2) || is_variant(call, 3)
                    ? fr_arena_printf(call->arena, "%s AND %s", comparison(call, 1, ">=", 2),
                                      comparison(call, 1, "<=", 3))
                    : NULL;
    return FR_OK;
}

/* The row's SQL follows the VARIANT, which takes the type of the first value that has one. */
static fr_code prepare_subject(fr_rule_call *call) {
    size_t other = 2;
    while (other < call->count && fr_operand_is(call, other, "null")) other++;
    call->sql = is_variant(call, 1) && !is_variant(call, other)
                    ? fr_arena_printf(call->arena, "%s%s", compared(call, 1, other), call->sql)
                    : NULL;
    return FR_OK;
}

/* The row's SQL is for a VARIANT, and not for the NULL that fits every type. */
static fr_code prepare_unless_null(fr_rule_call *call) {
    if (!is_variant(call, 1)) call->sql = NULL;
    return FR_OK;
}

/* coalesce(v:name, 'none') is a VARIANT, and so the string must become one. */
static fr_code prepare_mixed(fr_rule_call *call) {
    size_t first = fr_text_equal(call->name, "iff") ? 2 : 1;
    for (size_t i = first; i <= call->count; i++)
        if (is_variant(call, i)) return FR_OK;
    call->sql = first == 2 ? "CASE WHEN $1 THEN $2 ELSE $3 END" : "coalesce($*)";
    return FR_OK;
}

const fr_rule fr_snowflake_variant_rules[] = {
    {"parse_json", SNOWFLAKE | FR_DIALECT_DEFAULT, "any",
     "CASE WHEN trim(TEXT($1)) <> '' THEN " SORTED("CAST(TEXT($1) AS JSON)") " END", fr_coerce},
    {"try_parse_json", FR_EVERY_DIALECT, "any", SORTED("TRY_CAST(TEXT($1) AS JSON)"), fr_coerce},
    {"to_json", SNOWFLAKE, "any", "CAST(to_json($1) AS VARCHAR)", .same_value = true},
    {"to_variant to_object", FR_EVERY_DIALECT, "any", "to_json($1)"},
    {"to_array", FR_EVERY_DIALECT, "any",
     "CASE json_type(to_json($1)) WHEN 'ARRAY' THEN to_json($1) WHEN 'NULL' THEN NULL "
     "ELSE CASE WHEN $1 IS NOT NULL THEN json_array($1) END END"},
    {"get", SNOWFLAKE, "json, any", FR_AS_WRITTEN, fr_prepare_json_subscript},
    {"get_path", FR_EVERY_DIALECT, "any, literal", "json_extract($1, $a)", prepare_path},
    {"json_extract_path_text", SNOWFLAKE, "any, literal", "json_extract_string($1, $a)",
     prepare_path},
    {"get_path json_extract_path_text", SNOWFLAKE, "any...", NULL,
     .hint = "Write the path as a string."},
    {"rows_of_flatten", FR_EVERY_DIALECT, "any, literal, literal, literal", FR_AS_WRITTEN,
     prepare_flatten},

    {"= == <> !=", FR_VENDORS, "json, json", FR_AS_WRITTEN},
    {COMPARISONS, FR_VENDORS, "json, json|text|number|bool|time", FR_AS_WRITTEN, prepare_comparison,
     .same_value = true},
    {COMPARISONS, FR_VENDORS, "text|number|bool|time, json", FR_AS_WRITTEN, prepare_comparison,
     .same_value = true},
    {"[between]", FR_VENDORS, "any, any, any", FR_AS_WRITTEN, prepare_between, .same_value = true},
    {"[in]", FR_VENDORS, "json, any...", " IN ($2*)", prepare_subject, .same_value = true},
    {"[subject]", FR_VENDORS, "json, any", " ", prepare_subject, .same_value = true},
    {"[order]", SNOWFLAKE, "json", IN_ORDER("$1"), prepare_unless_null, .same_value = true},
    {"nullif", FR_VENDORS, "json, any", FR_AS_WRITTEN, prepare_nullif, .same_value = true},
    {"greatest least", SNOWFLAKE, "json, json...", FR_AS_WRITTEN, refuse_variants},
    {"min", SNOWFLAKE, "json", "arg_min@($1, " IN_ORDER("$1") ")", prepare_unless_null},
    {"max", SNOWFLAKE, "json", "arg_max@($1, " IN_ORDER("$1") ")", prepare_unless_null},
    {"coalesce nvl ifnull", SNOWFLAKE, "any, any...", "coalesce(${1|, |to_json($_)})",
     prepare_mixed, .same_value = true},
    {"iff", SNOWFLAKE, "any, any, any", "CASE WHEN $1 THEN to_json($2) ELSE to_json($3) END",
     prepare_mixed},

    {"typeof", SNOWFLAKE, "any",
     "CASE json_type(to_json($1)) WHEN 'NULL' THEN 'NULL_VALUE' WHEN 'BIGINT' THEN 'INTEGER' WHEN "
     "'UBIGINT' THEN 'INTEGER' WHEN 'DOUBLE' THEN 'DECIMAL' ELSE json_type(to_json($1)) END"},
    {"is_null_value", FR_EVERY_DIALECT, "any", IS_TYPE("'NULL'")},
    {"is_array", FR_EVERY_DIALECT, "any", IS_TYPE("'ARRAY'")},
    {"is_object", FR_EVERY_DIALECT, "any", IS_TYPE("'OBJECT'")},
    {"is_boolean", FR_EVERY_DIALECT, "any", IS_TYPE("'BOOLEAN'")},
    {"is_varchar is_char", FR_EVERY_DIALECT, "any", IS_TYPE("'VARCHAR'")},
    {"is_integer", SNOWFLAKE, "any", IS_TYPE(WHOLE)},
    {"is_decimal is_double is_real", SNOWFLAKE, "any", IS_TYPE(WHOLE ", 'DOUBLE'")},
    {"as_varchar as_char", FR_EVERY_DIALECT, "any",
     "CASE WHEN " IS_TYPE("'VARCHAR'") " THEN " FR_JSON_TEXT("$1") " END"},
    {"as_integer", FR_EVERY_DIALECT, "any",
     "CASE WHEN " IS_TYPE(WHOLE) " THEN CAST($1 AS BIGINT) END"},
    {"as_double as_real", FR_EVERY_DIALECT, "any",
     "CASE WHEN " IS_TYPE(WHOLE ", 'DOUBLE'") " THEN CAST($1 AS DOUBLE) END"},
    {"as_boolean", FR_EVERY_DIALECT, "any",
     "CASE WHEN " IS_TYPE("'BOOLEAN'") " THEN CAST($1 AS BOOLEAN) END"},
    {"as_array", FR_EVERY_DIALECT, "any", IF_ARRAY("$1", "$1")},
    {"as_object", FR_EVERY_DIALECT, "any", IF_OBJECT("$1", "$1")},
    {"strip_null_value", FR_EVERY_DIALECT, "any", "CASE WHEN json_type($1) <> 'NULL' THEN $1 END"},

    {"object_construct object_construct_keep_null", FR_EVERY_DIALECT, "", "json_object()"},
    {"object_construct object_construct_keep_null", FR_EVERY_DIALECT, "any", NULL,
     .hint = "Give a key and a value for each column."},
    {"object_construct", FR_EVERY_DIALECT, "any, any...",
     OBJECT_OF(PAIRS " AND pair[2] IS NOT NULL)"), fr_prepare_pairs},
    {"object_construct_keep_null", FR_EVERY_DIALECT, "any, any...", OBJECT_OF(PAIRS ")"),
     fr_prepare_pairs},
    {"object_keys", FR_EVERY_DIALECT, "any", "to_json(list_sort(json_keys($1)))"},
    {"object_insert", FR_EVERY_DIALECT, "any, any, any",
     IF_OBJECT("$1", "CASE WHEN $2 IS NULL OR $3 IS NULL THEN $1 ELSE " OBJECT_OF(
                         "list_append(" ENTRIES("$1") ", row($2, to_json($3)))") " END")},
    {"object_delete", FR_EVERY_DIALECT, "any, any...",
     IF_OBJECT("$1", OBJECT_OF("list_filter(" ENTRIES(
                         "$1") ", lambda entry: NOT list_contains([$2*], entry[1]))"))},
    {"object_pick", FR_EVERY_DIALECT, "any, text...",
     IF_OBJECT("$1", OBJECT_OF("list_filter(" ENTRIES(
                         "$1") ", lambda entry: list_contains([$2*], entry[1]))"))},
    {"object_agg", FR_EVERY_DIALECT, "any, any",
     OBJECT_OF("coalesce(list_filter(list@(row($1, to_json($2))), lambda pair: pair[1] IS NOT NULL "
               "AND pair[2] IS NOT NULL), [])")},

    {"array_construct", FR_EVERY_DIALECT, "any?...", "json_array($*)"},
    {"array_construct_compact", FR_EVERY_DIALECT, "any...",
     "to_json(list_filter([${1|, |to_json($_)}], lambda item: item IS NOT NULL))"},
    {"array_agg arrayagg", SNOWFLAKE, "any",
     "to_json(coalesce(list_filter(list@($1), lambda item: item IS NOT NULL), []))"},
    {"array_unique_agg", FR_EVERY_DIALECT, "any",
     "to_json(coalesce(list_sort(list_distinct(list@($1))), []))"},
    {"array_size", SNOWFLAKE | FR_DIALECT_DEFAULT, "any",
     IF_ARRAY("$1", "CAST(json_array_length(to_json($1)) AS BIGINT)")},
    {"array_contains", SNOWFLAKE, "any, any", "list_contains(" ITEMS("$2") ", to_json($1))"},
    {"array_position", SNOWFLAKE, "any, any",
     "(list_position(" ITEMS("$2") ", " ITEM("$1") ") - 1)"},
    {"arrays_overlap", SNOWFLAKE, "any, any", "list_has_any(" ITEMS("$1") ", " ITEMS("$2") ")"},
    {"array_append", SNOWFLAKE, "any, any",
     IF_ARRAY("$1", "to_json(list_append(" ITEMS("$1") ", " ITEM("$2") "))")},
    {"array_prepend", SNOWFLAKE, "any, any",
     IF_ARRAY("$1", "to_json(list_prepend(" ITEM("$2") ", " ITEMS("$1") "))")},
    {"array_cat", SNOWFLAKE, "any, any",
     IF_ARRAY("$1", IF_ARRAY("$2", "to_json(list_concat(" ITEMS("$1") ", " ITEMS("$2") "))"))},
    {"array_compact", SNOWFLAKE, "any",
     "to_json(list_filter(" ITEMS("$1") ", lambda item: json_type(item) <> 'NULL'))"},
    {"array_distinct", SNOWFLAKE, "any",
     "to_json(list_filter(" ITEMS("$1") ", lambda item, place: list_position(" ITEMS(
         "$1") ", item) = place))"},
    {"array_slice", SNOWFLAKE, "any, any, any",
     "to_json(list_slice(" ITEMS("$1") ", CASE WHEN WHOLE($2) < 0 THEN WHOLE($2) ELSE WHOLE($2) + "
                                       "1 END, CASE WHEN WHOLE($3) < "
                                       "0 THEN WHOLE($3) - 1 ELSE WHOLE($3) END))",
     fr_coerce},
    {"array_to_string", SNOWFLAKE, "any, any",
     IF_ARRAY(
         "$1",
         "coalesce(array_to_string(list_transform(" ITEMS(
             "$1") ", lambda item: coalesce(" FR_JSON_TEXT("item") ", '')), $2), left($2, 0))")},
    {"array_generate_range", FR_EVERY_DIALECT, "any, any, any?", "to_json(range(WHOLE($*)))",
     fr_coerce},
    {"transform filter", SNOWFLAKE, "any...", NULL,
     .hint = "Use LATERAL FLATTEN, and array_agg to gather the rows again."},
    {"array_sort array_reverse array_intersection array_except array_min array_max", SNOWFLAKE,
     "any...", NULL,
     .hint = "Use LATERAL FLATTEN, and array_agg(…) WITHIN GROUP (ORDER BY …) to gather the rows "
             "again."},
    {0},
};
