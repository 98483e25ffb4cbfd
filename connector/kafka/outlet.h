/* A sink's producer. For exactly once, each range is one Kafka transaction, which also commits a
 * marker: an offset of a group that is named after the writer, with the cursor as its metadata. */
#ifndef FR_KAFKA_OUTLET_H
#define FR_KAFKA_OUTLET_H

#include <freshet/sink.h>

#include "kafka/client.h"

typedef struct fr_kafka_outlet fr_kafka_outlet;

typedef struct fr_kafka_message {
    size_t topic; /* among the table's */
    fr_bytes key, value;
    int64_t millis;              /* 0 for the time of writing */
    rd_kafka_headers_t *headers; /* or NULL */
} fr_kafka_message;

/* Borrows `setup`, and tells its host of each cursor that is completed, the marker's first. */
FR_NODISCARD fr_code fr_kafka_outlet_open(const fr_sink_setup *setup, fr_kafka_outlet **out,
                                          fr_error *err);
void fr_kafka_outlet_close(fr_kafka_outlet *outlet); /* aborts what is not committed */

FR_NODISCARD fr_code fr_kafka_outlet_begin(fr_kafka_outlet *outlet, fr_error *err);
/* Takes over the headers, even if it fails, and copies the rest. */
FR_NODISCARD fr_code fr_kafka_outlet_send(fr_kafka_outlet *outlet, const fr_kafka_message *message,
                                          fr_error *err);
FR_NODISCARD fr_code fr_kafka_outlet_commit(fr_kafka_outlet *outlet, const char *cursor,
                                            fr_error *err);
/* Between transactions: renews the marker when that is due, since a group's offsets expire. */
FR_NODISCARD fr_code fr_kafka_outlet_idle(fr_kafka_outlet *outlet, fr_error *err);

#endif
