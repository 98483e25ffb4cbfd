#include "store/side_engine.h"

#include <string.h>

static const char *const settings[][2] = {
    {"autoinstall_known_extensions", "false"},
    {"autoload_known_extensions", "false"},
    {"threads", "1"},
    {"memory_limit", "1GB"},
    {"temp_directory", ""},
};

fr_code fr_side_engine_fail(const char *message, fr_code code, fr_error *err) {
    if (!message) message = "DuckDB gave no reason";
    const char *gist = strstr(message, " Error: ");
    gist = gist ? gist + strlen(" Error: ") : message;
    return fr_fail(err, code, NULL, "%.*s", (int)strcspn(gist, "\n"), gist);
}

static fr_code fail_to_start(fr_error *err) {
    return fr_fail(err, FR_E_INTERNAL, NULL, "cannot start DuckDB for files");
}

fr_code fr_side_engine_open(fr_side_engine *engine, fr_error *err) {
    duckdb_config config = NULL;
    duckdb_create_config(&config);
    for (size_t i = 0; i < FR_COUNT(settings); i++)
        duckdb_set_config(config, settings[i][0], settings[i][1]);
    bool opened = duckdb_open_ext(NULL, &engine->database, config, NULL) == DuckDBSuccess;
    duckdb_destroy_config(&config);
    return opened ? fr_side_engine_connect(engine, engine, err) : fail_to_start(err);
}

fr_code fr_side_engine_connect(const fr_side_engine *engine, fr_side_engine *out, fr_error *err) {
    bool connected =
        duckdb_connect(engine->database, &out->connection) == DuckDBSuccess &&
        duckdb_query(out->connection, "SET TimeZone = 'UTC'; SET Calendar = 'gregorian'", NULL) ==
            DuckDBSuccess;
    return connected ? FR_OK : fail_to_start(err);
}

void fr_side_engine_close(fr_side_engine *engine) {
    duckdb_disconnect(&engine->connection);
    duckdb_close(&engine->database);
}

fr_code fr_side_engine_run(fr_side_engine *engine, const fr_sql *sql, fr_code on_failure,
                           duckdb_result *result, fr_error *err) {
    if (duckdb_query(engine->connection, fr_sql_str(sql), result) == DuckDBSuccess) return FR_OK;
    return fr_side_engine_fail(duckdb_result_error(result), on_failure, err);
}
