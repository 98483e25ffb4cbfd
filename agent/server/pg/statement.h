/* A statement of the extended protocol, and the values of its parameters. It is kept as text, and
 * planned each time that it runs. */
#ifndef FR_SERVER_PG_STATEMENT_H
#define FR_SERVER_PG_STATEMENT_H

#include "language/lexer.h"
#include "server/pg/copy_format.h"

typedef struct fr_pg_slot {
    int32_t oid;  /* as the client gave it; 0 if it did not */
    bool is_list; /* it stands where only an array can */
    bool is_cell; /* it is a whole value of the row, so the column's type is all that it needs */
} fr_pg_slot;

typedef struct fr_pg_statement {
    const char *sql;
    fr_tokens tokens;
    FR_LIST(fr_pg_slot) slots;
    bool returns_rows;
    /* For an INSERT of one row of VALUES, which stores that row whatever others come with it: its
     * brackets. Else NULL. */
    const fr_token *row_start, *row_end;
    /* For `DELETE FROM table WHERE column = $1 AND …`: its WHERE and its last parameter. Else NULL.
     */
    const fr_token *where, *where_end;
} fr_pg_statement;

/* Copies all to `arena`. */
FR_NODISCARD fr_code fr_pg_statement_read(const char *sql, const fr_pg_numbers *oids,
                                          fr_arena *arena, fr_pg_statement *out, fr_error *err);
/* Without the types of its parameters. */
fr_pg_statement fr_pg_statement_copy(const fr_pg_statement *statement, fr_arena *arena);
/* With a NULL `bind`, each is a NULL of its type. `has_dialect` keeps our casts from being given a
 * dialect's meaning. */
FR_NODISCARD fr_code fr_pg_statement_bind(const fr_pg_statement *statement,
                                          const fr_pg_message *bind, bool has_dialect,
                                          fr_arena *arena, fr_parameters *out, fr_error *err);

#endif
