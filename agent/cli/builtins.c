#include "cli/builtins.h"

#include "connect/registry.h"
#include "console/console.h"
#include "datagen/datagen.h"
#include "filesystem/filesystem.h"
#include "format/formats.h"
#include "http/http.h"
#include "kafka/kafka.h"
#include "store/parquet.h"

static const fr_connector *const connectors[] = {
    &fr_kafka_connector,     &fr_upsert_kafka_connector, &fr_filesystem_connector,
    &fr_datagen_connector,   &fr_http_connector,         &fr_print_connector,
    &fr_blackhole_connector,
};

fr_code fr_register_builtins(fr_error *err) {
    for (size_t i = 0; i < FR_COUNT(connectors); i++)
        FR_TRY(fr_registry_add_connector(connectors[i], err));
    for (size_t i = 0; fr_builtin_formats[i]; i++)
        FR_TRY(fr_registry_add_format(fr_builtin_formats[i], err));
    return fr_registry_add_format(&fr_parquet_format, err);
}
