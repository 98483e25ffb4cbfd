/* Window functions, LIMIT and DISTINCT ON. Over rows that change, Flink has only ROW_NUMBER() with
 * a bound, so each is made of that, or of a GROUP BY that is joined back. */
#include "binder/functions.h"
#include "flink/printer.h"

#include <inttypes.h>

/* Rows with a column for each key. */
typedef struct sorted {
    fr_flink_rows rows;
    fr_cols partition, keys; /* `keys` has the partition's too */
    fr_strings order;
} sorted;

static void add_order(fr_flink_printer *p, sorted *s, fr_flink_items *items, const char *type,
                      const char *value, const fr_sort_key *key) {
    fr_col *col = fr_flink_add(p, items, "order", type, value);
    FR_PUSH(p->arena, s->keys, col);
    FR_PUSH(p->arena, s->order,
            FR_TEXT(p, "%s%s NULLS %s", fr_flink_column(p, col), key->descending ? " DESC" : "",
                    key->nulls_first ? "FIRST" : "LAST"));
}

static sorted sort(fr_flink_printer *p, fr_flink_rows rows, const fr_exprs *partition,
                   const fr_sort_keys *order, const fr_flink_rows *domain) {
    sorted s = {0};
    fr_flink_items items = fr_flink_pass(p, &rows.columns);
    if (domain) FR_PUSH(p->arena, s.partition, domain->columns.items[domain->columns.count - 1]);
    FR_EACH (key, *partition) {
        const char *type = fr_flink_type_of(p, *key), *value = fr_flink_value(p, &rows, *key, type);
        const char *canonical = fr_flink_canonical(p, value, type);
        bool is_ready = (*key)->col && canonical == value;
        fr_cols_add(p->arena, &s.partition,
                    is_ready ? (*key)->col : fr_flink_add(p, &items, "part", type, canonical));
    }
    FR_EACH (col, s.partition) FR_PUSH(p->arena, s.keys, *col);
    FR_EACH (key, *order) {
        const char *type = fr_flink_type_of(p, key->expr);
        const char *value = fr_flink_value(p, &rows, key->expr, type);
        if (order->count == 1 && key->expr->col && fr_flink_follows_time(p, key->expr->col)) {
            FR_PUSH(p->arena, s.keys, key->expr->col);
            FR_PUSH(p->arena, s.order, FR_TEXT(p, "%s%s", value, key->descending ? " DESC" : ""));
            continue;
        }
        if (fr_type_is_nested(type))
            fr_flink_refuse(p, "Sort by its parts.", "sorting by a %s", type);
        if (fr_flink_is(type, "float")) {
            const char *is_nan = fr_flink_is_nan(p, value);
            add_order(p, &s, &items, "BOOLEAN", is_nan, key);
            value = FR_TEXT(p, "CAST(CASE WHEN %s OR %s = 0 THEN 0 ELSE %s END AS %s)", is_nan,
                            value, value, fr_flink_type(p, type));
        }
        add_order(p, &s, &items, type, value, key);
    }
    s.rows = fr_flink_project(p, &items, rows.from);
    return s;
}

/* Any order will do, but Flink needs one. */
static sorted sort_somehow(fr_flink_printer *p, fr_flink_rows rows, const fr_exprs *partition,
                           const fr_sort_keys *order, const fr_flink_rows *domain) {
    if (order->count > 0) return sort(p, rows, partition, order, domain);
    fr_sort_keys all = {0};
    FR_EACH (col, rows.columns)
        if (!fr_type_is_nested((*col)->type))
            FR_PUSH(p->arena, all, {fr_expr_column(p->algebra, *col)});
    if (all.count == 0) fr_flink_refuse(p, "Give it an ORDER BY.", "picking rows in no order");
    return sort(p, rows, partition, &all, domain);
}

/* Each partition's first rows, with their numbers in `place`. */
static fr_flink_rows first_rows(fr_flink_printer *p, const sorted *s, fr_col *place, int64_t most) {
    fr_flink_items items = fr_flink_pass(p, &s->rows.columns);
    const char *by = s->partition.count
                         ? FR_TEXT(p, "PARTITION BY %s ", fr_flink_column_list(p, &s->partition))
                         : "";
    FR_PUSH(p->arena, items,
            {place, FR_TEXT(p, "ROW_NUMBER() OVER (%sORDER BY %s)", by,
                            fr_flink_join(p->arena, &s->order, ", "))});
    fr_flink_rows rows = fr_flink_project(p, &items, s->rows.from);
    const char *number = fr_flink_column(p, place);
    rows = fr_flink_where(p, rows, FR_TEXT(p, "%s <= %" PRId64, number, most));
    return fr_flink_named(p, rows);
}

/* Flink's top-N keeps wrong rows if it learns of a lower bound, and cannot be planned under any
 * other test of the number. No test passes down through an UNNEST. */
static fr_flink_rows numbered_rows(fr_flink_printer *p, const sorted *s, fr_col *place,
                                   int64_t most) {
    const char *from = first_rows(p, s, place, most).from;
    if (most > 1)
        from = FR_TEXT(p, "%s CROSS JOIN UNNEST(ARRAY[%s]) AS places (place)", from,
                       fr_flink_column(p, place));
    fr_flink_items items = fr_flink_pass(p, &s->rows.columns);
    FR_PUSH(p->arena, items,
            {place, most > 1 ? "place" : fr_flink_opaque(p, "CAST(1 AS BIGINT)", "BIGINT")});
    return fr_flink_project(p, &items, from);
}

/* Gives each row the `value` of the one row of `groups` that has its `keys`. */
static fr_flink_rows join_back(fr_flink_printer *p, fr_flink_rows rows, const fr_cols *keys,
                               fr_flink_rows groups, fr_col *value) {
    const char *key = fr_flink_key_of(p, keys);
    fr_flink_items items = {0};
    FR_PUSH(p->arena, items, {value});
    fr_col *found = fr_flink_add(p, &items, "key", "VARCHAR", key);
    return fr_flink_join_rows(p, rows, "INNER", fr_flink_project(p, &items, groups.from),
                              FR_TEXT(p, "%s = %s", key, fr_flink_column(p, found)));
}

/* A key's rank is the number of its first row, and its dense rank its number among the keys. */
static fr_flink_rows rank(fr_flink_printer *p, const sorted *s, const fr_def *def, int64_t most) {
    sorted keys = *s;
    if (!fr_text_equal(def->expr->text, "rank")) {
        keys.rows = fr_flink_distinct(p, s->rows, &s->keys);
        return join_back(p, s->rows, &s->keys, numbered_rows(p, &keys, def->col, most), def->col);
    }
    fr_flink_items items = fr_flink_pass(p, &s->keys);
    keys.rows = fr_flink_project(p, &items, s->rows.from);
    fr_col *place = fr_col_new(p->algebra, "place", "BIGINT");
    fr_def least = {def->col, fr_expr_new(p->algebra, FR_EXPR_AGGREGATE, "min",
                                          fr_expr_column(p->algebra, place), NULL)};
    fr_flink_rows ranks =
        fr_flink_group(p, first_rows(p, &keys, place, most), &items, &(fr_defs){&least, 1}, NULL);
    return join_back(p, s->rows, &s->keys, ranks, def->col);
}

static bool sees_whole_partition(const fr_window *window) {
    const fr_frame *frame = &window->frame;
    if (frame->exclude || frame->start != FR_BOUND_UNBOUNDED) return false;
    return frame->end == FR_BOUND_UNBOUNDED ||
           (frame->end == FR_BOUND_CURRENT_ROW && frame->unit != FR_FRAME_ROWS &&
            !window->order.count);
}

static fr_flink_rows window_function(fr_flink_printer *p, fr_flink_rows rows, fr_def *def,
                                     int64_t most, const fr_flink_rows *domain) {
    const fr_expr *call = def->expr;
    const fr_window *window = call->window;
    if (call->pos >= 0) p->pos = call->pos;
    if (fr_text_equal(call->text, "row_number") && call->order.count == 0) {
        sorted s = sort_somehow(p, rows, &window->partition, &window->order, domain);
        return numbered_rows(p, &s, def->col, most);
    }
    if (fr_function_is_among(call->text, "rank dense_rank rank_dense ") &&
        window->order.count > 0 && call->order.count == 0) {
        sorted s = sort(p, rows, &window->partition, &window->order, domain);
        return rank(p, &s, def, most);
    }
    if (fr_function_classify(call->text) != FR_FUNCTION_AGGREGATE ||
        !sees_whole_partition(window)) {
        fr_flink_refuse(p,
                        "Flink can keep row_number, rank, dense_rank, and an aggregate of a whole "
                        "partition. Work this out in a view over the served table.",
                        "%s() OVER this window", call->text);
        return rows;
    }
    sorted s = sort(p, rows, &window->partition, &(fr_sort_keys){0}, domain);
    fr_flink_items keys = fr_flink_pass(p, &s.keys);
    return join_back(p, s.rows, &s.keys, fr_flink_group(p, s.rows, &keys, &(fr_defs){def, 1}, NULL),
                     def->col);
}

static fr_flink_rows windows(fr_flink_printer *p, const fr_rel *rel, fr_flink_rows rows,
                             const fr_flink_rows *domain) {
    fr_defs needed = {0};
    FR_EACH (def, rel->defs)
        if (fr_flink_needs(p, def->col)) FR_PUSH(p->arena, needed, *def);
    if (rel->timing && rel->defs.count > 0)
        fr_flink_refuse(p, FR_KEEP_IT_HERE, "an OVER window that waits for the watermark");
    FR_EACH (def, needed) {
        bool is_last = def == &needed.items[needed.count - 1]; /* the others need every row */
        int64_t most = is_last && def->col->id < p->known ? p->most_rank[def->col->id] : 0;
        fr_cols columns = {0};
        FR_EACH (col, rows.columns) FR_PUSH(p->arena, columns, *col);
        FR_PUSH(p->arena, columns, def->col);
        rows = window_function(p, rows, def, most ? most : INT32_MAX, domain);
        rows = fr_flink_named(p, (fr_flink_rows){rows.from, columns});
    }
    return rows;
}

static int64_t count_of(fr_flink_printer *p, const fr_expr *expr, int64_t otherwise) {
    int64_t count = otherwise;
    if (expr && (!fr_flink_whole_number(p, expr, &count) || count < 0 || count > INT32_MAX))
        fr_flink_refuse(p, "Give a whole number under two billion.", "this LIMIT or OFFSET");
    return p->refused ? 0 : count;
}

fr_flink_rows fr_flink_ranked(fr_flink_printer *p, fr_rel *rel, const fr_flink_rows *domain) {
    fr_flink_rows rows = fr_flink_rel(p, rel->inputs.items[0], domain);
    if (rel->kind == FR_REL_WINDOW) return windows(p, rel, rows, domain);
    int64_t count = count_of(p, rel->limit, rel->kind == FR_REL_LIMIT ? INT32_MAX : 1);
    int64_t skipped = count_of(p, rel->offset, 0);
    if (count == 0) return fr_flink_where(p, rows, "FALSE");
    sorted s = sort_somehow(p, rows, &rel->on, &rel->order, domain);
    fr_col *place = fr_col_new(p->algebra, "place", "BIGINT");
    int64_t most = FR_MIN(count + skipped, INT32_MAX);
    fr_flink_rows first = (skipped ? numbered_rows : first_rows)(p, &s, place, most);
    if (skipped)
        first = fr_flink_where(p, first,
                               FR_TEXT(p, "%s > %" PRId64, fr_flink_column(p, place), skipped));
    return (fr_flink_rows){first.from, rows.columns};
}
