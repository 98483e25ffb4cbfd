/* The `json` format. */
#include "format/formats.h"

#include "format/json_rows.h"
#include "format/json_split.h"
#include "format/json_writer.h"
#include "format/shape.h"

#include <stdlib.h>
#include <string.h>

static const fr_option options[] = {
    {.name = "fail-on-missing-field",
     .type = FR_OPT_BOOL,
     .fallback = "false",
     .offset = offsetof(fr_json_config, fail_on_missing_field),
     .help = "Rejects a message that lacks a column's key, which is otherwise NULL."},
    FR_JSON_OPTIONS,
    FR_DATE_ORDER_OPTION,
    {.name = "decode.json-parser.enabled",
     .flags = FR_OPT_IGNORED,
     .help = "There is only one JSON parser."},
    {0},
};

typedef struct json_decoder {
    fr_json_tape *tape;
    fr_json_rows *rows;
    fr_json_splitter splitter;
    bool in_file;
    fr_arena *arena;
    fr_shape shape;
} json_decoder;

static void close_decoder(void *state) {
    json_decoder *decoder = state;
    if (!decoder) return;
    fr_json_tape_free(decoder->tape);
    fr_json_rows_free(decoder->rows);
    fr_arena_free(decoder->arena);
    free(decoder);
}

static fr_code open_decoder(const void *given, const fr_format_setup *setup, void **out,
                            fr_error *err) {
    const fr_json_config *config = given;
    const char *prefix = fr_option_prefix(setup, "json.");
    if (config->fail_on_missing_field && config->ignore_parse_errors)
        return fr_fail(err, FR_E_INVALID, "Remove one of them.",
                       "'%sfail-on-missing-field' and '%signore-parse-errors' cannot both be true",
                       prefix, prefix);
    fr_json_rows *rows = NULL;
    FR_TRY(fr_json_rows_new(config, setup, prefix, &rows, err));
    fr_json_rows_rules(rows)->lenient = setup->in_file || config->date_order != FR_ORDER_UNKNOWN;
    json_decoder *decoder = FR_NEW(json_decoder);
    *decoder = (json_decoder){.tape = fr_json_tape_new(),
                              .rows = rows,
                              .in_file = setup->in_file,
                              .arena = fr_arena_new()};
    *out = decoder;
    return FR_OK;
}

static fr_code parse(json_decoder *decoder, fr_bytes message, const fr_json_token **root,
                     fr_error *err) {
    if (message.size >= 3 && memcmp(message.data, "\xEF\xBB\xBF", 3) == 0)
        message = (fr_bytes){message.data + 3, message.size - 3};
    fr_code rc = fr_json_tape_parse(decoder->tape, message, root, err);
    if (rc == FR_E_DATA && message.size >= 5 && message.data[0] == 0)
        fr_error_hint(err, "It starts as a Schema Registry message does: try 'avro-confluent'.");
    return rc;
}

static fr_code decode(void *state, fr_bytes message, fr_batch *batch, size_t row, fr_error *err) {
    json_decoder *decoder = state;
    const fr_json_token *root = NULL;
    FR_TRY(parse(decoder, message, &root, err));
    /* What one message means must not depend on those before it. */
    if (!decoder->in_file) fr_json_rows_rules(decoder->rows)->point_is_assumed = true;
    if (root->kind != FR_JSON_ARRAY || row < batch->rows)
        return fr_json_rows_fill(decoder->rows, root, batch, fr_decoded_row(batch, row), err);
    FR_EACH_JSON_ITEM (item, root) {
        if (fr_json_rows_fill(decoder->rows, item, batch, fr_batch_add_row(batch), err) != FR_OK)
            return fr_error_context(err, "item %zu of the array", batch->rows - row);
    }
    return FR_OK;
}

static fr_code split(void *state, fr_bytes input, bool at_end, fr_bytes *message, size_t *used,
                     fr_error *err) {
    return fr_json_split(&((json_decoder *)state)->splitter, input, at_end, message, used, err);
}

static fr_code observe(void *state, fr_bytes message, fr_error *err) {
    json_decoder *decoder = state;
    const fr_json_token *root = NULL;
    FR_TRY(parse(decoder, message, &root, err));
    if (root->kind < FR_JSON_ARRAY)
        return fr_fail(err, FR_E_DATA, NULL, "it is %s, not a JSON object",
                       fr_json_kind_name(root->kind));
    if (root->kind == FR_JSON_OBJECT) {
        fr_shape_see_json(decoder->arena, &decoder->shape, root);
        return FR_OK;
    }
    FR_EACH_JSON_ITEM (item, root) fr_shape_see_json(decoder->arena, &decoder->shape, item);
    return FR_OK;
}

static fr_code describe(void *state, fr_schema *out, fr_error *err) {
    json_decoder *decoder = state;
    return fr_shape_describe(decoder->arena, &decoder->shape, out, err);
}

static fr_code open_encoder(const void *given, const fr_format_setup *setup, void **out,
                            fr_error *err) {
    return fr_json_encoder_open(given, setup, NULL, out, err);
}

const fr_format fr_json_format = {
    .abi_version = FR_FORMAT_ABI,
    .struct_size = sizeof(fr_format),
    .name = "json",
    .help = "A JSON object is a row, and an array of objects is several.",
    .flags = FR_FORMAT_TEXT,
    .options = options,
    .config_size = sizeof(fr_json_config),
    .open_decoder = open_decoder,
    .decode = decode,
    .close_decoder = close_decoder,
    .split = split,
    .observe = observe,
    .describe = describe,
    .open_encoder = open_encoder,
    .encode = fr_json_encode,
    .close_encoder = fr_json_encoder_close,
};
