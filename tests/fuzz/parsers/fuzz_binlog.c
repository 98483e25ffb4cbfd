/* Follows a binary log into a table, from the first byte to the agent's door. The input is what
 * SHOW CREATE TABLE gives for d.t, a NUL, and events, each after its size in two bytes. Their sizes
 * and places are put right here, so that a change to one does not spoil the rest. */
#include "harness.h"

#include <stdlib.h>
#include <string.h>

#include "core/text.h"
#include "mysql/event.h"
#include "mysql/follower.h"
#include "mysql/layout.h"

struct fr_source_host {
    fr_batch *rows;
};

fr_batch *fr_source_batch(fr_source_host *host, size_t table) {
    return host->rows;
}

fr_code fr_source_emit_rows(fr_source_host *host, size_t table, const fr_message *message,
                            fr_error *err) {
    for (size_t i = 0; i < host->rows->schema.count; i++) {
        const fr_vector *column = &host->rows->columns[i];
        if (column->type->kind != FR_DATA_STRING || column->states[0] != FR_VALUE_SET) continue;
        fr_bytes text = fr_vector_string(column, 0);
        assert(fr_utf8_valid(text.data, text.size));
    }
    fr_batch_clear(host->rows);
    return FR_OK;
}

void fr_source_truncate(fr_source_host *host, size_t table) {}
void fr_source_begin_snapshot(fr_source_host *host, size_t table) {}
void fr_source_fail_alone(fr_source_host *host, size_t table) {}
void fr_source_log(fr_source_host *host, size_t table, const char *format, ...) {}
void fr_source_set_fact(fr_source_host *host, size_t table, fr_source_fact fact, int64_t value) {}
void fr_check_blame(fr_check_host *host, const char *option) {}

int64_t fr_source_now(void) {
    return 0;
}

bool fr_source_is_stopping(const fr_source_host *host) {
    return false;
}

static const int64_t start = (INT64_C(1) << 32) + FR_MYSQL_FIRST_OFFSET;

typedef struct session {
    fr_cdc *cdc;
    fr_mysql_traits traits;
    fr_mysql_layout layout;
    fr_mysql_follower *follower;
    fr_buffer arrivals;
    fr_mysql_wire events;
    uint32_t offset;
} session;
static session now;

static fr_code open_session(fr_cdc *cdc, const fr_cdc_options *options, void **out, fr_error *err) {
    now.cdc = cdc;
    *out = &now;
    return FR_OK;
}

static void close_session(void *context) {
    fr_mysql_follower_free(now.follower);
    fr_buffer_free(&now.arrivals);
}

static fr_code list(void *context, fr_arena *arena, fr_cdc_names *out, fr_error *err) {
    FR_PUSH(arena, *out, (fr_cdc_name){"d", "t"});
    return FR_OK;
}

static fr_code describe(void *context, fr_cdc_shard *shard, int64_t *rows, fr_error *err) {
    shard->shape = fr_mysql_layout_save(&now.layout);
    shard->since = start;
    return FR_OK;
}

static fr_code open_log(void *context, int64_t mark, const char *witness, fr_error *err) {
    static const char format[FR_MYSQL_HEADER_SIZE + 5] = {
        [4] = FR_EVENT_FORMAT, [9] = sizeof format};
    now.follower = fr_mysql_follower_new(now.cdc, &now.traits, "log", mark, witness, &now.arrivals);
    return fr_mysql_follow(now.follower, (fr_bytes){format, sizeof format}, err);
}

static void put_number(char *at, uint32_t number) {
    for (int i = 0; i < 4; i++) at[i] = (char)(number >> 8 * i);
}

static fr_code read_log(void *context, bool *idle, fr_error *err) {
    fr_bytes given = fr_wire_bytes(&now.events, fr_wire_number(&now.events, 2));
    if (now.events.is_broken) return fr_fail(err, FR_E_CANCELLED, NULL, "the input has ended");
    /* In a block of its own, so that a read past its end is seen. */
    char *event = memcpy(fr_realloc(NULL, FR_MAX(given.size, 1), 1), given.data, given.size);
    bool has_header = given.size >= FR_MYSQL_HEADER_SIZE;
    if (has_header) {
        put_number(event + 9, (uint32_t)given.size);
        put_number(event + 13, now.offset += (uint32_t)given.size);
    }
    fr_code rc = fr_mysql_follow(now.follower, (fr_bytes){event, given.size}, err);
    uint8_t type = has_header ? (uint8_t)event[4] : 0;
    bool is_unknown = type == 0 || (type > FR_EVENT_TAGGED_GTID && type < FR_EVENT_ANNOTATE_ROWS) ||
                      type > FR_EVENT_COMPRESSED_ROWS_V2 + FR_MYSQL_DELETED;
    assert(!is_unknown || rc == FR_E_GAP);
    free(event);
    return rc;
}

static const fr_cdc_driver driver = {.connect = open_session,
                                     .disconnect = close_session,
                                     .list = list,
                                     .describe = describe,
                                     .open_log = open_log,
                                     .read_log = read_log,
                                     .show_mark = fr_mysql_show_mark};

/* The first that takes the column's values, counting from a place that its name picks. */
static fr_data_type type_for(const fr_mysql_column *column) {
    static const fr_data_type strings = {"element", FR_DATA_STRING};
    static const fr_data_type floats = {"element", FR_DATA_FLOAT};
    static const fr_data_type types[] = {
        {.kind = FR_DATA_STRING},
        {.kind = FR_DATA_INT64},
        {.kind = FR_DATA_DECIMAL, 38, 9},
        {.kind = FR_DATA_DOUBLE},
        {.kind = FR_DATA_TIMESTAMP, 6},
        {.kind = FR_DATA_TIME, 6},
        {.kind = FR_DATA_JSON},
        {.kind = FR_DATA_ARRAY, .children = &strings, .child_count = 1},
        {.kind = FR_DATA_ARRAY, .children = &floats, .child_count = 1},
        {.kind = FR_DATA_BYTES},
    };
    fr_data_type type;
    fr_code rc = FR_E_INVALID;
    for (size_t i = 0; i < FR_COUNT(types) && rc != FR_OK; i++) {
        type = types[(i + strlen(column->name) / 2) % FR_COUNT(types)];
        fr_mysql_converter converter;
        rc = fr_mysql_converter_open(&converter, column, &type, "+08:00", &(fr_error){0});
        fr_mysql_converter_close(&converter);
    }
    type.name = column->name;
    return type;
}

static void follow(fr_connector_table *table, fr_arena *arena) {
    FR_LIST(fr_data_type) columns = {0};
    FR_EACH (column, now.layout.columns) FR_PUSH(arena, columns, type_for(column));
    table->schema = (fr_schema){columns.items, columns.count};
    fr_source_host host = {fr_batch_new(&table->schema)};
    void *source = NULL;
    fr_error err = {0};
    fr_cdc_open(&driver, &(fr_source_setup){&host, table, 1, {0}, &(fr_bytes){0}}, &source);
    fr_code rc = fr_cdc_poll(source, &(fr_poll){.most_messages = SIZE_MAX}, &err);
    assert(rc != FR_OK && err.message[0] && !err.retryable);
    fr_cdc_checkpoint(source, &(fr_checkpoint){0});
    fr_cdc_close(source);
    fr_batch_free(host.rows);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const fr_mysql_config config = {
        {.table_pattern = "t", .schema_pattern = "d", .start = FR_CDC_START_LATEST},
        .zone = "+08:00"};
    fr_connector_table table = {"t", &config, .primary_key = {(const char *[]){"id"}, 1}};
    fr_mysql_wire input = fr_wire_over((fr_bytes){(const char *)data, size});
    fr_bytes create = fr_wire_bytes(&input, strnlen(input.at, size));
    fr_wire_bytes(&input, 1);
    now = (session){.traits.is_mariadb = memmem(create.data, create.size, "int(11)", 7) != NULL,
                    .events = input,
                    .offset = FR_MYSQL_FIRST_OFFSET};
    fr_arena *arena = fr_arena_new();
    fr_mysql_tokens tokens = fr_mysql_tokenize(arena, create, 0, now.traits.is_mariadb);
    if (fr_mysql_layout_parse(tokens, "t", &table, false, &now.layout, &(fr_error){0}) == FR_OK)
        follow(&table, arena);
    fr_arena_free(arena);
    return 0;
}
