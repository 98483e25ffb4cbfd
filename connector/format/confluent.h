/* The parts of the Schema Registry formats: their options, and their encoder. */
#ifndef FR_FORMAT_CONFLUENT_H
#define FR_FORMAT_CONFLUENT_H

#include "format/avro_rows.h"
#include "format/schema_registry.h"

enum { FR_CONFLUENT_FRAME = 5 }; /* a zero byte and a schema's id */

typedef struct fr_confluent_config {
    fr_avro_config shared;
    const char *url, *old_url, *subject;
    fr_http_settings http;
} fr_confluent_config;

extern const fr_option fr_confluent_options[];
/* `prefix` goes before the options' names in messages. It does not connect. */
FR_NODISCARD fr_code fr_confluent_open_registry(const fr_confluent_config *config,
                                                const char *prefix, fr_schema_registry **out,
                                                fr_error *err);

/* The callbacks of fr_format. The schema is registered with the first message. */
fr_code fr_confluent_open_encoder(const void *config, const fr_format_setup *setup, void **out,
                                  fr_error *err);
fr_code fr_confluent_open_change_encoder(const void *config, const fr_format_setup *setup,
                                         void **out, fr_error *err);
fr_code fr_confluent_encode(void *state, const fr_batch *batch, size_t row, fr_bytes *message,
                            fr_error *err);
void fr_confluent_close_encoder(void *state);

#endif
