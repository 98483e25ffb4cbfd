/* Tables that fall due together would queue for workers, each with a capture that ages meanwhile.
 * Starting some of them earlier lets each start when a worker is free. */
#ifndef FR_REFRESH_STAGGER_H
#define FR_REFRESH_STAGGER_H

#include "core/clock.h"
#include "core/memory.h"

typedef struct fr_slot {
    fr_micros at;       /* when it is due */
    fr_micros earliest; /* that it may be moved to */
    fr_micros work;     /* by which it holds up the next */
    size_t place;       /* in the graph, which has upstream first */
} fr_slot;
typedef FR_LIST(fr_slot) fr_slots;

/* Sorts the slots, and moves each no earlier than it takes to be done when the next is due. */
void fr_stagger(fr_slots *slots);

#endif
