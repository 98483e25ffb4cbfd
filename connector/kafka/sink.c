/* Rows as Kafka messages. kafka/outlet.h gets them there. */
#include "kafka/sink.h"

#include <stdlib.h>
#include <string.h>

#include "core/value.h"
#include "kafka/outlet.h"
#include "kafka/properties.h"

enum { TOPIC, TIMESTAMP, HEADERS, HEADER_LIST, KEYS };
static const fr_metadata_key metadata[] = {
    [TOPIC] = {"topic", FR_METADATA_TEXT, "Which of the table's topics the message goes to."},
    [TIMESTAMP] = {"timestamp", FR_METADATA_INSTANT, "Its timestamp; NULL is the time of writing."},
    [HEADERS] = {"headers", FR_METADATA_HEADER_MAP, "Its headers."},
    [HEADER_LIST] = {"header-list", FR_METADATA_HEADER_LIST,
                     "Its headers, whose names may repeat."},
    [KEYS] = {0},
};

typedef struct kafka_sink {
    const fr_sink_setup *setup;
    const fr_kafka_config *config;
    fr_kafka_outlet *outlet;
} kafka_sink;

static fr_code check(const fr_sink_setup *setup, fr_check_host *host, fr_error *err) {
    const fr_kafka_config *config = setup->table->config;
    if (config->topic_pattern) {
        fr_check_blame(host, "topic-pattern");
        return fr_fail(err, FR_E_UNSUPPORTED, "List the topics in 'topic', with ';' between them.",
                       "a sink cannot write to a 'topic-pattern'");
    }
    FR_TRY(fr_kafka_check_address(config, host, err));
    if (config->topics.count > 1 && setup->metadata_columns[TOPIC] == FR_NO_COLUMN) {
        fr_check_blame(host, "topic");
        return fr_fail(err, FR_E_INVALID, "Add a column such as `topic STRING METADATA`.",
                       "the sink has several topics, and no column says which a row goes to");
    }
    return fr_kafka_check_properties(config, true, host, err);
}

static const char *destination(const fr_connector_table *table) {
    const fr_kafka_config *config = table->config;
    return config->topics.count == 1 ? config->topics.items[0] : NULL;
}

/* NULL if the table has no such column, or the row has no value in it. */
static const fr_vector *metadata_of(const kafka_sink *self, size_t key, const fr_batch *batch,
                                    size_t row) {
    size_t column = self->setup->metadata_columns[key];
    if (column == FR_NO_COLUMN || batch->columns[column].states[row] != FR_VALUE_SET) return NULL;
    return &batch->columns[column];
}

static fr_code find_topic(const kafka_sink *self, const fr_batch *batch, size_t row, size_t *out,
                          fr_error *err) {
    const fr_option_list *topics = &self->config->topics;
    const fr_vector *vector = metadata_of(self, TOPIC, batch, row);
    *out = 0;
    if (!vector && topics->count == 1) return FR_OK;
    fr_bytes name = vector ? fr_vector_string(vector, row) : (fr_bytes){"", 0};
    for (; *out < topics->count; ++*out) {
        const char *topic = topics->items[*out];
        if (strlen(topic) == name.size && memcmp(topic, name.data, name.size) == 0) return FR_OK;
    }
    return fr_fail(err, FR_E_DATA, "Add it to the 'topic' option, or mend the query.",
                   "a row's topic is %s, which is not one of the table's",
                   vector ? fr_excerpt_of(name).text : "NULL");
}

static fr_code find_time(const kafka_sink *self, const fr_batch *batch, size_t row, int64_t *millis,
                         fr_error *err) {
    const fr_vector *vector = metadata_of(self, TIMESTAMP, batch, row);
    *millis = vector ? FR_VECTOR_GET(vector, int64_t, row) / FR_MILLISECOND : 0;
    if (!vector || *millis > 0) return FR_OK;
    return fr_fail(err, FR_E_DATA, "Write NULL for such a time.",
                   "column %s: a message's timestamp must be after the start of 1970",
                   vector->type->name);
}

static void add_headers(const fr_vector *vector, size_t row, rd_kafka_headers_t **headers) {
    if (!vector) return;
    fr_span span = FR_VECTOR_GET(vector, fr_span, row);
    const fr_vector *pair = vector->type->kind == FR_DATA_MAP ? vector : vector->children;
    const fr_vector *names = &pair->children[0], *values = &pair->children[1];
    for (size_t item = span.offset; item < span.offset + span.length; item++) {
        if (pair != vector && pair->states[item] != FR_VALUE_SET) continue;
        if (names->states[item] != FR_VALUE_SET) continue;
        fr_bytes name = fr_vector_string(names, item);
        fr_bytes value =
            values->states[item] == FR_VALUE_SET ? fr_vector_string(values, item) : (fr_bytes){0};
        if (!*headers) *headers = rd_kafka_headers_new(span.length);
        rd_kafka_header_add(*headers, name.data, (ssize_t)name.size, value.data,
                            (ssize_t)value.size);
    }
}

static fr_code kafka_write(void *sink, const fr_batch *batch, fr_error *err) {
    kafka_sink *self = sink;
    for (size_t row = 0; row < batch->rows; row++) {
        fr_kafka_message message = {0};
        FR_TRY(fr_sink_encode(self->setup->host, batch, row, &message.key, &message.value, err));
        FR_TRY(find_topic(self, batch, row, &message.topic, err));
        FR_TRY(find_time(self, batch, row, &message.millis, err));
        add_headers(metadata_of(self, HEADERS, batch, row), row, &message.headers);
        add_headers(metadata_of(self, HEADER_LIST, batch, row), row, &message.headers);
        FR_TRY(fr_kafka_outlet_send(self->outlet, &message, err));
    }
    return FR_OK;
}

static fr_code kafka_open(const fr_sink_setup *setup, void **sink, fr_error *err) {
    fr_kafka_outlet *outlet = NULL;
    FR_TRY(fr_kafka_outlet_open(setup, &outlet, err));
    kafka_sink *self = FR_NEW(kafka_sink);
    *self = (kafka_sink){setup, setup->table->config, outlet};
    *sink = self;
    return FR_OK;
}

static fr_code kafka_begin(void *sink, const fr_sink_range *range, fr_error *err) {
    (void)range;
    return fr_kafka_outlet_begin(((kafka_sink *)sink)->outlet, err);
}

static fr_code kafka_end(void *sink, const fr_sink_range *range, fr_error *err) {
    return fr_kafka_outlet_commit(((kafka_sink *)sink)->outlet, range->to, err);
}

static fr_code kafka_tick(void *sink, bool flush, fr_error *err) {
    (void)flush;
    return fr_kafka_outlet_idle(((kafka_sink *)sink)->outlet, err);
}

static void kafka_close(void *sink) {
    fr_kafka_outlet_close(((kafka_sink *)sink)->outlet);
    free(sink);
}

#define KAFKA_SINK(more_flags)                                                                     \
    {                                                                                              \
        .struct_size = sizeof(fr_sink), .flags = FR_SINK_MESSAGES | FR_SINK_KEYS | (more_flags),   \
        .metadata = metadata, .open = kafka_open, .write = kafka_write, .end = kafka_end,          \
        .close = kafka_close, .begin = kafka_begin, .tick = kafka_tick, .check = check,            \
        .destination = destination,                                                                \
    }
const fr_sink fr_kafka_sink = KAFKA_SINK(0), fr_upsert_kafka_sink = KAFKA_SINK(FR_SINK_KEYED);
