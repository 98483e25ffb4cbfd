/* Cutting a query into steps. Each fr_cut* function takes a node that has no outer references and
 * the columns wanted of it, adds the steps that it needs to the plan, and returns a linear tree
 * with at least those columns. Cutting a linear tree only prunes it. */
#ifndef FR_COMPILER_CUTTER_H
#define FR_COMPILER_CUTTER_H

#include "compiler/step.h"

typedef struct fr_cutter {
    fr_plan *plan;
    fr_algebra *algebra;
    fr_arena *arena;
    fr_conn *conn;
    fr_cols shown_only; /* columns that reach the result and decide nothing on the way */
    fr_rel *newest;     /* what reads the last step */
    fr_code rc;         /* the first failure; cutting goes on, and its result is dropped */
    fr_error *err;
} fr_cutter;

/* What makes an expression more than a function of its row. */
#define FR_FACTS_SPECIAL (FR_FACT_VOLATILE | FR_FACT_CLOCK | FR_FACT_SUBQUERY)

/* cut.c */
/* Adds every step of `root`, the last of which has just its columns. */
void fr_cut_query(fr_cutter *cutter, fr_rel *root);
fr_rel *fr_cut(fr_cutter *cutter, fr_rel *rel, const fr_cols *needed);
/* With just these columns, in this order. */
fr_rel *fr_cut_exactly(fr_cutter *cutter, fr_rel *rel, const fr_cols *needed);
void fr_cut_inputs(fr_cutter *cutter, fr_rel *rel, const fr_cols *needed);
fr_step *fr_step_new(fr_cutter *cutter, fr_step_kind kind, fr_rel *rel, const char *construct);
/* Adds a step that stores its key and `needed`, and returns what reads it. */
fr_rel *fr_add_step(fr_cutter *cutter, fr_step *step, const fr_cols *needed);
/* Stores a linear tree. */
fr_rel *fr_store_linear(fr_cutter *cutter, fr_rel *rel, const fr_cols *needed);

/* prune.c */
/* Drops the node's own columns that are not needed, where it can do without them. */
void fr_prune(fr_cutter *cutter, fr_rel *rel, const fr_cols *needed);
/* The columns that the node needs of one of its inputs, in that input's order. */
fr_cols fr_needed_of(fr_cutter *cutter, const fr_rel *rel, size_t input, const fr_cols *needed);
/* Whether the node takes its inputs' columns by position, or compares whole rows. */
bool fr_takes_whole_rows(const fr_rel *rel);
/* Has a projection under `rel` compute the expression, which becomes a column. */
fr_col *fr_hoist(fr_cutter *cutter, fr_rel *rel, fr_expr **slot);
/* The same for each of `slots` that has FR_FACTS_SPECIAL. */
void fr_hoist_special(fr_cutter *cutter, fr_rel *rel, const fr_expr_slots *slots);
void fr_find_types(fr_cutter *cutter, const fr_exprs *exprs);
/* The facts of the node's own expressions, and of their subqueries. */
unsigned fr_node_facts(fr_arena *arena, const fr_rel *rel);

/* build.c: small pieces of algebra. */
fr_expr *fr_typed(fr_expr *expr, const char *type);
fr_expr *fr_make_cast(fr_algebra *algebra, fr_expr *expr, const char *type);
fr_expr *fr_make_integer(fr_algebra *algebra, int64_t value);
/* `otherwise` may be NULL. */
fr_expr *fr_make_case(fr_algebra *algebra, fr_expr *when, fr_expr *then, fr_expr *otherwise);
/* `column <compare> number` */
fr_expr *fr_make_test(fr_algebra *algebra, fr_col *col, const char *compare, int64_t number);
/* Adds a definition to `defs`, of a new column that has the expression's type. */
fr_col *fr_define(fr_algebra *algebra, fr_defs *defs, const char *name, fr_expr *expr);
void fr_pass_through(fr_algebra *algebra, fr_defs *defs, fr_col *col);
/* Adds a count of `argument`, or with NULL of the rows, to an aggregate. */
fr_col *fr_define_count(fr_algebra *algebra, fr_rel *aggregate, fr_expr *argument);
fr_rel *fr_make_union_all(fr_algebra *algebra, const fr_cols *columns);

/* aggregate.c */
fr_rel *fr_cut_aggregate(fr_cutter *cutter, fr_rel *rel, const fr_cols *needed);

/* lower.c: each returns the same relation in simpler nodes, still to be cut. */
fr_rel *fr_lower_grouping_sets(fr_cutter *cutter, fr_rel *rel); /* its input has been cut */
fr_rel *fr_lower_distinct(fr_cutter *cutter, fr_rel *rel);
fr_rel *fr_lower_set(fr_cutter *cutter, fr_rel *rel);
fr_rel *fr_lower_full_join(fr_cutter *cutter, fr_rel *rel, const fr_cols *needed);

/* ordered.c */
fr_rel *fr_cut_window(fr_cutter *cutter, fr_rel *rel, const fr_cols *needed);
fr_rel *fr_cut_distinct_on(fr_cutter *cutter, fr_rel *rel, const fr_cols *needed);
fr_rel *fr_cut_limit(fr_cutter *cutter, fr_rel *rel, const fr_cols *needed);
/* Under a filter that keeps the first few of a numbering of all rows, only those rows matter. */
void fr_limit_numbering(fr_cutter *cutter, fr_rel *filter);

/* If the step ranks each key's rows and `condition` keeps only some of the first: a condition that
 * keeps all of those. Sets *suffices if the two mean the same. Otherwise NULL. */
fr_expr *fr_find_first_rows(fr_cutter *cutter, const fr_step *step, fr_expr *condition,
                            bool *suffices);

/* Makes columns of what the node's functions, which share it, are partitioned by. */
fr_cols fr_hoist_partitions(fr_cutter *cutter, fr_rel *rel);

/* timed.c */
fr_rel *fr_cut_timed(fr_cutter *cutter, fr_rel *rel, const fr_cols *needed);
/* SESSION, or a node for which fr_groups_sessions holds. */
fr_rel *fr_cut_sessions(fr_cutter *cutter, fr_rel *rel, const fr_cols *needed);
/* For a join that holds no row back, and so is like any other. */
void fr_untime_join(fr_rel *join);
/* Defines the sum and the count of an avg(), and returns their quotient. */
fr_expr *fr_split_average(fr_cutter *cutter, fr_defs *defs, const fr_expr *call);

/* slices.c */
void fr_slice_windows(fr_cutter *cutter, fr_rel *root);
bool fr_is_average(const fr_expr *call);

/* rowwise.c */
/* A node whose rows for one row of its first input do not depend on that input's other rows. */
fr_rel *fr_cut_rowwise(fr_cutter *cutter, fr_rel *rel, const fr_cols *needed);
/* A node that is recomputed, from inputs that are not. `hint` says how to avoid that. */
fr_rel *fr_cut_whole(fr_cutter *cutter, fr_rel *rel, const fr_cols *needed, const char *construct,
                     const char *hint);

/* recursion.c: an opaque node that has a `term`. */
fr_rel *fr_cut_recursion(fr_cutter *cutter, fr_rel *rel, const fr_cols *needed);

/* once.c */
/* Fills `shown_only`. */
void fr_find_shown_only(fr_cutter *cutter, const fr_rel *root);
/* Whether a projection's value is fixed when its row is written. */
bool fr_is_evaluated_once(fr_cutter *cutter, const fr_def *def);
/* Whether the clock is in the expression itself, not counting its subqueries. */
bool fr_reads_clock(fr_arena *arena, const fr_expr *expr);
/* Splits off what a projection evaluates once into a projection above the rest, if it has both. */
void fr_separate_once(fr_cutter *cutter, fr_rel *project);

#endif
