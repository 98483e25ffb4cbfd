/* count(DISTINCT x) for integers, several times faster than DuckDB's, which hashes each value
 * together with all the keys of its group. */
#ifndef FR_STORE_COUNT_DISTINCT_H
#define FR_STORE_COUNT_DISTINCT_H

#include "store/conn.h"

/* An aggregate of one BIGINT. It holds up to 16 bytes for each row outside the engine's memory
 * limit and cannot spill, so use it only on a known number of rows. */
#define FR_COUNT_DISTINCT "__fr_count_distinct"

FR_NODISCARD fr_code fr_count_distinct_register(fr_conn *conn, fr_error *err);

#endif
