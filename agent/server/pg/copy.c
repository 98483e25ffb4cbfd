/* The two exchanges that COPY starts. */
#include "server/pg/client.h"

#include <inttypes.h>

enum { SEND_BYTES = 256 << 10, PIECE_BYTES = 4 << 20 };

static void announce(fr_pg_client *client, char type, const fr_result *result) {
    fr_buffer *out = &client->link.out;
    bool binary = result->copy->format == FR_COPY_BINARY;
    size_t place = fr_pg_begin_message(out, type);
    fr_pg_add_int(out, binary, 1);
    fr_pg_add_int(out, (int64_t)result->rows.fields.count, 2);
    for (size_t i = 0; i < result->rows.fields.count; i++) fr_pg_add_int(out, binary, 2);
    fr_pg_end_message(out, place);
}

static void send_data(fr_pg_client *client, fr_buffer *data) {
    fr_buffer *out = &client->link.out;
    if (data->size == 0) return;
    size_t place = fr_pg_begin_message(out, 'd');
    fr_buffer_add(out, data->data, data->size);
    fr_pg_end_message(out, place);
    fr_buffer_clear(data);
    if (out->size >= SEND_BYTES) fr_pg_send_now(client);
}

/* Clients count on a message for each row, and on the binary header coming with the first. */
static fr_code copy_out(fr_pg_client *client, const fr_result *result, fr_error *err) {
    const fr_rows *rows = &result->rows;
    fr_pg_types types = fr_pg_types_of(&rows->fields, client->arena);
    fr_buffer data = {0};
    fr_code rc = FR_OK;
    announce(client, 'H', result);
    fr_copy_write_head(result->copy, &rows->fields, &data);
    if (result->copy->format != FR_COPY_BINARY) send_data(client, &data);
    for (size_t row = 0; rc == FR_OK && row < rows->count && !client->link.is_broken; row++) {
        rc = fr_copy_write_row(result->copy, &types, rows->cells.items + row * types.count, &data,
                               err);
        if (rc == FR_OK) send_data(client, &data);
    }
    if (rc == FR_OK) {
        fr_copy_write_tail(result->copy, &data);
        send_data(client, &data);
        fr_pg_add_empty_message(&client->link.out, 'c');
    }
    fr_buffer_free(&data);
    return rc;
}

static fr_code store_piece(fr_pg_client *client, const fr_result *result, fr_copy_reader *reader,
                           int64_t *stored, fr_error *err) {
    if (reader->rows.size == 0) return FR_OK;
    fr_buffer json = {0};
    fr_buffer_printf(&json, "[%s]", reader->rows.data);
    fr_buffer_clear(&reader->rows);
    fr_code rc = fr_session_copy_rows(client->session, result, json.data, err);
    fr_buffer_free(&json);
    if (rc != FR_OK)
        return fr_error_context(err, "COPY, among rows %" PRId64 " to %" PRId64, *stored + 1,
                                reader->count);
    *stored = reader->count;
    return FR_OK;
}

static fr_code take_rows(fr_pg_client *client, const fr_result *result, fr_copy_reader *reader,
                         fr_arena *scratch, fr_error *err) {
    int64_t stored = 0;
    for (fr_pg_message message = {0}; message.type != 'c'; fr_arena_reset(scratch)) {
        FR_TRY(fr_pg_receive(client, scratch, &message, err));
        if (message.type == 'H' || message.type == 'S') continue;
        if (message.type == 'f')
            return fr_fail(err, FR_E_CANCELLED, NULL, "the client gave COPY up: %.200s",
                           message.text);
        if (message.type != 'd' && message.type != 'c')
            return fr_fail(err, FR_E_SYNTAX, "End it with CopyDone or CopyFail first.",
                           "a message of type %c came in the middle of COPY", message.type);
        bool is_last = message.type == 'c';
        FR_TRY(fr_copy_read(reader, is_last ? (fr_bytes){"", 0} : message.bytes, is_last, err));
        if (!is_last && reader->rows.size < PIECE_BYTES) continue;
        if (!is_last) fr_session_begin_batch(client->session); /* the pieces commit together */
        FR_TRY(store_piece(client, result, reader, &stored, err));
    }
    return FR_OK;
}

fr_code fr_pg_copy(fr_pg_client *client, const fr_result *result, int64_t *count, fr_error *err) {
    *count = (int64_t)result->rows.count;
    if (!result->copy->insert) return copy_out(client, result, err);
    fr_copy_reader reader = {result->copy, fr_pg_types_of(&result->rows.fields, client->arena)};
    fr_arena *scratch = fr_arena_new();
    announce(client, 'G', result);
    fr_pg_send_now(client);
    fr_code rc = take_rows(client, result, &reader, scratch, err);
    *count = reader.count;
    fr_arena_free(scratch);
    fr_copy_reader_free(&reader);
    return rc == FR_OK ? fr_session_end_batch(client->session, err) : rc;
}
