/* The agent's side of freshet/connector.h: one open source, and the loads that it is filling. */
#ifndef FR_INGEST_HOST_H
#define FR_INGEST_HOST_H

#include <stdatomic.h>

#include "ingest/decode.h"
#include "ingest/ingestor.h"

/* A message that a computed column turns down, in a table that must stop at it. That shows only at
 * the commit, so the source is read again, to store all that came before it. */
typedef struct fr_barrier {
    const char *partition, *reason;
    int64_t offset;
} fr_barrier;
typedef FR_LIST(fr_barrier) fr_barriers;

/* One of the tables that the source feeds. */
typedef struct fr_lane {
    const fr_source_plan *plan;
    fr_bytes position; /* to open the source at */
    fr_load *load;
    fr_barriers barriers;

    fr_decoder *decoder; /* NULL unless the source emits messages */
    size_t settled_rows; /* the load's rows that belong to messages already emitted */
    bool fails_alone;
} fr_lane;

struct fr_source_host {
    fr_store *store;
    fr_lane *lanes;
    size_t lane_count;
    const atomic_bool *stopping; /* may be NULL */

    const fr_source *calls;
    void *source;
    fr_arena *arena;
    fr_arena *note; /* holds the one last read */
};

/* Makes the plan of `object`, a copy in `arena`, after putting its secrets in clear. */
FR_NODISCARD fr_code fr_source_prepare(const fr_ingestor_config *config, fr_object *object,
                                       fr_arena *arena, fr_source_plan *plan, fr_error *err);

/* Opens the source of a host whose first four fields are set, and its lanes' too. Close it whatever
 * the result; the lanes and their loads stay the caller's. */
FR_NODISCARD fr_code fr_source_host_open(fr_source_host *host, fr_error *err);
void fr_source_host_close(fr_source_host *host);
/* Puts in each load what the source's `checkpoint` says of its table. */
void fr_source_host_checkpoint(fr_source_host *host);

#endif
