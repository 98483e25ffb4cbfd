/* OVER in the order of a time attribute. Rows with one time go in order of arrival. Where windows
 * close, a row whose frame only looks back comes out once, when the watermark passes it. */
#include "binder/timing.h"

#include "binder/functions.h"
#include "core/text.h"

static bool is_one_of(const fr_expr *call, const char *names) {
    return fr_function_is_among(call->text, names);
}

static bool read_count(const fr_expr *expr, int64_t *count) {
    return expr->kind == FR_EXPR_CONSTANT && fr_parse_int(expr->text, count) && *count >= 0;
}

static bool has_totals(const fr_def *def) {
    const fr_expr *call = def->expr;
    if (call->distinct || call->order.count > 0) return false;
    if (is_one_of(call, "avg mean ")) return fr_text_equal(def->col->type, "DOUBLE");
    if (is_one_of(call, "first last first_value last_value ")) return !call->filter;
    return call->args.count <= 1 &&
           is_one_of(call,
                     "count count_star sum min max bool_and bool_or bit_and bit_or any_value ");
}

static bool frame_lookback(fr_resolver *r, const fr_def *def, fr_timing *out) {
    const fr_window *window = def->expr->window;
    const fr_frame *frame = &window->frame;
    if (frame->exclude || (frame->end != FR_BOUND_CURRENT_ROW && frame->end != FR_BOUND_PRECEDING))
        return false;
    bool starts_here = frame->start == FR_BOUND_CURRENT_ROW, may_vary = false;
    if (frame->start == FR_BOUND_UNBOUNDED) {
        if (frame->end == FR_BOUND_CURRENT_ROW && has_totals(def))
            out->lookback = FR_LOOKBACK_TOTALS;
    } else if (frame->unit == FR_FRAME_ROWS) {
        if (starts_here || read_count(window->start_offset, &out->rows))
            out->lookback = FR_LOOKBACK_ROWS;
    } else if (frame->unit == FR_FRAME_RANGE) {
        if (starts_here || fr_constant_length(r, window->start_offset, &out->range, &may_vary))
            out->lookback = FR_LOOKBACK_RANGE;
        if (may_vary) out->range += FR_LONGEST_CLOCK_CHANGE;
    }
    return true;
}

/* False if a later row can change its value. */
static bool find_lookback(fr_resolver *r, const fr_def *def, fr_timing *out) {
    const fr_expr *call = def->expr;
    out->lookback = FR_LOOKBACK_ALL;
    if (is_one_of(call, "lead ntile percent_rank cume_dist fill ")) return false;
    if (!is_one_of(call, "row_number rank dense_rank rank_dense lag "))
        return frame_lookback(r, def, out);
    if (call->order.count > 0) return false;
    if (is_one_of(call, "row_number ")) out->lookback = FR_LOOKBACK_TOTALS;
    if (!is_one_of(call, "lag ")) return true;
    out->rows = 1;
    if (call->args.count > 1 && !read_count(call->args.items[1], &out->rows)) return false;
    if (!call->window->frame.ignore_nulls) out->lookback = FR_LOOKBACK_ROWS;
    return true;
}

typedef struct rank_search {
    fr_arena *arena;
    fr_cols copies;
    bool keeps_several;
} rank_search;

static void look_for_top_n(void *context, fr_rel *rel) {
    rank_search *search = context;
    FR_EACH (def, rel->defs)
        if (fr_cols_has(&search->copies, def->expr->col))
            fr_cols_add(search->arena, &search->copies, def->col);
    fr_exprs tests = {0};
    if (rel->kind == FR_REL_FILTER) fr_expr_conjuncts(search->arena, rel->condition, &tests);
    FR_EACH (test, tests) {
        const fr_exprs *args = &(*test)->args;
        bool compares = (*test)->kind == FR_EXPR_COMPARE;
        int64_t most = 0;
        if ((!compares && (*test)->kind != FR_EXPR_BETWEEN) ||
            (compares && *(*test)->text == '>') ||
            !fr_cols_has(&search->copies, args->items[0]->col) ||
            !read_count(args->items[args->count - 1], &most))
            continue;
        search->keeps_several |= most - fr_text_equal((*test)->text, "<") > 1;
    }
}

/* A ranking that is filtered to its first few is revised by a late row, and waits for none. */
static bool is_top_n(fr_arena *arena, fr_rel *root, const fr_def *def) {
    if (!is_one_of(def->expr, "row_number rank dense_rank ")) return false;
    rank_search search = {arena};
    FR_PUSH(arena, search.copies, def->col);
    fr_rel_visit(root, look_for_top_n, &search);
    return search.keeps_several;
}

static fr_expr *keep_as_it_is(void *context, fr_expr *expr) {
    (void)context;
    (void)expr;
    return NULL;
}

static fr_col *time_of(const fr_def *def) {
    const fr_sort_keys *order = &def->expr->window->order;
    return order->count > 0 ? order->items[0].expr->col : NULL;
}

static bool goes_row_by_row(const fr_expr *call, bool by_arrival) {
    const fr_window *window = call->window;
    if (window->frame.unit == FR_FRAME_ROWS) return true;
    if (window->start_offset || window->end_offset) return false;
    return by_arrival || is_one_of(call, "row_number lag lead ");
}

static void break_ties(fr_resolver *r, fr_rel *rel) {
    fr_algebra *algebra = r->algebra;
    fr_col *ordered = NULL, *arrival = NULL;
    FR_EACH (def, rel->defs) {
        fr_col *col = time_of(def);
        fr_time_attribute time;
        if (!fr_time_attribute_of(r->arena, rel->inputs.items[0], col, &time)) continue;
        bool by_arrival = fr_watermark_is_processing_time(&time.watermark);
        if ((!by_arrival && !rel->closes) || !goes_row_by_row(def->expr, by_arrival)) continue;
        if (col != ordered)
            arrival = fr_time_carry(algebra, rel->inputs.items, ordered = col, FR_STAMP_ORDER);
        def->expr = fr_expr_rewrite(algebra, def->expr, keep_as_it_is, NULL);
        fr_sort_keys *order = &def->expr->window->order;
        fr_sort_key last = {fr_expr_column(algebra, arrival), order->items[0].descending};
        FR_PUSH(r->arena, *order, last);
        r->needs_algebra = true;
    }
}

/* Whether one memory of earlier rows serves both. */
static bool shares_memory(const fr_rel *node, const fr_def *def, const fr_timing *timing) {
    const fr_window *a = node->defs.items[0].expr->window, *b = def->expr->window;
    if (node->timing->lookback != timing->lookback) return false;
    fr_window first = {a->partition, a->order}, second = {b->partition, b->order};
    return fr_expr_equal(&(fr_expr){FR_EXPR_WINDOW, .window = &first},
                         &(fr_expr){FR_EXPR_WINDOW, .window = &second});
}

/* Each group of functions that share a memory becomes a node of its own. */
static void stack_nodes(fr_resolver *r, fr_rel *rel, const fr_timing *timings) {
    fr_algebra *algebra = r->algebra;
    fr_rels nodes = {0};
    fr_rel *top = rel->inputs.items[0];
    for (size_t i = 0; i < rel->defs.count; i++) {
        const fr_def *def = &rel->defs.items[i];
        fr_rel *node = NULL;
        FR_EACH (each, nodes)
            if (shares_memory(*each, def, &timings[i])) node = *each;
        fr_timing *timing = fr_arena_copy(r->arena, &timings[i], sizeof *timing);
        if (node) {
            timing->rows = FR_MAX(timing->rows, node->timing->rows);
            timing->range = FR_MAX(timing->range, node->timing->range);
        } else {
            top = node = fr_rel_new(algebra, FR_REL_WINDOW, top, NULL);
            node->pos = def->expr->pos;
            node->times[0].time = fr_expr_column(algebra, time_of(def));
            node->appends = FR_APPENDS_WITH_INPUTS;
            FR_PUSH(r->arena, nodes, node);
        }
        node->timing = timing;
        FR_PUSH(r->arena, node->defs, *def);
    }
    *rel = *top;
}

static bool can_wait(fr_resolver *r, fr_rel *root, const fr_rel *rel, fr_timing *timings) {
    fr_cols outer = {0};
    fr_rel_outer_columns(r->arena, rel, &outer);
    for (size_t i = 0; i < rel->defs.count; i++) {
        const fr_def *def = &rel->defs.items[i];
        if (time_of(def) != time_of(rel->defs.items) ||
            def->expr->window->order.items[0].descending || is_top_n(r->arena, root, def) ||
            (fr_expr_facts(def->expr) & (FR_FACT_CLOCK | FR_FACT_VOLATILE | FR_FACT_SUBQUERY)) ||
            !find_lookback(r, def, &timings[i]))
            return false;
    }
    return outer.count == 0;
}

void fr_settle_over(fr_resolver *r, fr_rel *root, fr_rel *rel) {
    rel->settled = true;
    break_ties(r, rel);
    fr_col *col = time_of(rel->defs.items);
    fr_timing *timings = fr_arena_alloc(r->arena, rel->defs.count, sizeof *timings);
    fr_time_attribute time;
    if (!rel->closes || !fr_time_attribute_of(r->arena, rel->inputs.items[0], col, &time) ||
        time.updates || !can_wait(r, root, rel, timings))
        return;
    for (size_t i = 0; i < rel->defs.count; i++) {
        timings[i].kind = FR_TIMING_OVER;
        timings[i].watermark = time.watermark;
    }
    if (time.may_be_late) {
        fr_col *stamp = fr_time_carry(r->algebra, rel->inputs.items, col, FR_STAMP_WATERMARK);
        fr_drop_late_rows(r, rel, 0,
                          fr_time_is_ahead(r->algebra, fr_expr_column(r->algebra, col), 0, stamp));
    }
    stack_nodes(r, rel, timings);
    r->needs_algebra = r->has_closed = true;
}
