/* Copies of expressions and relations, with replacements. */
#include "binder/algebra.h"

#include <stdlib.h>

/* Gives a list items of its own, so that editing them leaves the original alone. */
#define UNSHARE(arena, list)                                                                       \
    do {                                                                                           \
        (list).capacity = (list).count;                                                            \
        (list).items = (list).count                                                                \
                           ? fr_arena_copy(arena, (list).items,                                    \
                                           (list).count * sizeof(__typeof__(*(list).items)))       \
                           : NULL;                                                                 \
    } while (0)

fr_expr *fr_expr_rewrite(fr_algebra *algebra, fr_expr *expr, fr_expr_replacer *replace,
                         void *context) {
    if (!expr) return NULL;
    fr_expr *replaced = replace(context, expr);
    if (replaced) return replaced;
    fr_arena *arena = algebra->arena;
    fr_expr *copy = fr_arena_copy(arena, expr, sizeof *expr);
    UNSHARE(arena, copy->args);
    UNSHARE(arena, copy->arg_names);
    UNSHARE(arena, copy->order);
    if (copy->window) {
        copy->window = fr_arena_copy(arena, copy->window, sizeof(fr_window));
        UNSHARE(arena, copy->window->partition);
        UNSHARE(arena, copy->window->order);
    }
    fr_expr_slots parts = fr_expr_parts(arena, copy);
    FR_EACH (part, parts) **part = fr_expr_rewrite(algebra, **part, replace, context);
    return copy;
}

typedef struct copier {
    fr_algebra *algebra;
    const fr_defs *outer;
    fr_col **new_columns; /* by the old one's id; made on first use */
    int old_count;
} copier;

static fr_rel *copy_rel(copier *c, const fr_rel *rel);

static fr_col *new_column(const copier *c, const fr_col *old) {
    return c->new_columns && old->id < c->old_count ? c->new_columns[old->id] : NULL;
}

static fr_col *define(copier *c, const fr_col *old) {
    if (!c->new_columns) c->new_columns = fr_alloc((size_t)c->old_count, sizeof(fr_col *));
    return c->new_columns[old->id] = fr_col_new(c->algebra, old->name, old->type);
}

static fr_expr *copy_column(copier *c, const fr_expr *expr) {
    fr_col *col = new_column(c, expr->col);
    if (col) {
        fr_expr *copy = fr_expr_column(c->algebra, col);
        copy->pos = expr->pos;
        return copy;
    }
    if (!c->outer) return NULL;
    FR_EACH (def, *c->outer) {
        if (def->col != expr->col) continue;
        if (def->expr->kind != FR_EXPR_CONSTANT || !def->col->type) return def->expr;
        fr_expr *cast = fr_expr_new(c->algebra, FR_EXPR_CAST, def->col->type, def->expr, NULL);
        cast->type = def->col->type;
        return cast;
    }
    return NULL;
}

static fr_expr *copy_part(void *context, fr_expr *expr) {
    copier *c = context;
    if (expr->kind == FR_EXPR_COLUMN) return copy_column(c, expr);
    if (!expr->subquery) return NULL;
    fr_expr shell = *expr;
    shell.subquery = NULL;
    fr_expr *copy = fr_expr_rewrite(c->algebra, &shell, copy_part, c);
    copy->subquery = copy_rel(c, expr->subquery);
    return copy;
}

static fr_expr *copy_expr(copier *c, fr_expr *expr) {
    return fr_expr_rewrite(c->algebra, expr, copy_part, c);
}

static void copy_defs(copier *c, fr_defs *defs) {
    fr_arena *arena = c->algebra->arena;
    UNSHARE(arena, *defs);
    FR_EACH (def, *defs) {
        bool passes = def->expr->col == def->col;
        def->expr = copy_expr(c, def->expr);
        def->col = passes && def->expr->col ? def->expr->col : define(c, def->col);
    }
}

static fr_rel *copy_rel(copier *c, const fr_rel *rel) {
    fr_arena *arena = c->algebra->arena;
    fr_rel *copy = fr_arena_copy(arena, rel, sizeof *rel);
    UNSHARE(arena, copy->inputs);
    FR_EACH (input, copy->inputs) *input = copy_rel(c, *input);

    UNSHARE(arena, copy->rows);
    FR_EACH (row, copy->rows) UNSHARE(arena, *row);
    UNSHARE(arena, copy->on);
    UNSHARE(arena, copy->partition);
    UNSHARE(arena, copy->order);
    copy->keys = copy->defs = (fr_defs){0};
    fr_expr_slots slots = fr_rel_exprs(arena, copy);
    FR_EACH (slot, slots) **slot = copy_expr(c, **slot);

    copy->keys = rel->keys;
    copy_defs(c, &copy->keys);
    copy->defs = rel->defs;
    copy_defs(c, &copy->defs);
    UNSHARE(arena, copy->columns);
    FR_EACH (col, copy->columns) *col = define(c, *col);
    UNSHARE(arena, copy->sets);
    FR_EACH (set, copy->sets) {
        UNSHARE(arena, *set);
        FR_EACH (col, *set)
            if (new_column(c, *col)) *col = new_column(c, *col);
    }
    return copy;
}

fr_expr *fr_expr_substitute(fr_algebra *algebra, fr_expr *expr, const fr_defs *defs) {
    copier c = {.algebra = algebra, .outer = defs, .old_count = algebra->columns};
    fr_expr *copy = copy_expr(&c, expr);
    free((void *)c.new_columns);
    return copy;
}

fr_rel *fr_rel_copy(fr_algebra *algebra, const fr_rel *rel, const fr_defs *outer) {
    copier c = {.algebra = algebra, .outer = outer, .old_count = algebra->columns};
    fr_rel *copy = copy_rel(&c, rel);
    free((void *)c.new_columns);
    return copy;
}
