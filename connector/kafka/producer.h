/* A plain Kafka producer, and a broker inside this process: what a demo needs to make traffic. */
#ifndef FR_KAFKA_PRODUCER_H
#define FR_KAFKA_PRODUCER_H

#include <freshet/batch.h>

#include "core/clock.h"
#include "core/error.h"

/* librdkafka's mock cluster, on a free loopback port. It keeps only the last 5 MiB of each
 * partition, so a reader must keep up. */
typedef struct fr_embedded_broker fr_embedded_broker;
FR_NODISCARD fr_code fr_embedded_broker_start(fr_embedded_broker **out, fr_error *err);
const char *fr_embedded_broker_address(const fr_embedded_broker *broker); /* "127.0.0.1:port" */
FR_NODISCARD fr_code fr_embedded_broker_add_topic(fr_embedded_broker *broker, const char *topic,
                                                  int partitions, fr_error *err);
void fr_embedded_broker_stop(fr_embedded_broker *broker); /* accepts NULL */

/* Belongs to one thread at a time. */
typedef struct fr_producer fr_producer;
/* Fails with FR_E_UNAVAILABLE if no broker answers within `patience`. A `topic` that is missing is
 * made, with `partitions`. */
FR_NODISCARD fr_code fr_producer_open(const char *brokers, const char *topic, int partitions,
                                      fr_micros patience, fr_producer **out, fr_error *err);
/* Copies the message, and returns before it is delivered; waits while the queue is full. Fails if
 * an earlier message could not be delivered. A NULL `key.data` is no key. */
FR_NODISCARD fr_code fr_producer_send(fr_producer *producer, fr_bytes key, fr_bytes value,
                                      fr_error *err);
/* Waits until every message has been delivered. */
FR_NODISCARD fr_code fr_producer_flush(fr_producer *producer, fr_micros patience, fr_error *err);
void fr_producer_close(fr_producer *producer); /* drops what is not delivered; accepts NULL */

#endif
