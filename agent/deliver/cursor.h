/* How far a job's target has its result. It is kept in the job's `delivered` table. */
#ifndef FR_DELIVER_CURSOR_H
#define FR_DELIVER_CURSOR_H

#include "store/job.h"
#include "store/progress.h"

typedef struct fr_delivery {
    fr_cursor done;  /* its `input` is NULL before the first delivery */
    fr_cursor begun; /* the furthest that a sink may have been sent; else the same as `done` */
    fr_progress progress;
} fr_delivery;

fr_delivery fr_delivery_read(fr_store *store, const fr_object *job);
/* Inside a write to the job's `delivered` table. */
void fr_delivery_write(fr_conn *conn, const fr_object *job, const fr_delivery *delivery);

static inline bool fr_cursor_equal(fr_cursor a, fr_cursor b) {
    return a.input == b.input && a.point.version == b.point.version;
}

/* Rows that the job took back and its target could not: a sink that only appends has them still,
 * or a table did not have them any more. */
int64_t fr_delivery_unapplied(fr_store *store, const fr_object *job);
/* Adds to that count with the connection's next commit, and logs `why`. */
void fr_delivery_note_unapplied(fr_conn *conn, const fr_object *job, int64_t rows, const char *why);

#endif
