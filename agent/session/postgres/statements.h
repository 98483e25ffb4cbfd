/* The statements that only PostgreSQL's clients send. */
#ifndef FR_SESSION_POSTGRES_STATEMENTS_H
#define FR_SESSION_POSTGRES_STATEMENTS_H

#include "session/form.h"

/* Takes the words of such a statement from the parser; or gives NULL, and takes none. */
const fr_form *fr_postgres_form(fr_run *run);

/* control.c */
fr_handler fr_begin, fr_commit, fr_roll_back, fr_make_savepoint, fr_release_savepoint;
fr_handler fr_set_transaction, fr_set_session_characteristics, fr_discard_all, fr_deallocate;
/* parameters.c: settings by PostgreSQL's names. */
bool fr_names_postgres_setting(const fr_token *token);
fr_handler fr_set_postgres, fr_reset_postgres, fr_show_postgres;
fr_settings fr_postgres_settings(const fr_session *session, fr_arena *arena);
/* copy.c */
fr_handler fr_copy;

#endif
