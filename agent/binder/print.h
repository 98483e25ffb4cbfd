/* Algebra back to DuckDB SQL. A column is called c<id> unless a hook says otherwise. */
#ifndef FR_BINDER_PRINT_H
#define FR_BINDER_PRINT_H

#include "binder/algebra.h"

/* Any hook may be NULL, and so may the whole. One that returns false has appended nothing, and
 * leaves the matter to the printer. */
typedef struct fr_print_hooks {
    void *context;
    /* Stands in for any node: a table's name or a bracketed SELECT, without an alias, that has at
     * least the node's columns, each as c<id>. */
    bool (*relation)(void *context, const fr_rel *rel, fr_sql *sql);
    /* The same for a scan, but with the table's own column names, as fr_table_sql_at gives. The
     * default is the table's current rows. */
    bool (*scan)(void *context, const fr_rel *scan, fr_sql *sql);
    /* Stands in for any expression: a column under another name, say, or FR_EXPR_CLOCK, which is
     * otherwise now(). What it appends must need no brackets around it. */
    bool (*expr)(void *context, const fr_expr *expr, fr_sql *sql);
} fr_print_hooks;

void fr_print_col(fr_sql *sql, const fr_col *col);
void fr_print_cols(fr_sql *sql, const fr_cols *columns); /* c1, c2 */
/* Needs no brackets around it. */
void fr_print_expr(fr_sql *sql, const fr_expr *expr, const fr_print_hooks *hooks);
/* Appends " ORDER BY ...", or nothing if no key can order anything. */
void fr_print_order(fr_sql *sql, const fr_sort_keys *keys, const fr_print_hooks *hooks);
/* A SELECT, without brackets, of just the node's columns in order; of one filler if it has none. */
void fr_print_rel(fr_sql *sql, const fr_rel *rel, const fr_print_hooks *hooks);

#endif
