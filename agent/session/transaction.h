/* A client's transaction. It pins versions and keeps drafts, and holds no lock: what two writers
 * both changed is found at the commit. */
#ifndef FR_SESSION_TRANSACTION_H
#define FR_SESSION_TRANSACTION_H

#include "session/draft.h"
#include "session/form.h"

typedef struct fr_savepoint {
    const char *name;
    int64_t writes;
    fr_session_settings settings;
} fr_savepoint;

struct fr_transaction {
    fr_transaction_state state;
    fr_transaction_modes modes;
    fr_arena *arena;
    fr_session_settings settings; /* that a rollback puts back */
    bool has_read;
    FR_LIST(fr_pin) snapshot; /* every table, if its reads are repeatable */
    FR_LIST(fr_draft *) drafts;
    int64_t writes;
    FR_LIST(fr_savepoint) savepoints;
};

/* Turns a batch that is open into a transaction. */
void fr_transaction_begin(fr_session *session, fr_transaction_state state);
/* Either way it is over. Each does nothing if none is open. */
FR_NODISCARD fr_code fr_transaction_commit(fr_session *session, fr_error *err);
void fr_transaction_roll_back(fr_session *session);

/* Before each statement: refuses what the transaction could not honour. */
FR_NODISCARD fr_code fr_transaction_admit(fr_run *run, const fr_form *form);
/* Before something that takes effect at once. A batch commits what it has; a transaction refuses.
 */
FR_NODISCARD fr_code fr_transaction_step_outside(fr_run *run, const char *what);
/* What the statement sees of the tables; NULL if that is simply the present. */
const fr_moment *fr_transaction_moment(const fr_run *run);
/* Fails if one of them is newer than the transaction's snapshot, or than its draft. */
FR_NODISCARD fr_code fr_transaction_check_tables(const fr_run *run, const fr_objects *tables);
/* Where the statement's writes to `table` go: a draft, or with NULL the table itself. */
FR_NODISCARD fr_code fr_transaction_draft(fr_run *run, const fr_object *table, fr_draft **out);

#endif
