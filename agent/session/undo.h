/* What a deployment has done, kept so that it can be taken back if a later statement fails. Each
 * recording function does nothing if the statement is not part of a real deployment. */
#ifndef FR_SESSION_UNDO_H
#define FR_SESSION_UNDO_H

#include "session/run.h"

typedef struct fr_journal {
    FR_LIST(struct fr_journal_step) steps;
} fr_journal;

/* Call before the change, while the old tables are alive. If the change is not made after all, its
 * undoing finds nothing to do. `requery` says that a dynamic table's query is being replaced. */
void fr_journal_definitions(fr_run *run, const fr_catalog_change *change, bool requery);
/* Call after the commit that took `table` from version `from` to `to`. */
void fr_journal_rows(fr_run *run, const fr_object *table, int64_t from, int64_t to);
void fr_journal_mark(fr_run *run, const char *key);
/* The statement did something to `object` that cannot be taken back. */
void fr_journal_final(fr_run *run, const fr_object *object);

/* Takes back all that it can, and adds what stays applied to the failure's hint. */
void fr_journal_undo(fr_session *session, fr_deployment *deployment, fr_error *failure);
void fr_journal_release(fr_journal *journal);

#endif
