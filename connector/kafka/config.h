/* A Kafka table's options. */
#ifndef FR_KAFKA_CONFIG_H
#define FR_KAFKA_CONFIG_H

#include <freshet/connector.h>

#include "core/error.h"
#include "core/memory.h"

typedef enum fr_kafka_mode {
    FR_KAFKA_WHOLE_LOG, /* starts at the earliest offset, or never ends */
    FR_KAFKA_LATEST,
    FR_KAFKA_GROUP,
    FR_KAFKA_TIMESTAMP,
    FR_KAFKA_SPECIFIC
} fr_kafka_mode;

/* Where to start, or where to end. */
typedef struct fr_kafka_edge {
    int mode;                 /* an fr_kafka_mode */
    int64_t timestamp_millis; /* FR_UNKNOWN where it is not given */
    const char *offsets;
} fr_kafka_edge;

enum { FR_KAFKA_EXACTLY_ONCE, FR_KAFKA_AT_LEAST_ONCE, FR_KAFKA_NO_GUARANTEE };
enum { FR_KAFKA_BY_KEY, FR_KAFKA_FIXED, FR_KAFKA_ROUND_ROBIN };

typedef struct fr_kafka_sink_config {
    int guarantee, old_guarantee, partitioner;
    const char *id_prefix;
    int64_t marker_interval;
    int trusts_agent; /* goes on without a marker */
} fr_kafka_sink_config;

typedef struct fr_kafka_config {
    fr_option_list topics;
    const char *topic_pattern;
    const char *brokers, *group;
    fr_option_pairs properties; /* the other properties.* */
    fr_kafka_edge start, end;
    int64_t discovery_interval; /* 0 turns discovery off */
    fr_kafka_sink_config sink;
} fr_kafka_config;

static inline bool fr_kafka_is_exactly_once(const fr_kafka_config *config) {
    return config->sink.guarantee == FR_KAFKA_EXACTLY_ONCE &&
           config->sink.old_guarantee == FR_KAFKA_EXACTLY_ONCE;
}

extern const fr_option fr_kafka_options[], fr_upsert_kafka_options[];
fr_code fr_kafka_check(const fr_connector_table *table, fr_check_host *host, fr_error *err);
fr_code fr_upsert_kafka_check(const fr_connector_table *table, fr_check_host *host, fr_error *err);
/* The part of those that a sink shares: the topics and the brokers. */
FR_NODISCARD fr_code fr_kafka_check_address(const fr_kafka_config *config, fr_check_host *host,
                                            fr_error *err);

typedef struct fr_kafka_offset {
    const char *topic; /* NULL where the text names none */
    int32_t partition;
    int64_t offset;
} fr_kafka_offset;
typedef FR_LIST(fr_kafka_offset) fr_kafka_offsets;

/* "partition:0,offset:42;partition:1,offset:7". Each starts with "topic:name," unless the table
 * reads just one topic. */
FR_NODISCARD fr_code fr_kafka_parse_offsets(const fr_kafka_config *config, const char *text,
                                            fr_arena *arena, fr_kafka_offsets *out, fr_error *err);

#endif
