/* A backup as it lies in a folder, here or in S3: the database file, and backup.json, which is
 * written last. */
#ifndef FR_CLI_BACKUP_FOLDER_H
#define FR_CLI_BACKUP_FOLDER_H

#include "store/image.h"

typedef struct fr_backup {
    fr_image image;
    const char *version; /* of the freshet that wrote it */
    char sha256[65];
} fr_backup;

/* Sets `piece` to some of the bytes from `offset` on. */
typedef fr_code fr_piece_reader(void *context, int64_t offset, fr_buffer *piece, fr_error *err);

/* Makes the folder. One that holds anything is refused, so that no backup is ever overwritten. */
FR_NODISCARD fr_code fr_backup_prepare(const char *folder, fr_error *err);
/* All of it is durable when this returns; after a failure the folder holds no backup.json. */
FR_NODISCARD fr_code fr_backup_write(const char *folder, const fr_image *image,
                                     fr_piece_reader *read, void *context, fr_arena *arena,
                                     fr_error *err);

FR_NODISCARD fr_code fr_backup_describe(const char *folder, fr_arena *arena, fr_backup *out,
                                        fr_error *err);
/* Copies its database to the new file `path`, durably. Leaves none if the backup is damaged. */
FR_NODISCARD fr_code fr_backup_extract(const char *folder, const fr_backup *backup,
                                       const char *path, fr_arena *arena, fr_error *err);

#endif
