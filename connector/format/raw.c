/* The `raw` format: a whole message is the value of one column. */
#include "format/formats.h"

#include "core/byte_stream.h"
#include "core/text.h"
#include "core/value_text.h"
#include "format/json_rows.h"

#include <iconv.h>
#include <stdlib.h>
#include <string.h>

typedef struct raw_config {
    const char *charset;
    int little_endian;
} raw_config;

static const char *const byte_orders[] = {"big-endian", "little-endian", NULL};
static const fr_option options[] = {
    {.name = "charset",
     .fallback = "UTF-8",
     .offset = offsetof(raw_config, charset),
     .help = "The encoding of a STRING or JSON value."},
    {.name = "endianness",
     .type = FR_OPT_CHOICE,
     .fallback = "big-endian",
     .choices = byte_orders,
     .offset = offsetof(raw_config, little_endian),
     .help = "The order of a number's bytes."},
    {0},
};

typedef struct raw_decoder {
    const raw_config *config;
    fr_json_rows *rows;
    const fr_target *target;
    bool converts;
    fr_buffer text;
} raw_decoder;

static void close_decoder(void *state) {
    raw_decoder *decoder = state;
    if (!decoder) return;
    fr_json_rows_free(decoder->rows);
    fr_buffer_free(&decoder->text);
    free(decoder);
}

static fr_code convert(raw_decoder *decoder, fr_bytes *message, fr_error *err) {
    fr_byte_stream *stream = NULL;
    fr_buffer *text = &decoder->text;
    fr_buffer_clear(text);
    fr_code rc = fr_byte_stream_open(NULL, *message, &stream, err);
    if (rc == FR_OK) rc = fr_byte_stream_as_text(stream, decoder->config->charset, err);
    for (size_t before = SIZE_MAX; rc == FR_OK && text->size != before;) {
        before = text->size;
        rc = fr_byte_stream_read(stream, text, err);
        if (rc == FR_OK) rc = fr_check_message_size((fr_bytes){text->data, text->size}, err);
    }
    fr_byte_stream_close(stream);
    *message = (fr_bytes){text->size ? text->data : "", text->size};
    return rc;
}

static fr_code check_targets(const fr_targets *targets, fr_error *err) {
    if (targets->count != 1)
        return fr_fail(err, FR_E_INVALID, "Compute the others from it, or make them METADATA.",
                       "the raw format has exactly one column, but there are %zu", targets->count);
    const fr_data_type *type = targets->items->type;
    if (type->kind > FR_DATA_UUID || type->kind == FR_DATA_DECIMAL)
        return fr_fail(err, FR_E_UNSUPPORTED, "Declare it STRING or BYTES, and cast it.",
                       "the raw format cannot carry column %s, which is %s", type->name,
                       fr_data_type_name(type).text);
    return FR_OK;
}

static bool needs_converting(const raw_config *config, const fr_data_type *type) {
    return (type->kind == FR_DATA_STRING || type->kind == FR_DATA_JSON) &&
           !fr_name_equal(config->charset, "UTF-8");
}

static fr_code check_column(raw_decoder *decoder, fr_error *err) {
    const fr_targets *targets = fr_json_rows_targets(decoder->rows);
    FR_TRY(check_targets(targets, err));
    decoder->target = targets->items;
    decoder->converts = needs_converting(decoder->config, decoder->target->type);
    return decoder->converts ? convert(decoder, &(fr_bytes){"", 0}, err) : FR_OK;
}

static fr_code open_decoder(const void *config, const fr_format_setup *setup, void **out,
                            fr_error *err) {
    raw_decoder *decoder = FR_NEW(raw_decoder);
    decoder->config = config;
    fr_code rc = fr_json_rows_new(&(fr_json_config){0}, setup, "raw.", &decoder->rows, err);
    if (rc == FR_OK) rc = check_column(decoder, err);
    if (rc == FR_OK)
        *out = decoder;
    else
        close_decoder(decoder);
    return rc;
}

static fr_code put_number(const raw_decoder *decoder, fr_bytes message, fr_vector *vector,
                          size_t row, fr_error *err) {
    size_t width = vector->width;
    if (message.size != width)
        return fr_fail(err, FR_E_DATA, NULL, "a raw %s has %zu bytes, but the message has %zu",
                       fr_data_type_name(vector->type).text, width, message.size);
    __extension__ unsigned __int128 bits = 0;
    for (size_t at = 0; at < width; at++)
        bits =
            bits << 8 | (uint8_t)message.data[decoder->config->little_endian ? width - 1 - at : at];
    /* A float's bits are stored just as an integer's are. */
    fr_vector_set_integer(vector, row,
                          vector->type->kind == FR_DATA_BOOLEAN ? bits != 0 : (fr_int128)bits);
    return FR_OK;
}

static fr_code put_message(raw_decoder *decoder, fr_bytes message, fr_vector *vector, size_t row,
                           fr_error *err) {
    fr_data_kind kind = vector->type->kind;
    if (decoder->converts) FR_TRY(convert(decoder, &message, err));
    if (kind <= FR_DATA_DOUBLE) return put_number(decoder, message, vector, row, err);
    if (kind == FR_DATA_JSON)
        return fr_json_rows_put_text(decoder->rows, decoder->target, message, vector, row, err);
    if (kind == FR_DATA_UUID && message.size != 16)
        return fr_value_from_text(vector, row, message, NULL, err);
    return fr_value_from_bytes(vector, row, message, err);
}

static fr_code decode(void *state, fr_bytes message, fr_batch *batch, size_t row, fr_error *err) {
    raw_decoder *decoder = state;
    FR_TRY(fr_check_message_size(message, err));
    row = fr_decoded_row(batch, row);
    fr_vector *vector = &batch->columns[decoder->target->index];
    vector->seen = true;
    if (!message.data || put_message(decoder, message, vector, row, err) == FR_OK) return FR_OK;
    return fr_json_rows_failed(decoder->rows, decoder->target, vector, row, err);
}

static fr_code split(void *state, fr_bytes input, bool at_end, fr_bytes *message, size_t *used,
                     fr_error *err) {
    (void)state, (void)err;
    const char *end = memchr(input.data, '\n', input.size);
    *message = (fr_bytes){0};
    *used = end ? (size_t)(end - input.data) + 1 : at_end ? input.size : 0;
    if (*used == 0) return FR_OK;
    *message = (fr_bytes){input.data, *used - (end != NULL)};
    if (end && message->size > 0 && end[-1] == '\r') message->size--;
    return FR_OK;
}

typedef struct raw_encoder {
    const raw_config *config;
    size_t column;
    bool converts;
    iconv_t converter;
    fr_buffer message;
} raw_encoder;

/* Java's UTF-16 is big-endian after a byte order mark, whatever the machine. */
static bool has_order_mark(const raw_config *config) {
    return fr_name_equal(config->charset, "UTF-16");
}

static fr_code open_encoder(const void *given, const fr_format_setup *setup, void **out,
                            fr_error *err) {
    fr_arena *arena = fr_arena_new();
    fr_targets targets = fr_targets_of_setup(arena, setup);
    raw_encoder encoder = {.config = given};
    fr_code rc = check_targets(&targets, err);
    if (rc == FR_OK) {
        encoder.column = targets.items->index;
        encoder.converts = needs_converting(given, targets.items->type);
    }
    fr_arena_free(arena);
    if (encoder.converts) {
        const char *charset = encoder.config->charset;
        encoder.converter = iconv_open(has_order_mark(given) ? "UTF-16BE" : charset, "UTF-8");
        if ((intptr_t)encoder.converter == -1)
            rc = fr_fail(err, FR_E_INVALID, "`iconv -l` lists them.", "unknown encoding '%s'",
                         charset);
    }
    if (rc == FR_OK) *out = memcpy(FR_NEW(raw_encoder), &encoder, sizeof encoder);
    return rc;
}

static fr_code write_converted(raw_encoder *encoder, fr_bytes text, fr_error *err) {
    fr_buffer *message = &encoder->message;
    if (text.size > 0 && has_order_mark(encoder->config)) fr_buffer_text(message, "\xFE\xFF");
    size_t left = text.size, room = 8 * text.size + 16;
    char *from = (char *)text.data, *to = fr_buffer_reserve(message, room);
    if (iconv(encoder->converter, &from, &left, &to, &room) != 0 ||
        iconv(encoder->converter, NULL, NULL, &to, &room) != 0) {
        return fr_fail(err, FR_E_DATA, "Choose another 'charset'.", "%s cannot be written in %s",
                       fr_excerpt_of(text).text, encoder->config->charset);
    }
    message->size = (size_t)(to - message->data);
    return FR_OK;
}

static fr_code encode(void *state, const fr_batch *batch, size_t row, fr_bytes *message,
                      fr_error *err) {
    raw_encoder *encoder = state;
    const fr_vector *vector = &batch->columns[encoder->column];
    fr_buffer *out = &encoder->message;
    *message = (fr_bytes){0};
    if (vector->states[row] != FR_VALUE_SET) return FR_OK;
    fr_buffer_clear(out);
    if (vector->type->kind <= FR_DATA_DOUBLE) {
        __extension__ unsigned __int128 bits = fr_vector_integer(vector, row);
        for (size_t at = 0; at < vector->width; at++) {
            size_t place = encoder->config->little_endian ? at : vector->width - 1 - at;
            fr_buffer_char(out, (char)(bits >> 8 * place));
        }
    } else if (vector->type->kind == FR_DATA_UUID) {
        fr_buffer_value(out, vector, row);
    } else if (encoder->converts) {
        FR_TRY(write_converted(encoder, fr_vector_string(vector, row), err));
    } else {
        *message = fr_vector_string(vector, row);
        return FR_OK;
    }
    *message = (fr_bytes){out->data, out->size};
    return FR_OK;
}

static void close_encoder(void *state) {
    raw_encoder *encoder = state;
    if (encoder->converts) iconv_close(encoder->converter);
    fr_buffer_free(&encoder->message);
    free(encoder);
}

const fr_format fr_raw_format = {
    .abi_version = FR_FORMAT_ABI,
    .struct_size = sizeof(fr_format),
    .name = "raw",
    .help = "A whole message, or a line of a file, is the value of one column.",
    .flags = FR_FORMAT_TEXT,
    .options = options,
    .config_size = sizeof(raw_config),
    .open_decoder = open_decoder,
    .decode = decode,
    .close_decoder = close_decoder,
    .split = split,
    .open_encoder = open_encoder,
    .encode = encode,
    .close_encoder = close_encoder,
};
