/* Generators of values, one for each column and each part of a nested one. */
#ifndef FR_DATAGEN_FIELDS_H
#define FR_DATAGEN_FIELDS_H

#include <freshet/connector.h>

#include "core/clock.h"
#include "core/error.h"
#include "core/memory.h"

typedef struct fr_generator fr_generator;

typedef struct fr_generators {
    fr_generator *columns;
    size_t count;
    int64_t most_rows; /* the shortest sequence's length, or INT64_MAX */
    size_t row_bytes;  /* about the most that a row takes */
} fr_generators;

/* `options` are the table's fields.*. *blamed is the one that a failure is about, or NULL. */
FR_NODISCARD fr_code fr_generators_make(fr_schema schema, const fr_option_pairs *options,
                                        fr_arena *arena, fr_generators *out, const char **blamed,
                                        fr_error *err);
/* Adds the table's row `number` to the batch, advancing *random. */
FR_NODISCARD fr_code fr_generators_add_row(const fr_generators *generators, int64_t number,
                                           fr_micros now, uint64_t *random, fr_batch *batch,
                                           fr_error *err);

#endif
