/* What the statements that list things share: [[NOT] LIKE 'pattern'] [WHERE …] [LIMIT n]. */
#ifndef FR_SESSION_LISTING_H
#define FR_SESSION_LISTING_H

#include "session/run.h"

/* Reads those clauses, and makes what is left of `relation` the result. LIKE is about the column
 * `name`; `order` is a constant ORDER BY list. */
FR_NODISCARD fr_code fr_show_relation(fr_run *run, const fr_sql *relation, const char *order);

/* Reads [FROM schema]. Without it, *schema is NULL if `all`, and else the one in use. */
FR_NODISCARD fr_code fr_listing_read_schema(fr_run *run, bool all, const char **schema);

/* Rows that come from memory. */
typedef struct fr_listing {
    fr_run *run;
    const fr_field *fields;
    size_t count;
    fr_sql values;
} fr_listing;
fr_listing fr_listing_start(fr_run *run, const fr_field *fields, size_t count);
void fr_listing_add(fr_listing *listing, const char *const *row); /* the text of each field */
FR_NODISCARD fr_code fr_listing_show(const fr_listing *listing);  /* in order of the first two */

#endif
