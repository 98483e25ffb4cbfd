#include "deliver/delta.h"

#include "core/text.h"
#include "store/expiry.h"
#include "store/replace.h"

static bool has_column(const fr_table *table, const char *name) {
    FR_EACH (field, fr_table_get_spec(table)->columns)
        if (fr_name_equal(field->name, name)) return true;
    return false;
}

/* By the table's own columns, since the job's may have been replaced since it was written. */
static const fr_sql *shaped(const fr_delta *delta, const fr_table *table, const fr_sql *rows) {
    fr_sql *sql = FR_SQL_NEW(delta->arena, "(SELECT ");
    FR_EACH (column, delta->columns) {
        if (has_column(table, column->name))
            FR_SQL(sql, "CAST(%I", column->name);
        else
            FR_SQL(sql, "CAST(%V", column->default_sql ? column->default_sql : "NULL");
        FR_SQL(sql, " AS %V) AS %I, ", column->type, column->name);
    }
    FR_SQL(sql, FR_ROW_VERSION ", %V" FR_JOB_ARRIVAL ", " FR_ROW_ID " FROM %S)",
           has_column(table, FR_JOB_ARRIVAL) ? "" : "0 AS ", rows);
    return sql;
}

static const fr_sql *rows_at(const fr_delta *delta, fr_cursor cursor) {
    fr_sql rows = fr_sql_start(delta->arena);
    fr_table_sql_at(&rows, NULL, cursor.input, cursor.point.version);
    return shaped(delta, cursor.input, &rows);
}

static bool is_start(fr_cursor cursor) {
    return !cursor.input || cursor.point.version == 0;
}

static bool share_versions(const fr_table *a, const fr_table *b) {
    return fr_table_stored_under(a) == fr_table_stored_under(b);
}

/* A sink that only appends cannot be given history again under a new query. Where both queries go
 * row by row over one table they share its versions, so the new one takes over from the old. */
static bool takes_over(const fr_delta_request *request) {
    return fr_object_has(request->job, FR_JOB_APPENDS_ONLY) &&
           share_versions(request->from.input, request->to.input);
}

/* The version of the new result that stands for the old one's last pass. A stored one was filled
 * there, and a derived one has its input's past. */
static int64_t version_at_handover(const fr_capture *old, fr_cursor to) {
    if (!fr_table_get_spec(to.input)->input) return 0;
    FR_EACH (cursor, old->cursors)
        if (share_versions(cursor->input, to.input)) return cursor->point.version;
    return to.point.version;
}

/* Between two results, neither of which may lose to the target a row that has expired. */
static void hand_over(fr_delta *delta, const fr_delta_request *request) {
    fr_arena *arena = delta->arena;
    fr_cursor from = request->from, to = request->to;
    fr_sql removed = fr_sql_start(arena), of_old = fr_sql_start(arena),
           of_new = fr_sql_start(arena);
    /* Their input's rows expire only once they have been delivered. */
    if (share_versions(from.input, to.input)) {
        fr_table_sql_unexpired_at(&removed, from.input, from.point.version, to.point.version);
        delta->removed = shaped(delta, from.input, &removed);
        return;
    }
    fr_capture old = {.table = from.input};
    fr_store_capture(request->store, &old, 1, arena);
    int64_t last = old.point.version;
    fr_table_sql_unexpired_at(&removed, from.input, from.point.version, last);
    fr_table_sql_expired(&of_old, from.input, from.point.version, from.point.version, last);
    fr_table_sql_expired(&of_new, to.input, 0, version_at_handover(&old, to), to.point.version);
    delta->removed = shaped(delta, from.input, &removed);
    /* The old result's rows count as earlier than any of the new one's. */
    delta->added = FR_SQL_NEW(arena,
                              "(SELECT * REPLACE (" FR_ROW_VERSION " - %D AS " FR_ROW_VERSION
                              ") FROM %S UNION ALL %S UNION ALL %S)",
                              last, shaped(delta, from.input, &of_old),
                              shaped(delta, to.input, &of_new), delta->present);
}

fr_delta fr_delta_make(const fr_delta_request *request, fr_arena *arena) {
    fr_cursor from = request->from, to = request->to;
    fr_delta delta = {.arena = arena, .columns = request->columns, .most_rows = INT64_MAX};
    delta.is_in_id_order = !has_column(to.input, FR_JOB_ARRIVAL);
    delta.added = delta.present = rows_at(&delta, to);
    /* A derived table has its input's past, with rows that had expired before the job began. */
    if (is_start(from) && (from.input != to.input || fr_table_get_spec(to.input)->input))
        return delta;
    if (from.input != to.input && !takes_over(request)) {
        if (request->keeps_expired)
            hand_over(&delta, request);
        else
            delta.removed = rows_at(&delta, from);
        delta.is_rebuilt = true;
        return delta;
    }
    int64_t first = from.point.version, last = to.point.version;
    fr_sql added = fr_sql_start(arena), removed = fr_sql_start(arena);
    if (request->keeps_expired) {
        fr_table_sql_without_expiry(&added, &removed, to.input, first, last);
    } else {
        fr_table_sql_added(&added, NULL, to.input, first, last);
        fr_table_sql_removed(&removed, NULL, to.input, first, last);
    }
    delta.added = shaped(&delta, to.input, &added);
    if (from.input != to.input) return delta;
    if (to.point.removed != from.point.removed) delta.removed = shaped(&delta, to.input, &removed);
    delta.most_rows = to.point.added - from.point.added + to.point.removed - from.point.removed;
    /* One refresh writes only the rows that differ. */
    delta.is_net = last == first + 1 && delta.is_in_id_order && !fr_table_get_spec(to.input)->input;
    return delta;
}

fr_code fr_delta_check_held(const fr_delta_request *request, fr_error *err) {
    fr_cursor from = request->from;
    if (is_start(from) || fr_table_has_rows_since(from.input, from.point.version)) return FR_OK;
    fr_error_set(err, FR_E_GAP, -1, NULL,
                 "changes that it had yet to deliver were held for as long as is allowed, and have "
                 "been purged");
    return fr_job_offer_resync(request->job, err);
}

static const fr_sql *as_adds(const fr_delta *delta, const fr_sql *rows, bool adds) {
    return FR_SQL_NEW(delta->arena, "(SELECT *, %V AS " FR_DELTA_ADDS " FROM %S)",
                      adds ? "true" : "false", rows);
}

const fr_sql *fr_delta_net(const fr_delta *delta) {
    if (!delta->removed) return as_adds(delta, delta->added, true);
    fr_arena *arena = delta->arena;
    const fr_sql *both = FR_SQL_NEW(arena, "(%S UNION ALL %S)", as_adds(delta, delta->added, true),
                                    as_adds(delta, delta->removed, false));
    if (delta->is_net) return both;
    fr_sql same = fr_sql_start(arena);
    FR_EACH (column, delta->columns) {
        const char *name = fr_sql_str(FR_SQL_NEW(arena, "%I", column->name));
        const char *representation = fr_representation_sql(arena, name, column->type);
        FR_SQL(&same, "%V%V", same.size ? ", " : "", name);
        if (representation) FR_SQL(&same, ", %V", representation);
    }
    /* Of each set of equal rows, as many are left of the larger side as it has more. */
    return FR_SQL_NEW(arena,
                      "(FROM %S QUALIFY row_number() OVER (PARTITION BY %S ORDER BY " FR_DELTA_ADDS
                      ", " FR_DELTA_ARRIVAL ") NOT BETWEEN count(*) FILTER (NOT " FR_DELTA_ADDS
                      ") OVER (PARTITION BY %S) - count(*) FILTER (" FR_DELTA_ADDS
                      ") OVER (PARTITION BY %S) + 1 AND 2 * count(*) FILTER (NOT " FR_DELTA_ADDS
                      ") OVER (PARTITION BY %S))",
                      both, &same, &same, &same, &same);
}

const fr_sql *fr_delta_by_key(const fr_delta *delta, const fr_strings *key) {
    fr_arena *arena = delta->arena;
    fr_sql names = fr_sql_start(arena);
    fr_sql_names(&names, key);
    const fr_sql *candidates = as_adds(delta, delta->added, true);
    if (delta->removed) {
        const fr_sql *changed = delta->is_rebuilt
                                    ? fr_delta_net(delta)
                                    : FR_SQL_NEW(arena, "(%S UNION ALL %S)", candidates,
                                                 as_adds(delta, delta->removed, false));
        /* The query's own key may be another than the target's, so that a row which goes leaves an
         * earlier one with the same key behind. */
        const fr_sql *doubtful =
            FR_SQL_NEW(arena, "(SELECT %S FROM %S GROUP BY ALL HAVING %V)", &names, changed,
                       delta->is_rebuilt ? "true" : "NOT bool_or(" FR_DELTA_ADDS ")");
        const fr_sql *left = FR_SQL_NEW(arena, "(FROM %S SEMI JOIN %S USING (%S))", delta->present,
                                        doubtful, &names);
        candidates = FR_SQL_NEW(arena, "(%S UNION ALL %S)", changed, as_adds(delta, left, true));
    }
    return FR_SQL_NEW(arena,
                      "(FROM %S QUALIFY row_number() OVER (PARTITION BY %S ORDER BY " FR_DELTA_ADDS
                      " DESC, " FR_ROW_VERSION " DESC, " FR_JOB_ARRIVAL " DESC, " FR_ROW_ID
                      " DESC) = 1)",
                      candidates, &names);
}
