#include "refresh/steps/run.h"

static fr_staged nothing_staged(const fr_run *run) {
    return (fr_staged){FR_SQL_NEW(run->arena, "(SELECT 1 WHERE false)"), 0};
}

fr_staged fr_run_stage(fr_run *run, const fr_sql *select) {
    fr_staged staged = {0};
    if (run->rc == FR_OK) run->rc = fr_conn_keep(run->conn, select, &staged, run->err);
    return run->rc == FR_OK ? staged : nothing_staged(run);
}

fr_staged fr_run_keep(fr_run *run, const fr_cols *columns, const fr_sql *rows) {
    fr_strings names = fr_rendered_names(run->arena, columns);
    const fr_sql *held = fr_held_pick(rows, &names, NULL);
    if (held) return (fr_staged){held, fr_held_count(held)};
    return fr_run_stage(run, FR_SQL_NEW(run->arena, "SELECT %S FROM %S",
                                        fr_render_list(run->arena, columns), rows));
}

fr_staged fr_run_flagged(fr_run *run, const fr_sql *rows, const char *column, bool value) {
    const fr_sql *held = fr_held_where(rows, column, value);
    if (held) return (fr_staged){held, fr_held_count(held)};
    return fr_run_stage(
        run, FR_SQL_NEW(run->arena, "FROM %S WHERE %V%I", rows, value ? "" : "NOT ", column));
}

void fr_run_numbers(fr_run *run, const fr_sql *select, int64_t *numbers, size_t count) {
    fr_rows rows = {0};
    if (run->rc == FR_OK) run->rc = fr_conn_query(run->conn, select, run->arena, &rows, run->err);
    for (size_t i = 0; i < count; i++)
        numbers[i] = run->rc == FR_OK && rows.count > 0 ? fr_rows_int(&rows, 0, i) : 0;
}

static const fr_sql *renamed(const fr_run *run, const fr_sql *rows, bool to_stored) {
    if (!rows) return NULL;
    const fr_step *step = run->step;
    fr_strings columns = fr_rendered_names(run->arena, &step->columns), fields = {0};
    if (step->kind == FR_STEP_TOP && to_stored) FR_PUSH(run->arena, columns, FR_TOP_COMPLETE);
    for (size_t i = 0; i < columns.count; i++)
        FR_PUSH(run->arena, fields, step->fields.items[i].name);
    const fr_strings *from = to_stored ? &columns : &fields, *to = to_stored ? &fields : &columns;
    const fr_sql *held = fr_held_pick(rows, from, to);
    if (held) return held;
    fr_sql *sql = FR_SQL_NEW(run->arena, "(SELECT ");
    for (size_t i = 0; i < columns.count; i++) {
        fr_sql_comma(sql, i);
        FR_SQL(sql, "given.%I AS %I", from->items[i], to->items[i]);
    }
    FR_SQL(sql, " FROM %S AS given)", rows);
    return sql;
}

const fr_sql *fr_run_as_stored(const fr_run *run, const fr_sql *rows) {
    return renamed(run, rows, true);
}

const fr_sql *fr_run_as_columns(const fr_run *run, const fr_sql *stored) {
    return renamed(run, stored, false);
}

const fr_sql *fr_run_current(const fr_run *run, const fr_table *table) {
    fr_sql *sql = FR_SQL_NEW(run->arena, "");
    fr_table_sql_current(sql, table);
    return sql;
}

fr_staged fr_run_read_keys(fr_run *run, const fr_table *table, fr_keys *keys,
                           const fr_strings *fields) {
    fr_staged found = {0};
    if (run->rc == FR_OK)
        run->rc = fr_table_read_keys(run->conn, table, keys, fields, run->arena, &found, run->err);
    if (run->rc != FR_OK) return nothing_staged(run);
    run->step_report->rows_read += found.count;
    return found;
}

static void note_written(fr_run *run, const fr_written *written) {
    if (run->rc != FR_OK) return;
    run->output->to = fr_table_point_in(run->conn, run->output->table);
    run->output->removed = written->removed.relation;
    run->output->added = written->added_rows;
}

void fr_run_swap(fr_run *run, const fr_staged *old, const fr_sql *fresh) {
    fr_written written = {0};
    if (run->rc == FR_OK)
        run->rc = fr_table_swap(run->conn, run->output->table, old, fr_run_as_stored(run, fresh),
                                run->arena, &written, run->err);
    note_written(run, &written);
}

void fr_run_replace(fr_run *run, const fr_sql *old, const fr_sql *fresh) {
    fr_written written = {0};
    if (run->rc == FR_OK)
        run->rc = fr_table_replace(run->conn, run->output->table, old, fr_run_as_stored(run, fresh),
                                   run->arena, &written, run->err);
    note_written(run, &written);
}

bool fr_run_apply(fr_run *run, const fr_sql *minus, const fr_sql *plus) {
    fr_written written = {0};
    if (run->rc == FR_OK)
        run->rc = fr_table_apply(run->conn, run->output->table, fr_run_as_stored(run, minus),
                                 fr_run_as_stored(run, plus), run->arena, &written, run->err);
    note_written(run, &written);
    return !written.diverged;
}

void fr_run_announce(fr_run *run, const fr_rel *rel, const char *reason) {
    if (!run->report->recomputed && fr_plan_exposed_inputs(run->plan, run->arena, rel, NULL))
        run->report->recomputed = reason;
}
