#include "store/directory.h"

#include "core/buffer.h"
#include "core/text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FORMAT_VERSION = 1 };

static fr_code cannot(const char *what, const char *path, fr_error *err) {
    return fr_fail(err, FR_E_IO, "Check its permissions and free space, or give another --data.",
                   "cannot %s %s: %s", what, path, strerror(errno));
}

static fr_code make_directories(fr_arena *arena, const char *path, fr_error *err) {
    char *parent = fr_arena_strdup(arena, path);
    size_t size = strlen(parent);
    while (size > 1 && parent[size - 1] == '/') parent[--size] = '\0';
    for (size_t i = 1; i < size; i++) {
        if (parent[i] != '/') continue;
        parent[i] = '\0';
        mkdir(parent, 0777);
        parent[i] = '/';
    }
    if (mkdir(path, 0700) == 0 || errno == EEXIST) return FR_OK;
    return cannot("make the data directory", path, err);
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
        if (!write_number(fd, FORMAT_VERSION) || fsync(fd) != 0) rc = cannot("write", file, err);
    } else if (format < 0) {
        rc = fr_fail(err, FR_E_INVALID, "Check that --data names a freshet data directory.",
                     "%s does not hold a format number", file);
    } else if (format > FORMAT_VERSION) {
        rc = fr_fail(err, FR_E_UNSUPPORTED, "Open it with the newer freshet that wrote it.",
                     "the data directory %s has format %lld, and this freshet reads up to %d", path,
                     (long long)format, FORMAT_VERSION);
    }
    close(fd);
    return rc;
}

fr_code fr_directory_claim(const char *path, int *lock_fd, fr_error *err) {
    fr_arena *arena = fr_arena_new();
    *lock_fd = -1;
    fr_code rc = make_directories(arena, path, err);
    if (rc == FR_OK) rc = take_lock(arena, path, lock_fd, err);
    if (rc == FR_OK) rc = check_format(arena, path, err);
    fr_arena_free(arena);
    return rc;
}
