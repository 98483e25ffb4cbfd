/* The postgres-cdc plugin. */
#include "postgres/session.h"

#include <string.h>

#include "core/text.h"

#define AT(field) .offset = offsetof(fr_pg_config, field)

static const char *const starts[] = {FR_CDC_START_CHOICES, "committed-offset", NULL};
static const char *const decoders[] = {"pgoutput", NULL};
static const char *const creations[] = {"filtered", "disabled", NULL};

/* clang-format off */
static const fr_option options[] = {
    {.name = "port", .type = FR_OPT_INT, .fallback = "5432", .min = 1, .max = 65535,
     FR_CDC_AT(port), .help = "The server's port."},
    {.name = "database-name", .flags = FR_OPT_REQUIRED, FR_CDC_AT(database),
     .help = "The database."},
    {.name = "schema-name", .flags = FR_OPT_REQUIRED, FR_CDC_AT(schema_pattern),
     .help = "The schema, or a regular expression for whole names."},
    {.name = "slot.name", .flags = FR_OPT_REQUIRED, AT(slot),
     .help = "The replication slot, which is made if need be. Tables that name the same one share "
             "its reader, and see each transaction together."},
    {.name = "scan.startup.mode", .type = FR_OPT_CHOICE, .choices = starts, .fallback = "initial",
     FR_CDC_AT(start),
     .help = "A snapshot and then the log; only a snapshot; only the log, from its end; or only "
             "the log, from where the slot is."},
    {.name = "decoding.plugin.name", .type = FR_OPT_CHOICE, .choices = decoders,
     .fallback = "pgoutput", AT(decoder), .help = "The one that is built into PostgreSQL."},
    {.name = "debezium.publication.name", AT(publication),
     .help = "The publication. By default it has the slot's name."},
    {.name = "debezium.publication.autocreate.mode", .type = FR_OPT_CHOICE, .choices = creations,
     .fallback = "filtered", AT(creates_publication),
     .help = "Whether to add the table to the publication, and to make that if need be."},
    {.name = "debezium.database.sslmode", .type = FR_OPT_CHOICE, .choices = fr_pg_ssl_modes,
     .fallback = "prefer", AT(ssl_mode), .help = "Whether to use TLS, and what to verify."},
    {.name = "debezium.database.sslrootcert", .flags = FR_OPT_PATH, AT(ssl_root_cert),
     .help = "The authorities that may have signed the server's certificate, in PEM."},
    {.name = "debezium.database.sslcert", .flags = FR_OPT_PATH, AT(ssl_cert),
     .help = "A certificate to log in with, in PEM."},
    {.name = "debezium.database.sslkey", .flags = FR_OPT_PATH, AT(ssl_key),
     .help = "That certificate's key, in PEM."},
    {.name = "changelog-mode", .flags = FR_OPT_IGNORED,
     .help = "The table has the old rows, so the log need not."},
    {.name = "scan.lsn-commit.checkpoints-num-delay", .flags = FR_OPT_IGNORED,
     .help = "The slot moves on as soon as the rows are on disk."},
    {.name = "scan.include-partitioned-tables.enabled", .flags = FR_OPT_IGNORED,
     .help = "A partitioned table is always read whole, by its own name."},
    FR_CDC_OPTIONS,
    {0},
};
/* clang-format on */

static fr_code check(const fr_connector_table *table, fr_check_host *host, fr_error *err) {
    const fr_pg_config *config = table->config;
    size_t size = strlen(config->slot);
    if (size == 0 || size >= FR_PG_NAME_SIZE ||
        strspn(config->slot, "abcdefghijklmnopqrstuvwxyz0123456789_") != size) {
        fr_check_blame(host, "slot.name");
        return fr_fail(err, FR_E_INVALID,
                       "Use up to 63 lower-case letters, digits and underscores.",
                       "'%s' cannot be the name of a replication slot", config->slot);
    }
    if (!fr_pg_is_host(config->cdc.hostname)) {
        fr_check_blame(host, "hostname");
        return fr_fail(err, FR_E_INVALID, "Give one name or address, such as 'localhost'.",
                       "'%s' is not a host", config->cdc.hostname);
    }
    return fr_cdc_check(table, "schema-name", host, err);
}

static bool can_share(const fr_connector_table *table, const fr_connector_table *other) {
    const fr_pg_config *a = table->config, *b = other->config;
    return fr_cdc_can_share(table, other) && fr_text_equal(a->slot, b->slot) &&
           fr_text_equal(fr_pg_publication(a), fr_pg_publication(b)) &&
           a->ssl_mode == b->ssl_mode && fr_text_equal(a->ssl_root_cert, b->ssl_root_cert) &&
           fr_text_equal(a->ssl_cert, b->ssl_cert) && fr_text_equal(a->ssl_key, b->ssl_key);
}

static int64_t show_mark(int64_t mark, const char *witness, fr_buffer *name) {
    (void)witness;
    fr_buffer_text(name, "wal");
    return mark;
}

static const fr_cdc_driver driver = {
    .connect = fr_pg_open_session,
    .disconnect = fr_pg_close_session,
    .list = fr_pg_list,
    .describe = fr_pg_describe,
    .probe = fr_pg_probe,
    .find_start = fr_pg_find_start,
    .open_log = fr_pg_open_log,
    .read_log = fr_pg_read_log,
    .log_descriptor = fr_pg_log_descriptor,
    .confirm = fr_pg_confirm,
    .show_mark = show_mark,
    .open_reader = fr_pg_open_reader,
    .close_reader = fr_pg_close_reader,
    .split = fr_pg_split,
    .read_chunk = fr_pg_read_chunk,
};

static fr_code open_source(const fr_source_setup *setup, void **source, fr_error *err) {
    (void)err;
    return fr_cdc_open(&driver, setup, source);
}

static const fr_metadata_key metadata[] = {FR_CDC_METADATA, FR_CDC_SCHEMA_METADATA, {0}};

static const fr_source source = {FR_CDC_SOURCE, .metadata = metadata, .open = open_source,
                                 .can_share = can_share};

FR_EXPORT const fr_connector fr_connector_entry = {
    .abi_version = FR_CONNECTOR_ABI,
    .struct_size = sizeof(fr_connector),
    .name = "postgres-cdc",
    .help = "Copies a PostgreSQL table without locking it, and follows its changes.",
    .options = options,
    .config_size = sizeof(fr_pg_config),
    .check = check,
    .source = &source,
};
