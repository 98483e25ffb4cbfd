/* Private to the store: a DuckDB in memory for reading and writing files, which the store's own is
 * forbidden to touch. Only our SQL runs in it, on the caller's thread. */
#ifndef FR_STORE_SIDE_ENGINE_H
#define FR_STORE_SIDE_ENGINE_H

#include "core/error.h"
#include "store/sql.h"

#include <duckdb.h>

/* All zeros is closed. */
typedef struct fr_side_engine {
    duckdb_database database;
    duckdb_connection connection;
} fr_side_engine;

/* Close the engine even after a failure. */
FR_NODISCARD fr_code fr_side_engine_open(fr_side_engine *engine, fr_error *err);
/* A second connection, to be closed before `engine`. */
FR_NODISCARD fr_code fr_side_engine_connect(const fr_side_engine *engine, fr_side_engine *out,
                                            fr_error *err);
void fr_side_engine_close(fr_side_engine *engine);

/* The caller destroys *result, after a failure too. A failure has the code `on_failure`. */
FR_NODISCARD fr_code fr_side_engine_run(fr_side_engine *engine, const fr_sql *sql,
                                        fr_code on_failure, duckdb_result *result, fr_error *err);
/* Fills `err` with the gist of one of DuckDB's messages. */
fr_code fr_side_engine_fail(const char *message, fr_code code, fr_error *err);

#endif
