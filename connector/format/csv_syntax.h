/* The syntax of CSV: where a record ends, and what its cells are. */
#ifndef FR_FORMAT_CSV_SYNTAX_H
#define FR_FORMAT_CSV_SYNTAX_H

#include <freshet/batch.h>

#include "core/buffer.h"

enum { FR_MOST_CSV_CELLS = 100000, FR_CSV_NONE = -1 };

typedef struct fr_csv_dialect {
    char delimiter;
    char line_end;     /* \n, with or without \r before it; or \r */
    int quote, escape; /* as unsigned char, or FR_CSV_NONE */
    bool comments;     /* a line that starts with # is no record */
} fr_csv_dialect;

/* Finds the record that `input` starts with, without its line end; a comment counts as an empty
 * one. Returns the bytes used, or 0 if its end is not there. */
size_t fr_csv_measure(const fr_csv_dialect *dialect, fr_bytes input, bool at_end, fr_bytes *record);

typedef struct fr_csv_cell {
    fr_bytes text;
    bool quoted;
} fr_csv_cell;

/* All zeros is empty. The cells point into the record, or into `unescaped`. */
typedef struct fr_csv_cells {
    fr_csv_cell *items;
    size_t count, capacity;
    fr_buffer unescaped;
} fr_csv_cells;

FR_NODISCARD fr_code fr_csv_cut(const fr_csv_dialect *dialect, fr_bytes record, fr_csv_cells *cells,
                                fr_error *err);
void fr_csv_cells_free(fr_csv_cells *cells);

#endif
