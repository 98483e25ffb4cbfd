/* One look at every table, from which both /metrics and /v1/status are written. */
#ifndef FR_SERVER_REPORT_H
#define FR_SERVER_REPORT_H

#include "core/buffer.h"
#include "ingest/ingestor.h"
#include "refresh/refresher.h"
#include "session/agent.h"
#include "session/intake.h"
#include "session/job_status.h"

typedef struct fr_table_report {
    const fr_object *object;
    const char *label;
    const fr_source_status *source;   /* NULL unless it is a raw table */
    const fr_dynamic_status *dynamic; /* a dynamic table's, or the sum of its jobs'; or NULL */
    fr_job_statuses jobs;             /* that write to it */
    bool is_sink, is_lookup;
    int64_t rows;
    fr_intake_count pushed; /* over HTTP; for the caller to fill in */
    /* Each may be FR_NO_TIME. A plain table that no job writes to has none: it is always current.
     */
    fr_micros lag, data_timestamp, watermark;
} fr_table_report;

typedef struct fr_report {
    fr_arena *arena;
    const fr_catalog *catalog;
    fr_micros now;
    fr_store_health health;
    bool is_for_reader;              /* who may change nothing; for the caller to fill in */
    fr_micros last_backup;           /* or 0 */
    FR_LIST(fr_table_report) tables; /* in order of creation */
} fr_report;

/* Never waits for a refresh, a source or a query. */
fr_report fr_report_take(fr_agent *agent, fr_arena *arena);
void fr_report_release(fr_report *report);

void fr_report_metrics(const fr_report *report, fr_buffer *out);
/* `state` is "starting", "running" or "stopped". */
void fr_report_status(const fr_report *report, const char *state, fr_buffer *out);

#endif
