/* Whole files at a location: a path on this machine, a file: address, or s3://BUCKET/KEY.
 *
 * What a call has written outlasts a crash, and folders are made as they are needed. A request to
 * S3 is repeated a few times; a failure that may pass is then `retryable`. A storage belongs to one
 * thread at a time. */
#ifndef FR_STORAGE_STORAGE_H
#define FR_STORAGE_STORAGE_H

#include <freshet/batch.h>

#include "core/buffer.h"
#include "core/clock.h"
#include "storage/s3_config.h"

typedef struct fr_storage fr_storage;

/* Makes a call that waits fail with FR_E_CANCELLED. All zeros never does. */
typedef struct fr_stop_signal {
    bool (*is_set)(void *context);
    void *context;
} fr_stop_signal;

/* Copies `config`, which may be NULL. Does not use the network. */
FR_NONNULL fr_storage *fr_storage_new(const fr_s3_config *config, fr_stop_signal stop);
void fr_storage_free(fr_storage *storage); /* accepts NULL */

bool fr_location_is_remote(const char *location);
/* Fails for one of another scheme, or with no bucket. */
FR_NODISCARD fr_code fr_location_check(const char *location, fr_error *err);

/* Which of the contents that a location has had. "" stands for none. */
typedef struct fr_storage_tag {
    char text[128];
} fr_storage_tag;

/* Replaces what `out` holds. FR_E_NOT_FOUND if there is no such file. `tag` may be NULL. */
FR_NODISCARD fr_code fr_storage_read(fr_storage *storage, const char *location, fr_buffer *out,
                                     fr_storage_tag *tag, fr_error *err);
/* Readers see all of it or none. With a `tag` it fails with FR_E_CONFLICT unless that is still the
 * location's, and then updates it; on this machine only the tag "" is checked. A crash may leave a
 * file beside it, whose name is a dot, its own name and more. */
FR_NODISCARD fr_code fr_storage_write(fr_storage *storage, const char *location, fr_bytes content,
                                      fr_storage_tag *tag, fr_error *err);

/* Moves a file of this machine, of any size, to `location`. A failure may leave a part there. */
FR_NODISCARD fr_code fr_storage_put_file(fr_storage *storage, const char *path,
                                         const char *location, fr_error *err);
/* Copies to a file of this machine, which it replaces and does not flush. */
FR_NODISCARD fr_code fr_storage_get_file(fr_storage *storage, const char *location,
                                         const char *path, fr_error *err);

/* Within one file system or bucket; FR_E_NOT_FOUND if `from` is not there. On S3 it copies up to
 * FR_STORAGE_MOST_MOVED bytes and then removes, so a crash may leave both. */
#define FR_STORAGE_MOST_MOVED (INT64_C(5) << 30)
FR_NODISCARD fr_code fr_storage_move(fr_storage *storage, const char *from, const char *to,
                                     fr_error *err);
/* A file that is not there is no fault. */
FR_NODISCARD fr_code fr_storage_remove(fr_storage *storage, const char *location, fr_error *err);

typedef struct fr_stored_file {
    const char *location; /* the prefix as it was given, and the rest */
    int64_t size;
    fr_micros modified_at;
} fr_stored_file;
typedef FR_LIST(fr_stored_file) fr_stored_files;

/* The files, at any depth, whose locations start with `prefix`. Links are not followed. */
FR_NODISCARD fr_code fr_storage_list(fr_storage *storage, const char *prefix, fr_arena *arena,
                                     fr_stored_files *out, fr_error *err);

#endif
