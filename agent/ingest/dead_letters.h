/* The stored dead letters of every raw table, and the view freshet.dead_letters. */
#ifndef FR_INGEST_DEAD_LETTERS_H
#define FR_INGEST_DEAD_LETTERS_H

#include "ingest/letter.h"

/* Its columns are table_id and those of fr_letter_schema. A table's sequence numbers only grow. */
#define FR_DEAD_LETTERS FR_INTERNAL_SCHEMA ".dead_letters"

FR_NODISCARD fr_code fr_dead_letters_define(fr_conn *conn, fr_error *err);
/* Inside a write to `table`. */
FR_NODISCARD fr_code fr_dead_letters_add(fr_conn *conn, const fr_table *table,
                                         const fr_batch *letters, fr_error *err);
/* Deletes those past their table's retention, and those of tables that are gone for good. Sets
 * *again to how soon that is worth repeating. */
FR_NODISCARD fr_code fr_dead_letters_expire(fr_conn *conn, fr_micros *again, fr_error *err);

/* Deletes from one of ingest's own tables the rows of raw tables that are gone for good. */
FR_NODISCARD fr_code fr_delete_orphans(fr_conn *conn, const char *relation, fr_error *err);

#endif
