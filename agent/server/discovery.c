#include "server/discovery.h"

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
#define PROCESS_FILE "%s/agent.pid"
#define CERTIFICATE_FILE "%s/agent.crt"
enum { TOKEN_BYTES = 32 };

struct fr_announcement {
    fr_arena *arena;
    const char *url_path, *token_path, *process_path, *certificate_path, *token;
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

fr_code fr_announce(const char *directory, const char *url, const char *certificate,
                    fr_announcement **out, fr_error *err) {
    fr_arena *arena = fr_arena_new();
    fr_announcement *made = FR_ARENA_NEW(arena, fr_announcement);
    *made =
        (fr_announcement){.arena = arena,
                          .url_path = fr_arena_printf(arena, URL_FILE, directory),
                          .token_path = fr_arena_printf(arena, TOKEN_FILE, directory),
                          .process_path = fr_arena_printf(arena, PROCESS_FILE, directory),
                          .certificate_path = fr_arena_printf(arena, CERTIFICATE_FILE, directory),
                          .url_file = -1};
    fr_code rc = new_token(arena, &made->token, err);
    if (rc == FR_OK) rc = publish(arena, made->token_path, 0600, made->token, NULL, err);
    const char *process = fr_arena_printf(arena, "%ld", (long)getpid());
    if (rc == FR_OK) rc = publish(arena, made->process_path, 0644, process, NULL, err);
    if (rc == FR_OK && certificate)
        rc = publish(arena, made->certificate_path, 0644, certificate, NULL, err);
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
    unlink(announcement->process_path);
    unlink(announcement->certificate_path);
    if (announcement->url_file >= 0) close(announcement->url_file);
    fr_arena_free(announcement->arena);
}

static void read_line(const char *path, char *out, int size) {
    FILE *file = fopen(path, "re");
    if (!file || !fgets(out, size, file)) *out = '\0';
    out[strcspn(out, "\r\n")] = '\0';
    if (file) fclose(file);
}

bool fr_discover(const char *directory, fr_local_agent *out) {
    fr_arena *arena = fr_arena_new();
    const char *path = fr_arena_printf(arena, URL_FILE, directory);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool alive = fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    if (fd >= 0) close(fd);
    char process[24];
    read_line(path, out->url, sizeof out->url);
    read_line(fr_arena_printf(arena, TOKEN_FILE, directory), out->token, sizeof out->token);
    read_line(fr_arena_printf(arena, PROCESS_FILE, directory), process, sizeof process);
    snprintf(out->certificate_file, sizeof out->certificate_file, CERTIFICATE_FILE, directory);
    out->process = strtol(process, NULL, 10);
    fr_arena_free(arena);
    return alive && out->url[0];
}
