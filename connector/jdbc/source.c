/* The bounded source: one query, so that its rows are of one moment. If it is broken off it starts
 * again, and nothing downstream has seen its rows. */
#include "jdbc/remote.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WHOLE "whole"

typedef struct table_reader {
    fr_source_host *host;
    fr_jdbc_remote remote;
    bool has_old_rows, is_whole;
    int64_t rows, started_at;
    char position[48];
} table_reader;

static bool is_stopping(const void *host) {
    return fr_source_is_stopping(host);
}

static fr_code open_source(const fr_source_setup *setup, void **source, fr_error *err) {
    (void)err;
    fr_bytes position = setup->position;
    table_reader *reader = *source = FR_NEW(table_reader);
    *reader = (table_reader){.host = setup->host,
                             .remote = {setup->tables, is_stopping, setup->host},
                             .has_old_rows = position.data != NULL,
                             .is_whole = position.data && position.size == strlen(WHOLE) &&
                                         memcmp(position.data, WHOLE, position.size) == 0,
                             .started_at = FR_UNKNOWN};
    return FR_OK;
}

static fr_code start(table_reader *reader, fr_error *err) {
    fr_jdbc_remote *remote = &reader->remote;
    FR_TRY(fr_jdbc_open(remote, err));
    const fr_jdbc_config *config = remote->config;
    const char *condition = "true";
    if (config->bounded_column) {
        size_t column = fr_jdbc_column_named(remote, config->bounded_column);
        condition =
            fr_arena_printf(remote->arena, "%s BETWEEN %" PRId64 " AND %" PRId64,
                            remote->columns[column].sql, config->lower_bound, config->upper_bound);
    }
    reader->started_at = fr_source_now();
    FR_TRY(remote->dialect->select(remote, condition, err));
    if (!reader->has_old_rows) return FR_OK;
    if (remote->table->primary_key.count > 0)
        fr_source_begin_snapshot(reader->host, 0);
    else
        fr_source_truncate(reader->host, 0);
    return FR_OK;
}

static fr_code read_row(table_reader *reader, fr_error *err) {
    fr_batch *rows = fr_source_batch(reader->host, 0);
    size_t before = rows->rows;
    bool ended = false;
    fr_code rc = reader->remote.dialect->next(&reader->remote, rows, &ended, err);
    if (rc != FR_OK) fr_batch_truncate(rows, before);
    FR_TRY(rc);
    reader->is_whole = ended;
    if (ended) return FR_OK;
    const fr_message about = {.partition = reader->remote.config->table, .offset = reader->rows++};
    return fr_source_emit_rows(reader->host, 0, &about, err);
}

static fr_code poll_source(void *source, fr_poll *poll, fr_error *err) {
    table_reader *reader = source;
    if (!reader->is_whole && !reader->remote.client) FR_TRY(start(reader, err));
    for (size_t count = 0; count < poll->most_messages && !reader->is_whole; count++)
        FR_TRY(read_row(reader, err));
    poll->ended = reader->is_whole;
    if (reader->is_whole) poll->complete_at = reader->started_at;
    return FR_OK;
}

static void checkpoint(void *source, fr_checkpoint *out) {
    table_reader *reader = source;
    out->snapshotting = !reader->is_whole;
    if (!reader->is_whole && !reader->has_old_rows && reader->rows == 0) return;
    snprintf(reader->position, sizeof reader->position, "%" PRId64 " %" PRId64, reader->started_at,
             reader->rows);
    const char *position = reader->is_whole ? WHOLE : reader->position;
    out->position = (fr_bytes){position, strlen(position)};
    if (!reader->is_whole) fr_source_set_fact(reader->host, 0, FR_FACT_SNAPSHOT_ROWS, reader->rows);
    fr_source_set_fact(reader->host, 0, FR_FACT_NULLED_VALUES, reader->remote.nulled);
}

static fr_code seek_source(void *source, const fr_seek *seek, const fr_seek_move **moves,
                           size_t *count, fr_error *err) {
    *moves = NULL;
    *count = 0;
    if (seek->to != FR_SEEK_SNAPSHOT) {
        return fr_fail(err, FR_E_UNSUPPORTED, "SEEK TO SNAPSHOT reads the table again.",
                       "a jdbc table has no log to move in");
    }
    ((table_reader *)source)->is_whole = false;
    return FR_OK;
}

static void close_source(void *source) {
    fr_jdbc_close(&((table_reader *)source)->remote);
    free(source);
}

static bool is_bounded(const fr_connector_table *table) {
    (void)table;
    return true;
}

const fr_source fr_jdbc_source = {
    .struct_size = sizeof(fr_source),
    .flags = FR_SOURCE_SNAPSHOTS,
    .open = open_source,
    .poll = poll_source,
    .checkpoint = checkpoint,
    .close = close_source,
    .seek = seek_source,
    .is_bounded = is_bounded,
};
