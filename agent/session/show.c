/* Queries, SHOW and DESC. */
#include "core/text.h"
#include "refresh/refresher.h"
#include "session/definition.h"
#include "session/handlers.h"
#include "session/listing.h"
#include "session/postgres/catalog.h"
#include "session/readers.h"
#include "session/temporary.h"

fr_code fr_query(fr_run *run) {
    const fr_token *token = run->tokens.items;
    for (bool with = fr_token_is(token, "WITH"); with && token < run->parser.end; token++) {
        if (fr_token_is(token, "(")) token = fr_token_closer(token);
        if (fr_token_is(token, ")") && fr_token_in(token + 1, "INSERT UPDATE DELETE MERGE"))
            return fr_fail_at(
                run->err, FR_E_UNSUPPORTED, token[1].pos,
                "Put it in the write's own query, as in INSERT INTO t WITH … SELECT ….",
                "a WITH before a write is not supported");
    }
    if (fr_pg_catalog_is_meant(run)) return fr_pg_catalog_query(run);
    return fr_run_query(run, (fr_fragment){run->statement->text, 0});
}

static const char *truth(bool value) {
    return value ? "true" : "false";
}

/* Snowflake ends the statement with it, after LIKE, which is then left for the listing. */
fr_code fr_listing_read_schema(fr_run *run, bool all, const char **schema) {
    fr_parser *parser = &run->parser;
    const fr_token *like = fr_peek(parser, "LIKE ' IN") ? parser->at : NULL;
    if (like) parser->at += 2;
    *schema = all ? NULL : fr_run_schema(run);
    if (!fr_accept(parser, "FROM|IN SCHEMA|IN")) return FR_OK;
    fr_refuse(parser, "DATABASE", "listing a whole database",
              "Write IN SCHEMA name, or IN ACCOUNT for everything.");
    int32_t pos = parser->at->pos;
    *schema = fr_accept(parser, "ACCOUNT") ? NULL : fr_parse_schema_name(parser).name;
    if (like && fr_parse_end(parser) == FR_OK) {
        parser->at = like;
        parser->end = like + 2;
    }
    if (parser->failed) return run->err->code;
    return !*schema || fr_name_equal(*schema, FR_SYSTEM_SCHEMA)
               ? FR_OK
               : fr_run_check_schema(run, *schema, pos);
}

static bool is_shown(const fr_object *object, unsigned kinds, const char *schema) {
    return (kinds >> object->kind & 1) && (!schema || fr_name_equal(object->schema, schema));
}

static fr_code add_system_views(fr_listing *listing) {
    fr_run *run = listing->run;
    fr_rows views;
    const fr_sql *names =
        FR_SQL_NEW(run->arena, "SELECT view_name FROM duckdb_views() WHERE schema_name = %L",
                   FR_SYSTEM_SCHEMA);
    FR_TRY(fr_conn_query(run->conn, names, run->arena, &views, run->err));
    for (size_t i = 0; i < views.count; i++)
        fr_listing_add(listing,
                       (const char *[]){fr_rows_text(&views, i, 0), FR_SYSTEM_SCHEMA, "view",
                                        "false", NULL, NULL, fr_rows_text(&views, i, 0)});
    return FR_OK;
}

static void add_life(fr_listing *listing, const fr_object *table, fr_micros dropped_at) {
    fr_time_text created = fr_format_instant(table->created_at),
                 dropped = fr_format_instant(dropped_at);
    fr_listing_add(listing, (const char *[]){table->name, table->schema, fr_object_role(table),
                                             created.text, dropped_at ? dropped.text : NULL});
}

/* With those that UNDROP can bring back. */
static fr_code show_tables_history(fr_run *run) {
    static const fr_field fields[] = {{"name", "VARCHAR"},
                                      {"schema_name", "VARCHAR"},
                                      {"kind", "VARCHAR"},
                                      {"create_time", "TIMESTAMPTZ"},
                                      {"delete_time", "TIMESTAMPTZ"}};
    const unsigned kinds = 1U << FR_OBJECT_TABLE | 1U << FR_OBJECT_DYNAMIC_TABLE;
    fr_listing listing = fr_listing_start(run, fields, FR_COUNT(fields));
    const char *schema = NULL;
    FR_TRY(fr_listing_read_schema(run, false, &schema));
    fr_dropped_objects dropped = fr_catalog_dropped(run->agent->store, run->arena);
    FR_EACH (each, dropped)
        if (is_shown(each->object, kinds, schema)) add_life(&listing, each->object, each->at);
    FR_EACH (each, run->catalog->objects)
        if (is_shown(*each, kinds, schema)) add_life(&listing, *each, 0);
    return fr_listing_show(&listing);
}

static fr_code show_tables(fr_run *run, unsigned kinds, bool all) {
    static const fr_field fields[] = {{"name", "VARCHAR"},      {"schema_name", "VARCHAR"},
                                      {"kind", "VARCHAR"},      {"is_dynamic", "BOOLEAN"},
                                      {"row_count", "BIGINT"},  {"comment", "VARCHAR"},
                                      {"table_name", "VARCHAR"}};
    bool has_table_name = fr_text_equal(run->session->settings.dialect, "clickzetta");
    fr_listing listing = fr_listing_start(run, fields, FR_COUNT(fields) - !has_table_name);
    const char *schema = NULL;
    if (fr_accept(&run->parser, "HISTORY")) return show_tables_history(run);
    FR_TRY(fr_listing_read_schema(run, all, &schema));
    if (fr_name_equal(schema, FR_SYSTEM_SCHEMA)) FR_TRY(add_system_views(&listing));
    FR_EACH (each, run->catalog->objects) {
        const fr_object *object = *each;
        if (!is_shown(object, kinds, schema)) continue;
        const char *rows =
            object->table ? fr_run_number(run, fr_point_rows(fr_table_point(object->table))) : NULL;
        fr_listing_add(
            &listing,
            (const char *[]){object->name, object->schema,
                             fr_arena_printf(run->arena, "%s%s",
                                             fr_object_is_temporary(object) ? "temporary " : "",
                                             fr_object_role(object)),
                             truth(object->kind == FR_OBJECT_DYNAMIC_TABLE), rows, object->comment,
                             object->name});
    }
    return fr_listing_show(&listing);
}

static fr_code show_functions(fr_run *run) {
    static const fr_field fields[] = {{"name", "VARCHAR"},
                                      {"schema_name", "VARCHAR"},
                                      {"definition", "VARCHAR"},
                                      {"comment", "VARCHAR"}};
    fr_listing listing = fr_listing_start(run, fields, FR_COUNT(fields));
    const char *schema = NULL;
    FR_TRY(fr_listing_read_schema(run, true, &schema));
    FR_EACH (each, run->catalog->objects)
        if (is_shown(*each, 1U << FR_OBJECT_MACRO, schema))
            fr_listing_add(&listing, (const char *[]){(*each)->name, (*each)->schema, (*each)->body,
                                                      (*each)->comment});
    return fr_listing_show(&listing);
}

static fr_code show_tasks(fr_run *run) {
    static const fr_field fields[] = {{"name", "VARCHAR"},      {"schema_name", "VARCHAR"},
                                      {"state", "VARCHAR"},     {"schedule", "VARCHAR"},
                                      {"statement", "VARCHAR"}, {"comment", "VARCHAR"}};
    fr_listing listing = fr_listing_start(run, fields, FR_COUNT(fields));
    const char *schema = NULL;
    FR_TRY(fr_listing_read_schema(run, true, &schema));
    FR_EACH (each, run->catalog->objects) {
        const fr_object *task = *each;
        if (!is_shown(task, 1U << FR_OBJECT_TASK, schema)) continue;
        fr_listing_add(&listing,
                       (const char *[]){task->name, task->schema,
                                        task->suspended ? "SUSPENDED" : "ACTIVE",
                                        fr_task_schedule_text(run->arena, &task->schedule),
                                        task->body, task->comment});
    }
    return fr_listing_show(&listing);
}

static fr_code show_dynamic_tables(fr_run *run) {
    const char *schema = NULL;
    FR_TRY(fr_listing_read_schema(run, true, &schema));
    fr_sql *rows =
        FR_SQL_NEW(run->arena, "(FROM " FR_SYSTEM_SCHEMA ".dynamic_tables WHERE name IN (NULL");
    FR_EACH (object, run->catalog->objects)
        if (is_shown(*object, 1U << FR_OBJECT_DYNAMIC_TABLE, schema))
            FR_SQL(rows, ", %L", fr_run_label(run, *object));
    FR_SQL(rows, "))");
    return fr_show_relation(run, rows, "name");
}

static fr_code show_refresh_history(fr_run *run) {
    fr_sql *rows = FR_SQL_NEW(run->arena, "(FROM " FR_SYSTEM_SCHEMA ".refresh_history");
    if (fr_accept(&run->parser, "FOR")) {
        const fr_object *table = NULL;
        fr_qualified name = fr_parse_qualified(&run->parser, "a dynamic table's name");
        if (run->parser.failed) return run->err->code;
        FR_TRY(fr_run_find(run, FR_OBJECT_DYNAMIC_TABLE, name, 0, &table));
        FR_SQL(rows, " WHERE schema_name = %L AND name = %L", table->schema, table->name);
    }
    FR_SQL(rows, ")");
    return fr_show_relation(run, rows, "start_time DESC, end_time DESC NULLS FIRST");
}

static const char *column_remarks(fr_arena *arena, const fr_column *column) {
    fr_sql text = fr_sql_start(arena);
    if (column->computed_sql) FR_SQL(&text, " AS %V", column->computed_sql);
    if (column->metadata_key) FR_SQL(&text, " METADATA FROM %L", column->metadata_key);
    if (column->is_virtual) FR_SQL(&text, " VIRTUAL");
    if (column->default_sql) FR_SQL(&text, " DEFAULT %V", column->default_sql);
    return text.size > 0 ? text.text + 1 : NULL;
}

static void add_fact(fr_run *run, fr_strings *cells, const char *name, const char *value) {
    const char *row[] = {name, value, NULL, NULL, NULL, NULL};
    for (size_t i = 0; value && i < FR_COUNT(row); i++) FR_PUSH(run->arena, *cells, row[i]);
}

/* As in ClickZetta, DESC EXTENDED goes on with a row for each fact about the whole. */
static void add_facts(fr_run *run, const fr_object *object, fr_strings *cells) {
    fr_sql reads = fr_sql_start(run->arena);
    FR_EACH (name, object->reads)
        FR_SQL(&reads, "%V%V.%V", reads.size ? ", " : "", name->schema, name->name);
    add_fact(run, cells, "# details", "");
    add_fact(run, cells, "schema", object->schema);
    add_fact(run, cells, "name", object->name);
    add_fact(run, cells, "type", fr_object_role(object));
    add_fact(run, cells, "created_time",
             fr_arena_strdup(run->arena, fr_format_instant(object->created_at).text));
    add_fact(run, cells, "comment", object->comment);
    add_fact(run, cells, "time_zone", object->time_zone);
    add_fact(run, cells, "view_text", object->body);
    add_fact(run, cells, "source_tables", reads.text);
    if (object->kind == FR_OBJECT_DYNAMIC_TABLE && object->schedule.kind == FR_SCHEDULE_INTERVAL)
        add_fact(run, cells, "refresh_interval_second",
                 fr_run_number(run, object->schedule.period / FR_SECOND));
    if (object->kind == FR_OBJECT_DYNAMIC_TABLE)
        add_fact(run, cells, "refresh_type",
                 object->schedule.kind == FR_SCHEDULE_MANUAL ? "on demand"
                 : object->suspended                         ? "on schedule(disabled)"
                                                             : "on schedule");
    if (object->schedule.start_at)
        add_fact(run, cells, "refresh_start_time",
                 fr_arena_strdup(run->arena, fr_format_instant(object->schedule.start_at).text));
    add_fact(run, cells, "schedule", fr_schedule_text(run->arena, &object->schedule));
    fr_dynamic_statuses statuses = fr_refresher_status(run->agent->refresher, run->arena);
    FR_EACH (status, statuses) {
        if (status->id != object->id) continue;
        add_fact(run, cells, "refresh_vcluster", status->pool);
        add_fact(run, cells, "state", status->state);
        add_fact(run, cells, "refresh_mode", status->refresh_mode);
        add_fact(run, cells, "refresh_mode_reason", status->refresh_mode_reason);
        add_fact(run, cells, "last_error", status->last_error);
    }
    if (!object->table) return;
    fr_point point = fr_table_point(object->table);
    add_fact(run, cells, "version", fr_run_number(run, point.version));
    add_fact(run, cells, "row_count", fr_run_number(run, fr_point_rows(point)));
}

static void describe(fr_run *run, const fr_object *object, bool extended) {
    static const fr_field fields[] = {{"column_name", "VARCHAR"}, {"data_type", "VARCHAR"},
                                      {"comment", "VARCHAR"},     {"nullable", "BOOLEAN"},
                                      {"is_key", "BOOLEAN"},      {"extras", "VARCHAR"}};
    fr_strings cells = {0};
    FR_EACH (column, object->columns) {
        bool keyed = fr_is_key_column(object, column->name);
        const char *row[] = {column->name,    column->type,
                             column->comment, truth(!column->not_null && !keyed),
                             truth(keyed),    column_remarks(run->arena, column)};
        for (size_t i = 0; i < FR_COUNT(row); i++) FR_PUSH(run->arena, cells, row[i]);
    }
    if (extended) add_facts(run, object, &cells);
    fr_run_rows(run, fields, FR_COUNT(fields), &cells);
}

static fr_code describe_query(fr_run *run, fr_fragment query) {
    const fr_vetted *vetted = NULL;
    fr_fields fields;
    fr_object result = {0};
    FR_TRY(fr_parse_end(&run->parser));
    FR_TRY(fr_run_vet(run, fr_vet_query, query, false, &vetted));
    FR_TRY(fr_run_describe(run, FR_SQL_NEW(run->arena, "%V", vetted->sql), &fields));
    FR_EACH (field, fields) FR_PUSH(run->arena, result.columns, {field->name, field->type});
    describe(run, &result, false);
    return FR_OK;
}

fr_code fr_describe(fr_run *run) {
    fr_parser *parser = &run->parser;
    if (fr_peek(parser, "SELECT|WITH|FROM|VALUES|("))
        return describe_query(run, fr_parse_until(parser, "", "a query"));
    bool more = parser->at != parser->end && parser->at + 1 != parser->end;
    bool extended = more && fr_accept(parser, "EXTENDED|FORMATTED");
    if (more) (void)fr_accept(parser, "TABLE|DYNAMIC TABLE|MATERIALIZED TABLE|VIEW");
    extended |= fr_accept(parser, "EXTENDED");
    if (fr_peek(parser, FR_SYSTEM_SCHEMA " .")) {
        fr_fragment name = fr_parse_until(parser, "", "a name");
        return describe_query(run, fr_after_from(run, name));
    }
    const fr_object *object = NULL;
    FR_TRY(fr_run_find_last(run, FR_OBJECT_TABLE, FR_FIND_ANY_RELATION, &object));
    FR_TRY(fr_view_with_columns(run, &object));
    describe(run, object, extended);
    return FR_OK;
}

fr_code fr_show_create(fr_run *run) {
    static const fr_field fields[] = {{"statement", "VARCHAR"}};
    const fr_object *object = NULL;
    fr_object_kind kind = fr_parse_object_kind(&run->parser);
    FR_TRY(fr_run_find_last(run, kind, FR_FIND_ANY_RELATION, &object));
    const char *text = object->sql;
    fr_run_rows(run, fields, 1, &(fr_strings){.items = &text, .count = 1});
    return FR_OK;
}

fr_code fr_show(fr_run *run) {
    const unsigned views = 1U << FR_OBJECT_VIEW;
    const unsigned tables = views | 1U << FR_OBJECT_TABLE | 1U << FR_OBJECT_DYNAMIC_TABLE;
    fr_parser *parser = &run->parser;
    if (fr_peek(parser, "TERSE")) parser->at++;
    if (fr_accept(parser, "TABLES")) return show_tables(run, tables, false);
    if (fr_accept(parser, "ALL TABLES")) return show_tables(run, tables, true);
    if (fr_accept(parser, "VIEWS")) return show_tables(run, views, false);

    if (fr_accept(parser, "FUNCTIONS|MACROS|USER FUNCTIONS")) return show_functions(run);
    if (fr_accept(parser, "TASKS")) return show_tasks(run);
    if (fr_accept(parser, "DYNAMIC TABLES|MATERIALIZED TABLES")) return show_dynamic_tables(run);
    if (fr_accept(parser, "DYNAMIC TABLE REFRESH HISTORY|REFRESH HISTORY"))
        return show_refresh_history(run);
    if (fr_accept(parser, "SOURCES"))
        return fr_show_relation(run, FR_SQL_NEW(run->arena, FR_SYSTEM_SCHEMA ".sources"), "1");
    if (fr_accept(parser, "COLUMNS FROM|COLUMNS IN")) return fr_describe(run);
    fr_expect(parser, "CREATE"); /* which has its own handler: this only lists it as a choice */
    return fr_parse_end(parser);
}
