/* Expressions. Each implicit cast is written out, and each constant is worked out here. */
#include "binder/print.h"
#include "binder/typing.h"
#include "flink/printer.h"

#include <string.h>

/* An operand may be printed several times, so nested calls can grow fast. */
enum { LONGEST_EXPRESSION = 200000 };

const char *fr_flink_type_of(fr_flink_printer *p, fr_expr *expr) {
    fr_error cause;
    if (expr->col) return expr->col->type ? expr->col->type : "\"NULL\"";
    if (expr->type) return expr->type;
    if (p->refused) return "\"NULL\"";
    if (fr_type_exprs(p->conn, p->arena, &(fr_exprs){&expr, 1}, &cause) == FR_OK) return expr->type;
    fr_flink_refuse(p, "Cast its operands to one type.", "an expression that mixes these types");
    return "\"NULL\"";
}

bool fr_flink_evaluate(fr_flink_printer *p, const fr_expr *expr, const char *what, fr_rows *out) {
    fr_cols columns = {0};
    fr_expr_columns(p->arena, expr, &columns);
    if (p->refused || columns.count > 0 ||
        (fr_expr_facts(expr) & (FR_FACT_VOLATILE | FR_FACT_CLOCK | FR_FACT_SUBQUERY)))
        return false;
    fr_sql *select =
        FR_SQL_NEW(p->arena, "SELECT %V FROM (SELECT ", fr_template_fill(p->arena, what, '#', "v"));
    fr_print_expr(select, expr, NULL);
    FR_SQL(select, " AS v)");
    return fr_conn_query(p->conn, select, p->arena, out, &(fr_error){0}) == FR_OK &&
           out->count == 1;
}

bool fr_flink_whole_number(fr_flink_printer *p, const fr_expr *expr, int64_t *out) {
    fr_rows value;
    return fr_flink_evaluate(p, expr, "CAST(# AS VARCHAR)", &value) && fr_rows_text(&value, 0, 0) &&
           fr_parse_int(fr_rows_text(&value, 0, 0), out);
}

static const char *time_literal(fr_flink_printer *p, const char *text, const char *type) {
    if (strspn(text, "0123456789") != strlen("2000") || strchr(text, '('))
        return fr_flink_refuse(p, "Give a time in the years 1 to 9999.", "the time %s", text);
    if (fr_flink_is(type, "date")) return FR_TEXT(p, "DATE '%s'", text);
    return FR_TEXT(p, "CAST(TIMESTAMP '%s' AS TIMESTAMP(6))", text);
}

static const char *instant_literal(fr_flink_printer *p, const fr_expr *expr) {
    fr_rows value;
    if (!fr_flink_evaluate(p, expr, "epoch_ms(#), epoch_us(#) % 1000 = 0", &value) ||
        !fr_rows_int(&value, 0, 1))
        return fr_flink_refuse(p, "Give whole milliseconds.", "this moment");
    return FR_TEXT(p, "CAST(TO_TIMESTAMP_LTZ(CAST(%s AS BIGINT), 3) AS TIMESTAMP_LTZ(6))",
                   fr_rows_text(&value, 0, 0));
}

static const char *float_literal(fr_flink_printer *p, const char *text, const char *type) {
    const char *name = fr_flink_type(p, type);
    if (strstr(text, "nan")) text = "NaN";
    if (strstr(text, "inf")) text = *text == '-' ? "-Infinity" : "Infinity";
    return FR_TEXT(p, "CAST('%s' AS %s)", text, name);
}

/* NULL if it is no constant, or fails: a branch that is never taken may. */
static const char *literal(fr_flink_printer *p, fr_expr *expr, const char *type) {
    if (fr_text_equal(type, "\"NULL\"")) return "CAST(NULL AS INT)";
    fr_rows value;
    fr_expr *cast = fr_expr_new(p->algebra, FR_EXPR_CAST, type, expr, NULL);
    const char *what = fr_flink_is(type, "binary") ? "hex(#)" : "CAST(# AS VARCHAR)";
    if (!fr_flink_evaluate(p, cast, what, &value)) return NULL;
    fr_cell cell = fr_rows_cell(&value, 0, 0);
    const char *name = fr_flink_type(p, type), *text = cell.text;
    if (!text) return FR_TEXT(p, "CAST(NULL AS %s)", name);
    if (fr_flink_is(type, "bool")) return *text == 't' ? "TRUE" : "FALSE";
    if (fr_flink_is(type, "integer")) return *text == '-' ? FR_TEXT(p, "(%s)", text) : text;
    if (fr_flink_is(type, "int|decimal")) return FR_TEXT(p, "CAST(%s AS %s)", text, name);
    if (fr_flink_is(type, "float")) return float_literal(p, text, type);
    if (fr_flink_is(type, "binary")) return FR_TEXT(p, "CAST(x'%s' AS BYTES)", text);
    if (fr_flink_is(type, "date|timestamp")) return time_literal(p, text, type);
    if (fr_flink_is(type, "instant")) return instant_literal(p, cast);
    if (!fr_flink_is(type, "text") || strlen(text) != cell.size) return NULL;
    return FR_TEXT(p, "CAST(%s AS STRING)", fr_flink_string(p->arena, text));
}

static const char *common_type(fr_flink_printer *p, const fr_expr *expr) {
    const char *type = expr->args.items[0]->col ? expr->args.items[0]->col->type : NULL;
    FR_EACH (arg, expr->args)
        if (!(*arg)->col || !fr_text_equal((*arg)->col->type, type)) type = NULL;
    if (type) return type;
    fr_expr all = {FR_EXPR_CALL, expr->pos, .text = "coalesce", .args = expr->args};
    return fr_flink_type_of(p, &all);
}

/* The first operand against each of the others. */
static const char *comparison(fr_flink_printer *p, const fr_expr *expr) {
    const char *type = common_type(p, expr),
               *value = fr_flink_expr_as(p, expr->args.items[0], type);
    fr_strings tests = {0};
    for (size_t i = 1; i < expr->args.count; i++) {
        const char *other = fr_flink_expr_as(p, expr->args.items[i], type), *how = expr->text;
        if (expr->kind == FR_EXPR_BETWEEN) how = i == 1 ? ">=" : "<=";
        if (expr->kind == FR_EXPR_IN) how = "=";
        /* Flink's planner takes `x = x` to be true where x is NULL. */
        if (!fr_text_starts(how, "IS") &&
            fr_flink_may_coincide(p, expr->args.items[0], expr->args.items[i]))
            other = fr_flink_opaque(p, other, type);
        FR_PUSH(p->arena, tests, fr_flink_compare(p, value, how, other, type));
    }
    if (tests.count == 1) return tests.items[0];
    return FR_TEXT(p, "(%s)",
                   fr_flink_join(p->arena, &tests, expr->kind == FR_EXPR_IN ? " OR " : " AND "));
}

static const char *connective(fr_flink_printer *p, const fr_expr *expr) {
    fr_strings tests = {0};
    FR_EACH (arg, expr->args) FR_PUSH(p->arena, tests, fr_flink_expr_as(p, *arg, "BOOLEAN"));
    if (expr->kind == FR_EXPR_NOT) return FR_TEXT(p, "(NOT %s)", tests.items[0]);
    return FR_TEXT(p, "(%s)",
                   fr_flink_join(p->arena, &tests, expr->kind == FR_EXPR_OR ? " OR " : " AND "));
}

static const char *choice(fr_flink_printer *p, fr_expr *expr) {
    const char *type = fr_flink_type_of(p, expr);
    fr_sql *text = FR_SQL_NEW(p->arena, "CASE");
    size_t last = expr->args.count - 1;
    for (size_t i = 0; i < last; i += 2) {
        FR_SQL(text, " WHEN %V", fr_flink_expr_as(p, expr->args.items[i], "BOOLEAN"));
        FR_SQL(text, " THEN %V", fr_flink_expr_as(p, expr->args.items[i + 1], type));
    }
    FR_SQL(text, " ELSE %V END", fr_flink_expr_as(p, expr->args.items[last], type));
    return fr_sql_str(text);
}

static const char *field(fr_flink_printer *p, fr_expr *row, const char *name) {
    fr_fields fields = fr_type_fields(p->arena, fr_flink_type_of(p, row));
    FR_EACH (each, fields)
        if (fr_name_equal(each->name, name))
            return FR_TEXT(p, "((%s).%s)", fr_flink_expr(p, row),
                           fr_flink_name(p->arena, each->name));
    return fr_flink_refuse(p, FR_KEEP_IT_HERE, "a field of a %s", fr_flink_type_of(p, row));
}

static const char *compound(fr_flink_printer *p, fr_expr *expr) {
    fr_expr **operands = expr->args.items;
    const char *native = fr_flink_native(p, expr);
    if (native) return native;
    switch (expr->kind) {
    case FR_EXPR_AND:
    case FR_EXPR_OR:
    case FR_EXPR_NOT: return connective(p, expr);
    case FR_EXPR_IS_NULL: return FR_TEXT(p, "(%s IS NULL)", fr_flink_expr(p, operands[0]));
    case FR_EXPR_IS_NOT_NULL: return FR_TEXT(p, "(%s IS NOT NULL)", fr_flink_expr(p, operands[0]));
    case FR_EXPR_COMPARE:
    case FR_EXPR_BETWEEN:
    case FR_EXPR_IN: return comparison(p, expr);
    case FR_EXPR_CASE: return choice(p, expr);
    case FR_EXPR_CAST:
        return fr_flink_cast_value(p, fr_flink_expr(p, operands[0]),
                                   fr_flink_type_of(p, operands[0]), fr_flink_type_of(p, expr),
                                   expr->is_try);
    case FR_EXPR_FIELD: return field(p, operands[0], expr->text);
    case FR_EXPR_INDEX:
    case FR_EXPR_CALL: return fr_flink_call(p, expr);
    case FR_EXPR_CLOCK:
        return fr_flink_refuse(p,
                               "Flink does not revise a row as time passes. Compare with the clock "
                               "in a view over the served table.",
                               "reading the clock");
    case FR_EXPR_CONSTANT: return fr_flink_refuse(p, FR_KEEP_IT_HERE, "this constant");
    default: return fr_flink_refuse(p, "Move it to a select list or a WHERE.", "a subquery here");
    }
}

const char *fr_flink_expr_as(fr_flink_printer *p, fr_expr *expr, const char *type) {
    if (p->refused) return "NULL";
    int32_t outer = p->pos;
    if (expr->pos >= 0) p->pos = expr->pos;
    const char *text = expr->col ? NULL : literal(p, expr, type);
    if (!text) {
        text = expr->col ? fr_flink_column(p, expr->col) : compound(p, expr);
        const char *own = fr_flink_type_of(p, expr);
        fr_flink_type(p, own);
        text = fr_flink_cast_value(p, text, own, type, false);
    }
    if (strlen(text) > LONGEST_EXPRESSION)
        text = fr_flink_refuse(p, "Work its parts out in a subquery.", "so deep an expression");
    p->pos = outer;
    return text;
}

const char *fr_flink_expr(fr_flink_printer *p, fr_expr *expr) {
    return fr_flink_expr_as(p, expr, fr_flink_type_of(p, expr));
}
