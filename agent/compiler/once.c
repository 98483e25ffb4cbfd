/* Tells the two meanings of the clock apart. Where it decides something it is an input, and rows
 * come and go as it moves. Where it is only shown it is evaluated once, as uuid() is. */
#include "compiler/cutter.h"

static void walk(fr_cutter *cutter, const fr_rel *rel, const fr_cols *shown);

static bool is_test(const fr_expr *expr) {
    return expr->kind == FR_EXPR_COMPARE || expr->kind == FR_EXPR_BETWEEN ||
           expr->kind == FR_EXPR_IN || expr->subquery;
}

/* Adds the columns that `expr` compares, as opposed to those that it only computes with. */
static void add_tested(fr_arena *arena, const fr_expr *expr, fr_cols *out) {
    if (is_test(expr)) {
        fr_expr_columns(arena, expr, out);
        return;
    }
    fr_expr_slots parts = fr_expr_parts(arena, expr);
    FR_EACH (part, parts) add_tested(arena, **part, out);
}

static bool tests_clock(fr_arena *arena, const fr_expr *expr) {
    if (is_test(expr)) return fr_expr_facts(expr) & FR_FACT_CLOCK;
    fr_expr_slots parts = fr_expr_parts(arena, expr);
    FR_EACH (part, parts)
        if (tests_clock(arena, **part)) return true;
    return false;
}

/* The columns of its inputs that decide something, in this node or above it. */
static fr_cols deciding_columns(fr_cutter *cutter, const fr_rel *rel, const fr_cols *shown) {
    fr_arena *arena = cutter->arena;
    fr_cols deciding = {0};
    if (rel->kind == FR_REL_PROJECT) {
        FR_EACH (def, rel->defs) {
            if (fr_cols_has(shown, def->col)) {
                fr_cols_add(arena, &cutter->shown_only, def->col);
                add_tested(arena, def->expr, &deciding);
            } else {
                fr_expr_columns(arena, def->expr, &deciding);
            }
        }
        return deciding;
    }
    fr_expr_slots exprs = fr_rel_exprs(arena, rel);
    FR_EACH (slot, exprs) fr_expr_columns(arena, **slot, &deciding);
    if (rel->lateral) fr_rel_outer_columns(arena, rel->inputs.items[1], &deciding);
    fr_cols columns = fr_rel_columns(arena, rel);
    FR_EACH (col, columns)
        if (!fr_cols_has(shown, *col)) fr_cols_add(arena, &deciding, *col);
    return deciding;
}

/* `shown` are the columns of `rel` that decide nothing above it. */
static void walk(fr_cutter *cutter, const fr_rel *rel, const fr_cols *shown) {
    fr_arena *arena = cutter->arena;
    bool by_position = rel->kind == FR_REL_SET && rel->set == FR_SET_UNION && rel->all;
    if (fr_takes_whole_rows(rel) && !by_position) return;
    fr_cols deciding = deciding_columns(cutter, rel, shown);
    FR_EACH (input, rel->inputs) {
        fr_cols columns = fr_rel_columns(arena, *input);
        fr_cols below = {0};
        for (size_t i = 0; i < columns.count; i++)
            if (!fr_cols_has(&deciding, by_position ? rel->columns.items[i] : columns.items[i]))
                FR_PUSH(arena, below, columns.items[i]);
        walk(cutter, *input, &below);
    }
}

void fr_find_shown_only(fr_cutter *cutter, const fr_rel *root) {
    if (!(fr_rel_facts(root) & FR_FACT_CLOCK)) return;
    fr_cols columns = fr_rel_columns(cutter->arena, root);
    walk(cutter, root, &columns);
}

bool fr_reads_clock(fr_arena *arena, const fr_expr *expr) {
    if (expr->kind == FR_EXPR_CLOCK) return true;
    if (!(fr_expr_facts(expr) & FR_FACT_CLOCK)) return false;
    fr_expr_slots parts = fr_expr_parts(arena, expr);
    FR_EACH (part, parts)
        if (fr_reads_clock(arena, **part)) return true;
    return false;
}

bool fr_is_evaluated_once(fr_cutter *cutter, const fr_def *def) {
    if (fr_expr_facts(def->expr) & FR_FACT_VOLATILE) return true;
    return fr_cols_has(&cutter->shown_only, def->col) && fr_reads_clock(cutter->arena, def->expr) &&
           !tests_clock(cutter->arena, def->expr);
}

void fr_separate_once(fr_cutter *cutter, fr_rel *project) {
    fr_algebra *algebra = cutter->algebra;
    /* From the bottom: what the clock moves, then subqueries, then what is evaluated once. */
    enum { PLAIN, MOVING, LOOKED_UP, ONCE };
    int *layers = fr_arena_alloc(cutter->arena, project->defs.count + 1, sizeof(int));
    int top = PLAIN;
    bool mixed = false;
    for (size_t i = 0; i < project->defs.count; i++) {
        const fr_def *def = &project->defs.items[i];
        unsigned facts = fr_expr_facts(def->expr);
        if (!(facts & FR_FACTS_SPECIAL)) continue;
        layers[i] = facts & FR_FACT_SUBQUERY ? LOOKED_UP : MOVING;
        if (fr_is_evaluated_once(cutter, def)) layers[i] = ONCE;
        mixed |= top != PLAIN && layers[i] != top;
        top = FR_MAX(top, layers[i]);
    }
    if (!mixed) return;
    fr_cols columns = fr_rel_columns(cutter->arena, project->inputs.items[0]);
    fr_rel *lower = fr_rel_keep(algebra, project->inputs.items[0], &columns);
    lower->pos = project->pos;
    for (size_t i = 0; i < project->defs.count; i++) {
        fr_def *def = &project->defs.items[i];
        if (layers[i] == PLAIN || layers[i] == top) continue;
        FR_PUSH(cutter->arena, lower->defs, *def);
        def->expr = fr_expr_column(algebra, def->col);
    }
    project->inputs.items[0] = lower;
}
