/* Marks are appended, never updated: the highest sequence for a key wins. */
#include "store/marks.h"

#include "store/engine.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct digits {
    char text[24];
} digits;

static digits digits_of(int64_t number) {
    digits out;
    snprintf(out.text, sizeof out.text, "%" PRId64, number);
    return out;
}

static void remember(fr_store *store, const fr_waiting_mark *mark) {
    digits owner = digits_of(mark->owner);
    json_t *owned = json_object_get(store->marks, owner.text);
    if (!owned) {
        owned = json_object();
        json_object_set_new(store->marks, owner.text, owned);
    }
    if (mark->value.text)
        json_object_set_new_nocheck(owned, mark->key,
                                    json_stringn_nocheck(mark->value.text, mark->value.size));
    else
        json_object_del(owned, mark->key);
}

void fr_marks_forget_owner(fr_store *store, int64_t owner) {
    json_object_del(store->marks, digits_of(owner).text);
}

void fr_mark_put(fr_conn *conn, int64_t owner, const char *key, const void *value, size_t size) {
    fr_arena *arena = conn->mark_arena;
    fr_cell copy = {value ? fr_arena_copy(arena, value, size) : NULL, size};
    FR_PUSH(arena, conn->marks, (fr_waiting_mark){owner, fr_arena_strdup(arena, key), copy});
}

void fr_mark_put_text(fr_conn *conn, int64_t owner, const char *key, const char *text) {
    if (key) fr_mark_put(conn, owner, key, text, strlen(text));
}

void fr_mark_put_int(fr_conn *conn, int64_t owner, const char *key, int64_t value) {
    digits number = digits_of(value);
    fr_mark_put(conn, owner, key, number.text, strlen(number.text));
}

void fr_marks_discard(fr_conn *conn) {
    conn->marks = (fr_mark_list){0};
    fr_arena_reset(conn->mark_arena);
}

struct fr_waiting_marks {
    fr_arena *arena;
    fr_mark_list list;
};

fr_waiting_marks *fr_marks_set_aside(fr_conn *conn) {
    fr_waiting_marks *marks = FR_NEW(fr_waiting_marks);
    *marks = (fr_waiting_marks){conn->mark_arena, conn->marks};
    conn->mark_arena = fr_arena_new();
    conn->marks = (fr_mark_list){0};
    return marks;
}

void fr_marks_take_back(fr_conn *conn, fr_waiting_marks *marks) {
    fr_arena_free(conn->mark_arena);
    conn->mark_arena = marks->arena;
    conn->marks = marks->list;
    free(marks);
}

fr_code fr_marks_flush(fr_conn *conn, fr_error *err) {
    if (conn->marks.count == 0) return FR_OK;
    return fr_conn_finish(conn, fr_conn_begin_write(conn, NULL, 0, "MARK", err), err);
}

fr_code fr_marks_write(fr_conn *conn, fr_error *err) {
    fr_arena *arena = conn->arena;
    fr_cells cells = {0};
    FR_EACH (mark, conn->marks) {
        conn->sequence = ++conn->store->last_sequence;
        FR_PUSH(arena, cells, fr_cell_of_int(arena, conn->sequence));
        FR_PUSH(arena, cells, fr_cell_of_int(arena, mark->owner));
        FR_PUSH(arena, cells, fr_cell_of(mark->key));
        FR_PUSH(arena, cells, mark->value);
    }
    return fr_conn_append(conn, "marks", &cells, err);
}

void fr_marks_publish(fr_conn *conn) {
    FR_EACH (mark, conn->marks) remember(conn->store, mark);
}

fr_cell fr_mark_get(fr_store *store, int64_t owner, const char *key, fr_arena *arena) {
    pthread_mutex_lock(&store->lock);
    json_t *value = json_object_get(json_object_get(store->marks, digits_of(owner).text), key);
    fr_cell cell = {.size = json_string_length(value)};
    if (value) cell.text = fr_arena_copy(arena, json_string_value(value), cell.size);
    pthread_mutex_unlock(&store->lock);
    return cell;
}

fr_strings fr_mark_keys(fr_store *store, int64_t owner, const char *prefix, fr_arena *arena) {
    fr_strings keys = {0};
    const char *key = NULL;
    json_t *value = NULL;
    size_t size = strlen(prefix);
    pthread_mutex_lock(&store->lock);
    json_object_foreach (json_object_get(store->marks, digits_of(owner).text), key, value)
        if (strncmp(key, prefix, size) == 0)
            FR_PUSH(arena, keys, fr_arena_strdup(arena, key + size));
    pthread_mutex_unlock(&store->lock);
    return keys;
}

int64_t fr_mark_get_int(fr_store *store, int64_t owner, const char *key) {
    fr_arena *arena = fr_arena_new();
    fr_cell cell = fr_mark_get(store, owner, key, arena);
    int64_t value = cell.text ? strtoll(cell.text, NULL, 10) : 0;
    fr_arena_free(arena);
    return value;
}

fr_code fr_marks_load(fr_conn *conn, fr_arena *arena, fr_error *err) {
    fr_store *store = conn->store;
    fr_rows rows;
    const fr_sql *latest =
        FR_SQL_NEW(arena, "SELECT owner, key, arg_max_null(value, sequence), max(sequence)"
                          " FROM " FR_INTERNAL_SCHEMA ".marks GROUP BY ALL");
    FR_TRY(fr_conn_query(conn, latest, arena, &rows, err));
    for (size_t i = 0; i < rows.count; i++) {
        remember(store, &(fr_waiting_mark){fr_rows_int(&rows, i, 0), fr_rows_text(&rows, i, 1),
                                           fr_rows_cell(&rows, i, 2)});
        store->last_sequence = FR_MAX(store->last_sequence, fr_rows_int(&rows, i, 3));
    }
    return FR_OK;
}
