/* Small relations held in our own memory, and the operations on them that need no SQL.
 *
 * DuckDB takes a millisecond or two to plan and start a statement, however few its rows. A refresh
 * therefore asks it only to read tables and to evaluate expressions, and renames, nets, joins and
 * sums the rows here.
 *
 * A held relation is text for a FROM clause like any other, good on its own connection until the
 * transaction ends. Every operation is a shortcut: it gives NULL or false if a relation is not
 * held, lacks a column, has a type that only DuckDB can compare, or if memory is short. The caller
 * then does the same in SQL. Columns are given by their unquoted names. */
#ifndef FR_STORE_HELD_H
#define FR_STORE_HELD_H

#include "store/conn.h"

enum { FR_MOST_HELD_ROWS = 250000 }; /* in one relation */

/* Lets the open transaction hold rows, up to a small share of the memory limit. */
void fr_conn_start_holding(fr_conn *conn);
bool fr_conn_is_holding(const fr_conn *conn); /* and has met nothing that did not fit */
/* Runs a SELECT and holds its rows. *out is NULL if the transaction holds nothing, or if they did
 * not fit, after which it tries no more. */
FR_NODISCARD fr_code fr_conn_hold(fr_conn *conn, const fr_sql *select, const fr_sql **out,
                                  fr_error *err);

int64_t fr_held_count(const fr_sql *relation); /* -1 if it is NULL or not held */
/* As DuckDB writes it; NULL unless the column is there and its values can be compared here. */
const char *fr_held_type_of(const fr_sql *relation, const char *column);

/* Those columns, renamed if `as` is not NULL. It copies no rows. */
const fr_sql *fr_held_pick(const fr_sql *relation, const fr_strings *columns, const fr_strings *as);
const fr_sql *fr_held_union(const fr_sql *first, const fr_sql *second, const fr_strings *columns);
/* With one more column: a BOOLEAN constant, or a BIGINT that starts at `first`. */
const fr_sql *fr_held_with_flag(const fr_sql *relation, const char *column, bool value);
const fr_sql *fr_held_with_numbers(const fr_sql *relation, const char *column, int64_t first,
                                   int64_t step);
/* The rows in which an integer or BOOLEAN column has that value. */
const fr_sql *fr_held_where(const fr_sql *relation, const char *column, int64_t value);

/* Two bags of rows set against each other. Each part keeps all the columns of its side. */
typedef struct fr_held_comparison {
    const fr_sql *only_first, *only_second;
    const fr_sql *both; /* the first's */
} fr_held_comparison;
/* Pairs off rows whose `columns` have the same representation, in which 0.0 is not -0.0. */
bool fr_held_compare(const fr_sql *first, const fr_sql *second, const fr_strings *columns,
                     fr_held_comparison *out);

/* `left` = `right`, for columns of one type. */
typedef struct fr_held_key {
    const char *left, *right;
    bool null_matches;
} fr_held_key;
typedef FR_LIST(fr_held_key) fr_held_keys;

const fr_sql *fr_held_join(const fr_sql *left, const fr_sql *right, const fr_held_keys *on);
const fr_sql *fr_held_semi_join(const fr_sql *left, const fr_sql *right, const fr_held_keys *on);
/* A condition that is true of the rows that a semi join would keep, where each key's `left` is SQL
 * of exactly the type of its `right`. DuckDB may test it first, so that SQL must not be able to
 * fail. Sets *distinct to the number of different keys. */
const fr_sql *fr_held_test(const fr_sql *right, const fr_held_keys *on, size_t *distinct);

/* The values of an integer, DATE or TIMESTAMP column lie in these ranges, which are in order and
 * leave out the widest gaps. There are none if every value is NULL. */
typedef struct fr_held_range {
    const char *low, *high; /* as text */
} fr_held_range;
typedef struct fr_held_extent {
    FR_LIST(fr_held_range) ranges;
    double share; /* that they cover, of all that lies between the least and the greatest value */
} fr_held_extent;
bool fr_held_find_extent(const fr_sql *relation, const char *column, size_t most_ranges,
                         fr_held_extent *out);
bool fr_held_has_null(const fr_sql *relation, const char *column); /* which must be there */

typedef struct fr_held_total {
    enum { FR_HELD_COUNT, FR_HELD_SUM, FR_HELD_MIN, FR_HELD_MAX } kind;
    const char *name;
    const char *argument; /* NULL counts rows */
} fr_held_total;
typedef FR_LIST(fr_held_total) fr_held_totals;

/* The groups of `old`, which has the `key` and the totals, once they have gained the rows of `plus`
 * and lost those of `minus`. Any may be NULL, but not both of those. The first total counts rows,
 * and a group without any is left out, unless there is no key. Rows can be taken only from counts
 * and exact sums. */
const fr_sql *fr_held_merge_totals(const fr_sql *old, const fr_sql *plus, const fr_sql *minus,
                                   const fr_strings *key, const fr_held_totals *totals);

#endif
