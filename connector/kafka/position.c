#include "kafka/position.h"

#include <inttypes.h>
#include <string.h>

#include "core/text.h"

/* Lines of words, none of which can hold a space:
 *   kafka 1 <cluster, or -> <bound>
 *   <topic> <partition> <next> <stop> <anchor> <anchor hash> <lost> <replaced>    for each */
#define HEADING "kafka 1 "
#define MOST_HASHED_BYTES 4096

static bool next_number(char **line, int64_t *out) {
    const char *word = strsep(line, " ");
    return word && fr_parse_int(word, out);
}

static bool read_partition(fr_kafka_position *position, char *line) {
    enum { ID, NEXT, STOP, ANCHOR, HASH, LOST, REPLACED, FIELDS };
    const char *topic = strsep(&line, " ");
    int64_t field[FIELDS];
    for (size_t i = 0; i < FIELDS; i++) {
        if (!next_number(&line, &field[i])) return false;
    }
    fr_kafka_partition *partition =
        fr_kafka_position_add(position, topic, (int32_t)field[ID], field[NEXT]);
    partition->stop = field[STOP];
    partition->anchor = field[ANCHOR];
    partition->anchor_hash = (uint64_t)field[HASH];
    partition->lost = field[LOST];
    partition->replaced = field[REPLACED] != 0;
    return true;
}

static bool read_lines(fr_kafka_position *position, char *text) {
    if (!fr_text_starts(text, HEADING)) return false;
    char *line = strsep(&text, "\n") + strlen(HEADING);
    const char *cluster = strsep(&line, " ");
    int64_t bound = 0;
    if (!next_number(&line, &bound)) return false;
    position->started = true;
    position->cluster = fr_text_equal(cluster, "-") ? NULL : cluster;
    position->bound = (uint64_t)bound;
    while ((line = strsep(&text, "\n"))) {
        if (*line && !read_partition(position, line)) return false;
    }
    return true;
}

fr_code fr_kafka_position_read(fr_kafka_position *position, fr_bytes stored, fr_error *err) {
    position->arena = fr_arena_new();
    if (!stored.data) return FR_OK;
    if (read_lines(position, fr_arena_copy(position->arena, stored.data, stored.size)))
        return FR_OK;
    return fr_fail(err, FR_E_INVALID, "Use the release of freshet that wrote the data directory.",
                   "the table's stored Kafka position cannot be read");
}

void fr_kafka_position_write(const fr_kafka_position *position, fr_buffer *out) {
    fr_buffer_clear(out);
    fr_buffer_printf(out, HEADING "%s %" PRId64 "\n", position->cluster ? position->cluster : "-",
                     (int64_t)position->bound);
    FR_EACH (item, position->partitions) {
        const fr_kafka_partition *partition = *item;
        fr_buffer_printf(
            out, "%s %d %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 " %d\n",
            partition->topic, partition->id, partition->next, partition->stop, partition->anchor,
            (int64_t)partition->anchor_hash, partition->lost, partition->replaced);
    }
}

void fr_kafka_position_free(fr_kafka_position *position) {
    fr_arena_free(position->arena);
    *position = (fr_kafka_position){0};
}

fr_kafka_partition *fr_kafka_position_find(const fr_kafka_position *position, const char *topic,
                                           int32_t id, size_t *cursor) {
    size_t count = position->partitions.count;
    for (size_t tried = 0; tried < count; tried++) {
        size_t index = (*cursor + tried) % count;
        fr_kafka_partition *partition = position->partitions.items[index];
        if (partition->id != id || strcmp(partition->topic, topic) != 0) continue;
        *cursor = index;
        return partition;
    }
    return NULL;
}

fr_kafka_partition *fr_kafka_position_add(fr_kafka_position *position, const char *topic,
                                          int32_t id, int64_t next) {
    fr_kafka_partition *partition = FR_ARENA_NEW(position->arena, fr_kafka_partition);
    *partition = (fr_kafka_partition){
        .topic = fr_arena_strdup(position->arena, topic),
        .id = id,
        .name = fr_arena_printf(position->arena, "%s-%d", topic, id),
        .next = next,
        .stop = FR_KAFKA_NO_STOP,
        .anchor = -1,
        .earliest = FR_UNKNOWN,
        .end = FR_UNKNOWN,
    };
    FR_PUSH(position->arena, position->partitions, partition);
    return partition;
}

uint64_t fr_kafka_message_hash(const rd_kafka_message_t *message) {
    uint64_t hash = FR_HASH_START ^ (uint64_t)rd_kafka_message_timestamp(message, NULL);
    hash = fr_hash(hash, message->key, FR_MIN(message->key_len, MOST_HASHED_BYTES));
    return fr_hash(hash, message->payload, FR_MIN(message->len, MOST_HASHED_BYTES));
}
