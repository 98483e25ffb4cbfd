#include "core/path.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "core/text.h"

const char *fr_path_without_scheme(const char *path) {
    if (fr_text_starts(path, "file:///")) return path + strlen("file://");
    if (fr_text_starts(path, "file:/") && path[strlen("file:/")] != '/')
        return path + strlen("file:");
    return path;
}

/* The real path of the longest start of `path` that exists, for the caller to free. NULL if the
 * rest could later lead elsewhere: through "..", or a link whose target is missing. */
static char *resolve_existing(const char *path) {
    char *start = fr_strdup(path), *real = NULL;
    while (!(real = realpath(*start ? start : *path == '/' ? "/" : ".", NULL)) && *start) {
        struct stat link;
        char *slash = strrchr(start, '/');
        if (lstat(start, &link) == 0 || fr_text_equal(slash ? slash + 1 : start, "..")) break;
        *(slash ? slash : start) = '\0';
    }
    free(start);
    return real;
}

bool fr_path_is_under(const char *path, const char *folder) {
    char *inner = resolve_existing(path), *outer = realpath(folder, NULL);
    bool under = inner && outer && fr_text_starts(inner, outer);
    if (under && !fr_text_equal(outer, "/"))
        under = inner[strlen(outer)] == '/' || !inner[strlen(outer)];
    free(inner);
    free(outer);
    return under;
}
