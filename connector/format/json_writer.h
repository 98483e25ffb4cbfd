/* Columns as JSON, byte for byte as Flink writes them: a key's bytes choose its partition. */
#ifndef FR_FORMAT_JSON_WRITER_H
#define FR_FORMAT_JSON_WRITER_H

#include "format/json_rows.h"

/* What goes round a row in a format of change events. */
typedef struct fr_json_envelope {
    const char *before, *after;
} fr_json_envelope;

/* `envelopes` is NULL, or has one for a row that comes and then one for a row that goes. */
FR_NODISCARD fr_code fr_json_encoder_open(const fr_json_config *config,
                                          const fr_format_setup *setup,
                                          const fr_json_envelope *envelopes, void **encoder,
                                          fr_error *err);
fr_code fr_json_encode(void *encoder, const fr_batch *batch, size_t row, fr_bytes *message,
                       fr_error *err);
void fr_json_encoder_close(void *encoder);

/* Fails if the column has a MAP whose keys are nested. */
FR_NODISCARD fr_code fr_json_check_writable(const fr_data_type *column, fr_error *err);
void fr_json_write_value(fr_buffer *out, const fr_json_config *config, const fr_vector *vector,
                         size_t row);
/* The text of a value that is neither NULL nor nested, without quotes. Returns whether it is a
 * number or a boolean, which JSON leaves bare. */
bool fr_json_write_scalar(fr_buffer *out, const fr_json_config *config, const fr_vector *vector,
                          size_t row);

#endif
