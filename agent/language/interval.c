#include "language/interval.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "core/text.h"

static const char *const period_hint =
    "Write a number and a unit from MILLISECOND to WEEK, as in 10 SECONDS or '1 minute'.";
static const char *const digits = "0123456789.";
#define LONGEST (36500 * FR_DAY)

static const struct {
    const char *name, *phrases;
    fr_micros size;
    char before; /* what precedes this field in '1 23:59:59' */
} units[] = {
    {"week", "WEEK|WEEKS", 7 * FR_DAY, 0},
    {"day", "DAY|DAYS", FR_DAY, 0},
    {"hour", "HOUR|HOURS", FR_HOUR, ' '},
    {"minute", "MINUTE|MINUTES", FR_MINUTE, ':'},
    {"second", "SECOND|SECONDS", FR_SECOND, ':'},
    {"millisecond", "MILLISECOND|MILLISECONDS", FR_MILLISECOND, 0},
};

/* Adds `size` characters of digits, times `unit`, to *total. */
static bool add_term(const char *number, size_t size, const char *unit, fr_micros *total) {
    char term[64];
    bool weeks = fr_name_equal(unit, "week") || fr_name_equal(unit, "weeks");
    if (size == 0 || size + strlen(unit) + 2 > sizeof term) return false;
    memcpy(term, number, size);
    term[size] = ' ';
    fr_text_copy(term + size + 1, sizeof term - size - 1, weeks ? "d" : unit);
    fr_micros length = 0;
    if (!fr_parse_duration(term, &length)) return false;
    *total += weeks ? 7 * length : length;
    return *total <= LONGEST;
}

bool fr_interval_from_text(const char *text, fr_micros *out) {
    *out = 0;
    text += strspn(text, " ");
    do {
        size_t size = strspn(text, digits), letters = 0;
        const char *word = text + size + strspn(text + size, " ");
        char unit[16] = {0};
        for (; isalpha((unsigned char)word[letters]) && letters + 1 < sizeof unit; letters++)
            unit[letters] = word[letters];
        if (letters == 0 || !add_term(text, size, unit, out)) return false;
        text = word + letters + strspn(word + letters, " ");
    } while (*text);
    return true;
}

/* The index of the unit that is next, or -1. */
static int read_unit(fr_parser *parser) {
    for (int i = 0; i < (int)FR_COUNT(units); i++) {
        if (!fr_accept(parser, units[i].phrases)) continue;
        if (fr_peek(parser, "(") && parser->at[1].kind == FR_TOKEN_NUMBER)
            fr_parse_bracketed(parser, "a precision");
        return i;
    }
    return -1;
}

static bool read_fields(const char *text, int first, int last, fr_micros *out) {
    text += strspn(text, " ");
    for (int i = first; i <= last; i++) {
        if (i > first && (!units[i].before || *text++ != units[i].before)) return false;
        size_t size = strspn(text, digits);
        fr_micros earlier = *out;
        if (!add_term(text, size, units[i].name, out)) return false;
        if (i > first && *out - earlier >= units[i - 1].size) return false;
        text += size;
    }
    return first <= last && text[strspn(text, " ")] == '\0';
}

fr_micros fr_parse_length(fr_parser *parser) {
    if (fr_peek(parser, "INTERVAL")) parser->at++;
    const fr_token *start = parser->at;
    const char *value = fr_parse_value(parser, "a length of time, such as 1 MINUTE");
    fr_micros period = 0;
    bool valid = fr_interval_from_text(value, &period);
    if (!valid && !value[strspn(value, "0123456789.: ")]) {
        fr_refuse(parser, "MONTH|MONTHS|QUARTER|YEAR|YEARS", "a period of months or years",
                  "Their length varies: give a number of days.");
        int first = read_unit(parser);
        int last = first >= 0 && fr_accept(parser, "TO") ? read_unit(parser) : first;
        if (last < 0 && start->kind == FR_TOKEN_NUMBER) fr_parse_unexpected(parser, NULL);
        period = 0;
        valid = last >= 0 && read_fields(value, first, last, &period);
    }
    if (!valid)
        fr_parse_fail(parser, FR_E_INVALID, start->pos, period_hint, "%s is not a length of time",
                      fr_parsed_since(parser, start).text);
    return period;
}

fr_micros fr_parse_period(fr_parser *parser) {
    const fr_token *start = parser->at + fr_peek(parser, "INTERVAL");
    fr_micros period = fr_parse_length(parser);
    if (!parser->failed && period < FR_SHORTEST_PERIOD)
        fr_parse_fail(parser, FR_E_INVALID, start->pos, "Give 100 milliseconds or more.",
                      "%s is too short", fr_parsed_since(parser, start).text);
    return period;
}

const char *fr_interval_text(fr_arena *arena, fr_micros length) {
    size_t i = 1;
    while (i + 1 < FR_COUNT(units) && length % units[i].size != 0) i++;
    int64_t count = length / units[i].size;
    return fr_arena_printf(arena, "%" PRId64 " %s%s", count, units[i].name, count == 1 ? "" : "s");
}
