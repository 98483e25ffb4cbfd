#include "ingest/renewal.h"

#include <inttypes.h>
#include <string.h>

#include "core/text.h"
#include "ingest/dead_letters.h"
#include "store/marks.h"

#define CONFIRMED FR_INTERNAL_SCHEMA ".confirmed_rows"
/* While a snapshot is under way: the id of the last row that is older than it. */
#define DOUBT_MARK "source-doubted-rows"

fr_code fr_renewal_define(fr_conn *conn, fr_error *err) {
    fr_arena *arena = fr_arena_new();
    const fr_sql *create = FR_SQL_NEW(arena, "CREATE TABLE IF NOT EXISTS " CONFIRMED
                                             " (table_id BIGINT, row_id BIGINT)");
    fr_code rc = fr_conn_exec(conn, create, NULL, err);
    fr_arena_free(arena);
    return rc;
}

static fr_code confirm_rows(fr_conn *conn, const fr_load *load, int64_t last_doubted,
                            const fr_sql *rows, fr_error *err) {
    const fr_object *object = load->plan->object;
    fr_sql *sql = FR_SQL_NEW(load->arena, "INSERT INTO " CONFIRMED " SELECT %D, stored.%I FROM ",
                             fr_table_id(object->table), FR_ROW_ID);
    fr_table_sql_current(sql, object->table);
    FR_SQL(sql, " AS stored SEMI JOIN %S AS given ON true", rows);
    FR_EACH (key, object->primary_key) FR_SQL(sql, " AND stored.%I = given.%I", *key, *key);
    FR_SQL(sql, " WHERE stored.%I <= %D", FR_ROW_ID, last_doubted);
    return fr_conn_exec(conn, sql, NULL, err);
}

static fr_code remove_unconfirmed(fr_conn *conn, const fr_load *load, int64_t last_doubted,
                                  fr_error *err) {
    fr_table *table = load->plan->object->table;
    const fr_sql *unconfirmed = FR_SQL_NEW(
        load->arena,
        "%I.%I <= %D AND %I.%I NOT IN (SELECT row_id FROM " CONFIRMED " WHERE table_id = %D)",
        FR_TARGET, FR_ROW_ID, last_doubted, FR_TARGET, FR_ROW_ID, fr_table_id(table));
    return fr_table_remove(conn, table, unconfirmed, FR_CAUSE_CHANGE, NULL, err);
}

static fr_code forget_confirmed(fr_conn *conn, const fr_load *load, fr_error *err) {
    const fr_sql *sql = FR_SQL_NEW(load->arena, "DELETE FROM " CONFIRMED " WHERE table_id = %D",
                                   fr_table_id(load->plan->object->table));
    return fr_conn_exec(conn, sql, NULL, err);
}

fr_code fr_renewal_follow(fr_conn *conn, const fr_load *load, int64_t last_id, const fr_sql *rows,
                          fr_error *err) {
    int64_t owner = fr_table_id(load->plan->object->table), stored = 0;
    fr_cell mark = fr_mark_get(fr_conn_store(conn), owner, DOUBT_MARK, load->arena);
    if (mark.text && !fr_parse_int(mark.text, &stored)) stored = 0;
    int64_t last_doubted = load->begins_snapshot ? last_id : stored;
    if (last_doubted == 0) return FR_OK;
    if (load->begins_snapshot) FR_TRY(forget_confirmed(conn, load, err));
    if (load->rows->rows > 0) FR_TRY(confirm_rows(conn, load, last_doubted, rows, err));
    if (!load->snapshotting) {
        FR_TRY(remove_unconfirmed(conn, load, last_doubted, err));
        fr_mark_put(conn, owner, DOUBT_MARK, NULL, 0);
        return forget_confirmed(conn, load, err);
    }
    if (last_doubted == stored) return FR_OK;
    const char *text = fr_arena_printf(load->arena, "%" PRId64, last_doubted);
    fr_mark_put(conn, owner, DOUBT_MARK, text, strlen(text));
    return FR_OK;
}

fr_code fr_renewal_purge(fr_conn *conn, fr_error *err) {
    return fr_delete_orphans(conn, CONFIRMED, err);
}
