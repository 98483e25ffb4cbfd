#include "core/name_pattern.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "core/buffer.h"
#include "core/text.h"

/* regcomp writes each repetition out, so nested ones could take all memory. */
#define MOST_EXPANDED_PATTERN 100000

static bool add_escape(fr_buffer *out, char letter, bool in_class) {
    const char *class = letter == 'd'   ? "0-9"
                        : letter == 'w' ? "A-Za-z0-9_"
                        : letter == 's' ? "[:space:]"
                                        : NULL;
    if (class) {
        fr_buffer_printf(out, in_class ? "%s" : "[%s]", class);
    } else if (!letter || isalnum((unsigned char)letter)) {
        return false;
    } else if (in_class && strchr("-[]^", letter)) {
        fr_buffer_printf(out, "[.%c.]", letter);
    } else {
        if (!in_class && strchr(".$^*+?()[]{}|\\", letter)) fr_buffer_char(out, '\\');
        fr_buffer_char(out, letter);
    }
    return true;
}

static double repetitions(const char *brace) {
    char *end = NULL;
    double least = strtod(brace + 1, &end);
    double most = *end == ',' ? strtod(end + 1, NULL) : 0;
    return FR_MAX(FR_MAX(least, most), 1) + 1;
}

/* From Java's notation to POSIX's, anchored. Returns false for what POSIX cannot say. */
static bool translate_pattern(const char *java, fr_buffer *out) {
    bool in_class = false;
    double expanded = (double)strlen(java);
    fr_buffer_text(out, "^(");
    for (const char *at = java; *at; at++) {
        if (*at == '\\') {
            if (!add_escape(out, *++at, in_class)) return false;
            continue;
        }
        fr_buffer_char(out, *at);
        if (in_class || *at == '[') {
            in_class = *at != ']';
        } else if (fr_text_starts(at, "(?")) {
            if (at[2] != ':') return false;
            at += 2;
        } else if (*at == '{') {
            expanded *= repetitions(at);
        } else if (*at == '+' && at > java && strchr(")+", at[-1])) {
            expanded *= 2;
        }
    }
    fr_buffer_text(out, ")$");
    return expanded <= MOST_EXPANDED_PATTERN;
}

bool fr_name_pattern_compile(const char *java, regex_t *out) {
    fr_buffer posix = {0};
    bool compiled =
        translate_pattern(java, &posix) && regcomp(out, posix.data, REG_EXTENDED | REG_NOSUB) == 0;
    fr_buffer_free(&posix);
    return compiled;
}
