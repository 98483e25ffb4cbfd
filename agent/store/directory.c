#include "store/directory.h"

#include "core/buffer.h"
#include "core/clock.h"
#include "core/file_writer.h"
#include "core/text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define HISTORY_FILE "%s/history"
#define DATABASE "%s/" FR_DATABASE_FILE
#define DRAFT "%s/restoring"

static fr_code cannot(const char *what, const char *path, fr_error *err) {
    return fr_fail(err, FR_E_IO, "Check its permissions and free space, or give another --data.",
                   "cannot %s %s: %s", what, path, strerror(errno));
}

static int64_t read_number(int fd) {
    char text[32] = {0};
    int64_t number = 0;
    if (pread(fd, text, sizeof text - 1, 0) <= 0) return 0;
    text[strcspn(text, "\n")] = '\0';
    return fr_parse_int(text, &number) ? number : -1;
}

static bool write_number(int fd, int number) {
    return ftruncate(fd, 0) == 0 && dprintf(fd, "%d\n", number) > 0;
}

static fr_code take_lock(fr_arena *arena, const char *path, int *fd, fr_error *err) {
    const char *file = fr_arena_printf(arena, "%s/lock", path);
    *fd = open(file, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (*fd < 0) return cannot("open", file, err);
    if (flock(*fd, LOCK_EX | LOCK_NB) == 0) {
        /* The number only serves the message below, so a full disk must not stop a start. */
        write_number(*fd, getpid());
        return FR_OK;
    }
    if (errno != EWOULDBLOCK) return cannot("lock", file, err);
    return fr_fail(err, FR_E_CONFLICT,
                   "Talk to it with `freshet sql` or `freshet apply`, stop it, or give another "
                   "--data directory.",
                   "the data directory %s is in use by another freshet (process %lld)", path,
                   (long long)read_number(*fd));
}

static fr_code check_format(fr_arena *arena, const char *path, fr_error *err) {
    const char *file = fr_arena_printf(arena, "%s/format", path);
    int fd = open(file, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0) return cannot("open", file, err);
    int64_t format = read_number(fd);
    fr_code rc = FR_OK;
    if (format == 0) {
        if (!write_number(fd, FR_FORMAT_VERSION) || fsync(fd) != 0) rc = cannot("write", file, err);
    } else if (format < 0) {
        rc = fr_fail(err, FR_E_INVALID, "Check that --data names a freshet data directory.",
                     "%s does not hold a format number", file);
    } else if (format > FR_FORMAT_VERSION) {
        rc = fr_fail(err, FR_E_UNSUPPORTED, "Open it with the newer freshet that wrote it.",
                     "the data directory %s has format %lld, and this freshet reads up to %d", path,
                     (long long)format, FR_FORMAT_VERSION);
    }
    close(fd);
    return rc;
}

fr_code fr_directory_claim(const char *path, int *lock_fd, fr_error *err) {
    fr_arena *arena = fr_arena_new();
    *lock_fd = -1;
    fr_code rc = fr_make_private_folder(path, err);
    if (rc != FR_OK) rc = cannot("make the data directory", path, err);
    if (rc == FR_OK) rc = take_lock(arena, path, lock_fd, err);
    if (rc == FR_OK) rc = check_format(arena, path, err);
    fr_arena_free(arena);
    return rc;
}

int64_t fr_directory_history(const char *path) {
    fr_arena *arena = fr_arena_new();
    int fd = open(fr_arena_printf(arena, HISTORY_FILE, path), O_RDONLY | O_CLOEXEC);
    int64_t history = fd < 0 ? 0 : read_number(fd);
    if (fd >= 0) close(fd);
    fr_arena_free(arena);
    return history;
}

fr_code fr_directory_begin_restore(const char *path, fr_arena *arena, int *lock_fd,
                                   const char **draft, fr_error *err) {
    FR_TRY(fr_directory_claim(path, lock_fd, err));
    if (access(fr_arena_printf(arena, DATABASE, path), F_OK) == 0 ||
        access(fr_arena_printf(arena, DATABASE ".wal", path), F_OK) == 0)
        return fr_fail(err, FR_E_EXISTS, "Move that directory aside, or give another --data.",
                       "%s already holds a database, which a restore never overwrites", path);
    *draft = fr_arena_printf(arena, DRAFT, path);
    unlink(*draft);
    return FR_OK;
}

static fr_code replace_number(const char *file, int64_t number, fr_arena *arena, fr_error *err) {
    const char *line = fr_arena_printf(arena, "%lld\n", (long long)number);
    return fr_replace_file(file, (fr_bytes){line, strlen(line)}, FR_PRIVATE_FILE, err);
}

fr_code fr_directory_end_restore(const char *path, int format, fr_arena *arena, fr_error *err) {
    const char *draft = fr_arena_printf(arena, DRAFT, path);
    FR_TRY(replace_number(fr_arena_printf(arena, "%s/format", path), format, arena, err));
    FR_TRY(replace_number(fr_arena_printf(arena, HISTORY_FILE, path), fr_now(), arena, err));
    if (rename(draft, fr_arena_printf(arena, DATABASE, path)) != 0)
        return cannot("rename", draft, err);
    return fr_sync_path(path, err);
}
