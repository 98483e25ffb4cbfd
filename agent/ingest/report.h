/* How one raw table's source is doing: written by its threads, and read by anyone. It outlives the
 * source's restarts. */
#ifndef FR_INGEST_REPORT_H
#define FR_INGEST_REPORT_H

#include "ingest/ingestor.h"
#include "ingest/record.h"

typedef struct fr_report fr_report;

FR_NONNULL fr_report *fr_report_new(fr_store *store);
void fr_report_free(fr_report *report); /* accepts NULL */

/* A source is about to run, and is STARTING. */
void fr_report_begin(fr_report *report, const char *label);
/* `cause` is for RETRYING and FAILED, and is logged when it is new. */
void fr_report_state(fr_report *report, fr_source_state state, const fr_error *cause);
/* Copies what it shows of the record. */
void fr_report_record(fr_report *report, const fr_source_record *record);
void fr_report_count(fr_report *report, size_t rows, size_t dead_letters);
/* The source is getting on, or is only held back by a refresh. */
void fr_report_alive(fr_report *report);

typedef struct fr_report_summary {
    fr_source_state state;
    fr_error cause;
    fr_micros alive_at; /* monotonic */
    bool has_position;
} fr_report_summary;
fr_report_summary fr_report_summarize(fr_report *report);

/* Fills in the counters, and with `running` also the state and the partitions; without, those are
 * taken from what is stored. `report` may be NULL. */
void fr_report_describe(fr_report *report, bool running, fr_store *store, const fr_object *object,
                        fr_arena *arena, fr_source_status *out);

#endif
