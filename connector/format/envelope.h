/* What the formats of change events share. */
#ifndef FR_FORMAT_ENVELOPE_H
#define FR_FORMAT_ENVELOPE_H

#include "format/json_rows.h"

extern const fr_format_metadata fr_debezium_metadata[];

/* Fills the METADATA columns of a format whose events are, or can be turned into, JSON. */
typedef struct fr_envelope_metadata {
    fr_json_rows *rows; /* NULL if there are no such columns */
    fr_format_column *columns;
} fr_envelope_metadata;

/* Free `metadata` even after a failure. */
FR_NODISCARD fr_code fr_envelope_metadata_init(fr_envelope_metadata *metadata,
                                               const fr_format_setup *setup, fr_error *err);
void fr_envelope_metadata_free(fr_envelope_metadata *metadata);
/* Fills the rows from `first` on. `schema` may be NULL. */
FR_NODISCARD fr_code fr_envelope_metadata_fill(const fr_envelope_metadata *metadata,
                                               const fr_json_token *event,
                                               const fr_json_token *schema, fr_batch *batch,
                                               size_t first, fr_error *err);

/* Adds the row before or after a change to the batch. */
typedef fr_code fr_image_reader(void *context, bool after, fr_batch *batch, size_t row,
                                fr_error *err);
typedef struct fr_debezium_event {
    fr_bytes operation;
    bool has_before, has_after;
    fr_image_reader *read_image;
    void *context;
} fr_debezium_event;
/* Adds the rows that the event stands for. A value that Debezium could not see is taken from the
 * row before, or else marked as unchanged. */
FR_NODISCARD fr_code fr_debezium_add_rows(const fr_debezium_event *event, const fr_targets *targets,
                                          fr_batch *batch, fr_error *err);
/* Whether `text` is what Debezium sends for such a value. */
bool fr_debezium_is_placeholder(fr_bytes text);

/* The failure for an event that empties the source's table. */
fr_code fr_envelope_refuse_truncate(fr_error *err);

#endif
