/* Strings as Hive, ClickZetta and Snowflake write them. A script's strings are put into standard
 * form as it is cut into statements, so that nothing after that needs to know these rules. */
#ifndef FR_LANGUAGE_QUOTING_H
#define FR_LANGUAGE_QUOTING_H

#include "language/lexer.h"
#include "store/sql.h"

typedef enum fr_quoting {
    FR_QUOTING_STANDARD,
    FR_QUOTING_HIVE,      /* backslash escapes, and "text" is a string */
    FR_QUOTING_SNOWFLAKE, /* backslash escapes, and // starts a comment */
} fr_quoting;

fr_quoting fr_quoting_of(const char *dialect); /* accepts NULL */
/* The rules in force after `statement`, which may be a SET or RESET of the dialect. */
fr_quoting fr_quoting_after(const char *statement, fr_quoting before, fr_arena *arena);

/* fr_lex_next by these rules. *foreign says that the standard lexer would read the token otherwise:
 * it is a string, or else a comment, which comes as a symbol. */
FR_NODISCARD fr_code fr_lex_next_quoted(const char *text, int32_t *pos, fr_quoting quoting,
                                        fr_arena *arena, fr_token *out, bool *foreign,
                                        fr_error *err);

/* Appends a string that has the same value under all of the rules. */
void fr_sql_portable_string(fr_sql *sql, const char *value);

#endif
