#include "core/file_reader.h"

#include "core/byte_stream.h"
#include "core/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define FORMAT_HAS(format, callback)                                                               \
    ((format)->struct_size > offsetof(fr_format, callback) && (format)->callback)

struct fr_file_reader {
    fr_file_spec spec;
    fr_format_column *all_columns;
    void *decoder;
    uint64_t records;

    /* With `split`. */
    fr_byte_stream *stream;
    fr_buffer window;
    size_t start;        /* of what is unused in the window */
    size_t record_start; /* of the record in hand */
    bool at_end;
    uint64_t total;
    fr_error read_failure; /* held back until the records before it have been given out */
    uint64_t lines;        /* the line ends before `counted` */
    size_t counted;
    char line_end;

    /* With `read_file`. */
    fr_batch *piece;
    size_t piece_row;
    double share;
};

fr_code fr_file_reader_open(const fr_file_spec *spec, fr_file_reader **out, fr_error *err) {
    const fr_format *format = spec->format;
    *out = NULL;
    bool whole = FORMAT_HAS(format, open_file);
    if (whole ? !spec->path : !FORMAT_HAS(format, split))
        return fr_fail(err, FR_E_UNSUPPORTED, NULL, "the %s format cannot be read from a %s",
                       format->name, spec->path ? "file" : "stream");
    fr_file_reader *reader = FR_NEW(fr_file_reader);
    reader->spec = *spec;
    fr_format_setup *setup = &reader->spec.setup;
    setup->in_file = true;
    if (!setup->columns) {
        setup->columns = reader->all_columns =
            fr_alloc(setup->schema.count, sizeof *setup->columns);
        setup->column_count = setup->schema.count;
        for (size_t i = 0; i < setup->column_count; i++) reader->all_columns[i].index = i;
    }
    fr_code rc = format->open_decoder(spec->config, setup, &reader->decoder, err);
    if (rc == FR_OK && whole) {
        reader->piece = fr_batch_new(&setup->schema);
        rc = format->open_file(reader->decoder, spec->path, err);
    } else if (rc == FR_OK) {
        rc = fr_byte_stream_open(spec->path, spec->bytes, &reader->stream, err);
        if (rc == FR_OK && (format->flags & FR_FORMAT_TEXT))
            rc = fr_byte_stream_as_text(reader->stream, spec->encoding, err);
    }
    if (rc == FR_OK)
        *out = reader;
    else
        fr_file_reader_close(reader);
    return rc;
}

void fr_file_reader_close(fr_file_reader *reader) {
    if (!reader) return;
    if (reader->decoder) reader->spec.format->close_decoder(reader->decoder);
    fr_byte_stream_close(reader->stream);
    fr_buffer_free(&reader->window);
    fr_batch_free(reader->piece);
    free(reader->all_columns);
    free(reader);
}

static bool is_text(const fr_file_reader *reader) {
    return reader->spec.format->flags & FR_FORMAT_TEXT;
}

static void count_lines(fr_file_reader *reader, size_t until) {
    const char *data = reader->window.data;
    if (!data || !is_text(reader) || until <= reader->counted) return;
    if (!reader->line_end) reader->line_end = memchr(data, '\n', reader->window.size) ? '\n' : '\r';
    const char *at = data + reader->counted;
    while ((at = memchr(at, reader->line_end, (size_t)(data + until - at)))) {
        reader->lines++;
        at++;
    }
    reader->counted = until;
}

typedef struct position {
    char text[32];
} position;

static position position_of(fr_file_reader *reader, uint64_t record) {
    position at;
    count_lines(reader, reader->record_start);
    snprintf(at.text, sizeof at.text, "%s %" PRIu64, is_text(reader) ? "line" : "record",
             is_text(reader) ? reader->lines + 1 : record);
    return at;
}

/* At least doubles what is unused, so that a long record is not searched over and over. */
static fr_code read_more(fr_file_reader *reader, fr_error *err) {
    fr_buffer *window = &reader->window;
    size_t unused = window->size - reader->start;
    if (reader->read_failure.code != FR_OK) {
        *err = reader->read_failure;
        return err->code;
    }
    if (unused > FR_MOST_MESSAGE_BYTES)
        return fr_fail(err, FR_E_LIMIT, "Is a quote or a bracket left open there?",
                       "a record is longer than %zu MB", FR_MOST_MESSAGE_BYTES >> 20);
    count_lines(reader, reader->start);
    if (window->data) memmove(window->data, window->data + reader->start, unused);
    window->size = unused;
    reader->start = reader->record_start = reader->counted = 0;
    do {
        size_t before = window->size;
        if (fr_byte_stream_read(reader->stream, window, &reader->read_failure) != FR_OK) break;
        reader->at_end = window->size == before;
        reader->total += window->size - before;
        if (reader->spec.most_bytes > 0 && reader->total > reader->spec.most_bytes)
            return fr_fail(err, FR_E_LIMIT, "Send it in smaller parts.",
                           "the data is longer than %" PRIu64 " bytes once decompressed",
                           reader->spec.most_bytes);
    } while (!reader->at_end && window->size <= FR_MIN(2 * unused, FR_MOST_MESSAGE_BYTES));
    return FR_OK;
}

/* Leaves message->data NULL at the end. */
static fr_code next_message(fr_file_reader *reader, fr_bytes *message, fr_error *err) {
    for (;;) {
        fr_bytes input = {reader->window.data ? reader->window.data + reader->start : "",
                          reader->window.size - reader->start};
        size_t used = 0;
        *message = (fr_bytes){0};
        reader->record_start = reader->start;
        fr_code rc =
            reader->spec.format->split(reader->decoder, input, reader->at_end, message, &used, err);
        reader->start += rc == FR_OK ? used : 0;
        if (rc == FR_OK && message->data) {
            reader->records++;
            return FR_OK;
        }
        if (rc == FR_OK && used == 0) {
            if (!reader->at_end)
                rc = read_more(reader, err);
            else if (input.size == 0)
                return FR_OK;
            else
                rc = fr_fail(err, FR_E_DATA, "It may have been cut short.",
                             "the data ends in the middle of a record");
        }
        if (rc == FR_OK) continue;
        if (reader->total == reader->window.size - reader->start) return rc; /* none is used yet */
        return fr_error_context(err, "%s", position_of(reader, reader->records + 1).text);
    }
}

static fr_code complete_rows(fr_file_reader *reader, fr_batch *batch, size_t first, fr_error *err) {
    if (reader->spec.complete_rows)
        FR_TRY(reader->spec.complete_rows(reader->spec.context, batch, first, err));
    return fr_batch_check_not_null(batch, first, err);
}

/* Takes back a record that failed with `err`, and rejects it if reading can go on. */
static fr_code take_back(fr_file_reader *reader, fr_batch *batch, size_t first, fr_bytes message,
                         fr_error *err) {
    fr_batch_truncate(batch, first);
    position at = position_of(reader, reader->records);
    if (err->code == FR_E_DATA && is_text(reader) && !fr_utf8_valid(message.data, message.size))
        fr_error_set(err, FR_E_DATA, -1,
                     "Give the file's encoding, such as windows-1252, or save it as UTF-8.",
                     "the text is not UTF-8");
    if (reader->spec.stop_at_bad_record || !fr_is_bad_message(err->code))
        return fr_error_context(err, "%s", at.text);
    char reason[sizeof err->message + sizeof err->hint + 2];
    snprintf(reason, sizeof reason, "%s%s%s", err->message, *err->hint ? ". " : "", err->hint);
    fr_batch_reject(batch, &(fr_reject){.position = at.text, .reason = reason, .payload = message});
    return FR_OK;
}

static fr_code read_message(fr_file_reader *reader, fr_batch *batch, bool *ended, fr_error *err) {
    fr_bytes message;
    FR_TRY(next_message(reader, &message, err));
    *ended = !message.data;
    size_t first = batch->rows;
    if (*ended ||
        (reader->spec.format->decode(reader->decoder, message, batch, first, err) == FR_OK &&
         complete_rows(reader, batch, first, err) == FR_OK))
        return FR_OK;
    return take_back(reader, batch, first, message, err);
}

/* Moves on to the next row, or else the next reject, of a format that reads whole files. */
static fr_code next_piece_row(fr_file_reader *reader, bool *ended, fr_error *err) {
    fr_batch *piece = reader->piece;
    reader->piece_row++;
    while (reader->piece_row >= piece->rows + piece->reject_count) {
        *ended = reader->at_end;
        if (*ended) return FR_OK;
        fr_batch_clear(piece);
        reader->piece_row = 0;
        FR_TRY(reader->spec.format->read_file(reader->decoder, piece, &reader->share,
                                              &reader->at_end, err));
    }
    reader->records++;
    return FR_OK;
}

static fr_code read_piece_row(fr_file_reader *reader, fr_batch *batch, bool *ended, fr_error *err) {
    FR_TRY(next_piece_row(reader, ended, err));
    if (*ended) return FR_OK;
    const fr_batch *piece = reader->piece;
    size_t first = batch->rows;
    if (reader->piece_row >= piece->rows) {
        const fr_reject *reject = &piece->rejects[reader->piece_row - piece->rows];
        fr_error_set(err, FR_E_DATA, -1, NULL, "%s", reject->reason);
        return take_back(reader, batch, first, reject->payload, err);
    }
    size_t row = fr_batch_add_row(batch);
    for (size_t i = 0; i < reader->spec.setup.column_count; i++) {
        size_t index = reader->spec.setup.columns[i].index;
        fr_vector_copy(&batch->columns[index], row, &piece->columns[index], reader->piece_row);
        batch->columns[index].seen |= piece->columns[index].seen;
    }
    if (complete_rows(reader, batch, first, err) == FR_OK) return FR_OK;
    return take_back(reader, batch, first, (fr_bytes){0}, err);
}

fr_code fr_file_reader_read(fr_file_reader *reader, fr_batch *batch, size_t most_rows, bool *ended,
                            fr_error *err) {
    *ended = false;
    uint64_t measured = UINT64_MAX;
    while (!*ended && batch->rows + batch->reject_count < most_rows) {
        /* Measuring a batch is too slow to do for every row. */
        if (reader->total != measured || reader->records % 64 == 0) {
            if (fr_batch_bytes(batch) >= FR_FILE_BATCH_BYTES) break;
            measured = reader->total;
        }
        for (size_t i = 0; reader->spec.seen_by_record && i < batch->schema.count; i++)
            batch->columns[i].seen = false;
        FR_TRY(reader->piece ? read_piece_row(reader, batch, ended, err)
                             : read_message(reader, batch, ended, err));
    }
    return FR_OK;
}

fr_code fr_file_reader_skip(fr_file_reader *reader, uint64_t records, fr_error *err) {
    bool ended = false;
    fr_bytes message = {"", 0};
    while (reader->records < records && !ended && message.data)
        FR_TRY(reader->piece ? next_piece_row(reader, &ended, err)
                             : next_message(reader, &message, err));
    if (reader->records == records) return FR_OK;
    return fr_fail(err, FR_E_GAP, NULL, "it has %" PRIu64 " records now, but had at least %" PRIu64,
                   reader->records, records);
}

double fr_file_reader_share(const fr_file_reader *reader) {
    return reader->piece ? reader->share : fr_byte_stream_share(reader->stream);
}

fr_code fr_file_reader_describe(fr_file_reader *reader, uint64_t most_records, fr_schema *out,
                                fr_error *err) {
    const fr_format *format = reader->spec.format;
    if (!FORMAT_HAS(format, describe))
        return fr_fail(err, FR_E_UNSUPPORTED, "Create the table first.",
                       "the %s format cannot tell what columns its data has", format->name);
    fr_error first_failure = {0};
    while (!reader->piece && reader->records < most_records) {
        fr_bytes message;
        FR_TRY(next_message(reader, &message, err));
        if (!message.data) break;
        /* A bad record is for the load to report, unless there is no good one. */
        if (format->observe(reader->decoder, message, err) == FR_OK) continue;
        fr_error_context(err, "%s", position_of(reader, reader->records).text);
        if (!fr_is_bad_message(err->code)) return err->code;
        if (first_failure.code == FR_OK) first_failure = *err;
    }
    FR_TRY(format->describe(reader->decoder, out, err));
    if (out->count > 0) return FR_OK;
    if (first_failure.code == FR_OK)
        return fr_fail(err, FR_E_DATA, NULL, "it has nothing to take columns from");
    *err = first_failure;
    return err->code;
}

static fr_code guess_by_signature(fr_bytes start, const char **format, fr_error *err) {
    static const struct {
        const char *signature, *format, *what, *hint;
    } signatures[] = {
        {"PAR1", "parquet"},
        {"Obj\x01", "avro"},
        {"PK\x03\x04", NULL, "a zip file or a spreadsheet", "Unpack it, or save the sheet as CSV."},
        {"\xD0\xCF\x11\xE0", NULL, "an Excel workbook", "Save the sheet as CSV."},
        {"\x28\xB5\x2F\xFD", NULL, "compressed with zstd", "Unpack it; only gzip is read."},
        {"BZh91AY", NULL, "compressed with bzip2", "Unpack it; only gzip is read."},
        {"\xFD\x37zXZ", NULL, "compressed with xz", "Unpack it; only gzip is read."},
    };
    for (size_t i = 0; i < FR_COUNT(signatures); i++) {
        size_t size = strlen(signatures[i].signature);
        if (start.size < size || memcmp(start.data, signatures[i].signature, size) != 0) continue;
        *format = signatures[i].format;
        if (*format) return FR_OK;
        return fr_fail(err, FR_E_UNSUPPORTED, signatures[i].hint, "it is %s", signatures[i].what);
    }
    return FR_OK;
}

static const char *guess_text_format(const char *path, fr_bytes start) {
    static const char *const endings[][2] = {
        {".csv", "csv"},     {".tsv", "csv"},   {".json", "json"},      {".jsonl", "json"},
        {".ndjson", "json"}, {".avro", "avro"}, {".parquet", "parquet"}};
    size_t length = strlen(path);
    if (length > 3 && fr_name_equal(path + length - 3, ".gz")) length -= 3;
    for (size_t i = 0; i < FR_COUNT(endings); i++) {
        size_t size = strlen(endings[i][0]);
        if (length > size && strncasecmp(path + length - size, endings[i][0], size) == 0)
            return endings[i][1];
    }
    /* Passes over a byte order mark, and the zeros of a wide encoding. */
    static const char blank[] = " \t\r\n\xEF\xBB\xBF\xFF\xFE";
    size_t at = 0;
    while (at < start.size && memchr(blank, start.data[at], sizeof blank)) at++;
    return at < start.size && (start.data[at] == '{' || start.data[at] == '[') ? "json" : "csv";
}

fr_code fr_file_guess_format(const char *path, const char **format, fr_error *err) {
    fr_byte_stream *stream = NULL;
    fr_buffer start = {0};
    *format = NULL;
    fr_code rc = fr_byte_stream_open(path, (fr_bytes){0}, &stream, err);
    if (rc == FR_OK) rc = fr_byte_stream_read(stream, &start, err);
    if (rc == FR_OK) rc = guess_by_signature((fr_bytes){start.data, start.size}, format, err);
    if (rc == FR_OK && !*format)
        *format = guess_text_format(path, (fr_bytes){start.data, start.size});
    fr_byte_stream_close(stream);
    fr_buffer_free(&start);
    return rc;
}
