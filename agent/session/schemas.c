#include "session/schemas.h"

#include <string.h>

#include "core/text.h"
#include "ingest/validate.h"
#include "session/definition.h"
#include "session/handlers.h"
#include "session/listing.h"
#include "store/schema_names.h"

#define PLAIN_CATALOG "generic_in_memory"

bool fr_names_catalog(const fr_run *run, const fr_token *keyword) {
    return fr_token_in(keyword, "CATALOG CATALOGS") ||
           (fr_token_in(keyword, "DATABASE DATABASES") &&
            fr_text_equal(run->session->settings.dialect, "snowflake"));
}

bool fr_is_table_store(const char *name) {
    return fr_name_equal(name, "paimon") || fr_name_equal(name, "table-store");
}

static bool is_reserved(const char *name) {
    static const char *const reserved[] = {
        FR_SYSTEM_SCHEMA, "information_schema", "pg_catalog", "system", "temp",
        "memory",         "freshet-store"};
    for (size_t i = 0; i < FR_COUNT(reserved); i++)
        if (fr_name_equal(name, reserved[i])) return true;
    return false;
}

/* What a definition made in a catalog calls d.t would come to be in that catalog's new database. */
static fr_code check_hides_nothing(const fr_run *run, const fr_object *within, fr_fragment name) {
    FR_EACH (object, run->catalog->objects) {
        if (!fr_schema_holds(within->name, (*object)->search_schema)) continue;
        FR_EACH (read, (*object)->reads)
            if (fr_name_equal(read->schema, name.text))
                return fr_fail_at(run->err, FR_E_CONFLICT, name.pos, "Choose another name.",
                                  "%s reads the schema %s, which this one would hide",
                                  fr_run_label(run, *object), read->schema);
    }
    return FR_OK;
}

typedef struct new_schema {
    bool is_catalog;
    const char *outer; /* the catalog that it goes into; NULL for the built-in one */
    fr_fragment inner;
    const char *comment;
    fr_with_options options;
} new_schema;

static fr_code parse_schema(fr_run *run, new_schema *schema, fr_creation *creation) {
    fr_parser *parser = &run->parser;
    schema->is_catalog = fr_names_catalog(run, run->create.kind);
    run->create.if_not_exists |= fr_accept(parser, "IF NOT EXISTS");
    const fr_object *current = fr_schema_catalog(run->catalog, fr_run_schema(run));
    if (current && !schema->is_catalog) schema->outer = current->name;
    schema->inner.pos = parser->at->pos;
    schema->inner.text = fr_parse_name(parser, "a name");
    if (!schema->is_catalog && fr_peek(parser, ".")) {
        parser->at++;
        schema->outer = schema->inner.text;
        schema->inner.text = fr_parse_name(parser, "a schema's name");
    }
    *creation =
        (fr_creation){.name = {NULL, fr_schema_join(run->arena, schema->outer, schema->inner.text),
                               schema->inner.pos},
                      .first = parser->at,
                      .last = parser->end,
                      .options = &schema->options};
    (void)fr_accept_comment(parser, &schema->comment);
    fr_refuse(parser, "LOCATION|MANAGEDLOCATION", "a database in another system's storage",
              "Leave it out: tables are kept in the data directory.");
    if (fr_accept(parser, "WITH DBPROPERTIES|WITH PROPERTIES|WITH"))
        fr_parse_options(parser, &schema->options);
    return fr_parse_end(parser);
}

static fr_code check_place(const fr_run *run, const new_schema *schema) {
    if (!schema->outer || fr_name_equal(schema->outer, FR_BUILT_IN_CATALOG)) return FR_OK;
    const fr_object *within =
        fr_catalog_find(run->catalog, FR_OBJECT_SCHEMA, schema->outer, schema->outer);
    if (within) return check_hides_nothing(run, within, schema->inner);
    return fr_fail_at(run->err, FR_E_NOT_FOUND, schema->inner.pos, "Make it with CREATE CATALOG.",
                      "catalog %s does not exist", schema->outer);
}

static fr_code take_catalog_options(fr_run *run, const new_schema *schema, fr_object *catalog) {
    fr_settings_set(run->arena, &catalog->options, FR_CATALOG_TYPE, PLAIN_CATALOG);
    FR_EACH (option, schema->options) {
        bool is_type = fr_text_equal(option->key, FR_CATALOG_TYPE);
        if (is_type && !fr_is_table_store(option->value) &&
            !fr_name_equal(option->value, PLAIN_CATALOG))
            return fr_fail_at(run->err, FR_E_UNSUPPORTED, option->pos,
                              "Definitions are kept in the data directory: give '" PLAIN_CATALOG
                              "', 'paimon' or 'table-store', and declare each outside table with "
                              "its connector.",
                              "a catalog of type '%s' is not supported", option->value);
        if (is_type || fr_text_equal(option->key, FR_CATALOG_DEFAULT_DATABASE) ||
            (fr_text_starts(option->key, FR_TABLE_DEFAULT_PREFIX) &&
             !fr_option_is_secret(&catalog->options, option->key)))
            fr_settings_set(run->arena, &catalog->options, option->key, option->value);
    }
    if (fr_is_table_store(fr_settings_get(&catalog->options, FR_CATALOG_TYPE)))
        fr_run_notice(run,
                      "the tables of %s are stored in the data directory: its warehouse is "
                      "neither read nor written",
                      catalog->name);
    return FR_OK;
}

/* Flink's catalogs end with the session, so its scripts make them anew each time. */
static bool is_same_catalog(const fr_run *run, const fr_creation *creation) {
    const fr_object *made = creation->object, *existing = creation->existing;
    return fr_token_is(run->create.kind, "CATALOG") && made && existing &&
           fr_text_equal(fr_settings_get(&made->properties, FR_PROPERTY_APPLIED_TOKENS),
                         fr_settings_get(&existing->properties, FR_PROPERTY_APPLIED_TOKENS));
}

static fr_code put_schema(fr_run *run, const new_schema *schema, fr_creation *creation) {
    fr_code rc = fr_creation_settle(run, FR_OBJECT_SCHEMA, creation);
    if (rc == FR_E_EXISTS && is_same_catalog(run, creation)) return FR_OK;
    fr_object *object = creation->object;
    if (rc != FR_OK || !object) return rc;
    if (creation->existing && run->create.or_replace)
        return fr_fail_at(run->err, FR_E_UNSUPPORTED, creation->name.pos,
                          "To empty it, run DROP SCHEMA … CASCADE first.",
                          "a schema that exists cannot be replaced");
    object->name = object->schema;
    object->comment = schema->comment;
    if (schema->is_catalog)
        FR_TRY(take_catalog_options(run, schema, object));
    else if (schema->options.count > 0)
        fr_run_notice(run, "a database's options have no meaning here, and are ignored");
    return fr_run_put(run, object);
}

fr_code fr_create_schema(fr_run *run) {
    new_schema schema = {0};
    fr_creation creation;
    FR_TRY(parse_schema(run, &schema, &creation));
    FR_TRY(check_place(run, &schema));
    const char *name = creation.name.name;
    const char *meant = fr_schema_find(run->catalog, NULL, schema.outer, schema.inner.text);
    bool is_default =
        meant && (!fr_name_equal(meant, name) || fr_name_equal(name, FR_DEFAULT_SCHEMA));
    if (is_default && run->create.if_not_exists) return FR_OK;
    if (is_default || is_reserved(name))
        return fr_fail_at(run->err, FR_E_EXISTS, creation.name.pos, "Choose another name.",
                          "the schema %s is built in", name);
    return put_schema(run, &schema, &creation);
}

static const char *default_database_of(const fr_object *catalog) {
    const char *own = fr_settings_get(&catalog->options, FR_CATALOG_DEFAULT_DATABASE);
    return own ? own : "default";
}

static const char *database_name(const fr_object *within, const char *schema) {
    if (!within) return schema;
    const char *rest = schema + strlen(within->name);
    return *rest ? rest + 1 : default_database_of(within);
}

/* The built-in catalog lists every schema, since each can be named from there. */
fr_code fr_show_schemas(fr_run *run) {
    static const fr_field fields[] = {{"name", "VARCHAR"}, {"comment", "VARCHAR"}};
    fr_parser *parser = &run->parser;
    bool catalogs = fr_names_catalog(run, parser->at - 1);
    const char *from = fr_run_schema(run);
    if (!catalogs && fr_accept(parser, "FROM|IN DATABASE|IN")) {
        parser->schema = NULL;
        fr_qualified name = fr_parse_schema_name(parser);
        if (parser->failed) return run->err->code;
        FR_TRY(fr_run_check_schema(run, from = name.name, name.pos));
    }
    const fr_object *within = catalogs ? NULL : fr_schema_catalog(run->catalog, from);
    fr_listing listing = fr_listing_start(run, fields, FR_COUNT(fields));
    if (catalogs) {
        fr_listing_add(&listing, (const char *[]){FR_BUILT_IN_CATALOG, NULL});
    } else if (!within) {
        fr_listing_add(&listing, (const char *[]){FR_DEFAULT_SCHEMA, NULL});
        fr_listing_add(&listing, (const char *[]){FR_SYSTEM_SCHEMA, "The system's views"});
    }
    FR_EACH (each, run->catalog->objects) {
        const fr_object *schema = *each;
        if (schema->kind != FR_OBJECT_SCHEMA ||
            (catalogs && !fr_settings_get(&schema->options, FR_CATALOG_TYPE)) ||
            (within && !fr_schema_holds(within->name, schema->name)))
            continue;
        fr_listing_add(&listing,
                       (const char *[]){database_name(within, schema->name), schema->comment});
    }
    return fr_listing_show(&listing);
}

fr_code fr_show_current(fr_run *run) {
    static const fr_field fields[] = {{"name", "VARCHAR"}};
    bool is_catalog = fr_names_catalog(run, run->parser.at);
    fr_expect(&run->parser, "CATALOG|DATABASE|SCHEMA");
    FR_TRY(fr_parse_end(&run->parser));
    const fr_object *within = fr_schema_catalog(run->catalog, fr_run_schema(run));
    const char *name = !is_catalog ? database_name(within, fr_run_schema(run))
                       : within    ? within->name
                                   : FR_BUILT_IN_CATALOG;
    fr_run_rows(run, fields, 1, &(fr_strings){.items = &name, .count = 1});
    return FR_OK;
}
