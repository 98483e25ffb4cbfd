#include "store/merge.h"

#include <string.h>

#include "core/text.h"
#include "store/engine.h"
#include "store/merge_rules.h"
#include "store/whole_rows.h"

#define FLAG FR_HIDDEN_PREFIX "flag"       /* as fr_upsert has it */
#define GOES FR_HIDDEN_PREFIX "goes"       /* the row is taken back */
#define DELETES FR_HIDDEN_PREFIX "deletes" /* and not as half of an update */
#define ARRIVAL FR_HIDDEN_PREFIX "arrival" /* 0 for the stored row */
#define PLACE FR_HIDDEN_PREFIX "place"     /* among the rows of its key */

typedef struct merger {
    fr_arena *arena;
    const fr_object *table;
    fr_merge_rules rules;
    fr_sql names, key;
} merger;

static const fr_sql *filled(fr_arena *arena, const char *text, const fr_setting *values,
                            size_t count) {
    fr_sql *out = FR_SQL_NEW(arena, "");
    for (const char *mark; (mark = strchr(text, '$'));) {
        const fr_setting *value = values;
        while (value + 1 < values + count && !fr_text_starts(mark, value->key)) value++;
        FR_SQL(out, "%V%V", fr_arena_copy(arena, text, (size_t)(mark - text)), value->value);
        text = mark + strlen(value->key);
    }
    FR_SQL(out, "%V", text);
    return out;
}

static bool orders_its_group(const fr_column *column, const fr_column_rule *rule) {
    FR_EACH (name, rule->sequence)
        if (*name == column->name) return true;
    return false;
}

static const fr_sql *column_sql(const merger *m, const fr_column *column,
                                const fr_column_rule *rule) {
    fr_arena *arena = m->arena;
    fr_sql *order = FR_SQL_NEW(arena, ""), *rows = FR_SQL_NEW(arena, "(");
    FR_EACH (name, rule->sequence) {
        FR_SQL(order, "%I NULLS FIRST, ", *name);
        FR_SQL(rows, "%I IS NOT NULL OR ", *name);
    }
    FR_SQL(order, PLACE);
    FR_SQL(rows, "%V)", rule->sequence.count > 0 ? ARRIVAL " = 0" : "true");
    if (rule->ignores_retractions ||
        (m->rules.engine != FR_MERGE_AGGREGATION && rule->sequence.count == 0))
        FR_SQL(rows, " AND NOT " GOES);
    const fr_setting values[] = {
        {"$v", fr_sql_str(FR_SQL_NEW(arena, "%I", column->name))},
        {"$goes", orders_its_group(column, rule) ? "false" : GOES},
        {"$order", fr_sql_str(order)},
        {"$rows", fr_sql_str(rows)},
        {"$type", column->type},
        {"$delimiter",
         fr_sql_str(FR_SQL_NEW(arena, "%L", rule->delimiter ? rule->delimiter : ","))}};
    const fr_sql *value = filled(arena, rule->function->sql, values, FR_COUNT(values));
    if (rule->is_distinct)
        value = FR_SQL_NEW(arena, "list_filter(%S, lambda x, i: list_position(%S, x) = i)", value,
                           value);
    return FR_SQL_NEW(arena, "CAST(%S AS %V)", value, column->type);
}

/* The condition for the rows that take part; it fails for one that the table cannot take. */
static const fr_sql *admitted(const merger *m) {
    const fr_merge_rules *rules = &m->rules;
    const char *label = fr_object_label(m->arena, m->table);
    fr_sql *sql = FR_SQL_NEW(m->arena, "CASE WHEN NOT " GOES " THEN true ");
    if (rules->ignores_deletes) return FR_SQL_NEW(m->arena, "NOT " GOES);
    if (rules->removes_on_delete) FR_SQL(sql, "WHEN " DELETES " THEN true ");
    for (size_t i = 0; i < m->table->columns.count; i++) {
        if (!fr_merge_refuses_retractions(rules, &rules->columns[i])) continue;
        const char *name = m->table->columns.items[i].name;
        FR_SQL(sql, "ELSE error(%L) END",
               fr_arena_printf(m->arena,
                               "a row was taken back from %s, and '%s' cannot undo it for %s; "
                               "'fields.%s.ignore-retract' = 'true' lets it pass",
                               label, rules->columns[i].function->name, name, name));
        return sql;
    }
    bool retracts = rules->engine == FR_MERGE_AGGREGATION || rules->has_groups;
    if (!retracts)
        FR_SQL(sql, "WHEN " DELETES " THEN error(%L) ",
               fr_arena_printf(m->arena,
                               "a key was deleted, which the merge engine of %s cannot take "
                               "without 'ignore-delete' = 'true'%s",
                               label,
                               rules->engine == FR_MERGE_PARTIAL_UPDATE
                                   ? " or 'partial-update.remove-record-on-delete' = 'true'"
                                   : ""));
    FR_SQL(sql, "ELSE %V END", retracts ? "true" : "false");
    return sql;
}

static const fr_sql *with_stored(const merger *m, const fr_sql *given) {
    fr_sql stored = fr_sql_start(m->arena);
    fr_table_sql_current(&stored, m->table->table);
    return FR_SQL_NEW(m->arena,
                      "(%S UNION ALL SELECT %S, false, false, 0 FROM %S SEMI JOIN %S USING (%S))",
                      given, &m->names, &stored, given, &m->key);
}

/* Where a delete removes the record, what came before it is gone; and so is it, unless it is last.
 */
static const fr_sql *in_places(const merger *m, const fr_sql *rows) {
    fr_sql order = fr_sql_start(m->arena);
    FR_EACH (name, m->rules.sequence) FR_SQL(&order, "%I NULLS FIRST, ", *name);
    rows = FR_SQL_NEW(m->arena,
                      "(SELECT *, row_number() OVER (PARTITION BY %S ORDER BY %S" ARRIVAL
                      ") AS " PLACE " FROM %S)",
                      &m->key, &order, rows);
    if (!m->rules.removes_on_delete) return rows;
    return FR_SQL_NEW(m->arena,
                      "(FROM %S QUALIFY " PLACE " > max(if(" DELETES ", " PLACE
                      ", 0)) OVER (PARTITION BY %S) OR " PLACE
                      " = count(*) OVER (PARTITION BY %S))",
                      rows, &m->key, &m->key);
}

static const fr_sql *folded(const merger *m, const fr_sql *rows) {
    const char *is_deleted = m->rules.removes_on_delete ? "bool_or(" DELETES ")" : "false";
    fr_sql *sql = FR_SQL_NEW(m->arena, "(SELECT %S", &m->key);
    for (size_t i = 0; i < m->table->columns.count; i++) {
        const fr_column *column = &m->table->columns.items[i];
        if (!m->rules.columns[i].function) continue;
        FR_SQL(sql, ", if(%V, any_value(given.%I), %S) AS %I", is_deleted, column->name,
               column_sql(m, column, &m->rules.columns[i]), column->name);
    }
    FR_SQL(sql, ", %V AS " FLAG " FROM %S AS given GROUP BY %S ORDER BY max(" ARRIVAL "))",
           is_deleted, rows, &m->key);
    return sql;
}

fr_code fr_merge_rows_by_key(fr_conn *conn, const fr_object *table, fr_upsert *rows,
                             bool onto_stored, int64_t *given, fr_error *err) {
    fr_arena *arena = conn->arena;
    merger m = {arena, table, .names = fr_sql_start(arena), .key = fr_sql_start(arena)};
    FR_TRY(fr_merge_rules_read(table, arena, &m.rules, NULL, err));
    FR_EACH (column, table->columns)
        FR_SQL(&m.names, "%V%I", m.names.size ? ", " : "", column->name);
    fr_sql_names(&m.key, &table->primary_key);

    const char *flag = rows->has_deletes ? FLAG : "false";
    fr_sql *numbered = FR_SQL_NEW(arena,
                                  "SELECT %S, %V IS NOT FALSE AS " GOES ", %V IS TRUE AS " DELETES
                                  ", row_number() OVER () AS " ARRIVAL " FROM (",
                                  &m.names, flag, flag);
    size_t start = numbered->size;
    FR_SQL(numbered, "%S\n) AS given(%S%V)", rows->select, &m.names,
           rows->has_deletes ? ", " FLAG : "");
    const fr_sql *staged = NULL;
    if (fr_conn_stage(conn, numbered, &staged, given, err) != FR_OK)
        return fr_error_within(err, start, rows->select);

    const fr_sql *all = FR_SQL_NEW(arena, "(FROM %S WHERE %S)", staged, admitted(&m));
    if (onto_stored) all = with_stored(&m, all);
    rows->select = fr_whole_rows_of(arena, table, folded(&m, in_places(&m, all)), FLAG);
    rows->has_deletes = true;
    return FR_OK;
}
