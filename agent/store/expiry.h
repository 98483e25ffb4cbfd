/* Telling what 'retention' did to a table from its other changes. */
#ifndef FR_STORE_EXPIRY_H
#define FR_STORE_EXPIRY_H

#include "store/table.h"

/* The operation of a commit that only expires rows, or only follows an input's expiry. */
#define FR_OPERATION_EXPIRE "EXPIRE"

typedef struct fr_expiry {
    fr_point before, after;
} fr_expiry;
typedef FR_LIST(fr_expiry) fr_expiries;

/* The runs of such commits between two points of a stored table, in order. */
FR_NODISCARD fr_code fr_table_expiries(fr_conn *conn, const fr_table *table, fr_point from,
                                       fr_point to, fr_arena *arena, fr_expiries *out,
                                       fr_error *err);

/* As fr_table_sql_added and _removed with no connection, but as if those commits had not been. */
void fr_table_sql_without_expiry(fr_sql *added, fr_sql *removed, const fr_table *table,
                                 int64_t from, int64_t to);
/* The rows at `version`, but for those that have expired by the version `until`. */
void fr_table_sql_unexpired_at(fr_sql *sql, const fr_table *table, int64_t version, int64_t until);
/* The rows that came after one version, and had expired after another and by a third. */
void fr_table_sql_expired(fr_sql *sql, const fr_table *table, int64_t born_after,
                          int64_t gone_after, int64_t until);

#endif
