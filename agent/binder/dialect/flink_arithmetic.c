/* Flink's arithmetic. An integer that overflows is an error here, where Flink's wraps around. */
#include "binder/dialect/flink.h"

#include "core/text.h"

#include <stdlib.h>
#include <string.h>

enum { WIDEST = 38, WIDEST_IN_64_BITS = 18, SCALE_KEPT = 6 };

#define EXACT "int|decimal"
#define SMALL "tinyint|smallint"

fr_digits fr_digits_of(const char *type) {
    static const struct {
        const char *class;
        int precision;
    } integers[] = {{"integer", 10}, {"tinyint", 3}, {"smallint", 5}, {"bigint", 19}};
    for (size_t i = 0; i < FR_COUNT(integers); i++)
        if (fr_type_is(type, integers[i].class)) return (fr_digits){integers[i].precision};
    if (!fr_text_starts(type, "DECIMAL(")) return (fr_digits){WIDEST};
    char *comma;
    int precision = (int)strtol(type + strlen("DECIMAL("), &comma, 10);
    return (fr_digits){precision, (int)strtol(comma + 1, NULL, 10)};
}

static const char *decimal_type(fr_arena *arena, fr_digits digits) {
    return fr_arena_printf(arena, "DECIMAL(%d,%d)", digits.precision, digits.scale);
}

/* Past 38 digits the whole part is kept, and the fraction cut to no fewer than six. */
static fr_digits fitted(int whole, int scale) {
    if (whole + scale <= WIDEST) return (fr_digits){whole + scale, scale};
    return (fr_digits){WIDEST, FR_MAX(WIDEST - whole, FR_MIN(scale, SCALE_KEPT))};
}

static const char *exactly(fr_arena *arena, const char *function, const char *a, int a_scale,
                           const char *b, int b_scale, int shift, fr_digits result) {
    return fr_arena_printf(arena,
                           "CAST(CAST(%s(CAST(%s AS DECIMAL(38,%d)), CAST(%s AS DECIMAL(38,%d)), "
                           "%d) AS DECIMAL(38,0)) * CAST('1e-%d' AS DECIMAL(38,%d)) AS %s)",
                           function, a, a_scale, b, b_scale, shift, result.scale, result.scale,
                           decimal_type(arena, result));
}

const char *fr_flink_quotient(fr_arena *arena, const char *top, int top_scale, const char *bottom,
                              int bottom_scale, fr_digits result) {
    return exactly(arena, FR_JAVA_DIVIDE, top, top_scale, bottom, bottom_scale,
                   result.scale - top_scale + bottom_scale, result);
}

const char *fr_checked_quotient(fr_arena *arena, const char *top, int top_scale, const char *bottom,
                                int bottom_scale, fr_digits result) {
    return exactly(arena, FR_JAVA_DIVIDE_OR_FAIL, top, top_scale, bottom, bottom_scale,
                   result.scale - top_scale + bottom_scale, result);
}

static const char *product(fr_arena *arena, fr_digits a, fr_digits b, fr_digits *result) {
    int scale = a.scale + b.scale, precision = a.precision + b.precision + 1;
    *result = fitted(precision - scale, scale);
    if (precision > WIDEST)
        return exactly(arena, FR_JAVA_MULTIPLY, "$1", a.scale, "$2", b.scale, scale - result->scale,
                       *result);
    /* The engine multiplies in 64 bits unless an operand is wider. */
    a.precision++;
    if (precision > WIDEST_IN_64_BITS && b.precision <= WIDEST_IN_64_BITS)
        a.precision = FR_MAX(a.precision, WIDEST_IN_64_BITS + 1);
    return fr_arena_printf(arena, "CAST(CAST($1 AS %s) * CAST($2 AS %s) AS %s)",
                           decimal_type(arena, a), decimal_type(arena, b),
                           decimal_type(arena, *result));
}

static fr_code prepare_decimal(fr_rule_call *call) {
    fr_arena *arena = call->arena;
    fr_digits a = fr_digits_of(fr_operand_type(call, 1)), result;
    fr_digits b = fr_digits_of(fr_operand_type(call, 2));
    int a_whole = a.precision - a.scale, b_whole = b.precision - b.scale;
    int scale = FR_MAX(a.scale, b.scale), whole = FR_MAX(a_whole, b_whole) + 1;
    if (*call->name == '/') {
        result = fitted(a_whole + b.scale, FR_MAX(SCALE_KEPT, a.scale + b.precision + 1));
        call->sql = fr_flink_quotient(arena, "$1", a.scale, "$2", b.scale, result);
    } else if (*call->name == '*') {
        call->sql = product(arena, a, b, &result);
    } else {
        bool adds = *call->name == '+' || *call->name == '-';
        result = adds ? fitted(whole, scale) : scale ? fitted(FR_MIN(a_whole, b_whole), scale) : b;
        const char *common = decimal_type(arena, (fr_digits){FR_MIN(whole + scale, WIDEST), scale});
        call->sql = fr_arena_printf(arena, "CAST(CAST($1 AS %s) %s CAST($2 AS %s) AS %s)", common,
                                    adds ? call->name : "%", common, decimal_type(arena, result));
    }
    call->type = decimal_type(arena, result);
    return FR_OK;
}

/* The engine would fit an integer literal to the other operand's type. */
static fr_code prepare_integer(fr_rule_call *call) {
    const char *a = fr_operand_type(call, 1), *b = fr_operand_type(call, 2);
    if (fr_type_is(a, "null") || fr_type_is(b, "null")) {
        call->sql = *call->name == '/' ? "$1 // $2" : FR_AS_WRITTEN;
        return FR_OK;
    }
    bool widens = fr_digits_of(b).precision > fr_digits_of(a).precision;
    call->values[0] = *call->name == '/' ? "//" : call->name;
    call->type = widens ? b : a;
    if (fr_type_is(widens ? a : b, SMALL) && strcmp(a, b) != 0)
        call->sql = widens ? "CAST($1 AS $t2) $a $2" : "$1 $a CAST($2 AS $t1)";
    return FR_OK;
}

static fr_code prepare_operator(fr_rule_call *call) {
    call->values[0] = call->name;
    return FR_OK;
}

static fr_code prepare_decimal_round(fr_rule_call *call) {
    fr_digits digits = fr_digits_of(fr_operand_type(call, 1));
    int64_t places = 0;
    (void)fr_operand_whole(call, 2, &places);
    int scale = (int)FR_MIN(FR_MAX(places, 0), digits.scale);
    int precision = FR_MIN(digits.precision - digits.scale + scale + 1, WIDEST);
    call->values[0] = call->type =
        decimal_type(call->arena, places >= digits.scale ? digits : (fr_digits){precision, scale});
    return FR_OK;
}

/* Java rounds the digits that it would print: 1.005 goes up, though the double is just below. */
#define BY_DIGITS(function)                                                                        \
    "CAST(CASE WHEN abs($1) < 1e15 THEN CAST(" function                                            \
    "(CAST(CAST($1 AS VARCHAR) AS DECIMAL(38,22)), $2) AS DOUBLE) ELSE " function                  \
    "($1, $2) END AS $t1)"
#define HEX_DIGITS "regexp_full_match($1, '[0-9A-Fa-f]*')"

const fr_rule fr_flink_arithmetic_rules[] = {
    {"/", FLINK, "int, int", "$1 $a $2", prepare_integer},
    {"+ - *", FLINK, "int, int", FR_AS_WRITTEN, prepare_integer, AT_THE_EDGES},
    {"% mod", FLINK, "null, null", FR_AS_WRITTEN},
    {"% mod", FLINK, "int, int", "CAST($1 % $2 AS $t2)", AT_THE_EDGES},
    {"/", FLINK, EXACT ", " EXACT, FR_AS_WRITTEN, prepare_decimal},
    {"+ - * % mod", FLINK, EXACT ", " EXACT, FR_AS_WRITTEN, prepare_decimal, AT_THE_EDGES},
    {"+ - * /", FLINK, "real, decimal", "CAST($1 AS DOUBLE) $a $2", prepare_operator, AT_THE_EDGES},
    {"+ - * /", FLINK, "decimal, real", "$1 $a CAST($2 AS DOUBLE)", prepare_operator, AT_THE_EDGES},

    {"sign ceil ceiling floor round", FLINK, "null, any?", FR_AS_WRITTEN},
    {"sign", FLINK, "number", "CAST(sign($1) AS $t1)", AT_THE_EDGES},
    {"ceil ceiling floor", FLINK, "int", "$1", AT_THE_EDGES},
    {"round", FLINK, "decimal", "CAST(round($1) AS $a)", prepare_decimal_round, AT_THE_EDGES},
    {"round", FLINK, "decimal, whole", "CAST(round($1, $2) AS $a)", prepare_decimal_round,
     AT_THE_EDGES},
    {"round", FLINK, "float, whole", BY_DIGITS("round"), AT_THE_EDGES},
    {"truncate", PLAIN, "float, whole", BY_DIGITS("trunc")},
    {"truncate", PLAIN, "number, int?", "trunc($*)"},

    {"log", FLINK, "any", "ln($1)"},
    {"log", FLINK, "any, any", "ln($2) / ln($1)", AT_THE_EDGES},
    {"e", PLAIN, "", "exp(1)"},
    {"pi", FLINK, NULL, "pi()"},
    {"bin", FLINK, "int", "bin(CAST($1 AS BIGINT))", AT_THE_EDGES},
    {"hex", FLINK, "int", "hex(CAST($1 AS BIGINT))", AT_THE_EDGES},
    {"unhex", FLINK, "any",
     "CASE WHEN " HEX_DIGITS
     " THEN unhex(CASE strlen($1) % 2 WHEN 1 THEN '0' || $1[2:] ELSE $1 END) END",
     AT_THE_EDGES},
    {"rand", PLAIN, "", "random()"},
    {"rand_integer", EVERY, "any", AS_INT("floor(random() * $1)")},
    {"rand rand_integer", PLAIN, "any...", NULL,
     .hint = "Leave the seed out. For a value that repeats, use hash() of a column."},

    {"greatest", FLINK, "any...", UNLESS_ANY_NULL("greatest($*)")},
    {"least", FLINK, "any...", UNLESS_ANY_NULL("least($*)")},
    {"[symmetric]", EVERY, "any, any, any", "$1 BETWEEN $2 AND $3 OR $1 BETWEEN $3 AND $2"},
    {"typeof", FLINK, "...", NULL,
     .hint = "DESCRIBE the query, or write duckdb(typeof(x)) for the engine's name of a type."},
    {0},
};
