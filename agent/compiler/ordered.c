/* Operators that put rows in order: window functions, DISTINCT ON and LIMIT. */
#include <string.h>

#include "compiler/cutter.h"
#include "core/text.h"

/* A TOP step holds this many rows more than twice those asked for, so that it takes many removals
 * before it has to read its input again. */
enum { SPARE_ROWS = 100 };
#define LARGEST_LIMIT INT64_C(1000000000000)

static fr_rel *cut_keyed(fr_cutter *cutter, fr_rel *rel, const fr_cols *needed, const fr_cols *key,
                         const char *construct) {
    fr_cols columns = fr_needed_of(cutter, rel, 0, needed);
    rel->inputs.items[0] = fr_cut_exactly(cutter, rel->inputs.items[0], &columns);
    fr_step *step = fr_step_new(cutter, FR_STEP_KEYED, rel, construct);
    step->key = *key;
    if (rel->kind == FR_REL_DISTINCT) step->contenders = columns;
    return fr_add_step(cutter, step, needed);
}

static bool same_partition(const fr_window *a, const fr_window *b) {
    if (a->partition.count != b->partition.count) return false;
    for (size_t i = 0; i < a->partition.count; i++)
        if (!fr_expr_equal(a->partition.items[i], b->partition.items[i])) return false;
    return true;
}

/* Leaves `rel` the functions of one partitioning, and moves the rest to a node under it. Those
 * over all rows stay on top, so that the steps below them are not rewritten by every change.
 * Returns the first function that stays. */
static const fr_expr *separate_partitions(fr_cutter *cutter, fr_rel *rel) {
    const fr_expr *chosen = rel->defs.items[0].expr;
    FR_EACH (def, rel->defs)
        if (def->expr->window->partition.count < chosen->window->partition.count)
            chosen = def->expr;
    fr_rel *lower = fr_rel_new(cutter->algebra, FR_REL_WINDOW, rel->inputs.items[0], NULL);
    fr_defs own = {0};
    FR_EACH (def, rel->defs) {
        fr_defs *list = same_partition(def->expr->window, chosen->window) ? &own : &lower->defs;
        FR_PUSH(cutter->arena, *list, *def);
    }
    rel->defs = own;
    if (lower->defs.count > 0) rel->inputs.items[0] = lower;
    return chosen;
}

static fr_expr *keep_as_it_is(void *context, fr_expr *expr) {
    (void)context;
    (void)expr;
    return NULL;
}

fr_cols fr_hoist_partitions(fr_cutter *cutter, fr_rel *rel) {
    fr_cols key = {0};
    FR_EACH (def, rel->defs) {
        /* Functions may share a named window, which is about to be edited. */
        def->expr = fr_expr_rewrite(cutter->algebra, def->expr, keep_as_it_is, NULL);
        FR_EACH (part, def->expr->window->partition) {
            fr_cols used = {0};
            fr_expr_columns(cutter->arena, *part, &used);
            if (used.count > 0) fr_cols_add(cutter->arena, &key, fr_hoist(cutter, rel, part));
        }
        fr_expr_slots parts = fr_expr_parts(cutter->arena, def->expr);
        fr_hoist_special(cutter, rel, &parts);
    }
    return key;
}

fr_rel *fr_cut_window(fr_cutter *cutter, fr_rel *rel, const fr_cols *needed) {
    if (rel->defs.count == 0) return fr_cut(cutter, rel->inputs.items[0], needed);
    const fr_expr *first = separate_partitions(cutter, rel);
    fr_cols key = fr_hoist_partitions(cutter, rel);
    rel->pos = first->pos;
    const char *name = strcmp(first->text, "count_star") == 0 ? "count" : first->text;
    if (key.count > 0)
        return cut_keyed(cutter, rel, needed, &key,
                         fr_arena_printf(cutter->arena, "%s() OVER", name));
    bool bounded = rel->label != NULL;
    return fr_cut_whole(cutter, rel, needed,
                        fr_arena_printf(cutter->arena, "%s() OVER without PARTITION BY", name),
                        bounded ? NULL
                                : "One new row can change every other. Add PARTITION BY, or "
                                  "compute it in a view over this table.");
}

/* The most rows that `conjunct` lets through, if it is like `number <= 10`; otherwise -1. */
static int64_t numbering_bound(const fr_expr *conjunct, const fr_col *number) {
    if (conjunct->kind != FR_EXPR_COMPARE && conjunct->kind != FR_EXPR_BETWEEN) return -1;
    const fr_expr *value = conjunct->args.items[0];
    const fr_expr *bound = conjunct->args.items[conjunct->args.count - 1];
    bool from_above = conjunct->kind == FR_EXPR_BETWEEN || strcmp(conjunct->text, "<") == 0 ||
                      strcmp(conjunct->text, "<=") == 0 || strcmp(conjunct->text, "=") == 0;
    int64_t most = -1;
    if (!from_above || value->kind != FR_EXPR_COLUMN || value->col != number ||
        bound->kind != FR_EXPR_CONSTANT || !fr_parse_int(bound->text, &most))
        return -1;
    return most;
}

void fr_limit_numbering(fr_cutter *cutter, fr_rel *filter) {
    fr_rel *window = filter->inputs.items[0];
    if (window->kind != FR_REL_WINDOW || window->defs.count != 1 || window->timing) return;
    const fr_def *def = &window->defs.items[0];
    const fr_window *over = def->expr->window;
    if (strcmp(def->expr->text, "row_number") != 0 || over->partition.count > 0 ||
        def->expr->order.count > 0 || (fr_expr_facts(def->expr) & FR_FACTS_SPECIAL))
        return;
    fr_exprs conjuncts = {0};
    fr_expr_conjuncts(cutter->arena, filter->condition, &conjuncts);
    FR_EACH (conjunct, conjuncts) {
        int64_t most = numbering_bound(*conjunct, def->col);
        if (most < 0 || most > LARGEST_LIMIT) continue;
        fr_rel *first = fr_rel_new(cutter->algebra, FR_REL_LIMIT, window->inputs.items[0], NULL);
        first->limit = fr_make_integer(cutter->algebra, most);
        FR_EACH (key, over->order) FR_PUSH(cutter->arena, first->order, *key);
        window->inputs.items[0] = first;
        window->label = "bounded";
        return;
    }
}

fr_expr *fr_find_first_rows(fr_cutter *cutter, const fr_step *step, fr_expr *condition,
                            bool *suffices) {
    if (step->kind != FR_STEP_KEYED || step->rel->kind != FR_REL_WINDOW ||
        step->rel->defs.count != 1)
        return NULL;
    const fr_def *def = &step->rel->defs.items[0];
    const char *name = def->expr->text;
    bool ranks = strcmp(name, "row_number") == 0 || strcmp(name, "rank") == 0 ||
                 strcmp(name, "dense_rank") == 0;
    if (!ranks || def->expr->order.count > 0) return NULL;
    fr_exprs conjuncts = {0};
    fr_expr_conjuncts(cutter->arena, condition, &conjuncts);
    FR_EACH (conjunct, conjuncts) {
        int64_t most = numbering_bound(*conjunct, def->col);
        if (most < 0) continue;
        bool is_bound =
            (*conjunct)->kind == FR_EXPR_COMPARE && ((*conjunct)->text[0] == '<' || most == 1);
        *suffices = is_bound && conjuncts.count == 1;
        return is_bound ? *conjunct : fr_make_test(cutter->algebra, def->col, "<=", most);
    }
    return NULL;
}

fr_rel *fr_cut_distinct_on(fr_cutter *cutter, fr_rel *rel, const fr_cols *needed) {
    fr_cols key = {0};
    FR_EACH (expr, rel->on) fr_cols_add(cutter->arena, &key, fr_hoist(cutter, rel, expr));
    fr_expr_slots exprs = fr_rel_exprs(cutter->arena, rel);
    fr_hoist_special(cutter, rel, &exprs);
    return cut_keyed(cutter, rel, needed, &key, "DISTINCT ON");
}

/* The value of a LIMIT or OFFSET, or -1 if it is not a plain number. */
static int64_t row_count(const fr_expr *expr) {
    int64_t count = -1;
    if (expr->kind != FR_EXPR_CONSTANT || !fr_parse_int(expr->text, &count)) return -1;
    return count > LARGEST_LIMIT ? -1 : count;
}

fr_rel *fr_cut_limit(fr_cutter *cutter, fr_rel *rel, const fr_cols *needed) {
    fr_algebra *algebra = cutter->algebra;
    int64_t limit = rel->limit ? row_count(rel->limit) : -1;
    int64_t offset = rel->offset ? row_count(rel->offset) : 0;
    if (limit < 0 || offset < 0)
        return fr_cut_whole(cutter, rel, needed,
                            rel->limit ? "a LIMIT that is not a number" : "OFFSET without LIMIT",
                            "Give LIMIT a plain number.");
    fr_cols sorted = {0};
    FR_EACH (key, rel->order)
        fr_cols_add(cutter->arena, &sorted, fr_hoist(cutter, rel, &key->expr));
    fr_cols columns = fr_needed_of(cutter, rel, 0, needed);
    if (columns.count == 0) {
        fr_expr *filler = fr_typed(fr_expr_constant(algebra, "true"), "BOOLEAN");
        FR_PUSH(cutter->arena, columns, fr_hoist(cutter, rel, &filler));
    }
    /* Ties fall the same way at each refresh, so that they do not show as changes. */
    FR_EACH (col, columns)
        if (!fr_cols_has(&sorted, *col))
            FR_PUSH(cutter->arena, rel->order,
                    (fr_sort_key){.expr = fr_expr_column(algebra, *col)});

    fr_rel *input = fr_cut_exactly(cutter, rel->inputs.items[0], &columns);
    fr_rel *held = fr_rel_new(algebra, FR_REL_LIMIT, input, NULL);
    fr_step *top = fr_step_new(cutter, FR_STEP_TOP, held, "the first rows, and some to spare");
    top->condenses = true;
    top->wanted = FR_MAX(limit + offset, 1);
    top->capacity = 2 * top->wanted + SPARE_ROWS;
    held->order = rel->order;
    held->limit = fr_make_integer(algebra, top->capacity);
    rel->inputs.items[0] = fr_add_step(cutter, top, &columns);
    FR_PUSH(cutter->arena, top->fields, (fr_field){FR_TOP_COMPLETE, "BOOLEAN"});
    return fr_add_step(cutter, fr_step_new(cutter, FR_STEP_WHOLE, rel, "LIMIT"), needed);
}
