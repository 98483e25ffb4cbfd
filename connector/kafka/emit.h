/* Handing a Kafka message to the agent, with its headers and metadata. */
#ifndef FR_KAFKA_EMIT_H
#define FR_KAFKA_EMIT_H

#include "kafka/position.h"

extern const fr_metadata_key fr_kafka_metadata[];

typedef struct fr_kafka_emitter {
    fr_source_host *host;
    fr_message_header *headers; /* reused for each message; its owner frees it */
    size_t header_capacity;
} fr_kafka_emitter;

/* Fails as fr_source_emit does. */
FR_NODISCARD fr_code fr_kafka_emit(fr_kafka_emitter *emitter, const fr_kafka_partition *partition,
                                   const rd_kafka_message_t *message, fr_error *err);

#endif
