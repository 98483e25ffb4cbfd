#include "jdbc/remote.h"

#include <stdlib.h>
#include <string.h>

#include "core/text.h"
#include "core/value.h"
#include "postgres/types.h"
#include "postgres/values.h"

typedef struct pg_client {
    fr_pg_link link;
    fr_pg_converter converter;
    fr_buffer text;
    fr_strings types; /* of all the columns there: "text" for any kind of string */
    fr_bytes *fields;
} pg_client;

static fr_code connect_to(fr_jdbc_remote *remote, fr_error *err) {
    static const char *const modes[] = {"disable", "prefer", "require", "verify-ca", "verify-full"};
    const fr_jdbc_url *url = &remote->url;
    const fr_jdbc_config *config = remote->config;
    pg_client *client = remote->client = FR_NEW(pg_client);
    fr_pg_link *link = &client->link;
    *link = (fr_pg_link){remote->is_stopping, remote->context, url->patience};
    const fr_pg_login login = {.host = url->host,
                               .port = url->port,
                               .database = url->database,
                               .user = url->user,
                               .password = config->password,
                               .ssl_mode = modes[url->tls],
                               .ssl_root_cert = config->ca_file,
                               .ssl_cert = config->certificate_file,
                               .ssl_key = config->key_file,
                               .timeout = url->connect_timeout};
    FR_TRY(fr_pg_connect(link, &login, err));
    if (url->search_path)
        FR_TRY(
            FR_PG_RUN(link, err, "SELECT set_config('search_path', $1, false)", url->search_path));
    FR_TRY(
        FR_PG_RUN(link, err,
                  "SELECT attname, CASE typcategory WHEN 'S' THEN 'text' ELSE typname END FROM "
                  "pg_attribute JOIN pg_type t ON t.oid = atttypid WHERE attrelid = $1::regclass "
                  "AND attnum > 0 AND NOT attisdropped",
                  remote->table_sql));
    for (int row = 0; row < fr_pg_row_count(link); row++) {
        FR_PUSH(remote->arena, remote->names,
                fr_arena_strdup(remote->arena, fr_pg_text(link, row, 0)));
        FR_PUSH(remote->arena, client->types,
                fr_arena_strdup(remote->arena, fr_pg_text(link, row, 1)));
    }
    return FR_OK;
}

static void close_client(void *opened) {
    pg_client *client = opened;
    fr_pg_close(&client->link);
    fr_pg_converter_free(&client->converter);
    fr_buffer_free(&client->text);
    free(client);
}

static bool has_type(const fr_jdbc_remote *remote, size_t column, const char *type) {
    const pg_client *client = remote->client;
    return fr_text_equal(client->types.items[remote->columns[column].place], type);
}

static fr_code run_select(fr_jdbc_remote *remote, const char *before, const char *condition,
                          const char *after, fr_error *err) {
    pg_client *client = remote->client;
    fr_buffer *sql = &client->text;
    fr_buffer_clear(sql);
    fr_buffer_printf(sql, "%sSELECT ", before);
    fr_jdbc_sql_columns(remote, sql, false);
    fr_buffer_printf(sql, " FROM %s WHERE %s%s", remote->table_sql, condition, after);
    return fr_pg_run(&client->link, sql->data, err);
}

static fr_code ready_to_read(fr_jdbc_remote *remote, fr_error *err) {
    pg_client *client = remote->client;
    const fr_schema *schema = &remote->table->schema;
    client->fields = fr_arena_alloc(remote->arena, schema->count, sizeof *client->fields);
    for (size_t i = 0; i < schema->count; i++) {
        /* Or one key that is no value of that type would fail the query. */
        if (schema->columns[i].kind == FR_DATA_STRING && !has_type(remote, i, "text") &&
            !has_type(remote, i, "uuid"))
            remote->columns[i].compared =
                fr_arena_printf(remote->arena, "concat(%s)", remote->columns[i].sql);
    }
    FR_TRY(run_select(remote, "", "false", "", err));
    return fr_pg_check_types(&client->link, schema, NULL, err);
}

static void sql_upsert(const fr_jdbc_remote *remote, fr_buffer *sql) {
    fr_buffer_text(sql, " ON CONFLICT (");
    fr_jdbc_sql_columns(remote, sql, true);
    const char *before = ") DO UPDATE SET ", *after = ") DO NOTHING";
    for (size_t i = 0; i < remote->table->schema.count; i++) {
        const fr_jdbc_column *column = &remote->columns[i];
        if (column->is_key) continue;
        fr_buffer_printf(sql, "%s%s = excluded.%s", before, column->sql, column->sql);
        before = ", ";
        after = "";
    }
    fr_buffer_text(sql, after);
}

/* Planning an upsert checks the key and our rights, before there is a row to write. */
static fr_code ready_to_write(fr_jdbc_remote *remote, fr_error *err) {
    pg_client *client = remote->client;
    if (remote->table->primary_key.count == 0) return FR_OK;
    fr_buffer *sql = &client->text;
    fr_buffer_clear(sql);
    fr_buffer_printf(sql, "EXPLAIN INSERT INTO %s DEFAULT VALUES", remote->table_sql);
    sql_upsert(remote, sql);
    fr_code rc = fr_pg_run(&client->link, sql->data, err);
    return fr_text_equal(client->link.state, "42P10") ? fr_jdbc_refuse_key(remote, err) : rc;
}

static fr_code run(void *opened, const char *sql, int64_t *changed, fr_error *err) {
    fr_pg_link *link = &((pg_client *)opened)->link;
    FR_TRY(fr_pg_run(link, sql, err));
    if (changed) *changed = strtoll(PQcmdTuples(link->result), NULL, 10);
    return FR_OK;
}

static fr_code read_text(void *opened, const char *sql, fr_buffer *out, fr_error *err) {
    fr_pg_link *link = &((pg_client *)opened)->link;
    FR_TRY(fr_pg_run(link, sql, err));
    if (fr_pg_row_count(link) > 0) fr_buffer_text(out, PQgetvalue(link->result, 0, 0));
    return FR_OK;
}

static fr_code select_rows(fr_jdbc_remote *remote, const char *condition, fr_error *err) {
    return run_select(remote, "COPY (", condition, ") TO STDOUT", err);
}

static fr_code next_row(fr_jdbc_remote *remote, fr_batch *rows, bool *ended, fr_error *err) {
    pg_client *client = remote->client;
    char *line = NULL;
    size_t size = 0;
    FR_TRY(fr_pg_copy_in(&client->link, true, &line, &size, ended, err));
    if (*ended) return FR_OK;
    fr_code rc = fr_pg_add_copied_row(&client->converter, rows, line, size, client->fields,
                                      remote->table->schema.count, err);
    PQfreemem(line);
    remote->nulled = client->converter.nulled;
    return rc;
}

static bool is_uuid(const char *text, size_t size) {
    for (size_t at = 0; at < size; at++) {
        bool is_gap = at == 8 || at == 13 || at == 18 || at == 23;
        if (!strchr(is_gap ? "-" : "0123456789abcdef", text[at])) return false;
    }
    return size == 36;
}

/* A quoted value takes the column's type, whatever that is. A number is left bare, so that it may
 * be compared with a narrower column. */
static bool sql_value(fr_jdbc_remote *remote, fr_buffer *sql, size_t column,
                      const fr_vector *vector, size_t row) {
    fr_data_kind kind = vector->type->kind;
    if (fr_data_is_number(kind) && kind != FR_DATA_FLOAT && kind != FR_DATA_DOUBLE) {
        fr_pg_buffer_value(sql, vector, row);
        return true;
    }
    fr_buffer *text = &((pg_client *)remote->client)->text;
    fr_buffer_clear(text);
    fr_pg_buffer_value(text, vector, row);
    if (strlen(fr_buffer_str(text)) < text->size ||
        (!remote->writes && has_type(remote, column, "uuid") && !is_uuid(text->data, text->size)))
        return false;
    fr_pg_sql_literal(sql, (fr_bytes){text->data, text->size});
    return true;
}

const fr_jdbc_dialect fr_jdbc_postgres = {
    .sql_name = fr_pg_sql_name,
    .connect = connect_to,
    .close = close_client,
    .ready_to_read = ready_to_read,
    .ready_to_write = ready_to_write,
    .run = run,
    .read_text = read_text,
    .select = select_rows,
    .next = next_row,
    .sql_value = sql_value,
    .sql_upsert = sql_upsert,
    .keeps_existing = "ON CONFLICT DO NOTHING",
    .table_options = "",
};
