#include "store/replace.h"

#include <string.h>

#include "core/text.h"
#include "store/engine.h"

/* Reading all of so small a table costs no more than picking rows from it. */
enum { SMALL_TABLE = 2048 };

/* A field of a struct that is named like one of these only costs a needless comparison. */
bool fr_type_equal_means_same(const char *type) {
    static const char *const loose[] = {"DOUBLE",  "FLOAT",     "INTERVAL",
                                        "VARIANT", "TIME WITH", "COLLATE"};
    for (size_t i = 0; i < FR_COUNT(loose); i++)
        if (strstr(type, loose[i])) return false;
    return true;
}

const char *fr_representation_sql(fr_arena *arena, const char *value, const char *type) {
    if (fr_type_equal_means_same(type)) return NULL;
    /* A checkpoint may drop the sign of a NaN. */
    if (strcmp(type, "DOUBLE") == 0 || strcmp(type, "FLOAT") == 0)
        return fr_sql_str(FR_SQL_NEW(arena, "(signbit(%V) AND %V = 0)", value, value));
    return fr_sql_str(FR_SQL_NEW(arena, "replace(CAST(%V AS VARCHAR), '-nan', 'nan')", value));
}

static const fr_sql *current_rows(fr_arena *arena, const fr_table *table) {
    fr_sql *sql = FR_SQL_NEW(arena, "");
    fr_table_sql_current(sql, table);
    return sql;
}

fr_code fr_conn_keep(fr_conn *conn, const fr_sql *select, fr_staged *out, fr_error *err) {
    FR_TRY(fr_conn_hold(conn, select, &out->relation, err));
    out->count = fr_held_count(out->relation);
    return out->relation ? FR_OK : fr_conn_stage(conn, select, &out->relation, &out->count, err);
}

/* How to find the current rows of a stored table whose `columns` match some key. */
typedef struct search {
    fr_strings values;
    fr_sql *ranges;
    const fr_sql *test; /* NULL if it takes a join */
} search;

static fr_code plan_search(fr_conn *conn, const fr_table *table, fr_keys *keys,
                           const fr_strings *columns, fr_arena *arena, search *out, fr_error *err) {
    int64_t rows = fr_store_weigh(fr_conn_store(conn), fr_point_rows(fr_table_point(table)));
    FR_TRY(fr_keys_find_gaps(conn, arena, keys, rows, err));
    *out = (search){.ranges = FR_SQL_NEW(arena, "true")};
    for (size_t i = 0; i < columns->count; i++) {
        const fr_key_part *part = &keys->parts.items[i];
        fr_field field = {columns->items[i], part->type};
        FR_PUSH(arena, out->values, fr_sql_str(FR_SQL_NEW(arena, "%I", field.name)));
        if (rows >= FR_ROWS_WORTH_RANGES)
            fr_key_sql_ranges(out->ranges, part, &(fr_key_column){&field, "", ""});
    }
    out->test = columns->count > 0 ? fr_keys_test(arena, keys, &out->values, rows)
                                   : FR_SQL_NEW(arena, "true");
    return FR_OK;
}

static fr_code scan_for_keys(fr_conn *conn, const fr_table *table, fr_keys *keys,
                             const fr_strings *columns, fr_arena *arena, fr_staged *out,
                             fr_error *err) {
    search how;
    FR_TRY(plan_search(conn, table, keys, columns, arena, &how, err));
    if (how.test && !table->spec->input)
        return fr_conn_keep(
            conn,
            FR_SQL_NEW(arena, "FROM " FR_LIVE " WHERE %S AND %S", table->id, how.test, how.ranges),
            out, err);
    const fr_sql *within =
        FR_SQL_NEW(arena, "(FROM %S WHERE %S)", current_rows(arena, table), how.ranges);
    return fr_conn_keep(
        conn, FR_SQL_NEW(arena, "FROM %S", fr_keys_match(arena, keys, within, &how.values)), out,
        err);
}

fr_code fr_table_read_keys(fr_conn *conn, const fr_table *table, fr_keys *keys,
                           const fr_strings *columns, fr_arena *arena, fr_staged *out,
                           fr_error *err) {
    const fr_write *write = fr_conn_write_of(conn, table); /* or its version is not known */
    fr_key_read read = {.keys = columns->count > 0 ? keys->source : NULL};
    if (!write || (columns->count > 0 && !fr_keys_as_held(arena, keys, columns, &read.on)))
        return scan_for_keys(conn, table, keys, columns, arena, out, err);
    read.table = write->table;
    read.at = write->state.point;
    read.born_by = read.at.version;
    read.columns = fr_table_stored_columns(table, arena);
    FR_TRY(fr_mirror_read(conn, &read, &out->relation, err));
    out->count = fr_held_count(out->relation);
    if (out->relation) return FR_OK;
    fr_scan_meter meter = fr_scan_meter_start(conn);
    FR_TRY(scan_for_keys(conn, table, keys, columns, arena, out, err));
    fr_mirror_note_scan(conn, &read, meter, out->count);
    return FR_OK;
}

static void add_part(fr_arena *arena, fr_keys *keys, const fr_field *column, const char *compare) {
    FR_PUSH(arena, keys->parts,
            (fr_key_part){fr_sql_str(FR_SQL_NEW(arena, "%I", column->name)), compare, column->type,
                          column->name});
}

fr_code fr_table_remove_rows(fr_conn *conn, fr_table *table, const fr_sql *old, fr_arena *arena,
                             fr_error *err) {
    fr_keys ids = {old};
    add_part(arena, &ids, &(fr_field){FR_ROW_ID, "BIGINT"}, "=");
    search how = {.ranges = FR_SQL_NEW(arena, "true")};
    if (old->held && !table->buries)
        FR_TRY(plan_search(conn, table, &ids, &(fr_strings){&(const char *){FR_ROW_ID}, 1}, arena,
                           &how, err));
    if (!how.test)
        how.test =
            FR_SQL_NEW(arena, FR_TARGET "." FR_ROW_ID " IN (SELECT " FR_ROW_ID " FROM %S)", old);
    return fr_table_remove_known(conn, table, FR_SQL_NEW(arena, "%S AND %S", how.test, how.ranges),
                                 old, err);
}

static const fr_fields *written_fields(fr_arena *arena, const fr_table *table) {
    if (!table->spec->stamps_given) return &table->spec->columns;
    fr_fields *fields = FR_ARENA_NEW(arena, fr_fields);
    FR_EACH (column, table->spec->columns) FR_PUSH(arena, *fields, *column);
    FR_PUSH(arena, *fields, {FR_ROW_WATERMARK, "BIGINT"});
    return fields;
}

static bool is_held_as_stored(const fr_table *table, const fr_sql *rows) {
    FR_EACH (column, table->spec->columns)
        if (!fr_text_equal(fr_held_type_of(rows, column->name), column->type)) return false;
    return rows->held != NULL;
}

static const fr_sql *column_names(fr_arena *arena, const fr_table *table) {
    const fr_fields *columns = written_fields(arena, table);
    fr_sql *sql = FR_SQL_NEW(arena, "");
    for (size_t i = 0; i < columns->count; i++) {
        fr_sql_comma(sql, i);
        FR_SQL(sql, "%I", columns->items[i].name);
    }
    return sql;
}

static void add_weighted(fr_sql *sql, const fr_fields *columns, const fr_sql *rows, int weight) {
    FR_SQL(sql, "SELECT ");
    FR_EACH (column, *columns)
        FR_SQL(sql, "CAST(%I AS %V) AS %I, ", column->name, column->type, column->name);
    FR_SQL(sql, "%d AS __fr_weight FROM %S", weight, rows);
}

static bool can_compare_in_memory(const fr_conn *conn, const fr_table *table) {
    FR_EACH (column, table->spec->columns)
        if (fr_type_is_nested(column->type)) return false;
    return fr_conn_is_holding(conn);
}

/* Each of these two leaves *rows as it is if they do not fit. */
static fr_code hold_whole(fr_conn *conn, const fr_sql **rows, fr_arena *arena, fr_error *err) {
    const fr_sql *held = (*rows)->held ? *rows : NULL;
    if (!held) FR_TRY(fr_conn_hold(conn, FR_SQL_NEW(arena, "FROM %S", *rows), &held, err));
    if (held) *rows = held;
    return FR_OK;
}

static fr_code hold_as_stored(fr_conn *conn, const fr_table *table, const fr_sql **rows,
                              fr_arena *arena, fr_error *err) {
    if (!*rows) return FR_OK;
    FR_TRY(hold_whole(conn, rows, arena, err));
    if (!(*rows)->held || is_held_as_stored(table, *rows)) return FR_OK;
    fr_sql *typed = FR_SQL_NEW(arena, "(");
    add_weighted(typed, written_fields(arena, table), *rows, 0);
    FR_SQL(typed, ")");
    *rows = typed;
    return hold_whole(conn, rows, arena, err);
}

static fr_code add_rows(fr_conn *conn, fr_table *table, const fr_sql *fresh, fr_arena *arena,
                        fr_written *out, fr_error *err) {
    /* A mirror of a table without history has no other way to learn of them. */
    if (fr_table_is_mirrored(table)) FR_TRY(hold_as_stored(conn, table, &fresh, arena, err));
    if (is_held_as_stored(table, fresh)) {
        fr_strings names = fr_table_column_names(table, arena);
        FR_TRY(fr_table_add_held(conn, table, fr_held_pick(fresh, &names, NULL), &out->added_rows,
                                 err));
        out->added = fr_held_count(fresh);
        if (out->added_rows) return FR_OK;
    }
    const fr_sql *select =
        FR_SQL_NEW(arena, "SELECT %S FROM %S", column_names(arena, table), fresh);
    return (table->spec->stamps_given ? fr_table_add_stamped : fr_table_add)(conn, table, select,
                                                                             &out->added, err);
}

fr_code fr_table_swap(fr_conn *conn, fr_table *table, const fr_staged *old, const fr_sql *fresh,
                      fr_arena *arena, fr_written *out, fr_error *err) {
    fr_point before = fr_table_point_in(conn, table);
    *out = (fr_written){0};
    if (old && old->count > 0) {
        FR_TRY(fr_table_remove_rows(conn, table, old->relation, arena, err));
        out->removed = *old;
    }
    if (fresh) FR_TRY(add_rows(conn, table, fresh, arena, out, err));
    if (out->added == 0 || out->added_rows)
        fr_mirrors_follow(conn, table, before, out->removed.relation, out->added_rows);
    return FR_OK;
}

/* How many more, or fewer, of each row there must be. */
typedef struct difference {
    fr_staged rows; /* the table's columns, and __fr_more */
    int64_t more, fewer;
    fr_rows totals; /* those two, then whether each column is without NULLs in the rows that go */
} difference;

static fr_code find_difference(fr_conn *conn, const fr_table *table, const fr_sql *minus,
                               const fr_sql *plus, fr_arena *arena, difference *out,
                               fr_error *err) {
    const fr_fields *columns = written_fields(arena, table);
    const fr_sql *names = column_names(arena, table);
    fr_sql *net =
        FR_SQL_NEW(arena, "SELECT %S, sum(__fr_weight)::BIGINT AS __fr_more FROM (", names);
    add_weighted(net, columns, minus, -1);
    if (plus) {
        FR_SQL(net, " UNION ALL ");
        add_weighted(net, columns, plus, 1);
    }
    FR_SQL(net, ") GROUP BY %S", names);
    fr_sql *totals = FR_SQL_NEW(arena, "SELECT sum(greatest(__fr_more, 0))::BIGINT, "
                                       "sum(greatest(-__fr_more, 0))::BIGINT");
    FR_EACH (column, *columns) {
        const char *name = fr_sql_str(FR_SQL_NEW(arena, "%I", column->name));
        const char *representation = fr_representation_sql(arena, name, column->type);
        if (representation) FR_SQL(net, ", %V", representation);
        FR_SQL(totals, ", bool_and(__fr_more > 0 OR %V IS NOT NULL)", name);
    }
    FR_SQL(net, " HAVING sum(__fr_weight) <> 0");
    *out = (difference){0};
    FR_TRY(fr_conn_keep(conn, net, &out->rows, err));
    if (out->rows.count == 0) return FR_OK;
    FR_SQL(totals, " FROM %S", out->rows.relation);
    FR_TRY(fr_conn_query(conn, totals, arena, &out->totals, err));
    out->more = fr_rows_int(&out->totals, 0, 0);
    out->fewer = fr_rows_int(&out->totals, 0, 1);
    return FR_OK;
}

/* As many of each of `candidates` as must go. */
static const fr_sql *rows_that_go(fr_arena *arena, const fr_table *table, const fr_sql *candidates,
                                  const difference *change) {
    const fr_fields *columns = written_fields(arena, table);
    fr_sql *sql =
        FR_SQL_NEW(arena,
                   "SELECT held.* FROM %S AS held JOIN (SELECT *, row_number() OVER () AS "
                   "__fr_row FROM %S WHERE __fr_more < 0) AS going ON true",
                   candidates, change->rows.relation);
    for (size_t i = 0; i < columns->count; i++) {
        const fr_field *column = &columns->items[i];
        const char *held = fr_sql_str(FR_SQL_NEW(arena, "held.%I", column->name));
        const char *going = fr_sql_str(FR_SQL_NEW(arena, "going.%I", column->name));
        bool plain = !fr_type_is_nested(column->type) && fr_rows_int(&change->totals, 0, i + 2);
        FR_SQL(sql, " AND %V %V %V", held, plain ? "=" : FR_SAME_KEY, going);
        const char *representation = fr_representation_sql(arena, held, column->type);
        if (representation)
            FR_SQL(sql, " AND %V " FR_SAME_KEY " %V", representation,
                   fr_representation_sql(arena, going, column->type));
    }
    FR_SQL(sql, " QUALIFY row_number() OVER (PARTITION BY going.__fr_row) <= -going.__fr_more");
    return sql;
}

static fr_code write_difference(fr_conn *conn, fr_table *table, const fr_sql *candidates,
                                const fr_sql *minus, const fr_sql *plus, fr_arena *arena,
                                fr_written *out, fr_error *err) {
    if (!minus) return fr_table_swap(conn, table, NULL, plus, arena, out, err);
    difference change;
    FR_TRY(find_difference(conn, table, minus, plus, arena, &change, err));
    fr_staged going = {0};
    if (change.fewer > 0)
        FR_TRY(fr_conn_keep(conn, rows_that_go(arena, table, candidates, &change), &going, err));
    if (going.count != change.fewer) {
        *out = (fr_written){.diverged = true};
        return FR_OK;
    }
    const fr_sql *coming = NULL;
    if (change.more > 0)
        coming = FR_SQL_NEW(arena,
                            "(SELECT *, unnest(range(__fr_more)) AS __fr_copy FROM %S "
                            "WHERE __fr_more > 0)",
                            change.rows.relation);
    return fr_table_swap(conn, table, &going, coming, arena, out, err);
}

/* `second` may be NULL for no rows. */
static bool compare(const fr_table *table, const fr_sql *first, const fr_sql *second,
                    fr_arena *arena, fr_held_comparison *out) {
    fr_strings names = fr_table_column_names(table, arena);
    if (table->spec->stamps_given) FR_PUSH(arena, names, FR_ROW_WATERMARK);
    *out = (fr_held_comparison){first};
    return second ? fr_held_compare(first, second, &names, out) : first->held != NULL;
}

static fr_code swap_held(fr_conn *conn, fr_table *table, const fr_sql *going, const fr_sql *coming,
                         fr_arena *arena, fr_written *out, fr_error *err) {
    return fr_table_swap(conn, table, &(fr_staged){going, fr_held_count(going)}, coming, arena, out,
                         err);
}

fr_code fr_table_replace(fr_conn *conn, fr_table *table, const fr_sql *old, const fr_sql *fresh,
                         fr_arena *arena, fr_written *out, fr_error *err) {
    if (old && can_compare_in_memory(conn, table)) {
        if (fr_point_rows(fr_table_point(table)) <= FR_MOST_HELD_ROWS)
            FR_TRY(hold_whole(conn, &old, arena, err));
        if (old->held) FR_TRY(hold_as_stored(conn, table, &fresh, arena, err));
        fr_held_comparison change;
        if (compare(table, old, fresh, arena, &change))
            return swap_held(conn, table, change.only_first, change.only_second, arena, out, err);
    }
    FR_TRY(write_difference(conn, table, old, old, fresh, arena, out, err));
    if (out->diverged)
        return fr_fail(err, FR_E_INTERNAL, "Please report this, with the table's definition.",
                       "a stored row does not compare equal to itself");
    return FR_OK;
}

/* At least the stored rows that equal one of the held `rows`. */
static fr_code read_equal_rows(fr_conn *conn, const fr_table *table, const fr_sql *rows,
                               fr_arena *arena, fr_staged *out, fr_error *err) {
    fr_keys keys = {rows};
    fr_strings columns = {0};
    bool small = fr_point_rows(fr_table_point(table)) <= SMALL_TABLE;
    FR_EACH (column, table->spec->columns) {
        if (!fr_type_equal_means_same(column->type)) continue;
        add_part(arena, &keys, column, FR_SAME_KEY);
        FR_PUSH(arena, columns, column->name);
    }
    *out = (fr_staged){current_rows(arena, table), -1};
    if (!small && columns.count == 0) return FR_OK;
    FR_TRY(fr_keys_measure(conn, arena, &keys, err));
    return fr_table_read_keys(conn, table, &keys, &columns, arena, out, err);
}

fr_code fr_table_apply(fr_conn *conn, fr_table *table, const fr_sql *minus, const fr_sql *plus,
                       fr_arena *arena, fr_written *out, fr_error *err) {
    fr_staged stored = {current_rows(arena, table)};
    fr_held_comparison change, found;
    if (minus && can_compare_in_memory(conn, table)) {
        FR_TRY(hold_as_stored(conn, table, &minus, arena, err));
        FR_TRY(hold_as_stored(conn, table, &plus, arena, err));
    }
    if (minus && is_held_as_stored(table, minus) && compare(table, minus, plus, arena, &change)) {
        if (fr_held_count(change.only_first) == 0)
            return fr_table_swap(conn, table, NULL, change.only_second, arena, out, err);
        FR_TRY(read_equal_rows(conn, table, change.only_first, arena, &stored, err));
        if (compare(table, stored.relation, change.only_first, arena, &found)) {
            *out = (fr_written){.diverged = fr_held_count(found.only_second) > 0};
            if (out->diverged) return FR_OK;
            return swap_held(conn, table, found.both, change.only_second, arena, out, err);
        }
    }
    return write_difference(conn, table, stored.relation, minus, plus, arena, out, err);
}
