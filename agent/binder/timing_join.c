/* Interval joins: where windows close, a join that bounds one side's time by the other's, from both
 * ends. A row can be matched until the watermark passes its bound, and is then known to be alone.
 */
#include "binder/timing.h"

#include "core/text.h"

/* A time attribute of one side, plus a constant. */
typedef struct term {
    fr_col *col;
    size_t side;
    fr_micros shift, slack;
} term;

/* The bounds found so far for one pair of columns. */
typedef struct interval {
    fr_col *columns[2];
    fr_time_attribute times[2];
    fr_micros lower, upper;
} interval;

typedef struct search {
    fr_resolver *r;
    const fr_rel *join;
    FR_LIST(interval) found;
} search;

static bool read_term(const search *s, fr_expr *expr, term *out) {
    fr_arena *arena = s->r->arena;
    fr_expr *const *args = expr->args.items;
    if (expr->kind == FR_EXPR_COLUMN) {
        fr_cols right = fr_rel_columns(arena, s->join->inputs.items[1]);
        *out = (term){expr->col, fr_cols_has(&right, expr->col)};
        return fr_text_starts(expr->col->type, "TIMESTAMP");
    }
    bool subtracts = fr_text_equal(expr->text, "-");
    if (expr->kind != FR_EXPR_CALL || expr->args.count != 2 ||
        (!subtracts && !fr_text_equal(expr->text, "+")))
        return false;
    for (size_t i = 0; i < (subtracts ? 1 : 2); i++) {
        fr_micros length = 0;
        bool may_vary = false;
        if (!read_term(s, args[i], out) ||
            !fr_constant_length(s->r, args[1 - i], &length, &may_vary))
            continue;
        out->shift += subtracts ? -length : length;
        if (may_vary && fr_time_is_zoned(out->col)) out->slack += FR_LONGEST_CLOCK_CHANGE;
        return true;
    }
    return false;
}

static interval *interval_of(search *s, fr_col *left, fr_col *right) {
    FR_EACH (each, s->found)
        if (each->columns[0] == left && each->columns[1] == right) return each;
    interval fresh = {{left, right}, .lower = INT64_MIN, .upper = INT64_MAX};
    for (size_t i = 0; i < 2; i++)
        if (!fr_time_attribute_of(s->r->arena, s->join->inputs.items[i], fresh.columns[i],
                                  &fresh.times[i]) ||
            fresh.times[i].updates)
            return NULL;
    if (fr_time_is_zoned(left) != fr_time_is_zoned(right)) return NULL;
    FR_PUSH(s->r->arena, s->found, fresh);
    return &s->found.items[s->found.count - 1];
}

/* `lesser <= greater`. A strict bound is as good, since the join's own condition has the say. */
static void note_order(search *s, fr_expr *lesser, fr_expr *greater) {
    term low, high;
    if (!read_term(s, lesser, &low) || !read_term(s, greater, &high) || low.side == high.side)
        return;
    interval *bounds =
        low.side ? interval_of(s, high.col, low.col) : interval_of(s, low.col, high.col);
    fr_micros most = high.shift - low.shift + high.slack + low.slack;
    if (bounds && low.side) bounds->upper = FR_MIN(bounds->upper, most);
    if (bounds && !low.side) bounds->lower = FR_MAX(bounds->lower, -most);
}

static void note_test(search *s, const fr_expr *test) {
    fr_expr *const *args = test->args.items;
    if (test->kind == FR_EXPR_BETWEEN) {
        note_order(s, args[1], args[0]);
        note_order(s, args[0], args[2]);
    }
    if (test->kind != FR_EXPR_COMPARE || fr_text_equal(test->text, "<>")) return;
    if (*test->text == '<' || *test->text == '=') note_order(s, args[0], args[1]);
    if (*test->text == '>' || *test->text == '=') note_order(s, args[1], args[0]);
}

static bool shows_lone_rows(const fr_rel *join, size_t side) {
    return join->join == FR_JOIN_FULL ||
           (side ? join->join == FR_JOIN_RIGHT
                 : join->join == FR_JOIN_LEFT || join->join == FR_JOIN_ANTI);
}

/* A row matches only those of the other side that were still waiting when it arrived. */
static void keep_to_waiting_rows(fr_resolver *r, fr_rel *join, size_t side) {
    fr_algebra *algebra = r->algebra;
    const fr_timing *timing = join->timing;
    fr_expr *own = join->times[side].time, *other = join->times[1 - side].time;
    fr_col *stamp = fr_time_carry(algebra, &join->inputs.items[side], own->col, FR_STAMP_WATERMARK);
    join->times[side].watermark = fr_expr_column(algebra, stamp);
    fr_expr *waiting =
        fr_time_is_ahead(algebra, other, fr_timing_patience(timing, 1 - side), stamp);
    /* Not a bare comparison, which would be taken for a key of the join. */
    join->condition = fr_expr_and(algebra, join->condition,
                                  fr_expr_new(algebra, FR_EXPR_CALL, "coalesce", waiting,
                                              fr_expr_constant(algebra, "false")));
    if (shows_lone_rows(join, side)) return;
    fr_micros width = timing->upper - timing->lower + FR_MILLISECOND;
    fr_drop_late_rows(r, join, side, fr_time_is_ahead(algebra, own, width, stamp));
}

void fr_settle_join(fr_resolver *r, fr_rel *join, const fr_exprs *known) {
    join->closes = false;
    fr_cols outer = {0};
    fr_rel_outer_columns(r->arena, join, &outer);
    if (join->asof || join->lateral || join->looks_up_once || outer.count > 0 ||
        (fr_expr_facts(join->condition) & (FR_FACT_CLOCK | FR_FACT_VOLATILE | FR_FACT_SUBQUERY)))
        return;
    search s = {r, join};
    fr_exprs tests = {0};
    fr_expr_conjuncts(r->arena, join->condition, &tests);
    FR_EACH (test, tests) note_test(&s, *test);
    if (join->join == FR_JOIN_INNER)
        FR_EACH (test, *known) note_test(&s, *test);
    const interval *bounds = NULL;
    FR_EACH (each, s.found)
        if (!bounds && each->lower > INT64_MIN && each->upper < INT64_MAX &&
            each->lower <= each->upper)
            bounds = each;
    if (!bounds) return;

    fr_timing *timing = FR_ARENA_NEW(r->arena, fr_timing);
    *timing = (fr_timing){
        FR_TIMING_JOIN,
        fr_watermark_least(r->arena, &bounds->times[0].watermark, &bounds->times[1].watermark, 0),
        .lower = bounds->lower, .upper = bounds->upper};
    join->timing = timing;
    join->appends = FR_APPENDS_WITH_INPUTS;
    for (size_t i = 0; i < 2; i++)
        join->times[i].time = fr_expr_column(r->algebra, bounds->columns[i]);
    for (size_t i = 0; i < 2; i++)
        if (bounds->times[i].may_be_late) keep_to_waiting_rows(r, join, i);
    r->needs_algebra = r->has_closed = true;
}
