/* The `avro` format: bare records in messages, and container files. */
#include "format/formats.h"

#include "format/avro_container.h"
#include "format/avro_file.h"
#include "format/avro_writer.h"

#include <stdlib.h>

typedef struct avro_config {
    fr_avro_config shared;
    int json_encoding, packing;
} avro_config;

static const char *const encodings[] = {"binary", "json", NULL};
static const fr_option options[] = {
    {.name = "schema",
     .offset = offsetof(fr_avro_config, schema),
     .help = "The schema that records are written with; unless set, the one that Flink makes "
             "from the columns. A file that is read has its own, and this gives only defaults and "
             "aliases."},
    FR_AVRO_UNIT_OPTION,
    {.name = "encoding",
     .type = FR_OPT_CHOICE,
     .fallback = "binary",
     .choices = encodings,
     .offset = offsetof(avro_config, json_encoding),
     .help = "Only 'binary' is supported."},
    {.name = "codec",
     .type = FR_OPT_CHOICE,
     .fallback = "snappy",
     .choices = fr_avro_packing_names,
     .offset = offsetof(avro_config, packing),
     .help = "Of the files that are written."},
    FR_AVRO_MAPPING_OPTION,
    {0},
};

typedef struct avro_decoder {
    fr_avro_rows rows;
    const fr_avro_plan *plan;
    bool guessed; /* the schema was made from the columns */
    fr_avro_container container;
} avro_decoder;

static void close_decoder(void *state) {
    avro_decoder *decoder = state;
    if (!decoder) return;
    fr_avro_rows_free(&decoder->rows);
    fr_avro_container_free(&decoder->container);
    free(decoder);
}

static fr_code plan_messages(avro_decoder *decoder, fr_error *err) {
    fr_avro_rows *rows = &decoder->rows;
    const fr_avro_type *writer = rows->given;
    bool complete = false;
    decoder->guessed = !writer;
    if (!writer) FR_TRY(fr_avro_type_of_columns(rows->arena, &rows->targets, &writer, err));
    return fr_avro_plan_make(rows, writer, NULL, rows->arena, &decoder->plan, &complete, err);
}

static fr_code check_encoding(const avro_config *config, fr_error *err) {
    if (config->json_encoding)
        return fr_fail(err, FR_E_UNSUPPORTED, "The json format reads it if it has no unions.",
                       "Avro's JSON encoding is not supported");
    return FR_OK;
}

static fr_code open_decoder(const void *given, const fr_format_setup *setup, void **out,
                            fr_error *err) {
    const avro_config *config = given;
    FR_TRY(check_encoding(config, err));
    avro_decoder *decoder = FR_NEW(avro_decoder);
    fr_code rc = fr_avro_rows_init(&decoder->rows, &config->shared, setup, "avro.", err);
    if (rc == FR_OK && !setup->in_file) rc = plan_messages(decoder, err);
    if (rc == FR_OK)
        *out = decoder;
    else
        close_decoder(decoder);
    return rc;
}

static fr_code decode(void *state, fr_bytes message, fr_batch *batch, size_t row, fr_error *err) {
    avro_decoder *decoder = state;
    FR_TRY(fr_check_message_size(message, err));
    if (!decoder->plan) return fr_refuse_without_header(err);
    fr_avro_cursor cursor = fr_avro_cursor_of(message);
    fr_code rc = fr_avro_rows_fill(&decoder->rows, decoder->plan, &cursor, batch,
                                   fr_decoded_row(batch, row), err);
    if (rc == FR_OK) rc = fr_avro_read_end(&cursor, err);
    if (rc != FR_OK && decoder->guessed)
        fr_error_hint(
            err,
            "The schema is made from the columns. Give the writer's in '%sschema', or use "
            "'avro-confluent' for messages that name theirs in a registry.",
            decoder->rows.rules.option_prefix);
    return rc;
}

static fr_code split(void *state, fr_bytes input, bool at_end, fr_bytes *message, size_t *used,
                     fr_error *err) {
    (void)at_end;
    avro_decoder *decoder = state;
    FR_TRY(fr_avro_container_split(&decoder->container, input, message, used, err));
    if (decoder->plan || !decoder->container.writer) return FR_OK;
    bool complete = false;
    return fr_avro_plan_make(&decoder->rows, decoder->container.writer, decoder->rows.given,
                             decoder->rows.arena, &decoder->plan, &complete, err);
}

static fr_code observe(void *state, fr_bytes message, fr_error *err) {
    (void)state, (void)message, (void)err;
    return FR_OK; /* the schema says it all */
}

static fr_code describe(void *state, fr_schema *out, fr_error *err) {
    avro_decoder *decoder = state;
    const fr_avro_type *type =
        decoder->container.writer ? decoder->container.writer : decoder->rows.given;
    if (!type)
        return fr_fail(err, FR_E_INVALID, "Give it in 'avro.schema'.",
                       "bare Avro messages do not carry their schema");
    *out = fr_avro_columns_of_type(decoder->rows.arena, type);
    return FR_OK;
}

typedef struct avro_encoder {
    const avro_config *config;
    fr_avro_writer writer;
    fr_buffer record;
    fr_avro_file file;
} avro_encoder;

static void close_encoder(void *state) {
    avro_encoder *encoder = state;
    fr_avro_writer_free(&encoder->writer);
    fr_avro_file_close(&encoder->file);
    fr_buffer_free(&encoder->record);
    free(encoder);
}

static fr_code open_encoder(const void *given, const fr_format_setup *setup, void **out,
                            fr_error *err) {
    FR_TRY(check_encoding(given, err));
    avro_encoder *encoder = FR_NEW(avro_encoder);
    encoder->config = given;
    fr_avro_writing how = {"avro.", .publishes_schema = setup->in_file};
    fr_code rc = fr_avro_writer_init(&encoder->writer, given, setup, how, err);
    if (rc != FR_OK) close_encoder(encoder);
    *out = rc == FR_OK ? encoder : NULL;
    return rc;
}

static fr_code encode(void *state, const fr_batch *batch, size_t row, fr_bytes *message,
                      fr_error *err) {
    avro_encoder *encoder = state;
    fr_buffer_clear(&encoder->record);
    FR_TRY(fr_avro_write_row(&encoder->writer, batch, row, &encoder->record, err));
    *message = (fr_bytes){fr_buffer_str(&encoder->record), encoder->record.size};
    return FR_OK;
}

static fr_code create_file(void *state, const char *path, fr_error *err) {
    avro_encoder *encoder = state;
    return fr_avro_file_create(&encoder->file, path, encoder->writer.schema_text, NULL,
                               (fr_avro_packing)encoder->config->packing, err);
}

static fr_code write_file(void *state, const fr_batch *batch, size_t row, int64_t *size,
                          fr_error *err) {
    fr_avro_file *file = &((avro_encoder *)state)->file;
    fr_bytes record;
    FR_TRY(encode(state, batch, row, &record, err));
    FR_TRY(fr_avro_file_add(file, record, err));
    *size = file->out.size + (int64_t)file->block.size;
    return FR_OK;
}

static fr_code finish_file(void *state, fr_error *err) {
    return fr_avro_file_finish(&((avro_encoder *)state)->file, err);
}

const fr_format fr_avro_format = {
    .abi_version = FR_FORMAT_ABI,
    .struct_size = sizeof(fr_format),
    .name = "avro",
    .help = "A bare Avro record, or a record of an Avro container file, is a row.",
    .options = options,
    .config_size = sizeof(avro_config),
    .open_decoder = open_decoder,
    .decode = decode,
    .close_decoder = close_decoder,
    .split = split,
    .observe = observe,
    .describe = describe,
    .open_encoder = open_encoder,
    .encode = encode,
    .close_encoder = close_encoder,
    .create_file = create_file,
    .write_file = write_file,
    .finish_file = finish_file,
};
