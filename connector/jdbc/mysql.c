#include "jdbc/remote.h"

#include <math.h>
#include <mysqld_error.h>
#include <stdlib.h>
#include <string.h>

#include "core/number.h"
#include "core/text.h"
#include "core/value.h"
#include "core/value_text.h"
#include "mysql/link.h"
#include "mysql/query_value.h"

/* Strict, so that a value that does not fit fails instead of being cut. */
static const char settings[] =
    "SET sql_mode = 'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,NO_ENGINE_SUBSTITUTION', "
    "net_write_timeout = 3600, sql_select_limit = 18446744073709551615";

typedef struct their_column {
    fr_mysql_column column;
    const char *collation; /* or NULL */
} their_column;

typedef struct mysql_client {
    fr_mysql_link link;
    FR_LIST(their_column) columns;          /* all that are there */
    FR_LIST(fr_mysql_converter) converters; /* one for each of ours */
    fr_buffer select, text;
} mysql_client;

static fr_code outcome(fr_code rc, fr_error *err) {
    if (rc == FR_E_UNAVAILABLE || rc == FR_E_CANCELLED) err->retryable = true;
    return rc;
}

static fr_code query(mysql_client *client, const char *sql, fr_error *err) {
    return outcome(fr_mysql_run(&client->link, sql, err), err);
}

static fr_code fetch(mysql_client *client, fr_mysql_row *row, fr_error *err) {
    return outcome(fr_mysql_next(&client->link, row, err), err);
}

/* SHOW FULL COLUMNS starts with the name, the type and the collation. */
static void add_column(fr_jdbc_remote *remote, char *const *values) {
    mysql_client *client = remote->client;
    fr_arena *arena = remote->arena;
    const char *definition = fr_arena_printf(arena, "c %s", values[1]);
    fr_mysql_tokens tokens = fr_mysql_tokenize(arena, (fr_bytes){definition, strlen(definition)}, 0,
                                               client->link.is_mariadb);
    their_column made = {.collation = fr_arena_strdup(arena, values[2])};
    if (!fr_mysql_column_parse(&tokens, &made.column)) made.column.type = definition;
    made.column.name = fr_arena_strdup(arena, values[0]);
    fr_mysql_column_settle(
        &made.column, values[2] ? fr_arena_copy(arena, values[2], strcspn(values[2], "_")) : NULL);
    FR_PUSH(arena, client->columns, made);
    FR_PUSH(arena, remote->names, made.column.name);
}

static fr_code connect_to(fr_jdbc_remote *remote, fr_error *err) {
    static const int modes[] = {FR_MYSQL_TLS_DISABLED, FR_MYSQL_TLS_PREFERRED,
                                FR_MYSQL_TLS_REQUIRED, FR_MYSQL_TLS_VERIFY, FR_MYSQL_TLS_VERIFY};
    const fr_jdbc_url *url = &remote->url;
    const fr_jdbc_config *config = remote->config;
    mysql_client *client = remote->client = FR_NEW(mysql_client);
    const fr_mysql_login login = {
        .host = url->host,
        .port = url->port,
        .database = url->database,
        .user = url->user,
        .password = config->password,
        .timeout = url->connect_timeout,
        .tls = {modes[url->tls], config->ca_file, config->certificate_file, config->key_file},
        .is_cancelled = remote->is_stopping,
        .context = remote->context};
    FR_TRY(outcome(fr_mysql_open(&client->link, &login, err), err));
    client->link.login.timeout = url->patience > 0 ? url->patience : FR_HOUR;
    FR_TRY(query(client, settings, err));
    FR_TRY(query(client,
                 fr_arena_printf(remote->arena, "SHOW FULL COLUMNS FROM %s", remote->table_sql),
                 err));
    for (fr_mysql_row row;;) {
        FR_TRY(fetch(client, &row, err));
        if (!row.values) return FR_OK;
        add_column(remote, row.values);
    }
}

static void close_client(void *opened) {
    mysql_client *client = opened;
    fr_mysql_close(&client->link);
    FR_EACH (converter, client->converters) fr_mysql_converter_close(converter);
    fr_buffer_free(&client->select);
    fr_buffer_free(&client->text);
    free(client);
}

static const their_column *theirs(const fr_jdbc_remote *remote, size_t column) {
    return &((const mysql_client *)remote->client)->columns.items[remote->columns[column].place];
}

/* An instant there, which our column shows on the server's clock, as a JDBC driver would. */
static bool is_local_time(const fr_jdbc_remote *remote, size_t column) {
    return theirs(remote, column)->column.kind == FR_MYSQL_TIMESTAMP &&
           remote->table->schema.columns[column].kind != FR_DATA_TIMESTAMP_TZ;
}

static fr_code ready_to_read(fr_jdbc_remote *remote, fr_error *err) {
    mysql_client *client = remote->client;
    const fr_schema *schema = &remote->table->schema;
    for (size_t i = 0; i < schema->count; i++) {
        const fr_mysql_column *column = &theirs(remote, i)->column;
        fr_buffer_text(&client->select, i == 0 ? "SELECT " : ", ");
        if (is_local_time(remote, i)) {
            fr_buffer_printf(&client->select, "CONVERT_TZ(%s, '+00:00', @@global.time_zone)",
                             remote->columns[i].sql);
        } else {
            fr_mysql_sql_column(&client->select, column);
        }
        FR_PUSH(remote->arena, client->converters, {0});
        FR_TRY(fr_mysql_converter_open(&client->converters.items[i], column, &schema->columns[i],
                                       "UTC", err));
    }
    return query(client, "SET character_set_results = NULL", err);
}

static fr_code read_text(void *opened, const char *sql, fr_buffer *out, fr_error *err) {
    FR_TRY(query(opened, sql, err));
    fr_mysql_row row;
    FR_TRY(fetch(opened, &row, err));
    if (row.values && row.values[0]) fr_buffer_text(out, row.values[0]);
    return FR_OK;
}

static void sql_text(fr_buffer *sql, const char *text) {
    fr_mysql_sql_string(sql, "utf8mb4", (fr_bytes){text, strlen(text)});
}

/* Leaves the answer in the client's `text`. The question is about the rows of a view of
 * information_schema that concern the table. */
static fr_code ask_about_table(fr_jdbc_remote *remote, const char *before, const char *after,
                               fr_error *err) {
    mysql_client *client = remote->client;
    fr_strings name = fr_jdbc_name_parts(remote->config->table, false, remote->arena);
    fr_buffer sql = {0};
    fr_buffer_printf(&sql, "%s WHERE table_schema = ", before);
    sql_text(&sql, name.count > 1 ? name.items[0] : remote->url.database);
    fr_buffer_text(&sql, " AND table_name = ");
    sql_text(&sql, name.items[name.count - 1]);
    fr_buffer_text(&sql, after);
    fr_buffer_clear(&client->text);
    fr_code rc = read_text(client, sql.data, &client->text, err);
    fr_buffer_free(&sql);
    return rc;
}

/* Without such an index an upsert would add a second row, and not say so. */
static fr_code check_key(fr_jdbc_remote *remote, fr_error *err) {
    size_t count = remote->table->primary_key.count;
    fr_buffer rest = {0};
    fr_buffer_printf(&rest,
                     " AND non_unique = 0 GROUP BY index_name HAVING count(*) = %zu AND "
                     "sum(sub_part IS NULL AND column_name IN (''",
                     count);
    for (size_t i = 0; i < remote->table->schema.count; i++) {
        if (!remote->columns[i].is_key) continue;
        fr_buffer_text(&rest, ", ");
        sql_text(&rest, theirs(remote, i)->column.name);
    }
    fr_buffer_printf(&rest, ")) = %zu", count);
    fr_code rc =
        ask_about_table(remote, "SELECT 1 FROM information_schema.statistics", rest.data, err);
    fr_buffer_free(&rest);
    FR_TRY(rc);
    return ((mysql_client *)remote->client)->text.size > 0 ? FR_OK
                                                           : fr_jdbc_refuse_key(remote, err);
}

static fr_code ready_to_write(fr_jdbc_remote *remote, fr_error *err) {
    mysql_client *client = remote->client;
    const fr_schema *schema = &remote->table->schema;
    for (const fr_data_type *type = schema->columns; type < schema->columns + schema->count;
         type++) {
        if (type->kind != FR_DATA_ARRAY && type->kind != FR_DATA_INTERVAL) continue;
        return fr_fail(err, FR_E_UNSUPPORTED, "Declare it JSON or STRING.",
                       "column %s is %s, which MySQL does not have", type->name,
                       fr_data_type_name(type).text);
    }
    FR_TRY(ask_about_table(remote,
                           "SELECT engine FROM information_schema.tables "
                           "JOIN information_schema.engines USING (engine)",
                           " AND transactions = 'NO'", err));
    if (client->text.size > 0) {
        fr_error_set(err, FR_E_INVALID, -1, NULL,
                     "%s is a %s table, which has no transactions, so a crash would repeat rows",
                     remote->config->table, client->text.data);
        return fr_error_hint(err, "Run ALTER TABLE %s ENGINE = InnoDB;", remote->table_sql);
    }
    return remote->table->primary_key.count > 0 ? check_key(remote, err) : FR_OK;
}

static fr_code run(void *opened, const char *sql, int64_t *changed, fr_error *err) {
    mysql_client *client = opened;
    fr_code rc = query(client, sql, err);
    if (rc != FR_OK && client->link.mysql &&
        mysql_errno(client->link.mysql) == ER_SUBQUERY_NO_1_ROW)
        return fr_fail(err, FR_E_DATA,
                       "If keys such as 'a' and 'A' differ, give their column a binary collation "
                       "that does not pad. Then resume the job.",
                       "the database takes two keys for the same, by its collation or by another "
                       "unique index, so one row would replace the other");
    FR_TRY(rc);
    if (changed) *changed = (int64_t)mysql_affected_rows(client->link.mysql);
    return FR_OK;
}

static fr_code select_rows(fr_jdbc_remote *remote, const char *condition, fr_error *err) {
    mysql_client *client = remote->client;
    fr_buffer_clear(&client->text);
    fr_buffer_printf(&client->text, "%s FROM %s WHERE %s", client->select.data, remote->table_sql,
                     condition);
    return query(client, client->text.data, err);
}

static fr_code next_row(fr_jdbc_remote *remote, fr_batch *rows, bool *ended, fr_error *err) {
    mysql_client *client = remote->client;
    fr_mysql_row found;
    FR_TRY(fetch(client, &found, err));
    *ended = !found.values;
    if (*ended) return FR_OK;
    size_t row = fr_batch_add_row(rows);
    remote->nulled = 0;
    for (size_t i = 0; i < client->converters.count; i++) {
        fr_mysql_converter *converter = &client->converters.items[i];
        fr_bytes text = {found.values[i], found.sizes[i]};
        if (text.data) FR_TRY(fr_mysql_put_queried(converter, text, &rows->columns[i], row, err));
        remote->nulled += converter->nulled;
    }
    return FR_OK;
}

static bool sql_time(const fr_jdbc_remote *remote, fr_buffer *sql, size_t column,
                     const fr_vector *vector, size_t row) {
    static const int64_t first_day = -719528, last_day = 2932896; /* of the years 0 to 9999 */
    if (!fr_vector_time_is_finite(vector, row)) return false;
    fr_civil_time time = fr_vector_time(vector, row);
    if (time.days < first_day || time.days > last_day) return false;
    time.has_zone = false;
    bool is_local = is_local_time(remote, column);
    fr_buffer_text(sql, is_local ? "CONVERT_TZ('" : "'");
    fr_buffer_civil_time(sql, &time);
    fr_buffer_text(sql, is_local ? "', @@global.time_zone, '+00:00')" : "'");
    return true;
}

/* A key with a character that the column's set lacks would otherwise fail the whole query. */
static void sql_string(const fr_jdbc_remote *remote, fr_buffer *sql, size_t column, fr_bytes text) {
    const their_column *target = theirs(remote, column);
    const char *charset = target->column.charset;
    bool converts = !remote->writes && charset && target->collation &&
                    !fr_text_equal(charset, "utf8mb4") && fr_mysql_charset_exists(charset);
    if (converts) fr_buffer_text(sql, "CONVERT(");
    fr_mysql_sql_string(sql, "utf8mb4", text);
    if (!converts) return;
    fr_buffer_printf(sql, " USING %s) COLLATE ", charset);
    fr_mysql_sql_name(sql, target->collation);
}

static bool sql_floating(fr_buffer *sql, double value) {
    if (isfinite(value)) fr_buffer_printf(sql, "%.16e", value);
    return isfinite(value);
}

static bool sql_value(fr_jdbc_remote *remote, fr_buffer *sql, size_t column,
                      const fr_vector *vector, size_t row) {
    fr_data_kind kind = vector->type->kind;
    if (fr_data_is_time(kind)) return sql_time(remote, sql, column, vector, row);
    if (kind == FR_DATA_FLOAT) return sql_floating(sql, FR_VECTOR_GET(vector, float, row));
    if (kind == FR_DATA_DOUBLE) return sql_floating(sql, FR_VECTOR_GET(vector, double, row));
    if (kind == FR_DATA_BYTES) {
        fr_mysql_sql_string(sql, "binary", fr_vector_string(vector, row));
    } else if (fr_data_holds_bytes(kind)) {
        sql_string(remote, sql, column, fr_vector_string(vector, row));
    } else if (kind == FR_DATA_UUID && theirs(remote, column)->column.kind == FR_MYSQL_BYTES) {
        uint8_t bytes[16];
        fr_vector_uuid(vector, row, bytes);
        fr_mysql_sql_string(sql, "binary", (fr_bytes){(const char *)bytes, sizeof bytes});
    } else if (kind == FR_DATA_UUID) {
        fr_buffer_char(sql, '\'');
        fr_buffer_value(sql, vector, row);
        fr_buffer_char(sql, '\'');
    } else if (kind == FR_DATA_INTERVAL) {
        fr_interval interval = FR_VECTOR_GET(vector, fr_interval, row);
        fr_buffer_text(sql, "SEC_TO_TIME(");
        fr_buffer_decimal(sql, interval.micros + (fr_int128)interval.days * FR_DAY, 6);
        fr_buffer_char(sql, ')');
    } else {
        fr_buffer_value(sql, vector, row);
    }
    return true;
}

/* MySQL finds the row to update by its collation, and by any unique index, so it may find one with
 * another key, which would be lost. The subquery is there to fail the statement then. */
static void sql_upsert(const fr_jdbc_remote *remote, fr_buffer *sql) {
    const fr_jdbc_column *first = remote->columns, *end = first + remote->table->schema.count;
    const fr_jdbc_column *guard = first;
    while (!guard->is_key) guard++;
    fr_buffer_printf(sql, " ON DUPLICATE KEY UPDATE %s = IF(IF(TRUE", guard->sql);
    for (const fr_jdbc_column *key = first; key < end; key++) {
        if (key->is_key)
            fr_buffer_printf(sql, " AND CAST(%s AS BINARY) = CAST(VALUES(%s) AS BINARY)", key->sql,
                             key->sql);
    }
    fr_buffer_printf(sql, ", 1, (SELECT 1 UNION ALL SELECT 2)), %s, NULL)", guard->sql);
    for (const fr_jdbc_column *column = first; column < end; column++) {
        if (!column->is_key) fr_buffer_printf(sql, ", %s = VALUES(%s)", column->sql, column->sql);
    }
}

const fr_jdbc_dialect fr_jdbc_mysql = {
    .sql_name = fr_mysql_sql_name,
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
    .keeps_existing = "ON DUPLICATE KEY UPDATE writer = writer",
    .table_options = " ENGINE = InnoDB CHARACTER SET ascii COLLATE ascii_bin",
};
