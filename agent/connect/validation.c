#include "connect/validation.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "connect/table_options.h"
#include "core/path.h"
#include "core/text.h"

void fr_check_notice(fr_check_host *host, const char *format, ...) {
    char text[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    FR_PUSH(host->arena, host->validation->notices, fr_arena_strdup(host->arena, text));
}

void fr_check_blame(fr_check_host *host, const char *option) {
    host->validation->option = fr_arena_strdup(host->arena, option);
}

/* For such as s3://bucket/folder, which only an --allow-path of the same kind allows. */
static bool is_address_under(const char *address, const char *start) {
    size_t size = strlen(start);
    return strstr(start, "://") && fr_text_starts(address, start) && !strstr(address, "..") &&
           (start[size - 1] == '/' || address[size] == '/' || !address[size]);
}

static bool is_allowed(const char *given, const fr_strings *folders) {
    const char *path = fr_path_without_scheme(given);
    FR_EACH (folder, *folders) {
        if (strstr(path, "://") ? is_address_under(path, *folder) : fr_path_is_under(path, *folder))
            return true;
    }
    return false;
}

fr_code fr_validate_paths(const fr_object *object, fr_validation *validation, fr_error *err) {
    if (!validation->untrusted) return FR_OK;
    FR_EACH (setting, object->options) {
        const fr_option *option = fr_table_option_find(&object->options, setting->key);
        if (!option || !(option->flags & FR_OPT_PATH)) continue;
        const fr_settings *previous = validation->previous;
        if (previous && fr_text_equal(fr_settings_get(previous, setting->key), setting->value) &&
            fr_text_equal(fr_settings_get(previous, "connector"),
                          fr_settings_get(&object->options, "connector"))) {
            continue;
        }
        if (is_allowed(setting->value, &validation->allow_paths)) continue;
        validation->option = setting->key;
        return fr_fail(err, FR_E_DENIED,
                       "Start the agent with --allow-path for that folder, or run the statement on "
                       "the agent's own machine.",
                       "option '%s' names %s, which SQL from the network may not reach",
                       setting->key, setting->value);
    }
    return FR_OK;
}

bool fr_option_is_secret(const fr_settings *options, const char *key) {
    static const char *const words[] = {"password",  "secret",    "token",   "jaas",
                                        "user-info", "user.info", "key.pem", "keystore.key"};
    const fr_option *option = fr_table_option_find(options, key);
    if (option && option->flags & FR_OPT_SECRET) return true;
    if (option && !strchr(option->name, '*')) return false;
    if (option && !(option->flags & FR_OPT_IGNORED) && !fr_text_starts(key, "properties."))
        return false;
    for (size_t i = 0; i < FR_COUNT(words); i++) {
        if (strcasestr(key, words[i])) return true;
    }
    return false;
}
