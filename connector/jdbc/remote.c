#include "jdbc/remote.h"

#include "core/text.h"

static const char *quoted(const fr_jdbc_remote *remote, const fr_strings *parts) {
    fr_buffer sql = {0};
    FR_EACH (part, *parts) {
        if (sql.size > 0) fr_buffer_char(&sql, '.');
        remote->dialect->sql_name(&sql, *part);
    }
    const char *text = fr_arena_strdup(remote->arena, fr_buffer_str(&sql));
    fr_buffer_free(&sql);
    return text;
}

const char *fr_jdbc_table_sql(const fr_jdbc_remote *remote, const char *name) {
    fr_strings parts = fr_jdbc_name_parts(name, remote->url.is_postgres, remote->arena);
    return quoted(remote, &parts);
}

static fr_code match_column(fr_jdbc_remote *remote, const char *name, fr_jdbc_column *out,
                            fr_error *err) {
    const char **found = NULL;
    fr_nearest nearest = {.word = name};
    FR_EACH (theirs, remote->names) {
        if (fr_text_equal(*theirs, name) || (!found && fr_name_equal(*theirs, name)))
            found = theirs;
        fr_nearest_offer(&nearest, *theirs);
    }
    if (!found) {
        fr_error_set(err, FR_E_NOT_FOUND, -1, "Drop it here, or add it there.",
                     "%s has no column %s", remote->config->table, name);
        return nearest.best ? fr_error_hint(err, "Did you mean %s?", nearest.best) : FR_E_NOT_FOUND;
    }
    out->place = (size_t)(found - remote->names.items);
    out->sql = out->compared = quoted(remote, &(fr_strings){found, 1});
    const fr_option_list *key = &remote->table->primary_key;
    for (size_t i = 0; i < key->count; i++) out->is_key |= fr_name_equal(key->items[i], name);
    return FR_OK;
}

fr_code fr_jdbc_open(fr_jdbc_remote *remote, fr_error *err) {
    const fr_jdbc_config *config = remote->config = remote->table->config;
    const fr_schema *schema = &remote->table->schema;
    fr_jdbc_url *url = &remote->url;
    remote->arena = fr_arena_new();
    FR_TRY(fr_jdbc_url_parse(config->url, remote->arena, url, err));
    if (config->username) url->user = config->username;
    if (url->connect_timeout == 0) url->connect_timeout = config->connect_timeout;
    remote->dialect = url->is_postgres ? &fr_jdbc_postgres : &fr_jdbc_mysql;
    remote->table_sql = fr_jdbc_table_sql(remote, config->table);
    FR_TRY(remote->dialect->connect(remote, err));
    remote->columns = fr_arena_alloc(remote->arena, schema->count, sizeof *remote->columns);
    for (size_t i = 0; i < schema->count; i++)
        FR_TRY(match_column(remote, schema->columns[i].name, &remote->columns[i], err));
    return (remote->writes ? remote->dialect->ready_to_write
                           : remote->dialect->ready_to_read)(remote, err);
}

void fr_jdbc_close(fr_jdbc_remote *remote) {
    if (remote->client) remote->dialect->close(remote->client);
    fr_arena_free(remote->arena);
    remote->client = NULL;
    remote->arena = NULL;
}

size_t fr_jdbc_column_named(const fr_jdbc_remote *remote, const char *name) {
    size_t column = 0;
    while (!fr_name_equal(remote->table->schema.columns[column].name, name)) column++;
    return column;
}

void fr_jdbc_sql_columns(const fr_jdbc_remote *remote, fr_buffer *sql, bool only_key) {
    const char *separator = "";
    for (size_t i = 0; i < remote->table->schema.count; i++) {
        if (only_key && !remote->columns[i].is_key) continue;
        fr_buffer_printf(sql, "%s%s", separator, remote->columns[i].sql);
        separator = ", ";
    }
}

fr_code fr_jdbc_refuse_key(const fr_jdbc_remote *remote, fr_error *err) {
    fr_buffer key = {0};
    fr_jdbc_sql_columns(remote, &key, true);
    fr_error_set(err, FR_E_INVALID, -1, NULL,
                 "%s has no primary key or unique index on just (%s), so it cannot take upserts",
                 remote->config->table, key.data);
    fr_error_hint(err, "Declare its own key here, or run ALTER TABLE %s ADD UNIQUE (%s);",
                  remote->table_sql, key.data);
    fr_buffer_free(&key);
    return FR_E_INVALID;
}
