/* Types, which all come from the engine. Private to the binder. */
#ifndef FR_BINDER_TYPING_H
#define FR_BINDER_TYPING_H

#include "binder/algebra.h"

/* Appends `SELECT exprs FROM stand-ins for their columns`, which has their types and reads no
 * table. The expressions must be all aggregates, or none. */
void fr_typing_select(fr_sql *sql, const fr_exprs *exprs);
/* The same for ` FROM stand-ins`. */
void fr_typing_from(fr_sql *sql, const fr_exprs *exprs);
void fr_typing_expr(fr_sql *sql, const fr_expr *expr);

/* The type of a list's or an array's elements, or NULL if `type` is neither. */
const char *fr_type_element(fr_arena *arena, const char *type);
/* The fields of a STRUCT; none for any other type. */
fr_fields fr_type_fields(fr_arena *arena, const char *type);

#endif
