#include "compiler/step.h"

#include <math.h>
#include <string.h>

#include "store/job.h"
#include "store/replace.h"

const char *fr_total_function(fr_total_kind kind) {
    static const char *const names[] = {"count", "sum", "sum", "min", "max", "arg_min", "arg_max"};
    return names[kind];
}

fr_fields fr_plan_stored_columns(const fr_plan *plan, fr_arena *arena) {
    fr_fields fields = {0};
    FR_EACH (field, plan->facts.columns) FR_PUSH(arena, fields, *field);
    if (plan->arrival_type) FR_PUSH(arena, fields, {FR_JOB_ARRIVAL, plan->arrival_type});
    return fields;
}

fr_fields fr_plan_result_fields(const fr_plan *plan) {
    fr_fields fields = fr_plan_stored_columns(plan, plan->arena);
    if (plan->facts.stamped) FR_PUSH(plan->arena, fields, {FR_ROW_WATERMARK, "BIGINT"});
    return fields;
}

const fr_step *fr_plan_source_step(const fr_plan *plan, size_t source) {
    size_t inputs = plan->facts.inputs.count;
    return source < inputs ? NULL : plan->steps.items[source - inputs];
}

typedef struct scan_search {
    fr_arena *arena;
    fr_rels found;
} scan_search;

static void collect_scan(void *context, fr_rel *rel) {
    scan_search *search = context;
    if (rel->kind == FR_REL_SCAN) FR_PUSH(search->arena, search->found, rel);
}

fr_rels fr_rel_scans(fr_arena *arena, const fr_rel *rel) {
    scan_search search = {.arena = arena};
    fr_rel_visit((fr_rel *)rel, collect_scan, &search);
    return search.found;
}

bool fr_plan_exposed_inputs(const fr_plan *plan, fr_arena *arena, const fr_rel *rel, bool *inputs) {
    /* Steps read only earlier ones, so one sweep from the last reaches them all. */
    size_t input_count = plan->facts.inputs.count;
    size_t source = input_count + plan->steps.count;
    bool *reached = fr_arena_alloc(arena, source + 1, sizeof(bool));
    bool any = false;
    for (const fr_rel *next = rel;;) {
        fr_rels scans = next ? fr_rel_scans(arena, next) : (fr_rels){0};
        FR_EACH (scan, scans) reached[fr_scan_source(*scan)] = true;
        if (source == 0) return any;
        const fr_step *step = fr_plan_source_step(plan, --source);
        next = NULL;
        if (!reached[source]) continue;
        if (!step) {
            any = true;
            if (inputs) inputs[source] = true;
        } else if (!step->condenses) {
            next = step->kind == FR_STEP_ROWWISE ? step->input : step->rel;
        }
    }
}

double fr_plan_most_rows(const fr_plan *plan, const fr_rel *rel) {
    if (rel->kind == FR_REL_SCAN) {
        const fr_step *step = fr_plan_source_step(plan, fr_scan_source(rel));
        if (!step) return INFINITY;
        return step->kind == FR_STEP_TOP ? (double)step->capacity
                                         : fr_plan_most_rows(plan, step->rel);
    }
    if (rel->kind == FR_REL_AGGREGATE && rel->keys.count + rel->sets.count == 0) return 1;
    if (rel->kind == FR_REL_VALUES) return (double)rel->rows.count;
    bool keeps_or_drops = rel->kind == FR_REL_FILTER || rel->kind == FR_REL_PROJECT ||
                          rel->kind == FR_REL_WINDOW || rel->kind == FR_REL_DISTINCT ||
                          rel->kind == FR_REL_LIMIT;
    if (rel->kind == FR_REL_AGGREGATE) keeps_or_drops = rel->sets.count == 0;
    if (rel->kind == FR_REL_JOIN)
        keeps_or_drops = rel->join == FR_JOIN_SEMI || rel->join == FR_JOIN_ANTI ||
                         (rel->asof && (rel->join == FR_JOIN_INNER || rel->join == FR_JOIN_LEFT));
    if (keeps_or_drops) return fr_plan_most_rows(plan, rel->inputs.items[0]);
    if (rel->kind != FR_REL_JOIN && rel->kind != FR_REL_SET) return INFINITY;
    double most = rel->kind == FR_REL_JOIN;
    FR_EACH (input, rel->inputs) {
        double rows = fr_plan_most_rows(plan, *input);
        most = rel->kind == FR_REL_JOIN ? most * (rows + 1) : most + rows;
    }
    return most;
}

bool fr_expr_is_over(fr_arena *arena, const fr_expr *expr, const fr_cols *columns) {
    fr_cols used = {0};
    fr_expr_columns(arena, expr, &used);
    FR_EACH (col, used)
        if (!fr_cols_has(columns, *col)) return false;
    return used.count > 0;
}

bool fr_rel_is_plain_join(const fr_rel *rel) {
    return rel->kind == FR_REL_JOIN && rel->join == FR_JOIN_INNER && !rel->lateral && !rel->asof &&
           !rel->looks_up_once;
}

/* The comparison that holds with its sides exchanged, or NULL for one that narrows nothing. */
static const char *mirrored(const char *compare) {
    static const char *const pairs[][2] = {{"=", "="},   {"<", ">"},   {">", "<"},
                                           {"<=", ">="}, {">=", "<="}, {FR_SAME_KEY, FR_SAME_KEY}};
    for (size_t i = 0; i < FR_COUNT(pairs); i++)
        if (strcmp(compare, pairs[i][0]) == 0) return pairs[i][1];
    return NULL;
}

fr_link fr_link_reversed(fr_link link) {
    return (fr_link){link.outer, mirrored(link.compare), link.inner};
}

static void offer_link(fr_arena *arena, fr_link link, const fr_cols *inner, const fr_cols *outer,
                       fr_links *out) {
    unsigned facts = fr_expr_facts(link.inner) | fr_expr_facts(link.outer);
    if (!mirrored(link.compare) || (facts & (FR_FACT_VOLATILE | FR_FACT_CLOCK | FR_FACT_SUBQUERY)))
        return;
    if (!fr_expr_is_over(arena, link.inner, inner)) link = fr_link_reversed(link);
    if (fr_expr_is_over(arena, link.inner, inner) && fr_expr_is_over(arena, link.outer, outer))
        FR_PUSH(arena, *out, link);
}

void fr_find_links(fr_arena *arena, const fr_exprs *conjuncts, const fr_cols *inner,
                   const fr_cols *outer, fr_links *out) {
    FR_EACH (conjunct, *conjuncts) {
        fr_expr *const *args = (*conjunct)->args.items;
        if ((*conjunct)->kind == FR_EXPR_COMPARE) {
            offer_link(arena, (fr_link){args[0], (*conjunct)->text, args[1]}, inner, outer, out);
        } else if ((*conjunct)->kind == FR_EXPR_BETWEEN) {
            offer_link(arena, (fr_link){args[0], ">=", args[1]}, inner, outer, out);
            offer_link(arena, (fr_link){args[0], "<=", args[2]}, inner, outer, out);
        }
    }
}
