/* The inside of a plan: a query cut into steps, each of which keeps one table.
 *
 * Between the steps the algebra is linear: scans, constants, row-by-row nodes, UNION ALL and inner
 * joins, all repeatable. The change of a linear tree follows from the changes of its scans, so it
 * needs no state. */
#ifndef FR_COMPILER_STEP_H
#define FR_COMPILER_STEP_H

#include "binder/algebra.h"
#include "compiler/plan_time.h"

typedef enum fr_step_kind {
    FR_STEP_LINEAR,   /* stores a linear tree */
    FR_STEP_ADDITIVE, /* merges partial aggregates into the touched groups */
    FR_STEP_KEYED,    /* runs its SQL again on the rows of the touched keys */
    FR_STEP_ROWWISE,  /* the same, where the key is the identity of an input row */
    FR_STEP_TOP,      /* holds the first rows in some order, and some to spare */
    FR_STEP_WHOLE,    /* runs its SQL again on everything */
    FR_STEP_CLOSURE,  /* holds all that a recursive UNION makes of its input */
    FR_STEP_CLOSING,  /* runs its SQL on the times that the watermark has passed */
    FR_STEP_OVER,     /* the same, after the last few rows of each key */
    FR_STEP_SESSIONS, /* works out again the latest sessions of the touched keys */
} fr_step_kind;

/* A condition, `inner <compare> outer`, without which two rows have nothing to do with each other.
 * Each side reads the columns of one relation. */
typedef struct fr_link {
    fr_expr *inner;
    const char *compare;
    fr_expr *outer;
} fr_link;
typedef FR_LIST(fr_link) fr_links;

/* A linear tree that a step looks rows up in: a subquery's, or the right side of an outer join. */
typedef struct fr_lookup {
    fr_rel *rel;
    fr_links links;       /* `inner` is over `rel`, and `outer` over the step's input */
    bool single_row;      /* so it is always read, whatever the links say */
    bool frozen;          /* its changes concern no row that has been written */
    fr_expr *clock_tests; /* as the step's own, for the rows of `rel` */
} fr_lookup;

/* A linear tree that a step reads by time. For CLOSING, the rows that come out at a time t depend
 * only on its rows from t - `back` to t + `ahead`. */
typedef struct fr_feed {
    fr_rel *rel;
    const fr_rel *gate; /* the node above it that has the step's windows or timing */
    fr_col *time;
    fr_col *stamp; /* or NULL. A row bears on nothing that had come out by its stamp */
    fr_micros back, ahead;
    bool row_by_row; /* each row comes out by itself, even if it is late or has no time */
} fr_feed;

typedef enum fr_total_kind {
    FR_TOTAL_COUNT,
    FR_TOTAL_SUM,
    FR_TOTAL_FLOAT_SUM, /* this and those below cannot always take a value back */
    FR_TOTAL_MIN,
    FR_TOTAL_MAX,
    FR_TOTAL_ARG_MIN, /* the argument in the row that has another total's extreme */
    FR_TOTAL_ARG_MAX,
} fr_total_kind;
const char *fr_total_function(fr_total_kind kind);

/* One running total of a group. */
typedef struct fr_total {
    fr_total_kind kind;
    fr_col *col;
    fr_col *argument; /* NULL counts rows */
    bool distinct;
    fr_col *by, *extreme; /* ARG_MIN and ARG_MAX: that other total's argument, and its column */
} fr_total;

/* An argument of DISTINCT aggregates. Its table has the step's keys, the value and how many rows
 * have it, and stays empty for as long as the input itself answers that as cheaply. */
typedef struct fr_distinct {
    fr_col *argument;
    fr_col *count, *rows; /* the totals that count its values, and the rows that have one */
    size_t table;
} fr_distinct;

typedef struct fr_step {
    fr_step_kind kind;
    const char *construct; /* what it computes, such as "a LEFT JOIN" */
    int32_t pos;
    const char
        *hint; /* WHOLE: how to avoid it; NULL if its input is bounded, so that it is cheap */

    fr_rel *rel;           /* its rows, from scratch */
    fr_rel *input;         /* the linear tree under `rel`; NULL for WHOLE */
    fr_cols columns;       /* those of `rel` that are stored */
    fr_fields fields;      /* the table's: `columns` in order, and for TOP one more */
    size_t table;          /* among the hidden tables; the last step writes the result instead */
    fr_cols key;           /* columns of both `input` and `rel` */
    fr_strings key_fields; /* where the table has each */
    /* KEYED: if it picks the first rows of each key, all the columns of `input`. A new row then has
     * only the stored ones to beat. */
    fr_cols contenders;
    fr_strings contender_fields;

    bool condenses; /* it has a row for each group or fewer, not one for each input row */

    bool evaluates_once; /* it holds values that running it again would not give */

    FR_LIST(fr_lookup) lookups; /* ROWWISE */
    /* ROWWISE: its comparisons of an input row with the clock, joined by AND; or NULL. A row for
     * which one of them flips counts as touched. */
    fr_expr *clock_tests;
    FR_LIST(fr_total) totals; /* ADDITIVE: `columns` is `key`, then these; the first counts rows */
    FR_LIST(fr_distinct) distincts;
    int64_t wanted, capacity; /* TOP: it holds at least the first, and at most the second */

    /* CLOSING, whose `key` is the column that says when a row comes out; OVER and SESSIONS. */
    const fr_watermark *watermark; /* NULL for sessions that never close */
    FR_LIST(fr_feed) feeds;
    fr_cols remembered; /* OVER: the columns of the hidden table `memory`, if it has one */
    size_t memory;
    fr_col *first, *last; /* SESSIONS: a session's least `first` is its start; its window_time */
} fr_step;

/* TOP: whether the table holds every row of the input. */
#define FR_TOP_COMPLETE "complete"

/* A query that is one SELECT list and one WHERE over one table, as SQL over that table's names. */
typedef struct fr_derivation {
    fr_strings expressions;
    const char *filter;
    fr_strings fallible; /* those of `expressions` that can fail */
} fr_derivation;

typedef struct fr_frozen fr_frozen;

struct fr_plan {
    fr_arena *arena;
    fr_algebra *algebra;
    fr_plan_facts facts;
    fr_strings input_labels;
    FR_LIST(fr_step *) steps;        /* each reads only those before it */
    FR_LIST(fr_fields) hidden;       /* the columns of each hidden table */
    const fr_derivation *derivation; /* NULL if the result must be stored */
    const fr_frozen *frozen;         /* NULL without IMMUTABLE WHERE */
    fr_plan_time time;
    const char *arrival_type; /* of FR_JOB_ARRIVAL, if its result has that after its columns */
    bool prefers_derived;
    bool looks_up;       /* it has a lookup join */
    bool has_local_time; /* its time zone is not UTC */
};

/* In a plan a scan's `object_id` numbers its source: the plan's inputs, and then its steps. */
static inline size_t fr_scan_source(const fr_rel *scan) {
    return (size_t)scan->object_id;
}
fr_fields fr_plan_stored_columns(const fr_plan *plan, fr_arena *arena); /* of the result's table */
/* What the last step writes: the result's columns, and its stamps if it has any. */
fr_fields fr_plan_result_fields(const fr_plan *plan);
/* The step that a source is, or NULL for an input. */
const fr_step *fr_plan_source_step(const fr_plan *plan, size_t source);
/* Every scan in `rel`, those of its subqueries too. */
fr_rels fr_rel_scans(fr_arena *arena, const fr_rel *rel);
/* Sets the flag of each input whose rows reach `rel` without having been condensed; `inputs` may
 * be NULL. Returns whether there is one: reading all of `rel` is then as good as starting again. */
bool fr_plan_exposed_inputs(const fr_plan *plan, fr_arena *arena, const fr_rel *rel, bool *inputs);

/* The most rows that `rel` can have, whatever the inputs hold; INFINITY if there is no bound. */
double fr_plan_most_rows(const fr_plan *plan, const fr_rel *rel);

/* Pushes a link for each of `conjuncts` that compares the columns of one side with the other's. */
void fr_find_links(fr_arena *arena, const fr_exprs *conjuncts, const fr_cols *inner,
                   const fr_cols *outer, fr_links *out);
fr_link fr_link_reversed(fr_link link);
/* Whether `expr` reads a column, and none but these. */
bool fr_expr_is_over(fr_arena *arena, const fr_expr *expr, const fr_cols *columns);
/* An inner join that is neither lateral nor ASOF. */
bool fr_rel_is_plain_join(const fr_rel *rel);

#endif
