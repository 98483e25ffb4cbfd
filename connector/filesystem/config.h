/* A filesystem table's options. */
#ifndef FR_FILESYSTEM_CONFIG_H
#define FR_FILESYSTEM_CONFIG_H

#include <freshet/connector.h>

#include "storage/storage.h"

typedef struct fr_files_config {
    const char *path, *encoding, *default_partition;
    int64_t monitor_interval, settle_time;

    int64_t file_size, rollover_interval, inactivity_interval;
    int trusts_agent; /* goes on without a marker */
    const char *commit_policy, *success_name;
    int by_partition_time;
    int64_t commit_delay;
    const char *time_pattern, *time_formatter, *time_zone;
    fr_s3_config s3;
} fr_files_config;

extern const fr_option fr_files_options[];
/* Checks the path, in either role. */
fr_code fr_files_check(const fr_connector_table *table, fr_check_host *host, fr_error *err);

#endif
