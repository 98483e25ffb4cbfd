/* What a change of one table's definition means for others, and for its origin. */
#ifndef FR_SESSION_AFTERMATH_H
#define FR_SESSION_AFTERMATH_H

#include "session/run.h"

#define FR_PROPERTY_LIKE "like" /* the id of the table that its options were copied from */

/* Where `change` renews a table's secrets and nothing else, adds the tables that were made LIKE it
 * and still have the old ones. */
void fr_renew_copied_secrets(const fr_run *run, fr_catalog_change *change);
/* After `change`: gives a notice for each replication slot that no table names any more. */
void fr_notice_abandoned_slots(fr_run *run, const fr_catalog_change *change);

#endif
