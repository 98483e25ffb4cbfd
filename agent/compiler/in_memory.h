/* Works out the parts of a relation that only move held rows about, so that DuckDB need not. */
#ifndef FR_COMPILER_IN_MEMORY_H
#define FR_COMPILER_IN_MEMORY_H

#include "compiler/render.h"

/* The held rows of `rel`, if it only picks columns from held stand-ins, joins them on equal
 * columns, and puts them one after another; otherwise NULL. */
const fr_sql *fr_rel_in_memory(fr_arena *arena, const fr_rel *rel, const fr_stand_ins *stand_ins);

/* What these columns are called in a rendered relation. */
fr_strings fr_rendered_names(fr_arena *arena, const fr_cols *columns);

#endif
