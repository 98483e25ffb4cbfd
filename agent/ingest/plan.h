/* A raw table's definition, worked out: what fills each column, and the SQL that makes its rows. */
#ifndef FR_INGEST_PLAN_H
#define FR_INGEST_PLAN_H

#include "connect/layout.h"
#include "ingest/validate.h"
#include "store/batch_scan.h"

typedef struct fr_metadata_column {
    size_t column; /* in the batch */
    size_t key;    /* among the source's `metadata` */
} fr_metadata_column;

typedef struct fr_source_plan {
    const fr_object *object;
    fr_table_options options;
    const fr_source *source;
    fr_connector_table table;

    fr_schema schema; /* of the batches: the plain columns, then the METADATA ones */
    fr_format_setup value_setup, key_setup;
    FR_LIST(fr_metadata_column) metadata;
    size_t metadata_key_count;
    fr_indexes partition_columns, key_columns; /* of PARTITIONED BY and the PRIMARY KEY */
    FR_LIST(const fr_column *) computed;
    bool has_changes; /* rows may be updates and deletes */
} fr_source_plan;

/* Borrows `object`, whose secrets are in clear; the rest of *out is in `arena`. */
FR_NODISCARD fr_code fr_source_plan_make(const fr_object *object, fr_arena *arena,
                                         fr_source_plan *out, fr_validation *validation,
                                         fr_error *err);

/* Whether the rows' offsets are recorded, for SEEK … REPLACE ROWS. */
bool fr_source_plan_tracks_origins(const fr_source_plan *plan);

/* Appends a bracketed SELECT of a scan's columns, FR_BATCH_ROW and FR_BATCH_CHANGE, and the first
 * `computed` of the computed columns. */
void fr_source_plan_sql(fr_sql *sql, const fr_source_plan *plan, const fr_batch_scan *scan,
                        size_t computed);
/* The same over a bracketed relation that has a scan's columns. */
void fr_source_plan_sql_over(fr_sql *sql, const fr_source_plan *plan, const fr_sql *rows,
                             size_t computed);
/* Appends a computed column's value, with no check for NULL. */
void fr_source_plan_sql_value(fr_sql *sql, const fr_source_plan *plan, const fr_column *column);
bool fr_source_plan_forbids_null(const fr_source_plan *plan, const fr_column *column);
/* Appends a condition that holds for a row that removes its key. */
void fr_source_plan_sql_goes(fr_sql *sql, const fr_source_plan *plan);

#endif
