/* COPY, to and from the client. The port moves the bytes. */
#include "core/text.h"
#include "session/postgres/statements.h"
#include "session/postgres/types.h"
#include "session/row_writer.h"

#include <string.h>

static char read_character(fr_parser *parser, const char *what) {
    (void)fr_accept(parser, "AS");
    int32_t pos = parser->at->pos;
    const char *text = fr_parse_string(parser, "a character");
    if (strlen(text) != 1 || strchr("\r\n", *text))
        fr_parse_fail(parser, FR_E_INVALID, pos, "A tab is E'\\t'.",
                      "%s must be one ASCII character, and no line break", what);
    return *text;
}

static bool read_switch(fr_parser *parser) {
    fr_refuse(parser, "MATCH", "HEADER MATCH", "List the columns in the file's order.");
    if (!fr_peek(parser, "'|TRUE|FALSE|ON|OFF") && parser->at->kind != FR_TOKEN_NUMBER) return true;
    const char *value = fr_parse_value(parser, "true or false");
    return fr_name_equal(value, "true") || fr_name_equal(value, "on") || fr_text_equal(value, "1");
}

static void read_format(fr_parser *parser, fr_copy_plan *plan) {
    static const char *const names[] = {"text", "csv", "binary"};
    int32_t pos = parser->at->pos;
    const char *name = fr_parse_value(parser, "text, csv or binary");
    for (plan->format = FR_COPY_TEXT; plan->format <= FR_COPY_BINARY; plan->format++)
        if (fr_name_equal(name, names[plan->format])) return;
    fr_parse_fail(parser, FR_E_UNSUPPORTED, pos, "`freshet load` and `export` have others.",
                  "COPY has the formats text, csv and binary");
}

static void read_encoding(fr_parser *parser) {
    int32_t pos = parser->at->pos;
    const char *name = fr_parse_value(parser, "an encoding");
    if (!fr_name_equal(name, "utf8") && !fr_name_equal(name, "utf-8"))
        fr_parse_fail(parser, FR_E_UNSUPPORTED, pos, "`freshet load --encoding` reads others.",
                      "COPY takes only UTF-8");
}

static bool read_option(fr_parser *parser, fr_copy_plan *plan, fr_arena *arena) {
    if (fr_accept(parser, "FORMAT") || fr_peek(parser, "CSV|BINARY"))
        read_format(parser, plan);
    else if (fr_accept(parser, "HEADER"))
        plan->has_header = read_switch(parser);
    else if (fr_accept(parser, "DELIMITER"))
        plan->delimiter = read_character(parser, "DELIMITER");
    else if (fr_accept(parser, "QUOTE"))
        plan->quote = read_character(parser, "QUOTE");
    else if (fr_accept(parser, "ESCAPE"))
        plan->escape = read_character(parser, "ESCAPE");
    else if (fr_accept(parser, "NULL AS|NULL"))
        plan->null_text = fr_arena_strdup(arena, fr_parse_string(parser, "the text for NULL"));
    else if (fr_accept(parser, "FORCE_QUOTE *|FORCE QUOTE *"))
        plan->quotes_all = true;
    else if (fr_accept(parser, "ENCODING"))
        read_encoding(parser);
    else
        return false;
    return true;
}

static fr_code read_options(fr_run *run, fr_copy_plan *plan) {
    fr_parser *parser = &run->parser;
    (void)fr_accept(parser, "WITH");
    bool is_bracketed = fr_accept(parser, "(");
    while (read_option(parser, plan, run->out) && (!is_bracketed || fr_accept(parser, ",")))
        continue;
    if (is_bracketed) fr_expect(parser, ")");
    FR_TRY(fr_parse_end(parser));
    bool is_csv = plan->format == FR_COPY_CSV;
    if (!plan->delimiter) plan->delimiter = is_csv ? ',' : '\t';
    if (!plan->quote) plan->quote = '"';
    if (!plan->escape) plan->escape = plan->quote;
    if (!plan->null_text) plan->null_text = is_csv ? "" : "\\N";
    bool is_taken =
        is_csv ? plan->delimiter == plan->quote
               : strchr("\\.abcdefghijklmnopqrstuvwxyz0123456789", plan->delimiter) != NULL;
    if (!is_taken && !strchr(plan->null_text, plan->delimiter)) return FR_OK;
    return fr_fail(run->err, FR_E_INVALID, "Choose another DELIMITER.",
                   "the delimiter '%c' already has a meaning in this format", plan->delimiter);
}

static fr_code plan_insert(fr_run *run, fr_qualified name, const fr_fragments *names,
                           fr_copy_plan *plan) {
    const fr_object *table = NULL;
    fr_columns columns = {0};
    if (run->session->trust == FR_TRUST_READER)
        return fr_fail(run->err, FR_E_DENIED, "Use the agent's --token instead.",
                       "the read-only token cannot run COPY FROM");
    if (run->statement + 1 != run->statements->items + run->statements->count)
        return fr_fail(run->err, FR_E_UNSUPPORTED, "Send what follows it by itself.",
                       "COPY FROM must be the last statement of a query");
    FR_TRY(fr_find_target(run, name, &table));
    FR_EACH (each, *names) {
        size_t index = 0;
        FR_TRY(fr_run_find_column(run, table, *each, &index));
        FR_PUSH(run->arena, columns, table->columns.items[index]);
    }
    FR_EACH (column, table->columns)
        if (names->count == 0 && !column->computed_sql && !column->is_virtual)
            FR_PUSH(run->arena, columns, *column);
    fr_sql *insert = FR_SQL_NEW(run->out, "INSERT INTO %I.%I (", table->schema, table->name);
    FR_EACH (column, columns) {
        FR_SQL(insert, "%V%I", column == columns.items ? "" : ", ", column->name);
        FR_PUSH(run->out, run->result.rows.fields,
                {fr_arena_strdup(run->out, column->name), fr_arena_strdup(run->out, column->type)});
    }
    FR_SQL(insert, ") VALUES (NULL)"); /* which the rows take the place of */
    plan->insert = fr_sql_str(insert);
    return FR_OK;
}

static fr_fragment select_columns(fr_run *run, fr_fragment table, const fr_fragments *names) {
    fr_sql *select = FR_SQL_NEW(run->arena, "SELECT %V", names->count ? "" : "*");
    FR_EACH (name, *names) FR_SQL(select, "%V%I", name == names->items ? "" : ", ", name->text);
    FR_SQL(select, " FROM ");
    int32_t pos = table.pos - (int32_t)select->size;
    return (fr_fragment){fr_arena_printf(run->arena, "%s%s", fr_sql_str(select), table.text), pos};
}

fr_code fr_copy(fr_run *run) {
    fr_parser *parser = &run->parser;
    fr_copy_plan *plan = FR_ARENA_NEW(run->out, fr_copy_plan);
    fr_fragment query = {0};
    fr_qualified table = {0};
    fr_fragments names = {0};
    if (fr_peek(parser, "(")) {
        query = fr_parse_bracketed(parser, "a query");
    } else {
        const fr_token *first = parser->at;
        table = fr_parse_qualified(parser, "a table's name");
        fr_fragment written = fr_parsed_since(parser, first);
        if (fr_peek(parser, "(")) names = fr_parse_names(parser);
        if (!parser->failed) query = select_columns(run, written, &names);
    }
    fr_refuse(parser, "TO '|FROM '|TO PROGRAM|FROM PROGRAM", "COPY with the agent's own files",
              "Use psql's \\copy, or `freshet load` and `freshet export`.");
    bool comes_in = table.name && fr_accept(parser, "FROM STDIN");
    if (!comes_in) fr_expect(parser, "TO STDOUT");
    FR_TRY(read_options(run, plan));
    if (run->rehearsal) return FR_OK;
    run->result.copy = plan;
    return comes_in ? plan_insert(run, table, &names, plan) : fr_run_query(run, query);
}

fr_code fr_session_copy_rows(fr_session *session, const fr_result *copy, const char *json,
                             fr_error *err) {
    fr_arena *arena = fr_arena_new();
    fr_sql *rows = FR_SQL_NEW(arena, "SELECT ");
    for (size_t i = 0; i < copy->rows.fields.count; i++) {
        fr_sql_comma(rows, i);
        fr_pg_cast_text(rows, FR_SQL_NEW(arena, "r[%z]", i + 1), copy->rows.fields.items[i].type);
    }
    FR_SQL(rows, " FROM (SELECT unnest(from_json(%L, '[[\"VARCHAR\"]]')) AS r)", json);
    fr_script script = {.text = copy->copy->insert, .generated = true};
    fr_statement statement = {.script = &script, .text = script.text};
    fr_run run = {.session = session, .statement = &statement, .out = arena, .given_rows = rows};
    fr_code rc = fr_run_statement(&run, err);
    fr_arena_free(arena);
    return rc;
}
