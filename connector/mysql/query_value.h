/* Values as a query gives them, in a session where character_set_results is NULL. */
#ifndef FR_MYSQL_QUERY_VALUE_H
#define FR_MYSQL_QUERY_VALUE_H

#include "mysql/value.h"

/* Appends the item of a SELECT that gives the column with nothing lost. */
void fr_mysql_sql_column(fr_buffer *sql, const fr_mysql_column *column);
/* Takes what that item gave, unless it was NULL. */
FR_NODISCARD fr_code fr_mysql_put_queried(fr_mysql_converter *converter, fr_bytes text,
                                          fr_vector *vector, size_t row, fr_error *err);

#endif
