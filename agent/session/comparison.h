/* Compares two relations as bags of rows. */
#ifndef FR_SESSION_COMPARISON_H
#define FR_SESSION_COMPARISON_H

#include "store/conn.h"

/* Two floats match if they differ by no more than this share of the larger, or of 1. */
#define FR_DOUBLE_TOLERANCE "1e-9"
#define FR_FLOAT_TOLERANCE "1e-5"

typedef struct fr_comparison {
    const fr_sql *expected, *actual; /* for a FROM clause; both have `columns`, by name */
    fr_fields columns;               /* with none, only the numbers of rows are compared */

    /* Results. */
    int64_t missing, extra;
    fr_strings examples; /* the first few of each, as "missing: {…}" and "extra: {…}" */
    bool has_floats;
} fr_comparison;

/* One statement, so it sees one moment. */
FR_NODISCARD fr_code fr_compare(fr_conn *conn, fr_comparison *comparison, fr_arena *arena,
                                fr_error *err);

#endif
