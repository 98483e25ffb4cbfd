#include "ingest/source_time.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/text.h"
#include "store/marks.h"

/* For each partition: its three numbers, its name, and a NUL. */
#define TIME_MARK "source.time"
/* A source that has not reached its origin's end for this long has a backlog. */
#define CATCHING_UP (5 * FR_SECOND)

fr_source_time fr_source_time_get(fr_store *store, const fr_object *object, fr_arena *arena) {
    fr_source_time time = {.watermark = FR_NO_TIME, .last_row_at = fr_now()};
    fr_cell mark = fr_mark_get(store, fr_table_id(object->table), TIME_MARK, arena);
    for (char *at = (char *)mark.text; at && at < mark.text + mark.size; at += strlen(at) + 1) {
        fr_partition_time partition = {.watermark = strtoll(at, &at, 10)};
        partition.behind_since = strtoll(at, &at, 10);
        partition.idle = strtol(at, &at, 10) != 0;
        partition.name = at + 1;
        FR_PUSH(arena, time.partitions, partition);
    }
    return time;
}

/* One partition's watermark is the table's own. */
static bool needs_storing(const fr_source_time *time) {
    return time->partitions.count > 1;
}

void fr_source_time_put(fr_conn *conn, const fr_object *object, const fr_source_time *time) {
    if (time && !needs_storing(time)) return;
    fr_buffer out = {0};
    for (size_t i = 0; time && i < time->partitions.count; i++) {
        const fr_partition_time *partition = &time->partitions.items[i];
        fr_buffer_printf(&out, "%" PRId64 " %" PRId64 " %d ", partition->watermark,
                         partition->behind_since, partition->idle);
        fr_buffer_add(&out, partition->name, strlen(partition->name) + 1);
    }
    fr_mark_put(conn, fr_table_id(object->table), TIME_MARK, out.data, out.size);
    fr_buffer_free(&out);
}

bool fr_source_time_differs(const fr_source_time *a, const fr_source_time *b) {
    if (!needs_storing(b)) return false;
    if (a->partitions.count != b->partitions.count) return true;
    for (size_t i = 0; i < a->partitions.count; i++)
        if (a->partitions.items[i].behind_since != b->partitions.items[i].behind_since ||
            a->partitions.items[i].idle != b->partitions.items[i].idle)
            return true;
    return false;
}

/* Partitions mostly keep their places, so the search starts at `guess`. NULL if there is none. */
static fr_partition_time *find(const fr_source_time *time, const char *name, size_t guess) {
    for (size_t i = 0; i < time->partitions.count; i++) {
        fr_partition_time *partition =
            &time->partitions.items[(guess + i) % time->partitions.count];
        if (strcmp(partition->name, name) == 0) return partition;
    }
    return NULL;
}

static bool is_at_end(const fr_load *load, size_t index) {
    if (load->trouble.code != FR_OK) return false;
    if (load->complete_at != FR_UNKNOWN) return true;
    const fr_partition *partition =
        index < load->partitions.count ? &load->partitions.items[index] : NULL;
    return partition && partition->end != FR_UNKNOWN && partition->position >= partition->end;
}

static bool has_backlog(const fr_partition *partition) {
    return partition->position != FR_UNKNOWN && partition->position < partition->end;
}

static void list_partitions(const fr_source_time *before, const fr_load *load, fr_arena *arena,
                            fr_source_time *after) {
    size_t listed = load->partitions.count;
    for (size_t i = 0; i < (listed ? listed : before->partitions.count); i++) {
        const char *name =
            listed ? load->partitions.items[i].name : before->partitions.items[i].name;
        const fr_partition_time *known = find(before, name, i);
        fr_partition_time partition = known ? *known : (fr_partition_time){.watermark = FR_NO_TIME};
        partition.name = fr_arena_strdup(arena, name);
        if (listed && has_backlog(&load->partitions.items[i]) && load->complete_at == FR_UNKNOWN)
            partition.idle = false;
        FR_PUSH(arena, after->partitions, partition);
    }
    if (after->partitions.count == 0) FR_PUSH(arena, after->partitions, {"", FR_NO_TIME});
}

static fr_micros least_awake(const fr_source_time *time) {
    fr_micros least = INT64_MAX;
    FR_EACH (partition, time->partitions)
        if (!partition->idle) least = FR_MIN(least, partition->watermark);
    return least == INT64_MAX ? FR_NO_TIME : least;
}

/* Files are read one after another, as one partition, whatever their rows say that they are from.
 */
static fr_partition_time **owners_of_names(const fr_load *load, const fr_source_time *time) {
    fr_partition_time **owners = fr_alloc(load->partition_names.count + 1, sizeof *owners);
    size_t guess = 0;
    for (size_t i = 0; i < load->partition_names.count; i++) {
        owners[i] =
            time->partitions.count == 1 ? NULL : find(time, load->partition_names.items[i], guess);
        if (!owners[i]) owners[i] = time->partitions.items;
        guess = (size_t)(owners[i] - time->partitions.items);
        owners[i]->idle = false;
        owners[i]->behind_since = 0;
    }
    return owners;
}

static void take_rows(const fr_load *load, fr_micros *marks, fr_source_time *time) {
    fr_partition_time **owners = owners_of_names(load, time);
    fr_micros least = least_awake(time);
    for (size_t row = 0; row < load->rows->rows; row++) {
        fr_partition_time *partition = owners[load->sources[row].partition];
        fr_micros vouched = marks[row];
        marks[row] = time->watermark;
        if (vouched <= partition->watermark) continue;
        bool held_back = partition->watermark == least;
        partition->watermark = vouched;
        if (held_back) least = least_awake(time);
        if (!load->snapshotting) time->watermark = FR_MAX(time->watermark, least);
    }
    free((void *)owners);
}

/* A partition is idle once it has been behind another for the timeout, with nothing to read. One
 * that has never had a row is so as soon as the source has caught up with the others' backlog. */
static void find_idle_partitions(const fr_load *load, fr_micros now, fr_source_time *time) {
    fr_micros timeout = load->plan->options.idle_timeout, furthest = FR_NO_TIME;
    bool catches_up = !time->has_caught_up && load->complete_at != FR_UNKNOWN;
    time->has_caught_up |= catches_up;
    FR_EACH (partition, time->partitions) furthest = FR_MAX(furthest, partition->watermark);
    for (size_t i = 0; i < time->partitions.count && timeout > 0; i++) {
        fr_partition_time *partition = &time->partitions.items[i];
        if (partition->watermark == furthest) continue;
        if (!partition->behind_since) partition->behind_since = now;
        bool is_empty = catches_up && partition->watermark == FR_NO_TIME;
        partition->idle |=
            is_at_end(load, i) && (is_empty || now - partition->behind_since >= timeout);
    }
}

/* A whole table is idle only by a timeout that it was given: its next rows may then be late. */
static bool is_idle(const fr_load *load, fr_micros now, const fr_source_time *time) {
    const fr_source_plan *plan = load->plan;
    bool idle = fr_settings_get(&plan->object->options, FR_OPTION_IDLE_TIMEOUT) &&
                plan->options.idle_timeout > 0 &&
                now - time->last_row_at >= plan->options.idle_timeout;
    for (size_t i = 0; i < time->partitions.count; i++) idle = idle && is_at_end(load, i);
    return idle;
}

fr_source_time fr_source_time_after(const fr_source_time *before, const fr_load *load,
                                    fr_micros *marks, fr_arena *arena) {
    fr_micros now = fr_now();
    const fr_table *table = load->plan->object->table;
    fr_progress progress = fr_table_progress(table);
    fr_source_time after = *before;
    after.partitions = ((fr_source_time){0}).partitions;
    after.watermark = progress.ended || load->snapshotting ? FR_NO_TIME : progress.watermark;
    list_partitions(before, load, arena, &after);
    if (load->rows->rows > 0) {
        take_rows(load, marks, &after);
        after.last_row_at = now;
    }
    if (load->snapshotting) return after;
    find_idle_partitions(load, now, &after);
    after.watermark = FR_MAX(after.watermark, least_awake(&after));
    after.idle = is_idle(load, now, &after);
    if (after.idle) after.watermark = FR_MAX(after.watermark, fr_table_peers_watermark(table));
    return after;
}

bool fr_source_is_ahead(fr_store *store, const fr_source_plan *plan) {
    const char *group = plan->options.alignment_group;
    if (!group) return false;
    fr_micros now = fr_now(), own = fr_table_progress(plan->object->table).watermark;
    const fr_catalog *catalog = fr_catalog_acquire(store);
    bool ahead = false;
    FR_EACH (each, catalog->objects) {
        const fr_object *other = *each;
        if (!fr_object_is_raw(other) || other->suspended || other->id == plan->object->id ||
            !fr_settings_get(&other->properties, FR_PROPERTY_WATERMARK_COLUMN) ||
            !fr_text_equal(fr_settings_get(&other->options, FR_OPTION_ALIGNMENT_GROUP), group))
            continue;
        fr_progress progress = fr_table_progress(other->table);
        ahead |= progress.data_timestamp < now - CATCHING_UP &&
                 own > fr_time_plus(progress.watermark, plan->options.most_drift);
    }
    fr_catalog_release(catalog);
    return ahead;
}
