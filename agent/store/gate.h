/* The checkpoint gate. DuckDB reclaims space only in a checkpoint that no transaction overlaps, so
 * every transaction passes here, and now and then the gate closes until all have left. */
#ifndef FR_STORE_GATE_H
#define FR_STORE_GATE_H

#include "core/clock.h"

typedef struct fr_gate_pass {
    struct fr_gate_pass *next;
    fr_micros since;
} fr_gate_pass;

typedef struct fr_gate {
    pthread_mutex_t lock;
    pthread_cond_t moved;
    fr_gate_pass *inside;
    bool closed;
} fr_gate;

void fr_gate_init(fr_gate *gate);
void fr_gate_destroy(fr_gate *gate);
void fr_gate_enter(fr_gate *gate, fr_gate_pass *pass);
void fr_gate_leave(fr_gate *gate, fr_gate_pass *pass);

/* Returns true once the gate is closed and empty. If that takes over `patience`, or someone has
 * been inside for much longer than that already, it stays open and false comes back. */
bool fr_gate_close(fr_gate *gate, fr_micros patience);
void fr_gate_open(fr_gate *gate);

#endif
