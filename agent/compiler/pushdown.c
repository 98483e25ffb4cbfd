#include "compiler/pushdown.h"

#include <string.h>

#include "compiler/cutter.h"

static fr_rel *push(fr_algebra *algebra, fr_rel *rel, fr_exprs conjuncts);

static fr_expr *conjunction(fr_algebra *algebra, const fr_exprs *conjuncts) {
    fr_expr *all = NULL;
    FR_EACH (conjunct, *conjuncts) all = fr_expr_and(algebra, all, *conjunct);
    return all;
}

static bool has_equal(const fr_exprs *exprs, const fr_expr *expr) {
    FR_EACH (other, *exprs)
        if (fr_expr_equal(*other, expr)) return true;
    return false;
}

/* `(a AND b) OR (a AND c)` implies `a`, which may be all that joins two tables. */
static void add_common_terms(fr_arena *arena, const fr_expr *choice, fr_exprs *out) {
    fr_exprs first = {0};
    fr_expr_conjuncts(arena, choice->args.items[0], &first);
    FR_EACH (term, first) {
        bool common =
            !(fr_expr_facts(*term) & (FR_FACT_VOLATILE | FR_FACT_SUBQUERY | FR_FACT_THROWS));
        for (size_t i = 1; i < choice->args.count && common; i++) {
            fr_exprs terms = {0};
            fr_expr_conjuncts(arena, choice->args.items[i], &terms);
            common = has_equal(&terms, *term);
        }
        if (common && !has_equal(out, *term)) FR_PUSH(arena, *out, *term);
    }
}

static fr_exprs terms_of(fr_arena *arena, fr_expr *condition) {
    fr_exprs terms = {0};
    fr_expr_conjuncts(arena, condition, &terms);
    for (size_t i = 0, count = terms.count; i < count; i++)
        if (terms.items[i]->kind == FR_EXPR_OR) add_common_terms(arena, terms.items[i], &terms);
    return terms;
}

static void append(fr_arena *arena, fr_exprs *to, const fr_exprs *more) {
    FR_EACH (expr, *more) FR_PUSH(arena, *to, *expr);
}

static bool can_fail_for_some_rows(fr_arena *arena, const fr_expr *expr) {
    fr_cols columns = {0};
    fr_expr_columns(arena, expr, &columns);
    if (columns.count == 0 || !(fr_expr_facts(expr) & FR_FACT_THROWS)) return false;
    bool compares =
        expr->kind == FR_EXPR_COMPARE || expr->kind == FR_EXPR_BETWEEN || expr->kind == FR_EXPR_IN;
    if (!compares && expr->kind != FR_EXPR_AND && expr->kind != FR_EXPR_OR &&
        expr->kind != FR_EXPR_NOT)
        return true;
    FR_EACH (arg, expr->args) {
        if (can_fail_for_some_rows(arena, *arg)) return true;
        /* Text that meets another type is parsed as one. */
        bool may_be_text = !(*arg)->type || strcmp((*arg)->type, "VARCHAR") == 0 ||
                           strcmp((*arg)->type, "JSON") == 0;
        if (compares && may_be_text && fr_expr_is_over(arena, *arg, &columns)) return true;
    }
    return false;
}

/* With FR_FACT_THROWS among `facts`, only a failure that depends on the row counts. */
static bool has_any(fr_arena *arena, const fr_expr *expr, unsigned facts) {
    return (fr_expr_facts(expr) & facts & ~(unsigned)FR_FACT_THROWS) ||
           ((facts & FR_FACT_THROWS) && can_fail_for_some_rows(arena, expr));
}

/* A condition that can fail stays where the user put it, behind whatever guards it. */
#define IMMOVABLE (FR_FACT_VOLATILE | FR_FACT_SUBQUERY | FR_FACT_THROWS)

/* Takes out of `conjuncts` those over `columns` alone that have none of `facts`. */
static fr_exprs take(fr_arena *arena, fr_exprs *conjuncts, const fr_cols *columns, unsigned facts) {
    fr_exprs taken = {0};
    fr_exprs left = {0};
    FR_EACH (conjunct, *conjuncts) {
        bool goes = !has_any(arena, *conjunct, facts) && fr_expr_is_over(arena, *conjunct, columns);
        fr_exprs *list = goes ? &taken : &left;
        FR_PUSH(arena, *list, *conjunct);
    }
    *conjuncts = left;
    return taken;
}

static fr_exprs take_for(fr_arena *arena, fr_exprs *conjuncts, const fr_rel *rel) {
    fr_cols columns = fr_rel_columns(arena, rel);
    return take(arena, conjuncts, &columns, IMMOVABLE);
}

enum { LAYER_PLAIN, LAYER_STORED, LAYER_CORRELATED, LAYERS };

/* Filters in layers, so that what needs a step of its own, or an outer row, gets the fewest rows.
 */
static fr_rel *filter(fr_algebra *algebra, fr_rel *rel, const fr_exprs *conjuncts) {
    fr_cols columns = fr_rel_columns(algebra->arena, rel);
    fr_expr *layers[LAYERS] = {0};
    FR_EACH (conjunct, *conjuncts) {
        fr_cols used = {0};
        fr_expr_columns(algebra->arena, *conjunct, &used);
        int layer = fr_expr_facts(*conjunct) & (FR_FACT_VOLATILE | FR_FACT_SUBQUERY) ? LAYER_STORED
                                                                                     : LAYER_PLAIN;
        FR_EACH (col, used)
            if (!fr_cols_has(&columns, *col)) layer = LAYER_CORRELATED;
        layers[layer] = fr_expr_and(algebra, layers[layer], *conjunct);
    }
    for (int layer = 0; layer < LAYERS; layer++) {
        if (!layers[layer]) continue;
        rel = fr_rel_filter(algebra, rel, layers[layer]);
        rel->pos = layers[layer]->pos;
    }
    return rel;
}

static void push_in_expr(fr_algebra *algebra, fr_expr *expr) {
    if (!(fr_expr_facts(expr) & FR_FACT_SUBQUERY)) return;
    if (expr->subquery) expr->subquery = fr_push_conditions(algebra, expr->subquery);
    fr_expr_slots parts = fr_expr_parts(algebra->arena, expr);
    FR_EACH (part, parts) push_in_expr(algebra, **part);
}

/* The conjuncts that can be asked of the input of `defs` instead. */
static fr_exprs take_through(fr_algebra *algebra, fr_exprs *conjuncts, const fr_defs *defs) {
    fr_cols open = {0};
    FR_EACH (def, *defs)
        if (!has_any(algebra->arena, def->expr, IMMOVABLE)) FR_PUSH(algebra->arena, open, def->col);
    fr_exprs taken = take(algebra->arena, conjuncts, &open, IMMOVABLE);
    FR_EACH (conjunct, taken) *conjunct = fr_expr_substitute(algebra, *conjunct, defs);
    return taken;
}

static bool reads_left(fr_arena *arena, const fr_rel *join) {
    fr_cols left = fr_rel_columns(arena, join->inputs.items[0]);
    fr_cols outer = {0};
    fr_rel_outer_columns(arena, join->inputs.items[1], &outer);
    FR_EACH (col, outer)
        if (fr_cols_has(&left, *col)) return true;
    return false;
}

/* Leaves in `above` what the join cannot take. */
static void push_into_join(fr_algebra *algebra, fr_rel *join, fr_exprs *above) {
    fr_arena *arena = algebra->arena;
    fr_rel **inputs = join->inputs.items;
    fr_exprs own = terms_of(arena, join->condition);
    fr_exprs left = {0};
    fr_exprs right = {0};
    if (join->join == FR_JOIN_INNER && !join->asof && !join->looks_up_once) {
        append(arena, &own, above);
        *above = own;
        own = (fr_exprs){0};
        left = take_for(arena, above, inputs[0]);
        if (!join->lateral) {
            right = take_for(arena, above, inputs[1]);
            fr_cols both = fr_rel_columns(arena, join);
            own = take(arena, above, &both, FR_FACT_VOLATILE | FR_FACT_SUBQUERY | FR_FACT_CLOCK);
        }
    } else if (join->join != FR_JOIN_RIGHT && join->join != FR_JOIN_FULL) {
        left = take_for(arena, above, inputs[0]);
        if (!join->asof) right = take_for(arena, &own, inputs[1]);
    }
    join->condition = conjunction(algebra, &own);
    inputs[0] = push(algebra, inputs[0], left);
    inputs[1] = push(algebra, inputs[1], right);
}

static fr_rel *push(fr_algebra *algebra, fr_rel *rel, fr_exprs conjuncts) {
    fr_arena *arena = algebra->arena;
    fr_expr_slots exprs = fr_rel_exprs(arena, rel);
    FR_EACH (slot, exprs) push_in_expr(algebra, **slot);
    fr_exprs below = {0};
    if (rel->kind == FR_REL_JOIN && !fr_rel_waits(rel)) fr_untime_join(rel);
    /* What waits for a watermark takes no conditions, and a filter of late rows stays apart. */
    switch (rel->timing && !rel->windows ? FR_REL_OPAQUE : rel->kind) {
    case FR_REL_FILTER: {
        if (rel->drops_late) {
            below = take_for(arena, &conjuncts, rel);
            break;
        }
        fr_exprs terms = terms_of(arena, rel->condition);
        below = take_for(arena, &conjuncts, rel);
        append(arena, &terms, &below);
        return filter(algebra, push(algebra, rel->inputs.items[0], terms), &conjuncts);
    }
    case FR_REL_JOIN: {
        fr_cols columns = fr_rel_columns(arena, rel);
        rel->lateral = rel->lateral && reads_left(arena, rel);
        bool swaps = rel->join == FR_JOIN_RIGHT && !rel->asof && !rel->lateral;
        if (swaps) {
            fr_rel *first = rel->inputs.items[0];
            rel->inputs.items[0] = rel->inputs.items[1];
            rel->inputs.items[1] = first;
            rel->join = FR_JOIN_LEFT;
        }
        push_into_join(algebra, rel, &conjuncts);
        return filter(algebra, swaps ? fr_rel_keep(algebra, rel, &columns) : rel, &conjuncts);
    }
    case FR_REL_PROJECT: below = take_through(algebra, &conjuncts, &rel->defs); break;
    case FR_REL_AGGREGATE:
        if (rel->sets.count == 0) below = take_through(algebra, &conjuncts, &rel->keys);
        break;
    case FR_REL_TIME_WINDOWS:
        if (rel->windows->kind != FR_WINDOWS_SESSION)
            below = take_for(arena, &conjuncts, rel->inputs.items[0]);
        break;
    case FR_REL_UNNEST: below = take_for(arena, &conjuncts, rel->inputs.items[0]); break;
    default: break;
    }
    FR_EACH (input, rel->inputs) *input = push(algebra, *input, below);
    return filter(algebra, rel, &conjuncts);
}

fr_rel *fr_push_conditions(fr_algebra *algebra, fr_rel *rel) {
    return push(algebra, rel, (fr_exprs){0});
}
