/* Which offsets a raw table's rows came from, so that SEEK … REPLACE ROWS can remove just those
 * that will be read again. Kept as runs of consecutive rows and offsets: a hidden column in every
 * row would slow every commit. */
#ifndef FR_INGEST_ORIGINS_H
#define FR_INGEST_ORIGINS_H

#include "ingest/load.h"

FR_NODISCARD fr_code fr_origins_define(fr_conn *conn, fr_error *err);

/* The next two work inside a write to the table. */

/* The load's rows have consecutive ids, from `first_id`. */
FR_NODISCARD fr_code fr_origins_add(fr_conn *conn, const fr_load *load, int64_t first_id,
                                    fr_error *err);
/* Removes the rows that came from `moves`' partitions, at or after their new offsets. */
FR_NODISCARD fr_code fr_origins_remove_rows(fr_conn *conn, fr_table *table,
                                            const fr_seek_move *moves, size_t count,
                                            int64_t *removed, fr_error *err);
/* Forgets the origins in partitions whose log has been replaced, since their offsets now mean other
 * messages. */
FR_NODISCARD fr_code fr_origins_forget_old_logs(fr_conn *conn, const fr_table *table,
                                                const fr_seek_move *moves, size_t count,
                                                fr_error *err);
/* Appends `moves` as a relation m(partition, target, other_log). There is at least one. */
void fr_origins_sql_moves(fr_sql *sql, const fr_seek_move *moves, size_t count);

/* Deletes the runs that lie before each table's oldest row. */
FR_NODISCARD fr_code fr_origins_purge(fr_conn *conn, fr_error *err);

#endif
