/* The Kafka source: fetches the partitions that surveys find, and emits their messages. It joins no
 * consumer group, since one process reads every partition and the offsets live with the rows. */
#include "kafka/kafka.h"

#include <stdlib.h>
#include <string.h>

#include "kafka/emit.h"
#include "kafka/placement.h"
#include "kafka/sink.h"
#include "kafka/topics.h"
#include "kafka/watcher.h"

#define MESSAGES_AT_ONCE 512
#define MOST_BYTES_A_POLL ((size_t)8 << 20)
#define RESUME_FETCHING_BYTES ((size_t)2 << 20)
#define MOST_GOALS 32
#define SEEK_PATIENCE (10 * FR_SECOND)

/* Once every partition has reached its end here, the table is complete at `at`. */
typedef struct goal {
    fr_micros at;
    int64_t *ends; /* in the order of the position's partitions */
    size_t count;
} goal;

typedef struct kafka_source {
    fr_kafka_emitter emitter;
    const fr_kafka_config *config;
    fr_kafka_topics topics;
    fr_kafka_position position;
    fr_kafka_client *asker, *fetcher;
    fr_kafka_place place;
    fr_kafka_surveyor *surveyor;
    fr_kafka_watcher *watcher; /* from the first poll */
    rd_kafka_queue_t *queue;

    bool placed;        /* a survey has been checked against the position */
    size_t fetched;     /* how many partitions have a handle */
    size_t cursor;      /* of the partition that the last message came from */
    size_t bytes_taken; /* from the queue, since fetching was last resumed */
    fr_error trouble;
    goal goals[MOST_GOALS];
    size_t goal_count;

    fr_arena *scratch; /* what the last checkpoint or seek handed out */
    fr_buffer stored;
} kafka_source;

static fr_code start_over(fr_error *err, const char *topic, const char *reason) {
    fr_error_set(err, FR_E_UNAVAILABLE, -1, "The source checks its offsets, and tries again.",
                 "reading topic '%s' was interrupted: %s", topic, reason);
    err->retryable = true;
    return FR_E_UNAVAILABLE;
}

/* ---- Surveys ---- */

static fr_code start_fetching(kafka_source *source, fr_kafka_partition *partition, fr_error *err) {
    rd_kafka_t *handle = fr_kafka_client_handle(source->fetcher);
    /* The anchor is read again first. If it has expired, it cannot be compared. */
    partition->verifying = partition->anchor >= partition->earliest;
    int64_t first =
        partition->verifying ? partition->anchor : FR_MAX(partition->next, partition->earliest);
    rd_kafka_topic_t *topic = rd_kafka_topic_new(handle, partition->topic, NULL);
    if (!topic || rd_kafka_consume_start_queue(topic, partition->id, first, source->queue) != 0) {
        fr_code rc = start_over(err, partition->topic, rd_kafka_err2str(rd_kafka_last_error()));
        if (topic) rd_kafka_topic_destroy(topic);
        return rc;
    }
    partition->handle = topic;
    source->fetched++;
    return FR_OK;
}

static fr_kafka_partition *surveyed(kafka_source *source, const fr_kafka_survey *survey, int index,
                                    size_t *cursor) {
    const rd_kafka_topic_partition_t *end = &survey->ends->elems[index];
    return fr_kafka_position_find(&source->position, end->topic, end->partition, cursor);
}

/* A log that has shrunk or gone is judged when the source opens again, with nothing in flight. */
static fr_code compare_with_fetched(kafka_source *source, const fr_kafka_survey *survey,
                                    bool *found_new, fr_error *err) {
    size_t cursor = 0, matched = 0;
    for (int i = 0; i < survey->ends->cnt; i++) {
        fr_kafka_partition *partition = surveyed(source, survey, i, &cursor);
        if (!partition || !partition->handle) {
            *found_new = true;
            continue;
        }
        matched++;
        if (i == survey->recreated) return fr_kafka_fail_replaced(partition, NULL, err);
        if (survey->ends->elems[i].offset < partition->end) {
            return start_over(err, partition->topic, "a partition has got shorter");
        }
    }
    FR_EACH (item, source->position.partitions) {
        if (matched == source->fetched) break;
        if ((*item)->handle &&
            !rd_kafka_topic_partition_list_find(survey->ends, (*item)->topic, (*item)->id)) {
            return start_over(err, (*item)->topic, "it has been deleted");
        }
    }
    return FR_OK;
}

static void add_goal(kafka_source *source, fr_micros at) {
    if (source->goal_count == MOST_GOALS) {
        /* Thinned evenly, so that the data timestamp still moves through a long backlog. */
        for (size_t i = 0; i < MOST_GOALS; i++) {
            if (i % 2) free(source->goals[i].ends);
            if (i % 2 == 0) source->goals[i / 2] = source->goals[i];
        }
        source->goal_count = MOST_GOALS / 2;
    }
    size_t count = source->position.partitions.count;
    goal *added = &source->goals[source->goal_count++];
    *added = (goal){at, fr_alloc(count + 1, sizeof(int64_t)), count};
    for (size_t i = 0; i < count; i++) added->ends[i] = source->position.partitions.items[i]->end;
}

static fr_code adopt_survey(kafka_source *source, const fr_kafka_survey *survey, fr_error *err) {
    source->trouble = survey->trouble;
    if (!survey->ends) {
        /* What answers next may be another cluster, so everything must be checked again. */
        if (!survey->unreachable || !source->placed) return FR_OK;
        *err = survey->trouble;
        return err->code;
    }
    bool found_new = false;
    FR_TRY(fr_kafka_check_cluster(&source->place, survey, err));
    FR_TRY(compare_with_fetched(source, survey, &found_new, err));
    /* A bound is fixed for good, so it must not be fixed while a topic is missing. */
    if (!source->placed && survey->trouble.code && source->config->end.mode != FR_KAFKA_WHOLE_LOG)
        return FR_OK;
    bool placing = !source->placed || (found_new && fr_kafka_discovers(source->config));
    if (placing) FR_TRY(fr_kafka_place_partitions(&source->place, survey, err));
    source->placed = true;
    size_t cursor = 0;
    for (int i = 0; i < survey->ends->cnt; i++) {
        fr_kafka_partition *partition = surveyed(source, survey, i, &cursor);
        if (partition && placing && !partition->handle)
            FR_TRY(start_fetching(source, partition, err));
        if (partition && partition->handle) partition->end = survey->ends->elems[i].offset;
    }
    if (survey->trouble.code == FR_OK) add_goal(source, survey->at);
    return FR_OK;
}

static bool has_reached(const kafka_source *source, const goal *wanted) {
    for (size_t i = 0; i < wanted->count; i++) {
        const fr_kafka_partition *partition = source->position.partitions.items[i];
        if (!partition->handle) continue;
        if (partition->verifying || partition->next < FR_MIN(wanted->ends[i], partition->stop))
            return false;
    }
    return true;
}

static fr_micros pass_goals(kafka_source *source) {
    fr_micros complete_at = FR_UNKNOWN;
    size_t passed = 0;
    for (; passed < source->goal_count && has_reached(source, &source->goals[passed]); passed++) {
        complete_at = source->goals[passed].at;
        free(source->goals[passed].ends);
    }
    source->goal_count -= passed;
    memmove(source->goals, source->goals + passed, source->goal_count * sizeof(goal));
    return complete_at;
}

/* Or all that lies past a bound would be fetched, and thrown away, until the last partition ends.
 */
static void stop_finished(kafka_source *source) {
    FR_EACH (item, source->position.partitions) {
        fr_kafka_partition *partition = *item;
        if (!partition->handle || partition->is_done || partition->verifying ||
            partition->next < partition->stop)
            continue;
        rd_kafka_consume_stop(partition->handle, partition->id);
        partition->is_done = true;
    }
}

static bool has_ended(const kafka_source *source) {
    const fr_kafka_position *position = &source->position;
    if (!position->bound || position->bound != fr_kafka_bound_of(source->config)) return false;
    FR_EACH (item, position->partitions) {
        if ((*item)->stop != FR_KAFKA_NO_STOP && (*item)->next < (*item)->stop) return false;
    }
    return true;
}

/* ---- Messages ---- */

static fr_kafka_partition *partition_of(kafka_source *source, const rd_kafka_message_t *message) {
    if (!message->rkt) return NULL;
    fr_kafka_partition *last = source->position.partitions.items[source->cursor];
    if (last->handle == message->rkt && last->id == message->partition) return last;
    return fr_kafka_position_find(&source->position, rd_kafka_topic_name(message->rkt),
                                  message->partition, &source->cursor);
}

static fr_code take_message(kafka_source *source, const rd_kafka_message_t *message,
                            bool last_of_run, fr_error *err) {
    fr_kafka_partition *partition = partition_of(source, message);
    if (!partition || (message->err && message->err != RD_KAFKA_RESP_ERR__PARTITION_EOF)) {
        /* librdkafka steps over what it cannot read, so fetching must begin again. */
        return start_over(err, partition ? partition->topic : "", rd_kafka_message_errstr(message));
    }
    bool is_anchor = partition->verifying && !message->err && message->offset == partition->anchor;
    partition->verifying = false;
    if (is_anchor && fr_kafka_message_hash(message) != partition->anchor_hash) {
        return fr_kafka_fail_replaced(partition, "the last message read is no longer there", err);
    }
    if (message->offset < partition->next) return FR_OK;
    /* The end of a partition lies past transaction markers and aborted messages. */
    if (message->err || message->offset >= partition->stop) {
        partition->next = FR_MAX(partition->next, FR_MIN(message->offset, partition->stop));
        return FR_OK;
    }
    FR_TRY(fr_kafka_emit(&source->emitter, partition, message, err));
    partition->next = message->offset + 1;
    if (last_of_run) {
        partition->anchor = message->offset;
        partition->anchor_hash = fr_kafka_message_hash(message);
    }
    return FR_OK;
}

/* Destroys the messages, and adds their size to *bytes. */
static fr_code take_messages(kafka_source *source, rd_kafka_message_t **messages, size_t count,
                             size_t *bytes, fr_error *err) {
    fr_code rc = FR_OK;
    for (size_t i = 0; i < count; i++) {
        const rd_kafka_message_t *message = messages[i],
                                 *next = i + 1 < count ? messages[i + 1] : NULL;
        bool last_of_run = !next || next->err || next->rkt != message->rkt ||
                           next->partition != message->partition;
        if (rc == FR_OK) rc = take_message(source, message, last_of_run, err);
        *bytes += message->len + message->key_len + sizeof *message;
        rd_kafka_message_destroy(messages[i]);
    }
    return rc;
}

static fr_code drain_queue(kafka_source *source, const fr_poll *poll, fr_micros wait,
                           fr_error *err) {
    rd_kafka_message_t *messages[MESSAGES_AT_ONCE];
    size_t taken = 0, bytes = 0;
    while (taken < poll->most_messages && bytes < MOST_BYTES_A_POLL) {
        /* Given time, the call waits until its array is full, so the first asks for just one. */
        bool waits = taken == 0 && wait >= FR_MILLISECOND;
        size_t most = waits ? 1 : FR_MIN(poll->most_messages - taken, MESSAGES_AT_ONCE);
        ssize_t count = rd_kafka_consume_batch_queue(
            source->queue, waits ? (int)(wait / FR_MILLISECOND) : 0, messages, most);
        if (count <= 0) break;
        FR_TRY(take_messages(source, messages, (size_t)count, &bytes, err));
        taken += (size_t)count;
    }
    source->bytes_taken += bytes;
    if (source->bytes_taken >= RESUME_FETCHING_BYTES || (source->bytes_taken > 0 && taken == 0)) {
        fr_kafka_client_resume_fetching(source->fetcher);
        source->bytes_taken = 0;
    }
    return FR_OK;
}

/* ---- The connector's callbacks ---- */

static fr_code kafka_poll(void *state, fr_poll *poll, fr_error *err) {
    kafka_source *source = state;
    if ((poll->ended = has_ended(source))) return FR_OK;
    if (!source->watcher) {
        source->watcher = fr_kafka_watcher_start(source->asker, source->surveyor, source->queue);
    }
    fr_kafka_survey *survey =
        fr_kafka_watcher_take(source->watcher, poll->probe_interval, poll->wanted_at);
    fr_micros wait = survey ? 0 : poll->longest_wait;
    fr_code rc = survey ? adopt_survey(source, survey, err) : FR_OK;
    /* The fetcher's connection errors repeat the asker's, and would pile up. */
    if (survey) fr_kafka_client_forget_errors(source->fetcher);
    fr_kafka_survey_free(survey);
    if (rc == FR_OK) rc = drain_queue(source, poll, wait, err);
    if (rc != FR_OK) return rc;
    if (source->position.bound) stop_finished(source);
    poll->complete_at = pass_goals(source);
    /* In the same poll, or whoever waits for it to catch up would miss its last windows. */
    poll->ended = has_ended(source);
    poll->trouble = source->trouble.code ? &source->trouble : NULL;
    return FR_OK;
}

static void kafka_checkpoint(void *state, fr_checkpoint *out) {
    kafka_source *source = state;
    if (!source->position.started) return;
    fr_kafka_position_write(&source->position, &source->stored);
    fr_arena_reset(source->scratch);
    FR_LIST(fr_partition) shown = {0};
    FR_EACH (item, source->position.partitions) {
        const fr_kafka_partition *partition = *item;
        if (!partition->handle && !fr_kafka_topics_include(&source->topics, partition->topic))
            continue;
        bool one_topic = source->config->topics.count == 1;
        int64_t end = partition->stop == FR_KAFKA_NO_STOP ? partition->end : partition->stop;
        FR_PUSH(source->scratch, shown,
                (fr_partition){.name = partition->name,
                               .label = one_topic ? partition->name + strlen(partition->topic) + 1
                                                  : NULL,
                               .position = partition->next,
                               .end = end,
                               .lost = partition->lost});
    }
    *out = (fr_checkpoint){{source->stored.data, source->stored.size}, shown.items, shown.count};
}

static void kafka_committed(void *state, fr_bytes stored) {
    kafka_source *source = state;
    if (!source->config->group || !source->watcher) return;
    fr_kafka_position position = {0};
    fr_error ignored;
    if (fr_kafka_position_read(&position, stored, &ignored) == FR_OK && position.partitions.count) {
        rd_kafka_topic_partition_list_t *offsets = rd_kafka_topic_partition_list_new(8);
        FR_EACH (item, position.partitions) {
            rd_kafka_topic_partition_list_add(offsets, (*item)->topic, (*item)->id)->offset =
                (*item)->next;
        }
        fr_kafka_watcher_commit(source->watcher, offsets);
    }
    fr_kafka_position_free(&position);
}

static fr_code kafka_seek(void *state, const fr_seek *seek, const fr_seek_move **moves,
                          size_t *count, fr_error *err) {
    kafka_source *source = state;
    fr_kafka_survey *survey = fr_kafka_survey_take(source->surveyor, FR_SECOND, true);
    if (!survey->ends && !survey->unreachable) {
        fr_kafka_survey_free(survey);
        survey = fr_kafka_survey_take(source->surveyor, SEEK_PATIENCE, true);
    }
    fr_kafka_moves made = {0};
    fr_code rc = survey->trouble.code;
    if (rc != FR_OK) *err = survey->trouble;
    if (rc == FR_OK) rc = fr_kafka_seek(&source->place, survey, seek, &made, err);
    fr_kafka_survey_free(survey);
    *moves = made.items;
    *count = made.count;
    return rc;
}

static void kafka_wake(void *state) {
    rd_kafka_queue_yield(((kafka_source *)state)->queue);
}

static void kafka_close(void *state) {
    kafka_source *source = state;
    fr_kafka_watcher_stop(source->watcher);
    FR_EACH (item, source->position.partitions) {
        if (!(*item)->handle) continue;
        if (!(*item)->is_done) rd_kafka_consume_stop((*item)->handle, (*item)->id);
        rd_kafka_topic_destroy((*item)->handle);
    }
    if (source->queue) rd_kafka_queue_destroy(source->queue);
    fr_kafka_surveyor_close(source->surveyor);
    fr_kafka_client_close(source->fetcher);
    fr_kafka_client_close(source->asker);
    for (size_t i = 0; i < source->goal_count; i++) free(source->goals[i].ends);
    fr_kafka_topics_close(&source->topics);
    fr_kafka_position_free(&source->position);
    fr_buffer_free(&source->stored);
    fr_arena_free(source->scratch);
    free(source->emitter.headers);
    free(source);
}

static fr_code open_parts(kafka_source *source, fr_bytes position, fr_error *err) {
    const fr_kafka_config *config = source->config;
    FR_TRY(fr_kafka_position_read(&source->position, position, err));
    FR_TRY(fr_kafka_topics_open(config, &source->topics, err));
    FR_TRY(fr_kafka_client_open(config, FR_KAFKA_ASKS, &source->asker, err));
    FR_TRY(fr_kafka_client_open(config, FR_KAFKA_FETCHES, &source->fetcher, err));
    source->place = (fr_kafka_place){config, source->asker, &source->position};
    source->queue = rd_kafka_queue_new(fr_kafka_client_handle(source->fetcher));
    return fr_kafka_surveyor_open(config, source->asker, &source->surveyor, err);
}

static fr_code kafka_open(const fr_source_setup *setup, void **out, fr_error *err) {
    kafka_source *source = FR_NEW(kafka_source);
    source->emitter.host = setup->host;
    source->config = setup->tables[0].config;
    source->scratch = fr_arena_new();
    fr_code rc = open_parts(source, setup->position, err);
    if (rc != FR_OK) kafka_close(source);
    *out = rc == FR_OK ? source : NULL;
    return rc;
}

static bool kafka_is_bounded(const fr_connector_table *table) {
    return ((const fr_kafka_config *)table->config)->end.mode != FR_KAFKA_WHOLE_LOG;
}

#define KAFKA_SOURCE(more_flags)                                                                   \
    {                                                                                              \
        .struct_size = sizeof(fr_source),                                                          \
        .flags = FR_SOURCE_MESSAGES | FR_SOURCE_KEYS | (more_flags),                               \
        .metadata = fr_kafka_metadata, .open = kafka_open, .poll = kafka_poll,                     \
        .checkpoint = kafka_checkpoint, .close = kafka_close, .wake = kafka_wake,                  \
        .committed = kafka_committed, .seek = kafka_seek, .is_bounded = kafka_is_bounded,          \
    }
static const fr_source log_source = KAFKA_SOURCE(0),
                       upsert_source = KAFKA_SOURCE(FR_SOURCE_UPSERTS);

const fr_connector fr_kafka_connector = {
    .abi_version = FR_CONNECTOR_ABI,
    .struct_size = sizeof(fr_connector),
    .name = "kafka",
    .help = "Reads or writes Kafka topics, exactly once.",
    .options = fr_kafka_options,
    .config_size = sizeof(fr_kafka_config),
    .check = fr_kafka_check,
    .source = &log_source,
    .sink = &fr_kafka_sink,
};

const fr_connector fr_upsert_kafka_connector = {
    .abi_version = FR_CONNECTOR_ABI,
    .struct_size = sizeof(fr_connector),
    .name = "upsert-kafka",
    .help = "A Kafka topic as a table: a key's last value is its row, and no value deletes it.",
    .options = fr_upsert_kafka_options,
    .config_size = sizeof(fr_kafka_config),
    .check = fr_upsert_kafka_check,
    .source = &upsert_source,
    .sink = &fr_upsert_kafka_sink,
};
