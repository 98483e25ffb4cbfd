/* An image is the database file as one checkpoint left it. DuckDB overwrites none of that until the
 * next, so it can be copied at leisure while writes go on, for as long as checkpoints are held off.
 * A store has one at a time. Any thread may call these, outside a transaction. */
#ifndef FR_STORE_IMAGE_H
#define FR_STORE_IMAGE_H

#include "core/buffer.h"
#include "store/store.h"

#include <stdatomic.h>

#define FR_IMAGE_PIECE_BYTES ((size_t)8 << 20)
/* An image that is not read for this long is let go, since its reader may have died. */
#define FR_IMAGE_HOLD FR_MINUTE

typedef struct fr_image {
    fr_micros taken_at; /* it has all that was committed before this, which also names it */
    int64_t size;
    int format;
} fr_image;

/* Waits for a checkpoint, until *cancelled. FR_E_CONFLICT while another image is held. */
FR_NODISCARD fr_code fr_image_take(fr_store *store, const atomic_bool *cancelled, fr_image *out,
                                   fr_error *err);
/* Sets `out` to the piece that starts at `offset`. FR_E_GAP if the image has been lost. */
FR_NODISCARD fr_code fr_image_read(fr_store *store, fr_micros taken_at, int64_t offset,
                                   fr_buffer *out, fr_error *err);
void fr_image_release(fr_store *store, fr_micros taken_at);

/* Records that a copy of an image is safe. */
FR_NODISCARD fr_code fr_store_note_backup(fr_store *store, fr_micros taken_at, fr_error *err);
fr_micros fr_store_last_backup(fr_store *store); /* or 0 */

#endif
