/* The insides of agents and sessions, private to this folder. */
#ifndef FR_SESSION_STATE_H
#define FR_SESSION_STATE_H

#include <stdatomic.h>

#include "session/postgres/client.h"
#include "session/vault.h"

typedef struct fr_deliverer fr_deliverer;
typedef struct fr_task_runner fr_task_runner;
typedef struct fr_pg_catalog fr_pg_catalog;
typedef struct fr_transaction fr_transaction;

struct fr_agent {
    fr_arena *arena;
    fr_agent_config config;
    fr_agent *original; /* if this is a trial: the agent that it is an empty copy of */
    fr_store *store;
    fr_vault *vault;
    struct fr_lookup_desk *lookups; /* NULL in a trial */
    fr_ingestor *ingestor;
    fr_refresher *refresher;
    fr_deliverer *deliverer;
    fr_task_runner *tasks;
    fr_pg_catalog *pg_catalog;
    atomic_bool stopping;
    atomic_int scripts_defining; /* while there are any, new tasks do not start */

    pthread_mutex_t lock;
    pthread_cond_t turn_free;
    fr_session *sessions;
    const fr_session *definer; /* the one session that may change definitions just now */
    fr_session *waiting_queries;
    int running_queries;
};

enum { FR_LONGEST_NAME = 255 };

typedef enum { FR_READ_COMMITTED, FR_REPEATABLE_READ, FR_SERIALIZABLE } fr_isolation;
typedef struct fr_transaction_modes {
    fr_isolation isolation;
    bool read_only;
} fr_transaction_modes;

/* What USE and SET change. An empty text is the default. */
typedef struct fr_session_settings {
    char schema[FR_LONGEST_NAME + 1], pool[FR_LONGEST_NAME + 1];
    char dialect[16], time_zone[64], runtime_mode[16];
    fr_micros query_timeout; /* 0 for none */
    /* For new jobs. */
    fr_micros job_lag;      /* 0 for the default */
    fr_micros idle_timeout; /* for new sources that give none; 0 leaves them so */
    char job_name[FR_LONGEST_NAME + 1];
    bool waits_for_jobs;
    /* For PostgreSQL's clients. */
    fr_transaction_modes modes;
    char application[64];
} fr_session_settings;

struct fr_session {
    fr_agent *agent;
    fr_session *next, *next_waiting;
    fr_conn *conn;
    fr_trust trust;
    size_t most_result_bytes, most_rows;
    fr_session_settings settings;
    bool speaks_postgres;
    const struct fr_onlooker *onlooker; /* of a trial, or NULL */
    fr_session_settings first_settings; /* that DISCARD ALL goes back to */
    fr_transaction *transaction;        /* or NULL */
    atomic_bool cancelled;
    int turns;              /* how often it has taken the agent's turn to define */
    char statement_set[40]; /* the token of the one that is open, or "" */
    char temporaries[40];   /* the token of its temporary objects, or "" */
    bool is_continued;      /* by another session, which will have them */
    bool holds_sources;     /* its script has defined something, and has not ended */
};

/* An agent in memory with the same definitions and no rows, which never connects to anything. */
FR_NODISCARD fr_code fr_agent_open_trial(fr_agent *original, fr_agent **out, fr_error *err);
/* Returns FR_E_CANCELLED, with the reason, if the session or the agent has been told to stop. */
FR_NODISCARD fr_code fr_session_check_cancelled(const fr_session *session, fr_error *err);

void fr_session_start_afresh(
    fr_session *session); /* no temporary objects, and its first settings */

/* Definitions change one statement, or one deployment, at a time, so that what was checked is what
 * is changed. Turns nest. */
FR_NODISCARD fr_code fr_session_take_turn(fr_session *session, fr_error *err);
void fr_session_end_turn(fr_session *session);
/* Waits in line until fewer than the most queries are running. */
FR_NODISCARD fr_code fr_session_admit_query(fr_session *session, fr_error *err);
void fr_session_end_query(fr_session *session);
/* New sources and tasks wait from the first definition of a script to its end. */
void fr_session_hold_sources(fr_session *session);
void fr_session_release_sources(fr_session *session);

/* Each checks the value, and leaves the setting alone if it is wrong. NULL is the default. */
FR_NODISCARD fr_code fr_session_set_dialect(fr_session *session, const char *name, fr_error *err);
FR_NODISCARD fr_code fr_session_set_zone(fr_session *session, const char *name, fr_error *err);

#define FR_SHORTEST_JOB_LAG (100 * FR_MILLISECOND)
static inline fr_micros fr_job_lag(const fr_session_settings *settings) {
    return settings->job_lag ? FR_MAX(settings->job_lag, FR_SHORTEST_JOB_LAG) : FR_SECOND;
}

static inline const char *fr_unless_empty(const char *text) {
    return *text ? text : NULL;
}

#endif
