/* An Iceberg table's options. */
#ifndef FR_ICEBERG_CONFIG_H
#define FR_ICEBERG_CONFIG_H

#include <freshet/sink.h>

#include "storage/storage.h"

#define FR_ICE_HEADER_PREFIX "header."
#define FR_ICE_SNAPSHOT_AGE "history.expire.max-snapshot-age-ms"
#define FR_ICE_SNAPSHOT_COUNT "history.expire.min-snapshots-to-keep"

typedef struct fr_ice_config {
    const char *catalog_type, *warehouse, *uri, *database, *table;
    const char *token, *credential, *token_uri, *scope, *ca_file;
    fr_option_pairs headers;
    fr_s3_config s3;

    const char *partitioning;
    int format_version, file_format; /* each has one choice */
    int compression;
    int64_t commit_interval, buffer_size, file_size, least_merged;
    int64_t snapshot_age, snapshot_count; /* or INT64_MIN */
    int overwrites, trusts_agent, passes_missing_rows;
} fr_ice_config;

extern const fr_option fr_ice_options[];
extern const char *const fr_ice_compressions[];

fr_code fr_ice_check(const fr_sink_setup *setup, fr_check_host *host, fr_error *err);
bool fr_ice_is_rest(const fr_ice_config *config);
/* The table's names in its catalog. */
const char *fr_ice_database(const fr_sink_setup *setup);
const char *fr_ice_table_name(const fr_sink_setup *setup);

#endif
