/* Reads the frame of a statement. Queries, expressions and types are only cut out, for the binder.
 *
 * The first error sticks: after it nothing is accepted, and what is read is empty. So a parser is
 * written as if all went well, and checked once with fr_parse_end. */
#ifndef FR_LANGUAGE_PARSER_H
#define FR_LANGUAGE_PARSER_H

#include "language/lexer.h"
#include "store/catalog.h"

typedef struct fr_parser {
    const char *text;
    const fr_token *at, *end;
    fr_arena *arena;
    fr_error *err;
    bool failed;
    const fr_token *furthest; /* the last token at which something was looked for in vain */
    fr_strings expected;      /* what was looked for there, each up to a space */
    /* If set, qualified names get the schema that they mean there, seen from `schema`. */
    const fr_catalog *catalog;
    const char *schema;
} fr_parser;

/* A piece of the statement; `text` is NULL if it was left out. */
typedef struct fr_fragment {
    const char *text;
    int32_t pos;
} fr_fragment;
typedef FR_LIST(fr_fragment) fr_fragments;

typedef struct fr_qualified {
    const char *schema, *name; /* `schema` is NULL for a bare name */
    int32_t pos;
} fr_qualified;

fr_parser fr_parser_start(const char *text, const fr_tokens *tokens, fr_arena *arena,
                          fr_error *err);

#define fr_parse_fail(parser, code, pos, hint, ...)                                                \
    do {                                                                                           \
        if (!(parser)->failed) fr_error_set((parser)->err, code, pos, hint, __VA_ARGS__);          \
        fr_parse_abandon(parser);                                                                  \
    } while (0)
void fr_parse_abandon(fr_parser *parser); /* for when the error has been filled in already */
/* Fails, listing what was looked for. `wanted`, such as "a table's name", may be NULL. */
void fr_parse_unexpected(fr_parser *parser, const char *wanted);
/* Requires the end of the statement, and returns the first error, if any. */
FR_NODISCARD fr_code fr_parse_end(fr_parser *parser);

/* `phrase` is a constant: keywords and symbols with a space between them, where ' stands for any
 * string. Several phrases may be given with | between them. */
bool fr_peek(const fr_parser *parser, const char *phrase);
bool fr_accept(fr_parser *parser, const char *phrase);
void fr_expect(fr_parser *parser, const char *phrase);
/* Fails with FR_E_UNSUPPORTED if `phrase` is next. `what` names it for the user. */
void fr_refuse(fr_parser *parser, const char *phrase, const char *what, const char *hint);

/* `what` is for the error, such as "a column's name". */
const char *fr_parse_name(fr_parser *parser, const char *what);
fr_qualified fr_parse_qualified(fr_parser *parser, const char *what); /* of up to three parts */
fr_qualified fr_parse_schema_name(fr_parser *parser); /* [catalog.]name, as one `name` */
/* The schema that `inner`, or `outer.inner`, names; if there is none, the name that it would have.
 */
const char *fr_schema_meant(const fr_parser *parser, const char *outer, const char *inner);
fr_fragments fr_parse_names(fr_parser *parser); /* (a, b), without their quotes */
const char *fr_parse_string(fr_parser *parser, const char *what);
/* A string, a name or a number. Names may be joined by dots and hyphens, as in a.b-c. */
const char *fr_parse_value(fr_parser *parser, const char *what);
int64_t fr_parse_count(fr_parser *parser, const char *what);

/* All up to one of the phrases in `stops`, a bracket that closes an outer one, or the end. Stops
 * inside brackets or CASE, or where only an operand can stand, do not count. */
fr_fragment fr_parse_until(fr_parser *parser, const char *stops, const char *what);
fr_fragment fr_parse_bracketed(fr_parser *parser, const char *what); /* what is inside ( ) */
fr_fragment fr_parse_type(fr_parser *parser);
/* The text from `first` up to where the parser stands. */
fr_fragment fr_parsed_since(const fr_parser *parser, const fr_token *first);

#endif
