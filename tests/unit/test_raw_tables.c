/* Checking raw tables' definitions, which needs neither a store nor a network. */
#include "support/unit.h"

#include "cli/builtins.h"
#include "core/text.h"
#include "ingest/validate.h"
#include "kafka/java_security.h"
#include "kafka/topics.h"

#define KAFKA "connector=kafka|topic=t|format=json|properties.bootstrap.servers=b|"
#define UPSERT "connector=upsert-kafka|topic=t|value.format=json|properties.bootstrap.servers=b|"
#define SASL KAFKA "properties.security.protocol=SASL_SSL|"
#define DATAGEN "connector=datagen|"

/* A table (id INTEGER, name VARCHAR) with options "a=b|c=d". An option with no value is removed. */
static fr_object *table_with(fr_arena *arena, const char *options) {
    fr_object *object = FR_ARENA_NEW(arena, fr_object);
    *object = (fr_object){.kind = FR_OBJECT_TABLE, .schema = FR_DEFAULT_SCHEMA, .name = "t"};
    FR_PUSH(arena, object->columns, (fr_column){"id", "INTEGER"});
    FR_PUSH(arena, object->columns, (fr_column){"name", "VARCHAR"});
    char *rest = fr_arena_strdup(arena, options);
    for (char *value; (value = strsep(&rest, "|"));) {
        const char *key = strsep(&value, "=");
        if (fr_text_equal(key, "PRIMARY KEY")) {
            FR_PUSH(arena, object->primary_key, value);
        } else if (fr_text_equal(key, "METADATA")) {
            FR_PUSH(arena, object->columns, (fr_column){"m", "INTEGER", .metadata_key = value});
        } else if (*key) {
            fr_settings_set(arena, &object->options, key, value);
        }
    }
    return object;
}

static void wrong_definitions_say_where_why_and_what_to_do(void **state) {
    static const struct {
        const char *options, *blamed, *message, *hint;
    } cases[] = {
        {KAFKA "connector=kafak", "connector", "unknown connector 'kafak'", "'kafka'"},
        {KAFKA "format=jsno", "format", "unknown format", "'json'"},
        {KAFKA "format", NULL, "'format' is missing", "'json'"},
        {KAFKA "format|fromat=json", "fromat", "unknown option", "'format'"},
        {KAFKA "value.format=json", "value.format", "both given", "Keep one"},
        {KAFKA "scan.startup.mod=x", "scan.startup.mod", "unknown option", "'scan.startup.mode'"},
        {KAFKA "group.id=g", "group.id", "unknown option", "'properties.group.id'"},
        {KAFKA "json.ignore-parse-error=true", "json.ignore-parse-error", "unknown", "errors'"},
        {KAFKA "json.fail-on-missing-field=1", "json.fail-on-missing-field", "'1'", "'true'"},
        {KAFKA "scan.startup.mode=first", "scan.startup.mode", "'first'", "'earliest-offset'"},
        {KAFKA "scan.startup.mode=timestamp", "scan.startup.mode", "timestamp-millis", "Add it"},
        {KAFKA "scan.bounded.mode=specific-offsets|scan.bounded.specific-offsets=partition:0",
         "scan.bounded.specific-offsets", "cannot read the offsets", "offset:42"},
        {KAFKA "topic=a;b|scan.startup.mode=specific-offsets|scan.startup.specific-offsets="
               "partition:0,offset:1",
         "scan.startup.specific-offsets", "name their topics", "topic:a"},
        {KAFKA "scan.bounded.mode=group-offsets", "scan.bounded.mode", "group.id", "group"},
        {KAFKA "dead-letters.retention=soon", "dead-letters.retention", "'soon'", "duration"},
        {KAFKA "topic", "topic", "'topic' is missing", "topic-pattern"},
        {KAFKA "topic=a,b", "topic", "not the name", "';'"},
        {KAFKA "topic-pattern=a", "topic-pattern", "both given", "one of"},
        {KAFKA "topic|topic-pattern=(?!a).*", "topic-pattern", "cannot use", "look-ahead"},
        {KAFKA "topic|topic-pattern=((a{200}){200}){200}", "topic-pattern", "cannot use",
         "regular"},
        {KAFKA "properties.bootstrap.servers", NULL, "is missing", "host:port"},
        {KAFKA "properties.fetch.min.byts=1", "properties.fetch.min.byts", "unknown", "min.bytes'"},
        {KAFKA "properties.isolation.level=x", "properties.isolation.level", "is wrong", "values"},
        {KAFKA "properties.auto.offset.reset=x", "properties.auto.offset.reset", "'x'", "'none'"},
        {KAFKA "properties.plugin.library.paths=x", "properties.plugin.library.paths",
         "not supported", "load code"},
        {KAFKA "properties.ssl.engine.location=x", "properties.ssl.engine.location",
         "not supported", "load code"},
        {KAFKA "properties.sasl.kerberos.kinit.cmd=x", "properties.sasl.kerberos.kinit.cmd",
         "not supported", "SCRAM"},
        {SASL, "properties.security.protocol", "'GSSAPI' is not supported", "'PLAIN'"},
        {SASL "properties.sasl.mechanism=PLAIN", "properties.security.protocol", "a password",
         "jaas"},
        {KAFKA "key.format=json", "key.format", "'key.fields'", "columns"},
        {KAFKA "key.format=json|key.fields=nmae", "key.fields", "not a plain column", "\"name\""},
        {KAFKA "format=debezium-json", NULL, "needs a primary key", "PRIMARY KEY"},
        {KAFKA "METADATA=ofset", NULL, "no metadata 'ofset'", "'offset'"},
        {KAFKA "METADATA=headers", NULL, "cannot hold", "MAP<STRING, BYTES>"},
        {UPSERT "key.format=json", NULL, "needs a primary key", "PRIMARY KEY"},
        {UPSERT "PRIMARY KEY=id", "key.format", "'key.format' is missing", "Add one"},
        {"connector=filesystem|format=csv|path=hdfs://b/k", "path", "hdfs://b/k", "this machine"},
        {DATAGEN "format=json", "format", "unknown option", "connectors datagen"},
        {DATAGEN "fields.nmae.length=3", "fields.nmae.length", "no generated column",
         "fields.name"},
        {DATAGEN "fields.id.kind=sequence", NULL, "a start and an end", "both"},
        {DATAGEN "fields.id.min=5|fields.id.max=4", NULL, "above its max", "lower first"},
        {DATAGEN "fields.id.max=3000000000", NULL, "3000000000", ""},
    };
    for (size_t i = 0; i < FR_COUNT(cases); i++) {
        fr_validation validation = {0};
        fr_error err = {0};
        fr_code rc =
            fr_raw_table_validate(table_with(*state, cases[i].options), *state, &validation, &err);
        if (rc == FR_OK || !fr_text_equal(validation.option, cases[i].blamed) ||
            !strstr(err.message, cases[i].message) || !strstr(err.hint, cases[i].hint)) {
            fail_msg("%s: blamed %s: %s / %s", cases[i].options,
                     validation.option ? validation.option : "nothing", err.message, err.hint);
        }
    }
}

static void options_with_no_meaning_here_give_one_notice(void **state) {
    static const struct {
        const char *options, *notice;
    } cases[] = {
        {KAFKA "retention=7 d|properties.auto.offset.reset=none|properties.fetch.max.wait.ms=5",
         NULL},
        {KAFKA "scan.startup.mode=timestamp|scan.startup.timestamp-millis=0", NULL},
        {UPSERT "PRIMARY KEY=id|key.format=json|key.json.fail-on-missing-field=true", NULL},
        {KAFKA "scan.parallelism=4", "scan.parallelism"},
        {KAFKA "sink.parallelism=2", "sink.parallelism"},
        {KAFKA "properties.max.poll.records=9", "Java"},
        {KAFKA "properties.enable.auto.commit=true", "stored with the rows"},
        {KAFKA "scan.startup.timestamp-millis=5", "unless 'scan.startup.mode'"},
        {KAFKA "properties.sasl.username=u", "security.protocol"},
    };
    for (size_t i = 0; i < FR_COUNT(cases); i++) {
        fr_validation validation = {0};
        EXPECT_OK(fr_raw_table_validate(table_with(*state, cases[i].options), *state, &validation,
                                        &unit_error));
        if (validation.notices.count != (cases[i].notice != NULL) ||
            (cases[i].notice && !strstr(validation.notices.items[0], cases[i].notice))) {
            fail_msg("%s: %zu notices", cases[i].options, validation.notices.count);
        }
    }
}

static void secrets_are_known_by_table_or_by_name(void **state) {
    static const struct {
        const char *options, *key;
        bool secret;
    } cases[] = {
        {KAFKA, "properties.sasl.password", true},
        {KAFKA, "properties.sasl.jaas.config", true},
        {KAFKA, "properties.ssl.key.pem", true},
        {KAFKA, "properties.ssl.keystore.key", true},
        {KAFKA, "properties.sasl.oauthbearer.client.secret", true},
        {KAFKA, "properties.sasl.username", false},
        {KAFKA, "topic", false},
        {KAFKA "format=avro-confluent", "avro-confluent.basic-auth.user-info", true},
        {DATAGEN, "fields.password.length", false},
        {"connector=unknown", "password", true},
        {"", "properties.ssl.key.pem", true},
    };
    for (size_t i = 0; i < FR_COUNT(cases); i++) {
        if (fr_option_is_secret(&table_with(*state, cases[i].options)->options, cases[i].key) !=
            cases[i].secret)
            fail_msg("%s", cases[i].key);
    }
}

static void topic_patterns_match_as_javas_do(void **state) {
    static const struct {
        const char *pattern, *topic;
        bool matches;
    } cases[] = {
        {"log-\\d+", "log-12", true},
        {"log-\\d+", "log-12x", false},
        {"log", "blog", false},
        {"a|b", "ab", false},
        {"(?:a|b)\\.c", "b.c", true},
        {"a\\.c", "abc", false},
        {"[\\w\\-]{3}", "a-_", true},
        {"^eu.*$", "eu.orders", true},
        {".*", "__consumer_offsets", false},
    };
    for (size_t i = 0; i < FR_COUNT(cases); i++) {
        fr_kafka_topics topics;
        EXPECT_OK(fr_kafka_topics_open(&(fr_kafka_config){.topic_pattern = cases[i].pattern},
                                       &topics, &unit_error));
        bool matches = fr_kafka_topics_include(&topics, cases[i].topic);
        fr_kafka_topics_close(&topics);
        if (matches != cases[i].matches) fail_msg("%s on %s", cases[i].pattern, cases[i].topic);
    }
}

static void jaas_text_gives_a_login_and_is_never_quoted(void **state) {
    const char *user = NULL, *password = NULL;
    EXPECT_OK(fr_jaas_parse("a.ScramLoginModule required\n password='p;\\'w d' username=u;", *state,
                            &user, &password, &unit_error));
    assert_string_equal(user, "u");
    assert_string_equal(password, "p;'w d");
    static const char *const broken[] = {
        "hunter2", "a.PlainLoginModule required password=\"hunter2\";",
        "a.PlainLoginModule required username=\"u\" password=\"hunter2\\",
        "a.PlainLoginModule required username=u password=hunter2 x y;"};
    for (size_t i = 0; i < FR_COUNT(broken); i++) {
        assert_int_not_equal(fr_jaas_parse(broken[i], *state, &user, &password, &unit_error),
                             FR_OK);
        assert_null(strstr(unit_error.message, "hunter2"));
    }
}

int main(void) {
    if (fr_register_builtins(&unit_error) != FR_OK) return EXIT_FAILURE;
    const struct CMUnitTest tests[] = {
        ARENA_TEST(wrong_definitions_say_where_why_and_what_to_do),
        ARENA_TEST(options_with_no_meaning_here_give_one_notice),
        ARENA_TEST(secrets_are_known_by_table_or_by_name),
        ARENA_TEST(topic_patterns_match_as_javas_do),
        ARENA_TEST(jaas_text_gives_a_login_and_is_never_quoted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
