/* DuckDB's functions: which of them a query may call, and what each hides. A function that is not
 * listed here cannot be called, so a new DuckDB opens nothing by itself. */
#ifndef FR_BINDER_FUNCTIONS_H
#define FR_BINDER_FUNCTIONS_H

#include "core/memory.h"

/* In the definitions of built-in macros, this name stands for the clock. */
#define FR_CLOCK_NAME "__fr_clock"

typedef enum fr_function_class {
    FR_FUNCTION_UNKNOWN,
    FR_FUNCTION_REFUSED, /* it reaches files, settings or the engine's insides */
    FR_FUNCTION_SCALAR,
    FR_FUNCTION_AGGREGATE,
    FR_FUNCTION_WINDOW,
    FR_FUNCTION_TABLE,
} fr_function_class;

/* Names are in lower case throughout. */
fr_function_class fr_function_classify(const char *name);
fr_function_class fr_table_function_classify(const char *name);
/* The FR_FACT_* that a call has, whatever its arguments. */
unsigned fr_function_facts(const char *name);
/* Whether the order of rows only settles its ties or its estimate, and is not what it reports. */
bool fr_function_only_breaks_ties(const char *name);
bool fr_function_is_volatile(const char *name); /* in either case */
/* Each name in `list` is followed by a space. */
bool fr_function_is_among(const char *name, const char *list);
bool fr_function_is_operator(const char *name);
bool fr_function_is_unnest(const char *name);
bool fr_function_takes_lambda(const char *name);
/* Whether it names the fields of its result after its arguments. */
bool fr_function_names_fields(const char *name);
/* The allowed function whose name is most like this one, or NULL. */
const char *fr_function_nearest(const char *name, fr_arena *arena);

/* For a call that hides the clock, an aggregate or an UNNEST: a macro that means the same, as
 * `(parameters) AS body`. Otherwise NULL. */
const char *fr_function_definition(const char *name, size_t arguments);
/* The function that a bare word such as current_date calls when no column has its name, or NULL. */
const char *fr_function_of_keyword(const char *word);

#endif
