#include "kafka/topics.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "core/buffer.h"
#include "core/text.h"

#define LONGEST_TOPIC 249
/* regcomp writes each repetition out, so nested ones could take all memory. */
#define MOST_EXPANDED_PATTERN 100000

static fr_code check_name(const char *name, fr_error *err) {
    size_t size = 0;
    while (isalnum((unsigned char)name[size]) || (name[size] && strchr("._-", name[size]))) size++;
    if (!name[size] && size <= LONGEST_TOPIC) return FR_OK;
    const char *hint = strchr(name, ',') ? "Put ';' between topics."
                                         : "A name has letters, digits, '.', '_' and '-'. For a "
                                           "regular expression, use 'topic-pattern'.";
    return fr_fail(err, FR_E_INVALID, hint, "'%s' is not the name of a Kafka topic", name);
}

static bool add_escape(fr_buffer *out, char letter, bool in_class) {
    if (letter == 'd' || letter == 'w') {
        fr_buffer_printf(out, in_class ? "%s" : "[%s]", letter == 'd' ? "0-9" : "A-Za-z0-9_");
    } else if (!letter || isalnum((unsigned char)letter)) {
        return false;
    } else if (letter == '-') {
        fr_buffer_text(out, in_class ? "[.-.]" : "-");
    } else {
        if (!in_class) fr_buffer_char(out, '\\');
        fr_buffer_char(out, letter);
    }
    return true;
}

static double repetitions(const char *brace) {
    char *end = NULL;
    double least = strtod(brace + 1, &end);
    double most = *end == ',' ? strtod(end + 1, NULL) : 0;
    return FR_MAX(FR_MAX(least, most), 1) + 1;
}

/* From Java's notation to POSIX's, anchored. Returns false for what POSIX cannot say. */
static bool translate_pattern(const char *java, fr_buffer *out) {
    bool in_class = false;
    double expanded = (double)strlen(java);
    fr_buffer_text(out, "^(");
    for (const char *at = java; *at; at++) {
        if (*at == '\\') {
            if (!add_escape(out, *++at, in_class)) return false;
            continue;
        }
        fr_buffer_char(out, *at);
        if (in_class || *at == '[') {
            in_class = *at != ']';
        } else if (fr_text_starts(at, "(?")) {
            if (at[2] != ':') return false;
            at += 2;
        } else if (*at == '{') {
            expanded *= repetitions(at);
        } else if (*at == '+' && at > java && strchr(")+", at[-1])) {
            expanded *= 2;
        }
    }
    fr_buffer_text(out, ")$");
    return expanded <= MOST_EXPANDED_PATTERN;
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

    fr_buffer posix = {0};
    out->has_pattern = translate_pattern(config->topic_pattern, &posix) &&
                       regcomp(&out->pattern, posix.data, REG_EXTENDED | REG_NOSUB) == 0;
    fr_buffer_free(&posix);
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
