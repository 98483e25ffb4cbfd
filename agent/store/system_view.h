/* Views in the `freshet` schema, over internal tables or over what is in memory. */
#ifndef FR_STORE_SYSTEM_VIEW_H
#define FR_STORE_SYSTEM_VIEW_H

#include "store/conn.h"

/* Pushes the text of each cell, row by row; NULL is NULL. It runs on a query's thread, so it may
 * take only short locks, and must not query. */
typedef void fr_row_provider(void *context, fr_arena *arena, fr_strings *cells);

/* Appends to `select` a SELECT of the provider's rows, cast to the types of `fields`. The provider
 * stays in use until the store closes or `name` is given again; a NULL one yields no rows.
 * `select` may be NULL. */
void fr_store_provide_rows(fr_store *store, const char *name, const fr_field *fields, size_t count,
                           fr_row_provider *provider, void *context, fr_sql *select);

/* Makes `freshet.<name>` a view of `select`. It writes only if the text is new. */
FR_NODISCARD fr_code fr_system_view_define(fr_conn *conn, const char *name, const fr_sql *select,
                                           fr_error *err);
/* Appends a bracketed SELECT of every object: id, table_id, schema_name, name, label, kind. */
void fr_system_sql_objects(fr_sql *sql);

#endif
