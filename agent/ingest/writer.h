/* The thread that stores one source's loads, while the next are being read. */
#ifndef FR_INGEST_WRITER_H
#define FR_INGEST_WRITER_H

#include "ingest/report.h"

typedef struct fr_writer fr_writer;

typedef struct fr_writer_table {
    const fr_source_plan *plan;
    fr_source_record record; /* as it is stored now */
    fr_report *report;
} fr_writer_table;

/* Copies `tables`, and borrows what they point to. */
FR_NODISCARD fr_code fr_writer_start(fr_store *store, const fr_writer_table *tables, size_t count,
                                     fr_writer **out, fr_error *err);
/* Gives a commit that has begun a moment to end, and gives up on one that is waiting. Accepts NULL.
 */
void fr_writer_stop(fr_writer *writer);

/* Lends a load for each table to a writer that has none. They commit together. */
void fr_writer_submit(fr_writer *writer, fr_load *const *loads);
/* Waits up to `longest` for the writer to be done with them. */
bool fr_writer_wait(fr_writer *writer, fr_micros longest);
/* How that went, once it is done. */
const fr_error *fr_writer_outcome(const fr_writer *writer);

#endif
