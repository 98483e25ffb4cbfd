/* The query of CREATE TABLE … AS: it gives the table columns, and then rows. */
#ifndef FR_SESSION_TABLE_AS_H
#define FR_SESSION_TABLE_AS_H

#include "session/definition.h"

typedef struct fr_table_as {
    fr_fragment text;
    const fr_vetted *vetted;
    fr_fragments names; /* the table's column for each of the query's */
} fr_table_as;

/* Completes the syntax's columns from its query. */
FR_NODISCARD fr_code fr_table_as_read(fr_run *run, fr_table_syntax *syntax, fr_table_as *out);
/* Applies `change`, which makes `table`, together with the query's rows or the job that brings
 * them. */
FR_NODISCARD fr_code fr_table_as_run(fr_run *run, const fr_table_as *query, const fr_object *table,
                                     const fr_catalog_change *change);

#endif
