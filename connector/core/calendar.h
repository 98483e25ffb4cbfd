/* Dates, times and intervals in text, on the Gregorian calendar. */
#ifndef FR_CORE_CALENDAR_H
#define FR_CORE_CALENDAR_H

#include <freshet/batch.h>

#include "core/buffer.h"

#define FR_NANOS_A_SECOND INT64_C(1000000000)
#define FR_NANOS_A_DAY (86400 * FR_NANOS_A_SECOND)

/* A date, a time of day, or both. */
typedef struct fr_civil_time {
    int64_t days;       /* since 1970 */
    int64_t nanos;      /* since midnight */
    int32_t utc_offset; /* seconds east */
    bool has_date, has_time, has_zone;
} fr_civil_time;

/* False if there is no such day. */
bool fr_days_of_date(int year, int month, int day, int64_t *days);

/* SQL or ISO 8601: [YYYY-MM-DD] [T or a space] [HH:MM[:SS[.fraction]] [Z, UTC or an offset]]. */
bool fr_civil_time_parse(fr_bytes text, fr_civil_time *out);
/* Splits a count of `unit` nanoseconds since 1970, where the unit divides a day. */
fr_civil_time fr_civil_time_of(int64_t count, int64_t unit);
/* In the form that fr_civil_time_parse reads, with no more of a fraction than there is. */
void fr_buffer_civil_time(fr_buffer *buffer, const fr_civil_time *time);

/* ISO 8601's "P1Y2M3DT4H5M6.5S", or SQL's "1 year 2 months 3 days 04:05:06.5". */
bool fr_interval_parse(fr_bytes text, fr_interval *out);

#endif
