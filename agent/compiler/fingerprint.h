/* What makes two steps, or two plans, the same. */
#ifndef FR_COMPILER_FINGERPRINT_H
#define FR_COMPILER_FINGERPRINT_H

#include "compiler/step.h"

/* Makes steps that would hold the same rows one, as those of a CTE that is read twice are. */
void fr_share_equal_steps(fr_plan *plan);
/* `time_zone` is the definition's, and may be NULL. */
const char *fr_fingerprint(const fr_plan *plan, const char *time_zone);

#endif
