/* Small pieces of algebra that the rewrites share. */
#include <inttypes.h>

#include "compiler/cutter.h"

fr_expr *fr_typed(fr_expr *expr, const char *type) {
    expr->type = type;
    return expr;
}

fr_expr *fr_make_cast(fr_algebra *algebra, fr_expr *expr, const char *type) {
    return fr_typed(fr_expr_new(algebra, FR_EXPR_CAST, type, expr, NULL), type);
}

fr_expr *fr_make_integer(fr_algebra *algebra, int64_t value) {
    return fr_expr_constant(algebra, fr_arena_printf(algebra->arena, "%" PRId64, value));
}

fr_expr *fr_make_case(fr_algebra *algebra, fr_expr *when, fr_expr *then, fr_expr *otherwise) {
    fr_expr *choice = fr_expr_new(algebra, FR_EXPR_CASE, NULL, when, then);
    FR_PUSH(algebra->arena, choice->args,
            otherwise ? otherwise : fr_expr_constant(algebra, "NULL"));
    return fr_typed(choice, then->type);
}

fr_expr *fr_make_test(fr_algebra *algebra, fr_col *col, const char *compare, int64_t number) {
    return fr_typed(fr_expr_new(algebra, FR_EXPR_COMPARE, compare, fr_expr_column(algebra, col),
                                fr_make_integer(algebra, number)),
                    "BOOLEAN");
}

fr_col *fr_define(fr_algebra *algebra, fr_defs *defs, const char *name, fr_expr *expr) {
    fr_col *col = fr_col_new(algebra, name, expr->type);
    FR_PUSH(algebra->arena, *defs, (fr_def){col, expr});
    return col;
}

void fr_pass_through(fr_algebra *algebra, fr_defs *defs, fr_col *col) {
    FR_EACH (def, *defs)
        if (def->col == col) return;
    FR_PUSH(algebra->arena, *defs, (fr_def){col, fr_expr_column(algebra, col)});
}

fr_col *fr_define_count(fr_algebra *algebra, fr_rel *aggregate, fr_expr *argument) {
    fr_expr *call =
        fr_expr_new(algebra, FR_EXPR_AGGREGATE, argument ? "count" : "count_star", argument, NULL);
    return fr_define(algebra, &aggregate->defs, "count", fr_typed(call, "BIGINT"));
}

fr_rel *fr_make_union_all(fr_algebra *algebra, const fr_cols *columns) {
    fr_rel *all = fr_rel_new(algebra, FR_REL_SET, NULL, NULL);
    all->set = FR_SET_UNION;
    all->all = true;
    FR_EACH (col, *columns) FR_PUSH(algebra->arena, all->columns, *col);
    return all;
}
