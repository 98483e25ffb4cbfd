/* Storing loads' rows and dead letters in one transaction. */
#ifndef FR_INGEST_COMMIT_H
#define FR_INGEST_COMMIT_H

#include "ingest/source_time.h"

typedef struct fr_commit {
    fr_load *load;
    const char *operation; /* for the table's history */
    bool stop_at_bad_rows; /* FR_E_DATA, with the load's dead letters, if any row is turned down */
    /* Adds what else belongs in the transaction, before the rows. It may be called twice. */
    fr_code (*also)(struct fr_commit *commit, fr_conn *conn, fr_error *err);
    void *context;

    /* For rows that move the table's watermark: the time before them, or NULL. *time_after is set,
     * in `time_arena`, before `also`. Other rows are stamped with the watermark as it stands. */
    const fr_source_time *time_before;
    fr_source_time *time_after;
    fr_arena *time_arena;
} fr_commit;

/* Each is for another table, and all have one `operation`. FR_E_CONFLICT if a table's definition
 * has changed since its load's plan was made. */
FR_NODISCARD fr_code fr_commit_loads(fr_conn *conn, fr_commit *commits, size_t count,
                                     fr_error *err);

/* A connection in the schema and time zone of the table's expressions. */
FR_NODISCARD fr_code fr_conn_open_for(fr_store *store, const fr_object *object, fr_conn **out,
                                      fr_error *err);

#endif
