#include "format/json_events.h"

fr_code fr_json_events_init(fr_json_events *events, const fr_json_config *config,
                            const fr_format_setup *setup, const char *usual_prefix, fr_error *err) {
    *events = (fr_json_events){.arena = fr_arena_new(), .tape = fr_json_tape_new()};
    FR_TRY(fr_json_rows_new(config, setup, usual_prefix, &events->rows, err));
    return fr_envelope_metadata_init(&events->metadata, setup, err);
}

void fr_json_events_free(fr_json_events *events) {
    fr_envelope_metadata_free(&events->metadata);
    fr_json_rows_free(events->rows);
    fr_json_tape_free(events->tape);
    fr_arena_free(events->arena);
}

fr_code fr_json_events_put_inner(void *events, const fr_target *target, const fr_json_token *value,
                                 fr_vector *vector, size_t row, bool *stored, fr_error *err) {
    fr_data_kind kind = target->type->kind;
    *stored = value->kind == FR_JSON_STRING && (kind == FR_DATA_JSON || kind >= FR_DATA_ROW);
    if (!*stored) return FR_OK;
    return fr_json_rows_put_text(((fr_json_events *)events)->rows, target, value->text, vector, row,
                                 err);
}

fr_code fr_json_events_split(void *events, fr_bytes input, bool at_end, fr_bytes *message,
                             size_t *used, fr_error *err) {
    return fr_json_split(&((fr_json_events *)events)->splitter, input, at_end, message, used, err);
}

fr_code fr_json_events_describe(void *events, fr_schema *out, fr_error *err) {
    fr_json_events *self = events;
    return fr_shape_describe(self->arena, &self->shape, out, err);
}
