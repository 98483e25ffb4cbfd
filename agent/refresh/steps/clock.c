/* The clock as an input: finds the stored rows for which an expression may have changed only
 * because time has passed. Finding a few too many does no harm, since they cancel out. */
#include <string.h>

#include "refresh/steps/run.h"

typedef struct flip_search {
    fr_run *run;
    fr_narrowings ranges; /* each is a value between what the clock made before and makes now */
    fr_sql *others;       /* " OR ..." for each test that has to be tried on every row */
    fr_sql *constants;    /* " OR ..." for each value that depends on the clock alone */
} flip_search;

static bool reads_columns(fr_arena *arena, const fr_expr *expr) {
    fr_cols columns = {0};
    fr_expr_columns(arena, expr, &columns);
    return columns.count > 0;
}

static void add_difference(const flip_search *search, fr_sql *to, const fr_expr *expr) {
    const fr_run *run = search->run;
    FR_SQL(to, " OR %V IS DISTINCT FROM %V",
           fr_render_guarded(run->arena, expr, run->job->last_clock),
           fr_render_guarded(run->arena, expr, run->job->clock));
}

/* `value <compare> bound`, where only the bound reads the clock and only the value reads rows. */
static bool add_range(flip_search *search, fr_expr *value, const fr_expr *bound) {
    fr_run *run = search->run;
    fr_arena *arena = run->arena;
    if ((fr_expr_facts(value) & FR_FACT_CLOCK) || reads_columns(arena, bound)) return false;
    if (!(fr_expr_facts(bound) & FR_FACT_CLOCK)) return true;
    fr_rows found = {0};
    if (run->rc == FR_OK)
        run->rc =
            fr_conn_query(run->conn,
                          FR_SQL_NEW(arena,
                                     "SELECT old IS DISTINCT FROM new, old IS NULL OR new IS NULL, "
                                     "typeof(new), least(old, new)::VARCHAR, greatest(old, "
                                     "new)::VARCHAR FROM (SELECT %V AS old, %V AS new)",
                                     fr_render_guarded(arena, bound, run->job->last_clock),
                                     fr_render_guarded(arena, bound, run->job->clock)),
                          arena, &found, run->err);
    if (run->rc != FR_OK || !fr_rows_int(&found, 0, 0)) return true;
    /* A bound that is NULL at only one of the two times changes the answer for every row. */
    if (fr_rows_int(&found, 0, 1)) return false;
    const char *type = fr_rows_text(&found, 0, 2);
    const char *low = fr_rows_text(&found, 0, 3);
    const char *high = fr_rows_text(&found, 0, 4);
    fr_keys *keys = FR_ARENA_NEW(arena, fr_keys);
    fr_key_part from = {fr_sql_str(FR_SQL_NEW(arena, "CAST(%L AS %V)", low, type)), ">=", type};
    if (fr_type_is_instant(type)) {
        from.low = low;
        from.high = high;
    }
    FR_PUSH(arena, keys->parts, from);
    FR_PUSH(arena, keys->parts,
            (fr_key_part){fr_sql_str(FR_SQL_NEW(arena, "CAST(%L AS %V)", high, type)), "<="});
    fr_narrowing range = {keys};
    FR_PUSH(arena, range.values, value);
    FR_PUSH(arena, range.values, value);
    FR_PUSH(arena, search->ranges, range);
    return true;
}

static bool add_comparison(flip_search *search, fr_expr *a, fr_expr *b) {
    if (!((fr_expr_facts(a) | fr_expr_facts(b)) & FR_FACT_CLOCK)) return true;
    return add_range(search, a, b) || add_range(search, b, a);
}

static void find_tests(flip_search *search, const fr_expr *expr) {
    fr_arena *arena = search->run->arena;
    if (!(fr_expr_facts(expr) & FR_FACT_CLOCK)) return;
    fr_expr *const *args = expr->args.items;
    if (!reads_columns(arena, expr) && expr->kind != FR_EXPR_LAMBDA) {
        add_difference(search, search->constants, expr);
    } else if (expr->kind == FR_EXPR_COMPARE || expr->kind == FR_EXPR_BETWEEN) {
        bool ranged = true;
        for (size_t i = 1; i < expr->args.count; i++)
            ranged &= add_comparison(search, args[0], args[i]);
        if (!ranged) add_difference(search, search->others, expr);
    } else {
        FR_EACH (arg, expr->args) {
            if ((*arg)->kind != FR_EXPR_LAMBDA || !(fr_expr_facts(*arg) & FR_FACT_CLOCK)) continue;
            add_difference(search, search->others, expr);
            return;
        }
        FR_EACH (arg, expr->args) find_tests(search, *arg);
    }
}

static const fr_sql *range_test(fr_arena *arena, const fr_narrowing *range) {
    const fr_key_part *parts = range->keys->parts.items;
    return FR_SQL_NEW(arena, "%V BETWEEN %V AND %V",
                      fr_render_guarded(arena, range->values.items[0], 0), parts[0].value,
                      parts[1].value);
}

const fr_sql *fr_run_flipped_rows(fr_run *run, const fr_rel *rel, int64_t *count) {
    fr_arena *arena = run->arena;
    if (run->job->clock == run->job->last_clock) return NULL;
    flip_search search = {run, {0}, FR_SQL_NEW(arena, ""), FR_SQL_NEW(arena, "")};
    fr_expr_slots exprs = fr_rel_exprs(arena, rel);
    FR_EACH (slot, exprs) find_tests(&search, **slot);
    int64_t every_row = 0;
    if (search.constants->size > 0)
        fr_run_numbers(run, FR_SQL_NEW(arena, "SELECT false%S", search.constants), &every_row, 1);

    const fr_rel *input = rel->inputs.items[0];
    fr_cols columns = fr_rel_columns(arena, input);
    const fr_sql *rows = NULL;
    fr_sql *test = FR_SQL_NEW(arena, "%V", every_row ? "true" : "false");
    if (every_row || search.others->size > 0) {
        FR_SQL(test, "%S", search.others);
        FR_EACH (range, search.ranges) FR_SQL(test, " OR %S", range_test(arena, range));
        fr_staged all = fr_run_read(run, input, FR_PHASE_KEPT, &(fr_narrowings){0});
        fr_staged found =
            fr_run_stage(run, FR_SQL_NEW(arena, "SELECT %S FROM %S WHERE %S",
                                         fr_render_list(arena, &columns), all.relation, test));
        *count = found.count;
        rows = found.count > 0 ? found.relation : NULL;
    } else {
        /* One read for each range: DuckDB skips no row groups for an OR. */
        FR_EACH (range, search.ranges) {
            fr_staged found = fr_run_read_by(run, input, FR_PHASE_KEPT, *range);
            if (found.count == 0) continue;
            *count += found.count;
            rows = fr_render_union(arena, &columns, rows,
                                   FR_SQL_NEW(arena, "(SELECT * FROM %S WHERE (%S) IS NOT TRUE)",
                                              found.relation, test));
            FR_SQL(test, " OR %S", range_test(arena, range));
        }
    }
    if (rows) FR_PUSH(arena, run->notes, (fr_run_note){rel, .flipped = test});
    return rows;
}

const fr_sql *fr_run_rows_flipping(fr_run *run, fr_rel *rel, fr_expr *tests) {
    int64_t count = 0;
    if (!tests) return NULL;
    return fr_run_flipped_rows(run, fr_rel_filter(&run->algebra, rel, tests), &count);
}
