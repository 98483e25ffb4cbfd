/* The agent's side of freshet/connector.h: one open source, and the load that it is filling. */
#ifndef FR_INGEST_HOST_H
#define FR_INGEST_HOST_H

#include "ingest/decode.h"
#include "ingest/ingestor.h"

/* A message that a computed column turns down, in a table that must stop at it. That shows only at
 * the commit, so the source is read again, to store all that came before it. */
typedef struct fr_barrier {
    const char *partition, *reason;
    int64_t offset;
} fr_barrier;
typedef FR_LIST(fr_barrier) fr_barriers;

struct fr_source_host {
    fr_store *store;
    const fr_source_plan *plan;
    fr_decoder *decoder; /* NULL unless the source emits messages */
    void *source;
    fr_load *load;
    size_t settled_rows; /* the load's rows that belong to messages already emitted */
    fr_barriers barriers;
    fr_arena *note; /* holds the one last read */
};

/* Makes the plan of `object`, a copy in `arena`, after putting its secrets in clear. */
FR_NODISCARD fr_code fr_source_prepare(const fr_ingestor_config *config, fr_object *object,
                                       fr_arena *arena, fr_source_plan *plan, fr_error *err);

/* Opens the source of a host whose `store`, `plan` and `load` are set. Close it whatever the
 * result; the load stays the caller's. */
FR_NODISCARD fr_code fr_source_host_open(fr_source_host *host, fr_bytes position, fr_error *err);
void fr_source_host_close(fr_source_host *host);
/* Puts the source's position and partitions in the load. */
void fr_source_host_checkpoint(fr_source_host *host);

#endif
