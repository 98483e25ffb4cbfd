/* Runs the catalog's tasks when they are due, each run on a thread of its own. It follows the
 * catalog by itself. */
#ifndef FR_SESSION_TASK_RUNNER_H
#define FR_SESSION_TASK_RUNNER_H

#include "session/state.h"

/* A task runs with the trust of the session that made it. */
#define FR_PROPERTY_TASK_OWNED "task.owned"

/* Defines freshet.task_history. */
FR_NODISCARD fr_code fr_task_runner_open(fr_agent *agent, fr_task_runner **out, fr_error *err);
void fr_task_runner_start(fr_task_runner *runner);
void fr_task_runner_stop(fr_task_runner *runner);  /* waits for runs; cancel their sessions first */
void fr_task_runner_close(fr_task_runner *runner); /* after the stop; accepts NULL */

/* Runs a task now, on this thread. FR_E_CONFLICT if it is running already. Its write is
 * recorded under `ledger_key`, which may be NULL, as that of a script's statement is. */
FR_NODISCARD fr_code fr_task_run_now(fr_task_runner *runner, const fr_object *task,
                                     const char *ledger_key, fr_error *err);
/* Checks a task's statement without running it. err->sql_pos is in its body. */
FR_NODISCARD fr_code fr_task_check(fr_agent *agent, const fr_object *task, fr_error *err);

/* The first time after `after` at which a task with a schedule is due. Uses `conn` for time zones.
 */
FR_NODISCARD fr_code fr_task_next_due(fr_conn *conn, const fr_object *task, fr_micros after,
                                      fr_micros *due, fr_error *err);

#endif
