/* A query as DuckDB parses it, in our own types: bare syntax, with no name resolved. */
#ifndef FR_BINDER_SYNTAX_H
#define FR_BINDER_SYNTAX_H

#include "binder/algebra.h"

typedef struct fr_query fr_query;

typedef enum fr_form {
    FR_FORM_PLAIN,    /* its kind says it all; a lambda's parameters are in `path` */
    FR_FORM_NAME,     /* `path` */
    FR_FORM_CALL,     /* the function `path`, of any kind; FR_EXPR_WINDOW if it has OVER */
    FR_FORM_STAR,     /* of the table in `path`, if any; REPLACE's values are its named args */
    FR_FORM_POSITION, /* #`number` */
    FR_FORM_ARROW,    /* a -> b: a lambda or a JSON path, depending on where it stands */
    FR_FORM_OTHER,    /* safe to run, but beyond the binder; `text` names the construct */
} fr_form;

/* An EXCLUDE, or with `new_name` a RENAME. */
typedef struct fr_star_edit {
    const char *table, *column, *new_name;
} fr_star_edit;

/* Syntax borrows the algebra's expression, so that one set of walkers serves both. Every part of
 * such an expression is itself an fr_syntax. */
typedef struct fr_syntax {
    fr_expr expr;
    fr_form form;
    int32_t end; /* exact for names and for calls written with brackets */
    const char *alias;
    fr_strings path;
    int64_t number; /* also an integer constant's value; otherwise -1 */
    fr_query *query;
    FR_LIST(fr_star_edit) star_edits;
} fr_syntax;

static inline const fr_syntax *fr_syntax_of(const fr_expr *expr) {
    return (const fr_syntax *)expr;
}
static inline const char *fr_path_last(const fr_strings *path) {
    return path->items[path->count - 1];
}

typedef struct fr_from {
    enum {
        FR_FROM_NOTHING,
        FR_FROM_TABLE,
        FR_FROM_SUBQUERY,
        FR_FROM_JOIN,
        FR_FROM_FUNCTION,
        FR_FROM_VALUES,
        FR_FROM_OTHER,
    } kind;
    const char *construct; /* set if it is beyond the binder; always for FR_FROM_OTHER */
    bool sampled;
    int32_t pos, end; /* with its alias; -1 if unknown */
    const char *alias;
    fr_strings column_aliases;
    fr_strings path;
    fr_query *query;
    struct fr_from *left, *right;
    fr_join_kind join;
    bool natural, asof;
    fr_strings using;
    fr_expr *condition;
    fr_expr *call;
    bool with_ordinality;
    FR_LIST(fr_exprs) rows;
    fr_exprs others; /* what `construct` holds */
} fr_from;

typedef struct fr_cte {
    const char *name;
    fr_strings column_aliases;
    fr_query *query;
} fr_cte;

struct fr_query {
    enum { FR_QUERY_SELECT, FR_QUERY_SET, FR_QUERY_RECURSIVE } kind;
    const char *construct; /* set if it is beyond the binder */
    bool sampled;
    FR_LIST(fr_cte) ctes;

    fr_exprs select;
    fr_from *from;
    fr_expr *where, *having, *qualify;
    fr_exprs groups;
    FR_LIST(fr_indexes) group_sets; /* into `groups` */
    bool group_by_all;

    FR_LIST(fr_query *) operands; /* of a set operation; a recursive CTE's start and step */
    fr_set_kind set;
    bool all, by_name;

    bool distinct;
    fr_exprs distinct_on;
    fr_sort_keys order; /* ORDER BY ALL is one key, a star */
    fr_expr *limit, *offset;
    fr_exprs others; /* what `construct` holds */
};

/* Parses one query. Fails for any node that could write, and any that we do not know: every
 * expression, table and query in DuckDB's tree is in the result. */
FR_NODISCARD fr_code fr_syntax_parse(fr_conn *conn, const char *text, fr_arena *arena,
                                     fr_query **out, fr_error *err);

#endif
