#include "iceberg/marker.h"

#include <stdio.h>

#include "iceberg/metadata.h"

#define WRITER "freshet.writer"
#define CURSOR "freshet.cursor"

typedef struct property_name {
    char text[sizeof CURSOR + FR_WRITER_SIZE];
} property_name;

static property_name property_of(const fr_ice_table *table) {
    property_name name;
    snprintf(name.text, sizeof name.text, CURSOR ".%s", table->setup->writer);
    return name;
}

static const char *cursor_in(const fr_ice_table *table, const json_t *snapshot) {
    const json_t *summary = json_object_get(snapshot, "summary");
    bool is_ours = fr_text_equal(fr_ice_text(summary, WRITER), table->setup->writer);
    return is_ours ? fr_ice_text(summary, CURSOR) : NULL;
}

/* "" if there is none. A rollback leaves the property as it was, so that counts only if the
 * snapshot that set it has expired, or lies before those that the current one is known to follow.
 */
static const char *recorded_cursor(const fr_ice_table *table) {
    const json_t *metadata = table->catalog->metadata;
    int64_t oldest = 0;
    for (const json_t *snapshot = fr_ice_current_snapshot(metadata); snapshot;
         snapshot = fr_ice_parent(metadata, snapshot)) {
        if (cursor_in(table, snapshot)) return cursor_in(table, snapshot);
        oldest = fr_ice_number(snapshot, "sequence-number", 0);
    }
    FR_ICE_EACH(snapshot, json_object_get(metadata, "snapshots")) {
        if (cursor_in(table, snapshot) && fr_ice_number(snapshot, "sequence-number", 0) > oldest)
            return "";
    }
    const char *cursor = fr_ice_property(metadata, property_of(table).text);
    return cursor ? cursor : "";
}

fr_code fr_ice_marker_excuse(const fr_ice_table *table, fr_error *err) {
    if (!table->setup->completed || table->config->trusts_agent) return FR_OK;
    return fr_fail(
        err, FR_E_GAP,
        "It was dropped or rolled back, or the table here now points elsewhere. To go on "
        "from the last delivery on record, set 'sink.on-missing-marker' = 'continue'.",
        "the Iceberg table %s.%s does not have what was last delivered",
        fr_ice_database(table->setup), fr_ice_table_name(table->setup));
}

fr_code fr_ice_marker_recover(fr_ice_table *table, fr_error *err) {
    const char *cursor = recorded_cursor(table);
    const char *last = fr_ice_property(table->catalog->metadata, property_of(table).text);
    fr_text_copy(table->cursor, sizeof table->cursor, cursor);
    bool is_rolled_back = last && table->setup->completed && !fr_text_equal(last, cursor);
    /* A rollback of only what the agent has not heard of yet does no harm. */
    if (!*cursor || (is_rolled_back && !fr_text_equal(cursor, table->setup->completed)))
        return fr_ice_marker_excuse(table, err);
    fr_sink_completed(table->setup->host, cursor);
    return FR_OK;
}

bool fr_ice_marker_stands(const fr_ice_table *table) {
    return fr_text_equal(recorded_cursor(table), table->cursor);
}

void fr_ice_marker_write(const fr_ice_table *table, const char *cursor, json_t *summary,
                         json_t *updates) {
    json_object_set_new(summary, WRITER, json_string(table->setup->writer));
    json_object_set_new(summary, CURSOR, json_string(cursor));
    /* Or a task that inserts each minute would add a property each minute. */
    if (table->setup->once) return;
    json_array_append_new(updates, json_pack("{ss s{ss}}", "action", "set-properties", "updates",
                                             property_of(table).text, cursor));
}
