#include "harness.h"

#include <stdlib.h>
#include <string.h>

#include "core/text.h"
#include "postgres/pgoutput.h"
#include "postgres/values.h"

static const fr_data_type strings[] = {{"element", FR_DATA_STRING}};
static const fr_data_type dates[] = {{"element", FR_DATA_DATE}};
static const fr_data_type rows_of_dates[] = {
    {"element", FR_DATA_ARRAY, .children = dates, .child_count = 1}};
static const fr_data_type columns[] = {
    {"i", FR_DATA_INT64},
    {"s", FR_DATA_STRING},
    {"y", FR_DATA_BYTES},
    {"b", FR_DATA_BOOLEAN},
    {"n", FR_DATA_DECIMAL, 38, 10},
    {"f", FR_DATA_DOUBLE},
    {"d", FR_DATA_DATE},
    {"c", FR_DATA_TIME, 6},
    {"t", FR_DATA_TIMESTAMP_TZ, 6},
    {"z", FR_DATA_TIMESTAMP_NS, 9},
    {"v", FR_DATA_INTERVAL},
    {"a", FR_DATA_ARRAY, .children = strings, .child_count = 1},
    {"m", FR_DATA_ARRAY, .children = rows_of_dates, .child_count = 1},
};
static const fr_schema schema = {columns, FR_COUNT(columns)};

static void check_strings(const fr_vector *vector) {
    for (size_t row = 0; row < vector->count; row++) {
        if (vector->states[row] != FR_VALUE_SET || vector->type->kind != FR_DATA_STRING) continue;
        fr_bytes text = fr_vector_string(vector, row);
        assert(fr_utf8_valid(text.data, text.size));
    }
    if (vector->children) check_strings(vector->children);
}

/* Every cell goes into a column of every type. */
static void convert(fr_pg_converter *converter, fr_batch *batch, const fr_pg_tuple *tuple) {
    FR_EACH (cell, *tuple) {
        size_t row = fr_batch_add_row(batch);
        for (size_t i = 0; i < schema.count; i++) {
            fr_error err;
            if (fr_pg_convert(converter, &batch->columns[i], row, cell->text, &err) != FR_OK)
                assert(err.code == FR_E_DATA && err.message[0]);
        }
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    fr_arena *arena = fr_arena_new();
    fr_batch *batch = fr_batch_new(&schema);
    fr_pg_converter converter = {0};
    fr_pg_event event = {0};
    fr_error err = {0};
    if (fr_pg_parse((fr_bytes){(const char *)data, size}, arena, &event, &err) == FR_OK) {
        FR_EACH (column, event.columns) assert(strlen(column->name) < size);
        convert(&converter, batch, &event.old_row);
        convert(&converter, batch, &event.new_row);
        /* No message is the start of another, so one that is cut short never passes. */
        assert(fr_pg_parse((fr_bytes){(const char *)data, size - 1}, arena, &event, &err) != FR_OK);
    }
    assert(err.message[0] && !err.retryable);

    char *line = memcpy(fr_alloc(size + 1, 1), data, size);
    fr_bytes fields[FR_COUNT(columns)];
    if (fr_pg_add_copied_row(&converter, batch, line, size, fields, schema.count, &err) != FR_OK)
        assert(err.code == FR_E_DATA);
    free(line);

    for (size_t i = 0; i < schema.count; i++) check_strings(&batch->columns[i]);
    fr_pg_converter_free(&converter);
    fr_batch_free(batch);
    fr_arena_free(arena);
    return 0;
}
