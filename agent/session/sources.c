/* The statements that steer a raw table's source. */
#include "core/text.h"
#include "ingest/ingestor.h"
#include "session/deployment.h"
#include "session/handlers.h"
#include "session/readers.h"
#include "session/table_definition.h"
#include "session/undo.h"
#include "store/job.h"

static fr_code require_source(const fr_run *run, const fr_object *table) {
    if (fr_object_is_raw(table)) return FR_OK;
    return fr_fail(run->err, FR_E_INVALID, "This statement is for a table with a 'connector'.",
                   "%s has no source", fr_run_label(run, table));
}

fr_code fr_source_suspend(fr_run *run, const fr_object *table, bool suspended) {
    FR_TRY(fr_parse_end(&run->parser));
    FR_TRY(require_source(run, table));
    fr_object *changed = fr_object_copy(run->arena, table);
    changed->suspended = suspended;
    return fr_run_put(run, changed); /* even if it was not suspended: that retries a failed one */
}

fr_code fr_source_seek(fr_run *run, const fr_object *table) {
    fr_parser *parser = &run->parser;
    fr_seek seek = {.to = FR_SEEK_EARLIEST};
    fr_fragment time = {0};
    if (fr_accept(parser, "LATEST")) {
        seek.to = FR_SEEK_LATEST;
    } else if (fr_accept(parser, "SNAPSHOT")) {
        seek.to = FR_SEEK_SNAPSHOT;
    } else if (fr_accept(parser, "TIMESTAMP")) {
        seek.to = FR_SEEK_TIMESTAMP;
        time = fr_parse_until(parser, "KEEP|REPLACE ROWS", "a time in quotes");
    } else if (fr_accept(parser, "OFFSETS")) {
        seek.to = FR_SEEK_OFFSETS;
        seek.offsets = fr_parse_string(parser, "the offsets in quotes");
    } else {
        fr_expect(parser, "EARLIEST");
    }
    fr_seek_rows rows = fr_accept(parser, "KEEP ROWS")      ? FR_SEEK_KEEP_ROWS
                        : fr_accept(parser, "REPLACE ROWS") ? FR_SEEK_REPLACE_ROWS
                                                            : FR_SEEK_ROWS_UNSAID;
    FR_TRY(fr_parse_end(parser));
    FR_TRY(require_source(run, table));
    if (time.text) FR_TRY(fr_run_instant(run, time, &seek.timestamp));
    if (run->rehearsal) return FR_OK;
    const char *summary = NULL;
    FR_TRY(fr_ingestor_seek(run->agent->ingestor, table->id, &seek, rows, fr_deployment_record(run),
                            run->arena, &summary, run->err));
    fr_journal_final(run, table);
    if (summary) fr_run_notice(run, "%s", summary);
    return FR_OK;
}

fr_code fr_replay_dead_letters(fr_run *run) {
    fr_parser *parser = &run->parser;
    fr_qualified name = fr_parse_qualified(parser, "a table's name");
    fr_fragment where =
        fr_accept(parser, "WHERE") ? fr_parse_until(parser, "", "a condition") : (fr_fragment){0};
    FR_TRY(fr_parse_end(parser));
    const fr_object *table = NULL;
    const char *condition = NULL;
    FR_TRY(fr_run_find(run, FR_OBJECT_TABLE, name, 0, &table));
    if (require_source(run, table) != FR_OK) return fr_run_blame(run, name.pos);
    if (where.text) {
        run->row_source = "FROM " FR_SYSTEM_SCHEMA ".dead_letters";
        FR_TRY(fr_run_expression(run, where, &condition));
        const fr_sql *select = FR_SQL_NEW(
            run->arena, "SELECT 1 FROM " FR_SYSTEM_SCHEMA ".dead_letters WHERE %V", condition);
        FR_TRY(fr_run_describe(run, select, &(fr_fields){0}));
    }
    if (run->rehearsal) return FR_OK;
    int64_t left = 0;
    if (fr_ingestor_replay(run->agent->ingestor, table->id, condition, fr_deployment_record(run),
                           &run->result.changed, &left, run->err) != FR_OK) {
        return fr_run_within(run, -1);
    }
    if (run->result.changed > 0) fr_journal_final(run, table);
    fr_run_notice(run, "dead letters moved into %s: %lld; still failing: %lld",
                  fr_run_label(run, table), (long long)run->result.changed, (long long)left);
    return FR_OK;
}

static void add_upstream(const fr_run *run, const fr_object *object, fr_objects *seen) {
    if (fr_objects_have(seen, object->id)) return;
    FR_PUSH(run->arena, *seen, object);
    FR_EACH (name, object->reads) {
        static const fr_object_kind kinds[] = {FR_OBJECT_TABLE, FR_OBJECT_MACRO};
        for (size_t i = 0; i < FR_COUNT(kinds); i++) {
            const fr_object *read =
                fr_catalog_find(run->catalog, kinds[i], name->schema, name->name);
            if (read) add_upstream(run, read, seen);
        }
    }
}

fr_objects fr_base_tables(const fr_run *run, const fr_object *object) {
    fr_objects seen = {0}, tables = {0};
    add_upstream(run, object, &seen);
    FR_EACH (each, seen)
        if ((*each)->kind == FR_OBJECT_TABLE) FR_PUSH(run->arena, tables, *each);
    return tables;
}

/* The same, and on through the running jobs that write to those. */
static fr_objects feeding_tables(const fr_run *run, const fr_object *object) {
    fr_objects tables = fr_base_tables(run, object);
    for (size_t i = 0; i < tables.count; i++) {
        fr_objects jobs = fr_catalog_writers(run->catalog, tables.items[i], run->arena);
        FR_EACH (job, jobs) {
            if ((*job)->suspended || fr_object_has_connector(tables.items[i])) continue;
            fr_objects more = fr_base_tables(run, *job);
            FR_EACH (table, more)
                if (!fr_objects_have(&tables, (*table)->id)) FR_PUSH(run->arena, tables, *table);
        }
    }
    return tables;
}

typedef struct wait {
    const fr_session *session;
    fr_micros until;
} wait;

static bool wait_is_over(void *context) {
    const wait *w = context;
    fr_error ignored;
    return fr_monotonic() > w->until || fr_session_check_cancelled(w->session, &ignored) != FR_OK;
}

fr_code fr_sources_catch_up(fr_run *run, const fr_object *object, bool required) {
    fr_ingestor *ingestor = run->agent->ingestor;
    fr_objects tables = feeding_tables(run, object);
    fr_source_statuses statuses = fr_ingestor_status(ingestor, run->arena);
    wait w = {run->session, fr_monotonic() + run->session->settings.query_timeout};
    FR_EACH (table, tables) {
        const char *trouble = NULL;
        FR_EACH (status, statuses)
            if (status->id == (*table)->id && !status->up) trouble = status->error;
        fr_error cause;
        if (!trouble && fr_object_is_raw(*table) &&
            fr_ingestor_catch_up(ingestor, &(*table)->id, 1, wait_is_over, &w, &cause) != FR_OK)
            trouble = cause.code == FR_E_CANCELLED ? "it is still catching up" : cause.message;
        FR_TRY(fr_session_check_cancelled(run->session, run->err));
        if (trouble && required)
            return fr_fail(run->err, FR_E_UNAVAILABLE, "freshet.sources shows how far it has got.",
                           "%s has not been read to its end: %s", fr_run_label(run, *table),
                           trouble);
        if (trouble)
            fr_run_notice(run, "only what %s has stored so far is read: %s",
                          fr_run_label(run, *table), trouble);
    }
    return FR_OK;
}
