/* A keyed table with an event time keeps a timeline: a second table, with every row that a key has
 * had, in order of arrival. Temporal joins read it. It is written with its table, and only then. */
#ifndef FR_STORE_TIMELINE_H
#define FR_STORE_TIMELINE_H

#include "store/table.h"

/* A timeline has these two columns, and then its table's. */
#define FR_TIMELINE_ENDS "__fr_ends"     /* BOOLEAN: the key has no row from this one's time on */
#define FR_TIMELINE_LOGGED "__fr_logged" /* BIGINT: when it arrived */

/* As fr_table_create, for a table that has a timeline. */
FR_NODISCARD fr_code fr_table_create_with_timeline(fr_conn *conn, const fr_table_spec *spec,
                                                   fr_table **out, fr_error *err);

#endif
