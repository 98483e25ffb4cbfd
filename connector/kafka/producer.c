#include "kafka/producer.h"

#include <librdkafka/rdkafka.h>
#include <librdkafka/rdkafka_mock.h>
#include <stdlib.h>

#include "kafka/client.h"

#define FULL_QUEUE_WAIT_MS 50
#define BROKERS_HINT "Check that the brokers are up, and their addresses."

struct fr_embedded_broker {
    rd_kafka_t *owner;
    rd_kafka_mock_cluster_t *cluster;
};

struct fr_producer {
    rd_kafka_t *handle;
    rd_kafka_topic_t *topic;
    rd_kafka_resp_err_t undelivered; /* why the first lost message was lost */
};

/* Takes over `conf`. */
static fr_code new_handle(rd_kafka_conf_t *conf, rd_kafka_t **out, fr_error *err) {
    char reason[512];
    fr_kafka_quiet_log(conf);
    *out = rd_kafka_new(RD_KAFKA_PRODUCER, conf, reason, sizeof reason);
    if (*out) return FR_OK;
    rd_kafka_conf_destroy(conf);
    return fr_fail(err, FR_E_INVALID, NULL, "cannot set up the Kafka client: %s", reason);
}

fr_code fr_embedded_broker_start(fr_embedded_broker **out, fr_error *err) {
    fr_embedded_broker *broker = FR_NEW(fr_embedded_broker);
    fr_code rc = new_handle(rd_kafka_conf_new(), &broker->owner, err);
    if (rc == FR_OK && !(broker->cluster = rd_kafka_mock_cluster_new(broker->owner, 1))) {
        rc = fr_fail(err, FR_E_IO, "Check that this process may listen on 127.0.0.1.",
                     "cannot start the embedded Kafka broker");
    }
    if (rc != FR_OK) fr_embedded_broker_stop(broker);
    *out = rc == FR_OK ? broker : NULL;
    return rc;
}

const char *fr_embedded_broker_address(const fr_embedded_broker *broker) {
    return rd_kafka_mock_cluster_bootstraps(broker->cluster);
}

fr_code fr_embedded_broker_add_topic(fr_embedded_broker *broker, const char *topic, int partitions,
                                     fr_error *err) {
    rd_kafka_resp_err_t code = rd_kafka_mock_topic_create(broker->cluster, topic, partitions, 1);
    if (!code) return FR_OK;
    return fr_fail(err, FR_E_INVALID, NULL, "cannot create topic '%s': %s", topic,
                   rd_kafka_err2str(code));
}

void fr_embedded_broker_stop(fr_embedded_broker *broker) {
    if (!broker) return;
    if (broker->cluster) rd_kafka_mock_cluster_destroy(broker->cluster);
    if (broker->owner) rd_kafka_destroy(broker->owner);
    free(broker);
}

static void on_delivery(rd_kafka_t *handle, const rd_kafka_message_t *message, void *opaque) {
    (void)handle;
    fr_producer *producer = opaque;
    if (!producer->undelivered) producer->undelivered = message->err;
}

static rd_kafka_resp_err_t create_topic(rd_kafka_t *handle, const char *name, int partitions,
                                        int patience_ms) {
    char reason[128];
    rd_kafka_NewTopic_t *topic = rd_kafka_NewTopic_new(name, partitions, -1, reason, sizeof reason);
    if (!topic) return RD_KAFKA_RESP_ERR__INVALID_ARG;
    rd_kafka_queue_t *replies = rd_kafka_queue_new(handle);
    rd_kafka_CreateTopics(handle, &topic, 1, NULL, replies);
    rd_kafka_event_t *reply = rd_kafka_queue_poll(replies, patience_ms);
    rd_kafka_resp_err_t code = reply ? rd_kafka_event_error(reply) : RD_KAFKA_RESP_ERR__TIMED_OUT;
    if (!code) {
        size_t count = 0;
        const rd_kafka_topic_result_t **results =
            rd_kafka_CreateTopics_result_topics(rd_kafka_event_CreateTopics_result(reply), &count);
        if (count > 0) code = rd_kafka_topic_result_error(results[0]);
    }
    if (reply) rd_kafka_event_destroy(reply);
    rd_kafka_queue_destroy(replies);
    rd_kafka_NewTopic_destroy(topic);
    return code == RD_KAFKA_RESP_ERR_TOPIC_ALREADY_EXISTS ? RD_KAFKA_RESP_ERR_NO_ERROR : code;
}

static fr_code open_topic(fr_producer *producer, const char *brokers, const char *name,
                          int partitions, int patience_ms, fr_error *err) {
    producer->topic = rd_kafka_topic_new(producer->handle, name, NULL);
    if (!producer->topic) return fr_fail(err, FR_E_INVALID, NULL, "'%s' cannot be a topic", name);
    const rd_kafka_metadata_t *metadata = NULL;
    rd_kafka_resp_err_t code =
        rd_kafka_metadata(producer->handle, 0, producer->topic, &metadata, patience_ms);
    if (code) {
        return fr_fail(err, FR_E_UNAVAILABLE, BROKERS_HINT, "cannot reach Kafka at %s: %s", brokers,
                       rd_kafka_err2str(code));
    }
    bool missing = metadata->topic_cnt == 0 || metadata->topics[0].err;
    rd_kafka_metadata_destroy(metadata);
    if (!missing || !(code = create_topic(producer->handle, name, partitions, patience_ms)))
        return FR_OK;
    return fr_fail(err, FR_E_UNAVAILABLE, "Create it with Kafka's own tools.",
                   "cannot create topic '%s': %s", name, rd_kafka_err2str(code));
}

fr_code fr_producer_open(const char *brokers, const char *topic, int partitions, fr_micros patience,
                         fr_producer **out, fr_error *err) {
    fr_producer *producer = FR_NEW(fr_producer);
    const fr_option_pair settings[] = {
        {"bootstrap.servers", brokers},        {"client.id", "freshet"},
        {"enable.idempotence", "true"},        {"partitioner", "murmur2_random"},
        {"allow.auto.create.topics", "false"}, {"compression.type", "lz4"},
    };
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    fr_kafka_set_all(conf, settings, FR_COUNT(settings));
    rd_kafka_conf_set_dr_msg_cb(conf, on_delivery);
    rd_kafka_conf_set_opaque(conf, producer);
    fr_code rc = new_handle(conf, &producer->handle, err);
    if (rc == FR_OK) {
        rc =
            open_topic(producer, brokers, topic, partitions, (int)(patience / FR_MILLISECOND), err);
    }
    if (rc != FR_OK) fr_producer_close(producer);
    *out = rc == FR_OK ? producer : NULL;
    return rc;
}

static fr_code check_sent(const fr_producer *producer, rd_kafka_resp_err_t code, fr_error *err) {
    if (producer->undelivered) code = producer->undelivered;
    if (!code) return FR_OK;
    return fr_fail(err, FR_E_UNAVAILABLE, BROKERS_HINT, "cannot write to topic '%s': %s",
                   rd_kafka_topic_name(producer->topic), rd_kafka_err2str(code));
}

fr_code fr_producer_send(fr_producer *producer, fr_bytes key, fr_bytes value, fr_error *err) {
    rd_kafka_poll(producer->handle, 0);
    while (rd_kafka_produce(producer->topic, RD_KAFKA_PARTITION_UA, RD_KAFKA_MSG_F_COPY,
                            (void *)value.data, value.size, key.data, key.size, NULL) != 0) {
        rd_kafka_resp_err_t code = rd_kafka_last_error();
        if (code != RD_KAFKA_RESP_ERR__QUEUE_FULL) return check_sent(producer, code, err);
        rd_kafka_poll(producer->handle, FULL_QUEUE_WAIT_MS);
    }
    return check_sent(producer, RD_KAFKA_RESP_ERR_NO_ERROR, err);
}

fr_code fr_producer_flush(fr_producer *producer, fr_micros patience, fr_error *err) {
    return check_sent(producer, rd_kafka_flush(producer->handle, (int)(patience / FR_MILLISECOND)),
                      err);
}

void fr_producer_close(fr_producer *producer) {
    if (!producer) return;
    if (producer->topic) rd_kafka_topic_destroy(producer->topic);
    if (producer->handle) rd_kafka_destroy(producer->handle);
    free(producer);
}
