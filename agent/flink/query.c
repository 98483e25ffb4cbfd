/* Relations, as the steps of one WITH clause. */
#include "binder/typing.h"
#include "flink/printer.h"

#include <string.h>

enum { LONGEST_LIST_ON_A_LINE = 80 };

fr_flink_items fr_flink_pass(fr_flink_printer *p, const fr_cols *columns) {
    fr_flink_items items = {0};
    FR_EACH (col, *columns) FR_PUSH(p->arena, items, {*col});
    return items;
}

fr_col *fr_flink_add(fr_flink_printer *p, fr_flink_items *items, const char *name, const char *type,
                     const char *value) {
    fr_col *col = fr_col_new(p->algebra, name, type);
    FR_PUSH(p->arena, *items, {col, value});
    return col;
}

const char *fr_flink_column_list(fr_flink_printer *p, const fr_cols *columns) {
    fr_strings names = {0};
    FR_EACH (col, *columns) FR_PUSH(p->arena, names, fr_flink_column(p, *col));
    return fr_flink_join(p->arena, &names, ", ");
}

const char *fr_flink_select(fr_flink_printer *p, const fr_flink_items *items, const char *from) {
    fr_strings parts = {0};
    FR_EACH (item, *items) {
        const char *name = fr_flink_column(p, item->col);
        bool passes = !item->value || fr_text_equal(item->value, name);
        FR_PUSH(p->arena, parts, passes ? name : FR_TEXT(p, "%s AS %s", item->value, name));
    }
    if (parts.count == 0)
        FR_PUSH(p->arena, parts, FR_TEXT(p, "TRUE AS present_%zu", p->steps.count));
    const char *list = fr_flink_join(p->arena, &parts, ", ");
    if (strlen(list) > LONGEST_LIST_ON_A_LINE) list = fr_flink_join(p->arena, &parts, ",\n    ");
    return FR_TEXT(p, "SELECT %s\n  FROM %s", list, from);
}

fr_flink_rows fr_flink_step(fr_flink_printer *p, const fr_flink_items *items, const char *query) {
    fr_flink_rows rows = {FR_TEXT(p, FR_HIDDEN_PREFIX "%zu", p->steps.count + 1), .is_name = true};
    FR_EACH (item, *items) FR_PUSH(p->arena, rows.columns, item->col);
    FR_PUSH(p->arena, p->steps, FR_TEXT(p, "%s AS (\n  %s)", rows.from, query));
    return rows;
}

fr_flink_rows fr_flink_project(fr_flink_printer *p, const fr_flink_items *items, const char *from) {
    return fr_flink_step(p, items, fr_flink_select(p, items, from));
}

fr_flink_rows fr_flink_named(fr_flink_printer *p, fr_flink_rows rows) {
    if (rows.is_name) return rows;
    fr_flink_items items = fr_flink_pass(p, &rows.columns);
    return fr_flink_project(p, &items, rows.from);
}

fr_flink_rows fr_flink_where(fr_flink_printer *p, fr_flink_rows rows, const char *condition) {
    rows = fr_flink_named(p, rows);
    return (fr_flink_rows){FR_TEXT(p, "%s\n  WHERE %s", rows.from, condition), rows.columns};
}

fr_flink_rows fr_flink_distinct(fr_flink_printer *p, fr_flink_rows rows, const fr_cols *columns) {
    fr_flink_items items = {0};
    FR_EACH (col, *columns)
        FR_PUSH(p->arena, items,
                {*col, fr_flink_canonical(p, fr_flink_column(p, *col), (*col)->type)});
    const char *select = fr_flink_select(p, &items, rows.from);
    return fr_flink_step(p, &items, FR_TEXT(p, "SELECT DISTINCT%s", select + strlen("SELECT")));
}

fr_flink_rows fr_flink_one_row(fr_flink_printer *p) {
    return fr_flink_project(p, &(fr_flink_items){0}, "(VALUES (0))");
}

const char *fr_flink_repeat(fr_flink_printer *p, const char *name, const char *count) {
    return FR_TEXT(p,
                   "%s CROSS JOIN UNNEST(SPLIT(REPEAT('.', %s), ''))\n    WITH ORDINALITY AS "
                   "elements (mark, place)",
                   name, count);
}

fr_cols fr_flink_domain_columns(fr_flink_printer *p, const fr_flink_rows *domain) {
    fr_cols columns = {0};
    if (domain)
        FR_EACH (col, domain->columns) FR_PUSH(p->arena, columns, *col);
    return columns;
}

static fr_flink_items pass_domain(fr_flink_printer *p, const fr_flink_rows *domain) {
    return domain ? fr_flink_pass(p, &domain->columns) : (fr_flink_items){0};
}

/* The cast also ends a time attribute, by which Flink would give a join or a rank another meaning.
 */
static fr_flink_rows scan(fr_flink_printer *p, const fr_rel *rel) {
    fr_flink_items items = {0};
    FR_EACH (each, rel->columns) {
        fr_col *col = *each;
        if (!fr_flink_needs(p, col)) continue;
        const char *value = fr_flink_name(p->arena, col->name), *type = fr_flink_type(p, col->type);
        if (fr_text_starts(col->name, FR_HIDDEN_PREFIX))
            fr_flink_refuse(p, "Order the rows by a column of their own.",
                            "a value that depends on when each row of %s arrived", rel->label);
        else if (strstr(type, "TIMESTAMP") && !fr_flink_follows_time(p, col))
            value = FR_TEXT(p, "CAST(%s AS %s)", value, type);
        FR_PUSH(p->arena, items, {col, value});
    }
    return fr_flink_project(p, &items, p->table(p, rel));
}

const char *fr_flink_selected(fr_flink_printer *p, fr_flink_rows *rows, fr_expr *expr,
                              const char *type) {
    fr_cols columns = {0};
    fr_expr_columns(p->arena, expr, &columns);
    const char *value = fr_flink_value(p, rows, expr, type);
    return columns.count == 0 && !fr_type_is_nested(type) ? fr_flink_opaque(p, value, type) : value;
}

static fr_flink_rows values(fr_flink_printer *p, const fr_rel *rel, const fr_flink_rows *domain) {
    fr_strings selects = {0};
    fr_flink_items items = {0};
    for (size_t row = 0; row < FR_MAX(rel->rows.count, 1); row++) {
        fr_flink_rows one = domain ? *domain : fr_flink_one_row(p);
        items = pass_domain(p, domain);
        for (size_t i = 0; i < rel->columns.count; i++) {
            fr_col *col = rel->columns.items[i];
            fr_expr *value = rel->rows.count ? rel->rows.items[row].items[i]
                                             : fr_expr_constant(p->algebra, "NULL");
            FR_PUSH(p->arena, items, {col, fr_flink_selected(p, &one, value, col->type)});
        }
        if (rel->rows.count == 0) one = fr_flink_where(p, one, "FALSE");
        FR_PUSH(p->arena, selects, fr_flink_select(p, &items, one.from));
    }
    return fr_flink_step(p, &items, fr_flink_join(p->arena, &selects, "\n  UNION ALL "));
}

static fr_flink_rows project(fr_flink_printer *p, const fr_rel *rel, const fr_flink_rows *domain) {
    fr_flink_rows rows = fr_flink_rel(p, rel->inputs.items[0], domain);
    fr_flink_items items = pass_domain(p, domain);
    FR_EACH (def, rel->defs)
        if (fr_flink_needs(p, def->col))
            FR_PUSH(p->arena, items,
                    {def->col, fr_flink_selected(p, &rows, def->expr, def->col->type)});
    return fr_flink_project(p, &items, rows.from);
}

static fr_flink_rows filter(fr_flink_printer *p, const fr_rel *rel, const fr_flink_rows *domain) {
    fr_flink_rows rows = fr_flink_rel(p, rel->inputs.items[0], domain);
    if (rel->drops_late) return rows;
    fr_cols columns = rows.columns;
    fr_expr *condition = fr_flink_flatten(p, &rows, rel->condition, true);
    rows = fr_flink_where(p, rows, fr_flink_expr_as(p, condition, "BOOLEAN"));
    rows.columns = columns;
    return rows;
}

static bool counts_elements(const fr_expr *numbers, const fr_expr *list) {
    if (!fr_text_equal(numbers->text, "generate_series") || numbers->args.count != 2) return false;
    const fr_expr *last = numbers->args.items[1];
    return fr_text_equal(numbers->args.items[0]->text, "1") && fr_text_equal(last->text, "len") &&
           last->args.count == 1 && fr_expr_equal(last->args.items[0], list);
}

/* Flink spreads a ROW over several columns, so each element is fetched by its place. */
static fr_flink_rows unnest(fr_flink_printer *p, const fr_rel *rel, const fr_flink_rows *domain) {
    fr_flink_rows rows = fr_flink_rel(p, rel->inputs.items[0], domain);
    const fr_def *first = rel->defs.items, *second = rel->defs.count > 1 ? first + 1 : NULL;
    if (rel->defs.count > 2 || (second && !counts_elements(second->expr, first->expr)))
        fr_flink_refuse(p, "Unnest one WITH ORDINALITY, and subscript the others.",
                        "UNNEST of several lists side by side");
    fr_flink_items items = fr_flink_pass(p, &rows.columns), lists = fr_flink_pass(p, &rows.columns);
    const char *type = fr_flink_type_of(p, first->expr);
    const char *list = fr_flink_column(
        p, fr_flink_add(p, &lists, "list", type, fr_flink_value(p, &rows, first->expr, type)));
    rows = fr_flink_project(p, &lists, rows.from);
    FR_PUSH(p->arena, items, {first->col, FR_TEXT(p, "%s[place]", list)});
    if (second) FR_PUSH(p->arena, items, {second->col, "CAST(place AS BIGINT)"});
    return fr_flink_project(p, &items,
                            fr_flink_repeat(p, rows.from, FR_TEXT(p, "CARDINALITY(%s)", list)));
}

/* An operand under the set's own columns. */
static fr_flink_rows operand(fr_flink_printer *p, const fr_rel *set, size_t index,
                             const fr_flink_rows *domain) {
    fr_flink_rows rows = fr_flink_rel(p, set->inputs.items[index], domain);
    fr_cols columns = fr_rel_columns(p->arena, set->inputs.items[index]);
    fr_flink_items items = pass_domain(p, domain);
    for (size_t i = 0; i < set->columns.count; i++) {
        fr_col *col = set->columns.items[i];
        if (!fr_flink_needs(p, col)) continue;
        const char *value =
            fr_flink_expr_as(p, fr_expr_column(p->algebra, columns.items[i]), col->type);
        if (set->set != FR_SET_UNION) value = fr_flink_canonical(p, value, col->type);
        FR_PUSH(p->arena, items, {col, value});
    }
    return fr_flink_project(p, &items, rows.from);
}

/* How often a row of INTERSECT or EXCEPT is in the result, from the operands that it came in. */
static const char *copies_of(fr_flink_printer *p, const fr_rel *set, const char *side) {
    fr_strings counts = {0};
    for (size_t i = 0; i < set->inputs.count; i++)
        FR_PUSH(p->arena, counts,
                FR_TEXT(p, "%s(CASE WHEN %s = %zu THEN 1 ELSE 0 END)", set->all ? "SUM" : "MAX",
                        side, i));
    if (set->set == FR_SET_EXCEPT) return fr_flink_join(p->arena, &counts, " - ");
    return FR_TEXT(p, "LEAST(%s)", fr_flink_join(p->arena, &counts, ", "));
}

/* Rows are counted here: Flink's own INTERSECT ALL forgets to compare a column that is not read. */
static fr_flink_rows set_operation(fr_flink_printer *p, const fr_rel *rel,
                                   const fr_flink_rows *domain) {
    fr_col *side = fr_col_new(p->algebra, "side", "INTEGER");
    fr_strings selects = {0};
    fr_flink_rows rows = {0};
    fr_flink_items items = {0};
    for (size_t i = 0; i < rel->inputs.count; i++) {
        rows = operand(p, rel, i, domain);
        items = fr_flink_pass(p, &rows.columns);
        if (rel->set != FR_SET_UNION) FR_PUSH(p->arena, items, {side, FR_TEXT(p, "%zu", i)});
        FR_PUSH(p->arena, selects, fr_flink_select(p, &items, rows.from));
    }
    fr_flink_rows all =
        fr_flink_step(p, &items, fr_flink_join(p->arena, &selects, "\n  UNION ALL "));
    if (rel->set == FR_SET_UNION) return rel->all ? all : fr_flink_distinct(p, all, &all.columns);

    items = fr_flink_pass(p, &rows.columns);
    const char *count = copies_of(p, rel, fr_flink_column(p, side));
    count = fr_flink_column(p, fr_flink_add(p, &items, "copies", "INTEGER", count));
    const char *groups =
        FR_TEXT(p, "%s\n  GROUP BY %s", all.from, fr_flink_column_list(p, &rows.columns));
    fr_flink_rows kept =
        fr_flink_where(p, fr_flink_project(p, &items, groups), FR_TEXT(p, "%s > 0", count));
    if (rel->all) kept.from = fr_flink_repeat(p, fr_flink_named(p, kept).from, count);
    return fr_flink_named(p, (fr_flink_rows){kept.from, rows.columns});
}

static fr_flink_rows by_kind(fr_flink_printer *p, fr_rel *rel, const fr_flink_rows *domain) {
    switch (rel->kind) {
    case FR_REL_SCAN: return scan(p, rel);
    case FR_REL_VALUES: return values(p, rel, domain);
    case FR_REL_FILTER: return filter(p, rel, domain);
    case FR_REL_PROJECT: return project(p, rel, domain);
    case FR_REL_UNNEST: return unnest(p, rel, domain);
    case FR_REL_JOIN: return fr_flink_join_rel(p, rel, domain);
    case FR_REL_AGGREGATE: return fr_flink_aggregate(p, rel, domain);
    case FR_REL_SET: return set_operation(p, rel, domain);
    case FR_REL_TIME_WINDOWS: return fr_flink_time_windows(p, rel, domain);
    case FR_REL_DISTINCT:
        if (rel->on.count == 0) {
            fr_flink_rows rows = fr_flink_rel(p, rel->inputs.items[0], domain);
            return fr_flink_distinct(p, rows, &rows.columns);
        }
        return fr_flink_ranked(p, rel, domain);
    case FR_REL_WINDOW:
    case FR_REL_LIMIT: return fr_flink_ranked(p, rel, domain);
    case FR_REL_FUNCTION:
        fr_flink_refuse(p, "List the rows with VALUES, or UNNEST a list.",
                        "the table function %s()", rel->call->text);
        break;
    case FR_REL_OPAQUE: fr_flink_refuse(p, FR_KEEP_IT_HERE, "%s", rel->opaque->construct); break;
    }
    return fr_flink_one_row(p);
}

fr_flink_rows fr_flink_rel(fr_flink_printer *p, fr_rel *rel, const fr_flink_rows *domain) {
    int32_t around = p->pos;
    if (rel->pos >= 0) p->pos = rel->pos;
    fr_cols outer = {0};
    if (domain) fr_rel_outer_columns(p->arena, rel, &outer);
    fr_flink_rows rows = by_kind(p, rel, outer.count ? domain : NULL);
    if (domain && outer.count == 0) rows = fr_flink_join_rows(p, *domain, "INNER", rows, "TRUE");
    p->pos = around;
    return rows;
}
