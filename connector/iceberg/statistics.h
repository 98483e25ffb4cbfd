/* What a manifest says of a file's columns: counts and bounds, by which readers pass it over. */
#ifndef FR_ICEBERG_STATISTICS_H
#define FR_ICEBERG_STATISTICS_H

#include "iceberg/table.h"

typedef struct fr_ice_statistics fr_ice_statistics;

/* Borrows `schema`. Bounds of text are cut to `longest` characters. */
FR_NONNULL fr_ice_statistics *fr_ice_statistics_new(const fr_numbered_schema *schema,
                                                    size_t longest);
void fr_ice_statistics_free(fr_ice_statistics *statistics);
void fr_ice_statistics_add(fr_ice_statistics *statistics, const fr_batch *batch);
/* Sets the members of a manifest's `data_file`. */
void fr_ice_statistics_write(const fr_ice_statistics *statistics, json_t *record);

#define FR_ICE_ANY_VALUE ((fr_ice_range){INT64_MIN, INT64_MAX})
/* One for each column, from a `data_file`. The caller frees them. */
fr_ice_range *fr_ice_ranges_of(const fr_numbered_schema *schema, const json_t *record);
/* A number that never falls as the value rises. False for NULL, and for a type that has none. */
bool fr_ice_ordinal(const fr_vector *vector, size_t row, int64_t *out);

#endif
