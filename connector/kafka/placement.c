#include "kafka/placement.h"

#include <inttypes.h>
#include <string.h>

#include "core/text.h"
#include "kafka/properties.h"

#define PATIENCE (5 * FR_SECOND)
#define UNSAID (-1)
#define OTHER_LOG_HINT                                                                             \
    "To read the new log from its start, ALTER TABLE … SEEK TO EARLIEST KEEP ROWS, or REPLACE "  \
    "ROWS to drop what came from the old one."

typedef rd_kafka_topic_partition_list_t kafka_list;

/* The logs of the surveyed partitions. Each array has an entry for each of `ends`. */
typedef struct logs {
    const fr_kafka_place *place;
    const kafka_list *ends;
    int64_t *earliest;
    fr_arena *arena;
} logs;

uint64_t fr_kafka_bound_of(const fr_kafka_config *config) {
    const fr_kafka_edge *end = &config->end;
    if (end->mode == FR_KAFKA_WHOLE_LOG) return 0;
    uint64_t hash = FR_HASH_START + (uint64_t)end->mode;
    for (size_t i = 0; i < config->topics.count; i++) {
        hash = fr_hash(hash, config->topics.items[i], strlen(config->topics.items[i]) + 1);
    }
    if (config->topic_pattern)
        hash = fr_hash(hash, config->topic_pattern, strlen(config->topic_pattern));
    if (end->mode == FR_KAFKA_TIMESTAMP) hash ^= (uint64_t)end->timestamp_millis << 8;
    if (end->mode == FR_KAFKA_SPECIFIC) hash = fr_hash(hash, end->offsets, strlen(end->offsets));
    return hash;
}

bool fr_kafka_discovers(const fr_kafka_config *config) {
    return config->end.mode == FR_KAFKA_WHOLE_LOG && config->discovery_interval > 0;
}

static int64_t *new_offsets(const logs *all) {
    int64_t *offsets = fr_arena_alloc(all->arena, (size_t)all->ends->cnt + 1, sizeof *offsets);
    for (int i = 0; i < all->ends->cnt; i++) offsets[i] = UNSAID;
    return offsets;
}

/* `when` is as for fr_kafka_list_offsets, or RD_KAFKA_OFFSET_STORED for the group's. */
static fr_code ask(const logs *all, int64_t when, int64_t **out, fr_error *err) {
    kafka_list *list = rd_kafka_topic_partition_list_copy(all->ends);
    fr_code rc = when == RD_KAFKA_OFFSET_STORED
                     ? fr_kafka_group_offsets(all->place->client, list, PATIENCE, err)
                     : fr_kafka_list_offsets(all->place->client, list, when, PATIENCE, err);
    *out = new_offsets(all);
    for (int i = 0; rc == FR_OK && i < list->cnt; i++) {
        if (list->elems[i].offset >= 0) (*out)[i] = list->elems[i].offset;
    }
    fr_kafka_list_free(list);
    return rc;
}

/* With `held`, each offset must lie in its log. */
static fr_code find_given(const logs *all, const char *text, bool held, int64_t **out,
                          fr_error *err) {
    fr_kafka_offsets given;
    FR_TRY(fr_kafka_parse_offsets(all->place->config, text, all->arena, &given, err));
    *out = new_offsets(all);
    FR_EACH (offset, given) {
        const rd_kafka_topic_partition_t *end =
            rd_kafka_topic_partition_list_find(all->ends, offset->topic, offset->partition);
        if (!end) {
            return fr_fail(err, FR_E_INVALID, "Name partitions that the table reads.",
                           "there is no partition %s-%d", offset->topic, offset->partition);
        }
        size_t index = (size_t)(end - all->ends->elems);
        if (held && (offset->offset < all->earliest[index] || offset->offset > end->offset)) {
            fr_error_set(err, FR_E_INVALID, -1, NULL, "partition %s-%d has no offset %" PRId64,
                         offset->topic, offset->partition, offset->offset);
            return fr_error_hint(err, "Give one from %" PRId64 " to %" PRId64 ".",
                                 all->earliest[index], end->offset);
        }
        (*out)[index] = offset->offset;
    }
    return FR_OK;
}

/* The offsets that an edge names; UNSAID for a partition that the group or the text lacks. */
static fr_code find_edge(const logs *all, const fr_kafka_edge *edge, bool held, int64_t **out,
                         fr_error *err) {
    if (edge->mode == FR_KAFKA_GROUP) return ask(all, RD_KAFKA_OFFSET_STORED, out, err);
    if (edge->mode == FR_KAFKA_SPECIFIC) return find_given(all, edge->offsets, held, out, err);
    *out = new_offsets(all);
    if (edge->mode == FR_KAFKA_TIMESTAMP) FR_TRY(ask(all, edge->timestamp_millis, out, err));
    for (int i = 0; i < all->ends->cnt; i++) {
        if ((*out)[i] != UNSAID) continue;
        (*out)[i] =
            edge->mode == FR_KAFKA_WHOLE_LOG ? all->earliest[i] : all->ends->elems[i].offset;
    }
    return FR_OK;
}

static fr_code find_starts(const logs *all, int64_t **out, fr_error *err) {
    const fr_kafka_config *config = all->place->config;
    FR_TRY(find_edge(all, &config->start, true, out, err));
    fr_kafka_reset reset = fr_kafka_reset_policy(config);
    for (int i = 0; i < all->ends->cnt; i++) {
        const rd_kafka_topic_partition_t *end = &all->ends->elems[i];
        int64_t *start = &(*out)[i];
        if (*start >= all->earliest[i] &&
            (*start <= end->offset || config->start.mode != FR_KAFKA_GROUP))
            continue;
        if (reset == FR_KAFKA_RESET_NONE) {
            return fr_fail(err, FR_E_INVALID,
                           "Set 'properties.auto.offset.reset' or 'scan.startup.mode', or SEEK.",
                           "there is no offset to start partition %s-%d at", end->topic,
                           end->partition);
        }
        *start = reset == FR_KAFKA_RESET_LATEST ? end->offset : all->earliest[i];
    }
    return FR_OK;
}

/* Everything is asked before anything changes, so a failure leaves the position as it was. */
static fr_code settle(const logs *all, const char *cluster, fr_error *err) {
    const fr_kafka_config *config = all->place->config;
    fr_kafka_position *position = all->place->position;
    bool new_bound = position->bound != fr_kafka_bound_of(config);
    int64_t *starts = all->earliest, *stops = NULL;
    if (!position->started) FR_TRY(find_starts(all, &starts, err));
    if (new_bound && config->end.mode != FR_KAFKA_WHOLE_LOG) {
        FR_TRY(find_edge(all, &config->end, false, &stops, err));
    }
    if (new_bound)
        FR_EACH (item, position->partitions) (*item)->stop = FR_KAFKA_NO_STOP;
    size_t cursor = 0;
    for (int i = 0; i < all->ends->cnt; i++) {
        const rd_kafka_topic_partition_t *end = &all->ends->elems[i];
        fr_kafka_partition *partition =
            fr_kafka_position_find(position, end->topic, end->partition, &cursor);
        bool bounded_already = position->bound && !new_bound;
        if (!partition && bounded_already) continue;
        if (!partition)
            partition = fr_kafka_position_add(position, end->topic, end->partition, starts[i]);
        partition->earliest = all->earliest[i];
        if (!stops) continue;
        int64_t fallback = config->end.mode == FR_KAFKA_GROUP ? all->earliest[i] : end->offset;
        partition->stop = stops[i] == UNSAID ? fallback : stops[i];
    }
    if (!position->cluster) position->cluster = fr_arena_strdup(position->arena, cluster);
    position->bound = fr_kafka_bound_of(config);
    position->started = true;
    return FR_OK;
}

fr_code fr_kafka_fail_replaced(fr_kafka_partition *partition, const char *evidence, fr_error *err) {
    partition->replaced = true;
    return fr_fail(err, FR_E_GAP, OTHER_LOG_HINT,
                   "topic '%s' was re-created or cut short after partition %d had been read to "
                   "offset %" PRId64 "%s%s",
                   partition->topic, partition->id, partition->next, evidence ? ": " : "",
                   evidence ? evidence : "");
}

static bool is_other_cluster(const fr_kafka_position *position, const fr_kafka_survey *survey) {
    return position->cluster && survey->cluster &&
           !fr_text_equal(position->cluster, survey->cluster);
}

fr_code fr_kafka_check_cluster(const fr_kafka_place *place, const fr_kafka_survey *survey,
                               fr_error *err) {
    if (!is_other_cluster(place->position, survey)) return FR_OK;
    return fr_fail(err, FR_E_GAP, "Correct 'properties.bootstrap.servers'. " OTHER_LOG_HINT,
                   "%s is another Kafka cluster: its id is %s, and the stored offsets are from %s",
                   place->config->brokers, survey->cluster, place->position->cluster);
}

/* Kafka cannot take a partition away from a topic. */
static bool has_vanished(const logs *all, const fr_kafka_partition *partition) {
    return !rd_kafka_topic_partition_list_find(all->ends, partition->topic, partition->id) &&
           rd_kafka_topic_partition_list_find(all->ends, partition->topic, 0);
}

static fr_code check_logs(const logs *all, fr_error *err) {
    fr_kafka_position *position = all->place->position;
    FR_EACH (item, position->partitions) {
        if (!has_vanished(all, *item)) continue;
        return fr_kafka_fail_replaced(*item, "that partition no longer exists", err);
    }
    const char *gaps = "", *resume = "";
    size_t cursor = 0;
    for (int i = 0; i < all->ends->cnt; i++) {
        const rd_kafka_topic_partition_t *end = &all->ends->elems[i];
        fr_kafka_partition *partition =
            fr_kafka_position_find(position, end->topic, end->partition, &cursor);
        if (!partition || partition->handle) continue;
        partition->end = end->offset;
        if (partition->next > end->offset) {
            const char *evidence =
                fr_arena_printf(all->arena, "it now ends at %" PRId64, end->offset);
            return fr_kafka_fail_replaced(partition, evidence, err);
        }
        if (partition->replaced) return fr_kafka_fail_replaced(partition, NULL, err);
        if (partition->next >= FR_MIN(all->earliest[i], partition->stop)) continue;
        gaps = fr_arena_printf(all->arena, "%s%s%" PRId64 "-%" PRId64 " of %s", gaps,
                               *gaps ? ", " : "", partition->next, all->earliest[i] - 1,
                               partition->name);
        const char *topic = all->place->config->topics.count == 1
                                ? ""
                                : fr_arena_printf(all->arena, "topic:%s,", partition->topic);
        resume = fr_arena_printf(all->arena, "%s%s%spartition:%d,offset:%" PRId64, resume,
                                 *resume ? ";" : "", topic, partition->id, all->earliest[i]);
    }
    if (!*gaps) return FR_OK;
    fr_error_set(err, FR_E_GAP, -1, NULL, "Kafka deleted offsets %s before they were read", gaps);
    if (strlen(resume) > sizeof err->hint / 2) {
        return fr_error_hint(err,
                             "To go on without them, ALTER TABLE … SEEK TO EARLIEST REPLACE ROWS.");
    }
    return fr_error_hint(err, "To go on without them, ALTER TABLE … SEEK TO OFFSETS '%s'.", resume);
}

fr_code fr_kafka_place_partitions(const fr_kafka_place *place, const fr_kafka_survey *survey,
                                  fr_error *err) {
    logs all = {.place = place, .ends = survey->ends, .arena = fr_arena_new()};
    fr_code rc = ask(&all, RD_KAFKA_OFFSET_BEGINNING, &all.earliest, err);
    if (rc == FR_OK) rc = check_logs(&all, err);
    if (rc == FR_OK) rc = settle(&all, survey->cluster, err);
    fr_arena_free(all.arena);
    return rc;
}

static bool is_replaced_topic(const logs *all, const char *topic) {
    FR_EACH (item, all->place->position->partitions) {
        const fr_kafka_partition *partition = *item;
        if (!fr_text_equal(partition->topic, topic)) continue;
        const rd_kafka_topic_partition_t *end =
            rd_kafka_topic_partition_list_find(all->ends, topic, partition->id);
        if (partition->replaced || !end || partition->next > end->offset) return true;
    }
    return false;
}

/* Partitions that a re-created topic no longer has are forgotten, and reported as moved to 0. */
static void drop_vanished(const logs *all, fr_kafka_moves *moves) {
    fr_kafka_position *position = all->place->position;
    size_t kept = 0;
    FR_EACH (item, position->partitions) {
        if (has_vanished(all, *item)) {
            FR_PUSH(position->arena, *moves, (fr_seek_move){(*item)->name, FR_UNKNOWN, 0, true});
        } else {
            position->partitions.items[kept++] = *item;
        }
    }
    position->partitions.count = kept;
}

static void move_partitions(const logs *all, const int64_t *targets, bool other_cluster,
                            bool was_started, fr_kafka_moves *moves) {
    fr_kafka_position *position = all->place->position;
    size_t cursor = 0;
    bool other_log = false;
    for (int i = 0; i < all->ends->cnt; i++) {
        const rd_kafka_topic_partition_t *end = &all->ends->elems[i];
        /* The list is sorted, and a topic is judged before any of its partitions moves. */
        if (end->partition == 0) other_log = other_cluster || is_replaced_topic(all, end->topic);
        fr_kafka_partition *partition =
            fr_kafka_position_find(position, end->topic, end->partition, &cursor);
        if (!partition) continue;
        partition->end = end->offset;
        if (targets[i] == UNSAID) {
            partition->replaced |= other_cluster;
            continue;
        }
        FR_PUSH(position->arena, *moves,
                (fr_seek_move){partition->name, was_started ? partition->next : FR_UNKNOWN,
                               targets[i], other_log});
        if (!other_log && partition->next < all->earliest[i]) {
            partition->lost += all->earliest[i] - partition->next;
        }
        if (other_log || targets[i] != partition->next) partition->anchor = -1;
        partition->next = targets[i];
        partition->replaced = false;
    }
    drop_vanished(all, moves);
}

static fr_code seek_logs(logs *all, const fr_kafka_survey *survey, const fr_seek *seek,
                         fr_kafka_moves *moves, fr_error *err) {
    static const fr_kafka_mode modes[] = {[FR_SEEK_EARLIEST] = FR_KAFKA_WHOLE_LOG,
                                          [FR_SEEK_LATEST] = FR_KAFKA_LATEST,
                                          [FR_SEEK_TIMESTAMP] = FR_KAFKA_TIMESTAMP,
                                          [FR_SEEK_OFFSETS] = FR_KAFKA_SPECIFIC};
    fr_kafka_position *position = all->place->position;
    int64_t millis = FR_MAX(seek->timestamp + FR_MILLISECOND - 1, 0) / FR_MILLISECOND;
    fr_kafka_edge edge = {(int)modes[seek->to], millis, seek->offsets};
    int64_t *targets = NULL;
    FR_TRY(ask(all, RD_KAFKA_OFFSET_BEGINNING, &all->earliest, err));
    FR_TRY(find_edge(all, &edge, true, &targets, err));

    bool was_started = position->started, other_cluster = is_other_cluster(position, survey);
    /* The startup mode, which may be what stopped the table, matters only for what is left out. */
    bool names_all = true;
    for (int i = 0; i < all->ends->cnt; i++) names_all &= targets[i] != UNSAID;
    position->started |= names_all;
    if (other_cluster) position->cluster = NULL;
    FR_TRY(settle(all, survey->cluster, err));
    move_partitions(all, targets, other_cluster, was_started, moves);
    return FR_OK;
}

fr_code fr_kafka_seek(const fr_kafka_place *place, const fr_kafka_survey *survey,
                      const fr_seek *seek, fr_kafka_moves *moves, fr_error *err) {
    logs all = {.place = place, .ends = survey->ends, .arena = fr_arena_new()};
    fr_code rc = seek_logs(&all, survey, seek, moves, err);
    fr_arena_free(all.arena);
    return rc;
}
