#include "store/directory.h"

#include "core/buffer.h"
#include "core/clock.h"
#include "core/crash_point.h"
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

#define FORMAT_FILE "%s/" FR_FORMAT_FILE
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

static int64_t size_of(const char *file) { /* -1 if there is none */
    struct stat status;
    return stat(file, &status) == 0 ? status.st_size : -1;
}

static bool has_log(fr_arena *arena, const char *path) {
    return size_of(fr_arena_printf(arena, DATABASE ".wal", path)) >= 0 ||
           size_of(fr_arena_printf(arena, DATABASE ".wal.checkpoint", path)) >= 0;
}

static fr_code check_format(fr_arena *arena, const char *path, fr_error *err) {
    const char *file = fr_arena_printf(arena, FORMAT_FILE, path);
    int fd = open(file, O_RDONLY | O_CLOEXEC);
    if (fd < 0) return errno == ENOENT ? FR_OK : cannot("open", file, err);
    int64_t format = read_number(fd);
    close(fd);
    if (format <= 0)
        return fr_fail(err, FR_E_FATAL,
                       "Check that --data names a freshet data directory. If so, move it aside, "
                       "and put a backup in its place with `freshet restore`.",
                       "%s is damaged: it does not hold a format number", file);
    if (format <= FR_FORMAT_VERSION) return FR_OK;
    return fr_fail(err, FR_E_UNSUPPORTED, "Open it with the newer freshet that wrote it.",
                   "the data directory %s has format %lld, and this freshet reads up to %d", path,
                   (long long)format, FR_FORMAT_VERSION);
}

/* DuckDB would start an empty one, and sources and sinks would go on as if nothing had been. */
static fr_code check_database(fr_arena *arena, const char *path, fr_error *err) {
    const char *file = fr_arena_printf(arena, DATABASE, path);
    int64_t size = size_of(file);
    if (size >= FR_DATABASE_HEADER_BYTES) return FR_OK;
    if (size_of(fr_arena_printf(arena, DRAFT, path)) >= 0)
        return fr_fail(err, FR_E_INVALID, "Run `freshet restore` again.",
                       "a restore into %s has not finished", path);
    if (size_of(fr_arena_printf(arena, FORMAT_FILE, path)) < 0 && !has_log(arena, path) &&
        size_of(fr_arena_printf(arena, "%s/" FR_WITNESS_FILE, path)) < 0) {
        unlink(file); /* what the first start had written when it was killed */
        return FR_OK;
    }
    if (size < 0)
        return fr_fail(err, FR_E_FATAL,
                       "Put it back, or use `freshet restore`. To start with nothing, remove the "
                       "whole directory.",
                       "%s is damaged: its database %s is missing", path, FR_DATABASE_FILE);
    return fr_fail(err, FR_E_FATAL, FR_DAMAGE_HINT, "%s is damaged: it has only %lld bytes", file,
                   (long long)size);
}

static fr_code enter(fr_arena *arena, const char *path, int *lock_fd, fr_error *err) {
    *lock_fd = -1;
    if (fr_make_private_folder(path, err) != FR_OK)
        return cannot("make the data directory", path, err);
    FR_TRY(take_lock(arena, path, lock_fd, err));
    return check_format(arena, path, err);
}

fr_code fr_directory_claim(const char *path, int *lock_fd, fr_error *err) {
    fr_arena *arena = fr_arena_new();
    fr_code rc = enter(arena, path, lock_fd, err);
    if (rc == FR_OK) rc = check_database(arena, path, err);
    fr_arena_free(arena);
    return rc;
}

static fr_code replace_number(const char *file, int64_t number, fr_arena *arena, fr_error *err) {
    const char *line = fr_arena_printf(arena, "%lld\n", (long long)number);
    return fr_replace_file(file, (fr_bytes){line, strlen(line)}, FR_PRIVATE_FILE, err);
}

fr_code fr_directory_establish(const char *path, fr_error *err) {
    fr_arena *arena = fr_arena_new();
    const char *file = fr_arena_printf(arena, FORMAT_FILE, path);
    fr_code rc = FR_OK;
    if (size_of(file) < 0) {
        FR_CRASH_POINT("directory.has_database");
        rc = replace_number(file, FR_FORMAT_VERSION, arena, err);
    }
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
    FR_TRY(enter(arena, path, lock_fd, err));
    if (size_of(fr_arena_printf(arena, DATABASE, path)) >= 0 || has_log(arena, path))
        return fr_fail(err, FR_E_EXISTS, "Move that directory aside, or give another --data.",
                       "%s already holds a database, which a restore never overwrites", path);
    *draft = fr_arena_printf(arena, DRAFT, path);
    unlink(*draft);
    return FR_OK;
}

fr_code fr_directory_end_restore(const char *path, int format, fr_arena *arena, fr_error *err) {
    const char *draft = fr_arena_printf(arena, DRAFT, path);
    FR_CRASH_POINT("restore.copied");
    /* These were about a database that has since been removed. */
    unlink(fr_arena_printf(arena, "%s/" FR_WITNESS_FILE, path));
    unlink(fr_arena_printf(arena, "%s/" FR_DAMAGE_FILE, path));
    FR_TRY(replace_number(fr_arena_printf(arena, FORMAT_FILE, path), format, arena, err));
    FR_CRASH_POINT("restore.has_format");
    FR_TRY(replace_number(fr_arena_printf(arena, HISTORY_FILE, path), fr_now(), arena, err));
    FR_CRASH_POINT("restore.has_history");
    if (rename(draft, fr_arena_printf(arena, DATABASE, path)) != 0)
        return cannot("rename", draft, err);
    return fr_sync_path(path, err);
}
