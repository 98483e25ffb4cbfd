#include "core/spelling.h"

#include "core/calendar.h"
#include "core/number.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#define NO_BREAK_SPACE "\xC2\xA0"
#define NARROW_SPACE "\xE2\x80\xAF"
enum { LONGEST_TEXT = 64 };

fr_bytes fr_bytes_trim(fr_bytes text) {
    while (text.size > 0) {
        const char *last = text.data + text.size - 1;
        bool wide = text.size >= 2;
        if (*text.data == ' ' || *text.data == '\t')
            text = (fr_bytes){text.data + 1, text.size - 1};
        else if (*last == ' ' || *last == '\t')
            text.size--;
        else if (wide && memcmp(text.data, NO_BREAK_SPACE, 2) == 0)
            text = (fr_bytes){text.data + 2, text.size - 2};
        else if (wide && memcmp(last - 1, NO_BREAK_SPACE, 2) == 0)
            text.size -= 2;
        else
            break;
    }
    return text;
}

/* Copies the text with its typographic spaces, minus signs and apostrophes as ASCII, and a NUL. */
static bool make_plain(fr_bytes text, char out[LONGEST_TEXT + 1]) {
    static const char *const plain[][2] = {{NO_BREAK_SPACE, " "},
                                           {NARROW_SPACE, " "},
                                           {"\xE2\x80\x89", " "},
                                           {"\xE2\x88\x92", "-"},
                                           {"\xE2\x80\x99", "'"}};
    if (text.size == 0 || text.size > LONGEST_TEXT || memchr(text.data, 0, text.size)) return false;
    for (size_t at = 0; at < text.size; at++, out++) {
        *out = text.data[at];
        /* U+FF01 to U+FF3F, the full-width digits and marks of East Asian keyboards. */
        if (text.size - at >= 3 && memcmp(text.data + at, "\xEF\xBC", 2) == 0 &&
            (unsigned char)text.data[at + 2] > 0x80 && (unsigned char)text.data[at + 2] < 0xC0) {
            at += 2;
            *out = (char)((unsigned char)text.data[at] - 0x60);
        }
        for (size_t i = 0; (unsigned char)*out >= 0x80 && i < FR_COUNT(plain); i++) {
            size_t size = strlen(plain[i][0]);
            if (text.size - at < size || memcmp(text.data + at, plain[i][0], size) != 0) continue;
            *out = *plain[i][1];
            at += size - 1;
        }
    }
    *out = '\0';
    return true;
}

static size_t count_digits(const char *text) {
    size_t count = 0;
    while (fr_is_digit(text[count])) count++;
    return count;
}

/* Reads a number with `mark` before its fraction. Groups have three digits, or two as in India. */
static bool read_number(const char *text, char mark, fr_respelt *out) {
    out->size = 0;
    if (*text == '-' || *text == '+') out->text[out->size++] = *text++;
    size_t group = count_digits(text);
    char separator = text[group];
    bool grouped = separator && separator != mark && strchr(",. '", separator);
    if (grouped && (group < 1 || group > 3 || *text == '0')) return false;
    for (;;) {
        memcpy(out->text + out->size, text, group);
        out->size += group;
        text += group;
        if (!grouped || *text != separator) break;
        group = count_digits(++text);
        if (group != 3 && (group != 2 || separator != ',' || text[2] != ',')) return false;
    }
    if (*text == mark) {
        out->text[out->size++] = '.';
        text++;
    }
    if (strpbrk(text, ".,")) return false;
    memcpy(out->text + out->size, text, strlen(text));
    out->size += strlen(text);
    fr_number number;
    return fr_number_parse((fr_bytes){out->text, out->size}, &number);
}

/* Chooses between two readings, where habit 1 gives the first and habit 2 the second. */
static fr_spelling choose(const fr_respelt readings[2], const bool possible[2], int *habit,
                          fr_respelt *out) {
    if (!possible[0] && !possible[1]) return FR_SPELT_BADLY;
    bool both = possible[0] && possible[1];
    bool alike = both && readings[0].size == readings[1].size &&
                 memcmp(readings[0].text, readings[1].text, readings[0].size) == 0;
    if (*habit == 0 && both && !alike) return FR_SPELT_AMBIGUOUSLY;
    if (*habit == 0 && !both) *habit = possible[0] ? 1 : 2;
    int chosen = *habit == 2;
    if (!possible[chosen]) return FR_SPELT_AGAINST_HABIT;
    *out = readings[chosen];
    return FR_SPELT_WELL;
}

/* Accountants write -12 as (12), and some systems as 12-. */
static void move_minus_first(char *text) {
    size_t size = strlen(text);
    if (text[0] == '(' && text[size - 1] == ')')
        text[size - 1] = '\0';
    else if (text[size - 1] == '-')
        memmove(text + 1, text, size - 1);
    else
        return;
    text[0] = '-';
}

fr_spelling fr_respell_number(fr_bytes text, fr_decimal_mark *habit, fr_respelt *out) {
    char plain[LONGEST_TEXT + 1] = "";
    if (!make_plain(text, plain)) return FR_SPELT_BADLY;
    move_minus_first(plain);
    fr_respelt readings[2];
    bool possible[2] = {read_number(plain, '.', &readings[0]),
                        read_number(plain, ',', &readings[1])};
    int known = (int)*habit;
    fr_spelling spelling = choose(readings, possible, &known, out);
    *habit = (fr_decimal_mark)known;
    return spelling;
}

static size_t count_letters(const char *text) {
    size_t count = 0;
    while ((unsigned char)((text[count] | 0x20) - 'a') < 26) count++;
    return count;
}

/* The place, from 1, of the name that `word` is, or is short for; else 0. */
static int find_name(const char *word, size_t size, const char *const *names, size_t count) {
    for (size_t i = 0; size >= 3 && i < count; i++)
        if (strncasecmp(word, names[i], size) == 0) return (int)i + 1;
    return 0;
}

static int take_number(const char **text, size_t digits) {
    int value = 0;
    for (; digits > 0; digits--) value = value * 10 + (*(*text)++ - '0');
    return value;
}

typedef struct date_part {
    int value;
    size_t digits; /* 0 for a month's name */
} date_part;

static bool take_date_part(const char **text, date_part *part) {
    static const char *const months[] = {"january",   "february", "march",    "april",
                                         "may",       "june",     "july",     "august",
                                         "september", "october",  "november", "december"};
    static const char *const ordinals[] = {"st", "nd", "rd", "th"};
    part->digits = count_digits(*text);
    if (part->digits == 0) {
        size_t size = count_letters(*text);
        part->value = find_name(*text, size, months, FR_COUNT(months));
        *text += size;
        return part->value > 0;
    }
    if (part->digits > 4 || part->digits == 3) return false;
    part->value = take_number(text, part->digits);
    for (size_t i = 0; i < FR_COUNT(ordinals); i++)
        if (count_letters(*text) == 2 && strncasecmp(*text, ordinals[i], 2) == 0) *text += 2;
    return true;
}

static bool take_date_parts(const char **text, date_part parts[3]) {
    static const char *const weekdays[] = {"monday", "tuesday",  "wednesday", "thursday",
                                           "friday", "saturday", "sunday"};
    size_t letters = count_letters(*text);
    if (find_name(*text, letters, weekdays, FR_COUNT(weekdays)))
        *text += letters + strspn(*text + letters, "., ");
    if (count_digits(*text) == 8) {
        for (size_t i = 0; i < 3; i++) {
            parts[i].digits = i == 0 ? 4 : 2;
            parts[i].value = take_number(text, parts[i].digits);
        }
        return true;
    }
    for (size_t i = 0; i < 3; i++) {
        if (i > 0) *text += strspn(*text, "-/., ");
        if (!take_date_part(text, &parts[i])) return false;
    }
    return true;
}

/* Writes "HH:MM" and all that follows it. */
static bool respell_clock(const char *text, char *out, size_t room) {
    size_t digits = count_digits(text);
    if (digits < 1 || digits > 2 || text[digits] != ':') return false;
    int hour = take_number(&text, digits);
    int size = (int)strspn(text, ":.,0123456789");
    const char *rest = text + size;
    const char *word = rest + (*rest == ' ');
    bool afternoon = (*word | 0x20) == 'p';
    if (afternoon || (*word | 0x20) == 'a') {
        size_t ending = strncasecmp(word + 1, ".m.", 3) == 0 ? 3 : (word[1] | 0x20) == 'm';
        if (ending == 0 || hour < 1 || hour > 12) return false;
        hour = hour % 12 + (afternoon ? 12 : 0);
        rest = word + 1 + ending;
    }
    return (size_t)snprintf(out, room, "%02d%.*s%s", hour, size, text, rest) < room;
}

static bool write_time(date_part year, date_part month, date_part day, const char *clock,
                       fr_respelt *out) {
    if (year.digits != 4 || month.digits > 2 || day.digits == 0 || day.digits > 2) return false;
    out->size = (size_t)snprintf(out->text, sizeof out->text, "%04d-%02d-%02d%s%s", year.value,
                                 month.value, day.value, *clock ? " " : "", clock);
    fr_civil_time time;
    return out->size < sizeof out->text &&
           fr_civil_time_parse((fr_bytes){out->text, out->size}, &time);
}

fr_spelling fr_respell_time(fr_bytes bytes, fr_date_order *habit, fr_respelt *out) {
    char plain[LONGEST_TEXT + 1] = "";
    if (!make_plain(bytes, plain)) return FR_SPELT_BADLY;
    if (respell_clock(plain, out->text, sizeof out->text)) {
        out->size = strlen(out->text);
        return FR_SPELT_WELL;
    }
    const char *text = plain;
    date_part parts[3];
    char clock[LONGEST_TEXT + 2] = "";
    if (!take_date_parts(&text, parts)) return FR_SPELT_BADLY;
    if (*text && !respell_clock(text + strspn(text, "T, "), clock, sizeof clock))
        return FR_SPELT_BADLY;
    if (parts[0].digits == 4)
        return write_time(parts[0], parts[1], parts[2], clock, out) ? FR_SPELT_WELL
                                                                    : FR_SPELT_BADLY;

    fr_respelt readings[2];
    bool possible[2] = {write_time(parts[2], parts[1], parts[0], clock, &readings[0]),
                        write_time(parts[2], parts[0], parts[1], clock, &readings[1])};
    bool named_month = parts[0].digits == 0 || parts[1].digits == 0;
    int known = named_month ? 0 : (int)*habit;
    fr_spelling spelling = choose(readings, possible, &known, out);
    if (!named_month) *habit = (fr_date_order)known;
    return spelling;
}
