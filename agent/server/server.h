/* The agent's HTTP interface. */
#ifndef FR_SERVER_SERVER_H
#define FR_SERVER_SERVER_H

#include "server/access.h"
#include "server/address.h"
#include "server/connections.h"
#include "server/tls.h"
#include "session/agent.h"

typedef struct fr_server fr_server;

typedef struct fr_server_config {
    fr_access_policy policy; /* but for the owner's token, which the server makes */
    fr_connection_limits limits;
    const fr_tls *tls; /* may be NULL */
} fr_server_config;

/* Takes over the listener's socket, even on failure, and announces itself in the data directory.
 * Borrows `agent`, and all that `config` points to. Until it is ready it answers only about the
 * agent's health, status and metrics. */
FR_NODISCARD fr_code fr_server_start(fr_agent *agent, const fr_listener *listener,
                                     const fr_server_config *config, fr_server **out,
                                     fr_error *err);
void fr_server_set_ready(fr_server *server, bool ready); /* accepts NULL */
void fr_server_stop(fr_server *server);                  /* frees it; accepts NULL */

#endif
