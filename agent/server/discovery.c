#include "server/discovery.h"

#include "core/buffer.h"
#include "server/access.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/random.h>
#include <unistd.h>

#define URL_FILE "%s/agent.url"
#define TOKEN_FILE "%s/agent.token"
enum { TOKEN_BYTES = 32, LONGEST_LINE = 512 };

struct fr_announcement {
    fr_arena *arena;
    const char *url_path, *token_path, *token;
    int url_file; /* locked while we live, which is how a reader tells that it is current */
};

/* The file appears whole and already locked. `*held` keeps the lock. */
static fr_code publish(fr_arena *arena, const char *path, mode_t mode, const char *line, int *held,
                       fr_error *err) {
    const char *draft = fr_arena_printf(arena, "%s.new", path);
    unlink(draft);
    int fd = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (fd < 0 || flock(fd, LOCK_EX) != 0 || dprintf(fd, "%s\n", line) < 0 ||
        rename(draft, path) != 0) {
        fr_error_set(err, FR_E_IO, -1, "Check the directory's permissions and free space.",
                     "cannot write %s: %s", path, strerror(errno));
        if (fd >= 0) close(fd);
        return FR_E_IO;
    }
    if (held)
        *held = fd;
    else
        close(fd);
    return FR_OK;
}

static fr_code new_token(fr_arena *arena, const char **out, fr_error *err) {
    unsigned char random[TOKEN_BYTES];
    if (getentropy(random, sizeof random) != 0)
        return fr_fail(err, FR_E_IO, NULL, "cannot get random bytes: %s", strerror(errno));
    char hex[2 * TOKEN_BYTES + 1];
    for (size_t i = 0; i < sizeof random; i++) snprintf(hex + 2 * i, 3, "%02x", random[i]);
    *out = fr_arena_printf(arena, FR_OWNER_TOKEN_PREFIX "%s", hex);
    return FR_OK;
}

fr_code fr_announce(const char *directory, const char *url, fr_announcement **out, fr_error *err) {
    fr_arena *arena = fr_arena_new();
    fr_announcement *made = FR_ARENA_NEW(arena, fr_announcement);
    *made = (fr_announcement){.arena = arena,
                              .url_path = fr_arena_printf(arena, URL_FILE, directory),
                              .token_path = fr_arena_printf(arena, TOKEN_FILE, directory),
                              .url_file = -1};
    fr_code rc = new_token(arena, &made->token, err);
    if (rc == FR_OK) rc = publish(arena, made->token_path, 0600, made->token, NULL, err);
    if (rc == FR_OK) rc = publish(arena, made->url_path, 0644, url, &made->url_file, err);
    if (rc != FR_OK) fr_announcement_withdraw(made);
    *out = rc == FR_OK ? made : NULL;
    return rc;
}

const char *fr_announcement_token(const fr_announcement *announcement) {
    return announcement->token;
}

void fr_announcement_withdraw(fr_announcement *announcement) {
    if (!announcement) return;
    unlink(announcement->url_path);
    unlink(announcement->token_path);
    if (announcement->url_file >= 0) close(announcement->url_file);
    fr_arena_free(announcement->arena);
}

static const char *first_line(const char *path, fr_arena *arena) {
    fr_buffer text = {0};
    fr_error ignored;
    const char *line = NULL;
    if (fr_buffer_read_file(&text, path, LONGEST_LINE, &ignored) == FR_OK)
        line = fr_arena_copy(arena, fr_buffer_str(&text), strcspn(fr_buffer_str(&text), "\r\n"));
    fr_buffer_free(&text);
    return line;
}

fr_local_agent fr_discover(const char *directory, fr_arena *arena) {
    const char *path = fr_arena_printf(arena, URL_FILE, directory);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) return (fr_local_agent){0};
    bool alive = flock(fd, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    close(fd);
    if (!alive) return (fr_local_agent){0};
    return (fr_local_agent){
        .url = first_line(path, arena),
        .token = first_line(fr_arena_printf(arena, TOKEN_FILE, directory), arena),
    };
}
