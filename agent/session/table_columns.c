/* A table's columns, key and watermark. */
#include <string.h>

#include "core/text.h"
#include "ingest/validate.h"
#include "language/vendor/syntax.h"
#include "session/table_definition.h"
#include "store/watermark.h"

fr_table_spec fr_table_spec_for(fr_arena *arena, const fr_object *table) {
    fr_table_spec spec = {0};
    spec.stamped = fr_settings_get(&table->properties, FR_PROPERTY_WATERMARK_COLUMN) != NULL;
    FR_EACH (column, table->columns) FR_PUSH(arena, spec.columns, {column->name, column->type});
    return spec;
}

const char *fr_type_replace(fr_arena *arena, const char *type, const char *from, const char *to) {
    fr_tokens tokens;
    fr_error ignored;
    if (fr_lex(type, arena, &tokens, &ignored) != FR_OK) return type;
    fr_splice text = fr_splice_start(arena, type, NULL);
    int32_t copied = 0;
    FR_EACH (token, tokens) {
        if (!fr_token_is_name(token) || !fr_text_equal(token->text, from) ||
            (token[1].kind != FR_TOKEN_END && !fr_token_in(token + 1, ", ) [")))
            continue;
        fr_splice_copy(&text, copied, token->pos);
        FR_SQL(fr_splice_insert(&text, copied), "%V", to);
        copied = token->end;
    }
    fr_splice_copy(&text, copied, (int32_t)strlen(type));
    return copied > 0 ? fr_sql_str(&text.text) : type;
}

fr_code fr_column_set_type(fr_run *run, fr_column *column, fr_fragment type) {
    if (type.pos < 0) { /* not the user's words, but DuckDB's own for a query's column */
        column->type = fr_type_replace(run->arena, type.text, "NULL", "INTEGER");
        return FR_OK;
    }
    fr_dialect dialect = fr_dialect_named(run->session->settings.dialect);
    column->declared_type = fr_vendor_type(type.text, dialect, run->arena);
    if (fr_bind_type(run->conn, column->declared_type, run->arena, &column->type, run->err) ==
        FR_OK)
        return FR_OK;
    return fr_run_within(run, type.pos);
}

/* An expression that is kept with the table, and sees one row at a time. */
static fr_code vet_stored(fr_run *run, fr_object *table, fr_fragment expression, const char *what,
                          const char **sql) {
    const fr_vetted *vetted = NULL;
    run->row_columns = table->columns;
    FR_TRY(fr_run_vet(run, fr_vet_expression, expression, true, &vetted));
    if (vetted->has_aggregate || (vetted->facts & FR_FACT_SUBQUERY))
        return fr_fail_at(run->err, FR_E_INVALID, expression.pos, "Compute it in a dynamic table.",
                          "%s cannot hold an aggregate, a window function, UNNEST or a subquery",
                          what);
    FR_EACH (name, vetted->reads) FR_PUSH(run->arena, table->reads, *name);
    *sql = vetted->sql;
    return FR_OK;
}

fr_code fr_column_set_default(fr_run *run, fr_object *table, fr_column *column, fr_fragment value) {
    if (column->computed_sql || column->metadata_key)
        return fr_fail_at(run->err, FR_E_INVALID, value.pos, "Leave the DEFAULT out.",
                          "a computed or METADATA column cannot have a default");
    FR_TRY(vet_stored(run, table, value, "a default", &column->default_sql));
    const fr_sql *trial = FR_SQL_NEW(run->arena, "SELECT CAST(CAST(%V AS %V) AS VARCHAR)",
                                     column->default_sql, column->type);
    fr_code rc = fr_conn_query(run->conn, trial, run->arena, &(fr_rows){0}, run->err);
    return fr_run_outcome(run, trial, rc) == FR_OK ? FR_OK : fr_run_blame(run, value.pos);
}

static fr_code type_of(fr_run *run, const fr_object *table, const char *expression,
                       bool sees_computed, const char **type) {
    fr_sql *select =
        FR_SQL_NEW(run->arena, "SELECT %V FROM (SELECT 1 AS " FR_HIDDEN_PREFIX "one", expression);
    FR_EACH (column, table->columns)
        if (column->type && (sees_computed || !column->computed_sql))
            FR_SQL(select, ", CAST(NULL AS %V) AS %I", column->type, column->name);
    FR_SQL(select, ")");
    fr_fields fields;
    FR_TRY(fr_run_describe(run, select, &fields));
    if (fields.count != 1)
        return fr_fail(run->err, FR_E_INVALID, NULL, "the expression must give one value");
    *type = fields.items[0].type;
    return FR_OK;
}

static fr_code define_computed(fr_run *run, const fr_object *table, fr_column *column,
                               int32_t pos) {
    const char *type = NULL;
    if (column->type)
        column->computed_sql = fr_sql_str(
            FR_SQL_NEW(run->arena, "CAST(%V AS %V)", column->computed_sql, column->type));
    if (type_of(run, table, column->computed_sql, false, &type) != FR_OK) {
        fr_error cause = *run->err;
        bool needs_computed = type_of(run, table, column->computed_sql, true, &type) == FR_OK;
        *run->err = cause;
        if (needs_computed)
            fr_error_hint(run->err, "A computed column cannot use another: repeat its expression.");
        return fr_run_blame(run, pos);
    }
    if (fr_type_replace(run->arena, type, "NULL", "") != type)
        return fr_fail_at(run->err, FR_E_INVALID, pos, "Write CAST(NULL AS type).",
                          "the type of %s cannot be told", column->name);
    column->type = type;
    return FR_OK;
}

static bool is_call_of(const fr_run *run, const char *text, const char *function) {
    fr_tokens tokens;
    return text && fr_lex(text, run->arena, &tokens, &(fr_error){0}) == FR_OK &&
           tokens.count == 4 && fr_token_is(tokens.items, function) &&
           fr_token_is(tokens.items + 1, "(");
}

static fr_code define_column(fr_run *run, fr_object *table, const fr_column_syntax *syntax) {
    fr_fragment name = syntax->name;
    FR_TRY(fr_check_new_name(run, name));
    if (fr_object_column(table, name.text))
        return fr_fail_at(run->err, FR_E_EXISTS, name.pos, "Give it another name.",
                          "%s already has a column %s", fr_run_label(run, table), name.text);
    if (!syntax->type.text && !syntax->computed.text)
        return fr_fail_at(run->err, FR_E_SYNTAX, name.pos, "Write a type such as BIGINT or STRING.",
                          "the column %s has no type", name.text);
    if (syntax->computed.text && syntax->metadata_key)
        return fr_fail_at(run->err, FR_E_INVALID, name.pos, "Make them two columns.",
                          "%s cannot be both computed and METADATA", name.text);
    fr_column column = {.name = name.text,
                        .comment = syntax->comment,
                        .metadata_key = syntax->metadata_key,
                        .is_virtual = syntax->is_virtual,
                        .not_null = syntax->not_null};
    if (syntax->type.text) FR_TRY(fr_column_set_type(run, &column, syntax->type));
    if (syntax->computed.text) column.computed_sql = "NULL"; /* until every column has its type */
    if (syntax->default_value.text)
        FR_TRY(fr_column_set_default(run, table, &column, syntax->default_value));
    FR_PUSH(run->arena, table->columns, column);
    return FR_OK;
}

static fr_code define_key(fr_run *run, fr_object *table, const fr_fragments *key) {
    if (key->count > 0 && table->primary_key.count > 0)
        return fr_fail_at(run->err, FR_E_EXISTS, key->items[0].pos, "Drop that one first.",
                          "%s has a primary key already", fr_run_label(run, table));
    if (key->count > 0 &&
        fr_dialect_named(run->session->settings.dialect) & (FR_DIALECT_SNOWFLAKE | FR_DIALECT_HIVE))
        fr_run_notice(run, "here a PRIMARY KEY is kept: a row replaces the one that has its key. "
                           "Leave it out to keep every row");
    FR_EACH (name, *key) {
        size_t index = 0;
        FR_TRY(fr_run_find_column(run, table, *name, &index));
        fr_column *column = &table->columns.items[index];
        FR_EACH (other, table->primary_key)
            if (*other == column->name)
                return fr_fail_at(run->err, FR_E_INVALID, name->pos, "Name it once.",
                                  "%s is in the key twice", name->text);
        FR_PUSH(run->arena, table->primary_key, column->name);
    }
    return FR_OK;
}

static bool is_time(const char *type) {
    return fr_text_starts(type, "TIMESTAMP") && !fr_type_is_nested(type);
}

static fr_code define_watermark(fr_run *run, fr_object *table, const fr_table_syntax *syntax) {
    size_t index = 0;
    const char *sql = NULL, *type = NULL;
    FR_TRY(fr_run_find_column(run, table, syntax->watermark_column, &index));
    const fr_column *column = &table->columns.items[index];
    if (!is_time(column->type))
        return fr_fail_at(run->err, FR_E_INVALID, syntax->watermark_column.pos,
                          "Add a computed column that turns it into one, and name that.",
                          "a watermark needs a TIMESTAMP column, and %s is %s", column->name,
                          column->type);
    if (fr_column_is_arrival_time(column))
        return fr_fail_at(run->err, FR_E_INVALID, syntax->watermark_column.pos,
                          "Leave the WATERMARK out: windows on it close by the clock.",
                          "%s is processing time, which is never late", column->name);
    if (is_call_of(run, syntax->watermark.text, "SOURCE_WATERMARK")) {
        sql = fr_sql_str(FR_SQL_NEW(run->arena, "(%I - INTERVAL 180 MILLISECOND)", column->name));
        fr_run_notice(run,
                      "no connector sends watermarks of its own, so SOURCE_WATERMARK() is %s less "
                      "180 milliseconds",
                      column->name);
    } else {
        FR_TRY(vet_stored(run, table, syntax->watermark, "a watermark", &sql));
    }
    if (type_of(run, table, sql, true, &type) != FR_OK)
        return fr_run_blame(run, syntax->watermark.pos);
    if (!is_time(type))
        return fr_fail_at(run->err, FR_E_INVALID, syntax->watermark.pos,
                          "Write it as column - INTERVAL '5' SECOND.",
                          "a watermark must be a TIMESTAMP, and this is %s", type);
    fr_settings_set(run->arena, &table->properties, FR_PROPERTY_WATERMARK_COLUMN, column->name);
    fr_settings_set(run->arena, &table->properties, FR_PROPERTY_WATERMARK_SQL, sql);
    return FR_OK;
}

static fr_code define_partitions(fr_run *run, fr_object *table, const fr_fragments *names) {
    fr_sql list = fr_sql_start(run->arena);
    FR_EACH (name, *names) {
        size_t index = 0;
        FR_TRY(fr_run_find_column(run, table, *name, &index));
        if (strchr(name->text, ';'))
            return fr_fail_at(run->err, FR_E_INVALID, name->pos, "Give it another name.",
                              "the name of a partition column cannot hold a semicolon");
        FR_SQL(&list, "%V%V", list.size ? ";" : "", table->columns.items[index].name);
    }
    if (list.size)
        fr_settings_set(run->arena, &table->properties, FR_PROPERTY_PARTITIONED_BY, list.text);
    return FR_OK;
}

fr_code fr_table_define(fr_run *run, fr_object *table, const fr_table_syntax *syntax) {
    size_t first = table->columns.count;
    FR_EACH (column, syntax->columns) FR_TRY(define_column(run, table, column));
    for (size_t i = 0; i < syntax->columns.count; i++) {
        fr_fragment computed = syntax->columns.items[i].computed;
        fr_column *column = &table->columns.items[first + i];
        if (!computed.text) continue;
        if (is_call_of(run, computed.text, "PROCTIME"))
            column->computed_sql = FR_ARRIVAL_TIME_SQL;
        else
            FR_TRY(vet_stored(run, table, computed, "a computed column", &column->computed_sql));
        FR_TRY(define_computed(run, table, column, computed.pos));
    }
    FR_TRY(define_key(run, table, &syntax->primary_key));
    if (syntax->watermark.text) FR_TRY(define_watermark(run, table, syntax));
    return define_partitions(run, table, &syntax->partitioned_by);
}

fr_code fr_table_check_expressions(fr_run *run, const fr_object *table, int32_t pos) {
    const char *type = NULL;
    FR_EACH (column, table->columns)
        if (column->computed_sql &&
            type_of(run, table, column->computed_sql, false, &type) != FR_OK)
            return fr_fail_at(run->err, FR_E_CONFLICT, pos, "Drop that column first.",
                              "the computed column %s needs this column", column->name);
    const char *watermark = fr_settings_get(&table->properties, FR_PROPERTY_WATERMARK_SQL);
    const char *column = fr_settings_get(&table->properties, FR_PROPERTY_WATERMARK_COLUMN);
    if (watermark &&
        (!fr_object_column(table, column) || type_of(run, table, watermark, true, &type) != FR_OK))
        return fr_fail_at(run->err, FR_E_CONFLICT, pos, "Run ALTER TABLE … DROP WATERMARK first.",
                          "the watermark needs this column");
    return FR_OK;
}
