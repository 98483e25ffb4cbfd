/* The publication, which says whose changes pgoutput sends. */
#include "postgres/session.h"

#include <stdio.h>

#include "core/text.h"

enum { PUBLISHES_SCHEMAS_SINCE = 150000 };

#define MEMBERSHIP(by_schema)                                                                      \
    "SELECT p.xmin || '/' || CASE WHEN puballtables THEN 0 ELSE coalesce(r.oid, " by_schema        \
    ") END, pubinsert AND pubupdate AND pubdelete AND pubtruncate, pubviaroot, "                   \
    "coalesce(to_jsonb(r) ->> 'prqual', to_jsonb(r) ->> 'prattrs') IS NOT NULL, "                  \
    "quote_ident(pubname) FROM pg_publication p LEFT JOIN pg_publication_rel r "                   \
    "ON prpubid = p.oid AND prrelid = $2 WHERE pubname = $1"

static fr_code check_settings(const fr_pg_link *link, const json_t *shape, fr_error *err) {
    const char *name = fr_pg_text(link, 0, 4), *fault = NULL, *mend = NULL;
    if (!fr_pg_flag(link, 0, 1)) {
        fault = "leaves out some kinds of change";
        mend = "SET (publish = 'insert, update, delete, truncate')";
    } else if (fr_pg_flag(link, 0, 2) && json_is_true(json_object_get(shape, "partitioned"))) {
        fault = "does not show the TRUNCATE of a partition";
        mend = "SET (publish_via_partition_root = false)";
    } else if (fr_pg_flag(link, 0, 3)) {
        fault = "has only some of its rows or columns";
        mend = "DROP TABLE …; and add the table again with no list and no WHERE";
    }
    if (!fault) return FR_OK;
    fr_error_set(err, FR_E_INVALID, -1, NULL, "publication %s %s", name, fault);
    return fr_error_hint(err,
                         "Name another in 'debezium.publication.name', or run "
                         "ALTER PUBLICATION %s %s;",
                         name, mend);
}

fr_code fr_pg_read_membership(fr_pg_session *session, json_t *shape, fr_error *err) {
    fr_pg_link *link = &session->control;
    const char *sql =
        PQserverVersion(link->conn) < PUBLISHES_SCHEMAS_SINCE
            ? MEMBERSHIP("NULL")
            : MEMBERSHIP("(SELECT n.oid FROM pg_publication_namespace n JOIN pg_class "
                         "c ON pnnspid = relnamespace WHERE pnpubid = p.oid AND "
                         "c.oid = $2)");
    FR_TRY(FR_PG_RUN(link, err, sql, fr_pg_publication(session->config),
                     json_string_value(json_object_get(shape, "oid"))));
    if (fr_pg_row_count(link) == 0) return FR_OK;
    FR_TRY(check_settings(link, shape, err));
    const char *membership = fr_pg_text(link, 0, 0);
    if (membership) json_object_set_new(shape, "published", json_string(membership));
    return FR_OK;
}

fr_code fr_pg_publish(fr_pg_session *session, const fr_cdc_shard *shard, json_t *shape,
                      fr_error *err) {
    FR_TRY(fr_pg_read_membership(session, shape, err));
    if (json_object_get(shape, "published")) return FR_OK;
    const char *name = fr_pg_publication(session->config);
    bool exists = fr_pg_row_count(&session->control) > 0;
    fr_buffer *sql = &session->sql;
    fr_buffer_clear(sql);
    fr_buffer_text(sql, exists ? "ALTER PUBLICATION " : "CREATE PUBLICATION ");
    fr_pg_sql_name(sql, name);
    fr_buffer_text(sql, exists ? " ADD TABLE ONLY " : " FOR TABLE ONLY ");
    fr_pg_sql_table(sql, shard->id);
    const fr_pg_config *config = shard->definition->config;
    if (config->creates_publication != FR_PG_CREATES_NOTHING) {
        fr_code rc = fr_pg_run(&session->control, sql->data, err);
        /* Another source may have got there first, which the next try will see. */
        err->retryable |= rc != FR_OK && (fr_text_equal(session->control.state, "42710") ||
                                          fr_text_equal(session->control.state, "23505"));
        if (rc == FR_OK) return fr_pg_read_membership(session, shape, err);
        if (rc != FR_E_DENIED) return rc;
    }
    fr_error_set(err, FR_E_DENIED, -1, NULL, "it is not in publication %s, and %s may not add it",
                 name, config->cdc.username);
    return fr_error_hint(err, "As its owner, run %s;", sql->data);
}
