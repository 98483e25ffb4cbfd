#include "binder/functions.h"
#include "binder/print.h"

#include <string.h>

typedef struct printer {
    fr_sql *sql;
    const fr_print_hooks *hooks;
} printer;

void fr_print_col(fr_sql *sql, const fr_col *col) {
    /* A hook may print a user's column by its own name, which a parameter must never hide. */
    FR_SQL(sql, "%V%d", col->is_parameter ? FR_HIDDEN_PREFIX "p" : "c", col->id);
}

void fr_print_cols(fr_sql *sql, const fr_cols *columns) {
    for (size_t i = 0; i < columns->count; i++) {
        fr_sql_comma(sql, i);
        fr_print_col(sql, columns->items[i]);
    }
}

static void put(const printer *p, const char *before, const fr_expr *expr, const char *after) {
    FR_SQL(p->sql, "%V", before);
    fr_print_expr(p->sql, expr, p->hooks);
    FR_SQL(p->sql, "%V", after);
}

static void put_list(const printer *p, const fr_exprs *list, size_t first, const char *separator) {
    for (size_t i = first; i < list->count; i++)
        put(p, i > first ? separator : "", list->items[i], "");
}

static void put_order(const printer *p, const fr_sort_keys *keys, bool with_constants) {
    size_t count = 0;
    FR_EACH (key, *keys) {
        if (!with_constants && key->expr->kind == FR_EXPR_CONSTANT) continue;
        put(p, count++ ? ", " : " ORDER BY ", key->expr, key->descending ? " DESC" : "");
        if (key->nulls_first) FR_SQL(p->sql, " NULLS FIRST");
    }
}

void fr_print_order(fr_sql *sql, const fr_sort_keys *keys, const fr_print_hooks *hooks) {
    put_order(&(printer){sql, hooks}, keys, false);
}

static void put_bound(const printer *p, fr_bound_kind kind, const fr_expr *offset,
                      const char *unbounded) {
    if (kind == FR_BOUND_UNBOUNDED)
        FR_SQL(p->sql, "UNBOUNDED %V", unbounded);
    else if (kind == FR_BOUND_CURRENT_ROW)
        FR_SQL(p->sql, "CURRENT ROW");
    else
        put(p, "", offset, kind == FR_BOUND_PRECEDING ? " PRECEDING" : " FOLLOWING");
}

static void put_window(const printer *p, const fr_window *window) {
    static const char *const units[] = {"RANGE", "ROWS", "GROUPS"};
    const fr_frame *frame = &window->frame;
    FR_SQL(p->sql, " OVER (%V", window->partition.count ? "PARTITION BY " : "");
    put_list(p, &window->partition, 0, ", ");
    put_order(p, &window->order, true);
    if (frame->unit != FR_FRAME_RANGE || frame->start != FR_BOUND_UNBOUNDED ||
        frame->end != FR_BOUND_CURRENT_ROW || frame->exclude) {
        FR_SQL(p->sql, " %V BETWEEN ", units[frame->unit]);
        put_bound(p, frame->start, window->start_offset, "PRECEDING");
        FR_SQL(p->sql, " AND ");
        put_bound(p, frame->end, window->end_offset, "FOLLOWING");
        if (frame->exclude) FR_SQL(p->sql, " EXCLUDE %V", frame->exclude);
    }
    FR_SQL(p->sql, ")");
}

static void put_operator(const printer *p, const fr_expr *expr) {
    FR_SQL(p->sql, "(");
    if (expr->args.count > 1) put(p, "", expr->args.items[0], " ");
    FR_SQL(p->sql, "%V ", expr->text);
    put(p, "", expr->args.items[expr->args.count - 1], ")");
}

static void put_call(const printer *p, const fr_expr *call) {
    const char *name = call->text;
    if (fr_function_is_operator(name) && call->args.count == 2 && !strchr(name, '~')) {
        put_operator(p, call);
        return;
    }
    /* These are grammar, not functions. Other names are quoted, since many are keywords. */
    if (strcmp(name, "coalesce") == 0 || strcmp(name, "try") == 0 || strcmp(name, "GROUPING") == 0)
        FR_SQL(p->sql, "%V(", name);
    else
        FR_SQL(p->sql, "%I(%V", name, call->distinct ? "DISTINCT " : "");
    for (size_t i = 0; i < call->args.count; i++) {
        fr_sql_comma(p->sql, i);
        if (i < call->arg_names.count && call->arg_names.items[i])
            FR_SQL(p->sql, "%I := ", call->arg_names.items[i]);
        put(p, "", call->args.items[i], "");
    }
    put_order(p, &call->order, true);
    FR_SQL(p->sql, "%V)", call->window && call->window->frame.ignore_nulls ? " IGNORE NULLS" : "");
    if (call->filter) put(p, " FILTER (WHERE ", call->filter, ")");
    if (call->window) put_window(p, call->window);
}

static void put_case(const printer *p, const fr_exprs *args) {
    FR_SQL(p->sql, "(CASE");
    for (size_t i = 0; i + 1 < args->count; i++)
        put(p, i % 2 ? " THEN " : " WHEN ", args->items[i], "");
    put(p, " ELSE ", args->items[args->count - 1], " END)");
}

static void put_subquery(const printer *p, const fr_expr *expr) {
    FR_SQL(p->sql, "(");
    if (expr->kind == FR_EXPR_EXISTS) FR_SQL(p->sql, "EXISTS (");
    if (expr->kind == FR_EXPR_ANY) {
        FR_SQL(p->sql, "(");
        put_list(p, &expr->args, 0, ", ");
        FR_SQL(p->sql, ") %V ANY (", expr->text);
    }
    fr_print_rel(p->sql, expr->subquery, p->hooks);
    FR_SQL(p->sql, "%V", expr->kind == FR_EXPR_SCALAR ? ")" : "))");
}

static void put_compound(const printer *p, const fr_expr *expr) {
    const fr_expr *first = expr->args.items[0];
    switch (expr->kind) {
    case FR_EXPR_AND:
    case FR_EXPR_OR:
        FR_SQL(p->sql, "(");
        put_list(p, &expr->args, 0, expr->kind == FR_EXPR_AND ? " AND " : " OR ");
        FR_SQL(p->sql, ")");
        break;
    case FR_EXPR_NOT: put(p, "(NOT ", first, ")"); break;
    case FR_EXPR_IS_NULL: put(p, "(", first, " IS NULL)"); break;
    case FR_EXPR_IS_NOT_NULL: put(p, "(", first, " IS NOT NULL)"); break;
    case FR_EXPR_BETWEEN:
        put(p, "(", first, " BETWEEN ");
        put_list(p, &expr->args, 1, " AND ");
        FR_SQL(p->sql, ")");
        break;
    case FR_EXPR_IN:
        put(p, "(", first, " IN (");
        put_list(p, &expr->args, 1, ", ");
        FR_SQL(p->sql, "))");
        break;
    case FR_EXPR_CAST:
        put(p, expr->is_try ? "TRY_CAST(" : "CAST(", first, " AS ");
        FR_SQL(p->sql, "%V)", expr->text);
        break;
    case FR_EXPR_INDEX:
        put(p, "(", first, ")[");
        put_list(p, &expr->args, 1, " : ");
        FR_SQL(p->sql, "]");
        break;
    case FR_EXPR_FIELD:
        put(p, "((", first, ").");
        FR_SQL(p->sql, "%I)", expr->text);
        break;
    case FR_EXPR_LAMBDA:
        FR_SQL(p->sql, "lambda ");
        fr_print_cols(p->sql, &expr->parameters);
        put(p, ": ", first, "");
        break;
    case FR_EXPR_CASE: put_case(p, &expr->args); break;
    default: put_operator(p, expr);
    }
}

void fr_print_expr(fr_sql *sql, const fr_expr *expr, const fr_print_hooks *hooks) {
    const printer p = {sql, hooks};
    bool is_parameter = expr->kind == FR_EXPR_COLUMN && expr->col->is_parameter;
    if (!is_parameter && hooks && hooks->expr && hooks->expr(hooks->context, expr, sql)) return;
    switch (expr->kind) {
    case FR_EXPR_COLUMN: fr_print_col(sql, expr->col); break;
    case FR_EXPR_CLOCK: FR_SQL(sql, "now()"); break;
    case FR_EXPR_CONSTANT:
        if (expr->text[0] == '-')
            FR_SQL(sql, "(%V)", expr->text);
        else
            FR_SQL(sql, "%V", expr->text);
        break;
    case FR_EXPR_CALL:
    case FR_EXPR_AGGREGATE:
    case FR_EXPR_WINDOW: put_call(&p, expr); break;
    case FR_EXPR_GROUPING: put_call(&p, &(fr_expr){.text = "GROUPING", .args = expr->args}); break;
    case FR_EXPR_SCALAR:
    case FR_EXPR_EXISTS:
    case FR_EXPR_ANY: put_subquery(&p, expr); break;
    default: put_compound(&p, expr);
    }
}
