#include "cli/builtins.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#ifdef __APPLE__
#include <mach-o/dyld.h>
#endif

#include "connect/registry.h"
#include "console/console.h"
#include "core/buffer.h"
#include "datagen/datagen.h"
#include "filesystem/filesystem.h"
#include "format/formats.h"
#include "http/http.h"
#include "iceberg/iceberg.h"
#include "kafka/kafka.h"
#include "store/parquet.h"

static const fr_connector *const connectors[] = {
    &fr_kafka_connector,   &fr_upsert_kafka_connector, &fr_filesystem_connector,
    &fr_datagen_connector, &fr_iceberg_connector,      &fr_http_connector,
    &fr_print_connector,   &fr_blackhole_connector,
};

static bool find_program(char path[PATH_MAX]) {
    char link[PATH_MAX] = "/proc/self/exe";
#ifdef __APPLE__
    if (_NSGetExecutablePath(link, &(uint32_t){sizeof link}) != 0) return false;
#endif
    return realpath(link, path) != NULL;
}

/* They lie beside the program in a build, and among its libraries in an install. */
static void load_own_plugins(void) {
    static const char *const folders[] = {"freshet-plugins", FRESHET_INSTALLED_PLUGINS};
    char program[PATH_MAX];
    if (!find_program(program)) return;
    *strrchr(program, '/') = '\0';
    fr_buffer path = {0};
    for (size_t i = 0; i < FR_COUNT(folders); i++) {
        fr_buffer_clear(&path);
        fr_buffer_printf(&path, "%s/%s", program, folders[i]);
        if (fr_registry_load_own_plugins(path.data)) break;
    }
    fr_buffer_free(&path);
}

fr_code fr_register_builtins(fr_error *err) {
    for (size_t i = 0; i < FR_COUNT(connectors); i++)
        FR_TRY(fr_registry_add_connector(connectors[i], err));
    load_own_plugins();
    for (size_t i = 0; fr_builtin_formats[i]; i++)
        FR_TRY(fr_registry_add_format(fr_builtin_formats[i], err));
    return fr_registry_add_format(&fr_parquet_format, err);
}
