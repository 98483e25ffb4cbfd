#include "session/transaction.h"

#include "store/merge_rules.h"
#include "store/progress.h"

void fr_transaction_begin(fr_session *session, fr_transaction_state state) {
    if (!session->transaction) {
        fr_arena *arena = fr_arena_new();
        session->transaction = FR_ARENA_NEW(arena, fr_transaction);
        *session->transaction = (fr_transaction){
            .modes = session->settings.modes, .arena = arena, .settings = session->settings};
    }
    session->transaction->state = state;
}

static void end(fr_session *session) {
    fr_transaction *transaction = session->transaction;
    fr_conn_set_deadline(session->conn, 0); /* clearing up must outlast a cancellation */
    FR_EACH (draft, transaction->drafts) fr_draft_close(session->conn, *draft);
    FR_EACH (pin, transaction->snapshot) {
        fr_table_unpin((fr_table *)pin->table, pin->version);
        fr_table_release((fr_table *)pin->table);
    }
    session->transaction = NULL;
    fr_arena_free(transaction->arena);
}

void fr_transaction_roll_back(fr_session *session) {
    if (!session->transaction) return;
    session->settings = session->transaction->settings;
    end(session);
}

static fr_code apply_drafts(fr_session *session, fr_error *err) {
    const fr_transaction *transaction = session->transaction;
    fr_tables tables = {0};
    FR_EACH (draft, transaction->drafts)
        FR_PUSH(transaction->arena, tables, (*draft)->table->table);
    fr_conn_set_deadline(session->conn, session->settings.query_timeout);
    fr_code rc = fr_conn_begin_write(session->conn, tables.items, tables.count, "TRANSACTION", err);
    FR_EACH (draft, transaction->drafts)
        if (rc == FR_OK) rc = fr_draft_apply(session->conn, *draft, transaction->arena, err);
    rc = fr_conn_finish(session->conn, rc, err);
    if (rc != FR_OK) err->sql_pos = -1;
    return rc;
}

fr_code fr_transaction_commit(fr_session *session, fr_error *err) {
    if (!session->transaction) return FR_OK;
    fr_code rc = session->transaction->drafts.count > 0 ? apply_drafts(session, err) : FR_OK;
    if (rc == FR_OK)
        end(session);
    else
        fr_transaction_roll_back(session);
    return rc;
}

fr_transaction_state fr_session_transaction_state(const fr_session *session) {
    return session->transaction ? session->transaction->state : FR_TRANSACTION_NONE;
}

bool fr_session_holds_versions(const fr_session *session) {
    return session->transaction && session->transaction->snapshot.count > 0;
}

void fr_session_begin_batch(fr_session *session) {
    if (!session->transaction) fr_transaction_begin(session, FR_TRANSACTION_BATCH);
}

fr_code fr_session_end_batch(fr_session *session, fr_error *err) {
    if (fr_session_transaction_state(session) != FR_TRANSACTION_BATCH) return FR_OK;
    return fr_transaction_commit(session, err);
}

void fr_session_note_failure(fr_session *session) {
    if (fr_session_transaction_state(session) == FR_TRANSACTION_BATCH)
        fr_transaction_roll_back(session);
    else if (session->transaction)
        session->transaction->state = FR_TRANSACTION_FAILED;
}

fr_code fr_transaction_step_outside(fr_run *run, const char *what) {
    fr_session *session = run->session;
    if (!session->transaction) return FR_OK;
    if (session->transaction->state != FR_TRANSACTION_BATCH)
        return fr_fail_at(
            run->err, FR_E_UNSUPPORTED, 0, "Run it by itself, with the client's autocommit on.",
            "%s cannot run inside a transaction, since it would take effect at once", what);
    FR_TRY(fr_transaction_commit(session, run->err));
    fr_conn_set_deadline(run->conn, session->settings.query_timeout);
    return FR_OK;
}

static void take_snapshot(fr_run *run, fr_transaction *transaction) {
    FR_LIST(fr_capture) captures = {0};
    FR_EACH (object, run->catalog->objects)
        if ((*object)->table) FR_PUSH(run->arena, captures, {.table = (*object)->table});
    /* Pinned before the capture too, so that no purge comes in between. */
    FR_EACH (each, captures)
        fr_conn_pin(run->conn, each->table, fr_table_point(each->table).version);
    fr_store_capture(run->agent->store, captures.items, captures.count, run->arena);
    FR_EACH (each, captures) {
        fr_table_retain(each->table);
        fr_table_pin(each->table, each->point.version);
        FR_PUSH(transaction->arena, transaction->snapshot, {each->table, each->point.version});
    }
}

fr_code fr_transaction_admit(fr_run *run, const fr_form *form) {
    fr_transaction *transaction = run->session->transaction;
    if (transaction && transaction->state == FR_TRANSACTION_FAILED && !(form->flags & ENDS))
        return fr_fail(run->err, FR_E_INVALID, "End it with ROLLBACK.",
                       "a statement of this transaction has failed, so no other runs");
    fr_transaction_modes modes = transaction ? transaction->modes : run->session->settings.modes;
    if (modes.read_only && !(form->flags & READS))
        return fr_fail_at(run->err, FR_E_DENIED, 0, "Begin one that is READ WRITE.",
                          "%s cannot run in a read-only transaction", form->command);
    if (!transaction || (form->flags & CONTROLS)) return FR_OK;
    if (!(form->flags & (READS | DRAFTS))) return fr_transaction_step_outside(run, form->command);
    if (!(form->flags & (QUEUES | DRAFTS)) || transaction->has_read) return FR_OK;
    transaction->has_read = true;
    if (modes.isolation != FR_READ_COMMITTED) take_snapshot(run, transaction);
    return FR_OK;
}

const fr_moment *fr_transaction_moment(const fr_run *run) {
    const fr_transaction *transaction = run->session->transaction;
    if (!transaction || transaction->snapshot.count + transaction->drafts.count == 0) return NULL;
    fr_moment *moment = FR_ARENA_NEW(run->arena, fr_moment);
    FR_EACH (pin, transaction->snapshot) FR_PUSH(run->arena, moment->pins, *pin);
    FR_EACH (each, transaction->drafts) {
        const fr_draft *draft = *each;
        FR_PUSH(run->arena, moment->pins,
                {draft->table->table, draft->version, fr_draft_rows(draft, run->arena)});
    }
    return moment;
}

static int64_t pinned_version(const fr_transaction *transaction, const fr_object *table) {
    FR_EACH (pin, transaction->snapshot)
        if (pin->table == table->table) return pin->version;
    return -1;
}

static fr_draft *find_draft(const fr_transaction *transaction, const fr_object *table) {
    FR_EACH (draft, transaction->drafts)
        if ((*draft)->table->id == table->id) return *draft;
    return NULL;
}

fr_code fr_transaction_check_tables(const fr_run *run, const fr_objects *tables) {
    const fr_transaction *transaction = run->session->transaction;
    if (!transaction) return FR_OK;
    bool has_snapshot = transaction->has_read && transaction->modes.isolation != FR_READ_COMMITTED;
    FR_EACH (table, *tables) {
        const fr_draft *draft = find_draft(transaction, *table);
        if ((draft && draft->table->revision != (*table)->revision) ||
            (has_snapshot && pinned_version(transaction, *table) < 0))
            return fr_fail(run->err, FR_E_CONFLICT, "Run the transaction again.",
                           "table %s has been made or changed since this transaction began",
                           fr_run_label(run, *table));
    }
    return FR_OK;
}

fr_code fr_transaction_draft(fr_run *run, const fr_object *table, fr_draft **out) {
    fr_transaction *transaction = run->session->transaction;
    *out = NULL;
    if (!transaction || run->rehearsal) return FR_OK;
    if (fr_object_merges(table))
        return fr_transaction_step_outside(run, "a write to a table with a merge engine");
    if (transaction->modes.isolation == FR_SERIALIZABLE)
        return fr_fail_at(run->err, FR_E_UNSUPPORTED, 0, "Use REPEATABLE READ.",
                          "a SERIALIZABLE transaction can only read");
    FR_TRY(fr_transaction_check_tables(run, &(fr_objects){&table, 1}));
    *out = find_draft(transaction, table);
    if (*out) return FR_OK;
    fr_draft *draft = FR_ARENA_NEW(transaction->arena, fr_draft);
    FR_TRY(fr_draft_open(run->conn, table, pinned_version(transaction, table), transaction->arena,
                         draft, run->err));
    FR_PUSH(transaction->arena, transaction->drafts, draft);
    *out = draft;
    return FR_OK;
}
