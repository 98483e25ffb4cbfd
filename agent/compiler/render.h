/* A plan's algebra as SQL, with other relations standing in for parts of it. Columns are named as
 * the binder's printer names them. A relation is text for a FROM clause. */
#ifndef FR_COMPILER_RENDER_H
#define FR_COMPILER_RENDER_H

#include "binder/algebra.h"

typedef struct fr_stand_in {
    const fr_rel *rel;
    const fr_sql *relation;
} fr_stand_in;
typedef FR_LIST(fr_stand_in) fr_stand_ins;

/* The relation of `rel` at the time `clock`. Each of its scans must have a stand-in, or lie under
 * a node that has one. */
const fr_sql *fr_render_rel(fr_arena *arena, const fr_rel *rel, const fr_stand_ins *stand_ins,
                            fr_micros clock);
/* The same with one stand-in. */
const fr_sql *fr_render_over(fr_arena *arena, const fr_rel *rel, const fr_rel *part,
                             const fr_sql *relation, fr_micros clock);
const char *fr_render_expr(fr_arena *arena, const fr_expr *expr, fr_micros clock);
/* NULL where `expr` would fail: for trying it on rows that the query might never give it. */
const char *fr_render_guarded(fr_arena *arena, const fr_expr *expr, fr_micros clock);
/* With each column under its own name: quoted, or bare for people to read. */
const char *fr_render_named(fr_arena *arena, const fr_expr *expr, bool quoted);

const char *fr_render_col(fr_arena *arena, const fr_col *col);
/* "c1, c2, ": it goes before one more item, so that a list of no columns is no special case. */
const fr_sql *fr_render_leading(fr_arena *arena, const fr_cols *columns);
/* "c1, c2", or a filler if there are none. */
const fr_sql *fr_render_list(fr_arena *arena, const fr_cols *columns);
/* " GROUP BY c1, c2", or nothing. With `exactly`, equal values that look different stay apart. */
const fr_sql *fr_render_group_by(fr_arena *arena, const fr_cols *columns, bool exactly);
/* A condition: the rows `one` and `other` agree in these columns. */
const fr_sql *fr_render_same_values(fr_arena *arena, const fr_cols *columns);

/* A scan's relation, from one that has its table's own names. */
const fr_sql *fr_render_scan(fr_arena *arena, const fr_rel *scan, const fr_sql *rows);
const fr_sql *fr_render_scan_list(fr_arena *arena, const fr_rel *scan); /* its select list */
const fr_sql *fr_render_empty(fr_arena *arena, const fr_cols *columns);
/* The rows of both. Either may be NULL for none, and so may the result. */
const fr_sql *fr_render_union(fr_arena *arena, const fr_cols *columns, const fr_sql *first,
                              const fr_sql *second);

#endif
