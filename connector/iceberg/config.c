#include "iceberg/config.h"

#include <string.h>

#include "iceberg/partition.h"
#include "iceberg/schema.h"

#define AT(field) .offset = offsetof(fr_ice_config, field)
#define CHOICE(list, usual) .type = FR_OPT_CHOICE, .choices = (list), .fallback = (usual)

const char *const fr_ice_compressions[] = {"zstd", "snappy", "gzip", "uncompressed", NULL};
static const char *const versions[] = {"2", NULL}, *const file_formats[] = {"parquet", NULL};
static const char *const starts[] = {"append", "overwrite", NULL};
static const char *const reactions[] = {"fail", "continue", NULL};

const fr_option fr_ice_options[] = {
    {.name = "catalog-type",
     AT(catalog_type),
     .help = "`hadoop` or `rest`. Unless set, it is `rest` if there is a `uri`."},
    {.name = "warehouse",
     .flags = FR_OPT_PATH,
     AT(warehouse),
     .help =
         "A hadoop catalog's folder, or s3://BUCKET/FOLDER. A REST catalog is only told of it."},
    /* The catalog says where files go, so it is as good as a path. */
    {.name = "uri", .flags = FR_OPT_PATH, AT(uri), .help = "A REST catalog's address."},
    {.name = "catalog-database",
     AT(database),
     .help = "The table's namespace there. Unless set, the name of its schema here."},
    {.name = "catalog-table", AT(table), .help = "Its name there. Unless set, its name here."},
    {.name = "partitioning",
     AT(partitioning),
     .help = "Partitions by time, as in `day(ts), region`: `year`, `month`, `day` or `hour` of a "
             "column, or a column itself."},
    {.name = "sink.commit-interval",
     .type = FR_OPT_DURATION,
     .fallback = "1 min",
     .max = 7 * FR_DAY,
     AT(commit_interval),
     .help = "The time from one snapshot to the next, while there are changes."},
    {.name = "sink.buffer-size",
     .type = FR_OPT_BYTES,
     .fallback = "64MB",
     .min = 1 << 10,
     .max = 512 << 20,
     AT(buffer_size),
     .help = "Changes wait in memory up to this size, and then in files."},
    {.name = "sink.first-commit",
     CHOICE(starts, "append"),
     AT(overwrites),
     .help = "Whether a new or resynced job adds to the table's rows, or replaces them."},
    {.name = "sink.on-missing-marker",
     CHOICE(reactions, "fail"),
     AT(trusts_agent),
     .help = "If the table has no record of the job, whether the sink stops, or goes on from the "
             "last delivery on record here."},
    {.name = "sink.on-missing-row",
     CHOICE(reactions, "fail"),
     AT(passes_missing_rows),
     .help = "With no primary key, whether the sink stops if a row to delete is not there."},
    {.name = "write.target-file-size-bytes",
     .type = FR_OPT_BYTES,
     .fallback = "128MB",
     .min = 1 << 10,
     .max = INT64_C(2) << 30,
     AT(file_size),
     .help = "Small files are merged up to this size."},
    {.name = "compaction.min-input-files",
     .type = FR_OPT_INT,
     .fallback = "5",
     .max = 10000,
     AT(least_merged),
     .help = "How many small files of a partition are merged at once, at least. With 0 no file is "
             "ever rewritten."},
    {.name = FR_ICE_SNAPSHOT_AGE,
     .type = FR_OPT_DURATION,
     .flags = FR_OPT_OPTIONAL,
     .max = 36500 * FR_DAY,
     AT(snapshot_age),
     .help =
         "Sets the table's property of this name: older snapshots expire. A new table has 1 h."},
    {.name = FR_ICE_SNAPSHOT_COUNT,
     .type = FR_OPT_INT,
     .flags = FR_OPT_OPTIONAL,
     .min = 1,
     .max = 1000000,
     AT(snapshot_count),
     .help = "Likewise: this many stay, however old. A new table has 10."},
    {.name = "write.parquet.compression-codec",
     CHOICE(fr_ice_compressions, "zstd"),
     AT(compression),
     .help = "Of the files that are written."},
    {.name = "write.format.default",
     CHOICE(file_formats, "parquet"),
     AT(file_format),
     .help = "Only Parquet is written."},
    {.name = "format-version",
     CHOICE(versions, "2"),
     AT(format_version),
     .help = "Only version 2 of the table format is written."},
    {.name = "token", .flags = FR_OPT_SECRET, AT(token), .help = "A REST catalog's bearer token."},
    {.name = "credential",
     .flags = FR_OPT_SECRET,
     AT(credential),
     .help = "CLIENT:SECRET, to get such tokens by OAuth 2."},
    {.name = "oauth2-server-uri",
     AT(token_uri),
     .help = "Where to get them. Unless set, from the catalog."},
    {.name = "scope", .fallback = "catalog", AT(scope), .help = "Their scope."},
    {.name = FR_ICE_HEADER_PREFIX "*",
     .type = FR_OPT_PAIRS,
     .flags = FR_OPT_SECRET,
     AT(headers),
     .help = "A header of every request to a REST catalog."},
    {.name = "ssl.truststore.location",
     .flags = FR_OPT_PATH,
     AT(ca_file),
     .help = "A PEM file of the authorities to trust for a REST catalog."},
    FR_S3_OPTIONS(offsetof(fr_ice_config, s3)),
    {.name = "catalog-name", .flags = FR_OPT_IGNORED, .help = "The catalog needs no name here."},
    {.name = "property-version", .flags = FR_OPT_IGNORED, .help = "There is only one."},
    {.name = "io-impl", .flags = FR_OPT_IGNORED, .help = "The table's location says how to write."},
    {.name = "*upsert*enabled",
     .flags = FR_OPT_IGNORED,
     .help = "A table with a primary key is always written by upserts."},
    {.name = "write.distribution-mode", .flags = FR_OPT_IGNORED, .help = "A job has one writer."},
    {.name = "catalog-impl",
     .flags = FR_OPT_REFUSED,
     .help = "Use 'catalog-type' = 'rest' or 'hadoop'."},
    {0},
};

bool fr_ice_is_rest(const fr_ice_config *config) {
    return config->catalog_type ? fr_name_equal(config->catalog_type, "rest") : config->uri != NULL;
}

const char *fr_ice_database(const fr_sink_setup *setup) {
    const fr_ice_config *config = setup->table->config;
    return config->database ? config->database : setup->schema_name;
}

const char *fr_ice_table_name(const fr_sink_setup *setup) {
    const fr_ice_config *config = setup->table->config;
    return config->table ? config->table : setup->table_name;
}

static fr_code check_address(const char *option, const char *address, fr_check_host *host,
                             fr_error *err) {
    if (address && (fr_text_starts(address, "http://") || fr_text_starts(address, "https://")) &&
        !strpbrk(address, " @\r\n"))
        return FR_OK;
    fr_check_blame(host, option);
    return fr_fail(err, FR_E_INVALID, "Write it as in https://catalog.example.com/api.",
                   "a REST catalog needs '%s' to be an http:// or https:// address, with no "
                   "password in it",
                   option);
}

static fr_code check_rest(const fr_ice_config *config, fr_check_host *host, fr_error *err) {
    FR_TRY(check_address("uri", config->uri, host, err));
    if (config->token_uri) FR_TRY(check_address("oauth2-server-uri", config->token_uri, host, err));
    for (size_t i = 0; i < config->headers.count; i++) {
        fr_option_pair header = config->headers.items[i];
        if (!strpbrk(header.key, " :\r\n") && !strpbrk(header.value, "\r\n")) continue;
        fr_check_blame(host, header.key);
        return fr_fail(err, FR_E_INVALID, "Look for a line break, or a space in its name.",
                       "option '%s' cannot be a header", header.key);
    }
    return FR_OK;
}

static fr_code check_hadoop(const fr_ice_config *config, fr_check_host *host, fr_error *err) {
    fr_check_blame(host, "catalog-type");
    if (config->catalog_type && !fr_name_equal(config->catalog_type, "hadoop"))
        return fr_fail(err, FR_E_UNSUPPORTED, "Use 'rest' or 'hadoop'.",
                       "the catalog type '%s' is not supported", config->catalog_type);
    if (!config->warehouse)
        return fr_fail(err, FR_E_INVALID,
                       "Give a folder or s3://BUCKET/FOLDER, or else a REST catalog's 'uri'.",
                       "option 'warehouse' is missing");
    fr_check_blame(host, "warehouse");
    return fr_location_check(config->warehouse, err);
}

/* Either kind of catalog makes a folder of it. */
static fr_code check_name(const char *option, const char *name, fr_check_host *host,
                          fr_error *err) {
    if (name[strspn(name, ".")] && !strchr(name, '/')) return FR_OK;
    fr_check_blame(host, option);
    fr_error_set(err, FR_E_INVALID, -1, NULL, "'%s' cannot be a name in an Iceberg catalog", name);
    return fr_error_hint(err, "Set '%s' to one with no slash.", option);
}

fr_code fr_ice_check(const fr_sink_setup *setup, fr_check_host *host, fr_error *err) {
    const fr_ice_config *config = setup->table->config;
    json_t *schema = NULL, *spec = NULL;
    fr_code rc = fr_ice_schema_new(setup->table, &schema, err);
    if (config->partitioning && rc == FR_OK) fr_check_blame(host, "partitioning");
    if (rc == FR_OK) rc = fr_ice_spec_new(setup->table, schema, &spec, err);
    json_decref(schema);
    json_decref(spec);
    FR_TRY(rc);
    fr_check_blame(host, NULL);
    FR_TRY(fr_s3_config_check(&config->s3, err));
    FR_TRY(check_name("catalog-database", fr_ice_database(setup), host, err));
    FR_TRY(check_name("catalog-table", fr_ice_table_name(setup), host, err));
    return fr_ice_is_rest(config) ? check_rest(config, host, err) : check_hadoop(config, host, err);
}
