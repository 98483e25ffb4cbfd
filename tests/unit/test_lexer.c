#include "support/unit.h"

#include "language/lexer.h"

/* Each token as a letter for its kind and its text, with | between them. */
static const char *spelled(fr_arena *arena, const char *text) {
    fr_tokens tokens;
    EXPECT_OK(fr_lex(text, arena, &tokens, &unit_error));
    const char *all = "";
    for (size_t i = 0; i + 1 < tokens.count; i++)
        all = fr_arena_printf(arena, "%s%s%c:%s", all, i ? "|" : "",
                              "-wqsbnpvo"[tokens.items[i].kind], tokens.items[i].text);
    return all;
}

static void tokens_end_where_duckdb_ends_them(void **state) {
    static const char *const cases[][2] = {
        {"订单.a$1", "w:订单|o:.|w:a$1"},
        {"a\xc2\xa0z", "w:a|w:z"},
        {"\"a\"\"b\" `c``d`", "q:a\"b|q:c`d"},
        {"'it''s\\' x", "s:it's\\|w:x"},
        {"e'a\\'\\n\\x41\\101\\q'", "s:a'\nAAq"},
        {"'a' -- it's\n 'b' 'c'", "s:ab|s:c"},
        {"$$a'$$ $t$$$;$t$", "s:a'|s:$$;"},
        {"x'41' n'é'", "b:x'41'|s:é"},
        {"1_000 .5 1.e+2 1e 0x1", "n:1_000|n:.5|n:1.e+2|n:1|w:e|n:0|w:x1"},
        {"1 /* a /* b */ ; */ +--c\r2", "n:1|o:+|n:2"},
        {"? ?2 $1 $name ${A:-b c}", "p:?|p:?2|p:$1|p:$name|v:A:-b c"},
        {"a<b<c>>::d->>e", "w:a|o:<|w:b|o:<|w:c|o:>|o:>|o:::|w:d|o:->>|w:e"},
    };
    for (size_t i = 0; i < FR_COUNT(cases); i++)
        assert_string_equal(spelled(*state, cases[i][0]), cases[i][1]);
}

static void broken_text_is_refused_at_its_start(void **state) {
    static const char *const cases[][2] = {
        {"a 'b", "never closed"},      {"a \"b", "never closed"}, {"a /* /* */", "never closed"},
        {"a $x$ $y$", "never closed"}, {"a ${b", "never closed"}, {"a e'\\", "never closed"},
        {"a '\xff'", "UTF-8"},         {"a e'\\0'", "zero byte"}, {"a ``", "cannot be empty"},
    };
    fr_tokens tokens;
    for (size_t i = 0; i < FR_COUNT(cases); i++) {
        EXPECT_ERROR(fr_lex(cases[i][0], *state, &tokens, &unit_error), FR_E_SYNTAX, cases[i][1]);
        assert_int_equal(unit_error.sql_pos, 2);
    }
}

static void columns_count_characters(void **state) {
    fr_place place = fr_text_place("a\r\né订 x\r\nb", 9);
    assert_int_equal(place.line, 2);
    assert_int_equal(place.column, 4);
    assert_int_equal(place.line_start, 3);
    assert_int_equal(place.line_end, 10);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ARENA_TEST(tokens_end_where_duckdb_ends_them),
        ARENA_TEST(broken_text_is_refused_at_its_start),
        cmocka_unit_test(columns_count_characters),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
