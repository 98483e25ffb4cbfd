/* Our functions and operators in Flink's SQL, as rows of data. The first row that fits a call
 * applies, and a call that none fits is refused. tests/oracle/translation has cases for each. */
#include "binder/functions.h"
#include "binder/typing.h"
#include "flink/printer.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

typedef struct site {
    fr_flink_printer *p;
    fr_expr *call;
    const char *type;
    const char *sql;   /* the row's, at first. NULL passes the call on to the next row */
    const char *value; /* $a */
} site;

typedef struct function {
    const char *names; /* each followed by a space */
    /* With spaces between. Each is classes of types as in fr_type_is, perhaps followed by >TYPE to
     * cast it, or by >? for the result's type; or 'text', for that constant; or count, for a
     * constant that is not negative. A last + lets the one before it repeat. */
    const char *operands;
    /* $1 to $9 are the operands and $* all of them; $n is the name; ${…} is repeated for each
     * operand $_, with commas between. It is cast to the result's type. */
    const char *sql;
    void (*prepare)(site *s);
    const char *gives; /* the classes that the result must be of, or NULL */
} function;

enum { WIDEST = 38, SCALE_KEPT = 6 };

static fr_expr *operand(const site *s, size_t number) {
    return s->call->args.items[number - 1];
}

static const char *constant(const site *s, size_t number) {
    fr_rows value;
    if (number > s->call->args.count) return "";
    if (!fr_flink_evaluate(s->p, operand(s, number), "CAST(# AS VARCHAR)", &value)) return NULL;
    return fr_rows_text(&value, 0, 0);
}

static void give_string(site *s, const char *text) {
    if (text) s->value = fr_flink_string(s->p->arena, text);
    if (!text) s->sql = NULL;
}

/* Past 38 digits Flink cuts the fraction to six. */
static void keep_digits(site *s) {
    fr_digits a = fr_digits_of(fr_flink_type_of(s->p, operand(s, 1)));
    fr_digits b = fr_digits_of(fr_flink_type_of(s->p, operand(s, 2)));
    int scale = FR_MAX(a.scale, b.scale);
    int precision = FR_MAX(a.precision - a.scale, b.precision - b.scale) + scale + 1;
    if (*s->call->text == '*') {
        scale = a.scale + b.scale;
        precision = a.precision + b.precision + 1;
    }
    if (precision > WIDEST && scale > SCALE_KEPT) s->sql = NULL;
}

/* Months first, as here. A day is not always 24 hours of an instant. */
static void add_interval(site *s) {
    fr_flink_printer *p = s->p;
    size_t length = fr_flink_is(fr_flink_type_of(p, operand(s, 1)), "interval") ? 1 : 2;
    fr_rows parts;
    if (!fr_flink_evaluate(p, operand(s, length),
                           "12 * year(#) + month(#), day(#), "
                           "epoch_us(# - to_months(CAST(12 * year(#) + month(#) AS INT)))",
                           &parts) ||
        !fr_rows_text(&parts, 0, 0)) {
        s->sql = NULL;
        return;
    }
    int64_t sign = *s->call->text == '-' ? -1 : 1, months = sign * fr_rows_int(&parts, 0, 0);
    if (fr_flink_is(s->type, "instant") && (months || (!p->in_utc && fr_rows_int(&parts, 0, 1))))
        s->sql = NULL;
    s->value = fr_flink_expr_as(p, operand(s, 3 - length), s->type);
    if (months) s->value = FR_TEXT(p, "TIMESTAMPADD(MONTH, %" PRId64 ", %s)", months, s->value);
    fr_micros rest = sign * fr_rows_int(&parts, 0, 2);
    if (rest) s->value = FR_TEXT(p, "%s + %s", s->value, fr_flink_interval(p, rest));
}

/* date_part('year', t) is year(t). */
static void by_part(site *s) {
    static const char parts[] = "year quarter month week day hour minute second dow isodow doy ";
    const char *part = constant(s, 1);
    char *name = fr_arena_strdup(s->p->arena, part ? part : "");
    for (char *c = name; *c; c++) *c = (char)tolower((unsigned char)*c);
    if (!fr_function_is_among(name, parts)) {
        s->sql = NULL;
        return;
    }
    part = fr_text_equal(name, "dow")   ? "dayofweek"
           : fr_text_equal(name, "doy") ? "dayofyear"
                                        : name;
    s->value =
        fr_flink_expr(s->p, fr_expr_new(s->p->algebra, FR_EXPR_CALL, part, operand(s, 2), NULL));
}

/* Through local time, where that has one moment for each value that it gives. */
static void cut_instant(site *s) {
    fr_algebra *algebra = s->p->algebra;
    const char *part = constant(s, 1);
    if (!part || !(s->p->in_utc || fr_function_is_among(part, "year quarter month week day "))) {
        s->sql = NULL;
        return;
    }
    fr_expr *local = fr_expr_new(algebra, FR_EXPR_CAST, "TIMESTAMP", operand(s, 2), NULL);
    s->value =
        fr_flink_expr(s->p, fr_expr_new(algebra, FR_EXPR_CALL, "date_trunc", operand(s, 1), local));
}

static void time_pattern(site *s) {
    const char *format = constant(s, 2);
    give_string(s, format ? fr_flink_time_pattern(s->p->arena, format) : NULL);
}

static void like(site *s) {
    const char *pattern = constant(s, 2), *escape = constant(s, 3);
    give_string(s, pattern && escape ? fr_flink_like_regex(s->p->arena, pattern, escape) : NULL);
}

static void regex(site *s) {
    const char *pattern = constant(s, 2);
    pattern = pattern ? fr_flink_regex(s->p->arena, pattern) : NULL;
    bool whole = fr_text_equal(s->call->text, "regexp_full_match");
    give_string(s, pattern && whole ? FR_TEXT(s->p, "^(?:%s)\\z", pattern) : pattern);
}

/* Flink's replacement is plain text, and it treats an empty match next to another differently. */
static void regex_replacing(site *s) {
    const char *pattern = constant(s, 2), *by = constant(s, 3);
    regex(s);
    if (!pattern || !*pattern || strpbrk(pattern, "*?{|") || !by || strchr(by, '\\')) s->sql = NULL;
}

static void unless_equal(site *s) {
    s->value = fr_flink_expr(
        s->p, fr_expr_new(s->p->algebra, FR_EXPR_COMPARE, "=", operand(s, 1), operand(s, 2)));
}

#define NARROW "tinyint|smallint|integer|bigint"
#define REAL "number>DOUBLE"
#define TEXT "text>VARCHAR"
#define LOCAL "date|timestamp|instant>TIMESTAMP"
#define PLAIN_TIME "date|timestamp>TIMESTAMP"
#define ORDERED "int|decimal|text|date|timestamp|instant"
/* Flink's EXTRACT counts backwards before 1970. */
#define FIELD(pattern) "CAST(DATE_FORMAT($1, '" pattern "') AS INT)"
#define DAY_OF(time) "CAST(FLOOR(" time " TO DAY) AS DATE)"
#define DAYS(time) "CAST(TIMESTAMPDIFF(DAY, DATE '1970-01-01', " DAY_OF(time) ") AS BIGINT)"
#define WEEKDAY(time) "MOD(MOD(" DAYS(time) " + 3, 7) + 7, 7)" /* Monday is 0 */
#define MICROS(time)                                                                               \
    "((" DAYS(time) " * 86400 + TIMESTAMPDIFF(SECOND, FLOOR(" time " TO DAY), " time               \
                    ")) * 1000000 + CAST(DATE_FORMAT(" time ", 'SSSSSS') AS INT))"
#define UNLESS_NULL_IN(operands, sql) "CASE WHEN " operands " IS NOT NULL THEN " sql " END"
/* Flink fails on an empty set of characters. */
#define TRIMMED(name) "CASE WHEN $2 = '' THEN $1 ELSE " name "($1, NULLIF($2, '')) END"

static const function functions[] = {
    {"coalesce greatest least ", "any>?", "$1"},
    {"coalesce ifnull ", "any>? +", "COALESCE($*)"},
    {"if ", "any>BOOLEAN any>? any>?", "CASE WHEN $1 THEN $2 ELSE $3 END"},
    {"nullif ", "any>? any", "CASE WHEN $a THEN NULL ELSE $1 END", unless_equal},
    /* These pass over NULLs. */
    {"greatest least ", "any>? +", "$n(${COALESCE($_, $*)})", .gives = ORDERED},

    {"+ - * ", "number>? number>?", "$1 $n $2", .gives = NARROW "|float"},
    {"+ - * ", "int|decimal int|decimal", "$1 $n $2", keep_digits},
    {"- + ", "number>?", "$n $1"},
    {"/ ", "any>? any>?", "$1 / $2", .gives = "float"},
    /* Flink may divide before the test that guards against zero. */
    {"// ", "int>? int>?", "($1 - MOD($1, NULLIF($2, 0))) / NULLIF($2, 0)", .gives = "int"},
    {"% mod ", "any>? any>?", "MOD($1, NULLIF($2, 0))", .gives = "int|decimal"},
    {"abs @ ", "number>?", "ABS($1)"},
    {"sign ", "int|decimal", "SIGN($1)"},
    {"floor ceil ceiling ", "decimal", "$n($1)"},
    {"floor ceil ceiling ", "number>?", "$n($1)", .gives = "double"},
    {"round trunc ", "int", "$1"},
    {"round ", "decimal", "ROUND($1, 0)"},
    {"round ", "decimal count", "ROUND($1, $2)"},
    {"round ", "double", "CASE WHEN ABS($1) < 1E16 THEN ROUND($1, 0) ELSE $1 END"},
    {"round ", "double count",
     "CASE WHEN ABS($1 * 1E$2) < 1E16 THEN ROUND($1 * 1E$2, 0) / 1E$2 ELSE $1 END"},
    {"trunc ", "decimal|double", "CASE WHEN $1 < 0 THEN CEIL($1) ELSE FLOOR($1) END"},
    {"sqrt exp ln log10 sin cos tan atan ", REAL, "$n($1)"},
    {"log ", REAL, "LOG10($1)"},
    {"pow power ** ^ ", REAL " " REAL,
     "CASE WHEN $1 = 1 AND $2 IS NOT NULL THEN 1E0 ELSE POWER($1, $2) END"},
    {"isnan ", "float", "CAST($1 AS STRING) = 'NaN'"},
    {"isfinite ", "float", "CAST($1 AS STRING) NOT IN ('NaN', 'Infinity', '-Infinity')"},

    {"|| ", "any>VARCHAR any>VARCHAR", "$1 || $2", .gives = "text"},
    {"concat ", "any>VARCHAR +", "CONCAT_WS('', $*)", .gives = "text"},
    {"concat_ws ", TEXT " " TEXT " +", "CONCAT_WS($*)"},
    {"length len char_length character_length ", TEXT, "CHAR_LENGTH($1)"},
    /* Java turns some letters into several, and has a final sigma. */
    {"upper ucase ", TEXT, "UPPER(REPLACE($1, U&'\\00DF', U&'\\1E9E'))"},
    {"lower lcase ", TEXT, "LOWER(REPLACE(REPLACE($1, U&'\\0130', 'i'), U&'\\03A3', U&'\\03C3'))"},
    {"trim ", TEXT, "REGEXP_REPLACE($1, '^\\p{Zs}+|\\p{Zs}+\\z', '')"},
    {"ltrim ", TEXT, "REGEXP_REPLACE($1, '^\\p{Zs}+', '')"},
    {"rtrim ", TEXT, "REGEXP_REPLACE($1, '\\p{Zs}+\\z', '')"},
    {"trim ", TEXT " " TEXT, TRIMMED("BTRIM")},
    {"ltrim rtrim ", TEXT " " TEXT, TRIMMED("$n")},
    {"left ", TEXT " " NARROW ">INTEGER",
     "SUBSTRING($1, 1, CASE WHEN $2 < 0 THEN GREATEST(CHAR_LENGTH($1) + $2, 0) ELSE $2 END)"},
    {"right ", TEXT " " NARROW ">INTEGER",
     "SUBSTRING($1, CASE WHEN $2 < 0 THEN 1 - $2 ELSE GREATEST(CHAR_LENGTH($1) - $2, 0) + 1 END)"},
    {"substring substr ", TEXT " count", "SUBSTRING($1, $2)"},
    {"substring substr ", TEXT " '0' count", "SUBSTRING($1, 1, GREATEST($3 - 1, 0))"},
    {"substring substr ", TEXT " count count", "SUBSTRING($1, $2, $3)"},
    {"replace ", TEXT " " TEXT " " TEXT,
     "CASE WHEN $2 = '' AND $3 IS NOT NULL THEN $1 ELSE REPLACE($1, $2, $3) END"},
    {"instr strpos position ", TEXT " " TEXT, "POSITION($2 IN $1)"},
    {"contains ", TEXT " " TEXT, "POSITION($2 IN $1) > 0"},
    {"starts_with prefix ^@ ", TEXT " " TEXT, "STARTSWITH($1, $2)"},
    {"ends_with suffix ", TEXT " " TEXT, "ENDSWITH($1, $2)"},
    {"split_part ", TEXT " " TEXT " count",
     UNLESS_NULL_IN("$1 || $2",
                    "COALESCE(CASE WHEN $3 > 0 THEN SPLIT($1, $2)[GREATEST($3, 1)] END, '')")},
    {"md5 sha1 sha256 ", TEXT, "$n($1)"},
    {"~~ like_escape ", TEXT " " TEXT " +", "REGEXP($1, $a)", like},
    {"!~~ not_like_escape ", TEXT " " TEXT " +", "NOT REGEXP($1, $a)", like},
    {"regexp_matches regexp_full_match ", TEXT " " TEXT, "REGEXP($1, $a)", regex},
    {"regexp_extract ", TEXT " " TEXT,
     UNLESS_NULL_IN("$1", "COALESCE(REGEXP_EXTRACT($1, $a, 0), '')"), regex},
    {"regexp_extract ", TEXT " " TEXT " count",
     UNLESS_NULL_IN("$1", "COALESCE(REGEXP_EXTRACT($1, $a, $3), '')"), regex},
    {"regexp_replace ", TEXT " " TEXT " " TEXT " 'g'", "REGEXP_REPLACE($1, $a, $3)",
     regex_replacing},

    {"+ - ", "date|timestamp|instant interval", "$a", add_interval},
    {"+ ", "interval date|timestamp|instant", "$a", add_interval},
    {"+ - ", "date " NARROW ">INTEGER", "TIMESTAMPADD(DAY, $n $2, $1)"},
    {"- ", "date date", "TIMESTAMPDIFF(DAY, $2, $1)"},
    {"year quarter month week dayofyear ", LOCAL, "$n(" DAY_OF("$1") ")"},
    {"day dayofmonth ", LOCAL, "DAYOFMONTH(" DAY_OF("$1") ")"},
    {"dayofweek weekday ", LOCAL, "MOD(" WEEKDAY("$1") " + 1, 7)"},
    {"isodow ", LOCAL, WEEKDAY("$1") " + 1"},
    {"hour ", LOCAL, FIELD("HH")},
    {"minute ", LOCAL, FIELD("mm")},
    {"second ", LOCAL, FIELD("ss")},
    {"date_part datepart ", TEXT " date|timestamp|instant", "$a", by_part},
    {"epoch_us ", PLAIN_TIME, MICROS("$1")},
    {"epoch ", PLAIN_TIME, "CAST(" MICROS("$1") " AS DOUBLE) / 1E6"},
    {"date_diff datediff ", "'day' " PLAIN_TIME " " PLAIN_TIME, DAYS("$3") " - " DAYS("$2")},
    {"date_trunc datetrunc ", TEXT " instant", "$a", cut_instant},
    {"date_trunc datetrunc ", "'year' " PLAIN_TIME, "FLOOR(" DAY_OF("$2") " TO YEAR)"},
    {"date_trunc datetrunc ", "'quarter' " PLAIN_TIME, "FLOOR(" DAY_OF("$2") " TO QUARTER)"},
    {"date_trunc datetrunc ", "'month' " PLAIN_TIME, "FLOOR(" DAY_OF("$2") " TO MONTH)"},
    {"date_trunc datetrunc ", "'week' " PLAIN_TIME,
     "TIMESTAMPADD(DAY, - CAST(" WEEKDAY("$2") " AS INT), " DAY_OF("$2") ")"},
    {"date_trunc datetrunc ", "'day' " PLAIN_TIME, "FLOOR($2 TO DAY)"},
    {"date_trunc datetrunc ", "'hour' " PLAIN_TIME, "FLOOR($2 TO HOUR)"},
    {"date_trunc datetrunc ", "'minute' " PLAIN_TIME, "FLOOR($2 TO MINUTE)"},
    {"date_trunc datetrunc ", "'second' " PLAIN_TIME, "FLOOR($2 TO SECOND)"},
    {"date_trunc datetrunc ", "'millisecond' " PLAIN_TIME, "CAST($2 AS TIMESTAMP(3))"},
    {"strftime ", LOCAL " " TEXT, "DATE_FORMAT($1, $a)", time_pattern},

    {"list_value ", "any>[] +", "ARRAY[$*]"},
    {"length len array_length ", "list", "CARDINALITY($1)"},
    {"[] list_extract ", "list " NARROW ">INTEGER",
     "CASE WHEN $2 BETWEEN 1 AND CARDINALITY($1) THEN $1[GREATEST($2, 1)] WHEN - $2 BETWEEN 1 AND "
     "CARDINALITY($1) THEN $1[CARDINALITY($1) + $2 + 1] END"},
    {"[] ", "map " TEXT, "$1[$2]"},
};

/* The pattern of an operand, from 0; NULL if there is none. */
static const char *pattern_of(fr_arena *arena, const char *operands, size_t index) {
    size_t size = strcspn(operands, " ");
    for (; index > 0 && !fr_text_equal(operands + size, " +"); index--) {
        if (!operands[size]) return NULL;
        operands += size + 1;
        size = strcspn(operands, " ");
    }
    return fr_arena_copy(arena, operands, size);
}

static bool fits(const site *s, const function *row) {
    fr_flink_printer *p = s->p;
    size_t count = s->call->args.count, least = 1;
    for (const char *at = row->operands; *at; at++) least += *at == ' ' && at[1] != '+';
    if (count < least || !pattern_of(p->arena, row->operands, count - 1) ||
        (row->gives && !fr_flink_is(s->type, row->gives)))
        return false;
    for (size_t i = 0; i < count; i++) {
        const char *pattern = pattern_of(p->arena, row->operands, i), *text;
        int64_t number;
        if (*pattern == '\'') {
            text = constant(s, i + 1);
            if (!text || !fr_name_equal(pattern, FR_TEXT(p, "'%s'", text))) return false;
        } else if (fr_text_equal(pattern, "count")) {
            if (!fr_flink_whole_number(p, operand(s, i + 1), &number) || number < 0 ||
                number > INT32_MAX)
                return false;
        } else if (!fr_type_is(fr_flink_type_of(p, operand(s, i + 1)),
                               fr_arena_copy(p->arena, pattern, strcspn(pattern, ">")))) {
            return false;
        }
    }
    return true;
}

typedef struct filling {
    const site *s;
    const function *row;
    const char **operands; /* those printed so far */
    fr_sql out;
} filling;

static void add_operand(filling *f, size_t index) {
    fr_flink_printer *p = f->s->p;
    fr_expr *value = operand(f->s, index + 1);
    const char *pattern = pattern_of(p->arena, f->row->operands, index), *to = strchr(pattern, '>');
    to = to ? to + 1 : fr_flink_type_of(p, value);
    if (fr_text_equal(pattern, "count")) to = "INTEGER";
    if (fr_text_equal(to, "?")) to = f->s->type;
    if (fr_text_equal(to, "[]")) to = fr_type_element(p->arena, f->s->type);
    if (!f->operands[index]) f->operands[index] = fr_flink_expr_as(p, value, to);
    FR_SQL(&f->out, "%V", f->operands[index]);
}

static void fill(filling *f, const char *at, const char *end, size_t current) {
    const fr_expr *call = f->s->call;
    for (; at < end; at++) {
        if (*at != '$') {
            FR_SQL(&f->out, "%V", (char[]){*at, '\0'});
        } else if (*++at == 'a') {
            FR_SQL(&f->out, "%V", f->s->value);
        } else if (*at == 'n') {
            for (const char *c = call->text; *c; c++)
                FR_SQL(&f->out, "%V", (char[]){(char)toupper((unsigned char)*c), '\0'});
        } else if (*at == '*' || *at == '{') {
            const char *close = *at == '{' ? strchr(at, '}') : at;
            for (size_t i = 0; i < call->args.count; i++) {
                fr_sql_comma(&f->out, i);
                if (*at == '*') add_operand(f, i);
                fill(f, at + 1, close, i);
            }
            at = close;
        } else {
            add_operand(f, *at == '_' ? current : (size_t)(*at - '1'));
        }
    }
}

static const char *refuse_call(const site *s, const char *name, bool has_other_forms) {
    fr_flink_printer *p = s->p;
    if (fr_text_starts(name, FR_HIDDEN_PREFIX))
        return fr_flink_refuse(p, FR_KEEP_IT_HERE, "this function");
    name = isalpha((unsigned char)*name) ? FR_TEXT(p, "%s()", name)
                                         : FR_TEXT(p, "the operator %s", name);
    if (!has_other_forms) return fr_flink_refuse(p, FR_KEEP_IT_HERE, "%s", name);
    fr_strings types = {0};
    FR_EACH (arg, s->call->args) FR_PUSH(p->arena, types, fr_flink_type_of(p, *arg));
    return fr_flink_refuse(p, FR_KEEP_IT_HERE, "%s of these operands (%s)", name,
                           fr_flink_join(p->arena, &types, ", "));
}

const char *fr_flink_call(fr_flink_printer *p, fr_expr *call) {
    const char *name = call->kind == FR_EXPR_INDEX ? "[]" : call->text;
    bool has_other_forms = false, has_names = false;
    FR_EACH (each, call->arg_names) has_names |= *each != NULL;
    site s = {p, call};
    for (const function *row = functions; row < functions + FR_COUNT(functions); row++) {
        if (!fr_function_is_among(name, row->names)) continue;
        has_other_forms = true;
        s = (site){p, call, fr_flink_type_of(p, call), row->sql};
        if (has_names || !fits(&s, row)) continue;
        if (row->prepare) row->prepare(&s);
        if (!s.sql) continue;
        filling f = {&s, row, fr_arena_alloc(p->arena, call->args.count, sizeof(char *)),
                     fr_sql_start(p->arena)};
        fill(&f, s.sql, s.sql + strlen(s.sql), 0);
        const char *value =
            FR_TEXT(p, "CAST(%s AS %s)", fr_sql_str(&f.out), fr_flink_type(p, s.type));
        /* Flink's planner fails on a bare division that turns out to be constant. */
        return *name == '/' ? fr_flink_opaque(p, value, s.type) : value;
    }
    return refuse_call(&s, name, has_other_forms);
}
