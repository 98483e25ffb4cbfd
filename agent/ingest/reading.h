/* A runner's state, and one reading of its source: from an opening to the close. */
#ifndef FR_INGEST_READING_H
#define FR_INGEST_READING_H

#include "ingest/host.h"
#include "ingest/runner.h"

typedef struct fr_member {
    const fr_object *object;
    fr_report *report;
    fr_barriers barriers;
    bool fails_alone; /* the last reading's failure was this table's only */
} fr_member;

struct fr_runner {
    fr_store *store;
    const fr_ingestor_config *config;
    pthread_t thread;
    atomic_bool stopping;
    _Atomic fr_micros probe_interval, linger, wanted_at;
    _Atomic size_t load_bytes; /* what each of its two loads may take of the memory */

    /* The thread's own. */
    fr_arena *arena;
    FR_LIST(fr_member) members;
    bool reads_again;             /* the last reading ended only to stop at a new barrier */
    size_t most_rows;             /* in a commit; halved when the engine runs out of memory */
    fr_micros short_of_memory_at; /* monotonic */

    pthread_mutex_t lock;
    pthread_cond_t changed;
    void (*wake)(void *source); /* set while a source that has one is open */
    void *source;
};

/* Returns FR_OK only when a bounded source has ended. */
FR_NODISCARD fr_code fr_read_source(fr_runner *runner, fr_error *err);

#endif
