#include "core/byte_stream.h"

#include "core/text.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

enum { PIECE = 128 << 10, GZIP_ONLY = 16 + MAX_WBITS };

struct fr_byte_stream {
    int file; /* or -1 */
    fr_bytes bytes;
    uint64_t size, taken;

    bool gzip, inside_member;
    z_stream inflater;
    fr_buffer packed;

    fr_buffer held; /* unpacked, but not yet given out */
    bool converts;
    iconv_t converter;
    char encoding[40];
};

static fr_code read_stored(fr_byte_stream *stream, fr_buffer *out, fr_error *err) {
    if (stream->file < 0) {
        size_t size = FR_MIN(stream->size - stream->taken, PIECE);
        if (size > 0) fr_buffer_add(out, stream->bytes.data + stream->taken, size);
        stream->taken += size;
        return FR_OK;
    }
    ssize_t size = 0;
    do size = read(stream->file, fr_buffer_reserve(out, PIECE), PIECE);
    while (size < 0 && errno == EINTR);
    if (size < 0) return fr_fail(err, FR_E_IO, NULL, "cannot read it: %s", strerror(errno));
    out->size += (size_t)size;
    stream->taken += (uint64_t)size;
    return FR_OK;
}

static fr_code read_unpacked(fr_byte_stream *stream, fr_buffer *out, fr_error *err) {
    if (!stream->gzip) return read_stored(stream, out, err);
    z_stream *inflater = &stream->inflater;
    inflater->next_out = (Bytef *)fr_buffer_reserve(out, PIECE);
    inflater->avail_out = PIECE;
    while (inflater->avail_out == PIECE) {
        if (inflater->avail_in == 0) {
            fr_buffer_clear(&stream->packed);
            FR_TRY(read_stored(stream, &stream->packed, err));
            inflater->next_in = (Bytef *)stream->packed.data;
            inflater->avail_in = (uInt)stream->packed.size;
        }
        if (inflater->avail_in == 0 && !stream->inside_member) break;
        int status = inflate(inflater, Z_NO_FLUSH);
        if (status == Z_BUF_ERROR)
            return fr_fail(err, FR_E_DATA, "It may have been cut short.",
                           "the gzip data ends too soon");
        if (status != Z_OK && status != Z_STREAM_END)
            return fr_fail(err, FR_E_DATA, NULL, "the gzip data is damaged: %s",
                           inflater->msg ? inflater->msg : "it cannot be unpacked");
        stream->inside_member = status == Z_OK;
        if (status == Z_STREAM_END) inflateReset(inflater); /* `cat a.gz b.gz` is gzip too */
    }
    out->size += PIECE - inflater->avail_out;
    return FR_OK;
}

static fr_code hold_at_least(fr_byte_stream *stream, size_t size, fr_error *err) {
    for (size_t before = SIZE_MAX; stream->held.size < size && stream->held.size != before;) {
        before = stream->held.size;
        FR_TRY(read_unpacked(stream, &stream->held, err));
    }
    return FR_OK;
}

static void drop_held(fr_byte_stream *stream, size_t size) {
    stream->held.size -= size;
    memmove(stream->held.data, stream->held.data + size, stream->held.size);
}

static fr_code open_file(fr_byte_stream *stream, const char *path, fr_error *err) {
    struct stat status;
    stream->file = open(path, O_RDONLY | O_CLOEXEC);
    if (stream->file < 0 || fstat(stream->file, &status) != 0) {
        fr_code code = errno == ENOENT ? FR_E_NOT_FOUND : FR_E_IO;
        return fr_fail(err, code, NULL, "cannot open it: %s", strerror(errno));
    }
    if (S_ISDIR(status.st_mode))
        return fr_fail(err, FR_E_INVALID, "Name the files in it.", "it is a folder");
    stream->size = (uint64_t)status.st_size;
    return FR_OK;
}

fr_code fr_byte_stream_open(const char *path, fr_bytes bytes, fr_byte_stream **out, fr_error *err) {
    fr_byte_stream *stream = FR_NEW(fr_byte_stream);
    *stream = (fr_byte_stream){.file = -1, .bytes = bytes, .size = bytes.size};
    fr_code rc = path ? open_file(stream, path, err) : FR_OK;
    if (rc == FR_OK) rc = hold_at_least(stream, 2, err);
    if (rc == FR_OK && stream->held.size >= 2 && memcmp(stream->held.data, "\x1F\x8B", 2) == 0) {
        stream->packed = stream->held;
        stream->held = (fr_buffer){0};
        stream->inflater.next_in = (Bytef *)stream->packed.data;
        stream->inflater.avail_in = (uInt)stream->packed.size;
        stream->gzip = inflateInit2(&stream->inflater, GZIP_ONLY) == Z_OK;
        if (!stream->gzip) rc = fr_fail(err, FR_E_INTERNAL, NULL, "zlib did not start");
    }
    if (rc != FR_OK) fr_byte_stream_close(stream);
    *out = rc == FR_OK ? stream : NULL;
    return rc;
}

void fr_byte_stream_close(fr_byte_stream *stream) {
    if (!stream) return;
    if (stream->file >= 0) close(stream->file);
    if (stream->gzip) inflateEnd(&stream->inflater);
    if (stream->converts) iconv_close(stream->converter);
    fr_buffer_free(&stream->packed);
    fr_buffer_free(&stream->held);
    free(stream);
}

/* Takes the byte order mark, if there is one, and names the encoding that it stands for. */
static const char *take_mark(fr_byte_stream *stream) {
    static const struct {
        const char *mark, *encoding;
        size_t size;
    } marks[] = {{"\xEF\xBB\xBF", "UTF-8", 3},
                 {"\xFF\xFE\0\0", "UTF-32LE", 4},
                 {"\0\0\xFE\xFF", "UTF-32BE", 4},
                 {"\xFF\xFE", "UTF-16LE", 2},
                 {"\xFE\xFF", "UTF-16BE", 2}};
    for (size_t i = 0; i < FR_COUNT(marks); i++) {
        if (stream->held.size < marks[i].size ||
            memcmp(stream->held.data, marks[i].mark, marks[i].size) != 0)
            continue;
        drop_held(stream, marks[i].size);
        return marks[i].encoding;
    }
    return NULL;
}

/* Text that starts with two ASCII characters shows a wide encoding by its zeros. */
static const char *guess_encoding(const fr_buffer *start) {
    unsigned zeros = 0;
    for (size_t at = 0; at < 4 && start->size >= 4; at++) zeros = zeros << 1 | !start->data[at];
    switch (zeros) {
    case 0x5: return "UTF-16LE";
    case 0xA: return "UTF-16BE";
    case 0x7: return "UTF-32LE";
    case 0xE: return "UTF-32BE";
    default: return "UTF-8";
    }
}

fr_code fr_byte_stream_as_text(fr_byte_stream *stream, const char *encoding, fr_error *err) {
    FR_TRY(hold_at_least(stream, 4, err));
    const char *marked = take_mark(stream);
    if (marked) encoding = marked;
    if (!encoding) encoding = guess_encoding(&stream->held);
    if (fr_name_equal(encoding, "UTF-8") || fr_name_equal(encoding, "UTF8")) return FR_OK;
    if (fr_name_equal(encoding, "latin-1")) encoding = "ISO-8859-1";
    /* A suffix such as //IGNORE would make iconv drop text without a word. */
    if (!strchr(encoding, '/')) {
        stream->converter = iconv_open("UTF-8", encoding);
        stream->converts = (intptr_t)stream->converter != -1;
    }
    if (!stream->converts)
        return fr_fail(err, FR_E_INVALID,
                       "`iconv -l` lists the names; windows-1252 is a usual one.",
                       "there is no encoding called %s", encoding);
    fr_text_copy(stream->encoding, sizeof stream->encoding, encoding);
    return FR_OK;
}

static fr_code read_converted(fr_byte_stream *stream, fr_buffer *out, fr_error *err) {
    enum { LONGEST_CHARACTER = 16 };
    size_t before = out->size;
    while (out->size == before) {
        FR_TRY(hold_at_least(stream, LONGEST_CHARACTER, err));
        if (stream->held.size == 0) return FR_OK;
        char *from = stream->held.data;
        size_t left = stream->held.size;
        size_t room = left * 4 + LONGEST_CHARACTER;
        char *to = fr_buffer_reserve(out, room);
        iconv(stream->converter, &from, &left, &to, &room);
        out->size = (size_t)(to - out->data);
        if (left == stream->held.size)
            return fr_fail(err, FR_E_DATA, "Is that the right encoding, and is the file whole?",
                           "the text is not valid %s", stream->encoding);
        drop_held(stream, stream->held.size - left);
    }
    return FR_OK;
}

fr_code fr_byte_stream_read(fr_byte_stream *stream, fr_buffer *out, fr_error *err) {
    if (stream->converts) return read_converted(stream, out, err);
    if (stream->held.size == 0) return read_unpacked(stream, out, err);
    fr_buffer_add(out, stream->held.data, stream->held.size);
    fr_buffer_free(&stream->held);
    return FR_OK;
}

double fr_byte_stream_share(const fr_byte_stream *stream) {
    return stream->taken >= stream->size ? 1 : (double)stream->taken / (double)stream->size;
}
