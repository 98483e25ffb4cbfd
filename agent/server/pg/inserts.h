/* Drivers send a batch as one INSERT for each row. Those are answered at once, into output that is
 * held back, and then run as one statement, since a statement costs milliseconds however few its
 * rows. If that fails they run one by one, and the answers are cut at the row that is to blame. */
#ifndef FR_SERVER_PG_INSERTS_H
#define FR_SERVER_PG_INSERTS_H

#include "server/pg/client.h"
#include "server/pg/statement.h"

/* The statement must have a `row_start`. Copies all. Each is false once it has sent an error. */
bool fr_pg_inserts_add(fr_pg_client *client, const fr_pg_statement *statement,
                       const fr_parameters *parameters);
/* Runs what is waiting. It must come before anything else runs or is sent. `is_last` says that
 * nothing more will share the commit. */
bool fr_pg_inserts_settle(fr_pg_client *client, bool is_last);
void fr_pg_inserts_drop(fr_pg_client *client);

#endif
