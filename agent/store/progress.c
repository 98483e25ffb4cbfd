#include "store/progress.h"

#include "store/engine.h"

#include <assert.h>

/* How many row changes a source may commit beyond the point that a running pass is on. It bounds
 * the next pass, and with it the memory that catching up needs. */
enum { LONGEST_LEAD = 2000000 };

fr_micros fr_time_plus(fr_micros time, fr_micros length) {
    fr_micros sum = 0;
    if (time == FR_NO_TIME || time == INT64_MAX) return time;
    if (!__builtin_add_overflow(time, length, &sum)) return sum;
    return length > 0 ? INT64_MAX : FR_NO_TIME;
}

fr_input_time fr_input_time_of(const fr_progress *progress) {
    return (fr_input_time){progress->watermark, progress->ended ? INT64_MAX : progress->settled,
                           .needed_from = INT64_MAX};
}

static fr_table_state state_of(const fr_table *table) {
    pthread_mutex_lock(&table->store->lock);
    fr_table_state state = table->state;
    pthread_mutex_unlock(&table->store->lock);
    return state;
}

fr_point fr_table_point(const fr_table *table) {
    return state_of(table).point;
}

fr_point fr_table_point_in(const fr_conn *conn, const fr_table *table) {
    const fr_write *write = fr_conn_write_of(conn, table);
    return write ? write->state.point : fr_table_point(table);
}

int64_t fr_table_oldest_version(const fr_table *table) {
    const fr_table *input = table->spec->input;
    return FR_MAX(table->oldest, input ? fr_table_oldest_version(input) : 0);
}

fr_progress fr_table_progress(const fr_table *table) {
    return state_of(table).progress;
}

void fr_table_set_progress(fr_conn *conn, fr_table *table, fr_progress progress) {
    fr_write *write = conn ? fr_conn_write_of(conn, table) : NULL;
    if (write) {
        write->state.progress = progress;
        write->progress_set = true;
        return;
    }
    pthread_mutex_lock(&table->store->lock);
    table->state.progress = progress;
    table->progress_unsaved = true;
    fr_store_note_change(table->store);
    pthread_mutex_unlock(&table->store->lock);
}

static fr_cursors copy_cursors(fr_arena *arena, const fr_cursors *cursors) {
    fr_cursors copy = {0};
    FR_EACH (cursor, *cursors) FR_PUSH(arena, copy, *cursor);
    return copy;
}

void fr_table_set_cursors(fr_conn *conn, fr_table *reader, const fr_cursors *cursors,
                          fr_micros clock) {
    fr_write *write = fr_conn_write_of(conn, reader);
    assert(write);
    write->state.cursors = copy_cursors(conn->arena, cursors);
    write->state.clock = clock;
    write->cursors_set = true;
}

void fr_table_store_cursors(fr_table *table, const fr_cursors *cursors) {
    FR_EACH (cursor, *cursors) fr_table_retain(cursor->input);
    FR_EACH (cursor, table->state.cursors) fr_table_release(cursor->input);
    fr_arena_reset(table->cursor_arena);
    table->state.cursors = copy_cursors(table->cursor_arena, cursors);
}

fr_micros fr_store_capture(fr_store *store, fr_capture *captures, size_t count, fr_arena *arena) {
    pthread_mutex_lock(&store->lock);
    fr_micros now = fr_now();
    for (fr_capture *capture = captures; count > 0; count--, capture++) {
        const fr_table_state *state = &capture->table->state;
        capture->point = state->point;
        capture->progress = state->progress;
        capture->clock = state->clock;
        capture->progress.settled =
            capture->table->being_written ? capture->table->turn_taken_at : now;
        capture->cursors = copy_cursors(arena, &state->cursors);
    }
    pthread_mutex_unlock(&store->lock);
    return now;
}

void fr_table_pin(fr_table *table, int64_t version) {
    fr_table_retain(table);
    pthread_mutex_lock(&table->store->lock);
    FR_PUSH(table->arena, table->pins, version);
    pthread_mutex_unlock(&table->store->lock);
}

void fr_table_unpin(fr_table *table, int64_t version) {
    pthread_mutex_lock(&table->store->lock);
    FR_EACH (pin, table->pins) {
        if (*pin != version) continue;
        *pin = table->pins.items[--table->pins.count];
        break;
    }
    pthread_mutex_unlock(&table->store->lock);
    fr_table_release(table);
}

void fr_conn_pin(fr_conn *conn, fr_table *table, int64_t version) {
    if (!conn->pin_arena) conn->pin_arena = fr_arena_new();
    fr_table_pin(table, version);
    FR_PUSH(conn->pin_arena, conn->pins, (fr_cursor){table, {version}});
}

void fr_conn_unpin_all(fr_conn *conn) {
    FR_EACH (pin, conn->pins) fr_table_unpin(pin->input, pin->point.version);
    fr_arena_free(conn->pin_arena);
    conn->pin_arena = NULL;
    conn->pins = (fr_cursors){0};
}

void fr_table_set_pass(fr_table *table, const fr_point *point) {
    pthread_mutex_lock(&table->store->lock);
    table->pass_changes = point ? point->added + point->removed : -1;
    pthread_cond_broadcast(&table->store->turn_over);
    pthread_mutex_unlock(&table->store->lock);
}

static bool has_room(const fr_table *table) {
    int64_t changes = table->state.point.added + table->state.point.removed;
    return table->pass_changes < 0 || changes - table->pass_changes < LONGEST_LEAD;
}

bool fr_table_wait_for_room(fr_table *table, fr_micros longest) {
    fr_store *store = table->store;
    fr_micros until = fr_monotonic() + longest;
    pthread_mutex_lock(&store->lock);
    while (!has_room(table) &&
           fr_cond_wait_for(&store->turn_over, &store->lock, until - fr_monotonic()))
        continue;
    bool room = has_room(table);
    pthread_mutex_unlock(&store->lock);
    return room;
}
