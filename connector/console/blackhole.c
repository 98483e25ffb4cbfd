#include "console/console.h"

static fr_code blackhole_open(const fr_sink_setup *setup, void **sink, fr_error *err) {
    (void)err;
    *sink = setup->host;
    return FR_OK;
}

static fr_code blackhole_write(void *sink, const fr_batch *batch, fr_error *err) {
    (void)sink, (void)batch, (void)err;
    return FR_OK;
}

static fr_code blackhole_end(void *sink, const fr_sink_range *range, fr_error *err) {
    (void)err;
    fr_sink_completed(sink, range->to);
    return FR_OK;
}

static void blackhole_close(void *sink) {
    (void)sink;
}

static fr_sink_input accepts(const fr_connector_table *table) {
    (void)table;
    return FR_SINK_CHANGES;
}

static const fr_sink blackhole = {
    .struct_size = sizeof(fr_sink),
    .open = blackhole_open,
    .write = blackhole_write,
    .end = blackhole_end,
    .close = blackhole_close,
    .accepts = accepts,
};

const fr_connector fr_blackhole_connector = {
    .abi_version = FR_CONNECTOR_ABI,
    .struct_size = sizeof(fr_connector),
    .name = "blackhole",
    .help = "Takes every change, and drops it.",
    .sink = &blackhole,
};
