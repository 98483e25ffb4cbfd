/* Flink's casts. Those of arrays, maps and rows go part by part, and a row's by position. */
#include "binder/dialect/flink.h"

#include "binder/typing.h"
#include "core/text.h"
#include "language/lexer.h"

#include <stdlib.h>
#include <string.h>

enum { MILLISECOND_DIGITS = 3, MICROSECOND_DIGITS = 6 };

/* Keeps the low bits. */
#define WRAPPED(value, half)                                                                       \
    "CAST(((CAST(" value " AS HUGEINT) + " half ") & (2 * " half " - 1)) - " half " AS ?)"
#define SATURATED(type, most)                                                                      \
    "CASE WHEN isnan(#) THEN 0 WHEN # >= " most " THEN " most " WHEN # <= -" most                  \
    " - 1 THEN -" most " - 1 ELSE CAST(trunc(#) AS " type ") END"
#define AS_JAVA_INT SATURATED("INTEGER", "2147483647")
#define WHOLE_SECOND(timestamp) "CAST(date_trunc('second', " timestamp ") AS TIME)"
/* Of two moments with one local time the engine takes the later, and Java the earlier. */
#define HOUR_BEFORE(local) "(CAST(" local " AS TIMESTAMPTZ) - INTERVAL 1 HOUR)"
#define INSTANT(local)                                                                             \
    "CASE WHEN CAST(" HOUR_BEFORE(local) " AS TIMESTAMP) = " local                                 \
                                         " THEN " HOUR_BEFORE(local) " ELSE CAST(" local           \
                                                                     " AS TIMESTAMPTZ) END"
#define TIMESTAMP_TEXT "\\d{4}-\\d\\d?-\\d\\d?( \\d\\d?:\\d\\d?:\\d\\d?(\\.\\d{1,9})?)?"
#define NUMBER_TEXT "[+-]?(\\d+\\.?\\d*|\\.\\d+)([eE][+-]?\\d+)?"

/* The first row that fits applies, and if none does the engine's cast. In `sql`, # is the value, ?
 * the type, and ~CAST is TRY_CAST where that was asked for. */
static const struct conversion {
    const char *from, *to;
    const char *sql;     /* NULL if Flink refuses it */
    const char *accepts; /* all of the text must match */
} conversions[] = {
    {"float", "bigint", SATURATED("BIGINT", "9223372036854775807")},
    {"float", "integer", AS_JAVA_INT},
    {"float", "smallint", WRAPPED(AS_JAVA_INT, "32768")},
    {"float", "tinyint", WRAPPED(AS_JAVA_INT, "128")},
    {"decimal", "bigint", "~CAST(trunc(#) AS ?)"},
    {"decimal|bigint", "integer", WRAPPED("trunc(#)", "2147483648")},
    {"decimal|bigint|integer", "smallint", WRAPPED("trunc(#)", "32768")},
    {"decimal|bigint|integer|smallint", "tinyint", WRAPPED("trunc(#)", "128")},
    {"float", "decimal", "TRY_CAST(CAST(# AS VARCHAR) AS ?)"},
    {"int|decimal", "decimal", "TRY_CAST(# AS ?)"},
    {"number", "timestamp|instant"},
    {"timestamp|instant", "number"},

    {"text", "int", "~CAST(regexp_replace(#, '\\..*', '') AS ?)", "\\s*[+-]?\\d+(\\.\\d*)?\\s*"},
    {"text", "float", "~CAST(# AS ?)", "\\s*(" NUMBER_TEXT "|[+-]?(Infinity|NaN))\\s*"},
    {"text", "decimal", "~CAST(# AS ?)", "\\s*" NUMBER_TEXT "\\s*"},
    {"text", "binary", "encode(#)"},
    {"text", "date",
     "~CAST(regexp_extract(regexp_extract(#, '\\S+') || '-1-1', '\\d+-\\d+-\\d+') AS DATE)",
     "\\s*\\d{4}(-\\d\\d?){0,2}( .*)?"},
    {"text", "clock", "~CAST(regexp_replace(#, '\\..*', '') AS TIME)",
     "\\s*\\d\\d?(:\\d\\d?){1,2}(\\.\\d*)?\\s*"},
    {"text", "timestamp", "~CAST(# AS ?)", TIMESTAMP_TEXT},
    {"text", "instant", INSTANT("~CAST(# AS TIMESTAMP)"), TIMESTAMP_TEXT},

    {"bool", "text", "upper(CAST(# AS VARCHAR))"},
    {"float", "text", FR_JAVA_FLOAT_TEXT "(CAST(# AS VARCHAR))"},
    {"decimal", "text", "regexp_replace(CAST(# AS VARCHAR), '^(-?)\\.', '\\10.')"},
    {"binary", "text", "decode(#, 'replace')"},

    {"timestamp|instant", "clock", WHOLE_SECOND("CAST(# AS TIMESTAMP)")},
    {"clock", "timestamp", "CAST(DATE '1970-01-01' + # AS ?)"},
    {"timestamp", "instant", INSTANT("CAST(# AS TIMESTAMP)")},
};

typedef struct caster {
    fr_arena *arena;
    bool is_try;
    int from_digits, to_digits; /* of a second, in the outermost types; -1 if not declared */
    int depth;
} caster;

static const char *convert(caster c, const char *value, const char *from, const char *to);

fr_fields fr_type_members(fr_arena *arena, const char *type) {
    fr_fields members = fr_type_fields(arena, type);
    fr_tokens tokens;
    if (members.count > 0 || fr_lex(type, arena, &tokens, &(fr_error){0}) != FR_OK) return members;
    for (const fr_token *at = tokens.items + (tokens.count > 1); fr_token_in(at, "( ,");) {
        int32_t start = at[1].pos;
        at = fr_token_item_end(at + 1);
        FR_PUSH(arena, members,
                {fr_arena_printf(arena, "EXPR$%zu", members.count),
                 fr_arena_copy(arena, type + start, (size_t)(at->pos - start))});
    }
    return members;
}

static caster inner(caster c) {
    return (caster){c.arena, c.is_try, -1, -1, c.depth + 1};
}

static const char *shown(caster c, const char *value, const char *type) {
    return fr_arena_printf(c.arena, "coalesce(%s, 'NULL')",
                           convert(inner(c), value, type, "VARCHAR"));
}

static const char *member(caster c, const char *value, size_t index) {
    return fr_arena_printf(c.arena, "struct_extract_at(%s, %zu)", value, index + 1);
}

/* [a, b], {k=v} and (a, b). */
static const char *nested_text(caster c, const char *value, const char *from) {
    const char *item = fr_arena_printf(c.arena, "item_%d", c.depth);
    if (fr_type_is(from, "list"))
        return fr_arena_printf(
            c.arena, "('[' || array_to_string(list_transform(%s, lambda %s: %s), ', ') || ']')",
            value, item, shown(c, item, fr_type_element(c.arena, from)));
    bool is_map = fr_type_is(from, "map");
    fr_fields members = fr_type_members(c.arena, from);
    fr_sql parts = fr_sql_start(c.arena);
    for (size_t i = 0; i < members.count; i++)
        FR_SQL(&parts, "%V%V",
               i == 0   ? ""
               : is_map ? " || '=' || "
                        : " || ', ' || ",
               shown(c, member(c, is_map ? item : value, i), members.items[i].type));
    if (!is_map)
        return fr_arena_printf(c.arena, UNLESS_NULL("%s", "'(' || %s || ')'"), value,
                               fr_sql_str(&parts));
    return fr_arena_printf(
        c.arena,
        "('{' || array_to_string(list_transform(map_entries(%s), lambda %s: %s), ', ') || '}')",
        value, item, fr_sql_str(&parts));
}

static const char *convert_members(caster c, const char *value, const char *from, const char *to) {
    fr_fields given = fr_type_members(c.arena, from), wanted = fr_type_members(c.arena, to);
    if (given.count != wanted.count) return NULL;
    fr_sql fields = fr_sql_start(c.arena);
    for (size_t i = 0; i < given.count; i++) {
        const char *part =
            convert(inner(c), member(c, value, i), given.items[i].type, wanted.items[i].type);
        if (!part) return NULL;
        const char *name = fr_sql_str(FR_SQL_NEW(c.arena, "%I", wanted.items[i].name));
        fr_sql_comma(&fields, i);
        FR_SQL(&fields, "%V := %V", fr_template_verbatim(c.arena, name), part);
    }
    return fr_arena_printf(c.arena, "struct_pack(%s)", fr_sql_str(&fields));
}

static const char *convert_nested(caster c, const char *value, const char *from, const char *to) {
    const char *item = fr_arena_printf(c.arena, "item_%d", c.depth), *part;
    if (fr_type_is(from, "list")) {
        part =
            convert(inner(c), item, fr_type_element(c.arena, from), fr_type_element(c.arena, to));
        return part ? fr_arena_printf(c.arena, "list_transform(%s, lambda %s: %s)", value, item,
                                      part)
                    : NULL;
    }
    bool is_map = fr_type_is(from, "map");
    part = convert_members(c, is_map ? item : value, from, to);
    if (!part) return NULL;
    return is_map
               ? fr_arena_printf(c.arena,
                                 "map_from_entries(list_transform(map_entries(%s), lambda %s: %s))",
                                 value, item, part)
               : fr_arena_printf(c.arena, UNLESS_NULL("%s", "%s"), value, part);
}

/* At least as many digits of a second as the type declares, and more if they are not zeros. */
static const char *timestamp_text(caster c, const char *value, const char *from) {
    int digits = c.from_digits < 0 ? MILLISECOND_DIGITS : c.from_digits;
    return fr_arena_printf(
        c.arena,
        "regexp_replace(strftime(CAST(%s AS %s), '%%Y-%%m-%%d %%H:%%M:%%S.%%n'), "
        "'%s(\\.\\d{%d,}?)0*$$', '\\1')",
        value, fr_type_is(from, "instant") ? "TIMESTAMP" : from, digits ? "" : "\\.0*$$|", digits);
}

static const char *cut_digits(fr_arena *arena, const char *value, int64_t digits) {
    static const char *const cuts[] = {
        "date_trunc('second', #)",
        "time_bucket(INTERVAL 100 MILLISECOND, #)",
        "time_bucket(INTERVAL 10 MILLISECOND, #)",
        "date_trunc('millisecond', #)",
        "time_bucket(INTERVAL 100 MICROSECOND, #)",
        "time_bucket(INTERVAL 10 MICROSECOND, #)",
    };
    return digits >= 0 && digits < MICROSECOND_DIGITS
               ? fr_template_fill(arena, cuts[digits], '#', value)
               : value;
}

static const char *by_table(caster c, const char *value, const char *from, const char *to) {
    const struct conversion *row = conversions, *end = row + FR_COUNT(conversions);
    while (row < end && !(fr_type_is(from, row->from) && fr_type_is(to, row->to))) row++;
    if (row == end || fr_type_is(from, "null"))
        return fr_arena_printf(c.arena, "%sCAST(%s AS %s)", c.is_try ? "TRY_" : "", value,
                               fr_template_verbatim(c.arena, to));
    if (!row->sql) return NULL;
    const char *sql = fr_template_fill(c.arena, row->sql, '~', c.is_try ? "TRY_" : "");
    const char *slot = strstr(sql, "AS ?)");
    if (slot) sql = fr_template_fill(c.arena, sql, '?', to);
    if (row->accepts && c.is_try)
        sql = fr_arena_printf(c.arena, "CASE WHEN regexp_full_match(#, '%s') THEN %s END",
                              row->accepts, sql);
    else if (row->accepts)
        sql =
            fr_arena_printf(c.arena,
                            "CASE WHEN NOT regexp_full_match(#, '%s') THEN error('cannot cast ''' "
                            "|| # || ''' to %s; TRY_CAST would give NULL') ELSE %s END",
                            row->accepts, to, sql);
    return fr_template_fill(c.arena, sql, '#', value);
}

static const char *convert(caster c, const char *value, const char *from, const char *to) {
    bool is_null = fr_type_is(from, "null");
    if (fr_text_equal(to, "TIMESTAMP_S") || fr_text_equal(to, "TIMESTAMP_MS")) {
        /* The engine's own types for these would round. */
        int digits = c.to_digits >= 0                   ? c.to_digits
                     : fr_text_equal(to, "TIMESTAMP_S") ? 0
                                                        : MILLISECOND_DIGITS;
        c.to_digits = digits;
        to = "TIMESTAMP";
    }
    if (!is_null && fr_type_is(to, "text")) {
        if (fr_type_is(from, "list|map|struct")) return nested_text(c, value, from);
        if (fr_type_is(from, "timestamp|instant")) return timestamp_text(c, value, from);
    }
    static const char *const nested[] = {"list", "map", "struct"};
    for (size_t i = 0; i < FR_COUNT(nested); i++)
        if (!is_null && fr_type_is(from, nested[i]) && fr_type_is(to, nested[i]) &&
            !fr_text_equal(from, to))
            return convert_nested(c, value, from, to);
    const char *sql = fr_text_equal(from, to) ? value : by_table(c, value, from, to);
    bool fits =
        is_null || fr_type_is(from, "date") || (c.from_digits >= 0 && c.from_digits <= c.to_digits);
    return sql && fr_text_equal(to, "TIMESTAMP") && !fits ? cut_digits(c.arena, sql, c.to_digits)
                                                          : sql;
}

const char *fr_flink_cast(fr_arena *arena, const char *value, const char *from, const char *to,
                          bool is_try) {
    return convert((caster){arena, is_try, -1, -1}, value, from, to);
}

static int declared_digits(fr_rule_call *call, size_t operand) {
    const char *declared = fr_operand_is(call, operand, "timestamp|instant")
                               ? fr_operand_declared_type(call, operand)
                               : NULL;
    if (!declared) return -1;
    const char *bracket = strchr(declared, '(');
    return bracket ? (int)strtol(bracket + 1, NULL, 10) : MICROSECOND_DIGITS;
}

static fr_code prepare_cast(fr_rule_call *call) {
    const char *from = fr_operand_type(call, 1), *to = fr_operand_type(call, 2);
    caster c = {call->arena, fr_text_starts(call->name, "try_"), declared_digits(call, 1),
                declared_digits(call, 2)};
    call->sql = convert(c, "$1", from, to);
    if (!call->sql) return FR_OK;
    /* A literal must not be left to take another type from its surroundings. */
    if (strcmp(call->sql, "$1") == 0 && !strstr(to, "TIMESTAMP_")) call->sql = FR_AS_WRITTEN;
    if (!strstr(to, "TIMESTAMP_")) call->type = to;
    return FR_OK;
}

static fr_code prepare_cut_instant(fr_rule_call *call) {
    int64_t digits = 0;
    (void)fr_operand_whole(call, 2, &digits);
    call->sql = cut_digits(call->arena, "$1", digits);
    return FR_OK;
}

/* Text that is compared with a time or a number is read as one. */
static fr_code prepare_comparison(fr_rule_call *call) {
    size_t text = fr_operand_is(call, 1, "text") ? 1 : 2;
    const char *type = fr_operand_type(call, 3 - text);
    const char *read = fr_flink_cast(call->arena, text == 1 ? "$1" : "$2", "VARCHAR", type, false);
    call->sql = fr_arena_printf(call->arena, "%s %s %s", text == 1 ? read : "$1", call->name,
                                text == 1 ? "$2" : read);
    return FR_OK;
}

/* The engine reads a literal as the other side's type, but it would round '1.5' to an integer. */
static fr_code prepare_literal(fr_rule_call *call) {
    const char *text = fr_operand_string(call, fr_operand_string(call, 1) ? 1 : 2);
    if (text && strchr(text, '.') && !text[strspn(text, "+-.0123456789 ")]) call->sql = NULL;
    return FR_OK;
}

#define COMPARISONS "= <> != < <= > >="
#define CASTS "cast try_cast"

const fr_rule fr_flink_cast_rules[] = {
    {CASTS, FLINK, "null, any", FR_AS_WRITTEN, prepare_cast, AT_THE_EDGES},
    {CASTS, FLINK, "decimal|float, int", FR_AS_WRITTEN, prepare_cast},
    {CASTS, FLINK, "bool|timestamp|instant|map|struct, text", FR_AS_WRITTEN, prepare_cast},
    {CASTS, FLINK, "any, any", FR_AS_WRITTEN, prepare_cast, AT_THE_EDGES},
    {CASTS, FLINK, "number, time", NULL,
     .hint = "Use TO_TIMESTAMP_LTZ(n, 3), or TO_TIMESTAMP(FROM_UNIXTIME(n))."},
    {CASTS, FLINK, "time, number", NULL,
     .hint = "Use UNIX_TIMESTAMP(CAST(t AS STRING)), or epoch_ms(t)."},
    {CASTS, FLINK, "any, any", NULL, .hint = "Its parts must match in number, and each must cast."},

    {COMPARISONS, FLINK, "literal|NULL, any", FR_AS_WRITTEN, prepare_literal},
    {COMPARISONS, FLINK, "any, literal|NULL", FR_AS_WRITTEN, prepare_literal},
    {COMPARISONS, FLINK, "text, time|number", FR_AS_WRITTEN, prepare_comparison, AT_THE_EDGES},
    {COMPARISONS, FLINK, "time|number, text", FR_AS_WRITTEN, prepare_comparison, AT_THE_EDGES},

    /* Around a cast to a type that has a length. */
    {"cut_to", FLINK, "text, whole", "left($1, $2)"},
    {"cut_to", FLINK, "binary, whole", "$1[:$2]"},
    {"cut_to", FLINK, "instant, whole", FR_AS_WRITTEN, prepare_cut_instant, AT_THE_EDGES},
    {"padded_to", FLINK, "text, whole", "rpad($1, $2, ' ')"},
    {"padded_to", FLINK, "binary, whole", "($1 || repeat(unhex('00'), $2))[:$2]"},
    {0},
};
