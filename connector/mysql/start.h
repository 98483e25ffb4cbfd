/* Where a table that takes no snapshot starts in the log. */
#ifndef FR_MYSQL_START_H
#define FR_MYSQL_START_H

#include "mysql/server.h"

FR_NODISCARD fr_code fr_mysql_find_start(const fr_cdc *cdc, fr_mysql_server *server,
                                         const fr_mysql_config *config, int64_t *mark,
                                         fr_error *err);

#endif
