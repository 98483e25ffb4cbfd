/* Five-field cron expressions: minute, hour, day of the month, month, day of the week. */
#ifndef FR_LANGUAGE_CRON_H
#define FR_LANGUAGE_CRON_H

#include "core/clock.h"
#include "core/error.h"

typedef struct fr_cron {
    uint64_t minutes, hours, days, months, weekdays; /* a bit for each value; Sunday is 0 */
    bool either_day;                                 /* both day fields are restricted */
    char zone[64];                                   /* a sixth word, or "" */
} fr_cron;

/* Refuses an expression that never matches, such as the 30th of February. */
FR_NODISCARD fr_code fr_cron_parse(const char *text, fr_cron *out, fr_error *err);
/* The first match later than `after`. Both are wall-clock times, counted as if in UTC. */
fr_micros fr_cron_next(const fr_cron *cron, fr_micros after);

#endif
