#include "connect/table_options.h"

#include <string.h>

#include "core/options.h"
#include "core/text.h"

#define AT(field) .offset = offsetof(fr_table_options, field)

static const char *const error_choices[] = {"dead-letter", "fail", NULL};
static const char *const value_choices[] = {"ALL", "EXCEPT_KEY", NULL};

static const fr_option connector_options[] = {
    {.name = "connector",
     .flags = FR_OPT_REQUIRED,
     AT(read_elsewhere),
     .help = "The connector's name."},
    {0},
};

static const fr_option source_options[] = {
    {.name = "on-error",
     .type = FR_OPT_CHOICE,
     .choices = error_choices,
     .fallback = "dead-letter",
     AT(on_error),
     .help = "Whether a bad message goes to `freshet.dead_letters`, or stops the source."},
    {.name = "dead-letters.retention",
     .type = FR_OPT_DURATION,
     .fallback = "30 d",
     .min = FR_SECOND,
     .max = 36500 * FR_DAY,
     AT(dead_letter_retention),
     .help = "How long dead letters are kept."},
    {.name = "scan.parallelism",
     .flags = FR_OPT_IGNORED,
     .help = "A source has one thread that reads and one that writes."},
    {.name = FR_OPTION_IDLE_TIMEOUT,
     .type = FR_OPT_DURATION,
     .fallback = "10 s",
     .max = 36500 * FR_DAY,
     AT(idle_timeout),
     .help =
         "How long a partition with nothing to read holds the watermark back; `0` is for ever. "
         "If it is set, a whole table that is quiet so long follows those that it is read with."},
    {.name = FR_OPTION_ALIGNMENT_GROUP,
     AT(alignment_group),
     .help = "While tables with the same value catch up, none is read far ahead of the others."},
    {.name = "scan.watermark.alignment.max-drift",
     .type = FR_OPT_DURATION,
     .fallback = "1 min",
     .max = 36500 * FR_DAY,
     AT(most_drift),
     .help = "How far that is, in event time."},
    {.name = "scan.watermark.alignment.update-interval",
     .flags = FR_OPT_IGNORED,
     .help = "The group is consulted before each commit."},
    {.name = "scan.watermark.emit.strategy",
     .flags = FR_OPT_IGNORED,
     .help = "Each event moves the watermark."},
    {0},
};

static const fr_option sink_options[] = {
    {.name = "sink.parallelism", .flags = FR_OPT_IGNORED, .help = "Each job has one writer."},
    {0},
};

static const fr_option format_options[] = {
    {.name = "format",
     AT(read_elsewhere),
     .help = "The format's name. Its options start with that name, as in `json.`."},
    {0},
};

static const fr_option key_options[] = {
    {.name = "value.format",
     AT(read_elsewhere),
     .help = "The same as `format`, with options that start as in `value.json.`."},
    {.name = "key.format",
     AT(read_elsewhere),
     .help = "The format of the messages' keys, with options that start as in `key.json.`."},
    {.name = "key.fields",
     .type = FR_OPT_LIST,
     AT(key_fields),
     .help = "The columns that the key holds, with `;` between them."},
    {.name = "key.fields-prefix",
     AT(key_prefix),
     .help = "What those columns' names start with, and the key's fields do not."},
    {.name = "value.fields-include",
     .type = FR_OPT_CHOICE,
     .choices = value_choices,
     .fallback = "ALL",
     AT(value_fields),
     .help = "Whether the value holds the key's columns too."},
    {0},
};

/* Options of any table, raw or not, which the session reads. */
static const fr_option stored_table_options[] = {
    {.name = "role", AT(read_elsewhere)},
    {.name = "retention", AT(read_elsewhere)},
    {.name = "retention.column", AT(read_elsewhere)},
    {.name = "time-travel", AT(read_elsewhere)},
    {.name = "versions.retention", AT(read_elsewhere)},
    {0},
};

fr_carriage fr_connector_carriage(const fr_connector *connector) {
    uint32_t source = connector->source ? connector->source->flags : 0;
    uint32_t sink = connector->sink ? connector->sink->flags : 0;
    return (fr_carriage){
        .messages = source & FR_SOURCE_MESSAGES || sink & FR_SINK_MESSAGES,
        .files = source & FR_SOURCE_FILES || sink & FR_SINK_FILES,
        .keys = source & FR_SOURCE_KEYS || sink & FR_SINK_KEYS,
        .keyed = source & FR_SOURCE_UPSERTS || sink & FR_SINK_KEYED,
        .partitions = sink & FR_SINK_PARTITIONS,
    };
}

static bool needs_format(const fr_connector *connector) {
    fr_carriage carriage = fr_connector_carriage(connector);
    return carriage.messages || carriage.files;
}

const fr_option *const *fr_common_options(const fr_connector *connector, fr_arena *arena) {
    FR_LIST(const fr_option *) tables = {0};
    if (needs_format(connector)) FR_PUSH(arena, tables, format_options);
    if (fr_connector_carriage(connector).keys) FR_PUSH(arena, tables, key_options);
    FR_PUSH(arena, tables, connector_options);
    if (connector->source) FR_PUSH(arena, tables, source_options);
    if (connector->sink) FR_PUSH(arena, tables, sink_options);
    FR_PUSH(arena, tables, NULL);
    return tables.items;
}

/* One owner of options. */
typedef struct share {
    const fr_option *table;
    const char *prefix, *other_prefix; /* the second may be NULL */
    void *config;
    FR_LIST(fr_option_pair) given;
} share;

typedef FR_LIST(share) shares;

static fr_code choose_format(const fr_settings *given, const char *option, const char *role,
                             fr_arena *arena, fr_format_choice *out, shares *owners,
                             fr_error *err) {
    FR_TRY(fr_registry_format(fr_settings_get(given, option), &out->format, err));
    const char *bare = fr_arena_printf(arena, "%s.", out->format->name);
    const char *full = fr_arena_printf(arena, "%s.%s", role, bare);
    bool is_bare = fr_text_equal(option, "format");
    void *config = fr_arena_alloc(arena, out->format->config_size + 1, 1);
    out->config = config;
    out->prefix = is_bare ? bare : full;
    const char *other = is_bare ? full : fr_text_equal(role, "value") ? bare : NULL;
    FR_PUSH(arena, *owners, (share){out->format->options, out->prefix, other, config});
    return FR_OK;
}

static fr_code choose_formats(const fr_settings *given, fr_arena *arena, fr_table_options *out,
                              shares *owners, const char **blamed, fr_error *err) {
    bool has_keys = fr_connector_carriage(out->connector).keys;
    bool has_plain = fr_settings_get(given, "format") != NULL;
    bool has_value = has_keys && fr_settings_get(given, "value.format");
    *blamed = has_value ? "value.format" : "format";
    if (has_plain && has_value) {
        return fr_fail(err, FR_E_INVALID, "Keep one of them.",
                       "'format' and 'value.format' are both given");
    }
    /* A missing format is reported later, in case its name is only misspelt. */
    if (has_plain || has_value)
        FR_TRY(choose_format(given, *blamed, "value", arena, &out->value, owners, err));
    *blamed = "key.format";
    if (!has_keys || !fr_settings_get(given, *blamed)) return FR_OK;
    return choose_format(given, *blamed, "key", arena, &out->key, owners, err);
}

static fr_code find_owners(const fr_settings *given, fr_arena *arena, fr_table_options *out,
                           shares *owners, const char **blamed, fr_error *err) {
    const char *name = fr_settings_get(given, "connector");
    *blamed = "connector";
    FR_TRY(fr_registry_connector(name ? name : "", &out->connector, err));
    for (const fr_option *const *table = fr_common_options(out->connector, arena); *table; table++)
        FR_PUSH(arena, *owners, (share){*table, "", NULL, out});
    FR_PUSH(arena, *owners, (share){stored_table_options, "", NULL, out});
    fr_code rc = needs_format(out->connector)
                     ? choose_formats(given, arena, out, owners, blamed, err)
                     : FR_OK;
    void *config = fr_arena_alloc(arena, out->connector->config_size + 1, 1);
    out->connector_config = config;
    FR_PUSH(arena, *owners, (share){out->connector->options, "", NULL, config});
    return rc;
}

/* *name is `key` without its owner's prefix. */
static share *owner_of(const shares *owners, const char *key, const char **name) {
    FR_EACH (owner, *owners) {
        const char *prefix = owner->other_prefix && fr_text_starts(key, owner->other_prefix)
                                 ? owner->other_prefix
                                 : owner->prefix;
        if (!fr_text_starts(key, prefix)) continue;
        *name = key + strlen(prefix);
        if (fr_option_find(owner->table, *name)) return owner;
    }
    return NULL;
}

static fr_code fail_unknown(const shares *owners, const fr_table_options *options, const char *key,
                            fr_arena *arena, fr_error *err) {
    fr_nearest nearest = {.word = key};
    FR_EACH (owner, *owners) {
        for (const fr_option *option = owner->table; option && option->name; option++) {
            if (strchr(option->name, '*')) continue;
            const char *name = fr_arena_printf(arena, "%s%s", owner->prefix, option->name);
            fr_nearest_offer(&nearest, name);
            /* 'bootstrap.servers' for 'properties.bootstrap.servers' is far, but common. */
            const char *dot = strchr(name, '.');
            if (dot && fr_text_equal(dot + 1, key)) nearest = (fr_nearest){key, name, 0};
        }
    }
    fr_error_set(err, FR_E_INVALID, -1, NULL, "unknown option '%s' for connector '%s'", key,
                 options->connector->name);
    if (nearest.best) return fr_error_hint(err, "Did you mean '%s'?", nearest.best);
    return fr_error_hint(err, "`freshet connectors %s` lists its options.",
                         options->connector->name);
}

/* Errors quote the option that they are about, under its owner's usual prefix. */
static const char *option_in_error(const share *owner, const fr_error *err, fr_arena *arena) {
    FR_EACH (pair, owner->given) {
        const char *key = fr_arena_printf(arena, "%s%s", owner->prefix, pair->key);
        if (strstr(err->message, fr_arena_printf(arena, "option '%s'", key))) return key;
    }
    return NULL;
}

fr_code fr_table_options_parse(const fr_settings *given, fr_arena *arena, fr_table_options *out,
                               fr_validation *validation, fr_error *err) {
    shares owners = {0};
    *out = (fr_table_options){0};
    FR_TRY(find_owners(given, arena, out, &owners, &validation->option, err));
    bool lacks_format = needs_format(out->connector) && !out->value.format;
    FR_EACH (setting, *given) {
        const char *name = NULL;
        share *owner = owner_of(&owners, setting->key, &name);
        validation->option = setting->key;
        if (owner) {
            FR_PUSH(arena, owner->given, (fr_option_pair){name, setting->value});
        } else if (!lacks_format || !strchr(setting->key, '.') ||
                   fr_text_starts(setting->key, "value.f")) {
            return fail_unknown(&owners, out, setting->key, arena, err);
        }
    }
    validation->option = NULL;
    if (lacks_format) {
        return fr_fail(err, FR_E_INVALID, "Add one, such as 'format' = 'json'.",
                       "option 'format' is missing");
    }
    FR_EACH (owner, owners) {
        fr_option_pairs pairs = {owner->given.items, owner->given.count};
        fr_code rc = fr_options_parse(owner->table, owner->prefix, &pairs, arena, owner->config,
                                      &validation->notices, err);
        if (rc == FR_OK) continue;
        validation->option = option_in_error(owner, err, arena);
        return rc;
    }
    return FR_OK;
}

const fr_option *fr_table_option_find(const fr_settings *given, const char *key) {
    fr_arena *arena = fr_arena_new();
    fr_table_options options = {0};
    shares owners = {0};
    const char *blamed = NULL, *name = NULL;
    fr_error ignored;
    /* What is known is enough, even if a format is not. */
    (void)find_owners(given, arena, &options, &owners, &blamed, &ignored);
    const share *owner = owner_of(&owners, key, &name);
    const fr_option *option = owner ? fr_option_find(owner->table, name) : NULL;
    fr_arena_free(arena);
    return option;
}

fr_micros fr_dead_letter_retention(const fr_object *object) {
    const fr_option *option = fr_option_find(source_options, "dead-letters.retention");
    const char *text = fr_settings_get(&object->options, option->name);
    fr_micros retention = 0;
    return fr_parse_duration(text ? text : option->fallback, &retention) ? retention : option->max;
}
