/* Recursive CTEs whose recursive term makes rows from one row at a time, and reads nothing else.
 * What such a CTE makes of its first rows is the union of what it makes of each. */
#include "compiler/cutter.h"
#include "store/replace.h"

/* Whether the term computes with a value such as 0.0, which UNION takes for its twin -0.0. What
 * follows from a row then depends on which twin came first. */
static bool tells_twins_apart(fr_arena *arena, const fr_rel *term) {
    fr_expr_slots exprs = fr_rel_exprs(arena, term);
    fr_cols used = {0};
    FR_EACH (slot, exprs) {
        bool only_passes_on = term->kind == FR_REL_PROJECT && (**slot)->kind == FR_EXPR_COLUMN;
        if (!only_passes_on) fr_expr_columns(arena, **slot, &used);
    }
    FR_EACH (col, used)
        if (fr_representation_sql(arena, "value", (*col)->type)) return true;
    return term->inputs.count > 0 && tells_twins_apart(arena, term->inputs.items[0]);
}

fr_rel *fr_cut_recursion(fr_cutter *cutter, fr_rel *rel, const fr_cols *needed) {
    const fr_opaque *opaque = rel->opaque;
    if (opaque->keeps_copies) {
        fr_cut_inputs(cutter, rel, needed);
        fr_rel *kept = fr_rel_keep(cutter->algebra, rel, needed);
        fr_step *step = fr_step_new(cutter, FR_STEP_LINEAR, kept, opaque->construct);
        return fr_add_step(cutter, step, needed);
    }
    if (tells_twins_apart(cutter->arena, opaque->term))
        return fr_cut_whole(
            cutter, rel, needed,
            "a recursive UNION that computes with floating-point or interval values",
            "Use UNION ALL, or exact numbers.");
    fr_cut_inputs(cutter, rel, needed);
    fr_step *step = fr_step_new(cutter, FR_STEP_CLOSURE, rel, opaque->construct);
    step->key = rel->columns;
    return fr_add_step(cutter, step, needed);
}
