#include "mysql/link.h"

#include <errmsg.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <mysqld_error.h>
#include <poll.h>
#include <string.h>

enum { WAIT_MILLISECONDS = 50, MYSQL_IDLE_TIMEOUT = 4031, MYSQL_QUERY_TIMEOUT = 3024 };

/* The library's hook for waiting takes no context. */
static _Thread_local fr_mysql_link *waiting;

static bool is_cancelled(const fr_mysql_link *link) {
    return link->login.is_cancelled && link->login.is_cancelled(link->login.context);
}

/* TLS reads the socket itself, and comes to the hook only if that would block. */
static void never_block(my_socket socket) {
    fcntl(socket, F_SETFL, fcntl(socket, F_GETFL) | O_NONBLOCK);
}

static int wait_for_socket(my_socket socket, my_bool is_read, int library_timeout) {
    (void)library_timeout;
    if (waiting->version == 0) never_block(socket); /* while logging in */
    struct pollfd watched = {socket, is_read ? POLLIN : POLLOUT};
    fr_micros deadline = fr_monotonic() + waiting->login.timeout;
    while (!is_cancelled(waiting) && !waiting->has_timed_out) {
        int ready = poll(&watched, 1, WAIT_MILLISECONDS);
        if (ready > 0 || (ready < 0 && errno != EINTR)) return ready;
        waiting->has_timed_out = fr_monotonic() > deadline;
    }
    errno = ETIMEDOUT;
    return 0;
}

static MYSQL *enter(fr_mysql_link *link) {
    waiting = link;
    return link->mysql;
}

static fr_code code_of(unsigned failure) {
    switch (failure) {
    case ER_ACCESS_DENIED_ERROR:
    case ER_ACCESS_DENIED_NO_PASSWORD_ERROR:
    case ER_DBACCESS_DENIED_ERROR:
    case ER_TABLEACCESS_DENIED_ERROR:
    case ER_COLUMNACCESS_DENIED_ERROR:
    case ER_SPECIFIC_ACCESS_DENIED_ERROR: return FR_E_DENIED;
    case ER_BAD_DB_ERROR:
    case ER_NO_SUCH_TABLE: return FR_E_NOT_FOUND;
    case ER_CON_COUNT_ERROR:
    case ER_TOO_MANY_USER_CONNECTIONS:
    case ER_USER_LIMIT_REACHED:
    case ER_SERVER_SHUTDOWN:
    case ER_QUERY_INTERRUPTED:
    case ER_CONNECTION_KILLED:
    case ER_LOCK_WAIT_TIMEOUT:
    case ER_LOCK_DEADLOCK:
    case ER_TABLE_DEF_CHANGED:
    case ER_STATEMENT_TIMEOUT:
    case MYSQL_QUERY_TIMEOUT:
    case MYSQL_IDLE_TIMEOUT: return FR_E_UNAVAILABLE;
    default: break;
    }
    bool is_network = (failure >= CR_MIN_ERROR && failure <= CR_MAX_ERROR) ||
                      (failure >= ER_ABORTING_CONNECTION && failure <= ER_NET_WRITE_INTERRUPTED);
    return is_network ? FR_E_UNAVAILABLE : FR_E_INVALID;
}

static fr_code fail(fr_mysql_link *link, fr_error *err) {
    const fr_mysql_login *login = &link->login;
    link->failure = mysql_errno(link->mysql);
    if (is_cancelled(link)) return fr_fail(err, FR_E_CANCELLED, NULL, "the connection is closing");
    if (link->has_timed_out) {
        return fr_fail(err, FR_E_UNAVAILABLE, NULL, "%s:%" PRId64 " was silent for %s", login->host,
                       login->port, fr_format_duration(login->timeout).text);
    }
    return fr_fail(err, link->failure ? code_of(link->failure) : FR_E_UNAVAILABLE, NULL,
                   "%s:%" PRId64 ": %s (error %u)", login->host, login->port,
                   mysql_error(link->mysql), link->failure);
}

static void set_options(MYSQL *mysql, const fr_mysql_tls *tls, bool uses_tls) {
    /* Any timeout makes the library wait through the hook. */
    const unsigned tcp = MYSQL_PROTOCOL_TCP, off = 0, seconds = 3600;
    const unsigned long largest_packet = 1UL << 30;
    const my_bool encrypts = uses_tls ? 1 : 0, verifies = tls->mode >= FR_MYSQL_TLS_VERIFY ? 1 : 0;
    mysql_optionsv(mysql, MYSQL_OPT_PROTOCOL, &tcp);
    mysql_optionsv(mysql, MYSQL_OPT_LOCAL_INFILE, &off); /* or a server could ask for our files */
    mysql_optionsv(mysql, MYSQL_OPT_CONNECT_TIMEOUT, &seconds);
    mysql_optionsv(mysql, MYSQL_OPT_READ_TIMEOUT, &seconds);
    mysql_optionsv(mysql, MYSQL_OPT_WRITE_TIMEOUT, &seconds);
    mysql_optionsv(mysql, MARIADB_OPT_IO_WAIT, wait_for_socket);
    mysql_optionsv(mysql, MYSQL_OPT_MAX_ALLOWED_PACKET, &largest_packet);
    mysql_optionsv(mysql, MYSQL_SET_CHARSET_NAME, "utf8mb4");
    mysql_optionsv(mysql, MYSQL_OPT_CONNECT_ATTR_ADD, "program_name", "freshet");
    /* Not `dialog`, which would read the terminal, nor a password in clear for a stranger. */
    mysql_optionsv(mysql, MARIADB_OPT_RESTRICTED_AUTH,
                   verifies ? "mysql_native_password,caching_sha2_password,sha256_password,"
                              "client_ed25519,parsec,mysql_clear_password"
                            : "mysql_native_password,caching_sha2_password,sha256_password,"
                              "client_ed25519,parsec");
    if (uses_tls)
        mysql_ssl_set(mysql, tls->key_file, tls->certificate_file, tls->ca_file, NULL, NULL);
    mysql_optionsv(mysql, MYSQL_OPT_SSL_ENFORCE, &encrypts);
    mysql_optionsv(mysql, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &verifies);
}

static fr_code log_in(fr_mysql_link *link, const fr_mysql_login *login, bool uses_tls,
                      fr_error *err) {
    *link = (fr_mysql_link){mysql_init(NULL), *login};
    if (!link->mysql) return fr_fail(err, FR_E_INTERNAL, NULL, "libmariadb cannot start");
    set_options(link->mysql, &login->tls, uses_tls);
    /* With NULL the library would take a password from the environment. */
    const char *password = login->password ? login->password : "";
    if (mysql_real_connect(enter(link), login->host, login->user, password, login->database,
                           (unsigned)login->port, NULL, 0))
        return FR_OK;
    fail(link, err);
    return fr_error_hint(err, "%s",
                         err->code == FR_E_DENIED ? "Check 'username' and 'password'."
                         : link->failure == CR_SSL_CONNECTION_ERROR
                             ? "Check the server's certificate, and the options for TLS."
                             : "Check that the server is running, and its name and port.");
}

fr_code fr_mysql_open(fr_mysql_link *link, const fr_mysql_login *login, fr_error *err) {
    int mode = login->tls.mode;
    fr_code rc = log_in(link, login, mode != FR_MYSQL_TLS_DISABLED, err);
    if (rc != FR_OK && mode == FR_MYSQL_TLS_PREFERRED && link->failure == CR_SSL_CONNECTION_ERROR) {
        fr_mysql_close(link);
        rc = log_in(link, login, false, err);
    }
    FR_TRY(rc);
    if (mode >= FR_MYSQL_TLS_REQUIRED && !mysql_get_ssl_cipher(link->mysql)) {
        return fr_fail(err, FR_E_DENIED,
                       "Give the server a certificate, or set sslMode to PREFERRED.",
                       "%s:%" PRId64 " does not offer TLS", login->host, login->port);
    }
    never_block(mysql_get_socket(link->mysql));
    link->is_mariadb = mariadb_connection(link->mysql);
    link->version = mysql_get_server_version(link->mysql);
    return fr_mysql_run(link, "SET NAMES utf8mb4, time_zone = '+00:00', autocommit = 1", err);
}

static void drop_result(fr_mysql_link *link) {
    enter(link);
    mysql_free_result(link->result);
    link->result = NULL;
}

void fr_mysql_close(fr_mysql_link *link) {
    /* Or the library would read the rest of a result first. */
    if (link->result) mariadb_cancel(link->mysql);
    drop_result(link);
    if (link->mysql) mysql_close(link->mysql);
    *link = (fr_mysql_link){0};
}

fr_code fr_mysql_run(fr_mysql_link *link, const char *sql, fr_error *err) {
    drop_result(link);
    if (mysql_real_query(link->mysql, sql, strlen(sql)) != 0) return fail(link, err);
    if (mysql_field_count(link->mysql) == 0) return FR_OK;
    link->result = mysql_use_result(link->mysql);
    return link->result ? FR_OK : fail(link, err);
}

fr_code fr_mysql_next(fr_mysql_link *link, fr_mysql_row *row, fr_error *err) {
    enter(link);
    *row = (fr_mysql_row){link->result ? mysql_fetch_row(link->result) : NULL};
    if (row->values) {
        row->sizes = mysql_fetch_lengths(link->result);
        return FR_OK;
    }
    fr_code rc = mysql_errno(link->mysql) == 0 ? FR_OK : fail(link, err);
    drop_result(link);
    return rc;
}

fr_code fr_mysql_first(fr_mysql_link *link, const char *sql, unsigned columns, fr_mysql_row *row,
                       fr_error *err) {
    FR_TRY(fr_mysql_run(link, sql, err));
    if (mysql_field_count(link->mysql) < columns)
        return fr_fail(err, FR_E_UNSUPPORTED, NULL, "the answer to %s has too few columns", sql);
    return fr_mysql_next(link, row, err);
}

fr_code fr_mysql_command(fr_mysql_link *link, enum enum_server_command command, fr_bytes argument,
                         fr_error *err) {
    drop_result(link);
    MYSQL *mysql = link->mysql;
    if (mysql->methods->db_command(mysql, command, argument.data, argument.size, 1, NULL) != 0)
        return fail(link, err);
    return FR_OK;
}

fr_code fr_mysql_packet(fr_mysql_link *link, fr_bytes *packet, fr_error *err) {
    unsigned long size = mysql_net_read_packet(enter(link));
    if (size == packet_error || size == 0) return fail(link, err);
    *packet = (fr_bytes){(const char *)link->mysql->net.read_pos, size};
    return FR_OK;
}

void fr_mysql_sql_name(fr_buffer *sql, const char *name) {
    fr_buffer_char(sql, '`');
    for (; *name; name++) {
        if (*name == '`') fr_buffer_char(sql, '`');
        fr_buffer_char(sql, *name);
    }
    fr_buffer_char(sql, '`');
}

void fr_mysql_sql_table(fr_buffer *sql, const char *database, const char *name) {
    fr_mysql_sql_name(sql, database);
    fr_buffer_char(sql, '.');
    fr_mysql_sql_name(sql, name);
}

void fr_mysql_sql_string(fr_buffer *sql, const char *charset, fr_bytes bytes) {
    fr_buffer_printf(sql, "_%s X'", charset);
    sql->size +=
        mysql_hex_string(fr_buffer_reserve(sql, 2 * bytes.size + 1), bytes.data, bytes.size);
    fr_buffer_char(sql, '\'');
}
