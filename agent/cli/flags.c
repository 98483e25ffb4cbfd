#include "cli/flags.h"

#include "core/text.h"
#include "server/address.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

const fr_flag fr_common_flags[] = {
    {"data", FR_FLAG_TEXT, "DIR", "The data directory", "./freshet-data"},
    {"url", FR_FLAG_TEXT, "URL", "The agent to talk to, in place of the data directory's"},
    {"token", FR_FLAG_TEXT, "SECRET", "The bearer token that the agent asks for"},
    {"read-token", FR_FLAG_TEXT, "SECRET", "A token that may read, and change nothing"},
    {"ingest-token", FR_FLAG_TEXT, "SECRET", "A token that may store rows, and read nothing"},
    {"tls-cert", FR_FLAG_TEXT, "FILE", "The certificate chain to serve TLS with, as PEM"},
    {"tls-key", FR_FLAG_TEXT, "FILE", "The key of that certificate, as PEM"},
    {"tls-ca", FR_FLAG_TEXT, "FILE", "The authority to trust for an https --url, as PEM"},
    {"http", FR_FLAG_ADDRESS, "HOST:PORT", "Where to serve HTTP; port 0 or off", "127.0.0.1:8470"},
    {"pg", FR_FLAG_ADDRESS, "HOST:PORT", "Where to serve PostgreSQL clients; port 0 or off",
     "127.0.0.1:5470"},
    {"allow-host", FR_FLAG_TEXT, "NAME", "A name that a proxy serves the agent under",
     .separator = ','},
    {"allow-path", FR_FLAG_TEXT, "DIR", "A folder that SQL from the network may name",
     .separator = ':'},
    {"set", FR_FLAG_PAIR, "NAME=VALUE", "The value of ${NAME} in scripts", .separator = '\n'},
    {"dialect", FR_FLAG_TEXT, "NAME", "The SQL dialect that sessions start in"},
    {"memory", FR_FLAG_BYTES, "SIZE", "The engine's memory, such as 2GB; past it, work spills"},
    {"threads", FR_FLAG_COUNT, "N", "The engine's threads; one a core unless given"},
    {"timeout", FR_FLAG_DURATION, "TIME", "The longest that a query may run; 5min unless given"},
    {"request-timeout", FR_FLAG_DURATION, "TIME",
     "The longest that a client may take to send a request or read a reply", "2min"},
    {"max-connections", FR_FLAG_COUNT, "N", "The most clients on each port", "512"},
    {"max-queries", FR_FLAG_COUNT, "N", "The most queries that run at once; others wait", "8"},
    {"max-result", FR_FLAG_BYTES, "SIZE", "The largest result that a query may return", "256MB"},
    {"plugin-dir", FR_FLAG_TEXT, "DIR", "A folder of connector and format plugins",
     .separator = ':'},
    {"format", FR_FLAG_CHOICE, "table|csv|json", "How results are printed", "table"},
    {"log-format", FR_FLAG_CHOICE, "text|json", "How log lines are written", "text"},
    {"log-level", FR_FLAG_CHOICE, "debug|info|warning|error", "The lowest level that is logged"},
    {0},
};

static const fr_flag *find_flag(const fr_flags *flags, const char *name) {
    FR_EACH (flag, *flags)
        if (fr_text_equal((*flag)->name, name)) return *flag;
    return NULL;
}

static fr_flags gather_flags(const fr_flag *own, fr_arena *arena) {
    fr_flags flags = {0};
    for (const fr_flag *flag = own; flag && flag->name; flag++) FR_PUSH(arena, flags, flag);
    for (const fr_flag *flag = fr_common_flags; flag->name; flag++)
        if (!find_flag(&flags, flag->name)) FR_PUSH(arena, flags, flag);
    return flags;
}

static bool is_choice(const char *choices, const char *text) {
    for (const char *at = choices; *at; at += *at == '|') {
        size_t size = strcspn(at, "|");
        if (size == strlen(text) && strncmp(at, text, size) == 0) return true;
        at += size;
    }
    return false;
}

static bool is_address(const char *text) {
    fr_address address;
    int64_t port = 0;
    if (fr_parse_int(text, &port)) return port >= 0 && port <= UINT16_MAX;
    return fr_text_equal(text, "off") || (fr_address_split(text, &address) && address.port >= 0);
}

/* Returns what the flag takes if `value` is not that, else NULL. */
static const char *convert(fr_arena *arena, fr_flag_value *value) {
    const char *text = value->text;
    int64_t *number = &value->number;
    switch (value->flag->kind) {
    case FR_FLAG_TEXT: return *text || value->flag->letter ? NULL : "a value that is not empty";
    case FR_FLAG_SWITCH:
        *number = is_choice("1|true|yes|on", text);
        return *number || is_choice("0|false|no|off", text) ? NULL : "true or false";
    case FR_FLAG_COUNT:
        return fr_parse_int(text, number) && *number > 0 && *number <= INT32_MAX
                   ? NULL
                   : "a whole number above zero";
    case FR_FLAG_BYTES:
        return fr_parse_bytes(text, number) && *number >= 1 << 20 ? NULL
                                                                  : "a size such as 512MB or 4GB";
    case FR_FLAG_DURATION:
        if (!text[strspn(text, "0123456789.")]) text = fr_arena_printf(arena, "%s s", text);
        return fr_parse_duration(text, number) && *number > 0 ? NULL : "a time such as 30s or 5min";
    case FR_FLAG_CHOICE: return is_choice(value->flag->value, text) ? NULL : value->flag->value;
    case FR_FLAG_ADDRESS: return is_address(text) ? NULL : "HOST:PORT or off";
    case FR_FLAG_PAIR: return *text != '=' && strchr(text, '=') ? NULL : "NAME=VALUE";
    }
    return NULL;
}

/* `origin` is the flag or the variable, as the user wrote it. */
static fr_code add_value(fr_args *args, fr_flag_value value, const char *origin, fr_error *err) {
    const char *wanted = convert(args->arena, &value);
    if (wanted && value.flag->kind == FR_FLAG_PAIR) /* its text may be a secret */
        return fr_fail(err, FR_E_INVALID, NULL, "%s takes %s", origin, wanted);
    if (wanted)
        return fr_fail(err, FR_E_INVALID, NULL, "%s takes %s, not \"%s\"", origin, wanted,
                       value.text);
    FR_PUSH(args->arena, args->values, value);
    return FR_OK;
}

static fr_code resolve(const fr_flags *flags, const char *word, const fr_flag **out,
                       fr_error *err) {
    fr_nearest nearest = {.word = word + strspn(word, "-")};
    FR_EACH (flag, *flags) {
        *out = *flag;
        if (word[1] == '-' ? fr_text_equal(word + 2, (*flag)->name)
                           : word[1] == (*flag)->letter && !word[2])
            return FR_OK;
        fr_nearest_offer(&nearest, (*flag)->name);
    }
    fr_error_set(err, FR_E_INVALID, -1, NULL, "there is no flag %s", word);
    if (nearest.best) fr_error_hint(err, "Did you mean --%s?", nearest.best);
    return FR_E_INVALID;
}

static fr_code read_words(const fr_flags *flags, const char *const *words, fr_args *args,
                          fr_error *err) {
    bool only_operands = false;
    for (; *words; words++) {
        const char *word = *words;
        if (only_operands || word[0] != '-' || !word[1]) {
            FR_PUSH(args->arena, args->operands, word);
            continue;
        }
        if ((only_operands = fr_text_equal(word, "--"))) continue;
        size_t size = strcspn(word, "=");
        const char *name = fr_arena_copy(args->arena, word, size);
        fr_flag_value value = {.text = word[size] ? word + size + 1 : NULL};
        FR_TRY(resolve(flags, name, &value.flag, err));
        if (!value.text) value.text = value.flag->kind == FR_FLAG_SWITCH ? "true" : *++words;
        if (!value.text)
            return fr_fail(err, FR_E_INVALID, NULL, "%s needs a value: %s %s", name, name,
                           value.flag->value);
        FR_TRY(add_value(args, value, name, err));
    }
    return FR_OK;
}

static const fr_flag_value *last_value(const fr_args *args, const char *name) {
    const fr_flag_value *last = NULL;
    FR_EACH (value, args->values)
        if (fr_text_equal(value->flag->name, name)) last = value;
    return last;
}

static fr_code read_variable(const fr_flag *flag, fr_args *args, fr_error *err) {
    char *name = fr_arena_printf(args->arena, "FRESHET_%s", flag->name);
    for (char *at = name; *at; at++) *at = (char)(*at == '-' ? '_' : toupper((unsigned char)*at));
    for (const char *text = getenv(name); text && *text; text += *text != '\0') {
        size_t size = strcspn(text, (char[]){flag->separator, '\0'});
        fr_flag_value value = {.flag = flag, .text = fr_arena_copy(args->arena, text, size)};
        if (size) FR_TRY(add_value(args, value, name, err));
        text += size;
    }
    return FR_OK;
}

fr_code fr_args_parse(const fr_flag *own, const char *const *words, fr_arena *arena, fr_args *out,
                      fr_error *err) {
    *out = (fr_args){.arena = arena};
    fr_flags flags = gather_flags(own, arena);
    FR_TRY(read_words(&flags, words, out, err));
    FR_EACH (each, flags) {
        const fr_flag *flag = *each;
        if (!last_value(out, flag->name)) FR_TRY(read_variable(flag, out, err));
        if (last_value(out, flag->name) || !flag->fallback) continue;
        fr_flag_value value = {.flag = flag, .text = flag->fallback, .is_fallback = true};
        FR_TRY(add_value(out, value, flag->name, err));
    }
    return FR_OK;
}

const char *fr_args_text(const fr_args *args, const char *name) {
    const fr_flag_value *value = last_value(args, name);
    return value ? value->text : NULL;
}

int64_t fr_args_number(const fr_args *args, const char *name) {
    const fr_flag_value *value = last_value(args, name);
    return value ? value->number : 0;
}

bool fr_args_given(const fr_args *args, const char *name) {
    const fr_flag_value *value = last_value(args, name);
    return value && !value->is_fallback;
}

fr_strings fr_args_all(const fr_args *args, const char *name) {
    fr_strings texts = {0};
    FR_EACH (value, args->values)
        if (fr_text_equal(value->flag->name, name)) FR_PUSH(args->arena, texts, value->text);
    return texts;
}

fr_settings fr_args_pairs(const fr_args *args, const char *name) {
    fr_settings pairs = {0};
    fr_strings texts = fr_args_all(args, name);
    FR_EACH (text, texts) {
        size_t size = strcspn(*text, "=");
        fr_settings_set(args->arena, &pairs, fr_arena_copy(args->arena, *text, size),
                        *text + size + 1);
    }
    return pairs;
}

void fr_args_replace(fr_args *args, const char *name, const char *text) {
    FR_EACH (value, args->values)
        if (fr_text_equal(value->flag->name, name)) value->text = text;
}
