/* A query as resolved, typed relational algebra. Everything lives in one arena and may be edited.
 *
 * Stars, aliases, USING, views, CTEs and macros are gone. Each column is defined once in a query,
 * so a reference is a pointer, and an outer reference is just one to a column that is defined
 * further out. Relations form a tree; expressions without a subquery may be shared, so copy one
 * (fr_expr_rewrite) instead of editing it. */
#ifndef FR_BINDER_ALGEBRA_H
#define FR_BINDER_ALGEBRA_H

#include "language/window_sql.h"
#include "store/catalog.h"

typedef struct fr_algebra {
    fr_arena *arena;
    int columns; /* how many there are: ids run from 0 */
} fr_algebra;

typedef struct fr_col {
    int id;
    const char *name;  /* a scan's is its name in the table; others are only for messages */
    const char *type;  /* as DuckDB writes it */
    bool is_parameter; /* of a lambda; it has no type */
} fr_col;
typedef FR_LIST(fr_col *) fr_cols;

typedef struct fr_expr fr_expr;
typedef struct fr_rel fr_rel;
typedef FR_LIST(fr_expr *) fr_exprs;
typedef FR_LIST(fr_rel *) fr_rels;

typedef struct fr_sort_key {
    fr_expr *expr;
    bool descending, nulls_first;
} fr_sort_key;
typedef FR_LIST(fr_sort_key) fr_sort_keys;

typedef enum fr_bound_kind {
    FR_BOUND_UNBOUNDED,
    FR_BOUND_PRECEDING,
    FR_BOUND_CURRENT_ROW,
    FR_BOUND_FOLLOWING,
} fr_bound_kind;

typedef struct fr_frame {
    enum { FR_FRAME_RANGE, FR_FRAME_ROWS, FR_FRAME_GROUPS } unit;
    fr_bound_kind start, end;
    const char *exclude; /* "CURRENT ROW", "GROUP", "TIES" or NULL */
    bool ignore_nulls;
} fr_frame;

typedef struct fr_window {
    fr_exprs partition;
    fr_sort_keys order;
    fr_frame frame;
    fr_expr *start_offset, *end_offset; /* for PRECEDING and FOLLOWING */
} fr_window;

typedef enum fr_expr_kind {
    FR_EXPR_COLUMN,   /* `col` */
    FR_EXPR_CONSTANT, /* `text` is the literal as SQL: 1, 'a', NULL, true */
    FR_EXPR_CLOCK,    /* now(), a TIMESTAMPTZ; current_date and the like are casts of it */
    FR_EXPR_AND,      /* two or more `args` */
    FR_EXPR_OR,
    FR_EXPR_NOT,
    FR_EXPR_IS_NULL,
    FR_EXPR_IS_NOT_NULL,
    FR_EXPR_COMPARE, /* `text` is =, <>, <, <=, >, >=, IS DISTINCT FROM, IS NOT DISTINCT FROM */
    FR_EXPR_BETWEEN, /* value, lower, upper */
    FR_EXPR_IN,      /* value, choices... */
    FR_EXPR_CASE,    /* when, then, ..., else */
    FR_EXPR_CAST,    /* to the type in `text`; see `is_try` */
    FR_EXPR_CALL,    /* `text` is a scalar function in lower case, coalesce, try, or an operator */
    FR_EXPR_INDEX,   /* a[b]; with more `args`, the slice a[b:c:d] */
    FR_EXPR_FIELD,   /* (a).text */
    FR_EXPR_LAMBDA,  /* `parameters`, and its body in `args` */
    FR_EXPR_AGGREGATE, /* only as a whole def of FR_REL_AGGREGATE; count(*) is "count_star" */
    FR_EXPR_GROUPING,  /* likewise; `args` are the columns that the node's keys define */
    FR_EXPR_WINDOW,    /* only as a whole def of FR_REL_WINDOW */
    FR_EXPR_SCALAR,    /* `subquery` has one column */
    FR_EXPR_EXISTS,
    /* `args` `text` ANY (`subquery`), with a column for each arg. IN is = ANY; NOT IN and ALL come
     * as NOT of this. */
    FR_EXPR_ANY,
} fr_expr_kind;

struct fr_expr {
    fr_expr_kind kind;
    int32_t pos; /* in the user's text (for a view or macro, where it is named), or -1 */
    /* Known for columns, defs and aggregates' arguments; otherwise NULL until fr_type_exprs. */
    const char *type;
    const char *text;
    fr_exprs args;
    fr_strings arg_names; /* none, or one for each of `args`, NULL where it has no name */
    fr_col *col;
    fr_cols parameters;
    bool is_try;
    bool distinct; /* this and the next two: aggregates and window functions */
    fr_expr *filter;
    fr_sort_keys order;
    fr_window *window;
    fr_rel *subquery; /* fr_rel_outer_columns gives what it is correlated on */
};

/* A column and its value. If `expr` is that very column, it is passed through. */
typedef struct fr_def {
    fr_col *col;
    fr_expr *expr;
} fr_def;
typedef FR_LIST(fr_def) fr_defs;

typedef enum fr_rel_kind {
    FR_REL_SCAN,      /* yields `columns` of `table` */
    FR_REL_VALUES,    /* yields `columns` from `rows`; no FROM clause is one row of no columns */
    FR_REL_FUNCTION,  /* yields `columns` from the table function `call`, such as range(n) */
    FR_REL_FILTER,    /* its input's columns, where `condition` is true */
    FR_REL_PROJECT,   /* yields `defs` */
    FR_REL_UNNEST,    /* its input's columns, then `defs`: lists taken apart side by side */
    FR_REL_JOIN,      /* both inputs' columns; only the left's for SEMI and ANTI */
    FR_REL_AGGREGATE, /* `keys`, then `defs`; with no keys, always one row (for each of `sets`) */
    FR_REL_WINDOW,    /* its input's columns, then `defs` */
    FR_REL_DISTINCT,  /* its input's columns; with `on`, each key's first row in `order` */
    FR_REL_SET,    /* yields `columns`; two or more inputs, each with just those types in order */
    FR_REL_LIMIT,  /* its input's columns. An ORDER BY with no LIMIT or OFFSET is dropped */
    FR_REL_OPAQUE, /* yields `columns`; can only be run whole, from its inputs */
    /* Each row of its input in each of its `windows`, with `columns`: their start, end and time. */
    FR_REL_TIME_WINDOWS,
} fr_rel_kind;

typedef enum fr_join_kind {
    FR_JOIN_INNER,
    FR_JOIN_LEFT,
    FR_JOIN_RIGHT,
    FR_JOIN_FULL,
    FR_JOIN_SEMI,
    FR_JOIN_ANTI,
} fr_join_kind;
typedef enum fr_set_kind { FR_SET_UNION, FR_SET_INTERSECT, FR_SET_EXCEPT } fr_set_kind;

typedef struct fr_opaque {
    const char *construct; /* such as "a recursive CTE" */
    const char *hint;
    unsigned facts; /* FR_FACT_* of `sql` itself */
    /* A SELECT with holes. Each takes the clock, or a bracketed SELECT of an input's columns in
     * order. Neither it nor its inputs have outer references. */
    const char *sql;
    FR_LIST(struct fr_hole {
        size_t offset;
        int input; /* or -1 for the clock */
    }) holes;
    /* Set for a recursive CTE that makes its next rows from one row at a time, and reads nothing
     * else to do so. Its only input is then its first rows. `term` has its columns' types, and
     * reads the rows before through `self`. */
    const fr_rel *term, *self;
    bool keeps_copies; /* it says UNION ALL */
} fr_opaque;

/* See event_time.h. */
typedef struct fr_scan_time fr_scan_time;
typedef struct fr_timing fr_timing;
/* Columns of one input: a time attribute, and its stamps if they are needed. */
typedef struct fr_row_time {
    fr_expr *time, *watermark, *order;
} fr_row_time;

struct fr_rel {
    fr_rel_kind kind;
    int32_t pos;
    fr_rels inputs;
    fr_cols columns; /* only for the kinds that say so: use fr_rel_columns */
    fr_defs defs;
    fr_expr *condition; /* FILTER; JOIN, where NULL is a cross join */

    int64_t object_id; /* SCAN */
    fr_table *table;
    const char *label;

    FR_LIST(fr_exprs) rows; /* VALUES */
    fr_expr *call;          /* FUNCTION */
    bool with_ordinality;   /* FUNCTION: its last column counts the rows */

    fr_join_kind join;
    bool lateral;       /* the right input reads the left's columns */
    bool asof;          /* `condition` is equalities and one inequality */
    bool has_no_ties;   /* ASOF: no two rows of the right are equally near */
    bool looks_up_once; /* a left row keeps the right's rows that it found when it came */

    fr_defs keys;          /* AGGREGATE */
    FR_LIST(fr_cols) sets; /* GROUPING SETS of the keys' columns; none for a plain GROUP BY */

    fr_set_kind set;
    bool all;

    fr_exprs on;             /* DISTINCT ON */
    fr_sort_keys order;      /* DISTINCT ON, LIMIT */
    fr_expr *limit, *offset; /* either may be NULL */

    fr_opaque *opaque;

    /* Set where a node is known to take no row back while its inputs take none, though its kind
     * could: a window that comes out once, say. WITH_FIRST asks that of the first input only. */
    enum { FR_APPENDS_BY_KIND, FR_APPENDS_WITH_INPUTS, FR_APPENDS_WITH_FIRST } appends;

    const fr_scan_time *time; /* SCAN; NULL for a step's table */
    bool keeps_time;          /* JOIN: a left row gives its rows when it comes, and only then */
    const fr_timing *timing;  /* it waits for a watermark */
    fr_row_time times[2];     /* TIME_WINDOWS, and any node with `timing` */
    const fr_windows *windows;
    fr_exprs partition;              /* TIME_WINDOWS: the columns that sessions are kept apart by */
    const fr_timing *closed_by;      /* sessions: a node above holds them until they end */
    const fr_window_ends *only_ends; /* HOP and CUMULATE: the other windows may be left out */
    bool slices_itself;              /* its step also runs the GROUP BY of slices under it */
    bool drops_late;      /* FILTER: the rows for which it is false are counted as late */
    bool closes, settled; /* for fr_settle_time: it was written where windows close; it is done */
};

/* Making things. */

fr_col *fr_col_new(fr_algebra *algebra, const char *name, const char *type);
fr_expr *fr_expr_column(fr_algebra *algebra, fr_col *col);
fr_expr *fr_expr_constant(fr_algebra *algebra, const char *literal);
/* `first` and `second` are its args, and may be NULL. */
fr_expr *fr_expr_new(fr_algebra *algebra, fr_expr_kind kind, const char *text, fr_expr *first,
                     fr_expr *second);
/* Either may be NULL, which stands for true. */
fr_expr *fr_expr_and(fr_algebra *algebra, fr_expr *a, fr_expr *b);
/* Pushes the terms of a conjunction, however it nests; none for NULL. */
void fr_expr_conjuncts(fr_arena *arena, fr_expr *expr, fr_exprs *out);

fr_rel *fr_rel_new(fr_algebra *algebra, fr_rel_kind kind, fr_rel *first, fr_rel *second);
fr_rel *fr_rel_filter(fr_algebra *algebra, fr_rel *input, fr_expr *condition); /* NULL: `input` */
/* A projection that passes these columns through. */
fr_rel *fr_rel_keep(fr_algebra *algebra, fr_rel *input, const fr_cols *columns);

/* Looking at things. */

bool fr_cols_has(const fr_cols *columns, const fr_col *col);
void fr_cols_add(fr_arena *arena, fr_cols *columns, fr_col *col); /* unless it is there */
fr_cols fr_rel_columns(fr_arena *arena, const fr_rel *rel);       /* a new list */

/* Where each direct part is held: args, filter, sort keys and window, but not a subquery's. */
typedef FR_LIST(fr_expr **) fr_expr_slots;
fr_expr_slots fr_expr_parts(fr_arena *arena, const fr_expr *expr);
/* The same for every expression that this one node holds. */
fr_expr_slots fr_rel_exprs(fr_arena *arena, const fr_rel *rel);

/* Adds the columns that it needs from outside itself, its subqueries' outer references included. */
void fr_expr_columns(fr_arena *arena, const fr_expr *expr, fr_cols *out);
void fr_rel_outer_columns(fr_arena *arena, const fr_rel *rel, fr_cols *out);
/* Calls `visit` on each node, inputs first, those in subqueries too. */
void fr_rel_visit(fr_rel *rel, void (*visit)(void *context, fr_rel *rel), void *context);
bool fr_rel_reads_table(const fr_rel *rel);
/* PROCTIME() is the clock, but a row keeps the value that it first had, as with random(). */
static inline bool fr_expr_is_proctime(const fr_expr *expr) {
    return expr->kind == FR_EXPR_CLOCK && expr->text;
}
/* The same tree; subqueries must be the very same relation. */
bool fr_expr_equal(const fr_expr *a, const fr_expr *b);

enum {
    FR_FACT_VOLATILE = 1,  /* random(), uuid(), a sample */
    FR_FACT_CLOCK = 2,     /* reads the clock */
    FR_FACT_ZONE = 4,      /* may depend on the time zone */
    FR_FACT_THROWS = 8,    /* may fail for some row */
    FR_FACT_SUBQUERY = 16, /* holds a subquery */
    FR_FACT_ORDER = 32,    /* may depend on the order of rows: ties, arg_max, an estimate */
};
/* Of all that is in it, subqueries and inputs included. */
unsigned fr_expr_facts(const fr_expr *expr);
unsigned fr_rel_facts(const fr_rel *rel);
/* Follows facts through columns. Returns those that decide which rows there are, and fills
 * `by_column_id` (zeroed, one for each column of the algebra) with those of each value. */
unsigned fr_rel_trace_facts(const fr_rel *rel, unsigned *by_column_id);

/* Changing things. */

/* A copy in which each part for which `replace` returns an expression is that expression. It is
 * asked from the top down. A subquery is shared with the original, and is not entered. */
typedef fr_expr *fr_expr_replacer(void *context, fr_expr *expr);
fr_expr *fr_expr_rewrite(fr_algebra *algebra, fr_expr *expr, fr_expr_replacer *replace,
                         void *context);
/* A copy with each column of `defs` replaced by its value, inside subqueries too (which are
 * copied). A bare literal goes in with a cast, since DuckDB would fit it to its new place. */
fr_expr *fr_expr_substitute(fr_algebra *algebra, fr_expr *expr, const fr_defs *defs);
/* A deep copy that defines new columns, in the same order. Outer references that are among
 * `outer`, which may be NULL, are replaced by their values. */
fr_rel *fr_rel_copy(fr_algebra *algebra, const fr_rel *rel, const fr_defs *outer);

/* Sets the `type` of each that has none, in one round trip at most. */
FR_NODISCARD fr_code fr_type_exprs(fr_conn *conn, fr_arena *arena, const fr_exprs *exprs,
                                   fr_error *err);

#endif
