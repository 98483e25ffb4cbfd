#include "support/unit.h"

#include "cli/flags.h"
#include "cli/render.h"
#include "server/address.h"
#include "server/prometheus.h"
#include "server/result_json.h"

static void expect_text(const char *why, fr_buffer *got, const char *want) {
    if (strcmp(fr_buffer_str(got), want) != 0) fail_msg("%s: got %s", why, fr_buffer_str(got));
    fr_buffer_free(got);
}

static void cells_become_valid_json(void **state) {
    static const struct {
        const char *type, *text, *want;
    } cases[] = {
        {"DECIMAL(2,2)", "-.50", "-0.50"},
        {"DOUBLE", "1e+300", "1e+300"},
        {"DOUBLE", "-nan", "\"NaN\""},
        {"FLOAT", "-inf", "\"-Infinity\""},
        {"VARCHAR", "true", "\"true\""},
        {"DECIMAL(2,2)[]", "[.5, NaN]", "[0.5,\"NaN\"]"},
        {"JSON", " {\"a, ]\\\"\" :\r\n [1 , ] , }\n", "{\"a, ]\\\"\":[1]}"},
    };
    for (size_t i = 0; i < FR_COUNT(cases); i++) {
        fr_buffer got = {0};
        fr_cell cell = {cases[i].text, strlen(cases[i].text)};
        fr_json_add_cell(&got, cell, fr_json_kind_of(cases[i].type));
        expect_text(cases[i].text, &got, cases[i].want);
    }
}

static void text_cannot_steer_a_terminal(void **state) {
    static const struct {
        const char *why, *text, *want;
        size_t width;
    } cases[] = {
        {"wide", "漢😀", "漢😀", 4},
        {"combining accent", "e\xCC\x81", "e\xCC\x81", 1},
        {"escape and return", "\033]0;\r", "\\u001b]0;\\r", 11},
        {"eight-bit control", "\xC2\x9B", "\\u009b", 6},
        {"line separator", "\xE2\x80\xA8", "\\u2028", 6},
        {"not UTF-8", "\x9B", "\\x9b", 4},
    };
    for (size_t i = 0; i < FR_COUNT(cases); i++) {
        fr_buffer got = {0};
        fr_add_printable(&got, cases[i].text, strlen(cases[i].text), "");
        assert_int_equal(fr_text_width(got.data, got.size), cases[i].width);
        expect_text(cases[i].why, &got, cases[i].want);
    }
}

static void a_terminal_gets_records_when_it_is_narrow(void **state) {
    fr_field fields[] = {{"id", "INTEGER"}, {"note", "VARCHAR"}};
    fr_cell cells[] = {{"7", 1}, {"two\nlines\a", 10}};
    fr_rows rows = {.fields = {fields, 2}, .count = 1, .cells = {cells, 2}};
    fr_terminal terminal = {.attached = true, .columns = 80};
    fr_buffer got = {0};
    fr_render(&got, NULL, &terminal, FR_RENDER_TABLE, &rows);
    expect_text("wide", &got, " id | note\n----+-------------\n  7 | two\n    | lines\\u0007\n");
    terminal.columns = 14;
    fr_render(&got, NULL, &terminal, FR_RENDER_TABLE, &rows);
    expect_text("tight", &got, "id|note\n--+-----------\n 7|two\n  |lines\\u0007\n");
    terminal.columns = 13;
    fr_render(&got, NULL, &terminal, FR_RENDER_TABLE, &rows);
    expect_text("narrow", &got, "Row 1\n id   | 7\n note | two\n      | lines\\u0007\n");
    fr_render(&got, NULL, &terminal, FR_RENDER_CSV, &rows);
    expect_text("csv", &got, "id,note\n7,\"two\nlines\\u0007\"\n");
}

static void a_histogram_is_cumulative_and_its_labels_are_escaped(void **state) {
    fr_buffer got = {0};
    fr_exposition page = {.out = &got, .family = "h"};
    fr_prom_histogram(&page, FR_LABELS("t", "\"\n\xFF"), (double[]){0.5}, (int64_t[]){2, 3}, 1,
                      9.25);
#define LABEL "{t=\"\\\"\\n\uFFFD\""
    expect_text("histogram", &got,
                "h_bucket" LABEL ",le=\"0.5\"} 2\nh_bucket" LABEL ",le=\"+Inf\"} 5\n"
                "h_sum" LABEL "} 9.250000\nh_count" LABEL "} 5\n");
}

static void only_this_machine_is_loopback(void **state) {
    static const struct {
        const char *text;
        bool loopback;
    } cases[] = {
        {"LocalHost:80", true},
        {"127.9.9.9", true},
        {"[::1]:8470", true},
        {"localhost.test", false},
        {"127.0.0.1.test:1", false},
        {"0.0.0.0:1", false},
        {"[::1", false},
        {"localhost:80@a.test", false},
        {"localhost:65536", false},
    };
    for (size_t i = 0; i < FR_COUNT(cases); i++) {
        fr_address address;
        bool got = fr_address_split(cases[i].text, &address) && fr_host_is_loopback(address.host);
        if (got != cases[i].loopback) fail_msg("%s", cases[i].text);
    }
}

static void a_variable_may_hold_a_list(void **state) {
    setenv("FRESHET_ALLOW_PATH", "/a::/b c:", 1);
    setenv("FRESHET_ALLOW_HOST", "overridden", 1);
    const char *const words[] = {"x", "--allow-host=h", "--timeout", "90", "--", "--data", NULL};
    fr_args args;
    EXPECT_OK(fr_args_parse(NULL, words, *state, &args, &unit_error));
    fr_strings paths = fr_args_all(&args, "allow-path");
    assert_int_equal(paths.count, 2);
    assert_string_equal(paths.items[1], "/b c");
    assert_int_equal(fr_args_all(&args, "allow-host").count, 1);
    assert_int_equal(fr_args_number(&args, "timeout"), 90 * FR_SECOND);
    assert_int_equal(args.operands.count, 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cells_become_valid_json),
        cmocka_unit_test(text_cannot_steer_a_terminal),
        cmocka_unit_test(a_terminal_gets_records_when_it_is_narrow),
        cmocka_unit_test(a_histogram_is_cumulative_and_its_labels_are_escaped),
        cmocka_unit_test(only_this_machine_is_loopback),
        ARENA_TEST(a_variable_may_hold_a_list),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
