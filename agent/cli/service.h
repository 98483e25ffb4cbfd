/* The agent in this process, as the flags describe it. */
#ifndef FR_CLI_SERVICE_H
#define FR_CLI_SERVICE_H

#include "cli/flags.h"
#include "server/pg/port.h"
#include "session/session.h"

/* Registers the built-in connectors, and those in each --plugin-dir. */
FR_NODISCARD fr_code fr_load_connectors(const fr_args *args, fr_error *err);
fr_agent_config fr_agent_config_of(const fr_args *args);
/* Opens --data, or with `in_memory` a store that touches neither disk nor network. */
FR_NODISCARD fr_code fr_open_agent(const fr_args *args, bool in_memory, fr_agent **out,
                                   fr_error *err);

/* Reads each file ("-" is standard input) and looks up its `${…}` references. */
FR_NODISCARD fr_code fr_read_scripts(const fr_args *args, const fr_strings *paths, fr_scripts *out,
                                     fr_failure *failure);
/* The same for text that is already here. */
FR_NODISCARD fr_code fr_make_script(const fr_args *args, const char *name, const char *text,
                                    fr_arena *arena, fr_script *out, fr_failure *failure);

/* All zeros is closed. */
typedef struct fr_service {
    fr_agent *agent;
    fr_server *server; /* NULL with --http off */
    fr_listener listener;
    fr_server_config config;
    bool has_pg_listener; /* bound, and waiting for the start */
    fr_listener pg_listener;
    fr_pg_port *pg_port;
} fr_service;

/* Binds the ports, and only then opens the data directory. From here on a signal stops the agent.
 * The caller closes the service even after a failure. */
FR_NODISCARD fr_code fr_service_open(const fr_args *args, fr_service *service, fr_error *err);
/* Applies the scripts, then starts the work and reports ready. */
FR_NODISCARD fr_code fr_service_start(fr_service *service, const fr_scripts *scripts,
                                      fr_arena *arena, fr_apply_report *report);
/* FR_E_FATAL once the store has failed. */
FR_NODISCARD fr_code fr_service_check(const fr_service *service, fr_error *err);
void fr_service_close(fr_service *service);

#endif
