/* freshet.refresh_history: a stored row for each refresh that worked or failed, and rows from
 * memory for what is running and for the current run of idle refreshes. */
#include "refresh/refresh.h"
#include "store/system_view.h"

#define HISTORY FR_INTERNAL_SCHEMA ".refresh_history"
#define KEPT_FOR (7 * FR_DAY)
enum { KEPT_FOR_EACH_TABLE = 1000 };

static const fr_field fields[] = {
    {"object_id", "BIGINT"}, {"pass", "BIGINT"},     {"pool", "VARCHAR"},
    {"started", "BIGINT"},   {"ended", "BIGINT"},    {"state", "VARCHAR"},
    {"manual", "BOOLEAN"},   {"mode", "VARCHAR"},    {"reason", "VARCHAR"},
    {"error", "VARCHAR"},    {"inputs", "BIGINT[]"}, {"rows_read", "BIGINT"},
    {"inserted", "BIGINT"},  {"deleted", "BIGINT"},  {"refreshes", "BIGINT"},
};

typedef struct entry {
    const fr_object *object;
    int64_t pass;
    fr_micros start, end;
    const char *state, *mode, *reason, *error, *inputs;
    bool manual;
    int64_t rows_read, inserted, deleted, refreshes;
} entry;

static void push_cells(fr_arena *arena, const entry *e, fr_strings *cells) {
#define NUMBER(value) fr_arena_printf(arena, "%lld", (long long)(value))
    const char *pool = e->object->schedule.pool;
    const char *row[FR_COUNT(fields)] = {NUMBER(e->object->id),
                                         NUMBER(e->pass),
                                         fr_arena_strdup(arena, pool ? pool : "default"),
                                         NUMBER(e->start),
                                         e->end ? NUMBER(e->end) : NULL,
                                         e->state,
                                         NUMBER(e->manual),
                                         e->mode,
                                         e->reason,
                                         e->error,
                                         e->inputs,
                                         NUMBER(e->rows_read),
                                         NUMBER(e->inserted),
                                         NUMBER(e->deleted),
                                         NUMBER(e->refreshes)};
#undef NUMBER
    for (size_t i = 0; i < FR_COUNT(row); i++) FR_PUSH(arena, *cells, row[i]);
}

static const char *input_ids(fr_arena *arena, const fr_plan *plan) {
    fr_sql ids = fr_sql_start(arena);
    if (plan) {
        FR_EACH (input, fr_plan_get_facts(plan)->inputs) {
            fr_sql_comma(&ids, ids.size);
            FR_SQL(&ids, "%D", input->object_id);
        }
    }
    return fr_arena_printf(arena, "[%s]", fr_sql_str(&ids));
}

static entry idle_entry(const fr_object *object, const fr_idle_run *idle, const char *inputs) {
    return (entry){object,
                   idle->pass,
                   idle->start,
                   idle->end,
                   "SUCCEED",
                   "NO_DATA",
                   .inputs = inputs,
                   .manual = idle->manual,
                   .refreshes = idle->count};
}

static fr_code trim(fr_conn *conn, fr_arena *arena, const fr_sql *which, fr_error *err) {
    const fr_sql *sql = FR_SQL_NEW(
        arena,
        "DELETE FROM " HISTORY " WHERE rowid IN (SELECT rowid FROM " HISTORY " WHERE %S QUALIFY"
        " started < %D OR row_number() OVER (PARTITION BY object_id ORDER BY started DESC) > %d)",
        which, fr_now() - KEPT_FOR, KEPT_FOR_EACH_TABLE);
    return fr_conn_exec(conn, sql, NULL, err);
}

fr_code fr_history_write(const fr_refresh *refresh, const fr_error *failure, fr_error *err) {
    fr_arena *arena = refresh->arena;
    entry own = {refresh->object,
                 refresh->pass,
                 refresh->start,
                 fr_now(),
                 .state = failure ? "FAILED" : "SUCCEED",
                 .mode = fr_refresh_kind_name(refresh->kind),
                 .reason = refresh->full_reason,
                 .error = failure ? failure->message : NULL,
                 .inputs = input_ids(arena, refresh->plan),
                 .manual = refresh->manual,
                 .rows_read = refresh->report.rows_read,
                 .inserted = failure ? 0 : refresh->inserted,
                 .deleted = failure ? 0 : refresh->deleted,
                 .refreshes = 1};
    entry idle = idle_entry(refresh->object, &refresh->idle, own.inputs);
    fr_strings cells = {0};
    if (idle.refreshes > 0) push_cells(arena, &idle, &cells);
    push_cells(arena, &own, &cells);

    fr_cells rows = {0};
    FR_EACH (cell, cells) FR_PUSH(arena, rows, fr_cell_of(*cell));
    FR_TRY(fr_conn_append(refresh->conn, "refresh_history", &rows, err));
    if (!refresh->trim_history) return FR_OK;
    return trim(refresh->conn, arena, FR_SQL_NEW(arena, "object_id = %D", own.object->id), err);
}

static void provide_unstored(void *context, fr_arena *arena, fr_strings *cells) {
    fr_refresher *refresher = context;
    pthread_mutex_lock(&refresher->lock);
    fr_graph_follow_catalog(refresher);
    FR_EACH (each, refresher->nodes) {
        const fr_node *node = *each;
        const char *inputs = input_ids(arena, node->plan);
        entry idle = idle_entry(node->object, &node->idle, inputs);
        if (idle.refreshes > 0) push_cells(arena, &idle, cells);
        /* A shorter one is over by the time that anyone reads the row. */
        if (!node->running_since || fr_now() - node->running_since < FR_SECOND) continue;
        entry running = {node->object,        node->turns ? node->turns->pass->number : 0,
                         node->running_since, .state = "RUNNING",
                         .inputs = inputs,    .manual = node->running_manually,
                         .refreshes = 1};
        push_cells(arena, &running, cells);
    }
    pthread_mutex_unlock(&refresher->lock);
}

static const fr_sql *view_of(fr_arena *arena, const fr_sql *unstored) {
    fr_sql objects = fr_sql_start(arena);
    fr_system_sql_objects(&objects);
    /* A run of idle refreshes can be in both for a moment, as it is being stored. */
    return FR_SQL_NEW(
        arena,
        "WITH objects AS %S, named AS (SELECT map(list(id), list(MAP {'workspace': 'freshet',"
        " 'schema': schema_name, 'table_name': name})) AS by_id FROM objects)"
        " SELECT 'freshet' AS workspace_name, schema_name, name, pool AS virtual_cluster,"
        " make_timestamptz(started) AS start_time, make_timestamptz(ended) AS end_time,"
        " to_microseconds(ended - started) AS duration, state,"
        " if(manual, 'MANUAL', 'SYSTEM_SCHEDULED') AS refresh_trigger,"
        " NULL::VARCHAR AS suspended_reason, mode AS refresh_mode, error AS error_message,"
        " [by_id[input] FOR input IN inputs IF by_id[input] IS NOT NULL] AS source_tables,"
        " MAP {'rows_inserted': inserted::VARCHAR, 'rows_deleted': deleted::VARCHAR} AS stats,"
        " NULL::VARCHAR AS completion_target, pass || '-' || object_id AS job_id,"
        " reason AS refresh_mode_reason, rows_read, inserted AS rows_inserted,"
        " deleted AS rows_deleted, pass, refreshes"
        " FROM (FROM " HISTORY " UNION ALL FROM (%S) AS unstored"
        " ANTI JOIN " HISTORY " USING (object_id, started)) JOIN objects ON id = object_id, named",
        &objects, unstored);
}

static fr_code open_in(fr_refresher *refresher, fr_conn *conn, fr_arena *arena, fr_error *err) {
    fr_sql *create = FR_SQL_NEW(arena, "CREATE TABLE IF NOT EXISTS " HISTORY " (");
    for (size_t i = 0; i < FR_COUNT(fields); i++) {
        fr_sql_comma(create, i);
        FR_SQL(create, "%I %V", fields[i].name, fields[i].type);
    }
    FR_SQL(create, ")");
    FR_TRY(fr_conn_exec(conn, create, NULL, err));
    FR_TRY(fr_conn_query_int(conn, FR_SQL_NEW(arena, "SELECT max(pass) FROM " HISTORY),
                             &refresher->last_pass, err));
    if (refresher->last_pass) FR_TRY(trim(conn, arena, FR_SQL_NEW(arena, "true"), err));
    fr_sql unstored = fr_sql_start(arena);
    fr_store_provide_rows(refresher->store, "refresh_history", fields, FR_COUNT(fields),
                          provide_unstored, refresher, &unstored);
    return fr_system_view_define(conn, "refresh_history", view_of(arena, &unstored), err);
}

fr_code fr_history_open(fr_refresher *refresher, fr_conn *conn, fr_error *err) {
    fr_arena *arena = fr_arena_new();
    fr_code rc = open_in(refresher, conn, arena, err);
    fr_arena_free(arena);
    return rc;
}

void fr_history_close(fr_refresher *refresher) {
    fr_store_provide_rows(refresher->store, "refresh_history", NULL, 0, NULL, NULL, NULL);
}
