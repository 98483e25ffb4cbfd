/* What a client's transaction has written to one table, and nobody else sees yet: the ids of the
 * stored rows that it has removed, and the rows that it has added. Both are in temporary tables of
 * the session's connection, so no engine transaction stays open between statements. */
#ifndef FR_SESSION_DRAFT_H
#define FR_SESSION_DRAFT_H

#include "store/catalog.h"

typedef struct fr_draft {
    const fr_object *table;
    int64_t version; /* of the table, that it lies over; -1 for the latest at each statement */
    const char *added, *removed;
    int64_t last_id;
} fr_draft;

/* Outside a transaction. Copies `table` to `arena`, which must outlast the draft. */
FR_NODISCARD fr_code fr_draft_open(fr_conn *conn, const fr_object *table, int64_t version,
                                   fr_arena *arena, fr_draft *out, fr_error *err);
void fr_draft_close(fr_conn *conn, const fr_draft *draft);

/* A bracketed SELECT of the table's columns and FR_ROW_ID, as the client sees them. */
const fr_sql *fr_draft_rows(const fr_draft *draft, fr_arena *arena);

/* These two run inside a write, to no table. */

/* With a primary key, each row replaces the one that has its key. `relies_on_absence` says that the
 * statement looked, so the commit must fail if another writer has brought in a key that it missed.
 */
FR_NODISCARD fr_code fr_draft_put(fr_conn *conn, fr_draft *draft, const fr_sql *whole_rows,
                                  bool relies_on_absence, fr_arena *arena, int64_t *count,
                                  fr_error *err);
/* `ids` is a SELECT of one column. It runs once. */
FR_NODISCARD fr_code fr_draft_remove(fr_conn *conn, const fr_draft *draft, const fr_sql *ids,
                                     fr_arena *arena, int64_t *count, fr_error *err);

/* Inside a write to its table. FR_E_CONFLICT if another writer has changed what it relied on. */
FR_NODISCARD fr_code fr_draft_apply(fr_conn *conn, const fr_draft *draft, fr_arena *arena,
                                    fr_error *err);

#endif
