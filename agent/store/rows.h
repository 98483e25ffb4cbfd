/* Reading only the start of a result. conn.h has the other ways to read one. */
#ifndef FR_STORE_ROWS_H
#define FR_STORE_ROWS_H

#include "store/conn.h"

/* As fr_conn_select, but ends the query once it has given `most_rows`. */
FR_NODISCARD fr_code fr_conn_select_first(fr_conn *conn, const fr_sql *select, size_t most_rows,
                                          size_t most_bytes, fr_arena *arena, fr_rows *out,
                                          fr_error *err);

#endif
