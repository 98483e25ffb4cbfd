/* Flink's aggregates. Those of exact numbers are made of sums and counts, which refresh cheaply. */
#include "binder/dialect/flink.h"

#include "store/window_functions.h"

#include <string.h>

#define ARRIVAL FR_WINDOW_ARRIVAL "()"

enum { WIDEST = 38, LEAST_SCALE_OF_A_MEAN = 6 };

static fr_digits digits_of_mean(fr_rule_call *call) {
    int scale = fr_digits_of(fr_operand_type(call, 1)).scale;
    return (fr_digits){WIDEST, FR_MAX(scale, LEAST_SCALE_OF_A_MEAN)};
}

static fr_code prepare_decimal_mean(fr_rule_call *call) {
    call->sql =
        fr_flink_quotient(call->arena, "sum@($1)", fr_digits_of(fr_operand_type(call, 1)).scale,
                          "count@($1)", 0, digits_of_mean(call));
    return FR_OK;
}

/* $a is 1 for a sample, and 0 for a population. */
static fr_code prepare_integer_spread(fr_rule_call *call) {
    call->values[0] = strstr(call->name, "_pop") ? "0" : "1";
    call->sql = fr_arena_printf(
        call->arena, *call->name == 's' ? "CAST(floor(sqrt(%s)) AS $t1)" : "CAST(%s AS $t1)",
        call->sql);
    return FR_OK;
}

static fr_code prepare_decimal_spread(fr_rule_call *call) {
    call->sql = fr_arena_printf(call->arena, "CAST(%s@($1) AS DECIMAL(38,%d))", call->name,
                                digits_of_mean(call).scale);
    return FR_OK;
}

/* Both pass over NULLs. Without OVER they are aggregates, which go by the order of arrival. */
static fr_code prepare_first_or_last(fr_rule_call *call) {
    bool is_first = *call->name == 'f';
    if (!fr_call_has_window(call))
        call->sql = is_first ? "arg_min@($1, " ARRIVAL ")" : "arg_max@($1, " ARRIVAL ")";
    else if (call->dialect == FR_DIALECT_FLINK && !fr_call_arranges_rows(call))
        call->sql = is_first ? "first_value@($1 IGNORE NULLS)" : "last_value@($1 IGNORE NULLS)";
    return FR_OK;
}

fr_code fr_flink_order_by_arrival(fr_rule_call *call) {
    bool is_free = call->dialect == FR_DIALECT_FLINK && !fr_call_has_window(call) &&
                   !fr_call_arranges_rows(call);
    call->values[5] = is_free ? " ORDER BY " ARRIVAL : "";
    return FR_OK;
}

#define SPREADS "stddev stddev_pop stddev_samp variance var_pop var_samp"
#define VARIANCE                                                                                   \
    "(sum@(CAST($1 AS HUGEINT) * $1) - sum@($1) * sum@($1) // count@($1)) // nullif(count@($1) - " \
    "$a, 0)"

const fr_rule fr_flink_aggregate_rules[] = {
    {"sum avg " SPREADS, FLINK, "null", FR_AS_WRITTEN},
    {"sum", FLINK, "int", "CAST(sum@($1) AS $t1)", AT_THE_EDGES},
    {"avg", FLINK, "int", "CAST(sum@($1) // count@($1) AS $t1)"},
    {"avg", FLINK, "decimal", FR_AS_WRITTEN, prepare_decimal_mean},
    {"sum", FLINK, "real", "CAST(sum@($1) AS FLOAT)", AT_THE_EDGES},
    {"avg", FLINK, "real", "CAST(avg@($1) AS FLOAT)", AT_THE_EDGES},
    {SPREADS, FLINK, "int", VARIANCE, prepare_integer_spread},
    {SPREADS, FLINK, "decimal", FR_AS_WRITTEN, prepare_decimal_spread, AT_THE_EDGES},
    {"percentile", PLAIN, "number, any", "quantile_cont@(CAST($1 AS DOUBLE), $2)"},
    {"percentile", PLAIN, "any, any, any", NULL,
     .hint = "Repeat each row with UNNEST(range(frequency))."},
    {"collect", EVERY, "any", "CAST(coalesce(histogram@($1), map()) AS MAP($t1, INTEGER))"},
    {"listagg", FLINK, "any, any?", "string_agg@($*$f)", fr_flink_order_by_arrival, AT_THE_EDGES},
    {"array_agg", FLINK, "any", "list@($1$f)", fr_flink_order_by_arrival, AT_THE_EDGES},
    {"array_agg_ignore_nulls", EVERY, "any",
     "nullif(list_filter(list@($1$f), lambda item: item IS NOT NULL), [])",
     fr_flink_order_by_arrival},
    {"first_value last_value", PLAIN, "any", FR_AS_WRITTEN, prepare_first_or_last},
    {0},
};
