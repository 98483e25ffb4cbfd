/* Connections, transactions and queries. A connection belongs to one thread at a time. */
#ifndef FR_STORE_CONN_H
#define FR_STORE_CONN_H

#include "store/sql.h"
#include "store/store.h"

typedef struct fr_conn fr_conn;
typedef struct fr_table fr_table;

/* Starts in UTC and the default schema. */
FR_NODISCARD fr_code fr_conn_open(fr_store *store, fr_conn **out, fr_error *err);
void fr_conn_close(fr_conn *conn); /* rolls back; accepts NULL */
fr_store *fr_conn_store(const fr_conn *conn);

/* Sets where bare names are looked up, and the time zone; NULL is the default for each. Free when
 * nothing changes. A rollback does not undo it. */
FR_NODISCARD fr_code fr_conn_use(fr_conn *conn, const char *schema, const char *time_zone,
                                 fr_error *err);
/* Statements fail with FR_E_CANCELLED once `limit` has passed from now. 0 lifts the limit. */
void fr_conn_set_deadline(fr_conn *conn, fr_micros limit);
/* Any thread: fails the running statement, and all until the next fr_conn_set_deadline. */
void fr_conn_cancel(fr_conn *conn);

/* Every transaction passes the checkpoint gate, so keep it short, and never wait inside one. A
 * statement outside a transaction is one of its own. */
FR_NODISCARD fr_code fr_conn_begin_read(fr_conn *conn, fr_error *err);
/* Waits for its turn to write each of `tables` (there may be none). Each that it changes gains one
 * version. `operation`, such as "INSERT", is what the table's history shows. */
FR_NODISCARD fr_code fr_conn_begin_write(fr_conn *conn, fr_table *const *tables, size_t count,
                                         const char *operation, fr_error *err);
/* Commits if `outcome` is FR_OK, and is durable when it returns. Otherwise rolls back and returns
 * `outcome`, leaving `err` alone. Either way the transaction is over; none need be open. */
fr_code fr_conn_finish(fr_conn *conn, fr_code outcome, fr_error *err);

typedef struct fr_field {
    const char *name;
    const char *type; /* as DuckDB writes it, so it can go back into SQL */
} fr_field;
typedef FR_LIST(fr_field) fr_fields;

typedef struct fr_cell {
    const char *text; /* NULL for NULL; else ends in a NUL, though it may hold others */
    size_t size;
} fr_cell;
typedef FR_LIST(fr_cell) fr_cells;
fr_cell fr_cell_of(const char *text); /* which may be NULL */
fr_cell fr_cell_of_int(fr_arena *arena, int64_t value);

/* A whole result as text, in the caller's arena. */
typedef struct fr_rows {
    fr_fields fields;
    size_t count;
    FR_LIST(fr_cell) cells; /* row by row */
} fr_rows;
fr_cell fr_rows_cell(const fr_rows *rows, size_t row, size_t column);
const char *fr_rows_text(const fr_rows *rows, size_t row, size_t column); /* NULL for NULL */
int64_t fr_rows_int(const fr_rows *rows, size_t row, size_t column); /* 0 for NULL; true is 1 */

/* Each takes one statement. When DuckDB gives a position, err->sql_pos is the byte offset
 * in `sql` (or in `select`), for the caller to map back to the user's text. */

/* `changed`, which may be NULL, gets the number of rows that an INSERT or DELETE touched. */
FR_NODISCARD fr_code fr_conn_exec(fr_conn *conn, const fr_sql *sql, int64_t *changed,
                                  fr_error *err);
/* For our own queries, whose columns are VARCHAR, JSON, BLOB (raw bytes), BOOLEAN, DOUBLE or
 * integers of up to 64 bits. Fields have no types. */
FR_NODISCARD fr_code fr_conn_query(fr_conn *conn, const fr_sql *sql, fr_arena *arena, fr_rows *out,
                                   fr_error *err);
/* The first cell of the result, or 0 if there is none. */
FR_NODISCARD fr_code fr_conn_query_int(fr_conn *conn, const fr_sql *sql, int64_t *out,
                                       fr_error *err);
/* The columns of a SELECT, without running it. */
FR_NODISCARD fr_code fr_conn_describe(fr_conn *conn, const fr_sql *select, fr_arena *arena,
                                      fr_fields *out, fr_error *err);
/* For a SELECT with columns of any type. Nested values (fr_type_is_nested) come as JSON, and the
 * rest as DuckDB casts them to text. Fails with FR_E_LIMIT past `most_bytes` of text. */
FR_NODISCARD fr_code fr_conn_select(fr_conn *conn, const fr_sql *select, size_t most_bytes,
                                    fr_arena *arena, fr_rows *out, fr_error *err);
/* From now on each element of a flat list comes as a JSON string of its text, so none is rounded.
 */
void fr_conn_spell_lists(fr_conn *conn, bool spells);
bool fr_type_is_flat_list(const char *type); /* a list or an array of what is not nested */
bool fr_type_is_nested(const char *type);    /* a list, array, struct, map, union or variant */

/* Inside a write, adds whole rows to a table in FR_INTERNAL_SCHEMA. Each cell is cast from its
 * text, but for a BLOB's, which is its bytes. */
FR_NODISCARD fr_code fr_conn_append(fr_conn *conn, const char *table, const fr_cells *cells,
                                    fr_error *err);

/* Runs a SELECT once and keeps its rows until the transaction ends. *relation names them in a
 * FROM clause, and lasts as long; their `rowid` follows the SELECT's order. `count` may be NULL. */
FR_NODISCARD fr_code fr_conn_stage(fr_conn *conn, const fr_sql *select, const fr_sql **relation,
                                   int64_t *count, fr_error *err);

#endif
