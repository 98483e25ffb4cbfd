#include "kafka/survey.h"

#include <stdlib.h>
#include <string.h>

#include "core/text.h"
#include "kafka/topics.h"

#define AUDIT_INTERVAL FR_SECOND

struct fr_kafka_surveyor {
    const fr_kafka_config *config;
    fr_kafka_client *client;
    fr_kafka_topics topics;
    fr_arena *arena;
    FR_LIST(rd_kafka_topic_t *)
    handles;               /* librdkafka asks about the topics that it has handles for */
    fr_micros searched_at; /* when a pattern last looked at every topic */

    fr_micros audited_at;
    rd_kafka_topic_partition_list_t *audited_ends, *floors;
};

void fr_kafka_survey_free(fr_kafka_survey *survey) {
    if (!survey) return;
    fr_kafka_list_free(survey->ends);
    free(survey->cluster);
    free(survey);
}

static void follow_topic(fr_kafka_surveyor *surveyor, const char *name) {
    FR_EACH (handle, surveyor->handles) {
        if (fr_text_equal(rd_kafka_topic_name(*handle), name)) return;
    }
    rd_kafka_topic_t *handle =
        rd_kafka_topic_new(fr_kafka_client_handle(surveyor->client), name, NULL);
    if (handle) FR_PUSH(surveyor->arena, surveyor->handles, handle);
}

fr_code fr_kafka_surveyor_open(const fr_kafka_config *config, fr_kafka_client *client,
                               fr_kafka_surveyor **out, fr_error *err) {
    fr_kafka_surveyor *surveyor = FR_NEW(fr_kafka_surveyor);
    *surveyor = (fr_kafka_surveyor){.config = config, .client = client, .arena = fr_arena_new()};
    fr_code rc = fr_kafka_topics_open(config, &surveyor->topics, err);
    if (rc != FR_OK) fr_kafka_surveyor_close(surveyor);
    *out = rc == FR_OK ? surveyor : NULL;
    for (size_t i = 0; *out && i < config->topics.count; i++) {
        follow_topic(surveyor, config->topics.items[i]);
    }
    return rc;
}

void fr_kafka_surveyor_close(fr_kafka_surveyor *surveyor) {
    if (!surveyor) return;
    FR_EACH (handle, surveyor->handles) rd_kafka_topic_destroy(*handle);
    fr_kafka_topics_close(&surveyor->topics);
    fr_kafka_list_free(surveyor->audited_ends);
    fr_kafka_list_free(surveyor->floors);
    fr_arena_free(surveyor->arena);
    free(surveyor);
}

static void report_topic(fr_kafka_surveyor *surveyor, const char *name, rd_kafka_resp_err_t code,
                         fr_error *trouble) {
    if (code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART) {
        fr_error_set(trouble, FR_E_NOT_FOUND, -1,
                     "Create the topic, or correct the 'topic' option. The source waits for it.",
                     "topic '%s' does not exist at %s", name, surveyor->config->brokers);
        trouble->retryable = true;
    } else {
        fr_kafka_client_fail(surveyor->client, code, trouble);
        fr_error_context(trouble, "topic '%s'", name);
    }
}

/* A topic that does not exist is left out. Any other fault fails the whole survey, or a table that
 * starts at the latest offsets would take that topic for a new one. */
static fr_code list_partitions(fr_kafka_surveyor *surveyor, const rd_kafka_metadata_t *metadata,
                               fr_kafka_survey *survey) {
    size_t named = 0;
    for (int i = 0; i < metadata->topic_cnt; i++) {
        const rd_kafka_metadata_topic_t *topic = &metadata->topics[i];
        if (!fr_kafka_topics_include(&surveyor->topics, topic->topic)) continue;
        named++;
        bool missing = topic->err == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART;
        if (missing && surveyor->topics.has_pattern) continue;
        if (topic->err) report_topic(surveyor, topic->topic, topic->err, &survey->trouble);
        if (missing) continue;
        if (topic->err) return survey->trouble.code;
        if (surveyor->topics.has_pattern) follow_topic(surveyor, topic->topic);
        if (topic->partition_cnt == 0) continue;
        rd_kafka_topic_partition_list_add_range(survey->ends, topic->topic, 0,
                                                topic->partition_cnt - 1);
    }
    if (!surveyor->topics.has_pattern && named < surveyor->handles.count) {
        return fr_kafka_client_fail(surveyor->client, RD_KAFKA_RESP_ERR__PARTIAL, &survey->trouble);
    }
    rd_kafka_topic_partition_list_sort(survey->ends, NULL, NULL);
    return FR_OK;
}

static fr_code find_partitions(fr_kafka_surveyor *surveyor, fr_micros patience, bool thorough,
                               fr_kafka_survey *survey) {
    rd_kafka_t *handle = fr_kafka_client_handle(surveyor->client);
    bool search = surveyor->topics.has_pattern &&
                  (thorough || !surveyor->searched_at ||
                   survey->at - surveyor->searched_at >= surveyor->config->discovery_interval);
    const rd_kafka_metadata_t *metadata = NULL;
    rd_kafka_resp_err_t code =
        rd_kafka_metadata(handle, search, NULL, &metadata, (int)(patience / FR_MILLISECOND));
    if (code) {
        survey->unreachable =
            code == RD_KAFKA_RESP_ERR__TRANSPORT && fr_kafka_client_has_errors(surveyor->client);
        return fr_kafka_client_fail(surveyor->client, code, &survey->trouble);
    }
    if (search) surveyor->searched_at = survey->at;
    fr_code rc = list_partitions(surveyor, metadata, survey);
    rd_kafka_metadata_destroy(metadata);
    char *cluster = rd_kafka_clusterid(handle, 0);
    /* The stored position is made of words. */
    if (cluster && *cluster && !strpbrk(cluster, " \n")) survey->cluster = fr_strdup(cluster);
    rd_kafka_mem_free(handle, cluster);
    return rc;
}

static bool same_partition(const rd_kafka_topic_partition_t *a,
                           const rd_kafka_topic_partition_t *b) {
    return a->partition == b->partition && fr_text_equal(a->topic, b->topic);
}

static bool same_ends(const rd_kafka_topic_partition_list_t *a,
                      const rd_kafka_topic_partition_list_t *b) {
    if (!a || a->cnt != b->cnt) return false;
    for (int i = 0; i < a->cnt; i++) {
        if (!same_partition(&a->elems[i], &b->elems[i])) return false;
        if (a->elems[i].offset != b->elems[i].offset) return false;
    }
    return true;
}

/* The first offset at or after each end's partition's `time`, or NULL if it cannot be had. */
static rd_kafka_topic_partition_list_t *offsets_at(fr_kafka_surveyor *surveyor,
                                                   const rd_kafka_topic_partition_list_t *ends,
                                                   fr_micros time, fr_micros patience) {
    rd_kafka_topic_partition_list_t *list = rd_kafka_topic_partition_list_copy(ends);
    fr_error ignored;
    if (fr_kafka_list_offsets(surveyor->client, list, time / FR_MILLISECOND, patience, &ignored) ==
        FR_OK) {
        return list;
    }
    fr_kafka_list_free(list);
    return NULL;
}

/* A topic can be deleted, made again and filled past our offset between two surveys, and this
 * librdkafka gives no topic id. But within one log, the first offset at or after a given time never
 * gets smaller, while in a new log it is near 0. */
static void audit(fr_kafka_surveyor *surveyor, fr_micros patience, fr_kafka_survey *survey) {
    const rd_kafka_topic_partition_list_t *ends = survey->ends;
    if (survey->at - surveyor->audited_at < AUDIT_INTERVAL) return;
    if (same_ends(surveyor->audited_ends, ends)) return;
    if (surveyor->floors) {
        rd_kafka_topic_partition_list_t *now =
            offsets_at(surveyor, ends, surveyor->audited_at, patience);
        if (!now) return;
        for (int i = 0; i < FR_MIN(now->cnt, surveyor->floors->cnt); i++) {
            const rd_kafka_topic_partition_t *found = &now->elems[i],
                                             *floor = &surveyor->floors->elems[i];
            if (same_partition(found, floor) && found->offset >= 0 &&
                found->offset < floor->offset) {
                survey->recreated = i;
            }
        }
        fr_kafka_list_free(now);
    }
    fr_kafka_list_free(surveyor->floors);
    fr_kafka_list_free(surveyor->audited_ends);
    surveyor->audited_at = survey->at;
    surveyor->audited_ends = rd_kafka_topic_partition_list_copy(ends);
    surveyor->floors = offsets_at(surveyor, ends, survey->at, patience);
    for (int i = 0; surveyor->floors && i < ends->cnt; i++) {
        rd_kafka_topic_partition_t *floor = &surveyor->floors->elems[i];
        if (floor->offset < 0) floor->offset = ends->elems[i].offset;
    }
}

fr_kafka_survey *fr_kafka_survey_take(fr_kafka_surveyor *surveyor, fr_micros patience,
                                      bool thorough) {
    fr_kafka_survey *survey = FR_NEW(fr_kafka_survey);
    survey->at = fr_source_now();
    survey->recreated = -1;
    survey->ends = rd_kafka_topic_partition_list_new(8);
    if (find_partitions(surveyor, patience, thorough, survey) == FR_OK &&
        fr_kafka_list_offsets(surveyor->client, survey->ends, RD_KAFKA_OFFSET_END, patience,
                              &survey->trouble) == FR_OK) {
        fr_kafka_client_forget_errors(surveyor->client);
        audit(surveyor, patience, survey);
    } else {
        fr_kafka_list_free(survey->ends);
        survey->ends = NULL;
    }
    return survey;
}
