/* What waits for a worker in each pool. A pass captures its sources when it starts, so a table that
 * started one behind a long queue would be stale by the length of that queue once it had run. */
#ifndef FR_REFRESH_QUEUES_H
#define FR_REFRESH_QUEUES_H

#include "core/clock.h"
#include "core/memory.h"

/* Fewer waiting tables than this leave room, however slow they are. */
enum { FR_SHORT_QUEUE = 8 };

typedef struct fr_pool_queue {
    const char *pool;
    size_t tables;
    fr_micros work;
} fr_pool_queue;
typedef FR_LIST(fr_pool_queue) fr_pool_queues;

void fr_queues_add(fr_pool_queues *queues, fr_arena *arena, const char *pool, fr_micros work);
bool fr_queues_have_room(const fr_pool_queues *queues, const char *pool, fr_micros most_work);

#endif
