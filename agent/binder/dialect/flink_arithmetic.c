/* Flink's arithmetic. */
#include "binder/dialect/rule.h"

const fr_rule fr_flink_arithmetic_rules[] = {
    {"/", FR_DIALECT_FLINK, "int, int", "$1 // $2"},
    {0},
};
