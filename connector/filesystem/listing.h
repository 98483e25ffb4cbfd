/* Finding the files under a folder, and what their folders' names say. */
#ifndef FR_FILESYSTEM_LISTING_H
#define FR_FILESYSTEM_LISTING_H

#include "storage/storage.h"

typedef struct fr_listed_file {
    const char *path;
    int64_t size;
    fr_micros modified_at;
} fr_listed_file;
typedef FR_LIST(fr_listed_file) fr_listing;

/* `root` is a real path, of a file or a folder. The files come in order of name. Those whose names
 * start with '.' or '_' are left out, as are such folders; a link is followed only to a file that
 * lies under `root` and is not listed under its own name. */
FR_NODISCARD fr_code fr_list_files(const char *root, fr_arena *arena, fr_listing *out,
                                   fr_error *err);
/* The same for an object in S3, or a folder of them. */
FR_NODISCARD fr_code fr_list_remote_files(fr_storage *storage, const char *root, fr_arena *arena,
                                          fr_listing *out, fr_error *err);

/* The value in the last folder of `path` that is called `column=value`, with %XX undone; or NULL.
 */
const char *fr_partition_folder_value(const char *path, const char *column, fr_arena *arena);

#endif
