#include "session/draft.h"

#include "store/watermark.h"

/* An added row that was then deleted stays, to take its key from the table at the commit. */
#define IS_GONE FR_HIDDEN_PREFIX "is_gone"
#define IS_NEW FR_HIDDEN_PREFIX "is_new" /* no stored row may have its key */
/* Above any that a table gives out, so that a draft's rows come last in order of arrival. */
#define FIRST_ID (INT64_C(1) << 62)

static const fr_sql *column_names(const fr_draft *draft, fr_arena *arena) {
    fr_sql *names = FR_SQL_NEW(arena, "");
    FR_EACH (column, draft->table->columns)
        FR_SQL(names, "%V%I", names->size ? ", " : "", column->name);
    return names;
}

/* A condition: `relation` has a row with the key of `mine`. `also` may add to it, about `other`. */
static const fr_sql *has_key(const fr_draft *draft, const char *relation, const char *also,
                             fr_arena *arena) {
    fr_sql *sql = FR_SQL_NEW(arena, "EXISTS (SELECT 1 FROM %V AS other WHERE %V", relation, also);
    FR_EACH (name, draft->table->primary_key) FR_SQL(sql, " AND other.%I = mine.%I", *name, *name);
    FR_SQL(sql, ")");
    return sql;
}

static const char *stored_rows(const fr_draft *draft, fr_arena *arena) {
    fr_sql *sql = FR_SQL_NEW(arena, "(FROM ");
    if (draft->version < 0)
        fr_table_sql_current(sql, draft->table->table);
    else
        fr_table_sql_at(sql, NULL, draft->table->table, draft->version);
    FR_SQL(sql, " ANTI JOIN %V USING (" FR_ROW_ID "))", draft->removed);
    return fr_sql_str(sql);
}

fr_code fr_draft_open(fr_conn *conn, const fr_object *table, int64_t version, fr_arena *arena,
                      fr_draft *out, fr_error *err) {
    const fr_sql *name = FR_SQL_NEW(arena, "temp.main." FR_HIDDEN_PREFIX "draft_%D", table->id);
    *out = (fr_draft){fr_object_copy(arena, table), version, fr_sql_str(name),
                      fr_sql_str(FR_SQL_NEW(arena, "%S_removed", name)), FIRST_ID};
    fr_sql *added = FR_SQL_NEW(arena, "CREATE OR REPLACE TEMP TABLE %V (", out->added);
    FR_EACH (column, table->columns) FR_SQL(added, "%I %V, ", column->name, column->type);
    FR_SQL(added, FR_ROW_ID " BIGINT, " IS_GONE " BOOLEAN, " IS_NEW " BOOLEAN)");
    FR_TRY(fr_conn_exec(conn, added, NULL, err));
    FR_TRY(fr_conn_exec(
        conn,
        FR_SQL_NEW(arena, "CREATE OR REPLACE TEMP TABLE %V (" FR_ROW_ID " BIGINT)", out->removed),
        NULL, err));
    fr_table_retain(table->table);
    return FR_OK;
}

void fr_draft_close(fr_conn *conn, const fr_draft *draft) {
    fr_arena *arena = fr_arena_new();
    fr_error ignored; /* they go with the connection, or with the next draft of this table */
    if (fr_conn_exec(conn, FR_SQL_NEW(arena, "DROP TABLE %V", draft->added), NULL, &ignored) ==
        FR_OK)
        (void)!fr_conn_exec(conn, FR_SQL_NEW(arena, "DROP TABLE %V", draft->removed), NULL,
                            &ignored);
    fr_table_release(draft->table->table);
    fr_arena_free(arena);
}

const fr_sql *fr_draft_rows(const fr_draft *draft, fr_arena *arena) {
    const fr_sql *names = column_names(draft, arena);
    fr_sql *sql = FR_SQL_NEW(arena, "(SELECT %S, " FR_ROW_ID " FROM %V AS mine", names,
                             stored_rows(draft, arena));
    if (draft->table->primary_key.count > 0)
        FR_SQL(sql, " WHERE NOT %S", has_key(draft, draft->added, "true", arena));
    FR_SQL(sql, " UNION ALL SELECT %S, " FR_ROW_ID " FROM %V WHERE NOT " IS_GONE ")", names,
           draft->added);
    return sql;
}

fr_code fr_draft_put(fr_conn *conn, fr_draft *draft, const fr_sql *whole_rows,
                     bool relies_on_absence, fr_arena *arena, int64_t *count, fr_error *err) {
    const fr_strings *key = &draft->table->primary_key;
    const fr_sql *staged = NULL;
    int64_t before = draft->last_id;
    if (fr_conn_stage(conn, whole_rows, &staged, count, err) != FR_OK) return err->code;
    draft->last_id += *count;
    fr_sql *add = FR_SQL_NEW(arena, "INSERT INTO %V SELECT %S, " FR_ROW_ID ", false, ",
                             draft->added, column_names(draft, arena));
    if (key->count > 0 && relies_on_absence)
        FR_SQL(add, "NOT %S AND NOT %S", has_key(draft, stored_rows(draft, arena), "true", arena),
               has_key(draft, draft->added, "NOT other." IS_NEW, arena));
    else
        FR_SQL(add, "false");
    FR_SQL(add, " FROM (SELECT *, %D + row_number() OVER () AS " FR_ROW_ID " FROM %S) AS mine",
           before, staged);
    FR_TRY(fr_conn_exec(conn, add, NULL, err));
    if (key->count == 0) return FR_OK;
    const fr_sql *replaced =
        has_key(draft, draft->added, "other." FR_ROW_ID " > mine." FR_ROW_ID, arena);
    return fr_conn_exec(
        conn, FR_SQL_NEW(arena, "DELETE FROM %V AS mine WHERE %S", draft->added, replaced), NULL,
        err);
}

fr_code fr_draft_remove(fr_conn *conn, const fr_draft *draft, const fr_sql *ids, fr_arena *arena,
                        int64_t *count, fr_error *err) {
    const fr_sql *staged = NULL;
    int64_t stored = 0;
    FR_TRY(fr_conn_stage(
        conn, FR_SQL_NEW(arena, "SELECT DISTINCT id FROM (%S) AS t(id) WHERE id IS NOT NULL", ids),
        &staged, count, err));
    FR_TRY(fr_conn_exec(
        conn,
        FR_SQL_NEW(arena, "INSERT INTO %V FROM %S WHERE id < %D", draft->removed, staged, FIRST_ID),
        &stored, err));
    if (stored == *count) return FR_OK;
    const fr_sql *among = FR_SQL_NEW(arena, FR_ROW_ID " IN (FROM %S)", staged);
    const char *leaves_nothing = draft->table->primary_key.count > 0 ? IS_NEW : "true";
    FR_TRY(fr_conn_exec(
        conn,
        FR_SQL_NEW(arena, "DELETE FROM %V WHERE %V AND %S", draft->added, leaves_nothing, among),
        NULL, err));
    return fr_conn_exec(
        conn, FR_SQL_NEW(arena, "UPDATE %V SET " IS_GONE " = true WHERE %S", draft->added, among),
        NULL, err);
}

static fr_code conflict(const fr_draft *draft, fr_arena *arena, fr_error *err) {
    return fr_fail(err, FR_E_CONFLICT, "Nothing was written: run the transaction again.",
                   "another writer has changed rows of %s that this transaction changes too",
                   fr_object_label(arena, draft->table));
}

static fr_code apply_removals(fr_conn *conn, const fr_draft *draft, fr_arena *arena,
                              fr_error *err) {
    int64_t wanted = 0, removed = 0;
    FR_TRY(fr_conn_query_int(conn, FR_SQL_NEW(arena, "SELECT count(*) FROM %V", draft->removed),
                             &wanted, err));
    if (wanted == 0) return FR_OK;
    FR_TRY(
        fr_table_remove(conn, draft->table->table,
                        FR_SQL_NEW(arena, FR_TARGET "." FR_ROW_ID " IN (FROM %V)", draft->removed),
                        FR_CAUSE_CHANGE, &removed, err));
    return removed == wanted ? FR_OK : conflict(draft, arena, err);
}

static fr_code check_new_keys(fr_conn *conn, const fr_draft *draft, fr_arena *arena,
                              fr_error *err) {
    fr_sql *current = FR_SQL_NEW(arena, "");
    int64_t taken = 0;
    fr_table_sql_current(current, draft->table->table);
    FR_TRY(fr_conn_query_int(
        conn,
        FR_SQL_NEW(arena, "SELECT count(*) FROM %V AS mine WHERE " IS_NEW " AND %S", draft->added,
                   has_key(draft, fr_sql_str(current), "true", arena)),
        &taken, err));
    return taken == 0 ? FR_OK : conflict(draft, arena, err);
}

fr_code fr_draft_apply(fr_conn *conn, const fr_draft *draft, fr_arena *arena, fr_error *err) {
    bool is_keyed = draft->table->primary_key.count > 0;
    if (!fr_object_is_current(fr_conn_store(conn), draft->table))
        return fr_fail(err, FR_E_CONFLICT, "Nothing was written: run the transaction again.",
                       "table %s has been changed or dropped",
                       fr_object_label(arena, draft->table));
    FR_TRY(apply_removals(conn, draft, arena, err));
    if (draft->last_id == FIRST_ID) return FR_OK;
    if (is_keyed) FR_TRY(check_new_keys(conn, draft, arena, err));
    fr_upsert rows = {FR_SQL_NEW(arena, "SELECT %S%V FROM %V ORDER BY " FR_ROW_ID,
                                 column_names(draft, arena), is_keyed ? ", " IS_GONE : "",
                                 draft->added),
                      draft->table->primary_key, .has_deletes = is_keyed};
    return fr_object_put_rows(conn, draft->table, &rows, err);
}
