/* Walks a resolved query from its tables up, and hands each node that time bears on to the file
 * that knows it. */
#include "binder/timing.h"

#include "binder/print.h"
#include "core/text.h"

typedef struct walker {
    fr_resolver *r;
    fr_rel *root;
    fr_rel *rel; /* whose expressions are being rewritten */
} walker;

static fr_windowed walk(walker *w, fr_rel *rel, const fr_exprs *known);

fr_rel *fr_rel_moved(fr_arena *arena, const fr_rel *rel) {
    return fr_arena_copy(arena, rel, sizeof *rel);
}

void fr_drop_late_rows(fr_resolver *r, fr_rel *rel, size_t input, fr_expr *in_time) {
    fr_rel *filter = fr_rel_filter(r->algebra, rel->inputs.items[input], in_time);
    filter->drops_late = true;
    filter->pos = rel->pos;
    rel->inputs.items[input] = filter;
}

bool fr_constant_length(fr_resolver *r, fr_expr *expr, fr_micros *length, bool *may_vary) {
    fr_cols columns = {0};
    fr_expr_columns(r->arena, expr, &columns);
    if (columns.count > 0 ||
        (fr_expr_facts(expr) & (FR_FACT_VOLATILE | FR_FACT_CLOCK | FR_FACT_SUBQUERY)))
        return false;
    fr_sql *select = FR_SQL_NEW(r->arena, "SELECT epoch_us(span), day(span) <> 0 FROM (SELECT "
                                          "TRY_CAST(CAST(TRY(");
    fr_print_expr(select, expr, NULL);
    FR_SQL(select,
           ") AS VARCHAR) AS INTERVAL) AS span) WHERE month(span) = 0 AND year(span) = 0 "
           "AND abs(epoch(span)) < %D",
           FR_LONGEST_WINDOW / FR_SECOND);
    fr_resolve_types(r, &(fr_exprs){.items = &expr, .count = 1}, expr->pos);
    fr_rows found;
    if (!fr_text_equal(expr->type, "INTERVAL") ||
        fr_conn_query(r->context->conn, select, r->arena, &found, &(fr_error){0}) != FR_OK ||
        found.count == 0)
        return false;
    *length = fr_rows_int(&found, 0, 0);
    *may_vary = fr_rows_int(&found, 0, 1);
    return true;
}

static bool is_current_watermark(const fr_expr *expr) {
    return expr->kind == FR_EXPR_CALL && fr_text_equal(expr->text, "current_watermark");
}

static fr_expr *read_stamp(void *context, fr_expr *expr) {
    if (!is_current_watermark(expr)) return NULL;
    const walker *w = context;
    fr_algebra *algebra = w->r->algebra;
    fr_col *col = expr->args.items[0]->col;
    fr_time_attribute time;
    if (w->rel->inputs.count != 1 || w->rel->kind == FR_REL_DISTINCT ||
        !fr_time_attribute_of(algebra->arena, w->rel->inputs.items[0], col, &time) ||
        !time.may_be_late)
        return fr_refuse_query(w->r, expr->pos, "CURRENT_WATERMARK needs a table's event time",
                               "Name the column of a WATERMARK FOR, in a select list or a WHERE.");
    w->r->needs_algebra = true;
    fr_col *stamp = fr_time_carry(algebra, w->rel->inputs.items, col, FR_STAMP_WATERMARK);
    fr_expr *micros = fr_expr_new(algebra, FR_EXPR_CALL, "nullif", fr_expr_column(algebra, stamp),
                                  fr_time_number(algebra, FR_NO_TIME));
    return fr_expr_new(algebra, FR_EXPR_CALL,
                       fr_time_is_zoned(col) ? "make_timestamptz" : "make_timestamp", micros, NULL);
}

static void settle_alone(walker *w, fr_rel *rel) {
    fr_windowed windowed = walk(w, rel, &(fr_exprs){0});
    fr_close_windows(w->r, rel, &windowed);
}

static bool has_subquery(fr_arena *arena, const fr_rel *rel) {
    fr_expr_slots exprs = fr_rel_exprs(arena, rel);
    FR_EACH (slot, exprs)
        if (fr_expr_facts(**slot) & FR_FACT_SUBQUERY) return true;
    return false;
}

/* A subquery's WHERE, if that reads a bound of the outer row's window. */
static fr_rel *correlated_filter(fr_arena *arena, fr_rel *rel, const fr_windowed *outer) {
    while (!has_subquery(arena, rel) &&
           (rel->kind == FR_REL_PROJECT || (rel->kind == FR_REL_AGGREGATE && !rel->keys.count)))
        rel = rel->inputs.items[0];
    if (rel->kind != FR_REL_FILTER || has_subquery(arena, rel)) return NULL;
    fr_cols used = {0};
    fr_expr_columns(arena, rel->condition, &used);
    FR_EACH (end, outer->ends)
        if (fr_cols_has(&used, *end)) return rel;
    return NULL;
}

/* Returns whether each subquery keeps to the window of the row in `outer`, which then has it. */
static bool walk_subqueries(walker *w, const fr_expr *expr, fr_windowed *outer) {
    fr_arena *arena = w->r->arena;
    bool within = true;
    fr_expr_slots parts = fr_expr_parts(arena, expr);
    FR_EACH (part, parts) within &= walk_subqueries(w, **part, outer);
    if (!expr->subquery) return within;
    fr_rel *filter = correlated_filter(arena, expr->subquery, outer);
    if (!filter) {
        settle_alone(w, expr->subquery);
        return false;
    }
    fr_exprs tests = {0};
    fr_expr_conjuncts(arena, filter->condition, &tests);
    fr_windowed rows = walk(w, filter->inputs.items[0], &(fr_exprs){0});
    if (!fr_windows_join_subquery(w->r, outer, &rows, &tests)) {
        fr_close_windows(w->r, filter->inputs.items[0], &rows);
        return false;
    }
    for (fr_rel *rel = expr->subquery; rel != filter; rel = rel->inputs.items[0])
        FR_PUSH(arena, outer->nodes, rel);
    return within;
}

static fr_exprs known_below(fr_arena *arena, const fr_rel *rel, const fr_exprs *known) {
    fr_exprs below = {0};
    bool is_inner =
        rel->kind == FR_REL_JOIN && rel->join == FR_JOIN_INNER && !rel->asof && !rel->looks_up_once;
    if (rel->kind != FR_REL_FILTER && !is_inner) return below;
    FR_EACH (test, *known) FR_PUSH(arena, below, *test);
    fr_expr_conjuncts(arena, rel->condition, &below);
    return below;
}

static fr_windowed walk(walker *w, fr_rel *rel, const fr_exprs *known) {
    fr_resolver *r = w->r;
    fr_arena *arena = r->arena;
    if (rel->timing) return (fr_windowed){0};
    fr_exprs below = known_below(arena, rel, known);
    fr_windowed *inputs = fr_arena_alloc(arena, rel->inputs.count + 1, sizeof *inputs);
    for (size_t i = 0; i < rel->inputs.count; i++)
        inputs[i] = walk(w, rel->inputs.items[i], &below);

    bool within = true;
    fr_windowed outer = rel->inputs.count == 1 ? inputs[0] : (fr_windowed){0};
    fr_expr_slots exprs = fr_rel_exprs(arena, rel);
    FR_EACH (slot, exprs) {
        w->rel = rel;
        if (fr_expr_holds(arena, **slot, is_current_watermark))
            **slot = fr_expr_rewrite(r->algebra, **slot, read_stamp, w);
        within &= walk_subqueries(w, **slot, &outer);
    }
    bool gained = outer.sources.count > inputs[0].sources.count;
    if (gained) {
        outer.has_gaps |= !within;
        inputs[0] = outer;
    }

    fr_windowed own = {0};
    if (within || gained) own = fr_windows_through(r, rel, inputs, known);
    if (own.first && rel->kind != FR_REL_TIME_WINDOWS) return own;
    inputs[0].has_gaps |= gained;
    for (size_t i = 0; i < rel->inputs.count; i++)
        fr_close_windows(r, rel->inputs.items[i], &inputs[i]);
    if (rel->kind == FR_REL_WINDOW && !rel->settled) fr_settle_over(r, w->root, rel);
    if (rel->kind == FR_REL_JOIN && rel->closes) fr_settle_join(r, rel, known);
    return own;
}

void fr_settle_time(fr_resolver *r, fr_rel *rel) {
    if (!r->gave_up) settle_alone(&(walker){r, rel}, rel);
}
