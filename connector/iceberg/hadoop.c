/* The hadoop catalog: a table is a folder, and its metadata is the highest vN.metadata.json there.
 * To commit is to make the next such file, which only one writer can. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/crash_point.h"
#include "core/file_writer.h"
#include "core/path.h"
#include "iceberg/catalog.h"
#include "iceberg/metadata.h"

#define ENDING ".metadata.json"
#define HINT "version-hint.text"

typedef struct hadoop {
    fr_ice_catalog catalog;
    const fr_sink_setup *setup;
    char *root;      /* the table's location, once it is known */
    fr_arena *arena; /* of one call */
    fr_buffer text;
    int64_t version, hinted;
} hadoop;

static const char *file_of(const hadoop *self, int64_t version) {
    return fr_arena_printf(self->arena, "%s/metadata/v%" PRId64 ENDING, self->root, version);
}

/* Metadata holds whole paths, so a relative warehouse will not do there. */
static fr_code find_root(hadoop *self, fr_error *err) {
    const char *warehouse = ((const fr_ice_config *)self->setup->table->config)->warehouse;
    int size = (int)strlen(warehouse);
    while (size > 0 && warehouse[size - 1] == '/') size--;
    const char *root =
        fr_arena_printf(self->arena, "%.*s/%s/%s", size, warehouse, fr_ice_database(self->setup),
                        fr_ice_table_name(self->setup));
    if (fr_location_is_remote(root) || *fr_path_without_scheme(root) == '/') {
        self->root = fr_strdup(root);
        return FR_OK;
    }
    FR_TRY(fr_make_parent_folders(fr_arena_printf(self->arena, "%s/", root), err));
    self->root = realpath(root, NULL);
    return self->root ? FR_OK : fr_fail_file(err, "find", root);
}

/* Of a file whose name starts "vN." or ".vN."; else 0. */
static int64_t version_of(const char *location, const char **ending) {
    const char *name = strrchr(location, '/') + 1;
    name += *name == '.';
    int64_t version = *name == 'v' ? strtoll(name + 1, (char **)ending, 10) : 0;
    return version > 0 && strstr(*ending, ENDING) ? version : 0;
}

/* The hint is not trusted: it is written after the commit, and so may be behind. */
static fr_code find_latest(hadoop *self, fr_stored_files *files, int64_t *latest, fr_error *err) {
    fr_arena_reset(self->arena);
    if (!self->root) FR_TRY(find_root(self, err));
    const char *prefix = fr_arena_printf(self->arena, "%s/metadata/v", self->root), *ending = NULL;
    FR_TRY(fr_storage_list(self->catalog.storage, prefix, self->arena, files, err));
    *latest = 0;
    FR_EACH (file, *files) {
        int64_t version = version_of(file->location, &ending);
        if (version && fr_text_starts(ending, ".gz"))
            return fr_fail(err, FR_E_UNSUPPORTED, "Write to a table that freshet makes.",
                           "compressed metadata, as in %s, is not supported", file->location);
        *latest = FR_MAX(*latest, version);
    }
    return FR_OK;
}

static fr_code write_hint(hadoop *self, fr_error *err) {
    const char *text = fr_arena_printf(self->arena, "%" PRId64, self->version);
    FR_TRY(fr_storage_write(self->catalog.storage,
                            fr_arena_printf(self->arena, "%s/metadata/" HINT, self->root),
                            (fr_bytes){text, strlen(text)}, NULL, err));
    /* Hadoop would check the new hint against the checksum that it left of its own. */
    if (!fr_location_is_remote(self->root))
        FR_TRY(fr_storage_remove(
            self->catalog.storage,
            fr_arena_printf(self->arena, "%s/metadata/." HINT ".crc", self->root), err));
    self->hinted = self->version;
    return FR_OK;
}

static bool is_same_place(const char *a, const char *b) {
    if (fr_location_is_remote(a) || fr_location_is_remote(b))
        return fr_text_equal(strstr(a, "://"), strstr(b, "://"));
    a = fr_path_without_scheme(a);
    b = fr_path_without_scheme(b);
    return fr_path_is_under(a, b) && fr_path_is_under(b, a);
}

static void adopt(hadoop *self, json_t *metadata, int64_t version) {
    json_decref(self->catalog.metadata);
    self->catalog.metadata = metadata;
    self->version = version;
}

static fr_code hadoop_load(fr_ice_catalog *catalog, fr_error *err) {
    hadoop *self = (hadoop *)catalog;
    fr_stored_files files;
    int64_t latest = 0;
    FR_TRY(find_latest(self, &files, &latest, err));
    if (latest == 0) return fr_fail(err, FR_E_NOT_FOUND, NULL, "%s holds no table", self->root);
    const char *file = file_of(self, latest);
    FR_TRY(fr_storage_read(catalog->storage, file, &self->text, NULL, err));
    adopt(self, json_loadb(self->text.data, self->text.size, 0, NULL), latest);
    const char *location = fr_ice_text(catalog->metadata, "location");
    if (!location)
        return fr_fail(err, FR_E_DATA, "Put it back from a copy.", "%s is damaged", file);
    if (!is_same_place(location, self->root))
        return fr_fail(err, FR_E_INVALID,
                       "Iceberg's paths are absolute, so a table cannot be moved.",
                       "the table in %s has its files in %s", self->root, location);
    return self->hinted ? FR_OK : write_hint(self, err);
}

/* Old versions, and the drafts that a crash left on a disk. */
static fr_code prune(hadoop *self, fr_stored_files files, fr_error *err) {
    const json_t *metadata = self->catalog.metadata;
    int64_t oldest =
        self->version - (int64_t)json_array_size(json_object_get(metadata, "metadata-log"));
    if (!fr_name_equal(fr_ice_property(metadata, FR_ICE_DELETES_OLD_VERSIONS), "true"))
        return FR_OK;
    fr_stored_files drafts = {0};
    if (!fr_location_is_remote(self->root))
        FR_TRY(fr_storage_list(self->catalog.storage,
                               fr_arena_printf(self->arena, "%s/metadata/.v", self->root),
                               self->arena, &drafts, err));
    FR_EACH (draft, drafts) FR_PUSH(self->arena, files, *draft);
    FR_EACH (file, files) {
        int64_t version = version_of(file->location, &(const char *){NULL});
        bool is_stale_hint =
            strstr(file->location, "/." HINT) && file->modified_at < fr_machine_time() - FR_MINUTE;
        if ((version > 0 && version < oldest) || is_stale_hint)
            FR_TRY(fr_storage_remove(self->catalog.storage, file->location, err));
    }
    return FR_OK;
}

/* Takes over `metadata`. */
static fr_code publish(hadoop *self, json_t *metadata, fr_error *err) {
    fr_stored_files files;
    int64_t latest = 0;
    /* Since old versions are removed, a free name alone does not prove that nothing came later. */
    fr_code rc = find_latest(self, &files, &latest, err);
    if (rc == FR_OK && latest != self->version)
        rc = fr_fail(err, FR_E_CONFLICT, NULL, "something else has changed %s", self->root);
    char *text = json_dumps(metadata, JSON_COMPACT);
    if (rc == FR_OK && !text)
        rc = fr_fail(err, FR_E_INVALID, NULL, "the warehouse's path is not UTF-8");
    if (rc == FR_OK)
        rc = fr_storage_write(self->catalog.storage, file_of(self, latest + 1),
                              (fr_bytes){text, strlen(text)}, &(fr_storage_tag){""}, err);
    free(text);
    if (rc != FR_OK) {
        json_decref(metadata);
        return rc;
    }
    adopt(self, metadata, latest + 1);
    FR_CRASH_POINT("iceberg.version_written");
    FR_TRY(write_hint(self, err));
    return prune(self, files, err);
}

static fr_code hadoop_create(fr_ice_catalog *catalog, json_t *request, fr_error *err) {
    hadoop *self = (hadoop *)catalog;
    return publish(self, fr_ice_metadata_new(request, self->root), err);
}

static fr_code hadoop_commit(fr_ice_catalog *catalog, json_t *updates, fr_error *err) {
    hadoop *self = (hadoop *)catalog;
    const char *file = file_of(self, self->version);
    return publish(self, fr_ice_metadata_updated(catalog->metadata, file, updates), err);
}

static void hadoop_close(fr_ice_catalog *catalog) {
    hadoop *self = (hadoop *)catalog;
    json_decref(catalog->metadata);
    fr_storage_free(catalog->storage);
    fr_buffer_free(&self->text);
    fr_arena_free(self->arena);
    free(self->root);
    free(self);
}

fr_ice_catalog *fr_ice_hadoop_catalog(const fr_sink_setup *setup, fr_stop_signal stop) {
    const fr_ice_config *config = setup->table->config;
    hadoop *self = FR_NEW(hadoop);
    *self = (hadoop){{NULL, fr_storage_new(&config->s3, stop), hadoop_load, hadoop_create,
                      hadoop_commit, hadoop_close},
                     setup,
                     .arena = fr_arena_new()};
    return &self->catalog;
}
