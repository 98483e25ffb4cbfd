/* Where in its script a statement or a failure lies, with an excerpt that shows no secret. */
#include "session/statement.h"

#include <string.h>

#include "connect/validation.h"
#include "core/text.h"
#include "session/variables.h"

enum { LONGEST_EXCERPT = 160 };

/* A copy of the text in which the values of secret options are stars, byte for byte. It is for
 * text that may be wrong, so it asks only that a secret's name is followed by a value. */
static char *without_secrets(const char *text, int32_t up_to, fr_arena *arena) {
    char *copy = fr_arena_strdup(arena, text);
    fr_arena *scratch = fr_arena_new();
    fr_error ignored;
    bool secret = false, in_map = false; /* read_kafka's has a comma after each key */
    for (int32_t pos = 0; pos <= up_to; fr_arena_reset(scratch)) {
        fr_token token = {0};
        bool read = fr_lex_next(text, &pos, scratch, &token, &ignored) == FR_OK;
        if (read && token.kind == FR_TOKEN_END) break;
        if (read && token.kind == FR_TOKEN_SYMBOL) {
            secret = secret && fr_token_in(&token, in_map ? "= ," : "=");
            continue;
        }
        int32_t end = read ? token.end : (int32_t)strlen(text);
        if (secret && !(read && fr_is_bare_reference(token.text)))
            for (int32_t i = read ? token.pos : pos; i < end; i++)
                if (!strchr("'\r\n", copy[i])) copy[i] = '*';
        if (!read) break;
        in_map = fr_text_starts(token.text, "kafka.");
        bool may_be_key =
            in_map || token.kind == FR_TOKEN_STRING || text[pos + strspn(text + pos, " ")] == '=';
        secret = !secret && may_be_key && fr_option_is_secret(&(fr_settings){0}, token.text);
    }
    fr_arena_free(scratch);
    return copy;
}

static int32_t character_start(const char *text, int32_t pos) {
    while (pos > 0 && ((unsigned char)text[pos] & 0xC0) == 0x80) pos--;
    return pos;
}

fr_code fr_script_locate(const fr_script *script, int32_t pos, fr_arena *arena,
                         fr_failure *failure) {
    failure->file = fr_arena_strdup(arena, script->name);
    if (pos < 0) return failure->error.code;
    pos = FR_MIN(pos, (int32_t)strlen(script->text));
    fr_place place = fr_text_place(script->text, pos);
    failure->line = place.line;
    failure->column = place.column;

    const char *text = without_secrets(script->text, place.line_end, arena);
    int32_t from = character_start(text, FR_MAX(place.line_start, pos - LONGEST_EXCERPT / 2));
    int32_t to = character_start(text, FR_MIN(place.line_end, from + LONGEST_EXCERPT));
    if (to < from || !fr_utf8_valid(text + from, (size_t)(to - from))) return failure->error.code;
    char *indent = fr_arena_alloc(arena, (size_t)(pos - from) + 1, 1);
    for (int32_t i = from, size = 0; i < pos; i++)
        if (character_start(text, i) == i) indent[size++] = text[i] == '\t' ? '\t' : ' ';
    failure->excerpt = fr_arena_printf(arena, "%.*s\n%s^", (int)(to - from), text + from, indent);
    return failure->error.code;
}

void fr_statement_locate(const fr_statement *statement, fr_arena *arena, fr_failure *failure) {
    int32_t pos = fr_position_in_source(&statement->map, failure->error.sql_pos);
    fr_script_locate(statement->script, pos < 0 ? statement->start : FR_MIN(pos, statement->end),
                     arena, failure);
}

const char *fr_statement_place(const fr_statement *statement, fr_arena *arena) {
    const fr_script *script = statement->script;
    int line = fr_text_place(script->text, statement->start).line;
    return script->name ? fr_arena_printf(arena, "%s:%d", script->name, line)
                        : fr_arena_printf(arena, "line %d", line);
}

const char *fr_statement_written_string(const fr_statement *statement, const fr_token *token,
                                        fr_arena *arena) {
    int32_t pos = fr_position_in_source(&statement->map, token->pos);
    fr_token written;
    fr_error ignored;
    if (fr_lex_next(statement->script->text, &pos, arena, &written, &ignored) != FR_OK) return NULL;
    return written.kind == FR_TOKEN_STRING ? written.text : NULL;
}
