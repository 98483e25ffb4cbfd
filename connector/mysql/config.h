/* The options of a `mysql-cdc` table, and what is known of its server. */
#ifndef FR_MYSQL_CONFIG_H
#define FR_MYSQL_CONFIG_H

#include "cdc/cdc.h"
#include "mysql/link.h"

enum { FR_MYSQL_START_EARLIEST = FR_CDC_START_IN_LOG, FR_MYSQL_START_OFFSET, FR_MYSQL_START_TIME };

typedef struct fr_mysql_config {
    fr_cdc_options cdc;
    const char *server_id, *zone;
    bool ignores_cascades;

    const char *start_file;
    int64_t start_offset, start_millis; /* or FR_UNKNOWN */

    fr_mysql_tls tls;
    int avoids_tls;
    bool requires_tls, verifies_tls;
} fr_mysql_config;

typedef struct fr_mysql_traits {
    bool is_mariadb;
    bool folds_names;   /* tables' names match in any letter case */
    bool logs_cascades; /* the rows that a foreign key changes are in the log */
} fr_mysql_traits;

extern const fr_option fr_mysql_options[];
fr_code fr_mysql_check(const fr_connector_table *table, fr_check_host *host, fr_error *err);
bool fr_mysql_can_share(const fr_connector_table *table, const fr_connector_table *other);

fr_mysql_login fr_mysql_login_of(const fr_mysql_config *config);
uint32_t
fr_mysql_server_id(const fr_mysql_config *config); /* a new one each time, unless it is set */

#endif
