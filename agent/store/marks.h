/* Small durable values that commit with the rows that they describe: a source's position, a
 * channel's sequence, the statements that have run. All are also held in memory. */
#ifndef FR_STORE_MARKS_H
#define FR_STORE_MARKS_H

#include "store/conn.h"

/* A mark's owner is the id of a table or an object, and the mark goes when its owner does. */
#define FR_OWNER_STORE 0

/* Rides on the connection's next write or catalog change, whether that has begun or not, and is
 * forgotten if it fails. Copies both; a NULL `value` deletes the mark. */
void fr_mark_put(fr_conn *conn, int64_t owner, const char *key, const void *value, size_t size);
/* The same for text. With a NULL `key` it does nothing. */
void fr_mark_put_text(fr_conn *conn, int64_t owner, const char *key, const char *text);
/* Commits waiting marks in a transaction of their own, if there are any. */
FR_NODISCARD fr_code fr_marks_flush(fr_conn *conn, fr_error *err);
void fr_marks_discard(fr_conn *conn);
/* Keeps the waiting marks out of the commits in between. Taking them back drops any newer ones. */
typedef struct fr_waiting_marks fr_waiting_marks;
fr_waiting_marks *fr_marks_set_aside(fr_conn *conn);
void fr_marks_take_back(fr_conn *conn, fr_waiting_marks *marks);

/* The committed value, copied to `arena`; its text is NULL if there is none. Any thread. */
fr_cell fr_mark_get(fr_store *store, int64_t owner, const char *key, fr_arena *arena);

/* The keys of the owner's committed marks that start with `prefix`, without it. */
fr_strings fr_mark_keys(fr_store *store, int64_t owner, const char *prefix, fr_arena *arena);

#endif
