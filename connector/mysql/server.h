/* What a source asks its server by SQL: its settings, its tables and the end of its log. */
#ifndef FR_MYSQL_SERVER_H
#define FR_MYSQL_SERVER_H

#include "mysql/config.h"

typedef struct fr_mysql_server {
    fr_mysql_link link;
    fr_mysql_traits traits;
    fr_arena *arena;
    const char *base;                       /* of the names of the log's files */
    const char *zone;                       /* NULL if it has no name that we can use */
    const char *only_logged, *never_logged; /* databases, with commas between */
    bool logs_labels, commits_in_order;
} fr_mysql_server;

/* Connects with the settings that reading a table needs. */
FR_NODISCARD fr_code fr_mysql_open_reader(fr_mysql_link *link, const fr_mysql_login *login,
                                          fr_error *err);

/* Fails, with the statement that mends it, if the log cannot serve. Close it even then. */
FR_NODISCARD fr_code fr_mysql_server_open(fr_mysql_server *server, const fr_mysql_login *login,
                                          fr_error *err);
void fr_mysql_server_close(fr_mysql_server *server);

FR_NODISCARD fr_code fr_mysql_log_end(fr_mysql_server *server, int64_t *mark, fr_error *err);
FR_NODISCARD fr_code fr_mysql_log_start(fr_mysql_server *server, int64_t *mark, fr_error *err);
/* MariaDB: the mark up to which a query sees every transaction. */
FR_NODISCARD fr_code fr_mysql_visible_end(fr_mysql_server *server, int64_t *mark, fr_error *err);
/* MySQL: at least as many transactions as are in the log and cannot be seen yet. */
FR_NODISCARD fr_code fr_mysql_count_committing(fr_mysql_server *server, size_t *count,
                                               fr_error *err);

/* These two are as in fr_cdc_driver. */
FR_NODISCARD fr_code fr_mysql_list(fr_mysql_server *server, fr_arena *arena, fr_cdc_names *out,
                                   fr_error *err);
FR_NODISCARD fr_code fr_mysql_describe(fr_mysql_server *server, fr_cdc_shard *shard, int64_t *rows,
                                       fr_error *err);
/* Returns once the statement that made the table has ended. `table` is its name in SQL. */
FR_NODISCARD fr_code fr_mysql_await_table(fr_mysql_server *server, const char *table,
                                          fr_error *err);

#endif
