/* The sinks of the Kafka connectors. */
#ifndef FR_KAFKA_SINK_H
#define FR_KAFKA_SINK_H

#include <freshet/sink.h>

extern const fr_sink fr_kafka_sink, fr_upsert_kafka_sink;

#endif
