/* A lookup join to a table whose connector answers keys. The table's scan becomes the rows that
 * FR_LOOK_UP finds for the left row, so that the join is a lateral one that reads nothing stored.
 */
#include "binder/resolve.h"

#include "core/text.h"
#include "store/batch_scan.h"
#include "store/job.h"
#include "store/look_up.h"

#define ROW_TYPE "MAP(VARCHAR, VARCHAR)"

/* The one scan under filters and projections, or NULL. */
static fr_rel **find_scan(fr_rel **rel) {
    while ((*rel)->kind == FR_REL_FILTER || (*rel)->kind == FR_REL_PROJECT)
        rel = &(*rel)->inputs.items[0];
    return (*rel)->kind == FR_REL_SCAN ? rel : NULL;
}

/* The scan's column that `col` of `rel` is a copy of, or NULL. */
static const fr_col *origin_of(const fr_rel *rel, const fr_col *col) {
    for (; col && rel->kind != FR_REL_SCAN; rel = rel->inputs.items[0]) {
        if (rel->kind != FR_REL_PROJECT) continue;
        const fr_col *below = NULL;
        FR_EACH (def, rel->defs)
            if (def->col == col) below = def->expr->col;
        col = below;
    }
    return col && fr_cols_has(&rel->columns, col) ? col : NULL;
}

static fr_expr *text_constant(fr_resolver *r, const char *text) {
    return fr_expr_constant(r->algebra, fr_sql_str(FR_SQL_NEW(r->arena, "%L", text)));
}

static bool is_plain(const fr_column *column) {
    return column && !column->computed_sql && !column->metadata_key;
}

static bool is_of_left(fr_arena *arena, const fr_rel *join, const fr_expr *expr) {
    fr_cols used = {0}, left = fr_rel_columns(arena, join->inputs.items[0]);
    fr_expr_columns(arena, expr, &used);
    FR_EACH (col, used)
        if (!fr_cols_has(&left, *col)) return false;
    return !(fr_expr_facts(expr) & FR_FACT_SUBQUERY);
}

/* The cast may round, or give NULL; the join's own condition has the last word. */
static void add_key(fr_resolver *r, const fr_column *column, fr_expr *value, fr_expr *call) {
    fr_expr *name = text_constant(r, column->name);
    for (size_t i = 1; i < call->args.count; i += 2)
        if (fr_expr_equal(call->args.items[i], name)) return;
    fr_data_type type;
    if (fr_data_type_of_column(r->arena, column, &type, &(fr_error){0}) != FR_OK || type.children)
        return;
    /* As text, 7 would not find '07', which it equals. */
    fr_resolve_types(r, &(fr_exprs){.items = &value, .count = 1}, value->pos);
    if (type.kind == FR_DATA_STRING && !fr_text_equal(value->type, "VARCHAR")) return;
    fr_sql *type_sql = FR_SQL_NEW(r->arena, "");
    fr_data_type_sql(type_sql, &type);
    fr_expr *cast = fr_expr_new(r->algebra, FR_EXPR_CAST, fr_sql_str(type_sql), value, NULL);
    cast->is_try = true;
    FR_PUSH(r->arena, call->args, name);
    FR_PUSH(r->arena, call->args, cast);
}

static fr_expr *make_call(fr_resolver *r, const fr_rel *join, const fr_object *table) {
    fr_expr *id = fr_expr_constant(r->algebra, fr_sql_str(FR_SQL_NEW(r->arena, "%D", table->id)));
    fr_expr *call = fr_expr_new(r->algebra, FR_EXPR_CALL, FR_LOOK_UP, id, NULL);
    call->type = ROW_TYPE "[]";
    fr_exprs tests = {0};
    fr_expr_conjuncts(r->arena, join->condition, &tests);
    FR_EACH (test, tests) {
        if ((*test)->kind != FR_EXPR_COMPARE || !fr_text_equal((*test)->text, "=")) continue;
        for (size_t side = 0; side < 2; side++) {
            const fr_col *col = origin_of(join->inputs.items[1], (*test)->args.items[side]->col);
            const fr_column *column = col ? fr_object_column(table, col->name) : NULL;
            fr_expr *value = (*test)->args.items[1 - side];
            if (is_plain(column) && is_of_left(r->arena, join, value))
                add_key(r, column, value, call);
        }
    }
    return call;
}

static fr_rel *rows_found(fr_resolver *r, const fr_rel *scan, fr_expr *call) {
    fr_algebra *algebra = r->algebra;
    fr_rel *unnest = fr_rel_new(algebra, FR_REL_UNNEST, fr_one_row(r), NULL);
    fr_col *row = fr_col_new(algebra, "found", ROW_TYPE);
    FR_PUSH(r->arena, unnest->defs, {row, call});
    fr_rel *project = fr_rel_new(algebra, FR_REL_PROJECT, unnest, NULL);
    unnest->pos = project->pos = scan->pos;
    FR_EACH (col, scan->columns) {
        fr_expr *text = fr_expr_new(algebra, FR_EXPR_INDEX, NULL, fr_expr_column(algebra, row),
                                    text_constant(r, (*col)->name));
        fr_expr *value = fr_expr_new(algebra, FR_EXPR_CAST, (*col)->type, text, NULL);
        value->type = (*col)->type;
        FR_PUSH(r->arena, project->defs, {*col, value});
    }
    return project;
}

void fr_look_outside(fr_resolver *r, fr_rel *join) {
    fr_rel **right = &join->inputs.items[1], **scan = find_scan(right);
    const fr_object *table =
        scan ? fr_catalog_by_id(r->context->catalog, (*scan)->object_id) : NULL;
    if (!table || !fr_object_has(table, FR_PROPERTY_ANSWERS_KEYS)) return;
    FR_EACH (column, table->columns) {
        if (is_plain(column)) continue;
        fr_refuse_query(r, join->pos,
                        fr_arena_printf(r->arena, "a lookup in %s cannot fill its column %s",
                                        table->name, column->name),
                        "Compute it in the query, or set 'role' = 'source' to look in a copy.");
        return;
    }
    fr_expr *call = make_call(r, join, table);
    if (call->args.count == 1) {
        fr_refuse_query(r, join->pos,
                        fr_arena_printf(r->arena, "ON gives no key to look up in %s", table->name),
                        "Compare one of its columns, by = and with no function round it, with a "
                        "value of the same type from the other side.");
        return;
    }
    *scan = rows_found(r, *scan, call);
    *right = fr_rel_filter(r->algebra, *right, join->condition);
    join->condition = NULL;
    join->lateral = true;
    if (!fr_objects_have(&r->looked_up, table->id)) FR_PUSH(r->arena, r->looked_up, table);
}

typedef struct scan_search {
    int64_t id;
    bool found;
} scan_search;

static void note_scan(void *context, fr_rel *rel) {
    scan_search *search = context;
    search->found |= rel->kind == FR_REL_SCAN && rel->object_id == search->id;
}

void fr_set_looked_up_apart(const fr_resolver *r, fr_rel *root, fr_vetted *vetted) {
    fr_objects read = {0};
    FR_EACH (table, vetted->tables) {
        scan_search search = {(*table)->id, !fr_objects_have(&r->looked_up, (*table)->id)};
        if (!search.found) fr_rel_visit(root, note_scan, &search);
        if (search.found)
            FR_PUSH(r->arena, read, *table);
        else
            FR_PUSH(r->arena, vetted->looked_up, *table);
    }
    vetted->tables = read;
}
