/* Moves conditions towards the scans. DuckDB does this within a statement, but a plan stores what
 * lies between its steps, and follows join conditions from one table to the next. */
#ifndef FR_COMPILER_PUSHDOWN_H
#define FR_COMPILER_PUSHDOWN_H

#include "binder/algebra.h"

/* Returns the same relation, columns in the same order, made from the nodes of `rel`. Afterwards
 * no join is RIGHT unless it is ASOF or lateral, an inner join's condition is repeatable, and a
 * subquery's outer references lie above all in it that has none. */
fr_rel *fr_push_conditions(fr_algebra *algebra, fr_rel *rel);

#endif
