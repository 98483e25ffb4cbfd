#include "iceberg/changes.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/log.h"
#include "iceberg/index.h"
#include "iceberg/new_file.h"

enum { ROWS_BETWEEN_LOOKS = 256 };
#define NO_ROW SIZE_MAX

struct fr_ice_changes {
    fr_ice_table *table;
    const fr_ice_origin *origins;
    fr_ice_index *index;
    bool has_key;
    bool must_clear; /* the table's rows are to go in this writer's first commit */
    fr_batch *rows;  /* with the table's schema */
};

static bool is_in_key(const fr_connector_table *table, const char *name) {
    for (size_t i = 0; i < table->primary_key.count; i++) {
        if (fr_name_equal(table->primary_key.items[i], name)) return true;
    }
    return false;
}

fr_ice_changes *fr_ice_changes_new(fr_ice_table *table) {
    const fr_sink_setup *setup = table->setup;
    fr_schema types = table->schema.types;
    fr_ice_changes *self = FR_NEW(fr_ice_changes);
    *self = (fr_ice_changes){
        table,
        fr_ice_origins(types, setup->schema, table->arena),
        .has_key = setup->input == FR_SINK_UPSERTS,
        .must_clear =
            table->config->overwrites && !setup->once && !setup->completed && !*table->cursor,
        .rows = fr_batch_new(&types),
    };
    FR_LIST(size_t) telling = {0};
    for (size_t i = 0; i < types.count; i++) {
        if (self->has_key ? is_in_key(setup->table, types.columns[i].name)
                          : self->origins[i].place != FR_NO_COLUMN)
            FR_PUSH(table->arena, telling, i);
    }
    self->index = fr_ice_index_new(table, telling.items, telling.count);
    return self;
}

void fr_ice_changes_free(fr_ice_changes *changes) {
    fr_ice_index_free(changes->index);
    fr_batch_free(changes->rows);
    free(changes);
}

fr_code fr_ice_changes_add(fr_ice_changes *changes, const fr_batch *batch, fr_error *err) {
    for (size_t row = 0; row < batch->rows; row++) {
        FR_TRY(fr_ice_convert_row(changes->origins, batch, row, changes->rows, err));
        size_t count = changes->rows->rows;
        if (count % ROWS_BETWEEN_LOOKS == 0 &&
            fr_batch_bytes(changes->rows) + count * sizeof(fr_ice_hashed) >
                (size_t)changes->table->config->buffer_size)
            FR_TRY(fr_ice_changes_settle(changes, err));
    }
    return FR_OK;
}

/* Changes to one key, or to equal rows, in their order. Those that are not to be written are
 * marked as rows that go. */
static void net_group(fr_ice_changes *self, const fr_ice_hashed *group, size_t count) {
    fr_batch *rows = self->rows;
    size_t last = (size_t)group[count - 1].number;
    int64_t gained = 0;
    for (size_t i = 0; i < count; i++)
        gained += fr_row_goes(rows, (size_t)group[i].number) ? -1 : 1;
    if (self->has_key) gained = !fr_row_goes(rows, last);
    if (self->has_key || gained < 0)
        fr_ice_index_want(self->index, group->hash, self->has_key ? INT64_MAX : -gained, rows,
                          last);
    for (size_t i = count; i-- > 0;) {
        size_t row = (size_t)group[i].number;
        if (!fr_row_goes(rows, row) && gained-- <= 0) rows->changes[row] = FR_CHANGE_DELETE;
    }
}

static fr_code delete_replaced(fr_ice_changes *self, fr_error *err) {
    size_t count = self->rows->rows;
    fr_ice_hashed *order = fr_alloc(count, sizeof *order);
    for (size_t row = 0; row < count; row++)
        order[row] = (fr_ice_hashed){fr_ice_index_hash(self->index, self->rows, row), (int64_t)row};
    fr_ice_sort_hashed(order, count);
    for (size_t start = 0, end = 0; start < count; start = end) {
        while (end < count && fr_ice_hash_equal(order[end].hash, order[start].hash)) end++;
        net_group(self, order + start, end - start);
    }
    free(order);
    int64_t missing = 0;
    FR_TRY(fr_ice_index_delete(self->index, &missing, err));
    if (self->has_key || missing == 0) return FR_OK;
    fr_error_set(
        err, FR_E_GAP, -1,
        "Another writer, or a column's new name or default, has changed them. Give the table "
        "a PRIMARY KEY, set 'sink.on-missing-row' = 'continue', or start over with "
        "'sink.first-commit' = 'overwrite'.",
        "the Iceberg table lacks %" PRId64 " of the rows to delete", missing);
    if (!self->table->config->passes_missing_rows) return FR_E_GAP;
    fr_log(FR_LOG_WARNING, self->table->setup->table->name, "%s", err->message);
    return FR_OK;
}

/* `next` chains the partition's rows. */
static fr_code write_partition(fr_ice_changes *self, const char *text, size_t first,
                               const size_t *next, fr_error *err) {
    json_t *partition = json_loads(text, JSON_ALLOW_NUL, NULL);
    fr_ice_new_file *file = fr_ice_new_file_start(self->table, self->table->spec, partition, NULL);
    fr_code rc = FR_OK;
    for (size_t row = first; rc == FR_OK && row != NO_ROW; row = next[row])
        rc = fr_ice_new_file_add(file, self->rows, row, err);
    rc = fr_ice_new_file_finish(file, rc, err);
    json_decref(partition);
    return rc;
}

static fr_code write_rows(fr_ice_changes *self, fr_error *err) {
    size_t *next = fr_alloc(self->rows->rows, sizeof *next);
    json_t *firsts = json_object(), *first = NULL;
    fr_buffer text = {0};
    fr_code rc = FR_OK;
    for (size_t row = self->rows->rows; row-- > 0;) {
        if (fr_row_goes(self->rows, row)) continue;
        if ((rc = fr_ice_partition_of(self->table->spec, self->rows, row, &text, err))) break;
        first = json_object_get(firsts, text.data);
        next[row] = first ? (size_t)json_integer_value(first) : NO_ROW;
        if (!first) json_object_set_new_nocheck(firsts, text.data, first = json_integer(0));
        json_integer_set(first, (json_int_t)row);
    }
    const char *partition = NULL;
    json_object_foreach (firsts, partition, first) {
        if (rc == FR_OK)
            rc = write_partition(self, partition, (size_t)json_integer_value(first), next, err);
    }
    fr_buffer_free(&text);
    json_decref(firsts);
    free(next);
    return rc;
}

fr_code fr_ice_changes_settle(fr_ice_changes *changes, fr_error *err) {
    fr_ice_table *table = changes->table;
    bool may_delete =
        changes->rows->rows > 0 && (changes->has_key || !fr_batch_only_inserts(changes->rows));
    if (may_delete || changes->must_clear) FR_TRY(fr_ice_table_refresh(table, err));
    if (changes->must_clear) {
        FR_ICE_EACH_FILE(file, table) file->is_removed = true;
        table->depends_on_files = true;
        changes->must_clear = false;
    }
    if (may_delete) FR_TRY(delete_replaced(changes, err));
    if (changes->rows->rows > 0) FR_TRY(write_rows(changes, err));
    fr_batch_clear(changes->rows);
    return FR_OK;
}
