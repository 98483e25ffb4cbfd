/* Drivers send a batch as one INSERT or DELETE for each row. Those wait, with the output held back,
 * and then run as one statement, since a statement costs milliseconds however few its rows. If that
 * fails they run one by one, and the answers end at the row that is to blame. */
#ifndef FR_SERVER_PG_BATCH_H
#define FR_SERVER_PG_BATCH_H

#include "server/pg/client.h"
#include "server/pg/statement.h"

bool fr_pg_batch_takes(const fr_pg_client *client, const fr_pg_statement *statement);
/* Copies all. Each is false once it has sent an error. */
bool fr_pg_batch_add(fr_pg_client *client, const fr_pg_statement *statement,
                     const fr_parameters *parameters);
/* Runs what is waiting. It must come before anything else runs or is sent. `is_last` says that
 * nothing more will share the commit. */
bool fr_pg_batch_settle(fr_pg_client *client, bool is_last);
void fr_pg_batch_drop(fr_pg_client *client);

#endif
