/* Keeping the order of rows through a job, for a target in which the last row for a key wins. */
#ifndef FR_COMPILER_ARRIVAL_H
#define FR_COMPILER_ARRIVAL_H

#include "compiler/step.h"

/* A step writes its rows in no order. So where each row of *root comes from one row of a table, and
 * cannot simply be derived from it, this gives it that row's id as a last column. */
void fr_keep_arrival(fr_plan *plan, fr_rel **root);

#endif
