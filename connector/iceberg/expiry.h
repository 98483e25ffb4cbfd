/* Expiring old snapshots, and removing the files that no snapshot needs. */
#ifndef FR_ICEBERG_EXPIRY_H
#define FR_ICEBERG_EXPIRY_H

#include "iceberg/table.h"

/* Adds to the updates of a commit, which makes one more snapshot. */
void fr_ice_expiry_plan(const json_t *metadata, json_t *updates);
/* After the commit with that sequence number, which started from the metadata `before`. A failure
 * is only logged: the next commit looks again for what this writer has left. */
void fr_ice_expiry_clean(fr_ice_table *table, const json_t *before, int64_t sequence);

#endif
