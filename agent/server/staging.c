#include "server/staging.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { LONGEST_NAME = 100, SECONDS_KEPT = 86400 };

/* What a command that was killed left behind. A link's own age shows only in its change time. */
static void sweep(const char *folder) {
    DIR *listing = opendir(folder);
    if (!listing) return;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        struct stat status;
        if (fstatat(dirfd(listing), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            S_ISREG(status.st_mode) && time(NULL) - status.st_ctime > SECONDS_KEPT)
            unlinkat(dirfd(listing), entry->d_name, 0);
    }
    closedir(listing);
}

fr_code fr_staged_path(const char *data_directory, const char *name, fr_arena *arena,
                       const char **out, fr_error *err) {
    size_t size =
        name ? strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-0123456789") : 0;
    if (size == 0 || size > LONGEST_NAME || name[size])
        return fr_fail(err, FR_E_INVALID, NULL,
                       "a staged file's name must be up to %d letters, digits and dashes",
                       LONGEST_NAME);
    if (!data_directory)
        return fr_fail(err, FR_E_UNSUPPORTED, NULL, "the agent has no data directory for files");
    const char *folder = fr_arena_printf(arena, "%s/transfers", data_directory);
    char *absolute = mkdir(folder, S_IRWXU) == 0 || errno == EEXIST ? realpath(folder, NULL) : NULL;
    if (!absolute)
        return fr_fail(err, FR_E_IO, NULL, "cannot make %s: %s", folder, strerror(errno));
    sweep(absolute);
    *out = fr_arena_printf(arena, "%s/%s", absolute, name);
    free(absolute);
    return FR_OK;
}
