/* The words of a MySQL statement, for following what it does to a table. */
#ifndef FR_MYSQL_TOKENS_H
#define FR_MYSQL_TOKENS_H

#include <freshet/batch.h>

#include "core/memory.h"

/* Bits of sql_mode. */
enum {
    FR_MYSQL_REAL_AS_FLOAT = 1 << 0,
    FR_MYSQL_ANSI_QUOTES = 1 << 2,
    FR_MYSQL_ORACLE = 1 << 9,
    FR_MYSQL_NO_BACKSLASH_ESCAPES = 1 << 20,
    FR_MYSQL_STRICT = 3 << 21
};

typedef struct fr_mysql_token {
    enum { FR_MYSQL_WORD, FR_MYSQL_QUOTED_NAME, FR_MYSQL_STRING, FR_MYSQL_SIGN } kind;
    const char *text; /* with no quotes or escapes; a number is a word */
} fr_mysql_token;

/* A copy is a place to come back to. */
typedef struct fr_mysql_tokens {
    const fr_mysql_token *at, *end;
    fr_arena *arena;
    uint64_t sql_mode;
    bool is_mariadb;
} fr_mysql_tokens;

/* Comments are left out, except what the server runs of them. */
fr_mysql_tokens fr_mysql_tokenize(fr_arena *arena, fr_bytes text, uint64_t sql_mode,
                                  bool is_mariadb);

/* Moves past the first of the phrases that comes next. They are written as "DROP INDEX|DROP KEY".
 */
bool fr_mysql_take(fr_mysql_tokens *tokens, const char *phrases);
bool fr_mysql_sees(fr_mysql_tokens tokens, const char *phrases);
/* Moves past the first place where one of them comes, at any depth. */
bool fr_mysql_find(fr_mysql_tokens *tokens, const char *phrases);
bool fr_mysql_has(fr_mysql_tokens tokens, const char *phrases);

const char *fr_mysql_take_name(fr_mysql_tokens *tokens); /* or a string; NULL at anything else */
void fr_mysql_skip(fr_mysql_tokens *tokens); /* one token, or brackets and all in them */
/* What lies in the brackets that come next; nothing if none do. */
fr_mysql_tokens fr_mysql_take_brackets(fr_mysql_tokens *tokens);
/* What comes before the next comma outside brackets. False at the end. */
bool fr_mysql_take_item(fr_mysql_tokens *list, fr_mysql_tokens *item);

#endif
