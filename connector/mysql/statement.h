/* Following a statement that the log holds as text. */
#ifndef FR_MYSQL_STATEMENT_H
#define FR_MYSQL_STATEMENT_H

#include "mysql/config.h"
#include "mysql/tokens.h"

typedef struct fr_mysql_statement {
    fr_mysql_tokens tokens;
    const char *database; /* the session's */
    bool has_failed;      /* after it had changed something */
    int64_t mark;         /* at its end */
} fr_mysql_statement;

/* Fails if it changed a shard in a way that the log has no rows for. Appends the name in SQL of
 * each new table that a pattern matches to `arrivals`, with a NUL after it. */
FR_NODISCARD fr_code fr_mysql_follow_statement(fr_cdc *cdc, const fr_mysql_traits *traits,
                                               const fr_mysql_statement *statement,
                                               fr_buffer *arrivals, fr_error *err);

#endif
