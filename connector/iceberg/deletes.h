/* Position deletes. A data file has at most one file of them from this sink: each commit that
 * deletes more of its rows replaces that with one that lists them all. */
#ifndef FR_ICEBERG_DELETES_H
#define FR_ICEBERG_DELETES_H

#include "iceberg/table.h"

/* Reads the table's deletes into its data files, unless that has been done. The rest need it. */
FR_NODISCARD fr_code fr_ice_deletes_load(fr_ice_table *table, fr_error *err);

static inline bool fr_ice_is_deleted(const fr_ice_file *file, int64_t row) {
    return file->deleted && file->deleted[row / 8] >> (row % 8) & 1;
}
/* Of a row that is not deleted yet. */
void fr_ice_delete(fr_ice_file *file, int64_t row);

/* Before a commit: writes the new deletes, removes the data files that have no row left, and the
 * files of deletes that are no longer needed. */
FR_NODISCARD fr_code fr_ice_deletes_write(fr_ice_table *table, fr_error *err);

#endif
