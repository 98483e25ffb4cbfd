/* The `canal-json` format. */
#include "format/formats.h"

#include "core/name_pattern.h"
#include "format/json_events.h"
#include "format/json_writer.h"

#include <stdlib.h>
#include <string.h>

enum { DATABASE, TABLE, FILTERS };
static const char *const filtered_keys[] = {"database", "table"};

typedef struct canal_config {
    fr_json_config values;
    const char *include[FILTERS];
} canal_config;

static const fr_option options[] = {
    {.name = "database.include",
     .offset = offsetof(canal_config, include[DATABASE]),
     .help =
         "Reads only the events of databases whose whole name this regular expression matches."},
    {.name = "table.include",
     .offset = offsetof(canal_config, include[TABLE]),
     .help = "Reads only the events of tables whose whole name this regular expression matches."},
    FR_JSON_OPTIONS,
    {0},
};

static const fr_format_metadata metadata[] = {
    {"database", "STRING", "The database that changed."},
    {"table", "STRING", "The table that changed."},
    {"sql-type", "MAP<STRING, INT>", "The JDBC type of each column."},
    {"pk-names", "ARRAY<STRING>", "The columns of the primary key."},
    {"ingestion-timestamp", "TIMESTAMP_LTZ(3)", "When Canal read the change."},
    {"event-timestamp", "TIMESTAMP_LTZ(3)", "When the database made the change."},
    {0},
};

typedef struct canal_decoder {
    fr_json_events events;
    regex_t filters[FILTERS];
    bool has_filter[FILTERS];
    fr_buffer text;
} canal_decoder;

static void close_decoder(void *state) {
    canal_decoder *decoder = state;
    if (!decoder) return;
    for (size_t i = 0; i < FILTERS; i++)
        if (decoder->has_filter[i]) regfree(&decoder->filters[i]);
    fr_json_events_free(&decoder->events);
    fr_buffer_free(&decoder->text);
    free(decoder);
}

static fr_code compile_filter(canal_decoder *decoder, size_t which, const char *pattern,
                              fr_error *err) {
    decoder->has_filter[which] = fr_name_pattern_compile(pattern, &decoder->filters[which]);
    if (decoder->has_filter[which]) return FR_OK;
    return fr_fail(err, FR_E_INVALID, "Use POSIX extended syntax, with \\d and \\w.",
                   "'%s%s.include' is not a regular expression",
                   fr_json_rows_rules(decoder->events.rows)->option_prefix, filtered_keys[which]);
}

static fr_code open_decoder(const void *given, const fr_format_setup *setup, void **out,
                            fr_error *err) {
    const canal_config *config = given;
    canal_decoder *decoder = FR_NEW(canal_decoder);
    fr_code rc = fr_json_events_init(&decoder->events, &config->values, setup, "canal-json.", err);
    for (size_t i = 0; rc == FR_OK && i < FILTERS; i++)
        if (config->include[i]) rc = compile_filter(decoder, i, config->include[i], err);
    if (rc != FR_OK) {
        close_decoder(decoder);
        return rc;
    }
    fr_json_rows_override(decoder->events.rows, fr_json_events_put_inner, decoder);
    *out = decoder;
    return FR_OK;
}

static bool is_included(canal_decoder *decoder, const fr_json_token *event) {
    for (size_t i = 0; i < FILTERS; i++) {
        if (!decoder->has_filter[i]) continue;
        const fr_json_token *name = fr_json_member(event, filtered_keys[i]);
        fr_buffer_clear(&decoder->text);
        if (name) fr_buffer_add(&decoder->text, name->text.data, name->text.size);
        if (regexec(&decoder->filters[i], fr_buffer_str(&decoder->text), 0, NULL, 0) != 0)
            return false;
    }
    return true;
}

/* Leaves *data NULL for an event that changes none of our rows. */
static fr_code unwrap(canal_decoder *decoder, fr_bytes message, const fr_json_token **event,
                      const fr_json_token **data, fr_error *err) {
    *data = NULL;
    if (message.size == 0) return FR_OK;
    FR_TRY(fr_json_tape_parse(decoder->events.tape, message, event, err));
    const fr_json_token *type = fr_json_member(*event, "type");
    const fr_json_token *is_ddl = fr_json_member(*event, "isDdl");
    if (!type) return fr_fail(err, FR_E_DATA, NULL, "it is not a Canal event: it has no \"type\"");
    if (!is_included(decoder, *event)) return FR_OK;
    if (fr_json_is_text(type, "TRUNCATE")) return fr_envelope_refuse_truncate(err);
    if ((is_ddl && is_ddl->text.size == strlen("true")) || fr_json_is_text(type, "QUERY") ||
        fr_json_is_text(type, "CREATE") || fr_json_is_text(type, "TIDB_WATERMARK"))
        return FR_OK;
    *data = fr_json_member(*event, "data");
    if (*data && (*data)->kind == FR_JSON_ARRAY) return FR_OK;
    return fr_fail(err, FR_E_DATA, NULL, "the %s event has no array of \"data\"",
                   fr_excerpt_of(type->text).text);
}

static fr_code add_row(canal_decoder *decoder, const fr_json_token *image, fr_change change,
                       fr_batch *batch, fr_error *err) {
    size_t row = fr_batch_add_row(batch);
    batch->changes[row] = (uint8_t)change;
    return fr_json_rows_fill(decoder->events.rows, image, batch, row, err);
}

/* "old" has, for each row, only the columns that changed. */
static fr_code add_updates(canal_decoder *decoder, const fr_json_token *data,
                           const fr_json_token *old, fr_batch *batch, fr_error *err) {
    const fr_json_token *changed = old && old->kind == FR_JSON_ARRAY ? old + 1 : NULL;
    FR_EACH_JSON_ITEM (image, data) {
        if (!changed || changed == old + old->span)
            return fr_fail(err, FR_E_DATA, NULL, "the update has fewer \"old\" rows than new ones");
        FR_TRY(add_row(decoder, image, FR_CHANGE_UPDATE_BEFORE, batch, err));
        FR_TRY(fr_json_rows_fill(decoder->events.rows, changed, batch, batch->rows - 1, err));
        FR_TRY(add_row(decoder, image, FR_CHANGE_UPDATE_AFTER, batch, err));
        changed += changed->span;
    }
    return FR_OK;
}

static fr_code decode(void *state, fr_bytes message, fr_batch *batch, size_t row, fr_error *err) {
    canal_decoder *decoder = state;
    const fr_json_token *event = NULL;
    const fr_json_token *data = NULL;
    FR_TRY(unwrap(decoder, message, &event, &data, err));
    if (!data) return FR_OK;
    const fr_json_token *type = fr_json_member(event, "type");
    bool deletes = fr_json_is_text(type, "DELETE");
    if (fr_json_is_text(type, "UPDATE")) {
        FR_TRY(add_updates(decoder, data, fr_json_member(event, "old"), batch, err));
    } else if (deletes || fr_json_is_text(type, "INSERT")) {
        FR_EACH_JSON_ITEM (image, data)
            FR_TRY(
                add_row(decoder, image, deletes ? FR_CHANGE_DELETE : FR_CHANGE_INSERT, batch, err));
    } else {
        return fr_fail(err, FR_E_DATA, NULL, "%s is not one of Canal's types",
                       fr_excerpt_of(type->text).text);
    }
    return fr_envelope_metadata_fill(&decoder->events.metadata, event, NULL, batch, row, err);
}

/* Canal writes every value as a string. */
static fr_code observe(void *state, fr_bytes message, fr_error *err) {
    fr_json_events *events = state;
    const fr_json_token *event = NULL;
    const fr_json_token *data = NULL;
    FR_TRY(unwrap(state, message, &event, &data, err));
    if (!data) return FR_OK;
    FR_EACH_JSON_ITEM (image, data) {
        if (image->kind != FR_JSON_OBJECT) continue;
        FR_EACH_JSON_KEY (key, image) {
            fr_shape *field = fr_shape_field(events->arena, &events->shape, key->text);
            if (field && key[1].kind != FR_JSON_NULL) fr_shape_see_text(field, key[1].text);
        }
    }
    return FR_OK;
}

/* As in Flink, an update is a delete and then an insert. */
static fr_code open_encoder(const void *given, const fr_format_setup *setup, void **out,
                            fr_error *err) {
    static const fr_json_envelope envelopes[] = {{"{\"data\":[", "],\"type\":\"INSERT\"}"},
                                                 {"{\"data\":[", "],\"type\":\"DELETE\"}"}};
    return fr_json_encoder_open(given, setup, envelopes, out, err);
}

const fr_format fr_canal_json_format = {
    FR_JSON_EVENTS_FORMAT,
    .name = "canal-json",
    .help = "Canal's change events in JSON.",
    .options = options,
    .config_size = sizeof(canal_config),
    .metadata = metadata,
    .open_decoder = open_decoder,
    .decode = decode,
    .close_decoder = close_decoder,
    .observe = observe,
    .open_encoder = open_encoder,
};
