/* Finding rows in the table's files, by a hash of the columns that tell them apart.
 *
 * A data file is read the first time that its bounds say it may hold a wanted row. Its hashes are
 * then kept sorted in the scratch folder, so that later searches cost only what they look for. */
#ifndef FR_ICEBERG_INDEX_H
#define FR_ICEBERG_INDEX_H

#include "iceberg/table.h"

/* The first half of a SHA-256, so that not even chosen rows collide. */
typedef struct fr_ice_hash {
    uint64_t high, low;
} fr_ice_hash;

typedef struct fr_ice_hashed {
    fr_ice_hash hash;
    int64_t number; /* a row's place, or a count */
} fr_ice_hashed;

/* By hash, and then by number. */
void fr_ice_sort_hashed(fr_ice_hashed *items, size_t count);
static inline bool fr_ice_hash_equal(fr_ice_hash a, fr_ice_hash b) {
    return a.high == b.high && a.low == b.low;
}

typedef struct fr_ice_index fr_ice_index;

/* Borrows the table. `columns` are places in its schema, and are copied. */
FR_NONNULL fr_ice_index *fr_ice_index_new(fr_ice_table *table, const size_t *columns, size_t count);
void fr_ice_index_free(fr_ice_index *index);

/* Of a row that has the table's schema. */
fr_ice_hash fr_ice_index_hash(fr_ice_index *index, const fr_batch *batch, size_t row);

/* Asks for up to `count` rows that are like this one to be deleted. Ask in order of hash. */
void fr_ice_index_want(fr_ice_index *index, fr_ice_hash hash, int64_t count, const fr_batch *batch,
                       size_t row);
/* Deletes them. *missing is how many of the hashes fell short of their count. */
FR_NODISCARD fr_code fr_ice_index_delete(fr_ice_index *index, int64_t *missing, fr_error *err);

#endif
