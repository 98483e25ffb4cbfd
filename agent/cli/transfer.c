#include "cli/transfer.h"

#include "server/staging.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

const char *fr_transfer_name(fr_arena *arena) {
    uint64_t random[2] = {0};
    if (getentropy(random, sizeof random) != 0)
        random[0] = (uint64_t)fr_now() ^ (uint64_t)getpid() << 40;
    return fr_arena_printf(arena, "%016" PRIx64 "%016" PRIx64, random[0], random[1]);
}

static const char *route_of(fr_arena *arena, const char *name, size_t offset) {
    return fr_arena_printf(arena, "/v1/files/%s?offset=%zu", name, offset);
}

static fr_code io_failure(const char *action, fr_error *err) {
    return fr_fail(err, FR_E_IO, NULL, "cannot %s it: %s", action, strerror(errno));
}

fr_code fr_transfer_up(fr_remote *remote, const char *data_directory, const char *path,
                       const char *name, fr_arena *arena, fr_error *err) {
    const char *staged = NULL;
    if (data_directory && fr_staged_path(data_directory, name, arena, &staged, err) == FR_OK &&
        linkat(AT_FDCWD, path, AT_FDCWD, staged, AT_SYMLINK_FOLLOW) == 0)
        return FR_OK;
    FILE *file = fopen(path, "rb");
    if (!file) return io_failure("open", err);
    char *piece = fr_realloc(NULL, FR_STAGED_PIECE_BYTES, 1);
    fr_code rc = FR_OK;
    for (size_t offset = 0, size = FR_STAGED_PIECE_BYTES;
         rc == FR_OK && size == FR_STAGED_PIECE_BYTES; offset += size) {
        size = fread(piece, 1, FR_STAGED_PIECE_BYTES, file);
        rc = ferror(file) ? io_failure("read", err)
                          : fr_remote_send(remote, "PUT", route_of(arena, name, offset),
                                           (fr_bytes){piece, size}, NULL, err);
    }
    free(piece);
    fclose(file);
    return rc;
}

fr_code fr_transfer_down(fr_remote *remote, const char *name, FILE *to, fr_arena *arena,
                         fr_error *err) {
    fr_buffer piece = {0};
    fr_code rc = FR_OK;
    size_t offset = 0;
    do {
        rc = fr_remote_send(remote, "GET", route_of(arena, name, offset), (fr_bytes){0}, &piece,
                            err);
        if (rc == FR_OK && fwrite(fr_buffer_str(&piece), 1, piece.size, to) != piece.size)
            rc = io_failure("write", err);
        offset += piece.size;
    } while (rc == FR_OK && piece.size > 0);
    fr_buffer_free(&piece);
    return rc;
}

void fr_transfer_discard(fr_remote *remote, const char *name, fr_arena *arena) {
    fr_error ignored;
    const char *route = fr_arena_printf(arena, "/v1/files/%s", name);
    if (fr_remote_send(remote, "DELETE", route, (fr_bytes){0}, NULL, &ignored) != FR_OK) return;
}

fr_code fr_make_scratch_file(fr_arena *arena, const char **path, fr_error *err) {
    const char *folder = getenv("TMPDIR");
    if (!folder || *folder != '/') folder = "/tmp";
    char *name = fr_arena_printf(arena, "%s/freshet-XXXXXX", folder);
    int file = mkstemp(name);
    if (file < 0)
        return fr_fail(err, FR_E_IO, "Set TMPDIR to a folder that you can write to.",
                       "cannot make a file in %s: %s", folder, strerror(errno));
    close(file);
    *path = name;
    return FR_OK;
}

fr_code fr_copy_stream(FILE *from, FILE *to, fr_error *err) {
    char piece[1 << 16];
    for (size_t size; (size = fread(piece, 1, sizeof piece, from)) > 0;)
        if (fwrite(piece, 1, size, to) != size) return io_failure("write", err);
    return ferror(from) ? io_failure("read", err) : FR_OK;
}
