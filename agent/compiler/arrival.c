#include "compiler/arrival.h"

#include "binder/event_time.h"
#include "compiler/cutter.h"

static bool is_union_all(const fr_rel *rel) {
    return rel->kind == FR_REL_SET && rel->set == FR_SET_UNION && rel->all;
}

/* Whether each of its rows is made from one of its first input's. */
static bool passes_rows(const fr_rel *rel) {
    if (rel->timing) return false;
    if (rel->kind == FR_REL_JOIN) return rel->join != FR_JOIN_RIGHT && rel->join != FR_JOIN_FULL;
    return rel->kind == FR_REL_PROJECT || rel->kind == FR_REL_FILTER || rel->kind == FR_REL_UNNEST;
}

static bool only_holds(const fr_rel *rel) {
    return rel->timing && rel->timing->kind == FR_TIMING_OVER && rel->defs.count == 0;
}

static bool has_arrival(const fr_rel *rel) {
    if (rel->kind == FR_REL_SCAN || is_union_all(rel)) return true;
    return (passes_rows(rel) || only_holds(rel)) && has_arrival(rel->inputs.items[0]);
}

static bool can_be_derived(const fr_rel *root) {
    if (fr_rel_facts(root) & (FR_FACTS_SPECIAL | FR_FACT_ZONE)) return false;
    while (root->kind == FR_REL_PROJECT || root->kind == FR_REL_FILTER)
        root = root->inputs.items[0];
    return root->kind == FR_REL_SCAN;
}

/* Rows that wait for a watermark come out by their times, and only then by their arrival. */
static fr_col *carry_with_time(fr_algebra *algebra, fr_rel **rel) {
    fr_expr *time = fr_expr_column(algebra, (*rel)->times[0].time->col);
    fr_cols columns = fr_rel_columns(algebra->arena, *rel);
    fr_col *arrival = fr_time_carry(algebra, rel, NULL, FR_STAMP_ORDER);
    fr_col *place = fr_col_new(algebra, "place", "HUGEINT");
    *rel = fr_rel_keep(algebra, *rel, &columns);
    FR_PUSH(algebra->arena, (*rel)->defs,
            {place, fr_time_rank(algebra, time, fr_expr_column(algebra, arrival))});
    return place;
}

static fr_col *carry(fr_algebra *algebra, fr_rel **rel) {
    fr_rel *node = *rel;
    if (only_holds(node)) return carry_with_time(algebra, rel);
    if (!passes_rows(node)) return fr_time_carry(algebra, rel, NULL, FR_STAMP_ORDER);
    fr_col *carried = carry(algebra, node->inputs.items);
    if (node->kind == FR_REL_PROJECT)
        FR_PUSH(algebra->arena, node->defs, {carried, fr_expr_column(algebra, carried)});
    return carried;
}

void fr_keep_arrival(fr_plan *plan, fr_rel **root) {
    if (!has_arrival(*root) || can_be_derived(*root)) return;
    plan->arrival_type = carry(plan->algebra, root)->type;
}
