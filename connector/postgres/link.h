/* A connection to PostgreSQL whose every wait can be given up. It belongs to one thread. */
#ifndef FR_POSTGRES_LINK_H
#define FR_POSTGRES_LINK_H

#include <freshet/batch.h>
#include <libpq-fe.h>

#include "core/buffer.h"
#include "core/clock.h"

#define FR_PG_SSL_MODES "disable", "allow", "prefer", "require", "verify-ca", "verify-full"

typedef struct fr_pg_login {
    const char *host, *database, *user, *password;
    int64_t port;
    const char *ssl_mode, *ssl_root_cert, *ssl_cert, *ssl_key; /* each may be NULL */
    fr_micros timeout;
    bool for_replication;
} fr_pg_login;

typedef struct fr_pg_link {
    /* Set by the owner. */
    bool (*is_stopping)(const void *context);
    const void *context;
    fr_micros patience; /* with a silent server; 0 for no limit */

    PGconn *conn;
    PGresult *result; /* of the last statement, until the next */
    char state[6];    /* the SQLSTATE of the last failure, or "" */
    char where[128];
} fr_pg_link;

/* Whether it names one host, which libpq reaches by TCP. */
bool fr_pg_is_host(const char *host);
/* Fixes the settings that decide how values are written. Close the link even after a failure. */
FR_NODISCARD fr_code fr_pg_connect(fr_pg_link *link, const fr_pg_login *login, fr_error *err);
void fr_pg_close(fr_pg_link *link);

/* One statement or several. It returns early if one starts a COPY. */
FR_NODISCARD fr_code fr_pg_run(fr_pg_link *link, const char *sql, fr_error *err);
/* One statement. `parameters` ends with NULL. */
FR_NODISCARD fr_code fr_pg_run_with(fr_pg_link *link, const char *sql,
                                    const char *const *parameters, fr_error *err);
#define FR_PG_RUN(link, err, sql, ...)                                                             \
    fr_pg_run_with(link, sql, (const char *const[]){__VA_ARGS__, NULL}, err)

/* The next message of a COPY, for PQfreemem. *data is NULL at its end, which sets *ended; and
 * unless `wait`, when none is ready. */
FR_NODISCARD fr_code fr_pg_copy_in(fr_pg_link *link, bool wait, char **data, size_t *size,
                                   bool *ended, fr_error *err);
FR_NODISCARD fr_code fr_pg_copy_out(fr_pg_link *link, fr_bytes data, fr_error *err);

/* Of the last result. */
int fr_pg_row_count(const fr_pg_link *link);
const char *fr_pg_text(const fr_pg_link *link, int row, int column); /* NULL for NULL */
int64_t fr_pg_integer(const fr_pg_link *link, int row, int column);  /* 0 for NULL */
bool fr_pg_flag(const fr_pg_link *link, int row, int column);

void fr_pg_sql_name(fr_buffer *sql, const char *name);
void fr_pg_sql_literal(fr_buffer *sql, fr_bytes text);

#endif
