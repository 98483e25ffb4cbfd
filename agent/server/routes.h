/* What the routes' handlers share. Only agent/server includes this. */
#ifndef FR_SERVER_ROUTES_H
#define FR_SERVER_ROUTES_H

#include "server/http.h"
#include "session/agent.h"

fr_agent *fr_request_agent(const fr_request *request);
/* Fails with FR_E_UNAVAILABLE while the agent is starting or stopping. */
fr_handler fr_require_ready;

fr_handler fr_route_page;
fr_handler fr_route_sql, fr_route_script, fr_route_apply, fr_route_verify;

#endif
