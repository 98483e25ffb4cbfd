/* Following one table's changes from outside. A feed belongs to one thread, holds the version that
 * it has reached, and keeps no transaction open between calls. */
#ifndef FR_SESSION_CHANGE_FEED_H
#define FR_SESSION_CHANGE_FEED_H

#include "session/agent.h"
#include "store/conn.h"

typedef struct fr_change_feed fr_change_feed;

typedef struct fr_change_request {
    const char *table; /* as it is labelled */
    const char *since; /* a version, or history:version; NULL for the present */
    bool snapshot;     /* start with the rows that the table has there */
} fr_change_request;

typedef struct fr_change_page {
    /* The table's columns, then the kind of change and its version. In order, and of no more than
     * a few thousand. */
    fr_rows rows;
    bool is_new_shape; /* the first, or the table's columns have changed */
    int64_t reached;   /* if no change up to a version is left to come, that version; else -1 */
} fr_change_page;

/* FR_E_GAP if `since` is of another history, or no longer held. On failure *out is NULL. */
FR_NODISCARD fr_code fr_change_feed_open(fr_agent *agent, const fr_change_request *request,
                                         fr_change_feed **out, fr_error *err);
void fr_change_feed_close(fr_change_feed *feed); /* accepts NULL */
/* Names the table's line of versions: a replaced or restored table has another. */
const char *fr_change_feed_history(const fr_change_feed *feed);

/* Waits for `longest` at most. Returns whether a read would give anything new. */
bool fr_change_feed_wait(fr_change_feed *feed, fr_micros longest);
/* The next page, in `arena`. FR_E_GAP once the table has been replaced or dropped. */
FR_NODISCARD fr_code fr_change_feed_read(fr_change_feed *feed, fr_arena *arena, fr_change_page *out,
                                         fr_error *err);
void fr_change_feed_cancel(fr_change_feed *feed); /* any thread: fails this read and all later */

#endif
