/* Holds the table in docs/incremental.md true: runs each example on a million rows, changes ten,
 * and checks its steps and how many rows it read. */
#include "support/plan_fixture.h"

#include "core/buffer.h"
#include "core/text.h"

enum { ORDERS = 1000000, CUSTOMERS = ORDERS / 10 };
enum { CONSTRUCT, EXAMPLE, STEPS, READS, MOST_ROWS, CELLS };

/* The last order of the first million is placed at PLAN_START. */
static const char *orders(fr_arena *arena, const char *ids, int raise) {
    return fr_sql_str(FR_SQL_NEW(
        arena,
        "SELECT id, id %% %d AS customer, (id * 37 %% 1000 + %d)::DECIMAL(10, 2) AS amount, "
        "(id %% 8)::DOUBLE AS weight, ['open', 'paid', 'sent'][1 + least(id %% 20, 2)] AS status, "
        "TIMESTAMP '2026-01-01' + to_seconds(id - %d) AS placed FROM %V AS ids(id)",
        CUSTOMERS, raise, ORDERS, ids));
}

/* Other orders each time, spread over the table, and all open. */
static void change_ten(store_fixture *f, fr_table *table, int turn) {
    int first = 20 * turn;
    const char *going =
        fr_arena_printf(f->arena, "id IN (FROM range(%d, %d, 170020))", first, ORDERS);
    const char *coming = fr_arena_printf(
        f->arena, "(FROM range(%d, 500000, 170020) UNION ALL FROM range(%d, %d, 20))", first,
        ORDERS + 1000 + 4 * first, ORDERS + 1080 + 4 * first);
    fr_point before = fr_table_point(table);
    store_write(f, table, going, orders(f->arena, coming, 1));
    assert_int_equal(fr_table_point(table).added - before.added, 7);
    assert_int_equal(fr_table_point(table).removed - before.removed, 6);
}

/* Cuts "| a | `b` |" in place. Returns false for any other line. */
static bool split_row(char *line, char **cells) {
    if (!fr_text_starts(line, "| ")) return false;
    char *next = line + 2;
    for (int i = 0; i < CELLS; i++) {
        char *end = strstr(next, " |");
        if (!end) return false;
        *end = '\0';
        cells[i] = next;
        next = end[2] ? end + 3 : end + 2;
    }
    if (cells[EXAMPLE][0] != '`') return false;
    cells[EXAMPLE]++;
    *strchr(cells[EXAMPLE], '`') = '\0';
    return true;
}

static void check_row(store_fixture *f, fr_table *table, char **cells, int turn) {
    kept_query *kept = plan_start(f, cells[EXAMPLE]);
    char *steps = cells[STEPS];
    for (char *comma; (comma = strchr(steps, ','));) memmove(comma, comma + 1, strlen(comma));
    if (strcmp(plan_explained(kept, "kind"), steps) != 0)
        fail_msg("%s: the steps are %s", cells[CONSTRUCT], plan_explained(kept, "kind"));
    change_ten(f, table, turn);
    plan_refresh(kept, 10 * FR_SECOND);
    int64_t most = 0;
    int64_t read = kept->report.rows_read;
    if (fr_parse_int(cells[MOST_ROWS], &most)) {
        if (kept->facts->full_reason || kept->report.recomputed || read < 13 || read > most)
            fail_msg("%s: read %lld rows", cells[CONSTRUCT], (long long)read);
    } else {
        assert_string_equal(cells[MOST_ROWS], "all");
        assert_non_null(kept->facts->full_reason);
        assert_int_equal(read, fr_point_rows(fr_table_point(table)));
    }
    plan_stop(kept);
}

static void the_documented_costs_hold(void **state) {
    store_fixture *f = *state;
    const char *all = orders(f->arena, fr_arena_printf(f->arena, "range(%d)", ORDERS), 0);
    fr_table *table = store_make_table(f, "orders", all);
    store_write(f, table, NULL, all);
    const char *customers = fr_arena_printf(
        f->arena, "SELECT id, id %% 3 AS tier FROM range(%d) AS ids(id)", CUSTOMERS);
    store_write(f, store_make_table(f, "customers", customers), NULL, customers);

    fr_buffer file = {0};
    EXPECT_OK(fr_buffer_read_file(&file, FRESHET_SOURCE_DIR "/docs/incremental.md", 1 << 20,
                                  &unit_error));
    char *rest = fr_arena_strdup(f->arena, fr_buffer_str(&file));
    fr_buffer_free(&file);
    int checked = 0;
    for (char *line; (line = strsep(&rest, "\n"));) {
        char *cells[CELLS];
        if (split_row(line, cells)) check_row(f, table, cells, checked++);
    }
    assert_true(checked >= 20);
}

int main(void) {
    const struct CMUnitTest tests[] = {STORE_TEST(the_documented_costs_hold)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
