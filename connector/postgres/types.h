/* Which of PostgreSQL's types go into which of ours. */
#ifndef FR_POSTGRES_TYPES_H
#define FR_POSTGRES_TYPES_H

#include "postgres/link.h"

/* Checks the link's last result, whose columns are to fill those of `schema`, and replaces it.
 * A column that `is_key`, which may be NULL, must also keep different values apart. */
FR_NODISCARD fr_code fr_pg_check_types(fr_pg_link *link, const fr_schema *schema,
                                       const bool *is_key, fr_error *err);

#endif
