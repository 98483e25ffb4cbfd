/* Our patterns as Java's: regular expressions, LIKE and strftime. */
#include "flink/printer.h"

#include <ctype.h>
#include <string.h>

static void add(fr_sql *out, const char *at, size_t size) {
    FR_SQL(out, "%V", fr_arena_copy(out->arena, at, size));
}

/* `at` is past a backslash. Java's \s has one character more. */
static bool add_escape(fr_sql *out, const char *at) {
    if (*at == 's' || *at == 'S')
        FR_SQL(out, "[%V\\t\\n\\f\\r ]", *at == 'S' ? "^" : "");
    else if (*at && (ispunct((unsigned char)*at) || strchr("dDwWtnr", *at)))
        add(out, at - 1, 2);
    else
        return false;
    return true;
}

/* Returns the closing bracket, or NULL. */
static const char *add_class(fr_sql *out, const char *at) {
    size_t opening = 1 + (at[1] == '^');
    add(out, at, opening);
    if (at[opening] == ']') return NULL;
    for (at += opening; *at != ']'; at++) {
        if (!*at || *at == '[' || fr_text_starts(at, "&&")) return NULL;
        if (*at != '\\')
            add(out, at, 1);
        else if (!add_escape(out, ++at))
            return NULL;
    }
    add(out, at, 1);
    return at;
}

const char *fr_flink_regex(fr_arena *arena, const char *pattern) {
    fr_sql out = fr_sql_start(arena);
    for (const char *at = pattern; *at; at++) {
        bool is_count = *at == '{' && isdigit((unsigned char)at[1]) &&
                        at[1 + strspn(at + 1, "0123456789,")] == '}';
        if (*at == '[') {
            if (!(at = add_class(&out, at))) return NULL;
        } else if (*at == '\\') {
            if (!add_escape(&out, ++at)) return NULL;
        } else if ((fr_text_starts(at, "(?") && at[2] != ':') || (*at == '{' && !is_count)) {
            return NULL;
        } else if (*at == '.' || *at == '$') { /* Java has more ends of lines */
            FR_SQL(&out, "%V", *at == '.' ? "[^\\n]" : "\\z");
        } else {
            add(&out, at, 1);
        }
    }
    return fr_sql_str(&out);
}

/* Flink's own LIKE takes a backslash for an escape, and a character past U+FFFF for two. */
const char *fr_flink_like_regex(fr_arena *arena, const char *pattern, const char *escape) {
    fr_sql *out = FR_SQL_NEW(arena, "(?s)^");
    if (strlen(escape) > 1) return NULL;
    for (const char *at = pattern; *at; at++) {
        bool escaped = *at == *escape;
        if (escaped && !*++at) return NULL;
        if (!escaped && (*at == '%' || *at == '_')) {
            FR_SQL(out, "%V", *at == '%' ? ".*" : ".");
            continue;
        }
        if (ispunct((unsigned char)*at)) FR_SQL(out, "\\");
        add(out, at, 1);
    }
    FR_SQL(out, "\\z");
    return fr_sql_str(out);
}

const char *fr_flink_time_pattern(fr_arena *arena, const char *strftime_format) {
    static const char letters[] = "YymdHMSgfj";
    static const char *const fields[] = {"yyyy", "yy", "MM",  "dd",     "HH",
                                         "mm",   "ss", "SSS", "SSSSSS", "DDD"};
    fr_sql out = fr_sql_start(arena);
    for (const char *at = strftime_format; *at; at++) {
        const char *letter = *at == '%' && at[1] ? strchr(letters, *++at) : NULL;
        const char *part = letter ? fields[letter - letters] : NULL;
        if (part && !(out.size && out.text[out.size - 1] == *part))
            FR_SQL(&out, "%V", part);
        else if (*at == 'T' && (at == strftime_format || !strchr("%T", at[-1])))
            FR_SQL(&out, "'T'");
        else if (strchr(" -/:.,_", *at) && (at == strftime_format || at[-1] != '%'))
            add(&out, at, 1);
        else
            return NULL;
    }
    return fr_sql_str(&out);
}
