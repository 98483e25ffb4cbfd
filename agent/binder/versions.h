/* The right side of an event-time temporal join, as every row that each key has had. Private to the
 * binder. */
#ifndef FR_BINDER_VERSIONS_H
#define FR_BINDER_VERSIONS_H

#include "binder/resolve.h"

typedef struct fr_versions {
    fr_rel *rel; /* has the columns of the relation that it was made from, and these: */
    fr_cols key;
    fr_col *time;   /* from when on the row is the key's */
    fr_col *order;  /* of two rows with one time, the greater wins */
    fr_col *counts; /* not true if the key has no row from then on */
    fr_defs copies; /* columns that only repeat another, each with the first of its line */
} fr_versions;

/* Takes over `rel`, which must filter and project either a table that has a timeline, or the latest
 * row of each key by ROW_NUMBER(). False if it does not; `rel` is then of no more use. */
bool fr_versions_of(fr_resolver *r, fr_rel *rel, fr_versions *out);
/* The column that `col` is a copy of, or itself. */
fr_col *fr_versions_origin(const fr_versions *versions, fr_col *col);

#endif
