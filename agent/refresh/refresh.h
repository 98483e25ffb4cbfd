/* One refresh of one dynamic table. */
#ifndef FR_REFRESH_REFRESH_H
#define FR_REFRESH_REFRESH_H

#include "refresh/pipeline.h"

typedef struct fr_refresh {
    /* Given by the caller, who has made the table's node busy. */
    fr_conn *conn;
    fr_arena *arena;
    const fr_catalog *catalog;
    const fr_object *object; /* with no table yet, for a new one */
    const fr_plan *plan;
    fr_reached_list reached; /* all that the pass has */
    int64_t pass;
    fr_micros clock, start;
    bool manual;
    const char *full_reason; /* forces a rebuild */
    bool defining;           /* `object` is a new definition, to be put in the catalog */
    fr_idle_run idle;        /* to be written to the history first */
    bool expiring;           /* its inputs have moved only by expiry */
    bool was_failing, trim_history;

    /* What came of it. */
    bool outdated;
    fr_refresh_kind kind;
    fr_reached result;
    int64_t inserted, deleted;
    fr_maintain_report report;
} fr_refresh;

/* These run without the lock. */

/* Sets the definition's schema and zone on the connection, and compiles it. */
FR_NODISCARD fr_code fr_refresh_compile(fr_conn *conn, const fr_catalog *catalog,
                                        const fr_object *object, fr_plan **out, fr_error *err);
/* Takes the table to the pass, rebuilding it if it must, unless `outdated` comes back set. */
FR_NODISCARD fr_code fr_refresh_run(fr_refresh *refresh, fr_error *err);
/* The same for a job, which then delivers. */
FR_NODISCARD fr_code fr_job_run(const fr_refresher *refresher, fr_refresh *refresh, fr_error *err);
/* Puts a new table in the catalog with no rows, for the scheduler to fill. */
FR_NODISCARD fr_code fr_refresh_define_empty(fr_refresh *refresh, fr_error *err);
/* Adds the refresh to the history, inside a write. `failure` may be NULL. */
FR_NODISCARD fr_code fr_history_write(const fr_refresh *refresh, const fr_error *failure,
                                      fr_error *err);

/* These run with it. */

/* Copies what the refresh needs to know of its node. */
void fr_node_begin_refresh(fr_node *node, fr_refresh *refresh);
/* `failure` may be NULL. */
void fr_node_end_refresh(fr_node *node, const fr_refresh *refresh, const fr_error *failure);

#endif
