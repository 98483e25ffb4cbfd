#include "harness.h"

#include "language/lexer.h"

#include <stdlib.h>
#include <string.h>

static void check_tokens(const char *text, const fr_tokens *tokens) {
    int32_t length = (int32_t)strlen(text);
    int32_t last_end = 0;
    FR_EACH (token, *tokens) {
        bool is_last = token == tokens->items + tokens->count - 1;
        assert(is_last == (token->kind == FR_TOKEN_END));
        assert(token->text && token->pos >= last_end && token->end <= length);
        assert(is_last || token->end > token->pos);
        last_end = token->end;
    }
    if (fr_token_is(tokens->items, "(")) assert(fr_token_closer(tokens->items) > tokens->items);
    assert(fr_token_item_end(tokens->items) < tokens->items + tokens->count);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    /* Not in the arena, whose slack would hide a read past the end. */
    char *text = fr_alloc(size + 1, 1);
    if (size > 0) memcpy(text, data, size);
    fr_arena *arena = fr_arena_new();
    fr_tokens tokens = {0};
    fr_error err;
    if (fr_lex(text, arena, &tokens, &err) == FR_OK) {
        check_tokens(text, &tokens);
    } else {
        assert(err.message[0] && err.sql_pos >= 0 && (size_t)err.sql_pos <= size);
        fr_place place = fr_text_place(text, err.sql_pos);
        assert(place.line >= 1 && place.line_start <= place.line_end);
    }
    fr_arena_free(arena);
    free(text);
    return 0;
}
