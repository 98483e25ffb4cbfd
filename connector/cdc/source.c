/* The callbacks of a change-capture source. */
#include "cdc/state.h"

#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/text.h"

#define LEAST_PROBE_INTERVAL (20 * FR_MILLISECOND)
/* How often a place is stored that only other tables' transactions have moved. */
#define IDLE_STORE_INTERVAL (2 * FR_SECOND)
enum { MESSAGES_A_TURN = 20000 };

static void open_table(fr_cdc *cdc, fr_cdc_table *table, const fr_source_setup *setup,
                       size_t index) {
    const fr_connector_table *definition = &setup->tables[index];
    *table = (fr_cdc_table){.cdc = cdc,
                            .index = index,
                            .definition = definition,
                            .options = definition->config,
                            .filter = fr_cdc_filter_new(definition->config),
                            .high_mark = FR_UNKNOWN,
                            .may_have_new_shards = true,
                            .changes = fr_batch_new(&definition->schema)};
    for (size_t column = 0; column < definition->schema.count; column++)
        if (fr_cdc_is_key(definition, column)) FR_PUSH(cdc->arena, table->key_columns, column);
    fr_cdc_position_read(table, setup->positions[index]);
}

fr_code fr_cdc_open(const fr_cdc_driver *driver, const fr_source_setup *setup, void **source) {
    fr_cdc *cdc = *source = FR_NEW(fr_cdc);
    *cdc = (fr_cdc){.driver = driver,
                    .host = setup->host,
                    .arena = fr_arena_new(),
                    .place.mark = FR_UNKNOWN,
                    .probe = {FR_UNKNOWN, FR_UNKNOWN, FR_UNKNOWN},
                    .complete_at = FR_UNKNOWN,
                    .must_store = true};
    if (pipe2(cdc->wake_pipe, O_CLOEXEC | O_NONBLOCK) != 0) abort();
    cdc->tables.count = setup->table_count;
    cdc->tables.items = fr_arena_alloc(cdc->arena, setup->table_count, sizeof(fr_cdc_table));
    for (size_t i = 0; i < setup->table_count; i++)
        open_table(cdc, &cdc->tables.items[i], setup, i);
    return FR_OK;
}

void fr_cdc_close(void *source) {
    fr_cdc *cdc = source;
    fr_cdc_snapshot_stop(cdc);
    if (cdc->session) cdc->driver->disconnect(cdc->session);
    FR_EACH (table, cdc->tables) {
        fr_cdc_drop_shards(table);
        fr_cdc_filter_free(table->filter);
        fr_batch_free(table->changes);
        fr_buffer_free(&table->start.witness);
        fr_buffer_free(&table->position);
    }
    fr_key_set_clear(&cdc->touched);
    fr_buffer_free(&cdc->place.witness);
    fr_buffer_free(&cdc->key);
    fr_buffer_free(&cdc->other_key);
    fr_buffer_free(&cdc->partition_name);
    close(cdc->wake_pipe[0]);
    close(cdc->wake_pipe[1]);
    fr_arena_free(cdc->arena);
    free(cdc);
}

void fr_cdc_wake(void *source) {
    /* A full pipe wakes the reader just as well. */
    (void)!write(((const fr_cdc *)source)->wake_pipe[1], "", 1);
}

bool fr_cdc_is_stopping(const fr_cdc *cdc) {
    return fr_source_is_stopping(cdc->host);
}

/* Starts at the table that is furthest behind. That one is not whole until it is level with the
 * others, since a transaction would show in them alone. */
static fr_code open_log(fr_cdc *cdc, fr_error *err) {
    const fr_cdc_place *first = &cdc->tables.items->start;
    int64_t furthest = FR_UNKNOWN;
    FR_EACH (table, cdc->tables) {
        const fr_cdc_place *start = &table->start;
        if (start->mark < first->mark || (start->mark == first->mark && fr_cdc_witness(start)))
            first = start;
        if (table->is_whole && fr_cdc_witness(start)) furthest = FR_MAX(furthest, start->mark);
    }
    FR_EACH (table, cdc->tables) {
        if (!table->is_whole || table->start.mark >= furthest) continue;
        table->is_whole = false;
        table->high_mark = furthest;
    }
    fr_cdc_place_set(&cdc->place, first->mark, fr_cdc_witness(first));
    cdc->is_log_open = cdc->must_store = true;
    return cdc->driver->open_log(cdc->session, first->mark, fr_cdc_witness(first), err);
}

static bool needs_high_mark(const fr_cdc_table *table) {
    return !table->is_whole && table->high_mark == FR_UNKNOWN && !fr_cdc_has_chunks(table);
}

static fr_micros next_probe(const fr_cdc *cdc, const fr_poll *poll) {
    bool is_awaited = poll->wanted_at > cdc->probed_at;
    FR_EACH (table, cdc->tables) is_awaited |= needs_high_mark(table);
    if (is_awaited) return 0;
    fr_micros interval = fr_cdc_snapshot_is_held(cdc) ? 0 : poll->probe_interval;
    return cdc->probed_at + FR_MAX(interval, LEAST_PROBE_INTERVAL);
}

static fr_code probe_if_due(fr_cdc *cdc, const fr_poll *poll, fr_error *err) {
    fr_micros now = fr_source_now();
    if (now < next_probe(cdc, poll)) return FR_OK;
    fr_cdc_probe probe = {FR_UNKNOWN, FR_UNKNOWN, FR_UNKNOWN};
    FR_TRY(cdc->driver->probe(cdc->session, cdc->snapshot != NULL, &probe, err));
    probe.visible = FR_MAX(probe.visible, cdc->probe.visible);
    cdc->probe = probe;
    cdc->probed_at = now;
    FR_EACH (table, cdc->tables)
        if (needs_high_mark(table)) table->high_mark = probe.end;
    cdc->sighting_count = FR_MIN(cdc->sighting_count + 1, FR_CDC_SIGHTINGS);
    cdc->sightings[cdc->sighting_count - 1] = (fr_cdc_sighting){probe.end, now};
    return FR_OK;
}

static bool has_shards_to_find(const fr_cdc *cdc) {
    FR_EACH (table, cdc->tables)
        if (table->step != FR_CDC_GO_ON || table->may_have_new_shards) return true;
    return false;
}

static fr_code read_log(fr_cdc *cdc, size_t most_rows, bool *idle, fr_error *err) {
    for (size_t count = 0; count < MESSAGES_A_TURN && !*idle && cdc->emitted < most_rows; count++) {
        int64_t before = cdc->place.mark;
        FR_TRY(cdc->driver->read_log(cdc->session, idle, err));
        /* Between two transactions, so that no open one holds a shard that goes. */
        if (cdc->place.mark != before && has_shards_to_find(cdc))
            FR_TRY(fr_cdc_find_shards(cdc, err));
    }
    return FR_OK;
}

static void note_progress(fr_cdc *cdc, fr_poll *poll) {
    size_t reached = 0;
    while (reached < cdc->sighting_count && cdc->sightings[reached].mark <= cdc->place.mark)
        poll->complete_at = cdc->sightings[reached++].time;
    cdc->sighting_count -= reached;
    memmove(cdc->sightings, cdc->sightings + reached, cdc->sighting_count * sizeof *cdc->sightings);
    /* Whoever waited may stop the agent next, and the log may then be purged up to here. */
    cdc->must_store |= cdc->complete_at < poll->wanted_at && poll->complete_at >= poll->wanted_at;
    cdc->complete_at = FR_MAX(cdc->complete_at, poll->complete_at);
    FR_EACH (table, cdc->tables) {
        if (table->is_whole || table->step != FR_CDC_GO_ON || table->high_mark == FR_UNKNOWN ||
            cdc->place.mark < FR_MAX(table->high_mark, table->ahead_until))
            continue;
        table->is_whole = cdc->must_store = true;
        /* Its data timestamp starts here, even if no probe has just been reached. */
        poll->complete_at = cdc->complete_at;
        fr_source_log(cdc->host, table->index, "the table is whole");
    }
}

static bool has_ended(const fr_cdc *cdc) {
    const fr_cdc_table *table = cdc->tables.items;
    return table->is_whole && fr_cdc_is_bounded(table->definition);
}

static void wait_for_news(const fr_cdc *cdc, const fr_poll *asked) {
    fr_micros wait = FR_MIN(asked->longest_wait, next_probe(cdc, asked) - fr_source_now());
    struct pollfd watched[] = {{cdc->wake_pipe[0], POLLIN},
                               {cdc->driver->log_descriptor(cdc->session), POLLIN}};
    if (wait > 0)
        poll(watched, FR_COUNT(watched), (int)((wait + FR_MILLISECOND - 1) / FR_MILLISECOND));
    char bytes[256];
    (void)!read(cdc->wake_pipe[0], bytes, sizeof bytes);
}

static fr_code advance(fr_cdc *cdc, fr_poll *poll, fr_error *err) {
    if (!cdc->is_log_open) {
        FR_TRY(cdc->driver->connect(cdc, cdc->tables.items->options, &cdc->session, err));
        FR_TRY(fr_cdc_find_shards(cdc, err));
        FR_TRY(open_log(cdc, err));
    }
    bool idle = false;
    FR_TRY(read_log(cdc, poll->most_messages, &idle, err));
    FR_TRY(fr_cdc_snapshot_advance(cdc, cdc->emitted + poll->most_messages, err));
    FR_TRY(probe_if_due(cdc, poll, err));
    note_progress(cdc, poll);
    if (idle && cdc->emitted == 0 && poll->complete_at == FR_UNKNOWN && !has_ended(cdc) &&
        !fr_cdc_snapshot_has_news(cdc))
        wait_for_news(cdc, poll);
    return FR_OK;
}

static void explain_gap(fr_cdc *cdc, fr_error *err) {
    fr_buffer statements = {0};
    size_t behind = 0;
    FR_EACH (table, cdc->tables) {
        if (table->start.mark > cdc->place.mark) continue;
        cdc->blamed = behind++ == 0 ? table : NULL;
        fr_buffer_printf(&statements, " ALTER TABLE %s SEEK TO SNAPSHOT;", table->definition->name);
    }
    fr_error_hint(err, "Take a new snapshot, of which only what differs is written:%s",
                  fr_buffer_str(&statements));
    fr_buffer_free(&statements);
}

fr_code fr_cdc_poll(void *source, fr_poll *poll, fr_error *err) {
    fr_cdc *cdc = source;
    cdc->emitted = 0;
    fr_code rc = has_ended(cdc) ? FR_OK : advance(cdc, poll, err);
    poll->ended = has_ended(cdc);
    if (rc == FR_OK) return FR_OK;
    poll->in_transaction = cdc->is_torn;
    cdc->must_store = true;
    /* The server keeps no log for a snapshot alone, so one that was broken off starts again. */
    if (rc == FR_E_GAP && fr_cdc_is_bounded(cdc->tables.items->definition)) {
        cdc->tables.items->step = FR_CDC_SNAPSHOT;
        err->retryable = true;
    } else if (rc == FR_E_GAP) {
        explain_gap(cdc, err);
    }
    if (!cdc->blamed || cdc->tables.count == 1) return rc;
    /* Nothing reads a table that is not whole, so the others can go on without it. */
    if (!cdc->blamed->is_whole) {
        fr_source_fail_alone(cdc->host, cdc->blamed->index);
        return rc;
    }
    return fr_error_context(err, "the log cannot be read on for table %s",
                            cdc->blamed->definition->name);
}

static void write_positions(fr_cdc *cdc) {
    fr_micros now = fr_source_now();
    bool has_moved = cdc->place.mark != cdc->stored_mark;
    if (!cdc->must_store && !(has_moved && now - cdc->stored_at >= IDLE_STORE_INTERVAL)) return;
    FR_EACH (table, cdc->tables) fr_cdc_position_write(table);
    cdc->must_store = false;
    cdc->stored_mark = cdc->place.mark;
    cdc->stored_at = now;
}

void fr_cdc_checkpoint(void *source, fr_checkpoint *out) {
    fr_cdc *cdc = source;
    /* All at once, since tables whose places differ are taken to be apart. */
    if (out->table == 0) write_positions(cdc);
    const fr_cdc_table *table = &cdc->tables.items[out->table];
    if (table->position.size > 0)
        out->position = (fr_bytes){table->position.data, table->position.size};
    out->snapshotting = !table->is_whole;
    const fr_cdc_place *place = fr_cdc_place_of(table);
    if (place->mark != FR_UNKNOWN) {
        fr_buffer_clear(&cdc->partition_name);
        int64_t offset =
            cdc->driver->show_mark(place->mark, fr_cdc_witness(place), &cdc->partition_name);
        cdc->partition = (fr_partition){fr_buffer_str(&cdc->partition_name), NULL, offset,
                                        FR_UNKNOWN, FR_UNKNOWN};
        out->partitions = &cdc->partition;
        out->partition_count = 1;
    }
    if (table->step == FR_CDC_GO_ON && fr_cdc_has_chunks(table)) {
        fr_source_set_fact(cdc->host, out->table, FR_FACT_SNAPSHOT_ROWS, table->rows_read);
        fr_source_set_fact(cdc->host, out->table, FR_FACT_SNAPSHOT_EXPECTED_ROWS,
                           table->rows_expected);
    }
    fr_source_set_fact(cdc->host, out->table, FR_FACT_NULLED_VALUES, table->nulled);
    fr_source_set_fact(cdc->host, out->table, FR_FACT_RETAINED_LOG_BYTES,
                       cdc->probe.retained_bytes);
}

void fr_cdc_committed(void *source, fr_bytes position) {
    const fr_cdc *cdc = source;
    if (!cdc->driver->confirm || !cdc->is_log_open) return;
    int64_t mark = fr_cdc_position_reader(position);
    if (mark != FR_UNKNOWN) cdc->driver->confirm(cdc->session, mark);
}

fr_code fr_cdc_seek(void *source, const fr_seek *seek, const fr_seek_move **moves, size_t *count,
                    fr_error *err) {
    fr_cdc_table *table = ((fr_cdc *)source)->tables.items;
    *moves = NULL;
    *count = 0;
    if (seek->to != FR_SEEK_SNAPSHOT && seek->to != FR_SEEK_LATEST) {
        return fr_fail(err, FR_E_UNSUPPORTED,
                       "SEEK TO SNAPSHOT reads the table again, and stores what differs. SEEK TO "
                       "LATEST goes on without the changes that were missed.",
                       "old changes cannot be read again over newer rows");
    }
    if (seek->to == FR_SEEK_LATEST &&
        (table->step == FR_CDC_SNAPSHOT || fr_cdc_has_chunks(table))) {
        return fr_fail(err, FR_E_CONFLICT, "Use SEEK TO SNAPSHOT.",
                       "table %s has only part of its snapshot", table->definition->name);
    }
    table->step = seek->to == FR_SEEK_SNAPSHOT ? FR_CDC_SNAPSHOT : FR_CDC_SKIP;
    table->start.mark = FR_UNKNOWN;
    fr_cdc_drop_shards(table);
    return FR_OK;
}
