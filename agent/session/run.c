#include "session/run.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "core/text.h"
#include "language/table_syntax.h"
#include "session/roles.h"
#include "session/transaction.h"
#include "store/rows.h"
#include "store/schema_names.h"

void fr_run_end_turn(fr_run *run) {
    if (run->has_turn) fr_session_end_turn(run->session);
    run->has_turn = false;
}

void fr_run_reload_catalog(fr_run *run) {
    fr_catalog_release(run->catalog);
    run->catalog = run->parser.catalog = fr_catalog_acquire(run->agent->store);
    run->parser.schema = fr_run_schema(run);
}

void fr_run_notice(fr_run *run, const char *format, ...) {
    char text[4096], whole[sizeof text - 4];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    fr_text_copy(whole, sizeof whole, text);
    FR_EACH (notice, run->result.notices)
        if (fr_text_equal(*notice, whole)) return;
    FR_PUSH(run->out, run->result.notices, fr_arena_strdup(run->out, whole));
}

void fr_run_notices(fr_run *run, const fr_strings *notices) {
    FR_EACH (notice, *notices) fr_run_notice(run, "%s", *notice);
}

const char *fr_run_label(const fr_run *run, const fr_object *object) {
    return object->kind == FR_OBJECT_SCHEMA ? object->name : fr_object_label(run->arena, object);
}

fr_code fr_run_blame(const fr_run *run, int32_t pos) {
    if (run->err->sql_pos < 0) run->err->sql_pos = pos;
    return run->err->code;
}

fr_code fr_run_within(const fr_run *run, int32_t pos) {
    run->err->sql_pos = pos == -1 ? -1 : pos + FR_MAX(run->err->sql_pos, 0);
    return run->err->code;
}

const char *fr_run_schema(const fr_run *run) {
    const char *schema = run->session->settings.schema;
    return *schema ? schema : FR_DEFAULT_SCHEMA;
}

static const char *did_you_mean(const fr_run *run, const fr_nearest *nearest,
                                const char *otherwise) {
    if (!nearest->best) return otherwise;
    return fr_arena_printf(run->arena, "Did you mean %s?", nearest->best);
}

fr_code fr_run_check_schema(const fr_run *run, const char *schema, int32_t pos) {
    if (fr_name_equal(schema, FR_DEFAULT_SCHEMA) ||
        fr_catalog_find(run->catalog, FR_OBJECT_SCHEMA, schema, schema))
        return FR_OK;
    if (fr_name_equal(schema, FR_SYSTEM_SCHEMA))
        return fr_fail_at(run->err, FR_E_DENIED, pos, "Its views can be read with SELECT.",
                          "the schema " FR_SYSTEM_SCHEMA " is the system's own");
    const char *dot = strchr(schema, '.');
    if (dot && !fr_schema_catalog(run->catalog, schema))
        return fr_fail_at(run->err, FR_E_NOT_FOUND, pos,
                          "Make it with CREATE CATALOG, or leave it out of the name.",
                          "catalog %.*s does not exist", (int)(dot - schema), schema);
    fr_nearest nearest = {.word = schema};
    FR_EACH (object, run->catalog->objects)
        if ((*object)->kind == FR_OBJECT_SCHEMA) fr_nearest_offer(&nearest, (*object)->name);
    return fr_fail_at(run->err, FR_E_NOT_FOUND, pos,
                      did_you_mean(run, &nearest, "Make it with CREATE SCHEMA."),
                      "schema %s does not exist", schema);
}

static fr_code not_found(const fr_run *run, fr_object_kind kind, fr_qualified name,
                         const char *label) {
    if (name.schema) FR_TRY(fr_run_check_schema(run, name.schema, name.pos));
    fr_nearest nearest = {.word = name.name};
    const char *hint = kind == FR_OBJECT_TASK         ? "SHOW TASKS lists those that do."
                       : kind == FR_OBJECT_JOB        ? "SHOW JOBS lists those that do."
                       : kind == FR_OBJECT_CONNECTION ? "SHOW CONNECTIONS lists those that do."
                       : kind == FR_OBJECT_MACRO      ? "SHOW FUNCTIONS lists those that do."
                       : kind == FR_OBJECT_SCHEMA     ? "SHOW SCHEMAS lists those that do."
                                                      : "SHOW TABLES lists those that do.";
    FR_EACH (each, run->catalog->objects) {
        const fr_object *object = *each;
        if (fr_catalog_find(run->catalog, kind, object->schema, object->name) != object) continue;
        fr_nearest_offer(&nearest, object->name);
        if (nearest.best == object->name)
            hint = fr_arena_printf(run->arena, "Did you mean %s?", fr_run_label(run, object));
    }
    return fr_fail_at(run->err, FR_E_NOT_FOUND, name.pos, hint, "%s %s does not exist",
                      fr_object_kind_name(kind), label);
}

fr_code fr_run_find(fr_run *run, fr_object_kind kind, fr_qualified name, unsigned flags,
                    const fr_object **out) {
    const char *schema = name.schema ? name.schema : fr_run_schema(run);
    if (kind == FR_OBJECT_SCHEMA) schema = name.name;
    *out = fr_catalog_find(run->catalog, kind, schema, name.name);
    if (!*out && !name.schema && !(flags & FR_FIND_HERE))
        *out = fr_catalog_find(run->catalog, kind, FR_DEFAULT_SCHEMA, name.name);
    const char *label =
        name.schema ? fr_arena_printf(run->arena, "%s.%s", name.schema, name.name) : name.name;
    if (!*out && !(flags & FR_FIND_OR_NULL)) return not_found(run, kind, name, label);
    if (!*out) {
        fr_run_notice(run, "%s %s does not exist, so nothing was done", fr_object_kind_name(kind),
                      label);
        return FR_OK;
    }
    if ((*out)->kind == kind || (flags & FR_FIND_ANY_RELATION)) return FR_OK;
    const char *actual = fr_object_kind_name((*out)->kind);
    return fr_fail_at(run->err, FR_E_INVALID, name.pos,
                      fr_arena_printf(run->arena, "Use the statement for a %s.", actual),
                      "%s is a %s, not a %s", label, actual, fr_object_kind_name(kind));
}

fr_code fr_run_find_last(fr_run *run, fr_object_kind kind, unsigned flags, const fr_object **out) {
    fr_qualified name = fr_parse_object_name(&run->parser, kind);
    FR_TRY(fr_parse_end(&run->parser));
    return fr_run_find(run, kind, name, flags, out);
}

fr_code fr_run_find_column(const fr_run *run, const fr_object *object, fr_fragment name,
                           size_t *index) {
    fr_nearest nearest = {.word = name.text};
    for (*index = 0; *index < object->columns.count; (*index)++) {
        if (fr_name_equal(object->columns.items[*index].name, name.text)) return FR_OK;
        fr_nearest_offer(&nearest, object->columns.items[*index].name);
    }
    return fr_fail_at(run->err, FR_E_INVALID, name.pos,
                      did_you_mean(run, &nearest, "Name one of its columns."),
                      "%s has no column %s", fr_run_label(run, object), name.text);
}

fr_bind_context fr_run_bind_context(const fr_run *run, bool stored) {
    const fr_session_settings *settings = &run->session->settings;
    return (fr_bind_context){.conn = run->conn,
                             .catalog = run->catalog,
                             .arena = run->arena,
                             .schema = fr_unless_empty(settings->schema),
                             .dialect = fr_unless_empty(settings->dialect),
                             .row_columns = run->row_columns,
                             .row_source = run->row_source,
                             .stored = stored,
                             .marks_calls = run->session->onlooker != NULL,
                             .moment = stored ? NULL : fr_transaction_moment(run),
                             .in_batch = fr_text_equal(settings->runtime_mode, "batch"),
                             .without_history = run->agent->original != NULL};
}

fr_code fr_run_vet(fr_run *run, fr_vet_function *vet, fr_fragment fragment, bool stored,
                   const fr_vetted **out) {
    fr_bind_context context = fr_run_bind_context(run, stored);
    fr_vetted *vetted = FR_ARENA_NEW(run->arena, fr_vetted);
    *out = vetted;
    fr_code rc = vet(&context, fragment.text, vetted, run->err);
    if (rc != FR_OK) return fr_run_within(run, fragment.pos);
    if (!stored && !run->may_read_sinks)
        FR_TRY(fr_refuse_reading_sinks(run, &vetted->tables, fragment.pos));
    if (!stored) FR_TRY(fr_transaction_check_tables(run, &vetted->tables));
    FR_PUSH(run->arena, run->vetted, {vetted, fragment.pos});
    fr_run_notices(run, &vetted->notices);
    return FR_OK;
}

fr_code fr_run_expression(fr_run *run, fr_fragment fragment, const char **sql) {
    const fr_vetted *vetted = NULL;
    FR_TRY(fr_run_vet(run, fr_vet_expression, fragment, false, &vetted));
    *sql = vetted->sql;
    /* It would take in the columns that a stored row has beside the user's. */
    FR_EACH (token, run->tokens)
        if (token->pos >= fragment.pos &&
            token->pos < fragment.pos + (int32_t)strlen(fragment.text) &&
            fr_token_is(token, "COLUMNS") && fr_token_is(token + 1, "("))
            return fr_fail_at(run->err, FR_E_UNSUPPORTED, token->pos, "Name the columns.",
                              "COLUMNS(…) is not supported here");
    if (!vetted->has_aggregate) return FR_OK;
    return fr_fail_at(run->err, FR_E_INVALID, fragment.pos, "Put it in a subquery.",
                      "an aggregate, a window function or UNNEST cannot stand here");
}

fr_code fr_run_outcome(const fr_run *run, const fr_sql *sql, fr_code rc) {
    if (rc == FR_OK) return rc;
    fr_error *err = run->err;
    const char *text = fr_sql_str(sql);
    FR_EACH (fragment, run->vetted) {
        const char *piece = fragment->vetted->sql;
        for (const char *at = strstr(text, piece); at; at = strstr(at + 1, piece)) {
            if (err->sql_pos < at - text || err->sql_pos > at - text + (ptrdiff_t)strlen(piece))
                continue;
            fr_vetted_explain(fragment->vetted, (size_t)(at - text), err);
            err->sql_pos =
                fr_position_in_source(fragment->source, fragment->pos + FR_MAX(err->sql_pos, 0));
            return err->code;
        }
    }
    err->sql_pos = -1;
    return run->vetted.count > 0 ? fr_vetted_explain(run->vetted.items[0].vetted, 0, err) : rc;
}

fr_fragment fr_after_from(const fr_run *run, fr_fragment fragment) {
    static const char from[] = "FROM ";
    return (fr_fragment){fr_arena_printf(run->arena, "%s%s", from, fragment.text),
                         fragment.pos - (int32_t)strlen(from)};
}

fr_code fr_run_describe(fr_run *run, const fr_sql *select, fr_fields *out) {
    return fr_run_outcome(run, select,
                          fr_conn_describe(run->conn, select, run->arena, out, run->err));
}

fr_code fr_run_instant(fr_run *run, fr_fragment fragment, fr_micros *out) {
    const char *value = NULL;
    FR_TRY(fr_run_expression(run, fragment, &value));
    const fr_sql *sql = FR_SQL_NEW(run->arena, "SELECT epoch_us(CAST(%V AS TIMESTAMPTZ))", value);
    fr_rows rows;
    if (fr_run_outcome(run, sql, fr_conn_query(run->conn, sql, run->arena, &rows, run->err)) !=
        FR_OK)
        return fr_run_blame(run, fragment.pos);
    if (rows.count != 1 || !fr_rows_text(&rows, 0, 0))
        return fr_fail_at(run->err, FR_E_INVALID, fragment.pos,
                          "Give a time such as '2026-01-31 12:00:00'.", "this is not a time");
    *out = fr_rows_int(&rows, 0, 0);
    return FR_OK;
}

fr_code fr_run_select(fr_run *run, const fr_sql *select) {
    fr_code rc = run->rehearsal ? fr_conn_describe(run->conn, select, run->out,
                                                   &run->result.rows.fields, run->err)
                                : fr_conn_select_first(run->conn, select, run->session->most_rows,
                                                       run->session->most_result_bytes, run->out,
                                                       &run->result.rows, run->err);
    return fr_run_outcome(run, select, rc);
}

fr_code fr_run_query(fr_run *run, fr_fragment query) {
    const fr_vetted *vetted = NULL;
    /* One transaction, so that a version named by AS OF is not purged before it is read. */
    fr_code rc = fr_conn_begin_read(run->conn, run->err);
    if (rc == FR_OK) rc = fr_run_vet(run, fr_vet_query, query, false, &vetted);
    if (rc == FR_OK) rc = fr_run_select(run, FR_SQL_NEW(run->arena, "%V", vetted->sql));
    return fr_conn_finish(run->conn, rc, run->err);
}

fr_rows fr_rows_from_text(fr_arena *arena, const fr_field *fields, size_t count,
                          const fr_strings *cells) {
    fr_rows rows = {.count = cells->count / count};
    for (size_t i = 0; i < count; i++) FR_PUSH(arena, rows.fields, fields[i]);
    FR_EACH (cell, *cells)
        FR_PUSH(arena, rows.cells, {fr_arena_strdup(arena, *cell), *cell ? strlen(*cell) : 0});
    return rows;
}

void fr_run_rows(fr_run *run, const fr_field *fields, size_t count, const fr_strings *cells) {
    run->result.rows = fr_rows_from_text(run->out, fields, count, cells);
}

const char *fr_run_number(const fr_run *run, int64_t number) {
    return fr_arena_printf(run->arena, "%lld", (long long)number);
}
