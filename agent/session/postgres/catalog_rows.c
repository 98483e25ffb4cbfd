#include "core/text.h"
#include "session/postgres/catalog.h"
#include "session/postgres/types.h"

#include <jansson.h>
#include <stdlib.h>

/* PostgreSQL keeps those below the first for itself. */
enum { MAIN_OID = 2200, SYSTEM_OID = 16384, FIRST_OBJECT_OID = 20000 };

typedef struct listing {
    fr_run *run;
    json_t *schemas, *relations, *attributes;
} listing;

static int key_position(const fr_object *object, const char *column) {
    for (size_t i = 0; i < object->primary_key.count; i++)
        if (fr_name_equal(object->primary_key.items[i], column)) return (int)i + 1;
    return 0;
}

static void add_relation(const listing *l, const fr_object *object, json_int_t oid) {
    json_array_append_new(l->relations,
                          json_pack("[I, s, s, s, s?, s?]", oid, object->schema, object->name,
                                    object->table ? "r" : "v", object->comment, object->body));
    FR_EACH (column, object->columns) {
        fr_pg_type type = fr_pg_type_of(column->type);
        int position = key_position(object, column->name);
        json_array_append_new(
            l->attributes,
            json_pack("[I, i, s, i, i, b, i, s?, b, s?]", oid,
                      (int)(column - object->columns.items) + 1, column->name, fr_pg_oid(type),
                      type.modifier, column->not_null || position > 0, position,
                      column->computed_sql ? column->computed_sql : column->default_sql,
                      column->computed_sql != NULL, column->comment));
    }
}

static fr_code add_view(const listing *l, fr_object view, json_int_t oid) {
    fr_run *run = l->run;
    fr_fields fields;
    FR_TRY(fr_conn_describe(run->conn, FR_SQL_NEW(run->arena, "FROM %I.%I", view.schema, view.name),
                            run->arena, &fields, run->err));
    view.columns = (fr_columns){0};
    FR_EACH (field, fields) FR_PUSH(run->arena, view.columns, {field->name, field->type});
    add_relation(l, &view, oid);
    return FR_OK;
}

static fr_code add_system_views(const listing *l) {
    fr_run *run = l->run;
    fr_rows names;
    json_array_append_new(
        l->schemas, json_pack("[i, s, s]", SYSTEM_OID, FR_SYSTEM_SCHEMA, "The system's views"));
    FR_TRY(fr_conn_query(run->conn,
                         FR_SQL_NEW(run->arena,
                                    "SELECT view_name FROM duckdb_views() WHERE schema_name = %L"
                                    " ORDER BY 1",
                                    FR_SYSTEM_SCHEMA),
                         run->arena, &names, run->err));
    for (size_t i = 0; i < names.count; i++)
        FR_TRY(add_view(l,
                        (fr_object){.schema = FR_SYSTEM_SCHEMA, .name = fr_rows_text(&names, i, 0)},
                        SYSTEM_OID + 1 + (json_int_t)i));
    return FR_OK;
}

static fr_code add_objects(const listing *l) {
    json_array_append_new(l->schemas, json_pack("[i, s, n]", MAIN_OID, FR_DEFAULT_SCHEMA));
    FR_EACH (each, l->run->catalog->objects) {
        const fr_object *object = *each;
        json_int_t oid = FIRST_OBJECT_OID + object->id;
        if (fr_text_starts(object->name, FR_HIDDEN_PREFIX)) continue;
        if (object->kind == FR_OBJECT_SCHEMA)
            json_array_append_new(l->schemas,
                                  json_pack("[I, s, s?]", oid, object->name, object->comment));
        else if (object->kind == FR_OBJECT_VIEW)
            FR_TRY(add_view(l, *object, oid));
        else if (object->kind == FR_OBJECT_TABLE || object->kind == FR_OBJECT_DYNAMIC_TABLE)
            add_relation(l, object, oid);
    }
    return add_system_views(l);
}

static json_t *list_types(void) {
    json_t *types = json_array();
    for (const fr_pg_scalar *each = fr_pg_scalars; each->oid; each++)
        json_array_append_new(types, json_pack("[i, i, s, s, i, s#]", each->oid, each->array_oid,
                                               each->name, each->sql_name, each->size,
                                               &each->category, 1));
    return types;
}

/* Frees `rows`. They go as one string, since parsing a long VALUES takes far longer. */
static void add_refill(fr_sql *sql, const char *table, json_t *rows) {
    char *text = json_dumps(rows, JSON_COMPACT);
    FR_SQL(sql, "DELETE FROM %I; INSERT INTO %I SELECT ", table, table);
    for (size_t i = 0; i < json_array_size(json_array_get(rows, 0)); i++)
        FR_SQL(sql, "%Vr[%z]", i ? ", " : "", i + 1);
    FR_SQL(sql, " FROM (SELECT unnest(from_json(%L, '[[\"VARCHAR\"]]')) AS r);", text);
    free(text);
    json_decref(rows);
}

fr_code fr_pg_catalog_fill(fr_run *run, fr_conn *side) {
    listing l = {run, json_array(), json_array(), json_array()};
    fr_code rc = add_objects(&l);
    fr_sql *sql = FR_SQL_NEW(run->arena, "");
    add_refill(sql, "given_schemas", l.schemas);
    add_refill(sql, "given_relations", l.relations);
    add_refill(sql, "given_attributes", l.attributes);
    add_refill(sql, "given_types", list_types());
    return rc == FR_OK ? fr_conn_exec(side, sql, NULL, run->err) : rc;
}
