/* The connectors that read and write Kafka. */
#ifndef FR_KAFKA_KAFKA_H
#define FR_KAFKA_KAFKA_H

#include <freshet/connector.h>

extern const fr_connector fr_kafka_connector, fr_upsert_kafka_connector;

#endif
