/* Outer, semi, anti, ASOF and lateral joins, subqueries, and values that are evaluated once. Each
 * gives rows for one input row at a time, looking into other relations to do so. The parts of those
 * that have no outer references become lookups; DuckDB evaluates the rest as it was written. */
#include <string.h>

#include "compiler/cutter.h"
#include "core/text.h"

typedef struct gatherer {
    fr_cutter *cutter;
    fr_step *step;
    fr_cols outer;    /* the columns of the step's input */
    unsigned facts;   /* FR_FACT_CLOCK and _VOLATILE of the step's own SQL, outside its lookups */
    fr_exprs clocked; /* the expressions that FR_FACT_CLOCK comes from */
    bool pads;        /* a looked-up column may be NULL in a row that no looked-up row is behind */
} gatherer;

/* Running a step again on this many rows costs about what any other rule does. */
enum { FEW_ROWS = 2000 };

static void gather_in_node(gatherer *found, fr_rel *rel);

static bool is_correlated(fr_arena *arena, const fr_rel *rel) {
    fr_cols outer = {0};
    fr_rel_outer_columns(arena, rel, &outer);
    return outer.count > 0;
}

static bool is_constant(fr_arena *arena, const fr_rel *rel) {
    return fr_rel_scans(arena, rel).count == 0 &&
           !(fr_rel_facts(rel) & (FR_FACTS_SPECIAL | FR_FACT_ORDER));
}

static fr_exprs with_conjuncts(fr_arena *arena, const fr_exprs *known, fr_expr *condition) {
    fr_exprs all = {0};
    if (known)
        FR_EACH (conjunct, *known) FR_PUSH(arena, all, *conjunct);
    fr_expr_conjuncts(arena, condition, &all);
    return all;
}

/* `conjuncts` hold for every row of `rel` that matters. */
static fr_rel *add_lookup(gatherer *found, fr_rel *rel, const fr_cols *needed,
                          const fr_exprs *conjuncts) {
    fr_arena *arena = found->cutter->arena;
    fr_lookup lookup = {.rel = fr_cut_exactly(found->cutter, rel, needed)};
    if (conjuncts) fr_find_links(arena, conjuncts, needed, &found->outer, &lookup.links);
    FR_PUSH(arena, found->step->lookups, lookup);
    return lookup.rel;
}

static fr_rel *gather(gatherer *found, fr_rel *rel, const fr_cols *needed,
                      const fr_exprs *conjuncts) {
    fr_cutter *cutter = found->cutter;
    if (!is_correlated(cutter->arena, rel))
        return is_constant(cutter->arena, rel) ? rel : add_lookup(found, rel, needed, conjuncts);
    fr_prune(cutter, rel, needed);
    found->pads |= rel->sets.count > 0 || (rel->kind == FR_REL_JOIN && rel->join != FR_JOIN_INNER);
    bool passes = rel->kind == FR_REL_FILTER ||
                  (rel->kind == FR_REL_JOIN && rel->join == FR_JOIN_INNER && !rel->asof);
    fr_exprs below =
        passes ? with_conjuncts(cutter->arena, conjuncts, rel->condition) : (fr_exprs){0};
    for (size_t i = 0; i < rel->inputs.count; i++) {
        fr_cols columns = fr_needed_of(cutter, rel, i, needed);
        rel->inputs.items[i] = gather(found, rel->inputs.items[i], &columns, &below);
    }
    gather_in_node(found, rel);
    return rel;
}

static fr_expr *scalar_subquery(fr_algebra *algebra, fr_rel *input, fr_expr *value) {
    fr_expr *scalar = fr_typed(fr_expr_new(algebra, FR_EXPR_SCALAR, NULL, NULL, NULL), value->type);
    scalar->subquery = fr_rel_new(algebra, FR_REL_PROJECT, input, NULL);
    fr_define(algebra, &scalar->subquery->defs, "answer", value);
    return scalar;
}

/* Whether `rel` has any row, or with `col` a row where that is NULL, as a subquery of one value
 * that seldom changes. */
static fr_expr *has_rows(fr_algebra *algebra, fr_rel *rel, fr_col *col) {
    if (col)
        rel = fr_rel_filter(
            algebra, rel,
            fr_expr_new(algebra, FR_EXPR_IS_NULL, NULL, fr_expr_column(algebra, col), NULL));
    fr_rel *counted = fr_rel_new(algebra, FR_REL_AGGREGATE, rel, NULL);
    counted->label = col ? "whether a subquery has a NULL" : "whether a subquery has rows";
    fr_col *count = fr_define_count(algebra, counted, NULL);
    return scalar_subquery(algebra, counted, fr_make_test(algebra, count, ">", 0));
}

static bool has_one_row(const fr_rel *rel) {
    while (rel->kind == FR_REL_PROJECT) rel = rel->inputs.items[0];
    return rel->kind == FR_REL_AGGREGATE && rel->keys.count == 0 && rel->sets.count == 0;
}

static fr_exprs any_comparisons(fr_algebra *algebra, const fr_expr *any) {
    fr_cols columns = fr_rel_columns(algebra->arena, any->subquery);
    fr_exprs comparisons = {0};
    if (any->args.count > 1 && strcmp(any->text, "=") != 0) return comparisons;
    for (size_t i = 0; i < any->args.count; i++)
        FR_PUSH(algebra->arena, comparisons,
                fr_expr_new(algebra, FR_EXPR_COMPARE, any->text, any->args.items[i],
                            fr_expr_column(algebra, columns.items[i])));
    return comparisons;
}

static void gather_in_expr(gatherer *found, fr_expr **slot, bool must_hold);

/* The rows that match tell whether `x IN (...)` is true. False and NULL differ by whether the
 * subquery has rows and NULLs at all, which two counts keep track of. */
static fr_expr *tell_false_from_null(gatherer *found, fr_expr *any) {
    fr_algebra *algebra = found->cutter->algebra;
    fr_rel *all = fr_rel_copy(algebra, any->subquery, NULL);
    fr_rel *nulls = fr_rel_copy(algebra, any->subquery, NULL);
    fr_expr *some = has_rows(algebra, all, NULL);
    fr_expr *unknown = has_rows(algebra, nulls, fr_rel_columns(algebra->arena, nulls).items[0]);
    gather_in_expr(found, &some, false);
    gather_in_expr(found, &unknown, false);
    fr_expr *no_value = fr_expr_new(algebra, FR_EXPR_IS_NULL, NULL, any->args.items[0], NULL);
    fr_expr *open =
        fr_expr_new(algebra, FR_EXPR_OR, NULL, unknown, fr_expr_and(algebra, no_value, some));
    fr_expr *otherwise = fr_make_case(algebra, open, fr_expr_constant(algebra, "NULL"),
                                      fr_expr_constant(algebra, "false"));
    return fr_typed(fr_make_case(algebra, any, fr_expr_constant(algebra, "true"), otherwise),
                    "BOOLEAN");
}

static void gather_in_any(gatherer *found, fr_expr **slot, bool must_hold) {
    fr_arena *arena = found->cutter->arena;
    fr_expr *any = *slot;
    fr_cols columns = fr_rel_columns(arena, any->subquery);
    /* A struct or a list can be unknown without being NULL. */
    bool countable = columns.count == 1 && !fr_type_is_nested(columns.items[0]->type);
    fr_exprs comparisons = {0};
    if (must_hold || countable) comparisons = any_comparisons(found->cutter->algebra, any);
    any->subquery = add_lookup(found, any->subquery, &columns, &comparisons);
    bool linked = found->step->lookups.items[found->step->lookups.count - 1].links.count > 0;
    if (linked && !must_hold) *slot = tell_false_from_null(found, any);
}

/* `value < (SELECT max(...))`: when that row changes, only rows that pass before or after matter.
 */
static bool gather_in_comparison(gatherer *found, fr_expr *compare) {
    fr_cutter *cutter = found->cutter;
    for (size_t side = 0; side < 2; side++) {
        fr_expr *scalar = compare->args.items[side];
        if (scalar->kind != FR_EXPR_SCALAR || !has_one_row(scalar->subquery) ||
            is_correlated(cutter->arena, scalar->subquery) ||
            (fr_expr_facts(compare->args.items[1 - side]) & FR_FACTS_SPECIAL))
            continue;
        fr_cols columns = fr_rel_columns(cutter->arena, scalar->subquery);
        fr_expr *test = fr_expr_new(cutter->algebra, FR_EXPR_COMPARE, compare->text,
                                    compare->args.items[0], compare->args.items[1]);
        test->args.items[side] = fr_expr_column(cutter->algebra, columns.items[0]);
        scalar->subquery =
            add_lookup(found, scalar->subquery, &columns, &(fr_exprs){.items = &test, .count = 1});
        found->step->lookups.items[found->step->lookups.count - 1].single_row = true;
        return true;
    }
    return false;
}

/* With `must_hold`, NULL is as good as false. */
static void gather_in_expr(gatherer *found, fr_expr **slot, bool must_hold) {
    fr_arena *arena = found->cutter->arena;
    fr_expr *expr = *slot;
    unsigned facts = fr_expr_facts(expr);
    if (!(facts & FR_FACT_SUBQUERY)) {
        found->facts |= facts;
        if (facts & FR_FACT_CLOCK) FR_PUSH(arena, found->clocked, expr);
        return;
    }
    if (must_hold && expr->kind == FR_EXPR_COMPARE && gather_in_comparison(found, expr)) return;
    fr_expr_slots parts = fr_expr_parts(arena, expr);
    bool passes_on = must_hold && (expr->kind == FR_EXPR_AND || expr->kind == FR_EXPR_OR);
    FR_EACH (part, parts) gather_in_expr(found, *part, passes_on);
    found->facts |= facts & FR_FACT_VOLATILE;
    if (!expr->subquery || is_constant(arena, expr->subquery)) return;

    bool correlated = is_correlated(arena, expr->subquery);
    if (expr->kind == FR_EXPR_EXISTS && !correlated) {
        *slot = has_rows(found->cutter->algebra, expr->subquery, NULL);
        gather_in_expr(found, slot, false);
    } else if (expr->kind == FR_EXPR_ANY && !correlated) {
        gather_in_any(found, slot, must_hold);
    } else {
        fr_cols columns = {0};
        if (expr->kind != FR_EXPR_EXISTS) columns = fr_rel_columns(arena, expr->subquery);
        expr->subquery = gather(found, expr->subquery, &columns, NULL);
    }
}

static void gather_in_node(gatherer *found, fr_rel *rel) {
    if (rel->opaque) found->facts |= rel->opaque->facts;
    fr_expr_slots exprs = fr_rel_exprs(found->cutter->arena, rel);
    FR_EACH (slot, exprs) gather_in_expr(found, *slot, *slot == &rel->condition);
}

/* Whether each row of a linear tree comes from one row of each of its scans, and no other does. */
static bool has_identity(const fr_rel *rel) {
    if (rel->kind != FR_REL_SCAN && rel->kind != FR_REL_FILTER && rel->kind != FR_REL_PROJECT &&
        !fr_rel_is_plain_join(rel))
        return false;
    FR_EACH (input, rel->inputs)
        if (!has_identity(*input)) return false;
    return true;
}

/* Makes such a tree yield the row id of each scan. */
static fr_cols add_identity(fr_algebra *algebra, fr_rel *rel) {
    fr_cols ids = {0};
    if (rel->kind == FR_REL_SCAN) {
        FR_PUSH(algebra->arena, ids, fr_col_new(algebra, FR_ROW_ID, "BIGINT"));
        FR_PUSH(algebra->arena, rel->columns, ids.items[0]);
    }
    FR_EACH (input, rel->inputs) {
        fr_cols more = add_identity(algebra, *input);
        FR_EACH (id, more) FR_PUSH(algebra->arena, ids, *id);
    }
    if (rel->kind == FR_REL_PROJECT)
        FR_EACH (id, ids) fr_pass_through(algebra, &rel->defs, *id);
    return ids;
}

/* Whether it compares a value of the row with values of the clock, so that the rows for which it
 * flips lie in a range. */
static bool has_clock_alone(fr_arena *arena, const fr_expr *test) {
    if (test->kind != FR_EXPR_COMPARE && test->kind != FR_EXPR_BETWEEN) return false;
    bool subject_is_clock = fr_expr_facts(test->args.items[0]) & FR_FACT_CLOCK;
    for (size_t i = 0; i < test->args.count; i++) {
        const fr_expr *side = test->args.items[i];
        if (!(fr_expr_facts(side) & FR_FACT_CLOCK)) continue;
        fr_cols columns = {0};
        fr_expr_columns(arena, side, &columns);
        if (columns.count > 0 || (i > 0 && subject_is_clock)) return false;
    }
    return true;
}

/* Hands each comparison with the clock to the input or the lookup whose rows it is about. Returns
 * false if the clock is used in any other way. */
static bool watch_clock(gatherer *found, fr_expr *expr) {
    fr_arena *arena = found->cutter->arena;
    if (!(fr_expr_facts(expr) & FR_FACT_CLOCK)) return true;
    if (expr->kind == FR_EXPR_CLOCK) return false;
    fr_expr **tests = NULL;
    if (has_clock_alone(arena, expr)) {
        if (fr_expr_is_over(arena, expr, &found->outer)) tests = &found->step->clock_tests;
        FR_EACH (lookup, found->step->lookups) {
            fr_cols columns = fr_rel_columns(arena, lookup->rel);
            if (!found->pads && fr_expr_is_over(arena, expr, &columns))
                tests = &lookup->clock_tests;
        }
    }
    if (tests) {
        *tests = fr_expr_and(found->cutter->algebra, *tests, expr);
        return true;
    }
    fr_expr_slots parts = fr_expr_parts(arena, expr);
    FR_EACH (part, parts)
        if (!watch_clock(found, **part)) return false;
    return true;
}

static bool can_follow_clock(gatherer *found) {
    if (found->facts & FR_FACT_VOLATILE) return false;
    FR_EACH (expr, found->clocked)
        if (!watch_clock(found, *expr)) return false;
    return true;
}

static const char *construct_of(const fr_rel *rel, const fr_step *step) {
    if (rel->kind != FR_REL_JOIN)
        return step->lookups.count > 0 ? "a subquery" : "values that are evaluated once";
    if (rel->label) return rel->label;
    if (rel->asof) return "an ASOF JOIN";
    if (rel->lateral) return "a LATERAL join";
    if (rel->join == FR_JOIN_LEFT) return "an outer join";
    return rel->join == FR_JOIN_SEMI ? "a SEMI JOIN" : "an ANTI JOIN";
}

static fr_rel *add_whole(fr_cutter *cutter, fr_step *step, const fr_cols *needed) {
    const fr_rel *rel = step->rel;
    step->kind = FR_STEP_WHOLE;
    step->input = NULL;
    step->condenses = rel->kind == FR_REL_AGGREGATE;

    return fr_add_step(cutter, step, needed);
}

static bool shows_clock_once(fr_cutter *cutter, const fr_rel *rel) {
    bool once = false;
    if (rel->kind != FR_REL_PROJECT) return false;
    FR_EACH (def, rel->defs) {
        if (!(fr_expr_facts(def->expr) & FR_FACT_CLOCK)) continue;
        if (!fr_is_evaluated_once(cutter, def)) return false;
        once = true;
    }
    return once;
}

fr_rel *fr_cut_rowwise(fr_cutter *cutter, fr_rel *rel, const fr_cols *needed) {
    fr_arena *arena = cutter->arena;
    fr_step *step = fr_step_new(cutter, FR_STEP_ROWWISE, rel, NULL);
    gatherer found = {cutter, step, fr_needed_of(cutter, rel, 0, needed)};
    bool clock_once = shows_clock_once(cutter, rel);
    fr_rel **input = &rel->inputs.items[0];
    *input = fr_cut_exactly(cutter, *input, &found.outer);
    if (rel->kind == FR_REL_JOIN) {
        fr_exprs conjuncts = with_conjuncts(arena, NULL, rel->condition);
        fr_cols columns = fr_needed_of(cutter, rel, 1, needed);
        rel->inputs.items[1] = gather(&found, rel->inputs.items[1], &columns, &conjuncts);
        FR_EACH (lookup, step->lookups) lookup->frozen = rel->looks_up_once;
    }
    gather_in_node(&found, rel);
    step->construct = construct_of(rel, step);
    step->evaluates_once = clock_once || rel->looks_up_once || (found.facts & FR_FACT_VOLATILE);
    if ((found.facts & FR_FACT_CLOCK) && !clock_once && !can_follow_clock(&found)) {
        step->construct =
            fr_arena_printf(arena, "%s that reads the clock",
                            step->lookups.count > 0 ? step->construct : "an expression");
        step->hint = "Keep the clock alone on one side of a comparison, and one table's columns on "
                     "the other.";
        return add_whole(cutter, step, needed);
    }
    /* A join to UNNEST of the row's own list, say, is as linear as a projection. */
    if (step->lookups.count == 0 && !step->evaluates_once && !step->clock_tests &&
        !(fr_node_facts(arena, rel) & FR_FACT_SUBQUERY) &&
        (rel->inputs.count == 1 || is_constant(arena, rel->inputs.items[1])))
        return rel;

    if (!has_identity(*input)) *input = fr_store_linear(cutter, *input, &found.outer);
    step->input = *input;
    step->key = add_identity(cutter->algebra, *input);
    if (rel->kind == FR_REL_PROJECT)
        FR_EACH (id, step->key) fr_pass_through(cutter->algebra, &rel->defs, *id);
    return fr_add_step(cutter, step, needed);
}

fr_rel *fr_cut_whole(fr_cutter *cutter, fr_rel *rel, const fr_cols *needed, const char *construct,
                     const char *hint) {
    fr_step *step = fr_step_new(cutter, FR_STEP_WHOLE, rel, construct);
    step->hint = hint;
    gatherer found = {cutter, step};
    fr_cut_inputs(cutter, rel, needed);
    gather_in_node(&found, rel);
    /* A recursive CTE can make any number of rows from a few. */
    bool bounded = (rel->kind == FR_REL_WINDOW || rel->kind == FR_REL_AGGREGATE) &&
                   step->lookups.count == 0 &&
                   fr_plan_most_rows(cutter->plan, rel->inputs.items[0]) <= FEW_ROWS;
    if (bounded) step->hint = NULL;
    return add_whole(cutter, step, needed);
}
