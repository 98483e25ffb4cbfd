/* The jdbc plugin: Flink's connector of that name, over libmariadb and libpq. */
#include "jdbc/remote.h"

FR_EXPORT const fr_connector fr_connector_entry = {
    .abi_version = FR_CONNECTOR_ABI,
    .struct_size = sizeof(fr_connector),
    .name = "jdbc",
    .help = "Reads a MySQL or PostgreSQL table once, looks rows up in it, or writes to it.",
    .options = fr_jdbc_options,
    .config_size = sizeof(fr_jdbc_config),
    .check = fr_jdbc_check,
    .source = &fr_jdbc_source,
    .sink = &fr_jdbc_sink,
    .lookup = &fr_jdbc_lookup,
};
