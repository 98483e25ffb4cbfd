/* Aggregates that are running totals: merges the delta's totals into the touched groups. */
#include <string.h>

#include "refresh/steps/run.h"
#include "store/count_distinct.h"

/* Below this a delta is merged without asking what recomputing would cost. */
enum { LARGE_DELTA = 10000 };
/* Merging a new row's distinct value costs as much as recomputing about this many rows does: in
 * DuckDB, and with FR_COUNT_DISTINCT. */
enum { OLD_ROWS_FOR_EACH_NEW = 4, QUICK_OLD_ROWS_FOR_EACH_NEW = 16 };
/* FR_COUNT_DISTINCT takes up to about 200 MB for these. */
enum { MOST_VALUES_IN_MEMORY = 8000000 };

#define DIRTY "__fr_dirty"

/* The total over input rows. */
static const fr_sql *call_of(fr_arena *arena, const fr_total *total) {
    fr_sql *sql = FR_SQL_NEW(arena, "%V(%V%V", fr_total_function(total->kind),
                             total->distinct ? "DISTINCT " : "",
                             total->argument ? fr_render_col(arena, total->argument) : "*");
    if (total->by) FR_SQL(sql, ", %V", fr_render_col(arena, total->by));
    FR_SQL(sql, ")");
    return sql;
}

/* Totals by key and side. With `distinct`, only those over its values, which `rows` then are. */
static void add_partial_totals(const fr_run *run, fr_sql *sql, const fr_sql *rows,
                               const fr_distinct *distinct) {
    fr_arena *arena = run->arena;
    const fr_sql *keys = fr_render_leading(arena, &run->step->key);
    FR_SQL(sql, "SELECT %S", keys);
    FR_EACH (total, run->step->totals) {
        if (distinct ? !total->distinct || total->argument != distinct->argument : total->distinct)
            FR_SQL(sql, "NULL");
        else if (distinct)
            FR_SQL(sql, "%V(" FR_VALUE ")", fr_total_function(total->kind));
        else
            FR_SQL(sql, "%S", call_of(arena, total));
        FR_SQL(sql, " AS %V, ", fr_render_col(arena, total->col));
    }
    FR_SQL(sql, FR_SIDE " FROM %S GROUP BY %S" FR_SIDE, rows, keys);
}

/* The stored rows are side 0. */
static void add_merged_total(fr_arena *arena, fr_sql *sql, const fr_total *total) {
    const char *name = fr_render_col(arena, total->col);
    if (total->kind == FR_TOTAL_COUNT)
        FR_SQL(sql, "coalesce(sum(CASE WHEN " FR_SIDE " < 0 THEN -%V ELSE %V END), 0)::BIGINT",
               name, name);
    else if (total->kind == FR_TOTAL_SUM)
        FR_SQL(sql, "sum(CASE WHEN " FR_SIDE " < 0 THEN -%V ELSE %V END)", name, name);
    else if (total->extreme)
        FR_SQL(sql, "%V(%V, %V) FILTER (" FR_SIDE " >= 0)", fr_total_function(total->kind), name,
               fr_render_col(arena, total->extreme));
    else
        FR_SQL(sql, "%V(%V) FILTER (" FR_SIDE " >= 0)", fr_total_function(total->kind), name);
}

static bool can_look_different(fr_arena *arena, const fr_col *col) {
    return fr_representation_sql(arena, "value", col->type) != NULL;
}

/* A removed row had the stored extreme, and no added row makes up for it. */
static void add_lost_extreme(fr_arena *arena, fr_sql *sql, const fr_total *total) {
    bool least = total->kind == FR_TOTAL_MIN || total->kind == FR_TOTAL_ARG_MIN;
    const fr_sql *extreme =
        FR_SQL_NEW(arena, "%V(%V) FILTER (" FR_SIDE, least ? "min" : "max",
                   fr_render_col(arena, total->extreme ? total->extreme : total->col));
    const char *beyond = least ? "<" : ">";
    const char *reaches = least ? "<=" : ">=";
    /* An added row that only equals it may look different, or have another argument. */
    bool equal_will_do = !total->extreme && !can_look_different(arena, total->col);
    FR_SQL(sql, " OR (%S < 0) %V %S = 0) AND (%S > 0) %V %S = 0)) IS NOT TRUE)", extreme, reaches,
           extreme, extreme, equal_will_do ? reaches : beyond, extreme);
}

/* " OR ..." for each way in which a removal leaves a group's totals unknown. */
static const fr_sql *doubts(const fr_run *run) {
    fr_arena *arena = run->arena;
    fr_sql *sql = FR_SQL_NEW(arena, "");
    FR_EACH (total, run->step->totals) {
        const char *name = fr_render_col(arena, total->col);
        if (total->kind == FR_TOTAL_FLOAT_SUM) /* 1 + 1e17 - 1e17 is not 1 */
            FR_SQL(sql, " OR count(%V) FILTER (" FR_SIDE " < 0) > 0", name);
        if (total->kind >= FR_TOTAL_MIN) add_lost_extreme(arena, sql, total);
    }
    /* The rows that are left may spell the key in another way: -0.0, or 30 days for a month. */
    FR_EACH (key, run->step->key) {
        if (!can_look_different(arena, *key)) continue;
        FR_SQL(sql, " OR (min(" FR_SIDE ") < 0");
        const char *name = fr_render_col(arena, *key);
        if (strcmp((*key)->type, "DOUBLE") == 0 || strcmp((*key)->type, "FLOAT") == 0)
            FR_SQL(sql, " AND (%V = 0 OR isnan(%V))", name, name);
        FR_SQL(sql, ")");
    }
    return sql;
}

static const fr_sql *merged_groups(const fr_run *run, const fr_sql *partial, const fr_staged *old,
                                   const fr_sql *in_doubt) {
    fr_arena *arena = run->arena;
    const fr_step *step = run->step;
    fr_sql *sql = FR_SQL_NEW(arena, "SELECT %S", fr_render_leading(arena, &step->key));
    FR_EACH (total, step->totals) {
        add_merged_total(arena, sql, total);
        FR_SQL(sql, " AS %V, ", fr_render_col(arena, total->col));
    }
    FR_SQL(sql, "(false%S) IS TRUE AS " DIRTY " FROM (SELECT * FROM %S", in_doubt, partial);
    if (old->count > 0)
        FR_SQL(sql, " UNION ALL SELECT *, 0 FROM %S", fr_run_as_columns(run, old->relation));
    FR_SQL(sql, ")%S", fr_render_group_by(arena, &step->key, false));
    /* An aggregate without GROUP BY has its one row even over no rows. */
    if (step->key.count == 0) return FR_SQL_NEW(arena, "(%S)", sql);
    return FR_SQL_NEW(arena, "(SELECT * FROM (%S) WHERE %V > 0)", sql,
                      fr_render_col(arena, step->totals.items[0].col));
}

/* Replaces the groups in doubt with what their rows give. */
static const fr_sql *resolve_doubts(fr_run *run, const fr_sql *merged) {
    fr_arena *arena = run->arena;
    const fr_step *step = run->step;
    const fr_sql *all = fr_run_stage(run, FR_SQL_NEW(arena, "SELECT * FROM %S", merged)).relation;
    fr_staged dirty = fr_run_flagged(run, all, DIRTY, true);
    if (dirty.count == 0) return all;
    run->step_report->rule = "merge, and recompute some groups";
    if (step->key.count == 0)
        fr_run_announce(run, step->input,
                        "a row left a min, max or floating-point sum that has no GROUP BY");
    fr_staged rows = fr_run_read_by(run, step->input, FR_PHASE_NEW,
                                    fr_run_same_keys(run, &step->key, dirty.relation));
    return fr_render_union(
        arena, &step->columns, FR_SQL_NEW(arena, "(FROM %S WHERE NOT " DIRTY ")", all),
        fr_render_over(arena, step->rel, step->input, rows.relation, run->job->clock));
}

/* NULL unless all the rows are held, and every total is one that can be merged there. */
static const fr_sql *merged_in_memory(fr_run *run, fr_run_delta delta, const fr_staged *old) {
    fr_arena *arena = run->arena;
    fr_held_totals totals = {0};
    FR_EACH (total, run->step->totals) {
        fr_held_total held = {FR_HELD_COUNT, fr_render_col(arena, total->col),
                              total->argument ? fr_render_col(arena, total->argument) : NULL};
        if (total->kind == FR_TOTAL_SUM || total->kind == FR_TOTAL_FLOAT_SUM)
            held.kind = FR_HELD_SUM;
        else if (total->kind == FR_TOTAL_MIN || total->kind == FR_TOTAL_MAX)
            held.kind = total->kind == FR_TOTAL_MIN ? FR_HELD_MIN : FR_HELD_MAX;
        else if (total->kind != FR_TOTAL_COUNT)
            return NULL;
        FR_PUSH(arena, totals, held);
    }
    fr_strings key = fr_rendered_names(arena, &run->step->key);
    return fr_held_merge_totals(old->count > 0 ? fr_run_as_columns(run, old->relation) : NULL,
                                delta.plus, delta.minus, &key, &totals);
}

/* Sets costly[i] for each DISTINCT argument whose changes took many rows to find. */
static const fr_sql *partial_totals(fr_run *run, fr_run_delta delta, bool *costly) {
    const fr_step *step = run->step;
    fr_cols columns = fr_rel_columns(run->arena, step->input);
    fr_sql *totals = FR_SQL_NEW(run->arena, "(");
    add_partial_totals(run, totals, fr_run_signed(run, delta, &columns), NULL);
    for (size_t i = 0; i < step->distincts.count; i++) {
        const fr_distinct *distinct = &step->distincts.items[i];
        FR_SQL(totals, " UNION ALL ");
        add_partial_totals(run, totals, fr_run_distinct_changes(run, distinct, delta, &costly[i]),
                           distinct);
    }
    FR_SQL(totals, ")");
    return totals;
}

static fr_staged stored_groups(fr_run *run, const fr_sql *touched) {
    run->step_report->rule = "merge";
    if (fr_point_rows(run->output->from) == 0) return (fr_staged){0};
    return fr_run_read_keys(run, run->output->table,
                            fr_run_same_keys(run, &run->step->key, touched).keys,
                            &run->step->key_fields);
}

static void merge_in_sql(fr_run *run, fr_run_delta delta, const fr_sql *partial,
                         const fr_staged *old) {
    const fr_sql *in_doubt = delta.minus ? doubts(run) : FR_SQL_NEW(run->arena, "");
    const fr_sql *groups = merged_groups(run, partial, old, in_doubt);
    fr_run_swap(run, old, in_doubt->size > 0 ? resolve_doubts(run, groups) : groups);
}

static void merge_held(fr_run *run, fr_run_delta delta, bool *costly) {
    fr_staged old =
        stored_groups(run, fr_render_union(run->arena, &run->step->key, delta.plus, delta.minus));
    const fr_sql *groups = run->step->distincts.count ? NULL : merged_in_memory(run, delta, &old);
    if (groups)
        fr_run_replace(run, old.count > 0 ? old.relation : NULL, groups);
    else
        merge_in_sql(run, delta, partial_totals(run, delta, costly), &old);
}

static void merge(fr_run *run, fr_run_delta delta) {
    const fr_step *step = run->step;
    bool *costly = fr_arena_alloc(run->arena, step->distincts.count + 1, sizeof(bool));
    delta = fr_run_hold_delta(run, step->input, delta);
    if (fr_run_delta_is_empty(delta)) return;
    if (fr_run_delta_is_held(delta)) {
        merge_held(run, delta, costly);
    } else {
        fr_staged partial = fr_run_stage(
            run, FR_SQL_NEW(run->arena, "FROM %S", partial_totals(run, delta, costly)));
        if (partial.count == 0) return;
        fr_staged old = stored_groups(run, partial.relation);
        merge_in_sql(run, delta, partial.relation, &old);
    }
    for (size_t i = 0; i < step->distincts.count; i++)
        if (costly[i]) fr_run_consider_counting(run, &step->distincts.items[i]);
}

/* Whether FR_COUNT_DISTINCT can give this total over `count` rows. */
static bool is_quick_count(const fr_step *step, const fr_total *total, int64_t count) {
    return total->distinct && total->kind == FR_TOTAL_COUNT && total->argument &&
           fr_type_fits_bigint(total->argument->type) &&
           count * (int64_t)step->distincts.count <= MOST_VALUES_IN_MEMORY;
}

static bool merging_is_cheaper(const fr_step *step, int64_t old_rows, int64_t new_rows) {
    bool is_quick = true;
    FR_EACH (total, step->totals)
        is_quick &= !total->distinct || is_quick_count(step, total, old_rows + new_rows);
    return old_rows > (is_quick ? QUICK_OLD_ROWS_FOR_EACH_NEW : OLD_ROWS_FOR_EACH_NEW) * new_rows;
}

/* The step's rows, from at most `count` rows of its input. */
static const fr_sql *totals_of(const fr_run *run, const fr_sql *rows, int64_t count) {
    fr_arena *arena = run->arena;
    const fr_step *step = run->step;
    fr_sql *sql = FR_SQL_NEW(arena, "(SELECT %S", fr_render_list(arena, &step->key));
    FR_EACH (total, step->totals) {
        if (is_quick_count(step, total, count))
            FR_SQL(sql, ", " FR_COUNT_DISTINCT "(%V)", fr_render_col(arena, total->argument));
        else
            FR_SQL(sql, ", %S", call_of(arena, total));
        FR_SQL(sql, " AS %V", fr_render_col(arena, total->col));
    }
    FR_SQL(sql, " FROM %S%S)", rows, fr_render_group_by(arena, &step->key, false));
    return sql;
}

static bool is_chain(const fr_rel *rel) {
    while (rel->kind == FR_REL_FILTER || rel->kind == FR_REL_PROJECT) rel = rel->inputs.items[0];
    return rel->kind == FR_REL_SCAN;
}

/* Catching up, the delta is most of the groups that it touches. Returns false, having written
 * nothing, if merging is cheaper. */
static bool recompute_touched_groups(fr_run *run, fr_run_delta delta) {
    fr_arena *arena = run->arena;
    const fr_step *step = run->step;
    if (step->distincts.count == 0 || step->key.count == 0 ||
        fr_run_weigh(run, delta.size) < LARGE_DELTA || !is_chain(step->input))
        return false;
    FR_EACH (distinct, step->distincts)
        if (fr_run_keeps_counting(run, distinct)) return false;

    /* A time among the keys divides the groups well enough, and costs far less to compute and
     * to match than all the keys do. */
    fr_cols key = step->key;
    fr_strings fields = step->key_fields;
    for (size_t i = 0; i < step->key.count; i++) {
        if (!fr_type_is_instant(step->key.items[i]->type)) continue;
        key = (fr_cols){.items = &step->key.items[i], .count = 1};
        fields = (fr_strings){.items = &step->key_fields.items[i], .count = 1};
    }
    fr_staged touched = fr_run_stage(
        run, FR_SQL_NEW(arena, "SELECT DISTINCT %S FROM %S", fr_render_list(arena, &key),
                        fr_render_union(arena, &key, delta.plus, delta.minus)));
    fr_narrowing narrowing = fr_run_same_keys(run, &key, touched.relation);
    fr_staged old = fr_run_read_keys(run, run->output->table, narrowing.keys, &fields);
    int64_t old_rows = 0;
    fr_run_numbers(run,
                   FR_SQL_NEW(arena, "SELECT sum(%I)::BIGINT FROM %S",
                              step->fields.items[step->key.count].name, old.relation),
                   &old_rows, 1);
    if (merging_is_cheaper(step, old_rows, delta.size)) return false;

    run->step_report->rule = "recompute touched groups";
    run->step_report->rows_read += old_rows;
    fr_run_swap(run, &old,
                totals_of(run, fr_run_view(run, step->input, narrowing), old_rows + delta.size));
    FR_EACH (distinct, step->distincts) fr_run_consider_counting(run, distinct);
    return true;
}

void fr_run_additive(fr_run *run) {
    fr_run_delta delta = fr_run_take_delta(run, run->step->input);
    if (!fr_run_delta_is_empty(delta) && !recompute_touched_groups(run, delta)) merge(run, delta);
}
