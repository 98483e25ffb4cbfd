/* Functions that the engine is given, for the SQL that windows are made of. Lengths are in
 * microseconds. A window's bounds are in local time, and its time has the type of its events'. */
#ifndef FR_STORE_WINDOW_FUNCTIONS_H
#define FR_STORE_WINDOW_FUNCTIONS_H

#include "store/conn.h"

/* Queries may hold functions and aliases that start with this, though no user can write them. */
#define FR_WINDOW_PREFIX FR_HIDDEN_PREFIX "window_"
#define FR_LONGEST_WINDOW (36500 * FR_DAY)
/* No time zone puts its clocks forward or back by more. */
#define FR_LONGEST_CLOCK_CHANGE (3 * FR_HOUR)

#define FR_WINDOW_START FR_WINDOW_PREFIX "start" /* (time, period, offset) */
#define FR_WINDOW_ENDS FR_WINDOW_PREFIX "ends"   /* (time, period, offset, step, size): a list */
#define FR_WINDOW_TIME FR_WINDOW_PREFIX "time"   /* (end, any time of the events' type) */
#define FR_WINDOW_LOCAL FR_WINDOW_PREFIX "local" /* (time) */
#define FR_WINDOW_LATER FR_WINDOW_PREFIX "later" /* (time, length) */
#define FR_WINDOW_EARLIER FR_WINDOW_PREFIX "earlier"
#define FR_WINDOW_APART FR_WINDOW_PREFIX "apart"     /* (time, later time, gap): true or NULL */
#define FR_WINDOW_HAS_ONE FR_WINDOW_PREFIX "has_one" /* (time) */
#define FR_WINDOW_KEEPS FR_WINDOW_PREFIX "keeps"     /* (column's name) */
/* A window in GROUP BY: (time, kind, step, size, offset), and its bounds: (that call). */
#define FR_WINDOW_GROUP FR_WINDOW_PREFIX "group"
#define FR_WINDOW_GROUP_START FR_WINDOW_GROUP "_start"
#define FR_WINDOW_GROUP_END FR_WINDOW_GROUP "_end"
#define FR_WINDOW_GROUP_TIME FR_WINDOW_GROUP "_time"
/* (time): true. It leads the ON of a join that had FOR SYSTEM_TIME AS OF time. */
#define FR_WINDOW_AS_OF FR_WINDOW_PREFIX "as_of"
/* (): the order of arrival, as an aggregate's second argument or its ORDER BY. */
#define FR_WINDOW_ARRIVAL FR_WINDOW_PREFIX "arrival"
/* (times, arrival watermarks, arrival orders, gap). For lists of one key's events, a list of the
 * `first` and `last` time of the session that each is in, or of NULL for one that came too late. A
 * session takes no more events once a watermark has reached its last millisecond. Without the two
 * lists of arrivals, none is late. */
#define FR_WINDOW_SESSIONS FR_WINDOW_PREFIX "sessions"

/* Also defines proctime() and current_watermark(). Those, FR_WINDOW_AS_OF and FR_WINDOW_GROUP only
 * have a type here: the binder gives them their meanings. */
FR_NODISCARD fr_code fr_window_functions_register(fr_conn *conn, fr_error *err);

#endif
