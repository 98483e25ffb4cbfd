/* GROUP BY, and our aggregates in Flink's SQL. */
#include "binder/functions.h"
#include "flink/printer.h"

#include <inttypes.h>
#include <string.h>

#define WHERE(test) "CASE WHEN " test " THEN # END"
#define IS_NAN "CAST(# AS STRING) = 'NaN'"
#define A_NAN "MAX(" WHERE(IS_NAN) ")"
#define NUMBERS WHERE("CAST(# AS STRING) <> 'NaN'")
#define INFINITIES WHERE("ABS(#) > 1.7976931348623157E308")
/* Flink takes a row back by subtracting it, which cannot undo an infinity. */
#define FLOAT_SUM                                                                                  \
    "COALESCE(" A_NAN ", MAX(" INFINITIES ") + MIN(" INFINITIES                                    \
    "), SUM(~" WHERE("ABS(#) <= 1.7976931348623157E308") "))"
#define ORDERED "bool|int|decimal|text|date|timestamp|instant"

/* The first row that fits applies. In `sql`, # is the argument, which is NULL where FILTER is not
 * true, and ~ is the call's DISTINCT. */
static const struct aggregate {
    const char *names; /* each followed by a space */
    const char *takes, *as;
    const char *sql;
} aggregates[] = {
    {"count count_star ", "any", NULL, "COUNT(~#)"},
    {"sum ", "int|bool", "HUGEINT", "SUM(~#)"},
    {"sum ", "decimal", NULL, "SUM(~#)"},
    {"sum ", "float", "DOUBLE", FLOAT_SUM},
    {"avg mean ", "int", "HUGEINT", "CAST(SUM(~#) AS DOUBLE) / COUNT(~#)"},
    {"avg mean ", "decimal", NULL, "CAST(SUM(~#) AS DOUBLE) / COUNT(~#)"},
    {"avg mean ", "float", "DOUBLE", FLOAT_SUM " / COUNT(~#)"},
    {"min bool_and ", ORDERED, NULL, "MIN(#)"},
    {"max bool_or ", ORDERED, NULL, "MAX(#)"},
    {"min ", "float", NULL, "COALESCE(MIN(" NUMBERS "), " A_NAN ")"},
    {"max ", "float", NULL, "COALESCE(" A_NAN ", MAX(" NUMBERS "))"},
    {"count_if countif ", "bool", "INTEGER", "SUM(~#)"},
};

static const struct aggregate *find(fr_flink_printer *p, const fr_expr *call, const char *type) {
    bool has_other_forms = false;
    for (const struct aggregate *row = aggregates; row < aggregates + FR_COUNT(aggregates); row++) {
        if (!fr_function_is_among(call->text, row->names)) continue;
        if (call->args.count <= 1 && fr_type_is(type, row->takes)) return row;
        has_other_forms = true;
    }
    bool picks_a_row =
        fr_function_is_among(call->text, "arg_max arg_min max_by min_by first last any_value ");
    fr_flink_refuse(
        p,
        picks_a_row ? "Pick the row with QUALIFY row_number() OVER (…) = 1."
                    : "Flink can keep count, sum, avg, min, max, bool_and, bool_or and count_if.",
        "the aggregate %s()%s", call->text, has_other_forms ? " of these operands" : "");
    return aggregates;
}

/* Adds the call's argument to `inputs`, and gives its value over those. */
static const char *print_call(fr_flink_printer *p, fr_flink_rows *rows, const fr_def *def,
                              fr_flink_items *inputs) {
    const fr_expr *call = def->expr;
    int32_t around = p->pos;
    if (call->pos >= 0) p->pos = call->pos;
    fr_expr *argument = call->args.count ? call->args.items[0] : fr_expr_constant(p->algebra, "1");
    const char *type = fr_flink_type_of(p, argument);
    const struct aggregate *row = find(p, call, type);
    if (row->as) type = row->as;
    const char *value = fr_flink_value(p, rows, argument, type);
    if (call->distinct) value = fr_flink_canonical(p, value, type);
    if (call->filter)
        value = FR_TEXT(p, "CASE WHEN %s THEN %s END",
                        fr_flink_value(p, rows, call->filter, "BOOLEAN"), value);
    fr_col *col = NULL;
    FR_EACH (input, *inputs)
        if (fr_text_equal(input->value, value) && input->col->name == NULL) col = input->col;
    if (!col) col = fr_flink_add(p, inputs, NULL, type, value);
    const char *sql = fr_template_fill(p->arena, row->sql, '~', call->distinct ? "DISTINCT " : "");
    sql = fr_template_fill(p->arena, sql, '#', fr_flink_column(p, col));
    sql = FR_TEXT(p, "CAST(%s AS %s)", sql, fr_flink_type(p, def->col->type));
    p->pos = around;
    return sql;
}

static const char *null_of(fr_flink_printer *p, const fr_col *col) {
    return FR_TEXT(p, "CAST(NULL AS %s)", fr_flink_type(p, col->type));
}

fr_flink_rows fr_flink_group(fr_flink_printer *p, fr_flink_rows rows, const fr_flink_items *keys,
                             const fr_defs *calls, const fr_flink_rows *empty) {
    fr_flink_items arguments = {0}, inputs = {0}, blanks = {0}, outputs = {0};
    fr_cols by = {0};
    FR_EACH (key, *keys) {
        FR_PUSH(p->arena, inputs, *key);
        FR_PUSH(p->arena, blanks, {key->col});
        FR_PUSH(p->arena, outputs, {key->col});
        FR_PUSH(p->arena, by, key->col);
    }
    FR_EACH (def, *calls)
        if (fr_flink_needs(p, def->col) && def->expr->kind != FR_EXPR_GROUPING)
            FR_PUSH(p->arena, outputs, {def->col, print_call(p, &rows, def, &arguments)});
    if (outputs.count == 0) return fr_flink_one_row(p);
    FR_EACH (argument, arguments) {
        FR_PUSH(p->arena, inputs, *argument);
        FR_PUSH(p->arena, blanks, {argument->col, null_of(p, argument->col)});
    }
    const char *query = fr_flink_select(p, &inputs, rows.from);
    if (empty)
        query = FR_TEXT(p, "%s\n  UNION ALL %s", query, fr_flink_select(p, &blanks, empty->from));
    const char *from = fr_flink_step(p, &inputs, query).from;
    if (by.count > 0) from = FR_TEXT(p, "%s\n  GROUP BY %s", from, fr_flink_column_list(p, &by));
    return fr_flink_project(p, &outputs, from);
}

/* With no keys there is a row even for no input, where Flink would have none. */
static fr_flink_rows group_by_set(fr_flink_printer *p, const fr_rel *rel, fr_flink_rows rows,
                                  const fr_cols *set, const fr_flink_rows *domain) {
    fr_cols outer = fr_flink_domain_columns(p, domain);
    fr_flink_items keys = fr_flink_pass(p, &outer);
    FR_EACH (key, rel->keys) {
        if (set && !fr_cols_has(set, key->col)) continue;
        const char *value = fr_flink_selected(p, &rows, key->expr, key->col->type);
        FR_PUSH(p->arena, keys, {key->col, fr_flink_canonical(p, value, key->col->type)});
    }
    if (keys.count > outer.count) return fr_flink_group(p, rows, &keys, &rel->defs, NULL);
    fr_flink_rows empty = domain ? *domain : fr_flink_one_row(p);
    return fr_flink_group(p, rows, &keys, &rel->defs, &empty);
}

static const char *grouping(fr_flink_printer *p, const fr_expr *call, const fr_cols *set) {
    uint64_t bits = 0;
    FR_EACH (key, call->args) bits = bits << 1 | (set && !fr_cols_has(set, (*key)->col));
    return FR_TEXT(p, "CAST(%" PRIu64 " AS BIGINT)", bits);
}

fr_flink_rows fr_flink_aggregate(fr_flink_printer *p, fr_rel *rel, const fr_flink_rows *domain) {
    fr_flink_rows rows = fr_flink_rel(p, rel->inputs.items[0], domain);
    bool is_plain = rel->sets.count == 0;
    FR_EACH (def, rel->defs) is_plain &= def->expr->kind != FR_EXPR_GROUPING;
    if (is_plain) return group_by_set(p, rel, rows, NULL, domain);

    rows = fr_flink_named(p, rows);
    fr_cols outer = fr_flink_domain_columns(p, domain);
    fr_strings selects = {0};
    fr_flink_items items = {0};
    for (size_t i = 0; i < FR_MAX(rel->sets.count, 1); i++) {
        const fr_cols *set = rel->sets.count ? &rel->sets.items[i] : NULL;
        items = fr_flink_pass(p, &outer);
        FR_EACH (key, rel->keys)
            FR_PUSH(p->arena, items,
                    {key->col, set && !fr_cols_has(set, key->col) ? null_of(p, key->col) : NULL});
        FR_EACH (def, rel->defs)
            if (fr_flink_needs(p, def->col))
                FR_PUSH(p->arena, items,
                        {def->col,
                         def->expr->kind == FR_EXPR_GROUPING ? grouping(p, def->expr, set) : NULL});
        FR_PUSH(p->arena, selects,
                fr_flink_select(p, &items, group_by_set(p, rel, rows, set, domain).from));
    }
    return fr_flink_step(p, &items, fr_flink_join(p->arena, &selects, "\n  UNION ALL "));
}
