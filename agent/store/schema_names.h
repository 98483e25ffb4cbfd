/* How catalog.database.table maps to schema.table. A catalog is a schema, which is also its default
 * database; each of its other databases is a schema called "catalog.database". The built-in catalog
 * has all the rest. */
#ifndef FR_STORE_SCHEMA_NAMES_H
#define FR_STORE_SCHEMA_NAMES_H

#include "store/catalog.h"

#define FR_BUILT_IN_CATALOG "default_catalog"
#define FR_BUILT_IN_DATABASE "default_database"

/* Keys of the `options` of a schema that was made as a catalog. */
#define FR_CATALOG_TYPE "type"
#define FR_CATALOG_DEFAULT_DATABASE "default-database"

/* The catalog that `schema`, which may be NULL, belongs to; NULL for the built-in one. */
const fr_object *fr_schema_catalog(const fr_catalog *catalog, const char *schema);
/* Whether `name` stands for the default database of a catalog, or with NULL of the built-in one. */
bool fr_is_default_database(const fr_object *within, const char *name);
/* The schema that `inner`, or `outer.inner`, names while `current` is in use; NULL if there is
 * none. Without `outer`, the current catalog is tried before the built-in one. */
const char *fr_schema_find(const fr_catalog *catalog, const char *current, const char *outer,
                           const char *inner);
/* The name of a schema that is not a default database. `outer` may be NULL. */
const char *fr_schema_join(fr_arena *arena, const char *outer, const char *inner);
/* Whether `schema`, which may be NULL, is `outer` or one of its databases. */
bool fr_schema_holds(const char *outer, const char *schema);

#endif
