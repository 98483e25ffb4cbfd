/* A connection to MySQL or MariaDB, whose waits can be given up. It belongs to one thread at a
 * time. Its statements are in UTF-8, and its time zone is UTC. */
#ifndef FR_MYSQL_LINK_H
#define FR_MYSQL_LINK_H

#include <freshet/batch.h>
#include <mysql.h>

#include "core/buffer.h"
#include "core/clock.h"

/* As Connector/J names them. Both kinds of verifying check the host's name too. */
#define FR_MYSQL_TLS_CHOICES "PREFERRED", "DISABLED", "REQUIRED", "VERIFY_CA", "VERIFY_IDENTITY"
enum { FR_MYSQL_TLS_PREFERRED, FR_MYSQL_TLS_DISABLED, FR_MYSQL_TLS_REQUIRED, FR_MYSQL_TLS_VERIFY };

typedef struct fr_mysql_tls {
    int mode;
    const char *ca_file, *certificate_file, *key_file; /* PEM; each may be NULL */
} fr_mysql_tls;

/* Borrowed until the link is closed. */
typedef struct fr_mysql_login {
    const char *host, *user;
    const char *password, *database; /* each may be NULL */
    int64_t port;
    fr_micros timeout; /* how long the server may stay silent */
    fr_mysql_tls tls;
    bool (*is_cancelled)(const void *context); /* asked during each wait; may be NULL */
    const void *context;
} fr_mysql_login;

/* All zeros is closed. */
typedef struct fr_mysql_link {
    MYSQL *mysql;
    fr_mysql_login login;
    bool is_mariadb;
    unsigned long version; /* 80036 for 8.0.36 */
    unsigned failure;      /* the server's or the library's number for the last one */
    MYSQL_RES *result;     /* being read */
    bool has_timed_out;
} fr_mysql_link;

/* A failure that trying again may mend is `retryable`. Close the link even after a failure. */
FR_NODISCARD fr_code fr_mysql_open(fr_mysql_link *link, const fr_mysql_login *login, fr_error *err);
void fr_mysql_close(fr_mysql_link *link);

/* Runs a statement. Its rows, if it has any, can be read until the next one. */
FR_NODISCARD fr_code fr_mysql_run(fr_mysql_link *link, const char *sql, fr_error *err);

/* Borrowed until the link's next call. Each value ends with a NUL, or is NULL. */
typedef struct fr_mysql_row {
    char **values; /* NULL after the last row */
    unsigned long *sizes;
} fr_mysql_row;
FR_NODISCARD fr_code fr_mysql_next(fr_mysql_link *link, fr_mysql_row *row, fr_error *err);
/* Runs a query, and reads its first row. It must have `columns` columns at least. */
FR_NODISCARD fr_code fr_mysql_first(fr_mysql_link *link, const char *sql, unsigned columns,
                                    fr_mysql_row *row, fr_error *err);

/* Sends a command of the protocol that is answered by a stream of packets. */
FR_NODISCARD fr_code fr_mysql_command(fr_mysql_link *link, enum enum_server_command command,
                                      fr_bytes argument, fr_error *err);
FR_NODISCARD fr_code fr_mysql_packet(fr_mysql_link *link, fr_bytes *packet, fr_error *err);

/* These append to a statement, and mean the same in any sql_mode. */
void fr_mysql_sql_name(fr_buffer *sql, const char *name);
void fr_mysql_sql_table(fr_buffer *sql, const char *database, const char *name);
/* `charset` is a name that we know, such as "utf8mb4" or "binary". */
void fr_mysql_sql_string(fr_buffer *sql, const char *charset, fr_bytes bytes);

#endif
