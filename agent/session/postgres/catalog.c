#include "session/postgres/catalog.h"

#include "core/text.h"
#include "pg_catalog_sql.h"
#include "session/postgres/statements.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#define MEMORY_BYTES (INT64_C(256) << 20)
/* One query runs at a time, so none may take long. */
#define LONGEST_QUERY (20 * FR_SECOND)

struct fr_pg_catalog {
    pthread_mutex_t turn;
    fr_store *store;
    fr_conn *conn;
    bool is_filled;
    uint64_t generation;
};

fr_pg_catalog *fr_pg_catalog_new(void) {
    fr_pg_catalog *catalog = FR_NEW(fr_pg_catalog);
    pthread_mutex_init(&catalog->turn, NULL);
    return catalog;
}

static void close_engine(fr_pg_catalog *catalog) {
    fr_conn_close(catalog->conn);
    fr_store_close(catalog->store);
    catalog->conn = NULL;
    catalog->store = NULL;
}

void fr_pg_catalog_free(fr_pg_catalog *catalog) {
    if (!catalog) return;
    close_engine(catalog);
    pthread_mutex_destroy(&catalog->turn);
    free(catalog);
}

static bool defines(const char *kind, const char *name, const char *then, fr_arena *arena) {
    return strcasestr(sql_catalog, fr_arena_printf(arena, "CREATE %s %s%s", kind, name, then));
}

static bool is_users(const fr_run *run, const char *name) {
    return fr_catalog_find(run->catalog, FR_OBJECT_TABLE, fr_run_schema(run), name) ||
           fr_catalog_find(run->catalog, FR_OBJECT_TABLE, FR_DEFAULT_SCHEMA, name);
}

bool fr_pg_catalog_is_meant(const fr_run *run) {
    bool has_from = false, has_call = false;
    for (const fr_token *at = run->tokens.items; at->kind != FR_TOKEN_END; at++) {
        has_from |= fr_token_is(at, "FROM");
        if (!fr_token_is_name(at)) continue;
        if (fr_name_equal(at->text, "information_schema") && fr_token_is(at + 1, ".")) return true;
        bool follows_from =
            at > run->tokens.items &&
            (fr_token_in(at - 1, "FROM JOIN TABLE") ||
             (at - 1 > run->tokens.items && fr_name_equal(at[-2].text, "pg_catalog")));
        if (follows_from && strncasecmp(at->text, "pg_", strlen("pg_")) == 0 &&
            !fr_token_is(at + 1, "(") && !fr_token_is(at + 1, ".") && !is_users(run, at->text))
            return true;
        has_call |= fr_token_in(at, "current_user session_user current_schema current_catalog") ||
                    (fr_token_is(at + 1, "(") && defines("MACRO", at->text, "(", run->arena));
    }
    return run->session->speaks_postgres && has_call && !has_from;
}

static fr_code open_engine(fr_pg_catalog *catalog, fr_arena *arena, fr_error *err) {
    fr_store_config config = {.memory_bytes = MEMORY_BYTES, .threads = 1};
    fr_code rc = fr_store_open(&config, &catalog->store, err);
    if (rc == FR_OK) rc = fr_conn_open(catalog->store, &catalog->conn, err);
    if (rc == FR_OK)
        rc = fr_conn_exec(catalog->conn, FR_SQL_NEW(arena, "%V", sql_catalog), NULL, err);
    if (rc != FR_OK) close_engine(catalog);
    catalog->is_filled = false;
    return rc;
}

/* Gives the first table function, or other thing, that a description of tables has no use for. */
static const char *find_stranger(json_t *node) {
    const char *type = json_string_value(json_object_get(node, "type"));
    const char *called =
        json_string_value(json_object_get(json_object_get(node, "function"), "function_name"));
    if (fr_text_equal(type, "TABLE_FUNCTION") && !fr_name_equal(called, "unnest") &&
        !fr_name_equal(called, "generate_series") && !fr_name_equal(called, "pg_get_keywords") &&
        !fr_name_equal(called, "pg_partition_ancestors"))
        return called ? called : "that function";
    if (type && strstr(type, "_QUERY_NODE")) return "a write";
    const char *found = NULL, *key = NULL;
    json_t *child = NULL;
    for (size_t i = 0; !found && i < json_array_size(node); i++)
        found = find_stranger(json_array_get(node, i));
    json_object_foreach (node, key, child)
        if (!found) found = find_stranger(child);
    return found;
}

static fr_code vet(fr_run *run, fr_conn *side, const fr_sql *sql) {
    fr_rows tree;
    FR_TRY(fr_conn_query(side,
                         FR_SQL_NEW(run->arena, "SELECT json_serialize_sql(%L)", fr_sql_str(sql)),
                         run->arena, &tree, run->err));
    json_t *root = json_loads(fr_rows_text(&tree, 0, 0), JSON_DECODE_INT_AS_REAL, NULL);
    const char *problem = json_string_value(json_object_get(root, "error_message"));
    const char *stranger = find_stranger(root);
    fr_code rc = FR_OK;
    if (!root || problem)
        rc = fr_fail(run->err, FR_E_SYNTAX, NULL, "%s",
                     problem ? problem : "it is nested too deeply");
    else if (stranger)
        rc = fr_fail(run->err, FR_E_UNSUPPORTED, NULL, "a query of the catalog cannot use %s",
                     stranger);
    json_decref(root);
    return rc;
}

static fr_code enter_session(const fr_run *run, fr_conn *side) {
    fr_settings settings = fr_postgres_settings(run->session, run->arena);
    fr_sql *set = FR_SQL_NEW(run->arena, "SET VARIABLE settings = MAP {");
    FR_EACH (each, settings)
        FR_SQL(set, "%Vlower(%L): %L", each == settings.items ? "" : ", ", each->key, each->value);
    FR_SQL(set, "}");
    return fr_conn_exec(side, set, NULL, run->err);
}

static fr_code answer(fr_run *run, fr_pg_catalog *catalog) {
    if (!catalog->store) FR_TRY(open_engine(catalog, run->arena, run->err));
    fr_conn *side = catalog->conn;
    fr_conn_set_deadline(side, FR_MIN(run->session->settings.query_timeout, LONGEST_QUERY));
    if (!catalog->is_filled || catalog->generation != run->catalog->generation) {
        catalog->is_filled = false;
        FR_TRY(fr_pg_catalog_fill(run, side));
        catalog->is_filled = true;
        catalog->generation = run->catalog->generation;
    }
    const fr_sql *sql = fr_pg_catalog_sql(run);
    FR_TRY(vet(run, side, sql));
    FR_TRY(enter_session(run, side));
    if (run->rehearsal)
        return fr_conn_describe(side, sql, run->out, &run->result.rows.fields, run->err);
    fr_conn_spell_lists(side, run->session->speaks_postgres);
    return fr_conn_select(side, sql, run->session->most_result_bytes, run->out, &run->result.rows,
                          run->err);
}

fr_code fr_pg_catalog_query(fr_run *run) {
    fr_pg_catalog *catalog = run->agent->pg_catalog;
    pthread_mutex_lock(&catalog->turn);
    fr_code rc = answer(run, catalog);
    if (rc == FR_E_FATAL || rc == FR_E_INTERNAL) close_engine(catalog);
    pthread_mutex_unlock(&catalog->turn);
    if (rc == FR_OK) return FR_OK;
    run->err->sql_pos = -1;
    if (rc != FR_E_INVALID) return rc;
    return fr_error_hint(run->err, "pg_catalog and information_schema only describe tables, and "
                                   "cannot be joined with them.");
}
