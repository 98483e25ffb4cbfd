/* Turning a transaction's events of rows into changes to our tables. */
#ifndef FR_MYSQL_ROWS_H
#define FR_MYSQL_ROWS_H

#include "mysql/config.h"
#include "mysql/event.h"

typedef struct fr_mysql_rows fr_mysql_rows;

fr_mysql_rows *fr_mysql_rows_new(fr_cdc *cdc, const fr_mysql_traits *traits);
void fr_mysql_rows_free(fr_mysql_rows *rows);

bool fr_mysql_rows_are_wanted(fr_mysql_rows *rows, fr_cdc_name id);
/* Starts on a transaction that ends at `mark`. */
void fr_mysql_rows_begin(fr_mysql_rows *rows, int64_t mark);
/* Takes a table's map, or rows of a table that has had one. FR_E_GAP if it is damaged. */
FR_NODISCARD fr_code fr_mysql_rows_take(fr_mysql_rows *rows, const fr_mysql_event *event,
                                        fr_error *err);

#endif
