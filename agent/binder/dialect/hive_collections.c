/* Hive's and ClickZetta's arrays, maps, structs and JSON, and the rows behind LATERAL VIEW. */
#include "binder/dialect/coercion.h"

#include "core/text.h"
#include "language/type_name.h"

#include <string.h>

/* Keeps the first of equal items, in their order. */
#define DISTINCT(list)                                                                             \
    "list_filter(" list ", lambda item, place: list_position(" list ", item) = place)"
#define VALID_JSON(text) "CASE WHEN json_valid(" text ") THEN CAST(" text " AS JSON) END"
#define FIELD_AS(type) "TRY_CAST(json_extract_string($1, $2) AS " type ")"
#define WITHOUT_NULLS "coalesce(list_filter(list@($1), lambda item: item IS NOT NULL), [])"
#define PAIRS(between, within)                                                                     \
    "map_from_entries(list_transform(string_split_regex($1, " between "), lambda pair: row("       \
    "string_split_regex(pair, " within ")[1], "                                                    \
    "regexp_extract_all(pair, '(?s)^.*?(?:' || " within " || ')(.*)', 1)[1])))"

static fr_code prepare_struct(fr_rule_call *call) {
    bool named = fr_text_equal(call->name, "named_struct");
    fr_sql fields = fr_sql_start(call->arena);
    for (size_t i = 1; i <= call->count; i += 1U + named) {
        const char *name =
            named ? fr_operand_string(call, i) : fr_arena_printf(call->arena, "col%zu", i);
        if (!name || i + named > call->count)
            return fr_fail(call->err, FR_E_INVALID, "Write named_struct('a', 1, 'b', 2).",
                           "named_struct takes a string and a value for each field");
        fr_sql_comma(&fields, i - 1);
        FR_SQL(&fields, "%I := %V", name, fr_operand_sql(call, i + named));
    }
    call->values[0] = fr_sql_str(&fields);
    return FR_OK;
}

/* $.a.b[0], $['a'] and $.a[*].b. With a star, what is found comes as one array. */
static fr_code prepare_json_path(fr_rule_call *call) {
    const char *at = fr_operand_string(call, 2);
    fr_sql *path = FR_SQL_NEW(call->arena, "$");
    bool fits = *at == '$', several = false;
    for (at += fits; fits && *at;) {
        bool quoted = fr_text_starts(at, "['");
        const char *start = at + 1 + quoted;
        size_t size = strcspn(start, quoted ? "'" : *at == '[' ? "]" : ".[");
        const char *step = fr_arena_copy(call->arena, start, size), *end = start + size;
        if (*at == '[' && !quoted) {
            several |= fr_text_equal(step, "*");
            fits =
                *end && size > 0 && (fr_text_equal(step, "*") || !step[strspn(step, "0123456789")]);
            FR_SQL(path, "[%V]", step);
        } else {
            fits = quoted ? fr_text_starts(end, "']") : *at == '.';
            FR_TRY(fr_json_path_key(path, step, call->err));
        }
        at = end + (*at == '[') + quoted;
    }
    if (!fits)
        return fr_fail(call->err, FR_E_INVALID, "Write one such as '$.items[0].name'.",
                       "'%s' is not a JSON path", fr_operand_string(call, 2));
    call->values[0] = fr_sql_str(FR_SQL_NEW(call->arena, "%L", fr_sql_str(path)));
    if (several)
        call->sql = "list_transform([json_extract(" VALID_JSON(
            "$1") ", $a)], lambda found: CAST("
                  "CASE WHEN len(found) > 1 THEN to_json(found) ELSE found[1] END AS VARCHAR))[1]";
    return FR_OK;
}

static fr_code prepare_json_tuple(fr_rule_call *call) {
    fr_sql fields = fr_sql_start(call->arena);
    for (size_t i = 2; i <= call->count; i++) {
        fr_sql *path = FR_SQL_NEW(call->arena, "$");
        FR_TRY(fr_json_path_key(path, fr_operand_string(call, i), call->err));
        fr_sql_comma(&fields, i - 2);
        FR_SQL(&fields, "c%z := json_extract_string(document, %L)", i - 2, fr_sql_str(path));
    }
    call->values[0] = fr_sql_str(&fields);
    return FR_OK;
}

static fr_code prepare_from_json(fr_rule_call *call) {
    const char *written = fr_operand_string(call, 2);
    fr_tokens tokens;
    fr_sql type = fr_sql_start(call->arena);
    if (!strchr(written, '<') || strcspn(written, " :") < strcspn(written, "<"))
        written = fr_arena_printf(call->arena, "STRUCT<%s>", written);
    bool fits = fr_lex(written, call->arena, &tokens, call->err) == FR_OK;
    const fr_token *at = tokens.items;
    if (!fits || fr_type_name_read(&at, FR_TYPE_OF_COLUMN, &type, call->err) != FR_OK ||
        at->kind != FR_TOKEN_END)
        return fr_fail(call->err, FR_E_INVALID,
                       "Write one such as 'struct<id: int, tags: array<string>>'.",
                       "'%s' is not a type", fr_operand_string(call, 2));
    call->values[0] = fr_sql_str(FR_SQL_NEW(call->arena, "%L", fr_sql_str(&type)));
    return FR_OK;
}

const fr_rule fr_hive_collection_rules[] = {
    {"[]", FR_VENDORS, "json, any", FR_AS_WRITTEN, fr_prepare_json_subscript, .same_value = true},
    {"[]", FR_VENDORS, "list, any",
     "CASE WHEN $2 >= 0 THEN list_extract($1, CAST($2 AS BIGINT) + 1) END"},
    {"element_at", FR_HIVES, "list, any", "list_extract($1, $2)"},
    {"element_at", FR_HIVES, "map, any", "map_extract_value($1, $2)"},
    {"array", FR_HIVES, "any?...", "list_value($*)"},
    {"map", FR_HIVES, "any, any...", "map_from_entries([${1|, |row($_, $+)}])", fr_prepare_pairs},
    {"struct", FR_HIVES, "any...", "struct_pack($a)", prepare_struct},
    {"named_struct", FR_EVERY_DIALECT, "any...", "struct_pack($a)", prepare_struct},
    {"str_to_map", FR_HIVES, "any", PAIRS("','", "':'")},
    {"str_to_map", FR_HIVES, "any, any", PAIRS("$2", "':'")},
    {"str_to_map", FR_HIVES, "any, any, any", PAIRS("$2", "$3")},

    {"size", FR_DIALECT_HIVE, "list", "coalesce(len($1), -1)"},
    {"size", FR_DIALECT_HIVE, "map", "coalesce(CAST(cardinality($1) AS BIGINT), -1)"},
    {"size cardinality array_size", FR_HIVES, "list", "len($1)"},
    {"size cardinality", FR_HIVES, "map", "CAST(cardinality($1) AS BIGINT)", .same_value = true},
    {"array_contains", FR_DIALECT_HIVE, "list, any", "coalesce(list_contains($1, $2), false)",
     .same_value = true},
    {"array_contains", FR_DIALECT_CLICKZETTA, "list, any",
     "(list_contains($1, $2) OR CASE WHEN list_count($1) = len($1) THEN false END)",
     .same_value = true},
    {"sort_array", FR_EVERY_DIALECT, "any", "list_sort($1, 'ASC', 'NULLS FIRST')"},
    {"sort_array", FR_EVERY_DIALECT, "any, any",
     "CASE WHEN $2 THEN list_sort($1, 'ASC', 'NULLS FIRST') ELSE list_sort($1, 'DESC', 'NULLS "
     "LAST') END"},
    {"array_distinct", FR_HIVES, "list", DISTINCT("$1")},
    {"array_union", FR_HIVES, "list, list",
     "CASE WHEN $1 IS NOT NULL AND $2 IS NOT NULL THEN " DISTINCT("list_concat($1, $2)") " END"},
    {"array_intersect", FR_HIVES, "list, list",
     "CASE WHEN $2 IS NOT NULL THEN list_filter(" DISTINCT(
         "$1") ", lambda item: list_position($2, item) > 0) END"},
    {"array_except", FR_HIVES, "list, list",
     "CASE WHEN $2 IS NOT NULL THEN list_filter(" DISTINCT(
         "$1") ", lambda item: list_position($2, item) IS NULL) END"},
    {"array_remove", FR_HIVES, "list, any",
     "CASE WHEN $2 IS NOT NULL THEN list_filter($1, lambda item: item IS DISTINCT FROM $2) END"},
    {"array_position", FR_HIVES, "list, any",
     "CASE WHEN $1 IS NOT NULL AND $2 IS NOT NULL THEN coalesce(list_position($1, $2), 0) END"},
    {"array_max", FR_HIVES, "list", "list_max($1)"},
    {"array_min", FR_HIVES, "list", "list_min($1)"},
    {"array_join", FR_HIVES, "list, any",
     "CASE WHEN $1 IS NOT NULL AND $2 IS NOT NULL THEN coalesce(array_to_string($1, $2), '') END"},
    {"array_join", FR_HIVES, "list, any, any",
     "array_to_string(list_transform($1, lambda item: coalesce(CAST(item AS VARCHAR), $3)), $2)"},
    {"array_append", FR_HIVES, "list, any",
     "CASE WHEN $1 IS NOT NULL THEN list_append($1, $2) END"},
    {"array_prepend", FR_HIVES, "list, any",
     "CASE WHEN $1 IS NOT NULL THEN list_prepend($2, $1) END"},
    {"array_slice", FR_DIALECT_HIVE, "list, any, any", "list_slice($1, $2 + 1, $2 + $3)"},
    {"slice", FR_HIVES, "list, any, any",
     "CASE WHEN $2 < -len($1) THEN $1[:0] ELSE list_slice($1[$2:], 1, $3) END"},
    {"sequence", FR_HIVES, "int, int",
     "generate_series($1, $2, CASE WHEN $1 <= $2 THEN 1 ELSE -1 END)"},
    {"sequence", FR_HIVES, "int, int, int", "generate_series($*)"},
    {"array_repeat", FR_HIVES, "any, any", "list_transform(range($2), lambda place: $1)"},
    {"arrays_overlap", FR_HIVES, "list, list",
     "(list_has_any($1, $2) OR CASE WHEN len($1) * len($2) IN (0, list_count($1) * list_count($2)) "
     "THEN false END)"},
    {"map_from_arrays", FR_HIVES, "list, list", "map($1, $2)"},
    {"map_contains_key", FR_HIVES, "map, any", "map_contains($1, $2)"},
    {"transform", FR_HIVES, "any, any", "list_transform($*)"},

    {"collect_list", FR_EVERY_DIALECT, "any", WITHOUT_NULLS},
    {"array_agg", FR_HIVES, "any", WITHOUT_NULLS},
    {"collect_set", FR_EVERY_DIALECT, "any", "coalesce(list_sort(list_distinct(list@($1))), [])"},

    {"explode", FR_EVERY_DIALECT, "list", "unnest($1)"},
    {"explode_outer", FR_EVERY_DIALECT, "list",
     "unnest(CASE WHEN len($1) > 0 THEN $1 ELSE [NULL] END)"},
    {"explode explode_outer posexplode inline json_tuple stack", FR_EVERY_DIALECT, "any...", NULL,
     .hint = "In a select list only explode(array) is. Write FROM t LATERAL VIEW explode(…) v AS "
             "a, b."},
    {"rows_of_explode", FR_EVERY_DIALECT, "list", "list_transform($1, lambda item: {col: item})"},
    {"rows_of_explode", FR_EVERY_DIALECT, "map", "map_entries($1)"},
    {"rows_of_posexplode", FR_EVERY_DIALECT, "list",
     "list_transform($1, lambda item, place: {pos: CAST(place - 1 AS INTEGER), col: item})"},
    {"rows_of_inline", FR_EVERY_DIALECT, "list", "$1"},
    {"rows_of_json_tuple", FR_EVERY_DIALECT, "any, literal...",
     "list_transform([" VALID_JSON("$1") "], lambda document: struct_pack($a))",
     prepare_json_tuple},

    {"get_json_object", FR_EVERY_DIALECT, "any, literal",
     "json_extract_string(" VALID_JSON("$1") ", $a)", prepare_json_path},
    {"get_json_object", FR_EVERY_DIALECT, "any, any", "try(json_extract_string($1, $2))"},
    {"json_extract_int", FR_DIALECT_CLICKZETTA, "any, any", FIELD_AS("INTEGER")},
    {"json_extract_bigint", FR_DIALECT_CLICKZETTA, "any, any", FIELD_AS("BIGINT")},
    {"json_extract_float", FR_DIALECT_CLICKZETTA, "any, any", FIELD_AS("FLOAT")},
    {"json_extract_double", FR_DIALECT_CLICKZETTA, "any, any", FIELD_AS("DOUBLE")},
    {"json_extract_boolean", FR_DIALECT_CLICKZETTA, "any, any", FIELD_AS("BOOLEAN")},
    {"parse_json json_parse", FR_HIVES, "any", VALID_JSON("TEXT($1)"), fr_coerce},
    {"from_json", FR_HIVES, "any, literal", "json_transform(" VALID_JSON("$1") ", to_json($a))",
     prepare_from_json},
    {"to_json", FR_HIVES, "any", "CAST(to_json($1) AS VARCHAR)", .same_value = true},
    {"session_configs session_config", FR_EVERY_DIALECT, "", NULL,
     .hint =
         "Take the parameter out: a refresh reads only what has changed, in whichever partition."},
    {0},
};
