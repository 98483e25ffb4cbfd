#include "ingest/letter.h"

#include <inttypes.h>
#include <string.h>

#include "core/text.h"

static const fr_data_type header_fields[] = {{"name", FR_DATA_STRING}, {"value", FR_DATA_BYTES}};
static const fr_data_type header = {"element", FR_DATA_ROW, .children = header_fields,
                                    .child_count = 2};
static const fr_data_type columns[FR_LETTER_COLUMNS] = {
    [FR_LETTER_SEQUENCE] = {"sequence", FR_DATA_INT64},
    [FR_LETTER_RECEIVED_AT] = {"received_at", FR_DATA_TIMESTAMP_TZ, .precision = 6},
    [FR_LETTER_PARTITION] = {"partition", FR_DATA_STRING},
    [FR_LETTER_OFFSET] = {"offset", FR_DATA_INT64},
    [FR_LETTER_POSITION] = {"position", FR_DATA_STRING},
    [FR_LETTER_REASON] = {"reason", FR_DATA_STRING},
    [FR_LETTER_KEY] = {"key", FR_DATA_BYTES},
    [FR_LETTER_HEADERS] = {"headers", FR_DATA_ARRAY, .children = &header, .child_count = 1},
    [FR_LETTER_PAYLOAD] = {"payload", FR_DATA_BYTES},
    [FR_LETTER_ENVELOPE] = {"envelope", FR_DATA_BYTES},
};
const fr_schema fr_letter_schema = {columns, FR_LETTER_COLUMNS};

/* An envelope is a series of items: a tag, then for a number 8 bytes, and for anything else a size
 * of 4 bytes, that many bytes and a NUL. Low bytes come first. Metadata is in the source's order.
 */
enum { NUMBER = 'n', TEXT = 't', PARTITION_VALUE = 'p', HEADER_NAME = 'h', HEADER_VALUE = 'v' };
#define NO_BYTES UINT32_MAX
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "envelopes are stored low byte first");

static void put_bytes(fr_buffer *out, char tag, const char *data, size_t size) {
    uint32_t stored_size = data ? (uint32_t)size : NO_BYTES;
    fr_buffer_char(out, tag);
    fr_buffer_add(out, &stored_size, sizeof stored_size);
    if (!data) return;
    fr_buffer_add(out, data, size);
    fr_buffer_char(out, '\0');
}

static void put_text(fr_buffer *out, char tag, const char *text) {
    put_bytes(out, tag, text, text ? strlen(text) : 0);
}

static void write_envelope(fr_buffer *out, const fr_source_plan *plan, const fr_message *message) {
    fr_buffer_clear(out);
    for (size_t i = 0; message->metadata && i < plan->metadata_key_count; i++) {
        if (plan->source->metadata[i].kind == FR_METADATA_TEXT) {
            put_text(out, TEXT, message->metadata[i].text);
        } else {
            fr_buffer_char(out, NUMBER);
            fr_buffer_add(out, &message->metadata[i].number, sizeof(int64_t));
        }
    }
    for (size_t i = 0; message->partition_values && i < plan->partition_columns.count; i++) {
        put_text(out, PARTITION_VALUE, message->partition_values[i]);
    }
    for (size_t i = 0; i < message->header_count; i++) {
        put_text(out, HEADER_NAME, message->headers[i].name);
        put_bytes(out, HEADER_VALUE, message->headers[i].value.data,
                  message->headers[i].value.size);
    }
}

typedef struct item {
    char tag;
    int64_t number;
    fr_bytes bytes;
} item;

static bool take(fr_bytes *from, void *out, size_t size) {
    if (from->size < size) return false;
    if (out) memcpy(out, from->data, size);
    *from = (fr_bytes){from->data + size, from->size - size};
    return true;
}

static bool take_item(fr_bytes *from, item *out) {
    uint32_t size = 0;
    *out = (item){0};
    if (!take(from, &out->tag, 1)) return false;
    if (out->tag == NUMBER) return take(from, &out->number, sizeof out->number);
    if (!take(from, &size, sizeof size)) return false;
    if (size == NO_BYTES) return true;
    out->bytes = (fr_bytes){from->data, size};
    return take(from, NULL, (size_t)size + 1);
}

void fr_letter_open_envelope(fr_bytes envelope, const fr_source_plan *plan, fr_arena *arena,
                             fr_message *message) {
    size_t key_count = plan->metadata_key_count, key = 0, value = 0;
    fr_metadata_value *metadata = fr_arena_alloc(arena, key_count + 1, sizeof *metadata);
    const char **values = fr_arena_alloc(arena, plan->partition_columns.count + 1, sizeof *values);
    FR_LIST(fr_message_header) headers = {0};
    for (size_t i = 0; i < key_count; i++) {
        if (plan->source->metadata[i].kind != FR_METADATA_TEXT) metadata[i].number = FR_UNKNOWN;
    }
    for (item next; take_item(&envelope, &next);) {
        if ((next.tag == NUMBER || next.tag == TEXT) && key < key_count) {
            bool wants_text = plan->source->metadata[key].kind == FR_METADATA_TEXT;
            if (wants_text && next.tag == TEXT) metadata[key].text = next.bytes.data;
            if (!wants_text && next.tag == NUMBER) metadata[key].number = next.number;
            key++;
        } else if (next.tag == PARTITION_VALUE && value < plan->partition_columns.count) {
            values[value++] = next.bytes.data;
        } else if (next.tag == HEADER_NAME) {
            FR_PUSH(arena, headers, (fr_message_header){.name = next.bytes.data});
        } else if (next.tag == HEADER_VALUE && headers.count > 0) {
            headers.items[headers.count - 1].value = next.bytes;
        }
    }
    message->metadata = metadata;
    message->partition_values = values;
    message->headers = headers.items;
    message->header_count = headers.count;
}

/* Names and reasons may quote anything, and a STRING must be UTF-8. */
static void set_text(fr_vector *vector, size_t row, const char *text) {
    if (!text) return;
    size_t size = strlen(text);
    if (fr_utf8_valid(text, size)) {
        fr_vector_set_string(vector, row, text, size);
        return;
    }
    fr_buffer valid = {0};
    for (size_t at = 0, step = 0; at < size; at += FR_MAX(step, 1)) {
        step = fr_utf8_char_size(text + at, size - at);
        fr_buffer_add(&valid, step ? text + at : "\uFFFD", step ? step : strlen("\uFFFD"));
    }
    fr_vector_set_string(vector, row, valid.data, valid.size);
    fr_buffer_free(&valid);
}

static void set_bytes(fr_vector *vector, size_t row, fr_bytes bytes) {
    if (bytes.data) fr_vector_set_string(vector, row, bytes.data, bytes.size);
}

size_t fr_letter_add(fr_batch *letters, const fr_source_plan *plan, const fr_message *message,
                     fr_buffer *scratch) {
    size_t row = fr_batch_add_row(letters);
    fr_vector *column = letters->columns, *headers = &column[FR_LETTER_HEADERS];
    set_text(&column[FR_LETTER_PARTITION], row, message->partition);
    if (message->offset != FR_UNKNOWN)
        FR_VECTOR_SET(&column[FR_LETTER_OFFSET], int64_t, row, message->offset);
    set_bytes(&column[FR_LETTER_KEY], row, message->key);
    set_bytes(&column[FR_LETTER_PAYLOAD], row, message->value);
    fr_vector_begin(headers, row);
    for (size_t i = 0; i < message->header_count; i++) {
        size_t index = fr_vector_add_item(headers, row);
        fr_vector_begin(headers->children, index);
        set_text(&headers->children->children[0], index, message->headers[i].name);
        set_bytes(&headers->children->children[1], index, message->headers[i].value);
    }
    write_envelope(scratch, plan, message);
    set_bytes(&column[FR_LETTER_ENVELOPE], row, (fr_bytes){scratch->data, scratch->size});
    return row;
}

void fr_letter_explain(fr_batch *letters, size_t row, const char *reason, const char *place) {
    fr_vector *column = letters->columns;
    set_text(&column[FR_LETTER_REASON], row, reason);
    if (column[FR_LETTER_POSITION].states[row] == FR_VALUE_SET) return;
    fr_buffer position = {0};
    if (column[FR_LETTER_PARTITION].states[row] == FR_VALUE_SET) {
        fr_bytes partition = fr_vector_string(&column[FR_LETTER_PARTITION], row);
        fr_buffer_add(&position, partition.data, partition.size);
    }
    if (place) {
        fr_buffer_printf(&position, ", %s", place);
    } else if (column[FR_LETTER_OFFSET].states[row] == FR_VALUE_SET) {
        fr_buffer_printf(&position, "@%" PRId64,
                         FR_VECTOR_GET(&column[FR_LETTER_OFFSET], int64_t, row));
    }
    set_text(&column[FR_LETTER_POSITION], row, fr_buffer_str(&position));
    fr_buffer_free(&position);
}

const char *fr_letter_reason(const fr_error *err, fr_buffer *scratch) {
    fr_buffer_clear(scratch);
    fr_buffer_printf(scratch, "%s%s%s", err->message, err->hint[0] ? ". " : "", err->hint);
    return scratch->data;
}

const char *fr_letter_text(const fr_batch *letters, size_t row, size_t column, fr_arena *arena) {
    if (letters->columns[column].states[row] != FR_VALUE_SET) return NULL;
    fr_bytes text = fr_vector_string(&letters->columns[column], row);
    return fr_arena_copy(arena, text.data, text.size);
}
