/* CREATE, ALTER, REFRESH and EXPLAIN REFRESH of dynamic tables. */
#include "core/text.h"
#include "refresh/refresher.h"
#include "session/assignment.h"
#include "session/deployment.h"
#include "session/handlers.h"
#include "session/readers.h"
#include "session/roles.h"
#include "session/table_definition.h"
#include "session/vendor_statements.h"

static fr_code define_columns(fr_run *run, fr_object *table, const fr_table_syntax *syntax) {
    fr_sql list = fr_sql_start(run->arena);
    FR_EACH (each, syntax->columns) {
        if (each->computed.text || each->default_value.text || each->metadata_key)
            return fr_fail_at(run->err, FR_E_INVALID, each->name.pos, "Compute it in the query.",
                              "a dynamic table's columns come from its query");
        FR_TRY(fr_check_new_name(run, each->name));
        if (fr_object_column(table, each->name.text))
            return fr_fail_at(run->err, FR_E_EXISTS, each->name.pos, "Give it another name.",
                              "the column %s is listed twice", each->name.text);
        fr_column column = {.name = each->name.text, .comment = each->comment};
        fr_sql_comma(&list, table->columns.count);
        FR_SQL(&list, "%I", column.name);
        if (each->type.text) {
            FR_TRY(fr_column_set_type(run, &column, each->type));
            FR_SQL(&list, " %V", column.declared_type);
        }
        if (each->not_null) fr_run_notice(run, "NOT NULL is not enforced on a dynamic table");
        FR_PUSH(run->arena, table->columns, column);
    }
    fr_settings_set(run->arena, &table->properties, FR_PROPERTY_COLUMN_LIST, list.text);
    if (syntax->primary_key.count > 0)
        fr_run_notice(run, "PRIMARY KEY is not enforced on a dynamic table: it equals its query");
    if (syntax->watermark.text)
        fr_run_notice(run, "WATERMARK is ignored: a dynamic table has its sources' watermark");
    return FR_OK;
}

static fr_code define_start(fr_run *run, fr_object *table, const fr_table_syntax *syntax) {
    if (!syntax->start_with.text) return FR_OK;
    return fr_run_instant(run, syntax->start_with, &table->schedule.start_at);
}

static fr_code check_replacement(fr_run *run, const fr_object *table, fr_fragment query) {
    fr_plan *plan = NULL;
    if (fr_plan_make(run->conn, run->catalog, table, &plan, run->err) != FR_OK)
        return fr_run_within(run, query.pos);
    const fr_plan_facts *facts = fr_plan_get_facts(plan);
    fr_object planned = *table;
    planned.reads = facts->reads;
    planned.columns = (fr_columns){0};
    FR_EACH (field, facts->columns)
        FR_PUSH(run->arena, planned.columns, {field->name, field->type});
    const fr_object *outline = fr_object_copy(run->arena, &planned);
    fr_plan_free(plan);
    FR_TRY(fr_check_no_cycle(run, outline, query.pos));
    fr_catalog_change change = {0};
    FR_PUSH(run->arena, change.put, outline);
    return fr_readers_follow(run, &change, true);
}

static void notice_expiry(fr_run *run, const fr_object *table) {
    fr_objects inputs = fr_base_tables(run, table);
    FR_EACH (input, inputs) {
        const char *retention = fr_settings_get(&(*input)->options, "retention");
        if (retention && !table->frozen_where)
            fr_run_notice(run, "%s will shrink as the rows of %s expire, after %s",
                          fr_run_label(run, table), fr_run_label(run, *input), retention);
    }
}

/* `query_pos` is where the body is in the statement, or -1 if it is not there. */
static fr_code build(fr_run *run, const fr_object *table, int32_t query_pos) {
    const fr_object *before = fr_catalog_by_id(run->catalog, table->id);
    fr_catalog_change change = {0};
    fr_strings notices = {0};
    FR_PUSH(run->arena, change.put, table);
    fr_journal_definitions(run, &change, true);
    if (before && run->create.kind) fr_deployment_retire(run, before);
    fr_deployment_mark(run);
    fr_error *err = run->err;
    if (fr_refresher_create(run->agent->refresher, run->conn, table, run->arena, &notices, err) !=
        FR_OK) {
        err->sql_pos = err->sql_pos < 0 || query_pos < 0 ? -1 : query_pos + err->sql_pos;
        return err->code;
    }
    fr_run_notices(run, &notices);
    if (before && before->frozen_where && !table->frozen_where)
        fr_run_notice(run,
                      "%s no longer has IMMUTABLE WHERE, so its frozen rows were recomputed from "
                      "what is stored",
                      fr_run_label(run, table));
    fr_run_report_put(run, table, before);
    return FR_OK;
}

static fr_code create_or_replace(fr_run *run, fr_object *table, fr_fragment query) {
    table->body = query.text;
    if (table->id) FR_TRY(check_replacement(run, table, query));
    if (fr_roles_for_reading(run, table) != FR_OK) return fr_run_blame(run, query.pos);
    FR_TRY(build(run, table, query.pos));
    const char *schema = table->schema, *name = table->name;
    fr_run_reload_catalog(run);
    const fr_object *made = fr_catalog_find(run->catalog, FR_OBJECT_DYNAMIC_TABLE, schema, name);
    if (made) notice_expiry(run, made);
    if (table->schedule.kind == FR_SCHEDULE_MANUAL)
        fr_run_notice(run,
                      "%s has no schedule, so it refreshes only by hand or for a table "
                      "downstream. TARGET_LAG = '1 minute' would give it one",
                      fr_run_label(run, table));
    return FR_OK;
}

static const char *find_clashes(const fr_run *run, const fr_table_syntax *syntax) {
    unsigned vendor =
        fr_token_is(run->create.kind, "MATERIALIZED") ? FR_DIALECT_FLINK : syntax->written_for;
    if (!vendor || *run->session->settings.dialect) return NULL;
    fr_bind_context context = fr_run_bind_context(run, false);
    return fr_clash_notice(&context, syntax->query.text, vendor);
}

fr_code fr_create_dynamic_table(fr_run *run) {
    fr_creation creation = fr_creation_start(run);
    fr_table_syntax syntax = {0};
    fr_parse_dynamic_table(&run->parser, &syntax);
    creation.options = &syntax.options;
    FR_TRY(fr_creation_settle(run, FR_OBJECT_DYNAMIC_TABLE, &creation));
    if (!creation.object) return FR_OK;
    /* Its own copy, since the catalog that it borrows from is let go once it is made. */
    fr_object *table = fr_object_copy(run->arena, creation.object);
    table->comment = syntax.comment;
    table->schedule = syntax.schedule;
    table->frozen_where = syntax.frozen_where;
    if (!table->schedule.pool) table->schedule.pool = fr_unless_empty(run->session->settings.pool);
    if (fr_token_is(run->create.kind, "MATERIALIZED") && !syntax.schedule_pos) {
        table->schedule.kind = FR_SCHEDULE_LAG; /* Flink's defaults */
        table->schedule.period = syntax.schedule.mode == FR_MODE_FULL ? FR_HOUR : 3 * FR_MINUTE;
    }
    FR_TRY(define_start(run, table, &syntax));
    FR_TRY(define_columns(run, table, &syntax));
    FR_TRY(fr_check_declared_types(run, table, syntax.query));
    FR_TRY(fr_table_set_options(run, table, NULL, &syntax));
    fr_notice_ignored_clauses(run, &syntax);
    const char *clashes = find_clashes(run, &syntax);
    fr_code rc = create_or_replace(run, table, syntax.query);
    if (clashes && rc == FR_OK) fr_run_notice(run, "%s", clashes);
    if (clashes && rc != FR_OK && rc != FR_E_CANCELLED) {
        const char *hint = fr_arena_strdup(run->arena, run->err->hint);
        fr_error_hint(run->err, "Note that %s. %s", clashes, hint);
    }
    return rc;
}

static fr_code refresh(fr_run *run, const fr_object *table) {
    fr_parser *parser = &run->parser;
    fr_refuse(parser, "PARTITION", "refreshing one partition",
              "Leave PARTITION out: a refresh reads only what has changed.");
    bool full = fr_accept(parser, "FULL");
    if (fr_peek(parser, "COPY SESSION")) parser->at += 2;
    FR_TRY(fr_parse_end(parser));
    if (run->rehearsal) return FR_OK;
    fr_run_end_turn(run);
    FR_TRY(fr_sources_catch_up(run, table, false));
    if (fr_refresher_refresh(run->agent->refresher, table->id, full, run->err) == FR_OK)
        return FR_OK;
    return fr_run_within(run, -1);
}

fr_code fr_refresh(fr_run *run) {
    const fr_object *table = NULL;
    FR_TRY(fr_alter_start(run, FR_OBJECT_DYNAMIC_TABLE, 0, &table));
    return table ? refresh(run, table) : FR_OK;
}

static fr_code set_clauses(fr_run *run, const fr_object *before) {
    fr_parser *parser = &run->parser;
    fr_table_syntax syntax = {.schedule = before->schedule, .comment = before->comment};
    if (!fr_accept_dynamic_clause(parser, &syntax)) fr_parse_unexpected(parser, NULL);
    do (void)fr_accept(parser, ",");
    while (fr_accept_dynamic_clause(parser, &syntax));
    FR_TRY(fr_parse_end(parser));
    bool new_plan = syntax.schedule.mode != before->schedule.mode || syntax.frozen_where;
    fr_object *table = fr_object_copy(run->arena, before);
    table->schedule = syntax.schedule;
    table->comment = syntax.comment;
    if (syntax.frozen_where) table->frozen_where = syntax.frozen_where;
    if (syntax.schedule_pos) table->schedule.start_at = 0;
    FR_TRY(define_start(run, table, &syntax));
    FR_TRY(fr_table_set_options(run, table, before, &syntax));
    fr_notice_ignored_clauses(run, &syntax);
    table->sql = fr_object_create_sql(run->arena, table);
    return new_plan ? build(run, table, -1) : fr_run_put(run, table);
}

static fr_code unfreeze(fr_run *run, const fr_object *before) {
    FR_TRY(fr_parse_end(&run->parser));
    fr_object *table = fr_object_copy(run->arena, before);
    table->frozen_where = NULL;
    table->sql = fr_object_create_sql(run->arena, table);
    return before->frozen_where ? build(run, table, -1) : FR_OK;
}

static fr_code comment_column(fr_run *run, const fr_object *before) {
    fr_parser *parser = &run->parser;
    fr_fragment name = {.pos = parser->at->pos};
    const char *comment = NULL;
    size_t index = 0;
    name.text = fr_parse_name(parser, "a column's name");
    if (!fr_accept_comment(parser, &comment)) fr_parse_unexpected(parser, NULL);
    FR_TRY(fr_parse_end(parser));
    FR_TRY(fr_run_find_column(run, before, name, &index));
    fr_object *table = fr_object_copy(run->arena, before);
    table->columns.items[index].comment = comment;
    return fr_run_put(run, table);
}

/* The table gets a column list, which has the new name. */
static fr_code rename_column(fr_run *run, const fr_object *before) {
    fr_parser *parser = &run->parser;
    fr_fragment old = {.pos = parser->at->pos};
    old.text = fr_parse_name(parser, "a column's name");
    fr_expect(parser, "TO");
    fr_fragment name = {.pos = parser->at->pos};
    name.text = fr_parse_name(parser, "the new name");
    FR_TRY(fr_parse_end(parser));
    size_t index = 0;
    FR_TRY(fr_run_find_column(run, before, old, &index));
    if (before->frozen_where)
        return fr_fail_at(run->err, FR_E_UNSUPPORTED, old.pos, "Give it the new name in a view.",
                          "renaming a column of a table that has IMMUTABLE WHERE is not supported");
    fr_table_syntax syntax = {0};
    FR_EACH (column, before->columns)
        FR_PUSH(run->arena, syntax.columns,
                {{column == &before->columns.items[index] ? name.text : column->name, name.pos},
                 {column->declared_type, name.pos},
                 .comment = column->comment});
    fr_object *table = fr_object_copy(run->arena, before);
    table->columns = (fr_columns){0};
    FR_TRY(define_columns(run, table, &syntax));
    table = fr_object_copy(run->arena, table);
    table->sql = fr_object_create_sql(run->arena, table);
    if (check_replacement(run, table, (fr_fragment){table->body, -1}) != FR_OK)
        return fr_run_blame(run, old.pos);
    return build(run, table, -1);
}

fr_code fr_dynamic_table_alter(fr_run *run, const fr_object *table) {
    fr_parser *parser = &run->parser;
    bool done = false;
    fr_refuse_vendor_alteration(parser);
    fr_refuse(parser, "ADD|DROP|MODIFY", "changing a dynamic table's columns by ALTER",
              "They come from its query: write CREATE OR REPLACE DYNAMIC TABLE.");
    if (fr_accept(parser, "UNSET IMMUTABLE WHERE|UNSET FROZEN WHERE|UNSET IMMUTABLE"))
        return unfreeze(run, table);
    if (fr_accept(parser, "RENAME COLUMN")) return rename_column(run, table);
    FR_TRY(fr_alter_common(run, table, &done));
    if (done) return FR_OK;
    if (fr_accept(parser, "REFRESH")) return refresh(run, table);
    if (fr_accept(parser, "SET")) return set_clauses(run, table);
    if (fr_accept(parser, "CHANGE COLUMN|ALTER COLUMN")) return comment_column(run, table);
    if (fr_accept(parser, "AS")) {
        fr_fragment query = fr_parse_until(parser, "", "a query");
        FR_TRY(fr_parse_end(parser));
        fr_object *changed = fr_object_copy(run->arena, table);
        fr_object_take_settings(run, changed);
        changed->body = query.text;
        changed->sql = fr_object_create_sql(run->arena, changed);
        return create_or_replace(run, changed, query);
    }
    fr_object *changed = fr_object_copy(run->arena, table);
    changed->suspended = fr_accept(parser, "SUSPEND");
    if (!changed->suspended) fr_expect(parser, "RESUME");
    FR_TRY(fr_parse_end(parser));
    return fr_run_put(run, changed);
}

fr_code fr_alter_dynamic_table(fr_run *run) {
    const fr_object *table = NULL;
    FR_TRY(fr_alter_start(run, FR_OBJECT_DYNAMIC_TABLE, 0, &table));
    return table ? fr_dynamic_table_alter(run, table) : FR_OK;
}

fr_code fr_explain_refresh(fr_run *run) {
    const fr_object *table = NULL;
    (void)fr_accept(&run->parser, "DYNAMIC TABLE|MATERIALIZED TABLE");
    bool is_job = run->parser.at + 1 < run->parser.end && fr_accept(&run->parser, "JOB");
    FR_TRY(fr_run_find_last(run, is_job ? FR_OBJECT_JOB : FR_OBJECT_DYNAMIC_TABLE, 0, &table));
    if (!table->body)
        return fr_fail(run->err, FR_E_INVALID, NULL, "%s has computed its rows already",
                       table->name);
    return fr_refresher_explain(run->agent->refresher, table->id, run->out, &run->result.rows,
                                run->err);
}
