#include "support/plan_fixture.h"

fr_object *plan_definition(store_fixture *f, const char *query) {
    fr_object *definition = FR_ARENA_NEW(f->arena, fr_object);
    *definition = (fr_object){.kind = FR_OBJECT_DYNAMIC_TABLE,
                              .schema = FR_DEFAULT_SCHEMA,
                              .name = "kept",
                              .body = query};
    return definition;
}

fr_code plan_compile(store_fixture *f, const fr_object *definition, fr_plan **out) {
    const fr_catalog *catalog = fr_catalog_acquire(f->store);
    fr_code rc = fr_plan_make(f->conn, catalog, definition, out, &unit_error);
    fr_catalog_release(catalog);
    return rc;
}

static fr_code maintain(kept_query *kept, fr_micros elapsed, bool rebuild) {
    store_fixture *f = kept->f;
    for (size_t i = 0; i < kept->facts->inputs.count; i++)
        kept->ranges[i].to = fr_table_point(kept->facts->inputs.items[i].table);
    fr_tables tables = {0};
    FR_PUSH(f->arena, tables, kept->state.result);
    FR_EACH (step, kept->state.steps) FR_PUSH(f->arena, tables, *step);
    fr_point before = fr_table_point(kept->state.result);
    fr_maintain_job job = {kept->plan,  kept->state,           kept->ranges,
                           kept->clock, kept->clock + elapsed, rebuild};
    FR_TRY(fr_conn_begin_write(f->conn, tables.items, tables.count, "REFRESH", &unit_error));
    fr_code rc = fr_maintain(f->conn, &job, f->arena, &kept->report, &unit_error);
    FR_TRY(fr_conn_finish(f->conn, rc, &unit_error));
    for (size_t i = 0; i < kept->facts->inputs.count; i++)
        kept->ranges[i].from = kept->ranges[i].to;
    fr_point after = fr_table_point(kept->state.result);
    kept->clock = job.clock;
    kept->added = after.added - before.added;
    kept->removed = after.removed - before.removed;
    return FR_OK;
}

kept_query *plan_start_with(store_fixture *f, const fr_object *definition, fr_table *old_result) {
    kept_query *kept = FR_ARENA_NEW(f->arena, kept_query);
    *kept = (kept_query){.f = f, .query = definition->body, .clock = PLAN_START};
    if (plan_compile(f, definition, &kept->plan) != FR_OK)
        fail_msg("%s\ndoes not compile: %s", kept->query, unit_error.message);
    kept->facts = fr_plan_get_facts(kept->plan);
    kept->ranges = fr_arena_alloc(f->arena, kept->facts->inputs.count + 1, sizeof(fr_input_range));
    EXPECT_OK(
        fr_plan_create_state(f->conn, kept->plan, old_result, f->arena, &kept->state, &unit_error));
    if (kept->state.result == old_result) fr_table_retain(old_result);
    if (maintain(kept, 0, true) != FR_OK)
        fail_msg("%s\ndoes not fill: %s", kept->query, unit_error.message);
    return kept;
}

kept_query *plan_start(store_fixture *f, const char *query) {
    return plan_start_with(f, plan_definition(f, query), NULL);
}

void plan_stop(kept_query *kept) {
    fr_table_release(kept->state.result);
    FR_EACH (step, kept->state.steps) fr_table_release(*step);
    fr_plan_free(kept->plan);
}

fr_code plan_try_refresh(kept_query *kept, fr_micros elapsed) {
    return maintain(kept, elapsed, false);
}

void plan_refresh(kept_query *kept, fr_micros elapsed) {
    if (plan_try_refresh(kept, elapsed) != FR_OK)
        fail_msg("%s\ndoes not refresh: %s", kept->query, unit_error.message);
}

static const char *sorted_rows(store_fixture *f, const fr_sql *select) {
    return store_text(
        f, FR_SQL_NEW(f->arena, "SELECT COLUMNS(*)::VARCHAR FROM (%S) ORDER BY ALL", select));
}

const char *plan_rows(const kept_query *kept) {
    fr_sql *select =
        FR_SQL_NEW(kept->f->arena, "SELECT * EXCLUDE (" FR_ROW_ID ", " FR_ROW_VERSION ") FROM ");
    fr_table_sql_current(select, kept->state.result);
    return sorted_rows(kept->f, select);
}

void plan_expect_right(const kept_query *kept) {
    fr_arena *arena = kept->f->arena;
    fr_sql *query = FR_SQL_NEW(arena, "");
    const char *rest = kept->query;
    for (const char *now; (now = strstr(rest, "now()")); rest = now + strlen("now()"))
        FR_SQL(query, "%V%T", (const char *)fr_arena_copy(arena, rest, (size_t)(now - rest)),
               kept->clock);
    FR_SQL(query, "%V", rest);
    const char *want = sorted_rows(kept->f, query);
    const char *got = plan_rows(kept);
    if (strcmp(got, want) != 0) fail_msg("%s\n has %.400s\nwant %.400s", kept->query, got, want);
}

const char *plan_explained(const kept_query *kept, const char *column) {
    fr_arena *arena = kept->f->arena;
    fr_rows rows = fr_plan_explain(kept->plan, &kept->state, &kept->report, arena);
    size_t index = 0;
    while (index < rows.fields.count && strcmp(rows.fields.items[index].name, column) != 0) index++;
    assert_true(index < rows.fields.count);
    fr_sql *text = FR_SQL_NEW(arena, "");
    for (size_t row = 0; row < rows.count; row++) {
        const char *cell = fr_rows_text(&rows, row, index);
        FR_SQL(text, "%V%V", row > 0 ? " " : "", cell ? cell : "-");
    }
    return fr_sql_str(text);
}
