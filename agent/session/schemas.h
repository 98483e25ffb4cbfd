/* Schemas and catalogs, which store/schema_names.h relates. */
#ifndef FR_SESSION_SCHEMAS_H
#define FR_SESSION_SCHEMAS_H

#include "session/run.h"

/* The options of a catalog that each of its tables starts with have this in front. */
#define FR_TABLE_DEFAULT_PREFIX "table-default."

/* Whether this keyword means a catalog: CATALOG does, and so does Snowflake's DATABASE. */
bool fr_names_catalog(const fr_run *run, const fr_token *keyword);
/* Whether it is a 'type' of catalog, or a 'connector', whose tables become stored tables. */
bool fr_is_table_store(const char *name);

#endif
