#include "compiler/in_memory.h"

#include "compiler/step.h"
#include "core/text.h"
#include "store/replace.h"

fr_strings fr_rendered_names(fr_arena *arena, const fr_cols *columns) {
    fr_strings names = {0};
    FR_EACH (col, *columns) FR_PUSH(arena, names, fr_render_col(arena, *col));
    return names;
}

static const fr_sql *stand_in_for(const fr_rel *rel, const fr_stand_ins *stand_ins) {
    FR_EACH (stand_in, *stand_ins)
        if (stand_in->rel == rel) return stand_in->relation;
    return NULL;
}

/* False unless the whole condition is that columns of one side equal columns of the other. */
static bool find_keys(fr_arena *arena, const fr_rel *join, fr_held_keys *keys) {
    fr_cols left = fr_rel_columns(arena, join->inputs.items[0]);
    fr_exprs conjuncts = {0};
    fr_expr_conjuncts(arena, join->condition, &conjuncts);
    FR_EACH (each, conjuncts) {
        const fr_expr *test = *each;
        if (test->kind != FR_EXPR_COMPARE) return false;
        bool null_matches = fr_text_equal(test->text, FR_SAME_KEY);
        const fr_expr *a = test->args.items[0], *b = test->args.items[1];
        if (!(null_matches || fr_text_equal(test->text, "=")) || a->kind != FR_EXPR_COLUMN ||
            b->kind != FR_EXPR_COLUMN)
            return false;
        bool in_order = fr_cols_has(&left, a->col);
        if (in_order == fr_cols_has(&left, b->col)) return false;
        FR_PUSH(arena, *keys,
                (fr_held_key){fr_render_col(arena, (in_order ? a : b)->col),
                              fr_render_col(arena, (in_order ? b : a)->col), null_matches});
    }
    return true;
}

static bool only_moves_rows(fr_arena *arena, const fr_rel *rel, const fr_stand_ins *stand_ins) {
    const fr_sql *given = stand_in_for(rel, stand_ins);
    if (given) return fr_held_count(given) >= 0;
    if (rel->kind == FR_REL_PROJECT) {
        FR_EACH (def, rel->defs)
            if (def->expr->kind != FR_EXPR_COLUMN) return false;
    } else if (rel->kind == FR_REL_SET) {
        if (rel->set != FR_SET_UNION || !rel->all) return false;
    } else if (!fr_rel_is_plain_join(rel) || !find_keys(arena, rel, &(fr_held_keys){0})) {
        return false;
    }
    FR_EACH (input, rel->inputs)
        if (!only_moves_rows(arena, *input, stand_ins)) return false;
    return true;
}

static const fr_sql *rows_of(fr_arena *arena, const fr_rel *rel, const fr_stand_ins *stand_ins);

static const fr_sql *renamed(fr_arena *arena, const fr_rel *rel, const fr_stand_ins *stand_ins,
                             const fr_cols *from, const fr_cols *to) {
    fr_strings names = fr_rendered_names(arena, from), as = fr_rendered_names(arena, to);
    return fr_held_pick(rows_of(arena, rel, stand_ins), &names, &as);
}

/* One input, under its own columns or, if not NULL, under `as`. */
static const fr_sql *operand(fr_arena *arena, const fr_rel *input, const fr_stand_ins *stand_ins,
                             const fr_cols *as) {
    fr_cols own = fr_rel_columns(arena, input);
    return renamed(arena, input, stand_ins, &own, as ? as : &own);
}

static const fr_sql *rows_of(fr_arena *arena, const fr_rel *rel, const fr_stand_ins *stand_ins) {
    const fr_sql *rows = stand_in_for(rel, stand_ins);
    if (rows) return rows;
    fr_rel *const *inputs = rel->inputs.items;
    fr_cols columns = fr_rel_columns(arena, rel);
    if (rel->kind == FR_REL_PROJECT) {
        fr_cols from = {0};
        FR_EACH (def, rel->defs) FR_PUSH(arena, from, def->expr->col);
        return renamed(arena, inputs[0], stand_ins, &from, &columns);
    }
    if (rel->kind == FR_REL_JOIN) {
        fr_held_keys keys = {0};
        find_keys(arena, rel, &keys);
        return fr_held_join(operand(arena, inputs[0], stand_ins, NULL),
                            operand(arena, inputs[1], stand_ins, NULL), &keys);
    }
    fr_strings names = fr_rendered_names(arena, &columns);
    rows = operand(arena, inputs[0], stand_ins, &columns);
    for (size_t i = 1; rows && i < rel->inputs.count; i++)
        rows = fr_held_union(rows, operand(arena, inputs[i], stand_ins, &columns), &names);
    return rows;
}

const fr_sql *fr_rel_in_memory(fr_arena *arena, const fr_rel *rel, const fr_stand_ins *stand_ins) {
    return only_moves_rows(arena, rel, stand_ins) ? rows_of(arena, rel, stand_ins) : NULL;
}
