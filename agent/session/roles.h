/* Whether a connector's table is a source, a sink or both. Without a 'role', its use decides. */
#ifndef FR_SESSION_ROLES_H
#define FR_SESSION_ROLES_H

#include "connect/validation.h"
#include "session/run.h"

/* Checks a table, which has its secrets in clear, for the role that it has. One that it is making
 * becomes a sink if it can be nothing else. */
FR_NODISCARD fr_code fr_role_validate(fr_run *run, fr_object *table, fr_validation *validation);

/* Adds to `change` what makes `target` a sink, if it has a connector and is not one yet. */
FR_NODISCARD fr_code fr_role_for_writing(fr_run *run, const fr_object *target,
                                         fr_catalog_change *change);
/* Makes each sink that a job or a dynamic table reads a source too, or fails. */
FR_NODISCARD fr_code fr_roles_for_reading(fr_run *run, const fr_object *reader);
/* Fails if one of `tables` is only a sink, since a query would find it empty. */
FR_NODISCARD fr_code fr_refuse_reading_sinks(const fr_run *run, const fr_objects *tables,
                                             int32_t pos);

#endif
