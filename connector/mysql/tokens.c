#include "mysql/tokens.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "core/buffer.h"
#include "core/number.h"

typedef struct lexer {
    const char *at, *end;
    uint64_t sql_mode;
    bool in_run_comment;
    fr_buffer text;
} lexer;

static bool take_text(lexer *l, const char *text) {
    size_t size = strlen(text);
    if ((size_t)(l->end - l->at) < size || memcmp(l->at, text, size) != 0) return false;
    l->at += size;
    return true;
}

static void pass(lexer *l, const char *closing) {
    while (l->at < l->end && !take_text(l, closing)) l->at++;
}

/* A server that does not run a comment of the form / *! blanks the mark before it logs it. */
static bool skip_blank(lexer *l) {
    bool is_dashes = l->end - l->at > 2 && memcmp(l->at, "--", 2) == 0 && (uint8_t)l->at[2] <= ' ';
    if ((uint8_t)*l->at <= ' ' || *l->at == ';') {
        l->at++;
    } else if (is_dashes || *l->at == '#') {
        pass(l, "\n");
    } else if (take_text(l, "/*!") || take_text(l, "/*M!")) {
        while (l->at < l->end && fr_is_digit(*l->at)) l->at++;
        l->in_run_comment = true;
    } else if (take_text(l, "/*")) {
        pass(l, "*/");
    } else if (l->in_run_comment && take_text(l, "*/")) {
        l->in_run_comment = false;
    } else {
        return false;
    }
    return true;
}

static void read_escape(lexer *l) {
    static const char letters[] = "0bnrtZ", bytes[] = "\0\b\n\r\t\x1a";
    char letter = *l->at++;
    const char *known = letter ? strchr(letters, letter) : NULL;
    if (letter == '%' || letter == '_') fr_buffer_char(&l->text, '\\');
    fr_buffer_add(&l->text, known ? &bytes[known - letters] : &letter, 1);
}

static void read_quoted(lexer *l, bool has_escapes) {
    char quote = *l->at++;
    while (l->at < l->end) {
        char byte = *l->at++;
        if (byte == '\\' && has_escapes && l->at < l->end) {
            read_escape(l);
            continue;
        }
        if (byte == quote && (l->at == l->end || *l->at != quote)) return;
        l->at += byte == quote;
        fr_buffer_char(&l->text, byte);
    }
}

static bool is_word_byte(char byte) {
    return (uint8_t)byte >= 0x80 || isalnum((uint8_t)byte) || byte == '_' || byte == '$';
}

static fr_mysql_token read_token(lexer *l, fr_arena *arena) {
    fr_mysql_token token = {FR_MYSQL_SIGN};
    fr_buffer_clear(&l->text);
    if (*l->at == '`' || (*l->at == '"' && l->sql_mode & FR_MYSQL_ANSI_QUOTES)) {
        token.kind = FR_MYSQL_QUOTED_NAME;
        read_quoted(l, false);
    } else if (*l->at == '\'' || *l->at == '"') {
        token.kind = FR_MYSQL_STRING;
        read_quoted(l, !(l->sql_mode & FR_MYSQL_NO_BACKSLASH_ESCAPES));
    } else if (is_word_byte(*l->at)) {
        token.kind = FR_MYSQL_WORD;
        while (l->at < l->end && is_word_byte(*l->at)) fr_buffer_char(&l->text, *l->at++);
    } else {
        fr_buffer_char(&l->text, *l->at++);
    }
    token.text = fr_arena_strdup(arena, fr_buffer_str(&l->text));
    return token;
}

fr_mysql_tokens fr_mysql_tokenize(fr_arena *arena, fr_bytes text, uint64_t sql_mode,
                                  bool is_mariadb) {
    lexer l = {text.data, text.data + text.size, sql_mode};
    FR_LIST(fr_mysql_token) all = {0};
    while (l.at < l.end)
        if (!skip_blank(&l)) FR_PUSH(arena, all, read_token(&l, arena));
    FR_PUSH(arena, all, (fr_mysql_token){FR_MYSQL_SIGN, ""}); /* so that `end` can be read */
    fr_buffer_free(&l.text);
    return (fr_mysql_tokens){all.items, all.items + all.count - 1, arena, sql_mode, is_mariadb};
}

static bool take_phrase(fr_mysql_tokens *tokens, const char *phrase) {
    for (const fr_mysql_token *at = tokens->at; at < tokens->end; at++) {
        size_t size = strcspn(phrase, " |");
        bool is_bare = at->kind == FR_MYSQL_WORD || at->kind == FR_MYSQL_SIGN;
        if (!is_bare || strncasecmp(at->text, phrase, size) != 0 || at->text[size]) return false;
        if (phrase[size] != ' ') {
            tokens->at = at + 1;
            return true;
        }
        phrase += size + 1;
    }
    return false;
}

bool fr_mysql_take(fr_mysql_tokens *tokens, const char *phrases) {
    while (!take_phrase(tokens, phrases)) {
        if (!(phrases = strchr(phrases, '|'))) return false;
        phrases++;
    }
    return true;
}

bool fr_mysql_sees(fr_mysql_tokens tokens, const char *phrases) {
    return fr_mysql_take(&tokens, phrases);
}

bool fr_mysql_find(fr_mysql_tokens *tokens, const char *phrases) {
    for (; tokens->at < tokens->end; tokens->at++)
        if (fr_mysql_take(tokens, phrases)) return true;
    return false;
}

bool fr_mysql_has(fr_mysql_tokens tokens, const char *phrases) {
    return fr_mysql_find(&tokens, phrases);
}

const char *fr_mysql_take_name(fr_mysql_tokens *tokens) {
    if (tokens->at == tokens->end || tokens->at->kind == FR_MYSQL_SIGN) return NULL;
    return tokens->at++->text;
}

void fr_mysql_skip(fr_mysql_tokens *tokens) {
    for (int depth = 0; tokens->at < tokens->end;) {
        const fr_mysql_token *token = tokens->at++;
        if (token->kind == FR_MYSQL_SIGN) depth += (*token->text == '(') - (*token->text == ')');
        if (depth <= 0) return;
    }
}

fr_mysql_tokens fr_mysql_take_brackets(fr_mysql_tokens *tokens) {
    fr_mysql_tokens inside = *tokens;
    inside.end = inside.at;
    if (!fr_mysql_sees(*tokens, "(")) return inside;
    fr_mysql_skip(tokens);
    inside.at++;
    inside.end = FR_MAX(tokens->at - 1, inside.at);
    return inside;
}

bool fr_mysql_take_item(fr_mysql_tokens *list, fr_mysql_tokens *item) {
    if (list->at == list->end) return false;
    *item = *list;
    while (list->at < list->end && !fr_mysql_sees(*list, ",")) fr_mysql_skip(list);
    item->end = list->at;
    fr_mysql_take(list, ",");
    return true;
}
