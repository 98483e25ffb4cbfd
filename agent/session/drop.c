/* DROP and UNDROP. */
#include "core/text.h"
#include "session/definition.h"
#include "session/handlers.h"
#include "session/jobs.h"
#include "session/readers.h"
#include "session/schemas.h"
#include "session/temporary.h"
#include "store/schema_names.h"

/* Adds an object after all that read it. */
static void add_with_readers(const fr_run *run, const fr_object *object, fr_objects *drop) {
    fr_objects readers = fr_catalog_all_readers(run->catalog, object, run->arena);
    fr_objects writers = fr_catalog_writers(run->catalog, object, run->arena);
    FR_EACH (job, writers) FR_PUSH(run->arena, readers, *job);
    for (size_t i = readers.count; i-- > 0;)
        if (!fr_objects_have(drop, readers.items[i]->id))
            FR_PUSH(run->arena, *drop, readers.items[i]);
    if (!fr_objects_have(drop, object->id)) FR_PUSH(run->arena, *drop, object);
}

/* After all that is in it; and a catalog after its other schemas. */
static void add_schema(const fr_run *run, const fr_object *schema, fr_objects *drop) {
    for (int schemas = 0; schemas <= 1; schemas++) {
        FR_EACH (member, run->catalog->objects) {
            if (!fr_schema_holds(schema->name, (*member)->schema) ||
                schemas != ((*member)->kind == FR_OBJECT_SCHEMA))
                continue;
            if (schemas)
                FR_PUSH(run->arena, *drop, *member);
            else
                add_with_readers(run, *member, drop);
        }
    }
}

static bool goes_with(const fr_run *run, const fr_object *job, const fr_objects *tables) {
    return fr_object_has(job, FR_JOB_OF_TABLE) &&
           fr_objects_have(tables, fr_job_target(run->catalog, job)->id);
}

static fr_code check_others(fr_run *run, const fr_objects *named, const fr_objects *drop,
                            bool cascade, int32_t pos) {
    fr_objects others = {0};
    for (size_t i = drop->count; i-- > 0;)
        if (!fr_objects_have(named, drop->items[i]->id) && !goes_with(run, drop->items[i], named))
            FR_PUSH(run->arena, others, drop->items[i]);
    if (others.count == 0) return FR_OK;
    const fr_object *first = named->items[0];
    FR_EACH (other, others)
        if ((*other)->kind == FR_OBJECT_TABLE &&
            !(first->kind == FR_OBJECT_SCHEMA && fr_schema_holds(first->name, (*other)->schema)))
            return fr_fail_at(run->err, FR_E_CONFLICT, pos, "Drop that column or that table first.",
                              "cannot drop %s: a column of table %s is computed with it",
                              fr_list_objects(run, named), fr_run_label(run, *other));
    bool only_stopped_jobs = true;
    FR_EACH (other, others)
        only_stopped_jobs &= (*other)->kind == FR_OBJECT_JOB && (*other)->suspended;
    if (!cascade && !only_stopped_jobs)
        return fr_fail_at(run->err, FR_E_CONFLICT, pos,
                          "Drop those first, or end the statement with CASCADE to drop them too.",
                          "cannot drop %s: it is needed by %s", fr_list_objects(run, named),
                          fr_list_objects(run, &others));
    fr_run_notice(run, "also dropped: %s", fr_list_objects(run, &others));
    return FR_OK;
}

/* What was made elsewhere while the schema was in use reads nothing in it, or it would go too. */
static void forget_schema(const fr_run *run, const fr_object *schema, fr_catalog_change *change) {
    FR_EACH (object, run->catalog->objects) {
        if (!fr_schema_holds(schema->name, (*object)->search_schema) ||
            fr_objects_have(&change->drop, (*object)->id))
            continue;
        fr_object *copy = fr_object_copy(run->arena, *object);
        copy->search_schema = NULL;
        FR_PUSH(run->arena, change->put, copy);
    }
}

/* *object becomes NULL if it is not to be dropped now. */
static fr_code settle_temporary(fr_run *run, fr_qualified name, unsigned flags, bool cascade,
                                const fr_object **object) {
    const fr_object *found = *object;
    const char *label = fr_run_label(run, found);
    if (!fr_object_is_temporary(found)) {
        *object = NULL;
        if (!(flags & FR_FIND_OR_NULL))
            return fr_fail_at(run->err, FR_E_NOT_FOUND, name.pos, "Leave TEMPORARY out to drop it.",
                              "%s is not temporary", label);
        fr_run_notice(run, "%s is not temporary, so nothing was done", label);
        return FR_OK;
    }
    fr_objects users = {0};
    add_with_readers(run, found, &users);
    if (--users.count == 0 || cascade) return FR_OK;
    *object = NULL;
    fr_run_notice(run, "%s stays for as long as it is needed by %s", label,
                  fr_list_objects(run, &users));
    return fr_temporary_abandon(run, found);
}

fr_code fr_drop(fr_run *run) {
    static const char *const commands[] = {[FR_OBJECT_SCHEMA] = "DROP SCHEMA",
                                           [FR_OBJECT_TABLE] = "DROP TABLE",
                                           [FR_OBJECT_DYNAMIC_TABLE] = "DROP DYNAMIC TABLE",
                                           [FR_OBJECT_VIEW] = "DROP VIEW",
                                           [FR_OBJECT_MACRO] = "DROP FUNCTION",
                                           [FR_OBJECT_CONNECTION] = "DROP CONNECTION",
                                           [FR_OBJECT_TASK] = "DROP TASK",
                                           [FR_OBJECT_JOB] = "DROP JOB"};
    fr_parser *parser = &run->parser;
    bool temporary = fr_accept(parser, "TEMPORARY SYSTEM|TEMPORARY");
    if (fr_names_catalog(run, parser->at)) parser->schema = NULL;
    fr_object_kind kind = fr_parse_object_kind(parser);
    run->result.command = commands[kind];
    unsigned flags = FR_FIND_HERE | (fr_accept(parser, "IF EXISTS") ? FR_FIND_OR_NULL : 0);
    FR_LIST(fr_qualified) names = {0};
    do FR_PUSH(run->arena, names, fr_parse_object_name(parser, kind));
    while (kind != FR_OBJECT_SCHEMA && fr_accept(parser, ","));
    if (fr_peek(parser, "PURGE")) parser->at++;
    bool cascade = !fr_accept(parser, "RESTRICT") && fr_accept(parser, "CASCADE");
    FR_TRY(fr_parse_end(parser));

    fr_objects named = {0};
    fr_catalog_change change = {0};
    FR_EACH (name, names) {
        if (kind == FR_OBJECT_SCHEMA && fr_name_equal(name->name, FR_DEFAULT_SCHEMA))
            return fr_fail_at(run->err, FR_E_DENIED, name->pos, "Drop the tables in it instead.",
                              "the schema " FR_DEFAULT_SCHEMA " cannot be dropped");
        const fr_object *object = NULL;
        FR_TRY(fr_run_find(run, kind, *name, flags, &object));
        if (object && temporary) FR_TRY(settle_temporary(run, *name, flags, cascade, &object));
        if (!object) continue;
        FR_PUSH(run->arena, named, object);
        if (kind == FR_OBJECT_SCHEMA)
            add_schema(run, object, &change.drop);
        else
            add_with_readers(run, object, &change.drop);
    }
    if (named.count == 0) return FR_OK;
    FR_TRY(check_others(run, &named, &change.drop, cascade, names.items[0].pos));
    if (kind == FR_OBJECT_SCHEMA) forget_schema(run, named.items[0], &change);
    FR_TRY(fr_run_change(run, &change));
    FR_TRY(fr_jobs_await_silence(run, &change.drop));
    if (!run->deployment) FR_TRY(fr_temporaries_sweep(run->conn, NULL, run->err));
    FR_EACH (object, change.drop)
        if (kind != FR_OBJECT_SCHEMA) fr_notice_tasks(run, *object);
    fr_session_settings *settings = &run->session->settings;
    if (kind == FR_OBJECT_SCHEMA && fr_schema_holds(named.items[0]->name, settings->schema)) {
        const fr_object *around = fr_schema_catalog(run->catalog, settings->schema);
        fr_text_copy(settings->schema, sizeof settings->schema,
                     around && around != named.items[0] ? around->name : "");
    }
    return FR_OK;
}

fr_code fr_undrop(fr_run *run) {
    fr_qualified name = fr_parse_qualified(&run->parser, "a table's name");
    FR_TRY(fr_parse_end(&run->parser));
    const char *schema = name.schema ? name.schema : fr_run_schema(run);
    FR_TRY(fr_run_check_schema(run, schema, name.pos));
    if (fr_catalog_find(run->catalog, FR_OBJECT_TABLE, schema, name.name))
        return fr_fail_at(run->err, FR_E_EXISTS, name.pos, "Rename the present one first.",
                          "the name %s has been taken again", name.name);
    fr_object *object = fr_catalog_find_dropped(run->agent->store, schema, name.name, run->arena);
    if (!object)
        return fr_fail_at(run->err, FR_E_NOT_FOUND, name.pos,
                          "A dropped table is kept for its 'time-travel', one hour by default.",
                          "no dropped table %s is held", name.name);
    FR_EACH (read, object->reads)
        if (!fr_catalog_find(run->catalog, FR_OBJECT_TABLE, read->schema, read->name) &&
            !fr_catalog_find(run->catalog, FR_OBJECT_MACRO, read->schema, read->name))
            return fr_fail_at(run->err, FR_E_CONFLICT, name.pos, "Bring that back first.",
                              "%s reads %s, which no longer exists", name.name, read->name);
    FR_TRY(fr_check_no_capture(run, object, name.pos));
    return fr_run_put(run, object);
}
