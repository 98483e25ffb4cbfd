#include "session/table_as.h"

#include "core/text.h"
#include "session/jobs.h"
#include "session/roles.h"
#include "session/row_writer.h"

/* The list renames the query's columns, and casts those that it gives a type. */
static fr_code match_by_place(fr_run *run, fr_table_syntax *syntax, const fr_fields *fields,
                              fr_fragments *names) {
    size_t given = 0;
    FR_EACH (column, syntax->columns) given += !column->computed.text;
    if (given != fields->count)
        return fr_fail_at(run->err, FR_E_INVALID, syntax->query.pos,
                          "List each of the query's columns, or none.",
                          "%zu columns are listed, and the query has %zu", given, fields->count);
    FR_EACH (column, syntax->columns) {
        if (column->computed.text) continue;
        if (!column->type.text) column->type = (fr_fragment){fields->items[names->count].type, -1};
        FR_PUSH(run->arena, *names, column->name);
    }
    return FR_OK;
}

static const fr_field *field_called(const fr_fields *fields, const char *name) {
    FR_EACH (field, *fields)
        if (fr_name_equal(field->name, name)) return field;
    return NULL;
}

/* As in Flink: a list of bare names reorders the query's columns. */
static fr_code reorder(fr_run *run, fr_table_syntax *syntax, const fr_fields *fields) {
    FR_EACH (column, syntax->columns) {
        const fr_field *field = field_called(fields, column->name.text);
        if (!field || syntax->columns.count != fields->count)
            return fr_fail_at(run->err, FR_E_INVALID, column->name.pos,
                              "Name the query's columns with AS.",
                              "in the flink dialect a list of names orders the query's columns, "
                              "so it must have each of them and no other");
        column->type = (fr_fragment){field->type, -1};
    }
    return FR_OK;
}

/* As in Flink: the columns that only the list has come first, and the others redefine the query's
 * of the same name. */
static fr_code match_by_name(fr_run *run, fr_table_syntax *syntax, const fr_fields *fields,
                             fr_fragments *names) {
    __typeof__(syntax->columns) listed = syntax->columns;
    FR_EACH (field, *fields) FR_PUSH(run->arena, *names, {field->name, syntax->query.pos});
    if (listed.count > 0 && !listed.items[0].type.text && !listed.items[0].computed.text)
        return reorder(run, syntax, fields);
    syntax->columns = (__typeof__(listed)){0};
    FR_EACH (column, listed)
        if (!field_called(fields, column->name.text)) FR_PUSH(run->arena, syntax->columns, *column);
    FR_EACH (field, *fields) {
        fr_column_syntax column = {{field->name, syntax->query.pos}, {field->type, -1}};
        FR_EACH (given, listed)
            if (fr_name_equal(given->name.text, field->name)) column = *given;
        if (column.computed.text || column.is_virtual)
            return fr_fail_at(run->err, FR_E_INVALID, column.name.pos, "Give it another name.",
                              "the query has a column %s, so that cannot be computed or VIRTUAL",
                              field->name);
        FR_PUSH(run->arena, syntax->columns, column);
    }
    return FR_OK;
}

static const fr_sql *select_of(const fr_run *run, const fr_table_as *query) {
    return FR_SQL_NEW(run->arena, "SELECT * FROM (%V)", query->vetted->sql);
}

fr_code fr_table_as_read(fr_run *run, fr_table_syntax *syntax, fr_table_as *out) {
    *out = (fr_table_as){.text = syntax->query};
    fr_fields fields;
    run->may_read_sinks = true;
    FR_TRY(fr_run_vet(run, fr_vet_query, syntax->query, false, &out->vetted));
    FR_TRY(fr_run_describe(run, select_of(run, out), &fields));
    bool by_name = fr_text_equal(run->session->settings.dialect, "flink");
    bool lists_values = false;
    FR_EACH (column, syntax->columns) lists_values |= !column->computed.text;
    return (lists_values && !by_name ? match_by_place : match_by_name)(run, syntax, &fields,
                                                                       &out->names);
}

fr_code fr_table_as_run(fr_run *run, const fr_table_as *query, const fr_object *table,
                        const fr_catalog_change *change) {
    const fr_objects *tables = &query->vetted->tables;
    bool is_sink = fr_object_has_connector(table);
    /* Unlike an INSERT, it takes a snapshot of an endless source unless streaming is asked for. */
    const char *reason =
        is_sink || fr_runs_streaming(run) ? fr_job_reason(run, table, tables) : NULL;
    if (reason) {
        fr_write_syntax syntax = {.query = query->text};
        fr_job_insert insert = {&syntax, table, .makes_target = change};
        FR_EACH (name, query->names)
            FR_PUSH(run->arena, insert.columns, *fr_object_column(table, name->text));
        return fr_job_create(run, &insert, reason);
    }
    FR_TRY(fr_refuse_reading_sinks(run, tables, query->text.pos));
    return fr_fill_new_table(run, table, &query->names, select_of(run, query), change);
}
