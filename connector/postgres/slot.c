/* The replication slot, for whose sake the server keeps its log. */
#include "postgres/session.h"

#include <inttypes.h>
#include <stdio.h>

#include "core/crash_point.h"
#include "core/text.h"

/* For the server to notice that our last connection has gone. */
#define RELEASE_WAIT (2 * FR_SECOND)
#define LSN_FORMAT "%" PRIX32 "/%" PRIX32
#define LSN_PARTS(lsn) (uint32_t)((lsn) >> 32), (uint32_t)(lsn)

typedef struct slot_state {
    bool exists, is_lost;
    int64_t holder;    /* the process that is using it, unless that is ours; else 0 */
    int64_t confirmed; /* it gives only transactions that end after this */
} slot_state;

static fr_code read_slot(fr_pg_session *session, slot_state *out, fr_error *err) {
    fr_pg_link *link = &session->control;
    FR_TRY(FR_PG_RUN(link, err,
                     "SELECT plugin = 'pgoutput' AND database = current_database(), "
                     "wal_status = 'lost' OR (restart_lsn IS NULL AND NOT active), active_pid, "
                     "confirmed_flush_lsn - '0/0' FROM pg_replication_slots WHERE slot_name = $1",
                     session->slot));
    *out = (slot_state){.exists = fr_pg_row_count(link) > 0};
    if (!out->exists) return FR_OK;
    if (!fr_pg_flag(link, 0, 0)) {
        return fr_fail(err, FR_E_CONFLICT, "Set 'slot.name' to a name that is not in use.",
                       "replication slot %s is for another database, or does not use pgoutput",
                       session->slot);
    }
    int64_t holder = fr_pg_integer(link, 0, 2);
    out->is_lost = fr_pg_flag(link, 0, 1);
    out->holder = holder == PQbackendPID(session->log.conn) ? 0 : holder;
    out->confirmed = fr_pg_integer(link, 0, 3);
    return FR_OK;
}

static fr_code read_free_slot(fr_pg_session *session, slot_state *out, fr_error *err) {
    fr_micros deadline = fr_monotonic() + RELEASE_WAIT;
    for (;;) {
        FR_TRY(read_slot(session, out, err));
        if (!out->holder) return FR_OK;
        if (fr_monotonic() > deadline || fr_cdc_is_stopping(session->cdc)) break;
        fr_sleep(20 * FR_MILLISECOND);
    }
    fr_error_set(err, FR_E_CONFLICT, -1,
                 "A slot has one reader. Give each agent its own 'slot.name', and give the tables "
                 "that share one the same login and publication.",
                 "replication slot %s is in use by process %" PRId64, session->slot, out->holder);
    err->retryable = true;
    return FR_E_CONFLICT;
}

/* On the log's connection, since a temporary slot lasts as long as the one that made it. */
static fr_code create_slot(fr_pg_session *session, bool drop_first, fr_error *err) {
    const fr_cdc_options *options = &session->config->cdc;
    fr_buffer *sql = &session->sql;
    if (drop_first) {
        FR_TRY(FR_PG_RUN(&session->control, err, "SELECT pg_drop_replication_slot($1)",
                         session->slot));
    }
    fr_buffer_clear(sql);
    fr_buffer_printf(sql, "CREATE_REPLICATION_SLOT \"%s\" %s LOGICAL pgoutput NOEXPORT_SNAPSHOT",
                     session->slot,
                     options->start == FR_CDC_START_SNAPSHOT_ONLY ? "TEMPORARY" : "");
    if (fr_pg_run(&session->log, sql->data, err) == FR_OK) return FR_OK;
    if (fr_text_equal(session->log.state, "55P03")) {
        fr_error_hint(err, "A new slot waits for every transaction that has written. End the "
                           "oldest in pg_stat_activity, or raise 'connect.timeout'.");
    } else if (fr_text_equal(session->log.state, "53400")) {
        fr_error_hint(err, "Free one with SELECT pg_drop_replication_slot('…'); or run ALTER "
                           "SYSTEM SET max_replication_slots = …; and restart PostgreSQL.");
    }
    return fr_error_context(err, "cannot create replication slot %s", session->slot);
}

fr_code fr_pg_ready_slot(fr_pg_session *session, fr_error *err) {
    if (session->slot_is_ready) return FR_OK;
    slot_state slot;
    FR_TRY(read_free_slot(session, &slot, err));
    if (!slot.exists || slot.is_lost) {
        FR_TRY(create_slot(session, slot.exists, err));
        FR_CRASH_POINT("postgres.slot_made");
    }
    session->slot_is_ready = true;
    return FR_OK;
}

fr_code fr_pg_find_start(void *session, const fr_cdc_options *options, int64_t *mark,
                         fr_error *err) {
    (void)options;
    slot_state slot;
    FR_TRY(read_slot(session, &slot, err));
    *mark = slot.confirmed;
    return FR_OK;
}

/* Asked for a place that it has passed, the server would start later and not say so. */
static fr_code check_reach(const fr_pg_session *session, const slot_state *slot, int64_t mark,
                           fr_error *err) {
    if (!slot->exists)
        return fr_fail(err, FR_E_GAP, NULL, "replication slot %s is gone", session->slot);
    if (slot->is_lost) {
        return fr_fail(err, FR_E_GAP, NULL,
                       "replication slot %s has lost its log, as when it falls more than "
                       "max_slot_wal_keep_size behind",
                       session->slot);
    }
    if (slot->confirmed <= mark) return FR_OK;
    return fr_fail(err, FR_E_GAP, NULL,
                   "replication slot %s starts at " LSN_FORMAT ", after this table's " LSN_FORMAT
                   ": it was made again, or was read on without this table",
                   session->slot, LSN_PARTS(slot->confirmed), LSN_PARTS(mark));
}

static fr_code check_same_log(fr_pg_session *session, int64_t mark, const char *witness,
                              fr_error *err) {
    if (witness && !fr_text_equal(witness, session->witness)) {
        return fr_fail(err, FR_E_GAP, NULL,
                       "the database at %s is not the one that the rows came from",
                       session->control.where);
    }
    int64_t end = 0;
    FR_TRY(fr_pg_find_end(session, false, &end, err));
    if (end >= mark) return FR_OK;
    return fr_fail(err, FR_E_GAP, NULL,
                   "the log ends at " LSN_FORMAT ", before this table's " LSN_FORMAT
                   ": the database was restored to an earlier time",
                   LSN_PARTS(end), LSN_PARTS(mark));
}

fr_code fr_pg_start_slot(fr_pg_session *session, int64_t mark, const char *witness, fr_error *err) {
    FR_TRY(check_same_log(session, mark, witness, err));
    slot_state slot;
    FR_TRY(read_free_slot(session, &slot, err));
    FR_TRY(check_reach(session, &slot, mark, err));
    fr_buffer *sql = &session->sql, names = {0};
    fr_buffer_clear(sql);
    fr_buffer_printf(sql,
                     "START_REPLICATION SLOT \"%s\" LOGICAL " LSN_FORMAT
                     " (proto_version '1', publication_names ",
                     session->slot, LSN_PARTS(mark));
    fr_pg_sql_name(&names, fr_pg_publication(session->config));
    fr_pg_sql_literal(sql, (fr_bytes){names.data, names.size});
    fr_buffer_char(sql, ')');
    fr_buffer_free(&names);
    FR_TRY(fr_pg_run(&session->log, sql->data, err));
    session->slot_is_ready = true;
    /* Again, now that no one else can move it. */
    FR_TRY(read_slot(session, &slot, err));
    return check_reach(session, &slot, mark, err);
}
