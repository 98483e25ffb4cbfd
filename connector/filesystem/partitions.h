/* A sink's partitions: their folders, as Hive names them, and the times that they stand for. */
#ifndef FR_FILESYSTEM_PARTITIONS_H
#define FR_FILESYSTEM_PARTITIONS_H

#include "core/buffer.h"
#include "core/clock.h"
#include "filesystem/config.h"

/* Sets `out` to a row's folder under the table's path: "day=2026-01-02/hour=03/", or "".
 * `columns` has the place in the batch of each of the table's partition columns. */
FR_NODISCARD fr_code fr_partition_folder(const fr_connector_table *table, const size_t *columns,
                                         const fr_batch *batch, size_t row, fr_buffer *out,
                                         fr_error *err);

/* The start of the time that a folder stands for, by the 'partition.time-extractor.*' options, as a
 * watermark counts it. False if its values do not spell a time. */
bool fr_partition_time(const fr_connector_table *table, const char *folder, fr_micros *out);

FR_NODISCARD fr_code fr_partitions_check(const fr_connector_table *table, fr_check_host *host,
                                         fr_error *err);
/* The place of a plain column in the table's schema. */
size_t fr_partition_column(const fr_connector_table *table, const char *name);

#endif
