#include "kafka/client.h"

#include <stdlib.h>
#include <string.h>

#include "core/log.h"
#include "core/options.h"
#include "core/text.h"
#include "kafka/properties.h"

struct fr_kafka_client {
    const fr_kafka_config *config;
    rd_kafka_t *handle;
    char *user, *password;

    pthread_mutex_t lock;
    rd_kafka_resp_err_t cause_code;
    char cause[400]; /* the last thing that a connection complained of */
};

/* The table's properties come after these, and before the `fixed` ones. */
static const fr_option_pair defaults[] = {
    {"client.id", "freshet"},
    {"socket.nagle.disable", "true"},
    {"socket.keepalive.enable", "true"},
    {"reconnect.backoff.max.ms", "2000"},
};

static const fr_option_pair producer_defaults[] = {
    {"enable.idempotence", "true"},
    {"partitioner", "murmur2_random"},
    {"queue.buffering.max.kbytes", "32768"},
    /* The most that a broker allows unless told otherwise: a job's first range may be long. */
    {"transaction.timeout.ms", "900000"},
};

static const fr_option_pair consumer_defaults[] = {
    {"isolation.level", "read_committed"},
    {"check.crcs", "true"},
    /* The end of a transaction shows only when the next fetch returns. */
    {"fetch.wait.max.ms", "100"},
    {"fetch.error.backoff.ms", "200"},
    /* A queued message costs some 300 bytes besides its own, and a whole fetch may overshoot. */
    {"queued.min.messages", "100000"},
    {"queued.max.messages.kbytes", "32768"},
    {"fetch.max.bytes", "8388608"},
    {"max.partition.fetch.bytes", "2097152"},
    {"fetch.queue.backoff.ms", "10"}, /* from librdkafka 2.2; see resume_fetching for older ones */
};

static const fr_option_pair fixed[] = {
    {"enable.auto.commit", "false"},
    {"enable.auto.offset.store", "false"},
    {"enable.partition.eof", "true"},
    {"auto.offset.reset", "error"},
    {"allow.auto.create.topics", "false"},
    /* No group is joined. This only bounds how long closing waits for a missing coordinator. */
    {"session.timeout.ms", "2000"},
};

void fr_kafka_set_all(rd_kafka_conf_t *conf, const fr_option_pair *pairs, size_t count) {
    for (size_t i = 0; i < count; i++)
        rd_kafka_conf_set(conf, pairs[i].key, pairs[i].value, NULL, 0);
}

static void on_log(const rd_kafka_t *handle, int level, const char *facility, const char *text) {
    (void)handle, (void)level;
    fr_log(FR_LOG_DEBUG, "librdkafka", "%s: %s", facility, text);
}

void fr_kafka_quiet_log(rd_kafka_conf_t *conf) {
    rd_kafka_conf_set_log_cb(conf, on_log);
}

static void on_error(rd_kafka_t *handle, int code, const char *reason, void *opaque) {
    (void)handle;
    fr_kafka_client *client = opaque;
    if (code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN) return;
    pthread_mutex_lock(&client->lock);
    client->cause_code = (rd_kafka_resp_err_t)code;
    fr_text_copy(client->cause, sizeof client->cause, reason);
    /* "(after 3ms in state CONNECT)" differs at every try, and would make one error look new. */
    char *timing = strstr(client->cause, " (after ");
    if (timing) *timing = '\0';
    pthread_mutex_unlock(&client->lock);
}

static char *copy_setting(const rd_kafka_conf_t *conf, const char *name) {
    size_t size = 0;
    if (rd_kafka_conf_get(conf, name, NULL, &size) != RD_KAFKA_CONF_OK) return fr_strdup("");
    char *value = fr_alloc(size + 1, 1);
    rd_kafka_conf_get(conf, name, value, &size);
    return value;
}

/* Takes over `conf`. */
static fr_code start(const fr_kafka_config *config, rd_kafka_type_t type, rd_kafka_conf_t *conf,
                     fr_kafka_client **out, fr_error *err) {
    fr_kafka_client *client = FR_NEW(fr_kafka_client);
    client->config = config;
    pthread_mutex_init(&client->lock, NULL);
    fr_kafka_quiet_log(conf);
    rd_kafka_conf_set_error_cb(conf, on_error);
    rd_kafka_conf_set_opaque(conf, client);
    client->user = copy_setting(conf, "sasl.username");
    client->password = copy_setting(conf, "sasl.password");
    char reason[512];
    client->handle = rd_kafka_new(type, conf, reason, sizeof reason);
    *out = client->handle ? client : NULL;
    if (client->handle) return FR_OK;
    /* Its threads were late, as they seem when the clock is stepped, or could not be made. */
    bool may_pass = rd_kafka_last_error() == RD_KAFKA_RESP_ERR__CRIT_SYS_RESOURCE;
    rd_kafka_conf_destroy(conf);
    fr_kafka_client_close(client);
    if (may_pass) {
        fr_error_set(err, FR_E_IO, -1, "freshet keeps trying.", "cannot start the Kafka client: %s",
                     reason);
        err->retryable = true;
        return FR_E_IO;
    }
    return fr_fail(err, FR_E_INVALID,
                   "Mend the table's 'properties.*', or the file, and RESUME it.",
                   "cannot set up the Kafka client: %s", reason);
}

static fr_code configure(const fr_kafka_config *config, bool writes, rd_kafka_conf_t **out,
                         fr_error *err) {
    *out = rd_kafka_conf_new();
    fr_kafka_set_all(*out, defaults, FR_COUNT(defaults));
    if (writes)
        fr_kafka_set_all(*out, producer_defaults, FR_COUNT(producer_defaults));
    else
        fr_kafka_set_all(*out, consumer_defaults, FR_COUNT(consumer_defaults));
    fr_code rc = fr_kafka_apply_properties(config, writes, *out, err);
    if (rc != FR_OK) rd_kafka_conf_destroy(*out);
    return rc;
}

fr_code fr_kafka_client_open(const fr_kafka_config *config, fr_kafka_purpose purpose,
                             fr_kafka_client **out, fr_error *err) {
    rd_kafka_conf_t *conf = NULL;
    *out = NULL;
    FR_TRY(configure(config, false, &conf, err));
    fr_kafka_set_all(conf, fixed, FR_COUNT(fixed));
    if (purpose != FR_KAFKA_FETCHES) {
        const char *level = purpose == FR_KAFKA_ASKS ? "read_uncommitted" : "read_committed";
        rd_kafka_conf_set(conf, "isolation.level", level, NULL, 0);
        if (config->group) rd_kafka_conf_set(conf, "group.id", config->group, NULL, 0);
    }
    return start(config, RD_KAFKA_CONSUMER, conf, out, err);
}

fr_code fr_kafka_producer_open(const fr_kafka_config *config, fr_kafka_delivery *on_delivery,
                               fr_kafka_client **out, fr_error *err) {
    rd_kafka_conf_t *conf = NULL;
    *out = NULL;
    FR_TRY(configure(config, true, &conf, err));
    rd_kafka_conf_set_dr_msg_cb(conf, on_delivery);
    if (fr_kafka_is_exactly_once(config))
        rd_kafka_conf_set(conf, "transactional.id", config->group, NULL, 0);
    return start(config, RD_KAFKA_PRODUCER, conf, out, err);
}

void fr_kafka_client_close(fr_kafka_client *client) {
    if (!client) return;
    if (client->handle)
        rd_kafka_destroy_flags(client->handle, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
    pthread_mutex_destroy(&client->lock);
    free(client->user);
    free(client->password);
    free(client);
}

rd_kafka_t *fr_kafka_client_handle(const fr_kafka_client *client) {
    return client->handle;
}

void fr_kafka_client_resume_fetching(fr_kafka_client *client) {
    if (rd_kafka_version() >= 0x02020000) return;
    /* A broker's thread that finds the queue full sleeps for a second, and draining the queue does
     * not wake it. Setting the same login again is the one harmless call that does. */
    rd_kafka_error_t *error =
        rd_kafka_sasl_set_credentials(client->handle, client->user, client->password);
    if (error) rd_kafka_error_destroy(error);
}

static const char *hint_for(rd_kafka_resp_err_t code) {
    switch (code) {
    case RD_KAFKA_RESP_ERR__AUTHENTICATION:
        return "Check the user name, the password and 'properties.sasl.mechanism'.";
    case RD_KAFKA_RESP_ERR__SSL:
        return "Check that the listener speaks TLS, and that 'properties.ssl.ca.location' holds "
               "the authority that signed its certificate.";
    case RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED:
        return "Give this user READ and DESCRIBE on the topic and the group.";
    default:
        return "Check that the brokers are up, and 'properties.bootstrap.servers' and "
               "'properties.security.protocol'. freshet keeps trying.";
    }
}

fr_code fr_kafka_client_fail(fr_kafka_client *client, rd_kafka_resp_err_t code, fr_error *err) {
    /* Negative codes are the client's own, and say little; the others are a broker's answer. */
    bool explained = code < 0 && fr_kafka_client_has_errors(client);
    const char *verb =
        rd_kafka_type(client->handle) == RD_KAFKA_PRODUCER ? "write to" : "read from";
    pthread_mutex_lock(&client->lock);
    fr_error_set(err, FR_E_UNAVAILABLE, -1, hint_for(explained ? client->cause_code : code),
                 "cannot %s Kafka at %s: %s", code < 0 ? "reach" : verb, client->config->brokers,
                 explained ? client->cause : rd_kafka_err2str(code));
    if (explained && strstr(client->cause, "mechanism SCRAM") && fr_kafka_scram_is_flawed()) {
        fr_error_hint(err, "Check the user name and the password. " FR_KAFKA_SCRAM_ADVICE,
                      rd_kafka_version_str());
    }
    pthread_mutex_unlock(&client->lock);
    err->retryable = true;
    return FR_E_UNAVAILABLE;
}

bool fr_kafka_client_has_errors(fr_kafka_client *client) {
    rd_kafka_poll(client->handle, 0);
    pthread_mutex_lock(&client->lock);
    bool has_errors = client->cause[0] != '\0';
    pthread_mutex_unlock(&client->lock);
    return has_errors;
}

void fr_kafka_client_forget_errors(fr_kafka_client *client) {
    rd_kafka_poll(client->handle, 0);
    pthread_mutex_lock(&client->lock);
    client->cause[0] = '\0';
    pthread_mutex_unlock(&client->lock);
}

static fr_code check_answers(fr_kafka_client *client, const rd_kafka_topic_partition_list_t *list,
                             rd_kafka_resp_err_t code, bool needs_offsets, fr_error *err) {
    if (code) return fr_kafka_client_fail(client, code, err);
    for (int i = 0; i < list->cnt; i++) {
        const rd_kafka_topic_partition_t *entry = &list->elems[i];
        if (!entry->err && (entry->offset >= 0 || !needs_offsets)) continue;
        fr_kafka_client_fail(client,
                             entry->err ? entry->err : RD_KAFKA_RESP_ERR_OFFSET_NOT_AVAILABLE, err);
        return fr_error_context(err, "partition %s-%d", entry->topic, entry->partition);
    }
    return FR_OK;
}

fr_code fr_kafka_list_offsets(fr_kafka_client *client, rd_kafka_topic_partition_list_t *list,
                              int64_t when, fr_micros patience, fr_error *err) {
    if (list->cnt == 0) return FR_OK;
    for (int i = 0; i < list->cnt; i++) {
        list->elems[i].offset = when;
        list->elems[i].err = RD_KAFKA_RESP_ERR_NO_ERROR;
    }
    rd_kafka_resp_err_t code =
        rd_kafka_offsets_for_times(client->handle, list, (int)(patience / FR_MILLISECOND));
    return check_answers(client, list, code, when < 0, err);
}

fr_code fr_kafka_group_offsets(fr_kafka_client *client, rd_kafka_topic_partition_list_t *list,
                               fr_micros patience, fr_error *err) {
    for (int i = 0; i < list->cnt; i++) list->elems[i].offset = RD_KAFKA_OFFSET_INVALID;
    if (list->cnt == 0 || !client->config->group) return FR_OK;
    rd_kafka_resp_err_t code =
        rd_kafka_committed(client->handle, list, (int)(patience / FR_MILLISECOND));
    if (check_answers(client, list, code, false, err) == FR_OK) return FR_OK;
    return fr_error_context(err, "the offsets of group '%s'", client->config->group);
}

void fr_kafka_list_free(rd_kafka_topic_partition_list_t *list) {
    if (list) rd_kafka_topic_partition_list_destroy(list);
}
