#include "core/file_writer.h"

#include "core/crash_point.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#define MOST_WAITING ((size_t)128 << 10)

fr_code fr_fail_file(fr_error *err, const char *action, const char *path) {
    const char *hint = errno == ENOSPC || errno == EDQUOT
                           ? "Free some space."
                           : "Check the path, and that this user may write there.";
    fr_error_set(err, FR_E_IO, -1, hint, "cannot %s %s: %s", action, path, strerror(errno));
    err->retryable = true;
    return FR_E_IO;
}

static fr_code create(fr_file_writer *file, const char *path, int mode, fr_error *err) {
    int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, (mode_t)mode);
    if (descriptor < 0) return fr_fail_file(err, "create", path);
    close(descriptor);
    *file = (fr_file_writer){.path = fr_strdup(path)};
    return FR_OK;
}

fr_code fr_file_writer_open(fr_file_writer *file, const char *path, fr_error *err) {
    return create(file, path, FR_SHARED_FILE, err);
}

fr_code fr_file_writer_add(fr_file_writer *file, fr_bytes bytes, fr_error *err) {
    if (bytes.size > 0) fr_buffer_add(&file->waiting, bytes.data, bytes.size);
    file->size += (int64_t)bytes.size;
    return file->waiting.size < MOST_WAITING ? FR_OK : fr_file_writer_flush(file, err);
}

fr_code fr_file_writer_flush(fr_file_writer *file, fr_error *err) {
    int descriptor = open(file->path, O_WRONLY | O_APPEND | O_NOFOLLOW | O_CLOEXEC);
    if (descriptor < 0) return fr_fail_file(err, "write", file->path);
    fr_code rc = FR_OK;
    for (size_t done = 0; rc == FR_OK && done < file->waiting.size;) {
        ssize_t written = write(descriptor, file->waiting.data + done, file->waiting.size - done);
        if (written >= 0) done += (size_t)written;
        if (written < 0 && errno != EINTR) rc = fr_fail_file(err, "write", file->path);
    }
    if (close(descriptor) != 0 && rc == FR_OK) rc = fr_fail_file(err, "write", file->path);
    fr_buffer_clear(&file->waiting);
    return rc;
}

void fr_file_writer_close(fr_file_writer *file) {
    free(file->path);
    fr_buffer_free(&file->waiting);
    *file = (fr_file_writer){0};
}

fr_code fr_sync_path(const char *path, fr_error *err) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) return fr_fail_file(err, "open", path);
    fr_code rc = fsync(descriptor) == 0 ? FR_OK : fr_fail_file(err, "flush", path);
    close(descriptor);
    return rc;
}

fr_code fr_replace_file(const char *path, fr_bytes bytes, int mode, fr_error *err) {
    fr_buffer draft = {0};
    fr_file_writer file = {0};
    fr_buffer_printf(&draft, "%s.new", path);
    unlink(draft.data);
    fr_code rc = create(&file, draft.data, mode, err);
    if (rc == FR_OK) rc = fr_file_writer_add(&file, bytes, err);
    if (rc == FR_OK) rc = fr_file_writer_flush(&file, err);
    if (rc == FR_OK) rc = fr_sync_path(draft.data, err);
    if (rc == FR_OK) FR_CRASH_POINT("file.drafted");
    if (rc == FR_OK && rename(draft.data, path) != 0) rc = fr_fail_file(err, "write", path);
    if (rc != FR_OK) unlink(draft.data);
    if (rc == FR_OK) rc = fr_sync_path(dirname(draft.data), err);
    fr_file_writer_close(&file);
    fr_buffer_free(&draft);
    return rc;
}

fr_code fr_make_private_folder(const char *path, fr_error *err) {
    char *parent = fr_strdup(path);
    for (size_t size = strlen(parent); size > 1 && parent[size - 1] == '/';) parent[--size] = '\0';
    fr_code rc = fr_make_parent_folders(parent, err);
    free(parent);
    FR_TRY(rc);
    return mkdir(path, 0700) == 0 || errno == EEXIST ? FR_OK : fr_fail_file(err, "make", path);
}

fr_code fr_make_parent_folders(const char *path, fr_error *err) {
    char *part = fr_strdup(path);
    fr_buffer parent = {0};
    fr_code rc = FR_OK;
    for (char *slash = part; rc == FR_OK && *slash && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        if (mkdir(part, 0777) == 0) {
            fr_buffer_clear(&parent);
            fr_buffer_printf(&parent, "%s/..", part);
            rc = fr_sync_path(parent.data, err);
        } else if (errno != EEXIST) {
            rc = fr_fail_file(err, "create the folder", part);
        }
        *slash = '/';
    }
    fr_buffer_free(&parent);
    free(part);
    return rc;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    remove(path);
    return 0;
}

void fr_remove_tree(const char *path) {
    enum { OPEN_FOLDERS = 16 };
    nftw(path, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
}

fr_random_text fr_random_name(void) {
    uint64_t number = 0;
    if (getentropy(&number, sizeof number) != 0) abort();
    fr_random_text name;
    snprintf(name.text, sizeof name.text, "%016" PRIx64, number);
    return name;
}
