/* Query results as column batches. */
#ifndef FR_STORE_BATCH_READ_H
#define FR_STORE_BATCH_READ_H

#include <freshet/batch.h>

#include "store/conn.h"

/* Adds the rows of `relation` to the batch, sorted by `order`, a constant ORDER BY list. The
 * relation has the batch's columns by name, and FR_BATCH_CHANGE. If they are `likely_sorted` as
 * they lie, `order` is one BIGINT column, and they are sorted only if they turn out not to be. */
FR_NODISCARD fr_code fr_conn_read_batch(fr_conn *conn, const fr_sql *relation, const char *order,
                                        bool likely_sorted, fr_batch *batch, fr_error *err);

#endif
