#include "binder/fence.h"
#include "binder/print.h"

#include "binder/print_time.h"

#define FILLER FR_HIDDEN_PREFIX "filler"

typedef struct printer {
    fr_sql *sql;
    const fr_print_hooks *hooks;
    int aliases;
} printer;

static void put_select(printer *p, const fr_rel *rel);

static bool put_replacement(const printer *p, const fr_rel *rel) {
    return p->hooks && p->hooks->relation && p->hooks->relation(p->hooks->context, rel, p->sql);
}

static void put_alias(printer *p) {
    FR_SQL(p->sql, " AS r%d", p->aliases++);
}

/* Names the columns of what was just written by their order. */
static void put_column_aliases(printer *p, const fr_cols *columns) {
    put_alias(p);
    if (columns->count == 0) return;
    FR_SQL(p->sql, "(");
    fr_print_cols(p->sql, columns);
    FR_SQL(p->sql, ")");
}

static void put_bracketed(printer *p, const fr_rel *rel) {
    FR_SQL(p->sql, "(");
    put_select(p, rel);
    FR_SQL(p->sql, ")");
}

static void put_table(printer *p, const fr_rel *rel) {
    if (!put_replacement(p, rel)) put_bracketed(p, rel);
    put_alias(p);
}

static bool projects_outer_column(fr_arena *arena, const fr_rel *rel) {
    if (rel->kind != FR_REL_PROJECT) return false;
    fr_cols used = {0}, own = fr_rel_columns(arena, rel->inputs.items[0]);
    FR_EACH (def, rel->defs) fr_expr_columns(arena, def->expr, &used);
    FR_EACH (col, used)
        if (!fr_cols_has(&own, *col)) return true;
    return false;
}

/* DuckDB 2.0 fails with an internal error when it pulls such a projection up through the join
 * past an unused constant. OFFSET 0 keeps it in place. A filter can make a LEFT JOIN such a join.
 */
static void put_right_side(printer *p, const fr_rel *join) {
    const fr_rel *right = join->inputs.items[1];
    if (!join->lateral || !projects_outer_column(p->sql->arena, right)) {
        put_table(p, right);
        return;
    }
    FR_SQL(p->sql, "(");
    fr_print_rel(p->sql, right, p->hooks);
    FR_SQL(p->sql, " OFFSET 0)");
    put_alias(p);
}

static void put_join(printer *p, const fr_rel *join) {
    static const char *const kinds[] = {"INNER", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI"};
    bool cross = join->join == FR_JOIN_INNER && !join->condition;
    put_table(p, join->inputs.items[0]);
    /* DuckDB needs no LATERAL: it takes any reference to the left for one. */
    FR_SQL(p->sql, " %V%V JOIN ", join->asof ? "ASOF " : "", cross ? "CROSS" : kinds[join->join]);
    put_right_side(p, join);
    if (cross) return;
    FR_SQL(p->sql, " ON %V", join->condition ? "" : "true");
    if (join->condition) fr_print_expr(p->sql, join->condition, p->hooks);
}

static void put_filter(printer *p, const fr_rel *filter) {
    put_table(p, filter->inputs.items[0]);
    FR_SQL(p->sql, " WHERE ");
    fr_print_expr(p->sql, filter->condition, p->hooks);
}

/* A filter or a join needs no SELECT of its own, which keeps the text shallow. */
static void put_from(printer *p, const fr_rel *input) {
    FR_SQL(p->sql, " FROM ");
    if (input->kind != FR_REL_FILTER && input->kind != FR_REL_JOIN)
        put_table(p, input);
    else if (put_replacement(p, input))
        put_alias(p);
    else if (input->kind == FR_REL_FILTER)
        put_filter(p, input);
    else
        put_join(p, input);
}

/* `around` is a function to apply to each def, or "". */
static void put_list(printer *p, const fr_cols *plain, const fr_defs *defs, const char *around) {
    fr_print_cols(p->sql, plain);
    size_t count = plain->count;
    FR_EACH (def, *defs) {
        fr_sql_comma(p->sql, count++);
        FR_SQL(p->sql, "%V%V", around, *around ? "(" : "");
        fr_print_expr(p->sql, def->expr, p->hooks);
        FR_SQL(p->sql, "%V AS ", *around ? ")" : "");
        fr_print_col(p->sql, def->col);
    }
    if (count == 0) FR_SQL(p->sql, "true AS " FILLER);
}

static void put_columns(printer *p, const fr_rel *rel) {
    fr_cols columns = fr_rel_columns(p->sql->arena, rel);
    put_list(p, &columns, &(fr_defs){0}, "");
}

static void put_scan(printer *p, const fr_rel *scan) {
    for (size_t i = 0; i < scan->columns.count; i++) {
        fr_sql_comma(p->sql, i);
        FR_SQL(p->sql, "t.%I AS ", scan->columns.items[i]->name);
        fr_print_col(p->sql, scan->columns.items[i]);
    }
    FR_SQL(p->sql, "%V FROM ", scan->columns.count ? "" : "true AS " FILLER);
    if (!p->hooks || !p->hooks->scan || !p->hooks->scan(p->hooks->context, scan, p->sql))
        fr_table_sql_current(p->sql, scan->table);
    FR_SQL(p->sql, " AS t");
}

static void put_values(printer *p, const fr_rel *values) {
    size_t width = values->columns.count;
    FR_SQL(p->sql, " FROM (VALUES ");
    for (size_t row = 0; row < FR_MAX(values->rows.count, 1); row++) {
        FR_SQL(p->sql, "%V(%V", row ? ", " : "", width ? "" : "true");
        for (size_t i = 0; i < width; i++) {
            FR_SQL(p->sql, "%VCAST(", i ? ", " : "");
            if (row < values->rows.count)
                fr_print_expr(p->sql, values->rows.items[row].items[i], p->hooks);
            else
                FR_SQL(p->sql, "NULL");
            FR_SQL(p->sql, " AS %V)", values->columns.items[i]->type);
        }
        FR_SQL(p->sql, ")");
    }
    FR_SQL(p->sql, ")");
    put_column_aliases(p, &values->columns);
    if (values->rows.count == 0) FR_SQL(p->sql, " WHERE false");
}

/* The keys are worked out first, so that GROUP BY and GROUPING() see only plain columns. */
static void put_aggregate(printer *p, const fr_rel *rel) {
    fr_arena *arena = p->sql->arena;
    const fr_rel *input = rel->inputs.items[0];
    fr_cols keys = {0};
    fr_defs computed = {0};
    FR_EACH (key, rel->keys) {
        FR_PUSH(arena, keys, key->col);
        if (key->expr->col != key->col) FR_PUSH(arena, computed, *key);
    }
    if (keys.count + rel->defs.count == 0)
        FR_SQL(p->sql, "count(*) >= 0 AS " FILLER);
    else
        put_list(p, &keys, &rel->defs, "");
    if (computed.count > 0) {
        fr_cols columns = fr_rel_columns(arena, input);
        FR_SQL(p->sql, " FROM (SELECT ");
        put_list(p, &columns, &computed, "");
    }
    put_from(p, input);
    if (computed.count > 0) FR_SQL(p->sql, ") AS r%d", p->aliases++);
    if (rel->sets.count == 0) {
        FR_SQL(p->sql, "%V", keys.count ? " GROUP BY " : "");
        fr_print_cols(p->sql, &keys);
        return;
    }
    for (size_t i = 0; i < rel->sets.count; i++) {
        FR_SQL(p->sql, "%V", i ? "), (" : " GROUP BY GROUPING SETS ((");
        fr_print_cols(p->sql, &rel->sets.items[i]);
    }
    FR_SQL(p->sql, "))");
}

/* Just the node's columns in order, though a hook may give more. */
static void put_operand(printer *p, const fr_rel *rel) {
    FR_SQL(p->sql, "(");
    fr_print_rel(p->sql, rel, p->hooks);
    FR_SQL(p->sql, ")");
}

static void put_set(printer *p, const fr_rel *rel) {
    static const char *const kinds[] = {"UNION", "INTERSECT", "EXCEPT"};
    FR_SQL(p->sql, " FROM (");
    for (size_t i = 0; i < rel->inputs.count; i++) {
        if (i > 0) FR_SQL(p->sql, " %V %V", kinds[rel->set], rel->all ? "ALL " : "");
        put_operand(p, rel->inputs.items[i]);
    }
    FR_SQL(p->sql, ")");
    put_column_aliases(p, &rel->columns);
}

static void put_opaque(printer *p, const fr_rel *rel) {
    const fr_opaque *opaque = rel->opaque;
    size_t done = 0;
    FR_SQL(p->sql, " FROM (");
    FR_EACH (hole, opaque->holes) {
        FR_SQL(p->sql, "%V", fr_arena_copy(p->sql->arena, opaque->sql + done, hole->offset - done));
        done = hole->offset;
        if (hole->input >= 0)
            put_operand(p, rel->inputs.items[hole->input]);
        else
            fr_print_expr(p->sql, &(fr_expr){.kind = FR_EXPR_CLOCK, .pos = -1}, p->hooks);
    }
    FR_SQL(p->sql, "%V)", opaque->sql + done);
    put_column_aliases(p, &rel->columns);
}

static void put_distinct_on(printer *p, const fr_exprs *keys) {
    FR_SQL(p->sql, "DISTINCT ");
    for (size_t i = 0; i < keys->count; i++) {
        FR_SQL(p->sql, "%V", i ? ", " : "ON (");
        if (keys->items[i]->kind == FR_EXPR_CONSTANT)
            FR_SQL(p->sql, "CAST(0 AS INTEGER)"); /* a bare number would be an ordinal */
        else
            fr_print_expr(p->sql, keys->items[i], p->hooks);
    }
    if (keys->count > 0) FR_SQL(p->sql, ") ");
}

static void put_source(printer *p, const fr_rel *rel) {
    switch (rel->kind) {
    case FR_REL_VALUES: put_values(p, rel); break;
    case FR_REL_SET: put_set(p, rel); break;
    case FR_REL_OPAQUE: put_opaque(p, rel); break;
    case FR_REL_FUNCTION:
        FR_SQL(p->sql, " FROM ");
        fr_print_expr(p->sql, rel->call, p->hooks);
        if (rel->with_ordinality) FR_SQL(p->sql, " WITH ORDINALITY");
        put_column_aliases(p, &rel->columns);
        break;
    case FR_REL_FILTER:
        FR_SQL(p->sql, " FROM ");
        put_filter(p, rel);
        break;
    case FR_REL_JOIN:
        FR_SQL(p->sql, " FROM ");
        put_join(p, rel);
        break;
    default: put_from(p, rel->inputs.items[0]);
    }
    fr_print_order(p->sql, &rel->order, p->hooks);
    if (rel->limit) FR_SQL(p->sql, " LIMIT ");
    if (rel->limit) fr_print_expr(p->sql, rel->limit, p->hooks);
    if (rel->offset) FR_SQL(p->sql, " OFFSET ");
    if (rel->offset) fr_print_expr(p->sql, rel->offset, p->hooks);
    if (rel->kind == FR_REL_DISTINCT && rel->on.count > 0) FR_SQL(p->sql, FR_FENCE);
}

static void put_windows(printer *p, const fr_rel *rel) {
    fr_sql from = fr_sql_start(p->sql->arena);
    put_from(&(printer){&from, p->hooks}, rel->inputs.items[0]);
    fr_print_windows(p->sql, rel, &from);
}

static void put_select(printer *p, const fr_rel *rel) {
    FR_SQL(p->sql, "SELECT ");
    fr_cols passed = {0};
    switch (rel->kind) {
    case FR_REL_SCAN: put_scan(p, rel); return;
    case FR_REL_AGGREGATE: put_aggregate(p, rel); return;
    case FR_REL_TIME_WINDOWS: put_windows(p, rel); return;
    case FR_REL_PROJECT: put_list(p, &passed, &rel->defs, ""); break;
    case FR_REL_UNNEST:
    case FR_REL_WINDOW:
        passed = fr_rel_columns(p->sql->arena, rel->inputs.items[0]);
        put_list(p, &passed, &rel->defs, rel->kind == FR_REL_UNNEST ? "unnest" : "");
        break;
    default:
        if (rel->kind == FR_REL_DISTINCT) put_distinct_on(p, &rel->on);
        put_columns(p, rel);
    }
    put_source(p, rel);
}

void fr_print_rel(fr_sql *sql, const fr_rel *rel, const fr_print_hooks *hooks) {
    fr_sql replacement = fr_sql_start(sql->arena);
    printer p = {.sql = sql, .hooks = hooks};
    if (!put_replacement(&(printer){.sql = &replacement, .hooks = hooks}, rel)) {
        put_select(&p, rel);
        return;
    }
    FR_SQL(sql, "SELECT ");
    put_columns(&p, rel);
    FR_SQL(sql, " FROM %S", &replacement);
    put_alias(&p);
}
