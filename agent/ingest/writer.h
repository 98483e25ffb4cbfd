/* The thread that stores one source's loads, one at a time, while the next is being read. */
#ifndef FR_INGEST_WRITER_H
#define FR_INGEST_WRITER_H

#include "ingest/report.h"

typedef struct fr_writer fr_writer;

/* Borrows the plan, the record that is stored now, and the report. */
FR_NODISCARD fr_code fr_writer_start(fr_store *store, const fr_source_plan *plan,
                                     const fr_source_record *record, fr_report *report,
                                     fr_writer **out, fr_error *err);
/* Gives a commit that has begun a moment to end, and gives up on one that is waiting. Accepts NULL.
 */
void fr_writer_stop(fr_writer *writer);

/* Lends a load to a writer that has none. */
void fr_writer_submit(fr_writer *writer, fr_load *load);
/* Waits up to `longest` for the writer to be done with its load, whose `failure` then tells how
 * that went. */
bool fr_writer_wait(fr_writer *writer, fr_micros longest);

#endif
