/* Turns syntax into algebra. Private to the binder.
 *
 * DuckDB has already accepted the query, so nothing here reports a user's mistake. On meeting what
 * it does not understand, the resolver gives up: it notes the construct and carries on with
 * stand-ins, and the nearest enclosing part that can run alone becomes opaque. */
#ifndef FR_BINDER_RESOLVE_H
#define FR_BINDER_RESOLVE_H

#include "binder/binder.h"
#include "binder/syntax.h"

typedef struct fr_resolver {
    const fr_bind_context *context;
    fr_algebra *algebra;
    fr_arena *arena;
    const char *gave_up; /* the construct */
    int32_t gave_up_pos;
    fr_error failure; /* one that no fallback can mend, such as a cancellation */
    fr_cols lambda_parameters;
    size_t lambda_depth;
    bool in_recursion;
    const fr_query *ordered; /* a query whose ORDER BY is kept, as an FR_REL_LIMIT; or NULL */

    bool closes;          /* windows close in what is being resolved */
    bool must_close;      /* the query says EMIT ON WINDOW CLOSE */
    bool has_closed;      /* something waits for a watermark */
    bool needs_algebra;   /* the query's own text would mean something else */
    fr_objects looked_up; /* through their connectors */
    fr_strings notices;
} fr_resolver;

/* A name that a FROM clause offers, or an alias in the select list. */
typedef struct fr_binding {
    const char *schema, *table;
    const char *name; /* NULL if DuckDB makes one up from the expression */
    fr_expr *value;
    bool qualified_only; /* one side of a USING pair */
    fr_exprs merged;     /* the columns that USING made this one of */
    bool synonym;        /* a second name, which no star shows */
} fr_binding;
typedef FR_LIST(fr_binding) fr_bindings;

typedef struct fr_scope {
    const struct fr_scope *outer;
    fr_bindings columns, aliases;
} fr_scope;

typedef struct fr_env fr_env;

/* A lambda's parameter, or a macro's with the argument and where that was written. */
typedef struct fr_variable {
    const struct fr_variable *next;
    const char *name;
    fr_col *col;
    const fr_expr *argument;
    const fr_env *env;
    const char *type;
    bool takes_body_names; /* DuckDB looks up a table macro's arguments inside its body */
} fr_variable;

typedef struct fr_cte_link {
    struct fr_cte_link *next;
    const fr_cte *cte;
    const fr_env *env;
    size_t uses;
    const struct fr_result *start; /* set inside its own recursive step */
} fr_cte_link;

struct fr_env {
    const fr_scope *scope;
    const fr_variable *variables;
    fr_cte_link *ctes;
    const char *schema;
    const char *text;           /* that the syntax was parsed from */
    const fr_position_map *map; /* to the user's text; NULL inside a view or a macro */
    int32_t pos;                /* where that view or macro is named */
};

/* A query's rows, and a name for each of their columns. */
typedef struct fr_result {
    fr_rel *rel;
    fr_strings names;
    bool ordered; /* by an ORDER BY that the algebra has dropped */
} fr_result;

/* A FROM clause's rows. */
typedef struct fr_source_rows {
    fr_rel *rel;
    fr_bindings bindings;
    bool ordered;
} fr_source_rows;

/* bind.c */
int32_t fr_env_pos(const fr_env *env, int32_t pos);
/* `pos` is in the user's text. Returns a NULL constant to carry on with. */
fr_expr *fr_give_up(fr_resolver *r, int32_t pos, const char *construct);
/* The same for a mistake of the user's, which no fallback hides. */
fr_expr *fr_refuse_query(fr_resolver *r, int32_t pos, const char *message, const char *hint);
fr_rel *fr_one_row(fr_resolver *r);
fr_rel *fr_resolve_scan(fr_resolver *r, const fr_object *table, int32_t pos);
/* Each gives up if the engine refuses. */
void fr_resolve_types(fr_resolver *r, const fr_exprs *exprs, int32_t pos);
void fr_resolve_def_types(fr_resolver *r, fr_rel *rel);
fr_fields fr_resolve_describe(fr_resolver *r, const fr_sql *select, int32_t pos);
const fr_query *fr_resolve_parse(fr_resolver *r, const char *text, int32_t pos);
/* After giving up inside `text`: if it can run alone, takes that back and makes it opaque. */
bool fr_resolve_as_opaque(fr_resolver *r, const char *text, const char *schema, fr_result *out);
/* `sql` has FR_INPUT_NAME and FR_CLOCK_NAME where its holes go. */
fr_opaque *fr_opaque_new(fr_arena *arena, const char *sql);

/* resolve_expr.c. Aggregates, windows and UNNEST stay in place, for the SELECT to lift out. */
fr_expr *fr_resolve_expr(fr_resolver *r, const fr_env *env, const fr_expr *syntax);
/* Where the body of a macro is resolved; *body is its parse, as a query. NULL after giving up. */
const fr_env *fr_resolve_macro(fr_resolver *r, const fr_env *env, const fr_syntax *call,
                               const fr_query **body);
const fr_binding *fr_find_binding(const fr_bindings *bindings, const char *table, const char *name);
bool fr_expr_holds(fr_arena *arena, const fr_expr *expr, bool (*test)(const fr_expr *expr));
bool fr_is_aggregate(const fr_expr *expr);
bool fr_is_window(const fr_expr *expr);
bool fr_is_unnest(const fr_expr *expr);

/* resolve_from.c */
fr_source_rows fr_resolve_from(fr_resolver *r, const fr_env *env, const fr_from *from);
/* resolve_join.c */
fr_source_rows fr_resolve_join(fr_resolver *r, const fr_env *env, const fr_from *from);
/* resolve_as_of.c. Gives the join in `rows` its meaning, if it had FOR SYSTEM_TIME AS OF. */
void fr_resolve_as_of(fr_resolver *r, fr_source_rows *rows);

/* resolve_windows.c */
/* Whether the subquery is a window's table function. `shown` gets the column of each name. */
bool fr_resolve_windows(fr_resolver *r, const fr_env *env, const fr_query *query, fr_result *out,
                        fr_cols *shown);
bool fr_is_group_window(const fr_expr *expr);
/* If one of the keys is a window, puts it under the node, and adds a key for each of its bounds, as
 * the select list writes them. Returns what keys must become once that list has found them. */
fr_defs fr_resolve_group_window(fr_resolver *r, fr_rel *aggregate);

/* resolve_list.c. The select list with its stars spread out; it adds the aliases to `scope`. */
typedef struct fr_select_item {
    const char *name;
    bool aliased;
    fr_expr *value;
} fr_select_item;
typedef FR_LIST(fr_select_item) fr_select_items;
fr_select_items fr_resolve_select_list(fr_resolver *r, const fr_env *env, fr_scope *scope,
                                       const fr_exprs *list);
/* The item that a key of ORDER BY or DISTINCT ON names by its number or its name, or -1. */
int fr_find_select_item(const fr_select_items *items, const fr_expr *key);
/* Spreads each item that unnests a struct into its fields. Returns whether there was one. */
bool fr_spread_structs(fr_resolver *r, fr_select_items *items);

/* resolve_select.c */
fr_result fr_resolve_select(fr_resolver *r, const fr_env *env, const fr_query *query);

/* resolve_query.c */
fr_result fr_resolve_query(fr_resolver *r, const fr_env *env, const fr_query *query);
fr_result fr_resolve_cte(fr_resolver *r, fr_cte_link *link, int32_t pos);
/* The same as fr_resolve_query, but `text`, which may be NULL, becomes opaque if need be. */
fr_result fr_resolve_part(fr_resolver *r, const fr_env *env, const fr_query *query,
                          const char *text);
/* Adds the query's LIMIT and OFFSET, if it has any, over rows in that order. */
fr_rel *fr_resolve_limit(fr_resolver *r, const fr_env *env, const fr_query *query, fr_rel *input,
                         fr_sort_keys order);

/* resolve_outside.c */
/* Makes a lookup join ask the right table's connector, if that answers keys. */
void fr_look_outside(fr_resolver *r, fr_rel *join);
/* Moves the tables that `root` only looks rows up in from `tables` to `looked_up`. */
void fr_set_looked_up_apart(const fr_resolver *r, fr_rel *root, fr_vetted *vetted);

/* resolve_arrival.c. Gives FR_WINDOW_ARRIVAL its meaning in the calls of a GROUP BY. */
void fr_resolve_arrival(fr_resolver *r, fr_rel *aggregate);

#endif
