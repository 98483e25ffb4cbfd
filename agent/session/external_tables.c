/* ClickZetta's connections to Kafka, and external tables. One that reads Kafka is a raw table,
 * which keeps a copy of what its connection said. */
#include "language/vendor/pipe_syntax.h"
#include "session/definition.h"
#include "session/handlers.h"
#include "session/listing.h"
#include "session/restate.h"

fr_code fr_create_connection(fr_run *run) {
    fr_creation creation = fr_creation_start(run);
    fr_with_options options = {0};
    const char *comment = NULL;
    fr_parse_connection(&run->parser, &options, &comment);
    FR_TRY(fr_creation_settle(run, FR_OBJECT_CONNECTION, &creation));
    if (!creation.object) return FR_OK;
    creation.object->comment = comment;
    FR_EACH (option, options)
        fr_settings_set(run->arena, &creation.object->options, option->key, option->value);
    if (creation.existing)
        fr_run_notice(run, "tables that were made with %s keep its old address",
                      fr_run_label(run, creation.existing));
    return fr_run_put(run, creation.object);
}

fr_code fr_show_connections(fr_run *run) {
    static const fr_field fields[] = {{"name", "VARCHAR"},
                                      {"schema_name", "VARCHAR"},
                                      {"type", "VARCHAR"},
                                      {"bootstrap_servers", "VARCHAR"},
                                      {"comment", "VARCHAR"}};
    fr_listing listing = fr_listing_start(run, fields, FR_COUNT(fields));
    FR_EACH (each, run->catalog->objects) {
        const fr_object *object = *each;
        if (object->kind != FR_OBJECT_CONNECTION) continue;
        const char *servers = fr_settings_get(&object->options, "properties.bootstrap.servers");
        fr_listing_add(&listing, (const char *[]){object->name, object->schema, "KAFKA", servers,
                                                  object->comment});
    }
    return fr_listing_show(&listing);
}

static bool reads_kafka(const fr_parser *parser) {
    for (const fr_token *at = parser->at; at < parser->end && !fr_token_is(at, "AS"); at++)
        if (fr_token_is(at, "USING") && fr_token_is(at + 1, "KAFKA")) return true;
    return false;
}

fr_code fr_create_external_table(fr_run *run) {
    fr_parser *parser = &run->parser;
    if (!reads_kafka(parser)) return fr_create_table(run);
    const fr_token *after_external = run->create.kind + 1;
    fr_creation creation = fr_creation_start(run);
    fr_table_syntax table = {0};
    fr_qualified name = {0};
    const fr_object *connection = NULL;
    fr_parse_kafka_table(parser, &table, &name);
    FR_TRY(fr_parse_end(parser));
    FR_TRY(fr_run_find(run, FR_OBJECT_CONNECTION, name, 0, &connection));
    FR_EACH (option, connection->options)
        FR_PUSH(run->arena, table.options, {option->key, option->value, name.pos});

    fr_splice text = fr_restatement(run);
    fr_splice_copy(&text, 0, run->create.kind->pos);
    fr_splice_copy(&text, after_external->pos, creation.first[-1].end);
    FR_TRY(fr_restate_messages(run, &table, &text));
    return fr_run_restated(run, &text);
}
