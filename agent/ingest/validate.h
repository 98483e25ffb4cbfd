/* Checking a raw table's definition, with no network. Any thread. */
#ifndef FR_INGEST_VALIDATE_H
#define FR_INGEST_VALIDATE_H

#include "store/catalog.h"

/* Keys of a raw table's `properties` that ingest reads. */
#define FR_PROPERTY_WATERMARK_COLUMN "watermark.column"
#define FR_PROPERTY_WATERMARK_SQL "watermark.sql"   /* vetted DuckDB SQL over the columns */
#define FR_PROPERTY_PARTITIONED_BY "partitioned-by" /* column names, with ';' between them */

typedef struct fr_validation {
    /* Set by the caller. */
    bool untrusted;              /* the definition came over the network */
    fr_strings allow_paths;      /* under which its paths must then lie */
    const fr_settings *previous; /* the options before an ALTER, whose paths may stay; or NULL */

    /* Results, in the arena. */
    fr_strings notices;
    const char *option, *column; /* what a failure is about; either or both may be NULL */
} fr_validation;

/* `object` has a 'connector' option, and its secrets in clear; it needs no `table` or id yet. The
 * options 'role', 'retention', 'retention.column' and 'time-travel' are let through unread. */
FR_NODISCARD fr_code fr_raw_table_validate(const fr_object *object, fr_arena *arena,
                                           fr_validation *validation, fr_error *err);

/* Whether the source of a valid raw table ends by itself. */
bool fr_raw_table_is_bounded(const fr_object *object);

/* Whether the option `key`, among a table's `options`, is a secret. Where the connector or the
 * option is not known, the name decides. */
bool fr_option_is_secret(const fr_settings *options, const char *key);

#endif
