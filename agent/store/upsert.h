/* Writing to a table with a primary key: the last row for a key wins. */
#ifndef FR_STORE_UPSERT_H
#define FR_STORE_UPSERT_H

#include "store/table.h"

typedef struct fr_upsert {
    /* The table's columns in order, as for fr_table_add; it runs once. Later rows win. */
    const fr_sql *select;
    fr_strings key;
    /* The SELECT has one more column, last: true where the row deletes its key, and NULL where it
     * does so as the first half of an update. */
    bool has_deletes;
    bool has_watermarks; /* and after that FR_ROW_WATERMARK */

    /* Results. A row equal to the stored one is not written, so it counts only as `given`. */
    int64_t given, added, removed;
} fr_upsert;

/* Inside fr_conn_begin_write. A NULL in a key is FR_E_DATA, naming the column. */
FR_NODISCARD fr_code fr_table_upsert(fr_conn *conn, fr_table *table, fr_upsert *upsert,
                                     fr_error *err);

#endif
