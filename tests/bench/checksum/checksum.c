/* A sink plugin that adds up a hash of every change, exactly as ChecksumSink.java does in Flink,
 * and at its close appends "ROWS SUM" to the file that 'path' names. */
#include <freshet/sink.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct checksum_config {
    const char *path;
} checksum_config;

static const fr_option options[] = {
    {.name = "path",
     .flags = FR_OPT_REQUIRED | FR_OPT_PATH,
     .offset = offsetof(checksum_config, path),
     .help = "The file for the totals."},
    {0},
};

typedef struct checksum {
    fr_sink_host *host;
    FILE *file;
    int64_t rows;
    uint64_t sum;
} checksum;

static uint64_t number_of(const fr_vector *column, size_t row) {
    if (column->states[row] != FR_VALUE_SET) return UINT64_MAX;
    if (column->type->kind == FR_DATA_TIMESTAMP)
        return (uint64_t)(FR_VECTOR_GET(column, int64_t, row) / 1000);
    if (column->type->kind != FR_DATA_STRING) return (uint64_t)fr_vector_integer(column, row);
    fr_bytes text = fr_vector_string(column, row);
    if (text.size == 0) return 0;
    return text.size << 16 | (uint8_t)text.data[0] << 8 | (uint8_t)text.data[text.size - 1];
}

static fr_code checksum_write(void *state, const fr_batch *batch, fr_error *err) {
    (void)err;
    checksum *sink = state;
    for (size_t row = 0; row < batch->rows; row++) {
        uint64_t hash = 0;
        for (size_t column = 0; column < batch->schema.count; column++) {
            hash = (hash + number_of(&batch->columns[column], row)) * 0x9E3779B97F4A7C15U;
            hash ^= hash >> 29;
        }
        sink->rows += fr_row_goes(batch, row) ? -1 : 1;
        sink->sum += fr_row_goes(batch, row) ? -hash : hash;
    }
    return FR_OK;
}

static fr_code checksum_open(const fr_sink_setup *setup, void **out, fr_error *err) {
    const checksum_config *config = setup->table->config;
    checksum *sink = calloc(1, sizeof *sink);
    if (sink) *sink = (checksum){.host = setup->host, .file = fopen(config->path, "a")};
    if (!sink || !sink->file) {
        free(sink);
        return fr_connector_fail(err, FR_E_IO, NULL, "cannot write %s", config->path);
    }
    *out = sink;
    return FR_OK;
}

static fr_code checksum_end(void *state, const fr_sink_range *range, fr_error *err) {
    (void)err;
    fr_sink_completed(((checksum *)state)->host, range->to);
    return FR_OK;
}

static void checksum_close(void *state) {
    checksum *sink = state;
    fprintf(sink->file, "%" PRId64 " %" PRIu64 "\n", sink->rows, sink->sum);
    fclose(sink->file);
    free(sink);
}

static fr_sink_input accepts(const fr_connector_table *table) {
    (void)table;
    return FR_SINK_CHANGES;
}

static const fr_sink checksum_sink = {
    .struct_size = sizeof(fr_sink),
    .open = checksum_open,
    .write = checksum_write,
    .end = checksum_end,
    .close = checksum_close,
    .accepts = accepts,
};

FR_EXPORT const fr_connector fr_connector_entry = {
    .abi_version = FR_CONNECTOR_ABI,
    .struct_size = sizeof(fr_connector),
    .name = "checksum",
    .help = "Adds up a hash of every change.",
    .options = options,
    .config_size = sizeof(checksum_config),
    .sink = &checksum_sink,
};
