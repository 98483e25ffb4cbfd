/* Works out from the start of a CSV file how it was saved: its delimiter, what comes before the
 * data, which cell is which column, and how it spells numbers and dates. */
#ifndef FR_FORMAT_CSV_LAYOUT_H
#define FR_FORMAT_CSV_LAYOUT_H

#include "core/value.h"
#include "format/csv_syntax.h"
#include "format/targets.h"

#define FR_CSV_SAMPLE_BYTES ((size_t)256 << 10)

typedef enum { FR_CSV_AUTO, FR_CSV_YES, FR_CSV_NO } fr_csv_choice;

typedef struct fr_csv_layout {
    /* Given by the caller; `dialect` and `rules` are then completed. */
    const fr_format_setup *setup;
    const fr_targets *targets; /* with none, the aim is only to name the cells */
    fr_csv_dialect dialect;
    bool delimiter_given, quote_given;
    fr_csv_choice header;
    size_t skip_lines;
    fr_text_rules *rules;

    /* Found. */
    const fr_target **columns; /* for each cell; NULL for one that is passed over */
    const char **names;        /* for each cell; NULL without a header */
    size_t cell_count;
    size_t needed_cells; /* a record may leave out those that follow the last name */
    fr_bytes header_text;
    bool padded; /* the header shows that spaces round a cell are only for looks */
} fr_csv_layout;

/* Takes the cells to be the targets, in order. */
void fr_csv_layout_in_order(fr_csv_layout *layout, fr_arena *arena);
/* `sample` is the whole file, or at least FR_CSV_SAMPLE_BYTES of it. *used is where the data
 * starts. */
FR_NODISCARD fr_code fr_csv_layout_find(fr_csv_layout *layout, fr_bytes sample, bool at_end,
                                        fr_arena *arena, size_t *used, fr_error *err);

#endif
