/* The files in a data directory, other than the database. */
#ifndef FR_STORE_DIRECTORY_H
#define FR_STORE_DIRECTORY_H

#include "core/error.h"

/* DuckDB names the database after this file, so it must not be a likely schema name. */
#define FR_DATABASE_FILE "freshet-store.duckdb"

/* Makes the directory if it is missing, takes its lock, and checks its format. The lock is held
 * until the caller closes *lock_fd, which is -1 if it was never opened. */
FR_NODISCARD fr_code fr_directory_claim(const char *path, int *lock_fd, fr_error *err);

#endif
