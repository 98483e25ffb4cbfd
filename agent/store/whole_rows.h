/* From the values that a writer gives to the rows that a table stores. */
#ifndef FR_STORE_WHOLE_ROWS_H
#define FR_STORE_WHOLE_ROWS_H

#include "store/catalog.h"

bool fr_is_key_column(const fr_object *table, const char *name);
/* From a relation with the columns that are not computed: a SELECT of whole rows, which fails for a
 * NULL where none may be. `also`, which may be NULL, is a column of the relation to pass on last.
 */
const fr_sql *fr_whole_rows_of(fr_arena *arena, const fr_object *table, const fr_sql *relation,
                               const char *also);

#endif
