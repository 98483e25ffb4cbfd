/* Writing the result of a query to a file. */
#ifndef FR_STORE_EXPORT_H
#define FR_STORE_EXPORT_H

#include "store/conn.h"

typedef enum { FR_EXPORT_PARQUET, FR_EXPORT_CSV, FR_EXPORT_JSON } fr_export_format;

typedef struct fr_export_target {
    const char *path; /* absolute; after a failure the caller removes what is there */
    fr_export_format format;
    bool gzip; /* for CSV and JSON */
} fr_export_target;

/* Inside a transaction. The rows stream, so memory does not grow with them. Values are written
 * as the formats of the same names read them. err->sql_pos is an offset in `select`. */
FR_NODISCARD fr_code fr_conn_export(fr_conn *conn, const fr_sql *select,
                                    const fr_export_target *target, int64_t *rows, fr_error *err);

#endif
