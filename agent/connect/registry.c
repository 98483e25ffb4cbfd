#include "connect/registry.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "core/buffer.h"
#include "core/text.h"

#define MOST_OF_A_KIND 256
#define REBUILD_HINT "Build it again with the headers of this release."
#define SIZE_THROUGH(type, field) (offsetof(type, field) + sizeof(((type *)0)->field))

typedef struct shelf {
    const char *kind;
    const char *names[MOST_OF_A_KIND];
    const void *items[MOST_OF_A_KIND];
    size_t count;
} shelf;

static shelf connectors = {.kind = "connector"}, formats = {.kind = "format"};

/* Plugins built with older headers are copied into structs of today's size, so that nothing else
 * has to look at `struct_size`. */
static fr_connector connector_copies[MOST_OF_A_KIND];
static fr_source source_copies[MOST_OF_A_KIND];
static fr_sink sink_copies[MOST_OF_A_KIND];
static fr_lookup_source lookup_copies[MOST_OF_A_KIND];
static fr_format format_copies[MOST_OF_A_KIND];

static bool has(const shelf *from, const void *item) {
    for (size_t i = 0; i < from->count; i++) {
        if (from->items[i] == item) return true;
    }
    return false;
}

static fr_code add(shelf *to, const char *name, const void *item, fr_error *err) {
    if (!name || !*name) return fr_fail(err, FR_E_INVALID, NULL, "a %s has no name", to->kind);
    for (size_t i = 0; i < to->count; i++) {
        if (!fr_name_equal(to->names[i], name)) continue;
        return fr_fail(err, FR_E_EXISTS, "Remove or rename one of them.",
                       "there is already a %s called '%s'", to->kind, name);
    }
    if (to->count == MOST_OF_A_KIND) {
        return fr_fail(err, FR_E_LIMIT, NULL, "there are over %d %ss", MOST_OF_A_KIND, to->kind);
    }
    to->names[to->count] = name;
    to->items[to->count++] = item;
    return FR_OK;
}

static fr_code check_abi(const char *kind, uint32_t found, uint32_t wanted, fr_error *err) {
    if (found == wanted) return FR_OK;
    return fr_fail(err, FR_E_UNSUPPORTED, REBUILD_HINT,
                   "it was built for %s ABI version %u, and this freshet has version %u", kind,
                   found, wanted);
}

static fr_code check_roles(const fr_connector *connector, fr_error *err) {
    static const char hint[] = "Set both `struct_size` fields too.";
    const fr_source *source = connector->source;
    const fr_sink *sink = connector->sink;
    const fr_lookup_source *lookup = connector->lookup;
    if (!source && !sink && !lookup)
        return fr_fail(err, FR_E_INVALID, hint, "a connector needs a source, a sink or a lookup");
    if (lookup && (lookup->struct_size < SIZE_THROUGH(fr_lookup_source, close) || !lookup->open ||
                   !lookup->find || !lookup->close)) {
        return fr_fail(err, FR_E_INVALID, hint, "a lookup needs open, find and close");
    }
    if (source && (source->struct_size < SIZE_THROUGH(fr_source, close) || !source->open ||
                   !source->poll || !source->checkpoint || !source->close)) {
        return fr_fail(err, FR_E_INVALID, hint, "a source needs open, poll, checkpoint and close");
    }
    if (sink && (sink->struct_size < SIZE_THROUGH(fr_sink, close) || !sink->open || !sink->write ||
                 !sink->end || !sink->close)) {
        return fr_fail(err, FR_E_INVALID, hint, "a sink needs open, write, end and close");
    }
    return FR_OK;
}

#define COPY_KNOWN(to, from) memcpy(to, from, FR_MIN((from)->struct_size, sizeof *(from)))

fr_code fr_registry_add_connector(const fr_connector *connector, fr_error *err) {
    if (has(&connectors, connector)) return FR_OK;
    FR_TRY(check_abi("connector", connector->abi_version, FR_CONNECTOR_ABI, err));
    fr_connector copy = {0};
    COPY_KNOWN(&copy, connector);
    FR_TRY(check_roles(&copy, err));
    FR_TRY(add(&connectors, copy.name, connector, err));
    size_t index = connectors.count - 1;
    if (copy.source) copy.source = COPY_KNOWN(&source_copies[index], copy.source);
    if (copy.sink) copy.sink = COPY_KNOWN(&sink_copies[index], copy.sink);
    if (copy.lookup) copy.lookup = COPY_KNOWN(&lookup_copies[index], copy.lookup);
    connector_copies[index] = copy;
    return FR_OK;
}

fr_code fr_registry_add_format(const fr_format *format, fr_error *err) {
    if (has(&formats, format)) return FR_OK;
    FR_TRY(check_abi("format", format->abi_version, FR_FORMAT_ABI, err));
    if (format->struct_size < SIZE_THROUGH(fr_format, close_decoder) || !format->open_decoder ||
        !format->close_decoder) {
        return fr_fail(err, FR_E_INVALID, "Set `struct_size` too.",
                       "a format needs open_decoder and close_decoder");
    }
    FR_TRY(add(&formats, format->name, format, err));
    COPY_KNOWN(&format_copies[formats.count - 1], format);
    return FR_OK;
}

/* A library stays loaded for good, since what it registered points into it. */
static fr_code load_plugin(const char *path, fr_error *err) {
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library) {
        const char *reason = dlerror();
        if (fr_text_starts(reason, path))
            reason += strlen(path) + strspn(reason + strlen(path), ": ");
        return fr_fail(err, FR_E_INVALID,
                       "Build it again for this machine, or take it out of the folder.", "%s",
                       reason);
    }
    const fr_connector *connector = dlsym(library, "fr_connector_entry");
    const fr_format *format = dlsym(library, "fr_format_entry");
    if (!connector && !format) {
        return fr_fail(err, FR_E_INVALID,
                       "Declare the entry with FR_EXPORT, or take the file out of the folder.",
                       "it exports neither fr_connector_entry nor fr_format_entry");
    }
    if (connector) FR_TRY(fr_registry_add_connector(connector, err));
    return format ? fr_registry_add_format(format, err) : FR_OK;
}

static int is_library(const struct dirent *entry) {
    const char *ending = strrchr(entry->d_name, '.');
    return entry->d_name[0] != '.' &&
           (fr_text_equal(ending, ".so") || fr_text_equal(ending, ".dylib"));
}

fr_code fr_registry_load_plugins(const char *directory, fr_error *err) {
    struct dirent **entries = NULL;
    int count = scandir(directory, &entries, is_library, alphasort);
    if (count < 0) {
        return fr_fail(err, FR_E_IO, "Check --plugin-dir.", "cannot read the plugin folder %s: %s",
                       directory, strerror(errno));
    }
    fr_buffer path = {0};
    fr_code rc = FR_OK;
    for (int i = 0; i < count; i++) {
        fr_buffer_clear(&path);
        fr_buffer_printf(&path, "%s/%s", directory, entries[i]->d_name);
        if (rc == FR_OK && (rc = load_plugin(path.data, err)) != FR_OK) {
            fr_error_context(err, "cannot load the plugin %s", path.data);
        }
        free(entries[i]);
    }
    free(entries);
    fr_buffer_free(&path);
    return rc;
}

typedef struct absentee {
    struct absentee *next;
    char *name;
    fr_error why;
} absentee;
static absentee *absentees;

bool fr_registry_load_own_plugins(const char *directory) {
    struct dirent **entries = NULL;
    int count = scandir(directory, &entries, is_library, alphasort);
    fr_buffer path = {0};
    for (int i = 0; i < count; i++) {
        fr_buffer_clear(&path);
        fr_buffer_printf(&path, "%s/%s", directory, entries[i]->d_name);
        fr_error err;
        if (load_plugin(path.data, &err) != FR_OK) {
            fr_error_context(&err, "cannot load the plugin %s", path.data);
            fr_error_hint(&err, "Install the library that it needs, and start freshet again.");
            *strrchr(entries[i]->d_name, '.') = '\0';
            absentee *absent = FR_NEW(absentee);
            *absent = (absentee){absentees, fr_strdup(entries[i]->d_name), err};
            absentees = absent;
        }
        free(entries[i]);
    }
    free(entries);
    fr_buffer_free(&path);
    return count >= 0;
}

static fr_code find(const shelf *from, const char *name, size_t *index, fr_error *err) {
    for (*index = 0; *index < from->count; ++*index) {
        if (fr_name_equal(from->names[*index], name)) return FR_OK;
    }
    for (const absentee *absent = absentees; absent && from == &connectors; absent = absent->next) {
        if (!fr_name_equal(absent->name, name)) continue;
        *err = absent->why;
        return err->code = FR_E_UNSUPPORTED;
    }
    fr_nearest nearest = {.word = name};
    fr_buffer all = {0};
    for (size_t i = 0; i < from->count; i++) {
        fr_nearest_offer(&nearest, from->names[i]);
        fr_buffer_printf(&all, "%s%s", i ? ", " : "", from->names[i]);
    }
    fr_error_set(err, FR_E_INVALID, -1, NULL, "unknown %s '%s'", from->kind, name);
    if (nearest.best) {
        fr_error_hint(err, "Did you mean '%s'?", nearest.best);
    } else {
        fr_error_hint(err, "There are %s. --plugin-dir loads others.", fr_buffer_str(&all));
    }
    fr_buffer_free(&all);
    return FR_E_INVALID;
}

fr_code fr_registry_connector(const char *name, const fr_connector **out, fr_error *err) {
    size_t index = 0;
    FR_TRY(find(&connectors, name, &index, err));
    *out = &connector_copies[index];
    return FR_OK;
}

fr_code fr_registry_format(const char *name, const fr_format **out, fr_error *err) {
    size_t index = 0;
    FR_TRY(find(&formats, name, &index, err));
    *out = &format_copies[index];
    return FR_OK;
}

const fr_connector *fr_registry_connector_at(size_t index) {
    return index < connectors.count ? &connector_copies[index] : NULL;
}

const fr_format *fr_registry_format_at(size_t index) {
    return index < formats.count ? &format_copies[index] : NULL;
}
