#include "compiler/appends.h"

#include <string.h>

#include "core/text.h"

typedef struct search {
    fr_plan *plan;
    const fr_catalog *catalog;
    const fr_rel *root;
    const fr_col *wanted; /* while looking for where a column is defined */
    const fr_rel *definer;
    const fr_expr *value;
    const fr_rel *keeps_first; /* a WINDOW whose filter lets only each key's first arrivals by */
} search;

static void note_definition(void *context, fr_rel *rel) {
    search *s = context;
    if (rel->kind == FR_REL_SCAN && fr_cols_has(&rel->columns, s->wanted)) s->definer = rel;
    FR_EACH (def, rel->defs) {
        if (def->col != s->wanted || def->expr->col == def->col) continue;
        s->definer = rel;
        s->value = def->expr;
    }
}

/* Follows a column through renamings. Leaves its scan with no `value`, or what computes it. */
static void trace(search *s, const fr_expr *expr) {
    s->definer = NULL;
    s->value = expr;
    while (s->value && s->value->kind == FR_EXPR_COLUMN) {
        s->wanted = s->value->col;
        s->definer = NULL;
        s->value = NULL;
        fr_rel_visit((fr_rel *)s->root, note_definition, s);
    }
}

/* A column that its table fills with the clock, as PROCTIME() does. */
static bool is_arrival_time(search *s, const fr_expr *expr) {
    static const char *const clocks[] = {"now()", "current_timestamp", "proctime()"};
    trace(s, expr);
    if (s->value || !s->definer) return false;
    const fr_plan_input *input = &s->plan->facts.inputs.items[fr_scan_source(s->definer)];
    const fr_object *table = fr_catalog_by_id(s->catalog, input->object_id);
    const fr_column *column = table ? fr_object_column(table, s->wanted->name) : NULL;
    if (!column || !column->computed_sql) return false;
    for (size_t i = 0; i < FR_COUNT(clocks); i++)
        if (strcasestr(column->computed_sql, clocks[i])) return true;
    return false;
}

/* `row_number() OVER (… ORDER BY arrival) <= n`: a row that arrives later never gets ahead. */
static void find_first_rows(search *s, fr_expr *condition) {
    fr_exprs terms = {0};
    fr_expr_conjuncts(s->plan->arena, condition, &terms);
    FR_EACH (each, terms) {
        const fr_expr *term = *each;
        if (term->kind != FR_EXPR_COMPARE || term->args.items[1]->kind != FR_EXPR_CONSTANT)
            continue;
        trace(s, term->args.items[0]);
        const fr_expr *rank = s->value;
        const fr_rel *window = s->definer;
        if (!rank || rank->kind != FR_EXPR_WINDOW || !window || window->defs.count != 1 ||
            !fr_text_equal(rank->text, "row_number") || rank->window->order.count == 0)
            continue;
        const fr_sort_key *first = rank->window->order.items;
        if (!first->descending && is_arrival_time(s, first->expr)) s->keeps_first = window;
    }
}

static bool reads_table(const search *s, const fr_rel *rel) {
    return fr_rel_scans(s->plan->arena, rel).count > 0;
}

static unsigned own_facts(const search *s, const fr_rel *rel) {
    unsigned facts = 0;
    fr_expr_slots exprs = fr_rel_exprs(s->plan->arena, rel);
    FR_EACH (expr, exprs) facts |= fr_expr_facts(**expr);
    return facts;
}

/* `x IN (query)` and EXISTS can only turn true as rows arrive. */
static bool only_turns_true(const search *s, fr_expr *condition) {
    fr_exprs terms = {0};
    fr_expr_conjuncts(s->plan->arena, condition, &terms);
    FR_EACH (term, terms)
        if ((fr_expr_facts(*term) & FR_FACT_SUBQUERY) && (*term)->kind != FR_EXPR_EXISTS &&
            (*term)->kind != FR_EXPR_ANY)
            return false;
    return true;
}

static const char *join_updates(const search *s, const fr_rel *join) {
    if (join->asof) return "an ASOF JOIN";
    if (join->join == FR_JOIN_INNER || join->join == FR_JOIN_SEMI) return NULL;
    if (join->join == FR_JOIN_ANTI) return "an ANTI JOIN";
    /* Taking a row's own list apart, with a row of NULLs for an empty one. */
    const fr_rel *right = join->inputs.items[1];
    return join->join == FR_JOIN_LEFT && !reads_table(s, right) ? NULL : "an outer join";
}

static const char *node_updates(search *s, const fr_rel *rel) {
    unsigned facts = own_facts(s, rel);
    bool decides_rows = rel->kind == FR_REL_FILTER || rel->kind == FR_REL_JOIN;
    if (decides_rows && (facts & FR_FACT_CLOCK)) return "a condition on the current time";
    if ((facts & FR_FACT_SUBQUERY) &&
        !(rel->kind == FR_REL_FILTER && only_turns_true(s, rel->condition)))
        return "a subquery";
    switch (rel->kind) {
    case FR_REL_FILTER: find_first_rows(s, rel->condition); return NULL;
    case FR_REL_JOIN: return join_updates(s, rel);
    case FR_REL_AGGREGATE: return rel->defs.count > 0 ? "an aggregate" : NULL;
    case FR_REL_WINDOW: return rel == s->keeps_first ? NULL : "a window function";
    case FR_REL_DISTINCT: return rel->on.count > 0 ? "DISTINCT ON" : NULL;
    case FR_REL_SET: return rel->set == FR_SET_EXCEPT ? "EXCEPT" : NULL;
    case FR_REL_LIMIT: return "LIMIT";
    case FR_REL_OPAQUE: return rel->opaque->construct;
    default: return NULL;
    }
}

static void walk(search *s, const fr_rel *rel);

static void walk_subqueries(search *s, const fr_expr *expr) {
    if (expr->subquery) walk(s, expr->subquery);
    fr_expr_slots parts = fr_expr_parts(s->plan->arena, expr);
    FR_EACH (part, parts) walk_subqueries(s, **part);
}

static void walk(search *s, const fr_rel *rel) {
    fr_plan_facts *facts = &s->plan->facts;
    if (rel->kind == FR_REL_SCAN) facts->inputs.items[fr_scan_source(rel)].passes_removals = true;
    if (!reads_table(s, rel) && !(fr_rel_facts(rel) & FR_FACT_CLOCK)) return;
    bool follows_first = rel->looks_up_once || rel->appends == FR_APPENDS_WITH_FIRST;
    const char *construct = follows_first || rel->appends ? NULL : node_updates(s, rel);
    if (construct && !facts->updates) {
        facts->updates = construct;
        facts->updates_pos = rel->pos;
    }
    if (follows_first) {
        walk(s, rel->inputs.items[0]);
        return;
    }
    FR_EACH (input, rel->inputs) walk(s, *input);
    fr_expr_slots exprs = fr_rel_exprs(s->plan->arena, rel);
    FR_EACH (expr, exprs) walk_subqueries(s, **expr);
}

void fr_find_updates(fr_plan *plan, const fr_catalog *catalog, const fr_rel *root) {
    walk(&(search){plan, catalog, root}, root);
}
