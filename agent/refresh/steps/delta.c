/* The rows that a linear tree gains and loses. Every row that it loses, it really had. */
#include "refresh/steps/run.h"

static fr_run_delta scan_delta(fr_run *run, const fr_rel *scan) {
    const fr_run_source *source = &run->sources[fr_scan_source(scan)];
    bool is_step = fr_plan_source_step(run->plan, fr_scan_source(scan)) != NULL;
    int64_t added = source->to.added - source->from.added;
    int64_t removed = source->to.removed - source->from.removed;
    fr_run_delta delta = {.size = added + removed};
    run->step_report->rows_read += delta.size;
    if (added > 0) {
        fr_sql *rows = FR_SQL_NEW(run->arena, "");
        fr_table_sql_added(rows, run->conn, source->table, source->from.version,
                           source->to.version);
        delta.plus = fr_render_scan(run->arena, scan, rows);
    }
    if (removed > 0) {
        fr_sql *rows = FR_SQL_NEW(run->arena, "");
        if (!is_step)
            fr_table_sql_removed(rows, run->conn, source->table, source->from.version,
                                 source->to.version);
        delta.minus = fr_render_scan(run->arena, scan, is_step ? source->removed : rows);
    }
    return delta;
}

/* Filter, projection, UNNEST, or a join to a constant. */
static fr_run_delta row_by_row_delta(fr_run *run, const fr_rel *rel) {
    const fr_rel *input = rel->inputs.items[0];
    fr_run_delta delta = fr_run_take_delta(run, input);
    int64_t flips = 0;
    const fr_sql *flipped = fr_run_flipped_rows(run, rel, &flips);
    if (flipped) {
        fr_cols columns = fr_rel_columns(run->arena, input);
        delta.plus = fr_render_union(run->arena, &columns, delta.plus, flipped);
        delta.minus = fr_render_union(run->arena, &columns, delta.minus, flipped);
        delta.size += flips;
    }
    if (delta.plus)
        delta.plus = fr_render_over(run->arena, rel, input, delta.plus, run->job->clock);
    if (delta.minus)
        delta.minus = fr_render_over(run->arena, rel, input, delta.minus, run->job->last_clock);
    return delta;
}

/* One input's rows, under the union's columns. */
static const fr_sql *as_union(const fr_run *run, const fr_rel *rel, const fr_rel *input,
                              const fr_sql *rows) {
    if (!rows) return NULL;
    fr_cols columns = fr_rel_columns(run->arena, input);
    fr_sql *sql = FR_SQL_NEW(run->arena, "(SELECT ");
    for (size_t i = 0; i < columns.count; i++)
        FR_SQL(sql, "%V AS %V, ", fr_render_col(run->arena, columns.items[i]),
               fr_render_col(run->arena, rel->columns.items[i]));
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

const fr_sql *fr_run_signed(const fr_run *run, fr_run_delta delta, const fr_cols *columns) {
    const fr_sql *leading = fr_render_leading(run->arena, columns);
    fr_sql *sql = FR_SQL_NEW(run->arena, "(");
    if (delta.plus) FR_SQL(sql, "SELECT %S1 AS " FR_SIDE " FROM %S", leading, delta.plus);
    if (delta.plus && delta.minus) FR_SQL(sql, " UNION ALL ");
    if (delta.minus) FR_SQL(sql, "SELECT %S-1 AS " FR_SIDE " FROM %S", leading, delta.minus);
    FR_SQL(sql, ")");
    return sql;
}

static const fr_sql *side_of(const fr_run *run, const fr_cols *columns, const fr_sql *netted,
                             int side, int64_t count) {
    if (count == 0) return NULL;
    return FR_SQL_NEW(run->arena, "(SELECT %S FROM %S WHERE " FR_SIDE " = %d)",
                      fr_render_list(run->arena, columns), netted, side);
}

fr_run_delta fr_run_net_delta(fr_run *run, const fr_rel *rel) {
    fr_arena *arena = run->arena;
    fr_run_delta delta = fr_run_take_delta(run, rel);
    if (fr_run_delta_is_empty(delta)) return delta;
    fr_cols columns = fr_rel_columns(arena, rel);
    if (!delta.plus || !delta.minus) {
        const fr_sql **half = delta.plus ? &delta.plus : &delta.minus;
        fr_staged staged = fr_run_stage(
            run, FR_SQL_NEW(arena, "SELECT %S FROM %S", fr_render_list(arena, &columns), *half));
        *half = staged.count > 0 ? staged.relation : NULL;
        delta.size = staged.count;
        return delta;
    }
    /* An update of a column that is not read gives side 0, and sets off nothing further. */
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
