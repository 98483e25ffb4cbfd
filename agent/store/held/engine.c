/* Takes DuckDB's results over as held relations, and lets its statements read those. */
#include "store/engine.h"
#include "store/held/columns.h"

#include <stdlib.h>
#include <string.h>

#define FITS FR_HIDDEN_PREFIX "fits"
#define POUR FR_HIDDEN_PREFIX "pour"

/* DuckDB binds a statement on the thread that starts it. */
static _Thread_local fr_holding *offered;

void fr_holding_offer(fr_holding *holding) {
    offered = holding;
}

/* Sets the flag of each NULL among the first rows of a vector. Returns whether there is one. */
static bool read_nulls(duckdb_vector vector, size_t count, bool *nulls) {
    const uint64_t *valid = duckdb_vector_get_validity(vector);
    bool any = false;
    for (size_t row = 0; valid && row < count; row++) {
        if (valid[row / 64] == UINT64_MAX)
            row |= 63;
        else if (!(valid[row / 64] >> row % 64 & 1))
            any = nulls[row] = true;
    }
    return any;
}

bool fr_held_borrow(const fr_held *shape, duckdb_data_chunk input, size_t first, fr_held *out,
                    void **memory) {
    size_t width = shape->columns.count, count = duckdb_data_chunk_get_size(input);
    fr_held_column *columns = *memory = fr_alloc(width, sizeof *columns + count);
    bool *nulls = (bool *)(columns + width);
    bool typed = true;
    for (size_t i = 0; i < width; i++, nulls += count) {
        duckdb_vector vector = duckdb_data_chunk_get_vector(input, first + i);
        const fr_held_type *type = shape->columns.items[i].type;
        duckdb_logical_type logical = duckdb_vector_get_column_type(vector);
        typed &= duckdb_get_type_id(logical) == type->id &&
                 duckdb_decimal_width(logical) == duckdb_decimal_width(type->logical) &&
                 duckdb_decimal_scale(logical) == duckdb_decimal_scale(type->logical);
        duckdb_destroy_logical_type(&logical);
        columns[i] =
            (fr_held_column){shape->columns.items[i].name, type, duckdb_vector_get_data(vector),
                             read_nulls(vector, count, nulls) ? nulls : NULL};
    }
    *out = (fr_held){.columns = {columns, width}, .count = count};
    return typed;
}

static size_t text_bytes(duckdb_vector vector, size_t count) {
    const duckdb_string_t *strings = duckdb_vector_get_data(vector);
    uint64_t *valid = duckdb_vector_get_validity(vector);
    size_t bytes = 0;
    for (size_t row = 0; row < count; row++)
        if (!valid || duckdb_validity_row_is_valid(valid, row))
            bytes += strings[row].value.inlined.length;
    return bytes;
}

/* About how much memory the first rows of a vector take. */
static size_t weigh(duckdb_vector vector, size_t count) {
    duckdb_logical_type type = duckdb_vector_get_column_type(vector);
    size_t bytes = count * sizeof(duckdb_string_t);
    switch (duckdb_get_type_id(type)) {
    case DUCKDB_TYPE_VARCHAR:
    case DUCKDB_TYPE_BLOB: bytes += text_bytes(vector, count); break;
    case DUCKDB_TYPE_LIST:
    case DUCKDB_TYPE_MAP:
        bytes += weigh(duckdb_list_vector_get_child(vector), duckdb_list_vector_get_size(vector));
        break;
    case DUCKDB_TYPE_ARRAY:
        bytes += weigh(duckdb_array_vector_get_child(vector),
                       count * duckdb_array_type_array_size(type));
        break;
    case DUCKDB_TYPE_STRUCT:
        for (idx_t i = 0; i < duckdb_struct_type_child_count(type); i++)
            bytes += weigh(duckdb_struct_vector_get_child(vector, i), count);
        break;
    default: break;
    }
    duckdb_destroy_logical_type(&type);
    return bytes;
}

/* Passes rows until there are too many. Failing instead would end the transaction, and a LIMIT
 * would put the whole statement on one thread. */
static void pass_while_they_fit(duckdb_function_info info, duckdb_data_chunk input,
                                duckdb_vector output) {
    fr_holding *holding = duckdb_scalar_function_get_bind_data(info);
    size_t count = duckdb_data_chunk_get_size(input);
    size_t bytes = 0;
    for (idx_t i = 0; !holding->overflowed && i < duckdb_data_chunk_get_column_count(input); i++)
        bytes += weigh(duckdb_data_chunk_get_vector(input, i), count);
    holding->incoming_rows += count;
    holding->incoming_bytes += bytes;
    if (holding->incoming_rows > FR_MOST_HELD_ROWS || holding->incoming_bytes > holding->room)
        holding->overflowed = true;
    memset(duckdb_vector_get_data(output), !holding->overflowed, count);
}

/* Copies a vector into its place in a column that has room for `held->count` rows. */
static void take_vector(const fr_held *held, fr_held_column *column, duckdb_vector vector,
                        size_t first, size_t count) {
    fr_arena *arena = held->holding->arena;
    char *values = (char *)fr_held_value(column, first);
    if (column->type->kind == FR_HELD_OPAQUE) {
        for (size_t row = 0; row < count; row++)
            ((fr_held_place *)values)[row] = (fr_held_place){vector, row};
        return;
    }
    size_t width = column->type->width;
    memcpy(values, duckdb_vector_get_data(vector), count * width);
    if (!column->nulls && duckdb_vector_get_validity(vector))
        column->nulls = fr_arena_alloc(arena, held->count, sizeof(bool));
    if (column->nulls && read_nulls(vector, count, (bool *)column->nulls + first))
        for (size_t row = 0; row < count; row++)
            if (column->nulls[first + row]) memset(values + row * width, 0, width);
    for (size_t row = 0; column->type->kind == FR_HELD_STRING && row < count; row++) {
        duckdb_string_t *string = (duckdb_string_t *)values + row;
        if (string->value.inlined.length > sizeof string->value.inlined.inlined)
            string->value.pointer.ptr =
                fr_arena_copy(arena, string->value.pointer.ptr, string->value.pointer.length);
    }
}

/* All its columns but the last, which is FITS. */
static const fr_sql *take_result(fr_holding *holding, duckdb_result *result) {
    fr_arena *arena = holding->arena;
    fr_held held = {holding, .count = duckdb_row_count(result)};
    bool opaque = false;
    for (idx_t i = 0; i + 1 < duckdb_column_count(result); i++) {
        const fr_held_type *type = fr_held_type_new(holding, duckdb_column_logical_type(result, i));
        opaque |= type->kind == FR_HELD_OPAQUE;
        FR_PUSH(arena, held.columns,
                (fr_held_column){fr_arena_strdup(arena, duckdb_column_name(result, i)), type,
                                 fr_arena_alloc(arena, held.count, type->width)});
    }
    size_t taken = 0;
    for (duckdb_data_chunk chunk; taken < held.count && (chunk = duckdb_fetch_chunk(*result));) {
        size_t count = duckdb_data_chunk_get_size(chunk);
        for (size_t i = 0; i < held.columns.count; i++)
            take_vector(&held, &held.columns.items[i], duckdb_data_chunk_get_vector(chunk, i),
                        taken, count);
        taken += count;
        if (opaque)
            FR_PUSH(arena, holding->chunks, chunk);
        else
            duckdb_destroy_data_chunk(&chunk);
    }
    holding->room -= holding->incoming_bytes;
    return taken == held.count ? fr_held_publish(&held) : NULL;
}

fr_code fr_conn_hold(fr_conn *conn, const fr_sql *select, const fr_sql **out, fr_error *err) {
    fr_holding *holding = conn->holding;
    *out = NULL;
    if (!holding || holding->overflowed) return FR_OK;
    holding->incoming_rows = holding->incoming_bytes = 0;
    /* As a column, or DuckDB might test it before the statement's own conditions. */
    fr_sql *guarded =
        FR_SQL_NEW(conn->arena, "FROM (SELECT *, " FITS "(*COLUMNS(*)) AS " FITS " FROM (");
    size_t start = guarded->size;
    FR_SQL(guarded, "%S)) WHERE " FITS, select);
    duckdb_result result;
    fr_code rc = fr_conn_run(conn, guarded, &result, err);
    if (rc == FR_OK && !holding->overflowed) *out = take_result(holding, &result);
    duckdb_destroy_result(&result);
    return rc == FR_OK ? FR_OK : fr_error_within(err, start, select);
}

typedef struct fr_pouring {
    const fr_held_sink *sink;
    pthread_mutex_t lock;
    bool whole;
} fr_pouring;

static void pour_chunk(duckdb_function_info info, duckdb_data_chunk input, duckdb_vector output) {
    fr_pouring *pouring = ((fr_holding *)duckdb_scalar_function_get_bind_data(info))->pouring;
    fr_held rows;
    void *memory = NULL;
    bool typed = fr_held_borrow(pouring->sink->shape, input, 0, &rows, &memory);
    pthread_mutex_lock(&pouring->lock);
    pouring->whole = pouring->whole && typed && pouring->sink->take(pouring->sink->context, &rows);
    pthread_mutex_unlock(&pouring->lock);
    memset(duckdb_vector_get_data(output), false, rows.count);
    free(memory);
}

fr_code fr_conn_pour(fr_conn *conn, const fr_sql *select, const fr_held_sink *sink, bool *whole,
                     fr_error *err) {
    fr_pouring pouring = {sink, PTHREAD_MUTEX_INITIALIZER, true};
    conn->holding->pouring = &pouring;
    fr_code rc = fr_conn_exec(
        conn, FR_SQL_NEW(conn->arena, "SELECT bool_or(" POUR "(*COLUMNS(*))) FROM (%S)", select),
        NULL, err);
    conn->holding->pouring = NULL;
    pthread_mutex_destroy(&pouring.lock);
    *whole = pouring.whole;
    return rc;
}

bool fr_conn_is_holding(const fr_conn *conn) {
    return conn->holding && !conn->holding->overflowed;
}

static const char not_offered[] = "rows that were held in memory are no longer there";

static void bind_scan(duckdb_bind_info info) {
    duckdb_value parameter = duckdb_bind_get_parameter(info, 0);
    size_t number = (size_t)duckdb_get_int32(parameter);
    duckdb_destroy_value(&parameter);
    if (!offered || number >= offered->relations.count) {
        duckdb_bind_set_error(info, not_offered);
        return;
    }
    const fr_held *held = offered->relations.items[number];
    FR_EACH (column, held->columns)
        duckdb_bind_add_result_column(info, column->name, column->type->logical);
    if (held->columns.count == 0) {
        duckdb_logical_type boolean = duckdb_create_logical_type(DUCKDB_TYPE_BOOLEAN);
        duckdb_bind_add_result_column(info, FR_HIDDEN_PREFIX "filler", boolean);
        duckdb_destroy_logical_type(&boolean);
    }
    duckdb_bind_set_bind_data(info, (void *)held, NULL);
    duckdb_bind_set_cardinality(info, held->count, true);
}

typedef struct scan_state {
    size_t next_row, column_count;
    size_t columns[];
} scan_state;

static void start_scan(duckdb_init_info info) {
    size_t count = duckdb_init_get_column_count(info);
    scan_state *state = fr_alloc(1, sizeof *state + count * sizeof(size_t));
    state->column_count = count;
    for (size_t i = 0; i < count; i++) state->columns[i] = duckdb_init_get_column_index(info, i);
    duckdb_init_set_init_data(info, state, free);
    duckdb_init_set_max_threads(info, 1);
}

static void give_opaque(duckdb_vector to, const fr_held_place *places, size_t count) {
    duckdb_selection_vector selection = duckdb_create_selection_vector(count);
    sel_t *rows = duckdb_selection_vector_get_data_ptr(selection);
    for (size_t first = 0, run = 0; first < count; first += run) {
        for (run = 0; first + run < count && places[first + run].vector == places[first].vector;
             run++)
            rows[run] = (sel_t)places[first + run].row;
        duckdb_vector_copy_sel(places[first].vector, to, selection, run, 0, first);
    }
    duckdb_destroy_selection_vector(selection);
}

static void give_vector(duckdb_vector to, const fr_held_column *column, size_t first,
                        size_t count) {
    if (column->type->kind == FR_HELD_OPAQUE) {
        give_opaque(to, (const fr_held_place *)fr_held_value(column, first), count);
        return;
    }
    memcpy(duckdb_vector_get_data(to), fr_held_value(column, first), count * column->type->width);
    if (!column->nulls || !memchr(column->nulls + first, true, count)) return;
    duckdb_vector_ensure_validity_writable(to);
    uint64_t *valid = duckdb_vector_get_validity(to);
    for (size_t row = 0; row < count; row++)
        if (column->nulls[first + row]) valid[row / 64] &= ~(UINT64_C(1) << row % 64);
}

static void continue_scan(duckdb_function_info info, duckdb_data_chunk chunk) {
    const fr_held *held = duckdb_function_get_bind_data(info);
    scan_state *state = duckdb_function_get_init_data(info);
    size_t count = FR_MIN(held->count - state->next_row, duckdb_vector_size());
    for (size_t i = 0; count > 0 && i < state->column_count; i++) {
        duckdb_vector vector = duckdb_data_chunk_get_vector(chunk, i);
        if (state->columns[i] < held->columns.count)
            give_vector(vector, &held->columns.items[state->columns[i]], state->next_row, count);
        else if (state->columns[i] == 0)
            memset(duckdb_vector_get_data(vector), true, count);
    }
    duckdb_data_chunk_set_size(chunk, count);
    state->next_row += count;
}

static bool register_scan(duckdb_connection connection) {
    duckdb_table_function function = duckdb_create_table_function();
    duckdb_logical_type integer = duckdb_create_logical_type(DUCKDB_TYPE_INTEGER);
    duckdb_table_function_set_name(function, FR_HELD_SCAN);
    duckdb_table_function_add_parameter(function, integer);
    duckdb_table_function_set_bind(function, bind_scan);
    duckdb_table_function_set_init(function, start_scan);
    duckdb_table_function_set_function(function, continue_scan);
    duckdb_table_function_supports_projection_pushdown(function, true);
    duckdb_state state = duckdb_register_table_function(connection, function);
    duckdb_destroy_logical_type(&integer);
    duckdb_destroy_table_function(&function);
    return state == DuckDBSuccess;
}

static void *share(void *holding) {
    return holding;
}

static void bind_condition(duckdb_bind_info info) {
    if (!offered) duckdb_scalar_function_bind_set_error(info, not_offered);
    duckdb_scalar_function_set_bind_data(info, offered, NULL);
    duckdb_scalar_function_set_bind_data_copy(info, share);
}

static bool register_condition(duckdb_connection connection, const char *name,
                               duckdb_scalar_function_t body, bool is_volatile) {
    duckdb_scalar_function function = duckdb_create_scalar_function();
    duckdb_logical_type any = duckdb_create_logical_type(DUCKDB_TYPE_ANY);
    duckdb_logical_type boolean = duckdb_create_logical_type(DUCKDB_TYPE_BOOLEAN);
    duckdb_scalar_function_set_name(function, name);
    duckdb_scalar_function_set_varargs(function, any);
    duckdb_scalar_function_set_return_type(function, boolean);
    duckdb_scalar_function_set_special_handling(function);
    if (is_volatile) duckdb_scalar_function_set_volatile(function);
    duckdb_scalar_function_set_bind(function, bind_condition);
    duckdb_scalar_function_set_function(function, body);
    duckdb_state state = duckdb_register_scalar_function(connection, function);
    duckdb_destroy_logical_type(&boolean);
    duckdb_destroy_logical_type(&any);
    duckdb_destroy_scalar_function(&function);
    return state == DuckDBSuccess;
}

fr_code fr_held_register(duckdb_connection connection, fr_error *err) {
    if (register_scan(connection) &&
        register_condition(connection, FITS, pass_while_they_fit, true) &&
        register_condition(connection, POUR, pour_chunk, true) &&
        register_condition(connection, FR_HELD_TEST, fr_held_run_test, false))
        return FR_OK;
    return fr_fail(err, FR_E_INTERNAL, NULL, "DuckDB did not take the functions for held rows");
}
