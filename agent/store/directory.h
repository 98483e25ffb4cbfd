/* The files in a data directory, other than the database. */
#ifndef FR_STORE_DIRECTORY_H
#define FR_STORE_DIRECTORY_H

#include "core/error.h"
#include "core/memory.h"

enum { FR_FORMAT_VERSION = 1 };

/* DuckDB names the database after this file, so it must not be a likely schema name. */
#define FR_DATABASE_FILE "freshet-store.duckdb"
#define FR_DATABASE_HEADER_BYTES INT64_C(12288) /* DuckDB's three, and all of an empty one */
#define FR_FORMAT_FILE "format"
#define FR_WITNESS_FILE "last-commit"
#define FR_DAMAGE_FILE "damaged"
#define FR_DAMAGE_HINT                                                                             \
    "freshet leaves it as it is. Check the disk, move the directory aside, and put a backup in "   \
    "its place with `freshet restore`."

/* Makes the directory if it is missing, takes its lock, and checks its format and that it has not
 * lost its database. The lock is held until the caller closes *lock_fd, which is -1 if it was never
 * opened. */
FR_NODISCARD fr_code fr_directory_claim(const char *path, int *lock_fd, fr_error *err);
/* Gives a new directory its format. From then on it must have a database, so call it once that is
 * durable, and before anything is stored there. */
FR_NODISCARD fr_code fr_directory_establish(const char *path, fr_error *err);

int64_t fr_directory_history(const char *path); /* see fr_store_history */

/* Claims a directory that has no database, and names the file to write one to. */
FR_NODISCARD fr_code fr_directory_begin_restore(const char *path, fr_arena *arena, int *lock_fd,
                                                const char **draft, fr_error *err);
/* Makes that file, which must be durable, the database, in a new history. */
FR_NODISCARD fr_code fr_directory_end_restore(const char *path, int format, fr_arena *arena,
                                              fr_error *err);

#endif
