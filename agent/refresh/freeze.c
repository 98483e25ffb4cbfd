#include "refresh/freeze.h"

#include "core/text.h"
#include "store/replace.h"

fr_plan_state fr_state_of_steps(const fr_plan *plan, fr_plan_state state) {
    if (fr_plan_get_facts(plan)->freezes && state.steps.count > 0)
        state.result = state.steps.items[--state.steps.count];
    return state;
}

static const fr_sql *current_rows(fr_arena *arena, const fr_table *table) {
    fr_sql *rows = FR_SQL_NEW(arena, "");
    fr_table_sql_current(rows, table);
    return rows;
}

static const fr_sql *unfrozen(const fr_maintain_job *job, const fr_sql *rows) {
    return fr_plan_rows_frozen(job->plan, rows, job->frozen_at, false);
}

/* Their events may be gone, so they are copied by name. A new column is NULL in them. */
static fr_code carry_frozen_rows(fr_conn *conn, const fr_maintain_job *job, fr_arena *arena,
                                 fr_error *err) {
    const fr_fields *columns = &fr_plan_get_facts(job->plan)->columns;
    fr_sql *rows = FR_SQL_NEW(arena, "(SELECT ");
    for (size_t i = 0; i < columns->count; i++) {
        const fr_field *column = &columns->items[i];
        const fr_sql *value = FR_SQL_NEW(arena, "NULL");
        FR_EACH (old, fr_table_get_spec(job->replaced)->columns)
            if (fr_name_equal(old->name, column->name))
                value = FR_SQL_NEW(arena, "old.%I", old->name);
        fr_sql_comma(rows, i);
        FR_SQL(rows, "CAST(%S AS %V) AS %I", value, column->type, column->name);
    }
    FR_SQL(rows, " FROM %S AS old)", current_rows(arena, job->replaced));
    const fr_sql *frozen = fr_plan_rows_frozen(job->plan, rows, job->frozen_at, true);
    if (fr_table_add(conn, job->state.result, frozen, NULL, err) == FR_OK) return FR_OK;
    return fr_error_context(err, "keeping the frozen rows");
}

fr_code fr_pass_on_unfrozen(fr_conn *conn, const fr_maintain_job *job, int64_t whole_from,
                            fr_arena *arena, fr_maintain_report *report, fr_error *err) {
    fr_table *whole = fr_state_of_steps(job->plan, job->state).result;
    fr_table *shown = job->state.result;
    fr_written written = {0};
    if (!job->rebuild) {
        int64_t to = fr_table_point_in(conn, whole).version;
        if (to == whole_from) return FR_OK;
        fr_sql plus = fr_sql_start(arena);
        fr_sql minus = fr_sql_start(arena);
        fr_table_sql_added(&plus, conn, whole, whole_from, to);
        fr_table_sql_removed(&minus, conn, whole, whole_from, to);
        const fr_sql *late = fr_plan_rows_frozen(job->plan, &plus, job->frozen_at, true);
        int64_t ignored = 0;
        FR_TRY(fr_conn_query_int(conn, FR_SQL_NEW(arena, "SELECT count(*) FROM %S", late), &ignored,
                                 err));
        report->late_rows += ignored;
        FR_TRY(fr_table_apply(conn, shown, unfrozen(job, &minus), unfrozen(job, &plus), arena,
                              &written, err));
        if (!written.diverged) return FR_OK;
        report->recomputed = "a row to remove was not among the stored rows";
    }
    if (job->replaced && job->replaced != shown) FR_TRY(carry_frozen_rows(conn, job, arena, err));
    return fr_table_replace(conn, shown, unfrozen(job, current_rows(arena, shown)),
                            unfrozen(job, current_rows(arena, whole)), arena, &written, err);
}
