#include "kafka/config.h"

#include <stdlib.h>
#include <string.h>

#include "core/clock.h"
#include "core/text.h"
#include "kafka/properties.h"
#include "kafka/topics.h"

#define AT(field) .offset = offsetof(fr_kafka_config, field)
#define PROPERTY(key, option_flags, text)                                                          \
    {                                                                                              \
        .name = "properties." key, .type = FR_OPT_PAIRS, .flags = (option_flags), AT(properties),  \
        .help = (text)                                                                             \
    }
#define REFUSED(key, text)                                                                         \
    { .name = "properties." key, .flags = FR_OPT_REFUSED, .help = (text) }

static const char *const start_modes[] = {"earliest-offset", "latest-offset",    "group-offsets",
                                          "timestamp",       "specific-offsets", NULL};
static const char *const end_modes[] = {"unbounded", "latest-offset",    "group-offsets",
                                        "timestamp", "specific-offsets", NULL};

static const char *const guarantees[] = {"exactly-once", "at-least-once", "none", NULL};
static const char *const partitioners[] = {"default", "fixed", "round-robin", NULL};
static const char *const marker_choices[] = {"fail", "continue", NULL};

/* clang-format off */
#define TOPIC_OPTIONS                                                                              \
    {.name = "topic", .type = FR_OPT_LIST, AT(topics),                                             \
     .help = "The topics, with `;` between them."},                                                \
    {.name = "topic-pattern", AT(topic_pattern),                                                   \
     .help = "In place of `topic`: a regular expression that a topic's whole name must match."},   \
    {.name = "properties.bootstrap.servers", .flags = FR_OPT_REQUIRED, AT(brokers),                \
     .help = "The brokers, as `host:port` with commas between them."},                             \
    {.name = "properties.group.id", AT(group),                                                     \
     .help = "A consumer group that stored offsets are copied to, for lag monitors."}

#define SHARED_OPTIONS                                                                             \
    {.name = "scan.bounded.mode", .type = FR_OPT_CHOICE, .choices = end_modes,                     \
     .fallback = "unbounded", AT(end.mode), .help = "Where the source ends."},                     \
    {.name = "scan.bounded.timestamp-millis", .type = FR_OPT_INT, .max = INT64_MAX,                \
     .flags = FR_OPT_OPTIONAL, AT(end.timestamp_millis),                                           \
     .help = "The source ends before the first message of this time."},                            \
    {.name = "scan.bounded.specific-offsets", AT(end.offsets),                                     \
     .help = "The source ends before these offsets."},                                             \
    {.name = "scan.topic-partition-discovery.interval", .type = FR_OPT_DURATION,                   \
     .fallback = "5 s", .max = FR_DAY, AT(discovery_interval),                                     \
     .help = "How often `topic-pattern` looks for new topics. New partitions are found at once; "  \
             "0 turns both off."},                                                                 \
    REFUSED("plugin.library.paths", "A table's options may not load code."),                       \
    REFUSED("ssl.engine.*", "A table's options may not load code."),                               \
    REFUSED("ssl.providers", "A table's options may not load code."),                              \
    REFUSED("sasl.kerberos.*", "Use the PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512 mechanism."),        \
    REFUSED("sasl.oauthbearer.*", "Use the PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512 mechanism."),     \
    PROPERTY("sasl.jaas.config", FR_OPT_SECRET,                                                    \
             "Java's way to give the SASL user name and password."),                               \
    PROPERTY("ssl.key.pem", FR_OPT_SECRET, "The client's private key, as PEM text."),              \
    PROPERTY("ssl.keystore.key", FR_OPT_SECRET, "Java's name for `properties.ssl.key.pem`."),      \
    PROPERTY("*password", FR_OPT_SECRET, "The password for SASL, a key or a key store."),          \
    PROPERTY("*location", FR_OPT_PATH, "A file of certificates or keys."),                         \
    PROPERTY("*", 0, "Any other property of librdkafka, or one of Java's client."),                \
    {.name = "sink.delivery-guarantee", .type = FR_OPT_CHOICE, .choices = guarantees,              \
     .fallback = "exactly-once", AT(sink.guarantee),                                               \
     .help = "The last two use no transactions, and may repeat messages after a failure."},        \
    {.name = "sink.semantic", .type = FR_OPT_CHOICE, .choices = guarantees,                        \
     AT(sink.old_guarantee), .help = "The older name of `sink.delivery-guarantee`."},              \
    {.name = "sink.transactional-id-prefix", .fallback = "freshet", AT(sink.id_prefix),            \
     .help = "Starts the name of each job's transactions, and of its marker's group."},            \
    {.name = "sink.marker-interval", .type = FR_OPT_DURATION, .fallback = "1 min",                 \
     .min = FR_SECOND, .max = FR_DAY, AT(sink.marker_interval),                                    \
     .help = "How often an idle sink renews its marker, which would otherwise expire."},           \
    {.name = "sink.on-missing-marker", .type = FR_OPT_CHOICE, .choices = marker_choices,           \
     .fallback = "fail", AT(sink.trusts_agent),                                                    \
     .help = "Whether the sink then stops, or goes on from the last delivery on record."},         \
    {.name = "sink.transaction-naming-strategy", .flags = FR_OPT_IGNORED,                          \
     .help = "A job has one transactional id."},                                                   \
    {.name = "sink.buffer-flush.*", .flags = FR_OPT_IGNORED,                                       \
     .help = "Each delivery holds only the last change of a key."}

const fr_option fr_kafka_options[] = {
    TOPIC_OPTIONS,
    {.name = "scan.startup.mode", .type = FR_OPT_CHOICE, .choices = start_modes,
     .fallback = "group-offsets", AT(start.mode),
     .help = "Where a new table starts. A group with no offsets starts at the earliest."},
    {.name = "scan.startup.timestamp-millis", .type = FR_OPT_INT, .max = INT64_MAX,
     .flags = FR_OPT_OPTIONAL, AT(start.timestamp_millis),
     .help = "A new table starts at the first message of this time."},
    {.name = "scan.startup.specific-offsets", AT(start.offsets),
     .help = "A new table starts at these offsets, as in `partition:0,offset:42;partition:1,offset:7`."},
    {.name = "sink.partitioner", .type = FR_OPT_CHOICE, .choices = partitioners,
     .fallback = "default", AT(sink.partitioner),
     .help = "`fixed` writes to partition 0. The others hash the key as Java's client does, and "
             "spread messages that have none."},
    SHARED_OPTIONS,
    {0},
};

const fr_option fr_upsert_kafka_options[] = {TOPIC_OPTIONS, SHARED_OPTIONS, {0}};
/* clang-format on */

static char *trim(char *text) {
    text += strspn(text, " \t\r\n");
    size_t size = strlen(text);
    while (size > 0 && strchr(" \t\r\n", text[size - 1])) text[--size] = '\0';
    return text;
}

static bool parse_offset(char *text, fr_kafka_offset *out) {
    int64_t partition = -1;
    *out = (fr_kafka_offset){.offset = -1};
    for (char *field; (field = strsep(&text, ","));) {
        const char *name = trim(strsep(&field, ":"));
        if (!field) return false;
        const char *value = trim(field);
        if (fr_text_equal(name, "topic")) {
            out->topic = value;
        } else if (fr_text_equal(name, "partition")) {
            if (!fr_parse_int(value, &partition)) return false;
        } else if (!fr_text_equal(name, "offset") || !fr_parse_int(value, &out->offset)) {
            return false;
        }
    }
    out->partition = (int32_t)partition;
    return partition >= 0 && partition <= INT32_MAX && out->offset >= 0;
}

fr_code fr_kafka_parse_offsets(const fr_kafka_config *config, const char *text, fr_arena *arena,
                               fr_kafka_offsets *out, fr_error *err) {
    const char *hint =
        config->topics.count == 1
            ? "Write them as 'partition:0,offset:42;partition:1,offset:7'."
            : "Write them as 'topic:a,partition:0,offset:42;topic:b,partition:0,offset:7'.";
    *out = (fr_kafka_offsets){0};
    char *rest = fr_arena_strdup(arena, text);
    for (char *item; (item = strsep(&rest, ";"));) {
        if (!*trim(item)) continue;
        fr_kafka_offset offset;
        if (!parse_offset(item, &offset)) {
            return fr_fail(err, FR_E_INVALID, hint, "cannot read the offsets '%s'", text);
        }
        if (!offset.topic && config->topics.count != 1) {
            return fr_fail(err, FR_E_INVALID, hint, "the offsets '%s' must name their topics",
                           text);
        }
        if (!offset.topic) offset.topic = config->topics.items[0];
        FR_PUSH(arena, *out, offset);
    }
    if (out->count == 0) return fr_fail(err, FR_E_INVALID, hint, "no offsets are given");
    return FR_OK;
}

/* `prefix` is "scan.startup" or "scan.bounded". */
static fr_code check_edge(const fr_kafka_config *config, const fr_kafka_edge *edge,
                          const char *prefix, fr_arena *arena, fr_check_host *host, fr_error *err) {
    const char *mode = fr_arena_printf(arena, "%s.mode", prefix);
    const char *timestamp = fr_arena_printf(arena, "%s.timestamp-millis", prefix);
    const char *offsets = fr_arena_printf(arena, "%s.specific-offsets", prefix);
    bool wants_timestamp = edge->mode == FR_KAFKA_TIMESTAMP;
    bool wants_offsets = edge->mode == FR_KAFKA_SPECIFIC;
    if ((wants_timestamp && edge->timestamp_millis == FR_UNKNOWN) ||
        (wants_offsets && !edge->offsets)) {
        fr_check_blame(host, mode);
        return fr_fail(err, FR_E_INVALID, "Add it, or choose another mode.",
                       "'%s' = '%s' needs the option '%s'", mode, start_modes[edge->mode],
                       wants_timestamp ? timestamp : offsets);
    }
    if (!wants_timestamp && edge->timestamp_millis != FR_UNKNOWN) {
        fr_check_notice(host, "option '%s' has no effect unless '%s' = 'timestamp'", timestamp,
                        mode);
    }
    if (!wants_offsets && edge->offsets) {
        fr_check_notice(host, "option '%s' has no effect unless '%s' = 'specific-offsets'", offsets,
                        mode);
    }
    if (!wants_offsets) return FR_OK;
    fr_kafka_offsets parsed;
    fr_check_blame(host, offsets);
    return fr_kafka_parse_offsets(config, edge->offsets, arena, &parsed, err);
}

fr_code fr_kafka_check_address(const fr_kafka_config *config, fr_check_host *host, fr_error *err) {
    fr_check_blame(host, config->topic_pattern ? "topic-pattern" : "topic");
    fr_kafka_topics topics;
    FR_TRY(fr_kafka_topics_open(config, &topics, err));
    fr_kafka_topics_close(&topics);

    fr_check_blame(host, "properties.bootstrap.servers");
    if (!config->brokers[strspn(config->brokers, " ,")]) {
        return fr_fail(err, FR_E_INVALID, "Give host:port, with commas between several.",
                       "'properties.bootstrap.servers' names no broker");
    }
    return FR_OK;
}

static fr_code check_all(const fr_kafka_config *config, bool has_start, fr_arena *arena,
                         fr_check_host *host, fr_error *err) {
    FR_TRY(fr_kafka_check_address(config, host, err));
    if (has_start) FR_TRY(check_edge(config, &config->start, "scan.startup", arena, host, err));
    FR_TRY(check_edge(config, &config->end, "scan.bounded", arena, host, err));
    if (config->end.mode == FR_KAFKA_GROUP && !config->group) {
        fr_check_blame(host, "scan.bounded.mode");
        return fr_fail(err, FR_E_INVALID, "Name the group whose offsets end the source.",
                       "'scan.bounded.mode' = 'group-offsets' needs 'properties.group.id'");
    }
    return fr_kafka_check_properties(config, false, host, err);
}

static fr_code check(const fr_connector_table *table, bool has_start, fr_check_host *host,
                     fr_error *err) {
    fr_arena *arena = fr_arena_new();
    fr_code rc = check_all(table->config, has_start, arena, host, err);
    fr_arena_free(arena);
    return rc;
}

fr_code fr_kafka_check(const fr_connector_table *table, fr_check_host *host, fr_error *err) {
    return check(table, true, host, err);
}

fr_code fr_upsert_kafka_check(const fr_connector_table *table, fr_check_host *host, fr_error *err) {
    return check(table, false, host, err);
}
