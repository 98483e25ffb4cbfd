#include "compiler/derive.h"

#include "compiler/render.h"

/* Folding projections into one repeats their expressions; past this it is cheaper to store. */
enum { MOST_NODES = 2000 };

static size_t count_nodes(fr_arena *arena, const fr_expr *expr) {
    size_t count = 1;
    fr_expr_slots parts = fr_expr_parts(arena, expr);
    FR_EACH (part, parts) count += count_nodes(arena, **part);
    return count;
}

/* A chain of nodes as one SELECT over its scan. */
typedef struct folded {
    fr_defs defs;
    fr_expr *filter;
} folded;

static bool fold(fr_algebra *algebra, const fr_rel *rel, folded *out) {
    if (rel->kind == FR_REL_SCAN) return true;
    if (rel->kind != FR_REL_FILTER && rel->kind != FR_REL_PROJECT) return false;
    if (!fold(algebra, rel->inputs.items[0], out)) return false;
    if (rel->kind == FR_REL_FILTER) {
        fr_expr *condition = fr_expr_substitute(algebra, rel->condition, &out->defs);
        /* One filter guards the next, which AND does not promise. */
        if (out->filter && (fr_expr_facts(condition) & FR_FACT_THROWS)) return false;
        out->filter = fr_expr_and(algebra, out->filter, condition);
        return true;
    }
    fr_defs defs = {0};
    size_t nodes = 0;
    FR_EACH (def, rel->defs) {
        fr_expr *value = fr_expr_substitute(algebra, def->expr, &out->defs);
        nodes += count_nodes(algebra->arena, value);
        FR_PUSH(algebra->arena, defs, (fr_def){def->col, value});
    }
    out->defs = defs;
    return nodes <= MOST_NODES;
}

const fr_derivation *fr_find_derivation(const fr_plan *plan) {
    fr_arena *arena = plan->arena;
    const fr_step *step = plan->steps.items[0];
    if (plan->steps.count != 1 || step->kind != FR_STEP_LINEAR || plan->facts.inputs.count != 1)
        return NULL;
    folded select = {0};
    if ((fr_rel_facts(step->rel) & (FR_FACT_CLOCK | FR_FACT_ZONE)) ||
        !fold(plan->algebra, step->rel, &select))
        return NULL;
    fr_derivation *derivation = FR_ARENA_NEW(arena, fr_derivation);
    if (select.filter) derivation->filter = fr_render_named(arena, select.filter, true);
    select.defs.count = plan->facts.columns.count; /* its stamps are its input's */
    FR_EACH (def, select.defs) {
        const char *text = fr_render_named(arena, def->expr, true);
        FR_PUSH(arena, derivation->expressions, text);
        if (fr_expr_facts(def->expr) & FR_FACT_THROWS) FR_PUSH(arena, derivation->fallible, text);
    }
    return derivation;
}
