#include "store/expiry.h"

#include "store/engine.h"

fr_code fr_table_expiries(fr_conn *conn, const fr_table *table, fr_point from, fr_point to,
                          fr_arena *arena, fr_expiries *out, fr_error *err) {
    fr_rows commits;
    FR_TRY(fr_conn_query(
        conn,
        FR_SQL_NEW(arena,
                   "SELECT version, added, removed, operation = %L FROM " FR_INTERNAL_SCHEMA
                   ".commits WHERE table_id = %D AND changed "
                   "AND version > %D AND version <= %D ORDER BY version",
                   FR_OPERATION_EXPIRE, table->id, from.version, to.version),
        arena, &commits, err));
    *out = (fr_expiries){0};
    bool in_run = false;
    for (size_t i = 0; i < commits.count; i++) {
        fr_point point = {fr_rows_int(&commits, i, 0), fr_rows_int(&commits, i, 1),
                          fr_rows_int(&commits, i, 2)};
        bool expires = fr_rows_int(&commits, i, 3);
        if (expires && !in_run) FR_PUSH(arena, *out, {from});
        if (expires) out->items[out->count - 1].after = point;
        in_run = expires;
        from = point;
    }
    return FR_OK;
}

static const fr_sql *born_by_change(fr_arena *arena, const fr_table *table, int64_t from,
                                    int64_t to) {
    fr_sql *born = FR_SQL_NEW(arena, FR_ROW_VERSION " > %D AND " FR_ROW_VERSION " <= %D", from, to);
    /* A result can gain rows by its input's expiry, as when a sum shrinks. */
    if (!table->spec->input)
        FR_SQL(born,
               " AND " FR_ROW_VERSION " NOT IN (SELECT version FROM " FR_INTERNAL_SCHEMA
               ".commits WHERE table_id = %D AND changed AND operation = %L AND version > %D)",
               table->id, FR_OPERATION_EXPIRE, from);
    return born;
}

void fr_table_sql_without_expiry(fr_sql *added, fr_sql *removed, const fr_table *table,
                                 int64_t from, int64_t to) {
    fr_arena *arena = added->arena;
    const fr_sql *born = born_by_change(arena, table, from, to);
    fr_table_sql_where(
        added, table, born,
        FR_SQL_NEW(arena, "%S AND (" FR_ROW_REMOVED " > %D OR " FR_ROW_EXPIRED ")", born, to));
    fr_table_sql_where(removed, table, NULL,
                       FR_SQL_NEW(arena,
                                  FR_ROW_VERSION " <= %D AND " FR_ROW_REMOVED
                                                 " > %D AND " FR_ROW_REMOVED
                                                 " <= %D AND NOT " FR_ROW_EXPIRED,
                                  from, from, to));
}

void fr_table_sql_unexpired_at(fr_sql *sql, const fr_table *table, int64_t version, int64_t until) {
    const fr_sql *born = FR_SQL_NEW(sql->arena, FR_ROW_VERSION " <= %D", version);
    fr_table_sql_where(sql, table, born,
                       FR_SQL_NEW(sql->arena,
                                  "%S AND " FR_ROW_REMOVED " > %D AND (" FR_ROW_REMOVED
                                  " > %D OR NOT " FR_ROW_EXPIRED ")",
                                  born, version, until));
}

void fr_table_sql_expired(fr_sql *sql, const fr_table *table, int64_t born_after,
                          int64_t gone_after, int64_t until) {
    fr_table_sql_where(sql, table, NULL,
                       FR_SQL_NEW(sql->arena,
                                  "%S AND " FR_ROW_REMOVED " > %D AND " FR_ROW_REMOVED
                                  " <= %D AND " FR_ROW_EXPIRED,
                                  born_by_change(sql->arena, table, born_after, until), gone_after,
                                  until));
}
