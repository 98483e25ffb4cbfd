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

/* `left` = `right`, for columns of two operands. */
typedef struct equality {
    fr_col *left, *right;
    bool null_matches;
} equality;

/* A tree of inner joins, flattened. */
typedef struct flat_join {
    fr_rels operands;
    FR_LIST(equality) equalities;
} flat_join;

/* False unless each condition is only that columns of one side equal columns of the other. */
static bool flatten(fr_arena *arena, const fr_rel *rel, const fr_stand_ins *stand_ins,
                    flat_join *out) {
    if (!fr_rel_is_plain_join(rel) || stand_in_for(rel, stand_ins)) {
        FR_PUSH(arena, out->operands, (fr_rel *)rel);
        return true;
    }
    fr_cols left = fr_rel_columns(arena, rel->inputs.items[0]);
    fr_exprs conjuncts = {0};
    fr_expr_conjuncts(arena, rel->condition, &conjuncts);
    FR_EACH (each, conjuncts) {
        const fr_expr *test = *each;
        if (test->kind != FR_EXPR_COMPARE) return false;
        bool null_matches = fr_text_equal(test->text, FR_SAME_KEY);
        const fr_expr *a = test->args.items[0], *b = test->args.items[1];
        if (!(null_matches || fr_text_equal(test->text, "=")) || a->kind != FR_EXPR_COLUMN ||
            b->kind != FR_EXPR_COLUMN || fr_cols_has(&left, a->col) == fr_cols_has(&left, b->col))
            return false;
        FR_PUSH(arena, out->equalities, (equality){a->col, b->col, null_matches});
    }
    return flatten(arena, rel->inputs.items[0], stand_ins, out) &&
           flatten(arena, rel->inputs.items[1], stand_ins, out);
}

static bool only_moves_rows(fr_arena *arena, const fr_rel *rel, const fr_stand_ins *stand_ins) {
    const fr_sql *given = stand_in_for(rel, stand_ins);
    if (given) return fr_held_count(given) >= 0;
    flat_join join = {0};
    if (rel->kind == FR_REL_PROJECT) {
        FR_EACH (def, rel->defs)
            if (def->expr->kind != FR_EXPR_COLUMN) return false;
    } else if (rel->kind == FR_REL_SET) {
        if (rel->set != FR_SET_UNION || !rel->all) return false;
    } else if (!fr_rel_is_plain_join(rel) || !flatten(arena, rel, stand_ins, &join)) {
        return false;
    }
    const fr_rels *inputs = rel->kind == FR_REL_JOIN ? &join.operands : &rel->inputs;
    FR_EACH (input, *inputs)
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

typedef struct side {
    const fr_sql *rows;
    fr_cols columns;
} side;

static fr_held_keys keys_between(fr_arena *arena, const flat_join *join, const side *one,
                                 const side *other) {
    fr_held_keys keys = {0};
    FR_EACH (each, join->equalities) {
        bool in_order = fr_cols_has(&one->columns, each->left);
        fr_col *own = in_order ? each->left : each->right;
        fr_col *others = in_order ? each->right : each->left;
        if (fr_cols_has(&one->columns, own) && fr_cols_has(&other->columns, others))
            FR_PUSH(arena, keys,
                    (fr_held_key){fr_render_col(arena, own), fr_render_col(arena, others),
                                  each->null_matches});
    }
    return keys;
}

/* From the largest operand on, which is likeliest to have one partner in each other. The next is
 * the one with the most keys to those so far. Without any, the join is left to DuckDB. */
static const fr_sql *joined(fr_arena *arena, const fr_rel *rel, const fr_stand_ins *stand_ins) {
    flat_join join = {0};
    flatten(arena, rel, stand_ins, &join);
    FR_LIST(side) waiting = {0};
    size_t largest = 0;
    FR_EACH (input, join.operands) {
        side next = {operand(arena, *input, stand_ins, NULL), fr_rel_columns(arena, *input)};
        if (!next.rows) return NULL;
        FR_PUSH(arena, waiting, next);
        if (fr_held_count(next.rows) > fr_held_count(waiting.items[largest].rows))
            largest = waiting.count - 1;
    }
    side all = {0};
    for (size_t chosen = largest; waiting.count > 0;) {
        side next = waiting.items[chosen];
        waiting.items[chosen] = waiting.items[--waiting.count];
        fr_held_keys keys = keys_between(arena, &join, &all, &next);
        all.rows = all.rows ? fr_held_join(all.rows, next.rows, &keys) : next.rows;
        if (!all.rows || waiting.count == 0) return all.rows;
        FR_EACH (col, next.columns) FR_PUSH(arena, all.columns, *col);
        size_t most = 0;
        for (size_t i = 0; i < waiting.count; i++) {
            size_t count = keys_between(arena, &join, &all, &waiting.items[i]).count;
            if (count > most) chosen = i;
            most = FR_MAX(most, count);
        }
        if (most == 0) break;
    }
    return NULL;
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
    if (rel->kind == FR_REL_JOIN) return joined(arena, rel, stand_ins);
    fr_strings names = fr_rendered_names(arena, &columns);
    rows = operand(arena, inputs[0], stand_ins, &columns);
    for (size_t i = 1; rows && i < rel->inputs.count; i++)
        rows = fr_held_union(rows, operand(arena, inputs[i], stand_ins, &columns), &names);
    return rows;
}

const fr_sql *fr_rel_in_memory(fr_arena *arena, const fr_rel *rel, const fr_stand_ins *stand_ins) {
    return only_moves_rows(arena, rel, stand_ins) ? rows_of(arena, rel, stand_ins) : NULL;
}
