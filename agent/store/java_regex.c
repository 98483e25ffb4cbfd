/* Java's regular expressions, on PCRE2. The engine's own lack lookarounds and back-references, and
 * are several times slower at taking groups. */
#include "core/text.h"
#include "store/java_functions.h"
#include "store/java_row.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <ctype.h>
#include <pcre2.h>
#include <stdlib.h>
#include <string.h>

/* A pattern that changes with each row is not worth machine code. */
enum { USES_BEFORE_JIT = 16 };

struct fr_java_regex {
    fr_buffer source;
    pcre2_code *code;
    pcre2_match_data *match;
    size_t uses;
};

static const char *const posix_classes[] = {"Alpha", "Digit", "Alnum", "Upper", "Lower",
                                            "Punct", "Space", "Blank", "Graph", "XDigit",
                                            "Print", "Cntrl", "ASCII"};

/* `at` is on a backslash. Returns what follows its escape. */
static const char *add_escape(fr_buffer *out, const char *at, bool in_class) {
    if (at[1] == 'u' && strspn(at + 2, "0123456789abcdefABCDEF") >= 4) {
        fr_buffer_printf(out, "\\x{%.4s}", at + 2);
        return at + 6;
    }
    bool is_property = fr_text_starts(at, "\\p{") || fr_text_starts(at, "\\P{");
    for (size_t i = 0; i < FR_COUNT(posix_classes) && is_property; i++) {
        size_t size = strlen(posix_classes[i]);
        if (!fr_text_starts(at + 3, posix_classes[i]) || at[3 + size] != '}') continue;
        fr_buffer_printf(out, "%s[:%s", in_class ? "" : "[", at[1] == 'P' ? "^" : "");
        for (size_t j = 0; j < size; j++) fr_buffer_char(out, (char)tolower(posix_classes[i][j]));
        fr_buffer_text(out, in_class ? ":]" : ":]]");
        return at + 4 + size;
    }
    if (is_property && fr_text_starts(at + 3, "Is")) { /* \p{IsHan} */
        fr_buffer_add(out, at, 3);
        return at + 5;
    }
    const char *end = at[1] == 'Q' ? strstr(at, "\\E") : at;
    size_t size = end && at[1] ? (size_t)(end - at) + 2 : strlen(at);
    fr_buffer_add(out, at, size);
    return at + size;
}

/* Writes the pattern as PCRE2 spells it. Returns what keeps it from that, or NULL. */
static const char *respell(const fr_buffer *source, fr_buffer *out) {
    const char *at = fr_buffer_str(source), *end = at + source->size, *class = NULL;
    fr_buffer_text(out, "(*ANYCRLF)");
    while (at < end) {
        if (class && fr_text_starts(at, "&&")) return "an intersection of classes is not supported";
        if (class && *at == '[') return "a class inside a class is not supported";
        if (*at == '\\') {
            at = add_escape(out, at, class != NULL);
            continue;
        }
        if (*at == '[') class = at + 1 + (at[1] == '^');
        if (*at == ']' && at != class) class = NULL;
        fr_buffer_char(out, *at++);
    }
    return NULL;
}

void fr_java_regex_free(fr_java_regex *regex) {
    if (!regex) return;
    pcre2_match_data_free(regex->match);
    pcre2_code_free(regex->code);
    fr_buffer_free(&regex->source);
    free(regex);
}

static void fail(fr_java_row *r, const char *problem, int code) {
    char message[160] = "";
    if (!problem) pcre2_get_error_message(code, (PCRE2_UCHAR *)message, sizeof message);
    r->error = fr_arena_printf(r->arena, "in the regular expression '%s': %s",
                               fr_buffer_str(&r->regex->source), problem ? problem : message);
}

/* The pattern is the second argument. */
static bool compile(fr_java_row *r) {
    const fr_java_value *pattern = &r->arguments[1];
    if (r->regex && r->regex->source.size == pattern->size &&
        memcmp(fr_buffer_str(&r->regex->source), pattern->text, pattern->size) == 0) {
        if (++r->regex->uses == USES_BEFORE_JIT)
            (void)pcre2_jit_compile(r->regex->code, PCRE2_JIT_COMPLETE); /* it also runs without */
        return true;
    }
    fr_java_regex_free(r->regex);
    fr_java_regex *regex = r->regex = FR_NEW(fr_java_regex);
    fr_buffer_add(&regex->source, pattern->text, pattern->size);
    fr_buffer respelt = {0};
    const char *problem = respell(&regex->source, &respelt);
    int code = PCRE2_ERROR_NOMEMORY;
    if (!problem)
        regex->code =
            pcre2_compile((PCRE2_SPTR)respelt.data, respelt.size,
                          PCRE2_UTF | PCRE2_NEVER_BACKSLASH_C, &code, &(PCRE2_SIZE){0}, NULL);
    fr_buffer_free(&respelt);
    if (regex->code) regex->match = pcre2_match_data_create_from_pattern(regex->code, NULL);
    if (!regex->match) fail(r, problem, code);
    return regex->match != NULL;
}

const char *fr_java_pattern_problem(const char *pattern, fr_arena *arena) {
    fr_java_row r = {.arguments[1] = {pattern, strlen(pattern)}, .arena = arena};
    compile(&r);
    fr_java_regex_free(r.regex);
    return r.error;
}

/* Finds the first match at or after *from, which it moves to where the next search starts. */
static bool next_match(fr_java_row *r, size_t *from) {
    const fr_java_value *text = r->arguments;
    if (*from > text->size) return false;
    int code = PCRE2_ERROR_JIT_STACKLIMIT;
    for (uint32_t how = 0; code == PCRE2_ERROR_JIT_STACKLIMIT; how = PCRE2_NO_JIT)
        code = pcre2_match(r->regex->code, (PCRE2_SPTR)text->text, text->size, *from,
                           PCRE2_NO_UTF_CHECK | how, r->regex->match, NULL);
    if (code < 0 && code != PCRE2_ERROR_NOMATCH) fail(r, NULL, code);
    if (code < 0) return false;
    const PCRE2_SIZE *bounds = pcre2_get_ovector_pointer(r->regex->match);
    *from = bounds[1] + (bounds[1] == bounds[0]);
    while (*from < text->size && fr_continues_character(text->text[*from])) ++*from;
    return true;
}

static bool has_group(const fr_java_row *r, fr_wide number) {
    return number >= 0 && number < pcre2_get_ovector_count(r->regex->match);
}

static fr_java_value group(const fr_java_row *r, fr_wide number) {
    const PCRE2_SIZE *bounds = pcre2_get_ovector_pointer(r->regex->match) + 2 * (size_t)number;
    if (bounds[0] == PCRE2_UNSET) return (fr_java_value){0};
    return (fr_java_value){r->arguments[0].text + bounds[0], bounds[1] - bounds[0]};
}

bool fr_java_find(fr_java_row *r) {
    if (!compile(r)) return false;
    r->result.number = next_match(r, &(size_t){0});
    const char *start = r->result.number ? group(r, 0).text : r->arguments[0].text;
    for (const char *at = r->arguments[0].text; at < start; at++)
        r->result.number += !fr_continues_character(*at);
    return true;
}

bool fr_java_extract(fr_java_row *r) {
    fr_wide number = r->arguments[2].number;
    if (compile(r) && has_group(r, number) && next_match(r, &(size_t){0}))
        r->result = group(r, number);
    return r->result.text != NULL;
}

bool fr_java_extract_all(fr_java_row *r) {
    fr_wide number = r->arguments[2].number;
    if (!compile(r) || !has_group(r, number)) return false;
    for (size_t from = 0; next_match(r, &from);) FR_PUSH(r->arena, r->items, group(r, number));
    return true;
}

bool fr_java_replace(fr_java_row *r) {
    const char *done = r->arguments[0].text, *end = done + r->arguments[0].size;
    if (!compile(r)) return false;
    for (size_t from = 0; next_match(r, &from);) {
        fr_java_value found = group(r, 0);
        fr_buffer_add(&r->buffer, done, (size_t)(found.text - done));
        fr_buffer_add(&r->buffer, r->arguments[2].text, r->arguments[2].size);
        done = found.text + found.size;
    }
    fr_buffer_add(&r->buffer, done, (size_t)(end - done));
    return true;
}

bool fr_java_split(fr_java_row *r) {
    const char *done = r->arguments[0].text, *end = done + r->arguments[0].size;
    size_t most = (size_t)r->arguments[2].number;
    if (!compile(r)) return false;
    for (size_t from = 0; r->items.count + 1 != most && next_match(r, &from);) {
        fr_java_value found = group(r, 0);
        if (found.text + found.size == r->arguments[0].text) continue;
        FR_PUSH(r->arena, r->items, {done, (size_t)(found.text - done)});
        done = found.text + found.size;
    }
    FR_PUSH(r->arena, r->items, {done, (size_t)(end - done)});
    bool drops_empty = most == 0 && r->items.count > 1;
    while (drops_empty && r->items.count > 0 && r->items.items[r->items.count - 1].size == 0)
        r->items.count--;
    return true;
}
