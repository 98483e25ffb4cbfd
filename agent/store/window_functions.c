#include "store/window_functions.h"

#include <stdlib.h>
#include <string.h>

#include "store/engine.h"

#define LIKE_TIME(value) "cast_to_type(" value ", t + to_milliseconds(0))"

/* Adding an interval turns each kind of timestamp into one of two, and refuses what is none. */
static const char *const macros[] = {
    FR_WINDOW_LATER "(t, n) AS t + to_microseconds(n)",
    FR_WINDOW_EARLIER "(t, n) AS t - to_microseconds(n)",
    FR_WINDOW_LOCAL "(t) AS CAST(t AS TIMESTAMP)",
    FR_WINDOW_START "(t, period, shift) AS time_bucket(to_microseconds(period), "
                    "CAST(t AS TIMESTAMP), make_timestamp(shift))",
    FR_WINDOW_ENDS "(t, period, shift, step, size) AS range(" FR_WINDOW_START
                   "(t, period, shift) + to_microseconds(size), CAST(t AS TIMESTAMP), "
                   "to_microseconds(-step))",
    FR_WINDOW_TIME "(e, t) AS " LIKE_TIME("e - to_milliseconds(1)"),
    FR_WINDOW_APART "(a, b, gap) AS nullif(epoch_us(b) - epoch_us(a) > gap, false)",
    FR_WINDOW_HAS_ONE "(t) AS isfinite(t)",
    FR_WINDOW_KEEPS "(c) AS NOT starts_with(c, '" FR_WINDOW_PREFIX
                    "') AND lower(c) NOT IN ('window_start', 'window_end', 'window_time')",
    FR_WINDOW_AS_OF "(t) AS true",
    FR_WINDOW_ARRIVAL "() AS CAST(0 AS BIGINT)",
    FR_WINDOW_GROUP "(t, kind, step, size, shift) AS " LIKE_TIME(
        "error('a window can be called only in FROM or GROUP BY')"),
    FR_WINDOW_GROUP_START "(t) AS CAST(t AS TIMESTAMP)",
    FR_WINDOW_GROUP_END "(t) AS CAST(t AS TIMESTAMP)",
    FR_WINDOW_GROUP_TIME "(t) AS t",
    "proctime() AS now()",
    "current_watermark(t) AS " LIKE_TIME("error('CURRENT_WATERMARK has no value here')"),
};

typedef struct event {
    int64_t time, watermark, order;
    size_t place; /* in the lists that were given */
} event;

/* Sessions that have merged form a tree, whose root has their bounds. */
typedef struct session {
    int64_t first, last;
    size_t parent;
} session;

#define LATE SIZE_MAX

static int by_arrival(const void *first, const void *second) {
    const event *a = first, *b = second;
    if (a->watermark != b->watermark) return a->watermark < b->watermark ? -1 : 1;
    if (a->order != b->order) return a->order < b->order ? -1 : 1;
    return (a->time > b->time) - (a->time < b->time);
}

typedef struct merger {
    session *sessions; /* one for each event */
    size_t *open;      /* roots, in order of time */
    size_t first_open, end_open;
    int64_t gap;
} merger;

static bool is_closed(const merger *m, const session *s, int64_t watermark) {
    return s->last + m->gap - FR_MILLISECOND <= watermark;
}

static void take(merger *m, const event *e) {
    while (m->first_open < m->end_open &&
           is_closed(m, &m->sessions[m->open[m->first_open]], e->watermark))
        m->first_open++;
    /* It touches the open sessions from `from` up to `to`. Most events are the latest. */
    size_t to = m->end_open;
    while (to > m->first_open && m->sessions[m->open[to - 1]].first - e->time > m->gap) to--;
    size_t from = to;
    while (from > m->first_open && e->time - m->sessions[m->open[from - 1]].last <= m->gap) from--;

    session *own = &m->sessions[e->place];
    *own = (session){e->time, e->time, e->place};
    if (from == to && is_closed(m, own, e->watermark)) {
        own->parent = LATE;
        return;
    }
    size_t root = from < to ? m->open[from] : e->place;
    session *merged = &m->sessions[root];
    own->parent = root;
    merged->first = FR_MIN(merged->first, e->time);
    merged->last = FR_MAX(merged->last, e->time);
    for (size_t i = from + 1; i < to; i++) {
        merged->last = FR_MAX(merged->last, m->sessions[m->open[i]].last);
        m->sessions[m->open[i]].parent = root;
    }
    memmove(m->open + from + 1, m->open + to, (m->end_open - to) * sizeof *m->open);
    m->open[from] = root;
    m->end_open = from + 1 + (m->end_open - to);
}

static size_t root_of(session *sessions, size_t index) {
    while (sessions[index].parent != index)
        index = sessions[index].parent = sessions[sessions[index].parent].parent;
    return index;
}

static const int64_t *items_of(duckdb_data_chunk input, idx_t column, idx_t row) {
    duckdb_vector list = duckdb_data_chunk_get_vector(input, column);
    const duckdb_list_entry *entries = duckdb_vector_get_data(list);
    const int64_t *items = duckdb_vector_get_data(duckdb_list_vector_get_child(list));
    return items ? items + entries[row].offset : NULL;
}

static void find_sessions_of_row(duckdb_data_chunk input, idx_t row, duckdb_list_entry entry,
                                 duckdb_vector bounds) {
    const int64_t *times = items_of(input, 0, row), *watermarks = items_of(input, 1, row);
    const int64_t *orders = items_of(input, 2, row);
    const int64_t *gaps = duckdb_vector_get_data(duckdb_data_chunk_get_vector(input, 3));
    size_t count = entry.length;
    event *events = fr_alloc(count + 1, sizeof *events);
    merger m = {fr_alloc(count + 1, sizeof(session)), fr_alloc(count + 1, sizeof(size_t)),
                .gap = gaps[row]};
    const duckdb_list_entry *arrivals =
        duckdb_vector_get_data(duckdb_data_chunk_get_vector(input, 1));
    bool stamped = arrivals[row].length == count, in_order = true;
    for (size_t i = 0; i < count; i++) {
        events[i] =
            (event){times[i], stamped ? watermarks[i] : INT64_MIN, stamped ? orders[i] : 0, i};
        in_order = in_order && (i == 0 || by_arrival(&events[i - 1], &events[i]) <= 0);
    }
    if (!in_order) qsort(events, count, sizeof *events, by_arrival);
    for (size_t i = 0; i < count; i++) take(&m, &events[i]);
    for (idx_t field = 0; field < 2; field++) {
        duckdb_vector bound = duckdb_struct_vector_get_child(bounds, field);
        int64_t *values = duckdb_vector_get_data(bound);
        duckdb_vector_ensure_validity_writable(bound);
        uint64_t *validity = duckdb_vector_get_validity(bound);
        for (size_t i = 0; i < count; i++) {
            bool is_late = m.sessions[i].parent == LATE;
            const session *s = &m.sessions[is_late ? i : root_of(m.sessions, i)];
            values[entry.offset + i] = field ? s->last : s->first;
            duckdb_validity_set_row_validity(validity, entry.offset + i, !is_late);
        }
    }
    free(m.open);
    free(m.sessions);
    free(events);
}

static void find_sessions(duckdb_function_info info, duckdb_data_chunk input,
                          duckdb_vector output) {
    idx_t rows = duckdb_data_chunk_get_size(input), total = 0;
    const duckdb_list_entry *given = duckdb_vector_get_data(duckdb_data_chunk_get_vector(input, 0));
    duckdb_list_entry *entries = duckdb_vector_get_data(output);
    for (idx_t row = 0; row < rows; row++) {
        entries[row] = (duckdb_list_entry){total, given[row].length};
        total += given[row].length;
    }
    if (duckdb_list_vector_reserve(output, total) != DuckDBSuccess ||
        duckdb_list_vector_set_size(output, total) != DuckDBSuccess) {
        duckdb_scalar_function_set_error(info, "there is no room for so many open sessions");
        return;
    }
    for (idx_t row = 0; row < rows; row++)
        find_sessions_of_row(input, row, entries[row], duckdb_list_vector_get_child(output));
}

static bool register_sessions(fr_conn *conn) {
    duckdb_logical_type bigint = duckdb_create_logical_type(DUCKDB_TYPE_BIGINT);
    duckdb_logical_type list = duckdb_create_list_type(bigint);
    duckdb_logical_type bounds = duckdb_create_struct_type((duckdb_logical_type[]){bigint, bigint},
                                                           (const char *[]){"first", "last"}, 2);
    duckdb_logical_type result = duckdb_create_list_type(bounds);
    duckdb_scalar_function function = duckdb_create_scalar_function();
    duckdb_scalar_function_set_name(function, FR_WINDOW_SESSIONS);
    for (int i = 0; i < 3; i++) duckdb_scalar_function_add_parameter(function, list);
    duckdb_scalar_function_add_parameter(function, bigint);
    duckdb_scalar_function_set_return_type(function, result);
    duckdb_scalar_function_set_function(function, find_sessions);
    duckdb_state state = duckdb_register_scalar_function(conn->handle, function);
    duckdb_destroy_scalar_function(&function);
    duckdb_destroy_logical_type(&result);
    duckdb_destroy_logical_type(&bounds);
    duckdb_destroy_logical_type(&list);
    duckdb_destroy_logical_type(&bigint);
    return state == DuckDBSuccess;
}

fr_code fr_window_functions_register(fr_conn *conn, fr_error *err) {
    if (!register_sessions(conn))
        return fr_fail(err, FR_E_INTERNAL, NULL, "cannot register " FR_WINDOW_SESSIONS);
    fr_sql sql = fr_sql_start(fr_arena_new());
    for (size_t i = 0; i < FR_COUNT(macros); i++)
        FR_SQL(&sql, "CREATE OR REPLACE MACRO " FR_DEFAULT_SCHEMA ".%V;", macros[i]);
    fr_code rc = fr_conn_control(conn, fr_sql_str(&sql), err);
    fr_arena_free(sql.arena);
    return rc;
}
