#include "store/look_up.h"

#include <stdlib.h>
#include <string.h>

#include "core/text.h"
#include "store/batch_scan.h"
#include "store/batch_types.h"
#include "store/engine.h"

/* Past either of these a lookup waits where it is. Each lookup whose keys come from another's
 * answers takes a round; one whose keys are random would take them for ever. */
enum { MOST_ROUNDS = 8, MOST_KEYS_PUT_OFF = 500000 };

/* Keys of one table that a call was given. */
typedef struct asking {
    const fr_catalog *catalog;
    const fr_object *table;
    fr_arena *arena;
    fr_schema schema;
    fr_batch *keys;
} asking;

typedef struct table_answers {
    int64_t id, revision;
    fr_answers answers;
} table_answers;

typedef struct fr_put_off {
    pthread_mutex_t lock;
    fr_arena *arena;
    FR_LIST(asking) waiting;
    FR_LIST(table_answers) known;
    size_t keys, rounds;
} fr_put_off;

void fr_store_set_answerer(fr_store *store, fr_answerer answerer, void *context) {
    store->answerer = answerer;
    store->answerer_context = context;
}

bool fr_conn_is_cancelled(fr_conn *conn) {
    fr_error ignored;
    pthread_mutex_lock(&conn->store->lock);
    fr_code rc = fr_conn_check_cancelled(conn, &ignored);
    pthread_mutex_unlock(&conn->store->lock);
    return rc != FR_OK;
}

static void release(asking *asked) {
    fr_batch_free(asked->keys);
    fr_arena_free(asked->arena);
    fr_catalog_release(asked->catalog);
}

static fr_code ask(fr_conn *conn, const asking *asked, bool is_urgent, fr_answers *answers,
                   fr_error *err) {
    const fr_store *store = conn->store;
    if (!store->answerer || asked->keys->rows == 0) return FR_OK;
    const fr_question question = {conn, asked->table, asked->keys, is_urgent, answers};
    if (store->answerer(store->answerer_context, &question, err) == FR_OK) return FR_OK;
    return fr_error_context(err, "cannot look rows up in %s",
                            fr_object_label(asked->arena, asked->table));
}

static fr_answers *known_of(fr_put_off *put_off, const fr_object *table) {
    FR_EACH (known, put_off->known)
        if (known->id == table->id && known->revision == table->revision) return &known->answers;
    FR_PUSH(put_off->arena, put_off->known, {table->id, table->revision});
    return &put_off->known.items[put_off->known.count - 1].answers;
}

void fr_look_ups_allow_putting_off(fr_conn *conn) {
    conn->put_off = FR_NEW(fr_put_off);
    conn->put_off->arena = fr_arena_new();
    pthread_mutex_init(&conn->put_off->lock, NULL);
}

bool fr_look_ups_are_put_off(const fr_conn *conn) {
    return conn->put_off && conn->put_off->waiting.count > 0;
}

fr_code fr_look_ups_catch_up(fr_conn *conn, fr_error *err) {
    fr_put_off *put_off = conn->put_off;
    fr_code rc = FR_OK;
    FR_EACH (asked, put_off->waiting) {
        if (rc == FR_OK) rc = ask(conn, asked, false, known_of(put_off, asked->table), err);
        release(asked);
    }
    put_off->waiting.count = 0;
    put_off->rounds++;
    return rc;
}

void fr_look_ups_finish(fr_conn *conn) {
    fr_put_off *put_off = conn->put_off;
    FR_EACH (asked, put_off->waiting) release(asked);
    FR_EACH (known, put_off->known) fr_answers_free(&known->answers);
    pthread_mutex_destroy(&put_off->lock);
    fr_arena_free(put_off->arena);
    free(put_off);
    conn->put_off = NULL;
}

/* Takes the keys over if it puts them off. */
static fr_code ask_or_put_off(fr_conn *conn, asking *asked, fr_answers *answers, fr_error *err) {
    fr_put_off *put_off = conn->put_off;
    if (!put_off || asked->keys->rows == 0) return ask(conn, asked, false, answers, err);
    pthread_mutex_lock(&put_off->lock);
    bool has_room = put_off->rounds < MOST_ROUNDS && put_off->keys < MOST_KEYS_PUT_OFF;
    bool is_in_vain = put_off->waiting.count > 0;
    pthread_mutex_unlock(&put_off->lock);
    if (!is_in_vain || !has_room) {
        fr_code rc = ask(conn, asked, has_room, answers, err);
        if (rc == FR_OK || !has_room || !err->retryable || fr_conn_is_cancelled(conn)) return rc;
    }
    pthread_mutex_lock(&put_off->lock);
    FR_PUSH(put_off->arena, put_off->waiting, *asked);
    put_off->keys += asked->keys->rows;
    pthread_mutex_unlock(&put_off->lock);
    asked->keys = NULL;
    return FR_OK;
}

static bool recall(fr_put_off *put_off, const fr_object *table, const fr_buffer *key,
                   fr_answer *into) {
    if (!put_off) return false;
    pthread_mutex_lock(&put_off->lock);
    const fr_answer *known = fr_answers_find(known_of(put_off, table), key);
    if (known && known->rows > 0) fr_buffer_add(&into->cells, known->cells.data, known->cells.size);
    if (known) into->rows = known->rows;
    pthread_mutex_unlock(&put_off->lock);
    return known != NULL;
}

/* ALTER TABLE may have come between compiling the statement and running it. */
static bool has_type(duckdb_vector vector, const fr_data_type *type) {
    duckdb_logical_type given = duckdb_vector_get_column_type(vector);
    duckdb_logical_type wanted = fr_data_type_logical(type);
    bool is_same = duckdb_get_type_id(given) == duckdb_get_type_id(wanted) &&
                   duckdb_decimal_width(given) == duckdb_decimal_width(wanted) &&
                   duckdb_decimal_scale(given) == duckdb_decimal_scale(wanted);
    duckdb_destroy_logical_type(&given);
    duckdb_destroy_logical_type(&wanted);
    return is_same;
}

static fr_code read_schema(asking *asked, duckdb_data_chunk input, fr_error *err) {
    static const char hint[] = "Run the statement again.";
    const int64_t *id = duckdb_vector_get_data(duckdb_data_chunk_get_vector(input, 0));
    if (!(asked->table = fr_catalog_by_id(asked->catalog, *id)))
        return fr_fail(err, FR_E_CONFLICT, hint, "a table to look rows up in has been dropped");
    size_t count = duckdb_data_chunk_get_column_count(input) / 2;
    fr_data_type *types = fr_arena_alloc(asked->arena, count, sizeof *types);
    for (size_t i = 0; i < count; i++) {
        duckdb_string_t *text =
            duckdb_vector_get_data(duckdb_data_chunk_get_vector(input, 2 * i + 1));
        const fr_column *column =
            fr_object_column(asked->table, fr_arena_copy(asked->arena, duckdb_string_t_data(text),
                                                         duckdb_string_t_length(*text)));
        if (column) FR_TRY(fr_data_type_of_column(asked->arena, column, &types[i], err));
        if (!column || !has_type(duckdb_data_chunk_get_vector(input, 2 * i + 2), &types[i]))
            return fr_fail(err, FR_E_CONFLICT, hint, "the columns of %s have changed",
                           asked->table->name);
    }
    asked->schema = (fr_schema){types, count};
    asked->keys = fr_batch_new(&asked->schema);
    return FR_OK;
}

/* Points each row at its key's answer, and leaves in the batch the keys that have yet to get one.
 */
static fr_code gather_keys(fr_conn *conn, asking *asked, duckdb_data_chunk input,
                           fr_answers *answers, const fr_answer **found, fr_error *err) {
    fr_batch *keys = asked->keys;
    fr_buffer key = {0};
    fr_code rc = FR_OK;
    for (idx_t row = 0; rc == FR_OK && row < duckdb_data_chunk_get_size(input); row++) {
        size_t at = fr_batch_add_row(keys);
        bool is_whole = true, is_wanted = false;
        for (size_t i = 0; rc == FR_OK && i < keys->schema.count; i++) {
            rc = fr_vector_take(duckdb_data_chunk_get_vector(input, 2 * i + 2), row, false,
                                &keys->columns[i], at, err);
            is_whole &= keys->columns[i].states[at] == FR_VALUE_SET;
        }
        if (rc == FR_OK && is_whole) {
            fr_answer_key(&key, &keys->schema, keys, at);
            size_t before = answers->count;
            fr_answer *answer = fr_answers_add(answers, &key);
            is_wanted =
                answers->count > before && !recall(conn->put_off, asked->table, &key, answer);
            found[row] = answer;
        }
        if (!is_wanted) fr_batch_truncate(keys, at);
    }
    fr_buffer_free(&key);
    return rc;
}

static bool make_room(duckdb_vector list, idx_t size) {
    return duckdb_list_vector_reserve(list, size) == DuckDBSuccess &&
           duckdb_list_vector_set_size(list, size) == DuckDBSuccess;
}

/* A map leaves out the columns that are NULL. Returns how many entries the maps now have. */
static idx_t write_row(const fr_strings *names, fr_bytes *cells, duckdb_vector maps, idx_t map,
                       idx_t entries) {
    duckdb_vector pairs = duckdb_list_vector_get_child(maps);
    idx_t first = entries;
    FR_EACH (name, *names) {
        fr_bytes cell = fr_answer_take_cell(cells);
        if (!cell.data) continue;
        duckdb_vector_assign_string_element(duckdb_struct_vector_get_child(pairs, 0), entries,
                                            *name);
        duckdb_vector_assign_string_element_len(duckdb_struct_vector_get_child(pairs, 1), entries++,
                                                cell.data, cell.size);
    }
    ((duckdb_list_entry *)duckdb_vector_get_data(maps))[map] =
        (duckdb_list_entry){first, entries - first};
    return entries;
}

static fr_code write_answers(const asking *asked, const fr_answer *const *found, idx_t count,
                             duckdb_vector output, fr_error *err) {
    fr_strings names = {0};
    FR_EACH (column, asked->table->columns)
        if (!column->computed_sql && !column->metadata_key)
            FR_PUSH(asked->arena, names, column->name);
    duckdb_list_entry *lists = duckdb_vector_get_data(output);
    idx_t total = 0, entries = 0;
    for (idx_t row = 0; row < count; row++) {
        lists[row] = (duckdb_list_entry){total, found[row] ? (idx_t)found[row]->rows : 0};
        total += lists[row].length;
    }
    if (!make_room(output, total) ||
        !make_room(duckdb_list_vector_get_child(output), total * names.count))
        return fr_fail(err, FR_E_LIMIT, "Look rows up by a key that fewer of them have.",
                       "there is no room for the rows that were found in %s", asked->table->name);
    duckdb_vector maps = duckdb_list_vector_get_child(output);
    for (idx_t row = 0; row < count; row++) {
        if (!found[row]) continue;
        fr_bytes cells = {found[row]->cells.data, found[row]->cells.size};
        for (idx_t i = 0; i < lists[row].length; i++)
            entries = write_row(&names, &cells, maps, lists[row].offset + i, entries);
    }
    duckdb_list_vector_set_size(maps, entries);
    return FR_OK;
}

static fr_code look_up_chunk(fr_conn *conn, duckdb_data_chunk input, duckdb_vector output,
                             fr_error *err) {
    idx_t count = duckdb_data_chunk_get_size(input);
    asking asked = {fr_catalog_acquire(conn->store), .arena = fr_arena_new()};
    const fr_answer **found = fr_arena_alloc(asked.arena, count, sizeof *found);
    fr_answers answers = {0};
    fr_code rc = read_schema(&asked, input, err);
    if (rc == FR_OK) rc = gather_keys(conn, &asked, input, &answers, found, err);
    if (rc == FR_OK) rc = ask_or_put_off(conn, &asked, &answers, err);
    bool is_put_off = rc == FR_OK && !asked.keys;
    if (rc == FR_OK) rc = write_answers(&asked, found, count, output, err);
    fr_answers_free(&answers);
    if (!is_put_off) release(&asked);
    return rc;
}

static void look_up(duckdb_function_info info, duckdb_data_chunk input, duckdb_vector output) {
    fr_conn *conn = duckdb_scalar_function_get_bind_data(info);
    fr_error err = {0};
    if (duckdb_data_chunk_get_size(input) == 0 || look_up_chunk(conn, input, output, &err) == FR_OK)
        return;
    /* DuckDB would pass on only the words. */
    pthread_mutex_lock(&conn->store->lock);
    if (fr_conn_check_cancelled(conn, &conn->look_up_failure) == FR_OK) conn->look_up_failure = err;
    pthread_mutex_unlock(&conn->store->lock);
    duckdb_scalar_function_set_error(info, FR_LOOK_UP_FAILED);
}

static void *same_conn(void *conn) {
    return conn;
}

static idx_t take_id(duckdb_client_context context) {
    idx_t id = duckdb_client_context_get_connection_id(context);
    duckdb_destroy_client_context(&context);
    return id;
}

idx_t fr_engine_connection_id(duckdb_connection handle) {
    duckdb_client_context context = NULL;
    duckdb_connection_get_client_context(handle, &context);
    return take_id(context);
}

static void bind_to_conn(duckdb_bind_info info) {
    fr_store *store = duckdb_scalar_function_bind_get_extra_info(info);
    duckdb_client_context context = NULL;
    duckdb_scalar_function_get_client_context(info, &context);
    idx_t id = take_id(context);
    pthread_mutex_lock(&store->lock);
    fr_conn *conn = store->conns;
    while (conn && conn->engine_id != id) conn = conn->next;
    pthread_mutex_unlock(&store->lock);
    if (!conn) duckdb_scalar_function_bind_set_error(info, "this connection cannot look rows up");
    duckdb_scalar_function_set_bind_data(info, conn, NULL);
    duckdb_scalar_function_set_bind_data_copy(info, same_conn);
}

fr_code fr_look_up_register(fr_conn *conn, fr_error *err) {
    duckdb_logical_type id = duckdb_create_logical_type(DUCKDB_TYPE_BIGINT);
    duckdb_logical_type any = duckdb_create_logical_type(DUCKDB_TYPE_ANY);
    duckdb_logical_type text = duckdb_create_logical_type(DUCKDB_TYPE_VARCHAR);
    duckdb_logical_type row = duckdb_create_map_type(text, text);
    duckdb_logical_type rows = duckdb_create_list_type(row);
    duckdb_scalar_function function = duckdb_create_scalar_function();
    duckdb_scalar_function_set_name(function, FR_LOOK_UP);
    duckdb_scalar_function_add_parameter(function, id);
    duckdb_scalar_function_set_varargs(function, any);
    duckdb_scalar_function_set_return_type(function, rows);
    duckdb_scalar_function_set_special_handling(function);
    duckdb_scalar_function_set_volatile(function);
    duckdb_scalar_function_set_extra_info(function, conn->store, NULL);
    duckdb_scalar_function_set_bind(function, bind_to_conn);
    duckdb_scalar_function_set_function(function, look_up);
    duckdb_state state = duckdb_register_scalar_function(conn->handle, function);
    duckdb_destroy_scalar_function(&function);
    duckdb_logical_type *types[] = {&rows, &row, &text, &any, &id};
    for (size_t i = 0; i < FR_COUNT(types); i++) duckdb_destroy_logical_type(types[i]);
    return state == DuckDBSuccess
               ? FR_OK
               : fr_fail(err, FR_E_INTERNAL, NULL, "cannot register " FR_LOOK_UP);
}
