#include "core/options.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/clock.h"
#include "core/text.h"

bool fr_option_matches(const char *pattern, const char *name) {
    const char *after_star = NULL, *retry = NULL;
    while (*name) {
        if (*pattern == '*') {
            after_star = ++pattern;
            retry = name;
        } else if (*pattern == *name) {
            pattern++;
            name++;
        } else if (after_star) {
            pattern = after_star;
            name = ++retry;
        } else {
            return false;
        }
    }
    return pattern[strspn(pattern, "*")] == '\0';
}

const fr_option *fr_option_find(const fr_option *table, const char *name) {
    const fr_option *pattern = NULL;
    for (const fr_option *option = table; option && option->name; option++) {
        if (strcmp(option->name, name) == 0) return option;
        if (!pattern && fr_option_matches(option->name, name)) pattern = option;
    }
    return pattern;
}

const char *fr_option_pairs_get(const fr_option_pairs *pairs, const char *key) {
    for (size_t i = pairs->count; i > 0; i--) {
        if (strcmp(pairs->items[i - 1].key, key) == 0) return pairs->items[i - 1].value;
    }
    return NULL;
}

const char *fr_option_type_name(fr_option_type type) {
    static const char *const names[] = {"text", "boolean", "integer", "number", "duration",
                                        "size", "choice",  "list",    "text"};
    return (size_t)type < FR_COUNT(names) ? names[type] : "unknown";
}

static fr_option_list split_list(fr_arena *arena, const char *text) {
    fr_strings items = {0};
    while (*text) {
        text += strspn(text, " \t\r\n;");
        size_t span = strcspn(text, ";"), size = span;
        while (size > 0 && strchr(" \t\r\n", text[size - 1])) size--;
        if (size > 0) FR_PUSH(arena, items, fr_arena_copy(arena, text, size));
        text += span;
    }
    return (fr_option_list){items.items, items.count};
}

static void add_pair(fr_arena *arena, fr_option_pairs *pairs, fr_option_pair pair) {
    fr_option_pair *items = fr_arena_alloc(arena, pairs->count + 1, sizeof *items);
    if (pairs->count) memcpy(items, pairs->items, pairs->count * sizeof *items);
    items[pairs->count] =
        (fr_option_pair){fr_arena_strdup(arena, pair.key), fr_arena_strdup(arena, pair.value)};
    *pairs = (fr_option_pairs){items, pairs->count + 1};
}

static bool in_bounds(const fr_option *option, double value) {
    if (option->min == 0 && option->max == 0) return true;
    return value >= (double)option->min && value <= (double)option->max;
}

static bool parse_number(const fr_option *option, const char *text, int64_t *out) {
    bool parsed = option->type == FR_OPT_DURATION ? fr_parse_duration(text, out)
                  : option->type == FR_OPT_BYTES  ? fr_parse_bytes(text, out)
                                                  : fr_parse_int(text, out);
    return parsed && in_bounds(option, (double)*out);
}

static bool parse_choice(const fr_option *option, const char *text, int *out) {
    for (*out = 0; option->choices[*out]; ++*out) {
        if (fr_name_equal(option->choices[*out], text)) return true;
    }
    return false;
}

static bool store_value(const fr_option *option, fr_option_pair pair, fr_arena *arena,
                        void *config) {
    void *field = (char *)config + option->offset;
    char *end = NULL;
    switch (option->type) {
    case FR_OPT_STRING: *(const char **)field = fr_arena_strdup(arena, pair.value); return true;
    case FR_OPT_BOOL:
        *(bool *)field = fr_name_equal(pair.value, "true");
        return *(bool *)field || fr_name_equal(pair.value, "false");
    case FR_OPT_INT:
    case FR_OPT_DURATION:
    case FR_OPT_BYTES: return parse_number(option, pair.value, field);
    case FR_OPT_DOUBLE:
        *(double *)field = strtod(pair.value, &end);
        return end != pair.value && !*end && isfinite(*(double *)field) &&
               in_bounds(option, *(double *)field);
    case FR_OPT_CHOICE: return parse_choice(option, pair.value, field);
    case FR_OPT_LIST: *(fr_option_list *)field = split_list(arena, pair.value); return true;
    case FR_OPT_PAIRS: add_pair(arena, field, pair); return true;
    }
    return false;
}

static const char *describe_values(const fr_option *option, fr_arena *arena) {
    if (option->type == FR_OPT_BOOL) return "'true' or 'false'";
    if (option->type == FR_OPT_CHOICE) {
        const char *text = "";
        for (size_t i = 0; option->choices[i]; i++) {
            const char *joint = i == 0 ? "" : option->choices[i + 1] ? ", " : " or ";
            text = fr_arena_printf(arena, "%s%s'%s'", text, joint, option->choices[i]);
        }
        return text;
    }
    const char *kind = option->type == FR_OPT_DURATION ? "a duration such as '30 s' or '7 d'"
                       : option->type == FR_OPT_BYTES  ? "a size such as '16MB'"
                       : option->type == FR_OPT_INT    ? "a whole number"
                                                       : "a number";
    if (option->min == 0 && option->max == 0) return kind;
    if (option->type == FR_OPT_DURATION) {
        return fr_arena_printf(arena, "%s, from %s to %s", kind,
                               fr_format_duration(option->min).text,
                               fr_format_duration(option->max).text);
    }
    if (option->max == INT64_MAX) {
        return fr_arena_printf(arena, "%s, %" PRId64 " or more", kind, option->min);
    }
    return fr_arena_printf(arena, "%s, from %" PRId64 " to %" PRId64, kind, option->min,
                           option->max);
}

static fr_code fail_value(const fr_option *option, const char *prefix, fr_option_pair pair,
                          fr_arena *arena, fr_error *err) {
    const char *shown = option->flags & FR_OPT_SECRET ? "******" : pair.value;
    fr_error_set(err, FR_E_INVALID, -1, NULL, "option '%s%s' cannot be '%s'", prefix, pair.key,
                 shown);
    return fr_error_hint(err, "Give %s.", describe_values(option, arena));
}

static fr_code fail_unknown(const fr_option *table, const char *prefix, const char *name,
                            fr_error *err) {
    fr_nearest nearest = {.word = name};
    for (const fr_option *option = table; option && option->name; option++) {
        if (!strchr(option->name, '*')) fr_nearest_offer(&nearest, option->name);
    }
    fr_error_set(err, FR_E_INVALID, -1, "`freshet connectors NAME` lists the options.",
                 "unknown option '%s%s'", prefix, name);
    if (nearest.best) fr_error_hint(err, "Did you mean '%s%s'?", prefix, nearest.best);
    return FR_E_INVALID;
}

fr_code fr_options_parse(const fr_option *table, const char *prefix, const fr_option_pairs *given,
                         fr_arena *arena, void *config, fr_strings *notices, fr_error *err) {
    if (!prefix) prefix = "";
    for (size_t i = 0; i < given->count; i++) {
        fr_option_pair pair = given->items[i];
        const fr_option *option = fr_option_find(table, pair.key);
        if (!option) return fail_unknown(table, prefix, pair.key, err);
        if (option->flags & FR_OPT_REFUSED) {
            return fr_fail(err, FR_E_UNSUPPORTED, option->help, "option '%s%s' is not supported",
                           prefix, pair.key);
        }
        if (option->flags & FR_OPT_IGNORED) {
            if (!notices) continue;
            FR_PUSH(arena, *notices,
                    fr_arena_printf(arena, "option '%s%s' has no effect. %s", prefix, pair.key,
                                    option->help));
        } else if (!store_value(option, pair, arena, config)) {
            return fail_value(option, prefix, pair, arena, err);
        }
    }
    for (const fr_option *option = table; option && option->name; option++) {
        if (option->flags & (FR_OPT_IGNORED | FR_OPT_REFUSED)) continue;
        if (fr_option_pairs_get(given, option->name)) continue;
        if (option->flags & FR_OPT_REQUIRED) {
            return fr_fail(err, FR_E_INVALID, option->help, "option '%s%s' is missing", prefix,
                           option->name);
        }
        if (option->flags & FR_OPT_OPTIONAL)
            *(int64_t *)((char *)config + option->offset) = INT64_MIN;
        fr_option_pair fallback = {option->name, option->fallback};
        if (fallback.value && !store_value(option, fallback, arena, config)) {
            return fail_value(option, prefix, fallback, arena, err);
        }
    }
    return FR_OK;
}
