/* Jobs: what INSERT, CREATE JOB, statement sets and the statements about jobs share. */
#ifndef FR_SESSION_JOBS_H
#define FR_SESSION_JOBS_H

#include "compiler/plan.h"
#include "language/write_syntax.h"
#include "session/definition.h"
#include "store/job.h"

/* Keys of a job's `properties`, beside those in store/job.h. */
#define FR_JOB_INTO "job.into" /* INSERT INTO target (columns), as SQL */
/* Of a job with no name of its own: hashes of its statement as written, and as filled in. */
#define FR_JOB_WRITTEN "job.written"
#define FR_JOB_STATEMENT "job.statement"
/* It came with its target, from CREATE TABLE … AS, and goes with it. */
#define FR_JOB_OF_TABLE "job.of-table"
#define FR_JOB_PENDING "job.pending" /* it is stopped until the END of its statement set */

/* An INSERT whose query has been checked against its target. */
typedef struct fr_job_insert {
    const fr_write_syntax *syntax;
    const fr_object *target;
    fr_columns columns;                    /* the target's, for each of the query's */
    fr_creation *creation;                 /* settled, for CREATE JOB; otherwise NULL */
    fr_settings hint;                      /* options that replace the sink's own */
    const fr_catalog_change *makes_target; /* for CREATE TABLE … AS; otherwise NULL */
} fr_job_insert;

/* insert.c: runs a parsed INSERT, as a job if `creation` is given or the rule says so. */
FR_NODISCARD fr_code fr_insert_parsed(fr_run *run, fr_write_syntax *syntax, fr_creation *creation);

/* job_create.c */

bool fr_runs_streaming(const fr_run *run); /* by SET, or by the dialect */
const fr_object *fr_job_of_table(const fr_run *run, const fr_object *table); /* or NULL */
/* Why an INSERT that reads `tables` is a job; NULL if it runs once. */
const char *fr_job_reason(const fr_run *run, const fr_object *target, const fr_objects *tables);
/* Sets *found if this INSERT has made a job before, which then needs nothing more. */
FR_NODISCARD fr_code fr_job_find_same(fr_run *run, bool *found);
/* For a job whose statement has been applied before: takes up the lag that is set now. */
FR_NODISCARD fr_code fr_job_keep(fr_run *run, const fr_object *job);
FR_NODISCARD fr_code fr_job_create(fr_run *run, const fr_job_insert *insert, const char *reason);
/* Runs a SELECT of a sink's whole rows once, and has a job deliver them. */
FR_NODISCARD fr_code fr_job_send_once(fr_run *run, const fr_job_insert *insert,
                                      const fr_sql *select);

/* job_life.c */

/* Takes the turn to define, for a statement that has found out only now that it will. */
FR_NODISCARD fr_code fr_job_take_turn(fr_run *run);
const char *fr_job_new_token(fr_arena *arena); /* that no other job has, anywhere */
/* Gives `job` a new `delivered` table and writer's name. The caller releases the table. */
FR_NODISCARD fr_code fr_job_start_afresh(fr_run *run, fr_object *job);
/* The first pass of jobs that have just been put. If it fails before any has delivered, they go. */
FR_NODISCARD fr_code fr_jobs_first_pass(fr_run *run, const fr_objects *jobs);
/* Returns once the job's target has all that its sources had at the call. */
FR_NODISCARD fr_code fr_job_catch_up(fr_run *run, const fr_object *job);
/* Returns once none of these jobs, which are stopped or gone, is still delivering. */
FR_NODISCARD fr_code fr_jobs_await_silence(fr_run *run, const fr_objects *objects);

/* job_checks.c */

/* Fails if the job would make a cycle, or needs more than its target takes. */
FR_NODISCARD fr_code fr_job_check(fr_run *run, fr_object *job, const fr_object *target,
                                  const fr_plan *plan, int32_t query_pos);
/* Fails if changing a table to `after` would break a job that writes to it, and is not `dropped`.
 */
FR_NODISCARD fr_code fr_check_writers(fr_run *run, const fr_object *after,
                                      const fr_objects *dropped);

/* statement_set.c */

/* Fails, at the statement that *blamed is set to, unless each set has only INSERTs and an END. */
FR_NODISCARD fr_code fr_check_statement_sets(const fr_statement *first, const fr_statement *end,
                                             fr_arena *arena, const fr_statement **blamed,
                                             fr_error *err);
/* Whether `tokens` end inside a statement set. */
bool fr_ends_in_statement_set(const fr_tokens *tokens);
/* Drops the jobs of a set that never reached its END; with a NULL `set`, of all such sets. */
void fr_abandon_statement_set(fr_conn *conn, const char *set);

#endif
