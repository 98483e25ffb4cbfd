/* A MySQL table's columns and key. The log gives only their order, so a shard's `shape` is this. */
#ifndef FR_MYSQL_LAYOUT_H
#define FR_MYSQL_LAYOUT_H

#include <freshet/connector.h>

#include "mysql/value.h"

typedef struct fr_mysql_layout {
    FR_LIST(fr_mysql_column) columns;
    fr_strings key;      /* columns that are unique together, and part of our table's key */
    const char *index;   /* that keeps them so */
    const char *charset; /* for columns that name none */
    const char *zone;    /* the server's, or NULL */
    bool may_hash;       /* MariaDB may have added hidden columns, for long unique values */
} fr_mysql_layout;

#define FR_MYSQL_PRIMARY "PRIMARY"
/* InnoDB makes these changes below the log. */
#define FR_MYSQL_CASCADES "ON DELETE CASCADE|ON DELETE SET|ON UPDATE CASCADE|ON UPDATE SET"
#define FR_MYSQL_VERSIONED_ENGINES "InnoDB|RocksDB"

/* Reads what SHOW CREATE TABLE gives, and fails for a table that `ours` cannot follow. `table` is
 * its name in SQL, for the hints. */
FR_NODISCARD fr_code fr_mysql_layout_parse(fr_mysql_tokens tokens, const char *table,
                                           const fr_connector_table *ours, bool allows_cascades,
                                           fr_mysql_layout *out, fr_error *err);
const fr_mysql_column *fr_mysql_layout_column(const fr_mysql_layout *layout, const char *name);

json_t *fr_mysql_layout_save(const fr_mysql_layout *layout);
FR_NODISCARD fr_code fr_mysql_layout_load(json_t *shape, fr_arena *arena, fr_mysql_layout *out,
                                          fr_error *err);

/* A layout, with a converter for each of our table's columns. All zeros is closed. */
typedef struct fr_mysql_binding {
    fr_arena *arena;
    fr_mysql_layout layout;
    FR_LIST(fr_mysql_converter) converters;
} fr_mysql_binding;

/* Close it even after a failure. */
FR_NODISCARD fr_code fr_mysql_binding_open(fr_mysql_binding *binding, json_t *shape,
                                           const fr_connector_table *ours, fr_error *err);
void fr_mysql_binding_close(fr_mysql_binding *binding);
int64_t fr_mysql_binding_take_nulled(fr_mysql_binding *binding); /* since the last call */

#endif
