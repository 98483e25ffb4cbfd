#include "iceberg/metadata.h"

#include "core/clock.h"
#include "core/file_writer.h"
#include "iceberg/partition.h"

enum { USUAL_OLD_VERSIONS = 100 };

json_t *fr_ice_current_schema(const json_t *metadata) {
    return fr_ice_find(json_object_get(metadata, "schemas"), "schema-id",
                       fr_ice_number(metadata, "current-schema-id", 0));
}

json_t *fr_ice_spec_by_id(const json_t *metadata, int64_t id) {
    return fr_ice_find(json_object_get(metadata, "partition-specs"), "spec-id", id);
}

json_t *fr_ice_snapshot_by_id(const json_t *metadata, int64_t id) {
    return fr_ice_find(json_object_get(metadata, "snapshots"), "snapshot-id", id);
}

int64_t fr_ice_current_snapshot_id(const json_t *metadata) {
    return fr_ice_number(metadata, "current-snapshot-id", FR_ICE_NO_SNAPSHOT);
}

json_t *fr_ice_current_snapshot(const json_t *metadata) {
    return fr_ice_snapshot_by_id(metadata, fr_ice_current_snapshot_id(metadata));
}

json_t *fr_ice_parent(const json_t *metadata, const json_t *snapshot) {
    json_t *parent = fr_ice_snapshot_by_id(
        metadata, fr_ice_number(snapshot, "parent-snapshot-id", FR_ICE_NO_SNAPSHOT));
    bool is_older =
        fr_ice_number(parent, "sequence-number", 0) < fr_ice_number(snapshot, "sequence-number", 0);
    return is_older ? parent : NULL;
}

const char *fr_ice_property(const json_t *metadata, const char *name) {
    return fr_ice_text(json_object_get(metadata, "properties"), name);
}

int64_t fr_ice_number_property(const json_t *metadata, const char *name, int64_t otherwise) {
    const char *text = fr_ice_property(metadata, name);
    int64_t value = 0;
    return text && fr_parse_int(text, &value) && value >= 0 ? value : otherwise;
}

int64_t fr_ice_next_time(const json_t *metadata) {
    int64_t now = fr_now() / FR_MILLISECOND;
    return FR_MAX(now, fr_ice_number(metadata, "last-updated-ms", 0));
}

static json_t *new_uuid(void) {
    fr_random_text high = fr_random_name(), low = fr_random_name();
    return json_sprintf("%.8s-%.4s-4%.3s-8%.3s-%.12s", high.text, high.text + 8, high.text + 12,
                        low.text, low.text + 3);
}

json_t *fr_ice_metadata_new(const json_t *request, const char *location) {
    json_t *schema = json_object_get(request, "schema");
    json_t *spec = json_object_get(request, "partition-spec");
    size_t partitions = json_array_size(json_object_get(spec, "fields"));
    // clang-format off
    return json_pack("{si so ss si sI sI si s[O] si s[O] sI si s[{si s[]}] sO s{} s[] s[] s[]}",
        "format-version", 2, "table-uuid", new_uuid(), "location", location,
        "last-sequence-number", 0, "last-updated-ms", (json_int_t)fr_ice_next_time(NULL),
        "last-column-id", (json_int_t)fr_ice_schema_last_id(schema),
        "current-schema-id", 0, "schemas", schema,
        "default-spec-id", 0, "partition-specs", spec,
        "last-partition-id", (json_int_t)(FR_ICE_FIRST_PARTITION_ID - 1 + partitions),
        "default-sort-order-id", 0, "sort-orders", "order-id", 0, "fields",
        "properties", json_object_get(request, "properties"),
        "refs", "snapshots", "snapshot-log", "metadata-log");
    // clang-format on
}

/* The member, which is made if it is missing. */
static json_t *member(json_t *object, const char *key, json_t *(*make)(void)) {
    json_t *found = json_object_get(object, key);
    if (!found || json_is_null(found)) json_object_set_new(object, key, found = make());
    return found;
}

static void remove_snapshot(json_t *metadata, int64_t id) {
    static const char *const lists[] = {"snapshots", "statistics", "partition-statistics"};
    for (size_t i = 0; i < FR_COUNT(lists); i++) {
        json_t *list = json_object_get(metadata, lists[i]);
        for (size_t at = json_array_size(list); at-- > 0;) {
            if (fr_ice_number(json_array_get(list, at), "snapshot-id", ~id) == id)
                json_array_remove(list, at);
        }
    }
    /* The log may have no gap, or a reader by time would take the snapshot before it. */
    json_t *log = json_object_get(metadata, "snapshot-log");
    while (fr_ice_find(log, "snapshot-id", id)) json_array_remove(log, 0);
}

static void move_main(json_t *metadata, const json_t *update) {
    int64_t id = fr_ice_number(update, "snapshot-id", 0);
    json_t *branch = member(member(metadata, "refs", json_object), "main", json_object);
    json_object_set_new(branch, "type", json_string("branch"));
    fr_ice_set_number(branch, "snapshot-id", id);
    fr_ice_set_number(metadata, "current-snapshot-id", id);
    json_array_append_new(
        member(metadata, "snapshot-log", json_array),
        json_pack("{sI sO}", "snapshot-id", (json_int_t)id, "timestamp-ms",
                  json_object_get(fr_ice_snapshot_by_id(metadata, id), "timestamp-ms")));
}

/* Only the updates that this connector makes. */
static void apply(json_t *metadata, const json_t *update) {
    const char *action = fr_ice_text(update, "action");
    if (fr_text_equal(action, "add-schema")) {
        json_array_append(json_object_get(metadata, "schemas"), json_object_get(update, "schema"));
        json_object_set(metadata, "last-column-id", json_object_get(update, "last-column-id"));
    } else if (fr_text_equal(action, "set-current-schema")) {
        const json_t *schemas = json_object_get(metadata, "schemas");
        const json_t *added = json_array_get(schemas, json_array_size(schemas) - 1);
        json_object_set(metadata, "current-schema-id", json_object_get(added, "schema-id"));
    } else if (fr_text_equal(action, "set-properties")) {
        json_object_update(member(metadata, "properties", json_object),
                           json_object_get(update, "updates"));
    } else if (fr_text_equal(action, "add-snapshot")) {
        json_t *snapshot = json_object_get(update, "snapshot");
        json_array_append(member(metadata, "snapshots", json_array), snapshot);
        json_object_set(metadata, "last-sequence-number",
                        json_object_get(snapshot, "sequence-number"));
    } else if (fr_text_equal(action, "set-snapshot-ref")) {
        move_main(metadata, update);
    } else {
        FR_ICE_EACH(id, json_object_get(update, "snapshot-ids"))
        remove_snapshot(metadata, json_integer_value(id));
    }
}

json_t *fr_ice_metadata_updated(const json_t *metadata, const char *file, const json_t *updates) {
    json_t *next = json_deep_copy(metadata);
    FR_ICE_EACH(update, updates) apply(next, update);
    json_t *log = member(next, "metadata-log", json_array);
    json_array_append_new(log,
                          json_pack("{ss sI}", "metadata-file", file, "timestamp-ms",
                                    (json_int_t)fr_ice_number(metadata, "last-updated-ms", 0)));
    int64_t most = fr_ice_number_property(next, FR_ICE_OLD_VERSIONS, USUAL_OLD_VERSIONS);
    while ((int64_t)json_array_size(log) > FR_MAX(most, 1)) json_array_remove(log, 0);
    fr_ice_set_number(next, "last-updated-ms", fr_ice_next_time(metadata));
    return next;
}
