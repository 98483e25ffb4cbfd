/* The `debezium-json` format. */
#include "format/formats.h"

#include "core/base64.h"
#include "core/number.h"
#include "format/json_events.h"
#include "format/json_writer.h"
#include "format/logical.h"

#include <stdlib.h>
#include <string.h>

typedef struct debezium_config {
    fr_json_config values;
    bool schema_include;
} debezium_config;

static const fr_option options[] = {
    {.name = "schema-include",
     .type = FR_OPT_BOOL,
     .fallback = "false",
     .offset = offsetof(debezium_config, schema_include),
     .help = "Rejects a message that has no schema. One that has is recognised anyway."},
    FR_JSON_OPTIONS,
    {0},
};

typedef struct debezium_decoder {
    fr_json_events events;
    const debezium_config *config;
    const fr_json_token *images[2];
    fr_logical *logicals; /* for each target, from the message's schema */
    fr_buffer bytes;
} debezium_decoder;

static bool read_integer(const fr_json_token *token, int64_t *out) {
    fr_number number;
    fr_int128 value = 0;
    bool exact = false;
    if (!token || !fr_number_parse(token->text, &number) ||
        !fr_number_scaled(&number, 0, &value, &exact))
        return false;
    *out = (int64_t)value;
    return exact && *out == value;
}

static const fr_json_token *array_member(const fr_json_token *object, const char *key) {
    static const fr_json_token empty = {.span = 1, .kind = FR_JSON_ARRAY};
    const fr_json_token *member = fr_json_member(object, key);
    return member && member->kind == FR_JSON_ARRAY ? member : &empty;
}

static fr_logical logical_of(const fr_json_token *field) {
    const fr_json_token *name = fr_json_member(field, "name");
    fr_logical logical = name ? fr_logical_named(name->text) : (fr_logical){0};
    int64_t scale = 0;
    if (logical.kind != FR_LOGICAL_DECIMAL) return logical;
    bool known = read_integer(fr_json_member(fr_json_member(field, "parameters"), "scale"), &scale);
    logical.scale = known && scale == (int)scale ? (int)scale : -1;
    return logical;
}

static const fr_json_token *row_fields(const fr_json_token *schema) {
    const fr_json_token *parts = array_member(schema, "fields");
    FR_EACH_JSON_ITEM (part, parts) {
        if (fr_json_is_text(fr_json_member(part, "field"), "after"))
            return array_member(part, "fields");
    }
    return array_member(NULL, "");
}

static void read_schema(debezium_decoder *decoder, const fr_json_token *schema) {
    const fr_targets *targets = fr_json_rows_targets(decoder->events.rows);
    const fr_json_token *fields = row_fields(schema);
    memset(decoder->logicals, 0, targets->count * sizeof(fr_logical));
    FR_EACH_JSON_ITEM (field, fields) {
        const fr_json_token *name = fr_json_member(field, "field");
        const fr_target *target = name ? fr_targets_find(targets, name->text) : NULL;
        if (target) decoder->logicals[target - targets->items] = logical_of(field);
    }
}

static fr_code put_decimal(debezium_decoder *decoder, const fr_json_token *base64, int64_t scale,
                           fr_vector *vector, size_t row, fr_error *err) {
    fr_buffer_clear(&decoder->bytes);
    if (!base64 || base64->kind != FR_JSON_STRING ||
        !fr_base64_decode(base64->text, &decoder->bytes))
        return fr_fail(err, FR_E_DATA, NULL, "the bytes of a decimal are not in base64");
    return fr_logical_put_decimal((fr_bytes){decoder->bytes.data, decoder->bytes.size}, scale,
                                  vector, row, err);
}

static fr_code put_special(void *context, const fr_target *target, const fr_json_token *value,
                           fr_vector *vector, size_t row, bool *stored, fr_error *err) {
    debezium_decoder *decoder = context;
    fr_json_rows *rows = decoder->events.rows;
    const fr_logical *logical = &decoder->logicals[target - fr_json_rows_targets(rows)->items];
    bool is_string = value->kind == FR_JSON_STRING;
    bool is_number_column = fr_data_is_number(target->type->kind);
    int64_t integer = 0;
    *stored = true;
    if (is_string && fr_debezium_is_placeholder(value->text)) {
        vector->states[row] = FR_VALUE_UNCHANGED;
        return FR_OK;
    }
    if (logical->unit && target->type->kind != FR_DATA_JSON && read_integer(value, &integer))
        return fr_logical_put_count(logical, integer, vector, row, err);
    if (logical->kind == FR_LOGICAL_DECIMAL && is_string && target->type->kind != FR_DATA_BYTES)
        return put_decimal(decoder, value, logical->scale, vector, row, err);
    if ((is_number_column || logical->kind == FR_LOGICAL_SCALED_DECIMAL) &&
        read_integer(fr_json_member(value, "scale"), &integer))
        return put_decimal(decoder, fr_json_member(value, "value"), integer, vector, row, err);
    if (!is_string || !is_number_column)
        return fr_json_events_put_inner(context, target, value, vector, row, stored, err);
    fr_code rc = fr_json_rows_put(rows, target, value, vector, row, err);
    if (rc != FR_OK)
        fr_error_hint(err,
                      "If it is a decimal in base64, have Debezium include schemas, or set its "
                      "decimal.handling.mode to string.");
    return rc;
}

static void close_decoder(void *state) {
    debezium_decoder *decoder = state;
    if (!decoder) return;
    fr_json_events_free(&decoder->events);
    fr_buffer_free(&decoder->bytes);
    free(decoder);
}

static fr_code open_decoder(const void *config, const fr_format_setup *setup, void **out,
                            fr_error *err) {
    debezium_decoder *decoder = FR_NEW(debezium_decoder);
    fr_json_events *events = &decoder->events;
    if (fr_json_events_init(events, config, setup, "debezium-json.", err) != FR_OK) {
        close_decoder(decoder);
        return err->code;
    }
    decoder->config = config;
    decoder->logicals = fr_arena_alloc(events->arena, setup->column_count, sizeof(fr_logical));
    fr_json_rows_rules(events->rows)->days_are_dates = true;
    fr_json_rows_override(events->rows, put_special, decoder);
    *out = decoder;
    return FR_OK;
}

static fr_code read_image(void *state, bool after, fr_batch *batch, size_t row, fr_error *err) {
    debezium_decoder *decoder = state;
    return fr_json_rows_fill(decoder->events.rows, decoder->images[after], batch, row, err);
}

/* Leaves *event NULL for the tombstone that follows a delete, however it is written. */
static fr_code unwrap(debezium_decoder *decoder, fr_bytes message, const fr_json_token **event,
                      const fr_json_token **schema, fr_error *err) {
    const fr_json_token *root = NULL;
    *event = *schema = NULL;
    if (message.size == 0) return FR_OK;
    FR_TRY(fr_json_tape_parse(decoder->events.tape, message, &root, err));
    if (root->kind == FR_JSON_NULL) return FR_OK;
    bool wrapped = false;
    if (root->kind == FR_JSON_OBJECT)
        FR_EACH_JSON_KEY (key, root) wrapped |= fr_json_is_text(key, "payload");
    *event = wrapped ? fr_json_member(root, "payload") : root;
    *schema = fr_json_member(root, "schema");
    if (wrapped || !decoder->config->schema_include) return FR_OK;
    return fr_fail(err, FR_E_DATA, NULL,
                   "the message has no \"schema\" and \"payload\", but '%sschema-include' is set",
                   fr_json_rows_rules(decoder->events.rows)->option_prefix);
}

static fr_code decode(void *state, fr_bytes message, fr_batch *batch, size_t row, fr_error *err) {
    debezium_decoder *decoder = state;
    const fr_json_token *payload = NULL;
    const fr_json_token *schema = NULL;
    FR_TRY(unwrap(decoder, message, &payload, &schema, err));
    if (!payload) return FR_OK;
    read_schema(decoder, schema);
    const fr_json_token *operation = fr_json_member(payload, "op");
    decoder->images[false] = fr_json_member(payload, "before");
    decoder->images[true] = fr_json_member(payload, "after");
    fr_debezium_event event = {operation ? operation->text : (fr_bytes){0}, decoder->images[false],
                               decoder->images[true], read_image, decoder};
    FR_TRY(fr_debezium_add_rows(&event, fr_json_rows_targets(decoder->events.rows), batch, err));
    return fr_envelope_metadata_fill(&decoder->events.metadata, payload, schema, batch, row, err);
}

static fr_code observe(void *state, fr_bytes message, fr_error *err) {
    debezium_decoder *decoder = state;
    fr_json_events *events = &decoder->events;
    const fr_json_token *payload = NULL;
    const fr_json_token *schema = NULL;
    FR_TRY(unwrap(decoder, message, &payload, &schema, err));
    const fr_json_token *after = fr_json_member(payload, "after");
    if (after) fr_shape_see_json(events->arena, &events->shape, after);
    const fr_json_token *fields = row_fields(schema);
    FR_EACH_JSON_ITEM (field, fields) {
        const fr_json_token *name = fr_json_member(field, "field");
        fr_logical logical = logical_of(field);
        fr_shape *shape = name ? fr_shape_field(events->arena, &events->shape, name->text) : NULL;
        if (!shape || logical.kind == FR_LOGICAL_NONE) continue;
        shape->is_declared = true;
        shape->declared = fr_logical_column(&logical);
    }
    return FR_OK;
}

/* As in Flink, an update is a delete and then a create. */
static fr_code open_encoder(const void *given, const fr_format_setup *setup, void **out,
                            fr_error *err) {
    static const fr_json_envelope whole[] = {{"{\"before\":null,\"after\":", ",\"op\":\"c\"}"},
                                             {"{\"before\":", ",\"after\":null,\"op\":\"d\"}"}};
    static const fr_json_envelope without_nulls[] = {{"{\"after\":", ",\"op\":\"c\"}"},
                                                     {"{\"before\":", ",\"op\":\"d\"}"}};
    const debezium_config *config = given;
    if (config->schema_include) {
        return fr_fail(err, FR_E_UNSUPPORTED, "Remove it, or use 'debezium-avro-confluent'.",
                       "'%sschema-include' is only for reading",
                       fr_option_prefix(setup, "debezium-json."));
    }
    return fr_json_encoder_open(&config->values, setup,
                                config->values.omit_nulls ? without_nulls : whole, out, err);
}

const fr_format fr_debezium_json_format = {
    FR_JSON_EVENTS_FORMAT,
    .name = "debezium-json",
    .help = "Debezium's change events in JSON, with or without their schema.",
    .options = options,
    .config_size = sizeof(debezium_config),
    .metadata = fr_debezium_metadata,
    .open_decoder = open_decoder,
    .decode = decode,
    .close_decoder = close_decoder,
    .observe = observe,
    .open_encoder = open_encoder,
};
