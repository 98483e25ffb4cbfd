#include "language/parser.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "core/text.h"
#include "language/type_name.h"
#include "store/schema_names.h"

enum { MOST_LISTED = 16 };

fr_parser fr_parser_start(const char *text, const fr_tokens *tokens, fr_arena *arena,
                          fr_error *err) {
    return (fr_parser){.text = text,
                       .at = tokens->items,
                       .end = &tokens->items[tokens->count - 1],
                       .furthest = tokens->items,
                       .arena = arena,
                       .err = err};
}

void fr_parse_abandon(fr_parser *parser) {
    parser->failed = true;
    parser->at = parser->end;
}

/* Moves *at and *phrase over the words of one phrase that match, and says whether all did. */
static bool match_phrase(const fr_token **at, const char **phrase) {
    while (**phrase && **phrase != '|') {
        const fr_token *token = *at;
        size_t size = strcspn(*phrase, " |");
        bool bare = token->kind == FR_TOKEN_WORD || token->kind == FR_TOKEN_SYMBOL;
        bool same = bare && strncasecmp(token->text, *phrase, size) == 0 && !token->text[size];
        if (**phrase == '\'' ? token->kind != FR_TOKEN_STRING : !same) return false;
        (*at)++;
        *phrase += size + ((*phrase)[size] == ' ');
    }
    return true;
}

static const char *next_phrase(const char *phrase) {
    const char *bar = strchr(phrase, '|');
    return bar ? bar + 1 : NULL;
}

bool fr_peek(const fr_parser *parser, const char *phrase) {
    for (; phrase && *phrase; phrase = next_phrase(phrase)) {
        const fr_token *at = parser->at;
        if (match_phrase(&at, &phrase)) return true;
    }
    return false;
}

bool fr_accept(fr_parser *parser, const char *phrase) {
    for (; phrase && !parser->failed; phrase = next_phrase(phrase)) {
        const fr_token *at = parser->at;
        if (match_phrase(&at, &phrase)) {
            parser->at = at;
            return true;
        }
        if (at > parser->furthest) {
            parser->furthest = at;
            parser->expected.count = 0;
        }
        if (at == parser->furthest) FR_PUSH(parser->arena, parser->expected, phrase);
    }
    return false;
}

void fr_expect(fr_parser *parser, const char *phrase) {
    if (!fr_accept(parser, phrase)) fr_parse_unexpected(parser, NULL);
}

void fr_refuse(fr_parser *parser, const char *phrase, const char *what, const char *hint) {
    if (fr_peek(parser, phrase))
        fr_parse_fail(parser, FR_E_UNSUPPORTED, parser->at->pos, hint, "%s is not supported", what);
}

static fr_strings expected_words(const fr_parser *parser) {
    fr_strings words = {0};
    FR_EACH (phrase, parser->expected) {
        const char *word = fr_arena_copy(parser->arena, *phrase, strcspn(*phrase, " |"));
        if (*word == '\'') word = "a string";
        bool known = false;
        FR_EACH (other, words) known |= fr_text_equal(*other, word);
        if (!known) FR_PUSH(parser->arena, words, word);
    }
    return words;
}

static const char *list_choices(fr_arena *arena, const fr_strings *words) {
    const char *list = "";
    for (size_t i = 0; i < words->count; i++) {
        /* The last is kept, since it is what the statement cannot do without. */
        if (i >= MOST_LISTED && i + 1 < words->count) {
            if (i == MOST_LISTED) list = fr_arena_printf(arena, "%s, …", list);
            continue;
        }
        const char *joint = i + 1 == words->count ? " or " : ", ";
        const char *quote = isalpha((unsigned char)*words->items[i]) ? "" : "\"";
        list = fr_arena_printf(arena, "%s%s%s%s%s", list, i ? joint : "", quote, words->items[i],
                               quote);
    }
    return list;
}

void fr_parse_unexpected(fr_parser *parser, const char *wanted) {
    if (parser->failed) return;
    fr_arena *arena = parser->arena;
    const fr_token *token = FR_MAX(parser->at, parser->furthest);
    fr_strings words = token == parser->furthest ? expected_words(parser) : (fr_strings){0};
    fr_nearest nearest = {.word = token->text};
    FR_EACH (word, words)
        if (token->kind == FR_TOKEN_WORD && isupper((unsigned char)**word))
            fr_nearest_offer(&nearest, *word);
    if (wanted && token == parser->at) FR_PUSH(arena, words, wanted);

    const char *hint = nearest.best
                           ? fr_arena_printf(arena, "Did you mean %s?", nearest.best)
                           : fr_arena_printf(arena, "Expected %s.", list_choices(arena, &words));
    /* A string out of place may be a password, so it is not quoted back. */
    const char *found = token->kind == FR_TOKEN_STRING ? "a string" : "the end of the statement";
    if (token->kind != FR_TOKEN_STRING && token->kind != FR_TOKEN_END)
        found = fr_arena_printf(arena, "\"%s\"", token->text);
    if (token->kind == FR_TOKEN_VARIABLE) {
        found = "${…}";
        hint = "Variables are filled in only in scripts that are given on the command line.";
    }
    fr_parse_fail(parser, FR_E_SYNTAX, token->pos, hint, "syntax error at %s", found);
}

fr_code fr_parse_end(fr_parser *parser) {
    if (parser->at != parser->end) fr_parse_unexpected(parser, "a semicolon");
    return parser->failed ? parser->err->code : FR_OK;
}

static const char *take_if(fr_parser *parser, bool fits, const char *what) {
    if (fits) return (parser->at++)->text;
    fr_parse_unexpected(parser, what);
    return "";
}

const char *fr_parse_name(fr_parser *parser, const char *what) {
    return take_if(parser, fr_token_is_name(parser->at), what);
}

const char *fr_parse_string(fr_parser *parser, const char *what) {
    return take_if(parser, parser->at->kind == FR_TOKEN_STRING, what);
}

int64_t fr_parse_count(fr_parser *parser, const char *what) {
    int64_t count = 0;
    take_if(parser, parser->at->kind == FR_TOKEN_NUMBER && fr_parse_int(parser->at->text, &count),
            what);
    return count;
}

const char *fr_schema_meant(const fr_parser *parser, const char *outer, const char *inner) {
    const char *found =
        parser->catalog ? fr_schema_find(parser->catalog, parser->schema, outer, inner) : NULL;
    return found ? found : fr_schema_join(parser->arena, outer, inner);
}

fr_qualified fr_parse_qualified(fr_parser *parser, const char *what) {
    fr_qualified name = {.pos = parser->at->pos};
    const char *outer = NULL;
    name.name = fr_parse_name(parser, what);
    while (!outer && fr_peek(parser, ".")) {
        parser->at++;
        outer = name.schema;
        name.schema = name.name;
        name.name = fr_parse_name(parser, what);
    }
    if (name.schema) name.schema = fr_schema_meant(parser, outer, name.schema);
    return name;
}

fr_qualified fr_parse_schema_name(fr_parser *parser) {
    fr_qualified name = {.pos = parser->at->pos};
    const char *outer = NULL, *inner = fr_parse_name(parser, "a schema's name");
    if (fr_peek(parser, ".")) {
        parser->at++;
        outer = inner;
        inner = fr_parse_name(parser, "a schema's name");
    }
    name.name = fr_schema_meant(parser, outer, inner);
    return name;
}

fr_fragments fr_parse_names(fr_parser *parser) {
    fr_fragments names = {0};
    fr_expect(parser, "(");
    do {
        fr_fragment name = {.pos = parser->at->pos};
        name.text = fr_parse_name(parser, "a column's name");
        FR_PUSH(parser->arena, names, name);
    } while (fr_accept(parser, ","));
    fr_expect(parser, ")");
    return names;
}

const char *fr_parse_value(fr_parser *parser, const char *what) {
    const fr_token *first = parser->at;
    if (first->kind != FR_TOKEN_WORD && first->kind != FR_TOKEN_NUMBER)
        return take_if(parser, first->kind == FR_TOKEN_STRING || first->kind == FR_TOKEN_QUOTED,
                       what);
    for (parser->at++; parser->at->pos == parser->at[-1].end; parser->at++)
        if (parser->at->kind != FR_TOKEN_WORD && parser->at->kind != FR_TOKEN_NUMBER &&
            !fr_token_in(parser->at, ". - /"))
            break;
    return fr_parsed_since(parser, first).text;
}

fr_fragment fr_parsed_since(const fr_parser *parser, const fr_token *first) {
    size_t size = parser->at > first ? (size_t)(parser->at[-1].end - first->pos) : 0;
    return (fr_fragment){fr_arena_copy(parser->arena, parser->text + first->pos, size), first->pos};
}

fr_fragment fr_parse_until(fr_parser *parser, const char *stops, const char *what) {
    const fr_token *first = parser->at;
    for (int cases = 0; parser->at != parser->end && !fr_token_in(parser->at, ") ] }");) {
        const fr_token *token = parser->at;
        bool operand = token->kind == FR_TOKEN_WORD &&
                       (token == first || fr_token_in(token - 1, ". + - / = || :: IS DISTINCT"));
        if (cases == 0 && !operand && fr_peek(parser, stops)) break;
        bool field = token > first && fr_token_is(token - 1, ".");
        if (!field) cases += fr_token_is(token, "CASE") - (cases > 0 && fr_token_is(token, "END"));
        if (fr_token_in(token, "( [ {")) parser->at = fr_token_closer(token);
        if (parser->at == parser->end)
            fr_parse_fail(parser, FR_E_SYNTAX, token->pos, "Add the closing bracket.",
                          "this %s is never closed", token->text);
        else
            parser->at++;
    }
    if (parser->at == first) fr_parse_unexpected(parser, what);
    return fr_parsed_since(parser, first);
}

fr_fragment fr_parse_bracketed(fr_parser *parser, const char *what) {
    fr_expect(parser, "(");
    fr_fragment inside = fr_parse_until(parser, "", what);
    fr_expect(parser, ")");
    return inside;
}

fr_fragment fr_parse_type(fr_parser *parser) {
    const fr_token *first = parser->at;
    fr_sql spelling = fr_sql_start(parser->arena);
    if (!fr_token_is_name(first))
        fr_parse_unexpected(parser, "a type");
    else if (fr_type_name_read(&parser->at, FR_TYPE_OF_COLUMN, &spelling, parser->err) != FR_OK)
        fr_parse_abandon(parser);
    return fr_parsed_since(parser, first);
}
