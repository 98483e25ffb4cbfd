#include "filesystem/listing.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "core/path.h"
#include "core/text.h"

typedef struct lister {
    const char *root;
    fr_arena *arena;
    fr_listing *files;
} lister;

static int is_visible(const struct dirent *entry) {
    return entry->d_name[0] != '.' && entry->d_name[0] != '_';
}

static int by_name(const struct dirent **a, const struct dirent **b) {
    return strcmp((*a)->d_name, (*b)->d_name);
}

static fr_code fail_to_list(const char *path, fr_error *err) {
    /* What has gone since its folder was read is no fault. */
    if (errno == ENOENT) return FR_OK;
    return fr_fail(err, FR_E_IO, "Let freshet's user read it.", "cannot read %s: %s", path,
                   strerror(errno));
}

/* Kubernetes mounts files as links into a hidden folder beside them. */
static bool leads_to_hidden_file(const lister *l, const char *path, struct stat *target) {
    char *real = realpath(path, NULL);
    bool inside = real && fr_path_is_under(real, l->root) && stat(real, target) == 0 &&
                  S_ISREG(target->st_mode);
    bool hidden =
        inside && (strstr(real + strlen(l->root), "/.") || strstr(real + strlen(l->root), "/_"));
    free(real);
    return hidden;
}

static fr_code list(const lister *l, const char *path, fr_error *err) {
    struct stat status;
    if (lstat(path, &status) != 0) return fail_to_list(path, err);
    if (S_ISLNK(status.st_mode) && !leads_to_hidden_file(l, path, &status)) return FR_OK;
    if (S_ISREG(status.st_mode)) {
#ifdef __APPLE__
        struct timespec time = status.st_mtimespec;
#else
        struct timespec time = status.st_mtim;
#endif
        FR_PUSH(
            l->arena, *l->files,
            (fr_listed_file){path, status.st_size, time.tv_sec * FR_SECOND + time.tv_nsec / 1000});
    }
    if (!S_ISDIR(status.st_mode)) return FR_OK;
    struct dirent **entries = NULL;
    int count = scandir(path, &entries, is_visible, by_name);
    if (count < 0) return fail_to_list(path, err);
    fr_code rc = FR_OK;
    for (int i = 0; i < count; i++) {
        if (rc == FR_OK)
            rc = list(l, fr_arena_printf(l->arena, "%s/%s", path, entries[i]->d_name), err);
        free(entries[i]);
    }
    free(entries);
    return rc;
}

fr_code fr_list_files(const char *root, fr_arena *arena, fr_listing *out, fr_error *err) {
    *out = (fr_listing){0};
    return list(&(lister){root, arena, out}, fr_arena_strdup(arena, root), err);
}

fr_code fr_list_remote_files(fr_storage *storage, const char *root, fr_arena *arena,
                             fr_listing *out, fr_error *err) {
    size_t size = strlen(root) - (root[strlen(root) - 1] == '/');
    const char *folder = fr_arena_printf(arena, "%.*s/", (int)size, root);
    fr_stored_files objects;
    FR_TRY(fr_storage_list(storage, folder, arena, &objects, err));
    if (objects.count == 0 && !root[size])
        FR_TRY(fr_storage_list(storage, root, arena, &objects, err));
    *out = (fr_listing){0};
    FR_EACH (object, objects) {
        const char *rest = object->location + size;
        if ((!*rest || *rest == '/') && !strstr(rest, "/.") && !strstr(rest, "/_"))
            FR_PUSH(arena, *out, {object->location, object->size, object->modified_at});
    }
    return FR_OK;
}

static const char *unescape(const char *text, size_t size, fr_arena *arena) {
    char *plain = fr_arena_alloc(arena, size + 1, 1), *out = plain;
    for (size_t i = 0; i < size; i++) {
        if (text[i] == '%' && i + 2 < size && isxdigit((unsigned char)text[i + 1]) &&
            isxdigit((unsigned char)text[i + 2])) {
            *out++ = (char)strtol((const char[]){text[i + 1], text[i + 2], '\0'}, NULL, 16);
            i += 2;
        } else {
            *out++ = text[i];
        }
    }
    return plain;
}

const char *fr_partition_folder_value(const char *path, const char *column, fr_arena *arena) {
    const char *value = NULL;
    for (const char *end; (end = strchr(path, '/')); path = end + 1) {
        const char *equals = memchr(path, '=', (size_t)(end - path));
        if (equals && fr_name_equal(unescape(path, (size_t)(equals - path), arena), column)) {
            value = unescape(equals + 1, (size_t)(end - equals - 1), arena);
        }
    }
    return value;
}
