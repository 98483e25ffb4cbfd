#include "ingest/decode.h"

#include <stdlib.h>
#include <string.h>

#include "core/value.h"

struct fr_decoder {
    const fr_source_plan *plan;
    void *value, *key;
    bool key_is_spare; /* the value holds the key's columns too, and has the first say */
};

fr_code fr_decoder_open(const fr_source_plan *plan, fr_decoder **out, fr_error *err) {
    const fr_table_options *options = &plan->options;
    fr_decoder *decoder = FR_NEW(fr_decoder);
    decoder->plan = plan;
    decoder->key_is_spare = !(plan->source->flags & FR_SOURCE_UPSERTS) && !options->key_prefix &&
                            options->value_fields == FR_VALUE_FIELDS_ALL;
    fr_code rc = options->value.format->open_decoder(options->value.config, &plan->value_setup,
                                                     &decoder->value, err);
    if (rc == FR_OK && options->key.format) {
        rc = options->key.format->open_decoder(options->key.config, &plan->key_setup, &decoder->key,
                                               err);
    }
    if (rc != FR_OK) fr_decoder_close(decoder);
    *out = rc == FR_OK ? decoder : NULL;
    return rc;
}

void fr_decoder_close(fr_decoder *decoder) {
    if (!decoder) return;
    if (decoder->value) decoder->plan->options.value.format->close_decoder(decoder->value);
    if (decoder->key) decoder->plan->options.key.format->close_decoder(decoder->key);
    free(decoder);
}

static fr_bytes bytes_of(const char *text) {
    return (fr_bytes){text, text ? strlen(text) : 0};
}

static fr_code set_bytes(fr_vector *vector, size_t row, fr_bytes bytes, fr_error *err) {
    return bytes.data ? fr_value_from_bytes(vector, row, bytes, err) : FR_OK;
}

static bool comes_again(const fr_message *message, size_t header) {
    for (size_t later = header + 1; later < message->header_count; later++) {
        if (strcmp(message->headers[later].name, message->headers[header].name) == 0) return true;
    }
    return false;
}

static fr_code set_headers(fr_vector *vector, size_t row, const fr_message *message,
                           fr_error *err) {
    bool is_map = vector->type->kind == FR_DATA_MAP;
    fr_vector *pair = is_map ? vector->children : vector->children->children;
    fr_vector_begin(vector, row);
    for (size_t i = 0; i < message->header_count; i++) {
        if (is_map && comes_again(message, i)) continue;
        size_t item = fr_vector_add_item(vector, row);
        if (!is_map) fr_vector_begin(vector->children, item);
        FR_TRY(set_bytes(&pair[0], item, bytes_of(message->headers[i].name), err));
        FR_TRY(set_bytes(&pair[1], item, message->headers[i].value, err));
    }
    return FR_OK;
}

static fr_code set_metadata(fr_vector *vector, size_t row, fr_metadata_kind kind,
                            fr_metadata_value value, const fr_message *message, fr_error *err) {
    if (kind == FR_METADATA_TEXT) return set_bytes(vector, row, bytes_of(value.text), err);
    if (kind != FR_METADATA_INTEGER && kind != FR_METADATA_INSTANT)
        return set_headers(vector, row, message, err);
    if (value.number == FR_UNKNOWN) return FR_OK;
    if (vector->type->kind == FR_DATA_INT64) {
        /* As in Flink, a time in a BIGINT column counts milliseconds. */
        FR_VECTOR_SET(vector, int64_t, row,
                      kind == FR_METADATA_INSTANT ? value.number / FR_MILLISECOND : value.number);
        return FR_OK;
    }
    return kind == FR_METADATA_INSTANT ? fr_value_from_instant(vector, row, value.number, err)
                                       : fr_value_from_integer(vector, row, value.number, err);
}

static fr_code complete_row(const fr_source_plan *plan, const fr_message *message, fr_batch *batch,
                            size_t row, fr_error *err) {
    for (size_t i = 0; message->metadata && i < plan->metadata.count; i++) {
        fr_metadata_column column = plan->metadata.items[i];
        fr_vector *vector = &batch->columns[column.column];
        if (set_metadata(vector, row, plan->source->metadata[column.key].kind,
                         message->metadata[column.key], message, err) != FR_OK) {
            return fr_error_context(err, "column %s", vector->type->name);
        }
    }
    for (size_t i = 0; message->partition_values && i < plan->partition_columns.count; i++) {
        fr_vector *vector = &batch->columns[plan->partition_columns.items[i]];
        fr_bytes text = bytes_of(message->partition_values[i]);
        if (text.data && fr_value_from_text(vector, row, text, NULL, err) != FR_OK) {
            return fr_error_context(err, "partition column %s", vector->type->name);
        }
    }
    /* A delete needs its key, though nothing else. */
    FR_EACH (key, plan->key_columns) {
        if (batch->columns[*key].states[row] == FR_VALUE_SET) continue;
        return fr_fail(err, FR_E_DATA, NULL, "column %s is in the primary key, but has no value",
                       batch->schema.columns[*key].name);
    }
    return FR_OK;
}

fr_code fr_complete_rows(const fr_source_plan *plan, const fr_message *message, fr_batch *batch,
                         size_t first, fr_error *err) {
    for (size_t row = first; row < batch->rows; row++)
        FR_TRY(complete_row(plan, message, batch, row, err));
    return fr_batch_check_not_null(batch, first, err);
}

static bool has_key_columns(const fr_source_plan *plan, const fr_batch *batch, size_t row) {
    for (size_t i = 0; i < plan->key_setup.column_count; i++) {
        if (batch->columns[plan->key_setup.columns[i].index].states[row] != FR_VALUE_SET)
            return false;
    }
    return true;
}

static fr_code decode_value(fr_decoder *decoder, fr_bytes value, fr_batch *batch, fr_error *err) {
    const fr_format *format = decoder->plan->options.value.format;
    if (!value.data && decoder->plan->source->flags & FR_SOURCE_UPSERTS) {
        size_t row = fr_batch_add_row(batch);
        batch->changes[row] = FR_CHANGE_DELETE;
        return FR_OK;
    }
    /* A change log follows each delete with an empty message, which is only for compaction. */
    if (!value.data && format->flags & FR_FORMAT_CHANGES) return FR_OK;
    fr_code rc = format->decode(decoder->value, value, batch, batch->rows, err);
    if (value.data || !fr_is_bad_message(rc)) return rc;
    return fr_fail(err, FR_E_DATA, "If that means a delete, use the 'upsert-kafka' connector.",
                   "the message has no value");
}

static fr_code decode(fr_decoder *decoder, const fr_message *message, fr_batch *batch,
                      fr_error *err) {
    const fr_source_plan *plan = decoder->plan;
    size_t first = batch->rows;
    FR_TRY(decode_value(decoder, message->value, batch, err));
    for (size_t row = first; decoder->key && message->key.data && row < batch->rows; row++) {
        if (decoder->key_is_spare && has_key_columns(plan, batch, row)) continue;
        if (plan->options.key.format->decode(decoder->key, message->key, batch, row, err) !=
            FR_OK) {
            return fr_error_context(err, "the key");
        }
    }
    return fr_complete_rows(plan, message, batch, first, err);
}

fr_code fr_decode_message(fr_decoder *decoder, const fr_message *message, fr_load *load,
                          fr_error *err) {
    size_t first = load->rows->rows;
    fr_code rc = decode(decoder, message, load->rows, err);
    if (rc == FR_OK) {
        fr_load_accept(load, message, first);
    } else {
        fr_batch_truncate(load->rows, first);
    }
    return rc;
}
