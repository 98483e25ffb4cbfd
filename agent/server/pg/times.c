/* Dates, times and intervals. PostgreSQL counts from the year 2000, and puts BC last. */
#include "core/clock.h"
#include "core/number.h"
#include "core/text.h"
#include "server/pg/values.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define SECONDS_BEFORE_2000 INT64_C(946684800)
#define ERA " (BC)"
enum { SECONDS_A_DAY = 86400, FRACTION_DIGITS = 6 };

/* Reads a number, and the mark after it if there is that one. */
static int64_t take_number(const char **at, char mark) {
    char *end = NULL;
    int64_t number = strtoll(*at, &end, 10);
    *at = end + (mark && *end == mark);
    return number;
}

/* HH[:MM[:SS[.fraction]]], with a sign for the whole. */
static fr_int128 take_clock(const char **at) {
    bool negative = **at == '-';
    *at += **at == '-' || **at == '+';
    fr_int128 micros = 0;
    for (int64_t unit = 3600 * FR_SECOND; unit >= FR_SECOND; unit /= 60) {
        micros += (fr_int128)take_number(at, 0) * unit;
        if (**at != ':') break;
        (*at)++;
    }
    *at += **at == '.';
    for (int64_t unit = FR_SECOND / 10; fr_is_digit(**at); unit /= 10)
        micros += unit * (*(*at)++ - '0');
    return negative ? -micros : micros;
}

static int64_t take_days(const char **at) {
    struct tm date = {0};
    int64_t year = take_number(at, '-');
    date.tm_mon = (int)take_number(at, '-') - 1;
    date.tm_mday = (int)take_number(at, 0);
    if (fr_text_starts(*at, ERA)) {
        year = 1 - year;
        *at += strlen(ERA);
    }
    *at += **at == ' ';
    date.tm_year = (int)(year - 1900);
    return (timegm(&date) - SECONDS_BEFORE_2000) / SECONDS_A_DAY;
}

bool fr_pg_encode_time(const fr_pg_scalar *type, fr_bytes text, bool binary, fr_buffer *out) {
    const char *at = text.data, *era = strstr(at, ERA);
    size_t size = FR_MIN((size_t)type->size, sizeof(int64_t));
    if (!binary && era) fr_buffer_printf(out, "%.*s%s BC", (int)(era - at), at, era + strlen(ERA));
    if (!binary && !era) fr_buffer_text(out, at);
    if (!binary) return true;
    if (strstr(at, "infinity")) {
        int64_t most = size == 4 ? INT32_MAX : INT64_MAX;
        fr_pg_add_int(out, *at == '-' ? -most - 1 : most, size);
        return true;
    }
    bool has_date = type->kind != FR_PG_TIME && type->kind != FR_PG_TIMETZ;
    fr_int128 value = has_date ? take_days(&at) : 0, east = 0;
    if (type->kind != FR_PG_DATE) value = value * FR_DAY + take_clock(&at);
    if (*at) east = take_clock(&at);
    if (type->kind == FR_PG_TIMESTAMPTZ) value -= east;
    fr_pg_add_int(out, (int64_t)value, size);
    if (type->kind == FR_PG_TIMETZ) fr_pg_add_int(out, (int64_t)(-east / FR_SECOND), 4);
    return value > (size == 4 ? INT32_MIN : INT64_MIN);
}

static void add_clock(fr_buffer *out, uint64_t micros) {
    uint64_t seconds = micros / FR_SECOND, fraction = micros % FR_SECOND;
    int digits = FRACTION_DIGITS;
    fr_buffer_printf(out, "%02" PRIu64 ":%02d:%02d", seconds / 3600, (int)(seconds / 60 % 60),
                     (int)(seconds % 60));
    for (; fraction > 0 && fraction % 10 == 0; digits--) fraction /= 10;
    if (fraction > 0) fr_buffer_printf(out, ".%0*d", digits, (int)fraction);
}

static uint64_t magnitude(int64_t number) {
    return number < 0 ? 0 - (uint64_t)number : (uint64_t)number;
}

static bool add_date(fr_buffer *out, int64_t days) {
    time_t seconds = days * SECONDS_A_DAY + SECONDS_BEFORE_2000;
    struct tm date;
    if (!gmtime_r(&seconds, &date)) return false;
    int year = date.tm_year + 1900;
    fr_buffer_printf(out, "%04d-%02d-%02d%s", year > 0 ? year : 1 - year, date.tm_mon + 1,
                     date.tm_mday, year > 0 ? "" : ERA);
    return true;
}

static void move_era(fr_bytes sent, fr_buffer *out) {
    bool is_early = sent.size > 3 && memcmp(sent.data + sent.size - 3, " BC", 3) == 0;
    size_t size = sent.size - (is_early ? 3 : 0), date = 0;
    while (date < size && sent.data[date] != ' ') date++;
    fr_buffer_add(out, sent.data, date);
    if (is_early) fr_buffer_text(out, ERA);
    fr_buffer_add(out, sent.data + date, size - date);
}

bool fr_pg_decode_time(const fr_pg_scalar *type, fr_bytes sent, bool binary, fr_buffer *out) {
    if (!binary) {
        move_era(sent, out);
        return true;
    }
    if (sent.size != (size_t)type->size) return false;
    fr_pg_reader reader = {sent};
    int64_t value = fr_pg_take_int(&reader, FR_MIN(sent.size, sizeof value));
    if (type->kind == FR_PG_TIME || type->kind == FR_PG_TIMETZ) {
        int64_t west = fr_pg_take_int(&reader, reader.rest.size);
        add_clock(out, (uint64_t)value);
        if (type->kind == FR_PG_TIMETZ) fr_buffer_char(out, west > 0 ? '-' : '+');
        if (type->kind == FR_PG_TIMETZ) add_clock(out, magnitude(west) * FR_SECOND);
        return value >= 0 && value <= FR_DAY;
    }
    int64_t most = type->kind == FR_PG_DATE ? INT32_MAX : INT64_MAX;
    if (value == most || value == -most - 1) {
        fr_buffer_text(out, value < 0 ? "-infinity" : "infinity");
        return true;
    }
    if (type->kind == FR_PG_DATE) return add_date(out, value);
    int64_t clock = value % FR_DAY;
    if (!add_date(out, value / FR_DAY - (clock < 0))) return false;
    fr_buffer_char(out, ' ');
    add_clock(out, (uint64_t)(clock < 0 ? clock + FR_DAY : clock));
    if (type->kind == FR_PG_TIMESTAMPTZ) fr_buffer_text(out, "+00");
    return true;
}

/* The engine writes [N years] [N months] [N days] [clock]. */
static fr_interval read_interval(const char *at) {
    fr_interval interval = {0};
    while (*at) {
        if (at[strcspn(at, " :")] == ':') {
            interval.micros = (int64_t)take_clock(&at);
            break;
        }
        int32_t count = (int32_t)take_number(&at, ' ');
        if (*at == 'd')
            interval.days = count;
        else
            interval.months += *at == 'y' ? 12 * count : count;
        at += strcspn(at, " ");
        at += *at == ' ';
    }
    return interval;
}

bool fr_pg_encode_interval(const fr_pg_scalar *type, fr_bytes text, bool binary, fr_buffer *out) {
    (void)type;
    fr_interval interval = read_interval(text.data);
    if (binary) {
        fr_pg_add_int(out, interval.micros, 8);
        fr_pg_add_int(out, interval.days, 4);
        fr_pg_add_int(out, interval.months, 4);
        return true;
    }
    static const char *const units[] = {"year", "mon", "day"};
    const int32_t counts[] = {interval.months / 12, interval.months % 12, interval.days};
    size_t start = out->size;
    bool after_negative = false; /* then a positive part says so */
    for (size_t i = 0; i < FR_COUNT(units); i++) {
        if (counts[i] == 0) continue;
        fr_buffer_printf(out, "%s%s%d %s%s", out->size > start ? " " : "",
                         after_negative && counts[i] > 0 ? "+" : "", counts[i], units[i],
                         counts[i] == 1 ? "" : "s");
        after_negative = counts[i] < 0;
    }
    if (interval.micros == 0 && out->size > start) return true;
    fr_buffer_printf(out, "%s%s", out->size > start ? " " : "",
                     interval.micros < 0 ? "-"
                     : after_negative    ? "+"
                                         : "");
    add_clock(out, magnitude(interval.micros));
    return true;
}

bool fr_pg_decode_interval(const fr_pg_scalar *type, fr_bytes sent, bool binary, fr_buffer *out) {
    if (!binary) { /* the engine reads all of PostgreSQL's spelling but the plus sign */
        for (size_t i = 0; i < sent.size; i++)
            if (sent.data[i] != '+') fr_buffer_char(out, sent.data[i]);
        return true;
    }
    fr_pg_reader reader = {sent};
    int64_t micros = fr_pg_take_int(&reader, 8), days = fr_pg_take_int(&reader, 4);
    fr_buffer_printf(out, "%" PRId64 " months %" PRId64 " days %" PRId64 " microseconds",
                     fr_pg_take_int(&reader, 4), days, micros);
    return sent.size == (size_t)type->size;
}
