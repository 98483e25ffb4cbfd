/* A bound query as SQL to run once: for those whose meaning their own text cannot carry, since it
 * depends on watermarks, on when rows arrived, or on a key's past rows. Private to the binder. */
#ifndef FR_BINDER_PRINT_QUERY_H
#define FR_BINDER_PRINT_QUERY_H

#include "binder/passage.h"

/* Replaces the vetter's SQL. Tables are read as of the context's moment, or of the versions that
 * the query names, or as they are now; those are pinned on the connection. */
FR_NODISCARD fr_code fr_print_query(const fr_vetter *vetter, const fr_bound_query *query);

#endif
