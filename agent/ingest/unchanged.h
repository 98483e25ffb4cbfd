/* Columns that a change log left out of an update because they had not changed. Each takes the
 * value that its key last had: earlier in the load, or else in the table. */
#ifndef FR_INGEST_UNCHANGED_H
#define FR_INGEST_UNCHANGED_H

#include "ingest/load.h"

/* Turns each message whose missing value is held nowhere into a dead letter. Call it outside a
 * transaction. */
FR_NODISCARD fr_code fr_unchanged_turn_down_unknown(fr_conn *conn, fr_load *load, fr_error *err);

/* A load's rows as a relation, in order, with those values filled in. */
typedef struct fr_filled_rows {
    fr_sql sql; /* bracketed, with the columns of a batch scan; in the load's arena */
    fr_batch *flags;
    fr_batch_scan *row_scan, *flag_scan;
} fr_filled_rows;
void fr_filled_rows_open(const fr_load *load, fr_filled_rows *out);
void fr_filled_rows_close(fr_filled_rows *rows);

#endif
