/* DISTINCT aggregates. They change only when a value's first row in a group comes or its last goes,
 * so each changed value needs the number of its other rows.
 *
 * Where few rows share a value, as few events share a user and a minute, a table of those numbers
 * would be as large as the input and cost more to write than all the rest. The input itself is
 * asked then, and the table stays empty. Once it has rows, it has every value. */
#include "refresh/steps/run.h"

/* The table is kept if it would be this many times smaller than the input. */
enum { ROWS_FOR_EACH_VALUE = 4 };
/* Reading fewer rows than this costs nothing worth saving. */
enum { FEW_ROWS = 200 };

static fr_table *table_of(const fr_run *run, const fr_distinct *distinct) {
    return run->job->state.steps.items[distinct->table];
}

static int64_t counted_values(const fr_run *run, const fr_distinct *distinct) {
    return fr_point_rows(fr_table_point_in(run->conn, table_of(run, distinct)));
}

/* "c1 AS s0, " for each key, or the other way round. */
static const fr_sql *renamed_keys(const fr_run *run, bool to_stored) {
    fr_sql *sql = FR_SQL_NEW(run->arena, "");
    for (size_t i = 0; i < run->step->key.count; i++) {
        const char *column = fr_render_col(run->arena, run->step->key.items[i]);
        const char *field = run->step->key_fields.items[i];
        FR_SQL(sql, "%I AS %I, ", to_stored ? column : field, to_stored ? field : column);
    }
    return sql;
}

static void write_counts(fr_run *run, const fr_distinct *distinct, const fr_staged *old,
                         const fr_sql *counts) {
    const fr_sql *fresh = NULL;
    if (counts)
        fresh = FR_SQL_NEW(run->arena,
                           "(SELECT %S" FR_VALUE " AS value, has AS copies FROM %S WHERE has > 0)",
                           renamed_keys(run, true), counts);
    fr_written written;
    if (run->rc == FR_OK)
        run->rc = fr_table_swap(run->conn, table_of(run, distinct), old, fresh, run->arena,
                                &written, run->err);
}

const fr_sql *fr_run_distinct_changes(fr_run *run, const fr_distinct *distinct, fr_run_delta delta,
                                      bool *costly) {
    fr_arena *arena = run->arena;
    const fr_step *step = run->step;
    const fr_sql *keys = fr_render_leading(arena, &step->key);
    const char *value = fr_render_col(arena, distinct->argument);
    fr_cols pair = {0};
    FR_EACH (key, step->key) FR_PUSH(arena, pair, *key);
    fr_cols_add(arena, &pair, distinct->argument);
    fr_staged changed = fr_run_stage(
        run,
        FR_SQL_NEW(arena,
                   "SELECT %Scount(*) FILTER (" FR_SIDE " < 0) AS went, count(*) FILTER "
                   "(" FR_SIDE " > 0) AS came FROM %S WHERE %V IS NOT NULL%S HAVING came <> went",
                   fr_render_leading(arena, &pair), fr_run_signed(run, delta, &pair), value,
                   fr_render_group_by(arena, &pair, false)));

    /* How many rows each changed value had, and has. */
    bool counted = counted_values(run, distinct) > 0;
    fr_sql *parts = FR_SQL_NEW(
        arena, "SELECT %S%V AS " FR_VALUE ", %V FROM %S", keys, value,
        counted ? "0 AS had, came - went AS has" : "went AS had, came AS has", changed.relation);
    fr_staged others = {0};
    if (changed.count > 0 && counted) {
        fr_strings fields = {0};
        FR_EACH (field, step->key_fields) FR_PUSH(arena, fields, *field);
        if (pair.count > step->key.count) FR_PUSH(arena, fields, "value"); /* or it is a key */
        others = fr_run_read_keys(run, table_of(run, distinct),
                                  fr_run_same_keys(run, &pair, changed.relation).keys, &fields);
        FR_SQL(parts, " UNION ALL SELECT %Svalue, copies, copies FROM %S", renamed_keys(run, false),
               others.relation);
    } else if (changed.count > 0) {
        int64_t before = run->step_report->rows_read;
        others = fr_run_read_by(run, step->input, FR_PHASE_KEPT,
                                fr_run_same_keys(run, &pair, changed.relation));
        FR_SQL(parts, " UNION ALL SELECT %S%V, 1, 1 FROM %S", keys, value, others.relation);
        *costly =
            run->step_report->rows_read - before > FEW_ROWS + ROWS_FOR_EACH_VALUE * changed.count;
    }
    const fr_sql *counts = FR_SQL_NEW(
        arena,
        "(SELECT %S" FR_VALUE ", sum(had)::BIGINT AS had, sum(has)::BIGINT AS has FROM (%S) "
        "GROUP BY %S" FR_VALUE ")",
        keys, parts, keys);
    if (changed.count > 0 && counted) write_counts(run, distinct, &others, counts);
    return FR_SQL_NEW(arena,
                      "(SELECT *, CASE WHEN has > 0 THEN 1 ELSE -1 END AS " FR_SIDE
                      " FROM %S WHERE (had > 0) <> (has > 0))",
                      counts);
}

void fr_run_consider_counting(fr_run *run, const fr_distinct *distinct) {
    fr_arena *arena = run->arena;
    const fr_step *step = run->step;
    if (fr_run_largest_table(run, step->input) < FEW_ROWS) return;
    int64_t totals[2];
    fr_run_numbers(run,
                   FR_SQL_NEW(arena, "SELECT sum(%V)::BIGINT, sum(%V)::BIGINT FROM %S",
                              fr_render_col(arena, distinct->rows),
                              fr_render_col(arena, distinct->count),
                              fr_run_as_columns(run, fr_run_current(run, run->output->table))),
                   totals, FR_COUNT(totals));
    if (totals[0] < FEW_ROWS || totals[0] < ROWS_FOR_EACH_VALUE * totals[1]) return;
    const fr_sql *keys = fr_render_leading(arena, &step->key);
    const char *value = fr_render_col(arena, distinct->argument);
    write_counts(run, distinct, NULL,
                 FR_SQL_NEW(arena,
                            "(SELECT %S%V AS " FR_VALUE ", count(*) AS has FROM %S WHERE %V IS NOT "
                            "NULL GROUP BY %S%V)",
                            keys, value, fr_run_from_scratch(run, step->input), value, keys,
                            value));
}

void fr_run_forget_counts(fr_run *run, const fr_distinct *distinct) {
    if (run->rc == FR_OK && counted_values(run, distinct) > 0)
        run->rc = fr_table_remove(run->conn, table_of(run, distinct),
                                  FR_SQL_NEW(run->arena, "true"), FR_CAUSE_CHANGE, NULL, run->err);
}

bool fr_run_keeps_counting(fr_run *run, const fr_distinct *distinct) {
    /* Half the ratio at which it starts, so that it does not go back and forth. */
    int64_t worthwhile = fr_run_largest_table(run, run->step->input) / (ROWS_FOR_EACH_VALUE / 2);
    if (counted_values(run, distinct) > worthwhile) fr_run_forget_counts(run, distinct);
    return counted_values(run, distinct) > 0;
}
