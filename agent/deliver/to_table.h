/* Delivering a job's result to a stored table. */
#ifndef FR_DELIVER_TO_TABLE_H
#define FR_DELIVER_TO_TABLE_H

#include "store/progress.h"

/* Takes the target to `to`, a point of the job's result that the caller holds, in one transaction
 * with the job's cursor. Does nothing if the job has been stopped, or writes to a sink. */
FR_NODISCARD fr_code fr_deliver_to_table(fr_conn *conn, int64_t job_id, fr_cursor to,
                                         fr_progress progress, fr_error *err);

#endif
