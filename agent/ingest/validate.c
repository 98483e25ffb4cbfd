#include "ingest/validate.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "core/path.h"
#include "core/text.h"
#include "ingest/plan.h"

struct fr_check_host {
    fr_arena *arena;
    fr_validation *validation;
};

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

static bool is_allowed(const char *path, const fr_strings *folders) {
    FR_EACH (folder, *folders) {
        if (fr_path_is_under(fr_path_without_scheme(path), *folder)) return true;
    }
    return false;
}

static fr_code check_paths(const fr_object *object, fr_validation *validation, fr_error *err) {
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

static fr_code check_format(const fr_format_choice *choice, fr_format_setup setup, bool in_file,
                            fr_error *err) {
    const fr_format *format = choice->format;
    if (!format) return FR_OK;
    if (in_file ? !format->split && !format->open_file : !format->decode) {
        return fr_fail(err, FR_E_UNSUPPORTED, "`freshet connectors` lists the formats.",
                       "format '%s' cannot read %s", format->name, in_file ? "files" : "messages");
    }
    void *decoder = NULL;
    setup.in_file = in_file;
    FR_TRY(format->open_decoder(choice->config, &setup, &decoder, err));
    format->close_decoder(decoder);
    return FR_OK;
}

fr_code fr_raw_table_validate(const fr_object *object, fr_arena *arena, fr_validation *validation,
                              fr_error *err) {
    fr_source_plan plan;
    FR_TRY(fr_source_plan_make(object, arena, &plan, validation, err));
    if (validation->untrusted) FR_TRY(check_paths(object, validation, err));
    const fr_table_options *options = &plan.options;
    FR_TRY(
        check_format(&options->value, plan.value_setup, plan.source->flags & FR_SOURCE_FILES, err));
    FR_TRY(check_format(&options->key, plan.key_setup, false, err));
    fr_check_host host = {arena, validation};
    if (options->connector->check) FR_TRY(options->connector->check(&plan.table, &host, err));
    validation->option = NULL;
    FR_EACH (column, object->columns) {
        if (!column->default_sql) continue;
        fr_check_notice(
            &host,
            "the DEFAULT of column \"%s\" serves INSERT; in a message that lacks it, it is NULL",
            column->name);
    }
    return FR_OK;
}

bool fr_raw_table_is_bounded(const fr_object *object) {
    fr_arena *arena = fr_arena_new();
    fr_source_plan plan;
    fr_validation validation = {0};
    fr_error ignored;
    bool bounded = fr_source_plan_make(object, arena, &plan, &validation, &ignored) == FR_OK &&
                   plan.source->is_bounded && plan.source->is_bounded(&plan.table);
    fr_arena_free(arena);
    return bounded;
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
