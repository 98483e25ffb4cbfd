/* The thread that does a Kafka source's waiting: it takes surveys, and copies stored offsets to the
 * consumer group. Reading therefore goes on while one broker is slow to answer. */
#ifndef FR_KAFKA_WATCHER_H
#define FR_KAFKA_WATCHER_H

#include "kafka/survey.h"

typedef struct fr_kafka_watcher fr_kafka_watcher;

/* Borrows all three. Whoever waits on `waiting` is woken when a survey is ready. */
FR_NONNULL fr_kafka_watcher *fr_kafka_watcher_start(fr_kafka_client *client,
                                                    fr_kafka_surveyor *surveyor,
                                                    rd_kafka_queue_t *waiting);
void fr_kafka_watcher_stop(fr_kafka_watcher *watcher); /* accepts NULL */

/* Sets the pace, as in fr_poll, and gives away the newest survey, or NULL if there is no new one.
 */
fr_kafka_survey *fr_kafka_watcher_take(fr_kafka_watcher *watcher, fr_micros interval,
                                       fr_micros wanted_at);
/* Takes over the list, and sends it soon. A failure is ignored: only lag monitors depend on it. */
void fr_kafka_watcher_commit(fr_kafka_watcher *watcher, rd_kafka_topic_partition_list_t *offsets);

#endif
