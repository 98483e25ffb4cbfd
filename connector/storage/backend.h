/* Private to storage: its two kinds of place. Each call is as its namesake in storage.h. */
#ifndef FR_STORAGE_BACKEND_H
#define FR_STORAGE_BACKEND_H

#include "storage/s3_request.h"

#define FR_STORAGE_MOST_READ ((size_t)1 << 30)

fr_code fr_local_read(const char *path, fr_buffer *out, fr_storage_tag *tag, fr_error *err);
fr_code fr_local_write(const char *path, fr_bytes content, fr_storage_tag *tag, fr_error *err);
fr_code fr_local_put_file(const char *from, const char *to, fr_error *err);
fr_code fr_local_copy(const char *from, const char *to, fr_error *err);
fr_code fr_local_move(const char *from, const char *to, fr_error *err);
fr_code fr_local_remove(const char *path, fr_error *err);
fr_code fr_local_list(const char *prefix, fr_arena *arena, fr_stored_files *out, fr_error *err);

fr_code fr_s3_read(fr_s3 *s3, const char *location, fr_buffer *out, fr_storage_tag *tag,
                   fr_error *err);
fr_code fr_s3_write(fr_s3 *s3, const char *location, fr_bytes content, fr_storage_tag *tag,
                    fr_error *err);
fr_code fr_s3_put_file(fr_s3 *s3, const char *path, const char *location, fr_error *err);
fr_code fr_s3_get_file(fr_s3 *s3, const char *location, const char *path, fr_error *err);
fr_code fr_s3_move(fr_s3 *s3, const char *from, const char *to, fr_error *err);
fr_code fr_s3_remove(fr_s3 *s3, const char *location, fr_error *err);
fr_code fr_s3_list(fr_s3 *s3, const char *prefix, fr_arena *arena, fr_stored_files *out,
                   fr_error *err);

#endif
