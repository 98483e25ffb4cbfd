/* Moving files to and from a running agent's staging folder. */
#ifndef FR_CLI_TRANSFER_H
#define FR_CLI_TRANSFER_H

#include "cli/remote.h"

#include <stdio.h>

/* A name for a staged file that no other command will choose or guess. */
FR_NONNULL const char *fr_transfer_name(fr_arena *arena);

/* Stages the file at `path` as `name`. With the agent's `data_directory`, which may be NULL, it
 * makes a link there if it can, and otherwise it sends the bytes. */
FR_NODISCARD fr_code fr_transfer_up(fr_remote *remote, const char *data_directory, const char *path,
                                    const char *name, fr_arena *arena, fr_error *err);
FR_NODISCARD fr_code fr_transfer_down(fr_remote *remote, const char *name, FILE *to,
                                      fr_arena *arena, fr_error *err);
/* Does nothing if the file has gone, or the agent has. */
void fr_transfer_discard(fr_remote *remote, const char *name, fr_arena *arena);

/* Makes an empty file that only this user can read, in $TMPDIR. The caller removes it. */
FR_NODISCARD fr_code fr_make_scratch_file(fr_arena *arena, const char **path, fr_error *err);
FR_NODISCARD fr_code fr_copy_stream(FILE *from, FILE *to, fr_error *err);

#endif
