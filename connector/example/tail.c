/* An example plugin: a source that follows a growing file, one message a line.
 *
 *   cc -shared -fPIC -fvisibility=hidden tail.c -o plugins/tail.so */
#include <freshet/connector.h>

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

typedef struct tail_config {
    const char *path;
} tail_config;

static const fr_option options[] = {
    {.name = "path",
     .flags = FR_OPT_REQUIRED | FR_OPT_PATH,
     .offset = offsetof(tail_config, path),
     .help = "The file to follow."},
    {0},
};

static const fr_metadata_key metadata[] = {
    {"offset", FR_METADATA_INTEGER, "Where the line starts, in bytes."},
    {0},
};

typedef struct tail {
    fr_source_host *host;
    const char *path;
    FILE *file;
    int64_t offset; /* of the first line that has not been emitted */
    char *line;
    size_t line_capacity;
    char position[24];
    fr_partition progress;
} tail;

static fr_code tail_open(const fr_source_setup *setup, void **out, fr_error *err) {
    const tail_config *config = setup->tables[0].config;
    FILE *file = fopen(config->path, "rb");
    tail *source = file ? calloc(1, sizeof *source) : NULL;
    if (!source) {
        fr_connector_fail(err, FR_E_IO, "Check the 'path' option.", "cannot open %s: %s",
                          config->path, strerror(errno));
        if (file) fclose(file);
        err->retryable = true; /* the agent calls again after a pause */
        return FR_E_IO;
    }
    *source = (tail){.host = setup->host, .path = config->path, .file = file};
    if (setup->position.data && setup->position.size < sizeof source->position) {
        memcpy(source->position, setup->position.data, setup->position.size);
        source->offset = strtoll(source->position, NULL, 10);
    }
    *out = source;
    return FR_OK;
}

static fr_code tail_poll(void *state, fr_poll *poll, fr_error *err) {
    tail *source = state;
    /* Taken before looking: whatever the file had by now will have been seen at its end. */
    int64_t now = fr_source_now();
    fseeko(source->file, source->offset, SEEK_SET);
    for (size_t count = 0; count < poll->most_messages; count++) {
        ssize_t size = getline(&source->line, &source->line_capacity, source->file);
        if (ferror(source->file))
            return fr_connector_fail(err, FR_E_IO, NULL, "cannot read %s", source->path);
        /* A line with no end is still being written. */
        if (size <= 0 || source->line[size - 1] != '\n') {
            poll->complete_at = now;
            long wait = poll->longest_wait < 50000 ? poll->longest_wait : 50000;
            if (count == 0) nanosleep(&(struct timespec){.tv_nsec = wait * 1000}, NULL);
            break;
        }
        const fr_message message = {
            .value = {source->line, (size_t)size - 1},
            .metadata = &(fr_metadata_value){.number = source->offset},
            .partition = source->path,
            .offset = source->offset,
        };
        fr_code rc = fr_source_emit(source->host, 0, &message, err);
        if (rc != FR_OK) return rc; /* the position stays before this line */
        source->offset += size;
    }
    return FR_OK;
}

static void tail_checkpoint(void *state, fr_checkpoint *out) {
    tail *source = state;
    int size = snprintf(source->position, sizeof source->position, "%" PRId64, source->offset);
    source->progress = (fr_partition){
        .name = source->path, .position = source->offset, .end = FR_UNKNOWN, .lost = FR_UNKNOWN};
    *out = (fr_checkpoint){{source->position, (size_t)size}, &source->progress, 1};
}

static void tail_close(void *state) {
    tail *source = state;
    fclose(source->file);
    free(source->line);
    free(source);
}

static const fr_source tail_source = {
    .struct_size = sizeof(fr_source),
    .flags = FR_SOURCE_MESSAGES,
    .metadata = metadata,
    .open = tail_open,
    .poll = tail_poll,
    .checkpoint = tail_checkpoint,
    .close = tail_close,
};

FR_EXPORT const fr_connector fr_connector_entry = {
    .abi_version = FR_CONNECTOR_ABI,
    .struct_size = sizeof(fr_connector),
    .name = "tail",
    .help = "Follows a growing file, one message a line.",
    .options = options,
    .config_size = sizeof(tail_config),
    .source = &tail_source,
};
