/* The refresh agent: keeps every dynamic table in the catalog as fresh as it asks to be. It follows
 * catalog changes by itself, so ALTER and DROP need only change the catalog. Any thread may call.
 */
#ifndef FR_REFRESH_REFRESHER_H
#define FR_REFRESH_REFRESHER_H

#include "compiler/plan.h"
#include "store/progress.h"

typedef struct fr_refresher fr_refresher;

/* Takes a job's target to a point of its result, if that is done within a pass. */
typedef fr_code fr_job_delivery(fr_conn *conn, int64_t job_id, fr_cursor to, fr_progress progress,
                                fr_error *err);

/* Defines freshet.dynamic_tables and freshet.refresh_history. Until fr_refresher_start, tables
 * move only when asked. */
FR_NODISCARD fr_code fr_refresher_open(fr_store *store, fr_job_delivery *deliver,
                                       fr_refresher **out, fr_error *err);
void fr_refresher_start(fr_refresher *refresher);
/* Cancels running refreshes, and fails those that are waited for. */
void fr_refresher_stop(fr_refresher *refresher);
void fr_refresher_close(fr_refresher *refresher); /* stops first; accepts NULL */

/* Compiles and fills a dynamic table, then puts it in the catalog with `conn`, so marks waiting
 * there commit with it. If it fails, nothing has changed; err->sql_pos is an offset in the body.
 * `definition` has its name, texts, options and schedule; any columns in it rename the query's, and
 * cast those that have a type. With the id and revision of an existing dynamic table it replaces
 * that one; whether its readers still bind is for the caller to check. Notices for the user are
 * pushed to `notices`. */
FR_NODISCARD fr_code fr_refresher_create(fr_refresher *refresher, fr_conn *conn,
                                         const fr_object *definition, fr_arena *arena,
                                         fr_strings *notices, fr_error *err);

/* Refreshes a table, upstream first, to all that was stored before the call, and waits. An `id` of
 * 0 means every dynamic table that is not suspended. */
FR_NODISCARD fr_code fr_refresher_refresh(fr_refresher *refresher, int64_t id, bool full,
                                          fr_error *err);
/* The same for a job. Both take its statement set along, but this fails only if the job does. */
FR_NODISCARD fr_code fr_refresher_refresh_job(fr_refresher *refresher, int64_t id, fr_error *err);

/* Whether a dynamic table's rows were written by this plan, and not by one that it has yet to be
 * rebuilt from. */
bool fr_refresh_state_fits(fr_store *store, const fr_plan *plan, const fr_object *object,
                           fr_arena *arena);

/* The time at which a captured table's IMMUTABLE WHERE is judged; FR_NO_TIME if none is frozen. */
fr_micros fr_refresh_frozen_at(fr_store *store, const fr_object *object, const fr_capture *capture,
                               fr_arena *arena);

/* EXPLAIN REFRESH: a row for each step. */
FR_NODISCARD fr_code fr_refresher_explain(fr_refresher *refresher, int64_t id, fr_arena *arena,
                                          fr_rows *out, fr_error *err);

typedef enum { FR_REFRESH_INCREMENTAL, FR_REFRESH_FULL, FR_REFRESH_NO_DATA } fr_refresh_kind;
enum { FR_REFRESH_KINDS = 3, FR_DURATION_BUCKETS = 12 };
const char *fr_refresh_kind_name(fr_refresh_kind kind);      /* "NO_DATA" */
extern const double fr_duration_bounds[FR_DURATION_BUCKETS]; /* seconds, without +Inf */

/* Counted since the process started. */
typedef struct fr_refresh_counters {
    int64_t succeeded[FR_REFRESH_KINDS], failed[FR_REFRESH_KINDS];
    int64_t rows_inserted, rows_deleted, late_rows;
    int64_t durations[FR_DURATION_BUCKETS + 1]; /* not cumulative; idle refreshes are left out */
    fr_micros total_duration;
} fr_refresh_counters;

typedef struct fr_dynamic_status {
    int64_t id;
    bool is_job; /* this is about a job's hidden result */
    const char *label;
    const char *state;        /* ACTIVE, SUSPENDED or FAILING */
    const char *refresh_mode; /* INCREMENTAL or FULL */
    const char *refresh_mode_reason;
    const char *pool;
    fr_micros target_lag;     /* the effective one for DOWNSTREAM; 0 if nothing schedules it */
    fr_micros data_timestamp; /* or FR_NO_TIME, while its sources have had none */
    fr_micros lag;            /* from the data timestamp, or without one from its creation */
    int64_t data_version, row_count;
    int64_t pending_rows; /* input changes that it has yet to read */
    bool refreshing;
    const char *last_error, *last_error_hint; /* NULL unless FAILING */
    const char *waiting_for;   /* the failing or suspended table upstream of it, or NULL */
    FR_LIST(int64_t) inputs;   /* ids of the tables that it reads, through views too */
    fr_micros last_refresh_at; /* the last one that had work; 0 if none since the start */
    fr_micros last_refresh_duration;
    fr_refresh_kind last_refresh_kind;
    fr_refresh_counters counters;
} fr_dynamic_status;
typedef FR_LIST(fr_dynamic_status) fr_dynamic_statuses;

/* Every dynamic table, upstream first. Never waits for a refresh or a query. */
fr_dynamic_statuses fr_refresher_status(fr_refresher *refresher, fr_arena *arena);

#endif
