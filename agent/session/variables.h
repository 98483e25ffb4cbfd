/* `${NAME}`, `${NAME:-default}` and `${file:PATH}`. */
#ifndef FR_SESSION_VARIABLES_H
#define FR_SESSION_VARIABLES_H

#include "store/catalog.h"

typedef struct fr_reference {
    const char *key;      /* "NAME" or "file:PATH" */
    const char *fallback; /* or NULL */
    size_t size;          /* of all of it, in the text */
} fr_reference;

/* `at` is on a "${". */
FR_NODISCARD fr_code fr_reference_read(const char *at, fr_arena *arena, fr_reference *out,
                                       fr_error *err);
/* Whether `text` is one reference and no more, so that it gives nothing away. */
bool fr_is_bare_reference(const char *text);

/* Looks in `given`, which may be NULL, then in the file or the environment. *value is NULL if a
 * name is not set. */
FR_NODISCARD fr_code fr_variable_look_up(const char *key, const fr_settings *given, fr_arena *arena,
                                         const char **value, fr_error *err);
/* Settles between `value`, which may be NULL, and the default, which also replaces an empty value.
 * Fails if there is neither. */
FR_NODISCARD fr_code fr_reference_settle(const fr_reference *reference, const char **value,
                                         fr_error *err);

#endif
