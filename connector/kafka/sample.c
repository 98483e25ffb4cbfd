#include "kafka/sample.h"

#include "kafka/client.h"

#define PATIENCE (10 * FR_SECOND)
/* Where the last offsets are a transaction's markers, no message ever shows that we have arrived.
 */
#define QUIET_ENOUGH (2 * FR_SECOND)
#define MOST_BYTES ((size_t)256 << 20)

typedef struct sampler {
    fr_kafka_client *client;
    rd_kafka_topic_t *topic;
    rd_kafka_queue_t *queue;
    rd_kafka_topic_partition_list_t *starts, *ends;
    int started, unfinished;
} sampler;

static fr_code list_partitions(sampler *self, const char *topic, fr_error *err) {
    const struct rd_kafka_metadata *metadata = NULL;
    rd_kafka_resp_err_t code =
        rd_kafka_metadata(fr_kafka_client_handle(self->client), 0, self->topic, &metadata,
                          (int)(PATIENCE / FR_MILLISECOND));
    if (code != RD_KAFKA_RESP_ERR_NO_ERROR) return fr_kafka_client_fail(self->client, code, err);
    code = metadata->topic_cnt ? metadata->topics->err : RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART;
    self->starts = rd_kafka_topic_partition_list_new(0);
    for (int i = 0; !code && i < metadata->topics->partition_cnt; i++)
        rd_kafka_topic_partition_list_add(self->starts, topic, metadata->topics->partitions[i].id);
    rd_kafka_metadata_destroy(metadata);
    if (code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART)
        return fr_fail(err, FR_E_NOT_FOUND, "Check its name, and the brokers.",
                       "there is no topic %s", topic);
    if (code) return fr_kafka_client_fail(self->client, code, err);
    self->ends = rd_kafka_topic_partition_list_copy(self->starts);
    FR_TRY(fr_kafka_list_offsets(self->client, self->starts, RD_KAFKA_OFFSET_BEGINNING, PATIENCE,
                                 err));
    return fr_kafka_list_offsets(self->client, self->ends, RD_KAFKA_OFFSET_END, PATIENCE, err);
}

static fr_code start_fetching(sampler *self, size_t count, fr_error *err) {
    for (int i = 0; i < self->ends->cnt; i++)
        self->unfinished += self->ends->elems[i].offset > self->starts->elems[i].offset;
    if (self->unfinished == 0) return FR_OK;
    int64_t share = ((int64_t)count - 1) / self->unfinished + 1;
    self->queue = rd_kafka_queue_new(fr_kafka_client_handle(self->client));
    for (; self->started < self->ends->cnt; self->started++) {
        const rd_kafka_topic_partition_t *end = &self->ends->elems[self->started];
        int64_t first = FR_MAX(self->starts->elems[self->started].offset, end->offset - share);
        if (rd_kafka_consume_start_queue(self->topic, end->partition, first, self->queue) != 0)
            return fr_kafka_client_fail(self->client, rd_kafka_last_error(), err);
    }
    return FR_OK;
}

static fr_bytes keep(fr_arena *arena, const void *data, size_t size) {
    return (fr_bytes){data ? fr_arena_copy(arena, data, size) : NULL, size};
}

static fr_code collect(sampler *self, const char *topic, fr_arena *arena, fr_kafka_samples *out,
                       fr_error *err) {
    fr_code rc = FR_OK;
    fr_micros deadline = fr_monotonic() + PATIENCE;
    for (size_t bytes = 0; rc == FR_OK && self->unfinished > 0 && bytes < MOST_BYTES;) {
        fr_micros left = deadline - fr_monotonic();
        rd_kafka_message_t *message =
            left > 0 ? rd_kafka_consume_queue(self->queue, (int)(left / FR_MILLISECOND)) : NULL;
        if (!message) break;
        const rd_kafka_topic_partition_t *end =
            rd_kafka_topic_partition_list_find(self->ends, topic, message->partition);
        if (message->err && message->err != RD_KAFKA_RESP_ERR__PARTITION_EOF) {
            rc = fr_kafka_client_fail(self->client, message->err, err);
        } else if (!message->err && end && message->offset < end->offset) {
            FR_PUSH(arena, *out,
                    (fr_kafka_sample_message){keep(arena, message->key, message->key_len),
                                              keep(arena, message->payload, message->len)});
            bytes += message->key_len + message->len;
            self->unfinished -= message->offset == end->offset - 1;
            deadline = fr_monotonic() + QUIET_ENOUGH;
        }
        rd_kafka_message_destroy(message);
    }
    return rc;
}

fr_code fr_kafka_sample(const fr_kafka_config *config, const char *topic, size_t count,
                        fr_arena *arena, fr_kafka_samples *out, fr_error *err) {
    sampler self = {0};
    *out = (fr_kafka_samples){0};
    FR_TRY(fr_kafka_client_open(config, FR_KAFKA_FETCHES, &self.client, err));
    self.topic = rd_kafka_topic_new(fr_kafka_client_handle(self.client), topic, NULL);
    fr_code rc = self.topic ? list_partitions(&self, topic, err)
                            : fr_fail(err, FR_E_INVALID, NULL, "%s is not a topic's name", topic);
    if (rc == FR_OK) rc = start_fetching(&self, count, err);
    if (rc == FR_OK) rc = collect(&self, topic, arena, out, err);
    for (int i = 0; i < self.started; i++)
        rd_kafka_consume_stop(self.topic, self.ends->elems[i].partition);
    if (self.queue) rd_kafka_queue_destroy(self.queue);
    if (self.topic) rd_kafka_topic_destroy(self.topic);
    fr_kafka_list_free(self.starts);
    fr_kafka_list_free(self.ends);
    fr_kafka_client_close(self.client);
    return rc;
}
