#include "cli/command.h"

#include "cli/output.h"
#include "cli/service.h"
#include "cli/terminal.h"
#include "connect/registry.h"
#include "core/options.h"
#include "core/text.h"
#include "ingest/validate.h"
#include "kafka/sample.h"
#include "session/table_text.h"

#include <ctype.h>
#include <string.h>

static const fr_flag flags[] = {
    {"brokers", FR_FLAG_TEXT, "HOST:PORT", "The Kafka cluster", "localhost:9092"},
    {"registry", FR_FLAG_TEXT, "URL", "The Schema Registry, for Avro messages"},
    {"messages", FR_FLAG_COUNT, "N", "How many of the latest messages to look at", "1000"},
    {"table", FR_FLAG_TEXT, "NAME", "The table's name; the topic's unless given"},
    {"option", FR_FLAG_PAIR, "NAME=VALUE", "An option of the table: format, properties.*",
     .letter = 'o', .separator = '\n'},
    {0},
};

typedef struct inference {
    fr_arena *arena;
    fr_settings options; /* the table's */
    fr_kafka_samples samples;
    FR_LIST(struct opened_decoder {
        const fr_format *format;
        void *state;
    }) decoders;
} inference;

static fr_option_pairs options_under(const inference *self, const char *prefix, size_t cut) {
    FR_LIST(fr_option_pair) pairs = {0};
    FR_EACH (option, self->options) {
        if (fr_text_starts(option->key, prefix))
            FR_PUSH(self->arena, pairs, (fr_option_pair){option->key + cut, option->value});
    }
    return (fr_option_pairs){pairs.items, pairs.count};
}

static fr_code take_samples(inference *self, const char *topic, size_t count, fr_error *err) {
    fr_option_pairs properties = options_under(self, "properties.", 0);
    FR_LIST(fr_option_pair) given = {0};
    for (size_t i = 0; i < properties.count; i++) FR_PUSH(self->arena, given, properties.items[i]);
    FR_PUSH(self->arena, given, (fr_option_pair){"topic", topic});
    fr_kafka_config config = {0};
    FR_TRY(fr_options_parse(fr_kafka_options, NULL, &(fr_option_pairs){given.items, given.count},
                            self->arena, &config, NULL, err));
    FR_TRY(fr_kafka_sample(&config, topic, count, self->arena, &self->samples, err));
    if (self->samples.count > 0) return FR_OK;
    return fr_fail(err, FR_E_NOT_FOUND, "Produce some, and try again.", "topic %s has no messages",
                   topic);
}

/* The columns that format `name` finds in the values or the keys, with the options under `prefix`.
 * *unread counts the messages that it could not read, and `err` tells of the last. */
static fr_code describe(inference *self, const char *name, const char *prefix, bool keys,
                        fr_schema *out, size_t *unread, fr_error *err) {
    static const fr_format_setup no_columns;
    const fr_format *format = NULL;
    FR_TRY(fr_registry_format(name, &format, err));
    if (format->struct_size <= offsetof(fr_format, describe) || !format->observe ||
        fr_text_equal(name, "csv"))
        return fr_fail(err, FR_E_UNSUPPORTED, "Write the CREATE TABLE yourself.",
                       "%s messages do not say what their columns are", name);
    void *config = fr_arena_alloc(self->arena, 1, format->config_size);
    fr_option_pairs given = options_under(self, prefix, strlen(prefix));
    FR_TRY(fr_options_parse(format->options, prefix, &given, self->arena, config, NULL, err));
    void *decoder = NULL;
    FR_TRY(format->open_decoder(config, &no_columns, &decoder, err));
    FR_PUSH(self->arena, self->decoders, (struct opened_decoder){format, decoder});
    *unread = 0;
    FR_EACH (sample, self->samples) {
        fr_bytes message = keys ? sample->key : sample->value;
        fr_code rc = message.data ? format->observe(decoder, message, err) : FR_OK;
        if (rc != FR_OK && !fr_is_bad_message(rc)) return rc;
        *unread += rc != FR_OK;
    }
    return format->describe(decoder, out, err);
}

static const fr_data_type *find_column(const fr_schema *schema, const char *name) {
    for (size_t i = 0; i < schema->count; i++)
        if (fr_name_equal(schema->columns[i].name, name)) return &schema->columns[i];
    return NULL;
}

/* What Kafka Connect's {"schema": …, "payload": …} holds, or else the schema itself. */
static fr_schema unwrapped(const fr_schema *schema) {
    const fr_data_type *payload = find_column(schema, "payload");
    if (!payload || payload->kind != FR_DATA_ROW || !find_column(schema, "schema")) return *schema;
    return (fr_schema){payload->children, payload->child_count};
}

static bool has_columns(const fr_schema *schema, const char *a, const char *b, const char *c) {
    return find_column(schema, a) && find_column(schema, b) && find_column(schema, c);
}

static fr_code guess_format(inference *self, const char *registry, const char **out,
                            fr_error *err) {
    size_t framed = 0;
    FR_EACH (sample, self->samples) framed += sample->value.size >= 5 && sample->value.data[0] == 0;
    bool avro = framed > 0 && (registry || framed * 2 > self->samples.count);
    if (avro && !registry)
        return fr_fail(err, FR_E_INVALID, "Give its URL with --registry.",
                       "the messages seem to have their schemas in a Schema Registry");
    fr_schema outer;
    size_t unread = 0;
    *out = avro ? "avro-confluent" : "json";
    FR_TRY(describe(self, *out, fr_arena_printf(self->arena, "%s.", *out), false, &outer, &unread,
                    err));
    fr_schema event = unwrapped(&outer);
    if (has_columns(&event, "op", "before", "after"))
        *out = avro ? "debezium-avro-confluent" : "debezium-json";
    else if (!avro && has_columns(&event, "data", "type", "isDdl"))
        *out = "canal-json";
    else if (!avro && unread * 2 > self->samples.count)
        *out = "raw";
    return FR_OK;
}

/* Change events need a key, and Debezium puts its columns in each message's key. */
static fr_strings find_key(inference *self, const char *format, const fr_schema *columns) {
    fr_strings key = {0};
    fr_schema outer;
    size_t unread = 0;
    fr_error ignored;
    bool avro = strstr(format, "avro") != NULL;
    const char *prefix = avro ? fr_arena_printf(self->arena, "%s.", format) : "json.";
    if (describe(self, avro ? "avro-confluent" : "json", prefix, true, &outer, &unread, &ignored) !=
        FR_OK)
        return key;
    fr_schema parts = unwrapped(&outer);
    for (size_t i = 0; i < parts.count; i++) {
        if (!find_column(columns, parts.columns[i].name)) return (fr_strings){0};
        FR_PUSH(self->arena, key, parts.columns[i].name);
    }
    return key;
}

static fr_code find_columns(inference *self, const char *format, fr_schema *out, fr_error *err) {
    static const fr_data_type text = {"value", FR_DATA_STRING};
    static const fr_data_type bytes = {"value", FR_DATA_BYTES};
    if (fr_text_equal(format, "raw")) {
        *out = (fr_schema){&text, 1};
        FR_EACH (sample, self->samples)
            if (!fr_utf8_valid(sample->value.data, sample->value.size)) out->columns = &bytes;
        return FR_OK;
    }
    size_t unread = 0;
    FR_TRY(describe(self, format, fr_arena_printf(self->arena, "%s.", format), false, out, &unread,
                    err));
    if (unread > 0)
        fr_print_notice("%zu of the %zu messages are not %s: %s", unread, self->samples.count,
                        format, err->message);
    if (out->count > 0) return FR_OK;
    return fr_fail(err, FR_E_DATA, "Name another format with -o format=NAME.",
                   "the messages have no columns as %s", format);
}

/* Everything but letters and digits becomes _, in upper case for a variable. */
static const char *plain_name(fr_arena *arena, const char *text, bool upper) {
    char *name = fr_arena_strdup(arena, text);
    for (char *at = name; *at; at++) {
        unsigned char byte = (unsigned char)*at;
        *at = (char)(!isalnum(byte) ? '_' : upper ? toupper(byte) : byte);
    }
    return name;
}

static void print_table(const inference *self, const char *name, const fr_schema *columns,
                        const fr_strings *key) {
    fr_sql *sql = FR_SQL_NEW(self->arena, "CREATE TABLE %I ", name);
    fr_sql_column_list(sql, columns, key);
    FR_EACH (option, self->options) {
        const char *value = option->value;
        if (fr_option_is_secret(&self->options, option->key))
            value =
                fr_arena_printf(self->arena, "${%s}", plain_name(self->arena, option->key, true));
        FR_SQL(sql, "%V\n  %L = %L", option == self->options.items ? " WITH (" : ",", option->key,
               value);
    }
    FR_SQL(sql, "\n);\n");
    fr_buffer text = {0};
    fr_add_printable(&text, sql->text, sql->size, "\n");
    fr_print_text(&text);
    fr_buffer_free(&text);
}

/* The registry's options are given for avro-confluent, before the format is known. */
static void rename_registry_options(inference *self, const char *format) {
    static const char prefix[] = "avro-confluent.";
    FR_EACH (option, self->options) {
        if (fr_text_starts(option->key, prefix) && strstr(format, "avro-confluent"))
            option->key =
                fr_arena_printf(self->arena, "%s.%s", format, option->key + strlen(prefix));
    }
}

static fr_code infer(inference *self, const fr_args *args, fr_error *err) {
    fr_arena *arena = self->arena;
    const char *topic = args->operands.items[0];
    const char *registry = fr_args_text(args, "registry");
    fr_settings_set(arena, &self->options, "connector", "kafka");
    fr_settings_set(arena, &self->options, "topic", topic);
    fr_settings_set(arena, &self->options, "properties.bootstrap.servers",
                    fr_args_text(args, "brokers"));
    fr_settings_set(arena, &self->options, "scan.startup.mode", "earliest-offset");
    fr_settings given = fr_args_pairs(args, "option");
    const char *format = fr_settings_get(&given, "format");
    fr_settings_set(arena, &self->options, "format", format ? format : "avro-confluent");
    if (registry) fr_settings_set(arena, &self->options, "avro-confluent.url", registry);
    FR_EACH (option, given) fr_settings_set(arena, &self->options, option->key, option->value);

    FR_TRY(take_samples(self, topic, (size_t)fr_args_number(args, "messages"), err));
    if (!format) FR_TRY(guess_format(self, registry, &format, err));
    FR_EACH (option, self->options)
        if (fr_text_equal(option->key, "format")) option->value = format;
    if (!strstr(format, "avro-confluent"))
        fr_settings_set(arena, &self->options, "avro-confluent.url", NULL);
    rename_registry_options(self, format);

    fr_schema columns;
    const fr_format *chosen = NULL;
    FR_TRY(fr_registry_format(format, &chosen, err));
    FR_TRY(find_columns(self, format, &columns, err));
    bool changes = chosen->flags & FR_FORMAT_CHANGES;
    fr_strings key = changes ? find_key(self, format, &columns) : (fr_strings){0};
    const char *table = fr_args_text(args, "table");
    print_table(self, table ? table : plain_name(arena, topic, false), &columns, &key);
    if (changes && key.count == 0)
        fr_print_notice("these are change events: add the source table's PRIMARY KEY");
    fr_print_notice("the types suit the latest %zu messages; check them, and make money DECIMAL",
                    self->samples.count);
    return FR_OK;
}

static fr_code run(fr_args *args, fr_failure *failure) {
    inference self = {.arena = args->arena};
    FR_TRY(fr_load_connectors(args, &failure->error));
    fr_code rc = infer(&self, args, &failure->error);
    FR_EACH (decoder, self.decoders) decoder->format->close_decoder(decoder->state);
    return rc;
}

const fr_command fr_command_infer = {
    .name = "infer",
    .operands = "TOPIC",
    .summary = "Print a CREATE TABLE that suits a Kafka topic",
    .details = "Reads the topic's latest messages, joining no group and committing nothing. It\n"
               "recognises JSON, Avro in a Schema Registry, and Debezium's and Canal's change\n"
               "events. A secret option is printed as a ${...} reference.\n",
    .examples =
        "freshet infer --brokers localhost:9092 user_behavior > table.sql\n"
        "freshet infer orders --registry http://localhost:8081 -o properties.security.protocol=SSL",
    .flags = flags,
    .common = "plugin-dir",
    .least_operands = 1,
    .most_operands = 1,
    .run = run,
};
