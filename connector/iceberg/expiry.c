#include "iceberg/expiry.h"

#include <stdlib.h>
#include <string.h>

#include "core/log.h"
#include "core/path.h"
#include "iceberg/manifest.h"
#include "iceberg/metadata.h"

#define ICEBERGS_USUAL_AGE (5 * FR_DAY / FR_MILLISECOND)

static bool may_remove_files(const json_t *metadata) {
    return !fr_name_equal(fr_ice_property(metadata, "gc.enabled"), "false");
}

static json_t *id_of(const json_t *snapshot) {
    return json_object_get(snapshot, "snapshot-id");
}

/* The snapshots of a branch or a tag that stay, by the rules of Iceberg's specification. */
static void keep_for(const json_t *metadata, const json_t *ref, bool is_main, json_t *kept) {
    int64_t age =
        fr_ice_number(ref, "max-snapshot-age-ms",
                      fr_ice_number_property(metadata, FR_ICE_SNAPSHOT_AGE, ICEBERGS_USUAL_AGE));
    int64_t count = fr_ice_number(ref, "min-snapshots-to-keep",
                                  fr_ice_number_property(metadata, FR_ICE_SNAPSHOT_COUNT, 1));
    int64_t oldest = fr_ice_next_time(metadata) - age;
    json_t *head = fr_ice_snapshot_by_id(metadata, fr_ice_number(ref, "snapshot-id", 0));
    json_array_append(kept, head); /* of main too, since a reader may just have chosen it */
    if (fr_text_equal(fr_ice_text(ref, "type"), "tag")) return;
    count -= is_main; /* for the snapshot that is being made */
    for (json_t *snapshot = head; snapshot; snapshot = fr_ice_parent(metadata, snapshot)) {
        if (count-- <= 0 && fr_ice_number(snapshot, "timestamp-ms", 0) < oldest) return;
        json_array_append(kept, snapshot);
    }
}

void fr_ice_expiry_plan(const json_t *metadata, json_t *updates) {
    if (!may_remove_files(metadata)) return;
    json_t *snapshots = json_object_get(metadata, "snapshots"), *ref = NULL;
    json_t *kept = json_array(), *removals = json_array();
    const char *name = NULL;
    json_array_append(kept, fr_ice_current_snapshot(metadata));
    json_object_foreach (json_object_get(metadata, "refs"), name, ref)
        keep_for(metadata, ref, fr_text_equal(name, "main"), kept);
    int64_t oldest = fr_ice_next_time(metadata) -
                     fr_ice_number_property(metadata, FR_ICE_SNAPSHOT_AGE, ICEBERGS_USUAL_AGE);
    FR_ICE_EACH(snapshot, snapshots) {
        /* One to an update, since older servers take no more. */
        if (fr_ice_number(snapshot, "timestamp-ms", 0) < oldest &&
            !fr_ice_find(kept, "snapshot-id", json_integer_value(id_of(snapshot))))
            json_array_append_new(removals, json_pack("{ss s[O]}", "action", "remove-snapshots",
                                                      "snapshot-ids", id_of(snapshot)));
    }
    /* Cleaning up reads every snapshot that stays, so it waits until that is worth it. */
    if (json_array_size(removals) * 5 >= json_array_size(snapshots))
        json_array_extend(updates, removals);
    json_decref(kept);
    json_decref(removals);
}

static const char *without_scheme(const char *location) {
    return fr_location_is_remote(location) ? strstr(location, "://")
                                           : fr_path_without_scheme(location);
}

/* A manifest can name any file at all, such as one that was imported from another table. */
static bool is_inside(const fr_ice_table *table, const char *location) {
    const char *root = without_scheme(table->location), *path = without_scheme(location);
    return fr_text_starts(path, root) && path[strlen(root)] == '/' &&
           !strstr(path + strlen(root), "/../");
}

/* This writer's files that were meant for a commit up to `sequence`. None of those can still be
 * made, not even by a request that a dead process sent. */
static fr_code find_strays(const fr_ice_table *table, int64_t sequence, const json_t *needed,
                           json_t *garbage, fr_error *err) {
    static const char *const folders[] = {"data", "metadata"};
    fr_arena *arena = fr_arena_new();
    fr_code rc = FR_OK;
    for (size_t i = 0; rc == FR_OK && i < FR_COUNT(folders); i++) {
        const char *prefix =
            fr_arena_printf(arena, "%s/%s/%s-", table->location, folders[i], table->setup->writer);
        fr_stored_files files;
        rc = fr_storage_list(table->catalog->storage, prefix, arena, &files, err);
        FR_EACH (file, files) {
            if (strtoll(file->location + strlen(prefix), NULL, 10) <= sequence &&
                !json_object_get(needed, file->location))
                json_object_set_new_nocheck(garbage, file->location, json_true());
        }
    }
    fr_arena_free(arena);
    return rc;
}

/* Another writer may spell a location in another way, so needed files are known by name too. */
static json_t *names_of(json_t *locations) {
    json_t *names = json_object(), *value = NULL;
    const char *location = NULL;
    json_object_foreach (locations, location, value) {
        if (strrchr(location, '/')) json_object_set_nocheck(names, strrchr(location, '/'), value);
    }
    return names;
}

static fr_code remove_all(const fr_ice_table *table, json_t *garbage, json_t *needed,
                          fr_error *err) {
    json_t *names = names_of(needed), *value = NULL;
    const char *location = NULL;
    fr_code rc = FR_OK;
    json_object_foreach (garbage, location, value) {
        if (rc == FR_OK && is_inside(table, location) &&
            !json_object_get(names, strrchr(location, '/')))
            rc = fr_storage_remove(table->catalog->storage, location, err);
    }
    json_decref(names);
    return rc;
}

static fr_code clean(const fr_ice_table *table, const json_t *expired, int64_t sequence,
                     json_t *needed, json_t *garbage, fr_error *err) {
    FR_ICE_EACH(snapshot, json_object_get(table->catalog->metadata, "snapshots"))
    FR_TRY(fr_ice_snapshot_files(table, snapshot, NULL, needed, err));
    FR_ICE_EACH(snapshot, expired) {
        fr_code rc = fr_ice_snapshot_files(table, snapshot, needed, garbage, err);
        if (rc != FR_E_NOT_FOUND) FR_TRY(rc); /* or another has been cleaning too */
    }
    if (table->has_strays) FR_TRY(find_strays(table, sequence, needed, garbage, err));
    return remove_all(table, garbage, needed, err);
}

void fr_ice_expiry_clean(fr_ice_table *table, const json_t *before, int64_t sequence) {
    const json_t *metadata = table->catalog->metadata;
    /* Without its own snapshot in the catalog's reply, nothing there can be trusted. */
    if (!may_remove_files(metadata) || !fr_ice_snapshot_by_id(metadata, table->snapshot_id)) return;
    json_t *expired = json_array(), *needed = json_object(), *garbage = json_object();
    FR_ICE_EACH(snapshot, json_object_get(before, "snapshots")) {
        if (!fr_ice_snapshot_by_id(metadata, json_integer_value(id_of(snapshot))))
            json_array_append(expired, snapshot);
    }
    fr_error err;
    if (table->has_strays || json_array_size(expired) > 0)
        table->has_strays = clean(table, expired, sequence, needed, garbage, &err) != FR_OK;
    if (table->has_strays && err.code != FR_E_CANCELLED)
        fr_log(FR_LOG_WARNING, table->setup->table->name, "old files are left for now: %s",
               err.message);
    json_decref(expired);
    json_decref(needed);
    json_decref(garbage);
}
