/* One look at a cluster: which partitions a table has there, and where each ends. */
#ifndef FR_KAFKA_SURVEY_H
#define FR_KAFKA_SURVEY_H

#include "kafka/client.h"

typedef struct fr_kafka_survey {
    fr_micros at; /* when it began, so the ends cover all that the cluster had then */
    char *cluster;
    rd_kafka_topic_partition_list_t *ends; /* NULL if the cluster could not be asked */
    int recreated; /* the index of a partition whose log has been replaced since the last, or -1 */
    bool unreachable; /* no broker answered, and not for being slow */
    fr_error trouble; /* FR_OK, or why `ends` is NULL or lacks a topic */
} fr_kafka_survey;
void fr_kafka_survey_free(fr_kafka_survey *survey); /* accepts NULL */

/* Belongs to one thread at a time, and borrows both arguments. */
typedef struct fr_kafka_surveyor fr_kafka_surveyor;
FR_NODISCARD fr_code fr_kafka_surveyor_open(const fr_kafka_config *config, fr_kafka_client *client,
                                            fr_kafka_surveyor **out, fr_error *err);
void fr_kafka_surveyor_close(fr_kafka_surveyor *surveyor); /* accepts NULL */

/* `patience` is for each request. With `thorough`, a pattern looks for new topics even if that is
 * not due. */
FR_NONNULL fr_kafka_survey *fr_kafka_survey_take(fr_kafka_surveyor *surveyor, fr_micros patience,
                                                 bool thorough);

#endif
