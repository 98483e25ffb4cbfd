/* What the PostgreSQL port needs of a session, beside running statements. */
#ifndef FR_SESSION_POSTGRES_CLIENT_H
#define FR_SESSION_POSTGRES_CLIENT_H

#include "session/session.h"

/* The release whose catalog and protocol clients may assume. */
#define FR_POSTGRES_VERSION "15.0"

typedef enum fr_transaction_state {
    FR_TRANSACTION_NONE,
    FR_TRANSACTION_BATCH, /* no BEGIN was sent, but writes that came together share a commit */
    FR_TRANSACTION_OPEN,
    FR_TRANSACTION_FAILED,
} fr_transaction_state;

fr_transaction_state fr_session_transaction_state(const fr_session *session);
bool fr_session_holds_versions(const fr_session *session);
/* Each does nothing inside a transaction. */
void fr_session_begin_batch(fr_session *session);
FR_NODISCARD fr_code fr_session_end_batch(fr_session *session, fr_error *err);
/* After any error that the client is told of: fails a transaction, and drops a batch. */
void fr_session_note_failure(fr_session *session);

/* As fr_session_run, for a query or a SHOW, which it does not run: the result has only fields. */
FR_NODISCARD fr_code fr_session_describe(fr_session *session, const fr_script *script,
                                         const fr_parameters *parameters, fr_arena *arena,
                                         fr_reply *reply);
void fr_session_keep_settings(fr_session *session); /* as those that DISCARD ALL goes back to */
/* The settings that a client is told of whenever they change. */
fr_settings fr_session_reported_settings(const fr_session *session, fr_arena *arena);

typedef enum fr_copy_format { FR_COPY_TEXT, FR_COPY_CSV, FR_COPY_BINARY } fr_copy_format;

/* The result of a COPY. Its `rows` are those to send, or for COPY FROM the fields to expect. */
struct fr_copy_plan {
    fr_copy_format format;
    bool has_header, quotes_all;
    char delimiter, quote, escape;
    const char *null_text;
    const char *insert; /* NULL for COPY TO */
};

/* Inserts rows for COPY FROM. `json` is an array of rows, each an array of strings and nulls. A
 * string is what a cast reads, or JSON for a nested value. */
FR_NODISCARD fr_code fr_session_copy_rows(fr_session *session, const fr_result *copy,
                                          const char *json, fr_error *err);

#endif
