/* What the dialect has spelt out in our SQL to have Flink's meaning goes back to Flink's own form.
 */
#include "binder/dialect/mark.h"
#include "flink/printer.h"

#include <ctype.h>
#include <string.h>

static bool is_call(const fr_expr *expr, const char *name) {
    return expr->kind == FR_EXPR_CALL && fr_text_equal(expr->text, name);
}

static fr_expr *uncast(fr_expr *expr) {
    return expr->kind == FR_EXPR_CAST ? expr->args.items[0] : expr;
}

/* See fr_flink_quotient. */
static const char *exact_arithmetic(fr_flink_printer *p, fr_expr *cast) {
    const fr_expr *scaled = cast->args.items[0];
    const fr_expr *call = is_call(scaled, "*") ? uncast(scaled->args.items[0]) : scaled;
    if (call == scaled || !(is_call(call, FR_JAVA_DIVIDE) || is_call(call, FR_JAVA_MULTIPLY)))
        return NULL;
    const char *a = fr_flink_expr(p, uncast(call->args.items[0]));
    const char *b = fr_flink_expr(p, uncast(call->args.items[1]));
    const char *type = fr_flink_type_of(p, cast), *name = fr_flink_type(p, type);
    if (is_call(call, FR_JAVA_MULTIPLY)) return FR_TEXT(p, "CAST(%s * %s AS %s)", a, b, name);
    return fr_flink_opaque(p, FR_TEXT(p, "CAST(%s / NULLIF(%s, 0) AS %s)", a, b, name), type);
}

static const char *marked_call(fr_flink_printer *p, fr_expr *choice) {
    const fr_expr *test = choice->args.items[0];
    const fr_expr *mark = test->kind == FR_EXPR_IS_NOT_NULL ? test->args.items[0] : test;
    if (!is_call(mark, "row") || mark->args.count < 3 ||
        !fr_text_equal(mark->args.items[0]->text, FR_CALL_MARK) ||
        mark->args.items[1]->kind != FR_EXPR_CONSTANT)
        return NULL;
    fr_sql name = fr_sql_start(p->arena);
    for (const char *at = mark->args.items[1]->text; *at; at++)
        if (isalnum((unsigned char)*at) || *at == '_')
            FR_SQL(&name, "%V", (char[]){(char)toupper(*at), '\0'});
    fr_strings operands = {0};
    for (size_t i = 2; i < mark->args.count; i++)
        FR_PUSH(p->arena, operands, fr_flink_expr(p, mark->args.items[i]));
    const char *list = fr_flink_join(p->arena, &operands, ", ");
    const char *type = fr_flink_type(p, fr_flink_type_of(p, choice));
    if (strstr(fr_sql_str(&name), "CAST"))
        return FR_TEXT(p, "%s(%s AS %s)", fr_sql_str(&name), list, type);
    return FR_TEXT(p, "CAST(%s(%s) AS %s)", fr_sql_str(&name), list, type);
}

/* A rule names a long operand that it uses twice. */
static const char *named_operands(fr_flink_printer *p, const fr_expr *call) {
    const fr_expr *lambda = call->args.items[0];
    if (lambda->kind != FR_EXPR_LAMBDA || lambda->parameters.count + 1 != call->args.count)
        return NULL;
    fr_defs values = {0};
    for (size_t i = 0; i < lambda->parameters.count; i++) {
        fr_expr *value = call->args.items[i + 1];
        lambda->parameters.items[i]->type = fr_flink_type_of(p, value);
        FR_PUSH(p->arena, values, {lambda->parameters.items[i], value});
    }
    return fr_flink_expr(p, fr_expr_substitute(p->algebra, lambda->args.items[0], &values));
}

const char *fr_flink_native(fr_flink_printer *p, fr_expr *expr) {
    if (expr->kind == FR_EXPR_CASE) return marked_call(p, expr);
    if (expr->kind == FR_EXPR_CAST) return exact_arithmetic(p, expr);
    return is_call(expr, "invoke") ? named_operands(p, expr) : NULL;
}
