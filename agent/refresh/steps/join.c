/* Inner joins. From the rows of one input, the join conditions lead to the rows that matter in its
 * neighbours, and from those to theirs. Only then is the join itself run, on those few rows. */
#include <string.h>

#include "refresh/steps/run.h"

typedef struct operand {
    const fr_rel *rel;
    fr_cols columns;
    fr_run_delta delta;
    bool reached;
    const fr_sql *rows; /* those that were read */
    const fr_sql *keys; /* all that it contributes, for its neighbours; NULL if not narrowed */
} operand;

/* A tree of inner joins, flattened. */
typedef struct join_graph {
    fr_run *run;
    const fr_rel *rel;
    FR_LIST(operand) operands;
    fr_exprs conjuncts;
    FR_LIST(operand *) order; /* as they were reached */
} join_graph;

static void flatten(join_graph *graph, const fr_rel *rel) {
    fr_arena *arena = graph->run->arena;
    if (!fr_rel_is_plain_join(rel)) {
        FR_PUSH(arena, graph->operands, (operand){rel, fr_rel_columns(arena, rel)});
        return;
    }
    fr_expr_conjuncts(arena, rel->condition, &graph->conjuncts);
    FR_EACH (input, rel->inputs) flatten(graph, *input);
}

static fr_links links_between(const join_graph *graph, const operand *inner, const operand *outer) {
    fr_links links = {0};
    fr_find_links(graph->run->arena, &graph->conjuncts, &inner->columns, &outer->columns, &links);
    return links;
}

/* Breadth first: a far input is then narrowed by all the paths to it, not just by a weak one. */
static operand *nearest(const join_graph *graph, bool by_equality) {
    FR_EACH (from, graph->order) {
        if (!(*from)->keys) continue;
        FR_EACH (next, graph->operands) {
            if (next->reached) continue;
            fr_links links = links_between(graph, next, *from);
            FR_EACH (link, links)
                if (!by_equality || !strpbrk(link->compare, "<>")) return next;
        }
    }
    return NULL;
}

/* The smallest that the caller's keys narrow, or else the smallest. */
static operand *smallest(const join_graph *graph, const fr_narrowings *narrowings) {
    operand *best = NULL;
    bool best_narrowed = false;
    int64_t best_size = 0;
    FR_EACH (next, graph->operands) {
        if (next->reached) continue;
        bool narrowed = fr_run_narrowings_over(graph->run, narrowings, &next->columns).count > 0;
        int64_t size = fr_run_largest_table(graph->run, next->rel);
        if (best && (narrowed == best_narrowed ? size >= best_size : best_narrowed)) continue;
        best = next;
        best_narrowed = narrowed;
        best_size = size;
    }
    return best;
}

static void reach(join_graph *graph, operand *next) {
    next->reached = true;
    FR_PUSH(graph->run->arena, graph->order, next);
}

static const fr_sql *both_halves(fr_arena *arena, const operand *of) {
    return fr_render_union(arena, &of->columns, of->delta.plus, of->delta.minus);
}

/* Reads every operand that has not been reached. Those after `driver`, which may be NULL, also
 * contribute their deltas. Returns false as soon as one has nothing to contribute. */
static bool spread(join_graph *graph, const operand *driver, fr_phase phase,
                   const fr_narrowings *given) {
    fr_run *run = graph->run;
    while (graph->order.count < graph->operands.count) {
        operand *next = nearest(graph, true);
        if (!next) next = nearest(graph, false);
        if (!next) next = smallest(graph, given);
        fr_narrowings narrowings = fr_run_narrowings_over(run, given, &next->columns);
        FR_EACH (from, graph->order) {
            fr_links links = links_between(graph, next, *from);
            if (links.count > 0 && (*from)->keys)
                FR_PUSH(run->arena, narrowings, fr_run_linked_keys(run, &links, (*from)->keys));
        }
        fr_staged found = fr_run_read(run, next->rel, phase, &narrowings);
        const fr_sql *changed = driver && next > driver ? both_halves(run->arena, next) : NULL;
        if (found.count == 0 && !changed) return false;
        next->rows = found.count == 0 ? NULL : found.relation;
        next->keys = found.count < 0
                         ? NULL
                         : fr_render_union(run->arena, &next->columns, next->rows, changed);
        reach(graph, next);
    }
    return true;
}

const fr_sql *fr_run_join_rows(fr_run *run, const fr_rel *join, fr_phase phase,
                               const fr_narrowings *narrowings) {
    join_graph graph = {run, join};
    flatten(&graph, join);
    if (!spread(&graph, NULL, phase, narrowings)) return NULL;
    fr_stand_ins stand_ins = {0};
    FR_EACH (each, graph.operands)
        FR_PUSH(run->arena, stand_ins, (fr_stand_in){each->rel, each->rows});
    return fr_render_rel(run->arena, join, &stand_ins, run->job->clock);
}

/* The driver's added rows joined to the new rows after it and the kept rows before it, or the same
 * for removed and old rows. No two rows meet that did not exist together. */
static const fr_sql *term(const join_graph *graph, const operand *driver, bool added) {
    fr_arena *arena = graph->run->arena;
    fr_stand_ins stand_ins = {0};
    FR_EACH (each, graph->operands) {
        const fr_sql *half = added ? each->delta.plus : each->delta.minus;
        const fr_sql *rows =
            fr_render_union(arena, &each->columns, each == driver ? NULL : each->rows,
                            each >= driver ? half : NULL);
        if (!rows) return NULL;
        FR_PUSH(arena, stand_ins, (fr_stand_in){each->rel, rows});
    }
    const fr_sql *rows = fr_render_rel(arena, graph->rel, &stand_ins, graph->run->job->clock);
    return fr_held_count(rows) == 0 ? NULL : rows;
}

fr_run_delta fr_run_join_delta(fr_run *run, const fr_rel *join) {
    join_graph graph = {run, join};
    flatten(&graph, join);
    FR_EACH (each, graph.operands) each->delta = fr_run_net_delta(run, each->rel);
    fr_cols columns = fr_rel_columns(run->arena, join);
    fr_run_delta all = {0};
    FR_EACH (driver, graph.operands) {
        if (fr_run_delta_is_empty(driver->delta)) continue;
        graph.order.count = 0;
        FR_EACH (each, graph.operands) each->reached = false;
        driver->keys = both_halves(run->arena, driver);
        reach(&graph, driver);
        if (!spread(&graph, driver, FR_PHASE_KEPT, &(fr_narrowings){0})) continue;
        all.plus = fr_render_union(run->arena, &columns, all.plus, term(&graph, driver, true));
        all.minus = fr_render_union(run->arena, &columns, all.minus, term(&graph, driver, false));
        all.size += driver->delta.size;
    }
    return all;
}
