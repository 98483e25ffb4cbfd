#include "session/readers.h"

#include <string.h>

#include "compiler/plan.h"
#include "core/text.h"
#include "session/definition.h"
#include "session/deployment.h"
#include "store/job.h"

const char *fr_list_objects(const fr_run *run, const fr_objects *objects) {
    fr_sql list = fr_sql_start(run->arena);
    for (size_t i = 0; i < objects->count; i++) {
        fr_sql_comma(&list, i);
        FR_SQL(&list, "%V %V", fr_object_kind_name(objects->items[i]->kind),
               fr_run_label(run, objects->items[i]));
    }
    return fr_sql_str(&list);
}

static bool mentions(const fr_run *run, const fr_object *object, const char *name, bool bare) {
    fr_tokens tokens;
    fr_error ignored;
    if (!object->body || fr_lex(object->body, run->arena, &tokens, &ignored) != FR_OK) return false;
    FR_EACH (token, tokens)
        if (fr_token_is_name(token) && fr_name_equal(token->text, name) &&
            !(bare && token > tokens.items && fr_token_is(token - 1, ".")))
            return true;
    return false;
}

void fr_notice_tasks(fr_run *run, const fr_object *object) {
    FR_EACH (task, run->catalog->objects)
        if ((*task)->kind == FR_OBJECT_TASK && object->kind != FR_OBJECT_TASK &&
            mentions(run, *task, object->name, false))
            fr_run_notice(run, "the task %s names %s, and may fail until it is replaced or dropped",
                          fr_run_label(run, *task), object->name);
}

fr_code fr_check_no_capture(const fr_run *run, const fr_object *object, int32_t pos) {
    const fr_object *hidden =
        fr_catalog_find(run->catalog, object->kind, FR_DEFAULT_SCHEMA, object->name);
    if (!hidden || hidden->id == object->id) return FR_OK;
    fr_objects readers = fr_catalog_readers(run->catalog, hidden, run->arena);
    FR_EACH (reader, readers)
        if (fr_name_equal((*reader)->search_schema, object->schema) &&
            mentions(run, *reader, object->name, true))
            return fr_fail_at(run->err, FR_E_CONFLICT, pos,
                              "Choose another name, or first replace that one with a query that "
                              "gives the schema.",
                              "%s would come to read %s in place of " FR_DEFAULT_SCHEMA ".%s",
                              fr_run_label(run, *reader), fr_run_label(run, object), hidden->name);
    return FR_OK;
}

static bool reads(const fr_object *reader, const fr_object *object) {
    FR_EACH (name, reader->reads)
        if (fr_name_equal(name->schema, object->schema) && fr_name_equal(name->name, object->name))
            return true;
    return false;
}

fr_code fr_check_no_cycle(const fr_run *run, const fr_object *object, int32_t pos) {
    static const char *const hint = "Data flows one way: read from what is upstream of both.";
    const fr_object *existing = fr_catalog_by_id(run->catalog, object->id);
    if (!existing) return FR_OK;
    const char *label = fr_run_label(run, object);
    if (reads(object, existing))
        return fr_fail_at(run->err, FR_E_INVALID, pos, hint,
                          "this would make a cycle: %s would read itself", label);
    fr_objects readers = fr_catalog_downstream(run->catalog, existing, run->arena);
    FR_EACH (reader, readers)
        if ((*reader)->kind != FR_OBJECT_JOB && reads(object, *reader))
            return fr_fail_at(run->err, FR_E_INVALID, pos, hint,
                              "this would make a cycle: %s would read %s, which depends on %s",
                              label, fr_run_label(run, *reader), label);
    return FR_OK;
}

static fr_code compile_view(const fr_bind_context *context, fr_object *view,
                            const fr_vetted *vetted, fr_error *err) {
    const char *names = fr_settings_get(&view->properties, FR_PROPERTY_COLUMN_LIST);
    fr_sql *select = FR_SQL_NEW(context->arena, "SELECT * FROM (");
    size_t offset = select->size;
    FR_SQL(select, "%V) AS %I", vetted->sql, view->name);
    fr_fields fields;
    if (fr_conn_describe(context->conn, select, context->arena, &fields, err) != FR_OK)
        return fr_vetted_explain(vetted, offset, err);
    if (names) {
        fr_tokens tokens; /* each name is followed by a comma, or by the end */
        FR_TRY(fr_lex(names, context->arena, &tokens, err));
        if (tokens.count / 2 != fields.count)
            return fr_fail(err, FR_E_INVALID,
                           "List every column of the query, or leave the list out.",
                           "the view lists %zu columns, but its query has %zu", tokens.count / 2,
                           fields.count);
        FR_SQL(select, "(%V)", names);
    }
    view->engine_sql = fr_sql_str(select);
    return FR_OK;
}

fr_code fr_view_with_columns(fr_run *run, const fr_object **object) {
    if ((*object)->kind != FR_OBJECT_VIEW) return FR_OK;
    fr_object *view = fr_object_copy(run->arena, *object);
    fr_fields fields;
    FR_TRY(fr_run_describe(run, FR_SQL_NEW(run->arena, "FROM %I.%I", view->schema, view->name),
                           &fields));
    FR_EACH (field, fields) {
        fr_column column = {field->name, field->type};
        FR_EACH (property, view->properties)
            if (fr_name_equal(property->key, fr_view_comment_key(run->arena, field->name)))
                column.comment = property->value;
        FR_PUSH(run->arena, view->columns, column);
    }
    *object = view;
    return FR_OK;
}

const char *fr_view_comment_key(fr_arena *arena, const char *column) {
    return fr_arena_printf(arena, "comment.%s", column);
}

fr_code fr_object_compile(fr_bind_context context, fr_object *object, fr_strings *notices,
                          fr_error *err) {
    context.schema = object->search_schema;
    context.dialect = object->dialect;
    context.stored = true;
    FR_TRY(fr_conn_use(context.conn, object->search_schema, object->time_zone, err));
    fr_vetted vetted;
    fr_vet_function *vet = object->kind == FR_OBJECT_MACRO ? fr_vet_macro : fr_vet_query;
    FR_TRY(vet(&context, object->body, &vetted, err));
    object->reads = vetted.reads;
    if (notices) *notices = vetted.notices;
    if (object->kind == FR_OBJECT_MACRO) object->engine_sql = vetted.sql;
    return object->kind == FR_OBJECT_VIEW ? compile_view(&context, object, &vetted, err) : FR_OK;
}

/* An empty copy of the store, on which a change is tried. */
typedef struct trial {
    fr_run *run;
    fr_store *store;
    fr_conn *conn;
    const fr_object *before, *after; /* the object that changes */
    fr_error err;                    /* a reader's */
} trial;

/* Binds a reader. A dynamic table gets its `reads` and `columns`, and *fingerprint its plan's. */
static fr_code bind_reader(trial *t, fr_object *reader, const char **fingerprint) {
    fr_arena *arena = t->run->arena;
    const fr_catalog *catalog = fr_catalog_acquire(t->store);
    fr_bind_context context = {.conn = t->conn, .catalog = catalog, .arena = arena};
    fr_plan *plan = NULL;
    fr_code rc = FR_OK;
    if (reader->kind == FR_OBJECT_VIEW || reader->kind == FR_OBJECT_MACRO) {
        rc = fr_object_compile(context, reader, NULL, &t->err);
    } else if (fr_object_is_refreshed(reader)) {
        rc = fr_conn_use(t->conn, reader->search_schema, reader->time_zone, &t->err);
        if (rc == FR_OK) rc = fr_plan_make(t->conn, catalog, reader, &plan, &t->err);
    }
    if (plan) {
        const fr_plan_facts *facts = fr_plan_get_facts(plan);
        fr_columns columns = {0};
        FR_EACH (field, facts->columns) {
            const fr_column *old = fr_object_column(reader, field->name);
            fr_column column = old ? *old : (fr_column){field->name, .inferred = true};
            column.type = field->type;
            FR_PUSH(arena, columns, column);
        }
        reader->columns = columns;
        reader->reads = facts->reads;
        *fingerprint = fr_arena_strdup(arena, facts->fingerprint);
    }
    *reader = *fr_object_copy(arena, reader); /* its names were the plan's or the catalog's */
    fr_plan_free(plan);
    fr_catalog_release(catalog);
    return rc;
}

/* After a RENAME, puts the new name where binding has just missed the old one. The old name stays
 * as an alias, since columns may be qualified by it. */
static bool follow_rename(const trial *t, fr_object *reader) {
    fr_arena *arena = t->run->arena;
    fr_tokens tokens;
    fr_error ignored;
    if (t->err.code != FR_E_NOT_FOUND || fr_lex(reader->body, arena, &tokens, &ignored) != FR_OK)
        return false;
    fr_parser parser = fr_parser_start(reader->body, &tokens, arena, &ignored);
    while (parser.at != parser.end && parser.at->pos != t->err.sql_pos) parser.at++;
    const fr_token *first = parser.at;
    fr_qualified name = fr_parse_qualified(&parser, "");
    if (parser.failed || !fr_name_equal(name.name, t->before->name) ||
        (name.schema && !fr_name_equal(name.schema, t->before->schema)))
        return false;
    bool has_alias = fr_token_starts_alias(parser.at);
    fr_sql *body =
        FR_SQL_NEW(arena, "%V%I.%I", fr_arena_copy(arena, reader->body, (size_t)first->pos),
                   t->after->schema, t->after->name);
    if (!has_alias && !(first > tokens.items && fr_token_is(first - 1, "TABLE")))
        FR_SQL(body, " AS %I", name.name);
    FR_SQL(body, "%V", reader->body + parser.at[-1].end);
    reader->body = fr_sql_str(body);
    reader->sql = fr_object_create_sql(arena, reader);
    return true;
}

static fr_code rebind_reader(trial *t, fr_object *reader, const char **fingerprint) {
    bool renamed =
        reads(reader, t->before) && !(fr_name_equal(t->before->name, t->after->name) &&
                                      fr_name_equal(t->before->schema, t->after->schema));
    fr_code rc = bind_reader(t, reader, fingerprint);
    while (rc != FR_OK && renamed && follow_rename(t, reader))
        rc = bind_reader(t, reader, fingerprint);
    if (rc == FR_OK && renamed && !reads(reader, t->after))
        return fr_fail(&t->err, FR_E_INVALID, NULL, "it would read another table of that name");
    return rc;
}

/* Applies a change of one object to the copy, where tables and revisions are others. */
static fr_code try_change(trial *t, const fr_object *object, fr_catalog_change change,
                          bool new_rows, fr_error *err) {
    fr_arena *arena = t->run->arena;
    const fr_catalog *catalog = fr_catalog_acquire(t->store);
    const fr_object *there = fr_catalog_by_id(catalog, object->id);
    fr_object *copy = fr_object_copy(arena, object);
    copy->revision = there->revision;
    copy->table = there->table;
    copy->steps = there->steps;
    copy->delivered = there->delivered;
    fr_table_spec spec = {0};
    FR_EACH (column, object->columns) FR_PUSH(arena, spec.columns, {column->name, column->type});
    fr_table *made = NULL;
    fr_code rc = new_rows ? fr_table_create(t->conn, &spec, &made, err) : FR_OK;
    if (made) copy->table = made;
    change.altered = change.altered ? copy->table : NULL;
    change.put = (fr_objects){0};
    FR_PUSH(arena, change.put, copy);
    if (rc == FR_OK) rc = fr_catalog_apply(t->conn, &change, err);
    fr_table_release(made);
    fr_catalog_release(catalog);
    return rc;
}

bool fr_same_columns(const fr_object *a, const fr_object *b) {
    bool same = a->columns.count == b->columns.count;
    for (size_t i = 0; same && i < a->columns.count; i++)
        same = fr_text_equal(a->columns.items[i].name, b->columns.items[i].name) &&
               fr_text_equal(a->columns.items[i].type, b->columns.items[i].type);
    return same;
}

static fr_code try_readers(trial *t, const fr_objects *readers, fr_catalog_change *change,
                           bool new_rows) {
    fr_run *run = t->run;
    /* NULL for a reader that does not bind even now. */
    const char **fingerprints = fr_arena_alloc(run->arena, readers->count, sizeof *fingerprints);
    for (size_t i = 0; i < readers->count; i++) {
        fingerprints[i] = "";
        if (bind_reader(t, fr_object_copy(run->arena, readers->items[i]), &fingerprints[i]) !=
            FR_OK)
            fingerprints[i] = NULL;
    }
    FR_TRY(try_change(t, t->after, *change, new_rows, run->err));

    fr_objects broken = {0};
    fr_error first = {0};
    for (size_t i = 0; i < readers->count; i++) {
        fr_object *reader = fr_object_copy(run->arena, readers->items[i]);
        const char *fingerprint = "";
        if (!fingerprints[i] || reader->kind == FR_OBJECT_TABLE) continue;
        fr_code rc = rebind_reader(t, reader, &fingerprint);
        bool rewritten = !fr_text_equal(reader->body, readers->items[i]->body);
        bool reshaped =
            !fr_same_columns(reader, readers->items[i]); /* as its rebuild will leave it */
        if (rc == FR_OK && (rewritten || reshaped))
            rc = try_change(t, reader, (fr_catalog_change){0}, reshaped, &t->err);
        if (rc != FR_OK) {
            if (broken.count == 0) first = t->err;
            FR_PUSH(run->arena, broken, reader);
            continue;
        }
        reader->columns = readers->items[i]->columns;
        if (rewritten) FR_PUSH(run->arena, change->put, reader);
        bool new_input = new_rows && t->before->kind == FR_OBJECT_TABLE && reads(reader, t->before);
        if (fr_object_is_refreshed(reader) &&
            (new_input || !fr_text_equal(fingerprint, fingerprints[i]))) {
            const char *why =
                fr_arena_printf(run->arena, "%s changes", fr_run_label(run, t->after));
            fr_run_notice(run, "%s %s will be rebuilt, since %s", fr_object_kind_name(reader->kind),
                          fr_run_label(run, reader), why);
            fr_deployment_report(run, reader, "rebuild", why);
        }
    }
    if (broken.count == 0) return FR_OK;
    return fr_fail(run->err, FR_E_CONFLICT, "Change or drop what reads it first.",
                   "changing %s would break %s: %s", fr_run_label(run, t->before),
                   fr_list_objects(run, &broken), first.message);
}

fr_code fr_readers_follow(fr_run *run, fr_catalog_change *change, bool new_rows) {
    trial t = {.run = run, .after = change->put.items[0]};
    t.before = fr_catalog_by_id(run->catalog, t.after->id);
    fr_objects readers =
        t.before ? fr_catalog_all_readers(run->catalog, t.before, run->arena) : (fr_objects){0};
    if (readers.count == 0) return FR_OK;
    fr_code rc = fr_store_open_shadow(run->agent->store, &t.store, run->err);
    if (rc == FR_OK) rc = fr_conn_open(t.store, &t.conn, run->err);
    if (rc == FR_OK) rc = try_readers(&t, &readers, change, new_rows);
    fr_conn_close(t.conn);
    fr_store_close(t.store);
    return rc;
}
