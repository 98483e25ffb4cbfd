/* What the top of a query asks of the columns below it. A column that nothing reads is not printed,
 * so it cannot be the cause of a refusal. */
#include "flink/printer.h"

bool fr_flink_needs(const fr_flink_printer *p, const fr_col *col) {
    return col->id >= p->known || p->needed[col->id];
}

bool fr_flink_follows_time(const fr_flink_printer *p, const fr_col *col) {
    return col->id < p->known && p->follows_time[col->id];
}

/* A column whose source is not known may come from any scan. */
static uint64_t scans_of(const fr_flink_printer *p, const fr_expr *expr) {
    fr_cols columns = {0};
    fr_expr_columns(p->arena, expr, &columns);
    uint64_t scans = fr_expr_facts(expr) & FR_FACT_SUBQUERY ? UINT64_MAX : 0;
    FR_EACH (col, columns)
        scans |= (*col)->id < p->known && p->scans[(*col)->id] ? p->scans[(*col)->id] : UINT64_MAX;
    return scans;
}

bool fr_flink_may_coincide(const fr_flink_printer *p, const fr_expr *a, const fr_expr *b) {
    return (scans_of(p, a) & scans_of(p, b)) != 0;
}

/* Its inputs have been traced. */
static void trace(fr_flink_printer *p, const fr_rel *rel) {
    uint64_t own = rel->kind == FR_REL_SCAN ? UINT64_C(1) << p->scans_traced++ % 64 : 0;
    FR_EACH (col, rel->columns) p->scans[(*col)->id] = own;
    FR_EACH (def, rel->keys) p->scans[def->col->id] = scans_of(p, def->expr);
    FR_EACH (def, rel->defs) p->scans[def->col->id] = scans_of(p, def->expr);
    if (rel->kind != FR_REL_SET) return;
    FR_EACH (input, rel->inputs) {
        fr_cols columns = fr_rel_columns(p->arena, *input);
        for (size_t i = 0; i < rel->columns.count; i++)
            p->scans[rel->columns.items[i]->id] |=
                scans_of(p, fr_expr_column(p->algebra, columns.items[i]));
    }
}

static void visit(fr_flink_printer *p, fr_rel *rel);

static void need_all(fr_flink_printer *p, const fr_rel *rel) {
    fr_cols columns = fr_rel_columns(p->arena, rel);
    FR_EACH (col, columns) p->needed[(*col)->id] = true;
}

static void need(fr_flink_printer *p, const fr_expr *expr) {
    if (!expr) return;
    if (expr->col) p->needed[expr->col->id] = true;
    fr_expr_slots parts = fr_expr_parts(p->arena, expr);
    FR_EACH (part, parts) need(p, **part);
    if (!expr->subquery) return;
    if (expr->kind != FR_EXPR_EXISTS) need_all(p, expr->subquery);
    visit(p, expr->subquery);
}

/* Rows past the bound may be left out only if nothing on the way down looks at other rows. */
static void bound_rank(fr_flink_printer *p, const fr_rel *rel, const fr_col *col, int64_t most) {
    for (; col && (rel->kind == FR_REL_FILTER || rel->kind == FR_REL_PROJECT);
         rel = rel->inputs.items[0])
        FR_EACH (def, rel->defs)
            if (def->col == col) col = def->expr->col;
    if (!col || rel->kind != FR_REL_WINDOW) return;
    int64_t *known = &p->most_rank[col->id];
    *known = FR_MAX(1, *known ? FR_MIN(*known, most) : most);
}

static void find_bounds(fr_flink_printer *p, const fr_rel *filter) {
    fr_exprs tests = {0};
    fr_expr_conjuncts(p->arena, filter->condition, &tests);
    FR_EACH (each, tests) {
        const fr_expr *test = *each;
        if (test->kind != FR_EXPR_COMPARE && test->kind != FR_EXPR_BETWEEN) continue;
        const char *how = test->kind == FR_EXPR_COMPARE ? test->text : "<=";
        const fr_expr *rank = test->args.items[0], *bound = test->args.items[test->args.count - 1];
        bool turned = test->kind == FR_EXPR_COMPARE && !rank->col;
        int64_t most;
        if ((*how == '=' || (*how == (turned ? '>' : '<') && how[1] != '>')) &&
            fr_flink_whole_number(p, turned ? rank : bound, &most) && most < INT32_MAX)
            bound_rank(p, filter, turned ? bound->col : rank->col,
                       *how == '=' || how[1] ? most : FR_MAX(most, 1) - 1);
    }
}

static void need_operands(fr_flink_printer *p, const fr_rel *set) {
    if (set->set != FR_SET_UNION || !set->all) need_all(p, set);
    FR_EACH (input, set->inputs) {
        fr_cols columns = fr_rel_columns(p->arena, *input);
        for (size_t i = 0; i < set->columns.count; i++) {
            p->needed[columns.items[i]->id] |= p->needed[set->columns.items[i]->id];
            p->follows_time[columns.items[i]->id] |= p->follows_time[set->columns.items[i]->id];
        }
    }
}

static void need_defs(fr_flink_printer *p, const fr_defs *defs, bool all) {
    FR_EACH (def, *defs) {
        p->needed[def->col->id] |= all;
        if (p->needed[def->col->id]) need(p, def->expr);
        if (def->expr->col) p->follows_time[def->expr->col->id] |= p->follows_time[def->col->id];
    }
}

static void need_time(fr_flink_printer *p, const fr_rel *rel) {
    if (rel->kind != FR_REL_TIME_WINDOWS) return;
    need(p, rel->times[0].time);
    p->follows_time[rel->times[0].time->col->id] |= rel->timing || rel->closed_by;
    FR_EACH (key, rel->partition) need(p, *key);
}

/* The binder has made arrival the last key of a ROW_NUMBER by time. Flink does the same for the
 * first row by a time attribute, and leaves other ties of event time open. */
static void leave_ties_to_flink(fr_flink_printer *p, const fr_rel *rel, const fr_def *def) {
    fr_sort_keys *order = &def->expr->window->order;
    fr_time_attribute time;
    if (!fr_text_equal(def->expr->text, "row_number") || order->count < 2) return;
    const fr_expr *first = order->items[0].expr, *last = order->items[order->count - 1].expr;
    if (!last->col || last->pos >= 0 || !first->col ||
        !(fr_text_equal(last->col->name, "arrival") || fr_text_equal(last->col->name, FR_ROW_ID)) ||
        !fr_time_attribute_of(p->arena, rel->inputs.items[0], first->col, &time))
        return;
    bool is_first_row = order->count == 2 && p->most_rank[def->col->id] == 1 && !time.updates &&
                        rel->defs.count == 1;
    p->follows_time[first->col->id] |= is_first_row;
    order->count -= is_first_row || !fr_watermark_is_processing_time(&time.watermark);
}

static void visit(fr_flink_printer *p, fr_rel *rel) {
    if (rel->kind == FR_REL_WINDOW)
        FR_EACH (def, rel->defs) leave_ties_to_flink(p, rel, def);
    need_time(p, rel);
    need_defs(p, &rel->keys, true);
    need_defs(p, &rel->defs, rel->kind == FR_REL_UNNEST);
    if (!rel->drops_late) need(p, rel->condition);
    FR_EACH (key, rel->on) need(p, *key);
    FR_EACH (key, rel->order) need(p, key->expr);
    FR_EACH (row, rel->rows)
        FR_EACH (value, *row) need(p, *value);
    if (rel->kind == FR_REL_FILTER) find_bounds(p, rel);
    if (rel->kind == FR_REL_SET) need_operands(p, rel);
    if (rel->kind == FR_REL_DISTINCT && rel->on.count == 0) need_all(p, rel);
    /* The right side of a lateral join reads the left's columns. */
    for (size_t i = rel->inputs.count; i-- > 0;) visit(p, rel->inputs.items[i]);
    trace(p, rel);
}

void fr_flink_find_needs(fr_flink_printer *p, fr_rel *root) {
    p->known = p->algebra->columns;
    size_t count = (size_t)p->known + 1;
    p->needed = fr_arena_alloc(p->arena, count, sizeof(bool));
    p->follows_time = fr_arena_alloc(p->arena, count, sizeof(bool));
    p->scans = fr_arena_alloc(p->arena, count, sizeof(uint64_t));
    p->most_rank = fr_arena_alloc(p->arena, count, sizeof(int64_t));
    need_all(p, root);
    visit(p, root);
}
