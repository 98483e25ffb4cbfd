/* Gives windows, OVER and joins their meanings in time, once a query is resolved. Private to the
 * binder. */
#ifndef FR_BINDER_TIMING_H
#define FR_BINDER_TIMING_H

#include "binder/event_time.h"
#include "binder/resolve.h"

/* timing.c. Edits the tree in place, and `rel` keeps its columns first and in order. It may be
 * called again on a larger tree. */
void fr_settle_time(fr_resolver *r, fr_rel *rel);
/* A copy of the node, for whatever is about to take its place to read. */
fr_rel *fr_rel_moved(fr_arena *arena, const fr_rel *rel);
/* Puts a filter of late rows on one input of a node. */
void fr_drop_late_rows(fr_resolver *r, fr_rel *rel, size_t input, fr_expr *in_time);
/* Whether `expr` is a constant length of time. `may_vary` is set if it has days, which some time
 * zones stretch. */
bool fr_constant_length(fr_resolver *r, fr_expr *expr, fr_micros *length, bool *may_vary);

/* timing_windows.c */
/* What is known of a relation whose rows each belong to one window. */
typedef struct fr_windowed {
    const fr_rel *first;  /* one of `sources`; NULL if the relation is not like that */
    fr_cols starts, ends; /* its columns that are the window's bounds */
    fr_rels sources;      /* the FR_REL_TIME_WINDOWS under it */
    fr_rels nodes;        /* those above them that take no row back once the window is whole */
    fr_rels groups;       /* those of `nodes` for which fr_groups_sessions holds */
    bool closes;          /* some node needs all of a window's rows */
    bool has_gaps;        /* some node needs a step of its own */
} fr_windowed;

/* The same for a node, given those of its inputs. `known` holds for each row that matters. */
fr_windowed fr_windows_through(fr_resolver *r, fr_rel *rel, const fr_windowed *inputs,
                               const fr_exprs *known);
/* Adds to `outer` a subquery's `rows`, if `tests` keep them to the outer row's window. */
bool fr_windows_join_subquery(fr_resolver *r, fr_windowed *outer, const fr_windowed *rows,
                              const fr_exprs *tests);
/* Has the windows under `rel` wait for the watermark, if anything needs them whole. */
void fr_close_windows(fr_resolver *r, fr_rel *rel, const fr_windowed *windowed);

/* timing_over.c. `root` is searched for a filter on the node's ranks. */
void fr_settle_over(fr_resolver *r, fr_rel *root, fr_rel *rel);

/* timing_join.c */
void fr_settle_join(fr_resolver *r, fr_rel *join, const fr_exprs *known);

#endif
