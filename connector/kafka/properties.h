/* From a table's properties.*, in librdkafka's spelling or Java's, to librdkafka's settings. */
#ifndef FR_KAFKA_PROPERTIES_H
#define FR_KAFKA_PROPERTIES_H

#include <librdkafka/rdkafka.h>

#include "kafka/config.h"

/* Touches neither files nor the network. `writes` asks for a producer's meanings. */
FR_NODISCARD fr_code fr_kafka_check_properties(const fr_kafka_config *config, bool writes,
                                               fr_check_host *host, fr_error *err);
/* Sets the brokers and the properties, reading a trust store if there is one. */
FR_NODISCARD fr_code fr_kafka_apply_properties(const fr_kafka_config *config, bool writes,
                                               rd_kafka_conf_t *conf, fr_error *err);

/* Before 2.6.1 librdkafka repeats its nonce in SCRAM's last message, which Kafka 4 refuses. */
bool fr_kafka_scram_is_flawed(void);
#define FR_KAFKA_SCRAM_ADVICE                                                                      \
    "SCRAM with Kafka 4 needs librdkafka 2.6.1 or later, and this is %s: install a newer one, or " \
    "use PLAIN over TLS."

typedef enum { FR_KAFKA_RESET_EARLIEST, FR_KAFKA_RESET_LATEST, FR_KAFKA_RESET_NONE } fr_kafka_reset;
/* 'properties.auto.offset.reset': where a partition starts if the group has no offset for it. */
fr_kafka_reset fr_kafka_reset_policy(const fr_kafka_config *config);

#endif
