#include "cli/command.h"

#include <string.h>

#include "cli/output.h"
#include "cli/service.h"
#include "connect/table_options.h"
#include "core/options.h"
#include "core/text.h"

static fr_rows start_rows(fr_arena *arena, const char *const *names) {
    fr_rows rows = {0};
    for (; *names; names++) FR_PUSH(arena, rows.fields, (fr_field){*names, "VARCHAR"});
    return rows;
}

static const char *or_empty(const char *text) {
    return text ? text : "";
}

/* `cells` ends with NULL, as `names` does. */
static void add_row(fr_rows *rows, fr_arena *arena, const char *const *cells) {
    for (; *cells; cells++) FR_PUSH(arena, rows->cells, (fr_cell){*cells, strlen(*cells)});
    rows->count++;
}

static const char *abilities(bool reads, bool writes) {
    return reads && writes ? "read, write" : reads ? "read" : "write";
}

static void list_all(fr_arena *arena) {
    fr_rows rows = start_rows(arena, (const char *[]){"name", "kind", "can", "description", NULL});
    const fr_connector *connector = NULL;
    for (size_t i = 0; (connector = fr_registry_connector_at(i)); i++) {
        const char *can = abilities(connector->source != NULL, connector->sink != NULL);
        if (connector->lookup)
            can = connector->source || connector->sink ? fr_arena_printf(arena, "%s, look up", can)
                                                       : "look up";
        add_row(
            &rows, arena,
            (const char *[]){connector->name, "connector", can, or_empty(connector->help), NULL});
    }
    const fr_format *format = NULL;
    for (size_t i = 0; (format = fr_registry_format_at(i)); i++) {
        const char *can = abilities(true, format->open_encoder != NULL);
        add_row(&rows, arena,
                (const char *[]){format->name, "format", can, or_empty(format->help), NULL});
    }
    fr_print_rows(&rows);
}

static const char *describe_type(const fr_option *option, fr_arena *arena) {
    if (option->flags & FR_OPT_IGNORED) return "no effect";
    if (option->flags & FR_OPT_REFUSED) return "refused";
    if (option->flags & FR_OPT_SECRET) return "secret";
    if (option->flags & FR_OPT_PATH) return "path";
    if (option->type != FR_OPT_CHOICE) return fr_option_type_name(option->type);
    const char *text = option->choices[0];
    for (size_t i = 1; option->choices[i]; i++)
        text = fr_arena_printf(arena, "%s, %s", text, option->choices[i]);
    return text;
}

static void add_options(fr_rows *rows, fr_arena *arena, const char *prefix,
                        const fr_option *table) {
    for (const fr_option *option = table; option && option->name; option++) {
        const char *fallback =
            option->flags & FR_OPT_REQUIRED ? "(required)" : or_empty(option->fallback);
        add_row(rows, arena,
                (const char *[]){fr_arena_printf(arena, "%s%s", prefix, option->name), "option",
                                 describe_type(option, arena), fallback, or_empty(option->help),
                                 NULL});
    }
}

static void add_metadata(fr_rows *rows, fr_arena *arena, const char *kind,
                         const fr_metadata_key *keys) {
    static const char *const types[] = {
        [FR_METADATA_TEXT] = "STRING",
        [FR_METADATA_INTEGER] = "BIGINT",
        [FR_METADATA_INSTANT] = "TIMESTAMP_LTZ(3)",
        [FR_METADATA_HEADER_MAP] = "MAP<STRING, BYTES>",
        [FR_METADATA_HEADER_LIST] = "ARRAY<ROW<key STRING, value BYTES>>",
    };
    for (const fr_metadata_key *key = keys; key && key->key; key++) {
        add_row(rows, arena,
                (const char *[]){key->key, kind, types[key->kind], "", or_empty(key->help), NULL});
    }
}

static void add_connector(fr_rows *rows, fr_arena *arena, const fr_connector *connector) {
    add_options(rows, arena, "", connector->options);
    for (const fr_option *const *table = fr_common_options(connector, arena); *table; table++)
        add_options(rows, arena, "", *table);
    if (connector->source) add_metadata(rows, arena, "metadata", connector->source->metadata);
    if (connector->sink) add_metadata(rows, arena, "writable metadata", connector->sink->metadata);
}

static void add_format(fr_rows *rows, fr_arena *arena, const fr_format *format) {
    add_options(rows, arena, fr_arena_printf(arena, "%s.", format->name), format->options);
    for (const fr_format_metadata *key = format->metadata; key && key->key; key++) {
        add_row(rows, arena,
                (const char *[]){fr_arena_printf(arena, "value.%s", key->key), "metadata",
                                 or_empty(key->type), "", or_empty(key->help), NULL});
    }
}

static fr_code describe(const char *name, fr_arena *arena, fr_error *err) {
    fr_rows rows =
        start_rows(arena, (const char *[]){"name", "kind", "type", "default", "description", NULL});
    const fr_connector *connector = NULL;
    const fr_format *format = NULL;
    fr_error as_format;
    if (fr_registry_connector(name, &connector, err) == FR_OK) {
        add_connector(&rows, arena, connector);
    } else if (fr_registry_format(name, &format, &as_format) == FR_OK) {
        add_format(&rows, arena, format);
    } else if (err->code == FR_E_UNSUPPORTED) { /* its plugin did not load */
        return err->code;
    } else {
        fr_nearest nearest = {.word = name};
        for (size_t i = 0; (connector = fr_registry_connector_at(i)); i++)
            fr_nearest_offer(&nearest, connector->name);
        for (size_t i = 0; (format = fr_registry_format_at(i)); i++)
            fr_nearest_offer(&nearest, format->name);
        fr_error_set(err, FR_E_NOT_FOUND, -1, "`freshet connectors` lists them.",
                     "there is no connector or format '%s'", name);
        return nearest.best ? fr_error_hint(err, "Did you mean '%s'?", nearest.best)
                            : FR_E_NOT_FOUND;
    }
    fr_print_rows(&rows);
    return FR_OK;
}

static fr_code run(fr_args *args, fr_failure *failure) {
    FR_TRY(fr_load_connectors(args, &failure->error));
    if (args->operands.count > 0)
        return describe(args->operands.items[0], args->arena, &failure->error);
    list_all(args->arena);
    return FR_OK;
}

const fr_command fr_command_connectors = {
    .name = "connectors",
    .operands = "[NAME]",
    .summary = "List the connectors and formats, or the options of one",
    .details = "With a NAME, it lists the options that go in a table's WITH (...), and the keys\n"
               "for METADATA columns. Those of plugins show too.\n",
    .examples =
        "freshet connectors\nfreshet connectors kafka\nfreshet connectors --plugin-dir plugins",
    .common = "plugin-dir format",
    .most_operands = 1,
    .run = run,
};
