/* Folding the rows of a write into one for each key, by the table's merge rules. */
#ifndef FR_STORE_MERGE_H
#define FR_STORE_MERGE_H

#include "store/catalog.h"
#include "store/upsert.h"

/* Inside a transaction: runs rows->select, and makes it a SELECT of what each of its keys now has.
 * Here a row that deletes is one that is taken back. Without `onto_stored` every key starts with
 * nothing. *given is the number of rows before. */
FR_NODISCARD fr_code fr_merge_rows_by_key(fr_conn *conn, const fr_object *table, fr_upsert *rows,
                                          bool onto_stored, int64_t *given, fr_error *err);

#endif
