/* The agent's side of lookups: for each table, its open connections and its cache. */
#ifndef FR_CONNECT_LOOKUP_DESK_H
#define FR_CONNECT_LOOKUP_DESK_H

#include <freshet/lookup.h>

#include "connect/layout.h"

typedef struct fr_lookup_plan {
    fr_table_options options;
    const fr_lookup_source *source;
    fr_connector_table table;
    fr_lookup_policy policy;
} fr_lookup_plan;

/* Checks all of the definition, with no network. Borrows `object`, which has its secrets in clear;
 * the rest of *out is in `arena`. */
FR_NODISCARD fr_code fr_lookup_plan_make(const fr_object *object, fr_arena *arena,
                                         fr_lookup_plan *out, fr_validation *validation,
                                         fr_error *err);

typedef struct fr_lookup_desk fr_lookup_desk;
typedef fr_code (*fr_secret_resolver)(void *context, const fr_object *object, const char *key,
                                      const char *stored, fr_arena *arena, const char **value,
                                      fr_error *err);

/* Answers the store's lookups from here on. */
fr_lookup_desk *fr_lookup_desk_open(fr_store *store, fr_secret_resolver resolve, void *context);
void fr_lookup_desk_close(fr_lookup_desk *desk); /* once no statement runs; accepts NULL */

#endif
