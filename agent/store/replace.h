/* "Read these keys, replace these keys": all that a refresh asks of a table beyond its versions.
 * Rows are found by scanning the row groups that the keys' ranges leave, or in a mirror.
 *
 * A relation here is text for a FROM clause: a table's name or a bracketed SELECT. */
#ifndef FR_STORE_REPLACE_H
#define FR_STORE_REPLACE_H

#include "store/held.h"
#include "store/table.h"

/* The comparison of group keys, under which NULL matches NULL. */
#define FR_SAME_KEY "IS NOT DISTINCT FROM"

/* Two values of a key, as text, with none between them. */
typedef struct fr_key_gap {
    const char *after, *before;
} fr_key_gap;

typedef struct fr_key_part {
    const char *value; /* vetted SQL over the source's columns */
    /* A row matches if `its value <compare> value`: =, <, ... or FR_SAME_KEY. */
    const char *compare;
    const char *type;   /* if both sides are known to have it; otherwise NULL */
    const char *column; /* the source's, if `value` is only that; otherwise NULL */

    /* Set by fr_keys_measure. */
    bool has_null;          /* that must be matched */
    const char *low, *high; /* as text, for a date or a timestamp; otherwise, or if open, NULL */

    /* Set by fr_keys_find_gaps. */
    bool gaps_sought;
    FR_LIST(fr_key_gap) gaps;
    fr_held_extent extent; /* of an integer, if the source is held */
} fr_key_part;

/* The keys that some rows have. They may repeat. */
typedef struct fr_keys {
    const fr_sql
        *source; /* a relation that is cheap to read again; NULL if the parts are constants */
    FR_LIST(fr_key_part) parts;
} fr_keys;

/* Finds the range of each time, and turns FR_SAME_KEY into = where there is no NULL: both let
 * DuckDB skip row groups. Keys that have not been measured match the same rows, more slowly. */
FR_NODISCARD fr_code fr_keys_measure(fr_conn *conn, fr_arena *arena, fr_keys *keys, fr_error *err);

/* A smaller table is one row group, so that no range spares DuckDB any of it. */
enum { FR_ROWS_WORTH_RANGES = 50000 };

/* Finds the widest gaps between the times or integers of each part, if that is worth a query before
 * reading a table of `rows` rows. New keys and a few old ones span the whole table otherwise. */
FR_NODISCARD fr_code fr_keys_find_gaps(fr_conn *conn, fr_arena *arena, fr_keys *keys, int64_t rows,
                                       fr_error *err);

/* How a stored column relates to a part's values: it lies from `below` under one to `above` over
 * it. Each is SQL such as " + INTERVAL 1 DAY", or "". */
typedef struct fr_key_column {
    const fr_field *field;
    const char *below, *above;
} fr_key_column;
/* Appends " AND ..." for each range and gap that the column must respect. */
void fr_key_sql_ranges(fr_sql *sql, const fr_key_part *part, const fr_key_column *column);

/* The relation of those `rows` that match some key. `values` has vetted SQL over `rows` for each
 * part, or NULL to leave that part out. */
const fr_sql *fr_keys_match(fr_arena *arena, const fr_keys *keys, const fr_sql *rows,
                            const fr_strings *values);

/* A condition that does the same more cheaply on a stored table of `rows` rows, or NULL. Here each
 * of `values` must be a column. Use it with the keys' ranges. */
const fr_sql *fr_keys_test(fr_arena *arena, const fr_keys *keys, const fr_strings *values,
                           int64_t rows);
/* Pairs each of `values` with the held column of its part. False if one has none. */
bool fr_keys_as_held(fr_arena *arena, const fr_keys *keys, const fr_strings *values,
                     fr_held_keys *out);
/* As fr_keys_match if `rows` and the keys are held, where each of `columns` is a name; or NULL. */
const fr_sql *fr_keys_match_held(fr_arena *arena, const fr_keys *keys, const fr_sql *rows,
                                 const fr_strings *columns);

/* Rows kept until the transaction ends. */
typedef struct fr_staged {
    const fr_sql *relation;
    int64_t count;
} fr_staged;

/* Runs a SELECT once, and holds its rows if it can or else stages them. They have no order. */
FR_NODISCARD fr_code fr_conn_keep(fr_conn *conn, const fr_sql *select, fr_staged *out,
                                  fr_error *err);

/* The current rows, with FR_ROW_ID, whose `columns` match some key. */
FR_NODISCARD fr_code fr_table_read_keys(fr_conn *conn, const fr_table *table, fr_keys *keys,
                                        const fr_strings *columns, fr_arena *arena, fr_staged *out,
                                        fr_error *err);

typedef struct fr_written {
    int64_t added;
    const fr_sql *added_rows; /* with FR_ROW_ID, if they are held; otherwise NULL */
    fr_staged removed;        /* with FR_ROW_ID; no relation if there are none */
    /* A row to remove was not there, so the table is not what the caller took it for. Nothing was
     * written. */
    bool diverged;
} fr_written;

/* Each of these writes inside fr_conn_begin_write. `old` is a relation of current rows with
 * FR_ROW_ID; the other relations have the table's columns, by name. Any may be NULL for none. */

/* Removes `old` and adds `fresh`, for rows that are known to differ. */
FR_NODISCARD fr_code fr_table_swap(fr_conn *conn, fr_table *table, const fr_staged *old,
                                   const fr_sql *fresh, fr_arena *arena, fr_written *out,
                                   fr_error *err);
/* The same, but a row that is in both, with the same representation, stays as it is. */
FR_NODISCARD fr_code fr_table_replace(fr_conn *conn, fr_table *table, const fr_sql *old,
                                      const fr_sql *fresh, fr_arena *arena, fr_written *out,
                                      fr_error *err);
/* Removes one equal row for each of `minus` and adds `plus`, but for rows that are in both. */
FR_NODISCARD fr_code fr_table_apply(fr_conn *conn, fr_table *table, const fr_sql *minus,
                                    const fr_sql *plus, fr_arena *arena, fr_written *out,
                                    fr_error *err);

/* SQL that tells apart values of `type` that are equal but not the same, as 0.0 and -0.0 or
 * '1 month' and '30 days' are. NULL if the type has no such values. */
const char *fr_representation_sql(fr_arena *arena, const char *value, const char *type);

bool fr_type_equal_means_same(const char *type); /* so that one needs no such SQL */

bool fr_type_is_instant(const char *type);  /* a date or any timestamp */
bool fr_type_fits_bigint(const char *type); /* an integer, signed or not, that always does */

#endif
