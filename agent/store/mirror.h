/* Mirrors: some columns of a table, in a hash table of our own by a key.
 *
 * DuckDB finds keys that are spread over a table only by scanning it, and takes a millisecond or
 * two over any statement. Columns that keep being read like that are mirrored, if half of the
 * memory limit has room. A mirror is only a copy: it follows the table's versions, and is let go
 * whenever that is not easy. */
#ifndef FR_STORE_MIRROR_H
#define FR_STORE_MIRROR_H

#include "store/held.h"
#include "store/table.h"

/* The rows of a stored table that have some keys. */
typedef struct fr_key_read {
    fr_table *table;
    fr_point at;        /* which the open transaction can see */
    int64_t born_by;    /* rows added by later versions are left out */
    const fr_sql *keys; /* NULL for every row of a small table */
    fr_held_keys on;    /* each `left` is a column of the table */
    fr_strings columns; /* to give; hidden ones too */
    /* Vetted SQL over the table's columns that depends on nothing else but the time zone, or NULL.
     * Only the rows that pass are mirrored. */
    const char *filter;
} fr_key_read;

/* *out is a held relation, or NULL if the caller must scan. */
FR_NODISCARD fr_code fr_mirror_read(fr_conn *conn, const fr_key_read *read, const fr_sql **out,
                                    fr_error *err);

/* Measures the statements from here on, to learn whether they scan most of a table. */
typedef struct fr_scan_meter {
    fr_micros start, cpu_start;
    size_t rows_tested;
} fr_scan_meter;
fr_scan_meter fr_scan_meter_start(const fr_conn *conn);
/* Whether they seem to have gone through much of a table of `rows` rows, for the few in `found`. */
bool fr_scan_was_wide(const fr_conn *conn, fr_scan_meter meter, int64_t rows, int64_t found);
/* Tells how a scan went that no mirror could spare. */
void fr_mirror_note_scan(const fr_conn *conn, const fr_key_read *read, fr_scan_meter meter,
                         int64_t found);

#endif
