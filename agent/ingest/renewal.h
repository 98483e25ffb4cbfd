/* A snapshot into a table that has rows already is applied as a difference. A row that comes again
 * unchanged is not written, so its id is noted; at the end, the older rows with no note go. */
#ifndef FR_INGEST_RENEWAL_H
#define FR_INGEST_RENEWAL_H

#include "ingest/load.h"

FR_NODISCARD fr_code fr_renewal_define(fr_conn *conn, fr_error *err);
/* Inside the load's write, after its `rows`. `last_id` is the table's last row id before them. */
FR_NODISCARD fr_code fr_renewal_follow(fr_conn *conn, const fr_load *load, int64_t last_id,
                                       const fr_sql *rows, fr_error *err);
/* Deletes the notes of tables that have gone. */
FR_NODISCARD fr_code fr_renewal_purge(fr_conn *conn, fr_error *err);

#endif
