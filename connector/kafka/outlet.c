#include "kafka/outlet.h"

#include <stdlib.h>
#include <string.h>

#include "core/crash_point.h"
#include "core/text.h"

#define SLICE_MS 500          /* of a wait, between two looks at whether to stop */
#define REQUEST_MS 10000      /* for a call that starts over if it times out */
#define PATIENCE FR_MINUTE    /* with a cluster that is only slow */
#define GRACE (3 * FR_SECOND) /* with one whose connections fail, or that is making a topic */

struct fr_kafka_outlet {
    const fr_sink_setup *setup;
    fr_kafka_config config; /* its `group` is the marker's, and the transactions' id */
    fr_arena *arena;
    fr_kafka_client *client;
    rd_kafka_t *handle;
    FR_LIST(rd_kafka_topic_t *) topics;

    bool has_transactions, in_transaction;
    rd_kafka_resp_err_t undelivered; /* why the first lost message was lost */
    fr_micros progressed_at;

    char cursor[FR_CURSOR_SIZE]; /* the marker's, or "" */
    int64_t marker_offset;       /* follows partition 0, so that lag monitors see little lag */
    fr_micros marked_at;

    /* While the group's coordinator is down, librdkafka sends a marker for as long as it takes,
     * whatever its timeout. So a thread does that, and frees the outlet if it has been closed. */
    struct {
        pthread_mutex_t lock;
        pthread_cond_t ended;
        rd_kafka_topic_partition_list_t *marker;
        rd_kafka_error_t *error;
        bool is_out, is_abandoned;
    } errand;
};

static const struct refusal {
    rd_kafka_resp_err_t code;
    fr_code meaning; /* FR_E_UNAVAILABLE if trying again may help */
    const char *hint;
} refusals[] = {
    {RD_KAFKA_RESP_ERR__FENCED, FR_E_CONFLICT,
     "Another agent writes under this job's name, as one on a copy of the data directory would, or "
     "a transaction outlasted 'properties.transaction.timeout.ms'. Mend that, and resume the job."},
    {RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE, FR_E_LIMIT,
     "Raise 'properties.max.request.size', and the topic's max.message.bytes."},
    {RD_KAFKA_RESP_ERR_INVALID_RECORD, FR_E_DATA,
     "A compacted topic takes only messages with keys: set 'key.format' and 'key.fields'."},
    {RD_KAFKA_RESP_ERR_INVALID_TIMESTAMP, FR_E_DATA,
     "The topic limits how far a message's timestamp may be from the broker's clock."},
    {RD_KAFKA_RESP_ERR_INVALID_TRANSACTION_TIMEOUT, FR_E_INVALID,
     "Set 'properties.transaction.timeout.ms' to the brokers' transaction.max.timeout.ms or less."},
    {RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART, FR_E_UNAVAILABLE,
     "Create the topic. The sink keeps trying."},
    {RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED, FR_E_UNAVAILABLE,
     "Give this user WRITE on the topic, and for exactly once READ too."},
    {RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED, FR_E_UNAVAILABLE,
     "Give this user READ on the groups that start with 'sink.transactional-id-prefix'."},
    {RD_KAFKA_RESP_ERR_TRANSACTIONAL_ID_AUTHORIZATION_FAILED, FR_E_UNAVAILABLE,
     "Give this user WRITE on the transactional ids that start with "
     "'sink.transactional-id-prefix', or set 'sink.delivery-guarantee' = 'at-least-once'."},
};

/* `detail` may be NULL. */
static fr_code fail(fr_kafka_outlet *self, rd_kafka_resp_err_t code, const char *detail,
                    fr_error *err) {
    if (code == RD_KAFKA_RESP_ERR__FATAL) code = rd_kafka_fatal_error(self->handle, NULL, 0);
    for (size_t i = 0; i < FR_COUNT(refusals); i++) {
        if (refusals[i].code != code) continue;
        fr_error_set(err, refusals[i].meaning, -1, refusals[i].hint,
                     "cannot write to Kafka at %s: %s", self->config.brokers,
                     detail ? detail : rd_kafka_err2str(code));
        err->retryable = err->code == FR_E_UNAVAILABLE;
        return err->code;
    }
    return fr_kafka_client_fail(self->client, code, err);
}

static fr_code may_wait(fr_kafka_outlet *self, fr_error *err) {
    if (fr_sink_is_stopping(self->setup->host))
        return fr_fail(err, FR_E_CANCELLED, NULL, "the sink was stopped");
    fr_micros patience = fr_kafka_client_has_errors(self->client) ? GRACE : PATIENCE;
    if (self->undelivered) return fail(self, self->undelivered, NULL, err);
    if (fr_monotonic() - self->progressed_at < patience) return FR_OK;
    return fail(self, RD_KAFKA_RESP_ERR__TIMED_OUT, NULL, err);
}

/* Frees `error`. */
static fr_code judge(fr_kafka_outlet *self, rd_kafka_error_t *error, fr_error *err) {
    if (!error) return FR_OK;
    fr_code rc = fail(self, rd_kafka_error_code(error), rd_kafka_error_string(error), err);
    rd_kafka_error_destroy(error);
    return rc;
}

/* Calls `step` for as long as it asks to be called again. */
static fr_code persist(fr_kafka_outlet *self, rd_kafka_error_t *(*step)(rd_kafka_t *, int),
                       fr_error *err) {
    self->progressed_at = fr_monotonic();
    for (;;) {
        rd_kafka_error_t *error = step(self->handle, SLICE_MS);
        if (!error || !rd_kafka_error_is_retriable(error)) return judge(self, error, err);
        rd_kafka_error_destroy(error);
        FR_TRY(may_wait(self, err));
    }
}

static void on_delivery(rd_kafka_t *handle, const rd_kafka_message_t *message, void *client) {
    (void)handle, (void)client;
    fr_kafka_outlet *self = message->_private;
    if (!self->undelivered) self->undelivered = message->err;
    if (message->err) return;
    self->progressed_at = fr_monotonic();
    if (message->partition == 0 && message->rkt == self->topics.items[0] && message->offset >= 0)
        self->marker_offset = message->offset + 1;
}

/* Asking also makes the topic, on a cluster that does so. */
static fr_code add_topic(fr_kafka_outlet *self, const char *name, fr_error *err) {
    rd_kafka_topic_t *topic = rd_kafka_topic_new(self->handle, name, NULL);
    if (!topic) {
        return fr_fail(err, FR_E_INVALID, "Check the table's 'properties.*'.",
                       "cannot set up topic '%s': %s", name,
                       rd_kafka_err2str(rd_kafka_last_error()));
    }
    FR_PUSH(self->arena, self->topics, topic);
    self->progressed_at = fr_monotonic();
    for (int patience_ms = SLICE_MS;; patience_ms = FR_MIN(patience_ms + SLICE_MS, REQUEST_MS)) {
        const rd_kafka_metadata_t *metadata = NULL;
        if (!rd_kafka_metadata(self->handle, 0, topic, &metadata, patience_ms)) {
            rd_kafka_resp_err_t code = metadata->topic_cnt
                                           ? metadata->topics->err
                                           : RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART;
            rd_kafka_metadata_destroy(metadata);
            if (!code) return FR_OK;
            if (fr_monotonic() - self->progressed_at > GRACE) {
                fail(self, code, NULL, err);
                return fr_error_context(err, "topic '%s'", name);
            }
            fr_sleep(100 * FR_MILLISECOND);
        }
        FR_TRY(may_wait(self, err));
    }
}

static rd_kafka_topic_partition_list_t *new_marker(const fr_kafka_outlet *self) {
    rd_kafka_topic_partition_list_t *list = rd_kafka_topic_partition_list_new(1);
    rd_kafka_topic_partition_list_add(list, self->config.topics.items[0], 0);
    return list;
}

static fr_code read_marker(fr_kafka_outlet *self, fr_error *err) {
    fr_kafka_client *reader = NULL;
    FR_TRY(fr_kafka_client_open(&self->config, FR_KAFKA_RECALLS, &reader, err));
    rd_kafka_topic_partition_list_t *list = new_marker(self);
    fr_code rc = fr_kafka_group_offsets(reader, list, REQUEST_MS * FR_MILLISECOND, err);
    const rd_kafka_topic_partition_t *marker = list->elems;
    if (rc == FR_OK && marker->offset >= 0 && marker->metadata) {
        memcpy(self->cursor, marker->metadata,
               FR_MIN(marker->metadata_size, sizeof self->cursor - 1));
        self->marker_offset = marker->offset;
    }
    fr_kafka_list_free(list);
    fr_kafka_client_close(reader);
    return rc;
}

static fr_code recover(fr_kafka_outlet *self, fr_error *err) {
    const fr_sink_setup *setup = self->setup;
    /* This ends the last holder's transaction one way or the other, so the marker is final. */
    FR_TRY(persist(self, rd_kafka_init_transactions, err));
    FR_TRY(read_marker(self, err));
    if (!*self->cursor && setup->completed) {
        if (!self->config.sink.trusts_agent) {
            return fr_fail(
                err, FR_E_GAP,
                "The topic was made anew, the group was deleted or has expired, or the "
                "table now points elsewhere. To go on from the last delivery on record, "
                "which may repeat some changes, set 'sink.on-missing-marker' = 'continue'.",
                "the marker of what was delivered is missing from group '%s'", self->config.group);
        }
        fr_text_copy(self->cursor, sizeof self->cursor, setup->completed);
    }
    if (*self->cursor) fr_sink_completed(setup->host, self->cursor);
    self->marked_at = fr_monotonic() - self->config.sink.marker_interval;
    return FR_OK;
}

static fr_code connect_outlet(fr_kafka_outlet *self, fr_error *err) {
    FR_TRY(fr_kafka_producer_open(&self->config, on_delivery, &self->client, err));
    self->handle = fr_kafka_client_handle(self->client);
    for (size_t i = 0; i < self->config.topics.count; i++)
        FR_TRY(add_topic(self, self->config.topics.items[i], err));
    return self->has_transactions ? recover(self, err) : FR_OK;
}

fr_code fr_kafka_outlet_open(const fr_sink_setup *setup, fr_kafka_outlet **out, fr_error *err) {
    fr_kafka_outlet *self = FR_NEW(fr_kafka_outlet);
    self->setup = setup;
    self->arena = fr_arena_new();
    pthread_mutex_init(&self->errand.lock, NULL);
    pthread_cond_init(&self->errand.ended, NULL);
    self->config = *(const fr_kafka_config *)setup->table->config;
    self->config.group =
        fr_arena_printf(self->arena, "%s-%s", self->config.sink.id_prefix, setup->writer);
    self->has_transactions = fr_kafka_is_exactly_once(&self->config);
    fr_code rc = connect_outlet(self, err);
    if (rc != FR_OK) fr_kafka_outlet_close(self);
    *out = rc == FR_OK ? self : NULL;
    return rc;
}

static void destroy(fr_kafka_outlet *self) {
    if (self->handle) {
        rd_kafka_purge(self->handle, RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_INFLIGHT);
        rd_kafka_poll(self->handle, 0);
    }
    if (self->errand.error) rd_kafka_error_destroy(self->errand.error);
    FR_EACH (topic, self->topics) rd_kafka_topic_destroy(*topic);
    fr_kafka_client_close(self->client);
    pthread_cond_destroy(&self->errand.ended);
    pthread_mutex_destroy(&self->errand.lock);
    fr_arena_free(self->arena);
    free(self);
}

void fr_kafka_outlet_close(fr_kafka_outlet *outlet) {
    pthread_mutex_lock(&outlet->errand.lock);
    bool is_abandoned = outlet->errand.is_abandoned = outlet->errand.is_out;
    pthread_mutex_unlock(&outlet->errand.lock);
    /* A transaction that is not aborted here is by the next opening, or by the broker's timeout. */
    if (is_abandoned) return;
    if (outlet->in_transaction) {
        rd_kafka_error_t *error = rd_kafka_abort_transaction(outlet->handle, 2 * SLICE_MS);
        if (error) rd_kafka_error_destroy(error);
    }
    destroy(outlet);
}

fr_code fr_kafka_outlet_begin(fr_kafka_outlet *outlet, fr_error *err) {
    fr_kafka_client_forget_errors(outlet->client);
    if (!outlet->has_transactions) return FR_OK;
    FR_TRY(judge(outlet, rd_kafka_begin_transaction(outlet->handle), err));
    outlet->in_transaction = true;
    return FR_OK;
}

static rd_kafka_resp_err_t enqueue(fr_kafka_outlet *self, const fr_kafka_message *message) {
    int32_t partition = self->config.sink.partitioner == FR_KAFKA_FIXED ? 0 : RD_KAFKA_PARTITION_UA;
    return rd_kafka_producev(
        self->handle, RD_KAFKA_V_RKT(self->topics.items[message->topic]),
        RD_KAFKA_V_PARTITION(partition), RD_KAFKA_V_MSGFLAGS(RD_KAFKA_MSG_F_COPY),
        RD_KAFKA_V_KEY(message->key.data, message->key.size),
        RD_KAFKA_V_VALUE((void *)message->value.data, message->value.size),
        RD_KAFKA_V_TIMESTAMP(message->millis), RD_KAFKA_V_HEADERS(message->headers),
        RD_KAFKA_V_OPAQUE(self), RD_KAFKA_V_END);
}

fr_code fr_kafka_outlet_send(fr_kafka_outlet *outlet, const fr_kafka_message *message,
                             fr_error *err) {
    rd_kafka_resp_err_t code = enqueue(outlet, message);
    if (!code) return FR_OK;
    fr_code rc = FR_OK;
    outlet->progressed_at = fr_monotonic();
    while (code == RD_KAFKA_RESP_ERR__QUEUE_FULL && (rc = may_wait(outlet, err)) == FR_OK) {
        if ((code = enqueue(outlet, message))) rd_kafka_poll(outlet->handle, SLICE_MS);
    }
    if (!code) return FR_OK;
    if (message->headers) rd_kafka_headers_destroy(message->headers);
    if (rc != FR_OK) return rc;
    /* After a lost message, the transaction's state is all that `code` tells of. */
    rd_kafka_poll(outlet->handle, 0);
    return fail(outlet, outlet->undelivered ? outlet->undelivered : code, NULL, err);
}

static fr_code drain(fr_kafka_outlet *self, fr_error *err) {
    self->progressed_at = fr_monotonic();
    while (rd_kafka_flush(self->handle, SLICE_MS)) FR_TRY(may_wait(self, err));
    return self->undelivered ? fail(self, self->undelivered, NULL, err) : FR_OK;
}

static void *send_marker(void *argument) {
    fr_kafka_outlet *self = argument;
    rd_kafka_consumer_group_metadata_t *group =
        rd_kafka_consumer_group_metadata_new(self->config.group);
    rd_kafka_error_t *error =
        rd_kafka_send_offsets_to_transaction(self->handle, self->errand.marker, group, REQUEST_MS);
    rd_kafka_consumer_group_metadata_destroy(group);
    fr_kafka_list_free(self->errand.marker);
    pthread_mutex_lock(&self->errand.lock);
    bool is_abandoned = self->errand.is_abandoned;
    self->errand.error = error;
    self->errand.is_out = false;
    pthread_cond_signal(&self->errand.ended);
    pthread_mutex_unlock(&self->errand.lock);
    if (is_abandoned) destroy(self);
    return NULL;
}

static bool await_marker(fr_kafka_outlet *self) {
    pthread_mutex_lock(&self->errand.lock);
    if (self->errand.is_out)
        fr_cond_wait_for(&self->errand.ended, &self->errand.lock, SLICE_MS * FR_MILLISECOND);
    bool is_back = !self->errand.is_out;
    pthread_mutex_unlock(&self->errand.lock);
    return is_back;
}

static fr_code write_marker(fr_kafka_outlet *self, const char *cursor, fr_error *err) {
    rd_kafka_topic_partition_list_t *list = self->errand.marker = new_marker(self);
    list->elems->offset = self->marker_offset;
    list->elems->metadata = fr_strdup(cursor); /* the list frees it */
    list->elems->metadata_size = strlen(cursor);
    self->errand.is_out = true;
    pthread_t thread;
    if (pthread_create(&thread, NULL, send_marker, self) != 0) {
        self->errand.is_out = false;
        fr_kafka_list_free(list);
        return fr_fail(err, FR_E_BUSY, "Raise the limit on threads.", "cannot start a thread");
    }
    pthread_detach(thread);
    self->progressed_at = fr_monotonic();
    while (!await_marker(self)) FR_TRY(may_wait(self, err));
    rd_kafka_error_t *error = self->errand.error;
    self->errand.error = NULL;
    return judge(self, error, err);
}

fr_code fr_kafka_outlet_commit(fr_kafka_outlet *outlet, const char *cursor, fr_error *err) {
    FR_TRY(drain(outlet, err));
    if (outlet->has_transactions) {
        FR_CRASH_POINT("kafka.rows_sent");
        FR_TRY(write_marker(outlet, cursor, err));
        FR_CRASH_POINT("kafka.marker_sent");
        FR_TRY(persist(outlet, rd_kafka_commit_transaction, err));
        outlet->in_transaction = false;
        if (cursor != outlet->cursor) fr_text_copy(outlet->cursor, sizeof outlet->cursor, cursor);
        outlet->marked_at = fr_monotonic();
    }
    fr_sink_completed(outlet->setup->host, cursor);
    return FR_OK;
}

fr_code fr_kafka_outlet_idle(fr_kafka_outlet *outlet, fr_error *err) {
    rd_kafka_poll(outlet->handle, 0);
    if (!*outlet->cursor ||
        fr_monotonic() - outlet->marked_at < outlet->config.sink.marker_interval)
        return FR_OK;
    FR_TRY(fr_kafka_outlet_begin(outlet, err));
    return fr_kafka_outlet_commit(outlet, outlet->cursor, err);
}
