#include "iceberg/table.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/file_writer.h"
#include "core/path.h"
#include "iceberg/manifest.h"
#include "iceberg/marker.h"
#include "iceberg/metadata.h"

static fr_code fail_changed(const char *what, fr_error *err) {
    fr_error_set(err, FR_E_CONFLICT, -1, "The sink does its work again.",
                 "something else has changed the Iceberg table's %s", what);
    err->retryable = true;
    return FR_E_CONFLICT;
}

/* ---- Files ---- */

void fr_ice_file_free(fr_ice_file *file) {
    if (file->index) unlink(file->index);
    free(file->index);
    free(file->location);
    free(file->ranges);
    free(file->deleted);
    json_decref(file->partition);
    json_decref(file->targets);
    fr_buffer_free(&file->record);
    free(file);
}

void fr_ice_manifests_free(fr_ice_manifest *first) {
    for (fr_ice_manifest *next = NULL; first; first = next) {
        next = first->next;
        json_decref(first->entry);
        free(first);
    }
}

static void drop_files(fr_ice_table *table, bool keep_new) {
    for (fr_ice_file **link = &table->files, *file; (file = *link);) {
        if (keep_new && !file->manifest) {
            link = &file->next;
            continue;
        }
        *link = file->next;
        fr_ice_file_free(file);
    }
    fr_ice_manifests_free(table->manifests);
    table->manifests = NULL;
}

static fr_code load_files(fr_ice_table *table, fr_error *err) {
    const json_t *metadata = table->catalog->metadata;
    drop_files(table, true);
    table->knows_deletes = false;
    table->snapshot_id = fr_ice_current_snapshot_id(metadata);
    if (table->snapshot_id == FR_ICE_NO_SNAPSHOT) return FR_OK;
    fr_code rc = fr_ice_manifests_load(table, fr_ice_current_snapshot(metadata), err);
    if (rc == FR_E_NOT_FOUND) err->retryable = true; /* the snapshot may just have expired */
    return rc;
}

const char *fr_ice_scratch_path(const fr_ice_table *table, fr_arena *arena) {
    return fr_arena_printf(arena, "%s/%s", table->scratch, fr_random_name().text);
}

const char *fr_ice_new_location(const fr_ice_table *table, const char *folder, const char *ending,
                                fr_arena *arena) {
    return fr_arena_printf(arena, "%s/%s/%s-%" PRId64 "-%s%s", table->location, folder,
                           table->setup->writer,
                           fr_ice_number(table->catalog->metadata, "last-sequence-number", 0) + 1,
                           fr_random_name().text, ending);
}

typedef struct counted_visit {
    const fr_ice_table *table;
    fr_parquet_visitor visit;
    void *context;
    int64_t rows, expected;
} counted_visit;

static fr_code fail_count(fr_error *err) {
    return fr_fail(err, FR_E_DATA, "Put it back from a copy.",
                   "it does not have as many rows as its manifest says");
}

static fr_code visit_counting(void *context, const fr_batch *rows, int64_t first, fr_error *err) {
    counted_visit *self = context;
    if (fr_sink_is_stopping(self->table->setup->host))
        return fr_fail(err, FR_E_CANCELLED, NULL, "the sink was stopped");
    self->rows += (int64_t)rows->rows;
    return self->rows > self->expected ? fail_count(err)
                                       : self->visit(self->context, rows, first, err);
}

fr_code fr_ice_read_rows(fr_ice_table *table, const fr_ice_file *file,
                         const fr_numbered_schema *schema, fr_parquet_visitor visit, void *context,
                         fr_error *err) {
    fr_arena *arena = fr_arena_new();
    bool is_remote = fr_location_is_remote(file->location);
    const char *path =
        is_remote ? fr_ice_scratch_path(table, arena) : fr_path_without_scheme(file->location);
    counted_visit counting = {table, visit, context, 0, file->rows};
    fr_code rc =
        is_remote ? fr_storage_get_file(table->catalog->storage, file->location, path, err) : FR_OK;
    if (rc == FR_E_NOT_FOUND) err->retryable = true;
    if (rc == FR_OK) {
        rc = fr_parquet_read(table->parquet, path, schema, visit_counting, &counting, err);
        if (rc == FR_OK && counting.rows != file->rows) rc = fail_count(err);
        if (rc != FR_OK) fr_error_context(err, "%s", file->location);
    }
    if (is_remote) unlink(path);
    fr_arena_free(arena);
    return rc;
}

fr_code fr_ice_table_spec(fr_ice_table *table, int64_t id, const fr_ice_spec **out, fr_error *err) {
    FR_EACH (known, table->specs) {
        *out = *known;
        if ((*known)->id == id) return FR_OK;
    }
    fr_ice_spec *spec = FR_ARENA_NEW(table->arena, fr_ice_spec);
    FR_TRY(fr_ice_spec_read(fr_ice_spec_by_id(table->catalog->metadata, id), &table->schema,
                            table->arena, spec, err));
    FR_PUSH(table->arena, table->specs, spec);
    *out = spec;
    return fr_ice_manifest_prepare(table, spec, err);
}

/* ---- Opening ---- */

/* Those that the table's options set. */
static json_t *given_properties(const fr_ice_config *config) {
    json_t *properties = json_object();
    if (config->snapshot_age != INT64_MIN)
        json_object_set_new(properties, FR_ICE_SNAPSHOT_AGE,
                            json_sprintf("%" PRId64, config->snapshot_age / FR_MILLISECOND));
    if (config->snapshot_count != INT64_MIN)
        json_object_set_new(properties, FR_ICE_SNAPSHOT_COUNT,
                            json_sprintf("%" PRId64, config->snapshot_count));
    return properties;
}

static fr_code create(fr_ice_table *table, fr_error *err) {
    json_t *schema = NULL, *spec = NULL, *properties = given_properties(table->config);
    /* Iceberg's own defaults keep five days of snapshots, which is too many at one a minute. */
    json_t *usual =
        json_pack("{ss ss ss ss}", FR_ICE_SNAPSHOT_AGE, "3600000", FR_ICE_SNAPSHOT_COUNT, "10",
                  FR_ICE_OLD_VERSIONS, "10", FR_ICE_DELETES_OLD_VERSIONS, "true");
    json_object_update_missing(properties, usual);
    json_decref(usual);
    fr_code rc = fr_ice_schema_new(table->setup->table, &schema, err);
    if (rc == FR_OK) rc = fr_ice_spec_new(table->setup->table, schema, &spec, err);
    json_t *request = json_pack("{so* so* so}", "schema", schema, "partition-spec", spec,
                                "properties", properties);
    if (rc == FR_OK) rc = table->catalog->create(table->catalog, request, err);
    json_decref(request);
    return rc == FR_E_CONFLICT ? table->catalog->load(table->catalog, err) : rc;
}

static fr_code find_or_create(fr_ice_table *table, fr_error *err) {
    fr_code rc = table->catalog->load(table->catalog, err);
    if (rc == FR_E_NOT_FOUND) {
        FR_TRY(fr_ice_marker_excuse(table, err));
        rc = create(table, err);
    }
    FR_TRY(rc);
    const json_t *metadata = table->catalog->metadata;
    int64_t version = fr_ice_number(metadata, "format-version", 0);
    if (version != 2)
        return fr_fail(err, FR_E_UNSUPPORTED,
                       "Only version 2 is written. A table of version 1 can be upgraded.",
                       "the Iceberg table has format version %" PRId64, version);
    if (fr_ice_current_schema(metadata) && fr_ice_text(metadata, "table-uuid")) return FR_OK;
    return fr_fail(err, FR_E_DATA, NULL, "the Iceberg table's metadata lacks its schema or its id");
}

static fr_code check_partitioning(const fr_ice_table *table, const json_t *schema, fr_error *err) {
    const json_t *metadata = table->catalog->metadata;
    const json_t *theirs =
        fr_ice_spec_by_id(metadata, fr_ice_number(metadata, "default-spec-id", 0));
    json_t *ours = NULL;
    fr_code rc = fr_ice_spec_new(table->setup->table, schema, &ours, err);
    if (rc == FR_OK && json_array_size(json_object_get(ours, "fields")) > 0 &&
        !fr_ice_specs_agree(ours, theirs))
        rc = fr_fail(err, FR_E_INVALID,
                     "Declare no partitions here, and the sink follows the Iceberg table's, which "
                     "another engine can change.",
                     "the Iceberg table is partitioned in another way than this one");
    json_decref(ours);
    return rc;
}

static fr_code plan_schema(const fr_ice_table *table, json_t *schema, json_t *updates,
                           fr_error *err) {
    const json_t *metadata = table->catalog->metadata;
    int64_t last_id = fr_ice_number(metadata, "last-column-id", 0), schema_id = 0;
    FR_TRY(fr_ice_schema_evolve(schema, table->setup->schema, &last_id, err));
    FR_TRY(check_partitioning(table, schema, err));
    if (json_equal(schema, fr_ice_current_schema(metadata))) return FR_OK;
    FR_ICE_EACH(old, json_object_get(metadata, "schemas"))
    schema_id = FR_MAX(schema_id, fr_ice_number(old, "schema-id", 0) + 1);
    fr_ice_set_number(schema, "schema-id", schema_id);
    json_array_append_new(updates, json_pack("{ss sO sI}", "action", "add-schema", "schema", schema,
                                             "last-column-id", (json_int_t)last_id));
    /* -1 stands for the one just added. */
    json_array_append_new(updates,
                          json_pack("{ss si}", "action", "set-current-schema", "schema-id", -1));
    return FR_OK;
}

static fr_code evolve(fr_ice_table *table, fr_error *err) {
    const json_t *metadata = table->catalog->metadata;
    json_t *schema = json_deep_copy(fr_ice_current_schema(metadata)), *updates = json_array();
    json_t *properties = given_properties(table->config), *value = NULL;
    const char *name = NULL;
    json_object_foreach (properties, name, value) {
        if (!fr_text_equal(fr_ice_property(metadata, name), json_string_value(value)))
            json_array_append_new(updates, json_pack("{ss s{sO}}", "action", "set-properties",
                                                     "updates", name, value));
    }
    fr_code rc = plan_schema(table, schema, updates, err);
    if (rc == FR_OK && json_array_size(updates) > 0)
        rc = table->catalog->commit(table->catalog, updates, err);
    json_decref(schema);
    json_decref(updates);
    json_decref(properties);
    return rc == FR_E_CONFLICT ? fail_changed("metadata", err) : rc;
}

static fr_code read_layout(fr_ice_table *table, fr_error *err) {
    const json_t *metadata = table->catalog->metadata, *schema = fr_ice_current_schema(metadata);
    char *location = fr_arena_strdup(table->arena, fr_ice_text(metadata, "location"));
    if (*location && location[strlen(location) - 1] == '/') location[strlen(location) - 1] = '\0';
    table->location = location;
    FR_TRY(fr_location_check(location, err));
    table->uuid = fr_arena_strdup(table->arena, fr_ice_text(metadata, "table-uuid"));
    table->schema_id = fr_ice_number(metadata, "current-schema-id", 0);
    FR_TRY(fr_ice_schema_read(schema, table->arena, &table->schema, err));
    char *text = json_dumps(schema, JSON_COMPACT);
    table->schema_json = fr_arena_strdup(table->arena, text);
    free(text);
    FR_TRY(
        fr_ice_table_spec(table, fr_ice_number(metadata, "default-spec-id", 0), &table->spec, err));
    if (!table->spec->unwritable) return FR_OK;
    return fr_fail(
        err, FR_E_UNSUPPORTED, "Partition it by year, month, day, hour, or a column itself.",
        "the Iceberg table's partition transform '%s' is not supported", table->spec->unwritable);
}

static fr_code open_table(fr_ice_table *table, fr_error *err) {
    FR_TRY(fr_sink_scratch(table->setup->host, &table->scratch, err));
    FR_TRY(find_or_create(table, err));
    FR_TRY(fr_ice_marker_recover(table, err));
    FR_TRY(evolve(table, err));
    FR_TRY(read_layout(table, err));
    FR_TRY(load_files(table, err));
    return fr_parquet_open(&table->parquet, err);
}

static bool is_stopping(void *host) {
    return fr_sink_is_stopping(host);
}

fr_code fr_ice_table_open(const fr_sink_setup *setup, fr_ice_table **out, fr_error *err) {
    fr_ice_table *table = FR_NEW(fr_ice_table);
    fr_stop_signal stop = {is_stopping, setup->host};
    *table = (fr_ice_table){setup, setup->table->config, fr_arena_new(), .has_strays = true};
    table->catalog = fr_ice_is_rest(table->config) ? fr_ice_rest_catalog(setup, stop)
                                                   : fr_ice_hadoop_catalog(setup, stop);
    fr_code rc = open_table(table, err);
    if (rc != FR_OK) fr_ice_table_close(table);
    *out = rc == FR_OK ? table : NULL;
    return rc;
}

void fr_ice_table_close(fr_ice_table *table) {
    drop_files(table, false);
    FR_EACH (spec, table->specs) fr_avro_schema_free((*spec)->avro);
    fr_parquet_close(table->parquet);
    table->catalog->close(table->catalog);
    fr_arena_free(table->arena);
    free(table);
}

fr_code fr_ice_table_refresh(fr_ice_table *table, fr_error *err) {
    fr_code rc = table->catalog->load(table->catalog, err);
    if (rc != FR_OK) return rc == FR_E_NOT_FOUND ? fail_changed("existence", err) : rc;
    const json_t *metadata = table->catalog->metadata;
    if (!fr_text_equal(fr_ice_text(metadata, "table-uuid"), table->uuid) ||
        fr_ice_number(metadata, "format-version", 0) != 2 ||
        fr_ice_number(metadata, "current-schema-id", 0) != table->schema_id ||
        fr_ice_number(metadata, "default-spec-id", 0) != table->spec->id)
        return fail_changed("definition", err);
    if (fr_ice_current_snapshot_id(metadata) == table->snapshot_id) return FR_OK;
    if (!fr_ice_marker_stands(table)) return fail_changed("record of this job", err);
    return table->depends_on_files ? fail_changed("rows", err) : load_files(table, err);
}
