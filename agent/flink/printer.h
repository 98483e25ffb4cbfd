/* One query being printed as Flink's SQL. Private to this folder.
 *
 * A value is always printed so that its type in Flink is fr_flink_type() of its type here. The
 * first refusal is kept, and printing carries on with stand-ins. Texts live in the arena. */
#ifndef FR_FLINK_PRINTER_H
#define FR_FLINK_PRINTER_H

#include "binder/dialect/flink.h"
#include "binder/event_time.h"
#include "core/text.h"

typedef struct fr_flink_printer fr_flink_printer;

struct fr_flink_printer {
    fr_conn *conn;
    fr_arena *arena;
    fr_algebra *algebra;
    fr_error *err;
    bool refused;
    int32_t pos; /* of the innermost part being printed that has one */
    bool in_utc;
    bool names_plainly; /* a column goes by its own name, as in a table's definition */

    /* What a scan reads: a name, or a bracketed SELECT. */
    const char *(*table)(fr_flink_printer *p, const fr_rel *scan);
    void *context;

    fr_strings steps; /* of the WITH clause */
    unsigned scans_traced;
    /* These are by column id, for the `known` columns that the binder made. */
    int known;
    bool *needed;
    bool *follows_time; /* it must stay a time attribute, so it is never cast */
    uint64_t *scans;    /* a bit for each scan that its value may come from */
    int64_t *most_rank; /* of a rank: the greatest that a filter lets through, or 0 */
};

#define FR_TEXT(p, ...) ((const char *)fr_arena_printf((p)->arena, __VA_ARGS__))
#define FR_KEEP_IT_HERE "Leave it out, and work it out in a view over the served table."

/* text.c */

/* "<what> cannot run on Flink". Returns a stand-in. */
const char *fr_flink_refuse(fr_flink_printer *p, const char *hint, const char *what, ...)
    FR_PRINTF(3, 4);
const char *fr_flink_name(fr_arena *arena, const char *name);
const char *fr_flink_string(fr_arena *arena, const char *text);
/* The same for an option or a setting, where Flink takes no escapes. */
const char *fr_flink_plain_string(fr_arena *arena, const char *text);
const char *fr_flink_join(fr_arena *arena, const fr_strings *parts, const char *between);
const char *fr_flink_column(const fr_flink_printer *p, const fr_col *col);
/* NULL if Flink has no such type. */
const char *fr_flink_find_type(fr_arena *arena, const char *type);
const char *fr_flink_type(fr_flink_printer *p, const char *type);
/* Unlike fr_type_is, false for the type of a bare NULL. */
bool fr_flink_is(const char *type, const char *classes);

/* values.c: operations on printed values, with the meanings that they have here. */

const char *fr_flink_cast_value(fr_flink_printer *p, const char *value, const char *from,
                                const char *to, bool is_try);
/* `how` is the text of an FR_EXPR_COMPARE. */
const char *fr_flink_compare(fr_flink_printer *p, const char *a, const char *how, const char *b,
                             const char *type);
/* The same value, behind a call that Flink's planner does not see through. */
const char *fr_flink_opaque(fr_flink_printer *p, const char *value, const char *type);
const char *fr_flink_is_nan(fr_flink_printer *p, const char *value);
/* Values that are equal here become the same bytes, which is what Flink groups by. */
const char *fr_flink_canonical(fr_flink_printer *p, const char *value, const char *type);
/* A string that is never NULL, and differs just where some column does. */
const char *fr_flink_key_of(fr_flink_printer *p, const fr_cols *columns);
const char *fr_flink_interval(fr_flink_printer *p, fr_micros length);

/* expr.c. What these return needs no brackets around it. */

const char *fr_flink_type_of(fr_flink_printer *p, fr_expr *expr);
const char *fr_flink_expr(fr_flink_printer *p, fr_expr *expr);
const char *fr_flink_expr_as(fr_flink_printer *p, fr_expr *expr, const char *type);
/* If the expression is a constant, selects `what` of it, where # stands for it. */
bool fr_flink_evaluate(fr_flink_printer *p, const fr_expr *expr, const char *what, fr_rows *out);
bool fr_flink_whole_number(fr_flink_printer *p, const fr_expr *expr, int64_t *out);

/* functions.c */
const char *fr_flink_call(fr_flink_printer *p, fr_expr *call);
/* native.c. Flink's own form of what the dialect has spelt out; NULL for anything else. */
const char *fr_flink_native(fr_flink_printer *p, fr_expr *expr);
/* patterns.c. Each gives Java's form of a pattern, or NULL if there is none. */
const char *fr_flink_regex(fr_arena *arena, const char *pattern);
const char *fr_flink_like_regex(fr_arena *arena, const char *pattern, const char *escape);
const char *fr_flink_time_pattern(fr_arena *arena, const char *strftime_format);

/* needs.c */

/* Fills in what the printer keeps by column id. */
void fr_flink_find_needs(fr_flink_printer *p, fr_rel *root);
bool fr_flink_needs(const fr_flink_printer *p, const fr_col *col);
bool fr_flink_follows_time(const fr_flink_printer *p, const fr_col *col);
/* Whether both may come down to one column, once Flink has merged views and select lists. */
bool fr_flink_may_coincide(const fr_flink_printer *p, const fr_expr *a, const fr_expr *b);

/* query.c */

/* Some rows, as what can follow FROM. */
typedef struct fr_flink_rows {
    const char *from;
    fr_cols columns;
    bool is_name; /* otherwise it may end in a join or a WHERE */
} fr_flink_rows;

typedef struct fr_flink_item {
    fr_col *col;
    const char *value; /* NULL passes the column on */
} fr_flink_item;
typedef FR_LIST(fr_flink_item) fr_flink_items;

fr_flink_items fr_flink_pass(fr_flink_printer *p, const fr_cols *columns);
/* Adds an item with a new column. */
fr_col *fr_flink_add(fr_flink_printer *p, fr_flink_items *items, const char *name, const char *type,
                     const char *value);
const char *fr_flink_select(fr_flink_printer *p, const fr_flink_items *items, const char *from);
/* Makes a query with the columns of `items` a step of the WITH clause. */
fr_flink_rows fr_flink_step(fr_flink_printer *p, const fr_flink_items *items, const char *query);
fr_flink_rows fr_flink_project(fr_flink_printer *p, const fr_flink_items *items, const char *from);
fr_flink_rows fr_flink_named(fr_flink_printer *p, fr_flink_rows rows);
fr_flink_rows fr_flink_where(fr_flink_printer *p, fr_flink_rows rows, const char *condition);
fr_flink_rows fr_flink_distinct(fr_flink_printer *p, fr_flink_rows rows, const fr_cols *columns);
fr_flink_rows fr_flink_one_row(fr_flink_printer *p);
/* What can follow FROM, for each row of a step `count` times, numbered from 1 in `place`. */
const char *fr_flink_repeat(fr_flink_printer *p, const char *name, const char *count);
/* fr_flink_value, for a select list. A constant is hidden: beside an UNNEST, Flink's planner
 * muddles the keys of a GROUP BY that has several. */
const char *fr_flink_selected(fr_flink_printer *p, fr_flink_rows *rows, fr_expr *expr,
                              const char *type);
const char *fr_flink_column_list(fr_flink_printer *p, const fr_cols *columns);

/* A relation that reads outer columns is worked out at once for each row of a `domain`, which has
 * their distinct values and then a key for those. Its rows then have the domain's columns too.
 * Elsewhere `domain` is NULL. */
fr_flink_rows fr_flink_rel(fr_flink_printer *p, fr_rel *rel, const fr_flink_rows *domain);
fr_cols fr_flink_domain_columns(fr_flink_printer *p, const fr_flink_rows *domain); /* a new list */

/* joins.c */

fr_flink_rows fr_flink_join_rows(fr_flink_printer *p, fr_flink_rows left, const char *kind,
                                 fr_flink_rows right, const char *condition);
fr_flink_rows fr_flink_join_rel(fr_flink_printer *p, fr_rel *join, const fr_flink_rows *domain);
/* Joins each subquery's value to `rows`, and gives the expression over those. With `filters`, only
 * whether it is true matters. */
fr_expr *fr_flink_flatten(fr_flink_printer *p, fr_flink_rows *rows, fr_expr *expr, bool filters);
/* The printed value of any expression over `rows`, which may gain columns. */
const char *fr_flink_value(fr_flink_printer *p, fr_flink_rows *rows, fr_expr *expr,
                           const char *type);

/* aggregates.c */

/* `keys` are canonical values over `rows`. Each of `empty`, which may be NULL, makes a group even
 * if no row is in it, and has the keys' columns. */
fr_flink_rows fr_flink_group(fr_flink_printer *p, fr_flink_rows rows, const fr_flink_items *keys,
                             const fr_defs *calls, const fr_flink_rows *empty);
fr_flink_rows fr_flink_aggregate(fr_flink_printer *p, fr_rel *rel, const fr_flink_rows *domain);

/* ranks.c: FR_REL_WINDOW, FR_REL_LIMIT and DISTINCT ON. */
fr_flink_rows fr_flink_ranked(fr_flink_printer *p, fr_rel *rel, const fr_flink_rows *domain);

/* event_time.c */
fr_flink_rows fr_flink_time_windows(fr_flink_printer *p, fr_rel *rel, const fr_flink_rows *domain);

#endif
