#include "kafka/properties.h"

#include <string.h>

#include "core/options.h"
#include "core/text.h"
#include "kafka/java_security.h"

#define PREFIX "properties."

/* Java's client has these, and librdkafka has no use for them. */
static const char *const java_only[] = {
    "max.poll.records",
    "*.deserializer",
    "*.serializer",
    "partition.discovery.interval.ms",
    "commit.offsets.on.checkpoint",
    "register.consumer.metrics",
    "client.id.prefix",
    "client.dns.lookup",
    "default.api.timeout.ms",
    "exclude.internal.topics",
    "interceptor.classes",
    "metric.reporters",
    "metrics.*",
    "max.block.ms",
    "metadata.max.idle.ms",
    "max.request.size",
    "buffer.memory",
    "socket.connection.setup.timeout.max.ms",
    "ssl.protocol",
    "ssl.enabled.protocols",
    "ssl.*manager.algorithm",
};

/* Exactly-once reading depends on how these are set, or they belong to group membership. */
static const char *const managed[] = {
    "enable.auto.commit",
    "auto.commit.*",
    "enable.auto.offset.store",
    "enable.partition.eof",
    "offset.store.*",
    "allow.auto.create.topics",
    "session.timeout.ms",
    "heartbeat.interval.ms",
    "max.poll.interval.ms",
    "group.instance.id",
    "group.protocol*",
    "partition.assignment.strategy",
    "metadata.broker.list",
    "statistics.interval.ms",
    "enabled_events",
    "log.*",
    "internal.*",
    "test.*",
    "topic.auto.*",
    "topic.enable.*",
    "topic.offset.*",
};

static const fr_option_pair renamed[] = {
    {"fetch.max.wait.ms", "fetch.wait.max.ms"},
    {"request.timeout.ms", "socket.timeout.ms"},
    {"receive.buffer.bytes", "socket.receive.buffer.bytes"},
    {"send.buffer.bytes", "socket.send.buffer.bytes"},
    {"ssl.truststore.certificates", "ssl.ca.pem"},
    {"ssl.keystore.key", "ssl.key.pem"},
    {"ssl.keystore.certificate.chain", "ssl.certificate.pem"},
};

static const struct {
    const char *name;
    fr_kafka_reset policy;
} resets[] = {
    {"earliest", FR_KAFKA_RESET_EARLIEST},  {"smallest", FR_KAFKA_RESET_EARLIEST},
    {"beginning", FR_KAFKA_RESET_EARLIEST}, {"latest", FR_KAFKA_RESET_LATEST},
    {"largest", FR_KAFKA_RESET_LATEST},     {"end", FR_KAFKA_RESET_LATEST},
    {"none", FR_KAFKA_RESET_NONE},          {"error", FR_KAFKA_RESET_NONE},
};

typedef struct translation {
    const fr_kafka_config *config;
    rd_kafka_conf_t *conf;
    fr_check_host *host; /* NULL unless checking, when no file may be read */
    fr_arena *arena;
    bool writes;
} translation;

static const char *property(const fr_kafka_config *config, const char *key) {
    return fr_option_pairs_get(&config->properties, key);
}

static bool parse_reset(const char *text, fr_kafka_reset *out) {
    for (size_t i = 0; i < FR_COUNT(resets); i++) {
        *out = resets[i].policy;
        if (fr_name_equal(text, resets[i].name)) return true;
    }
    return false;
}

fr_kafka_reset fr_kafka_reset_policy(const fr_kafka_config *config) {
    const char *text = property(config, PREFIX "auto.offset.reset");
    fr_kafka_reset policy;
    return text && parse_reset(text, &policy) ? policy : FR_KAFKA_RESET_EARLIEST;
}

static bool among(const char *name, const char *const *patterns, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (fr_option_matches(patterns[i], name)) return true;
    }
    return false;
}

static fr_code fail_unknown(rd_kafka_conf_t *conf, const char *name, fr_error *err) {
    /* A dump lists only what has a value. */
    static const char *const unset[] = {"bootstrap.servers",
                                        "group.id",
                                        "auto.offset.reset",
                                        "sasl.mechanism",
                                        "sasl.username",
                                        "sasl.password",
                                        "sasl.jaas.config",
                                        "ssl.ca.location",
                                        "ssl.key.location",
                                        "ssl.key.password",
                                        "ssl.certificate.location",
                                        "ssl.truststore.location",
                                        "ssl.keystore.location"};
    fr_nearest nearest = {.word = name};
    size_t count = 0;
    const char **dump = rd_kafka_conf_dump(conf, &count);
    for (size_t i = 0; i < FR_COUNT(unset); i++) fr_nearest_offer(&nearest, unset[i]);
    for (size_t i = 0; i < count; i += 2) fr_nearest_offer(&nearest, dump[i]);
    fr_error_set(err, FR_E_INVALID, -1, "librdkafka's CONFIGURATION.md lists the properties.",
                 "unknown option '" PREFIX "%s'", name);
    if (nearest.best) fr_error_hint(err, "Did you mean '" PREFIX "%s'?", nearest.best);
    rd_kafka_conf_dump_free(dump, count);
    return FR_E_INVALID;
}

static fr_code set(translation *to, const char *name, const char *value, fr_error *err) {
    char reason[256];
    rd_kafka_conf_res_t result = rd_kafka_conf_set(to->conf, name, value, reason, sizeof reason);
    if (result == RD_KAFKA_CONF_OK) return FR_OK;
    if (result == RD_KAFKA_CONF_UNKNOWN) return fail_unknown(to->conf, name, err);
    return fr_fail(err, FR_E_INVALID, "librdkafka's CONFIGURATION.md lists the values.",
                   "option '" PREFIX "%s' is wrong: %s", name, reason);
}

static fr_code set_login(translation *to, const char *jaas, fr_error *err) {
    const char *user = NULL, *password = NULL;
    FR_TRY(fr_jaas_parse(jaas, to->arena, &user, &password, err));
    FR_TRY(set(to, "sasl.username", user, err));
    return set(to, "sasl.password", password, err);
}

static fr_code set_trust_store(translation *to, const char *path, fr_error *err) {
    if (to->host) return FR_OK;
    const char *password = property(to->config, PREFIX "ssl.truststore.password"), *pem = NULL;
    FR_TRY(fr_trust_store_read(path, password, to->arena, &pem, err));
    return set(to, "ssl.ca.pem", pem, err);
}

static fr_code set_key_store(translation *to, const char *path, fr_error *err) {
    const char *type = property(to->config, PREFIX "ssl.keystore.type");
    if (!type || !fr_name_equal(type, "PEM")) {
        if (!to->host) FR_TRY(fr_key_store_check(path, err));
        return set(to, "ssl.keystore.location", path, err);
    }
    FR_TRY(set(to, "ssl.key.location", path, err));
    return set(to, "ssl.certificate.location", path, err);
}

/* Idempotence, which keeps the order through retries, cannot go with these. */
static bool rules_out_idempotence(const char *name, const char *value) {
    int64_t number = 0;
    if (fr_option_matches("*acks", name))
        return !fr_name_equal(value, "all") && !fr_text_equal(value, "-1");
    if (fr_option_matches("*retries", name)) return fr_text_equal(value, "0");
    if (fr_text_starts(name, "max.in.flight")) return fr_parse_int(value, &number) && number > 5;
    return fr_text_equal(name, "enable.idempotence") && fr_name_equal(value, "false");
}

/* Sets *done unless the property means to a producer what it does to a consumer. */
static fr_code translate_for_producer(translation *to, const char *name, const char *value,
                                      bool *done, fr_error *err) {
    int64_t bytes = 0;
    *done = true;
    if (fr_text_equal(name, "transactional.id")) {
        return fr_fail(err, FR_E_INVALID, "Set 'sink.transactional-id-prefix'.",
                       "option '" PREFIX "%s' cannot be set, since each job needs its own", name);
    }
    if (fr_text_equal(name, "partitioner.class")) {
        return fr_fail(err, FR_E_UNSUPPORTED, "Set 'sink.partitioner'.",
                       "option '" PREFIX "%s' names Java code", name);
    }
    if (rules_out_idempotence(name, value)) {
        if (fr_kafka_is_exactly_once(to->config)) {
            return fr_fail(err, FR_E_INVALID,
                           "Remove it, or set 'sink.delivery-guarantee' = 'at-least-once'.",
                           "'" PREFIX "%s' = '%s' rules out exactly once", name, value);
        }
        FR_TRY(set(to, "enable.idempotence", "false", err));
    }
    if (fr_text_equal(name, "max.request.size")) return set(to, "message.max.bytes", value, err);
    if (fr_text_equal(name, "allow.auto.create.topics")) return set(to, name, value, err);
    if (fr_text_equal(name, "buffer.memory") && fr_parse_int(value, &bytes)) {
        const char *kilobytes = fr_arena_printf(to->arena, "%lld", (long long)bytes / 1024 + 1);
        return set(to, "queue.buffering.max.kbytes", kilobytes, err);
    }
    *done = false;
    return FR_OK;
}

static fr_code translate(translation *to, const char *name, const char *value, fr_error *err) {
    bool done = false;
    if (to->writes) FR_TRY(translate_for_producer(to, name, value, &done, err));
    if (done) return FR_OK;
    bool is_managed = among(name, managed, FR_COUNT(managed));
    if (is_managed || among(name, java_only, FR_COUNT(java_only))) {
        if (!to->host) return FR_OK;
        fr_check_notice(to->host, "option '" PREFIX "%s' has no effect. %s", name,
                        is_managed ? "Offsets are stored with the rows, and no group is joined."
                                   : "Only Java's client has it.");
        return FR_OK;
    }
    if (fr_text_equal(name, "auto.offset.reset")) {
        fr_kafka_reset policy;
        if (parse_reset(value, &policy)) return FR_OK;
        return fr_fail(err, FR_E_INVALID, "Give 'earliest', 'latest' or 'none'.",
                       "option '" PREFIX "%s' cannot be '%s'", name, value);
    }
    if (fr_text_equal(name, "sasl.jaas.config")) return set_login(to, value, err);
    if (fr_text_equal(name, "ssl.truststore.location")) return set_trust_store(to, value, err);
    if (fr_text_equal(name, "ssl.keystore.location")) return set_key_store(to, value, err);
    if (fr_option_matches("ssl.*store.type", name)) return FR_OK;
    if (fr_text_equal(name, "ssl.truststore.password")) return FR_OK;
    if (fr_text_equal(name, "ssl.endpoint.identification.algorithm") && !*value) value = "none";
    if (fr_option_matches("*.buffer.bytes", name) && fr_text_equal(value, "-1")) value = "0";
    for (size_t i = 0; i < FR_COUNT(renamed); i++) {
        if (fr_text_equal(name, renamed[i].key)) name = renamed[i].value;
    }
    return set(to, name, value, err);
}

static bool read_setting(const rd_kafka_conf_t *conf, const char *name, char *out, size_t size) {
    *out = '\0';
    return rd_kafka_conf_get(conf, name, out, &size) == RD_KAFKA_CONF_OK && *out;
}

bool fr_kafka_scram_is_flawed(void) {
    return rd_kafka_version() < 0x02060100;
}

/* Kerberos, which is librdkafka's default mechanism, would run a shell command. */
static fr_code check_sasl(translation *to, fr_error *err) {
    char protocol[32], mechanism[32], text[8];
    read_setting(to->conf, "security.protocol", protocol, sizeof protocol);
    bool has_user = read_setting(to->conf, "sasl.username", text, sizeof text);
    if (!fr_text_starts(protocol, "sasl")) {
        if (!has_user || !to->host) return FR_OK;
        fr_check_notice(to->host, "the SASL login has no effect unless '" PREFIX
                                  "security.protocol' is 'SASL_SSL' or 'SASL_PLAINTEXT'");
        return FR_OK;
    }
    if (to->host) fr_check_blame(to->host, PREFIX "security.protocol");
    read_setting(to->conf, "sasl.mechanisms", mechanism, sizeof mechanism);
    if (!fr_text_equal(mechanism, "PLAIN") && !fr_text_equal(mechanism, "SCRAM-SHA-256") &&
        !fr_text_equal(mechanism, "SCRAM-SHA-512")) {
        return fr_fail(err, FR_E_UNSUPPORTED,
                       "Set '" PREFIX
                       "sasl.mechanism' to 'PLAIN', 'SCRAM-SHA-256' or 'SCRAM-SHA-512'.",
                       "the SASL mechanism '%s' is not supported", mechanism);
    }
    if (to->host && fr_text_starts(mechanism, "SCRAM") && fr_kafka_scram_is_flawed()) {
        fr_check_notice(to->host, FR_KAFKA_SCRAM_ADVICE, rd_kafka_version_str());
    }
    if (has_user && read_setting(to->conf, "sasl.password", text, sizeof text)) return FR_OK;
    return fr_fail(err, FR_E_INVALID,
                   "Give '" PREFIX "sasl.username' and '" PREFIX "sasl.password', or '" PREFIX
                   "sasl.jaas.config'.",
                   "SASL needs a user name and a password");
}

static fr_code translate_all(const fr_kafka_config *config, bool writes, rd_kafka_conf_t *conf,
                             fr_check_host *host, fr_error *err) {
    translation to = {config, conf, host, fr_arena_new(), writes};
    fr_code rc = set(&to, "bootstrap.servers", config->brokers, err);
    for (size_t i = 0; rc == FR_OK && i < config->properties.count; i++) {
        fr_option_pair pair = config->properties.items[i];
        if (host) fr_check_blame(host, pair.key);
        rc = translate(&to, pair.key + strlen(PREFIX), pair.value, err);
    }
    if (rc == FR_OK) rc = check_sasl(&to, err);
    fr_arena_free(to.arena);
    return rc;
}

fr_code fr_kafka_check_properties(const fr_kafka_config *config, bool writes, fr_check_host *host,
                                  fr_error *err) {
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    fr_code rc = translate_all(config, writes, conf, host, err);
    rd_kafka_conf_destroy(conf);
    return rc;
}

fr_code fr_kafka_apply_properties(const fr_kafka_config *config, bool writes, rd_kafka_conf_t *conf,
                                  fr_error *err) {
    return translate_all(config, writes, conf, NULL, err);
}
