#include "compiler/frozen.h"

#include "binder/print.h"
#include "core/text.h"
#include "store/progress.h"

struct fr_frozen {
    fr_expr *condition;
    fr_cols columns; /* what it calls each of the plan's columns */
};

typedef struct tracing {
    fr_arena *arena;
    fr_cols summaries; /* columns whose value changes while their row stays */
} tracing;

static bool reads_summary(const tracing *t, const fr_expr *expr) {
    fr_cols read = {0};
    fr_expr_columns(t->arena, expr, &read);
    FR_EACH (col, read)
        if (fr_cols_has(&t->summaries, *col)) return true;
    return fr_expr_facts(expr) & FR_FACT_SUBQUERY;
}

static void trace_summaries(void *context, fr_rel *rel) {
    tracing *t = context;
    FR_EACH (def, rel->defs)
        if (rel->kind == FR_REL_AGGREGATE || rel->kind == FR_REL_WINDOW ||
            reads_summary(t, def->expr))
            fr_cols_add(t->arena, &t->summaries, def->col);
    if (rel->kind != FR_REL_SET) return;
    FR_EACH (input, rel->inputs) {
        fr_cols columns = fr_rel_columns(t->arena, *input);
        for (size_t i = 0; i < columns.count; i++)
            if (fr_cols_has(&t->summaries, columns.items[i]))
                fr_cols_add(t->arena, &t->summaries, rel->columns.items[i]);
    }
}

/* A row that moved into the frozen region by changing would have its new value ignored. */
static fr_code check_columns(const fr_plan *plan, fr_rel *root, fr_error *err) {
    tracing t = {plan->arena};
    fr_rel_visit(root, trace_summaries, &t);
    fr_cols read = {0};
    fr_expr_columns(plan->arena, plan->frozen->condition, &read);
    fr_cols results = fr_rel_columns(plan->arena, root);
    for (size_t i = 0; i < results.count; i++)
        if (fr_cols_has(&read, plan->frozen->columns.items[i]) &&
            fr_cols_has(&t.summaries, results.items[i]))
            return fr_fail(err, FR_E_INVALID,
                           "Use a column that the query groups by, such as the day.",
                           "%s is the result of an aggregate, a window function or a subquery",
                           plan->facts.columns.items[i].name);
    return FR_OK;
}

static bool reads_clock(const fr_expr *expr) {
    return fr_expr_facts(expr) & FR_FACT_CLOCK;
}

/* The clock, moved by a constant, cast or truncated. */
static bool follows_clock(const fr_expr *expr) {
    if (expr->kind == FR_EXPR_CLOCK) return true;
    bool shift = fr_text_equal(expr->text, "+") || fr_text_equal(expr->text, "-");
    if (expr->kind == FR_EXPR_CAST)
        return (fr_text_starts(expr->text, "TIMESTAMP") || fr_name_equal(expr->text, "DATE")) &&
               follows_clock(expr->args.items[0]);
    if (expr->kind != FR_EXPR_CALL || expr->args.count == 0) return false;
    if (fr_text_starts(expr->text, "epoch")) return follows_clock(expr->args.items[0]);
    if (expr->args.count != 2) return false;
    if (shift) return follows_clock(expr->args.items[0]) && !reads_clock(expr->args.items[1]);
    return (fr_text_equal(expr->text, "date_trunc") || fr_text_equal(expr->text, "time_bucket")) &&
           follows_clock(expr->args.items[1]);
}

/* Whether a row that it holds for now will go on matching. */
static bool only_grows(const fr_expr *expr) {
    if (!reads_clock(expr)) return true;
    if (expr->kind == FR_EXPR_AND || expr->kind == FR_EXPR_OR) {
        FR_EACH (term, expr->args)
            if (!only_grows(*term)) return false;
        return true;
    }
    if (expr->kind != FR_EXPR_COMPARE) return false;
    bool less = fr_text_equal(expr->text, "<") || fr_text_equal(expr->text, "<=");
    if (!less && expr->text[0] != '>') return false;
    return !reads_clock(expr->args.items[!less]) && follows_clock(expr->args.items[less]);
}

static fr_code bind_condition(fr_plan *plan, const fr_bind_context *context, const char *text,
                              fr_error *err) {
    fr_bind_context over_rows = *context;
    FR_EACH (column, plan->facts.columns)
        FR_PUSH(plan->arena, over_rows.row_columns, {column->name, column->type});
    fr_vetted alone;
    FR_TRY(fr_vet_expression(&over_rows, text, &alone, err));
    if (alone.has_aggregate || (alone.facts & (FR_FACT_VOLATILE | FR_FACT_SUBQUERY)))
        return fr_fail(err, FR_E_INVALID,
                       "Compare the table's own columns with constants or now().",
                       "it cannot hold a subquery, an aggregate or a random value");
    fr_sql *query = FR_SQL_NEW(plan->arena, "SELECT * FROM (SELECT ");
    for (size_t i = 0; i < plan->facts.columns.count; i++) {
        const fr_field *column = &plan->facts.columns.items[i];
        fr_sql_comma(query, i);
        FR_SQL(query, "CAST(NULL AS %V) AS %I", column->type, column->name);
    }
    FR_SQL(query, ") WHERE duckdb%V", alone.sql);
    fr_bound_query bound;
    FR_TRY(fr_bind_query(context, fr_sql_str(query), &bound, err));
    const fr_rel *filter = bound.root;
    while (filter->kind == FR_REL_PROJECT) filter = filter->inputs.items[0];
    if (filter->kind != FR_REL_FILTER)
        return fr_fail(err, FR_E_UNSUPPORTED, "Name the columns, and compare them plainly.",
                       "the condition is not understood");
    fr_frozen *frozen = FR_ARENA_NEW(plan->arena, fr_frozen);
    *frozen = (fr_frozen){filter->condition, fr_rel_columns(plan->arena, filter)};
    plan->frozen = frozen;
    FR_EACH (name, alone.reads)
        FR_PUSH(plan->arena, plan->facts.reads,
                (fr_name){fr_arena_strdup(plan->arena, name->schema),
                          fr_arena_strdup(plan->arena, name->name)});
    if (only_grows(frozen->condition)) return FR_OK;
    return fr_fail(err, FR_E_INVALID, "Write it as in day < now() - INTERVAL 2 DAY.",
                   "a frozen row could stop matching it as time passes");
}

fr_code fr_bind_frozen(fr_plan *plan, const fr_bind_context *context, const char *text,
                       fr_rel *root, fr_error *err) {
    if (bind_condition(plan, context, text, err) != FR_OK ||
        check_columns(plan, root, err) != FR_OK) {
        err->sql_pos = -1;
        return fr_error_context(err, "IMMUTABLE WHERE");
    }
    plan->facts.freezes = true;
    if (!reads_clock(plan->frozen->condition))
        FR_PUSH(
            plan->arena, plan->facts.notices,
            "IMMUTABLE WHERE does not read the clock, so a row that comes to match it after the "
            "table has first caught up is left out");
    return FR_OK;
}

typedef struct printing {
    const fr_plan *plan;
    fr_micros at;
} printing;

static bool print_part(void *context, const fr_expr *expr, fr_sql *sql) {
    const printing *p = context;
    if (expr->kind == FR_EXPR_CLOCK) {
        FR_SQL(sql, "%T", p->at);
        return true;
    }
    for (size_t i = 0; expr->kind == FR_EXPR_COLUMN && i < p->plan->facts.columns.count; i++) {
        if (p->plan->frozen->columns.items[i] != expr->col) continue;
        FR_SQL(sql, "%I", p->plan->facts.columns.items[i].name);
        return true;
    }
    return false;
}

const fr_sql *fr_plan_rows_frozen(const fr_plan *plan, const fr_sql *rows, fr_micros at,
                                  bool frozen) {
    fr_sql *sql = FR_SQL_NEW(rows->arena, "(SELECT * FROM %S WHERE ", rows);
    if (plan->frozen && at != FR_NO_TIME)
        fr_print_expr(sql, plan->frozen->condition,
                      &(fr_print_hooks){&(printing){plan, at}, .expr = print_part});
    else
        FR_SQL(sql, "false");
    FR_SQL(sql, " IS %VTRUE)", frozen ? "" : "NOT ");
    return sql;
}
