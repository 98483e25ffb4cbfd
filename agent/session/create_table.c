/* CREATE [OR REPLACE | OR ALTER] TABLE. */
#include "core/text.h"
#include "session/handlers.h"
#include "session/readers.h"

#include "session/deployment.h"
#include "session/jobs.h"
#include "session/store_options.h"
#include "session/table_as.h"
#include "session/table_definition.h"
#include "store/timeline.h"

static int64_t stored_rows(const fr_run *run, const fr_object *table) {
    const fr_agent *original = run->agent->original;
    if (!original) return fr_point_rows(fr_table_point(table->table));
    const fr_catalog *catalog = fr_catalog_acquire(original->store);
    const fr_object *real = fr_catalog_by_id(catalog, table->id);
    bool same = real && real->table && fr_table_id(real->table) == fr_table_id(table->table);
    int64_t rows = same ? fr_point_rows(fr_table_point(real->table)) : 0;
    fr_catalog_release(catalog);
    return rows;
}

static fr_code check_replace(fr_run *run, const fr_creation *creation, bool force) {
    const fr_object *old = creation->existing;
    int64_t rows = old && fr_object_is_raw(old) ? stored_rows(run, old) : 0;
    if (rows == 0 || force) return FR_OK;
    return fr_fail_at(run->err, FR_E_CONFLICT, creation->name.pos,
                      "CREATE OR ALTER keeps its rows and position. To lose them, end the "
                      "statement with FORCE.",
                      "replacing %s would lose its %lld stored row%s, which its source may no "
                      "longer have",
                      fr_run_label(run, old), (long long)rows, rows == 1 ? "" : "s");
}

static fr_code create(fr_run *run, fr_object *table, const fr_table_as *query) {
    fr_catalog_change change = {0};
    const fr_object *old_job = fr_job_of_table(run, table);
    if (old_job) FR_PUSH(run->arena, change.drop, old_job);
    if (!table->id) table->id = fr_store_new_id(run->agent->store);
    FR_PUSH(run->arena, change.put, table);
    FR_TRY(fr_readers_follow(run, &change, true));
    fr_table_spec spec = fr_table_spec_for(run->arena, table);
    bool is_versioned = table->primary_key.count > 0 &&
                        fr_settings_get(&table->properties, FR_PROPERTY_WATERMARK_COLUMN);
    FR_TRY((is_versioned ? fr_table_create_with_timeline
                         : fr_table_create)(run->conn, &spec, &table->table, run->err));
    fr_code rc =
        query->vetted ? fr_table_as_run(run, query, table, &change) : fr_run_change(run, &change);
    fr_table_release(table->table);
    return rc == FR_OK ? fr_jobs_await_silence(run, &change.drop) : rc;
}

/* Stored columns keep their places, and new ones go last. */
static fr_code alter_to_match(fr_run *run, const fr_creation *creation,
                              const fr_table_syntax *syntax) {
    const fr_object *old = creation->existing;
    fr_object *table = creation->object;
    fr_catalog_change change = {0};
    fr_columns columns = {0};
    FR_EACH (column, old->columns) {
        const fr_column *wanted = fr_object_column(table, column->name);
        if (!wanted) {
            FR_PUSH(run->arena, change.column_changes, {FR_COLUMN_DROP, column->name});
            fr_run_notice(run, "the column %s is dropped, with its values", column->name);
            continue;
        }
        int32_t pos = syntax->columns.items[wanted - table->columns.items].name.pos;
        if (!fr_text_equal(wanted->type, column->type))
            return fr_fail_at(run->err, FR_E_UNSUPPORTED, pos,
                              "Add a column of the new type under another name, or cast it in a "
                              "dynamic table.",
                              "the type of %s cannot change from %s to %s", column->name,
                              column->type, wanted->type);
        if (wanted->computed_sql && !fr_text_equal(wanted->computed_sql, column->computed_sql))
            fr_run_notice(run, "stored rows keep the values that %s has now", column->name);
        if (!fr_text_equal(wanted->name, column->name))
            FR_PUSH(run->arena, change.column_changes,
                    {FR_COLUMN_RENAME, column->name, .new_name = wanted->name});
        FR_PUSH(run->arena, columns, *wanted);
    }
    /* Computed columns are filled from the others, so those must be there first. */
    for (int computed = 0; computed <= 1; computed++) {
        FR_EACH (column, table->columns) {
            if (fr_object_column(old, column->name) || computed != (column->computed_sql != NULL))
                continue;
            fr_change_add_column(run, &change, column);
            FR_PUSH(run->arena, columns, *column);
        }
    }
    for (size_t i = 0; i < columns.count; i++) {
        if (columns.items[i].name == table->columns.items[i].name) continue;
        /* An INSERT without a column list would put its values in the wrong places. */
        if (!fr_object_is_raw(table))
            return fr_fail_at(run->err, FR_E_UNSUPPORTED, syntax->columns.items[i].name.pos,
                              "Keep the stored columns in their order, and list new ones last, "
                              "computed ones after the others.",
                              "columns cannot change places: %s belongs here",
                              columns.items[i].name);
        fr_run_notice(run, "stored columns keep their order, and new ones go last");
    }
    table->columns = columns;
    table->table = old->table;
    FR_PUSH(run->arena, change.put, table);
    return fr_table_put_altered(run, old, &change);
}

static fr_code keep(fr_run *run, const fr_object *table, const fr_table_syntax *syntax) {
    FR_TRY(fr_table_renew_secrets(run, table, &syntax->options));
    const fr_object *job = fr_job_of_table(run, table);
    if (!job) return FR_OK;
    fr_deployment_report(run, job, "unchanged", NULL);
    fr_deployment_name(run, job);
    return fr_job_keep(run, job);
}

static fr_code define(fr_run *run, fr_object *table, const fr_object *altered,
                      fr_table_syntax *syntax, fr_table_as *query) {
    bool is_like = syntax->like.base.name != NULL;
    if (run->create.or_alter && (is_like || syntax->query.text))
        return fr_fail_at(run->err, FR_E_UNSUPPORTED,
                          is_like ? syntax->like.base.pos : syntax->query.pos,
                          "Write CREATE OR REPLACE.", "CREATE OR ALTER TABLE does not take %s",
                          is_like ? "LIKE" : "a query");
    FR_TRY(fr_adopt_store_table(run, table, syntax));
    if (syntax->query.text) FR_TRY(fr_table_as_read(run, syntax, query));
    FR_EACH (option, syntax->options)
        if (syntax->query.text && fr_text_equal(option->key, "connector"))
            fr_settings_set(run->arena, &table->properties, FR_PROPERTY_ROLE, "sink");
    table->comment = syntax->comment;
    FR_TRY((is_like ? fr_table_define_like : fr_table_define)(run, table, syntax));
    FR_TRY(fr_table_set_options(run, table, altered, syntax));
    fr_notice_ignored_clauses(run, syntax);
    if (is_like) table->sql = fr_object_create_sql(run->arena, table);
    return FR_OK;
}

fr_code fr_create_table(fr_run *run) {
    fr_creation creation = fr_creation_start(run);
    fr_table_syntax syntax = {0};
    fr_table_as query = {0};
    fr_parse_table(&run->parser, &syntax);
    creation.options = &syntax.options;
    creation.last -= syntax.force;
    FR_TRY(fr_creation_settle(run, FR_OBJECT_TABLE, &creation));
    if (creation.unchanged) return keep(run, creation.unchanged, &syntax);
    fr_object *table = creation.object;
    if (!table) return FR_OK;
    const fr_object *altered = run->create.or_alter ? creation.existing : NULL;
    FR_TRY(define(run, table, altered, &syntax, &query));
    if (altered) return alter_to_match(run, &creation, &syntax);
    FR_TRY(check_replace(run, &creation, syntax.force));
    return create(run, table, &query);
}

/* Flink's spelling for a table that must exist. */
fr_code fr_replace_table(fr_run *run) {
    fr_parser ahead = run->parser;
    const fr_object *existing = NULL;
    fr_qualified name = fr_parse_qualified(&ahead, "a table's name");
    if (ahead.failed) return run->err->code;
    FR_TRY(fr_run_find(run, FR_OBJECT_TABLE, name, FR_FIND_HERE, &existing));
    run->create.or_replace = true;
    run->create.kind = run->parser.at - 1;
    return fr_create_table(run);
}
