/* The rows that a linear tree gains and loses. Every row that it loses, it really had. */
#include "refresh/steps/timed.h"

static const fr_sql *changed_rows(const fr_run *run, const fr_rel *scan, fr_row_fate fate) {
    const fr_run_source *source = &run->sources[fr_scan_source(scan)];
    const fr_sql *handed_on = fate == FR_ROWS_ADDED ? source->added : source->removed;
    if (handed_on) return fr_render_scan(run->arena, scan, handed_on);
    fr_sql *rows = FR_SQL_NEW(run->arena, "");
    fr_table_sql_query(rows, run->conn, source->table,
                       &(fr_table_query){fate, source->from.version, source->to.version,
                                         fr_render_scan_list(run->arena, scan)});
    return rows;
}

static fr_run_delta scan_delta(fr_run *run, const fr_rel *scan) {
    const fr_run_source *source = &run->sources[fr_scan_source(scan)];
    int64_t added = source->to.added - source->from.added;
    int64_t removed = source->to.removed - source->from.removed;
    fr_run_delta delta = {.size = added + removed};
    run->step_report->rows_read += delta.size;
    if (added > 0) delta.plus = changed_rows(run, scan, FR_ROWS_ADDED);
    if (removed > 0) delta.minus = changed_rows(run, scan, FR_ROWS_REMOVED);
    return delta;
}

static fr_run_chain chain_behind(const fr_run *run, const fr_rel *rel, fr_run_delta delta) {
    FR_EACH (chain, run->chains)
        if (chain->top == rel && chain->made.plus == delta.plus && chain->made.minus == delta.minus)
            return *chain;
    return (fr_run_chain){rel, rel, delta, delta};
}

static void note_chain(fr_run *run, const fr_rel *rel, fr_run_delta from, fr_run_delta made) {
    if (rel->kind != FR_REL_FILTER && rel->kind != FR_REL_PROJECT) return;
    if ((fr_rel_facts(rel) & FR_FACT_CLOCK) || fr_run_delta_is_held(made)) return;
    fr_run_chain below = chain_behind(run, rel->inputs.items[0], from);
    FR_PUSH(run->arena, run->chains, (fr_run_chain){rel, below.bottom, made, below.from});
}

/* Filter, projection, UNNEST, or a join to a constant. */
static fr_run_delta row_by_row_delta(fr_run *run, const fr_rel *rel) {
    const fr_rel *input = rel->inputs.items[0];
    fr_run_delta delta = fr_run_take_delta(run, input);
    if (rel->drops_late && delta.plus) fr_run_count_late(run, rel, delta.plus);
    int64_t flips = 0;
    const fr_sql *flipped = fr_run_flipped_rows(run, rel, &flips);
    if (flipped) {
        fr_cols columns = fr_rel_columns(run->arena, input);
        delta.plus = fr_render_union(run->arena, &columns, delta.plus, flipped);
        delta.minus = fr_render_union(run->arena, &columns, delta.minus, flipped);
        delta.size += flips;
    }
    fr_run_delta from = delta;
    if (delta.plus)
        delta.plus = fr_render_over(run->arena, rel, input, delta.plus, run->job->clock);
    if (delta.minus)
        delta.minus = fr_render_over(run->arena, rel, input, delta.minus, run->job->last_clock);
    note_chain(run, rel, from, delta);
    return delta;
}

/* One input's rows, under the union's columns. */
static const fr_sql *as_union(const fr_run *run, const fr_rel *rel, const fr_rel *input,
                              const fr_sql *rows) {
    if (!rows) return NULL;
    fr_cols columns = fr_rel_columns(run->arena, input);
    fr_strings own = fr_rendered_names(run->arena, &columns);
    fr_strings shared = fr_rendered_names(run->arena, &rel->columns);
    const fr_sql *held = fr_held_pick(rows, &own, &shared);
    if (held) return held;
    fr_sql *sql = FR_SQL_NEW(run->arena, "(SELECT ");
    for (size_t i = 0; i < columns.count; i++)
        FR_SQL(sql, "%V AS %V, ", own.items[i], shared.items[i]);
    FR_SQL(sql, "true AS __fr_filler FROM %S)", rows);
    return sql;
}

static fr_run_delta union_delta(fr_run *run, const fr_rel *rel) {
    fr_run_delta all = {0};
    FR_EACH (input, rel->inputs) {
        fr_run_delta one = fr_run_take_delta(run, *input);
        all.plus = fr_render_union(run->arena, &rel->columns, all.plus,
                                   as_union(run, rel, *input, one.plus));
        all.minus = fr_render_union(run->arena, &rel->columns, all.minus,
                                    as_union(run, rel, *input, one.minus));
        all.size += one.size;
    }
    return all;
}

fr_run_delta fr_run_take_delta(fr_run *run, const fr_rel *rel) {
    if (rel->kind == FR_REL_SCAN) return scan_delta(run, rel);
    if (rel->inputs.count == 0) return (fr_run_delta){0};
    if (rel->kind == FR_REL_SET) return union_delta(run, rel);
    return fr_rel_is_plain_join(rel) ? fr_run_join_delta(run, rel) : row_by_row_delta(run, rel);
}

static const fr_sql *signed_as(const fr_run *run, fr_run_delta delta, const fr_cols *columns,
                               const char *side) {
    fr_strings names = fr_rendered_names(run->arena, columns);
    const fr_sql *plus = fr_held_with_numbers(fr_held_pick(delta.plus, &names, NULL), side, 1, 0);
    const fr_sql *minus =
        fr_held_with_numbers(fr_held_pick(delta.minus, &names, NULL), side, -1, 0);
    FR_PUSH(run->arena, names, side);
    const fr_sql *held = delta.plus ? plus : minus;
    if (delta.plus && delta.minus) held = fr_held_union(plus, minus, &names);
    if (held) return held;
    const fr_sql *leading = fr_render_leading(run->arena, columns);
    fr_sql *sql = FR_SQL_NEW(run->arena, "(");
    if (delta.plus) FR_SQL(sql, "SELECT %S1 AS %V FROM %S", leading, side, delta.plus);
    if (delta.plus && delta.minus) FR_SQL(sql, " UNION ALL ");
    if (delta.minus) FR_SQL(sql, "SELECT %S-1 AS %V FROM %S", leading, side, delta.minus);
    FR_SQL(sql, ")");
    return sql;
}

const fr_sql *fr_run_signed(const fr_run *run, fr_run_delta delta, const fr_cols *columns) {
    return signed_as(run, delta, columns, FR_SIDE);
}

bool fr_run_delta_is_held(fr_run_delta delta) {
    return (!delta.plus || delta.plus->held) && (!delta.minus || delta.minus->held);
}

static fr_run_delta held_delta(const fr_sql *plus, const fr_sql *minus) {
    int64_t came = FR_MAX(fr_held_count(plus), 0), went = FR_MAX(fr_held_count(minus), 0);
    return (fr_run_delta){came > 0 ? plus : NULL, went > 0 ? minus : NULL, came + went};
}

/* A copy of the chain from `rel` down, over `base`, that passes the last column of that on. */
static fr_rel *passing_side(fr_run *run, const fr_rel *rel, const fr_rel *bottom, fr_rel *base) {
    if (rel == bottom) return base;
    fr_rel *copy = fr_rel_new(&run->algebra, rel->kind,
                              passing_side(run, rel->inputs.items[0], bottom, base), NULL);
    copy->condition = rel->condition;
    if (rel->kind != FR_REL_PROJECT) return copy;
    fr_col *side = base->columns.items[base->columns.count - 1];
    FR_EACH (def, rel->defs) FR_PUSH(run->arena, copy->defs, *def);
    FR_PUSH(run->arena, copy->defs, (fr_def){side, fr_expr_column(&run->algebra, side)});
    return copy;
}

/* Both halves, in text that has the chain's expressions only once. */
static const fr_sql *both_halves(fr_run *run, fr_run_chain chain, fr_col *side) {
    fr_rel *base = fr_rel_new(&run->algebra, FR_REL_SCAN, NULL, NULL);
    base->columns = fr_rel_columns(run->arena, chain.bottom);
    const fr_sql *rows =
        signed_as(run, chain.from, &base->columns, fr_render_col(run->arena, side));
    FR_PUSH(run->arena, base->columns, side);
    return fr_render_over(run->arena, passing_side(run, chain.top, chain.bottom, base), base, rows,
                          run->job->clock);
}

/* NULL if they do not fit. */
static const fr_sql *hold(fr_run *run, const fr_sql *rows) {
    const fr_sql *held = rows->held ? rows : NULL;
    if (!held && run->rc == FR_OK) run->rc = fr_conn_hold(run->conn, rows, &held, run->err);
    return held;
}

fr_run_delta fr_run_hold_delta(fr_run *run, const fr_rel *rel, fr_run_delta delta) {
    if (fr_run_delta_is_held(delta)) return held_delta(delta.plus, delta.minus);
    if (!fr_conn_is_holding(run->conn)) return delta;
    fr_run_chain chain = chain_behind(run, rel, delta);
    if (!delta.plus || !delta.minus) {
        const fr_sql *half = hold(
            run, fr_render_over(run->arena, rel, chain.bottom,
                                delta.plus ? chain.from.plus : chain.from.minus, run->job->clock));
        return half ? held_delta(delta.plus ? half : NULL, delta.plus ? NULL : half) : delta;
    }
    fr_col *side = fr_col_new(&run->algebra, FR_SIDE, "INTEGER");
    const fr_sql *both = hold(run, both_halves(run, chain, side));
    const fr_sql *plus = fr_held_where(both, fr_render_col(run->arena, side), 1);
    const fr_sql *minus = fr_held_where(both, fr_render_col(run->arena, side), -1);
    return plus && minus ? held_delta(plus, minus) : delta;
}

static const fr_sql *side_of(const fr_run *run, const fr_cols *columns, const fr_sql *netted,
                             int side, int64_t count) {
    if (count == 0) return NULL;
    return FR_SQL_NEW(run->arena, "(SELECT %S FROM %S WHERE " FR_SIDE " = %d)",
                      fr_render_list(run->arena, columns), netted, side);
}

static fr_run_delta net_in_sql(fr_run *run, const fr_rel *rel, fr_run_delta delta) {
    fr_arena *arena = run->arena;
    fr_cols columns = fr_rel_columns(arena, rel);
    const fr_sql *leading = fr_render_leading(arena, &columns);
    const fr_sql *counted = FR_SQL_NEW(
        arena,
        "SELECT %Scount(*) FILTER (" FR_SIDE " > 0) AS came, count(*) FILTER (" FR_SIDE
        " < 0) AS went FROM %S%S",
        leading, fr_run_signed(run, delta, &columns), fr_render_group_by(arena, &columns, true));
    fr_staged netted = fr_run_stage(
        run, FR_SQL_NEW(arena,
                        "SELECT %SCASE WHEN nth < least(came, went) THEN 0 WHEN came > went THEN 1 "
                        "ELSE -1 END AS " FR_SIDE
                        " FROM (SELECT *, unnest(range(greatest(came, went))) AS nth FROM (%S))",
                        leading, counted));
    if (netted.count == 0) return (fr_run_delta){0};
    int64_t sides[2];
    fr_run_numbers(run,
                   FR_SQL_NEW(arena,
                              "SELECT count(*) FILTER (" FR_SIDE " > 0), count(*) FILTER (" FR_SIDE
                              " < 0) FROM %S",
                              netted.relation),
                   sides, FR_COUNT(sides));
    int64_t size = sides[0] + sides[1];
    FR_PUSH(arena, run->notes,
            (fr_run_note){rel, side_of(run, &columns, netted.relation, 0, netted.count - size)});
    return (fr_run_delta){side_of(run, &columns, netted.relation, 1, sides[0]),
                          side_of(run, &columns, netted.relation, -1, sides[1]), size};
}

fr_run_delta fr_run_net_delta(fr_run *run, const fr_rel *rel) {
    fr_arena *arena = run->arena;
    fr_run_delta delta = fr_run_hold_delta(run, rel, fr_run_take_delta(run, rel));
    if (fr_run_delta_is_empty(delta)) return delta;
    fr_cols columns = fr_rel_columns(arena, rel);
    if (!delta.plus || !delta.minus) {
        const fr_sql **half = delta.plus ? &delta.plus : &delta.minus;
        fr_staged staged = fr_run_keep(run, &columns, *half);
        *half = staged.count > 0 ? staged.relation : NULL;
        delta.size = staged.count;
        return delta;
    }
    /* An update of a column that is not read cancels out, and sets off nothing further. */
    fr_strings names = fr_rendered_names(arena, &columns);
    fr_held_comparison change;
    if (!fr_held_compare(delta.plus, delta.minus, &names, &change))
        return net_in_sql(run, rel, delta);
    FR_PUSH(arena, run->notes,
            (fr_run_note){rel, fr_held_count(change.both) > 0 ? change.both : NULL});
    return held_delta(change.only_first, change.only_second);
}
