/* Runs one dynamic table's plan: the seam between the scheduler and the compiler. */
#ifndef FR_REFRESH_MAINTAIN_H
#define FR_REFRESH_MAINTAIN_H

#include "compiler/plan.h"
#include "store/progress.h"

/* Where a plan keeps its rows. */
typedef struct fr_plan_state {
    fr_table *result;
    fr_tables steps;
} fr_plan_state;

/* Makes empty tables for the plan; the caller releases each. If `old_result` is not NULL and can
 * hold the plan's rows, it becomes the result and is not the caller's to release: the rebuild is
 * then written as a difference, and its readers stay incremental. */
FR_NODISCARD fr_code fr_plan_create_state(fr_conn *conn, const fr_plan *plan, fr_table *old_result,
                                          fr_arena *arena, fr_plan_state *out, fr_error *err);

typedef struct fr_input_range {
    fr_point from, to;
} fr_input_range;

typedef struct fr_maintain_job {
    const fr_plan *plan;
    fr_plan_state state;
    const fr_input_range *ranges; /* one for each of the plan's inputs */
    fr_micros last_clock, clock;
    /* Ignore `from`, `last_clock` and what the steps hold; write the difference. The first fill
     * must be one, even of empty inputs. */
    bool rebuild;
    /* For IMMUTABLE WHERE: the time at which rows are frozen, or FR_NO_TIME; and the table that had
     * them, if this rebuild may be into a new one. */
    fr_micros frozen_at;
    const fr_table *replaced;
    fr_cursors last_cursors, cursors; /* for their times, if the plan waits for watermarks */
} fr_maintain_job;

typedef struct fr_step_report {
    const char *rule; /* a constant, such as "merge"; NULL if the step had nothing to do */
    int64_t rows_read;
    fr_micros duration;
} fr_step_report;

typedef struct fr_maintain_report {
    /* Why this refresh counts as FULL though the plan is incremental, or NULL. */
    const char *recomputed;
    int64_t rows_read;     /* changed rows, and stored rows that were read because of them */
    int64_t late_rows;     /* new rows and values that were ignored, being late or frozen */
    fr_micros needed_from; /* the time of the earliest event in a session that is still open */
    FR_LIST(fr_step_report) steps;
} fr_maintain_report;

/* Takes the state to the ranges' `to`, inside the caller's write to all of its tables. */
FR_NODISCARD fr_code fr_maintain(fr_conn *conn, const fr_maintain_job *job, fr_arena *arena,
                                 fr_maintain_report *report, fr_error *err);

/* The rows of EXPLAIN REFRESH. `last` may be NULL. */
fr_rows fr_plan_explain(const fr_plan *plan, const fr_plan_state *state,
                        const fr_maintain_report *last, fr_arena *arena);

#endif
