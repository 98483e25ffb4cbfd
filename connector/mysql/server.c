#include "mysql/server.h"

#include <string.h>

#include "core/text.h"
#include "mysql/event.h"
#include "mysql/layout.h"

enum { OLDEST_MYSQL = 80000, OLDEST_MARIADB = 100500, MYSQL_WITH_NEW_WORDS = 80200 };

fr_code fr_mysql_open_reader(fr_mysql_link *link, const fr_mysql_login *login, fr_error *err) {
    FR_TRY(fr_mysql_open(link, login, err));
    FR_TRY(fr_mysql_run(link, "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ", err));
    return fr_mysql_run(link,
                        "SET sql_mode = 'ALLOW_INVALID_DATES', character_set_results = NULL, "
                        "sql_quote_show_create = 1, sql_auto_is_null = 0, sql_big_selects = 1, "
                        "sql_select_limit = 18446744073709551615, wait_timeout = 86400",
                        err);
}

static int64_t number_of(const char *text) {
    int64_t number = 0;
    return text && fr_parse_int(text, &number) ? number : -1;
}

typedef FR_LIST(fr_option_pair) settings;

static fr_code show(fr_mysql_server *server, const char *sql, fr_arena *arena, settings *out,
                    fr_error *err) {
    fr_mysql_row row;
    for (fr_code rc = fr_mysql_first(&server->link, sql, 2, &row, err);;
         rc = fr_mysql_next(&server->link, &row, err)) {
        if (rc != FR_OK || !row.values) return rc;
        if (!row.values[0] || !row.values[1]) continue;
        FR_PUSH(arena, *out,
                (fr_option_pair){fr_arena_strdup(arena, row.values[0]),
                                 fr_arena_strdup(arena, row.values[1])});
    }
}

static const char *setting(const settings *all, const char *name) {
    FR_EACH (each, *all)
        if (fr_name_equal(each->key, name)) return each->value;
    return "";
}

static bool is_set(const settings *all, const char *name, const char *value) {
    return fr_name_equal(setting(all, name), value);
}

static fr_code require(const fr_mysql_server *server, const settings *all, const char *name,
                       const char *value, fr_error *err) {
    if (is_set(all, name, value)) return FR_OK;
    fr_error_set(err, FR_E_INVALID, -1, NULL, "the server's %s is %s, so its log lacks whole rows",
                 name, setting(all, name));
    bool is_mariadb = server->traits.is_mariadb;
    return fr_error_hint(
        err, "On the server, run SET %s %s = '%s'%s. Its writers must then connect again.",
        is_mariadb ? "GLOBAL" : "PERSIST", name, value,
        is_mariadb ? ", and put that in its option file" : "");
}

static fr_code check_replica(fr_mysql_server *server, const settings *all, fr_error *err) {
    enum { MYSQL_WITH_REPLICAS = 80022 };
    if (is_set(all, "log_slave_updates", "ON") || is_set(all, "log_replica_updates", "ON"))
        return FR_OK;
    bool is_mariadb = server->traits.is_mariadb;
    const char *sql =
        is_mariadb ? "SHOW GLOBAL STATUS WHERE Variable_name = 'Slaves_running' AND Value <> '0'"
        : server->link.version < MYSQL_WITH_REPLICAS ? "SHOW SLAVE STATUS"
                                                     : "SHOW REPLICA STATUS";
    fr_mysql_row row;
    FR_TRY(fr_mysql_first(&server->link, sql, 1, &row, err));
    if (!row.values) return FR_OK;
    fr_error_set(err, FR_E_INVALID, -1, NULL,
                 "the server is a replica that does not log what it replicates");
    return fr_error_hint(err, "Put %s = ON in its option file, and restart it.",
                         is_mariadb ? "log_slave_updates" : "log_replica_updates");
}

static fr_code check_settings(fr_mysql_server *server, fr_error *err) {
    settings all = {0};
    FR_TRY(show(server,
                "SHOW GLOBAL VARIABLES WHERE Variable_name IN ('log_bin', 'binlog_format', "
                "'binlog_row_image', 'binlog_row_value_options', 'binlog_row_metadata', "
                "'binlog_order_commits', 'log_slave_updates', 'log_replica_updates', 'time_zone', "
                "'system_time_zone', 'lower_case_table_names', 'innodb_native_foreign_keys')",
                server->arena, &all, err));
    if (!is_set(&all, "log_bin", "ON")) {
        return fr_fail(
            err, FR_E_INVALID,
            "Put log_bin = binlog and binlog_format = ROW in its option file, and restart it.",
            "the server keeps no binary log");
    }
    FR_TRY(require(server, &all, "binlog_format", "ROW", err));
    FR_TRY(require(server, &all, "binlog_row_image", "FULL", err));
    FR_TRY(require(server, &all, "binlog_row_value_options", "", err));
    server->traits.folds_names = !is_set(&all, "lower_case_table_names", "0");
    server->traits.logs_cascades = is_set(&all, "innodb_native_foreign_keys", "OFF");
    server->logs_labels = is_set(&all, "binlog_row_metadata", "FULL");
    server->commits_in_order = !is_set(&all, "binlog_order_commits", "OFF");
    /* The system's zone is given only by its letters, and CST is three zones. */
    server->zone = !is_set(&all, "time_zone", "SYSTEM")      ? setting(&all, "time_zone")
                   : is_set(&all, "system_time_zone", "UTC") ? "UTC"
                                                             : NULL;
    int64_t end = 0;
    FR_TRY(fr_mysql_log_end(server, &end, err));
    return check_replica(server, &all, err);
}

fr_code fr_mysql_server_open(fr_mysql_server *server, const fr_mysql_login *login, fr_error *err) {
    *server = (fr_mysql_server){.arena = fr_arena_new()};
    fr_mysql_link *link = &server->link;
    FR_TRY(fr_mysql_open_reader(link, login, err));
    server->traits.is_mariadb = link->is_mariadb;
    if (link->version >= (link->is_mariadb ? OLDEST_MARIADB : OLDEST_MYSQL))
        return check_settings(server, err);
    return fr_fail(err, FR_E_UNSUPPORTED, "freshet reads MySQL from 8.0 on, and MariaDB from 10.5.",
                   "the server's version is %s", mysql_get_server_info(link->mysql));
}

void fr_mysql_server_close(fr_mysql_server *server) {
    fr_mysql_close(&server->link);
    fr_arena_free(server->arena);
}

static fr_code place_of(const char *file, const char *offset, int64_t *mark, fr_error *err) {
    *mark = fr_mysql_mark_of(file, number_of(offset));
    if (*mark != FR_UNKNOWN) return FR_OK;
    /* As past 4 GiB, until the server starts its next file. */
    return fr_fail(err, FR_E_UNAVAILABLE, NULL, "no reader can start at the log's end, %s:%s",
                   file ? file : "", offset ? offset : "");
}

static fr_code ask_about_log(fr_mysql_server *server, const char *sql, unsigned columns,
                             fr_mysql_row *row, fr_error *err) {
    fr_code rc = fr_mysql_first(&server->link, sql, columns, row, err);
    if (rc == FR_E_DENIED) {
        fr_error_hint(err, "On the server, run: GRANT REPLICATION CLIENT ON *.* TO `%s`",
                      server->link.login.user);
    }
    if (rc != FR_OK || row->values) return rc;
    return fr_fail(err, FR_E_UNAVAILABLE, NULL, "the server has closed its binary log");
}

fr_code fr_mysql_log_end(fr_mysql_server *server, int64_t *mark, fr_error *err) {
    bool has_new_words = !server->traits.is_mariadb && server->link.version >= MYSQL_WITH_NEW_WORDS;
    fr_mysql_row row;
    FR_TRY(ask_about_log(server, has_new_words ? "SHOW BINARY LOG STATUS" : "SHOW MASTER STATUS", 4,
                         &row, err));
    const char *file = row.values[0];
    FR_TRY(place_of(file, row.values[1], mark, err));
    if (server->base) return FR_OK;
    server->base = fr_arena_copy(server->arena, file, (size_t)(strrchr(file, '.') - file));
    server->only_logged = fr_arena_strdup(server->arena, row.values[2] ? row.values[2] : "");
    server->never_logged = fr_arena_strdup(server->arena, row.values[3] ? row.values[3] : "");
    return FR_OK;
}

fr_code fr_mysql_log_start(fr_mysql_server *server, int64_t *mark, fr_error *err) {
    fr_mysql_row row;
    FR_TRY(ask_about_log(server, "SHOW BINARY LOGS", 1, &row, err));
    return place_of(row.values[0], "4", mark, err);
}

fr_code fr_mysql_visible_end(fr_mysql_server *server, int64_t *mark, fr_error *err) {
    fr_arena *arena = fr_arena_new();
    settings all = {0};
    fr_code rc = fr_mysql_run(&server->link, "START TRANSACTION WITH CONSISTENT SNAPSHOT", err);
    if (rc == FR_OK) rc = show(server, "SHOW STATUS LIKE 'binlog_snapshot%'", arena, &all, err);
    if (rc == FR_OK) rc = fr_mysql_run(&server->link, "COMMIT", err);
    *mark = fr_mysql_mark_of(setting(&all, "binlog_snapshot_file"),
                             number_of(setting(&all, "binlog_snapshot_position")));
    fr_arena_free(arena);
    return rc;
}

/* From when it is logged until it shows, a transaction owns a GTID or is counted as anonymous. */
fr_code fr_mysql_count_committing(fr_mysql_server *server, size_t *count, fr_error *err) {
    fr_mysql_row row;
    FR_TRY(fr_mysql_first(&server->link,
                          "SHOW GLOBAL STATUS LIKE 'Ongoing_anonymous_transaction_count'", 2, &row,
                          err));
    int64_t anonymous = row.values ? number_of(row.values[1]) : 0;
    *count = (size_t)FR_MAX(anonymous, 0);
    FR_TRY(fr_mysql_first(&server->link, "SELECT @@global.gtid_owned", 1, &row, err));
    for (const char *at = row.values ? row.values[0] : NULL; at && *at; at++) *count += *at == '#';
    return FR_OK;
}

fr_code fr_mysql_list(fr_mysql_server *server, fr_arena *arena, fr_cdc_names *out, fr_error *err) {
    settings all = {0};
    FR_TRY(
        show(server,
             "SELECT table_schema, table_name FROM information_schema.tables WHERE table_type IN "
             "('BASE TABLE', 'SYSTEM VERSIONED') AND table_schema NOT IN ('mysql', 'sys', "
             "'performance_schema') ORDER BY 1, 2",
             arena, &all, err));
    FR_EACH (each, all) FR_PUSH(arena, *out, (fr_cdc_name){each->key, each->value});
    return FR_OK;
}

static fr_code touch(fr_mysql_server *server, const char *table, fr_error *err) {
    fr_buffer sql = {0};
    fr_buffer_printf(&sql, "SELECT 1 FROM %s LIMIT 0", table);
    fr_code rc = fr_mysql_run(&server->link, sql.data, err);
    fr_buffer_free(&sql);
    return rc;
}

fr_code fr_mysql_await_table(fr_mysql_server *server, const char *table, fr_error *err) {
    fr_code rc = touch(server, table, err);
    return rc == FR_E_NOT_FOUND || rc == FR_E_DENIED ? FR_OK : rc;
}

static fr_code check_logged(const fr_mysql_server *server, const char *database, fr_arena *arena,
                            fr_error *err) {
    const char *item = fr_arena_printf(arena, ",%s,", database);
    bool has_list = *server->only_logged;
    const char *list =
        fr_arena_printf(arena, ",%s,", has_list ? server->only_logged : server->never_logged);
    if (has_list == (strstr(list, item) != NULL)) return FR_OK;
    fr_error_set(err, FR_E_INVALID, -1, NULL, "the server leaves its database out of the log");
    return fr_error_hint(err, "%s = %s in the server's option file, and restart it.",
                         has_list ? "Add binlog_do_db" : "Remove binlog_ignore_db", database);
}

static fr_code check_binding(const fr_mysql_server *server, const fr_cdc_shard *shard,
                             fr_error *err) {
    fr_mysql_binding binding;
    fr_code rc = fr_mysql_binding_open(&binding, shard->shape, shard->definition, err);
    FR_EACH (converter, binding.converters) {
        if (rc != FR_OK || server->logs_labels ||
            !(converter->column->flags & FR_MYSQL_UNSURE_LABELS))
            continue;
        rc =
            fr_fail(err, FR_E_INVALID,
                    "On the server, run SET GLOBAL binlog_row_metadata = 'FULL', and put that in "
                    "its option file.",
                    "a label of column %s is shown with a ?, which may stand for another character",
                    converter->column->name);
    }
    fr_mysql_binding_close(&binding);
    return rc;
}

static fr_code read_shape(fr_mysql_server *server, fr_cdc_shard *shard, const char *table,
                          fr_arena *arena, fr_error *err) {
    fr_mysql_row row;
    FR_TRY(fr_mysql_first(&server->link, fr_arena_printf(arena, "SHOW CREATE TABLE %s", table), 2,
                          &row, err));
    if (!row.values || !row.values[1])
        return fr_fail(err, FR_E_UNAVAILABLE, NULL, "it has just gone");
    if (strstr(row.values[1], "/* mariadb-5.3 */")) {
        fr_error_set(err, FR_E_UNSUPPORTED, -1, NULL, "it stores times in an old form");
        return fr_error_hint(err, "On the server, run: ALTER TABLE %s FORCE", table);
    }
    const fr_mysql_config *config = shard->definition->config;
    fr_mysql_tokens tokens = fr_mysql_tokenize(arena, (fr_bytes){row.values[1], row.sizes[1]}, 0,
                                               server->traits.is_mariadb);
    fr_mysql_layout layout;
    FR_TRY(fr_mysql_layout_parse(tokens, table, shard->definition,
                                 server->traits.logs_cascades || config->ignores_cascades, &layout,
                                 err));
    layout.zone = server->zone;
    shard->shape = fr_mysql_layout_save(&layout);
    return check_binding(server, shard, err);
}

static fr_code estimate_rows(fr_mysql_server *server, fr_cdc_name id, int64_t *rows,
                             fr_error *err) {
    fr_buffer sql = {0};
    fr_buffer_text(&sql, "SELECT table_rows FROM information_schema.tables WHERE table_schema = ");
    fr_mysql_sql_string(&sql, "utf8mb4", (fr_bytes){id.schema, strlen(id.schema)});
    fr_buffer_text(&sql, " AND table_name = ");
    fr_mysql_sql_string(&sql, "utf8mb4", (fr_bytes){id.name, strlen(id.name)});
    fr_mysql_row row;
    fr_code rc = fr_mysql_first(&server->link, sql.data, 1, &row, err);
    *rows = rc == FR_OK && row.values ? FR_MAX(number_of(row.values[0]), 0) : 0;
    fr_buffer_free(&sql);
    return rc;
}

/* A transaction that has touched the table keeps an ALTER from ending meanwhile, and no writer. */
static fr_code describe(fr_mysql_server *server, fr_cdc_shard *shard, const char *table,
                        fr_arena *arena, fr_error *err) {
    FR_TRY(check_logged(server, shard->id.schema, arena, err));
    FR_TRY(fr_mysql_run(&server->link, "START TRANSACTION READ ONLY", err));
    FR_TRY(touch(server, table, err));
    FR_TRY(read_shape(server, shard, table, arena, err));
    FR_TRY(fr_mysql_log_end(server, &shard->since, err));
    return fr_mysql_run(&server->link, "COMMIT", err);
}

fr_code fr_mysql_describe(fr_mysql_server *server, fr_cdc_shard *shard, int64_t *rows,
                          fr_error *err) {
    fr_arena *arena = fr_arena_new();
    fr_buffer table = {0};
    fr_mysql_sql_table(&table, shard->id.schema, shard->id.name);
    fr_code rc = describe(server, shard, table.data, arena, err);
    if (rc == FR_E_DENIED) {
        fr_error_hint(err, "On the server, run: GRANT SELECT ON %s TO `%s`", table.data,
                      server->link.login.user);
    }
    fr_buffer_free(&table);
    fr_arena_free(arena);
    return rc == FR_OK ? estimate_rows(server, shard->id, rows, err) : rc;
}
