/* VERIFY: each dynamic table against the user's own query, run from scratch on the versions of its
 * inputs that it has read. The plan is asked only what cannot be expected to match. */
#include "compiler/plan.h"
#include "core/text.h"
#include "refresh/refresher.h"
#include "session/comparison.h"
#include "session/handlers.h"
#include "store/progress.h"

enum { MOST_ATTEMPTS = 5 };

typedef struct check {
    fr_run *run;
    const fr_object *table;
    const fr_plan *plan;
    const fr_plan_facts *facts;
    fr_capture capture;
    fr_comparison comparison;
    const char *result; /* NULL while it may be worth another attempt */
    bool compared;
    fr_sql detail;
} check;

static void remark(check *c, const char *text) {
    FR_SQL(&c->detail, "%V%V", c->detail.size > 0 ? "\n" : "", text);
}

static fr_code not_comparable(check *c, const char *why) {
    c->result = "NOT COMPARABLE";
    remark(c, why);
    return FR_OK;
}

static bool is_listed(const fr_strings *names, const char *name) {
    FR_EACH (each, *names)
        if (fr_name_equal(*each, name)) return true;
    return false;
}

static fr_code recompute_and_compare(check *c) {
    fr_run *run = c->run;
    fr_arena *arena = run->arena;
    fr_moment moment = {c->capture.cursors, .clock = c->capture.clock};
    fr_bind_context context = fr_run_bind_context(run, false);
    context.schema = c->table->search_schema;
    context.dialect = c->table->dialect;
    context.moment = &moment;
    context.in_batch = false;
    fr_vetted vetted;
    FR_TRY(fr_vet_query(&context, c->table->body, &vetted, run->err));

    fr_sql *expected = FR_SQL_NEW(arena, "(%V) AS expected(", vetted.sql),
           *actual = FR_SQL_NEW(arena, "");
    fr_table_sql_at(actual, NULL, c->table->table, c->capture.point.version);
    c->comparison = (fr_comparison){.expected = expected, .actual = actual};
    FR_EACH (column, c->table->columns) {
        FR_SQL(expected, "%V%I", column == c->table->columns.items ? "" : ", ", column->name);
        if (!is_listed(&c->facts->evaluated_once, column->name))
            FR_PUSH(arena, c->comparison.columns, {column->name, column->type});
    }
    FR_SQL(expected, ")");
    if (c->facts->freezes) {
        fr_micros at = fr_refresh_frozen_at(run->agent->store, c->table, &c->capture, arena);
        c->comparison.expected = fr_plan_rows_frozen(c->plan, expected, at, false);
        c->comparison.actual = fr_plan_rows_frozen(c->plan, actual, at, false);
    }
    return fr_compare(run->conn, &c->comparison, arena, run->err);
}

static void judge(check *c) {
    const fr_comparison *comparison = &c->comparison;
    fr_arena *arena = c->run->arena;
    bool same = comparison->missing + comparison->extra == 0;
    c->compared = true;
    c->result = same ? "OK" : "DIFFERENT";
    if (!same && c->facts->order_dependent) not_comparable(c, c->facts->order_dependent);
    FR_EACH (example, comparison->examples) remark(c, *example);
    FR_EACH (name, c->facts->evaluated_once)
        remark(c, fr_arena_printf(
                      arena, "%s is left out: it keeps the value that it was written with", *name));
    if (c->facts->freezes) remark(c, "the rows that IMMUTABLE WHERE has frozen are left out");
    if (comparison->has_floats)
        remark(c, "floats are compared to a relative tolerance of " FR_DOUBLE_TOLERANCE
                  " (FLOAT: " FR_FLOAT_TOLERANCE ")");
}

static bool still_held(const fr_capture *capture) {
    bool held = fr_table_oldest_version(capture->table) <= capture->point.version;
    FR_EACH (cursor, capture->cursors)
        held &= fr_table_oldest_version(cursor->input) <= cursor->point.version;
    return held;
}

static void for_each_version(const fr_capture *capture, void (*call)(fr_table *, int64_t)) {
    call(capture->table, capture->point.version);
    FR_EACH (cursor, capture->cursors) call(cursor->input, cursor->point.version);
}

/* Whether the stored rows come from this plan, on these very tables. */
static bool is_built(const check *c) {
    size_t found = 0;
    FR_EACH (input, c->facts->inputs)
        FR_EACH (cursor, c->capture.cursors) found += cursor->input == input->table;
    return found == c->facts->inputs.count &&
           fr_refresh_state_fits(c->run->agent->store, c->plan, c->table, c->run->arena);
}

static fr_code compare_at_capture(check *c) {
    fr_run *run = c->run;
    c->capture = (fr_capture){.table = c->table->table};
    fr_store_capture(run->agent->store, &c->capture, 1, run->arena);
    const fr_catalog *catalog = fr_catalog_acquire(run->agent->store);
    bool redefined = catalog->generation != run->catalog->generation;
    fr_catalog_release(catalog);
    if (redefined) return FR_OK;
    if (c->capture.clock == 0) return not_comparable(c, "it has not been filled yet");
    if (!is_built(c))
        return not_comparable(c, "what it reads has changed, and it is yet to be rebuilt");
    if (c->facts->not_comparable) return not_comparable(c, c->facts->not_comparable);

    for_each_version(&c->capture, fr_table_pin);
    fr_code rc = fr_conn_begin_read(run->conn, run->err);
    bool held = still_held(&c->capture);
    if (rc == FR_OK && held) rc = recompute_and_compare(c);
    rc = fr_conn_finish(run->conn, rc, run->err);
    for_each_version(&c->capture, fr_table_unpin);
    if (rc == FR_OK && held) judge(c);
    return rc;
}

static fr_code attempt(check *c, int64_t id) {
    fr_run *run = c->run;
    fr_run_reload_catalog(run);
    c->table = fr_catalog_by_id(run->catalog, id);
    if (!c->table) return not_comparable(c, "it has been dropped");
    fr_plan *plan = NULL;
    fr_code rc = fr_conn_use(run->conn, c->table->search_schema, c->table->time_zone, run->err);
    if (rc == FR_OK) rc = fr_plan_make(run->conn, run->catalog, c->table, &plan, run->err);
    if (rc == FR_OK) {
        c->plan = plan;
        c->facts = fr_plan_get_facts(plan);
        rc = compare_at_capture(c);
    }
    fr_plan_free(plan);
    return rc;
}

static fr_code verify_table(fr_run *run, int64_t id, const char *label, fr_strings *cells) {
    check c = {.run = run, .detail = fr_sql_start(run->arena)};
    for (int i = 0; i < MOST_ATTEMPTS && !c.result; i++) {
        if (attempt(&c, id) == FR_OK) continue;
        FR_TRY(fr_session_check_cancelled(run->session, run->err));
        c.result = "FAILED";
        remark(&c, run->err->message);
    }
    if (!c.result)
        not_comparable(&c, "the versions of its inputs that it has read are no longer held");
    const char *row[] = {label,
                         c.result,
                         c.capture.table ? fr_run_number(run, c.capture.point.version) : NULL,
                         c.capture.table ? fr_run_number(run, fr_point_rows(c.capture.point))
                                         : NULL,
                         c.compared ? fr_run_number(run, c.comparison.missing) : NULL,
                         c.compared ? fr_run_number(run, c.comparison.extra) : NULL,
                         c.detail.text};
    for (size_t i = 0; i < FR_COUNT(row); i++) FR_PUSH(run->arena, *cells, row[i]);
    return FR_OK;
}

fr_code fr_verify(fr_run *run) {
    static const fr_field fields[] = {{"name", "VARCHAR"},   {"result", "VARCHAR"},
                                      {"version", "BIGINT"}, {"row_count", "BIGINT"},
                                      {"missing", "BIGINT"}, {"extra", "BIGINT"},
                                      {"detail", "VARCHAR"}};
    fr_parser *parser = &run->parser;
    fr_objects tables = {0};
    (void)fr_accept(parser, "DYNAMIC TABLE|TABLE");
    for (bool more = parser->at != parser->end; more; more = fr_accept(parser, ",")) {
        const fr_object *table = NULL;
        fr_qualified name = fr_parse_qualified(parser, "a dynamic table's name");
        if (parser->failed) break;
        const char *schema = name.schema ? name.schema : fr_run_schema(run);
        table = fr_catalog_find(run->catalog, FR_OBJECT_JOB, schema, name.name);
        if (!table || !table->body)
            FR_TRY(fr_run_find(run, FR_OBJECT_DYNAMIC_TABLE, name, 0, &table));
        FR_PUSH(run->arena, tables, fr_object_copy(run->arena, table));
    }
    FR_TRY(fr_parse_end(parser));
    bool all = tables.count == 0;
    FR_EACH (object, run->catalog->objects)
        if (all && fr_object_is_refreshed(*object))
            FR_PUSH(run->arena, tables, fr_object_copy(run->arena, *object));

    fr_strings cells = {0};
    FR_EACH (table, tables)
        if (!run->rehearsal)
            FR_TRY(verify_table(run, (*table)->id, fr_run_label(run, *table), &cells));
    fr_run_rows(run, fields, FR_COUNT(fields), &cells);
    return FR_OK;
}
