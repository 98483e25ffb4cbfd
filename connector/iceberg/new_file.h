/* A Parquet file of data or of position deletes, on its way into the table. */
#ifndef FR_ICEBERG_NEW_FILE_H
#define FR_ICEBERG_NEW_FILE_H

#include "iceberg/table.h"

/* A data file's location, and a row's place in it from 0. */
extern const fr_numbered_schema fr_ice_delete_schema;

typedef struct fr_ice_new_file fr_ice_new_file;

/* Borrows its arguments. With a `target` it holds deletes of that file's rows. */
FR_NONNULL fr_ice_new_file *fr_ice_new_file_start(fr_ice_table *table, const fr_ice_spec *spec,
                                                  json_t *partition, const fr_ice_file *target);
/* Copies a row, which has the table's schema or that of deletes. */
FR_NODISCARD fr_code fr_ice_new_file_add(fr_ice_new_file *file, const fr_batch *batch, size_t row,
                                         fr_error *err);
/* If `rc` is FR_OK and there are rows, stores the file and adds it to the table's next commit, at
 * the head of its `files`. Frees `file` in any case, and returns the outcome. */
FR_NODISCARD fr_code fr_ice_new_file_finish(fr_ice_new_file *file, fr_code rc, fr_error *err);

#endif
