/* Turns the syntax of other systems into text that DuckDB can parse. It works on tokens, so it
 * knows no names or types: what a construct means is the binder's business. */
#ifndef FR_LANGUAGE_REWRITE_H
#define FR_LANGUAGE_REWRITE_H

#include "language/dialect.h"
#include "language/lexer.h"
#include "language/splice.h"

/* A clause such as VERSION AS OF 3. It is taken out of the text, for the binder to resolve. */
typedef struct fr_as_of {
    int32_t pos; /* where it was, in the new text */
    bool is_version;
    const char *value; /* an expression, rewritten but not yet vetted */
} fr_as_of;

typedef struct fr_rewritten {
    const char *text; /* with no comments, and no semicolon at its end */
    fr_position_map map;
    FR_LIST(fr_as_of) as_ofs;
} fr_rewritten;

/* Each ? or $n becomes that one of `parameters`, which are SQL. Refuses names that start with
 * FR_HIDDEN_PREFIX, brackets that do not pair, and a second statement. */
FR_NODISCARD fr_code fr_rewrite(const char *text, fr_dialect dialect, const fr_strings *parameters,
                                fr_arena *arena, fr_rewritten *out, fr_error *err);

#endif
