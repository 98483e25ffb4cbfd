/* Time. Every instant and duration in freshet is in microseconds; instants count from 1970 UTC. */
#ifndef FR_CORE_CLOCK_H
#define FR_CORE_CLOCK_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

typedef int64_t fr_micros;
#define FR_MILLISECOND INT64_C(1000)
#define FR_SECOND INT64_C(1000000)
#define FR_MINUTE (60 * FR_SECOND)
#define FR_HOUR (60 * FR_MINUTE)
#define FR_DAY (24 * FR_HOUR)

/* The time of day. It neither goes back nor stands still: if the machine's clock is set back, this
 * runs on at nine tenths of the speed until they meet. */
fr_micros fr_now(void);
/* The machine's clock as it is, to compare with times that others wrote, such as a file's. */
fr_micros fr_machine_time(void);
/* Keeps fr_now() from returning less than `floor`, such as a time stored before a restart. */
void fr_clock_not_before(fr_micros floor);
/* For measuring and for deadlines; its zero means nothing. */
fr_micros fr_monotonic(void);
void fr_sleep(fr_micros duration);
/* Waits for a signal on `cond`, for `longest` at most. Returns false if the time ran out. */
bool fr_cond_wait_for(pthread_cond_t *cond, pthread_mutex_t *mutex, fr_micros longest);

static inline double fr_seconds(fr_micros duration) {
    return (double)duration / FR_SECOND;
}

/* "7 d", "100ms", "1.5 hours", "2 SECONDS". A bare number is milliseconds, as in Flink. */
bool fr_parse_duration(const char *text, fr_micros *out);

typedef struct fr_time_text {
    char text[40];
} fr_time_text;
fr_time_text fr_format_duration(fr_micros duration); /* "250 ms", "1.5 s", "3 min", "7 d" */
fr_time_text fr_format_instant(fr_micros instant);   /* "2026-01-02T03:04:05.678Z" */

#endif
