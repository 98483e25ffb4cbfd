#include "core/clock.h"

#include "core/text.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* Of fr_now() over slow_clock(). It only grows, so fr_now() is never slower than that. */
static _Atomic fr_micros lead = INT64_MIN;

static fr_micros read_clock(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * FR_SECOND + time.tv_nsec / 1000;
}

static struct timespec to_timespec(fr_micros time) {
    return (struct timespec){.tv_sec = time / FR_SECOND, .tv_nsec = time % FR_SECOND * 1000};
}

static fr_micros slow_clock(void) {
    return fr_monotonic() * 9 / 10;
}

static fr_micros now_not_before(fr_micros floor) {
    fr_micros slow = slow_clock(), seen = atomic_load(&lead);
    while (seen < floor - slow && !atomic_compare_exchange_weak(&lead, &seen, floor - slow))
        continue;
    return slow + FR_MAX(seen, floor - slow);
}

void fr_clock_not_before(fr_micros floor) {
    now_not_before(floor);
}

fr_micros fr_now(void) {
    return now_not_before(fr_machine_time());
}

fr_micros fr_machine_time(void) {
    return read_clock(CLOCK_REALTIME);
}

fr_micros fr_monotonic(void) {
    return read_clock(CLOCK_MONOTONIC);
}

void fr_sleep(fr_micros duration) {
    struct timespec left = to_timespec(FR_MAX(duration, 0));
    while (nanosleep(&left, &left) != 0 && errno == EINTR) continue;
}

bool fr_cond_wait_for(pthread_cond_t *cond, pthread_mutex_t *mutex, fr_micros longest) {
    longest = FR_MAX(FR_MIN(longest, FR_DAY), 0);
#ifdef __GLIBC__
    struct timespec until = to_timespec(fr_monotonic() + longest);
    return pthread_cond_clockwait(cond, mutex, CLOCK_MONOTONIC, &until) == 0;
#else
    struct timespec until = to_timespec(fr_machine_time() + longest);
    return pthread_cond_timedwait(cond, mutex, &until) == 0;
#endif
}

static const struct {
    fr_micros size;
    const char *names[6]; /* the first is the one that we print */
} units[] = {
    {FR_DAY, {"d", "day", "days"}},
    {FR_HOUR, {"h", "hour", "hours"}},
    {FR_MINUTE, {"min", "m", "mins", "minute", "minutes"}},
    {FR_SECOND, {"s", "sec", "secs", "second", "seconds"}},
    {FR_MILLISECOND, {"ms", "", "milli", "millis", "millisecond", "milliseconds"}},
};

bool fr_parse_duration(const char *text, fr_micros *out) {
    text += strspn(text, " ");
    if (!isdigit((unsigned char)*text)) return false;
    char *unit = NULL;
    double count = strtod(text, &unit);
    if (unit != text + strspn(text, "0123456789.")) return false;
    unit += strspn(unit, " ");
    for (size_t u = 0; u < FR_COUNT(units); u++) {
        for (size_t n = 0; n < FR_COUNT(units[u].names); n++) {
            double micros = count * (double)units[u].size;
            /* A thousand years, so that adding it to an instant cannot overflow. */
            if (!fr_name_equal(unit, units[u].names[n]) || micros > 365e3 * FR_DAY) continue;
            *out = llround(micros);
            return true;
        }
    }
    return false;
}

fr_time_text fr_format_duration(fr_micros duration) {
    size_t u = 0;
    while (u + 1 < FR_COUNT(units) && llabs(duration) < units[u].size) u++;
    double count = round((double)duration / (double)units[u].size * 10) / 10;
    fr_time_text out;
    snprintf(out.text, sizeof out.text, "%g %s", count, units[u].names[0]);
    return out;
}

fr_time_text fr_format_instant(fr_micros instant) {
    fr_micros fraction = (instant % FR_SECOND + FR_SECOND) % FR_SECOND;
    time_t seconds = (instant - fraction) / FR_SECOND;
    struct tm parts = {0};
    gmtime_r(&seconds, &parts);
    fr_time_text out;
    size_t size = strftime(out.text, sizeof out.text, "%Y-%m-%dT%H:%M:%S", &parts);
    snprintf(out.text + size, sizeof out.text - size, ".%03dZ", (int)(fraction / FR_MILLISECOND));
    return out;
}
