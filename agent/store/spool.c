#include "store/spool.h"

#define SPOOL "temp.main." FR_HIDDEN_PREFIX "spool"

fr_code fr_spool_fill(fr_conn *conn, const fr_sql *select, int64_t *count, fr_error *err) {
    fr_arena *arena = select->arena;
    FR_TRY(
        fr_conn_exec(conn,
                     FR_SQL_NEW(arena,
                                "CREATE OR REPLACE TEMP TABLE " SPOOL " AS SELECT *, row_number() "
                                "OVER () AS " FR_SPOOL_PLACE " FROM (%S)",
                                select),
                     NULL, err));
    return fr_conn_query_int(conn, FR_SQL_NEW(arena, "SELECT count(*) FROM " SPOOL), count, err);
}

const fr_sql *fr_spool_page(fr_arena *arena, int64_t skipped, int64_t count) {
    return FR_SQL_NEW(arena,
                      "(FROM " SPOOL " WHERE " FR_SPOOL_PLACE " > %D AND " FR_SPOOL_PLACE " <= %D)",
                      skipped, skipped + count);
}

fr_code fr_spool_clear(fr_conn *conn, fr_error *err) {
    fr_arena *arena = fr_arena_new();
    fr_code rc = fr_conn_exec(conn, FR_SQL_NEW(arena, "DROP TABLE IF EXISTS " SPOOL), NULL, err);
    fr_arena_free(arena);
    return rc;
}
