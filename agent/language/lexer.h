/* Cuts SQL text into tokens. Strings, names and comments end exactly where DuckDB ends them. */
#ifndef FR_LANGUAGE_LEXER_H
#define FR_LANGUAGE_LEXER_H

#include "core/error.h"
#include "core/memory.h"

typedef enum fr_token_kind {
    FR_TOKEN_END,
    FR_TOKEN_WORD,      /* a keyword or a bare name, in any script */
    FR_TOKEN_QUOTED,    /* "name" or `name` */
    FR_TOKEN_STRING,    /* 'a', e'a\n', n'a', $tag$a$tag$; pieces on following lines are joined */
    FR_TOKEN_BITS,      /* x'41' or b'01' */
    FR_TOKEN_NUMBER,    /* without a sign */
    FR_TOKEN_PARAMETER, /* ?, ?1, $1 or $name */
    FR_TOKEN_VARIABLE,  /* ${...} outside quotes */
    /* Punctuation and operators. `<` and `>` always stand alone unless they are part of <=, >=,
     * <>, => , -> or ->>, so that ARRAY<ARRAY<INT>> closes twice. The other pairs are ::, :=, ==,
     * != and ||. Any longer operator comes a character at a time. */
    FR_TOKEN_SYMBOL,
} fr_token_kind;

typedef struct fr_token {
    fr_token_kind kind;
    int32_t pos, end; /* byte offsets of its first character, and of the one after its last */
    /* A name or string without its quotes and escapes, what is between a variable's braces, ""
     * at the end, and otherwise the token as written. */
    const char *text;
} fr_token;
typedef FR_LIST(fr_token) fr_tokens;

/* Reads the token at or after *pos, past any comments, and moves *pos to its end. Fails with
 * FR_E_SYNTAX, at its start, for a quote or comment that is never closed or bytes that are not
 * UTF-8. `text` ends in a NUL. */
FR_NODISCARD fr_code fr_lex_next(const char *text, int32_t *pos, fr_arena *arena, fr_token *out,
                                 fr_error *err);
/* All of `text`. The last token is always FR_TOKEN_END, so one may look ahead until it. */
FR_NODISCARD fr_code fr_lex(const char *text, fr_arena *arena, fr_tokens *out, fr_error *err);

/* Whether it is this bare word, in either case, or this symbol. */
bool fr_token_is(const fr_token *token, const char *word_or_symbol);
/* The same, for any of several that are separated by spaces. */
bool fr_token_in(const fr_token *token, const char *choices);
bool fr_token_is_name(const fr_token *token);      /* bare or quoted */
bool fr_token_starts_alias(const fr_token *token); /* where it follows a table's name */
/* The bracket that closes the (, [ or { at `open`, or the FR_TOKEN_END if there is none. */
const fr_token *fr_token_closer(const fr_token *open);

/* The comma or closing bracket that ends the list item which starts at `at`, or FR_TOKEN_END. */
const fr_token *fr_token_item_end(const fr_token *at);

typedef struct fr_place {
    int line, column;             /* from 1; columns count characters */
    int32_t line_start, line_end; /* the line's bytes, without its ending */
} fr_place;
fr_place fr_text_place(const char *text, int32_t pos);

#endif
