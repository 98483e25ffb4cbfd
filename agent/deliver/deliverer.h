/* The delivery agent: keeps a thread for each job that writes to a sink, so that one which is down
 * stops nothing else. It follows the catalog by itself. Any thread may call these, outside a
 * transaction. Jobs that write to stored tables deliver within a pass: see to_table.h. */
#ifndef FR_DELIVER_DELIVERER_H
#define FR_DELIVER_DELIVERER_H

#include "store/catalog.h"

typedef struct fr_deliverer fr_deliverer;

typedef struct fr_deliverer_config {
    bool offline; /* never open a sink */
    /* Turns what the catalog holds for a secret option into its value. */
    fr_code (*resolve_secret)(void *context, const fr_object *object, const char *key,
                              const char *stored, fr_arena *arena, const char **value,
                              fr_error *err);
    void *context;
} fr_deliverer_config;

/* No sink is opened until the start, except while fr_deliverer_flush needs it. */
fr_deliverer *fr_deliverer_open(fr_store *store, const fr_deliverer_config *config);
void fr_deliverer_start(fr_deliverer *deliverer);
/* Has each sink complete what it has been sent, if it can do so promptly, and closes it. */
void fr_deliverer_stop(fr_deliverer *deliverer);
void fr_deliverer_close(fr_deliverer *deliverer); /* stops first; accepts NULL */

/* Between these, a job that has never opened its sink does not, unless a flush needs it. They nest.
 */
void fr_deliverer_hold(fr_deliverer *deliverer);
void fr_deliverer_release(fr_deliverer *deliverer);
/* Returns once the open sinks match the catalog, so that a stopped job sends no more. */
void fr_deliverer_follow(fr_deliverer *deliverer);

/* Returns once a job's sink (with an `id` of 0, every running job's) has completed all that the job
 * had computed at the call. Fails with the cause if a sink has stopped, or has kept failing for
 * FR_SINK_PATIENCE. `cancelled`, which may be NULL, is asked several times a second. */
#define FR_SINK_PATIENCE (15 * FR_SECOND)
FR_NODISCARD fr_code fr_deliverer_flush(fr_deliverer *deliverer, int64_t id,
                                        bool (*cancelled)(void *context), void *context,
                                        fr_error *err);

/* Before the start: opens a job's sink and closes it. FR_E_GAP if it has more than the job sent. */
FR_NODISCARD fr_code fr_deliverer_ask(fr_deliverer *deliverer, const fr_object *job,
                                      const fr_object *sink, fr_error *err);

typedef struct fr_sink_health {
    bool failing;
    bool stopped; /* it is not tried again until its job or its table is altered */
    fr_error cause;
    int64_t failures; /* since this process started */
} fr_sink_health;
fr_sink_health fr_deliverer_health(fr_deliverer *deliverer, int64_t job_id); /* never waits */

#endif
