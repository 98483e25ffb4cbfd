/* What Flink's tables of rules share. tests/oracle/expressions holds the answers that they give. */
#ifndef FR_BINDER_DIALECT_FLINK_H
#define FR_BINDER_DIALECT_FLINK_H

#include "binder/dialect/rule.h"
#include "store/conn.h"
#include "store/java_functions.h"

enum {
    FLINK = FR_DIALECT_FLINK,           /* DuckDB has the name too */
    PLAIN = FLINK | FR_DIALECT_DEFAULT, /* another vendor has the name too */
    EVERY = FR_EVERY_DIALECT,
};

/* For a row that is DuckDB's meaning but for its type or its edges. */
#define AT_THE_EDGES .same_value = true
#define UNLESS_NULL(operand, sql) "CASE WHEN " operand " IS NOT NULL THEN " sql " END"
#define UNLESS_ANY_NULL(sql) "CASE WHEN ${1| AND |$_ IS NOT NULL} THEN " sql " END"
#define AS_INT(sql) "CAST(" sql " AS INTEGER)"

typedef struct fr_digits {
    int precision, scale;
} fr_digits;
/* Of a decimal or an integer type. */
fr_digits fr_digits_of(const char *type);
/* A template for the DECIMAL that is `top` over `bottom`, which are templates with these scales. */
const char *fr_flink_quotient(fr_arena *arena, const char *top, int top_scale, const char *bottom,
                              int bottom_scale, fr_digits result);
/* The same, but one of over 38 digits is an error instead of NULL. */
const char *fr_checked_quotient(fr_arena *arena, const char *top, int top_scale, const char *bottom,
                                int bottom_scale, fr_digits result);

/* A template that casts `value`, a template of type `from`; NULL if Flink has no such cast. */
const char *fr_flink_cast(fr_arena *arena, const char *value, const char *from, const char *to,
                          bool is_try);
/* A row's `prepare`: $f is an aggregate's ORDER BY arrival, unless the call has an order. */
fr_code fr_flink_order_by_arrival(fr_rule_call *call);
/* The fields of a struct or a tuple, or the key and value of a map. */
fr_fields fr_type_members(fr_arena *arena, const char *type);

#endif
