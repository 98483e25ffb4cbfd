/* One statement that stands for `rows` runs of another. Each run's parameters are numbered on from
 * those of the run before. */
#ifndef FR_SERVER_PG_BATCH_SQL_H
#define FR_SERVER_PG_BATCH_SQL_H

#include "server/pg/statement.h"

typedef void fr_pg_batch_sql(fr_buffer *out, const fr_pg_statement *statement, size_t rows);

fr_pg_batch_sql fr_pg_inserts_sql; /* needs a `row_start` */
fr_pg_batch_sql fr_pg_deletes_sql; /* needs a `where` */
/* Also needs a `where`: a SELECT of each run's index and the number of rows that it would delete.
 * One index may be NULL, for rows that none would. */
fr_pg_batch_sql fr_pg_tally_sql;

#endif
