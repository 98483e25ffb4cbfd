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
    bool by_arrival; /* all are inserts, and a page is a span of row ids */
    int64_t first_id, span;
    int64_t parts, count;    /* otherwise a page is a part of the keys; `count` is of pages */
    int64_t unsent_removals; /* that a sink which only appends cannot be told of */
} fr_pages;

/* Sets the rest of `pages` from its first four members. */
FR_NODISCARD fr_code fr_pages_measure(fr_pages *pages, fr_error *err);
/* Adds a page's rows to the batch. */
FR_NODISCARD fr_code fr_pages_read(const fr_pages *pages, int64_t page, fr_batch *batch,
                                   fr_error *err);

#endif
