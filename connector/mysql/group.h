/* The log's groups of events: transactions, and statements that stand alone. A transaction's events
 * are held until it ends, since the log may yet roll them back. */
#ifndef FR_MYSQL_GROUP_H
#define FR_MYSQL_GROUP_H

#include "mysql/config.h"
#include "mysql/event.h"

typedef struct fr_mysql_groups fr_mysql_groups;

/* Borrows `traits`, and `arrivals`, which is as for fr_mysql_follow_statement. */
fr_mysql_groups *fr_mysql_groups_new(fr_cdc *cdc, const fr_mysql_traits *traits,
                                     fr_buffer *arrivals);
void fr_mysql_groups_free(fr_mysql_groups *groups);

/* Takes the event that lies between two marks. At a group's end its changes go to our tables,
 * uncommitted. FR_E_GAP if the event is damaged, unknown or out of place. */
FR_NODISCARD fr_code fr_mysql_groups_take(fr_mysql_groups *groups, const fr_mysql_event *event,
                                          int64_t start, int64_t end, fr_error *err);
bool fr_mysql_groups_are_closed(const fr_mysql_groups *groups);
/* Where the oldest XA transaction starts that is prepared and has not ended, or 0. */
int64_t fr_mysql_groups_oldest_prepared(const fr_mysql_groups *groups);

#endif
