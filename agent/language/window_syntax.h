/* The ways to write a window: as a table function in FROM, and as a call in GROUP BY. */
#ifndef FR_LANGUAGE_WINDOW_SYNTAX_H
#define FR_LANGUAGE_WINDOW_SYNTAX_H

#include "language/dialect.h"
#include "language/lexer.h"
#include "language/splice.h"

/* *out is `text` with its windows as in window_sql.h and without EMIT ON WINDOW CLOSE, or NULL if
 * it has neither. */
FR_NODISCARD fr_code fr_rewrite_windows(const char *text, const fr_tokens *tokens,
                                        fr_dialect dialect, fr_arena *arena, const fr_splice **out,
                                        fr_error *err);

/* Where a query ends in EMIT ON WINDOW CLOSE, or -1. `text` may be NULL. */
int32_t fr_find_emit_clause(const char *text, fr_arena *arena);

#endif
