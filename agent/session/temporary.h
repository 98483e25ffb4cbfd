/* TEMPORARY tables, views and functions. They are in the catalog like any other, so that a job can
 * outlive the session that made what it reads: one goes once its session has ended and nothing
 * else needs it. Those of a deployment's scripts have no session, and stay. */
#ifndef FR_SESSION_TEMPORARY_H
#define FR_SESSION_TEMPORARY_H

#include "session/definition.h"

bool fr_object_is_temporary(const fr_object *object);
/* For any CREATE, once `existing` and `unchanged` are known. Marks the new object, or sets
 * `unchanged` if one that is left from another session will do. */
FR_NODISCARD fr_code fr_temporary_settle(fr_run *run, fr_creation *creation);
/* DROP TEMPORARY of something that is needed: it goes when it no longer is. */
FR_NODISCARD fr_code fr_temporary_abandon(fr_run *run, const fr_object *object);
/* With the turn to define: drops those that are abandoned and that nothing needs. First abandons
 * those of the session with this token; with "", of every session; with NULL, of none. */
FR_NODISCARD fr_code fr_temporaries_sweep(fr_conn *conn, const char *token, fr_error *err);

#endif
