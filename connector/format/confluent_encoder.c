#include "format/confluent.h"

#include <stdlib.h>

#include "format/avro_writer.h"

typedef struct confluent_encoder {
    fr_avro_writer writer;
    fr_schema_registry *registry;
    const char *subject;
    fr_buffer message; /* keeps its frame, once the schema is registered */
} confluent_encoder;

static fr_code prepare(confluent_encoder *encoder, const fr_confluent_config *config,
                       const fr_format_setup *setup, fr_avro_writing how, fr_error *err) {
    const char *prefix = fr_option_prefix(setup, how.usual_prefix);
    FR_TRY(fr_avro_writer_init(&encoder->writer, &config->shared, setup, how, err));
    FR_TRY(fr_confluent_open_registry(config, prefix, &encoder->registry, err));
    encoder->subject = config->subject ? config->subject : setup->subject;
    if (encoder->subject) return FR_OK;
    return fr_fail(err, FR_E_INVALID, "Only a sink with one topic has a usual subject.",
                   "'%ssubject' is required", prefix);
}

static fr_code open_either(const void *config, const fr_format_setup *setup, fr_avro_writing how,
                           void **out, fr_error *err) {
    confluent_encoder *encoder = FR_NEW(confluent_encoder);
    fr_code rc = prepare(encoder, config, setup, how, err);
    if (rc != FR_OK) fr_confluent_close_encoder(encoder);
    *out = rc == FR_OK ? encoder : NULL;
    return rc;
}

fr_code fr_confluent_open_encoder(const void *config, const fr_format_setup *setup, void **out,
                                  fr_error *err) {
    return open_either(config, setup, (fr_avro_writing){"avro-confluent.", false, true}, out, err);
}

fr_code fr_confluent_open_change_encoder(const void *config, const fr_format_setup *setup,
                                         void **out, fr_error *err) {
    return open_either(config, setup, (fr_avro_writing){"debezium-avro-confluent.", true, true},
                       out, err);
}

fr_code fr_confluent_encode(void *state, const fr_batch *batch, size_t row, fr_bytes *message,
                            fr_error *err) {
    confluent_encoder *encoder = state;
    fr_buffer *out = &encoder->message;
    if (out->size == 0) {
        uint32_t id = 0;
        FR_TRY(fr_schema_registry_add(encoder->registry, encoder->subject,
                                      encoder->writer.schema_text, &id, err));
        fr_buffer_char(out, 0);
        for (int shift = 24; shift >= 0; shift -= 8) fr_buffer_char(out, (char)(id >> shift));
    }
    out->size = FR_CONFLUENT_FRAME;
    FR_TRY(fr_avro_write_row(&encoder->writer, batch, row, out, err));
    *message = (fr_bytes){out->data, out->size};
    return FR_OK;
}

void fr_confluent_close_encoder(void *state) {
    confluent_encoder *encoder = state;
    fr_avro_writer_free(&encoder->writer);
    fr_schema_registry_close(encoder->registry);
    fr_buffer_free(&encoder->message);
    free(encoder);
}
