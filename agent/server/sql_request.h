/* Reading the bodies of the routes that run SQL. All that comes out is in the request's arena. */
#ifndef FR_SERVER_SQL_REQUEST_H
#define FR_SERVER_SQL_REQUEST_H

#include "server/http.h"
#include "session/session.h"

typedef struct fr_sql_request {
    fr_scripts scripts; /* "sql" is one script without a name or variables */
    fr_parameters parameters;
    fr_session_config session;
    fr_strings tables;
    bool dry_run;
} fr_sql_request;

/* `members` names those that the route's JSON may have, between spaces. With "sql" among them, a
 * body that is not a JSON object is the SQL itself. */
FR_NODISCARD fr_code fr_sql_request_read(fr_request *request, const char *members,
                                         fr_sql_request *out, fr_error *err);

#endif
