#include "language/lexer.h"

#include "core/buffer.h"
#include "core/text.h"

#include <string.h>
#include <strings.h>

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

/* The length of the white space at `at`. DuckDB also takes these Unicode spaces for blanks. */
static size_t space_size(const char *at) {
    const unsigned char *b = (const unsigned char *)at;
    if (b[0] && strchr(" \t\n\r\f\v", b[0])) return 1;
    if (b[0] == 0xc2 && b[1] == 0xa0) return 2;
    if (b[0] == 0xe2 && b[1] == 0x80) return (b[2] >= 0x80 && b[2] <= 0x8f) || b[2] == 0xaf ? 3 : 0;
    if (b[0] == 0xe2 && b[1] == 0x81) return b[2] == 0x9f || b[2] == 0xa0 ? 3 : 0;
    if (b[0] == 0xe3 && b[1] == 0x80 && b[2] == 0x80) return 3;
    return b[0] == 0xef && b[1] == 0xbb && b[2] == 0xbf ? 3 : 0;
}

static bool starts_word(const char *at) {
    unsigned char c = (unsigned char)*at;
    if (c >= 0x80) return space_size(at) == 0;
    return c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

static const char *skip_word(const char *at, bool with_dollars) {
    while (starts_word(at) || is_digit(*at) || (with_dollars && *at == '$')) at++;
    return at;
}

/* Block comments nest. Returns NULL if this one is never closed. */
static const char *skip_block_comment(const char *at) {
    for (int depth = 0; *at;) {
        if (at[0] == '/' && at[1] == '*') {
            depth++;
            at += 2;
        } else if (at[0] == '*' && at[1] == '/') {
            at += 2;
            if (--depth == 0) return at;
        } else {
            at++;
        }
    }
    return NULL;
}

static const char *skip_spaces_and_line_comments(const char *at) {
    for (;;) {
        if (at[0] == '-' && at[1] == '-')
            at += strcspn(at, "\r\n");
        else if (space_size(at))
            at += space_size(at);
        else
            return at;
    }
}

static int digit_value(char c, int base) {
    const char *digits = "0123456789abcdef";
    const char *found = c ? strchr(digits, c >= 'A' && c <= 'F' ? c - 'A' + 'a' : c) : NULL;
    return found && found - digits < base ? (int)(found - digits) : -1;
}

/* `at` is just past a backslash, and not at the end. */
static const char *read_escape(const char *at, fr_buffer *value) {
    static const char letters[] = "bfnrt", meanings[] = "\b\f\n\r\t";
    bool hex = *at == 'x' && digit_value(at[1], 16) >= 0;
    if (hex || digit_value(*at, 8) >= 0) {
        int base = hex ? 16 : 8, byte = 0;
        const char *stop = at + 3;
        for (at += hex; at < stop && digit_value(*at, base) >= 0; at++)
            byte = byte * base + digit_value(*at, base);
        fr_buffer_char(value, (char)byte);
        return at;
    }
    const char *letter = strchr(letters, *at);
    fr_buffer_add(value, letter ? &meanings[letter - letters] : at, 1);
    return at + 1;
}

/* `at` is on the opening quote. Returns what follows the closing one, or NULL. */
static const char *read_quoted(const char *at, bool escapes, fr_buffer *value) {
    char quote = *at++;
    while (*at) {
        if (escapes && at[0] == '\\' && at[1]) {
            at = read_escape(at + 1, value);
            continue;
        }
        if (*at == quote && *++at != quote) return at;
        fr_buffer_char(value, *at++);
    }
    return NULL;
}

/* Pieces with a line ending between them are one string; only the first can have escapes. */
static const char *read_string(const char *at, bool escapes, fr_buffer *value) {
    at = read_quoted(at, escapes, value);
    while (at) {
        const char *next = skip_spaces_and_line_comments(at);
        size_t gap = (size_t)(next - at);
        if (*next != '\'' || !(memchr(at, '\n', gap) || memchr(at, '\r', gap))) break;
        at = read_quoted(next, false, value);
    }
    return at;
}

static const char *skip_digits(const char *at) {
    while (is_digit(*at) || (*at == '_' && is_digit(at[-1]) && is_digit(at[1]))) at++;
    return at;
}

static const char *skip_number(const char *at) {
    at = skip_digits(at);
    if (*at == '.') at = skip_digits(at + 1);
    if (*at != 'e' && *at != 'E') return at;
    const char *exponent = at + 1 + (at[1] == '+' || at[1] == '-');
    return is_digit(*exponent) ? skip_digits(exponent) : at;
}

static const char *skip_symbol(const char *at) {
    static const char *const longer[] = {"->>", "->", "<=", ">=", "<>", "=>",
                                         "::",  ":=", "==", "!=", "||"};
    for (size_t i = 0; i < FR_COUNT(longer); i++)
        if (fr_text_starts(at, longer[i])) return at + strlen(longer[i]);
    return at + 1;
}

/* A variable, a dollar-quoted string, a parameter or a lone sign. */
static const char *read_dollar(const char *at, fr_token_kind *kind, fr_buffer *value) {
    if (at[1] == '{') {
        *kind = FR_TOKEN_VARIABLE;
        const char *close = strchr(at, '}');
        if (close) fr_buffer_add(value, at + 2, (size_t)(close - at - 2));
        return close ? close + 1 : NULL;
    }
    const char *end = is_digit(at[1]) ? skip_digits(at + 1) : skip_word(at + 1, false);
    if (*end != '$' || is_digit(at[1])) {
        *kind = end == at + 1 ? FR_TOKEN_SYMBOL : FR_TOKEN_PARAMETER;
        return end;
    }
    *kind = FR_TOKEN_STRING;
    size_t tag_size = (size_t)(++end - at);
    const char *close = memmem(end, strlen(end), at, tag_size);
    if (close) fr_buffer_add(value, end, (size_t)(close - end));
    return close ? close + tag_size : NULL;
}

/* Returns the token's end, or NULL if it is never closed. */
static const char *read_token(const char *at, fr_token_kind *kind, fr_buffer *value) {
    if (!*at) {
        *kind = FR_TOKEN_END;
        return at;
    }
    bool prefixed = at[1] == '\'' && strchr("eEnNxXbB", *at);
    if (*at == '\'' || prefixed) {
        *kind = strchr("xXbB", *at) ? FR_TOKEN_BITS : FR_TOKEN_STRING;
        return read_string(at + prefixed, *at == 'e' || *at == 'E', value);
    }
    if (*at == '"' || *at == '`') {
        *kind = FR_TOKEN_QUOTED;
        return read_quoted(at, false, value);
    }
    if (*at == '$') return read_dollar(at, kind, value);
    if (*at == '?') {
        *kind = FR_TOKEN_PARAMETER;
        return skip_digits(at + 1);
    }
    if (is_digit(*at) || (*at == '.' && is_digit(at[1]))) {
        *kind = FR_TOKEN_NUMBER;
        return skip_number(at);
    }
    *kind = starts_word(at) ? FR_TOKEN_WORD : FR_TOKEN_SYMBOL;
    return starts_word(at) ? skip_word(at, true) : skip_symbol(at);
}

static fr_code check_token(const fr_token *token, const char *start, const char *end,
                           const fr_buffer *value, fr_error *err) {
    if (!end && token->kind == FR_TOKEN_VARIABLE)
        return fr_fail_at(err, FR_E_SYNTAX, token->pos, "End it with }.", "${ is never closed");
    if (!end)
        return fr_fail_at(err, FR_E_SYNTAX, token->pos,
                          "Add the closing quote. A quote inside it is written twice.",
                          "this %s is never closed",
                          token->kind == FR_TOKEN_QUOTED ? "quoted name" : "string");
    if (!fr_utf8_valid(start, (size_t)(end - start)) ||
        !fr_utf8_valid(fr_buffer_str(value), value->size))
        return fr_fail_at(err, FR_E_SYNTAX, token->pos, "Save the SQL as UTF-8.",
                          "this text is not valid UTF-8");
    if (strlen(fr_buffer_str(value)) != value->size)
        return fr_fail_at(err, FR_E_SYNTAX, token->pos, "Use chr(0) for it.",
                          "a string cannot hold a zero byte");
    if (token->kind == FR_TOKEN_QUOTED && value->size == 0)
        return fr_fail_at(err, FR_E_SYNTAX, token->pos, "An empty string is written ''.",
                          "a quoted name cannot be empty");
    return FR_OK;
}

fr_code fr_lex_next(const char *text, int32_t *pos, fr_arena *arena, fr_token *out, fr_error *err) {
    const char *start = skip_spaces_and_line_comments(text + *pos);
    while (start[0] == '/' && start[1] == '*') {
        const char *after = skip_block_comment(start);
        if (!after)
            return fr_fail_at(err, FR_E_SYNTAX, (int32_t)(start - text),
                              "End it with */. Comments nest, so each /* needs its own.",
                              "this comment is never closed");
        start = skip_spaces_and_line_comments(after);
    }
    fr_buffer value = {0};
    *out = (fr_token){.pos = (int32_t)(start - text), .text = ""};
    const char *end = read_token(start, &out->kind, &value);
    fr_code rc = check_token(out, start, end, &value, err);
    if (rc == FR_OK) {
        bool decoded = out->kind == FR_TOKEN_QUOTED || out->kind == FR_TOKEN_STRING ||
                       out->kind == FR_TOKEN_VARIABLE;
        out->text = decoded ? fr_arena_strdup(arena, fr_buffer_str(&value))
                            : fr_arena_copy(arena, start, (size_t)(end - start));
        *pos = out->end = (int32_t)(end - text);
    }
    fr_buffer_free(&value);
    return rc;
}

fr_code fr_lex(const char *text, fr_arena *arena, fr_tokens *out, fr_error *err) {
    *out = (fr_tokens){0};
    if (strlen(text) > INT32_MAX / 2)
        return fr_fail(err, FR_E_LIMIT, "Split it, or load the rows from a file.",
                       "SQL text may be 1 GB at most");
    int32_t pos = 0;
    fr_token token;
    do {
        FR_TRY(fr_lex_next(text, &pos, arena, &token, err));
        FR_PUSH(arena, *out, token);
    } while (token.kind != FR_TOKEN_END);
    return FR_OK;
}

bool fr_token_is(const fr_token *token, const char *word_or_symbol) {
    return (token->kind == FR_TOKEN_WORD || token->kind == FR_TOKEN_SYMBOL) &&
           fr_name_equal(token->text, word_or_symbol);
}

bool fr_token_in(const fr_token *token, const char *choices) {
    if (token->kind != FR_TOKEN_WORD && token->kind != FR_TOKEN_SYMBOL) return false;
    size_t size = (size_t)(token->end - token->pos);
    while (*choices) {
        size_t choice = strcspn(choices, " ");
        if (choice == size && strncasecmp(choices, token->text, size) == 0) return true;
        choices += choice + (choices[choice] == ' ');
    }
    return false;
}

bool fr_token_is_name(const fr_token *token) {
    return token->kind == FR_TOKEN_WORD || token->kind == FR_TOKEN_QUOTED;
}

bool fr_token_starts_alias(const fr_token *token) {
    return fr_token_is_name(token) &&
           !fr_token_in(token,
                        "WHERE GROUP ORDER LIMIT OFFSET FETCH HAVING QUALIFY WINDOW JOIN LEFT "
                        "RIGHT FULL INNER CROSS NATURAL SEMI ANTI ASOF POSITIONAL ON USING "
                        "UNION INTERSECT EXCEPT PIVOT UNPIVOT TABLESAMPLE SELECT");
}

const fr_token *fr_token_closer(const fr_token *open) {
    int depth = 0;
    for (; open->kind != FR_TOKEN_END; open++) {
        if (fr_token_in(open, "( [ {")) depth++;
        if (fr_token_in(open, ") ] }") && --depth == 0) break;
    }
    return open;
}

const fr_token *fr_token_item_end(const fr_token *at) {
    for (; at->kind != FR_TOKEN_END && !fr_token_in(at, ", ) ] }"); at += at->kind != FR_TOKEN_END)
        if (fr_token_in(at, "( [ {")) at = fr_token_closer(at);
    return at;
}

fr_place fr_text_place(const char *text, int32_t pos) {
    fr_place place = {.line = 1, .column = 1};
    for (int32_t i = 0; i < pos && text[i]; i++) {
        if (text[i] == '\n')
            place = (fr_place){.line = place.line + 1, .column = 1, .line_start = i + 1};
        else if (((unsigned char)text[i] & 0xc0) != 0x80)
            place.column++;
    }
    place.line_end = place.line_start + (int32_t)strcspn(text + place.line_start, "\r\n");
    return place;
}
