/* Column batches as relations that SQL can read. */
#ifndef FR_STORE_BATCH_SCAN_H
#define FR_STORE_BATCH_SCAN_H

#include <freshet/batch.h>

#include "store/catalog.h"

/* The batch type that carries a column of DuckDB's `type`, named `name`; a cast to `type` cannot
 * fail. `declared_type`, which may be NULL, gives the precision of times, as in TIMESTAMP(3).
 * FR_E_UNSUPPORTED, naming the column, for a type that no batch carries. All of *out, its name too,
 * is in `arena`. */
FR_NODISCARD fr_code fr_data_type_parse(fr_arena *arena, const char *name, const char *type,
                                        const char *declared_type, fr_data_type *out,
                                        fr_error *err);
/* The same for a column of the catalog, with its NOT NULL. */
FR_NODISCARD fr_code fr_data_type_of_column(fr_arena *arena, const fr_column *column,
                                            fr_data_type *out, fr_error *err);
/* Appends DuckDB's name for the type. */
void fr_data_type_sql(fr_sql *sql, const fr_data_type *type);

/* Two more columns of a scan of rows, after the schema's. Only those that a query names cost. */
#define FR_BATCH_CHANGE "__fr_change" /* UTINYINT: an fr_change */
#define FR_BATCH_ROW "__fr_row"       /* BIGINT: from 0, on through all the batches */

typedef struct fr_batch_scan fr_batch_scan;

/* Offers batches of one schema, at least one, to every store's queries. The batches are borrowed,
 * and must not change, until the scan is closed; the array of them is copied. */
FR_NONNULL fr_batch_scan *fr_batch_scan_open(const fr_batch *const *batches, size_t count);
void fr_batch_scan_close(fr_batch_scan *scan); /* once its statements are over; accepts NULL */

/* Appends what names the rows in a FROM clause. They come in order, and any number of statements
 * may read them. A value that is FR_VALUE_UNCHANGED reads as NULL. */
void fr_batch_scan_sql(fr_sql *sql, const fr_batch_scan *scan);

#endif
