/* Vets the names in FROM clauses, and reads tables at the versions that are asked for. */
#include "binder/functions.h"
#include "binder/passage.h"
#include "core/text.h"
#include "store/changes.h"
#include "store/progress.h"

#include <inttypes.h>
#include <string.h>

static fr_code no_such_table(const fr_passage *passage, const fr_strings *path, const char *near,
                             int32_t pos) {
    const fr_bind_context *context = passage->vetter->context;
    const char *name = fr_path_last(path);
    if (!near) near = fr_lookup_nearest(context->catalog, FR_OBJECT_TABLE, name, context->arena);
    const char *hint = "SHOW TABLES lists the tables.";
    if (near) hint = fr_arena_printf(context->arena, "Did you mean %s?", near);
    if (strpbrk(name, "./"))
        hint = "A query cannot read a file. Create a table with the filesystem connector.";
    return fr_fail_at(passage->vetter->err, FR_E_NOT_FOUND, pos, hint, "table %s does not exist",
                      fr_path_text(context->arena, path));
}

/* It must exist: DuckDB would take an unknown freshet.x for the name of a file. */
static fr_code vet_system_view(const fr_passage *passage, const fr_from *from) {
    const fr_vetter *vetter = passage->vetter;
    fr_arena *arena = vetter->context->arena;
    fr_rows views;
    FR_TRY(fr_conn_query(vetter->context->conn,
                         FR_SQL_NEW(arena,
                                    "SELECT view_name FROM duckdb_views() WHERE schema_name = %L",
                                    FR_SYSTEM_SCHEMA),
                         arena, &views, vetter->err));
    fr_nearest nearest = {.word = fr_path_last(&from->path)};
    for (size_t i = 0; i < views.count; i++) {
        fr_nearest_offer(&nearest, fr_rows_text(&views, i, 0));
        if (!fr_name_equal(fr_rows_text(&views, i, 0), nearest.word)) continue;
        if (!vetter->for_dynamic_table) return FR_OK;
        return fr_fail_at(vetter->err, FR_E_UNSUPPORTED, from->pos,
                          "Copy its rows into a table with a task, and read that table.",
                          "a dynamic table cannot read " FR_SYSTEM_SCHEMA
                          ".%s, which has no versions",
                          nearest.word);
    }
    const char *near =
        nearest.best ? fr_arena_printf(arena, FR_SYSTEM_SCHEMA ".%s", nearest.best) : NULL;
    return no_such_table(passage, &from->path, near, from->pos);
}

static void print_column_names(fr_sql *sql, const fr_object *object) {
    for (size_t i = 0; i < object->columns.count; i++) {
        fr_sql_comma(sql, i);
        FR_SQL(sql, "%I", object->columns.items[i].name);
    }
}

static fr_code replace_object(fr_passage *passage, const fr_from *from, const fr_object *object,
                              const fr_sql *select) {
    if (!from->alias) FR_PUSH(passage->vetter->context->arena, passage->renamed, object);
    return fr_passage_replace_table(passage, from, select);
}

static fr_code vet_view(fr_passage *passage, const fr_from *from, const fr_object *view) {
    fr_vetter *vetter = passage->vetter;
    fr_vetter before = *vetter;
    fr_passage inner = {.text = view->engine_sql, .schema = view->search_schema};
    const char *sql;
    fr_code rc = fr_walk_inner(passage, from->pos, &inner, &sql);
    if (rc == FR_E_LIMIT) return rc;
    if (rc != FR_OK) return fr_error_context(vetter->err, "in the view %s", view->name);
    vetter->aggregates = before.aggregates;
    vetter->may_close |= fr_closes_windows(vetter->context, view->dialect, view->body);
    if (vetter->tables_replaced == before.tables_replaced &&
        vetter->clocks_replaced == before.clocks_replaced)
        return FR_OK;
    fr_sql *select = FR_SQL_NEW(vetter->context->arena, "(SELECT * FROM (%V) AS t", sql);
    if (view->columns.count > 0) {
        FR_SQL(select, "(");
        print_column_names(select, view);
        FR_SQL(select, ")");
    }
    FR_SQL(select, ")");
    return replace_object(passage, from, view, select);
}

static size_t note_table(const fr_passage *passage, const fr_object *table) {
    fr_objects *tables = &passage->vetter->out->tables;
    for (size_t i = 0; i < tables->count; i++)
        if (tables->items[i] == table) return i;
    FR_PUSH(passage->vetter->context->arena, *tables, table);
    return tables->count - 1;
}

static fr_code check_history_allowed(const fr_passage *passage, const fr_object *object,
                                     const char *construct, int32_t pos) {
    const fr_vetter *vetter = passage->vetter;
    if (!object->table)
        return fr_fail_at(vetter->err, FR_E_INVALID, pos,
                          "Use it on the tables that the view reads.",
                          "%s needs a table, and %s is a view", construct, object->name);
    if (vetter->context->stored || vetter->for_dynamic_table)
        return fr_fail_at(vetter->err, FR_E_UNSUPPORTED, pos,
                          "Keep those rows in a table of their own, with INSERT ... SELECT.",
                          "%s cannot be part of a definition, because old versions are purged",
                          construct);
    return FR_OK;
}

/* Gives a SELECT of a constant expression, as a version or as an instant in microseconds. */
static fr_code vet_value(const fr_passage *passage, const char *value, bool is_version, int32_t pos,
                         const char **sql) {
    fr_arena *arena = passage->vetter->context->arena;
    const fr_sql *select =
        is_version ? FR_SQL_NEW(arena, "SELECT CAST((%V) AS BIGINT)", value)
                   : FR_SQL_NEW(arena, "SELECT epoch_us(CAST((%V) AS TIMESTAMPTZ))", value);
    fr_passage inner = {.text = fr_sql_str(select), .schema = passage->schema};
    return fr_walk_inner(passage, pos, &inner, sql);
}

static fr_code evaluate(const fr_passage *passage, const char *value, bool is_version, int32_t pos,
                        int64_t *out) {
    const fr_bind_context *context = passage->vetter->context;
    fr_error *err = passage->vetter->err;
    const char *sql;
    FR_TRY(vet_value(passage, value, is_version, pos, &sql));
    fr_rows rows;
    fr_code rc = fr_conn_query(context->conn, FR_SQL_NEW(context->arena, "%V", sql), context->arena,
                               &rows, err);
    if (rc == FR_OK && (rows.count != 1 || !fr_rows_text(&rows, 0, 0)))
        rc = fr_fail(err, FR_E_INVALID, NULL, "the %s is NULL", is_version ? "version" : "time");
    if (rc == FR_OK) {
        *out = fr_rows_int(&rows, 0, 0);
        return FR_OK;
    }
    err->sql_pos = pos;
    return fr_error_hint(err, "Give one constant %s. It cannot depend on a column.",
                         is_version ? "whole number" : "timestamp");
}

static fr_code find_version(const fr_passage *passage, const fr_object *object, const char *value,
                            bool is_version, int32_t pos, int64_t *version) {
    fr_error *err = passage->vetter->err;
    if (passage->vetter->context->without_history) {
        const char *unused;
        *version = fr_table_point(object->table).version;
        return vet_value(passage, value, is_version, pos, &unused);
    }
    FR_TRY(evaluate(passage, value, is_version, pos, version));
    if (!is_version) {
        fr_micros instant = *version;
        if (instant > fr_now() || instant < object->created_at)
            return fr_fail_at(err, FR_E_INVALID, pos, "DESC HISTORY lists its versions and times.",
                              "%s is %s", fr_format_instant(instant).text,
                              instant < object->created_at ? "before the table was created"
                                                           : "in the future");
        fr_code rc = fr_table_version_at(passage->vetter->context->conn, object->table, instant,
                                         version, err);
        err->sql_pos = pos;
        FR_TRY(rc);
    }
    /* The query runs later, and a purge in between would leave it with rows missing. */
    fr_conn_pin(passage->vetter->context->conn, object->table, *version);
    int64_t latest = fr_table_point(object->table).version;
    int64_t oldest = fr_table_oldest_version(object->table);
    if (*version < 0 || *version > latest)
        return fr_fail_at(err, FR_E_INVALID, pos, "DESC HISTORY lists its versions.",
                          "%s has no version %" PRId64 "; its latest is %" PRId64, object->name,
                          *version, latest);
    if (*version < oldest)
        return fr_fail_at(err, FR_E_GAP, pos, "The 'time-travel' option keeps versions for longer.",
                          "version %" PRId64 " of %s is no longer held; its oldest is %" PRId64,
                          *version, object->name, oldest);
    return FR_OK;
}

static fr_code choose_version(fr_passage *passage, const fr_from *from, const fr_object *object,
                              fr_pin *out) {
    *out = (fr_pin){object->table, -1};
    FR_EACH (as_of, passage->as_ofs) {
        if (!as_of->value || as_of->pos <= from->pos || as_of->pos > from->end + 1) continue;
        const char *value = as_of->value;
        as_of->value = NULL;
        FR_TRY(check_history_allowed(passage, object, "AS OF", from->pos));
        return find_version(passage, object, value, as_of->is_version, as_of->pos, &out->version);
    }
    const fr_moment *moment = passage->vetter->context->moment;
    if (!moment) return FR_OK;
    FR_EACH (cursor, moment->cursors)
        if (cursor->input == object->table) out->version = cursor->point.version;
    FR_EACH (pin, moment->pins)
        if (pin->table == object->table) *out = *pin;
    return FR_OK;
}

static fr_code vet_stored_table(fr_passage *passage, const fr_from *from, const fr_object *table,
                                fr_pin pin) {
    fr_vetter *vetter = passage->vetter;
    size_t input = note_table(passage, table);
    FR_PUSH(vetter->context->arena, vetter->versions, {table->table, pin.version});
    if (pin.version < 0 && !pin.rows && !vetter->with_holes) return FR_OK;
    fr_sql *select = FR_SQL_NEW(vetter->context->arena, "(SELECT ");
    print_column_names(select, table);
    FR_SQL(select, " FROM ");
    if (vetter->with_holes) {
        FR_SQL(select, FR_INPUT_NAME "%z AS t(", input);
        print_column_names(select, table);
        FR_SQL(select, ")");
    } else if (pin.rows) {
        FR_SQL(select, "%S", pin.rows);
    } else {
        fr_table_sql_at(select, NULL, table->table, pin.version);
    }
    FR_SQL(select, ")");
    vetter->tables_replaced++;
    return replace_object(passage, from, table, select);
}

fr_code fr_vet_table(fr_passage *passage, const fr_from *from) {
    const fr_bind_context *context = passage->vetter->context;
    const fr_strings *path = &from->path;
    if (path->count == 1) {
        FR_EACH (cte, passage->ctes)
            if (fr_name_equal(*cte, path->items[0])) return FR_OK;
    }
    const fr_object *object =
        fr_lookup_object(context->catalog, FR_OBJECT_TABLE, passage->schema, path);
    if (!object) {
        const char *schema = path->count == 1 ? passage->schema : path->items[0];
        bool is_system = path->count <= 2 && schema && fr_name_equal(schema, FR_SYSTEM_SCHEMA);
        return is_system ? vet_system_view(passage, from)
                         : no_such_table(passage, path, NULL, from->pos);
    }
    fr_vetter_note_read(passage, object);
    FR_EACH (column, object->columns)
        if (fr_function_of_keyword(column->name))
            FR_PUSH(context->arena, passage->shadows, column->name);
    bool as_in_engine =
        path->count == 1 || (path->count == 2 && fr_name_equal(path->items[0], object->schema));
    if (context->stored || !as_in_engine) {
        fr_text_range range;
        FR_TRY(fr_passage_table_range(passage, from, &range));
        fr_passage_edit(passage, range,
                        FR_SQL_NEW(context->arena, "%I.%I", object->schema, object->name));
    }
    fr_pin pin;
    FR_TRY(choose_version(passage, from, object, &pin));
    return object->table ? vet_stored_table(passage, from, object, pin)
                         : vet_view(passage, from, object);
}

static fr_code find_changed_table(const fr_passage *passage, const fr_token *name,
                                  const fr_object **out) {
    const fr_bind_context *context = passage->vetter->context;
    fr_tokens parts = {0};
    fr_strings path = {0};
    if (fr_lex(name->text, context->arena, &parts, passage->vetter->err) != FR_OK) parts.count = 0;
    FR_EACH (part, parts)
        if (part->kind != FR_TOKEN_END && !fr_token_is(part, "."))
            FR_PUSH(context->arena, path, part->text);
    *out = fr_lookup_object(context->catalog, FR_OBJECT_TABLE, passage->schema, &path);
    if (*out) return FR_OK;
    const char *whole = name->text;
    *out = fr_lookup_object(context->catalog, FR_OBJECT_TABLE, passage->schema,
                            &(fr_strings){&whole, 1});
    return *out ? FR_OK
                : no_such_table(passage, path.count ? &path : &(fr_strings){&whole, 1}, NULL,
                                name->pos);
}

/* `value` has been vetted. If it is wrong, evaluating it says so. */
static bool is_time(const fr_passage *passage, const char *value) {
    const fr_bind_context *context = passage->vetter->context;
    fr_fields fields;
    if (fr_conn_describe(context->conn, FR_SQL_NEW(context->arena, "SELECT (%V)", value),
                         context->arena, &fields, passage->vetter->err) != FR_OK)
        return false;
    const char *type = fields.items[0].type;
    return fr_text_starts(type, "TIMESTAMP") || strcmp(type, "DATE") == 0 ||
           strcmp(type, "VARCHAR") == 0;
}

fr_code fr_vet_table_changes(fr_passage *passage, const fr_from *from) {
    fr_vetter *vetter = passage->vetter;
    const fr_expr *call = from->call;
    const fr_token *at = fr_passage_token(passage, call->args.count ? call->args.items[0]->pos : 0);
    if (call->args.count < 2 || call->args.count > 3 || call->arg_names.count > 0 ||
        call->args.items[0]->kind != FR_EXPR_CONSTANT || at->kind != FR_TOKEN_STRING)
        return fr_fail_at(vetter->err, FR_E_INVALID, from->pos,
                          "Write table_changes('name', from_version [, to_version]).",
                          "table_changes takes a table's name in quotes, and one or two versions");
    const fr_object *table;
    FR_TRY(find_changed_table(passage, at, &table));
    FR_TRY(check_history_allowed(passage, table, "table_changes", from->pos));
    fr_vetter_note_read(passage, table);
    note_table(passage, table);

    int64_t versions[2] = {0, fr_table_point(table->table).version};
    while (at->kind != FR_TOKEN_END && !fr_token_is(at, ",")) at++;
    for (size_t i = 0; i + 1 < call->args.count && fr_token_is(at, ","); i++) {
        const fr_token *start = ++at;
        at = fr_token_item_end(at);

        const char *value = fr_arena_copy(vetter->context->arena, passage->text + start->pos,
                                          (size_t)(at->pos - start->pos));
        FR_TRY(find_version(passage, table, value, !is_time(passage, value), start->pos,
                            &versions[i]));
    }
    if (versions[0] > versions[1])
        return fr_fail_at(vetter->err, FR_E_INVALID, from->pos, "Give the earlier version first.",
                          "version %" PRId64 " comes after version %" PRId64, versions[0],
                          versions[1]);
    fr_sql select = fr_sql_start(vetter->context->arena);
    fr_changes_sql(&select, table, versions[0], versions[1]);
    return fr_passage_replace_table(passage, from, &select);
}
