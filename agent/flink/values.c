/* Casts, comparisons and keys. Here NaN equals itself and is above every number, and the two zeros
 * are one value; in Flink neither holds. */
#include "binder/typing.h"
#include "flink/printer.h"

#include <inttypes.h>
#include <string.h>

#define NARROW "tinyint|smallint|integer|bigint"
#define LATER "(CAST(# AS ?) + INTERVAL '1' HOUR)"

/* The first row that fits applies. # is the value, ? the type, and ^ ten to the type's scale. */
static const struct conversion {
    const char *from, *to, *sql;
    bool may_try; /* where it fails here, it is NULL there */
} conversions[] = {
    {"int|decimal", "decimal", "CAST(# AS ?)", true},
    {"int|decimal", "float", "CAST(# AS ?)", true},
    {"real", "double", "CAST(# AS ?)", true},
    {"double", "real", "CAST(# AS ?)"},
    {"int", "int", "CAST(# AS ?)"},
    {"decimal", "int", "CAST(ROUND(#, 0) AS ?)"},
    {"float", NARROW, /* a half goes to the even side */
     "CAST(CASE WHEN # - FLOOR(#) = 0.5E0 THEN 2 * FLOOR(# / 2 + 0.5E0) ELSE ROUND(#, 0) END AS "
     "?)"},
    {"double", "decimal", "CAST(ROUND(# * ^, 0) / ^ AS ?)"},
    {"bool", "number", "CAST(CASE WHEN # THEN 1 WHEN NOT # THEN 0 END AS ?)"},
    {"int|decimal", "bool", "(# <> 0)", true},

    {"int|decimal|date", "text", "CAST(# AS ?)", true},
    {"bool", "text", "LOWER(CAST(# AS ?))", true},
    {"timestamp", "text",
     "REGEXP_REPLACE(CAST(CAST(# AS TIMESTAMP(6)) AS ?), '\\.0+$|(?<=\\.\\d{0,5}[1-9])0+$', '')",
     true},
    {"text", NARROW, "CAST(ROUND(CAST(TRIM(#) AS DECIMAL(38, 18)), 0) AS ?)"},
    {"text", "decimal|double", "CAST(TRIM(#) AS ?)"},

    {"date", "timestamp", "CAST(# AS ?)", true},
    /* Flink's own cast is a day late before 1970. */
    {"timestamp", "date", "CAST(FLOOR(# TO DAY) AS ?)", true},
    {"instant", "timestamp", "CAST(# AS ?)", true},
    {"instant", "date", "CAST(FLOOR(CAST(# AS TIMESTAMP(6)) TO DAY) AS ?)", true},
    {"date", "instant", "CAST(CAST(# AS TIMESTAMP(6)) AS ?)", true},
    /* Of two moments with one local time Flink takes the earlier, and we the later. */
    {"timestamp", "instant",
     "CASE WHEN CAST(" LATER " AS TIMESTAMP(6)) = # THEN " LATER " ELSE CAST(# AS ?) END", true},
};

static bool has_no_whole_part(const char *type) {
    return fr_flink_is(type, "decimal") && fr_digits_of(type).precision == fr_digits_of(type).scale;
}

static bool widens(const char *from, const char *to) {
    return fr_flink_is(from, "int") && fr_flink_is(to, "int") &&
           fr_digits_of(from).precision <= fr_digits_of(to).precision;
}

static const char *find_conversion(fr_flink_printer *p, const char *from, const char *to,
                                   bool is_try) {
    const char *element = fr_type_element(p->arena, from), *wanted = fr_type_element(p->arena, to);
    if (widens(from, to) || (element && wanted && widens(element, wanted))) return "CAST(# AS ?)";
    if (has_no_whole_part(from) && fr_flink_is(to, "text")) return NULL; /* we write .5 */
    for (const struct conversion *row = conversions; row < conversions + FR_COUNT(conversions);
         row++)
        if (fr_flink_is(from, row->from) && fr_flink_is(to, row->to))
            return is_try && !row->may_try ? NULL : row->sql;
    return NULL;
}

const char *fr_flink_cast_value(fr_flink_printer *p, const char *value, const char *from,
                                const char *to, bool is_try) {
    if (fr_text_equal(from, to)) return value;
    const char *type = fr_flink_type(p, to);
    if (fr_text_equal(from, "\"NULL\"")) return FR_TEXT(p, "CAST(NULL AS %s)", type);
    const char *sql = find_conversion(p, from, to, is_try);
    if (!sql)
        return fr_flink_refuse(p, FR_KEEP_IT_HERE, "a %s from %s to %s",
                               is_try ? "TRY_CAST" : "cast", from, to);
    if (strchr(sql, '^'))
        sql = fr_template_fill(p->arena, sql, '^', FR_TEXT(p, "1E%d", fr_digits_of(to).scale));
    fr_sql text = fr_sql_start(p->arena);
    for (const char *at = sql; *at; at++) {
        bool is_type = fr_text_starts(at, "?)");
        FR_SQL(&text, "%V", *at == '#' ? value : is_type ? type : (char[]){*at, '\0'});
    }
    return fr_sql_str(&text);
}

const char *fr_flink_opaque(fr_flink_printer *p, const char *value, const char *type) {
    return FR_TEXT(p, "IFNULL(%s, CAST(NULL AS %s))", value, fr_flink_type(p, type));
}

/* Flink's planner takes `x <> x`, and any test by comparisons, to be false. */
const char *fr_flink_is_nan(fr_flink_printer *p, const char *value) {
    return FR_TEXT(p, "(CAST(%s AS STRING) = 'NaN')", value);
}

static const char *float_text(fr_flink_printer *p, const char *value) {
    return FR_TEXT(p, "CASE WHEN %s = 0 THEN '0.0' ELSE CAST(%s AS STRING) END", value, value);
}

const char *fr_flink_canonical(fr_flink_printer *p, const char *value, const char *type) {
    if (fr_flink_is(type, "float"))
        return FR_TEXT(p, "CAST(%s AS %s)", float_text(p, value), fr_flink_type(p, type));
    if (strstr(type, "MAP(") ||
        (fr_type_is_nested(type) && (strstr(type, "DOUBLE") || strstr(type, "FLOAT"))))
        return fr_flink_refuse(p, "Group by other columns, or take the value apart.",
                               "telling rows apart by a value of type %s", type);
    return value;
}

/* Never NULL, and no value's is the start of another's. */
static const char *key_part(fr_flink_printer *p, const char *value, const char *type) {
    const char *text = FR_TEXT(p, "CAST(%s AS STRING)", value);
    if (fr_flink_is(type, "float"))
        text = float_text(p, value);
    else if (fr_flink_is(type, "text"))
        text = FR_TEXT(p, "CAST(CHAR_LENGTH(%s) AS STRING) || ':' || %s", value, value);
    else if (fr_flink_is(type, "instant|binary|list|struct|map"))
        text = FR_TEXT(p, "JSON_STRING(%s)", fr_flink_canonical(p, value, type));
    return FR_TEXT(p, "COALESCE(%s, '')", text);
}

const char *fr_flink_key_of(fr_flink_printer *p, const fr_cols *columns) {
    fr_strings parts = {0};
    FR_EACH (col, *columns)
        FR_PUSH(p->arena, parts, key_part(p, fr_flink_column(p, *col), (*col)->type));
    if (parts.count == 0) return "CAST('' AS STRING)";
    return FR_TEXT(p, "CONCAT_WS('|', %s)", fr_flink_join(p->arena, &parts, ", "));
}

const char *fr_flink_compare(fr_flink_printer *p, const char *a, const char *how, const char *b,
                             const char *type) {
    if (fr_type_is_nested(type))
        return fr_flink_refuse(p, "Compare their parts.", "comparing values of type %s", type);
    if (fr_text_starts(how, "IS")) /* as an equality, which a join can use as its key */
        return FR_TEXT(p, "(%s %s %s)", key_part(p, a, type), strstr(how, "NOT") ? "=" : "<>",
                       key_part(p, b, type));
    if (!fr_flink_is(type, "float")) return FR_TEXT(p, "(%s %s %s)", a, how, b);
    if (fr_text_equal(how, "=") || fr_text_equal(how, "<>"))
        return FR_TEXT(p, "(%s %s %s)", float_text(p, a), how, float_text(p, b));
    const char *a_nan = fr_flink_is_nan(p, a), *b_nan = fr_flink_is_nan(p, b);
    return FR_TEXT(p, "CASE WHEN %s OR %s THEN %s %s %s ELSE %s %s %s END", a_nan, b_nan, a_nan,
                   how, b_nan, a, how, b);
}

/* Flink's literal has three digits of days at most. */
const char *fr_flink_interval(fr_flink_printer *p, fr_micros length) {
    static const fr_micros most_days = 999;
    fr_micros size = length < 0 ? -length : length;
    if (size % FR_MILLISECOND != 0)
        return fr_flink_refuse(p, "Give whole milliseconds.", "this interval");
    if (size / FR_DAY > most_days)
        return FR_TEXT(p, "(%" PRId64 " * %s)", length / FR_MILLISECOND,
                       fr_flink_interval(p, FR_MILLISECOND));
    return FR_TEXT(p, "INTERVAL '%s%" PRId64 " %02d:%02d:%02d.%03d' DAY(3) TO SECOND(3)",
                   length < 0 ? "-" : "", size / FR_DAY, (int)(size % FR_DAY / FR_HOUR),
                   (int)(size % FR_HOUR / FR_MINUTE), (int)(size % FR_MINUTE / FR_SECOND),
                   (int)(size % FR_SECOND / FR_MILLISECOND));
}
