/* Shows how far a connection has got with long work, in the log and in a system view. */
#ifndef FR_STORE_ACTIVITY_H
#define FR_STORE_ACTIVITY_H

#include "store/conn.h"

/* Call these two outside a transaction. Ending what has not begun does nothing. */
void fr_activity_begin(fr_conn *conn, const char *subject, const char *reason);
void fr_activity_end(fr_conn *conn);
/* Counts from 1. Does nothing outside an activity. */
void fr_activity_at_step(fr_conn *conn, size_t step, size_t steps);

FR_NODISCARD fr_code fr_activity_define_view(fr_conn *conn, const char *name, fr_error *err);

#endif
