/* Sends clicks 1 to 100,000 to the agent at $FRESHET_URL. Stop it at any moment and run it again:
 * it carries on where it was, and each click is stored once.
 *
 *   cc clicks.c $(pkg-config --cflags --libs freshet-sdk) -o clicks */
#include <freshet/sdk.h>
#include <stdio.h>

static fr_code send_clicks(fr_stream *stream, fr_error *err) {
    fr_row *row = fr_row_new();
    fr_code rc = FR_OK;
    for (int64_t id = fr_stream_durable_sequence(stream) + 1; id <= 100000 && rc == FR_OK; id++) {
        fr_row_int(row, "id", id);
        fr_row_text(row, "page", id % 4 ? "/home" : "/checkout");
        rc = fr_stream_append(stream, fr_row_finish(row), err);
    }
    fr_row_free(row);
    return rc == FR_OK ? fr_stream_flush(stream, FR_FOREVER, err) : rc;
}

int main(void) {
    fr_client *client = NULL;
    fr_stream *stream = NULL;
    char *reply = NULL;
    fr_error err;
    fr_stream_options options = FR_STREAM_OPTIONS_INIT;
    options.table = "clicks";
    options.channel = "clicks-example";

    fr_code rc = fr_client_open(NULL, &client, &err);
    if (rc == FR_OK)
        rc = fr_client_query(client, "CREATE TABLE IF NOT EXISTS clicks (id BIGINT, page STRING)",
                             NULL, &reply, &err);
    if (rc == FR_OK) rc = fr_stream_open(client, &options, &stream, &err);
    if (rc == FR_OK) rc = send_clicks(stream, &err);
    if (rc == FR_OK)
        printf("%lld clicks are stored\n", (long long)fr_stream_durable_sequence(stream));
    else
        fprintf(stderr, "%s\n%s\n", err.message, err.hint);

    fr_code closed = fr_stream_close(stream, 0, &err);
    fr_reply_free(reply);
    fr_client_close(client);
    return rc != FR_OK || closed != FR_OK;
}
