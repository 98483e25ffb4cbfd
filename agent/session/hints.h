/* What OPTIONS hints do. A source's rows are stored once for all of its readers, so one that is
 * read with other options is another table: a temporary one, LIKE the first. */
#ifndef FR_SESSION_HINTS_H
#define FR_SESSION_HINTS_H

#include "session/jobs.h"

/* Before a statement's handler: makes those tables, and puts their names in the statement. */
FR_NODISCARD fr_code fr_apply_source_hints(fr_run *run);
/* Checks the hint on an INSERT's target. Gives the options that a job must write with. */
FR_NODISCARD fr_code fr_read_target_hint(fr_run *run, const fr_object *target,
                                         const fr_write_syntax *syntax, fr_settings *out);

#endif
