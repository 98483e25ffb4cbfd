#include "session/temporary.h"

#include <string.h>

#include "core/text.h"
#include "session/handlers.h"
#include "session/jobs.h"

/* A property, whose value is one of the others. */
#define OWNER "temporary"
#define SCRIPTS "scripts"
#define NOBODY "nobody"
#define SESSION "session " /* and its token */

static const char *owner_of(const fr_object *object) {
    return fr_settings_get(&object->properties, OWNER);
}

bool fr_object_is_temporary(const fr_object *object) {
    return owner_of(object) != NULL;
}

static const char *new_owner(fr_run *run) {
    char *token = run->session->temporaries;
    if (!run->create.temporary) return NULL;
    if (run->deployment) return SCRIPTS;
    if (!*token)
        fr_text_copy(token, sizeof run->session->temporaries, fr_job_new_token(run->arena));
    return fr_arena_printf(run->arena, SESSION "%s", token);
}

/* Its definition stays the same, so there is nothing to report or to undo. */
static fr_code hand_over(fr_run *run, const fr_object **object, const char *owner) {
    if (fr_text_equal(owner_of(*object), owner)) return FR_OK;
    fr_object *changed = fr_object_copy(run->arena, *object);
    fr_settings_set(run->arena, &changed->properties, OWNER, owner);
    FR_TRY(fr_catalog_put(run->conn, changed, run->err));
    fr_run_reload_catalog(run);
    *object = fr_catalog_by_id(run->catalog, changed->id);
    return FR_OK;
}

static fr_code take_over(fr_run *run, fr_creation *creation, const char *owner) {
    bool is_in_place = creation->existing == creation->unchanged;
    FR_TRY(hand_over(run, &creation->unchanged, owner));
    if (is_in_place) creation->existing = creation->unchanged;
    return FR_OK;
}

fr_code fr_temporary_settle(fr_run *run, fr_creation *creation) {
    fr_object *object = creation->object;
    const fr_object *existing = creation->existing;
    int32_t pos = creation->name.pos;
    if (run->create.temporary && object->kind != FR_OBJECT_TABLE &&
        object->kind != FR_OBJECT_VIEW && object->kind != FR_OBJECT_MACRO)
        return fr_fail_at(run->err, FR_E_UNSUPPORTED, pos, "Leave TEMPORARY out.",
                          "a %s cannot be TEMPORARY", fr_object_kind_name(object->kind));
    const char *owner = new_owner(run);
    fr_settings_set(run->arena, &object->properties, OWNER, owner);
    if (creation->unchanged)
        return fr_object_is_temporary(creation->unchanged) ? take_over(run, creation, owner)
                                                           : FR_OK;
    if (!owner || !existing) return FR_OK;
    const char *label = fr_run_label(run, existing), *its = owner_of(existing);
    if (!its)
        return fr_fail_at(run->err, FR_E_EXISTS, pos, "Choose another name.",
                          "%s %s exists, and a temporary one cannot hide it",
                          fr_object_kind_name(existing->kind), label);
    if (fr_text_equal(its, owner) || run->create.or_replace) return FR_OK;
    if (fr_text_starts(its, SESSION))
        return fr_fail_at(run->err, FR_E_EXISTS, pos,
                          "Choose another name; or, if that session has died, write OR REPLACE.",
                          "another session has a temporary %s %s",
                          fr_object_kind_name(existing->kind), label);
    if (!fr_same_create(existing, object)) return FR_OK;
    fr_run_notice(run, "%s is still there from before, and is used as it is", label);
    creation->unchanged = existing;
    return fr_text_equal(its, NOBODY) ? take_over(run, creation, owner) : FR_OK;
}

fr_code fr_temporary_abandon(fr_run *run, const fr_object *object) {
    fr_object *changed = fr_object_copy(run->arena, object);
    fr_settings_set(run->arena, &changed->properties, OWNER, NOBODY);
    return fr_run_put(run, changed);
}

static bool is_abandoned(const fr_object *object, const char *token) {
    const char *owner = owner_of(object);
    if (!owner || !token || !fr_text_starts(owner, SESSION)) return fr_text_equal(owner, NOBODY);
    return !*token || fr_text_equal(owner + strlen(SESSION), token);
}

static bool is_needed(const fr_catalog *catalog, const fr_object *object, const char *token,
                      fr_arena *arena) {
    fr_objects readers = fr_catalog_all_readers(catalog, object, arena);
    FR_PUSH(arena, readers, object);
    FR_EACH (reader, readers)
        if (!is_abandoned(*reader, token) || fr_catalog_writers(catalog, *reader, arena).count > 0)
            return true;
    return false;
}

fr_code fr_temporaries_sweep(fr_conn *conn, const char *token, fr_error *err) {
    fr_arena *arena = fr_arena_new();
    const fr_catalog *catalog = fr_catalog_acquire(fr_conn_store(conn));
    fr_catalog_change change = {0};
    for (size_t i = catalog->objects.count; i-- > 0;) {
        const fr_object *object = catalog->objects.items[i];
        if (!is_abandoned(object, token)) continue;
        if (!is_needed(catalog, object, token, arena)) {
            FR_PUSH(arena, change.drop, object);
        } else if (!is_abandoned(object, NULL)) {
            fr_object *kept = fr_object_copy(arena, object);
            fr_settings_set(arena, &kept->properties, OWNER, NOBODY);
            FR_PUSH(arena, change.put, kept);
        }
    }
    fr_code rc =
        change.put.count + change.drop.count > 0 ? fr_catalog_apply(conn, &change, err) : FR_OK;
    fr_catalog_release(catalog);
    fr_arena_free(arena);
    return rc;
}

fr_code fr_discard_temporaries(fr_run *run) {
    char *token = run->session->temporaries;
    FR_TRY(fr_parse_end(&run->parser));
    if (*token) FR_TRY(fr_temporaries_sweep(run->conn, token, run->err));
    *token = '\0';
    return FR_OK;
}
