#include "language/quoting.h"

#include "core/buffer.h"
#include "core/text.h"
#include "language/parser.h"

#include <stdlib.h>
#include <string.h>

static const char octal_digits[] = "01234567", hex_digits[] = "0123456789abcdefABCDEF";

fr_quoting fr_quoting_of(const char *dialect) {
    if (fr_name_equal(dialect, "snowflake")) return FR_QUOTING_SNOWFLAKE;
    bool hive = fr_name_equal(dialect, "hive") || fr_name_equal(dialect, "clickzetta");
    return hive ? FR_QUOTING_HIVE : FR_QUOTING_STANDARD;
}

fr_quoting fr_quoting_after(const char *statement, fr_quoting before, fr_arena *arena) {
    fr_token first;
    fr_tokens tokens;
    fr_error ignored; /* the statement reports its own mistakes when it runs */
    if (fr_lex_next(statement, &(int32_t){0}, arena, &first, &ignored) != FR_OK ||
        !fr_token_in(&first, "SET RESET") || fr_lex(statement, arena, &tokens, &ignored) != FR_OK)
        return before;
    fr_parser parser = fr_parser_start(statement, &tokens, arena, &ignored);
    bool reset = fr_accept(&parser, "RESET");
    if (reset && (parser.at == parser.end || fr_peek(&parser, "ALL"))) return FR_QUOTING_STANDARD;
    (void)fr_accept(&parser, "SET SESSION|SET");
    const char *key = fr_parse_value(&parser, "");
    if (!fr_name_equal(key, "table.sql-dialect") && !fr_name_equal(key, "dialect")) return before;
    return fr_quoting_of(fr_accept(&parser, "=|TO") ? fr_parse_value(&parser, "") : NULL);
}

/* The number that exactly `count` digits spell, or -1. */
static long number_at(const char *at, size_t count, const char *digits, int base) {
    char copy[8] = "";
    for (size_t i = 0; i < count; i++) {
        if (!at[i] || !strchr(digits, at[i])) return -1;
        copy[i] = at[i];
    }
    return strtol(copy, NULL, base);
}

static void add_character(fr_buffer *value, long code) {
    static const unsigned char leads[] = {0x00, 0xc0, 0xe0, 0xf0};
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    fr_buffer_char(value, (char)(leads[more] | code >> 6 * more));
    while (more-- > 0) fr_buffer_char(value, (char)(0x80 | (code >> 6 * more & 0x3f)));
}

/* `at` is just past a backslash. Returns NULL if no character's number follows. */
static const char *read_numbered(const char *at, fr_quoting quoting, fr_buffer *value) {
    bool hive = quoting == FR_QUOTING_HIVE;
    long code = *at == 'u'            ? number_at(at + 1, 4, hex_digits, 16)
                : *at == 'x' && !hive ? number_at(at + 1, 2, hex_digits, 16)
                                      : number_at(at, 3, octal_digits, 8);
    if (code < 0 || (hive && *at != 'u' && code > 0x7f)) return NULL;
    at += *at == 'u' ? 5 : 3;
    long low = fr_text_starts(at, "\\u") ? number_at(at + 2, 4, hex_digits, 16) : -1;
    bool is_pair = code >> 10 == 0xd800 >> 10 && low >> 10 == 0xdc00 >> 10;
    add_character(value, is_pair ? 0x10000 + ((code & 0x3ff) << 10) + (low & 0x3ff) : code);
    return is_pair ? at + 6 : at;
}

static const char *read_escape(const char *at, fr_quoting quoting, fr_buffer *value) {
    bool hive = quoting == FR_QUOTING_HIVE;
    const char *letters = hive ? "0bnrtZ" : "0bnrtf";
    const char *meanings = hive ? "\0\b\n\r\t\x1a" : "\0\b\n\r\t\f";
    const char *end = read_numbered(at, quoting, value);
    if (end) return end;
    const char *letter = strchr(letters, *at);
    if (hive && strchr("%_", *at)) fr_buffer_char(value, '\\'); /* it is for LIKE to read */
    fr_buffer_add(value, letter ? &meanings[letter - letters] : at, 1);
    return at + 1;
}

/* `at` is on the opening quote. Returns what follows the closing one, or NULL. */
static const char *read_string(const char *at, fr_quoting quoting, fr_buffer *value) {
    char quote = *at++;
    while (*at) {
        if (at[0] == '\\' && at[1])
            at = read_escape(at + 1, quoting, value);
        else if (*at == quote && *++at != quote)
            return at;
        else
            fr_buffer_char(value, *at++);
    }
    return NULL;
}

static fr_code lex_string(const char *text, fr_quoting quoting, fr_arena *arena, fr_token *token,
                          fr_error *err) {
    fr_buffer value = {0};
    const char *end = read_string(text + token->pos, quoting, &value);
    size_t size = value.size;
    token->kind = FR_TOKEN_STRING;
    token->text = fr_arena_strdup(arena, fr_buffer_str(&value));
    fr_buffer_free(&value);
    if (!end)
        return fr_fail_at(err, FR_E_SYNTAX, token->pos,
                          "Add the closing quote. In this dialect a backslash is written twice.",
                          "this string is never closed");
    if (strlen(token->text) != size || !fr_utf8_valid(token->text, size))
        return fr_fail_at(err, FR_E_SYNTAX, token->pos, "Save the SQL as UTF-8; chr(0) is a zero.",
                          "this string has a zero byte, or is not valid UTF-8");
    token->end = (int32_t)(end - text);
    return FR_OK;
}

fr_code fr_lex_next_quoted(const char *text, int32_t *pos, fr_quoting quoting, fr_arena *arena,
                           fr_token *out, bool *foreign, fr_error *err) {
    *out = (fr_token){.pos = -1};
    *foreign = false;
    fr_code rc = fr_lex_next(text, pos, arena, out, err);
    if (quoting == FR_QUOTING_STANDARD || out->pos < 0) return rc;
    const char *start = text + out->pos;
    if (quoting == FR_QUOTING_SNOWFLAKE && fr_text_starts(start, "//")) {
        out->end = out->pos + (int32_t)strcspn(start, "\r\n");
        *foreign = true;
    } else if (*start == '\'' || (*start == '"' && quoting == FR_QUOTING_HIVE)) {
        FR_TRY(lex_string(text, quoting, arena, out, err));
        *foreign = *start == '"' || memchr(start, '\\', (size_t)(out->end - out->pos)) != NULL;
    } else {
        return rc;
    }
    *pos = out->end;
    return FR_OK;
}

void fr_sql_portable_string(fr_sql *sql, const char *value) {
    if (!strchr(value, '\\')) {
        FR_SQL(sql, "%L", value);
        return;
    }
    char *doubled = fr_arena_alloc(sql->arena, 2 * strlen(value) + 1, 1), *end = doubled;
    for (; *value; value++) {
        if (*value == '\\' || *value == '\'') *end++ = *value;
        *end++ = *value;
    }
    FR_SQL(sql, " e'%V'", doubled);
}
