/* What a lookup found for a key, as bytes, and a map that keeps such answers. */
#ifndef FR_STORE_ANSWERS_H
#define FR_STORE_ANSWERS_H

#include <freshet/batch.h>

#include "core/buffer.h"
#include "core/clock.h"

/* Appends a value, as the text that DuckDB casts back to it. An answer is its rows' cells. */
void fr_answer_add_cell(fr_buffer *answer, const fr_vector *vector, size_t row);
/* Takes the first cell off. It has no data for NULL. */
fr_bytes fr_answer_take_cell(fr_bytes *answer);
/* Replaces `key` with what stands for the values that a row has in the `key_schema`'s columns. */
void fr_answer_key(fr_buffer *key, const fr_schema *key_schema, const fr_batch *batch, size_t row);

typedef struct fr_answer {
    fr_buffer cells;
    int64_t rows;
    fr_micros written_at, used_at;

    struct fr_answer *next_in_bucket, *older, *newer;
    uint64_t hash;
    size_t key_size;
    char key[];
} fr_answer;

/* All zeros is empty. It belongs to one thread at a time. */
typedef struct fr_answers {
    fr_answer **buckets;
    size_t bucket_count, count;
    fr_answer *oldest, *newest; /* by when they were last found or added */
} fr_answers;

fr_answer *fr_answers_find(fr_answers *answers, const fr_buffer *key); /* or NULL */
fr_answer *fr_answers_add(fr_answers *answers,
                          const fr_buffer *key); /* empty, unless it was there */
void fr_answers_remove(fr_answers *answers, fr_answer *answer);
void fr_answers_free(fr_answers *answers); /* leaves it empty and usable */

#endif
