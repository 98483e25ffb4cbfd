#include "server/pg/wire.h"

#include "core/text.h"

#include <string.h>

enum { MAJOR_VERSION = 3, CANCEL_CODE = 80877102, TLS_CODE = 80877103, GSS_CODE = 80877104 };

fr_bytes fr_pg_take(fr_pg_reader *reader, size_t size) {
    reader->overrun |= size > reader->rest.size;
    if (reader->overrun || size == 0) return (fr_bytes){"", 0};
    fr_bytes taken = {reader->rest.data, size};
    reader->rest = (fr_bytes){reader->rest.data + size, reader->rest.size - size};
    return taken;
}

int64_t fr_pg_take_int(fr_pg_reader *reader, size_t size) {
    fr_bytes bytes = fr_pg_take(reader, size);
    uint64_t value = bytes.size > 0 && (bytes.data[0] & 0x80) ? UINT64_MAX : 0;
    for (size_t i = 0; i < bytes.size; i++) value = value << 8 | (unsigned char)bytes.data[i];
    return (int64_t)value;
}

fr_bytes fr_pg_take_value(fr_pg_reader *reader) {
    int64_t size = fr_pg_take_int(reader, 4);
    return size == -1 ? (fr_bytes){0} : fr_pg_take(reader, (size_t)size);
}

static const char *take_text(fr_pg_reader *reader) {
    const char *end = reader->rest.size ? memchr(reader->rest.data, '\0', reader->rest.size) : NULL;
    return fr_pg_take(reader, end ? (size_t)(end - reader->rest.data) + 1 : SIZE_MAX).data;
}

static size_t take_count(fr_pg_reader *reader) {
    return (uint16_t)fr_pg_take_int(reader, 2);
}

static fr_pg_numbers take_numbers(fr_pg_reader *reader, size_t size, fr_arena *arena) {
    fr_pg_numbers numbers = {0};
    for (size_t left = take_count(reader); left > 0 && !reader->overrun; left--)
        FR_PUSH(arena, numbers, (int32_t)fr_pg_take_int(reader, size));
    return numbers;
}

static bool are_formats(const fr_pg_numbers *formats) {
    FR_EACH (format, *formats)
        if (*format != 0 && *format != 1) return false;
    return true;
}

static bool read_bind(fr_pg_reader *reader, fr_arena *arena, fr_pg_message *out) {
    out->name = take_text(reader);
    out->text = take_text(reader);
    out->formats = take_numbers(reader, 2, arena);
    for (size_t left = take_count(reader); left > 0 && !reader->overrun; left--)
        FR_PUSH(arena, out->values, fr_pg_take_value(reader));
    out->result_formats = take_numbers(reader, 2, arena);
    return are_formats(&out->formats) && are_formats(&out->result_formats) &&
           (out->formats.count <= 1 || out->formats.count == out->values.count);
}

static bool read_body(fr_pg_reader *reader, fr_arena *arena, fr_pg_message *out) {
    switch (out->type) {
    case 'B': return read_bind(reader, arena, out);
    case 'C':
    case 'D':
        out->target = (char)fr_pg_take_int(reader, 1);
        out->name = take_text(reader);
        return out->target == 'S' || out->target == 'P';
    case 'E':
        out->name = take_text(reader);
        out->most_rows = (int32_t)fr_pg_take_int(reader, 4);
        return true;
    case 'P':
        out->name = take_text(reader);
        out->text = take_text(reader);
        out->oids = take_numbers(reader, 4, arena);
        return true;
    case 'Q':
    case 'f': out->text = take_text(reader); return true;
    case 'F':
    case 'd':
    case 'p': out->bytes = fr_pg_take(reader, reader->rest.size); return true;
    default: return out->type && strchr("HSXc", out->type);
    }
}

fr_code fr_pg_read_message(char type, fr_bytes body, fr_arena *arena, fr_pg_message *out,
                           fr_error *err) {
    fr_pg_reader reader = {body};
    *out = (fr_pg_message){.type = type};
    if (read_body(&reader, arena, out) && !reader.overrun && reader.rest.size == 0) return FR_OK;
    return fr_fail(err, FR_E_SYNTAX, "This port speaks PostgreSQL's protocol, version 3.",
                   "a message of type 0x%02x is malformed or unknown", (unsigned char)type);
}

bool fr_pg_is_binary(const fr_pg_numbers *formats, size_t index) {
    if (formats->count == 1) index = 0;
    return index < formats->count && formats->items[index] == 1;
}

fr_code fr_pg_read_greeting(fr_bytes body, fr_arena *arena, fr_pg_greeting *out, fr_error *err) {
    fr_pg_reader reader = {body};
    int64_t code = fr_pg_take_int(&reader, 4);
    *out = (fr_pg_greeting){.minor_version = (int)(code & 0xFFFF)};
    if (code == CANCEL_CODE) {
        *out = (fr_pg_greeting){FR_PG_CANCEL, .key = fr_pg_take_int(&reader, 8)};
    } else if (code == TLS_CODE || code == GSS_CODE) {
        out->kind = code == TLS_CODE ? FR_PG_ASKS_TLS : FR_PG_ASKS_GSS;
    } else if (code / 0x10000 == MAJOR_VERSION) {
        for (const char *name; *(name = take_text(&reader));) {
            FR_PUSH(arena, out->settings, name);
            FR_PUSH(arena, out->settings, take_text(&reader));
        }
    } else {
        reader.overrun = true;
    }
    if (!reader.overrun && reader.rest.size == 0) return FR_OK;
    return fr_fail(err, FR_E_SYNTAX, "This port speaks PostgreSQL's protocol, version 3.",
                   "the first packet is not one that a client starts with");
}

static void put_int(char *at, int64_t value, size_t size) {
    for (size_t i = 0; i < size; i++) at[i] = (char)((uint64_t)value >> 8 * (size - 1 - i));
}

void fr_pg_add_int(fr_buffer *out, int64_t value, size_t size) {
    char bytes[8];
    put_int(bytes, value, size);
    fr_buffer_add(out, bytes, size);
}

void fr_pg_add_text(fr_buffer *out, const char *text) {
    fr_buffer_add(out, text, strlen(text) + 1);
}

size_t fr_pg_begin_value(fr_buffer *out) {
    fr_pg_add_int(out, 0, 4);
    return out->size - 4;
}

void fr_pg_end_value(fr_buffer *out, size_t place) {
    put_int(out->data + place, (int64_t)(out->size - place - 4), 4);
}

size_t fr_pg_begin_message(fr_buffer *out, char type) {
    fr_buffer_char(out, type);
    return fr_pg_begin_value(out);
}

void fr_pg_end_message(fr_buffer *out, size_t place) {
    put_int(out->data + place, (int64_t)(out->size - place), 4);
}

void fr_pg_add_empty_message(fr_buffer *out, char type) {
    fr_pg_end_message(out, fr_pg_begin_message(out, type));
}
