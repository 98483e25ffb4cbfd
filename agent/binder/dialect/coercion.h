/* Hive, ClickZetta and Snowflake convert an operand to the type that a function wants, and DuckDB
 * does not. Their rows therefore wrap an operand in one of these, which fr_coerce writes out:
 *   TEXT($1)    as a string         DAY_OF($1)   as a date
 *   NUMBER($1)  as a number         TIME_OF($1)  as a timestamp, unless it is a date or a time
 *   WHOLE($1)   as an INTEGER
 * $* in place of $1 stands for all operands, and $2* for those from the second on. A conversion
 * that fails is NULL in Hive and ClickZetta, and elsewhere an error. */
#ifndef FR_BINDER_DIALECT_COERCION_H
#define FR_BINDER_DIALECT_COERCION_H

#include "binder/dialect/rule.h"

fr_code fr_coerce(fr_rule_call *call); /* a row's `prepare`, or the last step of one */

#define COMPARISONS "= == <> != < <= > >="

/* The text of a JSON value: a string loses its quotes, and null is NULL. */
#define FR_JSON_TEXT(json) "json_extract_string(" json ", '$$')"

/* For the subscript $2 of the JSON value $1, which is a key or a place from 0. */
fr_code fr_prepare_json_subscript(fr_rule_call *call);
/* Appends the step of a JSON path that takes this key. Fails for a key that no path can name. */
FR_NODISCARD fr_code fr_json_path_key(fr_sql *path, const char *key, fr_error *err);

/* Fails unless the operands come in pairs, a key and a value. */
fr_code fr_prepare_pairs(fr_rule_call *call);
/* decode(value, case, result, …, default), in which NULL matches NULL. */
fr_code fr_prepare_decode(fr_rule_call *call);

#endif
