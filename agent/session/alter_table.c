/* ALTER TABLE and ALTER VIEW. */
#include "core/text.h"
#include "ingest/validate.h"
#include "session/handlers.h"
#include "session/readers.h"
#include "session/row_writer.h"
#include "session/table_definition.h"
#include "session/undo.h"
#include "session/vendor_statements.h"

void fr_change_add_column(fr_run *run, fr_catalog_change *change, const fr_column *column) {
    FR_PUSH(run->arena, change->column_changes,
            {FR_COLUMN_ADD, column->name, column->type,
             column->computed_sql ? column->computed_sql : column->default_sql});
}

/* The stored rows as they would be after the change. */
static const fr_sql *altered_rows(const fr_run *run, const fr_object *before,
                                  const fr_catalog_change *change) {
    fr_sql *rows = FR_SQL_NEW(run->arena, "");
    fr_table_sql_current(rows, before->table);
    FR_EACH (each, change->column_changes) {
        if (each->kind == FR_COLUMN_ADD)
            rows = FR_SQL_NEW(run->arena, "(SELECT *, CAST(%V AS %V) AS %I FROM %S)",
                              each->fill ? each->fill : "NULL", each->type, each->name, rows);
        if (each->kind == FR_COLUMN_RENAME)
            rows = FR_SQL_NEW(run->arena, "(SELECT * RENAME (%I AS %I) FROM %S)", each->name,
                              each->new_name, rows);
    }
    return rows;
}

static fr_code count_rows(fr_run *run, const fr_sql *select, int64_t *count) {
    return fr_run_outcome(run, select, fr_conn_query_int(run->conn, select, count, run->err));
}

static fr_code check_rows(fr_run *run, const fr_object *before, const fr_catalog_change *change) {
    const fr_object *after = change->put.items[0];
    const fr_sql *rows = altered_rows(run, before, change);
    bool new_key = after->primary_key.count != before->primary_key.count;
    int64_t count = 0;
    FR_EACH (column, after->columns) {
        const fr_column *old = fr_object_column(before, column->name);
        bool keyed = fr_is_key_column(after, column->name),
             was_keyed = fr_is_key_column(before, column->name);
        new_key |= keyed && !was_keyed;
        if (!(column->not_null || keyed) || (old && (old->not_null || was_keyed))) continue;
        FR_TRY(count_rows(
            run,
            FR_SQL_NEW(run->arena, "SELECT count(*) FROM %S WHERE %I IS NULL", rows, column->name),
            &count));
        if (count > 0)
            return fr_fail(run->err, FR_E_DATA, "Give it a DEFAULT, or mend those rows first.",
                           "%s may not be NULL, and would be in %lld stored row%s", column->name,
                           (long long)count, count == 1 ? "" : "s");
    }
    if (!new_key || after->primary_key.count == 0) return FR_OK;
    fr_sql *repeats =
        FR_SQL_NEW(run->arena, "SELECT count(*) FROM (SELECT 1 FROM %S GROUP BY ", rows);
    fr_sql_names(repeats, &after->primary_key);
    FR_SQL(repeats, " HAVING count(*) > 1)");
    FR_TRY(count_rows(run, repeats, &count));
    if (count == 0) return FR_OK;
    return fr_fail(run->err, FR_E_DATA, "Delete the repeats first.",
                   "%lld value%s of the new primary key would have more than one row",
                   (long long)count, count == 1 ? "" : "s");
}

fr_code fr_table_put_altered(fr_run *run, const fr_object *before, fr_catalog_change *change) {
    FR_TRY(check_rows(run, before, change));
    if (before->table && !fr_table_get_spec(before->table)->stamped &&
        fr_table_spec_for(run->arena, change->put.items[0]).stamped)
        FR_PUSH(run->arena, change->column_changes, {FR_COLUMN_STAMP, FR_ROW_WATERMARK});
    if (change->column_changes.count > 0) {
        change->altered = before->table;
        FR_TRY(fr_readers_follow(run, change, false));
    }
    FR_TRY(fr_enter_table_zone(run, change->put.items[0]));
    FR_TRY(fr_leave_table_zone(run, fr_run_change(run, change)));
    FR_EACH (each, change->column_changes)
        if (each->kind == FR_COLUMN_DROP) fr_journal_final(run, before);
    return FR_OK;
}

typedef struct alteration {
    fr_run *run;
    fr_parser *parser;
    fr_object *table;
    fr_table_syntax syntax;
    fr_catalog_change change;
} alteration;

static fr_code add_elements(alteration *a) {
    bool if_missing = false;
    if (fr_peek(a->parser, "COLUMNS (")) a->parser->at++;
    if (fr_peek(a->parser, "(")) {
        fr_parse_table_elements(a->parser, &a->syntax);
    } else {
        do {
            (void)fr_accept(a->parser, "COLUMN");
            if_missing |= fr_accept(a->parser, "IF NOT EXISTS");
            fr_parse_table_element(a->parser, &a->syntax);
        } while (fr_accept(a->parser, ", ADD|,"));
    }
    FR_TRY(fr_parse_end(a->parser));
    size_t kept = 0, first = a->table->columns.count;
    FR_EACH (column, a->syntax.columns) {
        if (if_missing && fr_object_column(a->table, column->name.text))
            fr_run_notice(a->run, "the column %s already exists", column->name.text);
        else
            a->syntax.columns.items[kept++] = *column;
    }
    a->syntax.columns.count = kept;
    FR_TRY(fr_table_define(a->run, a->table, &a->syntax));
    for (size_t i = first; i < a->table->columns.count; i++)
        fr_change_add_column(a->run, &a->change, &a->table->columns.items[i]);
    return FR_OK;
}

static fr_code read_column(alteration *a, fr_fragment *name, fr_column **column) {
    size_t index = 0;
    name->pos = a->parser->at->pos;
    name->text = fr_parse_name(a->parser, "a column's name");
    if (a->parser->failed) return FR_E_SYNTAX;
    FR_TRY(fr_run_find_column(a->run, a->table, *name, &index));
    *column = &a->table->columns.items[index];
    return FR_OK;
}

static fr_code check_not_partition(const alteration *a, fr_fragment name) {
    fr_strings partitions = fr_table_partition_columns(a->run->arena, a->table);
    FR_EACH (partition, partitions)
        if (fr_name_equal(*partition, name.text))
            return fr_fail_at(a->run->err, FR_E_CONFLICT, name.pos,
                              "Give the whole new definition with CREATE OR ALTER TABLE.",
                              "the table is partitioned by %s", name.text);
    return FR_OK;
}

static fr_code drop_column(alteration *a) {
    fr_run *run = a->run;
    fr_columns *columns = &a->table->columns;
    if (fr_accept(a->parser, "IF EXISTS") && fr_token_is_name(a->parser->at) &&
        !fr_object_column(a->table, a->parser->at->text)) {
        fr_run_notice(run, "the column %s does not exist", (a->parser->at++)->text);
        return FR_OK;
    }
    fr_fragment name;
    fr_column *column = NULL;
    FR_TRY(read_column(a, &name, &column));
    FR_TRY(check_not_partition(a, name));
    if (fr_is_key_column(a->table, name.text))
        return fr_fail_at(run->err, FR_E_CONFLICT, name.pos,
                          "Run ALTER TABLE … DROP PRIMARY KEY first.",
                          "%s is part of the primary key", name.text);
    if (columns->count == 1)
        return fr_fail_at(run->err, FR_E_INVALID, name.pos, "Drop the table instead.",
                          "%s is the table's only column", name.text);
    FR_PUSH(run->arena, a->change.column_changes, {FR_COLUMN_DROP, column->name});
    for (columns->count--; column < columns->items + columns->count; column++) *column = column[1];
    return fr_table_check_expressions(run, a->table, name.pos);
}

static fr_code drop_elements(alteration *a) {
    if (fr_accept(a->parser, "PRIMARY KEY")) {
        a->table->primary_key = (fr_strings){0};
        return FR_OK;
    }
    if (fr_accept(a->parser, "WATERMARK")) {
        fr_settings_set(a->run->arena, &a->table->properties, FR_PROPERTY_WATERMARK_COLUMN, NULL);
        fr_settings_set(a->run->arena, &a->table->properties, FR_PROPERTY_WATERMARK_SQL, NULL);
        return FR_OK;
    }
    (void)fr_accept(a->parser, "COLUMNS|COLUMN");
    bool bracketed = fr_accept(a->parser, "(");
    do FR_TRY(drop_column(a));
    while (fr_accept(a->parser, ", DROP COLUMN|, DROP|,"));
    if (bracketed) fr_expect(a->parser, ")");
    return FR_OK;
}

static fr_code rename_column(alteration *a) {
    fr_run *run = a->run;
    fr_fragment name;
    fr_column *column = NULL;
    FR_TRY(read_column(a, &name, &column));
    fr_expect(a->parser, "TO");
    fr_fragment to = {.pos = a->parser->at->pos};
    to.text = fr_parse_name(a->parser, "the new name");
    FR_TRY(fr_parse_end(a->parser));
    FR_TRY(fr_check_new_name(run, to));
    FR_TRY(check_not_partition(a, name));
    const fr_column *taken = fr_object_column(a->table, to.text);
    if (taken && taken != column)
        return fr_fail_at(run->err, FR_E_EXISTS, to.pos, "Choose another name.",
                          "there is a column %s already", to.text);
    FR_PUSH(run->arena, a->change.column_changes,
            {FR_COLUMN_RENAME, column->name, .new_name = to.text});
    FR_EACH (key, a->table->primary_key)
        if (fr_name_equal(*key, name.text)) *key = to.text;
    if (fr_name_equal(fr_settings_get(&a->table->options, "retention.column"), name.text))
        fr_settings_set(run->arena, &a->table->options, "retention.column", to.text);
    if (fr_object_is_raw(a->table) && !column->metadata_key && !column->computed_sql)
        fr_run_notice(run, "from now on the column is filled from the field %s of each message",
                      to.text);
    column->name = to.text;
    return fr_table_check_expressions(run, a->table, name.pos);
}

static fr_code change_column(alteration *a) {
    fr_parser *parser = a->parser;
    fr_fragment name;
    fr_column *column = NULL;
    if (fr_peek(parser, "WATERMARK FOR")) return add_elements(a);
    (void)fr_accept(parser, "COLUMN");
    FR_TRY(read_column(a, &name, &column));
    if (fr_accept(parser, "SET DEFAULT")) {
        fr_fragment value = fr_parse_until(parser, "", "an expression");
        FR_TRY(fr_parse_end(parser));
        return fr_column_set_default(a->run, a->table, column, value);
    }
    if (fr_accept(parser, "DROP DEFAULT"))
        column->default_sql = NULL;
    else if (fr_accept(parser, "SET NOT NULL"))
        column->not_null = true;
    else if (fr_accept(parser, "DROP NOT NULL"))
        column->not_null = false;
    else if (!fr_accept_comment(parser, &column->comment) && parser->at != parser->end &&
             (!fr_peek(parser, "SET|DROP") || fr_peek(parser, "SET DATA|SET TYPE")))
        fr_parse_fail(parser, FR_E_UNSUPPORTED, parser->at->pos,
                      "Add a column of the new type, fill it with UPDATE, and drop this one.",
                      "changing a column's type is not supported");
    else if (!column->comment)
        fr_parse_unexpected(parser, NULL);
    return FR_OK;
}

static fr_code put_with_options(fr_run *run, const fr_object *before, fr_object *after,
                                const fr_table_syntax *syntax) {
    FR_TRY(fr_parse_end(&run->parser));
    FR_TRY(fr_table_set_options(run, after, before, syntax));
    return fr_run_put_altered(run, after);
}

fr_code fr_alter_common(fr_run *run, const fr_object *object, bool *done) {
    fr_parser *parser = &run->parser;
    fr_object *after = fr_object_copy(run->arena, object);
    fr_table_syntax syntax = {0};
    bool has_options = object->kind != FR_OBJECT_VIEW;
    *done = true;
    if (object->kind == FR_OBJECT_TABLE &&
        fr_peek(parser, "SET CHANGE_TRACKING|SET DATA_RETENTION_TIME_IN_DAYS")) {
        parser->at++;
        (void)fr_accept_dynamic_clause(parser, &syntax);
        fr_notice_ignored_clauses(run, &syntax);
        return put_with_options(run, object, after, &syntax);
    }
    if (fr_accept(parser, "RENAME TO")) return fr_run_rename(run, object);
    if (fr_peek(parser, "SET COMMENT") && object->kind != FR_OBJECT_DYNAMIC_TABLE) {
        parser->at++;
        (void)fr_accept_comment(parser, &after->comment);
        FR_TRY(fr_parse_end(parser));
        return fr_run_put_altered(run, after);
    }
    if (has_options && (fr_accept(parser, "SET PROPERTIES|SET TBLPROPERTIES") ||
                        (fr_peek(parser, "SET (") && fr_accept(parser, "SET")))) {
        fr_parse_options(parser, &syntax.options);
        return put_with_options(run, object, after, &syntax);
    }
    if (has_options && fr_accept(parser, "RESET|UNSET PROPERTIES|UNSET TBLPROPERTIES")) {
        fr_fragments keys = fr_parse_option_keys(parser);
        FR_EACH (key, keys) {
            key->text = fr_vendor_option_name(key->text);
            if (!fr_settings_get(&object->options, key->text))
                fr_run_notice(run, "'%s' was not set", key->text);
            fr_settings_set(run->arena, &after->options, key->text, NULL);
        }
        return put_with_options(run, object, after, &syntax);
    }
    *done = false;
    return FR_OK;
}

fr_code fr_alter_start(fr_run *run, fr_object_kind kind, unsigned flags, const fr_object **out) {
    if (fr_accept(&run->parser, "IF EXISTS")) flags |= FR_FIND_OR_NULL;
    fr_qualified name = fr_parse_qualified(&run->parser, "a name");
    *out = NULL;
    return run->parser.failed ? run->err->code : fr_run_find(run, kind, name, flags, out);
}

static fr_code alter_view(fr_run *run, const fr_object *view) {
    bool done = false;
    fr_refuse(&run->parser, "AS", "ALTER VIEW … AS", "Write CREATE OR REPLACE VIEW.");
    FR_TRY(fr_alter_common(run, view, &done));
    if (!done) fr_expect(&run->parser, "SET COMMENT");
    return fr_parse_end(&run->parser);
}

fr_code fr_alter_view(fr_run *run) {
    const fr_object *view = NULL;
    FR_TRY(fr_alter_start(run, FR_OBJECT_VIEW, 0, &view));
    return view ? alter_view(run, view) : FR_OK;
}

fr_code fr_alter_table(fr_run *run) {
    fr_parser *parser = &run->parser;
    const fr_object *before = NULL;
    FR_TRY(fr_alter_start(run, FR_OBJECT_TABLE, FR_FIND_ANY_RELATION, &before));
    if (!before) return FR_OK;
    if (before->kind == FR_OBJECT_VIEW) return alter_view(run, before);
    if (before->kind == FR_OBJECT_DYNAMIC_TABLE) return fr_dynamic_table_alter(run, before);
    fr_refuse_vendor_alteration(parser);
    if (fr_accept(parser, "SUSPEND")) return fr_source_suspend(run, before, true);
    if (fr_accept(parser, "RESUME")) return fr_source_suspend(run, before, false);
    if (fr_accept(parser, "SEEK TO")) return fr_source_seek(run, before);
    bool done = false;
    FR_TRY(fr_alter_common(run, before, &done));
    if (done) return FR_OK;

    alteration a = {.run = run, .parser = parser, .table = fr_object_copy(run->arena, before)};
    if (fr_accept(parser, "ADD"))
        FR_TRY(add_elements(&a));
    else if (fr_accept(parser, "DROP"))
        FR_TRY(drop_elements(&a));
    else if (fr_accept(parser, "RENAME COLUMN|RENAME"))
        FR_TRY(rename_column(&a));
    else if (fr_accept(parser, "ALTER|MODIFY|CHANGE"))
        FR_TRY(change_column(&a));
    else
        fr_parse_unexpected(parser, NULL);
    FR_TRY(fr_parse_end(parser));
    FR_TRY(fr_table_set_options(run, a.table, before, &a.syntax));
    a.table->sql = fr_object_create_sql(run->arena, a.table);
    FR_PUSH(run->arena, a.change.put, a.table);
    return fr_table_put_altered(run, before, &a.change);
}
