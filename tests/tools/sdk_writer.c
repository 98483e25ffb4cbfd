/* sdk_writer TABLE CHANNEL FILE [FLUSH_ROWS] streams the lines of FILE to the agent at
 * $FRESHET_URL, resuming where the channel stands: a writer for the crash test and the benchmark.
 */
#include <freshet/sdk.h>
#include <stdio.h>
#include <stdlib.h>

static fr_code send_lines(fr_stream *stream, FILE *file, fr_error *err) {
    char *line = NULL;
    size_t capacity = 0;
    fr_code rc = FR_OK;
    int64_t stored = fr_stream_durable_sequence(stream);
    for (ssize_t size; rc == FR_OK && (size = getline(&line, &capacity, file)) > 0;)
        if (stored-- <= 0) rc = fr_stream_write(stream, FR_ROW_APPEND, line, (size_t)size, 0, err);
    free(line);
    return rc == FR_OK ? fr_stream_flush(stream, FR_FOREVER, err) : rc;
}

int main(int argc, char **argv) {
    FILE *file = argc > 3 ? fopen(argv[3], "re") : NULL;
    if (!file) {
        fputs("usage: sdk_writer TABLE CHANNEL FILE [FLUSH_ROWS]\n", stderr);
        return 2;
    }
    fr_stream_options options = FR_STREAM_OPTIONS_INIT;
    options.table = argv[1];
    options.channel = argv[2];
    options.open_ms = options.retry_ms;
    if (argc > 4) options.flush_rows = strtoll(argv[4], NULL, 10);
    fr_client *client = NULL;
    fr_stream *stream = NULL;
    fr_error err;
    fr_code rc = fr_client_open(NULL, &client, &err);
    if (rc == FR_OK) rc = fr_stream_open(client, &options, &stream, &err);
    if (rc == FR_OK) rc = send_lines(stream, file, &err);
    if (rc != FR_OK) fprintf(stderr, "%s. %s\n", err.message, err.hint);
    fr_code closed = fr_stream_close(stream, 0, &err);
    fr_client_close(client);
    fclose(file);
    return rc != FR_OK || closed != FR_OK;
}
