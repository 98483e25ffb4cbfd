/* Operators that are written in terms of others, and so need no step of their own kind. */
#include "compiler/cutter.h"

static fr_expr *null_of(fr_algebra *algebra, const char *type) {
    return fr_make_cast(algebra, fr_expr_constant(algebra, "NULL"), type);
}

static fr_expr *grouping_bits(fr_algebra *algebra, const fr_def *def, const fr_cols *set) {
    int64_t bits = 0;
    FR_EACH (arg, def->expr->args) bits = bits * 2 + !fr_cols_has(set, (*arg)->col);
    return fr_make_cast(algebra, fr_make_integer(algebra, bits), def->col->type);
}

/* The rows of one grouping set, with a column for each of the aggregate's. */
static fr_rel *one_grouping_set(fr_algebra *algebra, const fr_rel *rel, const fr_cols *set) {
    fr_rel *copy = fr_rel_copy(algebra, rel, NULL);
    fr_rel *padded = fr_rel_new(algebra, FR_REL_PROJECT, copy, NULL);
    fr_defs keys = copy->keys;
    fr_defs calls = copy->defs;
    copy->keys = copy->defs = (fr_defs){0};
    copy->sets.count = 0;
    copy->label = "a grouping set";
    for (size_t i = 0; i < keys.count; i++) {
        fr_def key = keys.items[i];
        bool groups = fr_cols_has(set, rel->keys.items[i].col);
        if (groups) FR_PUSH(algebra->arena, copy->keys, key);
        fr_define(algebra, &padded->defs, key.col->name,
                  groups ? fr_expr_column(algebra, key.col) : null_of(algebra, key.col->type));
    }
    for (size_t i = 0; i < calls.count; i++) {
        fr_def call = calls.items[i];
        bool is_bits = call.expr->kind == FR_EXPR_GROUPING;
        if (!is_bits) FR_PUSH(algebra->arena, copy->defs, call);
        fr_define(algebra, &padded->defs, call.col->name,
                  is_bits ? grouping_bits(algebra, &rel->defs.items[i], set)
                          : fr_expr_column(algebra, call.col));
    }
    return padded;
}

/* Gives the only input of a union the union's columns. */
static fr_rel *rename_columns(fr_algebra *algebra, fr_rel *rel, const fr_cols *columns) {
    fr_cols own = fr_rel_columns(algebra->arena, rel);
    fr_rel *renamed = fr_rel_new(algebra, FR_REL_PROJECT, rel, NULL);
    for (size_t i = 0; i < own.count; i++)
        FR_PUSH(algebra->arena, renamed->defs,
                (fr_def){columns->items[i], fr_expr_column(algebra, own.items[i])});
    return renamed;
}

fr_rel *fr_lower_grouping_sets(fr_cutter *cutter, fr_rel *rel) {
    fr_algebra *algebra = cutter->algebra;
    fr_cols columns = fr_rel_columns(cutter->arena, rel);
    if (rel->sets.count == 0) {
        fr_cols keys = {0};
        FR_EACH (key, rel->keys) FR_PUSH(cutter->arena, keys, key->col);
        FR_PUSH(cutter->arena, rel->sets, keys);
    }
    fr_rel *all = fr_make_union_all(algebra, &columns);
    FR_EACH (set, rel->sets)
        FR_PUSH(cutter->arena, all->inputs, one_grouping_set(algebra, rel, set));
    return all->inputs.count > 1 ? all : rename_columns(algebra, all->inputs.items[0], &columns);
}

static fr_rel *group_by(fr_algebra *algebra, fr_rel *input, const fr_cols *keys, const char *label,
                        int32_t pos) {
    fr_rel *groups = fr_rel_new(algebra, FR_REL_AGGREGATE, input, NULL);
    groups->label = label;
    groups->pos = pos;
    FR_EACH (col, *keys) fr_pass_through(algebra, &groups->keys, *col);
    return groups;
}

fr_rel *fr_lower_distinct(fr_cutter *cutter, fr_rel *rel) {
    fr_cols columns = fr_rel_columns(cutter->arena, rel);
    return group_by(cutter->algebra, rel->inputs.items[0], &columns, "DISTINCT", rel->pos);
}

/* The rows of a set operation's inputs together, each with a mark in the column of its input. */
static fr_rel *marked_union(fr_algebra *algebra, const fr_rel *rel, fr_cols *marks) {
    fr_rel *all = fr_make_union_all(algebra, &rel->columns);
    for (size_t i = 0; i < rel->inputs.count; i++) {
        fr_col *mark = fr_col_new(algebra, "side", "BOOLEAN");
        FR_PUSH(algebra->arena, *marks, mark);
        FR_PUSH(algebra->arena, all->columns, mark);
        fr_cols columns = fr_rel_columns(algebra->arena, rel->inputs.items[i]);
        fr_rel *marked = fr_rel_keep(algebra, rel->inputs.items[i], &columns);
        for (size_t side = 0; side < rel->inputs.count; side++)
            fr_define(algebra, &marked->defs, "side",
                      side == i ? fr_typed(fr_expr_constant(algebra, "true"), "BOOLEAN")
                                : null_of(algebra, "BOOLEAN"));
        FR_PUSH(algebra->arena, all->inputs, marked);
    }
    return all;
}

fr_rel *fr_lower_set(fr_cutter *cutter, fr_rel *rel) {
    fr_algebra *algebra = cutter->algebra;
    if (rel->set == FR_SET_UNION) {
        rel->all = true;
        return group_by(algebra, rel, &rel->columns, "UNION", rel->pos);
    }
    bool intersects = rel->set == FR_SET_INTERSECT;
    fr_cols marks = {0};
    fr_rel *counted = group_by(algebra, marked_union(algebra, rel, &marks), &rel->columns,
                               intersects ? "INTERSECT" : "EXCEPT", rel->pos);
    fr_expr *copies = NULL;
    FR_EACH (mark, marks) {
        fr_col *count = fr_define_count(algebra, counted, fr_expr_column(algebra, *mark));
        fr_expr *side = fr_expr_column(algebra, count);
        if (!rel->all)
            side = fr_expr_new(algebra, FR_EXPR_CALL, "least", side, fr_make_integer(algebra, 1));
        copies = copies
                     ? fr_expr_new(algebra, FR_EXPR_CALL, intersects ? "least" : "-", copies, side)
                     : side;
    }
    fr_rel *present = fr_rel_filter(
        algebra, counted,
        fr_expr_new(algebra, FR_EXPR_COMPARE, ">", copies, fr_make_integer(algebra, 0)));
    if (!rel->all) return present;
    fr_rel *repeated = fr_rel_new(algebra, FR_REL_UNNEST, present, NULL);
    fr_expr *list = fr_typed(fr_expr_new(algebra, FR_EXPR_CALL, "range", copies, NULL), "BIGINT[]");
    FR_PUSH(cutter->arena, repeated->defs, (fr_def){fr_col_new(algebra, "copy", "BIGINT"), list});
    return repeated;
}

/* A LEFT JOIN, and the right rows that match nothing. */
fr_rel *fr_lower_full_join(fr_cutter *cutter, fr_rel *rel, const fr_cols *needed) {
    fr_algebra *algebra = cutter->algebra;
    /* Cut first, so that both halves read the same steps. */
    fr_cut_inputs(cutter, rel, needed);
    fr_cols columns = fr_rel_columns(cutter->arena, rel);
    fr_rel *matched = fr_rel_copy(algebra, rel, NULL);
    matched->join = FR_JOIN_LEFT;

    fr_rel *unmatched = fr_rel_copy(algebra, rel, NULL);
    fr_rel *left = unmatched->inputs.items[0];
    unmatched->inputs.items[0] = unmatched->inputs.items[1];
    unmatched->inputs.items[1] = left;
    unmatched->join = FR_JOIN_ANTI;
    matched->label = unmatched->label = "one half of a FULL JOIN";
    fr_rel *padded = fr_rel_new(algebra, FR_REL_PROJECT, unmatched, NULL);
    fr_cols absent = fr_rel_columns(cutter->arena, left);
    fr_cols present = fr_rel_columns(cutter->arena, unmatched);
    FR_EACH (col, absent)
        fr_define(algebra, &padded->defs, (*col)->name, null_of(algebra, (*col)->type));
    FR_EACH (col, present) fr_pass_through(algebra, &padded->defs, *col);

    fr_rel *all = fr_make_union_all(algebra, &columns);
    FR_PUSH(cutter->arena, all->inputs, matched);
    FR_PUSH(cutter->arena, all->inputs, padded);
    return all;
}
