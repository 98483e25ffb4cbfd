/* A session runs one user's statements, and holds their schema, dialect and time zone. It belongs
 * to one thread at a time, and is cheap enough to open for one request. */
#ifndef FR_SESSION_SESSION_H
#define FR_SESSION_SESSION_H

#include "session/agent.h"
#include "session/script.h"

typedef struct fr_session fr_session;

typedef enum fr_trust {
    FR_TRUST_NETWORK, /* a path in a table's options must lie under an --allow-path */
    FR_TRUST_OWNER,   /* runs the agent, or has proved that it can read the data directory */
    FR_TRUST_READER,  /* over the network, and may change nothing but its own settings */
} fr_trust;

typedef struct fr_session_config {
    fr_trust trust;
    const char *schema, *dialect, *time_zone; /* NULL for the agent's */
    const char *runtime_mode, *pool;          /* as SET and USE VCLUSTER leave them; may be NULL */
    const char *job_name;                     /* 'pipeline.name'; may be NULL */
    fr_micros job_lag;                        /* 'job.target-lag'; 0 for the default */
    fr_micros idle_timeout;                   /* 'table.exec.source.idle-timeout'; 0 for none */
    const char *temporaries;                  /* the token of those that it goes on with; or NULL */
    bool speaks_postgres;                     /* see postgres/client.h */
    bool waits_for_jobs;                      /* 'table.dml-sync' */
    fr_micros query_timeout;                  /* 0 for the agent's */
    size_t most_result_bytes;                 /* of one result's text; 0 for the agent's */
    size_t most_rows; /* a query ends once it has given as many; 0 for all */
} fr_session_config;

FR_NODISCARD fr_code fr_session_open(fr_agent *agent, const fr_session_config *config,
                                     fr_session **out, fr_error *err);
/* Its temporary objects end with it, unless it was opened with them or has been handed on. Accepts
 * NULL. */
void fr_session_close(fr_session *session);
void fr_session_hand_on(fr_session *session); /* its client will open another with its config */
/* What USE and SET have made of it, for a client that carries its state from request to request.
 * Borrowed until the next statement. */
fr_session_config fr_session_get_config(const fr_session *session);
/* Any thread: fails the running statement with FR_E_CANCELLED. Later calls are not affected. */
void fr_session_cancel(fr_session *session);

/* The value of a `?`, or of `$1`, `$2`… A number's text must be a JSON number. */
typedef struct fr_parameter {
    enum {
        FR_PARAMETER_NULL,
        FR_PARAMETER_BOOLEAN,
        FR_PARAMETER_NUMBER,
        FR_PARAMETER_TEXT,
        FR_PARAMETER_SQL, /* an expression from store/sql.h */
    } kind;
    const char *text; /* "true", "12.5", or any string */
    size_t
        date_size; /* for the PostgreSQL port: how much of it to keep if it is for a DATE; or 0 */
} fr_parameter;
typedef FR_LIST(fr_parameter) fr_parameters;

typedef struct fr_copy_plan fr_copy_plan;

typedef struct fr_result {
    const char *command; /* "SELECT", "CREATE DYNAMIC TABLE", "INSERT" */
    /* Has fields, with their types, only if the statement returns rows. Cells are as
     * fr_conn_select gives them. */
    fr_rows rows;
    int64_t changed; /* the rows that a write touched, or -1 */
    fr_strings notices;
    /* For the PostgreSQL port; else NULL. */
    const fr_copy_plan *copy;
    const char *forgotten; /* the prepared statement to drop; "" for all */
} fr_result;

typedef struct fr_reply {
    FR_LIST(fr_result) results; /* one for each statement that succeeded */
    fr_failure failure;         /* filled if the call failed */
} fr_reply;

/* As `freshet sql` does: executes every statement, each by itself, until one fails. USE and SET
 * last for the session, unless the script has a name: then they end with it. `parameters` may be
 * NULL. Sources made by the script start at its end. */
FR_NODISCARD fr_code fr_session_run(fr_session *session, const fr_script *script,
                                    const fr_parameters *parameters, fr_arena *arena,
                                    fr_reply *reply);

typedef struct fr_apply_report {
    /* A row for each object that the scripts name, each other statement that writes, each table
     * that is rebuilt because of them, and each table that they no longer name. All are VARCHAR:
     *   name
     *   role          source, table, dynamic table, view, macro, task, schema or statement
     *   action        create, change, rebuild, unchanged, drop, run, skip or not named
     *   refresh_mode  INCREMENTAL or FULL for a dynamic table, else NULL
     *   detail        the reason for the mode, a source's connector, or NULL */
    fr_rows plan;
    fr_strings notices;         /* each starts with "file:line: " */
    FR_LIST(fr_result) results; /* of the scripts' queries; none in a dry run */
    fr_failure failure;         /* filled if the call failed */
} fr_apply_report;

/* As `freshet run` and `apply` do. Tries all the scripts on an empty copy of the catalog, and stops
 * there if they are wrong or if `dry_run` is set; `check` is a dry run on an agent in memory. What
 * has been applied before is skipped. If a statement still fails on the real data, the definitions
 * that the scripts changed are put back. USE and SET end with each script. */
FR_NODISCARD fr_code fr_session_apply(fr_session *session, const fr_scripts *scripts, bool dry_run,
                                      fr_arena *arena, fr_apply_report *report);

/* `freshet verify` is the statement `VERIFY [table, …]`, which returns a row for each dynamic
 * table: name       VARCHAR result     VARCHAR  OK, DIFFERENT, NOT COMPARABLE or FAILED (it could
 * not be recomputed) version    BIGINT   the data version that was compared row_count  BIGINT
 *   missing    BIGINT   rows that the query gives and the table lacks
 *   extra      BIGINT   rows that the table has and the query does not give
 *   detail     VARCHAR  a line for each of the first differing rows and each remark, or NULL
 * This runs it for `tables`, each as a user would write it; none means all. *passed is false if any
 * result is DIFFERENT or FAILED. */
FR_NODISCARD fr_code fr_session_verify(fr_session *session, const fr_strings *tables,
                                       fr_arena *arena, fr_rows *out, bool *passed, fr_error *err);

#endif
