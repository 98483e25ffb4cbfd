/* The table of statements, and the running of one. */
#include "session/handlers.h"

#include <string.h>

#include "core/text.h"
#include "session/deployment.h"
#include "session/hints.h"
#include "session/postgres/statements.h"
#include "session/transaction.h"
#include "session/vendor_statements.h"
#include "store/marks.h"
#include "store/progress.h"

static const char access_hint[] = "Access goes by token: --token, --read-token, --ingest-token.";
static const char engine_hint[] = "freshet manages its engine and files by itself.";

static const fr_form creates[] = {
    {"CREATE TABLE", "TABLE", fr_create_table, DEFINES},
    {"CREATE DYNAMIC TABLE", "DYNAMIC TABLE", fr_create_dynamic_table, DEFINES | PATIENT},
    {"CREATE MATERIALIZED TABLE", "MATERIALIZED TABLE", fr_create_dynamic_table, DEFINES | PATIENT},
    {"CREATE VIEW", "VIEW", fr_create_view, DEFINES},
    {"CREATE SCHEMA", "SCHEMA|DATABASE", fr_create_schema, DEFINES},
    {"CREATE CATALOG", "CATALOG", fr_create_schema, DEFINES},
    {"CREATE FUNCTION", "FUNCTION|MACRO", fr_create_macro, DEFINES},
    {"CREATE JOB", "JOB", fr_create_job, DEFINES | PATIENT},
    {"CREATE TASK", "TASK", fr_create_task, DEFINES},
    {"CREATE PIPE", "PIPE", fr_create_pipe, DEFINES | PATIENT},
    {"CREATE EXTERNAL TABLE", "EXTERNAL TABLE", fr_create_external_table, DEFINES},
    {"CREATE CONNECTION", "STORAGE CONNECTION|CONNECTION", fr_create_connection, DEFINES},
    {"CREATE VCLUSTER", "VCLUSTER|WAREHOUSE", fr_create_pool, 0},

    {"CREATE MATERIALIZED VIEW", "MATERIALIZED VIEW", .hint = "Write CREATE DYNAMIC TABLE."},
    {"CREATE DYNAMIC ICEBERG TABLE", "DYNAMIC ICEBERG", .hint = "Write CREATE DYNAMIC TABLE."},
    {"CREATE STREAM", "STREAM", .hint = "Read a table's changes with table_changes()."},
    {"CREATE INDEX", "INDEX|UNIQUE INDEX", .hint = "Tables have no indexes. Leave it out."},
    {"CREATE SEQUENCE", "SEQUENCE", .hint = "Use DEFAULT uuidv7() for a unique value."},
    {"CREATE TYPE", "TYPE", .hint = "Write the type out where it is used."},
    {"CREATE USER", "USER|ROLE", .hint = access_hint},
    {0},
};

/* The first that matches is taken. */
static const fr_form others[] = {
    {"SELECT", "SELECT|WITH|FROM|VALUES|TABLE|SUMMARIZE|PIVOT|UNPIVOT|(", fr_query,
     TASK | READS | QUEUES},
    {"INSERT", "INSERT|UPSERT|EXECUTE INSERT", fr_insert, WRITES | DRAFTS},
    {"STATEMENT SET", "EXECUTE STATEMENT SET BEGIN|BEGIN STATEMENT SET|STATEMENT SET BEGIN",
     fr_begin_statement_set},
    {"END", "END", fr_end_statement_set, DEFINES | PATIENT},
    {"STOP JOB", "STOP JOB", fr_stop_job, ALTERS},
    {"ALTER JOB", "ALTER JOB", fr_alter_job, ALTERS},
    {"REFRESH", "REFRESH JOB", fr_refresh_job, TASK | PATIENT},
    {"REPLACE TABLE", "REPLACE TABLE", fr_replace_table, DEFINES},
    {"DISCARD", "DISCARD TEMPORARY|DISCARD TEMP", fr_discard_temporaries, DEFINES},
    {"UPDATE", "UPDATE", fr_update, WRITES | DRAFTS},
    {"DELETE", "DELETE FROM", fr_delete, WRITES | DRAFTS},
    {"MERGE", "MERGE INTO", fr_merge, WRITES | DRAFTS},
    {"TRUNCATE", "TRUNCATE TABLE|TRUNCATE", fr_truncate, WRITES | DRAFTS},
    {"ALTER TABLE", "ALTER TABLE", fr_alter_table, ALTERS},
    {"ALTER DYNAMIC TABLE", "ALTER DYNAMIC TABLE|ALTER MATERIALIZED TABLE", fr_alter_dynamic_table,
     ALTERS | PATIENT},
    {"ANALYZE TABLE", "ANALYZE TABLE", fr_analyze_table},
    {"ALTER PIPE", "ALTER PIPE", fr_alter_pipe, ALTERS},
    {"DROP PIPE", "DROP PIPE", fr_drop_pipe, ALTERS | PATIENT},
    {"SHOW", "SHOW PIPES", fr_show_pipes, READS},
    {"DESC", "DESC PIPE|DESCRIBE PIPE", fr_describe_pipe, READS},
    {"SHOW", "SHOW CONNECTIONS|SHOW STORAGE CONNECTIONS", fr_show_connections, READS},
    {"ALTER VCLUSTER", "ALTER VCLUSTER|ALTER WAREHOUSE", fr_alter_pool},
    {"DROP VCLUSTER", "DROP VCLUSTER|DROP WAREHOUSE", fr_drop_pool},
    {"SHOW", "SHOW VCLUSTERS|SHOW WAREHOUSES", fr_show_pools, READS},
    {"DESC", "DESC VCLUSTER|DESCRIBE VCLUSTER|DESC WAREHOUSE|DESCRIBE WAREHOUSE", fr_describe_pool,
     READS},
    {"SET", "ALTER SESSION SET", fr_set, READS},
    {"RESET", "ALTER SESSION UNSET", fr_reset, READS},
    {"ALTER VIEW", "ALTER VIEW", fr_alter_view, ALTERS},
    {"ALTER TASK", "ALTER TASK", fr_alter_task, ALTERS},
    {"DROP", "DROP", fr_drop, ALTERS},
    {"UNDROP", "UNDROP TABLE|UNDROP DYNAMIC TABLE", fr_undrop, ALTERS},
    {"COMMENT", "COMMENT ON", fr_comment_on, ALTERS},
    {"REFRESH", "REFRESH DYNAMIC TABLE|REFRESH MATERIALIZED TABLE|REFRESH TABLE", fr_refresh,
     TASK | PATIENT},
    {"RESTORE", "RESTORE TABLE|RESTORE DYNAMIC TABLE", fr_restore, ONCE},
    {"REPLAY DEAD LETTERS", "REPLAY DEAD LETTERS FOR", fr_replay_dead_letters, WRITES | PATIENT},
    {"EXECUTE TASK", "EXECUTE TASK", fr_execute_task, ONCE},
    {"USE", "USE", fr_use, READS},
    {"SET", "SET", fr_set, READS},
    {"RESET", "RESET", fr_reset, READS},
    {"SHOW CREATE", "SHOW CREATE", fr_show_create, READS},
    {"SHOW", "SHOW JOBS", fr_show_jobs, READS},
    {"DESC", "DESC JOB '|DESCRIBE JOB '", fr_describe_job, READS},
    {"SHOW", "SHOW SCHEMAS|SHOW DATABASES|SHOW CATALOGS", fr_show_schemas, READS},
    {"SHOW", "SHOW CURRENT", fr_show_current, READS},
    {"SHOW", "SHOW", fr_show, READS},
    {"DESC HISTORY", "DESC HISTORY|DESCRIBE HISTORY", fr_describe_history, READS},
    {"DESC", "DESC|DESCRIBE", fr_describe, READS},
    {"EXPLAIN REFRESH", "EXPLAIN REFRESH", fr_explain_refresh, READS},
    {"VERIFY", "VERIFY", fr_verify, PATIENT | READS | QUEUES},

    {"EXPLAIN of a query", "EXPLAIN SELECT|EXPLAIN WITH|EXPLAIN FROM|EXPLAIN ANALYZE|EXPLAIN PLAN",
     .hint = "EXPLAIN REFRESH name shows how a dynamic table is kept."},
    {"a transaction", "BEGIN|START TRANSACTION|COMMIT|ROLLBACK|SAVEPOINT",
     .hint = "Here each statement commits by itself; the PostgreSQL port has transactions."},
    {"EXPLAIN of an INSERT", "EXPLAIN INSERT|EXPLAIN STATEMENT SET|EXPLAIN EXECUTE|COMPILE",
     .hint = "`freshet check` tries a script, and EXPLAIN REFRESH JOB name shows a job's steps."},
    {"altering a catalog or a database", "ALTER CATALOG|ALTER DATABASE|ALTER SCHEMA",
     .hint = "COMMENT ON changes its comment, and ALTER TABLE … RENAME TO moves a table."},
    {"COPY", "COPY", .hint = "Use `freshet load` and `export`, or \\copy in psql."},
    {"access control", "GRANT|REVOKE", .hint = access_hint},
    {"PREPARE", "PREPARE|DEALLOCATE", .hint = "Send the values of ? parameters with the query."},
    {"ADD JAR", "ADD JAR", .hint = "Connectors are built in, or come from --plugin-dir."},
    {"controlling the engine",
     "ATTACH|DETACH|INSTALL|LOAD|PRAGMA|CALL|CHECKPOINT|VACUUM|ANALYZE|"
     "EXPORT|IMPORT|FORCE",
     .hint = engine_hint},
    {0},
};

static void read_modifiers(fr_run *run) {
    fr_parser *parser = &run->parser;
    run->create.or_replace = fr_accept(parser, "OR REPLACE");
    run->create.or_alter = !run->create.or_replace && fr_accept(parser, "OR ALTER");
    run->create.temporary = fr_accept(
        parser, "TEMPORARY SYSTEM|TEMPORARY|TEMP|LOCAL TEMPORARY|GLOBAL TEMPORARY|VOLATILE");
    if (fr_peek(parser, "TRANSIENT")) parser->at++;
    run->create.if_not_exists = fr_accept(parser, "IF NOT EXISTS");
    run->create.kind = parser->at;
}

static const fr_form *find_form(fr_run *run) {
    fr_parser *parser = &run->parser;
    const fr_form *own = run->session->speaks_postgres ? fr_postgres_form(run) : NULL;
    if (own) return own;
    bool is_create = fr_accept(parser, "CREATE");
    if (is_create) read_modifiers(run);
    fr_refuse_vendor_statement(parser, is_create);
    for (const fr_form *form = is_create ? creates : others; form->words; form++) {
        if (form->handler && fr_accept(parser, form->words)) return form;
        if (!form->handler) fr_refuse(parser, form->words, form->command, form->hint);
    }
    fr_parse_unexpected(parser, NULL);
    return NULL;
}

/* A schema can be dropped while a session uses it. */
static fr_code enter_settings(fr_run *run) {
    fr_session_settings *settings = &run->session->settings;
    if (*settings->schema && fr_run_check_schema(run, settings->schema, -1) != FR_OK) {
        *settings->schema = '\0';
        if (!fr_token_is(run->tokens.items, "USE"))
            return fr_error_hint(run->err, "Choose another with USE.");
    }
    return fr_conn_use(run->conn, fr_unless_empty(settings->schema),
                       fr_unless_empty(settings->time_zone), run->err);
}

static fr_code run_form(fr_run *run, const fr_form *form) {
    fr_session *session = run->session;
    if (run->as_task && !(form->flags & TASK))
        return fr_fail_at(run->err, FR_E_UNSUPPORTED, 0,
                          "A task runs INSERT, UPDATE, DELETE, MERGE, TRUNCATE, REFRESH, REPLAY "
                          "DEAD LETTERS or a query.",
                          "a task cannot run %s", form->command);
    bool is_reader = session->trust == FR_TRUST_READER;
    if (is_reader && !(form->flags & READS))
        return fr_fail_at(run->err, FR_E_DENIED, 0, "Use the agent's --token instead.",
                          "the read-only token cannot run %s", form->command);
    if (!(form->flags & ONCE)) run->ledger_key = NULL;
    if (run->ledger_key && fr_deployment_skips(run)) return FR_OK;
    if (form->flags & DEFINES) {
        FR_TRY(fr_transaction_admit(run, form)); /* before it waits for the turn */
        FR_TRY(fr_session_take_turn(session, run->err));
        run->has_turn = true;
        fr_session_hold_sources(session);
    }
    /* Setting the deadline forgets a cancellation, so that is looked for afterwards. */
    fr_conn_set_deadline(
        run->conn, (form->flags & PATIENT) && !is_reader ? 0 : session->settings.query_timeout);
    FR_TRY(fr_session_check_cancelled(session, run->err));
    fr_run_reload_catalog(run);
    FR_TRY(enter_settings(run));
    if (!(form->flags & DEFINES)) FR_TRY(fr_transaction_admit(run, form));
    bool once = run->ledger_key != NULL;
    FR_TRY(form->handler(run));
    return once && !run->made_job ? fr_deployment_ran(run) : FR_OK;
}

static fr_code run_in_turn(fr_run *run, const fr_form *form) {
    if (!(form->flags & QUEUES) || run->as_task) return run_form(run, form);
    FR_TRY(fr_session_admit_query(run->session, run->err));
    fr_code rc = run_form(run, form);
    fr_session_end_query(run->session);
    return rc;
}

static void explain_cancellation(fr_run *run, fr_micros elapsed) {
    int32_t pos = run->err->sql_pos;
    fr_micros limit = run->session->settings.query_timeout;
    if (fr_session_check_cancelled(run->session, run->err) == FR_OK && limit > 0 &&
        elapsed >= limit)
        (void)fr_fail_at(run->err, FR_E_CANCELLED, pos,
                         "Narrow it, or allow more time with SET 'query.timeout' = '30 min'.",
                         "the statement passed its deadline of %s", fr_format_duration(limit).text);
}

static void explain_syntax_error(fr_run *run) {
    FR_EACH (token, run->tokens)
        if (token->pos == run->err->sql_pos && token > run->tokens.items &&
            fr_token_in(token, "CREATE ALTER DROP INSERT UPDATE DELETE") &&
            !fr_token_in(token - 1, "AS THEN DO OR ( ,"))
            fr_error_hint(run->err, "Is a semicolon missing before it?");
}

fr_code fr_run_statement(fr_run *run, fr_error *err) {
    fr_micros start = fr_monotonic();
    run->agent = run->session->agent;
    run->conn = run->session->conn;
    run->arena = fr_arena_new();
    run->err = err;
    run->rehearsal |= run->agent->original != NULL;
    run->result = (fr_result){.command = "", .changed = -1};

    fr_code rc = fr_lex(run->statement->text, run->arena, &run->tokens, err);
    /* A statement that was only a variable may turn out empty. */
    if (rc == FR_OK && run->tokens.count > 1) {
        run->parser = fr_parser_start(run->statement->text, &run->tokens, run->arena, err);
        FR_EACH (token, run->tokens)
            if (fr_token_is(token, ";"))
                fr_parse_fail(&run->parser, FR_E_SYNTAX, token->pos, "Put its value in quotes.",
                              "a variable's value cannot end the statement");
        if (!run->parser.failed) rc = fr_apply_source_hints(run);
        const fr_form *form = rc == FR_OK ? find_form(run) : NULL;
        if (form) run->result.command = form->command;
        rc = form ? run_in_turn(run, form) : err->code;
    }
    if (rc == FR_E_CANCELLED) explain_cancellation(run, fr_monotonic() - start);
    if (rc == FR_E_SYNTAX) explain_syntax_error(run);
    if (run->written) {
        fr_position_map to_written = {run->statement->map.spans};
        if (rc != FR_OK) err->sql_pos = fr_position_in_source(&to_written, err->sql_pos);
        run->statement = run->written;
    }
    fr_marks_discard(run->conn);
    fr_conn_unpin_all(run->conn);
    fr_conn_set_deadline(run->conn, 0);
    fr_run_end_turn(run);
    fr_catalog_release(run->catalog);
    fr_arena_free(run->arena);
    return rc;
}
