#include "jdbc/config.h"

#include "core/buffer.h"
#include "core/text.h"
#include "core/value.h"

#define AT(field) .offset = offsetof(fr_jdbc_config, field)
#define POSITIVE .min = 1, .max = INT64_MAX

static const char *const caches[] = {"AUTO", "NONE", "PARTIAL", NULL};

/* clang-format off */
const fr_option fr_jdbc_options[] = {
    {.name = "url", .flags = FR_OPT_REQUIRED, AT(url),
     .help = "jdbc:mysql://host:port/database, or jdbc:postgresql://host:port/database."},
    {.name = "table-name", .flags = FR_OPT_REQUIRED, AT(table),
     .help = "The table or view, as name or schema.name."},
    {.name = "username", AT(username), .help = "The user to log in as."},
    {.name = "password", .flags = FR_OPT_SECRET, AT(password), .help = "That user's password."},
    {.name = "ssl.ca-file", .flags = FR_OPT_PATH, AT(ca_file),
     .help = "The authorities that may have signed the server's certificate, in PEM."},
    {.name = "ssl.certificate-file", .flags = FR_OPT_PATH, AT(certificate_file),
     .help = "A certificate to log in with, in PEM."},
    {.name = "ssl.key-file", .flags = FR_OPT_PATH, AT(key_file),
     .help = "That certificate's key, in PEM."},
    {.name = "connection.max-retry-timeout", .type = FR_OPT_DURATION, .fallback = "60 s",
     .min = FR_SECOND, .max = FR_HOUR, AT(connect_timeout),
     .help = "How long to wait for a connection."},
    {.name = "scan.partition.column", AT(bounded_column),
     .help = "A numeric column. Only rows where it lies within the bounds are read."},
    {.name = "scan.partition.lower-bound", .type = FR_OPT_INT, .flags = FR_OPT_OPTIONAL,
     AT(lower_bound), .help = "The least value of that column."},
    {.name = "scan.partition.upper-bound", .type = FR_OPT_INT, .flags = FR_OPT_OPTIONAL,
     AT(upper_bound), .help = "The greatest value of that column."},
    {.name = "lookup.cache", .type = FR_OPT_CHOICE, .choices = caches, .fallback = "AUTO", AT(cache),
     .help = "Whether answers are kept. With AUTO they are if a size or a lifetime is given."},
    {.name = "lookup.partial-cache.max-rows", .type = FR_OPT_INT, POSITIVE, AT(cached_rows),
     .help = "How many rows are kept; a million if only a lifetime is given."},
    {.name = "lookup.partial-cache.expire-after-write", .type = FR_OPT_DURATION, POSITIVE,
     AT(keep_after_write), .help = "How long an answer is used after it came."},
    {.name = "lookup.partial-cache.expire-after-access", .type = FR_OPT_DURATION, POSITIVE,
     AT(keep_after_access), .help = "How long an answer is kept after it was last used."},
    {.name = "lookup.partial-cache.cache-missing-key", .type = FR_OPT_BOOL, .fallback = "true",
     AT(caches_missing), .help = "Whether to keep the answer that a key has no row."},
    {.name = "lookup.cache.max-rows", .type = FR_OPT_INT, POSITIVE, AT(cached_rows),
     .help = "The older name of 'lookup.partial-cache.max-rows'."},
    {.name = "lookup.cache.ttl", .type = FR_OPT_DURATION, POSITIVE, AT(keep_after_write),
     .help = "The older name of 'lookup.partial-cache.expire-after-write'."},
    {.name = "lookup.max-retries", .type = FR_OPT_INT, .fallback = "3", .min = 0, .max = 100,
     AT(lookup_retries), .help = "How often a lookup is tried again before its refresh fails."},
    {.name = "lookup.batch-size", .type = FR_OPT_INT, .fallback = "1000", .min = 1, .max = 2048,
     AT(lookup_keys), .help = "The most keys in one query."},
    {.name = "sink.commits-table", .fallback = "freshet_commits", AT(commits_table),
     .help = "The table in which each job stores how far it has written. It is made if need be."},
    {.name = "sink.buffer-flush.max-rows", .type = FR_OPT_INT, .fallback = "1000", .min = 0,
     .max = INT32_MAX, AT(statement_rows), .help = "The most rows in one statement; 0 is 1,000."},
    {.name = "driver", .flags = FR_OPT_IGNORED, .help = "The URL chooses a native client."},
    {.name = "scan.partition.num", .flags = FR_OPT_IGNORED,
     .help = "One query reads the table, so that its rows are of one moment."},
    {.name = "scan.fetch-size", .flags = FR_OPT_IGNORED, .help = "Rows are always streamed."},
    {.name = "scan.auto-commit", .flags = FR_OPT_IGNORED, .help = "Rows are always streamed."},
    {.name = "sink.buffer-flush.interval", .flags = FR_OPT_IGNORED,
     .help = "Each refresh of the job is one transaction. SET 'job.target-lag' says how often."},
    {.name = "sink.max-retries", .flags = FR_OPT_IGNORED,
     .help = "The job keeps trying, and shows why it cannot write."},
    {0},
};
/* clang-format on */

static fr_code check_bounds(const fr_connector_table *table, fr_check_host *host, fr_error *err) {
    const fr_jdbc_config *config = table->config;
    int given = (config->bounded_column != NULL) + (config->lower_bound != INT64_MIN) +
                (config->upper_bound != INT64_MIN);
    if (given == 0) return FR_OK;
    fr_check_blame(host, "scan.partition.column");
    if (given < 3 || config->lower_bound > config->upper_bound) {
        return fr_fail(err, FR_E_INVALID, "Give all three, or none.",
                       "'scan.partition.column' needs a lower bound and an upper one above it");
    }
    for (size_t i = 0; i < table->schema.count; i++) {
        const fr_data_type *column = &table->schema.columns[i];
        if (fr_name_equal(column->name, config->bounded_column) && fr_data_is_number(column->kind))
            return FR_OK;
    }
    return fr_fail(err, FR_E_INVALID, "To read a range of dates, name a view in 'table-name'.",
                   "the table has no numeric column %s", config->bounded_column);
}

static fr_code check_name(const char *option, const char *name, fr_arena *arena,
                          fr_check_host *host, fr_error *err) {
    if (*name != '(' && fr_jdbc_name_parts(name, false, arena).count > 0) return FR_OK;
    fr_check_blame(host, option);
    return fr_fail(err, FR_E_INVALID, "Write name or schema.name. For a query, make a view.",
                   "'%s' is not the name of a table", name);
}

static fr_code check_columns(const fr_connector_table *table, fr_error *err) {
    for (size_t i = 0; i < table->schema.count; i++) {
        const fr_data_type *type = &table->schema.columns[i];
        while (type->kind == FR_DATA_ARRAY) type = type->children;
        if (type->kind != FR_DATA_ROW && type->kind != FR_DATA_MAP) continue;
        return fr_fail(err, FR_E_UNSUPPORTED, "Declare it JSON or STRING.",
                       "column %s has a ROW or a MAP, which the database does not",
                       table->schema.columns[i].name);
    }
    return FR_OK;
}

static fr_code check_all(const fr_connector_table *table, fr_arena *arena, fr_check_host *host,
                         fr_error *err) {
    const fr_jdbc_config *config = table->config;
    fr_jdbc_url url;
    if (fr_jdbc_url_parse(config->url, arena, &url, err) != FR_OK) {
        fr_check_blame(host, "url");
        return err->code;
    }
    FR_EACH (name, url.ignored)
        fr_check_notice(host, "the URL's parameter %s has no meaning here", *name);
    if (!config->username && !url.user)
        return fr_fail(err, FR_E_INVALID, "Set 'username'.", "the table names no user");
    if (config->cache == FR_JDBC_CACHE_PARTIAL && !fr_jdbc_bounds_cache(config)) {
        fr_check_blame(host, "lookup.cache");
        return fr_fail(err, FR_E_INVALID,
                       "Set 'lookup.partial-cache.max-rows' or "
                       "'lookup.partial-cache.expire-after-write'.",
                       "the cache has neither a size nor a lifetime");
    }
    FR_TRY(check_name("table-name", config->table, arena, host, err));
    FR_TRY(check_name("sink.commits-table", config->commits_table, arena, host, err));
    FR_TRY(check_columns(table, err));
    return check_bounds(table, host, err);
}

bool fr_jdbc_bounds_cache(const fr_jdbc_config *config) {
    return config->cached_rows > 0 || config->keep_after_write > 0 || config->keep_after_access > 0;
}

fr_code fr_jdbc_check(const fr_connector_table *table, fr_check_host *host, fr_error *err) {
    fr_arena *arena = fr_arena_new();
    fr_code rc = check_all(table, arena, host, err);
    fr_arena_free(arena);
    return rc;
}
