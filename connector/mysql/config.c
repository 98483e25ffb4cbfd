#include "mysql/config.h"

#include <stdlib.h>
#include <unistd.h>

#include "core/number.h"
#include "core/text.h"
#include "mysql/event.h"
#include "mysql/zone.h"

#define AT(field) .offset = offsetof(fr_mysql_config, field)
#define KEY_STORES                                                                                 \
    "Java's key stores are not read. Give PEM files in 'ssl.ca.location' and the like."
#define BY_FILE                                                                                    \
    "Start at a transaction's first event, by 'scan.startup.specific-offset.file' and '.pos'."

static const char *const starts[] = {FR_CDC_START_CHOICES, "earliest-offset", "specific-offset",
                                     "timestamp", NULL};
static const char *const tls_modes[] = {FR_MYSQL_TLS_CHOICES, NULL};
static const char *const yes_or_no[] = {"true", "false", NULL};

/* clang-format off */
const fr_option fr_mysql_options[] = {
    {.name = "database-name", .flags = FR_OPT_REQUIRED, FR_CDC_AT(schema_pattern),
     .help = "The database, or a regular expression for the whole names of several."},
    {.name = "port", .type = FR_OPT_INT, .fallback = "3306", .min = 1, .max = 65535, FR_CDC_AT(port),
     .help = "The server's port."},
    FR_CDC_OPTIONS,
    {.name = "scan.startup.mode", .type = FR_OPT_CHOICE, .fallback = "initial", .choices = starts,
     FR_CDC_AT(start),
     .help = "`initial` takes a snapshot and follows the log, and `snapshot` ends after it. The "
             "others take none, and start at that place in the log."},
    {.name = "scan.startup.specific-offset.file", AT(start_file),
     .help = "For `specific-offset`: a file that SHOW BINARY LOGS lists."},
    {.name = "scan.startup.specific-offset.pos", .type = FR_OPT_INT, .flags = FR_OPT_OPTIONAL,
     .min = FR_MYSQL_FIRST_OFFSET, .max = UINT32_MAX, AT(start_offset),
     .help = "For `specific-offset`: a place between two transactions in that file."},
    {.name = "scan.startup.specific-offset.*", .flags = FR_OPT_REFUSED, .help = BY_FILE},
    {.name = "scan.startup.timestamp-millis", .type = FR_OPT_INT, .flags = FR_OPT_OPTIONAL,
     .max = INT64_MAX, AT(start_millis),
     .help = "For `timestamp`: milliseconds since 1970. The log's times are whole seconds."},
    {.name = "server-id", AT(server_id),
     .help = "A number that no replica of the server has, or a range whose first is taken. Unless "
             "set, a large one is picked at random."},
    {.name = "server-time-zone", AT(zone),
     .help = "The zone in which a MySQL TIMESTAMP is shown in a column that has no zone. Unless "
             "set, the server's."},
    {.name = "foreign-keys.ignore-cascades", .type = FR_OPT_BOOL, .fallback = "false",
     AT(ignores_cascades),
     .help = "Read a table even though the log lacks the rows that its foreign keys change. Set it "
             "only if they never do."},
    {.name = "jdbc.properties.sslMode", .type = FR_OPT_CHOICE, .fallback = "PREFERRED",
     .choices = tls_modes, AT(tls.mode),
     .help = "Whether to use TLS. Both ways of verifying also check the server's name."},
    {.name = "jdbc.properties.useSSL", .type = FR_OPT_CHOICE, .choices = yes_or_no, AT(avoids_tls),
     .help = "`false` is an older way to say DISABLED."},
    {.name = "jdbc.properties.requireSSL", .type = FR_OPT_BOOL, AT(requires_tls),
     .help = "An older way to say REQUIRED."},
    {.name = "jdbc.properties.verifyServerCertificate", .type = FR_OPT_BOOL, AT(verifies_tls),
     .help = "An older way to say VERIFY_CA."},
    {.name = "ssl.ca.location", .flags = FR_OPT_PATH, AT(tls.ca_file),
     .help = "A PEM file of the authorities to trust, in place of the system's. It implies VERIFY_CA."},
    {.name = "ssl.certificate.location", .flags = FR_OPT_PATH, AT(tls.certificate_file),
     .help = "A PEM file of the client's certificate."},
    {.name = "ssl.key.location", .flags = FR_OPT_PATH, AT(tls.key_file),
     .help = "A PEM file of the client's key."},
    {.name = "jdbc.properties.trustCertificate*", .flags = FR_OPT_REFUSED, .help = KEY_STORES},
    {.name = "jdbc.properties.clientCertificate*", .flags = FR_OPT_REFUSED, .help = KEY_STORES},
    {.name = "jdbc.properties.*", .flags = FR_OPT_IGNORED, .help = "There is no JDBC driver here."},
    {0},
};
/* clang-format on */

/* "5400" or "5400-5408"; 0 for anything else. */
static uint32_t first_id(const char *text) {
    char *end = NULL;
    uint64_t first = fr_is_digit(*text) ? strtoull(text, &end, 10) : 0;
    int64_t last = 0;
    bool is_whole = end && (!*end || (*end == '-' && fr_parse_int(end + 1, &last)));
    return is_whole && first <= UINT32_MAX ? (uint32_t)first : 0;
}

uint32_t fr_mysql_server_id(const fr_mysql_config *config) {
    if (config->server_id) return first_id(config->server_id);
    uint32_t random = 0;
    if (getentropy(&random, sizeof random) != 0) abort();
    return random >> 2 | 1U << 30;
}

static fr_code refuse(fr_check_host *host, const char *option, const char *why, fr_error *err) {
    fr_check_blame(host, option);
    return fr_fail(err, FR_E_INVALID, NULL, "option '%s' %s", option, why);
}

static fr_code check_start(const fr_mysql_config *config, fr_check_host *host, fr_error *err) {
    bool by_offset = config->cdc.start == FR_MYSQL_START_OFFSET;
    if (by_offset != (config->start_file != NULL) ||
        by_offset != (config->start_offset != FR_UNKNOWN)) {
        return refuse(host, "scan.startup.mode",
                      "is 'specific-offset' just when 'scan.startup.specific-offset.file' and "
                      "'.pos' are set",
                      err);
    }
    if (by_offset && fr_mysql_mark_of(config->start_file, config->start_offset) == FR_UNKNOWN)
        return refuse(host, "scan.startup.specific-offset.file", "is no name like binlog.000003",
                      err);
    if ((config->cdc.start == FR_MYSQL_START_TIME) == (config->start_millis != FR_UNKNOWN))
        return FR_OK;
    return refuse(host, "scan.startup.mode",
                  "is 'timestamp' just when 'scan.startup.timestamp-millis' is set", err);
}

fr_code fr_mysql_check(const fr_connector_table *table, fr_check_host *host, fr_error *err) {
    const fr_mysql_config *config = table->config;
    FR_TRY(fr_cdc_check(table, "database-name", host, err));
    if (config->server_id && first_id(config->server_id) == 0)
        return refuse(host, "server-id", "is a number from 1, or a range such as 5400-5408", err);
    fr_mysql_zone *zone = fr_mysql_zone_new(config->zone ? config->zone : "UTC");
    bool is_known = zone != NULL;
    fr_mysql_zone_free(zone);
    if (!is_known)
        return refuse(host, "server-time-zone", "is no zone like Asia/Shanghai or +08:00", err);
    return check_start(config, host, err);
}

fr_mysql_login fr_mysql_login_of(const fr_mysql_config *config) {
    const fr_cdc_options *options = &config->cdc;
    fr_mysql_tls tls = config->tls;
    if (tls.mode == FR_MYSQL_TLS_PREFERRED) {
        tls.mode = config->avoids_tls                    ? FR_MYSQL_TLS_DISABLED
                   : config->verifies_tls || tls.ca_file ? FR_MYSQL_TLS_VERIFY
                   : config->requires_tls                ? FR_MYSQL_TLS_REQUIRED
                                                         : FR_MYSQL_TLS_PREFERRED;
    }
    if (tls.mode == FR_MYSQL_TLS_REQUIRED && tls.ca_file) tls.mode = FR_MYSQL_TLS_VERIFY;
    return (fr_mysql_login){.host = options->hostname,
                            .user = options->username,
                            .password = options->password,
                            .port = options->port,
                            .timeout = options->connect_timeout,
                            .tls = tls};
}

bool fr_mysql_can_share(const fr_connector_table *table, const fr_connector_table *other) {
    fr_mysql_tls a = fr_mysql_login_of(table->config).tls, b = fr_mysql_login_of(other->config).tls;
    return fr_cdc_can_share(table, other) && a.mode == b.mode &&
           fr_text_equal(a.ca_file, b.ca_file) && fr_text_equal(a.key_file, b.key_file) &&
           fr_text_equal(a.certificate_file, b.certificate_file);
}
