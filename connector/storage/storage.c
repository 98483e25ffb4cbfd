#include "storage/storage.h"

#include <stdlib.h>
#include <string.h>

#include "core/path.h"
#include "core/text.h"
#include "storage/backend.h"

struct fr_storage {
    fr_s3 s3;
};

fr_storage *fr_storage_new(const fr_s3_config *config, fr_stop_signal stop) {
    fr_storage *storage = FR_NEW(fr_storage);
    fr_s3_init(&storage->s3, config ? config : &(fr_s3_config){0}, stop);
    return storage;
}

void fr_storage_free(fr_storage *storage) {
    if (!storage) return;
    fr_s3_free(&storage->s3);
    free(storage);
}

bool fr_location_is_remote(const char *location) {
    return fr_text_starts(location, "s3://") || fr_text_starts(location, "s3a://");
}

fr_code fr_location_check(const char *location, fr_error *err) {
    const char *path = fr_path_without_scheme(location);
    if (fr_location_is_remote(location)) return fr_s3_check_location(location, err);
    if (*path && !strstr(path, "://")) return FR_OK;
    return fr_fail(err, FR_E_UNSUPPORTED,
                   "Give a path on this machine, a file:/// address or s3://BUCKET/FOLDER.",
                   "cannot reach files at '%s'", location);
}

fr_code fr_storage_read(fr_storage *storage, const char *location, fr_buffer *out,
                        fr_storage_tag *tag, fr_error *err) {
    FR_TRY(fr_location_check(location, err));
    fr_buffer_clear(out);
    if (fr_location_is_remote(location)) return fr_s3_read(&storage->s3, location, out, tag, err);
    return fr_local_read(fr_path_without_scheme(location), out, tag, err);
}

fr_code fr_storage_write(fr_storage *storage, const char *location, fr_bytes content,
                         fr_storage_tag *tag, fr_error *err) {
    FR_TRY(fr_location_check(location, err));
    if (fr_location_is_remote(location))
        return fr_s3_write(&storage->s3, location, content, tag, err);
    return fr_local_write(fr_path_without_scheme(location), content, tag, err);
}

fr_code fr_storage_put_file(fr_storage *storage, const char *path, const char *location,
                            fr_error *err) {
    FR_TRY(fr_location_check(location, err));
    if (!fr_location_is_remote(location))
        return fr_local_put_file(path, fr_path_without_scheme(location), err);
    FR_TRY(fr_s3_put_file(&storage->s3, path, location, err));
    return fr_local_remove(path, err);
}

fr_code fr_storage_get_file(fr_storage *storage, const char *location, const char *path,
                            fr_error *err) {
    FR_TRY(fr_location_check(location, err));
    if (fr_location_is_remote(location)) return fr_s3_get_file(&storage->s3, location, path, err);
    return fr_local_copy(fr_path_without_scheme(location), path, err);
}

fr_code fr_storage_move(fr_storage *storage, const char *from, const char *to, fr_error *err) {
    FR_TRY(fr_location_check(to, err));
    if (fr_location_is_remote(to)) return fr_s3_move(&storage->s3, from, to, err);
    return fr_local_move(fr_path_without_scheme(from), fr_path_without_scheme(to), err);
}

fr_code fr_storage_remove(fr_storage *storage, const char *location, fr_error *err) {
    FR_TRY(fr_location_check(location, err));
    if (fr_location_is_remote(location)) return fr_s3_remove(&storage->s3, location, err);
    return fr_local_remove(fr_path_without_scheme(location), err);
}

fr_code fr_storage_list(fr_storage *storage, const char *prefix, fr_arena *arena,
                        fr_stored_files *out, fr_error *err) {
    *out = (fr_stored_files){0};
    FR_TRY(fr_location_check(prefix, err));
    if (fr_location_is_remote(prefix)) return fr_s3_list(&storage->s3, prefix, arena, out, err);
    const char *path = fr_path_without_scheme(prefix);
    FR_TRY(fr_local_list(path, arena, out, err));
    FR_EACH (file, *out)
        file->location = fr_arena_printf(arena, "%s%s", prefix, file->location + strlen(path));
    return FR_OK;
}
