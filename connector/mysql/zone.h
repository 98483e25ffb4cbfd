/* Time zones, for a TIMESTAMP that goes into a column with no zone. */
#ifndef FR_MYSQL_ZONE_H
#define FR_MYSQL_ZONE_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct fr_mysql_zone fr_mysql_zone;

/* Takes "Asia/Shanghai", "UTC", "+08:00" or "GMT+8". NULL if there is no such zone. */
fr_mysql_zone *fr_mysql_zone_new(const char *name);
void fr_mysql_zone_free(fr_mysql_zone *zone);                         /* accepts NULL */
int fr_mysql_zone_offset(const fr_mysql_zone *zone, int64_t seconds); /* east of UTC at that time */

#ifdef __cplusplus
}
#endif

#endif
