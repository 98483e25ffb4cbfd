/* A table's watermark: how it is defined, and how writes move it and are stamped with it. */
#ifndef FR_STORE_WATERMARK_H
#define FR_STORE_WATERMARK_H

#include "store/catalog.h"
#include "store/progress.h"
#include "store/upsert.h"

/* Set for a dynamic table whose rows can change after it has shown their time attribute. */
#define FR_PROPERTY_TIME_UPDATES "watermark.updates"

/* The `computed_sql` of `c AS PROCTIME()`. */
#define FR_ARRIVAL_TIME_SQL "proctime()"
bool fr_column_is_arrival_time(const fr_column *column);

/* SQL over a table's columns for the watermark that one row vouches for, in microseconds on the
 * scale of its time column, or NULL where it has none. NULL if the table has no WATERMARK. */
const char *fr_watermark_sql(fr_arena *arena, const fr_object *table);

/* Runs that on each of `count` rows, which have FR_BATCH_ROW; a row with none gets FR_NO_TIME. */
FR_NODISCARD fr_code fr_watermarks_vouched(fr_conn *conn, const fr_object *table,
                                           const fr_sql *rows, fr_micros *marks, size_t count,
                                           fr_error *err);
/* For fr_progress, on a connection in the table's time zone. */
FR_NODISCARD fr_code fr_watermark_zone_offset(fr_conn *conn, const fr_object *table,
                                              fr_micros watermark, fr_micros *out, fr_error *err);

/* Inside fr_conn_begin_write: upserts or merges `rows` if they have a key, and else adds them. They
 * move the watermark of a table that has no connector, one after the other. If they
 * `has_watermarks`, a row keeps the stamp that it is given unless that is NULL; FR_NO_TIME stands
 * for none. */
FR_NODISCARD fr_code fr_object_put_rows(fr_conn *conn, const fr_object *table, fr_upsert *rows,
                                        fr_error *err);
/* Whether a row that is corrected or put back should keep its stamp, and so be no later than it
 * was. */
bool fr_object_keeps_stamps(const fr_object *table);
/* A SELECT of such a table's own `rows` for that, in their order. */
const fr_sql *fr_rows_with_stamps(fr_arena *arena, const fr_sql *rows);
/* Inside a write: as fr_table_replace. The rows come as a whole, so none is late. */
FR_NODISCARD fr_code fr_object_overwrite(fr_conn *conn, const fr_object *table, const fr_sql *old,
                                         const fr_sql *fresh, fr_arena *arena, fr_error *err);
/* Inside a write that empties a table: unless it has a connector, its time starts again. */
void fr_object_forget_watermark(fr_conn *conn, const fr_object *table);

#endif
