/* What an ALTER TABLE does to a layout. */
#ifndef FR_MYSQL_ALTER_H
#define FR_MYSQL_ALTER_H

#include "mysql/layout.h"

typedef struct fr_mysql_alteration {
    fr_mysql_layout layout;
    /* Why the stored rows may no longer be right, as words that follow the table's name; or NULL.
     */
    const char *objection;
    bool retypes; /* a column that is read */
} fr_mysql_alteration;

/* `clauses` is what follows the table's name, and `read` has the columns that we take from it. */
fr_mysql_alteration fr_mysql_alter(const fr_mysql_layout *before, fr_mysql_tokens clauses,
                                   const fr_schema *read);

#endif
