#include "store/changes.h"

#include "store/engine.h"

#define EVENT "__fr_adds, __fr_commit, __fr_committed_at, " FR_ROW_ID

typedef struct change_range {
    const fr_sql *commits;
    int64_t from;
} change_range;

/* A derived table skips some of its input's versions, so each event goes to the table's next
 * commit, and a row that came and went between two of them was never there. */
static void add_stored_events(fr_sql *sql, const fr_table *table, const change_range *range) {
    fr_sql columns = fr_sql_start(sql->arena);
    fr_table_sql_columns(&columns, table->spec);
    FR_SQL(sql,
           "(SELECT r.*, e.adds AS __fr_adds, if(e.adds, b.version, g.version) AS __fr_commit,"
           " if(e.adds, b.committed_at, g.committed_at) AS __fr_committed_at FROM (SELECT "
           "%S" FR_ROW_ID ", " FR_ROW_VERSION ", NULL::BIGINT AS " FR_ROW_REMOVED " FROM " FR_LIVE
           " WHERE " FR_ROW_VERSION " > %D UNION ALL SELECT %S" FR_ROW_ID ", " FR_ROW_VERSION
           ", " FR_ROW_REMOVED " FROM " FR_GONE " WHERE " FR_ROW_REMOVED " > %D) AS r",
           &columns, table->id, range->from, &columns, table->id, range->from);
    FR_SQL(sql,
           " ASOF JOIN %S AS b ON r." FR_ROW_VERSION " <= b.version"
           " ASOF LEFT JOIN %S AS g ON r." FR_ROW_REMOVED " <= g.version,"
           " (VALUES (true), (false)) AS e(adds)"
           " WHERE if(e.adds, r." FR_ROW_VERSION " > %D, g.version IS NOT NULL)"
           " AND (r." FR_ROW_VERSION " <= %D OR b.version IS DISTINCT FROM g.version))",
           range->commits, range->commits, range->from, range->from);
}

static void add_events(fr_sql *sql, const fr_table *table, const change_range *range) {
    const fr_table_spec *spec = table->spec;
    if (!spec->input) {
        add_stored_events(sql, table, range);
        return;
    }
    FR_SQL(sql, "(SELECT ");
    for (size_t i = 0; i < spec->columns.count; i++)
        FR_SQL(sql, "TRY(%V) AS %I, ", spec->expressions.items[i], spec->columns.items[i].name);
    FR_SQL(sql, EVENT " FROM ");
    add_events(sql, spec->input, range);
    FR_SQL(sql, " WHERE TRY(%V))", spec->filter ? spec->filter : "true");
}

void fr_changes_sql(fr_sql *sql, const fr_object *object, int64_t from, int64_t to) {
    change_range range = {
        .from = from,
        .commits =
            FR_SQL_NEW(sql->arena,
                       "(SELECT version, min(committed_at) AS committed_at FROM " FR_INTERNAL_SCHEMA
                       ".commits WHERE table_id = %D AND version > %D"
                       " AND version <= %D GROUP BY version)",
                       object->table->id, from, to)};
    FR_SQL(sql, "(SELECT ");
    FR_EACH (column, object->columns) FR_SQL(sql, "%I, ", column->name);
    FR_SQL(sql, "CASE ");
    if (object->primary_key.count > 0) {
        FR_SQL(sql, "WHEN count(*) OVER (PARTITION BY __fr_commit, ");
        fr_sql_names(sql, &object->primary_key);
        FR_SQL(sql, ") > 1 THEN if(__fr_adds, 'UPDATE_AFTER', 'UPDATE_BEFORE') ");
    }
    FR_SQL(sql,
           "WHEN __fr_adds THEN 'INSERT' ELSE 'DELETE' END AS __change_type, __fr_commit AS "
           "__commit_version, make_timestamptz(__fr_committed_at) AS __commit_timestamp FROM ");
    add_events(sql, object->table, &range);
    FR_SQL(sql, " ORDER BY __fr_commit, __fr_adds, " FR_ROW_ID ")");
}
