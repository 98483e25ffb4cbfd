/* SQL's JSON functions as Flink has them. Their clauses come as arguments, from
 * language/vendor/json_syntax.c, and their results are text. */
#include "binder/dialect/flink.h"

#include "binder/typing.h"
#include "core/text.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define DOCUMENT "TRY_CAST($1 AS JSON)"

typedef struct path {
    bool is_lax, finds_many;
} path;

/* Appends the step at *at, as the engine writes it. False if it has no such step. */
static bool read_step(const char **at, fr_sql *out, path *p) {
    const char *step = *at + fr_text_starts(*at, ".["), *key = NULL;
    size_t size;
    if (fr_text_starts(step, "[*]") || fr_text_starts(step, ".*")) {
        size = *step == '[' ? 3 : 2;
        p->finds_many = true;
    } else if (*step == '[' && (step[1] == '\'' || step[1] == '"')) {
        const char *end = strchr(step + 2, step[1]);
        if (!end || end[1] != ']') return false;
        key = fr_arena_copy(out->arena, step + 2, (size_t)(end - step) - 2);
        size = (size_t)(end - step) + 2;
    } else if (*step == '[') {
        size = strspn(step + 1, "-0123456789") + 2;
        if (size == 2 || step[size - 1] != ']') return false;
    } else {
        size = strcspn(step + 1, ".[( ") + 1;
        if (*step != '.' || size == 1) return false;
        key = fr_arena_copy(out->arena, step + 1, size - 1);
    }
    if (key)
        FR_SQL(out, ".\"%V\"", key);
    else
        FR_SQL(out, "%V", fr_arena_copy(out->arena, step, size));
    *at = step + size;
    return !key || !strpbrk(key, "\"\\");
}

/* $a becomes the engine's path. */
static fr_code read_path(fr_rule_call *call, path *p) {
    const char *text = fr_operand_string(call, 2), *at = text;
    *p = (path){0};
    call->values[0] =
        fr_arena_printf(call->arena, "regexp_replace(%s, '^\\s*(lax|strict)\\s+', '', 'i')",
                        fr_operand_sql(call, 2));
    if (!text) return FR_OK;
    at += strspn(at, " ");
    p->is_lax = strncasecmp(at, "lax ", 4) == 0;
    if (p->is_lax || strncasecmp(at, "strict ", 7) == 0) at = strchr(at, ' ');
    at += strspn(at, " ");
    fr_sql *steps = FR_SQL_NEW(call->arena, "$");
    bool valid = *at == '$';
    for (at += valid; valid && *at;) valid = read_step(&at, steps, p);
    call->values[0] = fr_sql_str(FR_SQL_NEW(call->arena, "%L", fr_sql_str(steps)));
    if (valid && (!p->finds_many || strcmp(call->name, "json_value") != 0)) return FR_OK;
    return fr_fail(
        call->err, FR_E_UNSUPPORTED,
        "A path is $ and steps such as .key, ['a key'], [0] or, outside JSON_VALUE, [*]. "
        "To filter, UNNEST the array and use WHERE.",
        "the JSON path '%s' is not supported", text);
}

/* The operand that holds the value of the clause whose words end so, or 0. */
static size_t find_clause(const fr_rule_call *call, const char *ending) {
    for (size_t i = 4; i <= call->count; i += 2) {
        const char *words = fr_operand_string(call, i);
        if (words && strlen(words) >= strlen(ending) &&
            fr_name_equal(words + strlen(words) - strlen(ending), ending))
            return i - 1;
    }
    return 0;
}

/* What to give when the path leads to nothing that will do: an empty result if the path is lax,
 * and an error if it is strict. */
static const char *fallback(fr_rule_call *call, const path *p, const char *otherwise) {
    static const char *const behaviours[][2] = {
        {"NULL ", "NULL"},
        {"UNKNOWN ", "NULL"},
        {"TRUE ", "true"},
        {"FALSE ", "false"},
        {"EMPTY ARRAY ", "'[]'"},
        {"EMPTY OBJECT ", "'{}'"},
        {"ERROR ", "error('the JSON path ' || $a || ' finds no such value in ' || left($1, 200))"},
    };
    size_t clause = find_clause(call, p->is_lax ? "ON EMPTY" : "ON ERROR");
    if (!clause) return otherwise;
    const char *words = fr_operand_string(call, clause + 1);
    for (size_t i = 0; i < FR_COUNT(behaviours); i++)
        if (strncasecmp(words, behaviours[i][0], strlen(behaviours[i][0])) == 0)
            return behaviours[i][1];
    call->values[1] = fr_operand_sql(call, clause);
    return "($b)";
}

static fr_code prepare_exists(fr_rule_call *call) {
    path p;
    FR_TRY(read_path(call, &p));
    call->sql =
        fr_arena_printf(call->arena, "CASE WHEN %s THEN true WHEN $1 IS NOT NULL THEN %s END",
                        p.finds_many ? "json_type(" DOCUMENT ", $a) IS NOT NULL"
                                     : "json_type(" DOCUMENT ", $a) <> 'NULL'",
                        fallback(call, &p, "false"));
    return FR_OK;
}

static fr_code prepare_value(fr_rule_call *call) {
    path p;
    FR_TRY(read_path(call, &p));
    size_t returning = find_clause(call, "RETURNING");
    const char *type = returning ? fr_operand_type(call, returning) : "VARCHAR";
    const char *value = "json_extract_string(json_value(" DOCUMENT ", $a), '$$')";
    if (fr_type_is(type, "int")) /* 1.7 is an error, and not 1 */
        value = fr_arena_printf(call->arena, "replace(%s, '.', '. ')", value);
    value = fr_flink_cast(call->arena, value, "VARCHAR", type, false);
    const char *otherwise = fallback(call, &p, NULL);
    call->values[2] = type;
    call->sql =
        otherwise ? fr_arena_printf(call->arena, UNLESS_NULL("$1", "coalesce(%s, CAST(%s AS $c))"),
                                    value, otherwise)
                  : value;
    return FR_OK;
}

static fr_code prepare_query(fr_rule_call *call) {
    path p;
    FR_TRY(read_path(call, &p));
    bool always = find_clause(call, "WITH") || find_clause(call, "WITH UNCONDITIONAL");
    const char *result = always ? "'[' || found || ']'"
                         : find_clause(call, "WITH CONDITIONAL")
                             ? "CASE WHEN found[1] = '[' THEN found ELSE '[' || found || ']' END"
                             : "CASE WHEN found[1] IN ('[', '{') THEN found END";
    call->sql = fr_arena_printf(
        call->arena,
        UNLESS_NULL("$1",
                    "coalesce(invoke(lambda found: %s, nullif(json_normalize(%s), 'null')), %s)"),
        result,
        p.finds_many ? "to_json(json_extract(" DOCUMENT ", $a))" : "json_extract(" DOCUMENT ", $a)",
        fallback(call, &p, "NULL"));
    size_t returning = find_clause(call, "RETURNING");
    if (returning && fr_operand_is(call, returning, "list"))
        call->sql = fr_arena_printf(call->arena, "json_extract_string(%s, '$$[*]')", call->sql);
    return FR_OK;
}

static int by_name(const void *first, const void *second) {
    return strcmp(((const fr_field *)first)->name, ((const fr_field *)second)->name);
}

/* Each member's `type` is the SQL of its JSON, which is left out if it is NULL. Keys are sorted. */
static const char *object_of(fr_arena *arena, fr_fields members) {
    if (members.count == 0) return "'{}'";
    qsort(members.items, members.count, sizeof *members.items, by_name);
    fr_sql *sql = FR_SQL_NEW(arena, "('{' || concat_ws(','");
    FR_EACH (member, members)
        FR_SQL(sql, ", CAST(to_json(%L) AS VARCHAR) || ':' || %V", member->name, member->type);
    FR_SQL(sql, ") || '}')");
    return fr_sql_str(sql);
}

static const char *or_null(fr_arena *arena, const char *json) {
    return fr_arena_printf(arena, "coalesce(%s, 'null')", json);
}

/* SQL, not a template, for the JSON of a value; NULL stays NULL. */
static const char *json_of(fr_arena *arena, const char *value, const char *type, int depth) {
    static const char *const scalars[][2] = {
        {"null", "CAST(# AS VARCHAR)"},
        {"decimal", "regexp_replace(CAST(# AS VARCHAR), '^(-?)\\.', '\\10.')"},
        {"float", "regexp_replace(" FR_JAVA_FLOAT_TEXT "(CAST(# AS VARCHAR)), 'E(\\d)', 'E+\\1')"},
        {"timestamp", "('\"' || replace(CAST(# AS VARCHAR), ' ', 'T') || '\"')"},
        {"instant", "('\"' || replace(CAST(timezone('UTC', #) AS VARCHAR), ' ', 'T') || 'Z\"')"},
        {"binary", "('\"' || to_base64(#) || '\"')"},
    };
    for (size_t i = 0; i < FR_COUNT(scalars); i++)
        if (fr_type_is(type, scalars[i][0]))
            return fr_template_fill(arena, scalars[i][1], '#', value);
    const char *item = fr_arena_printf(arena, "item_%d", depth);
    if (fr_type_is(type, "list"))
        return fr_arena_printf(
            arena, "('[' || array_to_string(list_transform(%s, lambda %s: %s), ',') || ']')", value,
            item, or_null(arena, json_of(arena, item, fr_type_element(arena, type), depth + 1)));
    if (!fr_type_is(type, "map|struct"))
        return fr_arena_printf(arena, "CAST(to_json(%s) AS VARCHAR)", value);
    bool is_map = fr_type_is(type, "map");
    fr_fields members = fr_type_members(arena, type);
    for (size_t i = 0; i < members.count; i++) {
        const char *part =
            fr_arena_printf(arena, "struct_extract_at(%s, %zu)", is_map ? item : value, i + 1);
        members.items[i].type =
            or_null(arena, json_of(arena, part, members.items[i].type, depth + 1));
    }
    if (!is_map)
        return fr_arena_printf(arena, UNLESS_NULL("%s", "%s"), value, object_of(arena, members));
    return fr_arena_printf(
        arena,
        "('{' || array_to_string(list_transform(list_sort(map_entries(%s)), lambda "
        "%s: %s || ':' || %s), ',') || '}')",
        value, item, members.items[0].type, members.items[1].type);
}

/* What another of these functions has built goes in as JSON, and any other text as a string. */
static const char *json_of_operand(fr_rule_call *call, size_t operand) {
    const char *value = fr_arena_printf(call->arena, "(%s)", fr_operand_sql(call, operand));
    const char *json = fr_operand_calls(call, operand, "json_object_of json_array_of json")
                           ? fr_arena_printf(call->arena, "CAST(%s AS VARCHAR)", value)
                           : json_of(call->arena, value, fr_operand_type(call, operand), 0);
    return operand > 1 && fr_operand_is(call, 1, "'null'") ? or_null(call->arena, json) : json;
}

/* $a is the JSON of the last operand. */
static fr_code prepare_last(fr_rule_call *call) {
    call->values[0] = json_of_operand(call, call->count);
    return fr_flink_order_by_arrival(call);
}

static fr_code prepare_object(fr_rule_call *call) {
    fr_fields members = {0};
    for (size_t i = 2; i <= call->count; i += 2) {
        const char *key = fr_operand_string(call, i);
        if (!key || i == call->count)
            return fr_fail(
                call->err, FR_E_INVALID, "Write JSON_OBJECT('key' VALUE value, …).",
                "JSON_OBJECT takes a value for each key, and keys that are string literals");
        fr_field member = {key, json_of_operand(call, i + 1)}, *same = NULL;
        FR_EACH (earlier, members)
            if (strcmp(earlier->name, key) == 0) same = earlier;
        if (same)
            *same = member;
        else
            FR_PUSH(call->arena, members, member);
    }
    call->values[0] = object_of(call->arena, members);
    return FR_OK;
}

static fr_code prepare_array(fr_rule_call *call) {
    fr_sql *items = FR_SQL_NEW(call->arena, "NULL");
    for (size_t i = 2; i <= call->count; i++) FR_SQL(items, ", %V", json_of_operand(call, i));
    call->values[0] = fr_sql_str(items);
    return FR_OK;
}

#define IS_JSON(kinds) "coalesce(json_type(" DOCUMENT ") " kinds ", false)"
#define ON_NULL "'null'|'absent'"

const fr_rule fr_flink_json_rules[] = {
    {"[is_json] [is_json_value]", EVERY, "any", IS_JSON("IS NOT NULL")},
    {"[is_json_object]", EVERY, "any", IS_JSON("= 'OBJECT'")},
    {"[is_json_array]", EVERY, "any", IS_JSON("= 'ARRAY'")},
    {"[is_json_scalar]", EVERY, "any", IS_JSON("NOT IN ('OBJECT', 'ARRAY')")},

    {"json_exists", EVERY, "any, any, any, literal", FR_AS_WRITTEN, prepare_exists},
    {"json_exists", FLINK, "any, any", FR_AS_WRITTEN, prepare_exists, AT_THE_EDGES},
    {"json_value", EVERY, "any, any, any, any...", FR_AS_WRITTEN, prepare_value},
    {"json_value", FLINK, "any, any", FR_AS_WRITTEN, prepare_value},
    {"json_query", EVERY, "any, any...", FR_AS_WRITTEN, prepare_query},

    {"json_object_of", EVERY, ON_NULL ", any?...", "$a", prepare_object},
    {"json_array_of", EVERY, ON_NULL ", any?...", "'[' || concat_ws(',', $a) || ']'",
     prepare_array},
    {"json_objectagg_of", EVERY, ON_NULL ", any, any",
     "'{' || coalesce(list_string_agg(list_sort(list@(CAST(to_json($2) AS VARCHAR) || ':' || "
     "$a))), '') || '}'",
     prepare_last},
    {"json_arrayagg_of", EVERY, ON_NULL ", any",
     "'[' || coalesce(string_agg@($a, ','$f), '') || ']'", prepare_last},
    {"json_string", EVERY, "any", "$a", prepare_last},
    {"json_quote", FLINK, "any", "replace(CAST(to_json($1) AS VARCHAR), '/', '\\/')", AT_THE_EDGES},
    {"json_unquote", EVERY, "any",
     "CASE WHEN json_type(" DOCUMENT
     ") = 'VARCHAR' THEN json_extract_string($1, '$$') ELSE $1 END"},
    {"parse_json", PLAIN, "text", "json($1)"},
    {0},
};
