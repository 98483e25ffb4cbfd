/* A delta as batches for a sink. Each is read in a transaction of its own, so that none stays open
 * while a sink waits. The same delta always gives the same rows in the same order. */
#ifndef FR_DELIVER_PAGES_H
#define FR_DELIVER_PAGES_H

#include <freshet/sink.h>

#include "deliver/delta.h"

typedef struct fr_pages {
    fr_conn *conn;
    fr_delta delta;
    fr_sink_input input;
    fr_strings key;

    int64_t count;           /* a page may turn out empty */
    int64_t unsent_removals; /* that a sink which only appends cannot be told of */
    enum { FR_PAGES_WHOLE, FR_PAGES_BY_ID, FR_PAGES_SPOOLED } cut;
    int64_t first_id, span;
} fr_pages;

/* Sets the rest of `pages` from its first four members. */
FR_NODISCARD fr_code fr_pages_cut(fr_pages *pages, fr_error *err);
/* Adds a page's rows to the batch. Read each once, in order. */
FR_NODISCARD fr_code fr_pages_read(const fr_pages *pages, int64_t page, fr_batch *batch,
                                   fr_error *err);

#endif
