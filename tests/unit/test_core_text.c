#include "support/unit.h"

#include "core/buffer.h"
#include "core/clock.h"
#include "core/name_pattern.h"
#include "core/text.h"

static void durations_parse(void **state) {
    static const struct {
        const char *text;
        fr_micros want; /* -1 if it is refused */
    } cases[] = {
        {"7 d", 604800000000}, {"100ms", 100000},   {"1.5 HOURS", 5400000000},
        {"250", 250000},       {"1 min", 60000000}, {"", -1},
        {"-1 s", -1},          {"1e3 s", -1},       {"0x10 s", -1},
        {"1 month", -1},       {"999999999 d", -1},
    };
    for (size_t i = 0; i < FR_COUNT(cases); i++) {
        fr_micros got = 0;
        if (!fr_parse_duration(cases[i].text, &got)) got = -1;
        if (got != cases[i].want) fail_msg("%s: got %lld", cases[i].text, (long long)got);
    }
}

static void times_print(void **state) {
    assert_string_equal(fr_format_duration(90 * FR_SECOND).text, "1.5 min");
    assert_string_equal(fr_format_duration(250 * FR_MILLISECOND).text, "250 ms");
    assert_string_equal(fr_format_instant(FR_DAY + 5000).text, "1970-01-02T00:00:00.005Z");
    assert_string_equal(fr_format_instant(-1000).text, "1969-12-31T23:59:59.999Z");
}

static void sizes_parse(void **state) {
    int64_t bytes = 0;
    assert_true(fr_parse_bytes("1.5 GB", &bytes));
    assert_int_equal(bytes, 1610612736);
    assert_false(fr_parse_bytes("12 apples", &bytes));
    assert_false(fr_parse_bytes("99999999 TB", &bytes));
}

static void only_well_formed_utf8_passes(void **state) {
    static const struct {
        const char *why, *text;
        bool valid;
    } cases[] = {
        {"all lengths", "aé订😀", true},       {"overlong", "\xe0\x80\xaf", false},
        {"surrogate", "\xed\xa0\x80", false}, {"past U+10FFFF", "\xf4\x90\x80\x80", false},
        {"cut short", "\xe8\xae", false},     {"Latin-1", "caf\xe9!!", false},
    };
    for (size_t i = 0; i < FR_COUNT(cases); i++)
        if (fr_utf8_valid(cases[i].text, strlen(cases[i].text)) != cases[i].valid)
            fail_msg("%s", cases[i].why);
    char cut[6];
    fr_text_copy(cut, sizeof cut, "订单");
    assert_string_equal(cut, "订");
}

static void json_strings_are_escaped(void **state) {
    fr_buffer json = {0};
    fr_buffer_json_string(&json,
                          "\"\\\n\0\xff"
                          "é",
                          7);
    assert_string_equal(fr_buffer_str(&json), "\"\\\"\\\\\\n\\u0000\\ufffdé\"");
    fr_buffer_free(&json);
}

static void the_nearest_name_is_near(void **state) {
    static const char *const names[] = {"topic", "topic-pattern", "format"};
    static const char *const cases[][2] = {{"topci", "topic"},
                                           {"FORMAT", "format"},
                                           {"topic_pattern", "topic-pattern"},
                                           {"zebra", NULL}};
    for (size_t i = 0; i < FR_COUNT(cases); i++) {
        fr_nearest nearest = {.word = cases[i][0]};
        for (size_t n = 0; n < FR_COUNT(names); n++) fr_nearest_offer(&nearest, names[n]);
        if (!fr_text_equal(nearest.best, cases[i][1])) fail_msg("%s", cases[i][0]);
    }
}

static void an_error_can_be_built_from_itself(void **state) {
    fr_error err;
    fr_error_set(&err, FR_E_DATA, 3, "Mend it.", "bad %s", "pear");
    fr_error_set(&err, FR_E_BUSY, -1, err.hint, "%s, twice", err.message);
    assert_int_equal(fr_error_context(&err, "table %s", "t"), FR_E_BUSY);
    assert_string_equal(err.message, "table t: bad pear, twice");
    assert_string_equal(err.hint, "Mend it.");
    assert_true(err.retryable);
}

static void patterns_mean_what_they_do_in_java(void **state) {
    enum { REFUSED, MISSES, MATCHES };
    static const struct {
        const char *pattern, *name;
        int want;
    } cases[] = {
        {"log-\\d+", "log-12", MATCHES},
        {"log-\\d+", "log-d", MISSES},
        {"a|b", "ab", MISSES},
        {"(?:a\\s)+[\\w\\-]*", "a a x-1", MATCHES},
        {"[a\\-c]", "b", MISSES},
        {"[\\]x]+", "x]", MATCHES},
        {"a\\.b", "axb", MISSES},
        {"\\<a", "<a", MATCHES},
        {"(?i)a", "a", REFUSED},
        {"(a)\\1", "aa", REFUSED},
        {"\\D", "D", REFUSED},
        {"a\\", "a", REFUSED},
        {"((a{99}){99}){99}", "", REFUSED},
    };
    for (size_t i = 0; i < FR_COUNT(cases); i++) {
        regex_t compiled;
        int got = REFUSED;
        if (fr_name_pattern_compile(cases[i].pattern, &compiled)) {
            got = regexec(&compiled, cases[i].name, 0, NULL, 0) == 0 ? MATCHES : MISSES;
            regfree(&compiled);
        }
        if (got != cases[i].want)
            fail_msg("%s on %s: got %d", cases[i].pattern, cases[i].name, got);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(durations_parse),
        cmocka_unit_test(times_print),
        cmocka_unit_test(patterns_mean_what_they_do_in_java),
        cmocka_unit_test(sizes_parse),
        cmocka_unit_test(only_well_formed_utf8_passes),
        cmocka_unit_test(json_strings_are_escaped),
        cmocka_unit_test(the_nearest_name_is_near),
        cmocka_unit_test(an_error_can_be_built_from_itself),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
