#include "language/cron.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>
#include <time.h>

#include "core/text.h"

static const char *const cron_hint =
    "Give minute, hour, day of the month, month and day of the week, as in 'CRON 0 * * * *'.";

typedef struct cron_field {
    const char *name;
    int lowest, highest;
    const char *words; /* three letters for each value, from the lowest */
} cron_field;

static const cron_field fields[] = {
    {"minute", 0, 59, ""},
    {"hour", 0, 23, ""},
    {"day of the month", 1, 31, ""},
    {"month", 1, 12, "janfebmaraprmayjunjulaugsepoctnovdec"},
    {"day of the week", 0, 7, "sunmontuewedthufrisat"},
};

static bool read_number(const char **at, int *out) {
    if (!isdigit((unsigned char)**at)) return false;
    for (*out = 0; isdigit((unsigned char)**at) && *out < 1000; (*at)++)
        *out = *out * 10 + (**at - '0');
    return true;
}

static bool read_value(const cron_field *field, const char **at, int *out) {
    for (size_t i = 0; i < strlen(field->words) / 3; i++) {
        if (strncasecmp(*at, field->words + 3 * i, 3) != 0) continue;
        *at += 3;
        *out = field->lowest + (int)i;
        return true;
    }
    return read_number(at, out) && *out >= field->lowest && *out <= field->highest;
}

static bool read_range(const cron_field *field, const char **at, uint64_t *bits) {
    int first = field->lowest, last = field->highest, step = 1;
    if (**at == '*' || **at == '?') {
        (*at)++;
    } else {
        if (!read_value(field, at, &first)) return false;
        if (**at == '-') {
            (*at)++;
            if (!read_value(field, at, &last)) return false;
            if (last == 0 && field->highest == 7 && first > 0) last = 7; /* FRI-SUN */
        } else if (**at != '/') {
            last = first;
        }
    }
    if (**at == '/') {
        (*at)++;
        if (!read_number(at, &step) || step == 0 || step > field->highest) return false;
    }
    for (int value = first; value <= last; value += step) *bits |= UINT64_C(1) << value;
    return first <= last;
}

static bool read_field(const cron_field *field, const char *at, const char *end, uint64_t *bits) {
    while (read_range(field, &at, bits)) {
        if (at == end) return true;
        if (*at++ != ',') return false;
    }
    return false;
}

static bool has(uint64_t bits, int value) {
    return (bits >> value) & 1;
}

static bool can_match(const fr_cron *cron) {
    static const int longest[] = {31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    for (int month = 1; month <= 12; month++)
        if (has(cron->months, month) && (cron->days << (63 - longest[month - 1])) != 0) return true;
    return cron->either_day;
}

fr_code fr_cron_parse(const char *text, fr_cron *out, fr_error *err) {
    *out = (fr_cron){.either_day = true};
    uint64_t *bits[] = {&out->minutes, &out->hours, &out->days, &out->months, &out->weekdays};
    const char *at = text + strspn(text, " \t");
    for (size_t i = 0; i < FR_COUNT(fields); i++) {
        const cron_field *field = &fields[i];
        size_t size = strcspn(at, " \t");
        if (size == 0)
            return fr_fail(err, FR_E_SYNTAX, cron_hint, "the CRON expression '%s' has no %s", text,
                           field->name);
        if (!read_field(field, at, at + size, bits[i]))
            return fr_fail(err, FR_E_SYNTAX, cron_hint,
                           "'%.*s' is not a valid %s: values go from %d to %d", (int)size, at,
                           field->name, field->lowest, field->highest);
        bool is_day = bits[i] == &out->days || bits[i] == &out->weekdays;
        if (is_day && (*at == '*' || *at == '?')) out->either_day = false;
        at += size + strspn(at + size, " \t");
    }
    if (has(out->weekdays, 7)) out->weekdays |= 1;

    size_t size = strcspn(at, " \t");
    bool more = at[size + strspn(at + size, " \t")] != '\0';
    if (more || size >= sizeof out->zone || (size > 0 && !isalpha((unsigned char)*at)))
        return fr_fail(err, FR_E_SYNTAX, cron_hint,
                       "the CRON expression '%s' has more than five fields and a time zone", text);
    memcpy(out->zone, at, size);
    if (!can_match(out))
        return fr_fail(err, FR_E_INVALID, "Check the day of the month against the month.",
                       "the CRON expression '%s' never matches", text);
    return FR_OK;
}

fr_micros fr_cron_next(const fr_cron *cron, fr_micros after) {
    fr_micros next = (after / FR_MINUTE + 1) * FR_MINUTE;
    for (;;) {
        time_t seconds = (time_t)(next / FR_SECOND);
        struct tm civil;
        gmtime_r(&seconds, &civil);
        bool day = has(cron->days, civil.tm_mday), weekday = has(cron->weekdays, civil.tm_wday);
        bool today = cron->either_day ? day || weekday : day && weekday;
        if (!today || !has(cron->months, civil.tm_mon + 1))
            next = (next / FR_DAY + 1) * FR_DAY;
        else if (!has(cron->hours, civil.tm_hour))
            next = (next / FR_HOUR + 1) * FR_HOUR;
        else if (!has(cron->minutes, civil.tm_min))
            next += FR_MINUTE;
        else
            return next;
    }
}
