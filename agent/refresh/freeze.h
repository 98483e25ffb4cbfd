/* IMMUTABLE WHERE. The plan keeps the query's whole result in one more hidden table, and only the
 * changes outside the frozen region go on from there to the table that users read. */
#ifndef FR_REFRESH_FREEZE_H
#define FR_REFRESH_FREEZE_H

#include "refresh/maintain.h"

/* The state that the plan's steps write. */
fr_plan_state fr_state_of_steps(const fr_plan *plan, fr_plan_state state);

/* Runs after the steps, in their transaction. `whole_from` is the version that their result had
 * before them. */
FR_NODISCARD fr_code fr_pass_on_unfrozen(fr_conn *conn, const fr_maintain_job *job,
                                         int64_t whole_from, fr_arena *arena,
                                         fr_maintain_report *report, fr_error *err);

#endif
