/* BEGIN, COMMIT and their kin. */
#include "core/text.h"
#include "session/postgres/statements.h"
#include "session/transaction.h"

static fr_code parse_modes(fr_parser *parser, fr_transaction_modes *modes) {
    for (;; (void)fr_accept(parser, ",")) {
        if (fr_accept(parser, "ISOLATION LEVEL SERIALIZABLE"))
            modes->isolation = FR_SERIALIZABLE;
        else if (fr_accept(parser, "ISOLATION LEVEL REPEATABLE READ"))
            modes->isolation = FR_REPEATABLE_READ;
        else if (fr_accept(parser,
                           "ISOLATION LEVEL READ COMMITTED|ISOLATION LEVEL READ UNCOMMITTED"))
            modes->isolation = FR_READ_COMMITTED;
        else if (fr_accept(parser, "READ ONLY|READ WRITE"))
            modes->read_only = fr_token_is(parser->at - 1, "ONLY");
        else if (!fr_accept(parser, "DEFERRABLE|NOT DEFERRABLE"))
            return fr_parse_end(parser);
    }
}

static bool is_open(const fr_run *run) {
    return fr_session_transaction_state(run->session) >= FR_TRANSACTION_OPEN;
}

static fr_code set_modes(fr_run *run, fr_transaction_modes modes) {
    fr_transaction *transaction = run->session->transaction;
    if (transaction->has_read && modes.isolation != transaction->modes.isolation)
        return fr_fail(run->err, FR_E_INVALID, "Give it with BEGIN.",
                       "the isolation level must be set before the transaction's first query");
    transaction->modes = modes;
    return FR_OK;
}

fr_code fr_begin(fr_run *run) {
    fr_session *session = run->session;
    fr_transaction_modes modes = session->settings.modes;
    FR_TRY(parse_modes(&run->parser, &modes));
    if (is_open(run)) {
        fr_run_notice(run, "a transaction is already open");
        return FR_OK;
    }
    fr_transaction_begin(session, FR_TRANSACTION_OPEN);
    return set_modes(run, modes);
}

fr_code fr_set_transaction(fr_run *run) {
    if (!is_open(run))
        return fr_fail(run->err, FR_E_INVALID, "Write BEGIN first.", "no transaction is open");
    fr_transaction_modes modes = run->session->transaction->modes;
    FR_TRY(parse_modes(&run->parser, &modes));
    return set_modes(run, modes);
}

fr_code fr_set_session_characteristics(fr_run *run) {
    fr_transaction_modes modes = run->session->settings.modes;
    FR_TRY(parse_modes(&run->parser, &modes));
    run->session->settings.modes = modes;
    return FR_OK;
}

static fr_code parse_ending(fr_run *run) {
    fr_parser *parser = &run->parser;
    fr_refuse(parser, "PREPARED", "two-phase commit", "Use COMMIT, and a key to upsert by.");
    fr_refuse(parser, "AND CHAIN", "AND CHAIN", "Write BEGIN again.");
    (void)fr_accept(parser, "AND NO CHAIN");
    FR_TRY(fr_parse_end(parser));
    if (!is_open(run)) fr_run_notice(run, "no transaction is open");
    return FR_OK;
}

fr_code fr_commit(fr_run *run) {
    (void)fr_accept(&run->parser, "WORK|TRANSACTION");
    FR_TRY(parse_ending(run));
    if (fr_session_transaction_state(run->session) != FR_TRANSACTION_FAILED)
        return fr_transaction_commit(run->session, run->err);
    run->result.command = "ROLLBACK";
    fr_transaction_roll_back(run->session);
    return FR_OK;
}

static fr_code parse_savepoint(fr_run *run, const char **name) {
    *name = fr_parse_name(&run->parser, "a savepoint's name");
    FR_TRY(fr_parse_end(&run->parser));
    if (is_open(run)) return FR_OK;
    return fr_fail(run->err, FR_E_INVALID, "Write BEGIN first.", "no transaction is open");
}

/* *index is of the latest that has the name which ends the statement. */
static fr_code find_savepoint(fr_run *run, size_t *index) {
    const char *name = NULL;
    FR_TRY(parse_savepoint(run, &name));
    const fr_transaction *transaction = run->session->transaction;
    for (*index = transaction->savepoints.count; (*index)-- > 0;)
        if (fr_name_equal(transaction->savepoints.items[*index].name, name)) return FR_OK;
    return fr_fail(run->err, FR_E_INVALID, NULL, "there is no savepoint %s", name);
}

fr_code fr_make_savepoint(fr_run *run) {
    const char *name = NULL;
    FR_TRY(parse_savepoint(run, &name));
    fr_transaction *transaction = run->session->transaction;
    FR_PUSH(
        transaction->arena, transaction->savepoints,
        {fr_arena_strdup(transaction->arena, name), transaction->writes, run->session->settings});
    return FR_OK;
}

fr_code fr_release_savepoint(fr_run *run) {
    size_t index = 0;
    FR_TRY(find_savepoint(run, &index));
    run->session->transaction->savepoints.count = index;
    return FR_OK;
}

/* A statement that fails writes nothing, so going back over one needs no undoing. */
static fr_code roll_back_to_savepoint(fr_run *run) {
    size_t index = 0;
    FR_TRY(find_savepoint(run, &index));
    fr_transaction *transaction = run->session->transaction;
    const fr_savepoint *savepoint = &transaction->savepoints.items[index];
    if (savepoint->writes != transaction->writes)
        return fr_fail(run->err, FR_E_UNSUPPORTED, "Roll the whole transaction back.",
                       "rows have been written since savepoint %s, and cannot be taken back alone",
                       savepoint->name);
    run->session->settings = savepoint->settings;
    transaction->savepoints.count = index + 1;
    transaction->state = FR_TRANSACTION_OPEN;
    return FR_OK;
}

fr_code fr_roll_back(fr_run *run) {
    (void)fr_accept(&run->parser, "WORK|TRANSACTION");
    if (fr_accept(&run->parser, "TO SAVEPOINT|TO")) return roll_back_to_savepoint(run);
    FR_TRY(parse_ending(run));
    fr_transaction_roll_back(run->session);
    return FR_OK;
}

fr_code fr_discard_all(fr_run *run) {
    FR_TRY(fr_parse_end(&run->parser));
    FR_TRY(fr_transaction_step_outside(run, "DISCARD ALL"));
    fr_session_start_afresh(run->session);
    run->result.forgotten = "";
    return FR_OK;
}

fr_code fr_deallocate(fr_run *run) {
    bool all = fr_accept(&run->parser, "ALL");
    if (all) run->result.command = "DEALLOCATE ALL";
    run->result.forgotten =
        all ? "" : fr_arena_strdup(run->out, fr_parse_name(&run->parser, "a statement's name"));
    return fr_parse_end(&run->parser);
}
