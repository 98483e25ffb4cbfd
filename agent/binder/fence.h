/* DuckDB 2.0.0 moves a join's filter below a DISTINCT ON, even on a column that is no key of it, so
 * that another row wins. No filter passes an OFFSET. */
#ifndef FR_BINDER_FENCE_H
#define FR_BINDER_FENCE_H

#define FR_FENCE " OFFSET 0"

struct fr_passage;
/* Ends each query that has a DISTINCT ON with that. */
void fr_fence_distinct_on(struct fr_passage *passage);

#endif
