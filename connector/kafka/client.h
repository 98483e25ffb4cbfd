/* A librdkafka handle, and the questions that we put to a cluster through one. */
#ifndef FR_KAFKA_CLIENT_H
#define FR_KAFKA_CLIENT_H

#include <librdkafka/rdkafka.h>

#include "core/clock.h"
#include "kafka/config.h"

typedef struct fr_kafka_client fr_kafka_client;

typedef enum {
    FR_KAFKA_FETCHES, /* reads messages */
    FR_KAFKA_ASKS,    /* sees the ends of logs past open transactions, and talks to the group */
    FR_KAFKA_RECALLS  /* reads the group's offsets, once no transaction holds any */
} fr_kafka_purpose;

/* Borrows `config`. Connects only when it is first used. */
FR_NODISCARD fr_code fr_kafka_client_open(const fr_kafka_config *config, fr_kafka_purpose purpose,
                                          fr_kafka_client **out, fr_error *err);
/* The same for a producer. If it is to write exactly once, `group` is its transactional id. */
typedef void fr_kafka_delivery(rd_kafka_t *handle, const rd_kafka_message_t *message, void *client);
FR_NODISCARD fr_code fr_kafka_producer_open(const fr_kafka_config *config,
                                            fr_kafka_delivery *on_delivery, fr_kafka_client **out,
                                            fr_error *err);
void fr_kafka_client_close(fr_kafka_client *client); /* accepts NULL */
rd_kafka_t *fr_kafka_client_handle(const fr_kafka_client *client);
/* Makes fetching go on at once after the queue was full, and not up to a second later. */
void fr_kafka_client_resume_fetching(fr_kafka_client *client);

/* The rest may be called from any thread. Failures are `retryable`. */

/* Turns librdkafka's code into an error, with what the connections have said about it. */
fr_code fr_kafka_client_fail(fr_kafka_client *client, rd_kafka_resp_err_t code, fr_error *err);
/* Whether a connection has failed, as opposed to being slow. */
bool fr_kafka_client_has_errors(fr_kafka_client *client);
/* Drops what the connections have said, once the cluster has answered. */
void fr_kafka_client_forget_errors(fr_kafka_client *client);

/* Replaces each entry's offset. `when` is RD_KAFKA_OFFSET_BEGINNING, RD_KAFKA_OFFSET_END, or a time
 * in milliseconds, which gives RD_KAFKA_OFFSET_END where no message is that late. */
FR_NODISCARD fr_code fr_kafka_list_offsets(fr_kafka_client *client,
                                           rd_kafka_topic_partition_list_t *list, int64_t when,
                                           fr_micros patience, fr_error *err);
/* The same with the group's offsets, which are negative where it has none. */
FR_NODISCARD fr_code fr_kafka_group_offsets(fr_kafka_client *client,
                                            rd_kafka_topic_partition_list_t *list,
                                            fr_micros patience, fr_error *err);

void fr_kafka_list_free(rd_kafka_topic_partition_list_t *list); /* accepts NULL */
/* For settings of our own. One that this librdkafka lacks is passed over. */
void fr_kafka_set_all(rd_kafka_conf_t *conf, const fr_option_pair *pairs, size_t count);
/* Sends librdkafka's own log, which repeats what we report, to our debug level. */
void fr_kafka_quiet_log(rd_kafka_conf_t *conf);

#endif
