/* Logging in, the checks on the server, and asking how far its log goes. */
#include "postgres/session.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/text.h"

enum { OLDEST_VERSION = 130000, PAGE_HEADER = 24, SEGMENT_HEADER = 40 };

const char *const fr_pg_ssl_modes[] = {FR_PG_SSL_MODES, NULL};

fr_code fr_pg_log_in(fr_pg_link *link, const fr_pg_config *config, bool for_replication,
                     fr_error *err) {
    const fr_cdc_options *options = &config->cdc;
    const fr_pg_login login = {.host = options->hostname,
                               .port = options->port,
                               .database = options->database,
                               .user = options->username,
                               .password = options->password,
                               .ssl_mode = fr_pg_ssl_modes[config->ssl_mode],
                               .ssl_root_cert = config->ssl_root_cert,
                               .ssl_cert = config->ssl_cert,
                               .ssl_key = config->ssl_key,
                               .timeout = options->connect_timeout,
                               .for_replication = for_replication};
    /* The server gives up on a lock first, and says why. */
    link->patience = options->connect_timeout + FR_SECOND;
    FR_TRY(fr_pg_connect(link, &login, err));
    /* Without row security a policy fails the snapshot, instead of hiding rows that the log has. */
    char settings[128];
    snprintf(settings, sizeof settings,
             "SET row_security = off; SET synchronous_commit = local; SET lock_timeout = %" PRId64,
             options->connect_timeout / FR_MILLISECOND);
    return fr_pg_run(link, settings, err);
}

static fr_code check_server(fr_pg_session *session, fr_error *err) {
    fr_pg_link *link = &session->control;
    if (PQserverVersion(link->conn) < OLDEST_VERSION) {
        return fr_fail(err, FR_E_UNSUPPORTED, "Use PostgreSQL 13 or later.",
                       "the server is PostgreSQL %s",
                       PQparameterStatus(link->conn, "server_version"));
    }
    FR_TRY(fr_pg_run(link,
                     "SELECT current_setting('wal_level'), pg_is_in_recovery(), "
                     "quote_ident(current_user), current_setting('wal_block_size'), "
                     "(SELECT setting FROM pg_settings WHERE name = 'wal_segment_size'), "
                     "(SELECT oid FROM pg_database WHERE datname = current_database())",
                     err));
    if (fr_pg_flag(link, 0, 1)) {
        return fr_fail(err, FR_E_UNSUPPORTED, "Set 'hostname' to the primary.",
                       "PostgreSQL at %s is a standby", link->where);
    }
    if (!fr_text_equal(fr_pg_text(link, 0, 0), "logical")) {
        return fr_fail(
            err, FR_E_INVALID, "Run ALTER SYSTEM SET wal_level = logical; and restart PostgreSQL.",
            "wal_level is %s, so the log does not hold the rows", fr_pg_text(link, 0, 0));
    }
    session->page_size = FR_MAX(fr_pg_integer(link, 0, 3), 1);
    session->segment_size = FR_MAX(fr_pg_integer(link, 0, 4), 1);
    fr_code rc = fr_pg_log_in(&session->log, session->config, true, err);
    if (rc == FR_E_DENIED)
        return fr_error_hint(err, "Run ALTER ROLE %s REPLICATION;", fr_pg_text(link, 0, 2));
    FR_TRY(rc);
    FR_TRY(fr_pg_run(&session->log, "IDENTIFY_SYSTEM", err));
    snprintf(session->witness, sizeof session->witness, "%s/%s", fr_pg_text(&session->log, 0, 0),
             fr_pg_text(link, 0, 5));
    return FR_OK;
}

static bool is_stopping(const void *cdc) {
    return fr_cdc_is_stopping(cdc);
}

fr_code fr_pg_open_session(fr_cdc *cdc, const fr_cdc_options *options, void **out, fr_error *err) {
    fr_pg_session *session = *out = FR_NEW(fr_pg_session);
    *session = (fr_pg_session){.cdc = cdc,
                               .config = (const fr_pg_config *)options,
                               .control = {is_stopping, cdc},
                               .log = {is_stopping, cdc}};
    FR_TRY(fr_pg_log_in(&session->control, session->config, false, err));
    FR_TRY(check_server(session, err));
    if (options->start == FR_CDC_START_SNAPSHOT_ONLY) {
        snprintf(session->slot, sizeof session->slot, "%.50s_%d", session->config->slot,
                 PQbackendPID(session->log.conn));
    } else {
        fr_text_copy(session->slot, sizeof session->slot, session->config->slot);
    }
    return FR_OK;
}

void fr_pg_close_session(void *opened) {
    fr_pg_session *session = opened;
    fr_pg_stream_free(session->stream);
    fr_pg_close(&session->log);
    fr_pg_close(&session->control);
    fr_buffer_free(&session->sql);
    fr_buffer_free(&session->awaited_writers);
    free(session);
}

/* The next record goes after the header of a new page, but the last one ended before it. */
static int64_t end_of_last_record(const fr_pg_session *session, int64_t next) {
    if (next % session->segment_size == SEGMENT_HEADER) return next - SEGMENT_HEADER;
    return next % session->page_size == PAGE_HEADER ? next - PAGE_HEADER : next;
}

fr_code fr_pg_find_end(fr_pg_session *session, bool is_new, int64_t *end, fr_error *err) {
    fr_pg_link *link = &session->control;
    if (!is_new) {
        FR_TRY(fr_pg_run(
            link, "SELECT pg_current_wal_insert_lsn() - '0/0', pg_current_wal_flush_lsn() - '0/0'",
            err));
        *end = end_of_last_record(session, fr_pg_integer(link, 0, 0));
        if (*end <= fr_pg_integer(link, 0, 1)) return FR_OK;
    }
    /* Only flushed log is sent, and a commit with synchronous_commit off, which queries already
     * see, may lie beyond that. An empty transaction of ours flushes all before it. */
    FR_TRY(fr_pg_run(link, "SELECT pg_logical_emit_message(true, 'freshet', '') - '0/0'", err));
    *end = fr_pg_integer(link, 0, 0);
    return FR_OK;
}

/* A transaction keeps its locks until queries see it. So they see all up to an end of the log once
 * those that then held a write lock on a shard have gone. That also waits out a transaction that
 * wrote to a table before it was published. */
static fr_code find_visible(fr_pg_session *session, fr_cdc_probe *probe, fr_error *err) {
    fr_pg_link *link = &session->control;
    fr_buffer *awaited = &session->awaited_writers;
    if (session->awaited_generation != fr_cdc_generation(session->cdc)) fr_buffer_clear(awaited);
    fr_buffer_clear(&session->sql);
    fr_pg_add_relations(session, &session->sql);
    FR_TRY(FR_PG_RUN(link, err,
                     "SELECT array_agg(DISTINCT virtualtransaction), "
                     "bool_or(virtualtransaction = ANY ($2)) FROM pg_locks "
                     "WHERE relation = ANY ($1) AND granted "
                     "AND mode IN ('RowExclusiveLock', 'AccessExclusiveLock') AND database = "
                     "(SELECT oid FROM pg_database WHERE datname = current_database())",
                     session->sql.data, awaited->size > 0 ? awaited->data : "{}"));
    if (fr_pg_flag(link, 0, 1)) return FR_OK;
    const char *writers = fr_pg_text(link, 0, 0);
    if (!writers || awaited->size > 0)
        probe->visible = writers ? session->awaited_mark : probe->end;
    fr_buffer_clear(awaited);
    if (writers) fr_buffer_text(awaited, writers);
    session->awaited_mark = probe->end;
    session->awaited_generation = fr_cdc_generation(session->cdc);
    return FR_OK;
}

fr_code fr_pg_probe(void *opened, bool needed, fr_cdc_probe *out, fr_error *err) {
    fr_pg_session *session = opened;
    bool changed = false;
    FR_TRY(fr_pg_audit(session, &changed, err));
    /* What an audit finds is acted on when the reader next moves. */
    FR_TRY(fr_pg_find_end(session, changed, &out->end, err));
    if (needed) FR_TRY(find_visible(session, out, err));
    FR_TRY(FR_PG_RUN(&session->control, err,
                     "SELECT restart_lsn - '0/0' FROM pg_replication_slots "
                     "WHERE slot_name = $1 AND restart_lsn IS NOT NULL",
                     session->slot));
    if (fr_pg_row_count(&session->control) > 0)
        out->retained_bytes = FR_MAX(out->end - fr_pg_integer(&session->control, 0, 0), 0);
    return FR_OK;
}

fr_code fr_pg_await_visible(fr_pg_session *session, uint32_t xid, fr_error *err) {
    char text[16];
    snprintf(text, sizeof text, "%" PRIu32, xid);
    fr_micros deadline = fr_monotonic() + session->config->cdc.connect_timeout;
    while (fr_monotonic() < deadline && !fr_cdc_is_stopping(session->cdc)) {
        FR_TRY(FR_PG_RUN(&session->control, err,
                         "SELECT FROM pg_locks WHERE transactionid = $1 AND mode = 'ExclusiveLock'",
                         text));
        if (fr_pg_row_count(&session->control) == 0) return FR_OK;
        fr_sleep(2 * FR_MILLISECOND);
    }
    fr_error_set(err, FR_E_UNAVAILABLE, -1, "It may be waiting for a synchronous standby.",
                 "transaction %s has committed, but queries do not see it yet", text);
    err->retryable = true;
    return FR_E_UNAVAILABLE;
}
