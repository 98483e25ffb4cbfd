/* Joins, and subqueries as joins. Flink takes few correlated subqueries, so none is left to it. */
#include "binder/functions.h"
#include "flink/printer.h"

#include <string.h>

fr_flink_rows fr_flink_join_rows(fr_flink_printer *p, fr_flink_rows left, const char *kind,
                                 fr_flink_rows right, const char *condition) {
    left = fr_flink_named(p, left);
    right = fr_flink_named(p, right);
    fr_flink_rows rows = {
        FR_TEXT(p, "%s %s JOIN %s ON %s", left.from, kind, right.from, condition)};
    FR_EACH (col, left.columns) FR_PUSH(p->arena, rows.columns, *col);
    FR_EACH (col, right.columns) FR_PUSH(p->arena, rows.columns, *col);
    return rows;
}

/* Joins each row to what `inner` gives for it. */
static fr_flink_rows apply(fr_flink_printer *p, fr_flink_rows rows, const char *kind,
                           fr_rel *inner) {
    fr_cols outer = {0};
    fr_rel_outer_columns(p->arena, inner, &outer);
    fr_cols read = {0};
    FR_EACH (col, outer)
        if (fr_flink_needs(p, *col) && fr_cols_has(&rows.columns, *col))
            FR_PUSH(p->arena, read, *col);
    if (read.count == 0)
        return fr_flink_join_rows(p, rows, kind, fr_flink_rel(p, inner, NULL), "TRUE");

    rows = fr_flink_named(p, rows);
    const char *key = fr_flink_key_of(p, &read);
    fr_flink_items items = fr_flink_pass(p, &read);
    fr_col *found = fr_flink_add(p, &items, "key", "VARCHAR", key);
    fr_flink_rows domain = fr_flink_project(p, &items, rows.from);
    domain = fr_flink_distinct(p, domain, &domain.columns);

    fr_flink_rows right = fr_flink_rel(p, inner, &domain);
    items = (fr_flink_items){0};
    FR_EACH (col, right.columns)
        if (!fr_cols_has(&read, *col)) FR_PUSH(p->arena, items, {*col});
    return fr_flink_join_rows(p, rows, kind, fr_flink_project(p, &items, right.from),
                              FR_TEXT(p, "%s = %s", key, fr_flink_column(p, found)));
}

static fr_expr *exists(fr_flink_printer *p, fr_flink_rows *rows, fr_rel *inner) {
    fr_col *found = fr_col_new(p->algebra, "found", "BOOLEAN");
    fr_rel *marks = fr_rel_new(p->algebra, FR_REL_PROJECT, inner, NULL);
    FR_PUSH(p->arena, marks->defs, {found, fr_expr_constant(p->algebra, "true")});
    *rows = apply(p, *rows, "LEFT", fr_rel_new(p->algebra, FR_REL_DISTINCT, marks, NULL));
    return fr_expr_new(p->algebra, FR_EXPR_IS_NOT_NULL, NULL, fr_expr_column(p->algebra, found),
                       NULL);
}

static bool has_one_row_at_most(fr_flink_printer *p, const fr_rel *rel) {
    int64_t limit;
    switch (rel->kind) {
    case FR_REL_VALUES: return rel->rows.count <= 1;
    case FR_REL_AGGREGATE: return rel->keys.count == 0 && rel->sets.count == 0;
    case FR_REL_LIMIT:
        return rel->limit && fr_flink_whole_number(p, rel->limit, &limit) && limit <= 1;
    case FR_REL_FILTER:
    case FR_REL_PROJECT: return has_one_row_at_most(p, rel->inputs.items[0]);
    default: return false;
    }
}

static fr_expr *scalar(fr_flink_printer *p, fr_flink_rows *rows, fr_rel *inner) {
    if (!has_one_row_at_most(p, inner))
        fr_flink_refuse(p, "Have it select max() of the value, or give it ORDER BY and LIMIT 1.",
                        "a subquery for one value that might give several");
    fr_col *own = fr_rel_columns(p->arena, inner).items[0];
    fr_col *col = fr_col_new(p->algebra, own->name, own->type); /* it may be printed again */
    fr_rel *value = fr_rel_new(p->algebra, FR_REL_PROJECT, inner, NULL);
    FR_PUSH(p->arena, value->defs, {col, fr_expr_column(p->algebra, own)});
    *rows = apply(p, *rows, "LEFT", value);
    return fr_expr_column(p->algebra, col);
}

/* It is NULL where nothing matches and something might have. */
static fr_expr *any(fr_flink_printer *p, fr_flink_rows *rows, const fr_expr *test, bool filters) {
    fr_algebra *algebra = p->algebra;
    fr_rel *inner = test->subquery;
    if (test->args.count > 1 && !(filters && fr_text_equal(test->text, "=")))
        fr_flink_refuse(p, "Write it with EXISTS.",
                        "this comparison of several values with a subquery");
    fr_cols columns = fr_rel_columns(p->arena, inner);
    fr_expr *matches = NULL, *value = NULL, *other = NULL;
    for (size_t i = 0; i < test->args.count; i++) {
        value = fr_flink_flatten(p, rows, test->args.items[i], false);
        other = fr_expr_column(algebra, columns.items[i]);
        matches = fr_expr_and(algebra, matches,
                              fr_expr_new(algebra, FR_EXPR_COMPARE, test->text, value, other));
    }
    fr_expr *found = exists(p, rows, fr_rel_filter(algebra, inner, matches));
    if (filters) return found;

    fr_rel *counts = fr_rel_new(algebra, FR_REL_AGGREGATE, inner, NULL);
    fr_col *nulls = fr_col_new(algebra, "nulls", "BOOLEAN"); /* itself NULL if there is no row */
    fr_expr *call = fr_expr_new(algebra, FR_EXPR_AGGREGATE, "bool_or",
                                fr_expr_new(algebra, FR_EXPR_IS_NULL, NULL, other, NULL), NULL);
    FR_PUSH(p->arena, counts->defs, {nulls, call});
    *rows = apply(p, *rows, "LEFT", counts);
    fr_expr *has_nulls = fr_expr_column(algebra, nulls);
    fr_expr *unknown =
        fr_expr_new(algebra, FR_EXPR_OR, NULL, has_nulls,
                    fr_expr_and(algebra, fr_expr_new(algebra, FR_EXPR_IS_NULL, NULL, value, NULL),
                                fr_expr_new(algebra, FR_EXPR_IS_NOT_NULL, NULL, has_nulls, NULL)));
    fr_expr *result =
        fr_expr_new(algebra, FR_EXPR_CASE, NULL, found, fr_expr_constant(algebra, "true"));
    FR_PUSH(p->arena, result->args, unknown);
    FR_PUSH(p->arena, result->args, fr_expr_constant(algebra, "NULL"));
    FR_PUSH(p->arena, result->args, fr_expr_constant(algebra, "false"));
    return result;
}

typedef struct flattener {
    fr_flink_printer *p;
    fr_flink_rows *rows;
    bool filters;
    const fr_expr *top;
} flattener;

static fr_expr *flatten_part(void *context, fr_expr *expr) {
    const flattener *f = context;
    fr_flink_printer *p = f->p;
    if (!(fr_expr_facts(expr) & FR_FACT_SUBQUERY)) return expr;
    bool keeps_truth = f->top->kind == FR_EXPR_AND || f->top->kind == FR_EXPR_OR;
    if (expr != f->top) return fr_flink_flatten(p, f->rows, expr, f->filters && keeps_truth);
    if (!expr->subquery) return NULL;
    int32_t around = p->pos;
    if (expr->pos >= 0) p->pos = expr->pos;
    fr_expr *value = expr->kind == FR_EXPR_EXISTS   ? exists(p, f->rows, expr->subquery)
                     : expr->kind == FR_EXPR_SCALAR ? scalar(p, f->rows, expr->subquery)
                                                    : any(p, f->rows, expr, f->filters);
    p->pos = around;
    return value;
}

fr_expr *fr_flink_flatten(fr_flink_printer *p, fr_flink_rows *rows, fr_expr *expr, bool filters) {
    return fr_expr_rewrite(p->algebra, expr, flatten_part, &(flattener){p, rows, filters, expr});
}

const char *fr_flink_value(fr_flink_printer *p, fr_flink_rows *rows, fr_expr *expr,
                           const char *type) {
    return fr_flink_expr_as(p, fr_flink_flatten(p, rows, expr, false), type);
}

static bool reads(fr_flink_printer *p, const fr_expr *expr, const fr_rel *rel) {
    fr_cols used = {0}, columns = fr_rel_columns(p->arena, rel);
    fr_expr_columns(p->arena, expr, &used);
    FR_EACH (col, used)
        if (fr_cols_has(&columns, *col)) return true;
    return false;
}

/* Of the rows that match, the first by the right's side of the inequality. */
static fr_rel *nearest(fr_flink_printer *p, const fr_rel *join, fr_rel *matches) {
    fr_rel *limit = fr_rel_new(p->algebra, FR_REL_LIMIT, matches, NULL);
    limit->limit = fr_expr_constant(p->algebra, "1");
    fr_exprs tests = {0};
    fr_expr_conjuncts(p->arena, join->condition, &tests);
    FR_EACH (each, tests) {
        const fr_expr *test = *each;
        if (test->kind != FR_EXPR_COMPARE || !fr_function_is_among(test->text, "< <= > >= "))
            continue;
        bool second = reads(p, test->args.items[1], join->inputs.items[1]);
        FR_PUSH(p->arena, limit->order, {test->args.items[second], (*test->text == '>') == second});
    }
    if (limit->order.count != 1) fr_flink_refuse(p, "Give it one inequality.", "this ASOF JOIN");
    return limit;
}

fr_flink_rows fr_flink_join_rel(fr_flink_printer *p, fr_rel *join, const fr_flink_rows *domain) {
    static const char *const kinds[] = {"INNER", "LEFT", "RIGHT", "FULL"};
    if (join->looks_up_once || join->has_no_ties)
        fr_flink_refuse(p, "Leave FOR SYSTEM_TIME out, so that it joins the current rows.", "%s",
                        join->label ? join->label : "this join");
    if (join->timing)
        fr_flink_refuse(p, "Leave out its tables' WATERMARK, so that it is an ordinary join.",
                        "an interval join that waits for the watermark");
    if (p->refused) return fr_flink_one_row(p);
    fr_rel *right = join->inputs.items[1];
    fr_flink_rows left = fr_flink_rel(p, join->inputs.items[0], domain);
    fr_rel *matches = fr_rel_filter(p->algebra, right, join->condition);
    if (join->join == FR_JOIN_SEMI || join->join == FR_JOIN_ANTI) {
        fr_flink_rows rows = left;
        const char *found = fr_flink_expr(p, exists(p, &rows, matches));
        rows = fr_flink_where(p, rows,
                              FR_TEXT(p, "%s%s", join->join == FR_JOIN_ANTI ? "NOT " : "", found));
        rows.columns = left.columns;
        return rows;
    }
    fr_cols outer = {0};
    fr_rel_outer_columns(p->arena, right, &outer);
    bool depends = outer.count > 0 || join->asof ||
                   (join->condition && (fr_expr_facts(join->condition) & FR_FACT_SUBQUERY));
    if ((depends || domain) && join->join != FR_JOIN_INNER && join->join != FR_JOIN_LEFT)
        fr_flink_refuse(p, "Write it as a LEFT JOIN.",
                        "a %s JOIN that is ASOF, or in or around a correlated subquery,",
                        kinds[join->join]);
    if (depends)
        return apply(p, left, kinds[join->join], join->asof ? nearest(p, join, matches) : matches);
    fr_flink_rows others = fr_flink_rel(p, right, NULL);
    return fr_flink_join_rows(p, left, kinds[join->join], others,
                              join->condition ? fr_flink_expr_as(p, join->condition, "BOOLEAN")
                                              : "TRUE");
}
