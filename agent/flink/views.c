/* The queries of dynamic tables and jobs, bound and printed. */
#include "flink/translator.h"
#include "store/job.h"

#include <string.h>

static const char *read_table(fr_flink_printer *p, const fr_rel *scan) {
    fr_flink_translator *t = p->context;
    const fr_object *object = fr_catalog_by_id(t->pipeline->catalog, scan->object_id);
    fr_flink_table *table = fr_flink_table_of(t, object);
    if (fr_settings_get(&object->options, "retention"))
        fr_flink_fail(t, object, "retention", "Leave it out, and expire the served rows instead.",
                      "'retention' cannot run on Flink: it would never take old rows back");
    if (fr_object_has_connector(object)) return fr_flink_read_source(t, p, table, scan);
    if (object->kind == FR_OBJECT_TABLE &&
        fr_catalog_writers(t->pipeline->catalog, object, t->arena).count == 0)
        return fr_flink_refuse(p, "Give it a connector that Flink can read.",
                               "reading %s, whose rows are stored only here,", scan->label);
    FR_EACH (col, scan->columns)
        if (fr_flink_follows_time(p, *col))
            fr_flink_refuse(p, "Make that table a view.", "following the time of %s", scan->label);
    fr_flink_define_view(t, table);
    return table->name;
}

static const char *zone_of(const fr_object *object) {
    return object && object->time_zone ? object->time_zone : "UTC";
}

fr_flink_printer fr_flink_printer_for(fr_flink_translator *t, fr_algebra *algebra) {
    if (!algebra) (algebra = FR_ARENA_NEW(t->arena, fr_algebra))->arena = t->arena;
    return (fr_flink_printer){t->pipeline->conn,
                              t->arena,
                              algebra,
                              FR_ARENA_NEW(t->arena, fr_error),
                              .refused = t->failed,
                              .pos = -1,
                              .in_utc = fr_name_equal(zone_of(t->first_query), "UTC"),
                              .table = read_table,
                              .context = t};
}

static void take_error(fr_flink_translator *t, const fr_error *err, const fr_object *object,
                       const char *near) {
    if (t->failed) return;
    t->failed = true;
    *t->err = *err;
    *t->blame = (fr_flink_blame){object, near};
    if (near) t->err->sql_pos = -1;
    fr_error_context(t->err, "%s", fr_flink_label(t, object));
}

void fr_flink_take_refusal(fr_flink_translator *t, const fr_flink_printer *p,
                           const fr_object *object, const char *near) {
    if (p->refused) take_error(t, p->err, object, near);
}

static bool bind(fr_flink_translator *t, const fr_object *object, const char *text,
                 const char *dialect, fr_bound_query *out) {
    fr_bind_context context = {.conn = t->pipeline->conn,
                               .catalog = t->pipeline->catalog,
                               .arena = t->arena,
                               .schema = object->search_schema,
                               .dialect = dialect,
                               .marks_calls = true};
    fr_error err;
    if (t->failed) return false;
    if (fr_conn_use(context.conn, context.schema, zone_of(t->first_query), &err) == FR_OK &&
        fr_bind_query(&context, text, out, &err) == FR_OK)
        return true;
    if (text != object->body) err.sql_pos = -1;
    take_error(t, &err, object, NULL);
    return false;
}

static void check_zone(fr_flink_translator *t, const fr_object *object) {
    if (!t->first_query) t->first_query = object;
    if (!fr_name_equal(zone_of(object), zone_of(t->first_query)))
        fr_flink_fail(t, object, NULL,
                      "Set one time zone for both, or translate each with --table.",
                      "the time zone %s cannot run on Flink beside %s, which %s has: a job has one",
                      zone_of(object), zone_of(t->first_query), fr_flink_label(t, t->first_query));
}

const char *fr_flink_row_expression(fr_flink_translator *t, const fr_object *table,
                                    const char *column, const char *sql, const char *type) {
    fr_bound_query query;
    const fr_sql *select =
        FR_SQL_NEW(t->arena, "SELECT duckdb(%V) FROM %I.%I", sql, table->schema, table->name);
    if (!bind(t, table, fr_sql_str(select), NULL, &query)) return "NULL";
    fr_flink_printer p = fr_flink_printer_for(t, query.algebra);
    p.names_plainly = true;
    const fr_rel *root = query.root;
    if (root->kind == FR_REL_PROJECT && (fr_expr_facts(root->defs.items[0].expr) & FR_FACT_ZONE) &&
        strstr(type, "ZONE"))
        check_zone(t, table);
    const char *value = root->kind == FR_REL_PROJECT
                            ? fr_flink_expr_as(&p, root->defs.items[0].expr, type)
                            : fr_flink_refuse(&p, "Work it out in a view.", "this expression");
    fr_flink_take_refusal(t, &p, table, column);
    return value;
}

static void note_schedule(fr_flink_translator *t, const fr_object *object) {
    const fr_schedule *schedule = &object->schedule;
    if ((schedule->kind == FR_SCHEDULE_LAG || schedule->kind == FR_SCHEDULE_INTERVAL) &&
        schedule->period > 0 && (t->lag == 0 || schedule->period < t->lag))
        t->lag = schedule->period;
    if (object->frozen_where)
        fr_flink_fail(t, object, "IMMUTABLE", "Leave it out, so that every row follows its inputs.",
                      "IMMUTABLE WHERE cannot run on Flink");
    if (object->suspended)
        fr_flink_fail(t, object, NULL, "Resume it, or choose the others with --table.",
                      "a suspended %s cannot run on Flink", fr_object_kind_name(object->kind));
}

/* The place among the query's columns of the one that fills `column`, or -1. */
static int source_of(const fr_object *query, const fr_column *column) {
    const fr_column *own = fr_object_column(query, column->name);
    return own ? (int)(own - query->columns.items) : -1;
}

static void move_key(fr_flink_translator *t, const fr_flink_key *own, const fr_cols *columns,
                     const fr_object *query, const fr_object *target, fr_flink_key *out) {
    *out = (fr_flink_key){.in_order = own->in_order};
    for (size_t i = 0; i < target->columns.count; i++) {
        const fr_column *column = &target->columns.items[i];
        int from = source_of(query, column);
        if (from < 0) continue;
        const char *type = columns->items[from]->type;
        bool keeps_apart = fr_text_equal(type, column->type) ||
                           (fr_flink_is(type, "int") && fr_flink_is(column->type, "int"));
        if (keeps_apart && fr_flink_has_index(&own->columns, (size_t)from))
            FR_PUSH(t->arena, out->columns, i);
        if (fr_flink_has_index(&own->never_null, (size_t)from))
            FR_PUSH(t->arena, out->never_null, i);
    }
    out->exists = own->exists && out->columns.count == own->columns.count;
}

/* The query of `object`, with the columns of `target` that can be written. */
static const char *print_query(fr_flink_translator *t, const fr_object *object,
                               const fr_object *target, fr_flink_key *key) {
    fr_bound_query query;
    check_zone(t, object);
    note_schedule(t, object);
    if (!bind(t, object, object->body, object->dialect, &query)) return "";
    fr_flink_printer p = fr_flink_printer_for(t, query.algebra);
    fr_flink_find_needs(&p, query.root);
    fr_flink_rows rows = fr_flink_rel(&p, query.root, NULL);
    fr_cols columns = fr_rel_columns(t->arena, query.root);
    fr_strings items = {0};
    FR_EACH (column, target->columns) {
        int from = source_of(object, column);
        if (fr_object_has_connector(target) && (column->computed_sql || column->is_virtual))
            continue;
        if (from < 0 && (column->default_sql || column->computed_sql))
            fr_flink_refuse(&p, "Have the INSERT give the value, to a plain column.",
                            "filling the column %s of %s", column->name, fr_flink_label(t, target));
        fr_expr *value = from < 0 ? fr_expr_constant(p.algebra, "NULL")
                                  : fr_expr_column(p.algebra, columns.items[from]);
        const char *text = fr_flink_expr_as(&p, value, column->type);
        if (fr_flink_is(column->type, "timestamp|instant")) /* no time attribute leaves a query */
            text = FR_TEXT(&p, "CAST(%s AS %s)", text, fr_flink_type(&p, column->type));
        FR_PUSH(t->arena, items,
                FR_TEXT(&p, "%s AS %s", text, fr_flink_name(t->arena, column->name)));
    }
    fr_flink_take_refusal(t, &p, object, NULL);
    if (t->failed) return "";
    fr_flink_key own = fr_flink_find_key(t, &p, query.root);
    move_key(t, &own, &columns, object, target, key);
    return FR_TEXT(&p, "WITH %s\nSELECT %s\nFROM %s", fr_flink_join(t->arena, &p.steps, ",\n"),
                   fr_flink_join(t->arena, &items, ",\n  "), rows.from);
}

static bool is_primary(const fr_object *table, size_t index) {
    FR_EACH (name, table->primary_key)
        if (fr_name_equal(*name, table->columns.items[index].name)) return true;
    return false;
}

/* Otherwise a row may replace another, and which one stays depends on the order of arrival. */
static void check_primary_key(fr_flink_translator *t, fr_flink_table *table,
                              const fr_objects *jobs) {
    const fr_object *object = table->object;
    bool holds = table->key.exists && jobs->count == 1;
    FR_EACH (index, table->key.columns) holds &= is_primary(object, *index);
    if (object->primary_key.count > 0 && !holds)
        fr_flink_fail(t, jobs->items[0], NULL,
                      "Have one job give a row for each key, with GROUP BY or QUALIFY "
                      "row_number() OVER (…) = 1.",
                      "replacing rows of %s by their PRIMARY KEY cannot run on Flink",
                      fr_flink_label(t, object));
}

void fr_flink_define_view(fr_flink_translator *t, fr_flink_table *table) {
    const fr_object *object = table->object;
    if (table->is_defined) return;
    table->is_defined = true;
    fr_objects queries = {&object, 1};
    if (object->kind == FR_OBJECT_TABLE)
        queries = fr_catalog_writers(t->pipeline->catalog, object, t->arena);
    fr_strings parts = {0};
    FR_EACH (query, queries) {
        const char *text = print_query(t, *query, object, &table->key);
        FR_PUSH(t->arena, parts,
                queries.count > 1 ? fr_arena_printf(t->arena, "SELECT * FROM (%s)", text) : text);
    }
    if (queries.count > 1) table->key = (fr_flink_key){0};
    if (object->kind == FR_OBJECT_TABLE) check_primary_key(t, table, &queries);
    const char *text = fr_arena_printf(t->arena, "CREATE TEMPORARY VIEW %s AS\n%s", table->name,
                                       fr_flink_join(t->arena, &parts, "\nUNION ALL\n"));
    FR_PUSH(t->arena, t->views, {FR_FLINK_DEFINITION, text, text});
}

void fr_flink_add_job(fr_flink_translator *t, const fr_object *job, const fr_object *target) {
    fr_flink_table *sink = fr_flink_table_of(t, target);
    sink->is_written = true;
    if (job->options.count > 0)
        fr_flink_fail(t, job, "OPTIONS", "Make another sink with CREATE TABLE … WITH (…) LIKE.",
                      "a hint on a job's target cannot run on Flink");
    const char *query = print_query(t, job, target, &(fr_flink_key){0});
    const char *name = fr_flink_name(
        t->arena, fr_arena_printf(t->arena, FR_HIDDEN_PREFIX "job_%s", fr_flink_label(t, job)));
    const char *text = fr_arena_printf(t->arena, "CREATE TEMPORARY VIEW %s AS\n%s", name, query);
    FR_PUSH(t->arena, t->views, {FR_FLINK_DEFINITION, text, text});
    FR_PUSH(t->arena, t->inserts,
            fr_arena_printf(t->arena, "INSERT INTO %s SELECT * FROM %s", sink->name, name));
    t->reorders |= target->primary_key.count > 0;
}
