#include "jdbc/config.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "core/buffer.h"
#include "core/text.h"

#define FORM_HINT "Write jdbc:mysql://host:3306/database or jdbc:postgresql://host:5432/database."

/* These tune a Java driver, or ask for what is always so here. */
static const char *const ignored_parameters[] = {
    "allowMultiQueries",
    "allowPublicKeyRetrieval",
    "ApplicationName",
    "autoReconnect",
    "cachePrepStmts",
    "characterEncoding",
    "connectionTimeZone",
    "defaultRowFetchSize",
    "failOverReadOnly",
    "prepareThreshold",
    "reWriteBatchedInserts",
    "rewriteBatchedStatements",
    "serverTimezone",
    "stringtype",
    "tcpKeepAlive",
    "tinyInt1isBit",
    "useCursorFetch",
    "useServerPrepStmts",
    "useUnicode",
    "zeroDateTimeBehavior",
};

static const struct {
    const char *name, *value;
    fr_jdbc_tls tls;
} tls_parameters[] = {
    {"sslmode", "disable", FR_JDBC_TLS_OFF},
    {"sslmode", "disabled", FR_JDBC_TLS_OFF},
    {"sslmode", "allow", FR_JDBC_TLS_PREFERRED},
    {"sslmode", "prefer", FR_JDBC_TLS_PREFERRED},
    {"sslmode", "preferred", FR_JDBC_TLS_PREFERRED},
    {"sslmode", "require", FR_JDBC_TLS_REQUIRED},
    {"sslmode", "required", FR_JDBC_TLS_REQUIRED},
    {"sslmode", "verify-ca", FR_JDBC_TLS_VERIFY_CA},
    {"sslmode", "verify_ca", FR_JDBC_TLS_VERIFY_CA},
    {"sslmode", "verify-full", FR_JDBC_TLS_VERIFY_HOST},
    {"sslmode", "verify_identity", FR_JDBC_TLS_VERIFY_HOST},
    {"ssl", "true", FR_JDBC_TLS_VERIFY_HOST},
    {"ssl", "false", FR_JDBC_TLS_OFF},
    {"useSSL", "true", FR_JDBC_TLS_PREFERRED},
    {"useSSL", "false", FR_JDBC_TLS_OFF},
    {"requireSSL", "true", FR_JDBC_TLS_REQUIRED},
    {"requireSSL", "false", FR_JDBC_TLS_PREFERRED},
    {"verifyServerCertificate", "true", FR_JDBC_TLS_VERIFY_CA},
    {"verifyServerCertificate", "false", FR_JDBC_TLS_PREFERRED},
};

typedef struct url_reader {
    fr_jdbc_url *url;
    fr_arena *arena;
    bool has_tls, has_mode;
} url_reader;

static char *unescape(fr_arena *arena, const char *text, size_t size) {
    char *start = fr_arena_copy(arena, text, size), *out = start;
    for (const char *at = start; *at; at++) {
        if (*at == '%' && isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2])) {
            *out++ = (char)strtol((char[]){at[1], at[2], '\0'}, NULL, 16);
            at += 2;
        } else {
            *out++ = *at;
        }
    }
    *out = '\0';
    return start;
}

/* A mode that is named outright stands. Of the older switches, the strongest does. */
static bool take_tls(url_reader *in, const char *name, const char *value) {
    for (size_t i = 0; i < FR_COUNT(tls_parameters); i++) {
        if (!fr_name_equal(tls_parameters[i].name, name) ||
            !fr_name_equal(tls_parameters[i].value, value))
            continue;
        bool is_mode = fr_name_equal(name, "sslmode");
        fr_jdbc_tls tls = tls_parameters[i].tls;
        if (is_mode || (!in->has_mode && (!in->has_tls || tls > in->url->tls))) in->url->tls = tls;
        in->has_mode |= is_mode;
        in->has_tls = true;
        return true;
    }
    return false;
}

static bool take_timeout(const fr_jdbc_url *url, const char *value, fr_micros *out) {
    int64_t count = 0;
    if (!fr_parse_int(value, &count) || count < 0 || count > INT32_MAX) return false;
    *out = count * (url->is_postgres ? FR_SECOND : FR_MILLISECOND);
    return true;
}

static bool take_parameter(url_reader *in, const char *name, const char *value) {
    fr_jdbc_url *url = in->url;
    if (fr_name_equal(name, "user")) return (url->user = value);
    if (fr_name_equal(name, "currentSchema")) return url->is_postgres && (url->search_path = value);
    if (fr_name_equal(name, "socketTimeout")) return take_timeout(url, value, &url->patience);
    if (fr_name_equal(name, "connectTimeout"))
        return take_timeout(url, value, &url->connect_timeout);
    for (size_t i = 0; i < FR_COUNT(ignored_parameters); i++) {
        if (!fr_name_equal(ignored_parameters[i], name)) continue;
        FR_PUSH(in->arena, url->ignored, name);
        return true;
    }
    return take_tls(in, name, value);
}

static fr_code refuse_password(fr_error *err) {
    return fr_fail(err, FR_E_INVALID, "Give it in the 'password' option, which is never shown.",
                   "the URL holds a password");
}

static fr_code take_parameters(url_reader *in, const char *at, fr_error *err) {
    while (*at++) {
        size_t size = strcspn(at, "&"), name_size = strcspn(at, "=&");
        const char *name = unescape(in->arena, at, name_size);
        const char *value = name_size < size
                                ? unescape(in->arena, at + name_size + 1, size - name_size - 1)
                                : "true";
        if (fr_name_equal(name, "password")) return refuse_password(err);
        if (size > 0 && !take_parameter(in, name, value)) {
            return fr_fail(err, FR_E_UNSUPPORTED,
                           "There are user, sslmode, currentSchema, connectTimeout and "
                           "socketTimeout. Certificates go in the 'ssl.*' options.",
                           "the URL's parameter %s, or its value, is not supported", name);
        }
        at += size;
    }
    return FR_OK;
}

static bool take_address(url_reader *in, char *address) {
    fr_jdbc_url *url = in->url;
    char *rest = address + strcspn(address, *address == '[' ? "]" : ":");
    bool is_bracketed = *rest == ']';
    url->host =
        fr_arena_copy(in->arena, address + is_bracketed, (size_t)(rest - address) - is_bracketed);
    rest += is_bracketed;
    url->port = url->is_postgres ? 5432 : 3306;
    if (*rest && (*rest != ':' || !fr_parse_int(rest + 1, &url->port))) return false;
    return *url->host && !strpbrk(url->host, ",[(") && url->port > 0 && url->port <= UINT16_MAX;
}

fr_code fr_jdbc_url_parse(const char *text, fr_arena *arena, fr_jdbc_url *out, fr_error *err) {
    *out = (fr_jdbc_url){.is_postgres = fr_text_starts(text, "jdbc:postgresql://"),
                         .tls = FR_JDBC_TLS_PREFERRED};
    if (!out->is_postgres && !fr_text_starts(text, "jdbc:mysql://") &&
        !fr_text_starts(text, "jdbc:mariadb://"))
        return fr_fail(err, FR_E_UNSUPPORTED, FORM_HINT, "the URL is not MySQL's or PostgreSQL's");
    url_reader in = {out, arena};
    const char *at = strchr(text, '/') + 2;
    size_t size = strcspn(at, "/?");
    if (memchr(at, '@', size)) return refuse_password(err);
    if (!take_address(&in, fr_arena_copy(arena, at, size)))
        return fr_fail(err, FR_E_INVALID, FORM_HINT, "the URL must have one host and port");
    at += size;
    size = strcspn(at, "?");
    if (size < 2) return fr_fail(err, FR_E_INVALID, FORM_HINT, "the URL names no database");
    out->database = unescape(arena, at + 1, size - 1);
    return take_parameters(&in, at + size, err);
}

/* Returns where the name ends, or NULL. */
static const char *take_name(const char *at, bool folds, fr_buffer *name) {
    char quote = *at;
    if (quote != '"' && quote != '`') {
        for (; *at && *at != '.'; at++)
            fr_buffer_char(name, (char)(folds && *at >= 'A' && *at <= 'Z' ? *at + 32 : *at));
        return at;
    }
    for (at++; *at; at++) {
        if (*at == quote && *++at != quote) return at;
        fr_buffer_char(name, *at);
    }
    return NULL;
}

fr_strings fr_jdbc_name_parts(const char *text, bool folds, fr_arena *arena) {
    fr_strings parts = {0};
    fr_buffer name = {0};
    do {
        fr_buffer_clear(&name);
        text = take_name(text + (parts.count > 0), folds, &name);
        FR_PUSH(arena, parts, fr_arena_strdup(arena, fr_buffer_str(&name)));
    } while (text && name.size > 0 && *text == '.');
    if (!text || *text || name.size == 0 || parts.count > 2) parts.count = 0;
    fr_buffer_free(&name);
    return parts;
}
