/* The options of a jdbc table, and its URL. */
#ifndef FR_JDBC_CONFIG_H
#define FR_JDBC_CONFIG_H

#include <freshet/connector.h>

#include "core/clock.h"
#include "core/memory.h"

typedef struct fr_jdbc_config {
    const char *url, *table, *username, *password;
    const char *ca_file, *certificate_file, *key_file;
    int64_t connect_timeout;

    const char *bounded_column;
    int64_t lower_bound, upper_bound;

    int cache;
    bool caches_missing;
    int64_t cached_rows, keep_after_write, keep_after_access, lookup_retries, lookup_keys;

    const char *commits_table;
    int64_t statement_rows;
} fr_jdbc_config;
enum { FR_JDBC_CACHE_AUTO, FR_JDBC_CACHE_NONE, FR_JDBC_CACHE_PARTIAL };

extern const fr_option fr_jdbc_options[];
bool fr_jdbc_bounds_cache(const fr_jdbc_config *config); /* by its size or by a lifetime */
fr_code fr_jdbc_check(const fr_connector_table *table, fr_check_host *host, fr_error *err);

/* In the order of their strength. */
typedef enum fr_jdbc_tls {
    FR_JDBC_TLS_OFF,
    FR_JDBC_TLS_PREFERRED,
    FR_JDBC_TLS_REQUIRED,
    FR_JDBC_TLS_VERIFY_CA,
    FR_JDBC_TLS_VERIFY_HOST
} fr_jdbc_tls;

typedef struct fr_jdbc_url {
    bool is_postgres;
    const char *host, *database;
    const char *user, *search_path; /* each may be NULL */
    int64_t port;
    fr_jdbc_tls tls;
    fr_micros connect_timeout, patience; /* 0 if not given */
    fr_strings ignored;                  /* parameters that only a Java driver has use for */
} fr_jdbc_url;

/* A failure never quotes the URL, which may hold a password. */
FR_NODISCARD fr_code fr_jdbc_url_parse(const char *text, fr_arena *arena, fr_jdbc_url *out,
                                       fr_error *err);

/* Splits `name` or `schema.name`, either of which may be in double quotes or backticks. With
 * `folds`, one that is not is put in lower case. No parts means that it is no such text. */
fr_strings fr_jdbc_name_parts(const char *text, bool folds, fr_arena *arena);

#endif
