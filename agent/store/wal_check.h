/* DuckDB takes a log that it cannot follow for one that a crash has torn, and drops the rest of it
 * in silence. A tear has no commit behind it, and this looks for one. */
#ifndef FR_STORE_WAL_CHECK_H
#define FR_STORE_WAL_CHECK_H

#include "core/error.h"

/* Only reads. A missing log is whole. Checksums are left to DuckDB, which does report those. */
FR_NODISCARD fr_code fr_wal_check(const char *path, fr_error *err);

#endif
