/* The tutorial's imaginary shop: what its visitors do, as Kafka messages. */
#ifndef FR_CLI_SHOP_H
#define FR_CLI_SHOP_H

#include "core/buffer.h"
#include "core/clock.h"

typedef struct fr_shop {
    bool avro; /* in the encoding of schemas/user_behavior.avsc, not JSON */
    uint64_t random;
    int64_t next_event_id;
} fr_shop;

/* Event ids follow the clock, so that a later run repeats none. */
fr_shop fr_shop_open(bool avro, fr_micros now);
/* Replaces `key` and `value` with the next message. Returns false for the one in 500 that is broken
 * on purpose, and so will be a dead letter. */
bool fr_shop_next(fr_shop *shop, fr_micros now, fr_buffer *key, fr_buffer *value);

#endif
