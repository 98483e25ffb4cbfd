/* Types as Flink, Snowflake, Hive and DuckDB spell them. */
#ifndef FR_LANGUAGE_TYPE_NAME_H
#define FR_LANGUAGE_TYPE_NAME_H

#include "language/lexer.h"
#include "store/sql.h"

typedef enum fr_type_use {
    FR_TYPE_OF_COLUMN, /* only what a table can hold: TIMESTAMP(3) is TIMESTAMP, VARIANT is JSON */
    FR_TYPE_IN_CAST,   /* DuckDB's own spellings keep DuckDB's meanings */
} fr_type_use;

/* Reads the type at *at, appends it in a spelling that DuckDB knows, and moves *at past it. NOT
 * NULL is skipped inside a type, and left for the caller after one. */
FR_NODISCARD fr_code fr_type_name_read(const fr_token **at, fr_type_use use, fr_sql *out,
                                       fr_error *err);

#endif
