#include "session/variables.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "core/buffer.h"
#include "core/text.h"

enum { LONGEST_FILE = 1 << 20 };
static const char file_prefix[] = "file:";

static size_t name_size(const char *text) {
    size_t size = 0;
    while (isalnum((unsigned char)text[size]) || (text[size] && strchr("_.", text[size]))) size++;
    return size;
}

fr_code fr_reference_read(const char *at, fr_arena *arena, fr_reference *out, fr_error *err) {
    static const char *const hint = "Write ${NAME}, ${NAME:-default} or ${file:PATH}. Inside "
                                    "quotes, $${ stands for the two characters ${.";
    const char *inside = at + 2;
    size_t size = strcspn(inside, "}\n");
    if (inside[size] != '}') return fr_fail(err, FR_E_SYNTAX, hint, "${ is never closed");
    size_t key_size = name_size(inside);
    bool has_default = fr_text_starts(inside + key_size, ":-");
    if (!has_default && fr_text_starts(inside, file_prefix)) key_size = size;
    if (key_size == 0 || (key_size < size && !has_default) || memmem(inside, size, "${", 2))
        return fr_fail(err, FR_E_SYNTAX, hint, "this ${…} does not name a variable");
    *out = (fr_reference){.key = fr_arena_copy(arena, inside, key_size), .size = size + 3};
    if (has_default)
        out->fallback = fr_arena_copy(arena, inside + key_size + 2, size - key_size - 2);
    return FR_OK;
}

bool fr_is_bare_reference(const char *text) {
    const char *close = strchr(text, '}');
    return fr_text_starts(text, "${") && close && !close[1] && !strstr(text, ":-");
}

fr_code fr_variable_look_up(const char *key, const fr_settings *given, fr_arena *arena,
                            const char **value, fr_error *err) {
    *value = given ? fr_settings_get(given, key) : NULL;
    if (*value) return FR_OK;
    if (!fr_text_starts(key, file_prefix)) {
        *value = fr_arena_strdup(arena, getenv(key));
        return FR_OK;
    }
    fr_buffer file = {0};
    fr_code rc = fr_buffer_read_file(&file, key + strlen(file_prefix), LONGEST_FILE, err);
    const char *text = fr_buffer_str(&file);
    size_t size = file.size;
    if (rc == FR_OK && (strlen(text) != size || !fr_utf8_valid(text, size)))
        rc = fr_fail(err, FR_E_INVALID, "Save it as UTF-8.", "${%s} is not text", key);
    /* Editors and `echo` end a file with a line break, which is no part of a password. */
    if (size > 0 && text[size - 1] == '\n') size -= size > 1 && text[size - 2] == '\r' ? 2 : 1;
    if (rc == FR_OK) *value = fr_arena_copy(arena, text, size);
    fr_buffer_free(&file);
    return rc;
}

fr_code fr_reference_settle(const fr_reference *reference, const char **value, fr_error *err) {
    if (reference->fallback && (!*value || !**value)) *value = reference->fallback;
    if (*value) return FR_OK;
    (void)fr_fail(err, FR_E_INVALID, NULL, "${%s} has no value", reference->key);
    fr_error_hint(err, "Pass --set %s=…, set it in the environment, or write ${%s:-default}.",
                  reference->key, reference->key);
    return FR_E_INVALID;
}
