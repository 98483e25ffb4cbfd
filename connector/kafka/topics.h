/* Which topics a table reads: a list, or a pattern. */
#ifndef FR_KAFKA_TOPICS_H
#define FR_KAFKA_TOPICS_H

#include <regex.h>

#include "kafka/config.h"

typedef struct fr_kafka_topics {
    fr_option_list names;
    bool has_pattern;
    regex_t pattern;
} fr_kafka_topics;

/* Borrows the list. After a failure there is nothing to close. */
FR_NODISCARD fr_code fr_kafka_topics_open(const fr_kafka_config *config, fr_kafka_topics *out,
                                          fr_error *err);
bool fr_kafka_topics_include(const fr_kafka_topics *topics, const char *name);
void fr_kafka_topics_close(fr_kafka_topics *topics);

#endif
