#include "deliver/pages.h"

#include "store/batch_read.h"
#include "store/batch_scan.h"

/* Past this a page costs memory, and short of it a large delta is scanned more often. */
enum { ROWS_IN_A_PAGE = 122880 };

/* With no key to pair them by, all removals go first, so that none follows its replacement. */
static bool takes_two_sweeps(const fr_pages *pages) {
    return pages->input == FR_SINK_CHANGES && pages->key.count == 0 && pages->parts > 1;
}

fr_code fr_pages_measure(fr_pages *pages, fr_error *err) {
    fr_delta *delta = &pages->delta;
    fr_arena *arena = delta->arena;
    fr_rows added;
    int64_t removed = 0;
    FR_TRY(fr_conn_query(
        pages->conn,
        FR_SQL_NEW(arena, "SELECT count(*), min(" FR_ROW_ID "), max(" FR_ROW_ID ") FROM %S",
                   delta->added),
        arena, &added, err));
    if (delta->removed)
        FR_TRY(fr_conn_query_int(pages->conn,
                                 FR_SQL_NEW(arena, "SELECT count(*) FROM %S", delta->removed),
                                 &removed, err));
    if (removed == 0) delta->removed = NULL;
    pages->parts = (fr_rows_int(&added, 0, 0) + removed + ROWS_IN_A_PAGE - 1) / ROWS_IN_A_PAGE;
    pages->by_arrival = pages->input == FR_SINK_APPENDS ||
                        (removed == 0 && (pages->input == FR_SINK_CHANGES || pages->parts <= 1));
    pages->count = !pages->by_arrival && takes_two_sweeps(pages) ? 2 * pages->parts : pages->parts;
    pages->first_id = fr_rows_int(&added, 0, 1);
    if (pages->parts > 0)
        pages->span = (fr_rows_int(&added, 0, 2) - pages->first_id) / pages->parts + 1;
    if (pages->input != FR_SINK_APPENDS || removed == 0) return FR_OK;
    return fr_conn_query_int(
        pages->conn,
        FR_SQL_NEW(arena, "SELECT count(*) FROM %S WHERE NOT " FR_DELTA_ADDS, fr_delta_net(delta)),
        &pages->unsent_removals, err);
}

static const fr_sql *with_kinds(const fr_pages *pages, const fr_sql *rows,
                                const fr_sql *is_update) {
    return FR_SQL_NEW(pages->delta.arena,
                      "(SELECT *, if(%S, if(" FR_DELTA_ADDS ", %d, %d), if(" FR_DELTA_ADDS
                      ", %d, %d)) AS " FR_BATCH_CHANGE " FROM %S)",
                      is_update, FR_CHANGE_UPDATE_AFTER, FR_CHANGE_UPDATE_BEFORE, FR_CHANGE_INSERT,
                      FR_CHANGE_DELETE, rows);
}

/* Equal rows, and rows with one key, are in one part. */
static fr_delta part_of(const fr_pages *pages, int64_t part) {
    if (pages->parts == 1) return pages->delta;
    fr_sql *condition = FR_SQL_NEW(pages->delta.arena, "hash(");
    fr_strings names = pages->key;
    FR_EACH (column, pages->delta.columns)
        if (pages->key.count == 0) FR_PUSH(pages->delta.arena, names, column->name);
    fr_sql_names(condition, &names);
    FR_SQL(condition, ") %% %D = %D", pages->parts, part);
    return fr_delta_where(&pages->delta, condition);
}

static fr_code read_arrivals(const fr_pages *pages, int64_t page, fr_batch *batch, fr_error *err) {
    fr_arena *arena = pages->delta.arena;
    const fr_sql *rows = pages->input == FR_SINK_UPSERTS
                             ? fr_delta_by_key(&pages->delta, &pages->key)
                             : fr_delta_net(&pages->delta);
    int64_t first = pages->first_id + page * pages->span;
    rows = FR_SQL_NEW(arena,
                      "(SELECT *, %d AS " FR_BATCH_CHANGE " FROM %S WHERE " FR_DELTA_ADDS
                      " AND " FR_ROW_ID " >= %D AND " FR_ROW_ID " < %D)",
                      FR_CHANGE_INSERT, rows, first, first + pages->span);
    return fr_conn_read_batch(pages->conn, rows, FR_ROW_ID, batch, err);
}

static fr_code read_changes(const fr_pages *pages, int64_t page, fr_batch *batch, fr_error *err) {
    fr_arena *arena = pages->delta.arena;
    fr_delta part = part_of(pages, page % pages->parts);
    const fr_sql *never = FR_SQL_NEW(arena, "false");
    if (pages->input == FR_SINK_UPSERTS)
        return fr_conn_read_batch(pages->conn,
                                  with_kinds(pages, fr_delta_by_key(&part, &pages->key), never),
                                  FR_DELTA_ADDS ", " FR_ROW_ID, batch, err);
    const fr_sql *rows = fr_delta_net(&part);
    if (takes_two_sweeps(pages))
        rows = FR_SQL_NEW(arena, "(FROM %S WHERE " FR_DELTA_ADDS " = %V)", rows,
                          page < pages->parts ? "false" : "true");
    if (pages->key.count == 0)
        return fr_conn_read_batch(pages->conn, with_kinds(pages, rows, never),
                                  FR_DELTA_ADDS ", " FR_ROW_ID, batch, err);
    fr_sql key = fr_sql_start(arena);
    fr_sql_names(&key, &pages->key);
    const fr_sql *is_pair =
        FR_SQL_NEW(arena,
                   "count(*) OVER (PARTITION BY %S) = 2 AND count(*) FILTER (" FR_DELTA_ADDS
                   ") OVER (PARTITION BY %S) = 1",
                   &key, &key);
    const fr_sql *order = FR_SQL_NEW(arena, "%S, " FR_DELTA_ADDS ", " FR_ROW_ID, &key);
    return fr_conn_read_batch(pages->conn, with_kinds(pages, rows, is_pair), fr_sql_str(order),
                              batch, err);
}

fr_code fr_pages_read(const fr_pages *pages, int64_t page, fr_batch *batch, fr_error *err) {
    return pages->by_arrival ? read_arrivals(pages, page, batch, err)
                             : read_changes(pages, page, batch, err);
}
