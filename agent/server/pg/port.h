/* The agent's PostgreSQL port. Each client has a thread and a session of its own. */
#ifndef FR_SERVER_PG_PORT_H
#define FR_SERVER_PG_PORT_H

#include "server/server.h"

typedef struct fr_pg_port fr_pg_port;

/* Takes over the listener's socket, even on failure, and writes its address to agent.pg in the data
 * directory. Borrows `agent`, and all that `config` points to. */
FR_NODISCARD fr_code fr_pg_port_start(fr_agent *agent, const fr_listener *listener,
                                      const fr_server_config *config, fr_pg_port **out,
                                      fr_error *err);
void fr_pg_port_stop(fr_pg_port *port); /* ends its clients, and frees it; accepts NULL */

#endif
