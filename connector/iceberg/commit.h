/* Making a snapshot of the files that the table has been given and has lost. */
#ifndef FR_ICEBERG_COMMIT_H
#define FR_ICEBERG_COMMIT_H

#include "iceberg/table.h"

/* Records `cursor` with it; NULL is for a compaction, which changes no row. Old snapshots expire in
 * the same commit. */
FR_NODISCARD fr_code fr_ice_commit(fr_ice_table *table, const char *cursor, fr_error *err);

#endif
