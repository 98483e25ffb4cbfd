/* Finds the queries that are cheap enough not to store. */
#ifndef FR_COMPILER_DERIVE_H
#define FR_COMPILER_DERIVE_H

#include "compiler/step.h"

/* NULL unless the plan only filters and projects one table, alike at any time and in any zone. */
const fr_derivation *fr_find_derivation(const fr_plan *plan);

#endif
