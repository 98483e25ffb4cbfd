#include "store/job.h"

#include <string.h>

#include "core/text.h"

bool fr_object_has(const fr_object *object, const char *property) {
    return fr_settings_get(&object->properties, property) != NULL;
}

bool fr_object_has_connector(const fr_object *object) {
    return object->kind == FR_OBJECT_TABLE && fr_settings_get(&object->options, "connector");
}

const char *fr_connector_role(const fr_object *object) {
    if (!fr_object_has_connector(object)) return NULL;
    const char *role = fr_settings_get(&object->options, "role");
    if (!role) role = fr_settings_get(&object->properties, FR_PROPERTY_ROLE);
    return role ? role : "source";
}

const fr_object *fr_job_target(const fr_catalog *catalog, const fr_object *job) {
    const char *text = fr_settings_get(&job->properties, FR_JOB_TARGET);
    int64_t id = 0;
    return text && fr_parse_int(text, &id) ? fr_catalog_by_id(catalog, id) : NULL;
}

fr_objects fr_catalog_writers(const fr_catalog *catalog, const fr_object *target, fr_arena *arena) {
    fr_objects jobs = {0};
    FR_EACH (job, catalog->objects) {
        const fr_object *written = fr_job_target(catalog, *job);
        if (written && written->id == target->id) FR_PUSH(arena, jobs, *job);
    }
    return jobs;
}

static void add_downstream(const fr_catalog *catalog, const fr_object *object, fr_arena *arena,
                           fr_objects *out) {
    fr_objects next = fr_catalog_readers(catalog, object, arena);
    const fr_object *target = fr_job_target(catalog, object);
    if (target) FR_PUSH(arena, next, target);
    FR_EACH (each, next) {
        if (fr_objects_have(out, (*each)->id)) continue;
        FR_PUSH(arena, *out, *each);
        add_downstream(catalog, *each, arena, out);
    }
}

fr_objects fr_catalog_downstream(const fr_catalog *catalog, const fr_object *object,
                                 fr_arena *arena) {
    fr_objects all = {0};
    add_downstream(catalog, object, arena, &all);
    return all;
}

bool fr_job_has_lost_hold(const fr_capture *result) {
    FR_EACH (cursor, result->cursors)
        if (cursor->point.version < fr_table_oldest_version(cursor->input)) return true;
    return false;
}

fr_code fr_job_offer_resync(const fr_object *job, fr_error *err) {
    if (strstr(err->hint, "RESYNC")) return err->code;
    fr_arena *arena = fr_arena_new();
    fr_code rc =
        fr_error_hint(err,
                      "%s%sALTER JOB %s RESYNC delivers its whole result again; RESYNC FROM "
                      "NOW goes on with new changes only.",
                      err->hint, *err->hint ? " " : "", fr_object_label(arena, job));
    fr_arena_free(arena);
    return rc;
}
