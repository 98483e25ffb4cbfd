/* Physical tables, each with its own count of versions. Handles last until the store closes.
 *
 * Beside its columns a row has FR_ROW_ID, which the table never uses again and which grows in
 * order of arrival, and FR_ROW_VERSION, the version that added it. A row never changes: it moves
 * to a side table, with the version that removed it. */
#ifndef FR_STORE_TABLE_H
#define FR_STORE_TABLE_H

#include "store/conn.h"

#define FR_ROW_ID "__fr_id"
#define FR_ROW_VERSION "__fr_version"
/* Of a `stamped` table: its watermark when the row arrived, or NULL if it had none. */
#define FR_ROW_WATERMARK "__fr_watermark"

typedef struct fr_table_spec {
    fr_fields columns;
    /* Removed rows are not kept, so only the present can be read: for a step's private state. */
    bool forgets;
    bool stamped;      /* reading it also gives FR_ROW_WATERMARK */
    bool stamps_given; /* to store/replace.h that is one more column, as for a dynamic table */
    /* A derived table stores nothing. It is `SELECT expressions FROM input WHERE filter` at the
     * input version that it has reached, and shares the input's row ids and version numbers. The
     * SQL names the input's columns bare, and must not depend on the clock or the time zone. */
    fr_table *input;
    fr_strings expressions; /* one for each column */
    const char *filter;     /* may be NULL */
    fr_table *timeline;     /* see timeline.h; may be NULL */
} fr_table_spec;

/* Makes an empty table at version 0, in a transaction of its own. The caller holds it, and lets go
 * with fr_table_release once it is in the catalog, or is not wanted: a table that neither a caller
 * nor the catalog holds is dropped. */
FR_NODISCARD fr_code fr_table_create(fr_conn *conn, const fr_table_spec *spec, fr_table **out,
                                     fr_error *err);
void fr_table_retain(fr_table *table);  /* one more hold; accepts NULL */
void fr_table_release(fr_table *table); /* accepts NULL */

int64_t fr_table_id(const fr_table *table);
const fr_table_spec *fr_table_get_spec(const fr_table *table); /* lasts until the store closes */

/* One version of a table. The totals count from its creation, so two points bound the size of the
 * delta between them: a row that came and went in between counts in both totals. */
typedef struct fr_point {
    int64_t version;
    int64_t added, removed;
} fr_point;
static inline int64_t fr_point_rows(fr_point point) {
    return point.added - point.removed;
}
fr_point fr_table_point(const fr_table *table); /* the last committed; any thread */
/* The same, but counting what the connection's open transaction has written. */
fr_point fr_table_point_in(const fr_conn *conn, const fr_table *table);
/* The earliest version that can still be read. Ask inside the transaction that reads it. */
int64_t fr_table_oldest_version(const fr_table *table);
/* The table that has the rows of a derived one, whose versions it shares; else itself. */
const fr_table *fr_table_stored_under(const fr_table *table);
/* Whether no row that it had at `version`, or has had since, can have been purged. Ask after
 * reading. */
bool fr_table_has_rows_since(const fr_table *table, int64_t version);
/* The version that was current at `instant`; FR_E_GAP if it is no longer held. */
FR_NODISCARD fr_code fr_table_version_at(fr_conn *conn, const fr_table *table, fr_micros instant,
                                         int64_t *version, fr_error *err);

/* Appends a bracketed SELECT of the versions that can be read: version, time, operation,
 * total_rows, rows_added, rows_removed. The last two may be NULL for the earliest. */
void fr_table_sql_history(fr_sql *sql, const fr_table *table);

/* Reading. Each appends a bracketed SELECT of the table's columns, FR_ROW_ID and FR_ROW_VERSION.
 * Text built while `conn` is in a transaction is shorter, and right only in that transaction; it
 * may ask for the version being written. With a NULL `conn` the text is right at any time. */
void fr_table_sql_at(fr_sql *sql, const fr_conn *conn, const fr_table *table, int64_t version);
/* In `to` but not in `from`; in `from` but not in `to`; in both. */
void fr_table_sql_added(fr_sql *sql, const fr_conn *conn, const fr_table *table, int64_t from,
                        int64_t to);
void fr_table_sql_removed(fr_sql *sql, const fr_conn *conn, const fr_table *table, int64_t from,
                          int64_t to);
void fr_table_sql_kept(fr_sql *sql, const fr_conn *conn, const fr_table *table, int64_t from,
                       int64_t to);
/* Appends a SELECT of just the table's columns from `rows`, which is one of these relations. */
void fr_table_sql_values(fr_sql *sql, const fr_table *table, const fr_sql *rows);
/* Any of those three with a select list and a condition of the caller's, in as little text as may
 * be: DuckDB's time to plan grows with it. Both are over the table's own names. */
typedef enum { FR_ROWS_ADDED, FR_ROWS_REMOVED, FR_ROWS_KEPT } fr_row_fate;
typedef struct fr_table_query {
    fr_row_fate fate;
    int64_t from, to;
    const fr_sql *list;
    const fr_sql *where; /* may be NULL; no OR outside brackets */
} fr_table_query;
void fr_table_sql_query(fr_sql *sql, const fr_conn *conn, const fr_table *table,
                        const fr_table_query *query);
/* Whatever is current for the transaction that runs it. */
void fr_table_sql_current(fr_sql *sql, const fr_table *table);

/* Writing, inside fr_conn_begin_write. Each `count` may be NULL. */

/* Adds the rows of a SELECT of the table's columns, in order, cast to their types. */
FR_NODISCARD fr_code fr_table_add(fr_conn *conn, fr_table *table, const fr_sql *select,
                                  int64_t *count, fr_error *err);
/* Either way the new rows' ids follow on from the point's `added`. This one runs on one thread, and
 * gives them out in the SELECT's order. */
FR_NODISCARD fr_code fr_table_add_in_order(fr_conn *conn, fr_table *table, const fr_sql *select,
                                           int64_t *count, fr_error *err);
/* The same, where the SELECT has FR_ROW_WATERMARK too, last. The others stamp all their rows with
 * the table's watermark. */
FR_NODISCARD fr_code fr_table_add_stamped(fr_conn *conn, fr_table *table, const fr_sql *select,
                                          int64_t *count, fr_error *err);
typedef enum { FR_CAUSE_CHANGE, FR_CAUSE_EXPIRY } fr_cause;
/* Removes the current rows, called FR_TARGET, for which `condition` is true. It runs once. */
#define FR_TARGET "__fr_target"
FR_NODISCARD fr_code fr_table_remove(fr_conn *conn, fr_table *table, const fr_sql *condition,
                                     fr_cause cause, int64_t *count, fr_error *err);
/* Moves a derived table to a version of its input. The caller has evaluated the rows in between,
 * and says how many of them came and went. */
void fr_table_advance(fr_conn *conn, fr_table *table, int64_t input_version, int64_t added,
                      int64_t removed);

/* Changes the columns of a stored table; its rows and versions stay. */
typedef struct fr_column_change {
    enum { FR_COLUMN_ADD, FR_COLUMN_DROP, FR_COLUMN_RENAME, FR_COLUMN_STAMP } kind;
    const char *name;
    const char *type;     /* ADD: the column goes last */
    const char *fill;     /* ADD: SQL over the other columns for stored rows, or NULL */
    const char *new_name; /* RENAME */
} fr_column_change;

#endif
