/* The options that every change-capture connector has, under Flink CDC's names. */
#ifndef FR_CDC_OPTIONS_H
#define FR_CDC_OPTIONS_H

#include <freshet/connector.h>

/* The first choices of 'scan.startup.mode'. Any that follow are places that the driver finds. */
#define FR_CDC_START_CHOICES "initial", "snapshot", "latest-offset"
enum { FR_CDC_START_INITIAL, FR_CDC_START_SNAPSHOT_ONLY, FR_CDC_START_LATEST, FR_CDC_START_IN_LOG };

/* The first field of a connector's config. */
typedef struct fr_cdc_options {
    const char *hostname, *username, *password;
    int64_t connect_timeout, chunk_rows, readers;
    const char *table_pattern;

    /* The connector's own rows fill these. */
    int64_t port;
    const char *database; /* the one to connect to, where a connection has just one */
    const char *schema_pattern;
    int start;
} fr_cdc_options;

#define FR_CDC_AT(field) .offset = offsetof(fr_cdc_options, field)
#define FR_CDC_NO_SPLITS "Chunks follow the primary key, and one log reader makes them consistent."

/* Rows for an option table. */
/* clang-format off */
#define FR_CDC_OPTIONS                                                                             \
    {.name = "hostname", .flags = FR_OPT_REQUIRED, FR_CDC_AT(hostname),                            \
     .help = "The server's name or address."},                                                     \
    {.name = "username", .flags = FR_OPT_REQUIRED, FR_CDC_AT(username),                            \
     .help = "The user to log in as."},                                                            \
    {.name = "password", .flags = FR_OPT_SECRET, FR_CDC_AT(password),                              \
     .help = "That user's password."},                                                             \
    {.name = "table-name", .flags = FR_OPT_REQUIRED, FR_CDC_AT(table_pattern),                     \
     .help = "The table, or a regular expression for the whole names of its shards."},             \
    {.name = "connect.timeout", .type = FR_OPT_DURATION, .fallback = "30 s", .min = 250000,        \
     .max = INT64_C(3600000000), FR_CDC_AT(connect_timeout),                                       \
     .help = "How long the server may stay silent before the source connects again."},             \
    {.name = "scan.incremental.snapshot.chunk.size", .type = FR_OPT_INT, .fallback = "8096",       \
     .min = 1, .max = 10000000, FR_CDC_AT(chunk_rows),                                             \
     .help = "About how many rows one query of the snapshot reads."},                              \
    {.name = "scan.snapshot.parallelism", .type = FR_OPT_INT, .fallback = "2", .min = 1,           \
     .max = 64, FR_CDC_AT(readers),                                                                \
     .help = "How many chunks are read at once. Tables that share a source use their largest."},   \
    {.name = "scan.read-changelog-as-append-only.enabled", .flags = FR_OPT_REFUSED,                \
     .help = "The table holds the current rows. Read its changes with table_changes()."},          \
    {.name = "scan.incremental.*", .flags = FR_OPT_IGNORED, .help = FR_CDC_NO_SPLITS},             \
    {.name = "chunk-*", .flags = FR_OPT_IGNORED, .help = FR_CDC_NO_SPLITS},                        \
    {.name = "scan.snapshot.fetch.size", .flags = FR_OPT_IGNORED, .help = "A chunk is streamed."}, \
    {.name = "scan.newly-added-table.enabled", .flags = FR_OPT_IGNORED,                            \
     .help = "A new table that matches the pattern is always read."},                              \
    {.name = "connect.max-retries", .flags = FR_OPT_IGNORED,                                       \
     .help = "The source keeps trying, and shows why it cannot connect."},                         \
    {.name = "connection.pool.size", .flags = FR_OPT_IGNORED,                                      \
     .help = "There are two connections, and one for each chunk being read."},                     \
    {.name = "heartbeat.interval*", .flags = FR_OPT_IGNORED,                                       \
     .help = "The source asks for the log's end as often as its readers' target lag needs."},      \
    {.name = "debezium.*", .flags = FR_OPT_REFUSED,                                                \
     .help = "There is no Debezium here, and its settings could change what the rows mean. "       \
             "Remove it; 'scan.startup.mode' says whether to take a snapshot."}
/* clang-format on */

/* For the connector's `check`. `schema_option` is the name that fills `schema_pattern`. */
fr_code fr_cdc_check(const fr_connector_table *table, const char *schema_option,
                     fr_check_host *host, fr_error *err);
/* For `can_share`: whether both follow the log of one server, with one login. */
bool fr_cdc_can_share(const fr_connector_table *table, const fr_connector_table *other);
bool fr_cdc_is_bounded(const fr_connector_table *table);
bool fr_cdc_is_key(const fr_connector_table *table, size_t column); /* of its schema */

/* Whether the table's patterns take this table of the database. */
typedef struct fr_cdc_filter fr_cdc_filter;
fr_cdc_filter *fr_cdc_filter_new(const fr_cdc_options *options); /* borrows them */
bool fr_cdc_filter_takes(const fr_cdc_filter *filter, const char *schema, const char *name);
void fr_cdc_filter_free(fr_cdc_filter *filter);

#endif
