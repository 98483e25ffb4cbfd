/* The delivery agent's insides: a courier is the thread that serves one job's sink. */
#ifndef FR_DELIVER_COURIER_H
#define FR_DELIVER_COURIER_H

#include <stdatomic.h>

#include "deliver/deliverer.h"

typedef struct fr_courier fr_courier;

/* It lasts as long as its job, whether its thread runs or not. */
struct fr_courier {
    fr_courier *next;
    fr_deliverer *deliverer;
    int64_t id;

    /* Set by the supervisor while there is no thread. */
    const fr_catalog *catalog; /* NULL while there is none */
    const fr_object *job, *sink;
    fr_conn *conn;
    pthread_t thread;
    atomic_bool leaving, stopping; /* finish up; give up */

    /* Under the deliverer's lock. */
    bool left;
    int waiters;
    uint64_t flushes_asked, flushes_done;
    fr_sink_health health;
    fr_micros failing_since; /* monotonic */
};

struct fr_deliverer {
    fr_store *store;
    fr_deliverer_config config;
    pthread_t supervisor;
    pthread_mutex_t lock; /* never held across a statement or a call to a sink */
    pthread_cond_t changed;
    bool started, stopping, stopped;
    int holds;
    uint64_t asked, followed;
    fr_courier *couriers;
};

void *fr_courier_run(void *argument); /* a thread's body, given the courier */

#endif
