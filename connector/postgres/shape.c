/* Reading a table's definition from the catalog, and checking that it can fill one of ours. */
#include "postgres/session.h"

#include <stdlib.h>
#include <string.h>

#include "core/text.h"
#include "postgres/types.h"

/* The names of the columns that index i is unique on. */
#define INDEX_COLUMNS                                                                              \
    "(SELECT json_agg(attname ORDER BY place) FROM unnest(i.indkey::int2[]) WITH ORDINALITY "      \
    "AS k (number, place) JOIN pg_attribute ON attrelid = i.indrelid AND attnum = number "         \
    "WHERE place <= i.indnkeyatts)"

/* One statement, so that it sees one state of the catalog. */
static const char shape_query[] =
    "WITH RECURSIVE root AS (SELECT c.oid, relkind FROM pg_class c JOIN pg_namespace n "
    "  ON n.oid = relnamespace WHERE nspname = $1 AND relname = $2 AND relkind IN ('r', 'p')), "
    "tree AS (SELECT * FROM root UNION ALL SELECT c.oid, c.relkind FROM tree JOIN pg_inherits "
    "  ON inhparent = tree.oid AND tree.relkind = 'p' JOIN pg_class c ON c.oid = inhrelid), "
    "parts AS (SELECT c.* FROM tree JOIN pg_class c USING (oid) WHERE c.relkind <> 'p') "
    "SELECT json_build_object('oid', oid::text, 'partitioned', relkind = 'p', "
    "  'columns', (SELECT json_object_agg(attname, json_build_array(attnum, atttypid::text, "
    "    xmin::text, attgenerated <> '')) FROM pg_attribute "
    "    WHERE attrelid = root.oid AND attnum > 0 AND NOT attisdropped), "
    "  'parts', (SELECT coalesce(json_object_agg(oid, relfilenode::text), '{}') FROM parts)), "
    "(SELECT json_agg(" INDEX_COLUMNS " ORDER BY indisprimary DESC, indexrelid) FROM pg_index i "
    "  WHERE indrelid = root.oid AND indisunique AND indimmediate AND indisvalid "
    "  AND indpred IS NULL AND indexprs IS NULL), "
    "(SELECT json_agg(json_build_object('name', p.oid::regclass::text, "
    "  'logged', relkind = 'r' AND relpersistence = 'p', 'whole', relreplident = 'f', "
    "  'identity', (SELECT " INDEX_COLUMNS " FROM pg_index i WHERE indrelid = p.oid AND CASE "
    "    relreplident WHEN 'd' THEN indisprimary AND indimmediate WHEN 'i' THEN indisreplident END)"
    ")) FROM parts p), "
    "(SELECT sum(greatest(reltuples, 0))::int8 FROM parts) FROM root";

const char *fr_pg_column_name(json_t *shape, const char *ours) {
    json_t *columns = json_object_get(shape, "columns"), *column = NULL;
    if (json_object_get(columns, ours)) return ours;
    const char *name = NULL;
    json_object_foreach (columns, name, column)
        if (fr_name_equal(name, ours)) return name;
    return NULL;
}

void fr_pg_sql_table(fr_buffer *sql, fr_cdc_name id) {
    fr_pg_sql_name(sql, id.schema);
    fr_buffer_char(sql, '.');
    fr_pg_sql_name(sql, id.name);
}

void fr_pg_sql_from(fr_buffer *sql, fr_cdc_name id, const json_t *shape) {
    /* A table that inherits has its own changes in the log. */
    fr_buffer_text(sql,
                   json_is_true(json_object_get(shape, "partitioned")) ? " FROM " : " FROM ONLY ");
    fr_pg_sql_table(sql, id);
}

void fr_pg_sql_columns(fr_buffer *sql, const fr_schema *schema, json_t *shape) {
    for (size_t i = 0; i < schema->count; i++) {
        const char *ours = schema->columns[i].name, *name = fr_pg_column_name(shape, ours);
        if (i > 0) fr_buffer_text(sql, ", ");
        fr_pg_sql_name(sql, name ? name : ours);
    }
}

static fr_code check_column(json_t *shape, const char *ours, fr_error *err) {
    json_t *columns = json_object_get(shape, "columns"), *column = NULL;
    const char *name = fr_pg_column_name(shape, ours);
    if (name && json_is_true(json_array_get(json_object_get(columns, name), 3))) {
        return fr_fail(err, FR_E_UNSUPPORTED, "Compute it here instead: name AS expression.",
                       "column %s is generated, so the log does not hold it", name);
    }
    if (name) return FR_OK;
    fr_nearest nearest = {.word = ours};
    json_object_foreach (columns, name, column) fr_nearest_offer(&nearest, name);
    fr_error_set(err, FR_E_NOT_FOUND, -1, "Drop it here, or add it there.", "it has no column %s",
                 ours);
    return nearest.best ? fr_error_hint(err, "Did you mean %s?", nearest.best) : FR_E_NOT_FOUND;
}

static bool has_name(const json_t *names, const char *name) {
    for (size_t i = 0; i < json_array_size(names); i++)
        if (fr_text_equal(json_string_value(json_array_get(names, i)), name)) return true;
    return false;
}

static bool has_all(const json_t *names, const json_t *wanted) {
    for (size_t i = 0; i < json_array_size(wanted); i++)
        if (!has_name(names, json_string_value(json_array_get(wanted, i)))) return false;
    return true;
}

static fr_code choose_key(json_t *shape, json_t *indexes, const json_t *our_key, fr_error *err) {
    size_t at = 0;
    json_t *index = NULL;
    json_array_foreach (indexes, at, index) {
        if (!has_all(our_key, index)) continue;
        json_object_set(shape, "key", index);
        return FR_OK;
    }
    fr_error_set(err, FR_E_INVALID, -1,
                 "Give it one that is not DEFERRABLE: ALTER TABLE … ADD PRIMARY KEY (…);",
                 "it has no primary key or unique index on the columns of this table's key");
    if (json_array_size(indexes) == 0) return FR_E_INVALID;
    fr_buffer names = {0};
    json_array_foreach (json_array_get(indexes, 0), at, index)
        fr_buffer_printf(&names, "%s%s", at > 0 ? ", " : "", json_string_value(index));
    fr_error_hint(err, "Declare PRIMARY KEY (%s) here.", fr_buffer_str(&names));
    fr_buffer_free(&names);
    return FR_E_INVALID;
}

/* Publishing a table with no identity would make PostgreSQL refuse its owner's updates. */
static fr_code check_parts(json_t *parts, const json_t *our_key, fr_error *err) {
    size_t at = 0;
    json_t *part = NULL;
    json_array_foreach (parts, at, part) {
        const char *name = json_string_value(json_object_get(part, "name"));
        if (!json_is_true(json_object_get(part, "logged"))) {
            fr_error_set(err, FR_E_INVALID, -1, NULL, "changes to %s are not logged", name);
            return fr_error_hint(err, "Run ALTER TABLE %s SET LOGGED;", name);
        }
        if (json_is_true(json_object_get(part, "whole")) ||
            has_all(json_object_get(part, "identity"), our_key))
            continue;
        fr_error_set(err, FR_E_INVALID, -1, NULL,
                     "its replica identity lacks this table's key, so the log would not say which "
                     "row was deleted");
        return fr_error_hint(err, "Run ALTER TABLE %s REPLICA IDENTITY FULL;", name);
    }
    return FR_OK;
}

static json_t *json_at(const fr_pg_link *link, int column) {
    const char *text = fr_pg_text(link, 0, column);
    return text ? json_loads(text, 0, NULL) : NULL;
}

static fr_code check_keys(const fr_pg_link *link, const fr_connector_table *definition,
                          json_t *shape, fr_error *err) {
    json_t *our_key = json_array(), *indexes = json_at(link, 1), *parts = json_at(link, 2);
    for (size_t i = 0; i < definition->schema.count; i++) {
        if (!fr_cdc_is_key(definition, i)) continue;
        const char *name = fr_pg_column_name(shape, definition->schema.columns[i].name);
        json_array_append_new(our_key, json_string(name));
    }
    fr_code rc = choose_key(shape, indexes, our_key, err);
    if (rc == FR_OK) rc = check_parts(parts, our_key, err);
    json_decref(our_key);
    json_decref(indexes);
    json_decref(parts);
    return rc;
}

static fr_code explain_denial(fr_pg_session *session, fr_cdc_name id, fr_error *err) {
    fr_pg_link *link = &session->control;
    FR_TRY(FR_PG_RUN(link, err,
                     "SELECT CASE WHEN NOT has_schema_privilege(n.oid, 'USAGE') THEN "
                     "format('GRANT USAGE ON SCHEMA %I TO %I; ', nspname, current_user) END, "
                     "CASE WHEN row_security_active(c.oid) THEN "
                     "format('ALTER ROLE %I BYPASSRLS;', current_user) ELSE "
                     "format('GRANT SELECT ON %I.%I TO %I;', nspname, relname, current_user) END "
                     "FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace "
                     "WHERE nspname = $1 AND relname = $2",
                     id.schema, id.name));
    if (fr_pg_row_count(link) == 0) return FR_E_DENIED;
    const char *usage = fr_pg_text(link, 0, 0);
    return fr_error_hint(err, "Run %s%s", usage ? usage : "", fr_pg_text(link, 0, 1));
}

fr_code fr_pg_check_reading(fr_pg_session *session, const fr_cdc_shard *shard, json_t *shape,
                            fr_error *err) {
    const fr_schema *schema = &shard->definition->schema;
    fr_buffer *sql = &session->sql;
    fr_buffer_clear(sql);
    fr_buffer_text(sql, "SELECT ");
    fr_pg_sql_columns(sql, schema, shape);
    fr_pg_sql_from(sql, shard->id, shape);
    fr_buffer_text(sql, " LIMIT 0");
    fr_code rc = fr_pg_run(&session->control, sql->data, err);
    if (rc != FR_OK) return rc == FR_E_DENIED ? explain_denial(session, shard->id, err) : rc;
    bool *is_key = fr_alloc(schema->count, sizeof *is_key);
    for (size_t i = 0; i < schema->count; i++) is_key[i] = fr_cdc_is_key(shard->definition, i);
    rc = fr_pg_check_types(&session->control, schema, is_key, err);
    free(is_key);
    return rc;
}

fr_code fr_pg_read_shape(fr_pg_session *session, const fr_cdc_shard *shard, json_t **out,
                         int64_t *rows, fr_error *err) {
    fr_pg_link *link = &session->control;
    *out = NULL;
    FR_TRY(FR_PG_RUN(link, err, shape_query, shard->id.schema, shard->id.name));
    if (fr_pg_row_count(link) == 0) return fr_fail(err, FR_E_NOT_FOUND, NULL, "it is gone");
    *out = json_at(link, 0);
    *rows = fr_pg_integer(link, 0, 3);
    const fr_schema *schema = &shard->definition->schema;
    for (size_t i = 0; i < schema->count; i++)
        FR_TRY(check_column(*out, schema->columns[i].name, err));
    return check_keys(link, shard->definition, *out, err);
}
