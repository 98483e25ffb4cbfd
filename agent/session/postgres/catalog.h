/* pg_catalog and information_schema. They live in a second engine, in memory, which holds nothing
 * but a description of the users' tables. So a query of them cannot see an internal table, and
 * cannot join a user's. */
#ifndef FR_SESSION_POSTGRES_CATALOG_H
#define FR_SESSION_POSTGRES_CATALOG_H

#include "session/run.h"

/* Opens no engine until it is first asked. */
fr_pg_catalog *fr_pg_catalog_new(void);
void fr_pg_catalog_free(fr_pg_catalog *catalog); /* accepts NULL */

/* Whether the statement, a query, is one of them. */
bool fr_pg_catalog_is_meant(const fr_run *run);
FR_NODISCARD fr_code fr_pg_catalog_query(fr_run *run);

/* catalog_sql.c: the statement, as that engine takes it. */
const fr_sql *fr_pg_catalog_sql(const fr_run *run);
/* catalog_rows.c: fills the tables that catalog.sql is made over. */
FR_NODISCARD fr_code fr_pg_catalog_fill(fr_run *run, fr_conn *side);

#endif
