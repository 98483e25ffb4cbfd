#include "format/avro_container.h"

#include <snappy-c.h>
#include <string.h>
#include <zlib.h>
#include <zstd.h>

#define MAGIC "Obj\x01"
enum { MAGIC_SIZE = 4, PIECE = 64 << 10 };

/* Each stops once the output is past FR_MOST_MESSAGE_BYTES. */
typedef struct fr_avro_codec {
    const char *name;
    bool (*unpack)(fr_bytes packed, fr_buffer *out);
} fr_avro_codec;

static bool unpack_plain(fr_bytes packed, fr_buffer *out) {
    fr_buffer_add(out, packed.data, packed.size);
    return true;
}

static bool unpack_deflate(fr_bytes packed, fr_buffer *out) {
    z_stream stream = {.next_in = (Bytef *)packed.data, .avail_in = (uInt)packed.size};
    int status = inflateInit2(&stream, -MAX_WBITS);
    while (status == Z_OK && out->size <= FR_MOST_MESSAGE_BYTES) {
        stream.next_out = (Bytef *)fr_buffer_reserve(out, PIECE);
        stream.avail_out = PIECE;
        status = inflate(&stream, Z_NO_FLUSH);
        out->size += PIECE - stream.avail_out;
    }
    inflateEnd(&stream);
    return status == Z_STREAM_END;
}

/* The checksum of the unpacked bytes follows them, high byte first. */
static bool unpack_snappy(fr_bytes packed, fr_buffer *out) {
    size_t size = 0;
    if (packed.size < 4 ||
        snappy_uncompressed_length(packed.data, packed.size - 4, &size) != SNAPPY_OK ||
        size > FR_MOST_MESSAGE_BYTES ||
        snappy_uncompress(packed.data, packed.size - 4, fr_buffer_reserve(out, size), &size) !=
            SNAPPY_OK)
        return false;
    out->size = size;
    uLong checksum = 0;
    for (size_t at = packed.size - 4; at < packed.size; at++)
        checksum = checksum << 8 | (uint8_t)packed.data[at];
    return crc32(0, (const Bytef *)out->data, (uInt)size) == checksum;
}

static bool unpack_zstandard(fr_bytes packed, fr_buffer *out) {
    ZSTD_DCtx *context = ZSTD_createDCtx();
    ZSTD_inBuffer input = {packed.data, packed.size, 0};
    size_t pending = 1;
    for (bool more = context != NULL; more && out->size <= FR_MOST_MESSAGE_BYTES;) {
        ZSTD_outBuffer output = {fr_buffer_reserve(out, PIECE), PIECE, 0};
        pending = ZSTD_decompressStream(context, &output, &input);
        out->size += output.pos;
        more =
            !ZSTD_isError(pending) && (input.pos < input.size || (pending && output.pos == PIECE));
    }
    ZSTD_freeDCtx(context);
    return pending == 0;
}

static const fr_avro_codec codecs[] = {{"null", unpack_plain},
                                       {"deflate", unpack_deflate},
                                       {"snappy", unpack_snappy},
                                       {"zstandard", unpack_zstandard}};

static bool is_text(fr_bytes bytes, const char *text) {
    return bytes.size == strlen(text) && memcmp(bytes.data, text, bytes.size) == 0;
}

static fr_code read_header(fr_avro_container *container, fr_avro_cursor *cursor, fr_error *err) {
    fr_bytes bytes;
    FR_TRY(fr_avro_read_fixed(cursor, MAGIC_SIZE, &bytes, err));
    if (!is_text(bytes, MAGIC))
        return fr_fail(err, FR_E_DATA, NULL, "it does not start as an Avro container file does");
    fr_bytes schema = {"", 0};
    fr_bytes codec = {"null", 4};
    for (size_t count = 1; count > 0;) {
        FR_TRY(fr_avro_read_block(cursor, &count, err));
        for (size_t i = 0; i < count; i++) {
            fr_bytes key;
            FR_TRY(fr_avro_read_bytes(cursor, &key, err));
            FR_TRY(fr_avro_read_bytes(cursor, &bytes, err));
            if (is_text(key, "avro.schema")) schema = bytes;
            if (is_text(key, "avro.codec")) codec = bytes;
        }
    }
    FR_TRY(fr_avro_read_fixed(cursor, sizeof container->marker, &bytes, err));
    memcpy(container->marker, bytes.data, bytes.size);
    for (size_t i = 0; i < FR_COUNT(codecs); i++)
        if (is_text(codec, codecs[i].name)) container->codec = &codecs[i];
    if (!container->codec)
        return fr_fail(err, FR_E_UNSUPPORTED, "Write it with null, deflate, snappy or zstandard.",
                       "the Avro codec %s is not supported", fr_excerpt_of(codec).text);
    container->schema = fr_avro_schema_new();
    return fr_avro_schema_parse(container->schema, schema, &container->writer, err);
}

static fr_code read_block(fr_avro_container *container, fr_avro_cursor *cursor, fr_error *err) {
    int64_t records = 0;
    fr_bytes packed;
    fr_bytes marker;
    FR_TRY(fr_avro_read_long(cursor, &records, err));
    FR_TRY(fr_avro_read_bytes(cursor, &packed, err));
    FR_TRY(fr_avro_read_fixed(cursor, sizeof container->marker, &marker, err));
    if (memcmp(marker.data, container->marker, marker.size) != 0)
        return fr_fail(err, FR_E_DATA, NULL, "an Avro block is damaged: its end marker is wrong");
    fr_buffer *block = &container->block;
    fr_buffer_clear(block);
    bool unpacked = container->codec->unpack(packed, block);
    if (!unpacked || block->size > FR_MOST_MESSAGE_BYTES)
        return fr_fail(err, FR_E_DATA, NULL,
                       "an Avro block (%s) is damaged, or is over %zu MB once unpacked",
                       container->codec->name, FR_MOST_MESSAGE_BYTES >> 20);
    if (records < 0 || (uint64_t)records > FR_MAX(block->size, 65536))
        return fr_fail(err, FR_E_DATA, NULL, "an Avro block is damaged: its count cannot be right");
    container->at = 0;
    container->records_left = records;
    return FR_OK;
}

fr_code fr_avro_container_split(fr_avro_container *container, fr_bytes input, fr_bytes *message,
                                size_t *used, fr_error *err) {
    *message = (fr_bytes){0};
    *used = 0;
    fr_bytes rest = {container->block.data ? container->block.data + container->at : "",
                     container->block.size - container->at};
    if (container->records_left > 0) {
        fr_avro_cursor cursor = fr_avro_cursor_of(rest);
        FR_TRY(fr_avro_walk(&cursor, container->writer, NULL, err));
        *message = (fr_bytes){rest.data, (size_t)((const char *)cursor.at - rest.data)};
        container->at += message->size;
        container->records_left--;
        return FR_OK;
    }
    if (rest.size > 0)
        return fr_fail(err, FR_E_DATA, NULL, "an Avro block has bytes after its last record");
    fr_avro_cursor cursor = fr_avro_cursor_of(input);
    fr_code rc = container->writer ? read_block(container, &cursor, err)
                                   : read_header(container, &cursor, err);
    if (rc == FR_OK) *used = (size_t)((const char *)cursor.at - input.data);
    return cursor.ran_out ? FR_OK : rc;
}

void fr_avro_container_free(fr_avro_container *container) {
    fr_avro_schema_free(container->schema);
    fr_buffer_free(&container->block);
}
