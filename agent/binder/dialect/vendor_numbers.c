/* Arithmetic, comparisons, conditions and aggregates of Hive, ClickZetta and Snowflake. */
#include "binder/dialect/coercion.h"
#include "binder/dialect/flink.h"

#include "core/text.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define HIVE FR_DIALECT_HIVE
#define SNOWFLAKE FR_DIALECT_SNOWFLAKE
#define OURS (FR_DIALECT_SNOWFLAKE | FR_DIALECT_DEFAULT)
#define IF_POSITIVE(function) "CASE WHEN NUMBER($1) > 0 THEN " function "(NUMBER($1)) END"
/* A cast that fails, since the engine takes error() to vary from call to call. */
#define OR_ERROR(fault, message, value)                                                            \
    "CASE WHEN " fault " THEN CAST('" message " ' || CAST($1 AS VARCHAR) AS DOUBLE) ELSE " value   \
    " END"
#define AS_DOUBLE(operand) "CAST(NUMBER(" operand ") AS DOUBLE)"
#define SHIFTED(half)                                                                              \
    "((CAST($1 AS HUGEINT) * (CAST(1 AS HUGEINT) << $2) + " half ") & (2 * " half " - 1)) - " half

enum {
    MOST_DIGITS = 38,
    LEAST_SCALE = 6,
    SNOWFLAKE_SCALE = 12,
    HIVE_MEAN_DIGITS = 4,
    BIGINT_DIGITS = 20
};

/* A constant has only the digits that it is written with, and a BIGINT has twenty. */
static fr_digits digits_of(fr_rule_call *call, size_t operand) {
    int64_t constant;
    if (fr_operand_whole(call, operand, &constant))
        return (fr_digits){(int)strlen(fr_arena_printf(call->arena, "%lld", llabs(constant))), 0};
    if (fr_operand_is(call, operand, "decimal|tinyint|smallint|integer"))
        return fr_digits_of(fr_operand_type(call, operand));
    return (fr_digits){BIGINT_DIGITS, 0};
}

static fr_digits snowflake_quotient(int scale) {
    return (fr_digits){MOST_DIGITS, FR_MAX(scale, FR_MIN(scale + LEAST_SCALE, SNOWFLAKE_SCALE))};
}

/* Past 38 digits the fraction gives way, down to six. */
static fr_digits hive_quotient(fr_digits a, fr_digits b) {
    int whole = a.precision - a.scale + b.scale,
        scale = FR_MAX(LEAST_SCALE, a.scale + b.precision + 1);
    if (whole + scale > MOST_DIGITS) scale = FR_MAX(MOST_DIGITS - whole, LEAST_SCALE);
    return (fr_digits){FR_MIN(whole + scale, MOST_DIGITS), scale};
}

static bool are_exact(fr_rule_call *call) {
    return fr_operand_is(call, 1, "int|decimal") && fr_operand_is(call, call->count, "int|decimal");
}

static fr_code prepare_hive_division(fr_rule_call *call) {
    if (!are_exact(call) || (fr_operand_is(call, 1, "int") && fr_operand_is(call, 2, "int")))
        return fr_coerce(call);
    fr_digits a = digits_of(call, 1), b = digits_of(call, 2);
    call->sql = fr_flink_quotient(call->arena, "$1", a.scale, "nullif($2, 0)", b.scale,
                                  hive_quotient(a, b));
    return FR_OK;
}

/* The row may say when the result is 0. The engine's // fails for a divisor of zero, and is a plain
 * division of doubles. */
static fr_code prepare_snowflake_division(fr_rule_call *call) {
    int scale = digits_of(call, 1).scale;
    const char *value =
        are_exact(call) ? fr_checked_quotient(call->arena, "$1", scale, "$2",
                                              digits_of(call, 2).scale, snowflake_quotient(scale))
                        : AS_DOUBLE("$1") " // " AS_DOUBLE("$2");
    call->sql = !*call->sql ? value
                            : fr_arena_printf(call->arena,
                                              "CASE WHEN $1 IS NOT NULL AND %s THEN 0 ELSE %s END",
                                              call->sql, value);
    return fr_coerce(call);
}

static fr_code prepare_snowflake_product(fr_rule_call *call) {
    int a = digits_of(call, 1).scale, b = digits_of(call, 2).scale;
    int most = FR_MAX(FR_MAX(a, b), SNOWFLAKE_SCALE);
    if (a + b > most)
        call->sql = fr_arena_printf(
            call->arena, "CAST(CAST($1 AS DECIMAL(38, %d)) * $2 AS DECIMAL(38, %d))", a, most);
    return FR_OK;
}

static fr_code prepare_mean(fr_rule_call *call) {
    fr_digits given = digits_of(call, 1), result = snowflake_quotient(given.scale);
    if (call->dialect != SNOWFLAKE)
        result = (fr_digits){FR_MIN(given.precision + HIVE_MEAN_DIGITS, MOST_DIGITS),
                             FR_MIN(given.scale + HIVE_MEAN_DIGITS, MOST_DIGITS - 1)};
    call->sql = (call->dialect == SNOWFLAKE ? fr_checked_quotient : fr_flink_quotient)(
        call->arena, "sum@($1)", given.scale, "nullif(count@($1), 0)", 0, result);
    return FR_OK;
}

static fr_code prepare_share(fr_rule_call *call) {
    int scale = digits_of(call, 1).scale;
    call->sql =
        fr_checked_quotient(call->arena, "$1", scale, "sum@($1)", scale, snowflake_quotient(scale));
    return FR_OK;
}

static fr_code prepare_median(fr_rule_call *call) {
    call->values[0] = fr_arena_printf(call->arena, "%d", digits_of(call, 1).scale + 3);
    return FR_OK;
}

/* CEIL and FLOOR to a number of decimals. */
static fr_code prepare_bound(fr_rule_call *call) {
    int64_t places = 0;
    if (!fr_operand_whole(call, 2, &places) || llabs(places) > SNOWFLAKE_SCALE)
        return fr_fail(call->err, FR_E_UNSUPPORTED, "Give a constant from -12 to 12.",
                       "%s cannot round to that many decimals", call->name);
    int zeros = (int)llabs(places);
    const char *large = fr_arena_printf(call->arena, "1%.*d", zeros, 0);
    const char *small = zeros ? fr_arena_printf(call->arena, ".%.*d1", zeros - 1, 0) : "1";
    call->sql = fr_arena_printf(call->arena, "%s(NUMBER($1) * %s) * %s", call->name,
                                places < 0 ? small : large, places < 0 ? large : small);
    return fr_coerce(call);
}

/* An operator, once its text or JSON has become a number, or a time if it meets one. */
static fr_code prepare_operator(fr_rule_call *call) {
    bool of_times = (fr_operand_is(call, 1, "time") || fr_operand_is(call, 2, "time|interval")) &&
                    !fr_operand_is(call, 1, "null") && !fr_operand_is(call, 2, "null");
    const char *as = of_times ? "TIME_OF" : "NUMBER";
    call->sql = fr_arena_printf(call->arena, "%s($1) %s %s($2)", as, call->name,
                                fr_operand_is(call, 2, "interval") ? "NUMBER" : as);
    return fr_coerce(call);
}

/* An aggregate of text or JSON, which is one of numbers. */
static fr_code prepare_aggregate(fr_rule_call *call) {
    call->sql = fr_arena_printf(call->arena, "%s@(NUMBER($1))", call->name);
    return fr_coerce(call);
}

static fr_code prepare_function(fr_rule_call *call) {
    call->sql = fr_arena_printf(call->arena, "%s(NUMBER($*))", call->name);
    return fr_coerce(call);
}

/* A choice between strings and numbers is a string. Any other is left to the next row. */
static fr_code prepare_mixed(fr_rule_call *call) {
    bool has_text = false, has_number = false;
    for (size_t i = fr_text_equal(call->name, "if") ? 2 : 1; i <= call->count; i++) {
        has_text |= !fr_operand_is(call, i, "number");
        has_number |= !fr_operand_is(call, i, "text");
    }
    if (!has_text || !has_number) call->sql = NULL;
    return fr_coerce(call);
}

/* A date stays a date unless the interval has a time in it. */
static fr_code prepare_date_shift(fr_rule_call *call) {
    const char *interval = fr_operand_sql(call, 2);
    bool in_days = strcasestr(interval, "INTERVAL") && !strcasestr(interval, "hour") &&
                   !strcasestr(interval, "min") && !strcasestr(interval, "sec") &&
                   !strchr(interval, ':');
    if (in_days) call->sql = fr_arena_printf(call->arena, "CAST($1 %s $2 AS DATE)", call->name);
    return FR_OK;
}

const fr_rule fr_vendor_number_rules[] = {
    {"+ - * " COMPARISONS, FR_VENDORS, "null, any", FR_AS_WRITTEN},
    {"+ - * " COMPARISONS, FR_VENDORS, "any, null", FR_AS_WRITTEN},
    {"[between]", FR_HIVES, "any, null, any", FR_AS_WRITTEN},
    {"/ try_divide", FR_HIVES, "number|text|json, any", AS_DOUBLE("$1") " / nullif(NUMBER($2), 0)",
     prepare_hive_division},
    {"%", FR_HIVES, "any, any", "NUMBER($1) % nullif(NUMBER($2), 0)", fr_coerce,
     .same_value = true},
    {"mod", FR_HIVES, "any, any", "NUMBER($1) % nullif(NUMBER($2), 0)", fr_coerce,
     .same_value = true},
    {"//", FR_HIVES, "int, int", "$1 // nullif($2, 0)", .same_value = true},
    {"//", FR_HIVES, "any, any",
     "CAST(trunc((NUMBER($1) - NUMBER($1) % nullif(NUMBER($2), 0)) / NUMBER($2) + 0.5 * "
     "sign(NUMBER($1)) * sign(NUMBER($2))) AS BIGINT)",
     fr_coerce},
    {"pmod", FR_EVERY_DIALECT, "any, any",
     "CASE WHEN $1 % nullif($2, 0) < 0 THEN ($1 % $2 + $2) % $2 ELSE $1 % nullif($2, 0) END"},
    {"^", FR_HIVES, "any, any", "xor($1, $2)"},
    {"/", SNOWFLAKE, "number|text|json, any", FR_AS_WRITTEN, prepare_snowflake_division},
    {"div0", FR_EVERY_DIALECT, "any, any", "NUMBER($2) = 0", prepare_snowflake_division},
    {"div0null", FR_EVERY_DIALECT, "any, any", "coalesce(NUMBER($2), 0) = 0",
     prepare_snowflake_division},
    {"*", SNOWFLAKE, "integer, integer", "CAST($1 AS BIGINT) * $2", .same_value = true},
    {"*", SNOWFLAKE, "decimal, decimal", FR_AS_WRITTEN, prepare_snowflake_product,
     .same_value = true},
    {"+ -", FR_VENDORS, "date, interval", FR_AS_WRITTEN, prepare_date_shift, .same_value = true},
    {"+", FR_VENDORS, "date, int|decimal", "$1 + CAST($2 AS INTEGER)", .same_value = true},
    {"-", FR_VENDORS, "date, int|decimal", "$1 - CAST($2 AS INTEGER)", .same_value = true},
    {"-", FR_HIVES, "date, date", NULL,
     .hint = "It is an interval there. datediff(a, b) counts the days."},
    {"-", FR_VENDORS, "text|json", "- NUMBER($1)", fr_coerce},
    {"+ - * %", FR_VENDORS, "text|json, any", FR_AS_WRITTEN, prepare_operator},
    {"+ - * %", FR_VENDORS, "any, text|json", FR_AS_WRITTEN, prepare_operator},
    {COMPARISONS, FR_HIVES, "text, number|time", FR_AS_WRITTEN, prepare_operator,
     .same_value = true},
    {COMPARISONS, FR_HIVES, "number|time, text", FR_AS_WRITTEN, prepare_operator,
     .same_value = true},
    {"[between]", FR_HIVES, "text, number, any", "NUMBER($1) BETWEEN $2 AND $3", fr_coerce,
     .same_value = true},
    {"[between]", FR_HIVES, "text, time, any", "TIME_OF($1) BETWEEN $2 AND $3", fr_coerce,
     .same_value = true},

    {"ln log", FR_HIVES, "any", IF_POSITIVE("ln"), fr_coerce},
    {"log10", FR_HIVES, "any", IF_POSITIVE("log10"), fr_coerce, .same_value = true},
    {"log2", FR_HIVES, "any", IF_POSITIVE("log2"), fr_coerce, .same_value = true},
    {"log", FR_HIVES, "any, any", "CASE WHEN $1 > 0 AND $2 > 0 THEN ln($2) / ln($1) END",
     .same_value = true},
    {"log1p", FR_EVERY_DIALECT, "any", "CASE WHEN $1 > -1 THEN ln(1 + CAST($1 AS DOUBLE)) END"},
    {"expm1", FR_EVERY_DIALECT, "any", "exp($1) - 1"},
    {"e", FR_HIVES, "", "exp(1)"},
    {"sqrt", HIVE, "any", "CASE WHEN NUMBER($1) >= 0 THEN sqrt(NUMBER($1)) END", fr_coerce,
     .same_value = true},
    {"log", SNOWFLAKE, "any", NULL, .hint = "Give the base first, as in log(10, x), or use ln(x)."},
    {"log", SNOWFLAKE, "any, any",
     OR_ERROR("$1 <= 0 OR $1 = 1 OR $2 <= 0", "no such logarithm to the base", "ln($2) / ln($1)"),
     .same_value = true},
    {"ln", SNOWFLAKE, "any", OR_ERROR("NUMBER($1) <= 0", "no logarithm of", "ln(NUMBER($1))"),
     fr_coerce, .same_value = true},
    {"sqrt", SNOWFLAKE, "any", OR_ERROR("NUMBER($1) < 0", "no square root of", "sqrt(NUMBER($1))"),
     fr_coerce, .same_value = true},
    {"square", FR_EVERY_DIALECT, "any", "pow(NUMBER($1), 2)", fr_coerce},
    {"factorial", FR_HIVES, "any",
     "CASE WHEN $1 BETWEEN 0 AND 20 THEN factorial(CAST($1 AS INTEGER)) END", .same_value = true},
    {"negative", FR_EVERY_DIALECT, "any", "- $1"},
    {"positive", FR_EVERY_DIALECT, "any", "$1"},
    {"nanvl", FR_EVERY_DIALECT, "any, any", "CASE WHEN isnan($1) THEN $2 ELSE $1 END"},
    {"rand", FR_HIVES, "", "random()"},
    {"random", SNOWFLAKE, "",
     "CAST(CAST(hash(random()) AS HUGEINT) - 9223372036854775808 AS BIGINT)"},
    {"uniform", SNOWFLAKE, "...", NULL, .hint = "Scale duckdb(random()), which is from 0 to 1."},
    {"rand random", FR_VENDORS, "any...", NULL, .hint = "Leave the seed out."},

    /* Java rounds the digits that it would print, and not the binary fraction. */
    {"round", FR_HIVES, "float|text|json, whole",
     "coalesce(CAST(round(TRY_CAST(CAST(NUMBER($1) AS VARCHAR) AS DECIMAL(38, 20)), $2) AS "
     "DOUBLE), NUMBER($1))",
     fr_coerce, .same_value = true},
    {"ceil ceiling", FR_HIVES, "float|text|json", "CAST(ceil(NUMBER($1)) AS BIGINT)", fr_coerce,
     .same_value = true},
    {"floor", FR_HIVES, "float|text|json", "CAST(floor(NUMBER($1)) AS BIGINT)", fr_coerce,
     .same_value = true},
    {"ceil floor", FR_VENDORS, "number|json, any", FR_AS_WRITTEN, prepare_bound},
    {"bround", FR_EVERY_DIALECT, "any", "round_even($1, 0)"},
    {"bround", FR_EVERY_DIALECT, "any, any", "round_even($1, $2)"},
    {"round", SNOWFLAKE, "any, any, 'half_to_even'", "round_even($1, $2)"},
    {"round", SNOWFLAKE, "any, any, 'half_away_from_zero'", "round($1, $2)"},
    {"truncate", FR_VENDORS, "any, any?", "trunc(NUMBER($*))", fr_coerce},
    {"abs round ceil floor sign pow power exp sqrt", FR_VENDORS, "text|json, any?", FR_AS_WRITTEN,
     prepare_function},

    {"hex", FR_HIVES, "int", "hex(CAST($1 AS BIGINT))", .same_value = true},
    {"bin", FR_HIVES, "any", "bin(CAST($1 AS BIGINT))", .same_value = true},
    {"conv", FR_HIVES, "any, whole, whole",
     "CASE WHEN $1 IS NOT NULL THEN "
     "to_base(CAST(list_reduce(list_transform(string_split(upper(TEXT($1)), ''), lambda item: "
     "CAST(instr('0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ'[:$2], item) AS BIGINT)), lambda head, "
     "tail: CASE WHEN tail = 0 THEN "
     "error('conv() takes only digits of its base') ELSE head * $2 + tail - 1 END, CAST(0 AS "
     "BIGINT)) AS BIGINT), $3) END",
     fr_coerce},
    {"shiftleft", FR_HIVES, "bigint, any", "CAST(" SHIFTED("9223372036854775808") " AS BIGINT)"},
    {"shiftleft", FR_HIVES, "any, any", "CAST(" SHIFTED("2147483648") " AS INTEGER)"},
    {"shiftright bitshiftright", FR_VENDORS, "any, any", "$1 >> $2"},
    {"bitshiftleft", SNOWFLAKE, "any, any", "$1 * (CAST(1 AS HUGEINT) << $2)"},
    {"bitand", OURS, "any, any", "CAST($1 AS BIGINT) & CAST($2 AS BIGINT)"},
    {"bitor", OURS, "any, any", "CAST($1 AS BIGINT) | CAST($2 AS BIGINT)"},
    {"bitxor", OURS, "any, any", "xor(CAST($1 AS BIGINT), CAST($2 AS BIGINT))"},
    {"bitnot", OURS, "any", "~ CAST($1 AS BIGINT)"},

    {"coalesce nvl ifnull", FR_HIVES, "text|number, text|number...", "coalesce(TEXT($*))",
     prepare_mixed, .same_value = true},
    {"if", FR_HIVES, "any, text|number, text|number",
     "CASE WHEN $1 THEN TEXT($2) ELSE TEXT($3) END", prepare_mixed, .same_value = true},
    {"iff", FR_EVERY_DIALECT, "any, any, any", "CASE WHEN $1 THEN $2 ELSE $3 END"},
    {"nvl", FR_EVERY_DIALECT, "any, any", "coalesce($1, $2)"},
    {"nvl2", FR_EVERY_DIALECT, "any, any, any", "CASE WHEN $1 IS NOT NULL THEN $2 ELSE $3 END"},
    {"isnull", FR_HIVES, "any", "$1 IS NULL"},
    {"isnotnull", FR_HIVES, "any", "$1 IS NOT NULL"},
    {"zeroifnull", FR_EVERY_DIALECT, "any", "coalesce($1, 0)"},
    {"nullifzero", FR_EVERY_DIALECT, "any", "nullif($1, 0)"},
    {"equal_null", FR_EVERY_DIALECT, "any, any", "$1 IS NOT DISTINCT FROM $2"},
    {"greatest", HIVE | SNOWFLAKE, "any...", UNLESS_ANY_NULL("greatest($*)")},
    {"least", HIVE | SNOWFLAKE, "any...", UNLESS_ANY_NULL("least($*)")},
    {"greatest_ignore_nulls", FR_EVERY_DIALECT, "any...", "greatest($*)"},
    {"least_ignore_nulls", FR_EVERY_DIALECT, "any...", "least($*)"},

    {"count", FR_VENDORS, "any, any...", "count@(" UNLESS_ANY_NULL("row($*)") ")"},
    {"avg", FR_HIVES, "decimal", FR_AS_WRITTEN, prepare_mean, .same_value = true},
    {"avg", SNOWFLAKE, "int|decimal", FR_AS_WRITTEN, prepare_mean, .same_value = true},
    {"median", SNOWFLAKE, "int|decimal", "median@(CAST($1 AS DECIMAL(38, $a)))", prepare_median,
     .same_value = true},
    {"median", FR_HIVES, "any", "median@(" AS_DOUBLE("$1") ")", fr_coerce, .same_value = true},
    {"sum avg median stddev_pop stddev_samp var_pop var_samp", FR_VENDORS, "text|json",
     FR_AS_WRITTEN, prepare_aggregate},
    {"ratio_to_report", FR_EVERY_DIALECT, "int|decimal", FR_AS_WRITTEN, prepare_share},
    {"ratio_to_report", FR_EVERY_DIALECT, "any", "$1 / nullif(sum@($1), 0)"},
    {"std stddev", HIVE, "any", "stddev_pop@(NUMBER($1))", fr_coerce},
    {"variance", HIVE, "any", "var_pop@(NUMBER($1))", fr_coerce},
    {"stddev variance", FR_VENDORS, "text|json", FR_AS_WRITTEN, prepare_aggregate},
    {"max_by", FR_VENDORS, "any, any", "arg_max_null@($1, $2)", .same_value = true},
    {"min_by", FR_VENDORS, "any, any", "arg_min_null@($1, $2)", .same_value = true},
    {"variance_pop", FR_EVERY_DIALECT, "any", "var_pop@($1)"},
    {"variance_samp", FR_EVERY_DIALECT, "any", "var_samp@($1)"},
    {"skew", OURS, "any", "skewness@($1)"},
    {"skewness kurtosis", FR_HIVES, "any", NULL,
     .hint = "For those of a sample, write duckdb(skewness(x)) or duckdb(kurtosis(x))."},
    {"percentile", FR_HIVES, "any, any", "quantile_cont@(CAST($1 AS DOUBLE), $2)"},
    {"percentile_approx approx_percentile", FR_VENDORS, "any, any, any?",
     "approx_quantile@($1, $2)"},
    {"every booland_agg", FR_VENDORS, "any", "bool_and@(CAST($1 AS BOOLEAN))"},
    {"boolor_agg", FR_VENDORS, "any", "bool_or@(CAST($1 AS BOOLEAN))"},
    {"bitand_agg", OURS, "any", "bit_and@($1)"},
    {"bitor_agg", OURS, "any", "bit_or@($1)"},
    {"bitxor_agg", OURS, "any", "bit_xor@($1)"},
    {"first last", FR_HIVES, "any, TRUE", NULL,
     .hint = "Write first_value(x, true) over a window, or min_by(x, time) and max_by(x, time)."},
    {"typeof", FR_HIVES, "any", NULL, .hint = "For our name of the type, write duckdb(typeof(x))."},
    {"hll", SNOWFLAKE, "any", "approx_count_distinct@($1)"},
    {"first_value", FR_HIVES, "any, TRUE", "first_value@($1 IGNORE NULLS)"},
    {"last_value", FR_HIVES, "any, TRUE", "last_value@($1 IGNORE NULLS)"},
    {"seq1 seq2 seq4 seq8", SNOWFLAKE, "...", NULL,
     .hint = "Use row_number(), or the table range(n)."},
    {0},
};
