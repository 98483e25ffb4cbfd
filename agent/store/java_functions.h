/* Functions that the engine is given, for the Java meanings that its own SQL cannot reach exactly
 * or cheaply. Each gives NULL for a NULL. */
#ifndef FR_STORE_JAVA_FUNCTIONS_H
#define FR_STORE_JAVA_FUNCTIONS_H

#include "store/conn.h"

/* Queries may call functions that start with this, though no user can write them. */
#define FR_JAVA_PREFIX FR_HIDDEN_PREFIX "java_"

/* (a, b, n): a × 10ⁿ / b, and a × b / 10ⁿ, rounded half up. `a` and `b` must be decimals of 38
 * digits, whose points are ignored. The result is a HUGEINT, or NULL past 38 digits. */
#define FR_JAVA_DIVIDE FR_JAVA_PREFIX "divide"
#define FR_JAVA_MULTIPLY FR_JAVA_PREFIX "multiply"
/* With an error in place of that NULL. */
#define FR_JAVA_DIVIDE_OR_FAIL FR_JAVA_PREFIX "divide_or_fail"

#define FR_JAVA_FLOAT_TEXT FR_JAVA_PREFIX "float_text"   /* (the engine's text for a float) */
#define FR_JAVA_SPLIT_INDEX FR_JAVA_PREFIX "split_index" /* (text, separator, place from 0) */
#define FR_JAVA_INITCAP FR_JAVA_PREFIX "initcap"
#define FR_JAVA_REVERSE FR_JAVA_PREFIX "reverse" /* by code points */
#define FR_JAVA_HASH_CODE FR_JAVA_PREFIX "hash_code"
#define FR_JAVA_SHA2 FR_JAVA_PREFIX "sha2" /* (bytes, bits) */

/* Each takes a text and a regular expression first. */
#define FR_JAVA_FIND FR_JAVA_PREFIX "find"       /* the place of the first match, from 1; or 0 */
#define FR_JAVA_EXTRACT FR_JAVA_PREFIX "extract" /* (…, group) */
#define FR_JAVA_EXTRACT_ALL FR_JAVA_PREFIX "extract_all" /* (…, group): a list */
#define FR_JAVA_REPLACE FR_JAVA_PREFIX "replace"         /* (…, text that stands for itself) */
#define FR_JAVA_SPLIT FR_JAVA_PREFIX "split" /* (…, the most parts, or 0): as String.split */

/* Why they would refuse this regular expression, or NULL. */
const char *fr_java_pattern_problem(const char *pattern, fr_arena *arena);

FR_NODISCARD fr_code fr_java_functions_register(fr_conn *conn, fr_error *err);

#endif
