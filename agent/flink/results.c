/* The keyed sink of each table that Flink keeps. Flink allows no NULL in a key, so a key that may
 * have one is written as a string; and rows that have no key are counted, with all of a row as
 * that string. */
#include "flink/translator.h"

#include "connect/validation.h"

#include <ctype.h>
#include <string.h>

enum { LONGEST_TOPIC = 249, LONGEST_DATABASE_NAME = 63 };

static bool to_jdbc(const fr_flink_translator *t) {
    return t->config->sink == FR_FLINK_TO_JDBC;
}

static bool is_keyword(fr_flink_translator *t, const char *name) {
    int64_t found = 0;
    const fr_sql *sql = FR_SQL_NEW(t->arena,
                                   "SELECT count(*) FROM duckdb_keywords() WHERE keyword_name = %L "
                                   "AND keyword_category <> 'unreserved'",
                                   name);
    return fr_text_equal(name, "user") ||
           (fr_conn_query_int(t->pipeline->conn, sql, &found, &(fr_error){0}) == FR_OK &&
            found > 0);
}

/* A topic has few characters, and Flink puts a name into PostgreSQL's SQL without quotes. */
static const char *safe_name(fr_flink_translator *t, const char *name) {
    fr_sql safe = fr_sql_start(t->arena);
    if (to_jdbc(t) && isdigit((unsigned char)*name)) FR_SQL(&safe, "_");
    for (const unsigned char *at = (const unsigned char *)name; *at; at++) {
        if (isalnum(*at) || *at == '_' || (!to_jdbc(t) && strchr(".-", *at)))
            FR_SQL(&safe, "%V", (char[]){(char)(to_jdbc(t) ? tolower(*at) : *at), '\0'});
        else
            FR_SQL(&safe, "%V", *at == '.' ? "_" : fr_arena_printf(t->arena, "_%02x", *at));
    }
    if (to_jdbc(t) && is_keyword(t, fr_sql_str(&safe))) FR_SQL(&safe, "_");
    return fr_sql_str(&safe);
}

static const char *unused_name(fr_arena *arena, const fr_strings *names, const char *name) {
    FR_EACH (other, *names)
        if (fr_name_equal(*other, name))
            return unused_name(arena, names, fr_arena_printf(arena, "%s_", name));
    return name;
}

static const char *place_of(fr_flink_translator *t, const fr_object *object) {
    const char *place = safe_name(
        t, fr_arena_printf(t->arena, "%s%s", t->config->prefix, fr_flink_label(t, object)));
    bool is_taken =
        fr_catalog_find(t->pipeline->catalog, FR_OBJECT_TABLE, FR_DEFAULT_SCHEMA, place) != NULL;
    FR_EACH (other, t->results) is_taken |= fr_name_equal(other->place, place);
    if (is_taken || strlen(place) > (to_jdbc(t) ? LONGEST_DATABASE_NAME : LONGEST_TOPIC))
        fr_flink_fail(t, object, NULL, "Rename it, or give another --prefix.",
                      "its result cannot be called %s: that name is %s", place,
                      is_taken ? "taken" : "too long");
    return place;
}

static bool is_about_connecting(const char *key) {
    static const char *const starts[] = {"properties.bootstrap.servers", "properties.security.",
                                         "properties.sasl.", "properties.ssl."};
    for (size_t i = 0; i < FR_COUNT(starts); i++)
        if (fr_text_starts(key, starts[i])) return true;
    return false;
}

/* The first Kafka source lends its brokers, and its way to log in. */
static void take_source_brokers(fr_flink_translator *t) {
    FR_EACH (each, t->pipeline->catalog->objects) {
        if (!fr_settings_get(&(*each)->options, "properties.bootstrap.servers")) continue;
        FR_EACH (option, (*each)->options)
            if (is_about_connecting(option->key) &&
                !fr_flink_option_value(&t->sink_options, option->key))
                FR_PUSH(t->arena, t->sink_options, fr_flink_stored_option(t, *each, option));
        return;
    }
}

static void find_sink_options(fr_flink_translator *t) {
    const fr_flink_config *config = t->config;
    const char *key = to_jdbc(t) ? "url" : "properties.bootstrap.servers";
    FR_PUSH(t->arena, t->sink_options, {"connector", to_jdbc(t) ? "jdbc" : "upsert-kafka"});
    if (config->address && to_jdbc(t) && strcasestr(config->address, "password="))
        FR_PUSH(t->arena, t->sink_options, fr_flink_secret(t, "sink", key, config->address, NULL));
    else if (config->address)
        FR_PUSH(t->arena, t->sink_options, {key, config->address});
    FR_EACH (option, config->sink_options) {
        if (fr_flink_option_value(&t->sink_options, option->key) || strstr(option->key, "format") ||
            fr_text_equal(option->key, "topic") || fr_text_equal(option->key, "table-name"))
            fr_flink_fail(t, NULL, NULL,
                          "Leave it out; see --sink, --prefix, --brokers and --jdbc-url.",
                          "--sink-option cannot set '%s'", option->key);
        FR_PUSH(t->arena, t->sink_options,
                fr_option_is_secret(&(fr_settings){0}, option->key)
                    ? fr_flink_secret(t, "sink", option->key, option->value, NULL)
                    : (fr_flink_option){option->key, option->value});
    }
    if (to_jdbc(t) || fr_flink_option_value(&t->sink_options, key)) return;
    take_source_brokers(t);
    if (!fr_flink_option_value(&t->sink_options, key))
        fr_flink_fail(t, NULL, NULL, "Give --brokers HOST:PORT, or --sink jdbc.",
                      "no source names a Kafka for the results to go to");
}

/* Flink can put changes back in order only by finding equal rows, and NaN equals nothing there. */
static void choose_key(fr_flink_translator *t, fr_flink_result *result) {
    const fr_flink_key *key = &result->table->key;
    const fr_columns *columns = &result->table->object->columns;
    bool usable = key->exists, as_it_is = key->columns.count > 0;
    FR_EACH (column, *columns)
        usable &=
            key->in_order || !(strstr(column->type, "DOUBLE") || strstr(column->type, "FLOAT"));
    FR_EACH (index, key->columns)
        as_it_is &=
            fr_flink_has_index(&key->never_null, *index) &&
            fr_flink_is(columns->items[*index].type, "bool|int|decimal|text|date|timestamp");
    if (!usable || !as_it_is) result->key_column = unused_name(t->arena, &result->names, "row_key");
    if (!usable) result->copies = unused_name(t->arena, &result->names, "row_copies");
    t->reorders |= usable && !key->in_order;
}

fr_strings fr_flink_result_key(fr_arena *arena, const fr_flink_result *result) {
    fr_strings names = {0};
    if (result->key_column) FR_PUSH(arena, names, result->key_column);
    FR_EACH (index, result->table->key.columns)
        if (!result->key_column) FR_PUSH(arena, names, result->names.items[*index]);
    return names;
}

static fr_flink_options options_of(fr_flink_translator *t, const fr_flink_result *result) {
    fr_arena *arena = t->arena;
    fr_flink_options options = {0};
    FR_EACH (option, t->sink_options) FR_PUSH(arena, options, *option);
    FR_PUSH(arena, options, {to_jdbc(t) ? "table-name" : "topic", result->place});
    /* So that a key's removal and its new row go as one. */
    fr_flink_default(arena, &options, "sink.buffer-flush.max-rows", to_jdbc(t) ? "1000" : "10000");
    fr_flink_default(arena, &options, "sink.buffer-flush.interval", "1 s");
    if (to_jdbc(t)) return options;
    fr_flink_default(arena, &options, "key.format", "json");
    fr_flink_default(arena, &options, "value.format", "json");
    fr_flink_default(arena, &options, "value.json.encode.decimal-as-plain-number", "true");
    if (result->key_column) fr_flink_default(arena, &options, "value.fields-include", "EXCEPT_KEY");
    FR_EACH (option, options) /* two sinks must not share one */
        if (fr_text_equal(option->key, "sink.transactional-id-prefix"))
            option->value = fr_arena_printf(arena, "%s-%s", option->value, result->place);
    fr_flink_write_once(t, &options, result->place);
    return options;
}

static const char *define_sink(fr_flink_translator *t, fr_flink_printer *p,
                               const fr_flink_result *result) {
    fr_arena *arena = t->arena;
    const fr_columns *columns = &result->table->object->columns;
    fr_strings parts = {0}, key = fr_flink_result_key(arena, result);
    if (result->key_column)
        FR_PUSH(arena, parts, FR_TEXT(p, "%s STRING", fr_flink_name(arena, result->key_column)));
    for (size_t i = 0; i < columns->count; i++) {
        const char *type = columns->items[i].type;
        if (to_jdbc(t) && fr_flink_is(type, "instant|list|struct|map"))
            fr_flink_refuse(p, "Cast it to TIMESTAMP or take it apart, or use --sink upsert-kafka.",
                            "writing the %s in %s over JDBC", type, columns->items[i].name);
        FR_PUSH(arena, parts,
                FR_TEXT(p, "%s %s", fr_flink_name(arena, result->names.items[i]),
                        fr_flink_type(p, type)));
    }
    if (result->copies)
        FR_PUSH(arena, parts, FR_TEXT(p, "%s BIGINT", fr_flink_name(arena, result->copies)));
    FR_EACH (name, key) *name = fr_flink_name(arena, *name);
    return FR_TEXT(p, "CREATE TEMPORARY TABLE %s (\n  %s,\n  PRIMARY KEY (%s) NOT ENFORCED\n)",
                   fr_flink_name(arena, result->place), fr_flink_join(arena, &parts, ",\n  "),
                   fr_flink_join(arena, &key, ", "));
}

static const char *select_rows(fr_flink_printer *p, const fr_flink_result *result) {
    const fr_flink_table *table = result->table;
    if (!result->key_column) return FR_TEXT(p, "SELECT * FROM %s", table->name);
    fr_cols key = {0};
    fr_strings values = {0}, groups = {0};
    FR_PUSH(p->arena, groups, FR_HIDDEN_PREFIX "key");
    for (size_t i = 0; i < table->object->columns.count; i++) {
        const fr_column *column = &table->object->columns.items[i];
        const char *name = fr_flink_name(p->arena, column->name);
        if (result->copies || fr_flink_has_index(&table->key.columns, i))
            FR_PUSH(p->arena, key, fr_col_new(p->algebra, column->name, column->type));
        bool is_float = fr_flink_is(column->type, "float"); /* the key has told those apart */
        FR_PUSH(p->arena, values, is_float ? FR_TEXT(p, "MAX(%s)", name) : name);
        if (!is_float) FR_PUSH(p->arena, groups, name);
    }
    const char *rows = FR_TEXT(p, "SELECT %s AS " FR_HIDDEN_PREFIX "key, *\n    FROM %s",
                               fr_flink_key_of(p, &key), table->name);
    if (!result->copies) return rows;
    return FR_TEXT(
        p, "SELECT " FR_HIDDEN_PREFIX "key, %s, COUNT(*)\n    FROM (%s)\n    GROUP BY %s",
        fr_flink_join(p->arena, &values, ", "), rows, fr_flink_join(p->arena, &groups, ", "));
}

void fr_flink_add_result(fr_flink_translator *t, const fr_flink_table *table) {
    if (t->failed) return;
    if (t->results.count == 0) find_sink_options(t);
    fr_flink_result result = {table, place_of(t, table->object)};
    FR_EACH (column, table->object->columns)
        FR_PUSH(t->arena, result.names,
                to_jdbc(t) ? unused_name(t->arena, &result.names, safe_name(t, column->name))
                           : column->name);
    choose_key(t, &result);
    fr_flink_printer p = fr_flink_printer_for(t, NULL);
    p.names_plainly = true;
    fr_flink_options options = options_of(t, &result);
    FR_PUSH(t->arena, t->sinks, fr_flink_with(t, define_sink(t, &p, &result), &options));
    FR_PUSH(t->arena, t->inserts,
            FR_TEXT(&p, "INSERT INTO %s\n    %s", fr_flink_name(t->arena, result.place),
                    select_rows(&p, &result)));
    fr_flink_take_refusal(t, &p, table->object, NULL);
    FR_PUSH(t->arena, t->results, result);
}
