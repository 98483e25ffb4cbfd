/* Columns that were worked out from data, as the text of a CREATE TABLE. */
#ifndef FR_SESSION_TABLE_TEXT_H
#define FR_SESSION_TABLE_TEXT_H

#include <freshet/batch.h>

#include "store/sql.h"

/* Appends the bracketed list, a column on each line. `key` may be NULL or empty. */
void fr_sql_column_list(fr_sql *sql, const fr_schema *schema, const fr_strings *key);

#endif
