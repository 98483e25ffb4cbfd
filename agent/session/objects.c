/* Views, functions and comments. */
#include "core/text.h"
#include "session/definition.h"
#include "session/handlers.h"
#include "session/readers.h"
#include "session/vendor_statements.h"

static fr_code compile_and_put(fr_run *run, fr_object *object, fr_fragment body) {
    fr_strings notices = {0};
    object->body = body.text;
    if (fr_object_compile(fr_run_bind_context(run, true), object, &notices, run->err) != FR_OK)
        return fr_run_within(run, body.pos);
    fr_run_notices(run, &notices);
    FR_TRY(fr_check_no_cycle(run, object, body.pos));
    fr_catalog_change change = {0};
    FR_PUSH(run->arena, change.put, object);
    FR_TRY(fr_readers_follow(run, &change, false));
    return fr_run_change(run, &change);
}

fr_code fr_create_view(fr_run *run) {
    fr_parser *parser = &run->parser;
    fr_creation creation = fr_creation_start(run);
    fr_table_syntax view = {0};
    fr_parse_table_elements(parser, &view);
    (void)fr_accept_comment(parser, &view.comment);
    fr_expect(parser, "AS");
    view.query = fr_parse_until(parser, "", "a query");
    FR_TRY(fr_creation_settle(run, FR_OBJECT_VIEW, &creation));
    fr_object *object = creation.object;
    if (!object) return FR_OK;

    fr_strings names = {0};
    FR_EACH (column, view.columns) {
        if (column->type.text || column->computed.text || column->default_value.text)
            return fr_fail_at(run->err, FR_E_SYNTAX, column->name.pos, "Use CAST in the query.",
                              "a view's columns have only names and comments");
        FR_TRY(fr_check_new_name(run, column->name));
        FR_PUSH(run->arena, names, column->name.text);
        fr_settings_set(run->arena, &object->properties,
                        fr_view_comment_key(run->arena, column->name.text), column->comment);
    }
    fr_sql list = fr_sql_start(run->arena);
    fr_sql_names(&list, &names);
    fr_settings_set(run->arena, &object->properties, FR_PROPERTY_COLUMN_LIST, list.text);
    object->comment = view.comment;
    return compile_and_put(run, object, view.query);
}

fr_code fr_create_macro(fr_run *run) {
    fr_parser *parser = &run->parser;
    fr_creation creation = fr_creation_start(run);
    fr_refuse(parser, "AS '", "a function written in Java or Python",
              "Define it in SQL: CREATE FUNCTION name(arguments) AS expression.");
    if (fr_is_vendor_function(parser)) return fr_create_vendor_function(run);
    if (!fr_peek(parser, "(")) fr_expect(parser, "(");
    const fr_token *first = parser->at;
    fr_parse_until(parser, "", "its parameters and its body");
    fr_fragment body = fr_parsed_since(parser, first);
    FR_TRY(fr_creation_settle(run, FR_OBJECT_MACRO, &creation));
    if (!creation.object) return FR_OK;
    if (fr_function_is_built_in(creation.name.name))
        return fr_fail_at(run->err, FR_E_EXISTS, creation.name.pos, "Choose another name.",
                          "%s is a built-in function", creation.name.name);
    return compile_and_put(run, creation.object, body);
}

static fr_code comment_on_column(fr_run *run) {
    fr_parser *parser = &run->parser;

    fr_qualified table = {.pos = parser->at->pos};
    fr_strings parts = {0};
    do FR_PUSH(run->arena, parts, fr_parse_name(parser, "a name"));
    while (parts.count < 4 && fr_accept(parser, "."));
    if (parts.count == 1) fr_expect(parser, ".");
    if (parser->failed) return run->err->code;
    fr_qualified column = {NULL, parts.items[--parts.count], parser->at[-1].pos};
    table.name = parts.items[parts.count - 1];
    if (parts.count > 1)
        table.schema = fr_schema_meant(parser, parts.count == 3 ? parts.items[0] : NULL,
                                       parts.items[parts.count - 2]);
    fr_expect(parser, "IS");
    const char *comment = fr_accept(parser, "NULL") ? NULL : fr_parse_string(parser, "a string");
    FR_TRY(fr_parse_end(parser));

    const fr_object *found = NULL;
    size_t index = 0;
    FR_TRY(fr_run_find(run, FR_OBJECT_TABLE, table, FR_FIND_ANY_RELATION, &found));
    fr_object *object = fr_object_copy(run->arena, found);
    FR_TRY(fr_view_with_columns(run, &found));
    FR_TRY(fr_run_find_column(run, found, (fr_fragment){column.name, column.pos}, &index));
    if (object->kind == FR_OBJECT_VIEW)
        fr_settings_set(run->arena, &object->properties,
                        fr_view_comment_key(run->arena, found->columns.items[index].name), comment);
    else
        object->columns.items[index].comment = comment;
    return fr_run_put_altered(run, object);
}

fr_code fr_comment_on(fr_run *run) {
    fr_parser *parser = &run->parser;
    if (fr_accept(parser, "COLUMN")) return comment_on_column(run);
    fr_object_kind kind = fr_parse_object_kind(parser);
    fr_qualified name = fr_parse_object_name(parser, kind);
    fr_expect(parser, "IS");
    const char *comment = fr_accept(parser, "NULL") ? NULL : fr_parse_string(parser, "a string");
    FR_TRY(fr_parse_end(parser));
    if (kind == FR_OBJECT_SCHEMA && fr_name_equal(name.name, FR_DEFAULT_SCHEMA))
        return fr_fail_at(run->err, FR_E_DENIED, name.pos, "Comment on the tables in it.",
                          "the schema " FR_DEFAULT_SCHEMA " is built in, and takes no comment");
    const fr_object *found = NULL;
    FR_TRY(fr_run_find(run, kind, name, FR_FIND_ANY_RELATION, &found));
    fr_object *object = fr_object_copy(run->arena, found);
    object->comment = comment;
    return fr_run_put_altered(run, object);
}
