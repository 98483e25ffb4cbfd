#include "core/calendar.h"

#include "core/clock.h"
#include "core/number.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

/* Years are counted from March, so that a leap day is the last of its year. */
enum { DAYS_IN_400_YEARS = 146097, DAYS_BEFORE_1970 = 719468 };

bool fr_days_of_date(int year, int month, int day, int64_t *days) {
    static const uint8_t lengths[] = {31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    if (year < 0 || month < 1 || month > 12 || day < 1 || day > lengths[month - 1]) return false;
    if (month == 2 && day == 29 && (year % 4 != 0 || (year % 100 == 0 && year % 400 != 0)))
        return false;
    unsigned years = (unsigned)(year + 400 - (month <= 2));
    unsigned months = (unsigned)(month <= 2 ? month + 9 : month - 3);
    unsigned before = years * 365 + years / 4 - years / 100 + years / 400 + (153 * months + 2) / 5;
    *days = (int64_t)before + day - 1 - DAYS_IN_400_YEARS - DAYS_BEFORE_1970;
    return true;
}

static void add_date(fr_buffer *buffer, int64_t days) {
    days += DAYS_BEFORE_1970;
    int64_t era = days / DAYS_IN_400_YEARS - (days % DAYS_IN_400_YEARS < 0);
    int64_t of_era = days - era * DAYS_IN_400_YEARS;
    int64_t year = (of_era - of_era / 1460 + of_era / 36524 - of_era / 146096) / 365;
    int of_year = (int)(of_era - (year * 365 + year / 4 - year / 100));
    int months = (5 * of_year + 2) / 153;
    fr_buffer_printf(buffer, "%04" PRId64 "-%02d-%02d", era * 400 + year + (months >= 10),
                     months < 10 ? months + 3 : months - 9, of_year - (153 * months + 2) / 5 + 1);
}

typedef struct scanner {
    const char *at, *end;
} scanner;

static inline bool take(scanner *text, char byte) {
    if (text->at == text->end || *text->at != byte) return false;
    text->at++;
    return true;
}

static inline bool take_two_digits(scanner *text, int *out) {
    if (text->end - text->at < 2 || !fr_is_digit(text->at[0]) || !fr_is_digit(text->at[1]))
        return false;
    *out = (text->at[0] - '0') * 10 + (text->at[1] - '0');
    text->at += 2;
    return true;
}

static bool take_word(scanner *text, const char *word) {
    size_t size = strlen(word);
    if ((size_t)(text->end - text->at) < size || strncasecmp(text->at, word, size) != 0)
        return false;
    text->at += size;
    return true;
}

static bool take_date(scanner *text, int64_t *days) {
    int century = 0;
    int year = 0;
    int month = 0;
    int day = 0;
    return take_two_digits(text, &century) && take_two_digits(text, &year) && take(text, '-') &&
           take_two_digits(text, &month) && take(text, '-') && take_two_digits(text, &day) &&
           fr_days_of_date(century * 100 + year, month, day, days);
}

/* What follows the hour: ":MM[:SS[.fraction]]". */
static bool take_minutes(scanner *text, int64_t *nanos) {
    int minute = 0;
    int second = 0;
    if (!take(text, ':') || !take_two_digits(text, &minute) || minute > 59) return false;
    bool has_second = take(text, ':');
    if (has_second && (!take_two_digits(text, &second) || second > 59)) return false;
    *nanos = (minute * 60 + second) * FR_NANOS_A_SECOND;
    if (!has_second || (!take(text, '.') && !take(text, ','))) return true;
    const char *first = text->at;
    uint32_t worth = FR_NANOS_A_SECOND / 10;
    for (; text->at < text->end && fr_is_digit(*text->at); worth /= 10)
        *nanos += (int64_t)worth * (*text->at++ - '0');
    return text->at > first;
}

static bool take_zone(scanner *text, int32_t *offset) {
    take(text, ' ');
    if (take(text, 'Z') || take(text, 'z')) return true;
    bool named = take_word(text, "UTC") || take_word(text, "GMT");
    bool west = take(text, '-');
    if (!west && !take(text, '+')) return named;
    int hours = 0;
    int minutes = 0;
    if (!take_two_digits(text, &hours) || hours > 18) return false;
    if ((take(text, ':') || text->at < text->end) &&
        (!take_two_digits(text, &minutes) || minutes > 59))
        return false;
    *offset = (hours * 60 + minutes) * (west ? -60 : 60);
    return true;
}

bool fr_civil_time_parse(fr_bytes bytes, fr_civil_time *out) {
    if (bytes.size < 5) return false;
    scanner text = {bytes.data, bytes.data + bytes.size};
    *out = (fr_civil_time){.has_date = bytes.data[2] != ':'};
    if (out->has_date) {
        if (!take_date(&text, &out->days)) return false;
        if (text.at == text.end) return true;
        if (!take(&text, ' ') && !take(&text, 'T') && !take(&text, 't')) return false;
    }
    int hour = 0;
    if (!take_two_digits(&text, &hour) || hour > 23 || !take_minutes(&text, &out->nanos))
        return false;
    out->nanos += 3600 * FR_NANOS_A_SECOND * hour;
    out->has_time = true;
    out->has_zone = text.at < text.end;
    return !out->has_zone || (take_zone(&text, &out->utc_offset) && text.at == text.end);
}

fr_civil_time fr_civil_time_of(int64_t count, int64_t unit) {
    int64_t a_day = FR_NANOS_A_DAY / unit;
    int64_t rest = count % a_day;
    return (fr_civil_time){
        .days = count / a_day - (rest < 0),
        .nanos = (rest < 0 ? rest + a_day : rest) * unit,
        .has_date = true,
        .has_time = unit < FR_NANOS_A_DAY,
    };
}

void fr_buffer_civil_time(fr_buffer *buffer, const fr_civil_time *time) {
    if (time->has_date) add_date(buffer, time->days);
    if (!time->has_time) return;
    int seconds = (int)(time->nanos / FR_NANOS_A_SECOND);
    fr_buffer_printf(buffer, "%s%02d:%02d:%02d", time->has_date ? " " : "", seconds / 3600,
                     seconds / 60 % 60, seconds % 60);
    int fraction = (int)(time->nanos % FR_NANOS_A_SECOND);
    int digits = 9;
    for (; fraction > 0 && fraction % 10 == 0; digits--) fraction /= 10;
    if (fraction > 0) fr_buffer_printf(buffer, ".%0*d", digits, fraction);
    if (!time->has_zone) return;
    int minutes = (time->utc_offset < 0 ? -time->utc_offset : time->utc_offset) / 60;
    if (minutes == 0)
        fr_buffer_char(buffer, 'Z');
    else
        fr_buffer_printf(buffer, "%c%02d:%02d", time->utc_offset < 0 ? '-' : '+', minutes / 60,
                         minutes % 60);
}

enum { MONTHS, DAYS, MICROS, INTERVAL_PARTS };
static const struct interval_unit {
    const char *word; /* its first letter is ISO 8601's */
    int part;
    int64_t worth;
} interval_units[] = {
    {"year", MONTHS, 12},
    {"month", MONTHS, 1},
    {"mon", MONTHS, 1},
    {"week", DAYS, 7},
    {"day", DAYS, 1},
    {"hour", MICROS, FR_HOUR},
    {"minute", MICROS, FR_MINUTE},
    {"second", MICROS, FR_SECOND},
};

static bool take_unit(scanner *text, bool iso, bool after_t, const struct interval_unit **out) {
    for (size_t i = 0; i < FR_COUNT(interval_units); i++) {
        *out = &interval_units[i];
        if (iso && after_t == ((*out)->part == MICROS) && take(text, (char)((*out)->word[0] - 32)))
            return true;
        if (!iso && take_word(text, (*out)->word)) {
            take_word(text, "s");
            return true;
        }
    }
    return false;
}

static bool take_amount(scanner *text, bool iso, bool after_t, fr_int128 parts[INTERVAL_PARTS]) {
    const char *first = text->at;
    while (text->at < text->end && *text->at && strchr("+-.0123456789", *text->at)) text->at++;
    fr_number number;
    fr_int128 millionths = 0;
    bool exact = false;
    if (!fr_number_parse((fr_bytes){first, (size_t)(text->at - first)}, &number) ||
        !fr_number_scaled(&number, 6, &millionths, &exact) || millionths != (int64_t)millionths)
        return false;
    int64_t nanos = 0;
    if (!iso && text->at < text->end && *text->at == ':') {
        if (number.exponent != 0 || !take_minutes(text, &nanos)) return false;
        parts[MICROS] += millionths * 3600 + (number.negative ? -nanos : nanos) / 1000;
        return true;
    }
    const struct interval_unit *unit = NULL;
    if (!iso) take(text, ' ');
    if (!take_unit(text, iso, after_t, &unit)) return false;
    parts[unit->part] += millionths * unit->worth / 1000000;
    return millionths * unit->worth % 1000000 == 0;
}

bool fr_interval_parse(fr_bytes bytes, fr_interval *out) {
    if (bytes.size == 0) return false;
    scanner text = {bytes.data, bytes.data + bytes.size};
    fr_int128 parts[INTERVAL_PARTS] = {0};
    bool iso = take(&text, 'P');
    bool after_t = false;
    do {
        if (iso && !after_t) after_t = take(&text, 'T');
        if (!take_amount(&text, iso, after_t, parts)) return false;
        if (!iso) take(&text, ' ');
    } while (text.at < text.end);
    *out = (fr_interval){(int32_t)parts[MONTHS], (int32_t)parts[DAYS], (int64_t)parts[MICROS]};
    return out->months == parts[MONTHS] && out->days == parts[DAYS] && out->micros == parts[MICROS];
}
