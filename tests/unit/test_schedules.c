/* Periods, CRON expressions, staggering and queues. 2026-03-02 is a Monday. */
#include "support/store_fixture.h"

#include <time.h>

#include "language/cron.h"
#include "language/interval.h"
#include "refresh/queues.h"
#include "refresh/stagger.h"
#include "session/task_runner.h"

static fr_micros instant(const char *text) {
    struct tm parts = {0};
    assert_non_null(strptime(text, "%Y-%m-%d %H:%M", &parts));
    return timegm(&parts) * FR_SECOND;
}

static void tasks_are_due_when_their_cron_matches(void **state) {
    static const struct {
        const char *cron, *after, *want; /* in UTC */
    } cases[] = {
        {"* * * * *", "2026-03-02 10:00", "2026-03-02 10:01"},
        {"0 * * * *", "2026-03-02 10:00", "2026-03-02 11:00"},
        {"*/15 * * * *", "2026-03-02 10:46", "2026-03-02 11:00"},
        {"5/20 * * * *", "2026-03-02 10:26", "2026-03-02 10:45"},
        {"10-40/10,55 8 * * *", "2026-03-02 08:40", "2026-03-02 08:55"},
        {"30 9 * * MON-FRI", "2026-03-06 09:30", "2026-03-09 09:30"},
        {"0 0 * * 7", "2026-03-02 00:00", "2026-03-08 00:00"},
        {"0 0 * * fri-sun", "2026-03-07 00:00", "2026-03-08 00:00"},
        {"0 0 31 * *", "2026-03-31 00:00", "2026-05-31 00:00"},
        {"0 0 29 feb *", "2026-03-02 00:00", "2028-02-29 00:00"},
        {"59 23 31 12 *", "2026-12-31 23:59", "2027-12-31 23:59"},
        /* With both day fields restricted, either will do. */
        {"0 0 4 * FRI", "2026-03-02 00:00", "2026-03-04 00:00"},
        {"0 0 4 * FRI", "2026-03-04 00:00", "2026-03-06 00:00"},
        {"0 9 * * * Asia/Tokyo", "2026-03-02 00:00", "2026-03-03 00:00"},
        /* Berlin skips 02:00 to 03:00 on 29 March, and has that hour twice on 25 October. */
        {"30 2 * * * Europe/Berlin", "2026-03-28 01:30", "2026-03-29 01:30"},
        {"30 2 * * * Europe/Berlin", "2026-03-29 01:30", "2026-03-30 00:30"},
        {"30 2 * * * Europe/Berlin", "2026-10-25 01:30", "2026-10-26 01:30"},
    };
    store_fixture *f = *state;
    for (size_t i = 0; i < FR_COUNT(cases); i++) {
        fr_object task = {.schedule = {.kind = FR_SCHEDULE_CRON, .cron = cases[i].cron}};
        fr_micros due = 0;
        EXPECT_OK(fr_task_next_due(f->conn, &task, instant(cases[i].after), &due, &unit_error));
        if (due != instant(cases[i].want))
            fail_msg("%s after %s: got %s", cases[i].cron, cases[i].after,
                     fr_format_instant(due).text);
    }
}

static void missed_periods_are_skipped(void **state) {
    fr_object task = {.created_at = 7 * FR_SECOND,
                      .schedule = {.kind = FR_SCHEDULE_INTERVAL, .period = FR_MINUTE}};
    fr_micros due = 0;
    EXPECT_OK(fr_task_next_due(NULL, &task, 7 * FR_SECOND, &due, &unit_error));
    assert_int_equal(due, 67 * FR_SECOND);
    EXPECT_OK(fr_task_next_due(NULL, &task, 1000 * FR_SECOND, &due, &unit_error));
    assert_int_equal(due, 1027 * FR_SECOND);
}

static void wrong_cron_expressions_are_refused(void **state) {
    static const struct {
        const char *cron, *words;
    } cases[] = {
        {"", "has no minute"},
        {"* * * *", "has no day of the week"},
        {"60 * * * *", "'60' is not a valid minute"},
        {"* 24 * * *", "'24' is not a valid hour"},
        {"* * 0 * *", "'0' is not a valid day of the month"},
        {"* * * 13 *", "'13' is not a valid month"},
        {"* * * * MONDAY", "'MONDAY' is not a valid day of the week"},
        {"*/0 * * * *", "not a valid minute"},
        {"9-3 * * * *", "not a valid minute"},
        {"1, * * * *", "not a valid minute"},
        {"99999999999999999999 * * * *", "not a valid minute"},
        {"0 0 * * * *", "more than five fields"},
    };
    fr_cron cron;
    for (size_t i = 0; i < FR_COUNT(cases); i++)
        EXPECT_ERROR(fr_cron_parse(cases[i].cron, &cron, &unit_error), FR_E_SYNTAX, cases[i].words);
    EXPECT_ERROR(fr_cron_parse("0 0 30 2 *", &cron, &unit_error), FR_E_INVALID, "never matches");
}

static void periods_are_read_in_every_spelling(void **state) {
    static const struct {
        const char *text;
        fr_micros want; /* 0 if it is refused */
    } cases[] = {
        {"10 MINUTE", 600 * FR_SECOND},
        {"INTERVAL '2' hours", 7200 * FR_SECOND},
        {"\"60 SECOND\"", 60 * FR_SECOND},
        {"'1.5' SECOND(3)", 1500 * FR_MILLISECOND},
        {"100ms", 100 * FR_MILLISECOND},
        {"'1 hour 30 min'", 5400 * FR_SECOND},
        {"2 WEEKS", 1209600 * FR_SECOND},
        {"'1 23:59' DAY TO MINUTE", 172740 * FR_SECOND},
        {"'01:02:03.5' HOUR TO SECOND", 3723500 * FR_MILLISECOND},
        {"'1 24:00' DAY TO MINUTE", 0},
        {"'1:30' MINUTE", 0},
        {"'1' SECOND TO DAY", 0},
        {"'1 minute' MINUTE", 0},
        {"'-1 minute'", 0},
        {"'1 minute 5'", 0},
        {"'60'", 0},
        {"0 SECOND", 0},
        {"'99999999999999999999 days'", 0},
    };
    for (size_t i = 0; i < FR_COUNT(cases); i++) {
        fr_tokens tokens;
        EXPECT_OK(fr_lex(cases[i].text, *state, &tokens, &unit_error));
        fr_parser parser = fr_parser_start(cases[i].text, &tokens, *state, &unit_error);
        fr_micros period = fr_parse_period(&parser), again = 0;
        if (fr_parse_end(&parser) != FR_OK) period = 0;
        if (period != cases[i].want) fail_msg("%s: got %lld", cases[i].text, (long long)period);
        assert_true(fr_interval_from_text(fr_interval_text(*state, period), &again));
        assert_int_equal(again, period);
    }
}

static void tables_that_fall_due_together_are_spread(void **state) {
    fr_slot given[] = {
        {.at = 100, .earliest = 0, .work = 10, .place = 0},
        {.at = 100, .earliest = 0, .work = 20, .place = 1},
        {.at = 100, .earliest = 100, .work = 0, .place = 2}, /* it has nothing to do */
        {.at = 100, .earliest = 75, .work = 10, .place = 3},
        {.at = 95, .earliest = 0, .work = 10, .place = 4},
        {.at = 30, .earliest = 0, .work = 10, .place = 5},
        {.at = 500, .earliest = 0, .work = 10, .place = 6},
    };
    static const fr_micros by_place[] = {100, 80, 100, 75, 60, 30, 500};
    fr_slots slots = {.items = given, .count = FR_COUNT(given)};
    fr_stagger(&slots);
    FR_EACH (slot, slots) assert_int_equal(slot->at, by_place[slot->place]);
}

static void a_queue_is_full_when_it_is_both_long_and_slow(void **state) {
    fr_arena *arena = *state;
    fr_pool_queues queues = {0};
    for (int i = 0; i < FR_SHORT_QUEUE; i++) {
        assert_true(fr_queues_have_room(&queues, "slow", 100));
        fr_queues_add(&queues, arena, "slow", 1000);
        fr_queues_add(&queues, arena, "quick", 1);
    }
    assert_false(fr_queues_have_room(&queues, "slow", 100));
    assert_false(fr_queues_have_room(&queues, "SLOW", 100));
    assert_true(fr_queues_have_room(&queues, "quick", 100));
    assert_true(fr_queues_have_room(&queues, "unused", 100));
    fr_queues_add(&queues, arena, "quick", 100);
    assert_false(fr_queues_have_room(&queues, "quick", 100));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        STORE_TEST(tasks_are_due_when_their_cron_matches),
        cmocka_unit_test(missed_periods_are_skipped),
        cmocka_unit_test(wrong_cron_expressions_are_refused),
        cmocka_unit_test(tables_that_fall_due_together_are_spread),
        ARENA_TEST(a_queue_is_full_when_it_is_both_long_and_slow),
        ARENA_TEST(periods_are_read_in_every_spelling),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
