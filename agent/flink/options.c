/* WITH (…). Options have Flink's names, so most go as they are. Our own are left out or refused,
 * and each default that differs is written out. */
#include "flink/translator.h"

#include "binder/functions.h"
#include "connect/validation.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

#define JAVA_SECURITY                                                                              \
    "Use the Java client's 'properties.sasl.jaas.config', 'properties.ssl.truststore.*' and "      \
    "'properties.ssl.keystore.*'."
#define ONLY_HERE "Leave it out, and write the data as Flink's format expects it."

/* The first row that fits applies; an option that none fits is kept. */
static const struct rule {
    const char *key, *value; /* patterns; a NULL value is any */
    const char *hint;        /* NULL leaves the option out, and any other refuses it */
} rules[] = {
    {"role"},
    {"on-error"},
    {"dead-letters.retention"},
    {"retention*"},
    {"time-travel"},
    {"sink.marker-interval"},
    {"sink.on-missing-marker"},
    {"sink.commits-table"},
    {"source.settle-time"},
    {"lookup.*"},
    {"scan.snapshot.parallelism"},
    {"foreign-keys.ignore-cascades"},
    {"s3.*"},
    {"client.region"},
    {"*csv.header", "false"},
    {"*csv.empty-string-as-null", "false"},
    {"*csv.header", NULL, ONLY_HERE},
    {"*csv.empty-string-as-null", NULL, "Write 'csv.null-literal' = ''."},
    {"*csv.ignore-first-line", NULL, ONLY_HERE},
    {"*csv.skip-lines", NULL, ONLY_HERE},
    {"*csv.trim-spaces", NULL, ONLY_HERE},
    {"*csv.decimal-mark", NULL, ONLY_HERE},
    {"*.date-order", NULL, ONLY_HERE},
    {"encoding", NULL, "Convert the files to UTF-8."},
    {"*.timestamp-format.standard", "epoch-*",
     "Declare the column BIGINT, and add a computed one with TO_TIMESTAMP_LTZ."},
    {"*csv.timestamp-format.standard", NULL, ONLY_HERE},
    {"*avro*.timestamp-format.standard", NULL, ONLY_HERE},
    {"*avro.schema", NULL, "Leave it out: Flink makes the schema from the columns."},
    {"properties.sasl.username", NULL, JAVA_SECURITY},
    {"properties.sasl.password", NULL, JAVA_SECURITY},
    {"properties.ssl.ca.*", NULL, JAVA_SECURITY},
    {"properties.ssl.certificate.*", NULL, JAVA_SECURITY},
    {"properties.ssl.key.[lp][oe][cm]*", NULL, JAVA_SECURITY},
    {"ssl.*", NULL, "Give the certificates to Flink's JVMs, or name them in the URL."},
};

const char *fr_flink_option_value(const fr_flink_options *options, const char *key) {
    FR_EACH (option, *options)
        if (fr_text_equal(option->key, key)) return option->value;
    return NULL;
}

void fr_flink_default(fr_arena *arena, fr_flink_options *options, const char *key,
                      const char *value) {
    if (!fr_flink_option_value(options, key)) FR_PUSH(arena, *options, {key, value});
}

fr_flink_option fr_flink_secret(fr_flink_translator *t, const char *owner, const char *key,
                                const char *value, const char *reference) {
    if (!reference) {
        char *name = fr_arena_printf(t->arena, "%s_%s", owner, key);
        for (char *c = name; *c; c++)
            *c = isalnum((unsigned char)*c) ? (char)toupper((unsigned char)*c) : '_';
        reference =
            fr_arena_printf(t->arena, "${%s%s}", isdigit((unsigned char)*name) ? "_" : "", name);
    }
    fr_flink_notice(t, "a secret is printed as %s; fill it in, or use --submit", reference);
    if (*value) FR_PUSH(t->arena, t->out->secrets, value);
    return (fr_flink_option){key, value, reference};
}

fr_flink_option fr_flink_stored_option(fr_flink_translator *t, const fr_object *table,
                                       const fr_setting *option) {
    const char *key = fr_arena_strdup(t->arena, option->key), *reference = NULL;
    if (!fr_option_is_secret(&table->options, key)) return (fr_flink_option){key, option->value};
    const char *value = t->pipeline->reveal(t->pipeline->context, option->value, &reference);
    return fr_flink_secret(t, fr_flink_label(t, table), key, value, reference);
}

static const struct rule *rule_for(const fr_setting *option) {
    for (const struct rule *rule = rules; rule < rules + FR_COUNT(rules); rule++)
        if (fnmatch(rule->key, option->key, 0) == 0 &&
            (!rule->value || fnmatch(rule->value, option->value, FNM_CASEFOLD) == 0))
            return rule;
    return NULL;
}

/* A broker refuses Flink's own timeout of an hour. */
void fr_flink_write_once(fr_flink_translator *t, fr_flink_options *options, const char *name) {
    if (fr_flink_option_value(options, "sink.semantic")) return;
    fr_flink_default(t->arena, options, "sink.delivery-guarantee", "exactly-once");
    if (!fr_name_equal(fr_flink_option_value(options, "sink.delivery-guarantee"), "exactly-once"))
        return;
    fr_flink_default(t->arena, options, "sink.transactional-id-prefix",
                     fr_arena_printf(t->arena, "%s-%s", t->config->job_name, name));
    fr_flink_default(t->arena, options, "properties.transaction.timeout.ms", "900000");
}

static void read_kafka(fr_flink_translator *t, fr_flink_options *options, bool has_start) {
    fr_flink_default(t->arena, options, "properties.isolation.level", "read_committed");
    if (!has_start) return;
    /* Not a group's offsets, which freshet has moved past the rows that the results need. */
    fr_flink_default(t->arena, options, "scan.startup.mode", "earliest-offset");
    if (fr_name_equal(fr_flink_option_value(options, "scan.startup.mode"), "group-offsets"))
        fr_flink_default(t->arena, options, "properties.auto.offset.reset", "earliest");
}

static void read_format(fr_flink_translator *t, const fr_object *table, fr_flink_options *options) {
    const char *prefix = fr_flink_option_value(options, "format") ? "" : "value.";
    const char *format =
        fr_flink_option_value(options, fr_arena_printf(t->arena, "%sformat", prefix));
    if (!format) return;
    bool is_json = strstr(format, "json") != NULL, is_csv = fr_text_equal(format, "csv");
    if (is_json)
        fr_flink_default(
            t->arena, options,
            fr_arena_printf(t->arena, "%s%s.timestamp-format.standard", prefix, format), "SQL");
    if (is_csv && fr_flink_option_value(options, "path") &&
        !fr_settings_get(&table->options, "csv.header"))
        fr_flink_fail(t, table, "csv", "If the files have no header, say 'csv.header' = 'false'.",
                      "looking for a header in CSV files cannot run on Flink");
    if (is_csv && fr_flink_option_value(options, "path") &&
        !fr_settings_get(&table->options, "csv.empty-string-as-null"))
        fr_flink_default(t->arena, options, "csv.null-literal", "");
    if (fr_name_equal(fr_settings_get(&table->options, "on-error"), "fail")) return;
    if (is_json || is_csv)
        fr_flink_default(t->arena, options,
                         fr_arena_printf(t->arena, "%s%s.ignore-parse-errors", prefix, format),
                         "true");
    fr_flink_notice(
        t, "%s: Flink keeps no dead letters. %s", fr_flink_label(t, table),
        is_json || is_csv
            ? "It skips a message that does not parse, and reads a bad value, or a time "
              "in another standard, as NULL; with 'on-error' = 'fail' it stops instead"
            : "A bad message stops the job");
}

fr_flink_options fr_flink_table_options(fr_flink_translator *t, const fr_flink_table *table) {
    const fr_object *object = table->object;
    const char *connector = fr_settings_get(&object->options, "connector");
    if (!fr_function_is_among(
            connector,
            "kafka upsert-kafka filesystem datagen jdbc mysql-cdc postgres-cdc print blackhole "))
        fr_flink_fail(t, object, connector,
                      "Leave its job out with --table, and run that over the served tables.",
                      "the connector %s cannot run on Flink", connector);
    fr_flink_options options = {0};
    FR_EACH (option, object->options) {
        const struct rule *rule = rule_for(option);
        if (!rule)
            FR_PUSH(t->arena, options, fr_flink_stored_option(t, object, option));
        else if (rule->hint)
            fr_flink_fail(t, object, option->key, rule->hint, "the option '%s' cannot run on Flink",
                          option->key);
        else if (fr_text_starts(option->key, "s3."))
            fr_flink_notice(t, "%s: Flink takes the settings of S3 from its own configuration",
                            fr_flink_label(t, object));
    }
    bool is_kafka = strstr(connector, "kafka") != NULL;
    if (is_kafka && table->is_written) fr_flink_write_once(t, &options, fr_flink_label(t, object));
    if (!table->is_read) return options;
    if (is_kafka) read_kafka(t, &options, fr_text_equal(connector, "kafka"));
    if (is_kafka && table->has_watermark)
        fr_flink_default(t->arena, &options, "scan.watermark.idle-timeout", "10 s");
    if (fr_text_equal(connector, "postgres-cdc"))
        fr_flink_default(t->arena, &options, "decoding.plugin.name", "pgoutput");
    read_format(t, object, &options);
    return options;
}

fr_flink_statement fr_flink_with(fr_flink_translator *t, const char *head,
                                 const fr_flink_options *options) {
    const char *texts[2];
    for (size_t in_clear = 0; in_clear < FR_COUNT(texts); in_clear++) {
        fr_strings lines = {0};
        FR_EACH (option, *options)
            FR_PUSH(t->arena, lines,
                    fr_arena_printf(t->arena, "%s = %s",
                                    fr_flink_plain_string(t->arena, option->key),
                                    fr_flink_plain_string(t->arena, option->reference && !in_clear
                                                                        ? option->reference
                                                                        : option->value)));
        texts[in_clear] = fr_arena_printf(t->arena, "%s WITH (\n  %s\n)", head,
                                          fr_flink_join(t->arena, &lines, ",\n  "));
    }
    return (fr_flink_statement){FR_FLINK_DEFINITION, texts[0], texts[1]};
}
