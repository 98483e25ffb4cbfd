/* The `avro-confluent` and `debezium-avro-confluent` formats: a zero byte, a schema's id in the
 * registry, then an Avro record. */
#include "format/formats.h"

#include "format/confluent.h"
#include "format/envelope.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_CACHED = 1000 };
/* A run of messages with one unknown id costs one request, and the id may still turn up. */
#define FAILURE_LASTS (5 * FR_SECOND)

enum { BEFORE, AFTER, IMAGES };
static const char *const image_names[] = {"before", "after"};

typedef struct known_schema {
    uint32_t id;
    fr_arena *arena;
    fr_avro_schema *writer_schema, *reader_schema;
    const fr_avro_type *writer;
    const fr_avro_plan *plans[IMAGES]; /* without an envelope, just the first */
    fr_error *failure;                 /* why its messages are bad, or NULL */
    fr_micros failed_at;
} known_schema;

typedef struct confluent_decoder {
    const fr_confluent_config *config;
    bool enveloped;
    fr_avro_rows rows;
    fr_schema_registry *registry;
    known_schema *known; /* MOST_CACHED of them */
    size_t known_count;
    const known_schema *last;

    fr_envelope_metadata metadata;
    fr_avro_cursor images[IMAGES];
    fr_json_tape *tape;
    fr_buffer json;
} confluent_decoder;

static void forget(confluent_decoder *decoder, size_t index) {
    known_schema *schema = &decoder->known[index];
    fr_avro_schema_free(schema->writer_schema);
    fr_avro_schema_free(schema->reader_schema);
    fr_arena_free(schema->arena);
    *schema = decoder->known[--decoder->known_count];
    decoder->last = NULL;
}

static void close_decoder(void *state) {
    confluent_decoder *decoder = state;
    if (!decoder) return;
    while (decoder->known_count > 0) forget(decoder, 0);
    free(decoder->known);
    fr_schema_registry_close(decoder->registry);
    fr_avro_rows_free(&decoder->rows);
    fr_envelope_metadata_free(&decoder->metadata);
    fr_json_tape_free(decoder->tape);
    fr_buffer_free(&decoder->json);
    free(decoder);
}

static fr_code open_either(const void *config, const fr_format_setup *setup, bool enveloped,
                           void **out, fr_error *err) {
    confluent_decoder *decoder = FR_NEW(confluent_decoder);
    *decoder = (confluent_decoder){.config = config,
                                   .enveloped = enveloped,
                                   .known = fr_alloc(MOST_CACHED, sizeof(known_schema))};
    fr_code rc = fr_avro_rows_init(&decoder->rows, config, setup,
                                   enveloped ? "debezium-avro-confluent." : "avro-confluent.", err);
    if (rc == FR_OK) rc = fr_envelope_metadata_init(&decoder->metadata, setup, err);
    if (rc == FR_OK)
        rc = fr_confluent_open_registry(config, decoder->rows.rules.option_prefix,
                                        &decoder->registry, err);
    if (rc == FR_OK)
        *out = decoder;
    else
        close_decoder(decoder);
    return rc;
}

static fr_code open_plain(const void *config, const fr_format_setup *setup, void **out,
                          fr_error *err) {
    return open_either(config, setup, false, out, err);
}

static fr_code open_enveloped(const void *config, const fr_format_setup *setup, void **out,
                              fr_error *err) {
    return open_either(config, setup, true, out, err);
}

static fr_code make_plans(confluent_decoder *decoder, known_schema *schema,
                          const fr_avro_type *reader, bool *complete, fr_error *err) {
    if (!decoder->enveloped)
        return fr_avro_plan_make(&decoder->rows, schema->writer, reader, schema->arena,
                                 schema->plans, complete, err);
    for (size_t i = 0; i < IMAGES; i++) {
        const fr_avro_member *image = fr_avro_field(schema->writer, image_names[i]);
        const fr_avro_member *wanted = fr_avro_field(reader, image_names[i]);
        if (!image)
            return fr_fail(err, FR_E_DATA, NULL,
                           "it is not a Debezium event: its schema has no field \"%s\"",
                           image_names[i]);
        FR_TRY(fr_avro_plan_make(&decoder->rows, image->type, wanted ? wanted->type : NULL,
                                 schema->arena, &schema->plans[i], complete, err));
    }
    return FR_OK;
}

static fr_code learn(confluent_decoder *decoder, known_schema *schema, fr_error *err) {
    const fr_avro_type *reader = decoder->rows.given;
    bool complete = false;
    FR_TRY(fr_schema_registry_by_id(decoder->registry, schema->id, schema->writer_schema,
                                    &schema->writer, err));
    FR_TRY(make_plans(decoder, schema, reader, &complete, err));
    if (complete || reader) return FR_OK;
    schema->reader_schema = fr_avro_schema_new();
    FR_TRY(fr_schema_registry_latest(decoder->registry, decoder->config->subject, schema->id,
                                     schema->reader_schema, &reader, err));
    return make_plans(decoder, schema, reader, &complete, err);
}

static fr_code add_schema(confluent_decoder *decoder, uint32_t id, fr_error *err) {
    if (decoder->known_count == MOST_CACHED) forget(decoder, id % MOST_CACHED);
    known_schema *schema = &decoder->known[decoder->known_count++];
    *schema = (known_schema){id, fr_arena_new(), fr_avro_schema_new()};
    fr_code rc = learn(decoder, schema, err);
    if (fr_is_bad_message(rc)) {
        schema->failure = fr_arena_copy(schema->arena, err, sizeof *err);
        schema->failed_at = fr_monotonic();
    } else if (rc != FR_OK) {
        forget(decoder, decoder->known_count - 1);
    }
    return rc;
}

/* A version that is newer than any seen so far may bring defaults for the older ones. */
static void forget_older_readers(confluent_decoder *decoder, uint32_t id) {
    for (size_t i = decoder->known_count; i-- > 0;)
        if (decoder->known[i].reader_schema && decoder->known[i].id < id) forget(decoder, i);
}

static known_schema *find_known(confluent_decoder *decoder, uint32_t id) {
    for (size_t i = 0; i < decoder->known_count; i++) {
        known_schema *schema = &decoder->known[i];
        if (schema->id != id) continue;
        if (!schema->failure || fr_monotonic() - schema->failed_at < FAILURE_LASTS) return schema;
        forget(decoder, i);
        break;
    }
    return NULL;
}

/* Leaves the message's schema in decoder->last, and the cursor at its record. */
static fr_code read_frame(confluent_decoder *decoder, fr_bytes message, fr_avro_cursor *cursor,
                          fr_error *err) {
    FR_TRY(fr_check_message_size(message, err));
    if (message.size < FR_CONFLUENT_FRAME || message.data[0] != 0)
        return fr_fail(err, FR_E_DATA, "Was it written with a Schema Registry serializer?",
                       "the message does not start with a zero byte and a schema's id");
    uint32_t id = 0;
    for (size_t at = 1; at < FR_CONFLUENT_FRAME; at++) id = id << 8 | (uint8_t)message.data[at];
    *cursor = fr_avro_cursor_of(
        (fr_bytes){message.data + FR_CONFLUENT_FRAME, message.size - FR_CONFLUENT_FRAME});
    if (decoder->last && decoder->last->id == id) return FR_OK;
    const known_schema *schema = find_known(decoder, id);
    if (!schema) {
        FR_TRY(add_schema(decoder, id, err));
        forget_older_readers(decoder, id);
        schema = find_known(decoder, id);
    }
    if (schema->failure) {
        *err = *schema->failure;
        return err->code;
    }
    decoder->last = schema;
    return FR_OK;
}

static fr_code decode_plain(void *state, fr_bytes message, fr_batch *batch, size_t row,
                            fr_error *err) {
    confluent_decoder *decoder = state;
    fr_avro_cursor cursor;
    FR_TRY(read_frame(decoder, message, &cursor, err));
    FR_TRY(fr_avro_rows_fill(&decoder->rows, decoder->last->plans[0], &cursor, batch,
                             fr_decoded_row(batch, row), err));
    return fr_avro_read_end(&cursor, err);
}

static fr_code read_image(void *state, bool after, fr_batch *batch, size_t row, fr_error *err) {
    confluent_decoder *decoder = state;
    return fr_avro_rows_fill(&decoder->rows, decoder->last->plans[after], &decoder->images[after],
                             batch, row, err);
}

/* Notes where the images are, and writes the other fields as JSON if metadata is wanted. */
static fr_code read_envelope_field(confluent_decoder *decoder, const fr_avro_member *field,
                                   fr_avro_cursor *cursor, fr_debezium_event *event,
                                   fr_error *err) {
    fr_avro_cursor inside = *cursor;
    const fr_avro_type *type = field->type;
    FR_TRY(fr_avro_read_branch(&inside, &type, err));
    for (size_t i = 0; i < IMAGES; i++) {
        if (strcmp(field->name, image_names[i]) != 0) continue;
        decoder->images[i] = *cursor;
        *(i == AFTER ? &event->has_after : &event->has_before) = type->kind != FR_AVRO_NULL;
        return fr_avro_walk(cursor, field->type, NULL, err);
    }
    if (strcmp(field->name, "op") == 0 && type->kind == FR_AVRO_STRING)
        FR_TRY(fr_avro_read_string(&inside, &event->operation, err));
    fr_buffer *json = decoder->metadata.rows ? &decoder->json : NULL;
    if (json) {
        fr_buffer_char(json, json->size ? ',' : '{');
        fr_buffer_json_string(json, field->name, strlen(field->name));
        fr_buffer_char(json, ':');
    }
    return fr_avro_walk(cursor, field->type, json, err);
}

static fr_code decode_enveloped(void *state, fr_bytes message, fr_batch *batch, size_t row,
                                fr_error *err) {
    confluent_decoder *decoder = state;
    if (message.size == 0) return FR_OK; /* the tombstone that follows a delete */
    fr_avro_cursor cursor;
    FR_TRY(read_frame(decoder, message, &cursor, err));
    const fr_avro_type *envelope = decoder->last->writer;
    fr_debezium_event event = {.read_image = read_image, .context = decoder};
    fr_buffer_clear(&decoder->json);
    for (size_t i = 0; i < envelope->count; i++)
        FR_TRY(read_envelope_field(decoder, &envelope->members[i], &cursor, &event, err));
    FR_TRY(fr_avro_read_end(&cursor, err));
    FR_TRY(fr_debezium_add_rows(&event, &decoder->rows.targets, batch, err));
    if (!decoder->metadata.rows) return FR_OK;
    const fr_json_token *root = NULL;
    if (!decoder->tape) decoder->tape = fr_json_tape_new();
    fr_buffer_char(&decoder->json, '}');
    FR_TRY(fr_json_tape_parse(decoder->tape, (fr_bytes){decoder->json.data, decoder->json.size},
                              &root, err));
    return fr_envelope_metadata_fill(&decoder->metadata, root, NULL, batch, row, err);
}

static fr_code observe(void *state, fr_bytes message, fr_error *err) {
    fr_avro_cursor cursor;
    return read_frame(state, message, &cursor, err);
}

static fr_code describe(void *state, fr_schema *out, fr_error *err) {
    (void)err;
    confluent_decoder *decoder = state;
    const known_schema *newest = NULL;
    for (size_t i = 0; i < decoder->known_count; i++) {
        const known_schema *schema = &decoder->known[i];
        if (!schema->failure && (!newest || schema->id > newest->id)) newest = schema;
    }
    *out = (fr_schema){0};
    if (!newest) return FR_OK;
    const fr_avro_type *type = newest->writer;
    if (decoder->enveloped) type = fr_avro_field(type, image_names[AFTER])->type;
    *out = fr_avro_columns_of_type(decoder->rows.arena, type);
    return FR_OK;
}

const fr_format fr_avro_confluent_format = {
    .abi_version = FR_FORMAT_ABI,
    .struct_size = sizeof(fr_format),
    .name = "avro-confluent",
    .help = "An Avro record whose schema is in a Confluent Schema Registry is a row.",
    .options = fr_confluent_options,
    .config_size = sizeof(fr_confluent_config),
    .open_decoder = open_plain,
    .decode = decode_plain,
    .close_decoder = close_decoder,
    .observe = observe,
    .describe = describe,
    .open_encoder = fr_confluent_open_encoder,
    .encode = fr_confluent_encode,
    .close_encoder = fr_confluent_close_encoder,
};

const fr_format fr_debezium_avro_format = {
    .abi_version = FR_FORMAT_ABI,
    .struct_size = sizeof(fr_format),
    .name = "debezium-avro-confluent",
    .help = "Debezium's change events in Avro, with their schemas in a Schema Registry.",
    .flags = FR_FORMAT_CHANGES,
    .options = fr_confluent_options,
    .config_size = sizeof(fr_confluent_config),
    .metadata = fr_debezium_metadata,
    .open_decoder = open_enveloped,
    .decode = decode_enveloped,
    .close_decoder = close_decoder,
    .observe = observe,
    .describe = describe,
    .open_encoder = fr_confluent_open_change_encoder,
    .encode = fr_confluent_encode,
    .close_encoder = fr_confluent_close_encoder,
};
