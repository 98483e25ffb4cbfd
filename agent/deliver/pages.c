#include "deliver/pages.h"

#include "store/batch_read.h"
#include "store/batch_scan.h"
#include "store/spool.h"

/* A smaller page would scan its row group more than once. */
enum { ROWS_IN_A_PAGE = FR_ROW_GROUP_ROWS };

typedef struct listing {
    const fr_sql *rows; /* with FR_BATCH_CHANGE */
    const char *order;
} listing;

static const fr_sql *with_kinds(const fr_sql *rows, const char *is_update) {
    return FR_SQL_NEW(rows->arena,
                      "(SELECT *, if(%V, if(" FR_DELTA_ADDS ", %d, %d), if(" FR_DELTA_ADDS
                      ", %d, %d)) AS " FR_BATCH_CHANGE " FROM %S)",
                      is_update, FR_CHANGE_UPDATE_AFTER, FR_CHANGE_UPDATE_BEFORE, FR_CHANGE_INSERT,
                      FR_CHANGE_DELETE, rows);
}

static bool only_inserts(const fr_pages *pages) {
    return !pages->delta.removed && pages->delta.is_in_id_order && pages->input != FR_SINK_UPSERTS;
}

/* A row that goes comes just before the one that takes its key; with no key, before all that come.
 */
static listing list_changes(const fr_pages *pages) {
    static const char *const removals_first = FR_DELTA_ADDS ", " FR_DELTA_ARRIVAL;
    const fr_delta *delta = &pages->delta;
    if (pages->input == FR_SINK_UPSERTS)
        return (listing){with_kinds(fr_delta_by_key(delta, &pages->key), "false"), removals_first};
    const fr_sql *net = fr_delta_net(delta);
    if (only_inserts(pages)) return (listing){with_kinds(net, "false"), FR_ROW_ID};
    if (pages->input == FR_SINK_APPENDS)
        return (listing){
            with_kinds(FR_SQL_NEW(delta->arena, "(FROM %S WHERE " FR_DELTA_ADDS ")", net), "false"),
            FR_DELTA_ARRIVAL};
    if (pages->key.count == 0) return (listing){with_kinds(net, "false"), removals_first};
    fr_sql key = fr_sql_start(delta->arena);
    fr_sql_names(&key, &pages->key);
    const fr_sql *is_pair = FR_SQL_NEW(delta->arena,
                                       "count(*) OVER (PARTITION BY %S) = 2 AND sum(" FR_DELTA_ADDS
                                       "::INT) OVER (PARTITION BY %S) = 1",
                                       &key, &key);
    return (listing){with_kinds(net, fr_sql_str(is_pair)),
                     fr_sql_str(FR_SQL_NEW(delta->arena, "%S, %V", &key, removals_first))};
}

static int64_t pages_for(int64_t rows) {
    return (rows + ROWS_IN_A_PAGE - 1) / ROWS_IN_A_PAGE;
}

static fr_code cut_by_id(fr_pages *pages, fr_error *err) {
    fr_arena *arena = pages->delta.arena;
    fr_rows found;
    FR_TRY(fr_conn_query(
        pages->conn,
        FR_SQL_NEW(arena, "SELECT count(*), min(" FR_ROW_ID "), max(" FR_ROW_ID ") FROM %S",
                   pages->delta.added),
        arena, &found, err));
    pages->cut = FR_PAGES_BY_ID;
    pages->count = pages_for(fr_rows_int(&found, 0, 0));
    pages->first_id = fr_rows_int(&found, 0, 1);
    pages->span = (fr_rows_int(&found, 0, 2) - pages->first_id) / FR_MAX(pages->count, 1) + 1;
    return FR_OK;
}

static fr_code spool(fr_pages *pages, fr_error *err) {
    listing all = list_changes(pages);
    int64_t rows = 0;
    FR_TRY(fr_spool_fill(pages->conn,
                         FR_SQL_NEW(pages->delta.arena, "FROM %S ORDER BY %V", all.rows, all.order),
                         &rows, err));
    pages->cut = FR_PAGES_SPOOLED;
    pages->count = pages_for(rows);
    return FR_OK;
}

fr_code fr_pages_cut(fr_pages *pages, fr_error *err) {
    const fr_delta *delta = &pages->delta;
    if (delta->most_rows == 0) return FR_OK;
    if (pages->input == FR_SINK_APPENDS && delta->removed)
        FR_TRY(fr_conn_query_int(pages->conn,
                                 FR_SQL_NEW(delta->arena,
                                            "SELECT count(*) FROM %S WHERE NOT " FR_DELTA_ADDS,
                                            fr_delta_net(delta)),
                                 &pages->unsent_removals, err));
    pages->count = 1;
    if (delta->most_rows <= ROWS_IN_A_PAGE) return FR_OK;
    return only_inserts(pages) ? cut_by_id(pages, err) : spool(pages, err);
}

fr_code fr_pages_read(const fr_pages *pages, int64_t page, fr_batch *batch, fr_error *err) {
    fr_arena *arena = pages->delta.arena;
    if (pages->cut == FR_PAGES_SPOOLED) {
        FR_TRY(fr_conn_read_batch(pages->conn,
                                  fr_spool_page(arena, page * ROWS_IN_A_PAGE, ROWS_IN_A_PAGE),
                                  FR_SPOOL_PLACE, true, batch, err));
        return page + 1 == pages->count ? fr_spool_clear(pages->conn, err) : FR_OK;
    }
    listing all = list_changes(pages);
    int64_t first = pages->first_id + page * pages->span;
    if (pages->cut == FR_PAGES_BY_ID)
        all.rows = FR_SQL_NEW(arena, "(FROM %S WHERE " FR_ROW_ID " >= %D AND " FR_ROW_ID " < %D)",
                              all.rows, first, first + pages->span);
    return fr_conn_read_batch(pages->conn, all.rows, all.order, only_inserts(pages), batch, err);
}
