/* The changes that wait in memory, and how they become new files and deletes. */
#ifndef FR_ICEBERG_CHANGES_H
#define FR_ICEBERG_CHANGES_H

#include "iceberg/table.h"

typedef struct fr_ice_changes fr_ice_changes;

FR_NONNULL fr_ice_changes *fr_ice_changes_new(fr_ice_table *table); /* borrows it */
void fr_ice_changes_free(fr_ice_changes *changes);

/* Copies a batch of the sink's, and settles whenever the buffer is full. */
FR_NODISCARD fr_code fr_ice_changes_add(fr_ice_changes *changes, const fr_batch *batch,
                                        fr_error *err);
/* Puts what is in memory into the table's next commit. What came and went meanwhile is left out. */
FR_NODISCARD fr_code fr_ice_changes_settle(fr_ice_changes *changes, fr_error *err);

#endif
