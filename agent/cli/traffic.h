/* A thread that sends the shop's events to a topic at a steady rate. */
#ifndef FR_CLI_TRAFFIC_H
#define FR_CLI_TRAFFIC_H

#include "core/clock.h"
#include "core/error.h"

enum { FR_TRAFFIC_PARTITIONS = 4 };

typedef struct fr_traffic fr_traffic;

typedef struct fr_traffic_config {
    const char *brokers, *topic;
    int64_t rate; /* events a second */
    bool avro;
    fr_micros patience; /* for the brokers to answer at first */
} fr_traffic_config;

/* Connects, and makes the topic if it is missing. Sends nothing yet. */
FR_NODISCARD fr_code fr_traffic_open(const fr_traffic_config *config, fr_traffic **out,
                                     fr_error *err);
FR_NODISCARD fr_code fr_traffic_start(fr_traffic *traffic, fr_error *err);

typedef struct fr_traffic_count {
    int64_t sent, broken; /* the broken ones are among those sent */
    bool failed;          /* fr_traffic_finish gives the cause */
} fr_traffic_count;
fr_traffic_count fr_traffic_counted(fr_traffic *traffic);

/* Stops, and waits until all that was sent has been delivered. */
FR_NODISCARD fr_code fr_traffic_finish(fr_traffic *traffic, fr_error *err);
void fr_traffic_close(fr_traffic *traffic); /* accepts NULL */

#endif
