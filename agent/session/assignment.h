/* A value that is written to a column of another type is cast as its dialect casts: there a JSON
 * string loses its quotes, and in Hive a fraction is cut off. */
#ifndef FR_SESSION_ASSIGNMENT_H
#define FR_SESSION_ASSIGNMENT_H

#include "session/run.h"

bool fr_dialect_casts_writes(const fr_run *run);
/* Each returns what it was given if the engine's own cast will do. Positions stay the statement's.
 */
fr_fragment fr_assigned_value(const fr_run *run, fr_fragment value, const char *type);
/* `fields` are the query's, and `types` has the type of the column that each is for. */
fr_fragment fr_assigned_query(const fr_run *run, fr_fragment query, const fr_fields *fields,
                              const fr_strings *types);

/* Fails if a dynamic table declares a string where its query has JSON. */
FR_NODISCARD fr_code fr_check_declared_types(fr_run *run, const fr_object *table,
                                             fr_fragment query);

#endif
