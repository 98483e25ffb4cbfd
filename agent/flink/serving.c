/* freshet's script that reads Flink's results back under their own names, with the views and
 * macros that need nothing else. */
#include "flink/translator.h"

#include <ctype.h>
#include <string.h>

typedef struct server {
    fr_flink_translator *t;
    fr_sql script;
    fr_objects served;
    fr_strings schemas;
} server;

/* A script's `${…}` is a variable even inside quotes. */
static void add(server *s, const fr_sql *text) {
    const char *rest = fr_sql_str(text);
    for (const char *at; (at = strstr(rest, "${")); rest = at + strlen("${"))
        FR_SQL(&s->script, "%V$${", fr_arena_copy(s->t->arena, rest, (size_t)(at - rest)));
    FR_SQL(&s->script, "%V", rest);
}

static void add_schema(server *s, const char *schema) {
    if (!schema || fr_name_equal(schema, FR_DEFAULT_SCHEMA)) return;
    FR_EACH (other, s->schemas)
        if (fr_name_equal(*other, schema)) return;
    FR_PUSH(s->t->arena, s->schemas, schema);
    const char *dot = strchr(schema, '.');
    if (dot)
        add(s, FR_SQL_NEW(s->t->arena, "\nCREATE CATALOG IF NOT EXISTS %I;",
                          fr_arena_copy(s->t->arena, schema, (size_t)(dot - schema))));
    add(s, FR_SQL_NEW(s->t->arena, "\nCREATE SCHEMA IF NOT EXISTS %I;\n", schema));
}

static void add_source_options(server *s, const fr_flink_result *result) {
    fr_arena *arena = s->t->arena;
    FR_SQL(&s->script, " WITH (\n  'connector' = 'upsert-kafka',\n  'topic' = %L,\n",
           result->place);
    FR_EACH (option, s->t->sink_options) {
        if (!fr_text_starts(option->key, "properties.") ||
            fr_text_starts(option->key, "properties.transaction"))
            continue;
        add(s, FR_SQL_NEW(arena, "  %L = ", option->key));
        if (option->reference)
            FR_SQL(&s->script, "%L,\n", option->reference);
        else
            add(s, FR_SQL_NEW(arena, "%L,\n", option->value));
    }
    if (result->key_column) FR_SQL(&s->script, "  'value.fields-include' = 'EXCEPT_KEY',\n");
    FR_SQL(&s->script,
           "  'key.format' = 'json',\n  'value.format' = 'json',\n  'on-error' = 'fail'\n)");
}

static void add_landing_table(server *s, const fr_flink_result *result) {
    fr_arena *arena = s->t->arena;
    const fr_columns *columns = &result->table->object->columns;
    fr_sql *text = FR_SQL_NEW(arena, "\nCREATE TABLE %I (\n", result->place);
    if (result->key_column) FR_SQL(text, "  %I VARCHAR,\n", result->key_column);
    for (size_t i = 0; i < columns->count; i++) {
        const char *type = columns->items[i].type;
        FR_SQL(text, "  %I %V,\n", result->names.items[i],
               fr_text_equal(type, "HUGEINT") ? "DECIMAL(38, 0)" : type);
    }
    if (result->copies) FR_SQL(text, "  %I BIGINT,\n", result->copies);
    fr_strings key = fr_flink_result_key(arena, result);
    FR_SQL(text, "  PRIMARY KEY (");
    fr_sql_names(text, &key);
    FR_SQL(text, ")\n)");
    add(s, text);
    if (s->t->config->sink == FR_FLINK_TO_KAFKA) add_source_options(s, result);
    FR_SQL(&s->script, ";\n");
}

/* Flink has used most of the lag. */
static void add_result(server *s, const fr_flink_result *result) {
    const fr_object *object = result->table->object;
    add_landing_table(s, result);
    add_schema(s, object->schema);
    fr_sql *text =
        FR_SQL_NEW(s->t->arena, "CREATE DYNAMIC TABLE %I.%I TARGET_LAG = '%D seconds' AS\nSELECT ",
                   object->schema, object->name, FR_MAX(s->t->lag / 4 / FR_SECOND, 1));
    for (size_t i = 0; i < object->columns.count; i++) {
        const fr_column *column = &object->columns.items[i];
        FR_SQL(text, "%V", i ? ",\n  " : "");
        if (fr_text_equal(column->type, "HUGEINT"))
            FR_SQL(text, "CAST(result.%I AS HUGEINT) AS %I", result->names.items[i], column->name);
        else
            FR_SQL(text, "result.%I AS %I", result->names.items[i], column->name);
    }
    FR_SQL(text, "\nFROM %I AS result", result->place);
    if (result->copies)
        FR_SQL(text, ", UNNEST(range(result.%I)) AS copies (number)", result->copies);
    FR_SQL(text, ";\n");
    add(s, text);
    FR_PUSH(s->t->arena, s->served, object);
}

static bool reads_only_served(const server *s, const fr_object *object) {
    FR_EACH (name, object->reads) {
        bool found = false;
        FR_EACH (other, s->served)
            found |= fr_name_equal((*other)->schema, name->schema) &&
                     fr_name_equal((*other)->name, name->name);
        if (!found) return false;
    }
    return true;
}

static void add_definition(server *s, const fr_object *object) {
    add_schema(s, object->schema);
    add_schema(s, object->search_schema);
    fr_sql *text = FR_SQL_NEW(s->t->arena, "\n");
    if (object->search_schema) FR_SQL(text, "USE %I;\n", object->search_schema);
    if (object->dialect) FR_SQL(text, "SET 'table.sql-dialect' = %L;\n", object->dialect);
    FR_SQL(text, "%V;\n", object->sql);
    if (object->dialect) FR_SQL(text, "SET 'table.sql-dialect' = 'default';\n");
    if (object->search_schema) FR_SQL(text, "USE " FR_DEFAULT_SCHEMA ";\n");
    add(s, text);
    FR_PUSH(s->t->arena, s->served, object);
}

/* A line break in the name would end the comment. */
static void note_unserved(server *s, const fr_object *view) {
    char *name = fr_arena_strdup(s->t->arena, fr_flink_label(s->t, view));
    for (char *c = name; *c; c++)
        if (iscntrl((unsigned char)*c)) *c = ' ';
    add(s,
        FR_SQL_NEW(s->t->arena,
                   "\n-- The view %I is not served, since it reads a table that is not.\n", name));
}

const char *fr_flink_serving_script(fr_flink_translator *t) {
    server s = {t, fr_sql_start(t->arena)};
    FR_SQL(&s.script, "-- The tables that Flink keeps.\nSET 'table.sql-dialect' = 'default';\n");
    if (t->first_query->time_zone)
        FR_SQL(&s.script, "SET 'table.local-time-zone' = %L;\n", t->first_query->time_zone);
    FR_EACH (result, t->results) add_result(&s, result);
    /* One that was replaced may read one that was made after it. */
    for (size_t before = SIZE_MAX; before != s.served.count;) {
        before = s.served.count;
        FR_EACH (each, t->pipeline->catalog->objects)
            if (((*each)->kind == FR_OBJECT_VIEW || (*each)->kind == FR_OBJECT_MACRO) &&
                !fr_objects_have(&s.served, (*each)->id) && reads_only_served(&s, *each))
                add_definition(&s, *each);
    }
    FR_EACH (each, t->pipeline->catalog->objects)
        if ((*each)->kind == FR_OBJECT_VIEW && !fr_objects_have(&s.served, (*each)->id))
            note_unserved(&s, *each);
    return fr_sql_str(&s.script);
}
