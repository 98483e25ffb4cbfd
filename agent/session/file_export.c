#include "session/file_export.h"
#include "session/state.h"
#include "session/statement.h"

#include "binder/binder.h"
#include "core/text.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct fr_file_export {
    fr_session *session;
    fr_conn *conn;
};

fr_code fr_file_export_open(fr_agent *agent, const fr_session_config *config, fr_file_export **out,
                            fr_error *err) {
    fr_file_export *export = FR_NEW(fr_file_export);
    fr_code rc = fr_session_open(agent, config, &export->session, err);
    if (rc == FR_OK) rc = fr_conn_open(fr_agent_store(agent), &export->conn, err);
    if (rc == FR_OK) {
        fr_session_config settled = fr_session_get_config(export->session);
        rc = fr_conn_use(export->conn, settled.schema, settled.time_zone, err);
        fr_conn_set_deadline(export->conn, settled.query_timeout);
    }
    if (rc != FR_OK) fr_file_export_close(export);
    *out = rc == FR_OK ? export : NULL;
    return rc;
}

void fr_file_export_close(fr_file_export *export) {
    if (!export) return;
    fr_conn_close(export->conn);
    fr_session_close(export->session);
    free(export);
}

void fr_file_export_cancel(void *export) {
    fr_session_cancel(((fr_file_export *)export)->session);
    fr_conn_cancel(((fr_file_export *)export)->conn);
}

fr_code fr_export_format_parse(const char *name, fr_export_format *out, fr_error *err) {
    static const char *const names[] = {"parquet", "csv", "json"};
    for (size_t i = 0; i < FR_COUNT(names); i++) {
        *out = (fr_export_format)i;
        if (fr_text_equal(name, names[i])) return FR_OK;
    }
    return fr_fail(err, FR_E_INVALID, NULL, "the format must be parquet, csv or json");
}

static fr_code export_query(const fr_bind_context *context, const char *query,
                            const fr_export_target *target, int64_t *rows, fr_error *err) {
    if (*query && !strpbrk(query, " \t\r\n("))
        query = fr_arena_printf(context->arena, "FROM %s", query);
    fr_statements statements = {0};
    fr_failure ignored; /* vetting finds the same mistake */
    fr_script script = {.text = query};
    bool is_one = fr_script_split(&script, context->dialect, NULL, context->arena, &statements,
                                  &ignored) == FR_OK &&
                  statements.count == 1;
    if (is_one) query = statements.items[0].text;
    fr_vetted vetted;
    FR_TRY(fr_vet_query(context, query, &vetted, err));
    if (fr_conn_export(context->conn, FR_SQL_NEW(context->arena, "%V", vetted.sql), target, rows,
                       err) == FR_OK)
        return FR_OK;
    return fr_vetted_explain(&vetted, 0, err);
}

fr_code fr_file_export_run(fr_file_export *export, const char *query,
                           const fr_export_target *target, int64_t *rows, fr_error *err) {
    FR_TRY(fr_session_admit_query(export->session, err));
    fr_session_config config = fr_session_get_config(export->session);
    fr_bind_context context = {.conn = export->conn,
                               .catalog = fr_catalog_acquire(fr_conn_store(export->conn)),
                               .arena = fr_arena_new(),
                               .schema = config.schema,
                               .dialect = config.dialect};
    fr_code rc = fr_conn_begin_read(export->conn, err);
    if (rc == FR_OK) rc = export_query(&context, query, target, rows, err);
    rc = fr_conn_finish(export->conn, rc, err);
    fr_session_end_query(export->session);
    fr_catalog_release(context.catalog);
    fr_arena_free(context.arena);
    if (rc != FR_OK) unlink(target->path);
    return rc;
}
