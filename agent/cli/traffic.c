#include "cli/traffic.h"

#include "cli/shop.h"
#include "kafka/producer.h"

#include <stdatomic.h>
#include <stdlib.h>

#define TICK (20 * FR_MILLISECOND)
#define DELIVERY_PATIENCE (30 * FR_SECOND)

struct fr_traffic {
    fr_producer *producer;
    fr_shop shop;
    int64_t rate;
    pthread_t thread;
    bool running;
    fr_error failure; /* the thread's, until it is joined */
    atomic_bool stopping, failed;
    _Atomic int64_t sent, broken;
};

fr_code fr_traffic_open(const fr_traffic_config *config, fr_traffic **out, fr_error *err) {
    fr_producer *producer = NULL;
    *out = NULL;
    FR_TRY(fr_producer_open(config->brokers, config->topic, FR_TRAFFIC_PARTITIONS, config->patience,
                            &producer, err));
    *out = FR_NEW(fr_traffic);
    (*out)->producer = producer;
    (*out)->shop = fr_shop_open(config->avro, fr_now());
    (*out)->rate = config->rate;
    return FR_OK;
}

static void *send_events(void *context) {
    fr_traffic *self = context;
    fr_buffer key = {0};
    fr_buffer value = {0};
    fr_micros last = fr_monotonic();
    double due = 1;
    while (!self->stopping && !self->failed) {
        if (due < 1) {
            fr_sleep(TICK);
            fr_micros now = fr_monotonic();
            /* After a stall, a second's worth at most: a burst could overrun the embedded broker.
             */
            due += (double)self->rate * fr_seconds(FR_MIN(now - last, FR_SECOND));
            last = now;
            continue;
        }
        due--;
        bool whole = fr_shop_next(&self->shop, fr_now(), &key, &value);
        self->failed =
            fr_producer_send(self->producer, (fr_bytes){key.data, key.size},
                             (fr_bytes){value.data, value.size}, &self->failure) != FR_OK;
        self->sent += !self->failed;
        self->broken += !self->failed && !whole;
    }
    fr_buffer_free(&key);
    fr_buffer_free(&value);
    return NULL;
}

fr_code fr_traffic_start(fr_traffic *traffic, fr_error *err) {
    traffic->running = pthread_create(&traffic->thread, NULL, send_events, traffic) == 0;
    if (traffic->running) return FR_OK;
    return fr_fail(err, FR_E_IO, "Check the limit on threads.",
                   "cannot start the traffic's thread");
}

fr_traffic_count fr_traffic_counted(fr_traffic *traffic) {
    return (fr_traffic_count){traffic->sent, traffic->broken, traffic->failed};
}

static void stop(fr_traffic *traffic) {
    traffic->stopping = true;
    if (traffic->running) pthread_join(traffic->thread, NULL);
    traffic->running = false;
}

fr_code fr_traffic_finish(fr_traffic *traffic, fr_error *err) {
    stop(traffic);
    if (!traffic->failed) return fr_producer_flush(traffic->producer, DELIVERY_PATIENCE, err);
    *err = traffic->failure;
    return err->code;
}

void fr_traffic_close(fr_traffic *traffic) {
    if (!traffic) return;
    stop(traffic);
    fr_producer_close(traffic->producer);
    free(traffic);
}
