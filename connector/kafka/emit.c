#include "kafka/emit.h"

#include "core/clock.h"

enum {
    TOPIC,
    PARTITION,
    OFFSET,
    TIMESTAMP,
    TIMESTAMP_TYPE,
    LEADER_EPOCH,
    HEADERS,
    HEADER_LIST,
    KEYS
};
const fr_metadata_key fr_kafka_metadata[] = {
    [TOPIC] = {"topic", FR_METADATA_TEXT, "The message's topic."},
    [PARTITION] = {"partition", FR_METADATA_INTEGER, "Its partition."},
    [OFFSET] = {"offset", FR_METADATA_INTEGER, "Its offset in the partition."},
    [TIMESTAMP] = {"timestamp", FR_METADATA_INSTANT, "Its timestamp."},
    [TIMESTAMP_TYPE] = {"timestamp-type", FR_METADATA_TEXT,
                        "`CreateTime`, `LogAppendTime` or `NoTimestampType`."},
    [LEADER_EPOCH] = {"leader-epoch", FR_METADATA_INTEGER,
                      "Its leader epoch; NULL with a librdkafka before 2.1."},
    [HEADERS] = {"headers", FR_METADATA_HEADER_MAP, "Its headers; the last of a name wins."},
    [HEADER_LIST] = {"header-list", FR_METADATA_HEADER_LIST, "All of its headers, in order."},
    [KEYS] = {0},
};

static size_t read_headers(fr_kafka_emitter *emitter, const rd_kafka_message_t *message) {
    rd_kafka_headers_t *headers = NULL;
    if (rd_kafka_message_headers(message, &headers) != RD_KAFKA_RESP_ERR_NO_ERROR) return 0;
    size_t count = rd_kafka_header_cnt(headers);
    if (count > emitter->header_capacity) {
        emitter->headers = fr_realloc(emitter->headers, count, sizeof *emitter->headers);
        emitter->header_capacity = count;
    }
    for (size_t i = 0; i < count; i++) {
        fr_message_header *header = &emitter->headers[i];
        const void *value = NULL;
        rd_kafka_header_get_all(headers, i, &header->name, &value, &header->value.size);
        header->value.data = value;
    }
    return count;
}

static int64_t leader_epoch(const rd_kafka_message_t *message) {
#if RD_KAFKA_VERSION >= 0x02010000
    int32_t epoch = rd_kafka_message_leader_epoch(message);
    if (epoch >= 0) return epoch;
#endif
    (void)message;
    return FR_UNKNOWN;
}

fr_code fr_kafka_emit(fr_kafka_emitter *emitter, const fr_kafka_partition *partition,
                      const rd_kafka_message_t *message, fr_error *err) {
    static const char *const timestamp_types[] = {"NoTimestampType", "CreateTime", "LogAppendTime"};
    rd_kafka_timestamp_type_t type = RD_KAFKA_TIMESTAMP_NOT_AVAILABLE;
    int64_t millis = rd_kafka_message_timestamp(message, &type);
    bool has_time = millis >= 0 && millis <= INT64_MAX / FR_MILLISECOND;
    const fr_metadata_value metadata[KEYS] = {
        [TOPIC].text = partition->topic,
        [PARTITION].number = partition->id,
        [OFFSET].number = message->offset,
        [TIMESTAMP].number = has_time ? millis * FR_MILLISECOND : FR_UNKNOWN,
        [TIMESTAMP_TYPE].text = timestamp_types[type],
        [LEADER_EPOCH].number = leader_epoch(message),
    };
    size_t header_count = read_headers(emitter, message);
    const fr_message emitted = {
        .key = {message->key, message->key_len},
        .value = {message->payload, message->len},
        .headers = emitter->headers,
        .header_count = header_count,
        .metadata = metadata,
        .partition = partition->name,
        .offset = message->offset,
    };
    return fr_source_emit(emitter->host, 0, &emitted, err);
}
