#include "store/batch_scan.h"

#include "core/text.h"
#include "store/batch_types.h"

#include <assert.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define SCAN_FUNCTION FR_HIDDEN_PREFIX "batch"

static_assert(sizeof(fr_string) == sizeof(duckdb_string_t), "strings are copied as they lie");
static_assert(sizeof(fr_span) == sizeof(duckdb_list_entry), "spans are copied as they lie");
static_assert(sizeof(fr_interval) == sizeof(duckdb_interval), "intervals are copied as they lie");

/* SQL names a relation by a number that is looked up, never by an address. */
typedef struct relation {
    struct relation *next;
    int64_t id;
    const fr_batch **batches;
    size_t count;
} relation;

struct fr_batch_scan {
    relation rows;
};

static pthread_mutex_t offered_lock = PTHREAD_MUTEX_INITIALIZER;
static relation *offered;
static int64_t last_id;

static void offer(relation *self, const fr_batch *const *batches, size_t count) {
    self->batches = fr_alloc(count, sizeof(fr_batch *));
    memcpy(self->batches, batches, count * sizeof(fr_batch *));
    self->count = count;
    pthread_mutex_lock(&offered_lock);
    self->id = ++last_id;
    self->next = offered;
    offered = self;
    pthread_mutex_unlock(&offered_lock);
}

static void withdraw(relation *self) {
    pthread_mutex_lock(&offered_lock);
    relation **link = &offered;
    while (*link != self) link = &(*link)->next;
    *link = self->next;
    pthread_mutex_unlock(&offered_lock);
    free(self->batches);
}

static const relation *find_relation(int64_t id) {
    pthread_mutex_lock(&offered_lock);
    const relation *found = offered;
    while (found && found->id != id) found = found->next;
    pthread_mutex_unlock(&offered_lock);
    return found;
}

fr_batch_scan *fr_batch_scan_open(const fr_batch *const *batches, size_t count) {
    assert(count > 0);
    fr_batch_scan *scan = FR_NEW(fr_batch_scan);
    offer(&scan->rows, batches, count);
    return scan;
}

void fr_batch_scan_close(fr_batch_scan *scan) {
    if (!scan) return;
    withdraw(&scan->rows);
    free(scan);
}

void fr_batch_scan_sql(fr_sql *sql, const fr_batch_scan *scan) {
    FR_SQL(sql, SCAN_FUNCTION "(%D)", scan->rows.id);
}

static void copy_vector(duckdb_vector to, const fr_vector *from, size_t first, size_t count);

/* Copies the run of items that these rows refer to, and makes their offsets count from it. */
static void copy_items(duckdb_vector to, const fr_vector *from, size_t count) {
    fr_span *spans = duckdb_vector_get_data(to);
    uint64_t low = UINT64_MAX;
    uint64_t high = 0;
    for (size_t i = 0; i < count; i++) {
        if (spans[i].length == 0) continue;
        low = FR_MIN(low, spans[i].offset);
        high = FR_MAX(high, spans[i].offset + spans[i].length);
    }
    for (size_t i = 0; i < count; i++)
        spans[i].offset = spans[i].length ? spans[i].offset - low : 0;
    if (high == 0) return;
    duckdb_list_vector_reserve(to, high - low);
    duckdb_list_vector_set_size(to, high - low);
    duckdb_vector items = duckdb_list_vector_get_child(to);
    if (from->type->kind == FR_DATA_ARRAY) {
        copy_vector(items, from->children, low, high - low);
        return;
    }
    for (size_t i = 0; i < 2; i++)
        copy_vector(duckdb_struct_vector_get_child(items, i), &from->children[i], low, high - low);
}

static void copy_vector(duckdb_vector to, const fr_vector *from, size_t first, size_t count) {
    size_t width = from->width;
    char *values = width ? duckdb_vector_get_data(to) : NULL;
    if (values) memcpy(values, (const char *)from->values + first * width, count * width);
    const uint8_t *states = from->states + first;
    bool all_set = states[0] == FR_VALUE_SET && memcmp(states, states + 1, count - 1) == 0;
    if (!all_set) {
        duckdb_vector_ensure_validity_writable(to);
        uint64_t *valid = duckdb_vector_get_validity(to);
        for (size_t i = 0; i < count; i++) {
            if (states[i] == FR_VALUE_SET) continue;
            valid[i / 64] &= ~(UINT64_C(1) << (i % 64));
            if (values) memset(values + i * width, 0, width);
        }
    }
    if (from->type->kind == FR_DATA_ROW) {
        for (size_t i = 0; i < from->type->child_count; i++)
            copy_vector(duckdb_struct_vector_get_child(to, i), &from->children[i], first, count);
    } else if (from->children) {
        copy_items(to, from, count);
    }
}

static void add_result_column(duckdb_bind_info info, const fr_data_type *type) {
    duckdb_logical_type logical = fr_data_type_logical(type);
    duckdb_bind_add_result_column(info, type->name, logical);
    duckdb_destroy_logical_type(&logical);
}

static const char closed_message[] = "the batch is no longer there";

static void bind_scan(duckdb_bind_info info) {
    duckdb_value parameter = duckdb_bind_get_parameter(info, 0);
    int64_t *id = FR_NEW(int64_t);
    *id = duckdb_get_int64(parameter);
    duckdb_destroy_value(&parameter);
    duckdb_bind_set_bind_data(info, id, free);
    const relation *source = find_relation(*id);
    if (!source) {
        duckdb_bind_set_error(info, closed_message);
        return;
    }
    fr_schema schema = source->batches[0]->schema;
    for (size_t i = 0; i < schema.count; i++) add_result_column(info, &schema.columns[i]);
    add_result_column(info, &(fr_data_type){FR_BATCH_CHANGE, FR_DATA_UINT8});
    add_result_column(info, &(fr_data_type){FR_BATCH_ROW, FR_DATA_INT64});
    size_t rows = 0;
    for (size_t i = 0; i < source->count; i++) rows += source->batches[i]->rows;
    duckdb_bind_set_cardinality(info, rows, true);
}

typedef struct scan_state {
    const relation *source;
    size_t batch, row;
    int64_t rows_given;
    size_t column_count;
    size_t columns[];
} scan_state;

static void start_scan(duckdb_init_info info) {
    const relation *source = find_relation(*(int64_t *)duckdb_init_get_bind_data(info));
    if (!source) {
        duckdb_init_set_error(info, closed_message);
        return;
    }
    size_t count = duckdb_init_get_column_count(info);
    scan_state *state = fr_alloc(1, sizeof *state + count * sizeof(size_t));
    state->source = source;
    state->column_count = count;
    for (size_t i = 0; i < count; i++) state->columns[i] = duckdb_init_get_column_index(info, i);
    duckdb_init_set_init_data(info, state, free);
    duckdb_init_set_max_threads(info, 1); /* which keeps the rows in order */
}

static void continue_scan(duckdb_function_info info, duckdb_data_chunk chunk) {
    scan_state *state = duckdb_function_get_init_data(info);
    const relation *source = state->source;
    while (state->batch < source->count && state->row == source->batches[state->batch]->rows) {
        state->batch++;
        state->row = 0;
    }
    if (state->batch == source->count) {
        duckdb_data_chunk_set_size(chunk, 0);
        return;
    }
    const fr_batch *batch = source->batches[state->batch];
    size_t count = FR_MIN(batch->rows - state->row, duckdb_vector_size());
    for (size_t i = 0; i < state->column_count; i++) {
        duckdb_vector vector = duckdb_data_chunk_get_vector(chunk, i);
        size_t column = state->columns[i];
        if (column < batch->schema.count) {
            copy_vector(vector, &batch->columns[column], state->row, count);
        } else if (column == batch->schema.count) {
            memcpy(duckdb_vector_get_data(vector), batch->changes + state->row, count);
        } else if (column == batch->schema.count + 1) {
            int64_t *numbers = duckdb_vector_get_data(vector);
            for (size_t row = 0; row < count; row++)
                numbers[row] = state->rows_given + (int64_t)row;
        }
    }
    duckdb_data_chunk_set_size(chunk, count);
    state->row += count;
    state->rows_given += (int64_t)count;
}

fr_code fr_batch_scan_register(duckdb_connection connection, fr_error *err) {
    duckdb_table_function function = duckdb_create_table_function();
    duckdb_logical_type bigint = duckdb_create_logical_type(DUCKDB_TYPE_BIGINT);
    duckdb_table_function_set_name(function, SCAN_FUNCTION);
    duckdb_table_function_add_parameter(function, bigint);
    duckdb_table_function_set_bind(function, bind_scan);
    duckdb_table_function_set_init(function, start_scan);
    duckdb_table_function_set_function(function, continue_scan);
    duckdb_table_function_supports_projection_pushdown(function, true);
    duckdb_state state = duckdb_register_table_function(connection, function);
    duckdb_destroy_logical_type(&bigint);
    duckdb_destroy_table_function(&function);
    if (state == DuckDBSuccess) return FR_OK;
    return fr_fail(err, FR_E_INTERNAL, NULL, "DuckDB did not take the function " SCAN_FUNCTION);
}
