/* Gives a text the meaning that its dialect has, by rewriting it as plain DuckDB SQL. It comes
 * after the lexer's rewrite and before vetting, so nothing later knows of dialects. */
#ifndef FR_BINDER_DIALECT_TRANSLATE_H
#define FR_BINDER_DIALECT_TRANSLATE_H

#include "binder/binder.h"
#include "binder/lookup.h"
#include "language/dialect.h"

/* `source` is a query, or SELECT and one bracketed expression; `macro`, which may be NULL, is the
 * macro that it is the body of. *out is `source` itself if nothing changes, and otherwise a splice
 * of it. A failure's position is in `source`. */
FR_NODISCARD fr_code fr_translate(const fr_bind_context *context, fr_splice *source, bool is_query,
                                  const fr_macro *macro, fr_splice **out, fr_error *err);

/* Adds the calls and operators of a rewritten query that `dialect` gives a meaning of its own. */
void fr_translate_clashes(const fr_bind_context *context, const char *query, fr_dialect dialect,
                          fr_strings *clashes);

#endif
