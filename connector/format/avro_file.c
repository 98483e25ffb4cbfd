#include "format/avro_file.h"

#include <snappy-c.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

#include "format/avro_wire.h"

#define BLOCK_BYTES ((size_t)64 << 10)

const char *const fr_avro_packing_names[] = {"null", "deflate", "snappy", "zstandard", NULL};

static bool pack_deflate(const fr_buffer *block, fr_buffer *out) {
    z_stream stream = {.next_in = (Bytef *)block->data, .avail_in = (uInt)block->size};
    if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, -MAX_WBITS, 8,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        return false;
    stream.avail_out = (uInt)deflateBound(&stream, block->size);
    stream.next_out = (Bytef *)fr_buffer_reserve(out, stream.avail_out);
    bool packed = deflate(&stream, Z_FINISH) == Z_STREAM_END;
    out->size = stream.total_out;
    deflateEnd(&stream);
    return packed;
}

static bool pack_snappy(const fr_buffer *block, fr_buffer *out) {
    size_t size = snappy_max_compressed_length(block->size);
    if (snappy_compress(block->data, block->size, fr_buffer_reserve(out, size), &size) != SNAPPY_OK)
        return false;
    out->size = size;
    uLong checksum = crc32(0, (const Bytef *)block->data, (uInt)block->size);
    for (int shift = 24; shift >= 0; shift -= 8) fr_buffer_char(out, (char)(checksum >> shift));
    return true;
}

static bool pack(fr_avro_packing packing, const fr_buffer *block, fr_buffer *out) {
    if (packing == FR_AVRO_DEFLATE) return pack_deflate(block, out);
    if (packing == FR_AVRO_SNAPPY) return pack_snappy(block, out);
    if (packing == FR_AVRO_PLAIN) {
        fr_buffer_add(out, block->data, block->size);
        return true;
    }
    size_t room = ZSTD_compressBound(block->size);
    out->size = ZSTD_compress(fr_buffer_reserve(out, room), room, block->data, block->size,
                              ZSTD_CLEVEL_DEFAULT);
    return !ZSTD_isError(out->size);
}

/* The header and each block end with the marker. */
static fr_code write_marked(fr_avro_file *file, fr_error *err) {
    fr_buffer_add(&file->block, file->marker, sizeof file->marker);
    fr_code rc =
        fr_file_writer_add(&file->out, (fr_bytes){file->block.data, file->block.size}, err);
    fr_buffer_clear(&file->block);
    file->records = 0;
    return rc;
}

static fr_code write_block(fr_avro_file *file, fr_error *err) {
    fr_buffer packed = {0};
    bool is_packed = pack(file->packing, &file->block, &packed);
    fr_buffer_clear(&file->block);
    fr_avro_add_long(&file->block, file->records);
    if (is_packed) fr_avro_add_bytes(&file->block, (fr_bytes){packed.data, packed.size});
    fr_buffer_free(&packed);
    if (is_packed) return write_marked(file, err);
    return fr_fail(err, FR_E_INTERNAL, NULL, "cannot pack a block with %s",
                   fr_avro_packing_names[file->packing]);
}

fr_code fr_avro_file_create(fr_avro_file *file, const char *path, const char *schema,
                            const char *const *more, fr_avro_packing packing, fr_error *err) {
    *file = (fr_avro_file){.packing = packing};
    FR_TRY(fr_file_writer_open(&file->out, path, err));
    if (getentropy(file->marker, sizeof file->marker) != 0)
        return fr_fail_file(err, "make a marker for", path);
    const char *metadata[] = {"avro.schema", schema, "avro.codec", fr_avro_packing_names[packing]};
    fr_buffer_text(&file->block, "Obj\x01");
    size_t count = FR_COUNT(metadata);
    while (more && more[count - FR_COUNT(metadata)]) count++;
    fr_avro_add_long(&file->block, (int64_t)count / 2);
    for (size_t i = 0; i < count; i++) {
        const char *text = i < FR_COUNT(metadata) ? metadata[i] : more[i - FR_COUNT(metadata)];
        fr_avro_add_bytes(&file->block, (fr_bytes){text, strlen(text)});
    }
    fr_avro_add_long(&file->block, 0);
    return write_marked(file, err);
}

fr_code fr_avro_file_add(fr_avro_file *file, fr_bytes record, fr_error *err) {
    fr_buffer_add(&file->block, record.data, record.size);
    file->records++;
    return file->block.size < BLOCK_BYTES ? FR_OK : write_block(file, err);
}

fr_code fr_avro_file_finish(fr_avro_file *file, fr_error *err) {
    if (file->records > 0) FR_TRY(write_block(file, err));
    return fr_file_writer_flush(&file->out, err);
}

void fr_avro_file_close(fr_avro_file *file) {
    fr_file_writer_close(&file->out);
    fr_buffer_free(&file->block);
}
