/* The part of a decoder that debezium-json and canal-json have in common. Each one's state starts
 * with this, so the last functions serve as its callbacks. */
#ifndef FR_FORMAT_JSON_EVENTS_H
#define FR_FORMAT_JSON_EVENTS_H

#include "format/envelope.h"
#include "format/json_split.h"
#include "format/json_writer.h"
#include "format/shape.h"

typedef struct fr_json_events {
    fr_arena *arena;
    fr_json_tape *tape;
    fr_json_rows *rows;
    fr_envelope_metadata metadata;
    fr_json_splitter splitter;
    fr_shape shape;
} fr_json_events;

/* Free `events` even after a failure. */
FR_NODISCARD fr_code fr_json_events_init(fr_json_events *events, const fr_json_config *config,
                                         const fr_format_setup *setup, const char *usual_prefix,
                                         fr_error *err);
void fr_json_events_free(fr_json_events *events);

/* Both write the value of a JSON column inside a string. An fr_json_override. */
fr_code fr_json_events_put_inner(void *events, const fr_target *target, const fr_json_token *value,
                                 fr_vector *vector, size_t row, bool *stored, fr_error *err);

fr_code fr_json_events_split(void *events, fr_bytes input, bool at_end, fr_bytes *message,
                             size_t *used, fr_error *err);
fr_code fr_json_events_describe(void *events, fr_schema *out, fr_error *err);

/* The members of an fr_format that are the same for each of them. */
#define FR_JSON_EVENTS_FORMAT                                                                      \
    .abi_version = FR_FORMAT_ABI, .struct_size = sizeof(fr_format),                                \
    .flags = FR_FORMAT_CHANGES | FR_FORMAT_TEXT, .split = fr_json_events_split,                    \
    .describe = fr_json_events_describe, .encode = fr_json_encode,                                 \
    .close_encoder = fr_json_encoder_close

#endif
