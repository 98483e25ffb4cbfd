/* What every decoder needs: the columns or fields that it fills, found by name, and a few checks.
 */
#ifndef FR_FORMAT_TARGETS_H
#define FR_FORMAT_TARGETS_H

#include <freshet/format.h>

#include "core/memory.h"

typedef struct fr_target {
    fr_bytes name; /* ends in a NUL too */
    size_t index;  /* among the batch's columns, or the ROW's children */
    const fr_data_type *type;
} fr_target;

typedef struct fr_targets {
    fr_target *items;
    size_t count;
    uint32_t *slots; /* a hash table of places in `items`, counted from 1 */
    size_t slot_mask;
} fr_targets;

fr_targets fr_targets_of_setup(fr_arena *arena, const fr_format_setup *setup); /* not metadata */
fr_targets fr_targets_of_row(fr_arena *arena, const fr_data_type *row);
/* Ignores the case of ASCII letters. NULL if there is none. */
const fr_target *fr_targets_find(const fr_targets *targets, fr_bytes name);

/* The row that `decode` is to write: a new one if `row` is past the last. */
static inline size_t fr_decoded_row(fr_batch *batch, size_t row) {
    return row < batch->rows ? row : fr_batch_add_row(batch);
}

/* What goes before an option's name in a message: the setup's prefix, or else `usual`. */
static inline const char *fr_option_prefix(const fr_format_setup *setup, const char *usual) {
    return setup->option_prefix ? setup->option_prefix : usual;
}

void fr_format_notice(const fr_format_setup *setup, const char *format, ...) FR_PRINTF(2, 3);
/* FR_E_LIMIT for a message longer than FR_MOST_MESSAGE_BYTES. */
FR_NODISCARD fr_code fr_check_message_size(fr_bytes message, fr_error *err);
/* For a record of a file that comes by itself, as a dead letter does when it is replayed. */
fr_code fr_refuse_without_header(fr_error *err);
/* As fr_utf8_valid, but quick on ASCII. */
bool fr_bytes_are_utf8(fr_bytes bytes);

#endif
