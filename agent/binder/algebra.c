#include "binder/algebra.h"

#include "core/text.h"

fr_col *fr_col_new(fr_algebra *algebra, const char *name, const char *type) {
    fr_col *col = FR_ARENA_NEW(algebra->arena, fr_col);
    *col = (fr_col){.id = algebra->columns++, .name = name ? name : "", .type = type};
    return col;
}

fr_expr *fr_expr_new(fr_algebra *algebra, fr_expr_kind kind, const char *text, fr_expr *first,
                     fr_expr *second) {
    fr_expr *expr = FR_ARENA_NEW(algebra->arena, fr_expr);
    *expr = (fr_expr){.kind = kind, .pos = first ? first->pos : -1, .text = text};
    if (first) FR_PUSH(algebra->arena, expr->args, first);
    if (second) FR_PUSH(algebra->arena, expr->args, second);
    return expr;
}

fr_expr *fr_expr_column(fr_algebra *algebra, fr_col *col) {
    fr_expr *expr = fr_expr_new(algebra, FR_EXPR_COLUMN, NULL, NULL, NULL);
    expr->col = col;
    expr->type = col->type;
    return expr;
}

fr_expr *fr_expr_constant(fr_algebra *algebra, const char *literal) {
    return fr_expr_new(algebra, FR_EXPR_CONSTANT, literal, NULL, NULL);
}

fr_expr *fr_expr_and(fr_algebra *algebra, fr_expr *a, fr_expr *b) {
    if (!a || !b) return a ? a : b;
    fr_expr *both = fr_expr_new(algebra, FR_EXPR_AND, NULL, NULL, NULL);
    both->pos = a->pos;
    fr_expr_conjuncts(algebra->arena, a, &both->args);
    fr_expr_conjuncts(algebra->arena, b, &both->args);
    return both;
}

void fr_expr_conjuncts(fr_arena *arena, fr_expr *expr, fr_exprs *out) {
    if (!expr) return;
    if (expr->kind != FR_EXPR_AND) {
        FR_PUSH(arena, *out, expr);
        return;
    }
    FR_EACH (term, expr->args) fr_expr_conjuncts(arena, *term, out);
}

fr_rel *fr_rel_new(fr_algebra *algebra, fr_rel_kind kind, fr_rel *first, fr_rel *second) {
    fr_rel *rel = FR_ARENA_NEW(algebra->arena, fr_rel);
    *rel = (fr_rel){.kind = kind, .pos = first ? first->pos : -1};
    if (first) FR_PUSH(algebra->arena, rel->inputs, first);
    if (second) FR_PUSH(algebra->arena, rel->inputs, second);
    return rel;
}

fr_rel *fr_rel_filter(fr_algebra *algebra, fr_rel *input, fr_expr *condition) {
    if (!condition) return input;
    fr_rel *filter = fr_rel_new(algebra, FR_REL_FILTER, input, NULL);
    filter->condition = condition;
    if (condition->pos >= 0) filter->pos = condition->pos;
    return filter;
}

fr_rel *fr_rel_keep(fr_algebra *algebra, fr_rel *input, const fr_cols *columns) {
    fr_rel *project = fr_rel_new(algebra, FR_REL_PROJECT, input, NULL);
    FR_EACH (col, *columns)
        FR_PUSH(algebra->arena, project->defs, {*col, fr_expr_column(algebra, *col)});
    return project;
}

bool fr_cols_has(const fr_cols *columns, const fr_col *col) {
    FR_EACH (item, *columns)
        if (*item == col) return true;
    return false;
}

void fr_cols_add(fr_arena *arena, fr_cols *columns, fr_col *col) {
    if (!fr_cols_has(columns, col)) FR_PUSH(arena, *columns, col);
}

static void add_columns(fr_arena *arena, const fr_rel *rel, fr_cols *out) {
    switch (rel->kind) {
    case FR_REL_SCAN:
    case FR_REL_VALUES:
    case FR_REL_FUNCTION:
    case FR_REL_SET:
    case FR_REL_OPAQUE:
        FR_EACH (col, rel->columns) FR_PUSH(arena, *out, *col);
        return;
    case FR_REL_PROJECT:
    case FR_REL_AGGREGATE: break;
    default: add_columns(arena, rel->inputs.items[0], out);
    }
    if (rel->kind == FR_REL_JOIN && rel->join != FR_JOIN_SEMI && rel->join != FR_JOIN_ANTI)
        add_columns(arena, rel->inputs.items[1], out);
    FR_EACH (col, rel->columns) FR_PUSH(arena, *out, *col);
    FR_EACH (key, rel->keys) FR_PUSH(arena, *out, key->col);
    FR_EACH (def, rel->defs) FR_PUSH(arena, *out, def->col);
}

fr_cols fr_rel_columns(fr_arena *arena, const fr_rel *rel) {
    fr_cols columns = {0};
    add_columns(arena, rel, &columns);
    return columns;
}

static void add_slot(fr_arena *arena, fr_expr_slots *slots, fr_expr *const *slot) {
    if (*slot) FR_PUSH(arena, *slots, (fr_expr **)slot);
}

fr_expr_slots fr_expr_parts(fr_arena *arena, const fr_expr *expr) {
    fr_expr_slots slots = {0};
    FR_EACH (arg, expr->args) add_slot(arena, &slots, arg);
    add_slot(arena, &slots, &expr->filter);
    FR_EACH (key, expr->order) add_slot(arena, &slots, &key->expr);
    if (!expr->window) return slots;
    FR_EACH (key, expr->window->partition) add_slot(arena, &slots, key);
    FR_EACH (key, expr->window->order) add_slot(arena, &slots, &key->expr);
    add_slot(arena, &slots, &expr->window->start_offset);
    add_slot(arena, &slots, &expr->window->end_offset);
    return slots;
}

fr_expr_slots fr_rel_exprs(fr_arena *arena, const fr_rel *rel) {
    fr_expr_slots slots = {0};
    FR_EACH (key, rel->keys) add_slot(arena, &slots, &key->expr);
    FR_EACH (def, rel->defs) add_slot(arena, &slots, &def->expr);
    FR_EACH (row, rel->rows)
        FR_EACH (value, *row) add_slot(arena, &slots, value);
    FR_EACH (key, rel->on) add_slot(arena, &slots, key);
    FR_EACH (key, rel->order) add_slot(arena, &slots, &key->expr);
    add_slot(arena, &slots, &rel->condition);
    add_slot(arena, &slots, &rel->call);
    add_slot(arena, &slots, &rel->limit);
    add_slot(arena, &slots, &rel->offset);
    FR_EACH (key, rel->partition) add_slot(arena, &slots, key);
    for (size_t i = 0; i < FR_COUNT(rel->times); i++) {
        add_slot(arena, &slots, &rel->times[i].time);
        add_slot(arena, &slots, &rel->times[i].watermark);
        add_slot(arena, &slots, &rel->times[i].order);
    }
    return slots;
}

void fr_expr_columns(fr_arena *arena, const fr_expr *expr, fr_cols *out) {
    if (!expr) return;
    if (expr->kind == FR_EXPR_COLUMN && !expr->col->is_parameter)
        fr_cols_add(arena, out, expr->col);
    if (expr->subquery) fr_rel_outer_columns(arena, expr->subquery, out);
    fr_expr_slots parts = fr_expr_parts(arena, expr);
    FR_EACH (part, parts) fr_expr_columns(arena, **part, out);
}

void fr_rel_outer_columns(fr_arena *arena, const fr_rel *rel, fr_cols *out) {
    fr_cols used = {0}, given = {0};
    FR_EACH (input, rel->inputs) fr_rel_outer_columns(arena, *input, &used);
    fr_expr_slots exprs = fr_rel_exprs(arena, rel);
    FR_EACH (expr, exprs) fr_expr_columns(arena, **expr, &used);
    if (used.count == 0) return;
    FR_EACH (input, rel->inputs) add_columns(arena, *input, &given);
    FR_EACH (key, rel->keys)
        if (key->expr->col != key->col) FR_PUSH(arena, given, key->col); /* for GROUPING() */
    FR_EACH (col, used)
        if (!fr_cols_has(&given, *col)) fr_cols_add(arena, out, *col);
}

typedef struct visitor {
    fr_arena *scratch;
    void (*visit)(void *context, fr_rel *rel);
    void *context;
} visitor;

static void visit_rel(const visitor *v, fr_rel *rel);

static void visit_slots(const visitor *v, fr_expr_slots slots) {
    FR_EACH (slot, slots) {
        visit_slots(v, fr_expr_parts(v->scratch, **slot));
        if ((**slot)->subquery) visit_rel(v, (**slot)->subquery);
    }
}

static void visit_rel(const visitor *v, fr_rel *rel) {
    FR_EACH (input, rel->inputs) visit_rel(v, *input);
    visit_slots(v, fr_rel_exprs(v->scratch, rel));
    v->visit(v->context, rel);
}

void fr_rel_visit(fr_rel *rel, void (*visit)(void *context, fr_rel *rel), void *context) {
    visitor v = {fr_arena_new(), visit, context};
    visit_rel(&v, rel);
    fr_arena_free(v.scratch);
}

static void note_scan(void *found, fr_rel *rel) {
    if (rel->kind == FR_REL_SCAN) *(bool *)found = true;
}

bool fr_rel_reads_table(const fr_rel *rel) {
    bool found = false;
    fr_rel_visit((fr_rel *)rel, note_scan, &found);
    return found;
}

static bool lists_equal(const fr_exprs *a, const fr_exprs *b) {
    if (a->count != b->count) return false;
    for (size_t i = 0; i < a->count; i++)
        if (!fr_expr_equal(a->items[i], b->items[i])) return false;
    return true;
}

static bool orders_equal(const fr_sort_keys *a, const fr_sort_keys *b) {
    if (a->count != b->count) return false;
    for (size_t i = 0; i < a->count; i++) {
        const fr_sort_key *x = &a->items[i], *y = &b->items[i];
        if (x->descending != y->descending || x->nulls_first != y->nulls_first ||
            !fr_expr_equal(x->expr, y->expr))
            return false;
    }
    return true;
}

static bool windows_equal(const fr_window *a, const fr_window *b) {
    if (!a || !b) return a == b;
    return a->frame.unit == b->frame.unit && a->frame.start == b->frame.start &&
           a->frame.end == b->frame.end && a->frame.ignore_nulls == b->frame.ignore_nulls &&
           fr_text_equal(a->frame.exclude, b->frame.exclude) &&
           lists_equal(&a->partition, &b->partition) && orders_equal(&a->order, &b->order) &&
           fr_expr_equal(a->start_offset, b->start_offset) &&
           fr_expr_equal(a->end_offset, b->end_offset);
}

bool fr_expr_equal(const fr_expr *a, const fr_expr *b) {
    if (a == b) return true;
    if (!a || !b || a->kind != b->kind) return false;
    if (a->kind == FR_EXPR_COLUMN) return a->col == b->col;
    if (a->arg_names.count != b->arg_names.count || a->parameters.count != b->parameters.count)
        return false;
    for (size_t i = 0; i < a->arg_names.count; i++)
        if (!fr_text_equal(a->arg_names.items[i], b->arg_names.items[i])) return false;
    for (size_t i = 0; i < a->parameters.count; i++)
        if (a->parameters.items[i] != b->parameters.items[i]) return false;
    return fr_text_equal(a->text, b->text) && a->is_try == b->is_try &&
           a->distinct == b->distinct && a->subquery == b->subquery &&
           lists_equal(&a->args, &b->args) && fr_expr_equal(a->filter, b->filter) &&
           orders_equal(&a->order, &b->order) && windows_equal(a->window, b->window);
}
