/* How each job is doing: for SHOW JOBS, freshet.jobs, `status` and metrics. Any thread. */
#ifndef FR_SESSION_JOB_STATUS_H
#define FR_SESSION_JOB_STATUS_H

#include "refresh/refresher.h"
#include "session/agent.h"

typedef struct fr_job_status {
    int64_t id, target_id;
    const char *label, *target;
    const char *connector; /* NULL if it writes to a stored table */
    const char *state;     /* RUNNING, FINISHED, FAILING or STOPPED */
    bool stopped, failing, sink_is_down;
    const char *last_error, *last_error_hint; /* NULL unless it is failing */
    fr_micros created_at, target_lag;
    fr_micros data_timestamp; /* of what its target has; or FR_NO_TIME */
    fr_micros lag;            /* from that, or without one from its creation */
    fr_micros watermark;      /* or FR_NO_TIME */
    int64_t pending_rows;     /* changes that it has computed and its target does not have yet */
    int64_t delivered_rows, unapplied_rows, sink_failures;
    const fr_dynamic_status *refresh; /* of its result; NULL for a statement that runs once */
} fr_job_status;
typedef FR_LIST(fr_job_status) fr_job_statuses;

/* Never waits for a refresh, a sink or a query. */
fr_job_statuses fr_jobs_status(fr_agent *agent, fr_arena *arena);

FR_NODISCARD fr_code fr_jobs_view_define(fr_agent *agent, fr_conn *conn, fr_error *err);

#endif
