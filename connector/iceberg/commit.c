#include "iceberg/commit.h"

#include <inttypes.h>
#include <stdlib.h>

#include "core/crash_point.h"
#include "core/file_writer.h"
#include "iceberg/deletes.h"
#include "iceberg/expiry.h"
#include "iceberg/manifest.h"
#include "iceberg/marker.h"
#include "iceberg/metadata.h"

enum {
    MOST_TRIES = 8,
    MOST_ENTRIES = 2000, /* in a manifest, which is written anew when one of its files goes */
    MOST_SMALL_MANIFESTS = 8,
};

typedef struct attempt {
    fr_ice_table *table;
    fr_arena *arena;
    fr_ice_draft draft;
    fr_ice_manifest *written;
} attempt;

static int64_t random_id(void) {
    return (int64_t)(strtoull(fr_random_name().text, NULL, 16) >> 1);
}

/* ---- Manifests ---- */

static bool is_small(const fr_ice_manifest *manifest) {
    return manifest->live < MOST_ENTRIES / 4;
}

static void choose_replaced(const fr_ice_table *table) {
    size_t small = 0;
    for (const fr_ice_manifest *each = table->manifests; each; each = each->next)
        small += is_small(each);
    for (fr_ice_manifest *each = table->manifests; each; each = each->next)
        each->is_replaced = each->live == 0 || (small >= MOST_SMALL_MANIFESTS && is_small(each));
    FR_ICE_EACH_FILE(file, table)
    if (file->is_removed) file->manifest->is_replaced = true;
}

static bool share_manifest(const fr_ice_file *a, const fr_ice_file *b) {
    return a->content == b->content && a->spec == b->spec;
}

/* By age within a kind, so that old files, which seldom change, end up together. */
static int by_kind(const void *one, const void *other) {
    const fr_ice_file *a = *(fr_ice_file *const *)one, *b = *(fr_ice_file *const *)other;
    if (a->content != b->content) return a->content < b->content ? -1 : 1;
    if (a->spec != b->spec) return a->spec->id < b->spec->id ? -1 : 1;
    if (!a->manifest || !b->manifest) return !a->manifest - !b->manifest;
    return (a->data_sequence > b->data_sequence) - (a->data_sequence < b->data_sequence);
}

static fr_code write_manifests(attempt *self, fr_error *err) {
    FR_LIST(fr_ice_file *) files = {0};
    choose_replaced(self->table);
    FR_ICE_EACH_FILE(file, self->table) {
        file->next_manifest = file->manifest;
        if (!file->manifest || file->manifest->is_replaced) FR_PUSH(self->arena, files, file);
    }
    if (files.count > 0) qsort(files.items, files.count, sizeof(fr_ice_file *), by_kind);
    for (size_t start = 0, end = 0; start < files.count; start = end) {
        while (end < files.count && end - start < MOST_ENTRIES &&
               share_manifest(files.items[start], files.items[end]))
            end++;
        fr_ice_manifest *manifest = NULL;
        FR_TRY(fr_ice_manifest_write(self->table, self->draft, files.items + start, end - start,
                                     &manifest, err));
        manifest->next = self->written;
        self->written = manifest;
        for (size_t i = start; i < end; i++) files.items[i]->next_manifest = manifest;
    }
    return FR_OK;
}

static fr_code write_list(const attempt *self, const char *location, fr_error *err) {
    json_t *entries = json_array();
    for (const fr_ice_manifest *each = self->written; each; each = each->next)
        json_array_append(entries, each->entry);
    for (const fr_ice_manifest *each = self->table->manifests; each; each = each->next)
        if (!each->is_replaced) json_array_append(entries, each->entry);
    fr_code rc = fr_ice_manifest_list_write(self->table, self->draft, entries, location, err);
    json_decref(entries);
    return rc;
}

/* ---- The snapshot ---- */

typedef struct tally {
    int64_t files[2], rows[2], bytes; /* by content */
} tally;

static void add_to(tally *sum, const fr_ice_file *file) {
    sum->files[file->content]++;
    sum->rows[file->content] += file->rows;
    sum->bytes += file->bytes;
}

static void put_tally(json_t *summary, const tally *sum, const char *for_data, const char *word) {
    const struct {
        const char *start, *rest;
        int64_t value;
    } counts[] = {
        {for_data, "data-files", sum->files[FR_ICE_DATA]},
        {for_data, "records", sum->rows[FR_ICE_DATA]},
        {word, "delete-files", sum->files[FR_ICE_DELETES]},
        {word, "position-deletes", sum->rows[FR_ICE_DELETES]},
        {word, "files-size", sum->bytes},
    };
    for (size_t i = 0; i < FR_COUNT(counts); i++) {
        char name[32];
        snprintf(name, sizeof name, "%s-%s", counts[i].start, counts[i].rest);
        json_object_set_new(summary, name, json_sprintf("%" PRId64, counts[i].value));
    }
}

static json_t *summarize(const fr_ice_table *table, bool changes_rows) {
    tally added = {0}, removed = {0}, total = {0};
    FR_ICE_EACH_FILE(file, table) {
        add_to(file->is_removed ? &removed : &total, file);
        if (!file->manifest) add_to(&added, file);
    }
    bool deletes = added.files[FR_ICE_DELETES] > 0 || removed.bytes > 0;
    const char *operation = !changes_rows                  ? "replace"
                            : !deletes                     ? "append"
                            : added.files[FR_ICE_DATA] > 0 ? "overwrite"
                                                           : "delete";
    json_t *summary = json_pack("{ss ss ss ss}", "operation", operation, "total-equality-deletes",
                                "0", "engine-name", "freshet", "engine-version", FRESHET_VERSION);
    put_tally(summary, &added, "added", "added");
    put_tally(summary, &removed, "deleted", "removed");
    put_tally(summary, &total, "total", "total");
    return summary;
}

/* Moving the branch would otherwise reset how long it keeps its snapshots. */
static json_t *move_main(const json_t *metadata, int64_t id) {
    json_t *update = json_pack("{ss ss ss sI}", "action", "set-snapshot-ref", "ref-name", "main",
                               "type", "branch", "snapshot-id", (json_int_t)id);
    json_object_update_missing(update, json_object_get(json_object_get(metadata, "refs"), "main"));
    return update;
}

static json_t *updates_for(const attempt *self, const char *list, const char *cursor) {
    const fr_ice_table *table = self->table;
    const json_t *metadata = table->catalog->metadata;
    json_t *summary = summarize(table, cursor != NULL);
    json_t *snapshot = json_pack(
        "{sI sI sI ss sI so}", "snapshot-id", (json_int_t)self->draft.id, "sequence-number",
        (json_int_t)self->draft.sequence, "timestamp-ms", (json_int_t)fr_ice_next_time(metadata),
        "manifest-list", list, "schema-id", (json_int_t)table->schema_id, "summary", summary);
    if (table->snapshot_id != FR_ICE_NO_SNAPSHOT)
        fr_ice_set_number(snapshot, "parent-snapshot-id", table->snapshot_id);
    json_t *updates = json_pack("[{ss so} o]", "action", "add-snapshot", "snapshot", snapshot,
                                move_main(metadata, self->draft.id));
    if (cursor) fr_ice_marker_write(table, cursor, summary, updates);
    fr_ice_expiry_plan(metadata, updates);
    return updates;
}

/* Makes the table as its new snapshot has it. */
static void adopt(attempt *self) {
    fr_ice_table *table = self->table;
    for (fr_ice_file **link = &table->files, *file; (file = *link);) {
        if (file->is_removed) {
            *link = file->next;
            fr_ice_file_free(file);
            continue;
        }
        if (!file->manifest) {
            file->snapshot_id = self->draft.id;
            file->data_sequence = file->file_sequence = self->draft.sequence;
        }
        file->manifest = file->next_manifest;
        link = &file->next;
    }
    fr_ice_manifest *kept = self->written;
    self->written = NULL;
    for (fr_ice_manifest *each; (each = table->manifests);) {
        fr_ice_manifest **list = each->is_replaced ? &self->written : &kept;
        table->manifests = each->next;
        each->next = *list;
        *list = each;
    }
    table->manifests = kept;
    table->snapshot_id = self->draft.id;
    table->depends_on_files = false;
}

static fr_code try_commit(attempt *self, const char *cursor, fr_error *err) {
    fr_ice_table *table = self->table;
    const char *list = fr_ice_new_location(table, "metadata", "-list.avro", self->arena);
    FR_TRY(write_manifests(self, err));
    FR_TRY(write_list(self, list, err));
    FR_CRASH_POINT("iceberg.files_written");
    json_t *updates = updates_for(self, list, cursor),
           *before = json_incref(table->catalog->metadata);
    fr_code rc = table->catalog->commit(table->catalog, updates, err);
    if (rc == FR_OK) {
        FR_CRASH_POINT("iceberg.committed");
        adopt(self);
        if (cursor) fr_text_copy(table->cursor, sizeof table->cursor, cursor);
        fr_ice_expiry_clean(table, before, self->draft.sequence);
    }
    json_decref(updates);
    json_decref(before);
    return rc;
}

/* Files whose every row was deleted before they were ever committed. */
static fr_code drop_unborn(fr_ice_table *table, fr_error *err) {
    for (fr_ice_file **link = &table->files, *file; (file = *link);) {
        if (file->manifest || !file->is_removed) {
            link = &file->next;
            continue;
        }
        FR_TRY(fr_storage_remove(table->catalog->storage, file->location, err));
        *link = file->next;
        fr_ice_file_free(file);
    }
    return FR_OK;
}

fr_code fr_ice_commit(fr_ice_table *table, const char *cursor, fr_error *err) {
    FR_TRY(fr_ice_deletes_write(table, err));
    FR_TRY(drop_unborn(table, err));
    /* A refusal may be of a repeat whose first copy got through. The refresh then finds the cursor
     * moved, so nothing is committed twice. */
    for (int tries = 1;; tries++) {
        FR_TRY(fr_ice_table_refresh(table, err));
        int64_t last = fr_ice_number(table->catalog->metadata, "last-sequence-number", 0);
        attempt self = {table, fr_arena_new(), {random_id(), last + 1}};
        fr_code rc = try_commit(&self, cursor, err);
        fr_ice_manifests_free(self.written);
        fr_arena_free(self.arena);
        if (rc == FR_E_CONFLICT || rc == FR_E_NOT_FOUND) err->retryable = true;
        if (rc != FR_E_CONFLICT || tries == MOST_TRIES) return rc;
        table->has_strays = true;
        fr_sleep(random_id() % (50 * FR_MILLISECOND * tries));
    }
}
