#include "iceberg/manifest.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "format/avro_file.h"
#include "format/avro_tree.h"
#include "iceberg/manifest_schemas.h"
#include "iceberg/metadata.h"
#include "iceberg/statistics.h"

enum { EXISTING, ADDED, DELETED, STATUSES };
enum { EQUALITY_DELETES = 2 };
static const char *const file_counts[] = {"existing_files_count", "added_files_count",
                                          "deleted_files_count"};
static const char *const row_counts[] = {"existing_rows_count", "added_rows_count",
                                         "deleted_rows_count"};

static fr_bytes bytes_of(const char *text) {
    return (fr_bytes){text, strlen(text)};
}

static const char *entry_schema(const fr_ice_spec *spec, fr_arena *arena) {
    return fr_arena_printf(arena, FR_ICE_ENTRY_SCHEMA, spec->avro_fields);
}

static void start_counts(json_t *listed) {
    for (size_t status = 0; status < STATUSES; status++) {
        fr_ice_set_number(listed, file_counts[status], 0);
        fr_ice_set_number(listed, row_counts[status], 0);
    }
}

static void count_file(fr_ice_manifest *manifest, int64_t status, int64_t rows) {
    json_t *listed = manifest->entry;
    fr_ice_set_number(listed, file_counts[status],
                      fr_ice_number(listed, file_counts[status], 0) + 1);
    fr_ice_set_number(listed, row_counts[status],
                      fr_ice_number(listed, row_counts[status], 0) + rows);
    manifest->live += status != DELETED;
}

/* ---- Reading ---- */

static fr_code fail_damaged(fr_error *err) {
    return fr_fail(err, FR_E_DATA, NULL, "it is not as Iceberg's specification has it");
}

static fr_code each_record(const fr_ice_table *table, const char *location,
                           fr_code (*visit)(void *context, json_t *record, fr_error *err),
                           void *context, fr_error *err) {
    if (!location)
        return fr_fail(err, FR_E_UNSUPPORTED, NULL,
                       "an Iceberg snapshot names no list of manifests");
    fr_buffer content = {0};
    fr_code rc = fr_storage_read(table->catalog->storage, location, &content, NULL, err);
    if (rc == FR_OK &&
        fr_avro_tree_each((fr_bytes){fr_buffer_str(&content), content.size}, visit, context, err))
        rc = fr_error_context(err, "%s", location);
    fr_buffer_free(&content);
    return rc;
}

/* Our own `data_file`, whatever schema the record was read with. */
static fr_code encode_record(const fr_ice_spec *spec, const json_t *record, fr_buffer *out,
                             fr_error *err) {
    const fr_avro_type *type = fr_avro_field(spec->entry_type, "data_file")->type;
    return fr_avro_tree_write(type, record, out) ? FR_OK : fail_damaged(err);
}

fr_code fr_ice_manifest_prepare(fr_ice_table *table, fr_ice_spec *spec, fr_error *err) {
    spec->avro = fr_avro_schema_new();
    return fr_avro_schema_parse(spec->avro, bytes_of(entry_schema(spec, table->arena)),
                                &spec->entry_type, err);
}

fr_code fr_ice_file_add(fr_ice_table *table, const fr_ice_spec *spec, const json_t *record,
                        fr_ice_file **out, fr_error *err) {
    int64_t content = fr_ice_number(record, "content", 0);
    const char *format = fr_ice_text(record, "file_format");
    if (content == EQUALITY_DELETES || !fr_name_equal(format, "parquet"))
        return fr_fail(
            err, FR_E_UNSUPPORTED, "Have another engine rewrite the table as plain Parquet.",
            "a table with %s is not supported",
            content == EQUALITY_DELETES ? "equality deletes" : "files of another format");
    fr_ice_file *file = *out = FR_NEW(fr_ice_file);
    *file = (fr_ice_file){table->files,
                          fr_strdup(fr_ice_text(record, "file_path")),
                          content ? FR_ICE_DELETES : FR_ICE_DATA,
                          spec,
                          json_incref(json_object_get(record, "partition")),
                          fr_ice_number(record, "record_count", 0),
                          fr_ice_number(record, "file_size_in_bytes", 0)};
    table->files = file;
    if (file->content == FR_ICE_DATA) file->ranges = fr_ice_ranges_of(&table->schema, record);
    return file->rows < 0 ? fail_damaged(err) : encode_record(spec, record, &file->record, err);
}

typedef struct loading {
    fr_ice_table *table;
    const fr_ice_spec *spec;
} loading;

/* A partition's fields may have been renamed since, but they keep their order. */
static json_t *values_of(json_t *partition) {
    json_t *values = json_array(), *value = NULL;
    const char *name = NULL;
    json_object_foreach (partition, name, value) json_array_append(values, value);
    return values;
}

static fr_code load_entry(void *context, json_t *entry, fr_error *err) {
    const loading *self = context;
    fr_ice_manifest *manifest = self->table->manifests;
    json_t *record = json_object_get(entry, "data_file");
    int64_t status = fr_ice_number(entry, "status", -1);
    if (status < 0 || status >= STATUSES || !json_is_object(record)) return fail_damaged(err);
    count_file(manifest, status, fr_ice_number(record, "record_count", 0));
    if (status == DELETED) return FR_OK;
    fr_ice_set_number(record, "content", fr_ice_number(record, "content", FR_ICE_DATA));
    json_object_set_new(record, "partition", values_of(json_object_get(record, "partition")));
    fr_ice_file *file = NULL;
    FR_TRY(fr_ice_file_add(self->table, self->spec, record, &file, err));
    int64_t inherited = fr_ice_number(manifest->entry, "sequence_number", 0);
    file->manifest = manifest;
    file->snapshot_id =
        fr_ice_number(entry, "snapshot_id", fr_ice_number(manifest->entry, "added_snapshot_id", 0));
    file->data_sequence = fr_ice_number(entry, "sequence_number", inherited);
    file->file_sequence = fr_ice_number(entry, "file_sequence_number",
                                        status == ADDED ? inherited : file->data_sequence);
    return FR_OK;
}

static fr_code load_manifest(void *table, json_t *listed, fr_error *err) {
    /* A table that was upgraded from version 1 has lists without these. */
    static const char *const zeros[] = {"content", "sequence_number", "min_sequence_number"};
    loading self = {table};
    for (size_t i = 0; i < FR_COUNT(zeros); i++)
        fr_ice_set_number(listed, zeros[i], fr_ice_number(listed, zeros[i], 0));
    start_counts(listed);
    fr_ice_manifest *manifest = FR_NEW(fr_ice_manifest);
    *manifest = (fr_ice_manifest){self.table->manifests, json_incref(listed)};
    self.table->manifests = manifest;
    FR_TRY(
        fr_ice_table_spec(table, fr_ice_number(listed, "partition_spec_id", 0), &self.spec, err));
    return each_record(table, fr_ice_text(listed, "manifest_path"), load_entry, &self, err);
}

fr_code fr_ice_manifests_load(fr_ice_table *table, const json_t *snapshot, fr_error *err) {
    return each_record(table, fr_ice_text(snapshot, "manifest-list"), load_manifest, table, err);
}

typedef struct search {
    const fr_ice_table *table;
    const json_t *known;
    json_t *found;
} search;

/* Returns whether it is new. */
static bool note(const search *self, const char *location) {
    if (!location || json_object_get(self->known, location) ||
        json_object_get(self->found, location))
        return false;
    return json_object_set_new_nocheck(self->found, location, json_true()) == 0;
}

static fr_code note_entry(void *context, json_t *entry, fr_error *err) {
    (void)err;
    if (fr_ice_number(entry, "status", EXISTING) != DELETED)
        note(context, fr_ice_text(json_object_get(entry, "data_file"), "file_path"));
    return FR_OK;
}

static fr_code note_manifest(void *context, json_t *listed, fr_error *err) {
    const char *location = fr_ice_text(listed, "manifest_path");
    if (!note(context, location)) return FR_OK;
    return each_record(((search *)context)->table, location, note_entry, context, err);
}

fr_code fr_ice_snapshot_files(const fr_ice_table *table, const json_t *snapshot,
                              const json_t *known, json_t *found, fr_error *err) {
    search self = {table, known, found};
    const char *list = fr_ice_text(snapshot, "manifest-list");
    note(&self, list);
    return each_record(table, list, note_manifest, &self, err);
}

/* ---- Writing ---- */

typedef struct writing {
    const fr_ice_table *table;
    fr_arena *arena;
    const char *path;
    fr_avro_file file;
    fr_buffer record;
} writing;

/* `header` is names and values in turn, then NULL. */
static fr_code start(writing *self, const char *schema, const char *const *header, fr_error *err) {
    self->path = fr_ice_scratch_path(self->table, self->arena);
    return fr_avro_file_create(&self->file, self->path, schema, header, FR_AVRO_DEFLATE, err);
}

static fr_code add_record(writing *self, fr_error *err) {
    fr_code rc =
        fr_avro_file_add(&self->file, (fr_bytes){self->record.data, self->record.size}, err);
    fr_buffer_clear(&self->record);
    return rc;
}

/* Frees all that `self` holds. */
static fr_code finish(writing *self, fr_code rc, const char *location, int64_t *size,
                      fr_error *err) {
    if (rc == FR_OK) rc = fr_avro_file_finish(&self->file, err);
    *size = self->file.out.size;
    if (rc == FR_OK)
        rc = fr_storage_put_file(self->table->catalog->storage, self->path, location, err);
    fr_avro_file_close(&self->file);
    fr_buffer_free(&self->record);
    fr_arena_free(self->arena);
    return rc;
}

static const char *in_digits(int64_t number, fr_arena *arena) {
    return fr_arena_printf(arena, "%" PRId64, number);
}

static void add_optional(fr_buffer *out, bool is_set, int64_t value) {
    fr_avro_add_long(out, is_set);
    if (is_set) fr_avro_add_long(out, value);
}

static int status_of(const fr_ice_file *file) {
    return !file->manifest ? ADDED : file->is_removed ? DELETED : EXISTING;
}

/* An added file inherits its sequence numbers from the list. */
static void encode_entry(const fr_ice_file *file, fr_ice_draft draft, fr_buffer *out) {
    int status = status_of(file);
    fr_avro_add_long(out, status);
    add_optional(out, true, status == EXISTING ? file->snapshot_id : draft.id);
    add_optional(out, status != ADDED, file->data_sequence);
    add_optional(out, status != ADDED, file->file_sequence);
    fr_buffer_add(out, file->record.data, file->record.size);
}

static fr_ice_manifest *describe(fr_ice_draft draft, fr_ice_file *const *files, size_t count) {
    fr_ice_manifest *manifest = FR_NEW(fr_ice_manifest);
    json_t *listed = manifest->entry = json_object(), *partitions = json_array();
    int64_t oldest = draft.sequence;
    start_counts(listed);
    for (size_t i = 0; i < count; i++) {
        count_file(manifest, status_of(files[i]), files[i]->rows);
        json_array_append(partitions, files[i]->partition);
        if (status_of(files[i]) == EXISTING) oldest = FR_MIN(oldest, files[i]->data_sequence);
    }
    fr_ice_set_number(listed, "partition_spec_id", files[0]->spec->id);
    fr_ice_set_number(listed, "content", files[0]->content);
    fr_ice_set_number(listed, "sequence_number", draft.sequence);
    fr_ice_set_number(listed, "min_sequence_number", oldest);
    fr_ice_set_number(listed, "added_snapshot_id", draft.id);
    json_object_set_new(listed, "partitions",
                        fr_ice_partitions_summary(files[0]->spec, partitions));
    json_decref(partitions);
    return manifest;
}

fr_code fr_ice_manifest_write(const fr_ice_table *table, fr_ice_draft draft,
                              fr_ice_file *const *files, size_t count, fr_ice_manifest **out,
                              fr_error *err) {
    const fr_ice_spec *spec = files[0]->spec;
    writing self = {table, fr_arena_new()};
    // clang-format off
    const char *header[] = {"format-version", "2",
                            "schema", table->schema_json,
                            "schema-id", in_digits(table->schema_id, self.arena),
                            "partition-spec", spec->fields_json,
                            "partition-spec-id", in_digits(spec->id, self.arena),
                            "content", files[0]->content == FR_ICE_DATA ? "data" : "deletes",
                            NULL};
    // clang-format on
    json_t *location =
        json_string_nocheck(fr_ice_new_location(table, "metadata", "-m.avro", self.arena));
    fr_code rc = start(&self, entry_schema(spec, self.arena), header, err);
    for (size_t i = 0; rc == FR_OK && i < count; i++) {
        encode_entry(files[i], draft, &self.record);
        rc = add_record(&self, err);
    }
    int64_t size = 0;
    if ((rc = finish(&self, rc, json_string_value(location), &size, err)) == FR_OK) {
        *out = describe(draft, files, count);
        json_object_set((*out)->entry, "manifest_path", location);
        fr_ice_set_number((*out)->entry, "manifest_length", size);
    }
    json_decref(location);
    return rc;
}

fr_code fr_ice_manifest_list_write(const fr_ice_table *table, fr_ice_draft draft,
                                   const json_t *entries, const char *location, fr_error *err) {
    writing self = {table, fr_arena_new()};
    bool has_parent = table->snapshot_id != FR_ICE_NO_SNAPSHOT;
    // clang-format off
    const char *header[] = {"format-version", "2",
                            "snapshot-id", in_digits(draft.id, self.arena),
                            "sequence-number", in_digits(draft.sequence, self.arena),
                            "parent-snapshot-id", has_parent ? in_digits(table->snapshot_id, self.arena) : "null",
                            NULL};
    // clang-format on
    fr_avro_schema *schema = fr_avro_schema_new();
    const fr_avro_type *type = NULL;
    fr_code rc = fr_avro_schema_parse(schema, bytes_of(FR_ICE_LIST_SCHEMA), &type, err);
    if (rc == FR_OK) rc = start(&self, FR_ICE_LIST_SCHEMA, header, err);
    FR_ICE_EACH(entry, entries) {
        if (rc == FR_OK)
            rc = fr_avro_tree_write(type, entry, &self.record) ? add_record(&self, err)
                                                               : fail_damaged(err);
    }
    fr_avro_schema_free(schema);
    return finish(&self, rc, location, &(int64_t){0}, err);
}
