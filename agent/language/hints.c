#include "language/hints.h"

#include <string.h>
#include <strings.h>

#include "core/text.h"

#define SPACES " \t\r\n\f"

static const char *find_call(const char *from, const char *end, const char *name) {
    size_t size = strlen(name);
    for (const char *at = from; at < end; at++)
        if (strchr(SPACES "+,", at[-1]) && strncasecmp(at, name, size) == 0 &&
            at[size + strspn(at + size, SPACES)] == '(')
            return at;
    return NULL;
}

const char *fr_hint_find(const char *text, const char *name, const char **comment) {
    for (;;) {
        text += strspn(text, SPACES);
        if (fr_text_starts(text, "--")) {
            text += strcspn(text, "\r\n");
            continue;
        }
        const char *end = fr_text_starts(text, "/*") ? strstr(text + 2, "*/") : NULL;
        if (!end) return NULL;
        const char *found = text[2] == '+' ? find_call(text + 3, end, name) : NULL;
        *comment = text;
        if (found) return found;
        text = end + 2;
    }
}

bool fr_is_options_hint(const fr_token *at) {
    return fr_token_is(at, "WITH") && fr_token_is(at + 1, "OPTIONS") && fr_token_is(at + 2, "(") &&
           at[3].kind != FR_TOKEN_END && !fr_token_in(at + 4, ", )");
}
