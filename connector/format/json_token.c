#include "format/json_token.h"

#include <string.h>

bool fr_json_is_text(const fr_json_token *token, const char *text) {
    return token && token->kind == FR_JSON_STRING && token->text.size == strlen(text) &&
           memcmp(token->text.data, text, token->text.size) == 0;
}

const fr_json_token *fr_json_member(const fr_json_token *object, const char *key) {
    if (!object || object->kind != FR_JSON_OBJECT) return NULL;
    FR_EACH_JSON_KEY (name, object) {
        if (fr_json_is_text(name, key)) return name[1].kind == FR_JSON_NULL ? NULL : name + 1;
    }
    return NULL;
}

const char *fr_json_kind_name(fr_json_kind kind) {
    static const char *const names[] = {"null",     "a boolean", "a number",
                                        "a string", "an array",  "an object"};
    return names[kind];
}

void fr_buffer_json_token(fr_buffer *buffer, const fr_json_token *token) {
    if (token->kind == FR_JSON_STRING) {
        fr_buffer_json_string(buffer, token->text.data, token->text.size);
        return;
    }
    if (token->kind < FR_JSON_STRING) {
        fr_buffer_add(buffer, token->text.data, token->text.size);
        return;
    }
    bool is_object = token->kind == FR_JSON_OBJECT;
    size_t index = 0;
    fr_buffer_char(buffer, is_object ? '{' : '[');
    FR_EACH_JSON_ITEM (item, token) {
        if (index > 0) fr_buffer_char(buffer, is_object && index % 2 == 1 ? ':' : ',');
        fr_buffer_json_token(buffer, item);
        index++;
    }
    fr_buffer_char(buffer, is_object ? '}' : ']');
}
