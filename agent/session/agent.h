/* One open data directory with all that works on it: the store, the ingestor, the refresher and the
 * task runner. Any thread may call these. */
#ifndef FR_SESSION_AGENT_H
#define FR_SESSION_AGENT_H

#include "store/catalog.h"

typedef struct fr_agent fr_agent;
typedef struct fr_ingestor fr_ingestor;
typedef struct fr_refresher fr_refresher;

typedef struct fr_agent_config {
    fr_store_config store;   /* with no directory, all is in memory */
    bool offline;            /* never connect to a source, even for a REFRESH: for `check` */
    bool only_asks;          /* see session/survey.h */
    const char *dialect;     /* that sessions start in; NULL is the default */
    fr_strings allow_paths;  /* where the options of a table made over the network may point */
    fr_settings variables;   /* --set: with the environment, they fill stored secrets' references */
    fr_micros query_timeout; /* that sessions start with; 0 for the default, five minutes */
    size_t most_result_bytes; /* of one result's text; 0 for 256 MB */
    int most_queries;         /* of users', at once; 0 for 8 */
} fr_agent_config;

/* Copies `config`. Nothing moves until fr_agent_start, except what a REFRESH asks for. */
FR_NODISCARD fr_code fr_agent_open(const fr_agent_config *config, fr_agent **out, fr_error *err);
/* Starts ingesting, refreshing and running tasks. */
void fr_agent_start(fr_agent *agent);
/* Returns once every source is at the end that it had when this was called, and every dynamic table
 * that is not suspended reflects that. Fails with the cause if one cannot get there, and with
 * FR_E_CANCELLED after fr_agent_stop. */
FR_NODISCARD fr_code fr_agent_wait_until_caught_up(fr_agent *agent, fr_error *err);
/* Cancels every running statement and wait, refuses new ones, and ends the background work. */
void fr_agent_stop(fr_agent *agent);
void fr_agent_close(fr_agent *agent); /* stops first; close its sessions before; accepts NULL */

/* Borrowed until the agent closes. */
fr_store *fr_agent_store(const fr_agent *agent);
fr_ingestor *fr_agent_ingestor(const fr_agent *agent);
fr_refresher *fr_agent_refresher(const fr_agent *agent);

#endif
