#include "kafka/topics.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "core/buffer.h"
#include "core/name_pattern.h"
#include "core/text.h"

#define LONGEST_TOPIC 249

static fr_code check_name(const char *name, fr_error *err) {
    size_t size = 0;
    while (isalnum((unsigned char)name[size]) || (name[size] && strchr("._-", name[size]))) size++;
    if (!name[size] && size <= LONGEST_TOPIC) return FR_OK;
    const char *hint = strchr(name, ',') ? "Put ';' between topics."
                                         : "A name has letters, digits, '.', '_' and '-'. For a "
                                           "regular expression, use 'topic-pattern'.";
    return fr_fail(err, FR_E_INVALID, hint, "'%s' is not the name of a Kafka topic", name);
}

fr_code fr_kafka_topics_open(const fr_kafka_config *config, fr_kafka_topics *out, fr_error *err) {
    *out = (fr_kafka_topics){.names = config->topics};
    if ((config->topics.count > 0) == (config->topic_pattern != NULL)) {
        return fr_fail(err, FR_E_INVALID, "Give one of 'topic' and 'topic-pattern'.",
                       config->topic_pattern ? "'topic' and 'topic-pattern' are both given"
                                             : "option 'topic' is missing");
    }
    for (size_t i = 0; i < config->topics.count; i++)
        FR_TRY(check_name(config->topics.items[i], err));
    if (!config->topic_pattern) return FR_OK;

    out->has_pattern = fr_name_pattern_compile(config->topic_pattern, &out->pattern);
    if (out->has_pattern) return FR_OK;
    return fr_fail(
        err, FR_E_INVALID,
        "Use a regular expression such as 'orders-.*' or 'log-\\d+', with no look-ahead, "
        "flags or back references.",
        "cannot use '%s' as a topic pattern", config->topic_pattern);
}

bool fr_kafka_topics_include(const fr_kafka_topics *topics, const char *name) {
    if (topics->has_pattern) {
        bool internal = fr_text_equal(name, "__consumer_offsets") ||
                        fr_text_equal(name, "__transaction_state") ||
                        fr_text_equal(name, "__share_group_state");
        return !internal && regexec(&topics->pattern, name, 0, NULL, 0) == 0;
    }
    for (size_t i = 0; i < topics->names.count; i++) {
        if (fr_text_equal(topics->names.items[i], name)) return true;
    }
    return false;
}

void fr_kafka_topics_close(fr_kafka_topics *topics) {
    if (topics->has_pattern) regfree(&topics->pattern);
    topics->has_pattern = false;
}
