/* Writes rows of every kind of value to the table `kinds` at $FRESHET_URL from several threads, and
 * prints the outcome of each call that should be refused, for test_sdk_c.py to judge. */
#include <freshet/sdk.h>
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

enum { THREADS = 4, ROWS_A_THREAD = 2500 };

static atomic_int next_id = 100;

static void must(fr_code rc, const fr_error *err) {
    if (rc == FR_OK) return;
    fprintf(stderr, "%s\n", err->message);
    abort();
}

static void print_event(void *context, const fr_stream_event *event) {
    (void)context;
    if (event->kind == FR_STREAM_REJECTED)
        printf("rejected %lld %.*s\n", (long long)event->sequence, (int)event->row_size,
               event->row);
}

static void *write_ids(void *stream) {
    fr_row *row = fr_row_new();
    fr_error err;
    for (int i = 0; i < ROWS_A_THREAD; i++) {
        fr_row_int(row, "id", next_id++);
        must(fr_stream_append(stream, fr_row_finish(row), &err), &err);
        if (i % 1000 == 0) must(fr_stream_flush(stream, FR_FOREVER, &err), &err);
    }
    fr_row_free(row);
    return NULL;
}

static void write_kinds(fr_stream *stream) {
    fr_error err;
    fr_row *row = fr_row_new();
    fr_row_int(row, "id", INT64_MIN);
    fr_row_bool(row, "flag", true);
    fr_row_double(row, "real", 0.1 + 0.2);
    fr_row_text(row, "text", "a\"\\\n é");
    fr_row_timestamp(row, "moment", -1);
    fr_row_json(row, "list", "[1,\n 2]");
    must(fr_stream_append(stream, fr_row_finish(row), &err), &err);
    fr_row_int(row, "id", 1);
    fr_row_double(row, "real", -INFINITY);
    fr_row_text(row, "text", NULL);
    must(fr_stream_upsert(stream, fr_row_finish(row), &err), &err);
    fr_row_free(row);
    must(fr_stream_append(stream, " {\"id\": 2}{\"id\": \"pear\"}\n{\"id\": 3} ", &err), &err);
    must(fr_stream_delete(stream, "{\"id\": 2}", &err), &err);
    must(fr_stream_delete(stream, "{ }", &err), &err);

    static const char *const broken[] = {"",  "[]", "{\"id\":", "{\"id\": 4} x", "{\"a\n\": 1}",
                                         "{]"};
    for (size_t i = 0; i < sizeof broken / sizeof *broken; i++)
        if (fr_stream_append(stream, broken[i], &err) != FR_E_DATA) printf("took %s\n", broken[i]);
}

int main(void) {
    fr_stream_options options = FR_STREAM_OPTIONS_INIT;
    options.table = "kinds";
    options.flush_rows = 500;
    options.buffer_bytes = 20000;
    options.on_error = print_event;
    fr_client *client = NULL;
    fr_stream *stream = NULL;
    fr_error err;
    must(fr_client_open(NULL, &client, &err), &err);
    must(fr_stream_open(client, &options, &stream, &err), &err);
    fr_client_close(client);
    write_kinds(stream);
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) pthread_create(&threads[i], NULL, write_ids, stream);
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    must(fr_stream_close(stream, FR_FOREVER, &err), &err);
    return 0;
}
