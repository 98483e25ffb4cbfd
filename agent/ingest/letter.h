/* A message as it is kept when it cannot become a row: one row of a batch of letters. */
#ifndef FR_INGEST_LETTER_H
#define FR_INGEST_LETTER_H

#include "core/buffer.h"
#include "ingest/plan.h"

enum {
    FR_LETTER_SEQUENCE, /* with the next, NULL unless the letter has been stored before */
    FR_LETTER_RECEIVED_AT,
    FR_LETTER_PARTITION,
    FR_LETTER_OFFSET,
    FR_LETTER_POSITION,
    FR_LETTER_REASON,
    FR_LETTER_KEY,
    FR_LETTER_HEADERS,
    FR_LETTER_PAYLOAD,
    FR_LETTER_ENVELOPE, /* what else a replay needs: metadata, partition values and headers */
    FR_LETTER_COLUMNS
};
extern const fr_schema fr_letter_schema;

/* Adds a letter with no reason or position yet, and returns its row. `scratch` is overwritten. */
size_t fr_letter_add(fr_batch *letters, const fr_source_plan *plan, const fr_message *message,
                     fr_buffer *scratch);
/* Sets the reason, and the position if it has none. `place`, such as "line 7", may be NULL. */
void fr_letter_explain(fr_batch *letters, size_t row, const char *reason, const char *place);
/* The error's message, then its hint. */
const char *fr_letter_reason(const fr_error *err, fr_buffer *scratch);
/* A text column of a letter, in `arena`; NULL for NULL. */
const char *fr_letter_text(const fr_batch *letters, size_t row, size_t column, fr_arena *arena);

/* Fills in a message's metadata, partition values and headers, which borrow from `envelope`. What
 * the envelope lacks is NULL. */
void fr_letter_open_envelope(fr_bytes envelope, const fr_source_plan *plan, fr_arena *arena,
                             fr_message *message);

#endif
