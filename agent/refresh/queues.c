#include "refresh/queues.h"

#include "core/text.h"

static fr_pool_queue *queue_of(const fr_pool_queues *queues, const char *pool) {
    FR_EACH (queue, *queues)
        if (fr_name_equal(queue->pool, pool)) return queue;
    return NULL;
}

void fr_queues_add(fr_pool_queues *queues, fr_arena *arena, const char *pool, fr_micros work) {
    fr_pool_queue *queue = queue_of(queues, pool);
    if (!queue) {
        FR_PUSH(arena, *queues, (fr_pool_queue){pool, 1, work});
        return;
    }
    queue->tables++;
    queue->work += work;
}

bool fr_queues_have_room(const fr_pool_queues *queues, const char *pool, fr_micros most_work) {
    const fr_pool_queue *queue = queue_of(queues, pool);
    return !queue || queue->tables < FR_SHORT_QUEUE || queue->work < most_work;
}
