/* Where a table stands in its topics, and the stored form of that. */
#ifndef FR_KAFKA_POSITION_H
#define FR_KAFKA_POSITION_H

#include <freshet/connector.h>
#include <librdkafka/rdkafka.h>

#include "core/buffer.h"

#define FR_KAFKA_NO_STOP INT64_MAX

typedef struct fr_kafka_partition {
    const char *topic;
    int32_t id;
    const char *name; /* "topic-0" */
    int64_t next;     /* every offset before it has been dealt with */
    int64_t stop;     /* where a bounded source ends */
    /* The last message read, by which a re-created topic is told from the one that we knew. */
    int64_t anchor; /* its offset, or -1 */
    uint64_t anchor_hash;
    int64_t lost;
    bool replaced; /* the log is no longer the one that was read, and only a SEEK goes on */

    /* Not stored. */
    int64_t earliest, end;    /* of the log, when it was last asked; or FR_UNKNOWN */
    rd_kafka_topic_t *handle; /* NULL unless it is being fetched */
    bool is_done;             /* it has reached its stop, and fetching has ended */
    bool verifying;           /* the anchor has been asked for, and has not come yet */
} fr_kafka_partition;

typedef struct fr_kafka_position {
    fr_arena *arena;     /* holds all of it */
    bool started;        /* the startup mode has been applied */
    const char *cluster; /* NULL if the brokers gave no id */
    uint64_t bound;      /* a hash of the options that gave the stops; 0 if there are none */
    FR_LIST(fr_kafka_partition *) partitions;
} fr_kafka_position;

/* Fills a zeroed position, which the caller frees whatever the result. */
FR_NODISCARD fr_code fr_kafka_position_read(fr_kafka_position *position, fr_bytes stored,
                                            fr_error *err);
void fr_kafka_position_write(const fr_kafka_position *position, fr_buffer *out);
void fr_kafka_position_free(fr_kafka_position *position);

/* *cursor, which starts at 0, makes a series of searches in the stored order linear. */
fr_kafka_partition *fr_kafka_position_find(const fr_kafka_position *position, const char *topic,
                                           int32_t id, size_t *cursor);
fr_kafka_partition *fr_kafka_position_add(fr_kafka_position *position, const char *topic,
                                          int32_t id, int64_t next);

uint64_t fr_kafka_message_hash(const rd_kafka_message_t *message);

#endif
