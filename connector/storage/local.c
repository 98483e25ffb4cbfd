/* Storage in a folder of this machine. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/file_writer.h"
#include "core/text.h"
#include "storage/backend.h"

static const fr_storage_tag present = {"present"};

static const char *name_of(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static fr_code sync_parent(const char *path, fr_error *err) {
    fr_buffer parent = {0};
    fr_buffer_printf(&parent, "%.*s.", (int)(name_of(path) - path), path);
    fr_code rc = fr_sync_path(parent.data, err);
    fr_buffer_free(&parent);
    return rc;
}

static fr_code fail_missing(const char *path, fr_error *err) {
    return fr_fail(err, FR_E_NOT_FOUND, NULL, "%s does not exist", path);
}

fr_code fr_local_read(const char *path, fr_buffer *out, fr_storage_tag *tag, fr_error *err) {
    fr_code rc = fr_buffer_read_file(out, path, FR_STORAGE_MOST_READ, err);
    if (rc == FR_E_IO) err->retryable = true;
    if (rc == FR_OK && tag) *tag = present;
    return rc;
}

static fr_code write_draft(const char *path, fr_bytes content, fr_error *err) {
    fr_file_writer file = {0};
    fr_code rc = fr_file_writer_open(&file, path, err);
    if (rc == FR_OK) rc = fr_file_writer_add(&file, content, err);
    if (rc == FR_OK) rc = fr_file_writer_flush(&file, err);
    fr_file_writer_close(&file);
    return rc == FR_OK ? fr_sync_path(path, err) : rc;
}

/* Unlike rename, link refuses a name that is taken. */
static fr_code publish(const char *draft, const char *path, bool must_be_new, fr_error *err) {
    if ((must_be_new ? link(draft, path) : rename(draft, path)) == 0) return FR_OK;
    if (errno != EEXIST) return fr_fail_file(err, "write", path);
    return fr_fail(err, FR_E_CONFLICT, NULL, "something else has written %s", path);
}

fr_code fr_local_write(const char *path, fr_bytes content, fr_storage_tag *tag, fr_error *err) {
    FR_TRY(fr_make_parent_folders(path, err));
    fr_buffer draft = {0};
    const char *name = name_of(path);
    fr_buffer_printf(&draft, "%.*s.%s.%s", (int)(name - path), path, name, fr_random_name().text);
    fr_code rc = write_draft(draft.data, content, err);
    if (rc == FR_OK) rc = publish(draft.data, path, tag && !*tag->text, err);
    unlink(draft.data);
    fr_buffer_free(&draft);
    FR_TRY(rc);
    if (tag) *tag = present;
    return sync_parent(path, err);
}

fr_code fr_local_copy(const char *from, const char *to, fr_error *err) {
    FILE *input = fopen(from, "rbe");
    if (!input) return errno == ENOENT ? fail_missing(from, err) : fr_fail_file(err, "read", from);
    FILE *output = fopen(to, "wbe");
    fr_code rc = output ? FR_OK : fr_fail_file(err, "create", to);
    char piece[1 << 16];
    for (size_t size; rc == FR_OK && (size = fread(piece, 1, sizeof piece, input)) > 0;) {
        if (fwrite(piece, 1, size, output) != size) rc = fr_fail_file(err, "write", to);
    }
    if (rc == FR_OK && ferror(input)) rc = fr_fail_file(err, "read", from);
    if (output && fclose(output) != 0 && rc == FR_OK) rc = fr_fail_file(err, "write", to);
    fclose(input);
    return rc;
}

fr_code fr_local_put_file(const char *from, const char *to, fr_error *err) {
    FR_TRY(fr_make_parent_folders(to, err));
    if (rename(from, to) != 0) {
        if (errno != EXDEV) return fr_fail_file(err, "move a file to", to);
        FR_TRY(fr_local_copy(from, to, err));
        FR_TRY(fr_local_remove(from, err));
    }
    FR_TRY(fr_sync_path(to, err));
    return sync_parent(to, err);
}

fr_code fr_local_move(const char *from, const char *to, fr_error *err) {
    if (access(from, F_OK) != 0)
        return errno == ENOENT ? fail_missing(from, err) : fr_fail_file(err, "find", from);
    FR_TRY(fr_make_parent_folders(to, err));
    if (rename(from, to) != 0) return fr_fail_file(err, "move a file to", to);
    return sync_parent(to, err);
}

fr_code fr_local_remove(const char *path, fr_error *err) {
    return unlink(path) == 0 || errno == ENOENT ? FR_OK : fr_fail_file(err, "remove", path);
}

fr_code fr_local_list(const char *prefix, fr_arena *arena, fr_stored_files *out, fr_error *err) {
    const char *start = name_of(prefix);
    const char *folder = fr_arena_copy(arena, prefix, (size_t)(start - prefix));
    DIR *listing = opendir(*folder ? folder : ".");
    if (!listing) return errno == ENOENT ? FR_OK : fr_fail_file(err, "read", folder);
    fr_code rc = FR_OK;
    for (const struct dirent *entry; rc == FR_OK && (entry = readdir(listing));) {
        const char *name = entry->d_name;
        struct stat status;
        if (!fr_text_starts(name, start) || fr_text_equal(name, ".") || fr_text_equal(name, "..") ||
            fstatat(dirfd(listing), name, &status, AT_SYMLINK_NOFOLLOW) != 0)
            continue;
        const char *path = fr_arena_printf(arena, "%s%s", folder, name);
        if (S_ISDIR(status.st_mode))
            rc = fr_local_list(fr_arena_printf(arena, "%s/", path), arena, out, err);
        else if (S_ISREG(status.st_mode))
            FR_PUSH(arena, *out, {path, status.st_size, status.st_mtime * FR_SECOND});
    }
    closedir(listing);
    return rc;
}
