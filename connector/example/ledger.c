/* An example plugin: a sink that appends to a file for each job, one message a line, exactly once.
 * A line "#CURSOR" ends each range, and whatever follows the last such line is cut off at start.
 *
 *   cc -shared -fPIC -fvisibility=hidden ledger.c -o plugins/ledger.so */
#include <freshet/sink.h>

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct ledger_config {
    const char *folder;
} ledger_config;

static const fr_option options[] = {
    {.name = "path",
     .flags = FR_OPT_REQUIRED | FR_OPT_PATH,
     .offset = offsetof(ledger_config, folder),
     .help = "The folder for the ledgers."},
    {0},
};

typedef struct ledger {
    fr_sink_host *host;
    FILE *file;
    char path[4096];
} ledger;

static fr_code fail(const ledger *sink, fr_error *err) {
    fr_connector_fail(err, FR_E_IO, "Check the 'path' option.", "cannot write %s: %s", sink->path,
                      strerror(errno));
    err->retryable = true; /* the agent opens the sink again after a pause */
    return FR_E_IO;
}

static fr_code recover(ledger *sink, const fr_sink_setup *setup, fr_error *err) {
    char *line = NULL;
    size_t capacity = 0;
    off_t committed = 0;
    rewind(sink->file);
    for (ssize_t size; (size = getline(&line, &capacity, sink->file)) > 0;) {
        if (line[0] != '#' || line[size - 1] != '\n') continue;
        line[size - 1] = '\0';
        fr_sink_completed(sink->host, line + 1);
        committed = ftello(sink->file);
    }
    free(line);
    if (ferror(sink->file)) return fail(sink, err);
    if (committed == 0 && setup->completed)
        return fr_connector_fail(err, FR_E_GAP, "Put it back.", "%s has been emptied", sink->path);
    return ftruncate(fileno(sink->file), committed) == 0 ? FR_OK : fail(sink, err);
}

static void ledger_close(void *state) {
    ledger *sink = state;
    if (sink->file) fclose(sink->file);
    free(sink);
}

static fr_code ledger_open(const fr_sink_setup *setup, void **out, fr_error *err) {
    const ledger_config *config = setup->table->config;
    ledger *sink = calloc(1, sizeof *sink);
    if (!sink) return fr_connector_fail(err, FR_E_LIMIT, NULL, "out of memory");
    sink->host = setup->host;
    snprintf(sink->path, sizeof sink->path, "%s/%s.ledger", config->folder, setup->writer);
    sink->file = fopen(sink->path, "a+b");
    fr_code rc = sink->file ? recover(sink, setup, err) : fail(sink, err);
    if (rc != FR_OK) ledger_close(sink);
    *out = rc == FR_OK ? sink : NULL;
    return rc;
}

static fr_code ledger_write(void *state, const fr_batch *batch, fr_error *err) {
    ledger *sink = state;
    for (size_t row = 0; row < batch->rows; row++) {
        fr_bytes key, value;
        fr_code rc = fr_sink_encode(sink->host, batch, row, &key, &value, err);
        if (rc != FR_OK) return rc;
        if (value.size == 0 || value.data[0] == '#' || memchr(value.data, '\n', value.size))
            return fr_connector_fail(err, FR_E_DATA, "Use 'json'.", "a message is not one line");
        fwrite(value.data, 1, value.size, sink->file);
        fputc('\n', sink->file);
    }
    return ferror(sink->file) ? fail(sink, err) : FR_OK;
}

static bool sync_file(FILE *file) {
    return fflush(file) == 0 && fsync(fileno(file)) == 0;
}

static fr_code ledger_end(void *state, const fr_sink_range *range, fr_error *err) {
    ledger *sink = state;
    /* The rows reach the disk before the line that vouches for them. */
    if (!sync_file(sink->file) || fprintf(sink->file, "#%s\n", range->to) < 0 ||
        !sync_file(sink->file))
        return fail(sink, err);
    fr_sink_completed(sink->host, range->to);
    return FR_OK;
}

static const fr_sink ledger_sink = {
    .struct_size = sizeof(fr_sink),
    .flags = FR_SINK_MESSAGES,
    .open = ledger_open,
    .write = ledger_write,
    .end = ledger_end,
    .close = ledger_close,
};

FR_EXPORT const fr_connector fr_connector_entry = {
    .abi_version = FR_CONNECTOR_ABI,
    .struct_size = sizeof(fr_connector),
    .name = "ledger",
    .help = "Appends to a file for each job, one message a line.",
    .options = options,
    .config_size = sizeof(ledger_config),
    .sink = &ledger_sink,
};
