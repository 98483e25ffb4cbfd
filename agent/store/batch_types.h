/* Private to the store: batch types as DuckDB's C API knows them. */
#ifndef FR_STORE_BATCH_TYPES_H
#define FR_STORE_BATCH_TYPES_H

#include <duckdb.h>
#include <freshet/batch.h>

/* The caller destroys it. Its vectors hold their values just as a batch's do. */
duckdb_logical_type fr_data_type_logical(const fr_data_type *type);

/* Copies a value into a NULL one of the same type; with `is_text`, each plain part is text to be
 * converted. */
FR_NODISCARD fr_code fr_vector_take(duckdb_vector from, size_t from_row, bool is_text,
                                    fr_vector *to, size_t row, fr_error *err);

/* Once for each database: lets its queries read batches (batch_scan.h). */
FR_NODISCARD fr_code fr_batch_scan_register(duckdb_connection connection, fr_error *err);

#endif
