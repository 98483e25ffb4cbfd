#include "mysql/event.h"

#include <freshet/connector.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>
#include <zstd.h>

#include "core/text.h"

enum { CHECKSUM_SIZE = 4, CRC32_METHOD = 1, MADE_UP_FLAG = 0x20, SIZE_OFFSET = 9 };

const char *fr_mysql_event_open(fr_bytes bytes, bool *has_checksum, fr_mysql_event *out) {
    fr_mysql_wire wire = fr_wire_over(bytes);
    out->time = (uint32_t)fr_wire_number(&wire, 4);
    out->type = (uint8_t)fr_wire_number(&wire, 1);
    out->server = (uint32_t)fr_wire_number(&wire, 4);
    uint64_t size = fr_wire_number(&wire, 4);
    out->end = (uint32_t)fr_wire_number(&wire, 4);
    if (fr_wire_number(&wire, 2) & MADE_UP_FLAG) out->end = 0;
    out->body = wire;
    bool is_format = out->type == FR_EVENT_FORMAT;
    size_t trailer = is_format ? CHECKSUM_SIZE + 1 : *has_checksum ? CHECKSUM_SIZE : 0;
    if (size != bytes.size || size < FR_MYSQL_HEADER_SIZE + trailer) return "has the wrong length";
    out->body.end -= trailer;
    if (is_format) {
        if ((uint8_t)*out->body.end > CRC32_METHOD) return "names an unknown kind of checksum";
        *has_checksum = *out->body.end == CRC32_METHOD;
    }
    if (!*has_checksum) return NULL;
    wire.at = wire.end - CHECKSUM_SIZE;
    uint64_t sum = crc32_z(0, (const Bytef *)bytes.data, size - CHECKSUM_SIZE);
    return sum == fr_wire_number(&wire, CHECKSUM_SIZE) ? NULL : "does not match its checksum";
}

bool fr_mysql_begins_group(const fr_mysql_event *event) {
    return event->type == FR_EVENT_GTID || event->type == FR_EVENT_ANONYMOUS_GTID ||
           event->type == FR_EVENT_TAGGED_GTID || event->type == FR_EVENT_MARIADB_GTID;
}

bool fr_mysql_holds_rows(uint8_t type, fr_mysql_rows_kind *out) {
    static const uint8_t firsts[] = {FR_EVENT_ROWS_V1, FR_EVENT_ROWS_V2,
                                     FR_EVENT_COMPRESSED_ROWS_V1, FR_EVENT_COMPRESSED_ROWS_V2};
    for (size_t i = 0; i < FR_COUNT(firsts); i++) {
        if (type < firsts[i] || type > firsts[i] + FR_MYSQL_DELETED) continue;
        *out = (fr_mysql_rows_kind){type - firsts[i], i % 2 == 1, i >= 2};
        return true;
    }
    *out = (fr_mysql_rows_kind){FR_MYSQL_UPDATED, true};
    return type == FR_EVENT_PARTIAL_UPDATE;
}

void fr_mysql_inflate(fr_mysql_wire *wire, fr_buffer *scratch) {
    enum { ZLIB_MARK = 0x80, LENGTH_BITS = 7, BEST_RATIO = 1032 };
    uint64_t header = fr_wire_number(wire, 1);
    uint64_t size = fr_wire_high_first(wire, header & LENGTH_BITS);
    fr_bytes packed = fr_wire_rest(wire);
    wire->is_broken |= (header & ~(uint64_t)LENGTH_BITS) != ZLIB_MARK ||
                       size > FR_MIN(packed.size * BEST_RATIO, FR_MYSQL_LARGEST_EVENT);
    if (wire->is_broken) return;
    fr_buffer_clear(scratch);
    char *plain = fr_buffer_reserve(scratch, size);
    uLongf made = size;
    int result = uncompress((Bytef *)plain, &made, (const Bytef *)packed.data, packed.size);
    *wire =
        (fr_mysql_wire){plain, plain + (result == Z_OK ? made : 0), result != Z_OK || made != size};
}

struct fr_mysql_payload {
    fr_mysql_wire source;
    ZSTD_DCtx *zstd; /* NULL if it is stored as it is */
    bool in_frame;
    fr_buffer event;
};

fr_mysql_payload *fr_mysql_payload_open(fr_mysql_wire body) {
    enum { END_FIELD = 0, METHOD_FIELD = 2, ZSTD_METHOD = 0, NO_METHOD = 255 };
    uint64_t method = NO_METHOD;
    for (uint64_t field; (field = fr_wire_packed(&body)) != END_FIELD;) {
        fr_mysql_wire value = fr_wire_over(fr_wire_packed_bytes(&body));
        if (field == METHOD_FIELD) method = fr_wire_packed(&value);
    }
    body.is_broken |= method != ZSTD_METHOD && method != NO_METHOD;
    fr_mysql_payload *payload = FR_NEW(fr_mysql_payload);
    payload->source = body;
    if (method == ZSTD_METHOD && !(payload->zstd = ZSTD_createDCtx())) abort();
    return payload;
}

/* A piece at a time, so that a length that lies takes no memory. Returns whether there was any. */
static bool unpack_some(fr_mysql_payload *payload, size_t most) {
    enum { PIECE = 1 << 20 };
    fr_bytes rest = fr_wire_rest(&payload->source);
    most = FR_MIN(most, PIECE);
    ZSTD_inBuffer in = {rest.data, rest.size, 0};
    ZSTD_outBuffer out = {fr_buffer_reserve(&payload->event, most), most, 0};
    if (!payload->zstd) {
        in.pos = out.pos = FR_MIN(most, rest.size);
        memcpy(out.dst, rest.data, out.pos);
    } else if (rest.size > 0 || payload->in_frame) {
        size_t result = ZSTD_decompressStream(payload->zstd, &out, &in);
        payload->in_frame = result != 0;
        payload->source.is_broken |= ZSTD_isError(result) != 0;
    }
    payload->source.at += in.pos;
    payload->event.size += out.pos;
    return in.pos + out.pos > 0 && !payload->source.is_broken;
}

static bool unpack_to(fr_mysql_payload *payload, size_t size) {
    while (payload->event.size < size)
        if (!unpack_some(payload, size - payload->event.size)) return false;
    return true;
}

bool fr_mysql_payload_next(fr_mysql_payload *payload, fr_bytes *event) {
    *event = (fr_bytes){0};
    fr_buffer_clear(&payload->event);
    if (!unpack_to(payload, FR_MYSQL_HEADER_SIZE))
        return payload->event.size == 0 && !payload->source.is_broken && !payload->in_frame;
    fr_mysql_wire field = fr_wire_over((fr_bytes){payload->event.data + SIZE_OFFSET, 4});
    uint64_t size = fr_wire_number(&field, 4);
    if (size > FR_MYSQL_LARGEST_EVENT || !unpack_to(payload, size)) return false;
    *event = (fr_bytes){payload->event.data, payload->event.size};
    return true;
}

void fr_mysql_payload_close(fr_mysql_payload *payload) {
    ZSTD_freeDCtx(payload->zstd);
    fr_buffer_free(&payload->event);
    free(payload);
}

int64_t fr_mysql_mark_of(const char *file_name, int64_t offset) {
    const char *dot = file_name ? strrchr(file_name, '.') : NULL;
    int64_t file = 0;
    if (!dot || !fr_parse_int(dot + 1, &file) || file < 0 || file >= INT32_MAX || offset < 0 ||
        offset > UINT32_MAX)
        return FR_UNKNOWN;
    return fr_mysql_mark((uint32_t)file, (uint32_t)offset);
}

void fr_mysql_file_name(fr_buffer *out, const char *base, int64_t mark) {
    fr_buffer_printf(out, "%s.%06" PRIu32, base, fr_mysql_file_of(mark));
}
