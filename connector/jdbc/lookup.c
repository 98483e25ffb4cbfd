/* The lookup: one query for each batch of keys. */
#include "jdbc/remote.h"

#include <stdlib.h>

enum { USUAL_CACHED_ROWS = 1000000 };

static bool is_stopping(const void *host) {
    return fr_lookup_is_stopping(host);
}

static fr_code open_lookup(const fr_lookup_setup *setup, void **lookup, fr_error *err) {
    fr_jdbc_remote *remote = *lookup = FR_NEW(fr_jdbc_remote);
    *remote = (fr_jdbc_remote){setup->table, is_stopping, setup->host};
    return fr_jdbc_open(remote, err);
}

static void close_lookup(void *remote) {
    fr_jdbc_close(remote);
    free(remote);
}

static bool add_key(fr_jdbc_remote *remote, const fr_batch *keys, const size_t *columns, size_t row,
                    fr_buffer *sql) {
    for (size_t i = 0; i < keys->schema.count; i++) {
        fr_buffer_char(sql, i == 0 ? '(' : ',');
        if (!remote->dialect->sql_value(remote, sql, columns[i], &keys->columns[i], row))
            return false;
    }
    fr_buffer_char(sql, ')');
    return true;
}

/* Returns how many of the keys the table could have. */
static size_t write_condition(fr_jdbc_remote *remote, const fr_batch *keys, fr_buffer *sql) {
    size_t *columns = fr_alloc(keys->schema.count, sizeof *columns), count = 0;
    for (size_t i = 0; i < keys->schema.count; i++) {
        columns[i] = fr_jdbc_column_named(remote, keys->schema.columns[i].name);
        fr_buffer_printf(sql, "%c%s", i == 0 ? '(' : ',', remote->columns[columns[i]].compared);
    }
    fr_buffer_text(sql, ") IN ");
    for (size_t row = 0; row < keys->rows; row++) {
        size_t before = sql->size;
        fr_buffer_char(sql, count == 0 ? '(' : ',');
        if (add_key(remote, keys, columns, row, sql))
            count++;
        else
            sql->size = before;
    }
    fr_buffer_char(sql, ')');
    free(columns);
    return count;
}

static fr_code find_rows(void *lookup, const fr_batch *keys, fr_batch *rows, fr_error *err) {
    fr_jdbc_remote *remote = lookup;
    fr_buffer condition = {0};
    bool ended = write_condition(remote, keys, &condition) == 0;
    fr_code rc = ended ? FR_OK : remote->dialect->select(remote, condition.data, err);
    fr_buffer_free(&condition);
    while (rc == FR_OK && !ended) rc = remote->dialect->next(remote, rows, &ended, err);
    return rc;
}

static void set_policy(const fr_connector_table *table, fr_lookup_policy *policy) {
    const fr_jdbc_config *config = table->config;
    policy->most_keys = config->lookup_keys;
    policy->retries = config->lookup_retries;
    if (config->cache == FR_JDBC_CACHE_NONE || !fr_jdbc_bounds_cache(config)) return;
    policy->cached_rows = config->cached_rows > 0 ? config->cached_rows : USUAL_CACHED_ROWS;
    policy->keep_after_write = config->keep_after_write;
    policy->keep_after_access = config->keep_after_access;
    policy->caches_missing = config->caches_missing;
}

const fr_lookup_source fr_jdbc_lookup = {
    .struct_size = sizeof(fr_lookup_source),
    .open = open_lookup,
    .find = find_rows,
    .close = close_lookup,
    .policy = set_policy,
};
