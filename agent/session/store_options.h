/* Paimon's and Table Store's tables, which become stored tables: what their options mean here. */
#ifndef FR_SESSION_STORE_OPTIONS_H
#define FR_SESSION_STORE_OPTIONS_H

#include "language/table_syntax.h"
#include "session/run.h"

/* Whether the option only tunes files, buckets or the like. */
bool fr_is_storage_tuning(const char *key);
/* Before a new table is defined: takes such a 'connector' out, turns the options that are clauses
 * into clauses, and adds the defaults of the table's catalog. */
FR_NODISCARD fr_code fr_adopt_store_table(fr_run *run, const fr_object *table,
                                          fr_table_syntax *syntax);
/* Fails, by name, for an option that would change the table's rows in a way that we do not. */
FR_NODISCARD fr_code fr_refuse_store_option(const fr_run *run, const fr_setting *option,
                                            int32_t pos);

#endif
