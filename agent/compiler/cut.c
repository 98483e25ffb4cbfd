/* Walks a query from the top, and hands each node that needs state to the file that knows it. */
#include <string.h>

#include "compiler/cutter.h"

fr_step *fr_step_new(fr_cutter *cutter, fr_step_kind kind, fr_rel *rel, const char *construct) {
    fr_step *step = FR_ARENA_NEW(cutter->arena, fr_step);
    *step = (fr_step){.kind = kind, .construct = construct, .pos = rel->pos, .rel = rel};
    if (kind == FR_STEP_LINEAR)
        step->input = rel;
    else if (kind != FR_STEP_WHOLE)
        step->input = rel->inputs.items[0];
    return step;
}

static fr_strings fields_of(fr_arena *arena, const fr_step *step, const fr_cols *columns) {
    fr_strings names = {0};
    FR_EACH (col, *columns)
        for (size_t i = 0; i < step->columns.count; i++)
            if (step->columns.items[i] == *col) FR_PUSH(arena, names, step->fields.items[i].name);
    return names;
}

fr_rel *fr_add_step(fr_cutter *cutter, fr_step *step, const fr_cols *needed) {
    fr_arena *arena = cutter->arena;
    fr_plan *plan = cutter->plan;
    step->columns = (fr_cols){0};
    step->fields = (fr_fields){0};

    FR_EACH (col, step->key) fr_cols_add(arena, &step->columns, *col);
    FR_EACH (col, step->contenders) fr_cols_add(arena, &step->columns, *col);
    FR_EACH (col, *needed) fr_cols_add(arena, &step->columns, *col);
    if (step->columns.count == 0) {
        /* A table must have a column, even if only the number of its rows matters. */
        step->rel = fr_rel_keep(cutter->algebra, step->rel, &step->columns);
        fr_expr *filler = fr_typed(fr_expr_constant(cutter->algebra, "true"), "BOOLEAN");
        FR_PUSH(arena, step->columns, fr_define(cutter->algebra, &step->rel->defs, "row", filler));
        if (step->kind == FR_STEP_LINEAR) step->input = step->rel;
    }

    fr_rel *scan = fr_rel_new(cutter->algebra, FR_REL_SCAN, NULL, NULL);
    scan->object_id = (int64_t)(plan->facts.inputs.count + plan->steps.count);
    fr_rel *reader = fr_rel_new(cutter->algebra, FR_REL_PROJECT, scan, NULL);
    FR_EACH (col, step->columns) {
        /* Named by position: the ids of columns move when an input gains one. */
        const char *name = fr_arena_printf(arena, "s%zu", step->fields.count);
        FR_PUSH(arena, step->fields, (fr_field){name, (*col)->type});

        fr_col *stored = fr_col_new(cutter->algebra, name, (*col)->type);
        FR_PUSH(arena, scan->columns, stored);
        FR_PUSH(arena, reader->defs, (fr_def){*col, fr_expr_column(cutter->algebra, stored)});
    }
    step->key_fields = fields_of(arena, step, &step->key);
    step->contender_fields = fields_of(arena, step, &step->contenders);
    FR_PUSH(arena, plan->steps, step);
    cutter->newest = reader;
    return reader;
}

fr_rel *fr_store_linear(fr_cutter *cutter, fr_rel *rel, const fr_cols *needed) {
    fr_step *step = fr_step_new(cutter, FR_STEP_LINEAR, fr_rel_keep(cutter->algebra, rel, needed),
                                "rows that the next step tells apart");
    return fr_add_step(cutter, step, needed);
}

/* The step that `rel` does nothing but read, if that step can take on more row-by-row work. */
static fr_step *open_step(const fr_cutter *cutter, const fr_rel *rel) {
    if (rel != cutter->newest) return NULL;
    fr_step *step = cutter->plan->steps.items[cutter->plan->steps.count - 1];
    bool open = step->kind == FR_STEP_KEYED || step->kind == FR_STEP_ROWWISE ||
                step->kind == FR_STEP_WHOLE || step->kind == FR_STEP_CLOSING ||
                step->kind == FR_STEP_OVER;
    return open && !step->evaluates_once ? step : NULL;
}

fr_rel *fr_cut_exactly(fr_cutter *cutter, fr_rel *rel, const fr_cols *needed) {
    rel = fr_cut(cutter, rel, needed);
    fr_cols columns = fr_rel_columns(cutter->arena, rel);
    bool same = columns.count == needed->count;
    for (size_t i = 0; i < columns.count && same; i++) same = columns.items[i] == needed->items[i];
    return same ? rel : fr_rel_keep(cutter->algebra, rel, needed);
}

void fr_cut_inputs(fr_cutter *cutter, fr_rel *rel, const fr_cols *needed) {
    /* The inputs of a join are staged, so they carry nothing extra. */
    bool exactly = fr_takes_whole_rows(rel) || rel->kind == FR_REL_JOIN;
    for (size_t i = 0; i < rel->inputs.count; i++) {
        fr_rel **input = &rel->inputs.items[i];
        fr_cols columns = fr_needed_of(cutter, rel, i, needed);
        *input =
            exactly ? fr_cut_exactly(cutter, *input, &columns) : fr_cut(cutter, *input, &columns);
    }
}

static fr_rel *cut_linear(fr_cutter *cutter, fr_rel *rel, const fr_cols *needed) {
    fr_cut_inputs(cutter, rel, needed);
    return rel;
}

static fr_rel *cut_filter(fr_cutter *cutter, fr_rel *rel, const fr_cols *needed) {
    unsigned facts = fr_expr_facts(rel->condition);
    if (facts & (FR_FACT_VOLATILE | FR_FACT_SUBQUERY)) return fr_cut_rowwise(cutter, rel, needed);
    fr_limit_numbering(cutter, rel);
    fr_cut_inputs(cutter, rel, needed);
    fr_step *step = open_step(cutter, rel->inputs.items[0]);
    if (!step || step->contenders.count > 0 || (facts & FR_FACT_CLOCK) || rel->drops_late)
        return rel;
    /* QUALIFY and the like: the step stores only the rows that pass. */
    cutter->plan->steps.count--;
    bool suffices = false;
    fr_expr *first_rows = fr_find_first_rows(cutter, step, rel->condition, &suffices);
    step->rel = fr_rel_filter(cutter->algebra, step->rel, first_rows ? first_rows : rel->condition);
    if (first_rows) step->contenders = fr_rel_columns(cutter->arena, step->input);
    if (!first_rows || suffices) return fr_add_step(cutter, step, needed);
    fr_cols columns = fr_needed_of(cutter, rel, 0, needed);
    rel->inputs.items[0] = fr_add_step(cutter, step, &columns);
    return rel;
}

static fr_rel *cut_project(fr_cutter *cutter, fr_rel *rel, const fr_cols *needed) {
    fr_separate_once(cutter, rel);
    FR_EACH (def, rel->defs)
        if ((fr_expr_facts(def->expr) & FR_FACT_SUBQUERY) || fr_is_evaluated_once(cutter, def))
            return fr_cut_rowwise(cutter, rel, needed);
    return cut_linear(cutter, rel, needed);
}

/* A key's range is passed from one table to the next only if both sides have the same type. */
static void type_join_keys(fr_cutter *cutter, const fr_rel *join) {
    fr_cols left = fr_rel_columns(cutter->arena, join->inputs.items[0]);
    fr_cols right = fr_rel_columns(cutter->arena, join->inputs.items[1]);
    fr_exprs conjuncts = {0};
    fr_expr_conjuncts(cutter->arena, join->condition, &conjuncts);
    fr_links links = {0};
    fr_find_links(cutter->arena, &conjuncts, &left, &right, &links);
    fr_exprs sides = {0};
    FR_EACH (link, links) {
        FR_PUSH(cutter->arena, sides, link->inner);
        FR_PUSH(cutter->arena, sides, link->outer);
    }
    fr_find_types(cutter, &sides);
}

static fr_rel *cut_join(fr_cutter *cutter, fr_rel *rel, const fr_cols *needed) {
    type_join_keys(cutter, rel);
    if (fr_rel_is_plain_join(rel)) return cut_linear(cutter, rel, needed);
    if (rel->join != FR_JOIN_FULL && rel->join != FR_JOIN_RIGHT)
        return fr_cut_rowwise(cutter, rel, needed);
    if (rel->asof || rel->lateral || (fr_node_facts(cutter->arena, rel) & FR_FACT_VOLATILE))
        return fr_cut_whole(cutter, rel, needed,
                            rel->asof ? "a RIGHT or FULL ASOF join"
                                      : "a FULL JOIN on a random value",
                            "Use an inner or LEFT join.");
    return fr_cut(cutter, fr_lower_full_join(cutter, rel, needed), needed);
}

fr_rel *fr_cut(fr_cutter *cutter, fr_rel *rel, const fr_cols *needed) {
    fr_prune(cutter, rel, needed);
    if (rel->timing) return fr_cut_timed(cutter, rel, needed);
    switch (rel->kind) {
    case FR_REL_SCAN: return rel;
    case FR_REL_VALUES:
    case FR_REL_FUNCTION:
        if (!(fr_node_facts(cutter->arena, rel) & FR_FACTS_SPECIAL)) return rel;
        return fr_cut_whole(cutter, rel, needed, "VALUES or a table function that can change",
                            NULL);
    case FR_REL_FILTER: return cut_filter(cutter, rel, needed);
    case FR_REL_PROJECT: return cut_project(cutter, rel, needed);
    case FR_REL_UNNEST: {
        fr_expr_slots lists = fr_rel_exprs(cutter->arena, rel);
        fr_hoist_special(cutter, rel, &lists);
        return cut_linear(cutter, rel, needed);
    }
    case FR_REL_JOIN: return cut_join(cutter, rel, needed);
    case FR_REL_AGGREGATE: return fr_cut_aggregate(cutter, rel, needed);
    case FR_REL_WINDOW: return fr_cut_window(cutter, rel, needed);
    case FR_REL_DISTINCT:
        if (rel->on.count > 0) return fr_cut_distinct_on(cutter, rel, needed);
        return fr_cut(cutter, fr_lower_distinct(cutter, rel), needed);
    case FR_REL_SET:
        if (rel->set == FR_SET_UNION && rel->all) return cut_linear(cutter, rel, needed);
        return fr_cut(cutter, fr_lower_set(cutter, rel), needed);
    case FR_REL_LIMIT: return fr_cut_limit(cutter, rel, needed);
    case FR_REL_TIME_WINDOWS:
        return rel->windows->kind == FR_WINDOWS_SESSION ? fr_cut_sessions(cutter, rel, needed)
                                                        : cut_linear(cutter, rel, needed);
    case FR_REL_OPAQUE: break;
    }
    if (rel->opaque->term) return fr_cut_recursion(cutter, rel, needed);
    const char *hint = rel->opaque->hint;
    return fr_cut_whole(cutter, rel, needed, rel->opaque->construct,
                        hint ? hint : "Move that part into a dynamic table of its own.");
}

/* The column that `project`, and the projections under it down to `bottom`, make of `col`. */
static fr_col *shown_as(const fr_rel *project, const fr_rel *bottom, fr_col *col) {
    if (project == bottom) return col;
    col = shown_as(project->inputs.items[0], bottom, col);
    FR_EACH (def, project->defs)
        if (def->expr->kind == FR_EXPR_COLUMN && def->expr->col == col) return def->col;
    return NULL;
}

/* The result's names for `columns`; too few if it does not show them all. */
static fr_strings shown_names(fr_arena *arena, const fr_rel *root, const fr_rel *bottom,
                              const fr_cols *columns) {
    fr_strings names = {0};
    FR_EACH (col, *columns) {
        const fr_col *shown = shown_as(root, bottom, *col);
        if (shown) FR_PUSH(arena, names, shown->name);
    }
    return names;
}

/* Lets the last step write the result itself, if the result shows all that the step reads back. */
static bool merge_into_last_step(fr_cutter *cutter, fr_rel *root) {
    fr_rel *lowest = NULL;
    fr_rel *rel = root;
    for (; rel != cutter->newest; lowest = rel, rel = rel->inputs.items[0])
        if (rel->kind != FR_REL_PROJECT || (fr_node_facts(cutter->arena, rel) & FR_FACTS_SPECIAL))
            return false;
    fr_step *step = open_step(cutter, rel);
    if (!step || !lowest) return false;
    fr_strings key_fields = shown_names(cutter->arena, root, rel, &step->key);
    fr_strings contender_fields = shown_names(cutter->arena, root, rel, &step->contenders);
    if (key_fields.count < step->key.count || contender_fields.count < step->contenders.count)
        return false;
    lowest->inputs.items[0] = step->rel;
    step->rel = root;
    step->key_fields = key_fields;
    step->contender_fields = contender_fields;
    return true;
}

static bool only_renames(const fr_rel *project) {
    FR_EACH (def, project->defs)
        if (def->expr->kind != FR_EXPR_COLUMN) return false;
    return true;
}

/* Folds projections that only rename into their neighbours, in a linear tree. Planning each takes
 * DuckDB longer than running a small delta through it. */
static void fold_renames(fr_algebra *algebra, fr_rel *rel) {
    FR_EACH (input, rel->inputs) fold_renames(algebra, *input);
    fr_rel *lower = rel->kind == FR_REL_PROJECT ? rel->inputs.items[0] : NULL;
    if (!lower || lower->kind != FR_REL_PROJECT || (!only_renames(rel) && !only_renames(lower)))
        return;
    FR_EACH (def, rel->defs) def->expr = fr_expr_substitute(algebra, def->expr, &lower->defs);
    rel->inputs.items[0] = lower->inputs.items[0];
}

void fr_cut_query(fr_cutter *cutter, fr_rel *root) {
    fr_plan *plan = cutter->plan;
    fr_cols columns = fr_rel_columns(cutter->arena, root);
    fr_slice_windows(cutter, root);
    fr_find_shown_only(cutter, root);
    root = fr_cut_exactly(cutter, root, &columns);
    if (!merge_into_last_step(cutter, root))
        FR_PUSH(cutter->arena, plan->steps,
                fr_step_new(cutter, FR_STEP_LINEAR, root, "the result"));
    fr_step *last = plan->steps.items[plan->steps.count - 1];
    last->columns = columns;
    last->fields = fr_plan_result_fields(plan);
    FR_EACH (step, plan->steps) {
        if ((*step)->input) fold_renames(cutter->algebra, (*step)->input);
        FR_EACH (feed, (*step)->feeds) fold_renames(cutter->algebra, feed->rel);
        FR_EACH (lookup, (*step)->lookups) fold_renames(cutter->algebra, lookup->rel);
    }
}
