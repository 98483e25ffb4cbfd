/* Files on their way between a command and the agent. They lie in the data directory. */
#ifndef FR_SERVER_STAGING_H
#define FR_SERVER_STAGING_H

#include "core/error.h"
#include "core/memory.h"

/* The most that one request puts or gets. */
#define FR_STAGED_PIECE_BYTES ((size_t)8 << 20)

/* The absolute path of the staged file `name`, which has letters, digits and dashes. Makes their
 * folder, and removes the files in it that have not changed for a day. */
FR_NODISCARD fr_code fr_staged_path(const char *data_directory, const char *name, fr_arena *arena,
                                    const char **out, fr_error *err);

#endif
