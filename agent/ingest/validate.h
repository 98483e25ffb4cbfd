/* Checking a raw table's definition, with no network. Any thread. */
#ifndef FR_INGEST_VALIDATE_H
#define FR_INGEST_VALIDATE_H

#include "connect/validation.h"

/* `object` has a 'connector' option, and its secrets in clear; it needs no `table` or id yet. The
 * options 'role', 'retention', 'retention.column' and 'time-travel' are let through unread. */
FR_NODISCARD fr_code fr_raw_table_validate(const fr_object *object, fr_arena *arena,
                                           fr_validation *validation, fr_error *err);

/* Whether the source of a valid raw table ends by itself. */
bool fr_raw_table_is_bounded(const fr_object *object);
/* Whether its source can update and delete rows. */
bool fr_raw_table_has_changes(const fr_object *object);

#endif
