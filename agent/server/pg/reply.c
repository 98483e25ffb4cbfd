/* What the port says to a client. */
#include "core/text.h"
#include "server/pg/client.h"

#include <inttypes.h>
#include <string.h>

enum { SEND_BYTES = 256 << 10 };

void fr_pg_send_now(fr_pg_client *client) {
    fr_connection_set_state(client->link.watched, FR_CONNECTION_TRANSFER);
    fr_pg_link_flush(&client->link);
    fr_connection_set_state(client->link.watched, FR_CONNECTION_WORKING);
}

static void tell_of_settings(fr_pg_client *client) {
    fr_buffer *out = &client->link.out;
    fr_arena *arena = fr_arena_new();
    fr_settings settings = fr_session_reported_settings(client->session, arena);
    FR_EACH (each, settings) {
        if (fr_text_equal(fr_settings_get(&client->told, each->key), each->value)) continue;
        size_t place = fr_pg_begin_message(out, 'S');
        fr_pg_add_text(out, each->key);
        fr_pg_add_text(out, each->value);
        fr_pg_end_message(out, place);
    }
    fr_arena_free(client->told_arena);
    client->told_arena = arena;
    client->told = settings;
}

void fr_pg_send_ready(fr_pg_client *client) {
    fr_transaction_state state = fr_session_transaction_state(client->session);
    tell_of_settings(client);
    size_t place = fr_pg_begin_message(&client->link.out, 'Z');
    fr_buffer_char(&client->link.out, "IITE"[state]);
    fr_pg_end_message(&client->link.out, place);
    fr_pg_send_now(client);
}

static const char *state_of(fr_code code) {
    switch (code) {
    case FR_E_SYNTAX: return "42601";
    case FR_E_INVALID: return "42000";
    case FR_E_NOT_FOUND: return "42P01";
    case FR_E_EXISTS: return "42P07";
    case FR_E_DENIED: return "42501";
    case FR_E_DATA: return "22000";
    case FR_E_UNSUPPORTED: return "0A000";
    case FR_E_CONFLICT: return "40001";
    case FR_E_CANCELLED: return "57014";
    case FR_E_LIMIT: return "54000";
    case FR_E_BUSY: return "53000";
    case FR_E_GAP: return "72000";
    case FR_E_UNAVAILABLE:
    case FR_E_IO: return "58000";
    default: return "XX000";
    }
}

/* A message that was cut short, or quotes bad input, may not be UTF-8. */
static void add_part(fr_buffer *out, char mark, const char *text) {
    if (!text || !*text) return;
    fr_buffer_char(out, mark);
    for (size_t left = strlen(text), size; left > 0; text += size, left -= size) {
        size = fr_utf8_char_size(text, left);
        fr_buffer_add(out, size ? text : "?", FR_MAX(size, 1));
        size = FR_MAX(size, 1);
    }
    fr_buffer_char(out, '\0');
}

static void send_report(fr_pg_client *client, const char *severity, const char *state,
                        const char *message, const char *hint, const char *position) {
    fr_buffer *out = &client->link.out;
    size_t place = fr_pg_begin_message(out, *severity == 'N' ? 'N' : 'E');
    const char *const parts[] = {severity, severity, state, message, hint, position};
    for (size_t i = 0; i < FR_COUNT(parts); i++) add_part(out, "SVCMHP"[i], parts[i]);
    fr_buffer_char(out, '\0');
    fr_pg_end_message(out, place);
}

/* In characters, from 1. */
static int position_of(const fr_failure *failure, const char *sql) {
    int position = failure->column;
    for (int line = 1; *sql && line < failure->line; sql++) {
        position += ((unsigned char)*sql & 0xC0) != 0x80;
        line += *sql == '\n';
    }
    return position;
}

void fr_pg_send_error(fr_pg_client *client, const fr_failure *failure, const char *sql,
                      const char *state) {
    const fr_error *err = &failure->error;
    if (!state && err->code == FR_E_INVALID &&
        fr_session_transaction_state(client->session) == FR_TRANSACTION_FAILED)
        state = "25P02";
    bool has_place = sql && failure->line > 0 && err->sql_pos > 0;
    fr_session_note_failure(client->session);
    send_report(client, "ERROR", state ? state : state_of(err->code), err->message, err->hint,
                has_place ? fr_arena_printf(client->arena, "%d", position_of(failure, sql)) : NULL);
}

void fr_pg_send_fatal(fr_pg_client *client, const fr_error *err, const char *state) {
    send_report(client, "FATAL", state, err->message, err->hint, NULL);
    fr_pg_send_now(client);
    client->must_leave = true;
}

void fr_pg_send_notices(fr_pg_client *client, const fr_strings *notices) {
    FR_EACH (notice, *notices) send_report(client, "NOTICE", "00000", *notice, NULL, NULL);
}

void fr_pg_send_fields(fr_pg_client *client, const fr_fields *fields,
                       const fr_pg_numbers *formats) {
    fr_buffer *out = &client->link.out;
    size_t place = fr_pg_begin_message(out, fields->count > 0 ? 'T' : 'n');
    if (fields->count > 0) fr_pg_add_int(out, (int64_t)fields->count, 2);
    for (size_t i = 0; i < fields->count; i++) {
        fr_pg_type type = fr_pg_type_of(fields->items[i].type);
        fr_pg_add_text(out, fields->items[i].name);
        fr_pg_add_int(out, 0, 6); /* no table's column */
        fr_pg_add_int(out, fr_pg_oid(type), 4);
        fr_pg_add_int(out, type.is_array ? -1 : type.scalar->size, 2);
        fr_pg_add_int(out, type.modifier, 4);
        fr_pg_add_int(out, fr_pg_is_binary(formats, i), 2);
    }
    fr_pg_end_message(out, place);
}

static fr_code add_row(fr_buffer *out, const fr_cell *cells, const fr_pg_types *types,
                       const fr_pg_numbers *formats, fr_error *err) {
    size_t place = fr_pg_begin_message(out, 'D');
    fr_pg_add_int(out, (int64_t)types->count, 2);
    for (size_t i = 0; i < types->count; i++) {
        if (!cells[i].text) {
            fr_pg_add_int(out, -1, 4);
            continue;
        }
        size_t value = fr_pg_begin_value(out);
        FR_TRY(fr_pg_encode(types->items[i], (fr_bytes){cells[i].text, cells[i].size},
                            fr_pg_is_binary(formats, i), out, err));
        fr_pg_end_value(out, value);
    }
    fr_pg_end_message(out, place);
    return FR_OK;
}

fr_code fr_pg_send_rows(fr_pg_client *client, const fr_rows *rows, const fr_pg_types *types,
                        size_t from, size_t to, const fr_pg_numbers *formats, fr_error *err) {
    fr_buffer *out = &client->link.out;
    for (size_t row = from; row < to && !client->link.is_broken; row++) {
        size_t before = out->size;
        if (add_row(out, rows->cells.items + row * types->count, types, formats, err) != FR_OK) {
            out->size = before;
            return err->code;
        }
        if (out->size >= SEND_BYTES) fr_pg_send_now(client);
    }
    return FR_OK;
}

void fr_pg_send_tag(fr_pg_client *client, const char *command, int64_t count) {
    static const char *const counted[] = {"SELECT", "INSERT", "UPDATE", "DELETE", "MERGE", "COPY"};
    fr_buffer *out = &client->link.out;
    size_t place = fr_pg_begin_message(out, 'C');
    fr_buffer_text(out, command);
    for (size_t i = 0; i < FR_COUNT(counted); i++)
        if (fr_text_equal(command, counted[i]))
            fr_buffer_printf(out, "%s %" PRId64, *command == 'I' ? " 0" : "", FR_MAX(count, 0));
    fr_buffer_char(out, '\0');
    fr_pg_end_message(out, place);
}

fr_code fr_pg_complete(fr_pg_client *client, const fr_result *result, size_t sent, fr_error *err) {
    int64_t count = result->changed >= 0 ? result->changed : (int64_t)sent;
    if (result->copy) FR_TRY(fr_pg_copy(client, result, &count, err));
    if (result->forgotten) fr_pg_forget(client, result->forgotten);
    fr_pg_send_tag(client, result->command, count);
    return FR_OK;
}
