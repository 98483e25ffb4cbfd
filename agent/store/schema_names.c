#include "store/schema_names.h"

#include <string.h>
#include <strings.h>

#include "core/text.h"
#include "store/store.h"

bool fr_schema_holds(const char *outer, const char *schema) {
    size_t size = strlen(outer);
    return schema && strncasecmp(outer, schema, size) == 0 &&
           (schema[size] == '\0' || schema[size] == '.');
}

const fr_object *fr_schema_catalog(const fr_catalog *catalog, const char *schema) {
    FR_EACH (each, catalog->objects) {
        const fr_object *object = *each;
        if (object->kind != FR_OBJECT_SCHEMA || !fr_schema_holds(object->name, schema)) continue;
        if (schema[strlen(object->name)] || fr_settings_get(&object->options, FR_CATALOG_TYPE))
            return object;
    }
    return NULL;
}

/* Flink, Hive and Paimon, and PostgreSQL and Snowflake each have their word for it. */
bool fr_is_default_database(const fr_object *within, const char *name) {
    const char *own =
        within ? fr_settings_get(&within->options, FR_CATALOG_DEFAULT_DATABASE) : NULL;
    if (own) return fr_name_equal(name, own);
    return fr_name_equal(name, FR_BUILT_IN_DATABASE) || fr_name_equal(name, "default") ||
           fr_name_equal(name, "public");
}

static const char *find_within(const fr_catalog *catalog, const fr_object *outer,
                               const char *inner) {
    size_t size = strlen(outer->name);
    FR_EACH (each, catalog->objects) {
        const char *name = (*each)->name;
        if ((*each)->kind == FR_OBJECT_SCHEMA && fr_schema_holds(outer->name, name) && name[size] &&
            fr_name_equal(name + size + 1, inner))
            return name;
    }
    return fr_is_default_database(outer, inner) ? outer->name : NULL;
}

static const char *find_built_in(const fr_catalog *catalog, const char *name) {
    const fr_object *schema = fr_catalog_find(catalog, FR_OBJECT_SCHEMA, name, name);
    if (schema) return schema->name;
    bool is_default = fr_name_equal(name, FR_DEFAULT_SCHEMA) ||
                      fr_name_equal(name, FR_BUILT_IN_CATALOG) ||
                      fr_is_default_database(NULL, name);
    return is_default ? FR_DEFAULT_SCHEMA : NULL;
}

const char *fr_schema_find(const fr_catalog *catalog, const char *current, const char *outer,
                           const char *inner) {
    if (fr_name_equal(outer, FR_BUILT_IN_CATALOG)) return find_built_in(catalog, inner);
    const fr_object *within = outer ? fr_catalog_find(catalog, FR_OBJECT_SCHEMA, outer, outer)
                                    : fr_schema_catalog(catalog, current);
    const char *found = within ? find_within(catalog, within, inner) : NULL;
    return found || outer ? found : find_built_in(catalog, inner);
}

const char *fr_schema_join(fr_arena *arena, const char *outer, const char *inner) {
    if (!outer || fr_name_equal(outer, FR_BUILT_IN_CATALOG)) return inner;
    return fr_arena_printf(arena, "%s.%s", outer, inner);
}
