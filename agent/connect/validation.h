/* What checking any connector's table needs, whatever its role. No network; any thread. */
#ifndef FR_CONNECT_VALIDATION_H
#define FR_CONNECT_VALIDATION_H

#include <freshet/connector.h>

#include "store/catalog.h"

/* A key of a table's `properties`. */
#define FR_PROPERTY_PARTITIONED_BY "partitioned-by" /* column names, with ';' between them */

typedef struct fr_validation {
    /* Set by the caller. */
    bool untrusted;              /* the definition came over the network */
    fr_strings allow_paths;      /* under which its paths must then lie */
    const fr_settings *previous; /* the options before an ALTER, whose paths may stay; or NULL */

    /* Results, in the arena. */
    fr_strings notices;
    const char *option, *column; /* what a failure is about; either or both may be NULL */
} fr_validation;

struct fr_check_host {
    fr_arena *arena;
    fr_validation *validation;
};

/* Fails if the definition is untrusted, and an option names a path that it may not. */
FR_NODISCARD fr_code fr_validate_paths(const fr_object *object, fr_validation *validation,
                                       fr_error *err);

/* Whether the option `key`, among a table's `options`, is a secret. Where the connector or the
 * option is not known, the name decides. */
bool fr_option_is_secret(const fr_settings *options, const char *key);

#endif
