/* The type that a PostgreSQL client is told a column has. Each holds all of that column's values.
 */
#ifndef FR_SESSION_POSTGRES_TYPES_H
#define FR_SESSION_POSTGRES_TYPES_H

#include "store/sql.h"

typedef enum fr_pg_kind {
    FR_PG_TEXT,
    FR_PG_JSONB, /* text, which in binary follows a version byte */
    FR_PG_BOOLEAN,
    FR_PG_INTEGER,
    FR_PG_FLOAT,
    FR_PG_NUMERIC,
    FR_PG_BYTES,
    FR_PG_DATE,
    FR_PG_TIME,
    FR_PG_TIMETZ,
    FR_PG_TIMESTAMP,
    FR_PG_TIMESTAMPTZ,
    FR_PG_INTERVAL,
    FR_PG_UUID,
} fr_pg_kind;

typedef struct fr_pg_scalar {
    int32_t oid, array_oid;
    const char *name, *sql_name; /* int4; integer */
    int size;                    /* in binary, or -1 */
    char category;
    fr_pg_kind kind;
    const char *engine_types; /* with a space after each; a parameter is cast to the first */
} fr_pg_scalar;
extern const fr_pg_scalar fr_pg_scalars[]; /* ends with {0} */

typedef struct fr_pg_type {
    const fr_pg_scalar *scalar; /* NULL for an OID that we do not know */
    bool is_array;              /* of one dimension */
    int32_t modifier;           /* a numeric's precision and scale, or -1 */
} fr_pg_type;

fr_pg_type fr_pg_type_of(const char *engine_type);
fr_pg_type fr_pg_type_with_oid(int32_t oid);
static inline int32_t fr_pg_oid(fr_pg_type type) {
    return !type.scalar ? 0 : type.is_array ? type.scalar->array_oid : type.scalar->oid;
}

/* Appends a cast of `text`, a VARCHAR that is JSON if the type is nested, to `engine_type`. */
void fr_pg_cast_text(fr_sql *sql, const fr_sql *text, const char *engine_type);

#endif
