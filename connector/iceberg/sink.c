/* The Iceberg sink: ranges gather until it is time for a snapshot. */
#include "iceberg/iceberg.h"

#include <stdlib.h>

#include "iceberg/changes.h"
#include "iceberg/commit.h"
#include "iceberg/compaction.h"

typedef struct iceberg_sink {
    fr_ice_table *table;
    fr_ice_changes *changes;
    char cursor[FR_CURSOR_SIZE]; /* of the last range since the last commit, or "" */
    fr_micros due_at;            /* at first, at once */
} iceberg_sink;

static fr_code iceberg_open(const fr_sink_setup *setup, void **sink, fr_error *err) {
    fr_ice_table *table = NULL;
    FR_TRY(fr_ice_table_open(setup, &table, err));
    iceberg_sink *self = FR_NEW(iceberg_sink);
    *self = (iceberg_sink){table, fr_ice_changes_new(table), .due_at = fr_monotonic()};
    *sink = self;
    return FR_OK;
}

static fr_code iceberg_write(void *sink, const fr_batch *batch, fr_error *err) {
    return fr_ice_changes_add(((iceberg_sink *)sink)->changes, batch, err);
}

static fr_code iceberg_tick(void *sink, bool flush, fr_error *err) {
    iceberg_sink *self = sink;
    fr_ice_table *table = self->table;
    if (!*self->cursor || (!flush && fr_monotonic() < self->due_at)) return FR_OK;
    self->due_at = fr_monotonic() + table->config->commit_interval;
    FR_TRY(fr_ice_changes_settle(self->changes, err));
    FR_TRY(fr_ice_commit(table, self->cursor, err));
    fr_sink_completed(table->setup->host, self->cursor);
    *self->cursor = '\0';
    return fr_ice_compact(table, err);
}

static fr_code iceberg_end(void *sink, const fr_sink_range *range, fr_error *err) {
    iceberg_sink *self = sink;
    fr_text_copy(self->cursor, sizeof self->cursor, range->to);
    return iceberg_tick(sink, false, err);
}

static void iceberg_close(void *sink) {
    iceberg_sink *self = sink;
    fr_ice_changes_free(self->changes);
    fr_ice_table_close(self->table);
    free(self);
}

static fr_sink_input accepts(const fr_connector_table *table) {
    return table->primary_key.count > 0 ? FR_SINK_UPSERTS : FR_SINK_CHANGES;
}

static const fr_sink iceberg = {
    .struct_size = sizeof(fr_sink),
    .flags = FR_SINK_PARTITIONS,
    .open = iceberg_open,
    .write = iceberg_write,
    .end = iceberg_end,
    .close = iceberg_close,
    .tick = iceberg_tick,
    .check = fr_ice_check,
    .accepts = accepts,
};

const fr_connector fr_iceberg_connector = {
    .abi_version = FR_CONNECTOR_ABI,
    .struct_size = sizeof(fr_connector),
    .name = "iceberg",
    .help = "Writes an Apache Iceberg table in a folder or in S3, with updates and deletes; "
            "exactly once.",
    .options = fr_ice_options,
    .config_size = sizeof(fr_ice_config),
    .sink = &iceberg,
};
