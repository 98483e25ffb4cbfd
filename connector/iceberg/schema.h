/* Iceberg's schemas, which are JSON, and the batch types that stand for them. Columns are matched
 * by name, in any letter case. */
#ifndef FR_ICEBERG_SCHEMA_H
#define FR_ICEBERG_SCHEMA_H

#include <freshet/parquet.h>
#include <freshet/sink.h>

#include "core/error.h"
#include "iceberg/tree.h"

/* The schema for a new table. The caller frees *out, after a failure too. */
FR_NODISCARD fr_code fr_ice_schema_new(const fr_connector_table *table, json_t **out,
                                       fr_error *err);
/* Changes `schema` so that it holds `columns`, by adding fields and widening types. New fields are
 * numbered on from *last_id. */
FR_NODISCARD fr_code fr_ice_schema_evolve(json_t *schema, fr_schema columns, int64_t *last_id,
                                          fr_error *err);
int64_t fr_ice_schema_last_id(const json_t *schema);
/* A field of a schema or of a struct, or NULL. */
json_t *fr_ice_field_named(const json_t *record, const char *name);

/* All of *out is in `arena`. */
FR_NODISCARD fr_code fr_ice_schema_read(const json_t *schema, fr_arena *arena,
                                        fr_numbered_schema *out, fr_error *err);

/* Where a field of the Iceberg table takes its values from. */
typedef struct fr_ice_origin {
    size_t place; /* among the sink's columns or a ROW's fields; or FR_NO_COLUMN */
    const struct fr_ice_origin *children;
} fr_ice_origin;

/* One for each of `lake`, which has been evolved to hold `columns`. */
const fr_ice_origin *fr_ice_origins(fr_schema lake, fr_schema columns, fr_arena *arena);
/* Adds a row of the sink's to a batch of the Iceberg table's. */
FR_NODISCARD fr_code fr_ice_convert_row(const fr_ice_origin *origins, const fr_batch *from,
                                        size_t row, fr_batch *to, fr_error *err);

#endif
