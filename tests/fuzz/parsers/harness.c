#include "harness.h"

#include "core/file_reader.h"
#include "core/number.h"
#include "core/options.h"
#include "core/text.h"
#include "format/json_tape.h"

#define NESTED(name, kind, parts)                                                                  \
    { name, kind, .children = (parts), .child_count = FR_COUNT(parts) }
static const fr_data_type integers[] = {{"element", FR_DATA_INT16}};
static const fr_data_type fields[] = {
    {"i", FR_DATA_INT8}, {"s", FR_DATA_STRING}, NESTED("a", FR_DATA_ARRAY, integers)};
static const fr_data_type rows[] = {NESTED("element", FR_DATA_ROW, fields)};
static const fr_data_type entries[] = {{"key", FR_DATA_STRING},
                                       NESTED("value", FR_DATA_ARRAY, rows)};
static const fr_data_type columns[] = {
    {"i", FR_DATA_INT64},
    {"s", FR_DATA_STRING},
    {"n", FR_DATA_DECIMAL, 10, 2},
    {"t", FR_DATA_TIMESTAMP, 3},
    {"d", FR_DATA_DATE},
    {"f", FR_DATA_DOUBLE},
    {"g", FR_DATA_FLOAT},
    {"b", FR_DATA_BOOLEAN},
    {"h", FR_DATA_INT128},
    {"w", FR_DATA_DECIMAL, 38, 20},
    {"k", FR_DATA_UINT32},
    {"c", FR_DATA_TIME, 6},
    {"z", FR_DATA_TIMESTAMP_NS, 9},
    {"v", FR_DATA_INTERVAL},
    {"u", FR_DATA_UUID},
    {"y", FR_DATA_BYTES},
    {"j", FR_DATA_JSON},
    NESTED("a", FR_DATA_ARRAY, integers),
    NESTED("r", FR_DATA_ROW, fields),
    NESTED("m", FR_DATA_MAP, entries),
};
static const fr_schema schema = {columns, FR_COUNT(columns)};

/* What the engine takes on trust. */
static void check_value(const fr_vector *vector, size_t row, fr_json_tape *tape) {
    fr_data_kind kind = vector->type->kind;
    if (kind == FR_DATA_STRING || kind == FR_DATA_JSON) {
        fr_bytes text = fr_vector_string(vector, row);
        const fr_json_token *root = NULL;
        fr_error err;
        assert(fr_utf8_valid(text.data, text.size));
        fr_code rc = kind == FR_DATA_JSON ? fr_json_tape_parse(tape, text, &root, &err) : FR_OK;
        assert(rc != FR_E_DATA);
    } else if (kind == FR_DATA_DECIMAL) {
        fr_int128 limit = fr_power_of_ten(vector->type->precision);
        fr_int128 value = fr_vector_integer(vector, row);
        assert(value > -limit && value < limit);
    } else if (kind == FR_DATA_ARRAY || kind == FR_DATA_MAP) {
        fr_span span = FR_VECTOR_GET(vector, fr_span, row);
        assert(span.offset + span.length <= vector->children->count);
    }
}

static void check_vectors(const fr_vector *vectors, size_t count, fr_json_tape *tape) {
    for (const fr_vector *vector = vectors; count > 0; vector++, count--) {
        for (size_t row = 0; row < vector->count; row++)
            if (vector->states[row] == FR_VALUE_SET) check_value(vector, row, tape);
        for (size_t i = 0; vector->type->kind == FR_DATA_MAP && i < vector->children->count; i++)
            assert(vector->children->states[i] == FR_VALUE_SET);
        check_vectors(vector->children, vector->type->child_count, tape);
    }
}

static void check_and_free(fr_batch *batch) {
    static fr_json_tape *tape;
    if (!tape) tape = fr_json_tape_new();
    check_vectors(batch->columns, batch->schema.count, tape);
    fr_batch_free(batch);
}

static const void *configure(const fr_format *format, fr_option_pairs options, fr_arena *arena) {
    void *config = fr_arena_alloc(arena, 1, format->config_size);
    fr_error err;
    fr_code rc = fr_options_parse(format->options, NULL, &options, arena, config, NULL, &err);
    assert(rc == FR_OK);
    return config;
}

void fuzz_message(const fr_format *format, fr_option_pairs options, fr_bytes message) {
    fr_format_column all[FR_COUNT(columns)];
    for (size_t i = 0; i < FR_COUNT(all); i++) all[i] = (fr_format_column){i};
    fr_format_setup setup = {schema, all, FR_COUNT(all)};
    fr_arena *arena = fr_arena_new();
    void *decoder = NULL;
    fr_error err;
    if (format->open_decoder(configure(format, options, arena), &setup, &decoder, &err) == FR_OK) {
        fr_batch *batch = fr_batch_new(&schema);
        /* A row that is already there makes taking the next one back the harder case. */
        fr_batch_add_row(batch);
        if (format->decode(decoder, message, batch, 1, &err) != FR_OK) {
            assert(fr_is_bad_message(err.code) && err.message[0]);
            fr_batch_truncate(batch, 1);
        }
        check_and_free(batch);
        format->close_decoder(decoder);
    }
    fr_arena_free(arena);
}

void fuzz_file(const fr_format *format, fr_option_pairs options, fr_bytes file) {
    enum { MOST_ROWS = 200, MOST_BYTES = 1 << 20 };
    fr_arena *arena = fr_arena_new();
    fr_file_spec spec = {.bytes = file,
                         .format = format,
                         .config = configure(format, options, arena),
                         .setup = {schema},
                         .most_bytes = MOST_BYTES};
    fr_file_reader *reader = NULL;
    fr_error err;
    if (fr_file_reader_open(&spec, &reader, &err) == FR_OK) {
        fr_batch *batch = fr_batch_new(&schema);
        bool ended = false;
        if (fr_file_reader_read(reader, batch, MOST_ROWS, &ended, &err) != FR_OK)
            assert(err.message[0]);
        check_and_free(batch);
    }
    fr_file_reader_close(reader);

    fr_schema found = {0};
    spec.setup = (fr_format_setup){0};
    if (fr_file_reader_open(&spec, &reader, &err) == FR_OK &&
        fr_file_reader_describe(reader, MOST_ROWS, &found, &err) == FR_OK)
        fr_batch_free(fr_batch_new(&found));
    fr_file_reader_close(reader);
    fr_arena_free(arena);
}
