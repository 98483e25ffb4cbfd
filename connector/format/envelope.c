#include "format/envelope.h"

#include "core/batch_truncation.h"

#include <stdlib.h>
#include <string.h>

const fr_format_metadata fr_debezium_metadata[] = {
    {"schema", "STRING", "The schema that the message includes, as JSON."},
    {"ingestion-timestamp", "TIMESTAMP_LTZ(3)", "When Debezium read the change."},
    {"source.timestamp", "TIMESTAMP_LTZ(3)", "When the database made the change."},
    {"source.database", "STRING", "The database that changed."},
    {"source.schema", "STRING", "The schema that changed."},
    {"source.table", "STRING", "The table that changed."},
    {"source.properties", "MAP<STRING, STRING>", "All that the event says of its source."},
    {0},
};

/* Where each key's value lies in an event, Debezium's or Canal's. */
static const fr_json_token *find_metadata(const char *key, const fr_json_token *event) {
    static const char *const paths[][3] = {
        {"ingestion-timestamp", "ts_ms"},
        {"ingestion-timestamp", "ts"},
        {"event-timestamp", "es"},
        {"source.timestamp", "source", "ts_ms"},
        {"source.database", "source", "db"},
        {"source.schema", "source", "schema"},
        {"source.table", "source", "table"},
        {"source.properties", "source"},
        {"database", "database"},
        {"table", "table"},
        {"sql-type", "sqlType"},
        {"pk-names", "pkNames"},
    };
    for (size_t i = 0; i < FR_COUNT(paths); i++) {
        if (strcmp(paths[i][0], key) != 0) continue;
        const fr_json_token *value = fr_json_member(event, paths[i][1]);
        if (paths[i][2]) value = fr_json_member(value, paths[i][2]);
        if (value) return value;
    }
    return NULL;
}

fr_code fr_envelope_metadata_init(fr_envelope_metadata *metadata, const fr_format_setup *setup,
                                  fr_error *err) {
    fr_format_column *columns = fr_alloc(setup->column_count, sizeof *columns);
    *metadata = (fr_envelope_metadata){.columns = columns};
    fr_format_setup by_key = {.schema = setup->schema, .columns = columns};
    for (size_t i = 0; i < setup->column_count; i++) {
        const fr_format_column *column = &setup->columns[i];
        if (column->metadata_key)
            columns[by_key.column_count++] =
                (fr_format_column){column->index, column->metadata_key};
    }
    if (by_key.column_count == 0) return FR_OK;
    FR_TRY(fr_json_rows_new(&(fr_json_config){0}, &by_key, "", &metadata->rows, err));
    fr_json_rows_rules(metadata->rows)->epoch_unit = FR_NANOS_A_SECOND / 1000;
    return FR_OK;
}

void fr_envelope_metadata_free(fr_envelope_metadata *metadata) {
    fr_json_rows_free(metadata->rows);
    free(metadata->columns);
}

fr_code fr_envelope_metadata_fill(const fr_envelope_metadata *metadata, const fr_json_token *event,
                                  const fr_json_token *schema, fr_batch *batch, size_t first,
                                  fr_error *err) {
    if (!metadata->rows) return FR_OK;
    const fr_targets *targets = fr_json_rows_targets(metadata->rows);
    for (const fr_target *target = targets->items; target < targets->items + targets->count;
         target++) {
        const char *key = target->name.data;
        const fr_json_token *value =
            strcmp(key, "schema") == 0 ? schema : find_metadata(key, event);
        fr_vector *vector = &batch->columns[target->index];
        vector->seen = true;
        for (size_t row = first; value && row < batch->rows; row++) {
            if (fr_json_rows_put(metadata->rows, target, value, vector, row, err) != FR_OK)
                return fr_json_rows_failed(metadata->rows, target, vector, row, err);
        }
    }
    return FR_OK;
}

fr_code fr_envelope_refuse_truncate(fr_error *err) {
    return fr_fail(
        err, FR_E_DATA, "Delete the rows that came before it yourself.",
        "the source's table was truncated, which is followed only in Debezium's events on a "
        "topic of one partition");
}

bool fr_debezium_is_placeholder(fr_bytes text) {
    static const char placeholder[] = "__debezium_unavailable_value";
    return text.size == sizeof placeholder - 1 && memcmp(text.data, placeholder, text.size) == 0;
}

static bool is_unavailable(const fr_vector *vector, size_t row) {
    fr_data_kind kind = vector->type->kind;
    if (vector->states[row] != FR_VALUE_SET) return vector->states[row] == FR_VALUE_UNCHANGED;
    if (kind == FR_DATA_STRING || kind == FR_DATA_BYTES)
        return fr_debezium_is_placeholder(fr_vector_string(vector, row));
    if (kind != FR_DATA_ARRAY && kind != FR_DATA_MAP) return false;
    fr_span span = FR_VECTOR_GET(vector, fr_span, row);
    return span.length == 1 && is_unavailable(vector->children, span.offset);
}

static fr_code add_image(const fr_debezium_event *event, fr_change change,
                         const fr_targets *targets, fr_batch *batch, fr_error *err) {
    bool after = change == FR_CHANGE_INSERT || change == FR_CHANGE_UPDATE_AFTER;
    if (!(after ? event->has_after : event->has_before))
        return fr_fail(err, FR_E_DATA,
                       after ? NULL : "In PostgreSQL, give the table a REPLICA IDENTITY.",
                       "the event's operation is %s, but its \"%s\" is null",
                       fr_excerpt_of(event->operation).text, after ? "after" : "before");
    size_t row = fr_batch_add_row(batch);
    batch->changes[row] = (uint8_t)change;
    FR_TRY(event->read_image(event->context, after, batch, row, err));
    for (size_t i = 0; i < targets->count; i++) {
        fr_vector *vector = &batch->columns[targets->items[i].index];
        if (!is_unavailable(vector, row)) continue;
        /* Without REPLICA IDENTITY FULL, the row before has NULL for all but its key. */
        if (change == FR_CHANGE_UPDATE_AFTER && event->has_before &&
            vector->states[row - 1] == FR_VALUE_SET) {
            fr_vector_copy(vector, row, vector, row - 1);
        } else {
            fr_vector_set_null(vector, row);
            if (after) vector->states[row] = FR_VALUE_UNCHANGED;
        }
    }
    return FR_OK;
}

fr_code fr_debezium_add_rows(const fr_debezium_event *event, const fr_targets *targets,
                             fr_batch *batch, fr_error *err) {
    switch (event->operation.size == 1 ? event->operation.data[0] : '?') {
    case 'c':
    case 'r': return add_image(event, FR_CHANGE_INSERT, targets, batch, err);
    case 'd': return add_image(event, FR_CHANGE_DELETE, targets, batch, err);
    case 'u':
        if (event->has_before)
            FR_TRY(add_image(event, FR_CHANGE_UPDATE_BEFORE, targets, batch, err));
        return add_image(event, FR_CHANGE_UPDATE_AFTER, targets, batch, err);
    case 't': fr_batch_mark_truncation(batch); return fr_envelope_refuse_truncate(err);
    case 'm': return FR_OK; /* a note that someone wrote to the log, about no table */
    default: break;
    }
    if (!event->operation.data)
        return fr_fail(err, FR_E_DATA, NULL, "it is not a Debezium event: it has no \"op\"");
    return fr_fail(err, FR_E_DATA, NULL, "%s is not one of Debezium's operations",
                   fr_excerpt_of(event->operation).text);
}
