/* Whether a query only ever adds rows, so that a target that cannot take one back will do. */
#ifndef FR_COMPILER_APPENDS_H
#define FR_COMPILER_APPENDS_H

#include "compiler/step.h"

/* Sets the facts `updates` and `updates_pos`, and each input's `passes_removals`. The scans of
 * `root` have been numbered. */
void fr_find_updates(fr_plan *plan, const fr_catalog *catalog, const fr_rel *root);

#endif
