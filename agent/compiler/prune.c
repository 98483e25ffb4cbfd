/* Which columns each node needs, so that no step stores or reads more. */
#include "compiler/cutter.h"
#include "compiler/render.h"

static bool is_union_all(const fr_rel *rel) {
    return rel->kind == FR_REL_SET && rel->set == FR_SET_UNION && rel->all;
}

/* Those of `columns` at whose position `model` has a needed one. */
static fr_cols needed_positions(fr_arena *arena, const fr_cols *columns, const fr_cols *model,
                                const fr_cols *needed) {
    fr_cols kept = {0};
    for (size_t i = 0; i < columns->count; i++)
        if (fr_cols_has(needed, model->items[i])) FR_PUSH(arena, kept, columns->items[i]);
    return kept;
}

void fr_prune(fr_cutter *cutter, fr_rel *rel, const fr_cols *needed) {
    fr_arena *arena = cutter->arena;
    if (rel->kind == FR_REL_PROJECT || rel->kind == FR_REL_WINDOW ||
        rel->kind == FR_REL_AGGREGATE) {
        fr_defs kept = {0};
        FR_EACH (def, rel->defs)
            if (fr_cols_has(needed, def->col)) FR_PUSH(arena, kept, *def);
        rel->defs = kept;
    } else if (rel->kind == FR_REL_SCAN) {
        rel->columns = needed_positions(arena, &rel->columns, &rel->columns, needed);
    } else if (is_union_all(rel)) {
        FR_EACH (input, rel->inputs) {
            fr_cols columns = fr_rel_columns(arena, *input);
            fr_cols kept = needed_positions(arena, &columns, &rel->columns, needed);
            if (kept.count < columns.count) *input = fr_rel_keep(cutter->algebra, *input, &kept);
        }
        rel->columns = needed_positions(arena, &rel->columns, &rel->columns, needed);
    }
}

bool fr_takes_whole_rows(const fr_rel *rel) {
    return rel->kind == FR_REL_SET || rel->kind == FR_REL_OPAQUE ||
           (rel->kind == FR_REL_DISTINCT && rel->on.count == 0);
}

fr_cols fr_needed_of(fr_cutter *cutter, const fr_rel *rel, size_t input, const fr_cols *needed) {
    fr_arena *arena = cutter->arena;
    fr_cols columns = fr_rel_columns(arena, rel->inputs.items[input]);
    if (fr_takes_whole_rows(rel)) return columns;
    fr_cols used = {0};
    FR_EACH (col, *needed) FR_PUSH(arena, used, *col);
    fr_expr_slots exprs = fr_rel_exprs(arena, rel);
    FR_EACH (slot, exprs) fr_expr_columns(arena, **slot, &used);
    if (rel->lateral && input == 0) fr_rel_outer_columns(arena, rel->inputs.items[1], &used);
    return needed_positions(arena, &columns, &columns, &used);
}

void fr_find_types(fr_cutter *cutter, const fr_exprs *exprs) {
    if (cutter->rc == FR_OK)
        cutter->rc = fr_type_exprs(cutter->conn, cutter->arena, exprs, cutter->err);
    FR_EACH (expr, *exprs)
        if (!(*expr)->type) (*expr)->type = "VARCHAR"; /* only after a failure */
}

/* Whether `rel` is a projection that fr_hoist made, whose input has all that `expr` reads. */
static bool can_also_compute(fr_arena *arena, const fr_rel *rel, const fr_expr *expr) {
    if (rel->kind != FR_REL_PROJECT || !rel->label) return false;
    fr_cols columns = fr_rel_columns(arena, rel->inputs.items[0]);
    return fr_expr_is_over(arena, expr, &columns);
}

fr_col *fr_hoist(fr_cutter *cutter, fr_rel *rel, fr_expr **slot) {
    fr_expr *expr = *slot;
    if (expr->kind == FR_EXPR_COLUMN) return expr->col;
    fr_algebra *algebra = cutter->algebra;
    fr_rel **input = &rel->inputs.items[0];
    fr_col *col = NULL;
    if (can_also_compute(cutter->arena, *input, expr)) {
        FR_EACH (def, (*input)->defs)
            if (fr_expr_equal(def->expr, expr) && !(fr_expr_facts(expr) & FR_FACT_VOLATILE))
                col = def->col;
    } else {
        fr_cols columns = fr_rel_columns(cutter->arena, *input);
        *input = fr_rel_keep(algebra, *input, &columns);
        (*input)->label = "arguments";
        (*input)->pos = rel->pos;
    }
    if (!col) {
        if (!expr->type) fr_find_types(cutter, &(fr_exprs){.items = &expr, .count = 1});
        const char *name = fr_expr_facts(expr) & FR_FACT_SUBQUERY
                               ? "a subquery's value"
                               : fr_render_named(cutter->arena, expr, false);
        col = fr_define(algebra, &(*input)->defs, name, expr);
    }
    *slot = fr_expr_column(algebra, col);
    return col;
}

void fr_hoist_special(fr_cutter *cutter, fr_rel *rel, const fr_expr_slots *slots) {
    FR_EACH (slot, *slots)
        if (fr_expr_facts(**slot) & FR_FACTS_SPECIAL) fr_hoist(cutter, rel, *slot);
}

unsigned fr_node_facts(fr_arena *arena, const fr_rel *rel) {
    unsigned facts = rel->opaque ? rel->opaque->facts : 0;
    fr_expr_slots exprs = fr_rel_exprs(arena, rel);
    FR_EACH (slot, exprs) facts |= fr_expr_facts(**slot);
    return facts;
}
