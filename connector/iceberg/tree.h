/* Short ways into the JSON trees that hold Iceberg's metadata. A missing member is no fault. */
#ifndef FR_ICEBERG_TREE_H
#define FR_ICEBERG_TREE_H

#include <jansson.h>

#include "core/text.h"

static inline const char *fr_ice_text(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

static inline int64_t fr_ice_number(const json_t *object, const char *key, int64_t otherwise) {
    const json_t *member = json_object_get(object, key);
    return json_is_integer(member) ? json_integer_value(member) : otherwise;
}

static inline void fr_ice_set_number(json_t *object, const char *key, int64_t value) {
    json_object_set_new(object, key, json_integer(value));
}

/* Loops over an array, which may be NULL. */
#define FR_ICE_EACH(item, array)                                                                   \
    for (size_t item##_at = 0; item##_at < json_array_size(array); item##_at++)                    \
        for (json_t * (item) = json_array_get(array, item##_at); item; (item) = NULL)

/* The item of an array that has this number under `key`, or NULL. */
static inline json_t *fr_ice_find(const json_t *array, const char *key, int64_t number) {
    FR_ICE_EACH(item, array)
    if (fr_ice_number(item, key, ~number) == number) return item;
    return NULL;
}

#endif
