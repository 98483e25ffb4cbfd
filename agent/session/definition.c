#include "session/definition.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "core/text.h"
#include "ingest/validate.h"
#include "session/aftermath.h"
#include "session/deployment.h"
#include "session/jobs.h"
#include "session/readers.h"
#include "session/temporary.h"
#include "session/variables.h"

enum { TOKENS_AROUND = 3, MOST_TOKENS_SHOWN = 24 };

fr_creation fr_creation_start(fr_run *run) {
    fr_parser *parser = &run->parser;
    run->create.if_not_exists |= fr_accept(parser, "IF NOT EXISTS");
    fr_creation creation = {.name = fr_parse_qualified(parser, "a name"), .last = parser->end};
    creation.first = parser->at;
    return creation;
}

fr_code fr_check_new_name(const fr_run *run, fr_fragment name) {
    if (strncasecmp(name.text, FR_HIDDEN_PREFIX, strlen(FR_HIDDEN_PREFIX)) == 0)
        return fr_fail_at(run->err, FR_E_DENIED, name.pos, "Choose another name.",
                          "names that start with " FR_HIDDEN_PREFIX " are freshet's own");
    if (strlen(name.text) > FR_LONGEST_NAME)
        return fr_fail_at(run->err, FR_E_LIMIT, name.pos, "Choose a shorter name.",
                          "a name may be %d bytes long at most", FR_LONGEST_NAME);
    return FR_OK;
}

static bool holds_secret(const fr_run *run, const fr_creation *creation, const fr_token *token) {
    if (!creation->options) return false;
    FR_EACH (option, *creation->options) {
        if (token < option->value_token || token >= option->value_end) continue;
        fr_settings all = {0};
        FR_EACH (other, *creation->options) FR_PUSH(run->arena, all, {other->key, other->value});
        return fr_option_is_secret(&all, option->key);
    }
    return false;
}

static const char *text_without_secrets(const fr_run *run, const fr_creation *creation) {
    fr_splice text = fr_splice_start(run->arena, run->statement->text, NULL);
    int32_t copied = 0;
    for (const fr_token *token = creation->first; token < creation->last; token++) {
        if (!holds_secret(run, creation, token)) continue;
        const char *written = fr_statement_written_string(run->statement, token, run->arena);
        bool shown = written && run->statement->script->has_variables;
        fr_splice_copy(&text, copied, token->pos);
        if (copied != token->pos)
            FR_SQL(fr_splice_insert(&text, copied), "%L",
                   shown ? fr_secret_shown(written) : FR_HIDDEN_SECRET);
        copied = token->end;
    }
    fr_splice_copy(&text, copied, creation->last[-1].end);
    return fr_sql_str(&text.text);
}

/* The same text means another thing in another zone or dialect, so they are part of it. */
static const char *applied_tokens(const fr_run *run, const fr_creation *creation,
                                  const fr_object *object) {
    fr_sql tokens = fr_sql_start(run->arena);
    for (const fr_token *token = creation->first; token < creation->last; token++) {
        if (holds_secret(run, creation, token))
            FR_SQL(&tokens, "%L", FR_HIDDEN_SECRET);
        else
            fr_token_normalize(token, &tokens);
        FR_SQL(&tokens, " ");
    }
    if (object->time_zone) FR_SQL(&tokens, "[time zone %L] ", object->time_zone);
    if (object->dialect) FR_SQL(&tokens, "[dialect %L] ", object->dialect);
    return fr_sql_str(&tokens);
}

static const char *applied(const fr_object *object, const char *property) {
    const char *value = fr_settings_get(&object->properties, property);
    return value ? value : "";
}

void fr_object_take_settings(const fr_run *run, fr_object *object) {
    const fr_session_settings *settings = &run->session->settings;
    object->dialect = fr_unless_empty(settings->dialect);
    object->time_zone = fr_unless_empty(settings->time_zone);
    object->search_schema = fr_unless_empty(settings->schema);
}

static fr_object *new_object(fr_run *run, fr_object_kind kind, const fr_creation *creation) {
    const char *schema = creation->name.schema ? creation->name.schema : fr_run_schema(run);
    if (kind == FR_OBJECT_SCHEMA) schema = creation->name.name;
    const fr_object *known = fr_catalog_find(run->catalog, FR_OBJECT_SCHEMA, schema, schema);
    if (fr_name_equal(schema, FR_DEFAULT_SCHEMA)) schema = FR_DEFAULT_SCHEMA;
    fr_object *object = FR_ARENA_NEW(run->arena, fr_object);
    *object = (fr_object){.kind = kind,
                          .schema = known ? known->name : schema,
                          .name = creation->name.name,
                          .sql = text_without_secrets(run, creation)};
    if (kind != FR_OBJECT_SCHEMA) fr_object_take_settings(run, object);
    char *name = fr_arena_printf(run->arena, "%s %s.%s", fr_object_kind_name(kind), object->schema,
                                 object->name);
    for (char *c = name; *c; c++)
        if (*c >= 'A' && *c <= 'Z') *c += 'a' - 'A';
    fr_settings_set(run->arena, &object->properties, FR_PROPERTY_APPLIED_NAME, name);
    fr_settings_set(run->arena, &object->properties, FR_PROPERTY_APPLIED_TOKENS,
                    applied_tokens(run, creation, object));
    return object;
}

bool fr_same_create(const fr_object *a, const fr_object *b) {
    return fr_text_equal(applied(a, FR_PROPERTY_APPLIED_NAME),
                         applied(b, FR_PROPERTY_APPLIED_NAME)) &&
           fr_text_equal(applied(a, FR_PROPERTY_APPLIED_TOKENS),
                         applied(b, FR_PROPERTY_APPLIED_TOKENS));
}

static bool same_token(const fr_token *a, const fr_token *b) {
    return a->kind == b->kind && fr_text_equal(a->text, b->text);
}

/* The tokens from `first` up to `last`, and a few on either side. */
static const char *quote_tokens(fr_arena *arena, const char *text, const fr_tokens *tokens,
                                size_t first, size_t last) {
    size_t count = tokens->count - 1;
    first -= FR_MIN(first, (size_t)TOKENS_AROUND);
    last = FR_MIN(FR_MIN(last + TOKENS_AROUND, first + MOST_TOKENS_SHOWN), count);
    fr_sql out = fr_sql_start(arena);
    FR_SQL(&out, "%V", first > 0 ? "… " : "");
    for (const fr_token *token = tokens->items + first; token < tokens->items + last; token++) {
        bool tight = token == tokens->items + first || fr_token_in(token, ", ) . ]") ||
                     fr_token_in(token - 1, "( . [");
        FR_SQL(&out, "%V%V", tight ? "" : " ",
               fr_arena_copy(arena, text + token->pos, (size_t)(token->end - token->pos)));
    }
    FR_SQL(&out, "%V", last < count ? " …" : "");
    return fr_sql_str(&out);
}

static fr_code fail_with_difference(fr_run *run, const fr_creation *creation, const char *hint) {
    const char *was = applied(creation->existing, FR_PROPERTY_APPLIED_TOKENS);
    const char *now = applied(creation->object, FR_PROPERTY_APPLIED_TOKENS);
    fr_tokens old, new;
    FR_TRY(fr_lex(was, run->arena, &old, run->err));
    FR_TRY(fr_lex(now, run->arena, &new, run->err));
    size_t same = 0, old_end = old.count - 1, new_end = new.count - 1;
    while (same < FR_MIN(old_end, new_end) && same_token(&old.items[same], &new.items[same]))
        same++;
    while (same < FR_MIN(old_end, new_end) &&
           same_token(&old.items[old_end - 1], &new.items[new_end - 1])) {
        old_end--;
        new_end--;
    }
    bool inside = same < (size_t)(creation->last - creation->first);
    return fr_fail_at(
        run->err, FR_E_EXISTS, inside ? creation->first[same].pos : creation->name.pos, hint,
        "%s %s already exists with another definition: it has `%s`, and this has `%s`",
        fr_object_kind_name(creation->object->kind), fr_run_label(run, creation->object),
        quote_tokens(run->arena, was, &old, same, old_end),
        quote_tokens(run->arena, now, &new, same, new_end));
}

static fr_code refuse_existing(fr_run *run, const fr_creation *creation) {
    const fr_object *existing = creation->existing, *object = creation->object;
    const char *kind = fr_object_kind_name(existing->kind), *label = fr_run_label(run, existing);
    if (existing->kind != object->kind)
        return fr_fail_at(run->err, FR_E_EXISTS, creation->name.pos,
                          "Drop it first, or choose another name.", "%s already exists, as a %s",
                          label, kind);
    const char *hint = object->kind == FR_OBJECT_TABLE
                           ? "CREATE OR ALTER changes it and keeps its rows; CREATE OR REPLACE "
                             "starts it afresh."
                           : "Write CREATE OR REPLACE to change it.";
    if (object->kind != FR_OBJECT_SCHEMA &&
        !fr_text_equal(applied(existing, FR_PROPERTY_APPLIED_TOKENS),
                       applied(object, FR_PROPERTY_APPLIED_TOKENS)))
        return fail_with_difference(run, creation, hint);
    return fr_fail_at(run->err, FR_E_EXISTS, creation->name.pos,
                      "Write IF NOT EXISTS to leave it as it is.", "%s %s already exists", kind,
                      label);
}

static const fr_object *applied_before(const fr_run *run, const fr_creation *creation) {
    if (!run->deployment) return NULL;
    if (creation->existing)
        return fr_same_create(creation->existing, creation->object) ? creation->existing : NULL;
    FR_EACH (object, run->catalog->objects)
        if (fr_same_create(*object, creation->object)) return *object;
    return NULL;
}

static void leave_alone(fr_run *run, fr_creation *creation, const fr_object *object) {
    creation->object = NULL;
    fr_deployment_report(run, object, "unchanged", NULL);
    fr_deployment_name(run, object);
}

fr_code fr_creation_settle(fr_run *run, fr_object_kind kind, fr_creation *creation) {
    FR_TRY(fr_parse_end(&run->parser));
    fr_qualified name = creation->name;
    bool may_change = run->create.or_replace || run->create.or_alter;
    if (may_change && run->create.if_not_exists)
        return fr_fail_at(run->err, FR_E_SYNTAX, name.pos, "Leave one of them out.",
                          "IF NOT EXISTS does not go with OR REPLACE or OR ALTER");
    FR_TRY(fr_check_new_name(run, (fr_fragment){name.name, name.pos}));
    if (name.schema) FR_TRY(fr_run_check_schema(run, name.schema, name.pos));

    fr_object *object = creation->object = new_object(run, kind, creation);
    const fr_object *existing = fr_catalog_find(run->catalog, kind, object->schema, object->name);
    creation->existing = existing;
    creation->unchanged = applied_before(run, creation);
    FR_TRY(fr_temporary_settle(run, creation));
    existing = creation->existing;
    if (creation->unchanged) {
        if (!existing)
            fr_run_notice(run, "%s is not created again: it has been renamed to %s",
                          fr_run_label(run, object), fr_run_label(run, creation->unchanged));
        leave_alone(run, creation, creation->unchanged);
    } else if (fr_deployment_is_retired(run, object)) {
        fr_run_notice(run, "this CREATE is skipped: a later statement has dropped or replaced %s",
                      fr_run_label(run, object));
        creation->object = NULL;
    } else if (existing && run->create.if_not_exists) {
        fr_run_notice(run, "%s %s already exists%s, and is left as it is",
                      fr_object_kind_name(existing->kind), fr_run_label(run, existing),
                      fr_same_create(existing, object) ? "" : " with another definition");
        leave_alone(run, creation, existing);
    } else if (existing && (!may_change || existing->kind != kind)) {
        return refuse_existing(run, creation);
    } else if (existing) {
        object->id = existing->id;
        object->revision = existing->revision;
        object->suspended = existing->suspended && run->create.or_alter;
    }
    if (creation->object && !existing) FR_TRY(fr_check_no_capture(run, object, name.pos));
    return FR_OK;
}

void fr_run_report_put(fr_run *run, const fr_object *object, const fr_object *before) {
    const fr_catalog *catalog = fr_catalog_acquire(run->agent->store);
    const fr_object *now = fr_catalog_find(catalog, object->kind, object->schema, object->name);
    if (now) fr_deployment_report(run, now, before ? "change" : "create", NULL);
    if (now && run->create.kind && (!before || !fr_same_create(before, now)))
        fr_deployment_name(run, now);
    fr_catalog_release(catalog);
}

fr_code fr_run_change(fr_run *run, const fr_catalog_change *change) {
    fr_catalog_change whole = *change;
    fr_renew_copied_secrets(run, &whole);
    change = &whole;
    FR_EACH (object, change->put) FR_TRY(fr_check_writers(run, *object, &change->drop));
    fr_journal_definitions(run, change, false);
    FR_EACH (object, change->drop) fr_deployment_retire(run, *object);
    FR_EACH (object, change->put) {
        const fr_object *before = fr_catalog_by_id(run->catalog, (*object)->id);
        if (before && !fr_same_create(before, *object)) fr_deployment_retire(run, before);
    }
    fr_deployment_mark(run);
    if (run->has_turn || run->deployment) whole.based_on = run->catalog;
    FR_TRY(fr_catalog_apply(run->conn, change, run->err));
    fr_notice_abandoned_slots(run, change);
    FR_EACH (object, change->drop) fr_deployment_report(run, *object, "drop", NULL);
    FR_EACH (object, change->put)
        fr_run_report_put(run, *object, fr_catalog_by_id(run->catalog, (*object)->id));
    return FR_OK;
}

fr_code fr_run_put(fr_run *run, const fr_object *object) {
    fr_catalog_change change = {0};
    FR_PUSH(run->arena, change.put, object);
    return fr_run_change(run, &change);
}

fr_code fr_run_put_altered(fr_run *run, fr_object *object) {
    object->sql = fr_object_create_sql(run->arena, object);
    return fr_run_put(run, object);
}

fr_code fr_run_rename(fr_run *run, const fr_object *object) {
    fr_qualified name = fr_parse_qualified(&run->parser, "the new name");
    FR_TRY(fr_parse_end(&run->parser));
    FR_TRY(fr_check_new_name(run, (fr_fragment){name.name, name.pos}));
    if (name.schema) FR_TRY(fr_run_check_schema(run, name.schema, name.pos));
    fr_object *renamed = fr_object_copy(run->arena, object);
    if (name.schema) {
        const fr_object *schema =
            fr_catalog_find(run->catalog, FR_OBJECT_SCHEMA, name.schema, name.schema);
        renamed->schema = schema ? schema->name : FR_DEFAULT_SCHEMA;
    }
    renamed->name = name.name;
    const fr_object *taken =
        fr_catalog_find(run->catalog, object->kind, renamed->schema, name.name);
    if (taken && taken != object)
        return fr_fail_at(run->err, FR_E_EXISTS, name.pos, "Drop or rename that one first.",
                          "%s %s already exists", fr_object_kind_name(taken->kind),
                          fr_run_label(run, taken));
    FR_TRY(fr_check_no_capture(run, renamed, name.pos));
    renamed->sql = fr_object_create_sql(run->arena, renamed);
    fr_catalog_change change = {0};
    FR_PUSH(run->arena, change.put, renamed);
    FR_TRY(fr_readers_follow(run, &change, false));
    fr_notice_tasks(run, object);
    return fr_run_change(run, &change);
}
