/* One statement of a script, with its variables and parameters filled in. */
#ifndef FR_SESSION_STATEMENT_H
#define FR_SESSION_STATEMENT_H

#include "language/lexer.h"
#include "language/splice.h"
#include "session/session.h"

typedef struct fr_statement {
    const fr_script *script;
    int32_t start, end; /* in the script */
    const char *text;
    fr_position_map map; /* from `text` back to the script */
    uint64_t hash;       /* of its tokens as they were written, before any was filled in */
} fr_statement;
typedef FR_LIST(fr_statement) fr_statements;

/* Adds the script's statements to `out`, with their strings in standard form. `dialect` is the one
 * that it starts in. That and `parameters` may be NULL. */
FR_NODISCARD fr_code fr_script_split(const fr_script *script, const char *dialect,
                                     const fr_parameters *parameters, fr_arena *arena,
                                     fr_statements *out, fr_failure *failure);
/* Appends a token so that spellings with one meaning come out the same. */
void fr_token_normalize(const fr_token *token, fr_sql *out);

/* script_place.c */

/* Fills in the place of failure->error, which is at `pos` or at none. Returns its code. */
fr_code fr_script_locate(const fr_script *script, int32_t pos, fr_arena *arena,
                         fr_failure *failure);
/* The same for one whose position is in the statement's text. */
void fr_statement_locate(const fr_statement *statement, fr_arena *arena, fr_failure *failure);
/* "file:line" or "line N". */
const char *fr_statement_place(const fr_statement *statement, fr_arena *arena);
/* The string that became `token`, with its references still in it; NULL if it was no string. */
const char *fr_statement_written_string(const fr_statement *statement, const fr_token *token,
                                        fr_arena *arena);

#endif
