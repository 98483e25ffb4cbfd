/* One refresh of one plan, as its steps share it.
 *
 * The first failure is kept in `rc`. After it no statement runs and every result is empty, so the
 * rules read as the algebra that they are, and only fr_maintain looks. */
#ifndef FR_REFRESH_STEPS_RUN_H
#define FR_REFRESH_STEPS_RUN_H

#include "compiler/in_memory.h"
#include "compiler/render.h"
#include "compiler/step.h"
#include "refresh/maintain.h"
#include "store/replace.h"

/* In a smaller table, a few keys are bound to be most of it. */
enum { MANY_ROWS = 10000 };

/* An input, or a step's table once the step has run. */
typedef struct fr_run_source {
    fr_table *table;
    fr_point from, to;
    const fr_sql *removed; /* a step's table keeps no history, so the step hands these on */
    const fr_sql *added;   /* if they are held; otherwise NULL */
} fr_run_source;

/* What taking a node's delta found out about the rows that it keeps. */
typedef struct fr_run_note {
    const fr_rel *rel;
    const fr_sql *cancelled; /* rows that went and came again, and so count as kept */
    const fr_sql *flipped;   /* true of the input rows that the clock may have changed */
} fr_run_note;

typedef struct fr_run_delta {
    const fr_sql *plus, *minus; /* relations; NULL if known to be empty */
    int64_t size;               /* about how many rows they have */
} fr_run_delta;

/* A delta whose halves are the same filters and projections, up to `top`, of another's. */
typedef struct fr_run_chain {
    const fr_rel *top, *bottom;
    fr_run_delta made, from;
} fr_run_chain;

typedef struct fr_run {
    fr_conn *conn;
    fr_arena *arena;
    fr_algebra algebra; /* in `arena`: the plan's own is shared between threads */
    const fr_plan *plan;
    const fr_maintain_job *job;
    fr_run_source *sources;
    FR_LIST(fr_run_note) notes;
    FR_LIST(fr_run_chain) chains;
    fr_maintain_report *report;

    const fr_step *step; /* the one that is running, and its own: */
    fr_run_source *output;
    fr_step_report *step_report;

    fr_code rc;
    fr_error *err;
} fr_run;

/* run.c: statements. */
/* Runs a SELECT once, and keeps its rows: in memory (store/held.h) if they are few. */
fr_staged fr_run_stage(fr_run *run, const fr_sql *select);
/* The same for some columns of a relation, which costs nothing if it is held already. */
fr_staged fr_run_keep(fr_run *run, const fr_cols *columns, const fr_sql *rows);
/* Those of the staged `rows` whose BOOLEAN `column` has that value. */
fr_staged fr_run_flagged(fr_run *run, const fr_sql *rows, const char *column, bool value);
/* The first row of our own query, as integers. */
void fr_run_numbers(fr_run *run, const fr_sql *select, int64_t *numbers, size_t count);
/* A relation of the step's columns under its table's names, and the other way round. */
const fr_sql *fr_run_as_stored(const fr_run *run, const fr_sql *rows);
const fr_sql *fr_run_as_columns(const fr_run *run, const fr_sql *stored);
const fr_sql *fr_run_current(const fr_run *run, const fr_table *table);
/* The stored rows that have these keys, counted as read. */
fr_staged fr_run_read_keys(fr_run *run, const fr_table *table, fr_keys *keys,
                           const fr_strings *fields);
/* Each writes the step's table as its namesake in store/replace.h does, and at most once a step. */
void fr_run_swap(fr_run *run, const fr_staged *old, const fr_sql *fresh);
void fr_run_replace(fr_run *run, const fr_sql *old, const fr_sql *fresh);
bool fr_run_apply(fr_run *run, const fr_sql *minus, const fr_sql *plus); /* false: diverged */
/* Has the refresh called FULL, if `rel` is as large as an input. */
void fr_run_announce(fr_run *run, const fr_rel *rel, const char *reason);

/* read.c: the rows of a linear tree. */
typedef enum fr_phase {
    FR_PHASE_NEW,  /* as it is now */
    FR_PHASE_KEPT, /* the rows outside its delta, which must have been taken */
} fr_phase;

/* The rows whose `values` match some key. There is one for each part, or NULL to leave it out. */
typedef struct fr_narrowing {
    fr_keys *keys;
    fr_exprs values;
} fr_narrowing;
typedef FR_LIST(fr_narrowing) fr_narrowings;

/* To the rows that have the same `columns` as some row of `source`. */
fr_narrowing fr_run_same_keys(fr_run *run, const fr_cols *columns, const fr_sql *source);
/* To the rows whose `inner` sides go with the `outer` sides of some row of `source`. */
fr_narrowing fr_run_linked_keys(fr_run *run, const fr_links *links, const fr_sql *source);
/* Those of the parts that can be asked of a relation with these columns. */
fr_narrowings fr_run_narrowings_over(fr_run *run, const fr_narrowings *narrowings,
                                     const fr_cols *columns);
/* Counts the rows as read. With nothing to narrow by they are not staged, and the count is -1. */
fr_staged fr_run_read(fr_run *run, const fr_rel *rel, fr_phase phase,
                      const fr_narrowings *narrowings);
fr_staged fr_run_read_by(fr_run *run, const fr_rel *rel, fr_phase phase, fr_narrowing narrowing);
/* The same rows, neither staged nor counted. */
const fr_sql *fr_run_view(fr_run *run, const fr_rel *rel, fr_narrowing narrowing);
/* All the rows of any relation as it is now, counted as read. */
const fr_sql *fr_run_from_scratch(fr_run *run, const fr_rel *rel);
int64_t fr_run_largest_table(const fr_run *run, const fr_rel *rel);
int64_t fr_run_weigh(const fr_run *run, int64_t rows); /* as fr_store_weigh does */

/* key_range.c */
/* A condition on the rows stored under `table` that all matching rows meet; NULL if there is no
 * useful one. The values are over the columns of a scan of `table`. */
const fr_sql *fr_run_key_ranges(fr_run *run, const fr_table *table,
                                const fr_narrowings *narrowings);
/* As fr_table_sql_kept, within those ranges. */
const fr_sql *fr_run_rows_within(const fr_run *run, const fr_table *table, int64_t from, int64_t to,
                                 const fr_sql *ranges);

/* delta.c: the change of a linear tree. Take it once for each node. */
fr_run_delta fr_run_take_delta(fr_run *run, const fr_rel *rel);
/* The delta that was taken of `rel`, held in memory if it fits and otherwise as it is. */
fr_run_delta fr_run_hold_delta(fr_run *run, const fr_rel *rel, fr_run_delta delta);
bool fr_run_delta_is_held(fr_run_delta delta);
/* Takes it, staged, and without the rows that are in both halves. */
fr_run_delta fr_run_net_delta(fr_run *run, const fr_rel *rel);
static inline bool fr_run_delta_is_empty(fr_run_delta delta) {
    return !delta.plus && !delta.minus;
}
/* Both halves, with the column FR_SIDE: 1 or -1. */
#define FR_SIDE "__fr_side"
const fr_sql *fr_run_signed(const fr_run *run, fr_run_delta delta, const fr_cols *columns);

/* join.c */
fr_run_delta fr_run_join_delta(fr_run *run, const fr_rel *join);
/* At least the rows that match, or NULL for none. Reads and counts only what it needs of each
 * input. */
const fr_sql *fr_run_join_rows(fr_run *run, const fr_rel *join, fr_phase phase,
                               const fr_narrowings *narrowings);

/* clock.c: the kept input rows for which a filter or projection may differ since the last clock,
 * or NULL. */
const fr_sql *fr_run_flipped_rows(fr_run *run, const fr_rel *rel, int64_t *count);
/* The same for the rows of `rel` and a condition over them, which may be NULL. */
const fr_sql *fr_run_rows_flipping(fr_run *run, fr_rel *rel, fr_expr *tests);

/* The rules, one for each kind of step. Each leaves the step's `rule` NULL if nothing changed. */
void fr_run_linear(fr_run *run);
void fr_run_derived(fr_run *run);
void fr_run_whole(fr_run *run);
void fr_run_additive(fr_run *run);
void fr_run_keyed(fr_run *run);
void fr_run_rowwise(fr_run *run);
void fr_run_top(fr_run *run);
void fr_run_closure(fr_run *run);
/* Writes the step's rows from scratch, as a difference. */
void fr_run_recompute(fr_run *run);
void fr_run_refill_top(fr_run *run);

/* distinct.c: for the running additive step. */
/* The values that `delta` makes appear in a group or vanish from it: the step's key, FR_VALUE and
 * FR_SIDE. Sets *costly if it took many more rows than the delta's to find that out. */
#define FR_VALUE "__fr_value"
const fr_sql *fr_run_distinct_changes(fr_run *run, const fr_distinct *distinct, fr_run_delta delta,
                                      bool *costly);
/* Whether it counts each value's rows. It stops if that table has grown nearly as large as the one
 * that the step's input filters and projects. */
bool fr_run_keeps_counting(fr_run *run, const fr_distinct *distinct);
/* After the step is written: starts counting each value's rows, if that makes a much smaller table
 * than the input is. */
void fr_run_consider_counting(fr_run *run, const fr_distinct *distinct);
void fr_run_forget_counts(fr_run *run, const fr_distinct *distinct);

#endif
