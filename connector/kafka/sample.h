/* A look at the latest messages of a topic, which leaves no trace in the cluster. */
#ifndef FR_KAFKA_SAMPLE_H
#define FR_KAFKA_SAMPLE_H

#include "kafka/config.h"

typedef struct fr_kafka_sample_message {
    fr_bytes key, value;
} fr_kafka_sample_message;
typedef FR_LIST(fr_kafka_sample_message) fr_kafka_samples;

/* About `count` messages, shared out over the partitions, copied to `arena`. */
FR_NODISCARD fr_code fr_kafka_sample(const fr_kafka_config *config, const char *topic, size_t count,
                                     fr_arena *arena, fr_kafka_samples *out, fr_error *err);

#endif
