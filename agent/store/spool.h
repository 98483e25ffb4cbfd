/* A result that is kept on a connection between transactions, so that it can be read a page at a
 * time while nothing stays open. It spills to disk. A connection has one. */
#ifndef FR_STORE_SPOOL_H
#define FR_STORE_SPOOL_H

#include "store/conn.h"

#define FR_SPOOL_PLACE FR_HIDDEN_PREFIX "spooled" /* a row's place in the result, from 1 */

/* Outside a transaction: runs a SELECT, and keeps its rows in order. */
FR_NODISCARD fr_code fr_spool_fill(fr_conn *conn, const fr_sql *select, int64_t *count,
                                   fr_error *err);
/* A relation of the `count` rows after the first `skipped`, with FR_SPOOL_PLACE last. */
const fr_sql *fr_spool_page(fr_arena *arena, int64_t skipped, int64_t count);
FR_NODISCARD fr_code fr_spool_clear(fr_conn *conn, fr_error *err); /* closing does it too */

#endif
