/* GROUP BY: running totals where every aggregate can be made from some, else a keyed step. */
#include <stdlib.h>
#include <string.h>

#include "compiler/cutter.h"
#include "core/text.h"
#include "store/replace.h"

/* Each set is a step of its own. */
enum { MOST_GROUPING_SETS = 64 };

static bool is_float(const char *type) {
    return strcmp(type, "DOUBLE") == 0 || strcmp(type, "FLOAT") == 0;
}

static bool is_decimal(const char *type, int *precision, int *scale) {
    if (!fr_text_starts(type, "DECIMAL(") || fr_type_is_nested(type)) return false;
    char *end = NULL;
    *precision = (int)strtol(type + strlen("DECIMAL("), &end, 10);
    *scale = (int)strtol(end + 1, NULL, 10);
    return true;
}

/* The type of sum() over `type`, or NULL if we keep no total of it. */
static const char *sum_type(fr_arena *arena, const char *type) {
    static const char *const integers[] = {"BOOLEAN", "TINYINT",  "SMALLINT",  "INTEGER",
                                           "BIGINT",  "UTINYINT", "USMALLINT", "UINTEGER",
                                           "UBIGINT", "HUGEINT"};
    for (size_t i = 0; i < FR_COUNT(integers); i++)
        if (strcmp(type, integers[i]) == 0) return "HUGEINT";
    int precision = 0;
    int scale = 0;
    if (is_decimal(type, &precision, &scale))
        return fr_arena_printf(arena, "DECIMAL(38,%d)", scale);
    return is_float(type) ? "DOUBLE" : NULL;
}

typedef enum {
    HOLISTIC,
    COUNT,
    SUM,
    AVERAGE,
    MINIMUM,
    MAXIMUM,
    ALL_TRUE,
    ANY_TRUE,
    AT_MINIMUM,
    AT_MAXIMUM
} recipe;

/* arg_max casts some types first, and might then pick another row than max does. */
static bool is_compared_exactly(const char *type) {
    return fr_type_fits_bigint(type) || is_float(type) || strcmp(type, "VARCHAR") == 0 ||
           (fr_type_is_instant(type) && !strstr(type, "_NS"));
}

static recipe recipe_of(fr_arena *arena, const fr_def *def) {
    static const struct {
        const char *name;
        recipe made_by;
    } recipes[] = {{"count_star", COUNT},  {"count", COUNT},       {"sum", SUM},
                   {"count_if", SUM},      {"countif", SUM},       {"avg", AVERAGE},
                   {"mean", AVERAGE},      {"min", MINIMUM},       {"max", MAXIMUM},
                   {"bool_and", ALL_TRUE}, {"bool_or", ANY_TRUE},  {"arg_min", AT_MINIMUM},
                   {"argmin", AT_MINIMUM}, {"min_by", AT_MINIMUM}, {"arg_max", AT_MAXIMUM},
                   {"argmax", AT_MAXIMUM}, {"max_by", AT_MAXIMUM}};
    const fr_expr *call = def->expr;
    recipe found = HOLISTIC;
    for (size_t i = 0; i < FR_COUNT(recipes); i++)
        if (strcmp(call->text, recipes[i].name) == 0) found = recipes[i].made_by;
    if (found == AT_MINIMUM || found == AT_MAXIMUM) {
        /* An ORDER BY settles ties, which totals cannot. */
        bool plain = call->args.count == 2 && call->order.count == 0;
        return plain && is_compared_exactly(call->args.items[1]->type) ? found : HOLISTIC;
    }
    if (call->args.count == 0) return found == COUNT ? COUNT : HOLISTIC;
    if (call->args.count > 1) return HOLISTIC;
    const char *type = call->args.items[0]->type;
    bool wants_boolean =
        found == ALL_TRUE || found == ANY_TRUE || fr_text_starts(call->text, "count");
    if (found != COUNT && wants_boolean && strcmp(type, "BOOLEAN") != 0) return HOLISTIC;
    if (found != SUM && found != AVERAGE) return found;
    const char *total = sum_type(arena, type);
    bool fits = total && fr_text_equal(def->col->type, found == SUM ? total : "DOUBLE");
    return fits && !(call->distinct && is_float(type)) ? found : HOLISTIC;
}

typedef struct additive {
    fr_cutter *cutter;
    fr_step *step; /* its `rel` gains a definition for each total */
} additive;

static fr_col *total_of(const additive *state, fr_total_kind kind, fr_col *argument,
                        bool distinct) {
    const char *function = fr_total_function(kind);
    fr_algebra *algebra = state->cutter->algebra;
    fr_step *step = state->step;
    FR_EACH (total, step->totals)
        if (total->kind == kind && total->argument == argument && total->distinct == distinct)
            return total->col;
    fr_expr *call = fr_expr_new(algebra, FR_EXPR_AGGREGATE, argument ? function : "count_star",
                                argument ? fr_expr_column(algebra, argument) : NULL, NULL);
    call->distinct = distinct;
    call->type = "BIGINT";
    if (argument && kind != FR_TOTAL_COUNT)
        call->type =
            kind >= FR_TOTAL_MIN ? argument->type : sum_type(algebra->arena, argument->type);
    fr_col *col = fr_define(algebra, &step->rel->defs, function, call);
    FR_PUSH(algebra->arena, step->totals, (fr_total){kind, col, argument, distinct});
    if (distinct && kind == FR_TOTAL_COUNT) {
        fr_col *rows = total_of(state, FR_TOTAL_COUNT, argument, false);
        FR_PUSH(algebra->arena, step->distincts, (fr_distinct){argument, col, rows});
    }
    return col;
}

static fr_expr *call_of(fr_algebra *algebra, const char *name, fr_expr *first, fr_expr *second) {
    return fr_expr_new(algebra, FR_EXPR_CALL, name, first, second);
}

/* Divides whole numbers where it can, as avg() does, so that it rounds the same way. */
static fr_expr *average(fr_algebra *algebra, const fr_col *argument, fr_expr *sum, fr_expr *count) {
    int precision = 0;
    int scale = 0;
    count = fr_make_cast(algebra, count, "DOUBLE");
    if (is_decimal(argument->type, &precision, &scale) && precision <= 18 && scale <= 9) {
        int64_t unit = 1;
        while (scale-- > 0) unit *= 10;
        sum = call_of(algebra, "*", sum, fr_make_integer(algebra, unit));
        count = call_of(algebra, "*", count, fr_make_integer(algebra, unit));
    }
    return call_of(algebra, "/", fr_make_cast(algebra, sum, "DOUBLE"), count);
}

/* bool_and and bool_or come from counts, which unlike min and max can take a value back. */
static fr_expr *truth_of(const additive *state, fr_col *argument, bool all) {
    fr_algebra *algebra = state->cutter->algebra;
    fr_col *known = total_of(state, FR_TOTAL_COUNT, argument, false);
    fr_col *truths = total_of(state, FR_TOTAL_SUM, argument, false);
    fr_expr *holds =
        all ? fr_expr_new(algebra, FR_EXPR_COMPARE, "=", fr_expr_column(algebra, truths),
                          fr_expr_column(algebra, known))
            : fr_make_test(algebra, truths, ">", 0);
    return fr_make_case(algebra, fr_make_test(algebra, known, ">", 0), holds, NULL);
}

/* The column that an aggregate reads: NULL in the rows that its FILTER leaves out. */
static fr_col *argument_of(const additive *state, const fr_expr *call) {
    fr_algebra *algebra = state->cutter->algebra;
    fr_expr *argument = call->args.count > 0 ? call->args.items[0] : NULL;
    if (call->filter) {
        if (!argument) argument = fr_expr_constant(algebra, "true");
        const char *type = call->args.count > 0 ? argument->type : "BOOLEAN";
        argument = fr_typed(fr_make_case(algebra, call->filter, argument, NULL), type);
    }
    return argument ? fr_hoist(state->cutter, state->step->rel, &argument) : NULL;
}

/* arg_min or arg_max, which pass over rows where either argument is NULL. */
static fr_col *value_at_extreme(const additive *state, const fr_def *def, bool least) {
    fr_algebra *algebra = state->cutter->algebra;
    fr_step *step = state->step;
    fr_expr *value = def->expr->args.items[0];
    fr_expr *counts = fr_expr_and(algebra, def->expr->filter,
                                  fr_expr_new(algebra, FR_EXPR_IS_NOT_NULL, NULL, value, NULL));
    fr_expr *by = fr_make_case(algebra, counts, def->expr->args.items[1], NULL);
    fr_total total = {least ? FR_TOTAL_ARG_MIN : FR_TOTAL_ARG_MAX};
    total.argument = fr_hoist(state->cutter, step->rel, &value);
    total.by = fr_hoist(state->cutter, step->rel, &by);
    total.extreme = total_of(state, least ? FR_TOTAL_MIN : FR_TOTAL_MAX, total.by, false);
    fr_expr *call =
        fr_expr_new(algebra, FR_EXPR_AGGREGATE, fr_total_function(total.kind), value, by);
    total.col = fr_define(algebra, &step->rel->defs, call->text, fr_typed(call, def->col->type));
    FR_PUSH(algebra->arena, step->totals, total);
    return total.col;
}

/* The aggregate's value, from totals. */
static fr_expr *from_totals(const additive *state, const fr_def *def) {
    fr_algebra *algebra = state->cutter->algebra;
    recipe made_by = recipe_of(algebra->arena, def);
    if (made_by == AT_MINIMUM || made_by == AT_MAXIMUM)
        return fr_expr_column(algebra, value_at_extreme(state, def, made_by == AT_MINIMUM));
    fr_col *argument = argument_of(state, def->expr);
    if (made_by == MINIMUM || made_by == MAXIMUM)
        return fr_expr_column(
            algebra,
            total_of(state, made_by == MINIMUM ? FR_TOTAL_MIN : FR_TOTAL_MAX, argument, false));
    if (made_by == ALL_TRUE || made_by == ANY_TRUE)
        return truth_of(state, argument, made_by == ALL_TRUE);
    bool distinct = def->expr->distinct && argument;
    fr_col *count = total_of(state, FR_TOTAL_COUNT, argument, distinct);
    if (made_by == COUNT || !argument) return fr_expr_column(algebra, count);
    fr_total_kind kind = is_float(argument->type) ? FR_TOTAL_FLOAT_SUM : FR_TOTAL_SUM;
    fr_expr *value = fr_expr_column(algebra, total_of(state, kind, argument, distinct));
    if (made_by == AVERAGE)
        value = average(algebra, argument, value, fr_expr_column(algebra, count));
    return fr_make_case(algebra, fr_make_test(algebra, count, ">", 0), value, NULL);
}

/* Makes the aggregate group by columns of its input, and returns a projection, without an input
 * yet, that gives them back under the columns that it had for them. */
static fr_rel *group_by_columns(fr_cutter *cutter, fr_rel *rel) {
    fr_rel *shown = fr_rel_new(cutter->algebra, FR_REL_PROJECT, rel, NULL);
    fr_defs keys = rel->keys;
    rel->keys = (fr_defs){0};
    FR_EACH (key, keys) {
        fr_pass_through(cutter->algebra, &rel->keys, fr_hoist(cutter, rel, &key->expr));
        FR_PUSH(cutter->arena, shown->defs, *key);
    }
    return shown;
}

static fr_rel *finish(fr_cutter *cutter, fr_step *step, fr_rel *shown) {
    fr_rel *rel = step->rel;
    fr_cols columns = fr_rel_columns(cutter->arena, rel);
    fr_cols arguments = fr_needed_of(cutter, rel, 0, &columns);
    step->input = rel->inputs.items[0] = fr_cut_exactly(cutter, rel->inputs.items[0], &arguments);
    step->condenses = true;
    FR_EACH (key, rel->keys) FR_PUSH(cutter->arena, step->key, key->col);
    shown->inputs.items[0] = fr_add_step(cutter, step, &columns);
    return shown;
}

static fr_rel *cut_additive(fr_cutter *cutter, fr_rel *rel) {
    const char *construct = rel->label ? rel->label : "an aggregate";
    additive state = {cutter, fr_step_new(cutter, FR_STEP_ADDITIVE, rel, construct)};
    fr_rel *shown = group_by_columns(cutter, rel);
    fr_defs calls = rel->defs;
    rel->defs = (fr_defs){0};
    total_of(&state, FR_TOTAL_COUNT, NULL, false);
    FR_EACH (def, calls)
        FR_PUSH(cutter->arena, shown->defs,
                (fr_def){def->col, fr_typed(from_totals(&state, def), def->col->type)});
    return finish(cutter, state.step, shown);
}

static fr_rel *cut_holistic(fr_cutter *cutter, fr_rel *rel, const fr_cols *needed,
                            const fr_expr *call) {
    const char *construct =
        fr_arena_printf(cutter->arena, "%s(%s)", call->text, call->distinct ? "DISTINCT" : "");
    if (call->pos >= 0) rel->pos = call->pos;
    if (rel->keys.count == 0)
        return fr_cut_whole(cutter, rel, needed,
                            fr_arena_printf(cutter->arena, "%s without GROUP BY", construct),
                            "It needs every row. Group by something, such as the day, or use "
                            "count, sum, avg, min or max.");
    fr_rel *shown = group_by_columns(cutter, rel);
    FR_EACH (def, rel->defs) fr_pass_through(cutter->algebra, &shown->defs, def->col);
    return finish(cutter, fr_step_new(cutter, FR_STEP_KEYED, rel, construct), shown);
}

fr_rel *fr_cut_aggregate(fr_cutter *cutter, fr_rel *rel, const fr_cols *needed) {
    if (fr_groups_sessions(rel) && !(fr_node_facts(cutter->arena, rel) & FR_FACTS_SPECIAL))
        return fr_cut_sessions(cutter, rel, needed);
    bool has_sets = rel->sets.count > 0;
    const fr_expr *holistic = NULL;
    FR_EACH (key, rel->keys)
        if (fr_expr_facts(key->expr) & FR_FACTS_SPECIAL) fr_hoist(cutter, rel, &key->expr);
    FR_EACH (def, rel->defs) {
        if (def->expr->kind == FR_EXPR_GROUPING) {
            has_sets = true;
            continue;
        }
        fr_expr_slots parts = fr_expr_parts(cutter->arena, def->expr);
        fr_hoist_special(cutter, rel, &parts);
        if (!holistic && recipe_of(cutter->arena, def) == HOLISTIC) holistic = def->expr;
    }
    if (rel->sets.count > MOST_GROUPING_SETS)
        return fr_cut_whole(cutter, rel, needed, "more than 64 grouping sets",
                            "List only the sets that you need, with GROUPING SETS.");
    if (has_sets) {
        fr_cut_inputs(cutter, rel, needed);
        return fr_cut(cutter, fr_lower_grouping_sets(cutter, rel), needed);
    }
    return holistic ? cut_holistic(cutter, rel, needed, holistic) : cut_additive(cutter, rel);
}
