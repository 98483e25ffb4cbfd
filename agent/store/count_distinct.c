#include "store/count_distinct.h"

#include <stdlib.h>
#include <string.h>

#include "store/engine.h"

/* A group's values as they came. They are hashed only at the end, one group at a time, which keeps
 * the hash table in the processor's cache. */
typedef struct group {
    int64_t *values;
    size_t count, capacity;
} group;

static idx_t group_size(duckdb_function_info info) {
    (void)info;
    return sizeof(group);
}

static void start_group(duckdb_function_info info, duckdb_aggregate_state state) {
    (void)info;
    *(group *)state = (group){0};
}

static void free_groups(duckdb_aggregate_state *states, idx_t count) {
    for (idx_t i = 0; i < count; i++) free(((group *)states[i])->values);
}

static void make_room(group *of, size_t extra) {
    if (of->count + extra <= of->capacity) return;
    of->capacity = FR_MAX(of->count + extra, of->capacity * 2);
    of->values = fr_realloc(of->values, of->capacity, sizeof(int64_t));
}

static void add_rows(duckdb_function_info info, duckdb_data_chunk input,
                     duckdb_aggregate_state *states) {
    (void)info;
    duckdb_vector column = duckdb_data_chunk_get_vector(input, 0);
    const int64_t *values = duckdb_vector_get_data(column);
    const uint64_t *valid = duckdb_vector_get_validity(column);
    idx_t count = duckdb_data_chunk_get_size(input);
    for (idx_t row = 0; row < count; row++) {
        if (valid && !(valid[row / 64] >> (row % 64) & 1)) continue;
        group *of = (group *)states[row];
        make_room(of, 1);
        of->values[of->count++] = values[row];
    }
}

static void combine_groups(duckdb_function_info info, duckdb_aggregate_state *sources,
                           duckdb_aggregate_state *targets, idx_t count) {
    (void)info;
    for (idx_t i = 0; i < count; i++) {
        const group *source = (const group *)sources[i];
        group *target = (group *)targets[i];
        if (source->count == 0) continue;
        make_room(target, source->count);
        memcpy(target->values + target->count, source->values, source->count * sizeof(int64_t));
        target->count += source->count;
    }
}

static uint64_t mix(uint64_t value) {
    value = (value ^ value >> 32) * UINT64_C(0x9e3779b97f4a7c15);
    value = (value ^ value >> 29) * UINT64_C(0x9e3779b97f4a7c15);
    return value ^ value >> 32;
}

static int64_t count_values(const group *of) {
    if (of->count < 2) return (int64_t)of->count;
    size_t size = 4;
    while (size < of->count + of->count / 2) size *= 2;
    int64_t *slots = fr_alloc(size, sizeof(int64_t));
    int64_t found = 0;
    bool has_zero = false; /* which marks a free slot */
    for (size_t i = 0; i < of->count; i++) {
        int64_t value = of->values[i];
        size_t slot = mix((uint64_t)value) & (size - 1);
        while (slots[slot] != 0 && slots[slot] != value) slot = (slot + 1) & (size - 1);
        has_zero |= value == 0;
        found += value != 0 && slots[slot] == 0;
        slots[slot] = value;
    }
    free(slots);
    return found + has_zero;
}

static void finish_groups(duckdb_function_info info, duckdb_aggregate_state *states,
                          duckdb_vector result, idx_t count, idx_t offset) {
    (void)info;
    int64_t *counts = duckdb_vector_get_data(result);
    for (idx_t i = 0; i < count; i++) counts[offset + i] = count_values((const group *)states[i]);
}

fr_code fr_count_distinct_register(fr_conn *conn, fr_error *err) {
    duckdb_aggregate_function function = duckdb_create_aggregate_function();
    duckdb_logical_type bigint = duckdb_create_logical_type(DUCKDB_TYPE_BIGINT);
    duckdb_aggregate_function_set_name(function, FR_COUNT_DISTINCT);
    duckdb_aggregate_function_add_parameter(function, bigint);
    duckdb_aggregate_function_set_return_type(function, bigint);
    duckdb_aggregate_function_set_functions(function, group_size, start_group, add_rows,
                                            combine_groups, finish_groups);
    duckdb_aggregate_function_set_destructor(function, free_groups);
    duckdb_aggregate_function_set_special_handling(function);
    duckdb_state state = duckdb_register_aggregate_function(conn->handle, function);
    duckdb_destroy_logical_type(&bigint);
    duckdb_destroy_aggregate_function(&function);
    if (state == DuckDBSuccess) return FR_OK;
    return fr_fail(err, FR_E_INTERNAL, NULL, "cannot register " FR_COUNT_DISTINCT);
}
