#include "postgres/link.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/text.h"

enum { STOP_CHECK_MILLISECONDS = 100 };

static const char settings[] =
    "SET standard_conforming_strings = on; SET DateStyle = 'ISO, YMD'; SET TimeZone = 'UTC'; "
    "SET IntervalStyle = postgres; SET extra_float_digits = 3; SET bytea_output = hex; "
    "SET default_transaction_isolation = 'read committed'; SET statement_timeout = 0; "
    "SET jit = off";

static int first_line(const char *text) {
    return (int)strcspn(text, "\n");
}

static fr_code fail_unreachable(const fr_pg_link *link, const char *why, fr_error *err) {
    fr_error_set(err, FR_E_UNAVAILABLE, -1, "Check that the server is up, and its address.",
                 "PostgreSQL at %s: %.*s", link->where, first_line(why), why);
    err->retryable = true;
    return FR_E_UNAVAILABLE;
}

static fr_code fail_broken(const fr_pg_link *link, fr_error *err) {
    return fail_unreachable(link, PQerrorMessage(link->conn), err);
}

static fr_code wait_for(const fr_pg_link *link, short events, fr_micros patience, fr_error *err) {
    fr_micros started = fr_monotonic();
    struct pollfd watched = {PQsocket(link->conn), events};
    if (watched.fd < 0) return fail_broken(link, err);
    for (;;) {
        int ready = poll(&watched, 1, STOP_CHECK_MILLISECONDS);
        if (ready > 0) return FR_OK;
        if (ready < 0 && errno != EINTR) return fail_unreachable(link, strerror(errno), err);
        if (link->is_stopping(link->context)) {
            fr_error_set(err, FR_E_CANCELLED, -1, NULL, "stopped waiting for PostgreSQL");
            err->retryable = true;
            return FR_E_CANCELLED;
        }
        if (patience > 0 && fr_monotonic() - started > patience)
            return fail_unreachable(link, "it did not answer in time", err);
    }
}

static fr_code receive(const fr_pg_link *link, fr_error *err) {
    FR_TRY(wait_for(link, POLLIN, link->patience, err));
    return PQconsumeInput(link->conn) ? FR_OK : fail_broken(link, err);
}

static fr_code flush(const fr_pg_link *link, fr_error *err) {
    for (int left = PQflush(link->conn); left != 0; left = PQflush(link->conn)) {
        if (left < 0) return fail_broken(link, err);
        FR_TRY(wait_for(link, POLLIN | POLLOUT, link->patience, err));
        if (!PQconsumeInput(link->conn)) return fail_broken(link, err);
    }
    return FR_OK;
}

/* A broken connection, a shutdown, a lack of resources, a deadlock, a lock or a slot in use, or a
 * server that a failover has made read-only. */
static bool will_pass(const char *state) {
    static const char *const starts[] = {"08", "57", "53", "40", "55P03", "55006", "25006"};
    for (size_t i = 0; i < FR_COUNT(starts); i++)
        if (fr_text_starts(state, starts[i])) return true;
    return false;
}

static fr_code code_of(const char *state) {
    if (will_pass(state)) return FR_E_UNAVAILABLE;
    if (fr_text_equal(state, "42501")) return FR_E_DENIED;
    if (fr_text_equal(state, "42P01") || fr_text_equal(state, "42703")) return FR_E_NOT_FOUND;
    return fr_text_starts(state, "22") || fr_text_starts(state, "23") ? FR_E_DATA : FR_E_INVALID;
}

static fr_code fail_statement(fr_pg_link *link, fr_error *err) {
    const char *state = PQresultErrorField(link->result, PG_DIAG_SQLSTATE);
    if (!state) return fail_unreachable(link, PQresultErrorMessage(link->result), err);
    fr_text_copy(link->state, sizeof link->state, state);
    const char *detail = PQresultErrorField(link->result, PG_DIAG_MESSAGE_DETAIL);
    fr_error_set(err, code_of(state), -1, PQresultErrorField(link->result, PG_DIAG_MESSAGE_HINT),
                 "PostgreSQL at %s: %s%s%s", link->where,
                 PQresultErrorField(link->result, PG_DIAG_MESSAGE_PRIMARY), detail ? ". " : "",
                 detail ? detail : "");
    err->retryable = will_pass(state);
    return err->code;
}

static bool has_failed(const fr_pg_link *link) {
    return link->result && PQresultStatus(link->result) == PGRES_FATAL_ERROR;
}

/* Keeps the last result, or the first failure. */
static fr_code collect(fr_pg_link *link, fr_error *err) {
    PQclear(link->result);
    link->result = NULL;
    link->state[0] = '\0';
    fr_code rc = flush(link, err);
    while (rc == FR_OK) {
        if (PQisBusy(link->conn)) {
            rc = receive(link, err);
            continue;
        }
        PGresult *next = PQgetResult(link->conn);
        if (!next) break;
        ExecStatusType status = PQresultStatus(next);
        PGresult *kept = has_failed(link) ? link->result : next;
        PQclear(kept == next ? link->result : next);
        link->result = kept;
        if (status == PGRES_COPY_OUT || status == PGRES_COPY_BOTH || status == PGRES_COPY_IN) break;
    }
    return has_failed(link) ? fail_statement(link, err) : rc;
}

fr_code fr_pg_run(fr_pg_link *link, const char *sql, fr_error *err) {
    return PQsendQuery(link->conn, sql) ? collect(link, err) : fail_broken(link, err);
}

fr_code fr_pg_run_with(fr_pg_link *link, const char *sql, const char *const *parameters,
                       fr_error *err) {
    int count = 0;
    while (parameters[count]) count++;
    return PQsendQueryParams(link->conn, sql, count, NULL, parameters, NULL, NULL, 0)
               ? collect(link, err)
               : fail_broken(link, err);
}

/* libpq gives a refused login's SQLSTATE only inside its verbose message. */
static fr_code fail_login(const fr_pg_link *link, fr_error *err) {
    static const char *const refusals[] = {":  28000: ", ":  28P01: ", ":  3D000: ", ":  42501: "};
    const char *message = PQerrorMessage(link->conn);
    const char *why = PQconnectionNeedsPassword(link->conn) ? "a password is needed" : NULL;
    for (size_t i = 0; i < FR_COUNT(refusals) && !why; i++) {
        const char *found = strstr(message, refusals[i]);
        if (found) why = found + strlen(refusals[i]);
    }
    if (!why) {
        const char *cause = strstr(message, " failed: ");
        return fail_unreachable(link, cause ? cause + strlen(" failed: ") : message, err);
    }
    return fr_fail(err, FR_E_DENIED,
                   "Check 'username', 'password', the database's name and pg_hba.conf.",
                   "PostgreSQL at %s refused the login: %.*s", link->where, first_line(why), why);
}

static void drop_notice(void *context, const char *message) {
    (void)context;
    (void)message;
}

bool fr_pg_is_host(const char *host) {
    return *host && *host != '@' && !strpbrk(host, "/,");
}

fr_code fr_pg_connect(fr_pg_link *link, const fr_pg_login *login, fr_error *err) {
    char port[24];
    snprintf(port, sizeof port, "%" PRId64, login->port);
    snprintf(link->where, sizeof link->where, "%s:%s", login->host, port);
    const struct {
        const char *key, *value;
    } given[] = {
        {"host", login->host},
        {"port", port},
        {"dbname", login->database},
        {"user", login->user},
        {"password", login->password},
        /* No file has this name. A table logs in with what it states, not with the agent's own. */
        {"passfile", "/dev/null/none"},
        {"sslmode", login->ssl_mode},
        {"sslrootcert", login->ssl_root_cert},
        {"sslcert", login->ssl_cert},
        {"sslkey", login->ssl_key},
        {"replication", login->for_replication ? "database" : NULL},
        {"application_name", "freshet"},
        {"client_encoding", "UTF8"},
        {"keepalives_idle", "15"},
        {"keepalives_interval", "5"},
        {"keepalives_count", "6"},
    };
    const char *keys[FR_COUNT(given) + 1] = {0}, *values[FR_COUNT(given) + 1] = {0};
    for (size_t i = 0; i < FR_COUNT(given); i++) {
        keys[i] = given[i].key;
        values[i] = given[i].value;
    }
    link->conn = PQconnectStartParams(keys, values, false);
    if (!link->conn) abort();
    PQsetErrorVerbosity(link->conn, PQERRORS_VERBOSE);
    PQsetNoticeProcessor(link->conn, drop_notice, NULL);
    PostgresPollingStatusType status =
        PQstatus(link->conn) == CONNECTION_BAD ? PGRES_POLLING_FAILED : PGRES_POLLING_WRITING;
    for (; status != PGRES_POLLING_OK; status = PQconnectPoll(link->conn)) {
        if (status == PGRES_POLLING_FAILED) return fail_login(link, err);
        short event = status == PGRES_POLLING_READING ? POLLIN : POLLOUT;
        FR_TRY(wait_for(link, event, login->timeout, err));
    }
    PQsetErrorVerbosity(link->conn, PQERRORS_DEFAULT);
    if (PQsetnonblocking(link->conn, true) != 0) return fail_broken(link, err);
    return fr_pg_run(link, settings, err);
}

void fr_pg_close(fr_pg_link *link) {
    PQclear(link->result);
    PQfinish(link->conn);
    link->result = NULL;
    link->conn = NULL;
}

fr_code fr_pg_copy_in(fr_pg_link *link, bool wait, char **data, size_t *size, bool *ended,
                      fr_error *err) {
    *data = NULL;
    int got = PQgetCopyData(link->conn, data, true);
    for (bool again = true; got == 0 && again; again = wait) {
        if (wait) FR_TRY(wait_for(link, POLLIN, link->patience, err));
        if (!PQconsumeInput(link->conn)) return fail_broken(link, err);
        got = PQgetCopyData(link->conn, data, true);
    }
    *size = got > 0 ? (size_t)got : 0;
    *ended = got == -1;
    if (got < -1) return fail_broken(link, err);
    return *ended ? collect(link, err) : FR_OK;
}

fr_code fr_pg_copy_out(fr_pg_link *link, fr_bytes data, fr_error *err) {
    if (PQputCopyData(link->conn, data.data, (int)data.size) != 1) return fail_broken(link, err);
    return flush(link, err);
}

int fr_pg_row_count(const fr_pg_link *link) {
    return PQntuples(link->result);
}

const char *fr_pg_text(const fr_pg_link *link, int row, int column) {
    return PQgetisnull(link->result, row, column) ? NULL : PQgetvalue(link->result, row, column);
}

int64_t fr_pg_integer(const fr_pg_link *link, int row, int column) {
    const char *text = fr_pg_text(link, row, column);
    return text ? strtoll(text, NULL, 10) : 0;
}

bool fr_pg_flag(const fr_pg_link *link, int row, int column) {
    return fr_text_equal(fr_pg_text(link, row, column), "t");
}

static void add_quoted(fr_buffer *sql, fr_bytes text, char quote) {
    char *start = fr_buffer_reserve(sql, 2 * text.size + 1), *out = start;
    *out++ = quote;
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] == quote) *out++ = quote;
        *out++ = text.data[i];
    }
    sql->size += (size_t)(out - start);
    fr_buffer_char(sql, quote);
}

void fr_pg_sql_name(fr_buffer *sql, const char *name) {
    add_quoted(sql, (fr_bytes){name, strlen(name)}, '"');
}

void fr_pg_sql_literal(fr_buffer *sql, fr_bytes text) {
    add_quoted(sql, text, '\'');
}
