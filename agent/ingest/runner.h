/* The thread that reads one source, for one revision of each table that it feeds. It opens the
 * source again, after a pause, for as long as its failures are retryable. */
#ifndef FR_INGEST_RUNNER_H
#define FR_INGEST_RUNNER_H

#include "ingest/report.h"

typedef struct fr_runner fr_runner;

typedef struct fr_runner_table {
    const fr_object *object;
    fr_report *report;
} fr_runner_table;

/* Copies the tables and their objects, and borrows the rest. */
FR_NONNULL fr_runner *fr_runner_start(fr_store *store, const fr_ingestor_config *config,
                                      const fr_runner_table *tables, size_t count);
/* None of these three waits. `probe_interval` and `moment` are as in fr_poll, and `sources` is how
 * many are being read in all. */
void fr_runner_set_pace(fr_runner *runner, fr_micros probe_interval, size_t sources);
void fr_runner_want(fr_runner *runner, fr_micros moment);
void fr_runner_ask_to_stop(fr_runner *runner);
/* Waits for the thread. What was read but not stored is dropped. */
void fr_runner_stop(fr_runner *runner);

#endif
