/* Merging a partition's small files, and rewriting those that deletes have thinned out. */
#ifndef FR_ICEBERG_COMPACTION_H
#define FR_ICEBERG_COMPACTION_H

#include "iceberg/table.h"

/* Straight after a commit. If anything is due, it makes a snapshot of its own. */
FR_NODISCARD fr_code fr_ice_compact(fr_ice_table *table, fr_error *err);

#endif
