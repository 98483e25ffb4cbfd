/* What the routes' handlers share. Only agent/server includes this. */
#ifndef FR_SERVER_ROUTES_H
#define FR_SERVER_ROUTES_H

#include "server/http.h"
#include "session/agent.h"
#include "session/intake.h"

fr_agent *fr_request_agent(const fr_request *request);
fr_intake *fr_request_intake(const fr_request *request);
/* Fails with FR_E_UNAVAILABLE while the agent is starting or stopping. */
fr_handler fr_require_ready;

fr_handler fr_route_console, fr_route_console_file;
fr_handler fr_route_sql, fr_route_script, fr_route_apply, fr_route_verify;
fr_handler fr_admit_rows, fr_route_rows, fr_route_changes;
fr_handler fr_route_channel, fr_route_open_channel, fr_route_delete_channel;
fr_handler fr_route_put_file, fr_route_get_file, fr_route_delete_file;
fr_handler fr_route_load, fr_route_load_progress, fr_route_export;
fr_handler fr_route_begin_backup, fr_route_read_backup, fr_route_end_backup;

#endif
