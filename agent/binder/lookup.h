/* Finds what a name in a query refers to. Vetting and binding share it, so they cannot disagree. */
#ifndef FR_BINDER_LOOKUP_H
#define FR_BINDER_LOOKUP_H

#include "binder/syntax.h"

/* A table or view (FR_OBJECT_TABLE) or a macro, as `[[catalog.]schema.]name`; NULL if there is
 * none. A bare name is looked for in `schema`, which may be NULL, and then in the default schema.
 */
const fr_object *fr_lookup_object(const fr_catalog *catalog, fr_object_kind kind,
                                  const char *schema, const fr_strings *path);
/* The label of the object of that kind whose name is most like `name`, or NULL. */
const char *fr_lookup_nearest(const fr_catalog *catalog, fr_object_kind kind, const char *name,
                              fr_arena *arena);
const char *fr_path_text(fr_arena *arena, const fr_strings *path); /* a.b, for messages */

typedef struct fr_callee {
    const fr_object *macro; /* the user's, or NULL */
    const char *definition; /* of the user's macro, or of a built-in that hides something */
    fr_strings receiver;    /* in x.f(y), the name x, which is the first argument */
} fr_callee;
fr_callee fr_lookup_callee(const fr_catalog *catalog, const char *schema, const fr_syntax *call);

typedef struct fr_text_range {
    int32_t from, to;
} fr_text_range;

typedef struct fr_macro_parameter {
    const char *name;
    const char *type;       /* or NULL */
    fr_text_range fallback; /* empty if it has no default */
} fr_macro_parameter;

typedef struct fr_macro {
    const char *text;
    FR_LIST(fr_macro_parameter) parameters;
    bool is_table;
    fr_text_range body;
} fr_macro;

/* Takes `(a, b INT, c := 1) AS [TABLE] body` apart. It borrows `text`. */
FR_NODISCARD fr_code fr_macro_read(const char *text, fr_arena *arena, fr_macro *out, fr_error *err);
const char *fr_macro_text(const fr_macro *macro, fr_text_range range, fr_arena *arena);
/* Which argument of a call gives this parameter its value, or -1 for its default. */
int fr_macro_argument(const fr_macro *macro, size_t parameter, const fr_expr *call);

#endif
